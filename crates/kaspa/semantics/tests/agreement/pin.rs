//! The formula of a transaction with every part unknown, and equalities that pin it to a concrete one.

use fathomline_ledger::{self as ledger, Binding, Built, Recipe};
use fathomline_semantics::{
    Bytes, Call, Clock, Coin, Input, Lock, Output, Script, SignatureCheck, Transaction, Unknowns, left_free, scope,
};
use fathomline_smt::{Answer, Session, Solver, Term, all, any};
use kaspa_txscript::opcodes::codes::*;

use crate::case::Case;
use crate::watch::watch;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Closed,
    Open,
}

pub struct Pinned {
    pub answer: Answer,
    pub leaves_free: bool,
}

fn word(bytes: &[u8]) -> Term {
    Bytes::constant(bytes).word()
}

fn is(unknown: &Bytes, bytes: &[u8]) -> Term {
    unknown.equals(&Bytes::constant(bytes))
}

struct Pins<'a> {
    case: &'a Case,
    built: &'a Built,
    step: &'a ledger::Step,
}

impl Pins<'_> {
    fn planned_lock(&self, input: usize) -> &ledger::Lock {
        self.case.plan.lock(self.step.inputs[input].origin).expect("the coin exists")
    }

    fn call(&self, input: usize) -> Option<Call> {
        let ledger::Lock::Program { program, .. } = *self.planned_lock(input) else { return None };
        Some(Call::new(
            program,
            Script::new(&self.case.chain.programs[program]),
            &[self.step.inputs[input].entry],
            &|_| None,
        ))
    }

    fn closed(&self) -> (Transaction, Vec<(usize, std::rc::Rc<Input>)>) {
        let spends = (0..self.step.inputs.len()).map(|input| {
            let (call, fresh) = (self.call(input), &mut Unknowns::Fresh);
            let lock = match &call {
                Some(call) => Lock::instance(call.program, Lock::unknown_state(&call.script.program, fresh)),
                None => Lock::to_key(fresh.word(32)),
            };
            (Term::flag(), Coin::unknown(lock, fresh), call)
        });
        let started = self.step.outputs.iter().zip(&self.built.tx.outputs).filter(|pair| starts(pair.0));
        let ids = started.filter_map(|pair| Some(pair.1.covenant?.covenant_id.as_bytes())).chain([[0xee; 32]]);
        let ids: Vec<Term> = ids.map(|id| word(&id)).collect();
        let tx = Transaction::closed(spends.collect(), self.step.outputs.len() + 1, &ids, Clock::unknown());
        let inputs = tx.inputs().into_iter().enumerate().collect();
        (tx, inputs)
    }

    fn open(&self) -> (Transaction, Vec<(usize, std::rc::Rc<Input>)>) {
        let tx = Transaction::open();
        let spend = |at| Some((at, tx.spend(Term::between(0, u16::MAX), Term::TRUE, self.call(at)?)));
        let mut inputs: Vec<_> = (0..self.step.inputs.len()).filter_map(spend).collect();
        inputs.extend((0..self.step.inputs.len()).map(|at| (at, tx.input(at.into()))));
        (tx, inputs)
    }

    fn lock(&self, lock: &Lock, planned: &ledger::Lock) -> Term {
        match planned {
            ledger::Lock::Program { program, state } => {
                lock.is_instance_of(*program)
                    & all(lock.state(*program).iter().zip(state).map(|(field, value)| is(field, value)))
            }
            ledger::Lock::Script(script) => match &script[..] {
                [0, 0, OpData32, key @ .., OpCheckSig] if key.len() == 32 => lock.is_key() & lock.word.is(word(key)),
                [0, 0, OpBlake2b, OpData32, hash @ .., OpEqual] if hash.len() == 32 => {
                    lock.is_foreign() & lock.word.is(word(hash))
                }
                _ => !lock.is_instance() & is(&lock.script(), script),
            },
        }
    }

    fn input(&self, at: usize, input: &Input) -> Term {
        let (real, spent, coin) = (&self.built.tx.inputs[at], &self.built.spent[at], &input.coin);
        let arguments = input.invocations().flat_map(|(_, way)| way.arguments.iter().zip(&self.built.arguments[at]));
        all([
            input.used & input.position.is(at) & input.sequence().is(real.sequence),
            self.lock(&coin.lock, self.planned_lock(at)),
            coin.value.is(spent.amount)
                & coin.born.is(spent.block_daa_score)
                & coin.coinbase.iff(spent.is_coinbase.into()),
            coin.id.is(word(&spent.covenant_id.unwrap_or_default().as_bytes())),
            coin.transaction.is(word(&real.previous_outpoint.transaction_id.as_bytes()))
                & coin.index.is(real.previous_outpoint.index),
            all(arguments.map(|(unknown, bytes)| is(unknown, bytes))),
        ])
    }

    fn output(&self, at: usize, output: &Output) -> Term {
        let (real, planned) = (&self.built.tx.outputs[at], &self.step.outputs[at]);
        let (authority, id) =
            real.covenant.map_or((-1, [0; 32]), |bound| (bound.authorizing_input.into(), bound.covenant_id.as_bytes()));
        let binding =
            output.authority.is(authority) & output.id.is(word(&id)) & output.starts.iff(starts(planned).into());
        output.value.is(real.value) & self.lock(&output.lock, &planned.lock) & binding
    }

    fn header(&self, tx: &Transaction) -> Term {
        let (real, subnetwork) = (&self.built.tx, self.built.tx.subnetwork_id.as_bytes());
        all([
            tx.version.is(u32::from(real.version)) & tx.lock_time.is(real.lock_time) & tx.gas.is(real.gas),
            tx.namespace.is(word(subnetwork)) & is(&tx.payload, &real.payload),
            tx.clock.daa.is(self.step.daa_score) & tx.clock.time.is(self.step.time),
            tx.input_count.is(real.inputs.len()) & tx.output_count.is(real.outputs.len()),
        ])
    }

    /// The formula lets any bytes be a signature, so it is told which ones are.
    fn signature(&self, at: usize, check: &SignatureCheck) -> Term {
        let by = |role: &str, ecdsa: bool, bytes: &[u8]| {
            let key = word(&self.case.chain.keys.of(role).public(false));
            check.key.is(key) & check.signature.is(word(&bytes[..64])) & (check.ecdsa == ecdsa).into()
        };
        let genuine = match &check.message {
            Some(message) => any(self.case.plan.derived.iter().filter_map(|derived| match &derived.from {
                Recipe::Signature { role, digest, ecdsa, .. } => {
                    Some(by(role, *ecdsa, &derived.bytes) & is(message, digest))
                }
                _ => None,
            })),
            None => any(self.step.inputs[at].arguments.iter().zip(&self.built.arguments[at]).flat_map(
                |(planned, bytes)| {
                    planned.signatures.iter().map(|signing| by(&signing.role, signing.ecdsa, &bytes[signing.at..]))
                },
            )),
        };
        check.passed.iff(check.made & genuine)
    }
}

fn starts(output: &ledger::Output) -> bool {
    matches!(output.binding, Some(Binding::Starts | Binding::Joins { .. }))
}

/// Whether the formula accepts the transaction. If `informed`, it is told the real digests and signatures.
pub fn pinned(case: &Case, built: &Built, form: Form, informed: bool, solver: &Solver) -> Pinned {
    let pins = Pins { case, built, step: &case.plan.steps[0] };
    let openings: Vec<_> =
        (0..built.spent.len()).filter(|_| informed).flat_map(|input| watch(built, input).openings).collect();
    scope(&case.chain.programs, &openings, || {
        let (tx, inputs) = if form == Form::Closed { pins.closed() } else { pins.open() };
        let mut facts = vec![pins.header(&tx)];
        facts.extend((0..built.tx.outputs.len()).map(|at| pins.output(at, &tx.output(at.into()))));
        for (at, input) in &inputs {
            facts.push(pins.input(*at, input));
            let checks = input.invocations().flat_map(|(_, way)| &way.run().signatures).filter(|_| informed);
            facts.extend(checks.map(|check| pins.signature(*at, check)));
        }
        let answer = Session::new(solver).check(all(facts) & tx.accepted());
        Pinned { answer, leaves_free: !left_free().is_empty() }
    })
}
