//! One job's LibAFL fuzzer: which recipes are kept, which is mutated next, and who is told.

use std::borrow::Cow;
use std::collections::HashSet;
use std::hash::{Hash, Hasher};

use fathomline_cases::Target;
use fathomline_probe::MODEL_FEATURES;
use libafl::corpus::{Corpus, CorpusId, InMemoryCorpus};
use libafl::events::{Event, EventFirer, EventWithStats};
use libafl::executors::ExitKind;
use libafl::feedbacks::{ConstFeedback, Feedback, StateInitializer};
use libafl::fuzzer::{ExecutionProcessor, HasScheduler, NopInputFilter, StdFuzzer};
use libafl::inputs::{BytesInputConverter, Input};
use libafl::observers::Observer;
use libafl::schedulers::Scheduler;
use libafl::state::{HasCorpus, HasRand, StdState};
use libafl_bolts::Named;
use libafl_bolts::rands::{Rand, StdRand};
use serde::{Deserialize, Serialize};

use crate::corpus;
use crate::error::Error;
use crate::generators::Recipe;
use crate::peers::Peers;

/// How much work, in the microseconds of a cost, goes into the neighbours of a recipe that reached new code.
const NEW_EDGE_COST: u64 = 200_000;

/// A recipe that has run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Testcase {
    pub recipe: Recipe,
    pub cost: u64,
}

impl Input for Testcase {}

impl Hash for Testcase {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        corpus::encode(&self.recipe).hash(hasher);
    }
}

type State = StdState<InMemoryCorpus<Testcase>, Testcase, StdRand, InMemoryCorpus<Testcase>>;

pub struct Engine {
    fuzzer: StdFuzzer<CostWeighted, Novelty, BytesInputConverter, NopInputFilter, ConstFeedback>,
    state: State,
    pub peers: Peers,
}

impl From<libafl::Error> for Error {
    fn from(error: libafl::Error) -> Self {
        Self::Engine(error.to_string())
    }
}

impl Engine {
    pub fn new(seed: u64, peers: Peers) -> Result<Self, Error> {
        // Findings are grouped by cause across jobs, so they go to the buckets and not to LibAFL's objective.
        let (mut novelty, mut objective) = (Novelty::default(), ConstFeedback::new(false));
        let (corpus, solutions) = (InMemoryCorpus::new(), InMemoryCorpus::new());
        let state = StdState::new(StdRand::with_seed(seed), corpus, solutions, &mut novelty, &mut objective)?;
        Ok(Self { fuzzer: StdFuzzer::new(CostWeighted::default(), novelty, objective), state, peers })
    }

    /// Keeps the recipe if it reached something new, and says so. If it is `ours`, the other jobs get it too.
    pub fn evaluate(&mut self, testcase: &Testcase, features: Vec<u32>, ours: bool) -> Result<bool, Error> {
        let is_favored = features.iter().any(|feature| *feature >= MODEL_FEATURES);
        let (state, peers, observers) = (&mut self.state, &mut self.peers, (Reached(features), ()));
        let (_, kept) = self.fuzzer.evaluate_execution(state, peers, testcase, &observers, &ExitKind::Ok, ours)?;
        let favored = &mut self.scheduler().favored[testcase.recipe.target() as usize];
        favored.extend(kept.filter(|_| is_favored).map(|id| (id, NEW_EDGE_COST / testcase.cost.max(1))));
        Ok(kept.is_some())
    }

    /// A recipe to mutate, if the target has any.
    pub fn pick(&mut self, target: Target) -> Option<Recipe> {
        let scheduler = HasScheduler::<Testcase, State>::scheduler_mut(&mut self.fuzzer);
        scheduler.target = target as usize;
        let id = scheduler.next(&mut self.state).ok()?;
        self.state.corpus().cloned_input_for_id(id).ok().map(|testcase| testcase.recipe)
    }

    fn scheduler(&mut self) -> &mut CostWeighted {
        HasScheduler::<Testcase, State>::scheduler_mut(&mut self.fuzzer)
    }

    pub fn kept(&self, target: Target) -> usize {
        HasScheduler::<Testcase, State>::scheduler(&self.fuzzer).kept[target as usize].len()
    }

    /// For a job that has just joined.
    pub fn share_corpus(&mut self) {
        let corpus = self.state.corpus();
        corpus
            .ids()
            .flat_map(|id| corpus.cloned_input_for_id(id))
            .for_each(|testcase| self.peers.share(&testcase.recipe));
    }
}

impl<S> EventFirer<Testcase, S> for Peers {
    fn fire(&mut self, _: &mut S, event: EventWithStats<Testcase>) -> Result<(), libafl::Error> {
        if let Event::NewTestcase { input, .. } = event.event() {
            self.share(&input.recipe);
        }
        Ok(())
    }

    fn should_send(&self) -> bool {
        self.has_any()
    }
}

/// The features that a case was the first to reach in its worker.
#[derive(Debug, Serialize, Deserialize)]
struct Reached(Vec<u32>);

impl<I, S> Observer<I, S> for Reached {}

impl Named for Reached {
    fn name(&self) -> &Cow<'static, str> {
        &Cow::Borrowed("reached")
    }
}

/// A worker forgets what it has reached whenever it is started again. This does not.
#[derive(Default)]
struct Novelty(HashSet<u32>);

impl Named for Novelty {
    fn name(&self) -> &Cow<'static, str> {
        &Cow::Borrowed("novelty")
    }
}

impl<S> StateInitializer<S> for Novelty {}

impl<EM, S> Feedback<EM, Testcase, (Reached, ()), S> for Novelty {
    fn is_interesting(
        &mut self,
        _: &mut S,
        _: &mut EM,
        _: &Testcase,
        seen: &(Reached, ()),
        _: &ExitKind,
    ) -> Result<bool, libafl::Error> {
        let before = self.0.len();
        self.0.extend(&seen.0.0);
        Ok(self.0.len() > before)
    }
}

/// Picks among one target's recipes so that a costly one gets about as much time as a cheap one.
#[derive(Default)]
struct CostWeighted {
    /// Each with the running sum of the weights.
    kept: [Vec<(CorpusId, f64)>; Target::ALL.len()],
    /// Those that reached new code of the subject, each with its remaining turns. The latest gets every second pick.
    favored: [Vec<(CorpusId, u64)>; Target::ALL.len()],
    target: usize,
}

impl Scheduler<Testcase, State> for CostWeighted {
    fn on_add(&mut self, state: &mut State, id: CorpusId) -> Result<(), libafl::Error> {
        let testcase = state.corpus().cloned_input_for_id(id)?;
        let kept = &mut self.kept[testcase.recipe.target() as usize];
        kept.push((id, kept.last().map_or(0.0, |&(_, total)| total) + 1.0 / testcase.cost.max(1) as f64));
        Ok(())
    }

    fn next(&mut self, state: &mut State) -> Result<CorpusId, libafl::Error> {
        let favored = &mut self.favored[self.target];
        if let Some((id, turns)) = favored.pop_if(|_| state.rand_mut().coinflip(0.5)) {
            favored.extend(turns.checked_sub(1).map(|left| (id, left)));
            return self.set_current_scheduled(state, Some(id)).map(|()| id);
        }
        let kept = &self.kept[self.target];
        let &(_, total) = kept.last().ok_or_else(|| libafl::Error::empty("the target has no corpus"))?;
        let ticket = state.rand_mut().next_float() * total;
        let (id, _) = kept[kept.partition_point(|&(_, until)| until < ticket).min(kept.len() - 1)];
        self.set_current_scheduled(state, Some(id)).map(|()| id)
    }

    fn set_current_scheduled(&mut self, state: &mut State, id: Option<CorpusId>) -> Result<(), libafl::Error> {
        *state.corpus_mut().current_mut() = id;
        Ok(())
    }
}
