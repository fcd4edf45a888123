//! Executes bytecode symbolically, one path at a time, over a sequence of transactions that it shapes as it goes.
//! A walk ends in a plan, which only the real engine can turn into a verdict.

mod aim;
mod close;
mod coin;
mod conclude;
mod formula;
mod frame;
mod gate;
mod introspect;

mod machine;
mod position;
mod realise;
mod signature;

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

pub use aim::{Aim, How, Seen, Side, Target};
pub use close::{Flows, Made, Payee};
pub use coin::{Coin, Id, Lock, Member, Start, Supply, Unknowns};
pub use frame::Frame;
pub use gate::Gate;
pub use position::{Company, Position};
pub use realise::Realised;

use crate::chain::Plan;
use crate::deployment::Deployment;
use crate::solve::{
    Bytes, Choices, Chooser, Digest, Effort, Flow, Knowledge, Lin, Progress, Solved, Stiffness, Store, WIDE, explore,
};
use kaspa_txscript::LOCK_TIME_THRESHOLD;

/// The DAA score of every coin that exists beforehand.
pub const GENESIS: u64 = 100;
pub const MOST_OUTPUTS: i128 = 64;

/// A block's DAA score and its median time.
pub type Clock = [i128; 2];

/// Someone who holds one key at most, besides the keys that he makes for himself.
#[derive(Clone, Debug, Default)]
pub struct Party {
    pub role: Option<Arc<str>>,
    /// The signed messages that honest calls have shown.
    pub vouchers: Vec<Voucher>,
    pub gates: Vec<Gate>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Voucher {
    pub key: Vec<u8>,
    pub digest: Digest,
}

/// A preference, granted at the end if the path allows it.
#[derive(Clone)]
enum Wish {
    Number(Lin, Lin),
    Bytes(Bytes, Bytes),
    /// Every element of an array.
    Each(Bytes, Bytes),
}

#[derive(Clone)]
pub struct Walk<'a> {
    pub deployment: &'a Deployment,
    pub store: Store,
    /// Who acts. With nobody named, all parties act together and honestly.
    pub party: Option<&'a Party>,
    /// The transactions that came before, all made.
    pub past: &'a Plan,
    /// The coins that this walk has assumed to exist.
    pub coins: Vec<Rc<Coin>>,
    pub frames: Vec<Rc<Frame>>,
    pub aim: Option<Aim>,
    pub daa: Lin,
    pub time: Lin,
    /// The furthest operation of the first input that any path of this search has reached.
    pub furthest: Rc<Cell<usize>>,
    /// Whether to bind one more output to the covenant than the script asks for, and make it an instance.
    pub counterfeit: bool,
    /// Whoever signed one of the party's vouchers signs the like for other instances.
    pub sponsored: bool,
    /// Keeps the keys made here apart from those of other walks.
    pub salt: &'static str,
    unknowns: Option<Rc<Unknowns>>,
    run: Option<machine::Run<'a>>,
    waiting: Vec<usize>,
    wishes: Vec<Rc<(Stiffness, Wish)>>,
    /// Unknown bytes that must become someone's key.
    keys: Vec<Bytes>,
}

impl Plan {
    /// The clock when its last step was taken.
    pub fn clock(&self) -> Clock {
        let last = self.steps.last().map_or([GENESIS, LOCK_TIME_THRESHOLD + 1], |step| [step.daa_score, step.time]);
        last.map(i128::from)
    }
}

impl Chooser for Walk<'_> {
    fn choices(&mut self) -> &mut Choices {
        &mut self.store.choices
    }
}

impl<'a> Walk<'a> {
    pub fn new(
        deployment: &'a Deployment,
        past: &'a Plan,
        knowledge: &Arc<Knowledge>,
        party: Option<&'a Party>,
    ) -> Self {
        let [daa, time] = past.clock();
        let mut walk = Self {
            deployment,
            store: Store::new(knowledge.clone()),
            party,
            past,
            coins: Vec::new(),
            frames: Vec::new(),
            aim: None,
            daa: daa.into(),
            time: time.into(),
            furthest: Rc::default(),
            counterfeit: false,
            sponsored: false,
            salt: "",
            unknowns: None,
            run: None,
            waiting: Vec::new(),
            wishes: Vec::new(),
            keys: Vec::new(),
        };
        walk.let_time_pass();
        walk
    }

    /// A walk with no past, in which all parties act.
    pub fn honest(deployment: &'a Deployment) -> Self {
        static NO_PAST: Plan = Plan { coins: Vec::new(), steps: Vec::new() };
        Self::new(deployment, &NO_PAST, &deployment.knowledge, None)
    }

    pub fn aimed(self, aim: impl Into<Option<Aim>>) -> Self {
        Self { aim: aim.into(), ..self }
    }

    /// The next transaction may be in a later block.
    pub fn let_time_pass(&mut self) {
        let ints = &mut self.store.ints;
        for (clock, end) in [(&mut self.daa, i128::from(LOCK_TIME_THRESHOLD)), (&mut self.time, WIDE)] {
            let later = ints.fresh(ints.range(clock).0.min(end), end, ints.value(clock), Stiffness::Clock);
            if ints.attempt(|ints| ints.at_least(&later, &*clock)) {
                *clock = later;
            }
        }
    }

    /// Makes every transaction as early as it can be, and gives the last one's DAA score and time.
    pub fn hurry(&mut self) -> Clock {
        let clocks =
            self.frames.iter().map(|frame| [&frame.daa, &frame.time].map(|hand| self.store.ints.minimise(hand)));
        clocks.collect::<Vec<_>>().pop().unwrap_or_default()
    }

    /// Keeps the next transaction no later than `clock`.
    pub fn hold_clock(&mut self, clock: Clock) -> Solved {
        self.store.ints.at_most(&self.daa, clock[0])?;
        self.store.ints.at_most(&self.time, clock[1])
    }

    /// The transaction that is being made, or was made last.
    pub fn frame(&self) -> &Frame {
        self.frames.last().expect("a transaction has begun")
    }

    fn frame_mut(&mut self) -> &mut Frame {
        Rc::make_mut(self.frames.last_mut().expect("a transaction has begun"))
    }

    fn wish(&mut self, rank: Stiffness, wish: Wish) {
        self.wishes.push(Rc::new((rank, wish)));
    }

    /// Runs `step` under each of its choices.
    pub fn each<T>(
        self,
        effort: &Effort,
        step: &dyn Fn(&mut Self) -> Solved,
        found: &mut dyn FnMut(Self) -> Flow<T>,
    ) -> Flow<T> {
        explore(self, effort, &|walk| step(walk).map(|()| Progress::Done), found)
    }

    /// The first way in which `step` succeeds.
    pub fn first(self, effort: &Effort, step: &dyn Fn(&mut Self) -> Solved) -> Option<Self> {
        self.each(effort, step, &mut Flow::Break).break_value()
    }

    /// Every path on which the scripts of all `members` pass. The one at `focus` runs first.
    pub fn spend<T>(
        mut self,
        members: &[Member],
        focus: usize,
        effort: &Effort,
        found: &mut dyn FnMut(Self) -> Flow<T>,
    ) -> Flow<T> {
        self.begin(members, focus);
        explore(self, effort, &Self::advance, found)
    }

    /// Makes every remaining choice.
    pub fn finish(self, effort: &Effort) -> Option<Realised> {
        self.first(effort, &Self::conclude)?.realise()
    }
}
