//! The kernels of one job, each in its worker.

use std::time::Duration;
use std::{fmt, slice};

use fathomline_cases::Case;
use fathomline_consensus::Check;
use fathomline_probe::{Comparison, Detail, Error, KernelSpec, Limits, Observation, Outcome, Worker};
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

pub struct Kernels {
    /// The subject, the reference, and the model if it is neither. The model gives feedback and names rules.
    workers: Vec<Worker>,
    model: usize,
    time_limit: Duration,
}

/// What every kernel made of one case.
pub struct Execution {
    outcomes: Vec<Outcome>,
    model: usize,
    pub comparison: Comparison,
}

impl Kernels {
    pub fn start(subject: &KernelSpec, reference: &KernelSpec, limits: &Limits) -> Result<Self, Error> {
        let mut specs = vec![subject, reference];
        let model = specs.iter().position(|spec| **spec == KernelSpec::Model).unwrap_or(specs.len());
        specs.extend((model == specs.len()).then_some(&KernelSpec::Model));
        let workers = Worker::start_all(&specs, limits)?;
        Ok(Self { workers, model, time_limit: limits.time })
    }

    pub fn worker(&self, side: Side) -> &Worker {
        &self.workers[side as usize]
    }

    /// Waits only briefly for a kernel that is known to hang, until [`Kernels::verify`] is asked.
    pub fn lose_patience(&mut self, side: Side) {
        let brief = (self.time_limit / 20).max(Duration::from_millis(250));
        self.workers[side as usize].limits.time = brief.min(self.time_limit);
    }

    pub fn regain_patience(&mut self, side: Side) {
        self.workers[side as usize].limits.time = self.time_limit;
    }

    /// Runs a case under the full time limit, with its answers in full.
    pub fn verify(&mut self, case: &Case) -> Result<Execution, Error> {
        let times: Vec<_> = self.workers.iter().map(|worker| worker.limits.time).collect();
        Side::BOTH.into_iter().for_each(|side| self.regain_patience(side));
        let execution = self.run_one(case, Detail::Full);
        self.workers.iter_mut().zip(times).for_each(|(worker, time)| worker.limits.time = time);
        execution
    }

    pub fn run_one(&mut self, case: &Case, detail: Detail) -> Result<Execution, Error> {
        Ok(self.run(slice::from_ref(case), detail)?.remove(0))
    }

    /// One execution for each case, up to the first that hangs. The kernels take turns, so that a job uses one core.
    pub fn run(&mut self, mut cases: &[Case], detail: Detail) -> Result<Vec<Execution>, Error> {
        let mut columns = Vec::new();
        for worker in &mut self.workers {
            let outcomes = worker.run_all(cases, detail)?;
            cases = &cases[..outcomes.len()];
            columns.push(outcomes.into_iter());
        }
        let row = |_| Execution::new(columns.iter_mut().filter_map(Iterator::next).collect(), self.model);
        let executions: Vec<Execution> = cases.iter().map(row).collect();
        let mut chains = cases.iter().zip(&executions).filter(|(case, _)| matches!(case, Case::Chain(_)));
        chains.try_for_each(|(_, execution)| self.rule_out_the_disk(execution))?;
        Ok(executions)
    }

    /// A quota, or a disk that was full for a moment, shows only in the errors of Core or of both kernels.
    fn rule_out_the_disk(&self, execution: &Execution) -> Result<(), Error> {
        let troubled: Vec<_> = Side::BOTH.into_iter().filter(|side| execution.reports_errors(*side)).collect();
        if !execution.agrees() || !troubled.is_empty() {
            self.workers.iter().try_for_each(Worker::check_room)?;
        }
        match troubled[..] {
            [] => Ok(()),
            [side] if *self.worker(side).spec() != KernelSpec::Core => Ok(()),
            [side, ..] => Err(self.worker(side).unwritable()),
        }
    }
}

impl Execution {
    fn new(outcomes: Vec<Outcome>, model: usize) -> Self {
        let comparison = match &outcomes[..] {
            [Ok(subject), Ok(reference), ..] => subject.compare(reference),
            _ => Comparison::default(),
        };
        Self { outcomes, model, comparison }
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
