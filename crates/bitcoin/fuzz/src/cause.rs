//! Tells faults apart by what their cases need.

use fathomline_cases::{Case, Target};
use fathomline_consensus::{Family, Flags};
use fathomline_probe::Field;

use crate::execution::Execution;
use crate::features::{self, Features, Tier};
use crate::symptom::{Divergence, Symptom};

const REASON: &str = "the reason ";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cause {
    /// That of its symptom.
    pub class: String,
    pub needs: Features,
}

/// What the cause of a case depends on, besides the case.
#[derive(Clone, Copy)]
pub struct Setting {
    /// The script flags that count as today's.
    pub fullest: Flags,
    /// Both kernels take scripts alone, so a fault in a script is reported there and not in its block.
    pub takes_scripts: bool,
}

impl Cause {
    /// All that the case involves. A chain case starts from genesis.
    pub fn of(case: &Case, execution: &Execution, divergence: &Divergence, setting: Setting) -> Self {
        let Divergence { symptom, step } = divergence;
        let mut needs = Features::default();
        if symptom.concerns_validation() {
            needs = features::of(case, *step, setting.fullest);
        }
        if let Symptom::Difference { field, rule: None, .. } = symptom
            && !symptom.is_verdict()
        {
            needs.add(field.says(), if symptom.concerns_validation() { Tier::Operation } else { Tier::Location });
            read_by(*field).iter().for_each(|rule| needs.add(*rule, Tier::Location));
        }
        let family = execution.refusal(*step).map(|refusal| refusal.rule.family());
        let is_for_script = matches!(family, Some(Family::Script | Family::Witness | Family::Taproot));
        let is_in_chain = case.target() == Target::Chain && setting.takes_scripts && symptom.is_verdict();
        needs.add_if(is_for_script && is_in_chain, "a failing script in a block", Tier::Location);
        if let Some((_, reason)) = execution.reason(*step).filter(|_| symptom.is_verdict()) {
            needs.add(reason_feature(reason), Tier::Location);
        }
        Self { class: symptom.class(), needs }
    }

    /// Leaves out what comes and goes by chance, unless there is little else.
    pub fn essential(mut self) -> Self {
        let least = match self.needs.highest() {
            Tier::Rule | Tier::Location => Tier::Shape,
            Tier::Operation | Tier::Quirk => Tier::UsualLimit,
            _ => Tier::Incidental,
        };
        self.needs.retain(|_, tier| tier >= least);
        self
    }

    pub fn is_specific(&self) -> bool {
        self.needs.highest() >= Tier::Operation
    }

    /// Whether `other` has all that this cause needs. It may still have another cause.
    pub fn may_explain(&self, other: &Self) -> bool {
        self.class == other.class && self.needs.is_subset(&other.needs)
    }

    /// The same, where `other` has nothing that says more about a cause.
    pub fn explains(&self, other: &Self) -> bool {
        self.may_explain(other) && other.needs.highest() <= self.needs.highest()
    }

    /// The same, where `other` has nothing else that says as much. It is safe for a case that was not shrunk.
    pub fn clearly_explains(&self, other: &Self) -> bool {
        self.may_explain(other) && self.needs.top() == other.needs.top()
    }

    /// Whether both are likely to be sides of one fault. This joins findings, and never hides one.
    pub fn is_related_to(&self, other: &Self) -> bool {
        let points_at = |one: &Self, other: &Self| one.needs.top().iter().any(|name| other.needs.has(name));
        if let (Some(ours), Some(theirs)) = (self.reason(), other.reason()) {
            return ours == theirs;
        }
        match (self.is_specific(), other.is_specific()) {
            (true, true) => points_at(self, other) || points_at(other, self),
            (false, false) => {
                points_at(self, other) || points_at(other, self) || self.may_explain(other) || other.may_explain(self)
            }
            (true, false) => points_at(self, other),
            (false, true) => points_at(other, self),
        }
    }

    pub fn reason(&self) -> Option<&str> {
        self.needs.top().into_iter().find(|name| name.starts_with(REASON))
    }
}

/// The rules that read this part of a stored coin, and that a fault in it may so come to break.
fn read_by(field: Field) -> &'static [&'static str] {
    match field {
        Field::SpentCoinbase => &["coinbase-mature"],
        Field::SpentHeights => &["coinbase-mature", "a relative lock"],
        Field::SpentAmounts => &["inputs-cover-outputs", "coinbase-within-reward"],
        _ => &[],
    }
}

/// A reason without the numbers and hashes that differ from case to case.
pub fn reason_feature(reason: &str) -> String {
    let varies = |word: &str| {
        let digits = word.trim_start_matches("0x");
        let is_hex = digits.chars().all(|c| c.is_ascii_hexdigit()) && (digits.len() >= 8 || digits != word);
        !word.is_empty() && (is_hex || word.chars().all(|c| c.is_ascii_digit()))
    };
    let words =
        reason.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty() && !varies(word));
    let words = words.collect::<Vec<_>>().join(" ");
    format!("{REASON}\"{}\"", if words.is_empty() { reason } else { &words })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reasons_that_differ_only_in_numbers_and_hashes_are_one() {
        let [one, other, third] = ["input 3fa91c00:1 is bad (0x1f)", "input deadbeef:27 is bad (0x2)", "input is dead"];
        assert_eq!(reason_feature(one), reason_feature(other));
        assert_ne!(reason_feature(one), reason_feature(third));
        assert_ne!(reason_feature("17"), reason_feature("18"));
    }
}
