//! A transaction of which nothing is known but that a node would mine it.
//!
//! A closed one has a list of inputs and outputs, and is exact. An open one has any number of each, and knows only
//! those that somebody asks about, so that what holds of it holds of every transaction.

mod closed;
mod laid_out;
mod open;

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use fathomline_smt::{Range, Term, all, any};
use kaspa_txscript::LOCK_TIME_THRESHOLD;

use crate::call::LONGEST_SIGNATURE_SCRIPT;
use crate::{Bytes, Call, Coin, Invocation, Lock, Unknowns, lock};

pub const MOST_SOMPI: i128 = 29_000_000_000 * 100_000_000;
/// A lock time from here on is a date, so no chain counts this far.
pub const FIRST_DATE: u64 = LOCK_TIME_THRESHOLD;
pub(crate) const LAST_DAA: i128 = FIRST_DATE as i128 - 1;
const LAST_TIME: i128 = 1 << 62;
/// Of inputs, and of outputs.
const MOST_COINS: i128 = 1_000;
const COINBASE_MATURITY: i128 = 1_000;

/// The DAA score and the median time of the block that takes a transaction.
#[derive(Clone, Copy)]
pub struct Clock {
    pub daa: Term,
    pub time: Term,
}

impl Clock {
    pub fn unknown() -> Self {
        Self { daa: Term::between(0, LAST_DAA), time: Term::between(LOCK_TIME_THRESHOLD, LAST_TIME) }
    }
}

/// The inputs under an id, the outputs that continue it, or those that one input authorises to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Inputs,
    Outputs,
    Authorised,
}

pub struct Input {
    pub position: Term,
    pub used: Term,
    pub coin: Coin,
    /// `None` for a coin whose script is not run.
    pub call: Option<Call>,
    /// The sequence: its lower half, the bits that no rule reads, and the bit that turns its lock off.
    pub age: Term,
    pub spare: Term,
    pub unlocked: Term,
    /// What its signature script has before an instance's script, or else all of it.
    head: Bytes,
    signature_script: OnceCell<Bytes>,
    unread: OnceCell<Bytes>,
    /// Something has asked for more than its place among the inputs under an id.
    is_seen: Cell<bool>,
}

impl Input {
    fn new(position: Term, used: Term, coin: Coin, call: Option<Call>, unknowns: &mut Unknowns) -> Self {
        let (age, spare, unlocked) = (unknowns.word(4), unknowns.int(Range::new(0, (1 << 31) - 1)), unknowns.flag());
        let unread = unknowns.blob(Range::new(0, LONGEST_SIGNATURE_SCRIPT));
        let head = call.as_ref().map_or(unread, Call::head);
        Self {
            position,
            used,
            coin,
            call,
            age,
            spare,
            unlocked,
            head,
            signature_script: OnceCell::new(),
            unread: OnceCell::new(),
            is_seen: Cell::new(false),
        }
    }

    pub(crate) fn upper_half(&self) -> Term {
        self.spare + self.unlocked.choose(1u32 << 31, 0)
    }

    pub fn sequence(&self) -> Term {
        self.age + self.upper_half() * (1u64 << 32)
    }

    pub fn is_final(&self) -> Term {
        self.age.is(u32::MAX) & self.spare.is(i32::MAX) & self.unlocked
    }

    pub(crate) fn signature_script(&self) -> Bytes {
        let make = || self.coin.lock.by_instance(self.head.clone(), |script| Bytes::join([self.head.clone(), script]));
        self.signature_script.get_or_init(make).clone()
    }

    pub(crate) fn head_len(&self) -> Term {
        self.head.len()
    }

    /// Its signature script, with bytes of which nothing is known in place of the pushes of a call.
    pub(crate) fn with_unread_head(&self) -> Bytes {
        let make = || {
            let head = if self.call.is_some() { Bytes::blob(self.head.len()) } else { self.head.clone() };
            self.coin.lock.by_instance(head.clone(), |script| Bytes::join([head.clone(), script]))
        };
        self.unread.get_or_init(make).clone()
    }

    pub fn state(&self) -> &[Bytes] {
        self.call.as_ref().map_or(&[], |call| self.coin.lock.state(call.program))
    }

    /// Its script's bytes, if it runs one.
    pub fn script(&self) -> Option<Bytes> {
        self.call.as_ref().map(|call| lock::instance(&call.script.program, self.state()))
    }

    /// Each way in which its script can be called, with the condition under which it is.
    pub fn invocations(&self) -> impl Iterator<Item = (Term, &Invocation)> {
        self.call.iter().flat_map(|call| &call.invocations).map(|invocation| (self.used & invocation.taken, invocation))
    }

    fn is_ripe(&self, clock: Clock) -> Term {
        self.used.implies(self.unlocked | (self.coin.born + self.age).le(clock.daa))
    }

    fn exists(&self, clock: Clock) -> Term {
        let matured =
            self.coin.coinbase.implies((self.coin.born + COINBASE_MATURITY).le(clock.daa) & self.coin.id.is(0));
        self.used.implies(self.coin.born.le(clock.daa) & matured)
    }
}

pub struct Output {
    pub position: Term,
    pub used: Term,
    pub value: Term,
    pub lock: Lock,
    /// The input that authorises its covenant id, or -1 if it has none.
    pub authority: Term,
    pub id: Term,
    /// Its id is a new one.
    pub starts: Term,
}

impl Output {
    /// It carries on the id of the input that authorises it.
    pub fn continues(&self) -> Term {
        self.used & self.authority.ge(0) & !self.starts
    }
}

pub struct Transaction {
    pub version: Term,
    pub lock_time: Term,
    pub gas: Term,
    /// The first four bytes of the subnetwork's id. The rest are zero.
    pub namespace: Term,
    pub payload: Bytes,
    pub clock: Clock,
    pub input_count: Term,
    pub output_count: Term,
    inputs: RefCell<Vec<Rc<Input>>>,
    outputs: RefCell<Vec<Rc<Output>>>,
    /// What the node's rules say of what has been asked so far.
    facts: RefCell<Vec<Term>>,
    /// Names the functions that give an open transaction's inputs and outputs.
    open: Option<Rc<str>>,
}

impl Transaction {
    fn new(clock: Clock, input_count: Term, output_count: Term, open: Option<Rc<str>>) -> Self {
        let (version, gas, namespace) = (-Term::between(0, 1) + 1, Unknowns::Fresh.word(8), Unknowns::Fresh.word(4));
        let is_users = version.is(1) & namespace.ge(256);
        namespace.axiom(namespace.is(0) | is_users);
        gas.axiom(gas.is(0) | is_users);
        Self {
            version,
            lock_time: Unknowns::Fresh.word(8),
            gas,
            namespace,
            payload: Unknowns::Fresh.blob(Range::new(0, LONGEST_SIGNATURE_SCRIPT)),
            clock,
            input_count,
            output_count,
            inputs: RefCell::default(),
            outputs: RefCell::default(),
            facts: RefCell::default(),
            open,
        }
    }

    fn lock_has_passed(&self) -> Term {
        self.lock_time.is(0)
            | self.lock_time.lt(self.lock_time.lt(LOCK_TIME_THRESHOLD).choose(self.clock.daa, self.clock.time))
    }

    fn state(&self, fact: Term) {
        self.facts.borrow_mut().push(fact);
    }

    pub(crate) fn subnetwork(&self) -> Bytes {
        Bytes::join([Bytes::of_word(self.namespace, 4), Bytes::constant(&[0; 16])])
    }

    /// Those that are known so far. An open transaction can list one twice, under two names for its position.
    pub fn inputs(&self) -> Vec<Rc<Input>> {
        self.inputs.borrow().clone()
    }

    pub fn outputs(&self) -> Vec<Rc<Output>> {
        self.outputs.borrow().clone()
    }

    /// The inputs that can stand at a position, each with the condition under which it does.
    fn inputs_at(&self, position: Term) -> Vec<(Term, Rc<Input>)> {
        let named = self.inputs().into_iter().find(|input| input.position == position);
        match named.or_else(|| self.open.as_ref().map(|_| self.any_input(position))) {
            Some(input) => vec![(Term::TRUE, input)],
            None => self.inputs().into_iter().map(|input| (input.position.is(position), input)).collect(),
        }
    }

    fn outputs_at(&self, position: Term) -> Vec<(Term, Rc<Output>)> {
        let named = self.outputs().into_iter().find(|output| output.position == position);
        match named.or_else(|| self.open.as_ref().map(|_| self.any_output(position))) {
            Some(output) => vec![(Term::TRUE, output)],
            None => self.outputs().into_iter().map(|output| (output.position.is(position), output)).collect(),
        }
    }

    /// Those that a script or a claim has looked at.
    pub fn inputs_seen(&self) -> Vec<Rc<Input>> {
        self.inputs().into_iter().filter(|input| input.is_seen.get() || input.call.is_some()).collect()
    }

    fn see(&self, position: Term) -> Vec<(Term, Rc<Input>)> {
        let inputs = self.inputs_at(position);
        inputs.iter().for_each(|input| input.1.is_seen.set(true));
        inputs
    }

    pub fn of_input(&self, position: Term, field: impl Fn(&Input) -> Term) -> Term {
        pick(self.see(position), field, |taken, a, b| taken.choose(a, b)).unwrap_or(0.into())
    }

    pub fn of_output(&self, position: Term, field: impl Fn(&Output) -> Term) -> Term {
        pick(self.outputs_at(position), field, |taken, a, b| taken.choose(a, b)).unwrap_or(0.into())
    }

    pub fn bytes_of_input(&self, position: Term, field: impl Fn(&Input) -> Bytes) -> Bytes {
        pick(self.see(position), field, |taken, a, b| Bytes::either(taken, &a, &b)).unwrap_or(Bytes::constant(&[]))
    }

    pub fn bytes_of_output(&self, position: Term, field: impl Fn(&Output) -> Bytes) -> Bytes {
        pick(self.outputs_at(position), field, |taken, a, b| Bytes::either(taken, &a, &b))
            .unwrap_or(Bytes::constant(&[]))
    }

    /// A field of the output at a position, where that is an instance of `program`.
    pub fn field_of_output(&self, position: Term, program: usize, field: usize) -> Bytes {
        let field = |output: &Output| output.lock.state(program)[field].clone();
        pick(self.outputs_at(position), field, |taken, a, b| Bytes::merge(taken, &a, &b))
            .unwrap_or(Bytes::constant(&[]))
    }

    /// The same of an input, with `otherwise` for one that cannot be such an instance.
    pub fn field_of_input(&self, position: Term, program: usize, field: usize, otherwise: &Bytes) -> Bytes {
        let field = |input: &Input| input.coin.lock.state(program).get(field).unwrap_or(otherwise).clone();
        pick(self.see(position), field, |taken, a, b| Bytes::merge(taken, &a, &b)).unwrap_or(otherwise.clone())
    }

    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    /// Every known coin that can be in a family: its position, whether it is in one, and which.
    fn members(&self, family: Family) -> Vec<(Term, Term, Term)> {
        match family {
            Family::Inputs => self
                .inputs()
                .iter()
                .map(|input| (input.position, input.used & input.coin.id.is_not(0), input.coin.id))
                .collect(),
            Family::Outputs => {
                self.outputs().iter().map(|output| (output.position, output.continues(), output.id)).collect()
            }
            Family::Authorised => {
                self.outputs().iter().map(|output| (output.position, output.continues(), output.authority)).collect()
            }
        }
    }

    pub fn count(&self, family: Family, key: Term) -> Term {
        match self.open {
            Some(_) => self.open_count(family, key),
            None => self.members(family).into_iter().map(|(_, is_member, own)| (is_member & own.is(key)).count()).sum(),
        }
    }

    /// The position of the member that has `rank` others before it, if there are that many.
    pub fn member(&self, family: Family, key: Term, rank: Term) -> Term {
        if self.open.is_some() {
            return self.open_member(family, key, rank);
        }
        let members: Vec<_> =
            self.members(family).into_iter().map(|(at, is_member, own)| (at, is_member & own.is(key))).collect();
        let ranked = members.iter().filter(|member| member.1 != Term::FALSE).map(|&(at, is_member)| {
            let earlier = members.iter().map(|&(other, is_member)| is_member & other.lt(at));
            let has_rank =
                if rank.known() == Some(0) { !any(earlier) } else { earlier.map(Term::count).sum::<Term>().is(rank) };
            (is_member & has_rank, at)
        });
        ranked.rev().reduce(|(_, rest), (taken, at)| (taken, taken.choose(at, rest))).map_or(0.into(), |last| last.1)
    }

    /// Every script that is run accepts, apart from the conditions that `waived` names by input and operation.
    pub fn scripts_accept_without(&self, waived: &dyn Fn(&Input, usize) -> Term) -> Term {
        let accepts = |input: &Input| {
            input.call.as_ref().map(|call| input.used.implies(call.accepts_without(&|op| waived(input, op))))
        };
        all(self.inputs().iter().filter_map(|input| accepts(input)))
    }

    /// The node's rules. Ask for them last, when every script and claim has looked at what it needs.
    pub fn rules(&self) -> Term {
        let whole = if self.open.is_some() { self.open_rules() } else { self.closed_rules() };
        let unbound = all(self.outputs().iter().map(|output| output.used.implies(output.authority.lt(0))));
        whole & all(self.facts.borrow().iter().copied()) & self.version.is(0).implies(unbound)
    }

    pub fn accepted(&self) -> Term {
        self.scripts_accept_without(&|_, _| Term::FALSE) & self.rules()
    }
}

fn pick<C, T>(cases: Vec<(Term, Rc<C>)>, field: impl Fn(&C) -> T, choose: impl Fn(Term, T, T) -> T) -> Option<T> {
    let mut cases = cases.into_iter().filter(|case| case.0 != Term::FALSE).rev();
    let last = field(&cases.next()?.1);
    Some(cases.fold(last, |rest, (taken, coin)| choose(taken, field(&coin), rest)))
}
