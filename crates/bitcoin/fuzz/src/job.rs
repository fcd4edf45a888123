//! One core's share of a campaign: makes cases, runs them, and learns from them.

use std::sync::Once;
use std::time::{Duration, Instant};

use fathomline_cases::{Case, ChainCase, Target};
use fathomline_probe::{Detail, Error as ProbeError};
use fathomline_recipes::{Regression, Rng};

use crate::cause::Setting;
use crate::corpus;
use crate::engine::{Engine, Testcase};
use crate::error::Error;
use crate::example::Example;
use crate::execution::{Execution, Side};
use crate::generators::{Generators, Recipe, cost};
use crate::kernels::Kernels;
use crate::options::Broker;
use crate::peers::{Message, Peers};
use crate::queue::{Origin, Queue, Source, Supply};
use crate::shared::Shared;
use crate::triage::{Tools, Triage};

/// Long enough to hide the cost of a round trip to the workers.
const BATCH_TIME: Duration = Duration::from_millis(20);
const NODE_BATCH_TIME: Duration = Duration::from_millis(500);
const SLOW_CASE: Duration = Duration::from_millis(10);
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
    triage: Triage<'a>,
    /// The regression cases would take much of a run's time.
    is_slow: bool,
}

impl<'a> Job<'a> {
    /// The first job to get here does what is done once for all, under `ready`.
    pub fn start(shared: &'a Shared<'a>, number: usize, peers: Peers, ready: &Once) -> Result<Self, Error> {
        let options = shared.options;
        let mut kernels = Kernels::start(&options.subject, &options.reference, &shared.limits)?;
        let mut generators = Generators::open(options.chain_data.as_deref())?;
        generators.fit_to(&mut kernels, options.lacks)?;
        let mut queues = Vec::new();
        for target in Target::ALL.into_iter().filter(|target| options.wants(*target) && kernels.both_take(*target)) {
            queues.push(Queue::new(target, shared.stored(target)?));
        }
        let setting = generators.setting(&kernels);

        let mut stream = number as u64;
        if let Some(Broker::Joined(_)) = options.broker {
            // Two machines that were given one seed must not do the same work.
            stream += peers.process_number() << 16;
            if number == 0 {
                peers.ask_for_corpus();
            }
        }
        let seed = shared.run.seed ^ stream.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let (engine, rng, triage) = (Engine::new(seed, peers)?, Rng::with_seed(seed), Triage::new(shared, setting));
        let mut job =
            Self { shared, number, kernels, generators, engine, rng, queues, history: None, triage, is_slow: false };
        let mut prepared = Ok(());
        ready.call_once(|| prepared = job.prepare_campaign(setting).inspect_err(|_| shared.stop()));
        prepared.map(|()| job)
    }

    fn prepare_campaign(&mut self, setting: Setting) -> Result<(), Error> {
        let shared = self.shared;
        shared.tally().abilities = Side::BOTH.map(|side| self.kernels.abilities(side));
        shared.tally().unjudged_flags = self.generators.flag_sets.unjudged();
        for queue in self.queues.iter().filter(|_| shared.options.regressions) {
            shared.add_regressions(queue.target, self.generators.regressions(queue.target));
        }
        let mut all_known = std::mem::take(&mut shared.buckets().known);
        for known in &mut all_known {
            known.reproduce(&mut self.kernels, setting)?;
            if known.causes.is_empty() {
                shared.note("resolved", format!("{} does not reproduce, and hides nothing", known.file.display()));
            }
        }
        shared.buckets().known = all_known;
        Ok(())
    }

    /// With a limit on runs, every regression case comes before any other. A slow kernel gets new cases on every
    /// target before any target gets more, and its long chains last.
    fn next_queue(&self) -> Option<usize> {
        let place = |queue: &Queue| {
            let has_had_turn = self.is_slow && queue.has_made_cases;
            let must_wait = self.shared.options.runs.is_some() && !self.shared.has_regressions(queue.target);
            (must_wait, has_had_turn, self.is_slow && !has_had_turn && queue.target == Target::Chain, queue.turn())
        };
        (0..self.queues.len()).min_by_key(|&at| place(&self.queues[at]))
    }

    pub fn run(mut self) -> Result<(), Error> {
        while let Some(at) = self.next_queue() {
            let count = self.shared.claim(self.queues[at].batch, self.queues.len());
            if count == 0 {
                break;
            }
            self.listen();
            let usable = match self.run_batch(at, count) {
                Err(Error::Probe(error @ (ProbeError::Scratch { .. } | ProbeError::PlainBlockRefused { .. }))) => {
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
        let (started, target, repeatable) =
            (Instant::now(), self.queues[at].target, self.shared.options.runs.is_some());
        let (mut cases, mut sources, mut bytes) = (Vec::new(), Vec::new(), 0);
        let supply = self.queues[at].next_supply(self.shared.has_regressions(target), self.is_slow);
        for _ in 0..count {
            if bytes < BATCH_BYTES
                && let Some((case, source)) = self.next_case(at, supply)
            {
                bytes += case.size();
                cases.push(case);
                sources.push(source);
            }
        }
        let mut uncounted = Unclaim { shared: self.shared, count };
        let teaches = matches!(supply, Supply::Stored | Supply::Fresh);
        let mut executions =
            self.kernels.run(&cases, if teaches { Detail::Feedback } else { Detail::Brief })?.into_iter();
        let (elapsed, mut estimate) = (started.elapsed(), 0);
        if target != Target::Chain && !self.queues[at].has_begun() {
            self.is_slow |= !repeatable && !self.kernels.has_node() && elapsed > SLOW_CASE;
        }
        for (case, source) in cases.into_iter().zip(sources) {
            let steps = if let Case::Chain(chain) = &case { chain.steps.len() } else { 1 };
            let is_cut_short = |it: &Execution| self.shared.run.out_of_time() && it.agrees() && !it.keeps_chain(steps);
            let is_regression = matches!(source.origin, Origin::Regression(_));
            let counts = |it: &Execution| !(self.shared.is_stopped() || (is_regression && is_cut_short(it)));
            let Some(execution) = executions.next().filter(counts) else {
                if let Origin::Regression(name) = source.origin {
                    self.shared.return_regression(Regression { name, case, recipe: source.recipe });
                }
                continue;
            };
            estimate += cost(&case);
            let compared = self.shared.count(target, steps, &execution, is_regression);
            uncounted.count -= usize::from(compared);
            self.queues[at].note_result(compared, cost(&case));
            self.shared.note_reasons(&execution, steps);
            self.learn(&case, &source, &execution)?;
            self.examine(case, source, &execution)?;
        }

        let (queue, has_node) = (&mut self.queues[at], self.kernels.has_node());
        let spent = if repeatable { estimate.max(1) } else { elapsed.as_micros() as u64 };
        // A kernel's start-up falls on the regression cases, and must not keep their target waiting afterwards.
        queue.spent += if supply == Supply::Regressions { spent.min(BATCH_TIME.as_micros() as u64 / 4) } else { spent };
        let grows = repeatable || elapsed < if has_node { NODE_BATCH_TIME } else { BATCH_TIME };
        queue.batch = if grows { queue.batch * 2 } else { queue.batch * 3 / 4 }.clamp(1, queue.largest_batch(has_node));
        self.triage.earn(estimate);
        self.shared.count_kept(target, self.engine.kept(target));
        Ok(())
    }

    fn next_case(&mut self, at: usize, supply: Supply) -> Option<(Case, Source)> {
        let queue = &mut self.queues[at];
        let target = queue.target;
        let (recipe, origin) = match supply {
            Supply::Regressions => {
                let Regression { name, case, recipe } = self.shared.take_regression(target)?;
                return Some((case, Source { origin: Origin::Regression(name), recipe }));
            }
            Supply::Stored if queue.stored.is_empty() => return None,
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
        let testcase = Testcase { recipe: recipe.clone(), cost: cost(case) };
        if self.engine.evaluate(&testcase, features, matches!(source.origin, Origin::Made))? {
            self.shared.keep(recipe, &source.origin);
        }
        Ok(())
    }

    fn examine(&mut self, case: Case, source: Source, execution: &Execution) -> Result<(), Error> {
        let (target, mut earlier_steps, mut lives) = (case.target(), 0, true);
        let chains_lost = self.kernels.chains_lost();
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
        if !execution.agrees() {
            let case = match self.history.as_ref().filter(|_| target == Target::Chain) {
                Some((history, _)) => Case::Chain(history.clone()),
                None => case,
            };
            let execution = execution.after(earlier_steps);
            let regression = if let Origin::Regression(name) = source.origin { Some(name) } else { None };
            for divergence in execution.divergences() {
                let example = Example { case: case.clone(), recipe: source.recipe.clone(), divergence };
                let tools =
                    Tools { kernels: &mut self.kernels, generators: &mut self.generators, is_slow: self.is_slow };
                if self.triage.examine(tools, example, &execution, regression)? {
                    source.recipe.iter().for_each(|recipe| self.engine.peers.share(recipe));
                }
            }
        }
        // A worker that was started again has lost its chain, and so has one that got another during triage.
        if !lives || execution.has_failure() || self.kernels.chains_lost() != chains_lost {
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
