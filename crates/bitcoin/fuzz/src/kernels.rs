//! The kernels of one job, each in its worker.

use std::slice;
use std::time::Duration;

use fathomline_cases::{Case, Target};
use fathomline_consensus::Flags;
use fathomline_probe::{Abilities, Detail, Error, KernelSpec, Limits, Worker};
use fathomline_recipes::chain::ChainSupport;

use crate::carrier::Carrier;
use crate::execution::{Execution, Side};

pub struct Kernels {
    /// The subject, the reference, and the model if it is neither. The model gives feedback and names rules.
    workers: Vec<Worker>,
    /// For each worker that is a node.
    carriers: Vec<Option<Carrier>>,
    model: usize,
    time_limit: Duration,
    chains_lost: usize,
}

impl Kernels {
    pub fn start(subject: &KernelSpec, reference: &KernelSpec, limits: &Limits) -> Result<Self, Error> {
        let mut specs = vec![subject, reference];
        let model = specs.iter().position(|spec| **spec == KernelSpec::Model).unwrap_or(specs.len());
        specs.extend((model == specs.len()).then_some(&KernelSpec::Model));
        let workers = Worker::start_all(&specs, limits)?;
        let carriers = specs.iter().map(|spec| matches!(spec, KernelSpec::Node(_)).then(Carrier::default)).collect();
        Ok(Self { workers, carriers, model, time_limit: limits.time, chains_lost: 0 })
    }

    pub fn worker(&self, side: Side) -> &Worker {
        &self.workers[side as usize]
    }

    pub fn abilities(&self, side: Side) -> Abilities {
        let mut abilities = self.worker(side).abilities().clone();
        abilities.targets.extend(self.carriers[side as usize].iter().flat_map(|_| Carrier::TARGETS));
        abilities
    }

    pub fn both_take(&self, target: Target) -> bool {
        Side::BOTH.into_iter().all(|side| self.abilities(side).targets.contains(&target))
    }

    /// How often a chain was replaced by another, or may have gone with its worker.
    pub fn chains_lost(&self) -> usize {
        self.chains_lost
    }

    pub fn has_node(&self) -> bool {
        self.carriers.iter().any(Option::is_some)
    }

    /// `lacks` is what the user says, beside what the kernels say themselves.
    pub fn chain_support(&self, lacks: Flags) -> ChainSupport {
        let lacks = self.workers.iter().fold(lacks, |all, worker| all | Flags(worker.abilities().lacks));
        ChainSupport { lacks, blocks_only: self.has_node() }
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
        for (worker, carrier) in self.workers.iter_mut().zip(&mut self.carriers) {
            let outcomes = match carrier {
                Some(carrier) if cases.iter().all(|case| Carrier::TARGETS.contains(&case.target())) => {
                    carrier.run_all(worker, cases)?
                }
                _ => worker.run_all(cases, detail)?,
            };
            cases = &cases[..outcomes.len()];
            columns.push(outcomes.into_iter());
        }
        let row = |_| Execution::new(columns.iter_mut().filter_map(Iterator::next).collect(), self.model);
        let executions: Vec<Execution> = cases.iter().map(row).collect();
        let starts = cases.iter().any(|case| matches!(case, Case::Chain(chain) if chain.start.is_some()));
        self.chains_lost += usize::from(starts || executions.iter().any(Execution::has_failure));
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
