//! Transactions one after another from a world, with every choice left to the solver.

mod account;
mod repeat;
mod samples;
mod step;
mod transaction;
mod typical;
mod witness;
mod world;

pub use account::Actor;
use fathomline_contract::{DAY, Value};
use fathomline_ledger::Origin;
use fathomline_semantics::{Bytes, Coin, Layout, Lock, Script, Unknowns};
use fathomline_smt::{Term, all, any};
pub use transaction::Move;
pub use typical::first_of;
pub use witness::{Outcome, Witness};
pub use world::{Number, Token, World, instance, time_at};

use crate::claim::Assumption;
use crate::system::{EntryId, Frame, Member, System};

pub const STRANGER: &str = "#stranger";
pub const ACCOMPLICE: &str = "#accomplice";
/// The longest wait before one transaction, in DAA scores.
pub const LONGEST_WAIT: i64 = 100 * 365 * DAY;

pub fn word(bytes: &[u8]) -> Term {
    Bytes::constant(bytes).word()
}

pub fn is_among(key: Term, keys: &[Value]) -> Term {
    any(keys.iter().map(|known| key.is(word(known))))
}

#[derive(Clone, Copy)]
enum Source {
    Old(Origin),
    Made {
        step: usize,
        index: Term,
    },
    /// It is made up, as a state to start from or as the attacker's own.
    New {
        own: bool,
    },
}

/// A coin of the system that may be there.
#[derive(Clone)]
pub struct Holding {
    pub live: Term,
    pub program: usize,
    pub coin: Coin,
    source: Source,
}

#[derive(Default)]
pub struct Layouts {
    pub usual: Vec<Layout>,
    /// Those that only an attacker has a use for.
    pub tricky: Vec<Layout>,
}

impl Layouts {
    pub const NONE: &'static Self = &Self { usual: Vec::new(), tricky: Vec::new() };
}

/// What the next transaction may be.
#[derive(Clone, Default)]
pub struct Turn {
    /// Some input goes through this entrypoint.
    pub entry: Option<EntryId>,
    /// No input goes through any but these.
    pub only: Option<Vec<EntryId>>,
    /// The sender may bring coins that he has made himself, and use the tricky layouts.
    pub forges: bool,
    pub frame: Option<Frame>,
    /// Lengths for arguments of `entry` that are open, by position.
    pub lengths: Vec<Option<usize>>,
    /// It has one of the known layouts, if any suits.
    pub is_laid_out: bool,
    /// No time passes before it.
    pub is_still: bool,
}

impl Turn {
    pub fn of(entry: EntryId) -> Self {
        Self { entry: Some(entry), ..Self::default() }
    }

    pub fn attack() -> Self {
        Self { forges: true, ..Self::default() }
    }

    pub fn laid_out(self) -> Self {
        Self { is_laid_out: true, ..self }
    }

    pub fn still(self) -> Self {
        Self { is_still: true, ..self }
    }

    pub fn forging(self) -> Self {
        Self { forges: true, ..self }
    }
}

pub struct Trace<'a> {
    pub system: &'a System<'a>,
    pub world: &'a World,
    scripts: Vec<Script>,
    pub holdings: Vec<Holding>,
    /// The coins that are made up to start from.
    made_up: Vec<Holding>,
    pub daa: Term,
    pub moves: Vec<Move>,
    pub assumptions: &'a [Assumption],
    pub layouts: &'a Layouts,
    pub run: Option<&'a fathomline_evidence::Run>,
    /// What is known of the made-up coins, still to be joined to a move.
    facts: Vec<Term>,
    /// Tells the made-up ids of one trace from those of another in the same scope.
    name: String,
}

impl<'a> Trace<'a> {
    pub fn new(system: &'a System<'a>, world: &'a World) -> Self {
        let holdings = world.coins.iter().map(|unspent| {
            let (program, state) = instance(unspent);
            let coin = Coin {
                lock: Lock::known_instance(program, state),
                value: unspent.value.into(),
                id: word(&unspent.covenant_id),
                born: unspent.daa_score.into(),
                transaction: word(&unspent.outpoint.0),
                index: unspent.outpoint.1.into(),
                coinbase: Term::FALSE,
            };
            Holding { live: Term::TRUE, program, coin, source: Source::Old(unspent.origin) }
        });
        let (scripts, holdings, name) = (system.scripts(), holdings.collect(), format!("{:?}", Term::flag()));
        Self {
            system,
            world,
            scripts,
            holdings,
            made_up: Vec::new(),
            daa: world.daa.into(),
            moves: Vec::new(),
            assumptions: &[],
            layouts: Layouts::NONE,
            run: None,
            facts: Vec::new(),
            name,
        }
    }

    /// As many coins of each member as a transaction can spend, each in any state and under any id or none.
    pub fn from_any_state(system: &'a System<'a>, world: &'a World, scripts: Vec<Script>) -> Self {
        let mut trace = Self { scripts, ..Self::new(system, world) };
        for program in 0..system.members.len() {
            for _ in 0..system.frame.spends[program] {
                trace.add_unknown(program, if system.frame.binds { Unknowns::Fresh.word(32) } else { 0.into() });
            }
        }
        trace
    }

    fn unknown(&mut self, program: usize, id: Term, own: bool) -> Holding {
        let lock = Lock::instance(program, Lock::unknown_state(self.system.program(program), &mut Unknowns::Fresh));
        let coin = Coin { id, coinbase: Term::FALSE, ..Coin::unknown(lock, &mut Unknowns::Fresh) };
        let others = self.made_up.iter().chain(&self.holdings).map(|other| &other.coin);
        coin.transaction.axiom(all(
            others.map(|other| other.transaction.is_not(coin.transaction) | other.index.is_not(coin.index))
        ));
        let holding = Holding { live: Term::TRUE, program, coin, source: Source::New { own } };
        self.made_up.push(holding.clone());
        holding
    }

    /// One more coin of the system, in any state.
    pub fn add_unknown(&mut self, program: usize, id: Term) -> Coin {
        let holding = self.unknown(program, id, false);
        self.holdings.push(holding.clone());
        holding.coin
    }

    /// Every piece of the states that are made up.
    pub fn start_fields(&self) -> Vec<Term> {
        self.made_up
            .iter()
            .flat_map(|holding| holding.coin.lock.state(holding.program))
            .flat_map(Bytes::words)
            .collect()
    }

    pub fn fields_are_first(&self, which: impl Fn(usize, usize, &Bytes) -> bool) -> Term {
        all(self.holdings.iter().flat_map(|Holding { program, coin, .. }| {
            let pairs = coin.lock.state(*program).iter().zip(self.scripts[*program].genesis()).enumerate();
            let chosen = pairs.filter(|(field, (_, first))| which(*program, *field, first));
            chosen.map(|(_, (own, first))| own.equals(&first)).collect::<Vec<_>>()
        }))
    }

    /// The made-up coins of a contract that only continues itself have its first value in each field that it never sets.
    pub fn fixed_fields_stay(&self) -> Term {
        self.fields_are_first(|program, field, _| {
            let (system, Some(Member { contract, .. })) = (self.system, self.system.members.get(program)) else {
                return false;
            };
            let takes_state = system
                .program(program)
                .entries
                .iter()
                .flat_map(|entry| &entry.arguments)
                .any(|slot| slot.mirrors.is_some());
            system.members.len() == 1
                && !takes_state
                && !contract.rewrites(system.program(program).fields[field].leaf())
        })
    }

    /// The fields that these parameters seed still hold them.
    pub fn fields_start_as(&self, parameters: &[Term]) -> Term {
        self.fields_are_first(|_, _, first| first.words().iter().any(|word| parameters.contains(word)))
    }

    pub fn last(&self) -> &Move {
        self.moves.last().expect("a move was made")
    }

    /// `count` more moves, and the condition that all are valid.
    pub fn steps(&mut self, count: usize, turn: &Turn) -> Term {
        all((0..count).map(|_| self.step(turn).valid).collect::<Vec<_>>())
    }

    /// A trace that goes on from other coins at the same time. Its models cannot be built.
    pub fn supposing(&self, holdings: Vec<Holding>) -> Self {
        Self {
            holdings,
            daa: self.daa,
            assumptions: self.assumptions,
            layouts: self.layouts,
            run: self.run,
            ..Self::new(self.system, self.world)
        }
    }

    /// The clock stands still from the move at `from` on.
    pub fn is_still(&self, from: usize) -> Term {
        all(self.moves.iter().skip(from).map(|made| made.wait.is(0)))
    }
}

impl Holding {
    pub fn state(&self) -> &[Bytes] {
        self.coin.lock.state(self.program)
    }

    /// The same coin with one number of its state replaced.
    pub fn with(&self, number: Number, value: Term) -> Self {
        let mut state = self.state().to_vec();
        let (old, end) = (&state[number.field], number.offset + number.width);
        state[number.field] = Bytes::join([
            old.slice(0, number.offset),
            Bytes::of_padded(value, number.width),
            old.slice(end, old.len() - end),
        ]);
        Self { coin: Coin { lock: Lock::instance(self.program, state), ..self.coin.clone() }, ..self.clone() }
    }
}
