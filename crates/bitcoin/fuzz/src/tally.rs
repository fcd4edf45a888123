//! What a campaign has done so far. All jobs add to it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use fathomline_cases::Target;
use fathomline_consensus::Rule;
use fathomline_evidence::{Reach, TargetTally};
use fathomline_probe::{Abilities, Field, MODEL_FEATURES};

use crate::execution::{Execution, Side};

#[derive(Default)]
pub struct Tally {
    pub targets: [TargetTally; Target::ALL.len()],
    /// For each target, the fields that were ever compared, as in a comparison.
    pub compared: [u64; Target::ALL.len()],
    /// For each target, the cases on which a kernel abstained in whole or in part.
    pub abstained: [u64; Target::ALL.len()],
    /// Cases that were begun, less those that compared nothing.
    pub claimed: u64,
    /// The regression cases that have not run.
    pub regressions_left: u64,
    /// The rules that refused a compared case.
    pub rules: BTreeSet<Rule>,
    pub reach: Vec<Reach>,
    /// Of the subject's own coverage.
    pub edges: BTreeSet<u32>,
    pub imported: u64,
    /// Differences that were left unshrunk, because a finding presumably stands for them.
    pub unexamined: u64,
    /// Corpus files that could not be read, and why.
    pub damaged: BTreeMap<PathBuf, String>,
    pub abilities: [Abilities; 2],
    /// The script flags under which a kernel gives no verdict.
    pub unjudged_flags: u32,
    pub notes: BTreeSet<(&'static str, String)>,
    pub incomplete: BTreeSet<String>,
}

impl Tally {
    pub fn executions(&self) -> u64 {
        self.targets.iter().map(|target| target.executions).sum()
    }

    /// Whether both kernels ever said of one case of this target that it is valid or not.
    pub fn compared_verdict(&self, target: Target) -> bool {
        let verdicts = [Field::Valid, Field::Accepted, Field::Tip];
        verdicts.into_iter().any(|field| self.compared[target as usize] >> field as u32 & 1 == 1)
    }

    /// Counts the execution if it compared anything, and says whether it did.
    pub fn count(
        &mut self,
        target: Target,
        steps: usize,
        execution: &Execution,
        is_regression: bool,
        seconds: f64,
    ) -> bool {
        let verdict = |side| {
            execution.outcome(side).as_ref().ok().and_then(|seen| seen.steps.get(steps.checked_sub(1)?)?.accepted())
        };
        let judged = Side::BOTH.into_iter().all(|side| verdict(side).is_some());
        self.abstained[target as usize] += u64::from(!judged && !execution.has_failure());
        self.regressions_left -= u64::from(is_regression);
        if execution.comparison.compared == 0 && !execution.has_failure() {
            return false;
        }
        self.compared[target as usize] |= execution.comparison.compared;
        let tally = &mut self.targets[target as usize];
        tally.executions += 1;
        tally.regression_cases += u64::from(is_regression);
        if let Ok(reference) = execution.outcome(Side::Reference) {
            tally.parsed += u64::from(reference.parsed());
            tally.valid += u64::from(reference.accepted().or(verdict(Side::Subject)) == Some(true));
        }
        if let Ok(subject) = execution.outcome(Side::Subject) {
            self.edges.extend(subject.features.iter().filter(|feature| **feature >= MODEL_FEATURES));
        }
        for check in (0..steps).filter(|_| judged).filter_map(|step| execution.refusal(step)) {
            if self.rules.insert(check.rule) {
                self.reach.push(Reach { seconds, rules: self.rules.len() });
            }
        }
        true
    }
}
