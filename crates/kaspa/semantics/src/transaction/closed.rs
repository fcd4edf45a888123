//! A transaction that spends some of the listed coins in any order, and has up to a given number of outputs.

use std::rc::Rc;

use fathomline_ledger::Algorithm;
use fathomline_smt::{Range, Term, all, any};

use super::{Clock, Input, MOST_SOMPI, Output, Transaction};
use crate::bytes::Node;
use crate::hash::COVENANT_ID_KEY;
use crate::{Bytes, Call, Coin, Lock, Unknowns, theory};

/// Below this, the storage mass of one plain output alone fills a block. A covenant id makes it four times as much.
const LEAST_OUTPUT: i128 = 2_000_000;

/// The signature script of a coin that is locked by a key.
pub(super) fn signed_head() -> Bytes {
    Bytes::join([Bytes::constant(&[65]), Bytes::blob(64.into()), Bytes::constant(&[1])])
}

impl Transaction {
    /// `spends` are the coins, each with whether it is spent. `new_ids` stand for the ids that outputs can start;
    /// with none, no output has a covenant id. Every call is run.
    pub fn closed(spends: Vec<(Term, Coin, Option<Call>)>, outputs: usize, new_ids: &[Term], clock: Clock) -> Self {
        let (slots, input_count) = (spends.len(), spends.iter().map(|spend| spend.0.count()).sum());
        let tx = Self::new(clock, input_count, Term::between(0, outputs as i128), None);
        theory::with(|theory| theory.future_ids.extend(new_ids));
        for (used, coin, call) in spends {
            let mut input = Input::new(Term::between(0, slots as i128 - 1), used, coin, call, &mut Unknowns::Fresh);
            if input.call.is_none() {
                input.head = Bytes::either(theory::exact(), &signed_head(), &input.head);
            }
            input.age.axiom(input.is_ripe(clock));
            // The coins that are not spent take the positions past the end.
            tx.state(input.used.iff(input.position.lt(input_count)) & input.exists(clock));
            tx.state(all(tx.inputs().iter().map(|other| other.position.is_not(input.position))));
            tx.inputs.borrow_mut().push(Rc::new(input));
        }
        tx.bind_lock_time();
        (0..outputs).for_each(|position| tx.add_output(position, new_ids));
        for input in tx.inputs() {
            input.call.iter().for_each(|call| call.execute(&tx, input.position, input.state()));
        }
        tx
    }

    pub(super) fn bind_lock_time(&self) {
        let all_final = all(self.inputs().iter().map(|input| input.used.implies(input.is_final())));
        self.lock_time.axiom(self.lock_has_passed() | all_final);
    }

    fn add_output(&self, position: usize, new_ids: &[Term]) {
        let (used, mut authority, mut id, mut starts) =
            (self.output_count.gt(position), (-1).into(), 0.into(), Term::FALSE);
        if let [first, rest @ ..] = new_ids {
            (authority, starts) = (Term::between(0, self.inputs().len() as i128) - 1, Term::flag());
            let inherited = self.of_input(authority, |input| input.coin.id);
            let new = rest.iter().fold(*first, |others, id| Term::flag().choose(*id, others));
            id = authority.lt(0).choose(0, starts.choose(new, inherited));
            self.state(authority.lt(self.input_count) & authority.ge(0).choose(starts | inherited.is_not(0), !starts));
            let same_group = |other: &Rc<Output>| {
                (used & starts & other.starts & other.id.is(id)).implies(other.authority.is(authority))
            };
            self.state(all(self.outputs().iter().map(same_group)) & (used | authority.lt(0)));
        }
        let (value, lock) = (Term::within(Range::new(1, MOST_SOMPI)), Lock::unknown(&mut Unknowns::Fresh));
        self.outputs.borrow_mut().push(Rc::new(Output {
            position: position.into(),
            used,
            value,
            lock,
            authority,
            id,
            starts,
        }));
    }

    pub fn spent(&self) -> Term {
        self.inputs().iter().map(|input| input.used.choose(input.coin.value, 0)).sum()
    }

    pub fn fee(&self) -> Term {
        self.spent() - self.outputs().iter().map(|output| output.used.choose(output.value, 0)).sum::<Term>()
    }

    pub(super) fn closed_rules(&self) -> Term {
        self.measure_heads();
        self.input_count.ge(1) & self.spent().le(MOST_SOMPI) & self.fee().ge(0)
    }

    /// A signature script's length follows from its arguments, which matters only if a script asks for it, and not
    /// merely to count back from its end.
    pub(super) fn measure_heads(&self) {
        let inputs = self.inputs();
        if inputs.iter().flat_map(|input| input.invocations()).any(|(_, call)| call.run().reads_tail) {
            return;
        }
        let asked = self.scripts_accept_without(&|_, _| Term::FALSE).support();
        for input in self.inputs().iter().filter(|input| asked.contains(&input.head.len())) {
            input.head.slice(0, 1);
        }
    }

    /// Storage mass may allow it: no output is too small by itself, or an input that is as small makes up for it.
    pub fn is_light(&self) -> Term {
        let (inputs, outputs) = (self.inputs(), self.outputs());
        let plain = all(outputs.iter().map(|output| output.authority.lt(0)));
        let credited = plain & (self.output_count.is(1) | self.output_count.is(2) & self.input_count.is(2));
        all(outputs.iter().map(|output| {
            let offset = any(inputs.iter().map(|input| input.used & input.coin.value.le(output.value)));
            output.used.implies(
                output.value.ge(output.authority.lt(0).choose(LEAST_OUTPUT, 4 * LEAST_OUTPUT)) | credited & offset,
            )
        }))
    }

    /// Storage mass allows all of its outputs together, as far as a few steps of value can tell, with no credit for inputs.
    pub fn is_light_in_all(&self) -> Term {
        const BLOCK: i128 = 100;
        let mass = |output: &Rc<Output>| {
            let each = (0..7).rev().fold(Term::from(1), |less, step| {
                output.value.lt(LEAST_OUTPUT << (step + 1)).choose(BLOCK >> step, less)
            });
            output.used.choose(output.authority.lt(0).choose(each, each * 4), 0)
        };
        self.outputs().iter().map(mass).sum::<Term>().le(BLOCK)
    }

    /// Ties a hash that a script computes in the manner of a covenant id to the ids that outputs start alone.
    pub(crate) fn note_hash(&self, digest: &Bytes) {
        let Node::Digest(hash) = digest.node() else { return };
        if self.open.is_some()
            || hash.algorithm != Algorithm::Blake2b
            || hash.key.known().as_deref() != Some(COVENANT_ID_KEY)
        {
            return;
        }
        let (outputs, number) = (self.outputs(), |value: Term, width| Bytes::of_padded(value, width));
        for output in &outputs {
            let script = output.lock.script();
            let preimage = Bytes::join([
                Bytes::of_word(self.of_input(output.authority, |input| input.coin.transaction), 32),
                Bytes::of_word(self.of_input(output.authority, |input| input.coin.index), 4),
                number(1.into(), 8),
                number(output.position, 4),
                number(output.value, 8),
                script.slice(1, 1),
                script.slice(0, 1),
                number(script.len() - 2, 8),
                script.slice(2, script.len() - 2),
            ]);
            let others = outputs.iter().filter(|other| other.position != output.position);
            let alone = all(others.map(|other| other.id.is_not(output.id)));
            let is_of_one = hash.preimage.slice(36, 8).equals(&number(1.into(), 8));
            let matches = alone & hash.preimage.equals(&preimage);
            self.state((output.starts & (alone | is_of_one)).implies(hash.value().is(output.id).iff(matches)));
        }
    }
}
