//! Coins, and what they are locked by.

use std::cell::OnceCell;
use std::sync::Arc;

use fathomline_contract::{Hole, Program, Value};
use fathomline_ledger::Algorithm;
use fathomline_smt::{Range, Term};
use foldhash::HashMap;
use kaspa_txscript::opcodes::codes::{OpBlake2b, OpCheckSig, OpData32, OpEqual, OpNop};

use crate::bytes::Node;
use crate::{Bytes, Given, Unknowns, theory};

pub(crate) const TO_KEY: [u8; 3] = [0, 0, OpData32];
pub(crate) const KEY_END: u8 = OpCheckSig;
pub(crate) const TO_HASH: [u8; 4] = [0, 0, OpBlake2b, OpData32];
pub(crate) const HASH_END: u8 = OpEqual;
/// With the version in front.
const SCRIPT_LENGTHS: (i128, i128) = (2, 10_002);

pub(crate) const KEY: usize = 0;
const FOREIGN: usize = 1;
const UNUSUAL: usize = 2;
const FIRST_PROGRAM: usize = 3;

/// A program whose parameters may be left open.
#[derive(Clone)]
pub struct Script {
    pub program: Arc<Program>,
    /// What these operations push, in place of what the bytecode says.
    pub(crate) pushes: HashMap<usize, Bytes>,
    /// The only values that an argument can have, by its entrypoint and position.
    pub(crate) forced: HashMap<(usize, usize), Vec<Given>>,
}

impl Script {
    pub fn new(program: &Arc<Program>) -> Self {
        Self { program: program.clone(), pushes: HashMap::default(), forced: HashMap::default() }
    }

    /// Spells out an argument. For a proof, the caller must have shown that no other value is accepted.
    pub fn force(&mut self, entry: usize, argument: usize, values: Vec<Given>) {
        self.forced.insert((entry, argument), values);
    }

    /// Puts `value` where a parameter stands.
    pub fn fill(&mut self, holes: &[Hole], value: &Bytes) {
        for Hole { op, within } in holes {
            let old = self.pushes.get(op).cloned().unwrap_or_else(|| Bytes::constant(&self.program.pushed(*op)));
            let new = match within {
                Some(part) => {
                    Bytes::join([old.slice(0, part.start), value.clone(), old.slice(part.end, old.len() - part.end)])
                }
                None if value.width() == Some(8)
                    || self.program.pushed(*op).len() != self.program.ops[*op].data.len() =>
                {
                    Bytes::of_number(value.number())
                }
                None if self.program.ops[*op].data.is_empty() => Bytes::of_number(value.number()),
                None => value.clone(),
            };
            self.pushes.insert(*op, new);
        }
    }

    fn field_ops(&self) -> impl Iterator<Item = usize> + '_ {
        let first = self.program.ops.partition_point(|op| op.data.end <= self.program.state.start);
        first..first + self.program.field_data.len()
    }

    /// The state that the constructor gives it.
    pub fn genesis(&self) -> Vec<Bytes> {
        let known = self.program.fields.iter().zip(self.program.genesis());
        let each = self.field_ops().zip(known);
        each.map(|(op, (slot, value))| self.pushes.get(&op).cloned().unwrap_or_else(|| Bytes::of_field(slot, &value)))
            .collect()
    }

    pub fn with_state(&self, state: &[Bytes]) -> Self {
        let mut script = self.clone();
        script.pushes.extend(self.field_ops().zip(state.iter().cloned()));
        script
    }
}

/// A program's script in a given state, with its prefix and suffix as pieces of their own.
pub(crate) fn instance(program: &Program, state: &[Bytes]) -> Bytes {
    let (mut pieces, mut at) = (vec![Bytes::constant(program.prefix())], program.state.start);
    for (data, value) in program.field_data.iter().zip(state) {
        pieces.extend([Bytes::constant(&program.code[at..data.start]), value.clone()]);
        at = data.end;
    }
    Bytes::join(pieces.into_iter().chain([Bytes::constant(program.suffix())]))
}

pub(crate) fn kind_of(lock: &fathomline_ledger::Lock) -> usize {
    let is_framed = |script: &[u8], head: &[u8], last| {
        script.len() == head.len() + 33 && script.starts_with(head) && script.ends_with(&[last])
    };
    match lock {
        fathomline_ledger::Lock::Program { program, .. } => FIRST_PROGRAM + program,
        fathomline_ledger::Lock::Script(script) if is_framed(script, &TO_KEY, KEY_END) => KEY,
        fathomline_ledger::Lock::Script(script) if is_framed(script, &TO_HASH, HASH_END) => FOREIGN,
        fathomline_ledger::Lock::Script(_) => UNUSUAL,
    }
}

/// A key, the hash of some other script, a script of any other form, or an instance of a program.
#[derive(Clone)]
pub struct Lock {
    pub(crate) kind: Term,
    /// The key, or the other script's hash.
    pub word: Term,
    pub(crate) unusual: Bytes,
    /// Its state for each program of which it can be an instance.
    pub states: Vec<Option<Vec<Bytes>>>,
    script: OnceCell<Bytes>,
}

impl Lock {
    fn of(kind: usize, word: Term, states: Vec<Option<Vec<Bytes>>>) -> Self {
        Self { kind: kind.into(), word, unusual: Bytes::constant(&[]), states, script: OnceCell::new() }
    }

    pub fn to_key(key: Term) -> Self {
        Self::of(KEY, key, Vec::new())
    }

    /// A key's script, or with `is_open` the same with its last operation replaced, so that anyone can spend it.
    pub fn like_key(word: Term, is_open: Term) -> Self {
        let unusual = Bytes::join([Bytes::constant(&TO_KEY), Bytes::of_word(word, 32), Bytes::constant(&[OpNop])]);
        Self { kind: is_open.choose(UNUSUAL, KEY), unusual, ..Self::to_key(word) }
    }

    pub fn instance(program: usize, state: Vec<Bytes>) -> Self {
        Self::of(
            FIRST_PROGRAM + program,
            0.into(),
            (0..=program).map(|at| (at == program).then(|| state.clone())).collect(),
        )
    }

    pub fn known_instance(program: usize, state: &[Value]) -> Self {
        let fields = theory::with(|theory| theory.programs[program].fields.clone());
        Self::instance(program, fields.iter().zip(state).map(|(slot, value)| Bytes::of_field(slot, value)).collect())
    }

    pub fn unknown_state(program: &Program, unknowns: &mut Unknowns) -> Vec<Bytes> {
        program.fields.iter().zip(&program.field_data).map(|(slot, data)| unknowns.field(slot, data.len())).collect()
    }

    /// Any lock at all. Of the programs, only the first `programs` are told apart from other scripts.
    pub fn unknown(unknowns: &mut Unknowns) -> Self {
        let programs = theory::with(|theory| theory.programs.clone());
        Self {
            kind: unknowns.int(Range::new(0, (FIRST_PROGRAM + programs.len() - 1) as i128)),
            word: unknowns.word(32),
            unusual: unknowns.blob(Range::new(SCRIPT_LENGTHS.0, SCRIPT_LENGTHS.1)),
            states: programs.iter().map(|program| Some(Self::unknown_state(program, unknowns))).collect(),
            script: OnceCell::new(),
        }
    }

    pub(crate) fn with_kind(&self, kind: Term) -> Self {
        Self { kind, script: OnceCell::new(), ..self.clone() }
    }

    pub fn is_key(&self) -> Term {
        self.kind.is(KEY)
    }

    pub fn is_foreign(&self) -> Term {
        self.kind.is(FOREIGN)
    }

    pub fn is_instance_of(&self, program: usize) -> Term {
        self.kind.is(FIRST_PROGRAM + program)
    }

    pub fn is_instance(&self) -> Term {
        self.kind.ge(FIRST_PROGRAM)
    }

    /// Its state, where it is an instance of `program`.
    pub fn state(&self, program: usize) -> &[Bytes] {
        self.states.get(program).and_then(Option::as_deref).unwrap_or_default()
    }

    /// `build` of the script of each program that it can be an instance of, and else `otherwise`.
    pub(crate) fn by_instance(&self, otherwise: Bytes, build: impl Fn(Bytes) -> Bytes) -> Bytes {
        let programs = theory::with(|theory| theory.programs.clone());
        let states = self.states.iter().enumerate().filter_map(|(program, state)| Some((program, state.as_ref()?)));
        states.filter(|(program, _)| self.is_instance_of(*program) != Term::FALSE).fold(
            otherwise,
            |rest, (program, state)| {
                Bytes::either(self.is_instance_of(program), &build(instance(&programs[program], state)), &rest)
            },
        )
    }

    /// Its script public key, with the version in front.
    pub fn script(&self) -> Bytes {
        let framed = |head: &[u8], word, last| Bytes::join([Bytes::constant(head), word, Bytes::constant(&[last])]);
        let make = || {
            let unusual = Bytes::new(Node::Unusual(self.unusual.clone()), self.unusual.len());
            let foreign = framed(&TO_HASH, Bytes::new(Node::ForeignHash(self.word), 32), HASH_END);
            let other = Bytes::either(self.kind.is(UNUSUAL), &unusual, &foreign);
            let plain = Bytes::either(self.is_key(), &framed(&TO_KEY, Bytes::of_word(self.word, 32), KEY_END), &other);
            self.by_instance(plain, |script| {
                framed(&TO_HASH, script.hash(Algorithm::Blake2b, &Bytes::constant(&[])), HASH_END)
            })
        };
        self.script.get_or_init(make).clone()
    }
}

#[derive(Clone)]
pub struct Coin {
    pub lock: Lock,
    pub value: Term,
    /// Zero for none, as a script reads it.
    pub id: Term,
    /// The DAA score at which it was made.
    pub born: Term,
    pub transaction: Term,
    pub index: Term,
    pub coinbase: Term,
}

impl Coin {
    /// A coin with this lock, of which nothing else is known.
    pub fn unknown(lock: Lock, unknowns: &mut Unknowns) -> Self {
        Self {
            lock,
            value: unknowns.int(Range::new(1, crate::MOST_SOMPI)),
            id: unknowns.word(32),
            born: unknowns.int(Range::new(0, crate::transaction::LAST_DAA)),
            transaction: unknowns.word(32),
            index: unknowns.word(4),
            coinbase: unknowns.flag(),
        }
    }

    /// One of two instances of `program`.
    pub fn either(condition: Term, a: &Self, b: &Self, program: usize) -> Self {
        let fields = a.lock.state(program).iter().zip(b.lock.state(program));
        Self {
            lock: Lock::instance(program, fields.map(|(a, b)| Bytes::merge(condition, a, b)).collect()),
            value: condition.choose(a.value, b.value),
            id: condition.choose(a.id, b.id),
            born: condition.choose(a.born, b.born),
            transaction: condition.choose(a.transaction, b.transaction),
            index: condition.choose(a.index, b.index),
            coinbase: condition.choose(a.coinbase, b.coinbase),
        }
    }
}
