//! One core's share of a campaign: makes cases, runs them, and learns from them.

use std::time::{Duration, Instant};

use fathomline_cases::{Case, ChainCase, Target};
use fathomline_probe::{Detail, Error as ProbeError};
use fathomline_recipes::Rng;

use crate::campaign::Shared;
use crate::corpus;
use crate::engine::{Engine, Testcase};
use crate::error::Error;
use crate::flag_sets::FlagSets;
use crate::generators::{Generators, Recipe, cost};
use crate::kernels::{Execution, Kernels, Side};
use crate::options::Broker;
use crate::peers::{Message, Peers};
use crate::queue::{Origin, Queue, Source, Supply};
use crate::triage::Triage;

/// Long enough to hide the cost of a round trip to the workers.
const BATCH_TIME: Duration = Duration::from_millis(20);
const BATCH_BYTES: usize = 1 << 20;
/// A chain is started anew at this size, so that its finding stays small enough to load.
const LONGEST_HISTORY: usize = 16 << 20;
/// A larger case would slow every later run that loads the corpus.
const LARGEST_KEPT: usize = 8 << 20;

pub struct Job<'a> {
    shared: &'a Shared<'a>,
    number: usize,
    kernels: Kernels,
    generators: Generators,
    engine: Engine,
    rng: Rng,
    queues: Vec<Queue>,
    /// The live chain from its genesis, and its size.
    history: Option<(ChainCase, usize)>,
    triage: Triage,
}

impl<'a> Job<'a> {
    pub fn start(shared: &'a Shared<'a>, number: usize) -> Result<Self, Error> {
        let options = shared.options;
        let mut kernels = Kernels::start(&options.subject, &options.reference, &shared.limits)?;
        let abilities = Side::BOTH.map(|side| kernels.worker(side).abilities().clone());
        let mut generators = Generators::open(options.chain_data.as_deref())?;
        let mut queues = Vec::new();
        for &target in Generators::TARGETS {
            if options.wants(target) && abilities.iter().all(|able| able.targets.contains(&target)) {
                let regressions =
                    if options.regressions && number == 0 { generators.regressions(target) } else { Vec::new() };
                queues.push(Queue::new(target, regressions.into(), shared.stored(target)?));
            }
        }
        if queues.iter().any(|queue| queue.target == Target::Script) {
            generators.flag_sets = FlagSets::ask(&mut kernels)?;
        }
        shared.tally().unjudged_flags = generators.flag_sets.unjudged();
        shared.tally().abilities = abilities;

        let mut peers = shared.broker.map_or(Ok(Peers::default()), Peers::connect)?;
        let mut stream = number as u64;
        if let Some(Broker::Joined(_)) = options.broker {
            // Two machines that were given one seed must not do the same work.
            stream += peers.number() << 16;
            if number == 0 {
                peers.ask_for_corpus();
            }
        }
        let seed = shared.run.seed ^ stream.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let (engine, rng) = (Engine::new(seed, peers)?, Rng::with_seed(seed));
        Ok(Self { shared, number, kernels, generators, engine, rng, queues, history: None, triage: Triage::default() })
    }

    pub fn run(mut self) -> Result<(), Error> {
        while let Some(at) = (0..self.queues.len()).min_by_key(|&at| self.queues[at].turn()) {
            let count = self.shared.claim(self.queues[at].batch, self.queues.len());
            if count == 0 {
                break;
            }
            self.listen();
            let usable = match self.run_batch(at, count) {
                Err(Error::Probe(error @ ProbeError::Scratch { .. })) => {
                    self.shared.give_up(self.queues[at].target, &error.to_string());
                    false
                }
                done => done.map(|()| !self.queues[at].is_fruitless())?,
            };
            if !usable {
                self.queues.remove(at);
            }
        }
        if self.engine.peers.is_lost() {
            self.shared.note("broker", "the broker went away, and the campaign went on without it".into());
        }
        Ok(())
    }

    fn listen(&mut self) {
        while let Some(message) = self.engine.peers.receive() {
            match message {
                Message::Recipe(recipe) => {
                    if let Some(queue) = self.queues.iter_mut().find(|queue| queue.target == recipe.target()) {
                        queue.receive(recipe);
                    }
                }
                Message::Newcomer
                    if self.number == 0 && matches!(self.shared.options.broker, Some(Broker::Hosted(_))) =>
                {
                    self.engine.share_corpus();
                }
                Message::Newcomer => {}
            }
        }
    }

    fn run_batch(&mut self, at: usize, count: usize) -> Result<(), Error> {
        let (started, target) = (Instant::now(), self.queues[at].target);
        let (mut cases, mut sources, mut bytes) = (Vec::new(), Vec::new(), 0);
        let supply = self.queues[at].next_supply();
        while cases.len() < count && bytes < BATCH_BYTES && self.queues[at].has_more(supply) {
            if let Some((case, source)) = self.next_case(at, supply) {
                bytes += case.size();
                cases.push(case);
                sources.push(source);
            }
        }
        let mut uncounted = Unclaim { shared: self.shared, count };
        let teaches = matches!(supply, Supply::Stored | Supply::Fresh);
        let executions = self.kernels.run(&cases, if teaches { Detail::Feedback } else { Detail::Brief })?;
        let (elapsed, mut estimate) = (started.elapsed(), 0);
        for ((case, source), execution) in cases.into_iter().zip(sources).zip(executions) {
            estimate += cost(&case);
            let steps = if let Case::Chain(chain) = &case { chain.steps.len() } else { 1 };
            let is_regression = matches!(source.origin, Origin::Regression(_));
            let compared = self.shared.count(target, steps, &execution, is_regression);
            uncounted.count -= usize::from(compared);
            self.queues[at].note_result(compared, cost(&case));
            self.learn(&case, &source, &execution)?;
            self.examine(case, source, &execution)?;
            if self.shared.is_stopped() {
                break;
            }
        }

        let (queue, repeatable) = (&mut self.queues[at], self.shared.options.runs.is_some());
        queue.spent += if repeatable { estimate } else { started.elapsed().as_micros() as u64 };
        let grows = repeatable || elapsed < BATCH_TIME;
        queue.batch = if grows { queue.batch * 2 } else { queue.batch * 3 / 4 }.clamp(1, queue.largest_batch());
        self.triage.earn(estimate);
        self.shared.count_kept(target, self.engine.kept(target));
        Ok(())
    }

    fn next_case(&mut self, at: usize, supply: Supply) -> Option<(Case, Source)> {
        let queue = &mut self.queues[at];
        let target = queue.target;
        let (recipe, origin) = match supply {
            Supply::Regressions => {
                let (name, case) = queue.regressions.pop_front()?;
                return Some((case, Source { origin: Origin::Regression(name), recipe: None }));
            }
            Supply::Stored => {
                // In any order, so that short runs do not all take the same few.
                let file = queue.stored.swap_remove(self.rng.usize(..queue.stored.len()));
                let recipe = corpus::load(&file, target).inspect_err(|cause| self.shared.damaged(&file, cause));
                (recipe.ok()?, Origin::Stored)
            }
            Supply::Fresh if !queue.received.is_empty() && self.rng.bool() => {
                (queue.received.pop_front()?, Origin::Received)
            }
            Supply::Fresh | Supply::Passing => (self.make(target), Origin::Made),
        };
        Some((self.generators.build(&recipe)?, Source { origin, recipe: Some(recipe) }))
    }

    fn make(&mut self, target: Target) -> Recipe {
        // New recipes find planted faults sooner. Mutations are for what no scenario foresees.
        if self.rng.u8(..4) == 0
            && let (Some(mut recipe), Some(donor)) = (self.engine.pick(target), self.engine.pick(target))
        {
            for _ in 0..=self.rng.u8(..).trailing_zeros().min(3) {
                self.generators.mutate(&mut recipe, &donor, &mut self.rng);
            }
            return recipe;
        }
        self.generators.generate(target, &mut self.rng)
    }

    fn learn(&mut self, case: &Case, source: &Source, execution: &Execution) -> Result<(), Error> {
        let features = execution.features();
        let Some(recipe) = source.recipe.as_ref().filter(|_| !features.is_empty()) else { return Ok(()) };
        if execution.has_failure() || case.size() > LARGEST_KEPT {
            return Ok(());
        }
        let tried = Testcase { recipe: recipe.clone(), cost: cost(case) };
        if self.engine.evaluate(&tried, features, matches!(source.origin, Origin::Made))? {
            self.shared.keep(recipe, &source.origin);
        }
        Ok(())
    }

    fn examine(&mut self, case: Case, source: Source, execution: &Execution) -> Result<(), Error> {
        let (target, mut earlier_steps, mut lives) = (case.target(), 0, true);
        if let Case::Chain(chain) = &case {
            if chain.start.is_some() {
                self.history = Some((ChainCase { start: chain.start.clone(), steps: Vec::new() }, 0));
            }
            let (history, size) = self.history.as_mut().expect("after a restart a chain case starts from genesis");
            earlier_steps = history.steps.len();
            history.steps.extend_from_slice(&chain.steps);
            *size += case.size();
            lives = execution.keeps_chain(chain.steps.len()) && *size < LONGEST_HISTORY && source.recipe.is_some();
        }
        for sighting in execution.sightings(&case) {
            if !self.triage.wants(self.shared, &sighting.cause) {
                continue;
            }
            let whole = match self.history.as_ref().filter(|_| target == Target::Chain) {
                Some((history, _)) => {
                    let steps = history.steps.iter().take(earlier_steps + sighting.step + 1).cloned().collect();
                    Case::Chain(ChainCase { start: history.start.clone(), steps })
                }
                None => case.clone(),
            };
            let kit = (&mut self.kernels, &mut self.generators);
            if self.triage.investigate(self.shared, kit, whole, &source, (execution, sighting))? {
                source.recipe.iter().for_each(|recipe| self.engine.peers.share(recipe));
            }
            lives &= target != Target::Chain;
        }
        // A worker that was started again has lost its chain, whichever target it failed on.
        if !lives || execution.has_failure() {
            self.generators.restart();
        }
        Ok(())
    }
}

/// Gives back the runs of a batch that compared nothing, however the batch ends.
struct Unclaim<'a> {
    shared: &'a Shared<'a>,
    count: usize,
}

impl Drop for Unclaim<'_> {
    fn drop(&mut self) {
        self.shared.tally().claimed -= self.count as u64;
    }
}
