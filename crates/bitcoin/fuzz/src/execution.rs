//! What every kernel made of one case.

use std::fmt;

use fathomline_consensus::Check;
use fathomline_probe::{Answers, Comparison, Failure, Observation, Outcome};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    Subject,
    Reference,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Subject, Self::Reference];
}

impl fmt::Display for Side {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(if *self == Self::Subject { "subject" } else { "reference" })
    }
}

pub struct Execution {
    outcomes: Vec<Outcome>,
    model: usize,
    pub comparison: Comparison,
}

impl Execution {
    pub fn new(outcomes: Vec<Outcome>, model: usize) -> Self {
        let comparison = match &outcomes[..] {
            [Ok(subject), Ok(reference), ..] => subject.compare(reference),
            _ => Comparison::default(),
        };
        Self { outcomes, model, comparison }
    }

    /// The same, as if the kernels had abstained from so many earlier steps.
    pub fn after(&self, steps: usize) -> Self {
        let shifted = |outcome: &Outcome| match outcome {
            Ok(seen) => Ok(Observation {
                steps: [vec![Answers::default(); steps], seen.steps.clone()].concat(),
                features: Vec::new(),
            }),
            Err(failure) => Err(Failure { step: failure.step + steps, ..failure.clone() }),
        };
        Self::new(self.outcomes.iter().map(shifted).collect(), self.model)
    }

    pub fn outcome(&self, side: Side) -> &Outcome {
        &self.outcomes[side as usize]
    }

    pub fn model(&self) -> Option<&Observation> {
        self.outcomes[self.model].as_ref().ok()
    }

    /// The rule by which the model refuses this step.
    pub fn refusal(&self, step: usize) -> Option<Check> {
        self.model()?.steps.get(step).filter(|answers| answers.accepted() == Some(false))?.trace.refused_by()
    }

    pub fn answers(&self, side: Side, step: usize) -> Option<&Answers> {
        self.outcome(side).as_ref().ok()?.steps.get(step)
    }

    pub fn verdict(&self, side: Side, step: usize) -> Option<bool> {
        self.answers(side, step)?.accepted()
    }

    /// The reason that a kernel gave for refusing this step, the subject's before the reference's.
    pub fn reason(&self, step: usize) -> Option<(Side, &str)> {
        Side::BOTH.into_iter().find_map(|side| {
            let answers = self.answers(side, step).filter(|answers| answers.accepted() == Some(false))?;
            Some((side, answers.reason.as_deref()?))
        })
    }

    pub fn reports_errors(&self, side: Side) -> bool {
        self.outcome(side).as_ref().is_ok_and(Observation::reports_errors)
    }

    pub fn has_failure(&self) -> bool {
        Side::BOTH.into_iter().any(|side| self.outcome(side).is_err())
    }

    pub fn agrees(&self) -> bool {
        self.comparison.differences.is_empty() && !self.has_failure()
    }

    /// Whether all kernels took all of these steps, and hold the same chain.
    pub fn keeps_chain(&self, steps: usize) -> bool {
        self.outcomes.iter().all(|outcome| outcome.as_ref().is_ok_and(|seen| seen.steps.len() == steps))
            && !self.comparison.differences.iter().any(|difference| difference.field.forks_chain())
    }

    pub fn features(&self) -> Vec<u32> {
        // A reference with coverage of its own would share the subject's numbers, so it is left out.
        let guides =
            self.outcomes.iter().enumerate().filter(|(at, _)| *at == Side::Subject as usize || *at == self.model);
        guides.filter_map(|(_, outcome)| outcome.as_ref().ok()).flat_map(|seen| seen.features.iter().copied()).collect()
    }
}
