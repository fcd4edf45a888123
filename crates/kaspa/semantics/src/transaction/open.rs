//! A transaction with any number of inputs and outputs, which are functions of their position.
//! The node's rules are stated for the positions that are mentioned, which loses nothing that is true of all.

use std::rc::Rc;

use fathomline_smt::{Range, Term, all};

use super::{Clock, Family, Input, MOST_COINS, MOST_SOMPI, Output, Transaction};
use crate::{Call, Coin, Lock, Unknowns, theory};

/// How many members of a family are looked at as soon as it is counted.
const FIRST_MEMBERS: usize = 2;

impl Transaction {
    pub fn open() -> Self {
        Self::new(
            Clock::unknown(),
            Term::between(1, MOST_COINS),
            Term::between(0, MOST_COINS),
            Some(theory::fresh_name("tx")),
        )
    }

    fn function(&self, name: &str, arguments: &[Term], range: Range) -> Term {
        Term::apply(&format!("{} {name}", self.open.as_deref().unwrap_or_default()), arguments, range)
    }

    fn input_record(&self, position: Term, call: Option<Call>) -> Input {
        let family = format!("{} input", self.open.as_deref().unwrap_or_default()).into();
        let mut unknowns = Unknowns::At { family, position, made: 0 };
        let coin = Coin::unknown(Lock::unknown(&mut unknowns), &mut unknowns);
        Input::new(position, position.ge(0) & position.lt(self.input_count), coin, call, &mut unknowns)
    }

    pub(super) fn any_input(&self, position: Term) -> Rc<Input> {
        let input = Rc::new(self.input_record(position, None));
        self.inputs.borrow_mut().push(input.clone());
        input
    }

    /// Runs `call` as the script of the input at `position`, wherever `applies` holds and that input is an instance
    /// of the call's program. Its `used` says so.
    pub fn spend(&self, position: Term, applies: Term, call: Call) -> Rc<Input> {
        let (program, own) = (call.program, Term::between(0, MOST_COINS - 1));
        let general = self.unseen(position);
        let used = applies & general.used & general.coin.lock.is_instance_of(program);
        // Under a name of its own, the position gives the script its own coin with no case to split.
        self.state(used.implies(own.is(position)));
        let mut input = self.input_record(own, Some(call));
        input.used = used;
        input.coin.lock = Lock::instance(program, input.coin.lock.state(program).to_vec());
        let input = Rc::new(input);
        self.inputs.borrow_mut().push(input.clone());
        input.call.iter().for_each(|call| call.execute(self, own, input.state()));
        input
    }

    pub(super) fn any_output(&self, position: Term) -> Rc<Output> {
        let family = format!("{} output", self.open.as_deref().unwrap_or_default()).into();
        let mut unknowns = Unknowns::At { family, position, made: 0 };
        let output = Rc::new(Output {
            position,
            used: position.ge(0) & position.lt(self.output_count),
            value: unknowns.int(Range::new(1, MOST_SOMPI)),
            lock: Lock::unknown(&mut unknowns),
            authority: unknowns.int(Range::new(-1, MOST_COINS - 1)),
            id: unknowns.word(32),
            starts: unknowns.flag(),
        });
        self.outputs.borrow_mut().push(output.clone());
        let inherited = self.unseen(output.authority).coin.id;
        let bound = output.authority.lt(self.input_count)
            & output.id.is_not(0)
            & output.starts.iff(output.id.is_not(inherited));
        self.state(output.used.implies(output.authority.ge(0).choose(bound, output.id.is(0) & !output.starts)));
        output
    }

    /// The output at a position, which need not exist.
    pub fn output(&self, position: Term) -> Rc<Output> {
        self.outputs_at(position).remove(0).1
    }

    pub fn input(&self, position: Term) -> Rc<Input> {
        self.see(position).remove(0).1
    }

    fn unseen(&self, position: Term) -> Rc<Input> {
        self.inputs_at(position).remove(0).1
    }

    fn size(&self, family: Family, key: Term) -> Term {
        self.function(&format!("count of {family:?}"), &[key], Range::new(0, MOST_COINS))
    }

    fn rank(&self, family: Family, position: Term) -> Term {
        self.function(&format!("rank in {family:?}"), &[position], Range::new(0, MOST_COINS - 1))
    }

    fn nth(&self, family: Family, key: Term, rank: Term) -> Term {
        self.function(&format!("member of {family:?}"), &[key, rank], Range::new(0, MOST_COINS - 1))
    }

    pub(super) fn open_count(&self, family: Family, key: Term) -> Term {
        (0..FIRST_MEMBERS).for_each(|rank| _ = self.open_member(family, key, rank.into()));
        if family == Family::Authorised {
            let id = self.unseen(key).coin.id;
            let (own, shared) = (self.size(family, key), self.size(Family::Outputs, id));
            let exists = key.ge(0) & key.lt(self.input_count);
            self.state(exists.implies(own.le(shared) & self.size(Family::Inputs, id).is(1).implies(own.is(shared))));
        }
        self.size(family, key)
    }

    pub(super) fn open_member(&self, family: Family, key: Term, rank: Term) -> Term {
        let position = self.nth(family, key, rank);
        let belongs = match family {
            Family::Inputs => self.unseen(position).used & self.unseen(position).coin.id.is(key) & key.is_not(0),
            Family::Outputs => self.of_output(position, |output| output.continues() & output.id.is(key)),
            Family::Authorised => self.of_output(position, |output| output.continues() & output.authority.is(key)),
        };
        self.state(
            (rank.ge(0) & rank.lt(self.size(family, key))).implies(belongs & self.rank(family, position).is(rank)),
        );
        position
    }

    fn family_rules(&self, family: Family) -> Term {
        let (members, coins) =
            (self.members(family), if family == Family::Inputs { self.input_count } else { self.output_count });
        let seen: Vec<Term> = self.inputs_seen().iter().map(|input| input.position).collect();
        let is_ordered = |at: &Term| {
            family != Family::Inputs
                || seen.contains(at)
                || !self.outputs().iter().any(|output| output.authority == *at)
        };
        all(members.iter().enumerate().map(|(index, &(at, is_member, key))| {
            let (rank, size) = (self.rank(family, at), self.size(family, key));
            let placed =
                rank.lt(size) & self.nth(family, key, rank).is(at) & rank.le(at) & (size - rank).le(coins - at);
            let ordered = members[..index].iter().filter(|other| is_ordered(&at) && is_ordered(&other.0)).map(
                |&(other, is_member, theirs)| {
                    (is_member & theirs.is(key)).implies(other.lt(at).iff(self.rank(family, other).lt(rank)))
                },
            );
            is_member.implies(placed & all(ordered))
        }))
    }

    /// For each of the known coins, that it exists and that no earlier one is the same coin under another name.
    pub fn distinct(coins: &[(Term, Term)]) -> Vec<Term> {
        let first = |(index, &(at, used)): (usize, &(Term, Term))| {
            used & all(coins[..index].iter().map(|&(other, used)| !used | other.is_not(at)))
        };
        coins.iter().enumerate().map(first).collect()
    }

    pub(super) fn open_rules(&self) -> Term {
        let (inputs, outputs) = (self.inputs_seen(), self.outputs());
        let firsts = Self::distinct(&inputs.iter().map(|input| (input.position, input.used)).collect::<Vec<_>>());
        let known: Term = inputs.iter().zip(&firsts).map(|(input, first)| first.choose(input.coin.value, 0)).sum();
        let unknown = self.function("other inputs", &[], Range::new(0, MOST_SOMPI));
        let all_known = firsts.iter().map(|first| first.count()).sum::<Term>().ge(self.input_count);
        let firsts = Self::distinct(&outputs.iter().map(|output| (output.position, output.used)).collect::<Vec<_>>());
        let paid: Term = outputs.iter().zip(&firsts).map(|(output, first)| first.choose(output.value, 0)).sum();
        let each_input = inputs.iter().map(|input| {
            let is_old = all(outputs
                .iter()
                .map(|output| (input.used & output.used & output.starts).implies(output.id.is_not(input.coin.id))));
            input.is_ripe(self.clock)
                & input.exists(self.clock)
                & is_old
                & (self.lock_has_passed() | input.used.implies(input.is_final()))
        });
        let families = [Family::Inputs, Family::Outputs, Family::Authorised].map(|family| self.family_rules(family));
        all(each_input)
            & all(families)
            & all_known.implies(unknown.is(0))
            & paid.le(known + unknown)
            & (known + unknown).le(MOST_SOMPI)
    }
}
