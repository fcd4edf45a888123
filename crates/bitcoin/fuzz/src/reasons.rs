//! Tells the reasons by which a kernel names a check from those that it gives for many causes.

use std::collections::{HashMap, HashSet};

use fathomline_consensus::Rule;

use crate::symptom::is_catch_all;

/// How the name of a feature starts that is a reason.
pub const PREFIX: &str = "the reason ";

/// How often a reason was given.
#[derive(Default)]
struct Uses {
    /// Where the reference accepts.
    disputed: usize,
    /// Where both refuse, and of those, where a script merely ends false.
    agreed: usize,
    catch_all: usize,
}

#[derive(Default)]
pub struct Reasons {
    uses: HashMap<String, Uses>,
    agreed: usize,
    vague: HashSet<String>,
}

impl Reasons {
    pub fn is_vague(&self, feature: &str) -> bool {
        self.vague.contains(feature)
    }

    /// `rule` is the model's, if it refuses too. Says whether the reason has now turned out to be vague.
    pub fn note(&mut self, feature: &str, rule: Option<Rule>) -> bool {
        let uses = self.uses.entry(feature.into()).or_default();
        uses.disputed += usize::from(rule.is_none());
        uses.agreed += usize::from(rule.is_some());
        uses.catch_all += usize::from(rule.is_some_and(is_catch_all));
        self.agreed += usize::from(rule.is_some());
        let means_false = uses.catch_all >= 4 && 5 * uses.catch_all >= 4 * uses.agreed;
        let means_invalid = uses.agreed >= 10 && 3 * uses.agreed >= self.agreed && uses.agreed > 4 * uses.disputed;
        (means_false || means_invalid) && self.vague.insert(feature.into())
    }
}

/// A reason without the numbers and hashes that differ from case to case.
pub fn feature(reason: &str) -> String {
    let varies = |word: &str| {
        let digits = word.trim_start_matches("0x");
        let is_hex = digits.chars().all(|c| c.is_ascii_hexdigit()) && (digits.len() >= 8 || digits != word);
        !word.is_empty() && (is_hex || word.chars().all(|c| c.is_ascii_digit()))
    };
    let words =
        reason.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty() && !varies(word));
    let words = words.collect::<Vec<_>>().join(" ");
    format!("{PREFIX}\"{}\"", if words.is_empty() { reason } else { &words })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reason_is_vague_if_it_means_false_or_is_given_for_nearly_everything() {
        let mut reasons = Reasons::default();
        for rule in [None, Some(Rule::ScriptEndsTrue), Some(Rule::StackSize), Some(Rule::NumberSize)].repeat(20) {
            reasons.note("odd version", rule);
            reasons.note("ended false", rule.filter(|rule| is_catch_all(*rule)));
            reasons.note("invalid", rule.or(Some(Rule::ScriptSize)));
        }
        assert_eq!(["odd version", "ended false", "invalid"].map(|it| reasons.is_vague(it)), [false, true, true]);
    }

    #[test]
    fn reasons_that_differ_only_in_numbers_and_hashes_are_one() {
        let [one, other, third] = ["input 3fa91c00:1 is bad (0x1f)", "input deadbeef:27 is bad (0x2)", "input is dead"];
        assert_eq!(feature(one), feature(other));
        assert_ne!(feature(one), feature(third));
        assert_ne!(feature("17"), feature("18"));
    }
}
