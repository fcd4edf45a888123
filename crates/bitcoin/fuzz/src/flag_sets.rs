//! The sets of script flags on which both kernels give a verdict. A case with any other would be wasted.

use fathomline_cases::{Case, Precomputed, ScriptCase, Spent};
use fathomline_consensus::Flags;
use fathomline_probe::{Detail, Error, KernelSpec};
use fathomline_recipes::tx;

use crate::kernels::{Kernels, Side};

const ALL: u32 = Flags::ALL.0;

/// Empty if cases are to keep their flags.
#[derive(Default)]
pub struct FlagSets(Vec<u32>);

impl FlagSets {
    /// Offers kernels that may abstain a spend of `OP_TRUE` under each set.
    pub fn ask(kernels: &mut Kernels) -> Result<Self, Error> {
        let workers = Side::BOTH.map(|side| kernels.worker(side));
        if workers.iter().all(|it| !matches!(it.spec(), KernelSpec::Command(_)) && it.abilities().missing.is_empty()) {
            return Ok(Self::default());
        }
        let tx = tx::Recipe::default().encode().expect("the plain transaction is small").into();
        let spent = vec![Spent { amount: 0, script: vec![0x51].into() }];
        let plain = ScriptCase { tx, input: 0, spent, flags: 0, precomputed: Precomputed::WithSpentOutputs };
        let mut judged = Vec::new();
        for flags in std::iter::successors(Some(ALL), |set| set.checked_sub(1).map(|less| less & ALL)) {
            let execution = kernels.run_one(&Case::Script(ScriptCase { flags, ..plain.clone() }), Detail::Brief)?;
            if execution.has_failure() {
                // The campaign will meet that failure by itself.
                return Ok(Self::default());
            }
            let judges = |side| execution.outcome(side).as_ref().is_ok_and(|seen| seen.accepted().is_some());
            judged.extend(Side::BOTH.into_iter().all(judges).then_some(flags));
        }
        Ok(Self(judged))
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
