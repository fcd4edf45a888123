//! The coins that a walk spends: those of its past, and those that it assumes to exist.

use std::rc::Rc;

use kaspa_txscript::opcodes::codes::{OpBlake2b, OpCheckSig, OpData32, OpEqual};

use super::{GENESIS, Walk, Wish};
use crate::chain::{self, Ledger, Origin};
use crate::contract::{Count, Element, Hole, Meaning, Slot, TemplatePart, decode_number};
use crate::solve::{Algorithm, Bytes, Lin, Stiffness, WIDE};

const WALLET: i128 = 1_000_000_000;
const LONGEST_ARRAY: usize = 4096;
/// Arrays of hashes start this long, so that a Merkle proof is as deep as the contract allows.
const DEEPEST_PROOF: i128 = 32;

#[derive(Clone)]
pub enum Lock {
    Program {
        program: usize,
        state: Rc<[Bytes]>,
    },
    /// Pay to this public key.
    Key(Bytes),
    Script(Bytes),
}

#[derive(Clone)]
pub struct Coin {
    pub origin: Origin,
    pub lock: Lock,
    pub value: Lin,
    pub id: Option<Bytes>,
    pub daa: Lin,
    /// The spender made it, from his own funds.
    pub own: bool,
}

impl Coin {
    /// The state, if this is an instance of the audited contract.
    pub fn state(&self) -> Option<&Rc<[Bytes]>> {
        match &self.lock {
            Lock::Program { program: 0, state } => Some(state),
            _ => None,
        }
    }
}

/// Which covenant id a new coin carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Id {
    /// The audited instance's.
    Own,
    /// One that no other coin has.
    Other,
    /// Whichever the script asks for.
    Any,
    None,
}

/// How much of a new coin's state the solver may choose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Start {
    Genesis,
    /// The state at genesis, with any balance and age.
    Funded,
    /// Any numbers, with those keys and hashes of genesis that the contract never changes.
    Advanced,
    Any,
}

#[derive(Clone)]
pub enum Supply {
    Live(Rc<Coin>),
    Wallet,
    New { program: usize, id: Id, start: Start, own: bool },
}

#[derive(Clone)]
pub struct Member {
    pub supply: Supply,
    /// `None` tries each.
    pub entry: Option<usize>,
}

impl Member {
    pub const WALLET: Self = Self { supply: Supply::Wallet, entry: None };

    pub fn live(coin: &Rc<Coin>, entry: impl Into<Option<usize>>) -> Self {
        Self { supply: Supply::Live(coin.clone()), entry: entry.into() }
    }
}

/// Constructor parameters that the solver may choose.
pub struct Unknowns {
    pub values: Vec<Bytes>,
    pub holes: Vec<Hole>,
}

pub fn pay_to_key(key: &Bytes) -> Bytes {
    Bytes::join([&[0, 0, OpData32][..].into(), key, &[OpCheckSig][..].into()])
}

pub fn pay_to_hash(hash: &Bytes) -> Bytes {
    Bytes::join([&[0, 0, OpBlake2b, OpData32][..].into(), hash, &[OpEqual][..].into()])
}

impl Walk<'_> {
    /// Lets the solver choose the parameters that stand at `holes`.
    pub fn loosen(&mut self, holes: Vec<Hole>) {
        let deployment = self.deployment;
        let mut values: Vec<Bytes> = Vec::new();
        for (index, (slot, value)) in deployment.slots.iter().zip(&deployment.values).enumerate() {
            let twin = deployment.values[..index].iter().position(|earlier| earlier == value && value.len() >= 32);
            values.push(match twin {
                Some(twin) => values[twin].clone(),
                None if holes.iter().any(|hole| hole.parameter == index) => {
                    let unknown = self.unknown(&slot.name, slot, Stiffness::Parameter, Some(&value[..].into()));
                    if slot.element.is_number() || value.len() < 4 {
                        self.prefer(slot, &unknown, &value[..].into(), Stiffness::Parameter);
                    }
                    unknown
                }
                None => value[..].into(),
            });
        }
        self.unknowns = Some(Rc::new(Unknowns { values, holes }));
    }

    pub fn parameters(&self) -> &[Bytes] {
        self.unknowns.as_ref().map_or(&[], |unknowns| &unknowns.values)
    }

    /// What the audited contract pushes at `op`, if a parameter that is still unknown has a part in it.
    pub(super) fn hole(&self, op: usize) -> Option<Bytes> {
        let (unknowns, program) = (self.unknowns.as_ref()?, self.deployment.subject());
        unknowns.holes.iter().filter(|hole| hole.op == op).fold(None, |pushed, hole| {
            let value = &unknowns.values[hole.parameter];
            let Some(within) = &hole.within else { return Some(value.clone()) };
            let data = &program.ops[op].data;
            let pushed = pushed.unwrap_or_else(|| Bytes::shared(&program.code, data.clone()));
            Some(Bytes::join([&pushed.slice(0, within.start), value, &pushed.slice(within.end, data.len())]))
        })
    }

    /// An unknown value for `slot`. A number starts at the value of `like`, or else at the slot's hint.
    pub(super) fn unknown(&mut self, name: &str, slot: &Slot, stiffness: Stiffness, like: Option<&Bytes>) -> Bytes {
        let width = slot.element.width();
        let count = match slot.count {
            Count::One => 1,
            Count::Exactly(count) => count,
            Count::Any => {
                let hint = match (like, slot.element) {
                    (Some(like), _) if slot.mirrors.is_none() => (like.known_len() / width.max(1)) as i128,
                    (_, Element::Bytes(1)) => 32,
                    (_, Element::Bytes(32)) if !slot.name.contains('.') => DEEPEST_PROOF,
                    _ => 2,
                };
                let count = self.store.ints.fresh(0, (LONGEST_ARRAY * 8 / width.max(8)) as i128, hint, stiffness);
                return self.store.atom(name, &count * width as i128, stiffness);
            }
        };
        let elements = (0..count).map(|index| match slot.element {
            element if element.is_number() => {
                let like = like.map(|like| like.slice(index * width, (index + 1) * width));
                let hint = like.and_then(|like| self.current(&like)).unwrap_or(self.hint(slot));
                let (low, high) = if element == Element::Bool { (0, 1) } else { (-WIDE, WIDE) };
                Bytes::number(self.store.ints.fresh(low, high, hint, stiffness), width, true)
            }
            _ if slot.count == Count::One => self.store.atom(name, width, stiffness),
            _ => self.store.atom(format!("{name}[{index}]"), width, stiffness),
        });
        Bytes::join(&elements.collect::<Vec<_>>())
    }

    fn current(&self, bytes: &Bytes) -> Option<i128> {
        self.plain_number(bytes).map(|number| self.store.ints.value(&number))
    }

    /// The number that `bytes` hold, if they are a constant or one whole encoded number.
    pub fn plain_number(&self, bytes: &Bytes) -> Option<Lin> {
        let bytes = self.store.resolve(bytes);
        match bytes.pieces() {
            [piece] if piece.number().is_some() => piece.number().map(|number| number.value.clone()),
            _ => {
                bytes.constant().filter(|constant| constant.len() <= 8).map(|constant| decode_number(&constant).into())
            }
        }
    }

    pub(super) fn hint(&self, slot: &Slot) -> i128 {
        let Meaning::Template(part, of) = &slot.meaning else { return slot.hint.into() };
        match (part, self.deployment.programs.iter().find(|program| program.name == *of)) {
            (TemplatePart::PrefixLen, Some(program)) => program.prefix().len() as i128,
            (TemplatePart::SuffixLen, Some(program)) => program.suffix().len() as i128,
            _ => 0,
        }
    }

    pub(super) fn prefer(&mut self, slot: &Slot, unknown: &Bytes, value: &Bytes, rank: Stiffness) {
        match (self.plain_number(unknown), self.plain_number(value)) {
            (Some(unknown), Some(value)) if slot.element.is_number() => self.wish(rank, Wish::Number(unknown, value)),
            _ => self.wish(rank, Wish::Bytes(unknown.clone(), value.clone())),
        }
    }

    /// A coin of the past.
    pub fn live(&self, origin: Origin) -> Rc<Coin> {
        let past = self.past;
        let lock = match past.lock(origin).expect("the origin is the past's") {
            chain::Lock::Program { program, state } => {
                Lock::Program { program: *program, state: state.iter().map(|value| value[..].into()).collect() }
            }
            chain::Lock::Script(script) => Lock::Script(script[..].into()),
        };
        let (daa, own) = match origin {
            Origin::Coin(coin) => (past.coins[coin].daa_score, past.coins[coin].own),
            Origin::Output { step, .. } => (past.steps[step].daa_score, false),
        };
        Rc::new(Coin { origin, lock, value: past.value(origin).into(), id: self.past_id(origin), daa: daa.into(), own })
    }

    fn past_id(&self, origin: Origin) -> Option<Bytes> {
        match origin {
            Origin::Coin(coin) if self.past.coins[coin].covenant_id == *self.deployment.covenant_id => {
                Some(Bytes::shared(&self.deployment.covenant_id, 0..32))
            }
            Origin::Coin(coin) => {
                Some(&self.past.coins[coin].covenant_id[..]).filter(|id| !id.is_empty()).map(Bytes::from)
            }
            Origin::Output { step, index } => match self.past.steps[step].outputs[index].binding? {
                chain::Binding::Continues(input) => self.past_id(self.past.steps[step].inputs[input].origin),
                chain::Binding::Starts => {
                    Some(self.past_ledger()?.coin(self.past, origin)?.1.covenant_id?.as_bytes()[..].into())
                }
            },
        }
    }

    pub(super) fn past_ledger(&self) -> Option<Ledger<'_>> {
        let mut ledger = Ledger::new(self.deployment);
        self.past.steps.iter().try_for_each(|step| ledger.outline(self.past, step).map(drop))?;
        Some(ledger)
    }

    /// Assumes that a coin exists.
    pub fn supply(&mut self, supply: &Supply) -> Rc<Coin> {
        let index = self.past.coins.len() + self.coins.len();
        let mut coin = Coin {
            origin: Origin::Coin(index),
            lock: Lock::Script(Bytes::default()),
            value: self.deployment.balance.into(),
            id: None,
            daa: GENESIS.into(),
            own: true,
        };
        let usual = match *supply {
            Supply::Live(ref coin) => return coin.clone(),
            Supply::Wallet => {
                coin.lock = Lock::Key(self.store.atom("wallet", 32, Stiffness::Transaction));
                Some((WALLET, Stiffness::Transaction))
            }
            Supply::New { program, id, start, own } => {
                coin.own = own;
                coin.lock = Lock::Program { program, state: self.state(program, start, own) };
                coin.id = match id {
                    Id::Own => Some(Bytes::shared(&self.deployment.covenant_id, 0..32)),
                    Id::Other => Some(self.deployment.keys.noise(&format!("covenant {index}"), 32)[..].into()),
                    Id::Any => Some(self.store.atom("covenant id", 32, Stiffness::Transaction)),
                    Id::None => None,
                };
                if start > Start::Genesis && !own {
                    coin.daa = self.store.ints.fresh(0, WIDE, GENESIS.into(), Stiffness::State);
                    self.wish(Stiffness::State, Wish::Number(coin.daa.clone(), GENESIS.into()));
                }
                match (program, own) {
                    (0, false) => {
                        (start > Start::Genesis).then_some((self.deployment.balance.into(), Stiffness::State))
                    }
                    _ => Some((WALLET, Stiffness::Transaction)),
                }
            }
        };
        if let Some((usual, stiffness)) = usual {
            coin.value = self.store.ints.fresh(1, WIDE, usual, stiffness);
            self.wish(stiffness, Wish::Number(coin.value.clone(), usual.into()));
        }
        self.coins.push(Rc::new(coin));
        self.coins[self.coins.len() - 1].clone()
    }

    fn state(&mut self, index: usize, start: Start, own: bool) -> Rc<[Bytes]> {
        let program = &self.deployment.programs[index];
        let fields = program.fields.iter().zip(&program.field_data).enumerate().map(|(field, (slot, data))| {
            // The state's pushes come right after the operation that sets the dispatch tag aside.
            let genesis = self
                .hole(field + 1)
                .filter(|_| index == 0)
                .unwrap_or_else(|| Bytes::shared(&program.code, data.clone()));
            let derived = matches!(slot.meaning, Meaning::Template(..)) && index == 0;
            let small = slot.element.is_number() || data.len() < 4 || slot.rewritten;
            if derived || start < Start::Advanced || (start == Start::Advanced && !small) {
                return genesis;
            }
            let sized = Slot { count: Count::Exactly(data.len() / slot.element.width().max(1)), ..slot.clone() };
            let stiffness = if own { Stiffness::Argument } else { Stiffness::State };
            let like = (index == 0).then_some(&genesis);
            let unknown =
                self.unknown(&slot.name, if slot.count == Count::Any { &sized } else { slot }, stiffness, like);
            if index == 0 {
                self.prefer(slot, &unknown, &genesis, stiffness);
            }
            unknown
        });
        fields.collect::<Vec<_>>().into()
    }

    /// The script of a program with `state` spliced in.
    pub fn redeem_script(&self, program: usize, state: &[Bytes]) -> Bytes {
        let program = &self.deployment.programs[program];
        let mut parts = Vec::new();
        let mut at = 0;
        for (data, value) in program.field_data.iter().zip(state) {
            parts.extend([Bytes::shared(&program.code, at..data.start), value.clone()]);
            at = data.end;
        }
        parts.push(Bytes::shared(&program.code, at..program.code.len()));
        Bytes::join(&parts)
    }

    pub(super) fn script_public_key(&self, lock: &Lock) -> Bytes {
        match lock {
            Lock::Program { program, state } => {
                pay_to_hash(&Bytes::hash(Algorithm::Blake2b, Bytes::default(), self.redeem_script(*program, state)))
            }
            Lock::Key(key) => pay_to_key(key),
            Lock::Script(script) => script.clone(),
        }
    }
}
