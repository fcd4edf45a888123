//! One core's share of a campaign: makes cases, runs them, and learns from them.

use std::time::{Duration, Instant};

use fathomline_cases::{Case, ChainCase, Target};
use fathomline_probe::{Detail, Error as ProbeError};
use fathomline_recipes::Rng;

use crate::bench::{Bench, Side, Trial};
use crate::books::{Books, Recipe, cost};
use crate::campaign::Shared;
use crate::engine::{Engine, Tried};
use crate::flag_sets::FlagSets;
use crate::lane::{Lane, Origin, Source, Supply};
use crate::peers::{Message, Peers};
use crate::triage::Triage;
use crate::{Broker, Error, corpus};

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
    bench: Bench,
    books: Books,
    engine: Engine,
    rng: Rng,
    lanes: Vec<Lane>,
    /// The live chain from its genesis, and its size.
    history: Option<(ChainCase, usize)>,
    triage: Triage,
}

impl<'a> Job<'a> {
    pub fn start(shared: &'a Shared<'a>, number: usize) -> Result<Self, Error> {
        let options = shared.options;
        let mut bench = Bench::start(&options.subject, &options.reference, &shared.limits)?;
        let abilities = Side::BOTH.map(|side| bench.worker(side).abilities().clone());
        let mut books = Books::open(options.chain_data.as_deref())?;
        let mut lanes = Vec::new();
        for &target in Books::TARGETS {
            if options.wants(target) && abilities.iter().all(|able| able.targets.contains(&target)) {
                let regressions =
                    if options.regressions && number == 0 { books.regressions(target) } else { Vec::new() };
                lanes.push(Lane::new(target, regressions.into(), shared.stored(target)?));
            }
        }
        if lanes.iter().any(|lane| lane.target == Target::Script) {
            books.flag_sets = FlagSets::ask(&mut bench)?;
        }
        shared.tally().unjudged_flags = books.flag_sets.unjudged();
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
        Ok(Self { shared, number, bench, books, engine, rng, lanes, history: None, triage: Triage::default() })
    }

    pub fn run(mut self) -> Result<(), Error> {
        while let Some(at) = (0..self.lanes.len()).min_by_key(|&at| self.lanes[at].turn()) {
            let count = self.shared.claim(self.lanes[at].batch, self.lanes.len());
            if count == 0 {
                break;
            }
            self.listen();
            let usable = match self.run_batch(at, count) {
                Err(Error::Probe(error @ ProbeError::Scratch { .. })) => {
                    self.shared.give_up(self.lanes[at].target, &error.to_string());
                    false
                }
                done => done.map(|()| !self.lanes[at].is_fruitless())?,
            };
            if !usable {
                self.lanes.remove(at);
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
                    if let Some(lane) = self.lanes.iter_mut().find(|lane| lane.target == recipe.target()) {
                        lane.receive(recipe);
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
        let (started, target) = (Instant::now(), self.lanes[at].target);
        let (mut cases, mut sources, mut bytes) = (Vec::new(), Vec::new(), 0);
        let supply = self.lanes[at].next_supply();
        while cases.len() < count && bytes < BATCH_BYTES && self.lanes[at].has_more(supply) {
            if let Some((case, source)) = self.next_case(at, supply) {
                bytes += case.size();
                cases.push(case);
                sources.push(source);
            }
        }
        let mut uncounted = Unclaim { shared: self.shared, count };
        let teaches = matches!(supply, Supply::Stored | Supply::Fresh);
        let trials = self.bench.run(&cases, if teaches { Detail::Feedback } else { Detail::Brief })?;
        let (elapsed, mut estimate) = (started.elapsed(), 0);
        for ((case, source), trial) in cases.into_iter().zip(sources).zip(trials) {
            estimate += cost(&case);
            let steps = if let Case::Chain(chain) = &case { chain.steps.len() } else { 1 };
            let is_regression = matches!(source.origin, Origin::Regression(_));
            let compared = self.shared.count(target, steps, &trial, is_regression);
            uncounted.count -= usize::from(compared);
            self.lanes[at].note_result(compared, cost(&case));
            self.learn(&case, &source, &trial)?;
            self.examine(case, source, &trial)?;
            if self.shared.is_stopped() {
                break;
            }
        }

        let (lane, repeatable) = (&mut self.lanes[at], self.shared.options.runs.is_some());
        lane.spent += if repeatable { estimate } else { started.elapsed().as_micros() as u64 };
        let grows = repeatable || elapsed < BATCH_TIME;
        lane.batch = if grows { lane.batch * 2 } else { lane.batch * 3 / 4 }.clamp(1, lane.largest_batch());
        self.triage.earn(estimate);
        self.shared.count_kept(target, self.engine.kept(target));
        Ok(())
    }

    fn next_case(&mut self, at: usize, supply: Supply) -> Option<(Case, Source)> {
        let lane = &mut self.lanes[at];
        let target = lane.target;
        let (recipe, origin) = match supply {
            Supply::Regressions => {
                let (name, case) = lane.regressions.pop_front()?;
                return Some((case, Source { origin: Origin::Regression(name), recipe: None }));
            }
            Supply::Stored => {
                // In any order, so that short runs do not all take the same few.
                let file = lane.stored.swap_remove(self.rng.usize(..lane.stored.len()));
                let recipe = corpus::load(&file, target).inspect_err(|cause| self.shared.damaged(&file, cause));
                (recipe.ok()?, Origin::Stored)
            }
            Supply::Fresh if !lane.received.is_empty() && self.rng.bool() => {
                (lane.received.pop_front()?, Origin::Received)
            }
            Supply::Fresh | Supply::Passing => (self.make(target), Origin::Made),
        };
        Some((self.books.build(&recipe)?, Source { origin, recipe: Some(recipe) }))
    }

    fn make(&mut self, target: Target) -> Recipe {
        // New recipes find planted faults sooner. Mutations are for what no scenario foresees.
        if self.rng.u8(..4) == 0
            && let (Some(mut recipe), Some(donor)) = (self.engine.pick(target), self.engine.pick(target))
        {
            for _ in 0..=self.rng.u8(..).trailing_zeros().min(3) {
                self.books.mutate(&mut recipe, &donor, &mut self.rng);
            }
            return recipe;
        }
        self.books.generate(target, &mut self.rng)
    }

    fn learn(&mut self, case: &Case, source: &Source, trial: &Trial) -> Result<(), Error> {
        let features = trial.features();
        let Some(recipe) = source.recipe.as_ref().filter(|_| !features.is_empty()) else { return Ok(()) };
        if trial.has_failure() || case.size() > LARGEST_KEPT {
            return Ok(());
        }
        let tried = Tried { recipe: recipe.clone(), cost: cost(case) };
        if self.engine.evaluate(&tried, features, matches!(source.origin, Origin::Made))? {
            self.shared.keep(recipe, &source.origin);
        }
        Ok(())
    }

    fn examine(&mut self, case: Case, source: Source, trial: &Trial) -> Result<(), Error> {
        let (target, mut earlier_steps, mut lives) = (case.target(), 0, true);
        if let Case::Chain(chain) = &case {
            if chain.start.is_some() {
                self.history = Some((ChainCase { start: chain.start.clone(), steps: Vec::new() }, 0));
            }
            let (history, size) = self.history.as_mut().expect("after a restart a chain case starts from genesis");
            earlier_steps = history.steps.len();
            history.steps.extend_from_slice(&chain.steps);
            *size += case.size();
            lives = trial.keeps_chain(chain.steps.len()) && *size < LONGEST_HISTORY && source.recipe.is_some();
        }
        for sighting in trial.sightings(&case) {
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
            let kit = (&mut self.bench, &mut self.books);
            if self.triage.investigate(self.shared, kit, whole, &source, (trial, sighting))? {
                source.recipe.iter().for_each(|recipe| self.engine.peers.share(recipe));
            }
            lives &= target != Target::Chain;
        }
        // A worker that was started again has lost its chain, whichever target it failed on.
        if !lives || trial.has_failure() {
            self.books.restart();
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
