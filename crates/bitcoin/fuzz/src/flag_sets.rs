//! The sets of script flags on which both kernels give a verdict. A case with any other would be wasted.

use fathomline_cases::{Case, Precomputed, ScriptCase, Spent, Target};
use fathomline_consensus::Flags;
use fathomline_probe::{Detail, Error, KernelSpec};
use fathomline_recipes::tx;

use crate::execution::Side;
use crate::kernels::Kernels;

const ALL: u32 = Flags::ALL.0;

/// Empty if cases are to keep their flags.
#[derive(Default)]
pub struct FlagSets(Vec<u32>);

impl FlagSets {
    /// Offers kernels that may abstain a spend of `OP_TRUE` under subsets of `most`. One that takes both the largest
    /// and the empty set is asked no further, since it may be slow.
    pub fn ask(kernels: &mut Kernels, most: Flags) -> Result<Self, Error> {
        let subsets = std::iter::successors(Some(most.0), |set| set.checked_sub(1).map(|less| less & most.0));
        let every = Self(subsets.clone().filter(|_| most != Flags::ALL).collect());
        let may_abstain = Side::BOTH
            .into_iter()
            .map(|side| kernels.worker(side))
            .any(|worker| matches!(worker.spec(), KernelSpec::Command(_)) || !worker.abilities().missing.is_empty());
        if kernels.has_node() {
            return Ok(Self(vec![most.0]));
        } else if !may_abstain || !kernels.both_take(Target::Script) {
            return Ok(every);
        }
        let tx = tx::Recipe::default().encode().expect("the plain transaction is small").into();
        let spent = vec![Spent { amount: 0, script: vec![0x51].into() }];
        let plain = ScriptCase { tx, input: 0, spent, flags: 0, precomputed: Precomputed::default(), funding: None };
        let mut judged = Vec::new();
        for (asked, flags) in [0].into_iter().chain(subsets.filter(|set| *set != 0)).enumerate() {
            let execution = kernels.run_one(&Case::Script(ScriptCase { flags, ..plain.clone() }), Detail::Brief)?;
            judged.extend(Side::BOTH.into_iter().all(|side| execution.verdict(side, 0).is_some()).then_some(flags));
            // The campaign will meet a failure by itself.
            if execution.has_failure() || (asked == 1 && judged.len() == 2) {
                return Ok(every);
            }
        }
        Ok(if judged.is_empty() { every } else { Self(judged) })
    }

    /// The set that is nearest to today's rules.
    pub fn fullest(&self) -> Flags {
        Flags(self.0.iter().copied().max_by_key(|set| (set.count_ones(), *set)).unwrap_or(ALL))
    }

    pub fn has(&self, flags: Flags) -> bool {
        self.0.is_empty() || self.0.contains(&flags.0)
    }

    /// Gives a script case the nearest set that is judged.
    pub fn fit(&self, case: &mut Case) {
        if let Case::Script(case) = case
            && let Some(&nearest) = self.0.iter().min_by_key(|&&set| ((set ^ case.flags).count_ones(), set))
            && nearest != case.flags
        {
            (case.flags, case.precomputed) = (nearest, Precomputed::WithSpentOutputs);
        }
    }

    /// The flags that are in no set.
    pub fn unjudged(&self) -> u32 {
        if self.0.is_empty() { 0 } else { self.0.iter().fold(ALL, |rest, set| rest & !set) }
    }
}
