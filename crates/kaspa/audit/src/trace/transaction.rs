//! One transaction of a trace: what it calls, and who signs it.

use std::collections::BTreeMap;
use std::rc::Rc;

use fathomline_contract::Value;
use fathomline_semantics::{Bytes, Input, Invocation, Run, SignatureCheck, Transaction};
use fathomline_smt::{Term, all, any};

use super::{Source, word};
use crate::system::EntryId;

/// One transaction of a trace.
pub struct Move {
    pub tx: Transaction,
    /// The node would mine it, and it can be built.
    pub valid: Term,
    /// The same, but for the conditions in its scripts.
    pub well_formed: Term,
    pub wait: Term,
    /// For each input: the sender made that coin himself.
    pub own: Vec<Term>,
    /// For each output: it is a coin of the system.
    pub kept: Vec<Term>,
    pub(super) sources: Vec<Vec<(Term, Source)>>,
    pub(super) main: usize,
    pub(super) id: Value,
    pub(super) new_ids: Vec<Value>,
}

fn checks_of(input: &Input) -> Vec<SignatureCheck> {
    let each = input.invocations().flat_map(|(taken, invocation)| {
        invocation
            .run()
            .signatures
            .iter()
            .map(move |check| SignatureCheck { passed: taken & check.passed, ..check.clone() })
    });
    each.collect()
}

impl Move {
    /// The input that goes through the turn's entrypoint.
    pub fn main(&self) -> Rc<Input> {
        self.tx.inputs()[self.main].clone()
    }

    pub fn id(&self) -> Term {
        word(&self.id)
    }

    pub fn main_run(&self) -> Rc<Run> {
        self.main().invocations().next().expect("the main input is a call").1.run().clone()
    }

    /// The arms that the main input's script can take, each by a number that is the same in every call.
    pub fn arms(&self) -> Vec<(usize, Term)> {
        let mut arms: BTreeMap<usize, Term> = BTreeMap::new();
        for (taken, call) in self.main().invocations() {
            for (at, (op, reached)) in call.run().arms.iter().enumerate() {
                let known = arms.entry(2 * op + at % 2).or_insert(Term::FALSE);
                *known = *known | taken & *reached;
            }
        }
        arms.into_iter().collect()
    }

    /// `each` of every way to call a coin of the system, with the condition under which it is called so.
    pub fn calls<T>(&self, mut each: impl FnMut(EntryId, &Input, &Invocation) -> T) -> Vec<(Term, T)> {
        let mut found = Vec::new();
        for (input, own) in self.tx.inputs().iter().zip(&self.own) {
            for (taken, invocation) in input.invocations() {
                let entry =
                    EntryId { program: input.call.as_ref().map_or(0, |call| call.program), entry: invocation.entry };
                found.push((taken & !*own, each(entry, input, invocation)));
            }
        }
        found.retain(|call| call.0 != Term::FALSE);
        found
    }

    pub fn calls_any(&self, wanted: impl Fn(EntryId) -> bool) -> Term {
        any(self.calls(|entry, _, _| wanted(entry)).into_iter().filter(|call| call.1).map(|call| call.0))
    }

    pub fn takes(&self, entry: EntryId) -> Term {
        self.calls_any(|other| other == entry)
    }

    /// The signatures that the main input's script checks.
    pub fn main_signatures(&self) -> Vec<SignatureCheck> {
        checks_of(&self.main())
    }

    /// Every signature that it carries, those of plain inputs included.
    pub fn signatures(&self) -> Vec<SignatureCheck> {
        let mut checks = Vec::new();
        for input in self.tx.inputs() {
            checks.extend(checks_of(&input));
            let (key, passed) = (input.coin.lock.word, input.used & input.coin.lock.is_key());
            checks.extend(input.call.is_none().then(|| SignatureCheck {
                op: 0,
                made: passed,
                passed,
                key,
                message: None,
                signature: key,
                ecdsa: false,
            }));
        }
        checks
    }

    /// Only keys that meet `may_sign` sign, apart from `messages` that are public already.
    pub fn signed_by(&self, may_sign: &dyn Fn(Term) -> Term, messages: &[(Value, Value)]) -> Term {
        all(self.signatures().iter().map(|check| {
            let replays = |digest: &Bytes| {
                any(messages.iter().map(|(key, known)| check.key.is(word(key)) & digest.word().is(word(known))))
            };
            check.passed.implies(may_sign(check.key) | check.message.as_ref().map_or(Term::FALSE, replays))
        }))
    }

    /// No plain input is locked by a key. A script that looks into a key may want bytes that no real one has.
    pub fn has_keyless_inputs(&self) -> Term {
        let plain = self.tx.inputs().into_iter().filter(|input| input.call.is_none());
        all(plain.map(|input| !(input.used & input.coin.lock.is_key())))
    }

    pub fn is_signed_by(&self, key: Term) -> Term {
        any(self.signatures().iter().map(|check| check.passed & check.key.is(key)))
    }
}
