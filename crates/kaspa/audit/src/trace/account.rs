//! Where a transaction sends the system's money.

use std::collections::BTreeSet;

use fathomline_contract::{Role, Value};
use fathomline_semantics::{Bytes, Lock, Output};
use fathomline_smt::{Term, all, any};

use super::{Move, Token, Trace, World, instance, is_among, word};
use crate::system::System;

/// Whoever sends the transactions: a stranger, who may also hold the key of one party or those of a coalition.
/// A coalition goes by its members' keys, joined.
#[derive(Clone)]
pub struct Actor {
    pub key: Term,
    strangers: [Value; 2],
    /// The coalitions that `key` may stand for.
    pub coalitions: Vec<Value>,
    /// Every key and hash that belongs to somebody, the actor's included.
    known: Vec<Value>,
    pub messages: Vec<(Value, Value)>,
    /// He is taken to have every signed message that he needs.
    pub hears_all: bool,
    /// The programs that stand for contracts outside the system.
    stand_ins: Vec<usize>,
}

impl Actor {
    pub fn new(system: &System<'_>, world: &World, key: Term) -> Self {
        let mut known = world.parties(system);
        let hashes = system.members.iter().flat_map(|member| &member.parameters).flat_map(|parameter| match parameter
            .value
            .len()
        {
            32 => Some(parameter.value.clone()),
            37 => Some(parameter.value[4..36].to_vec()),
            _ => None,
        });
        let hashes = hashes.chain(
            world.openings.iter().flat_map(|opening| &opening.pieces).filter(|piece| piece.len() == 32).cloned(),
        );
        let shown = world.plan.steps.iter().flat_map(|step| &step.inputs).flat_map(|input| &input.arguments);
        for value in hashes.chain(
            shown.filter(|argument| argument.bytes.len() < 512).flat_map(|argument| system.keys_in(&argument.bytes)),
        ) {
            known.extend((!known.contains(&value) && !system.stranger_keys().contains(&value)).then_some(value));
        }
        let stand_ins = (0..system.programs().len()).filter(|at| system.program(*at).role == Role::StandIn).collect();
        Self {
            key,
            strangers: system.stranger_keys(),
            coalitions: Vec::new(),
            known,
            messages: world.messages(system),
            hears_all: false,
            stand_ins,
        }
    }

    /// One party, or a coalition.
    pub fn of(system: &System<'_>, world: &World, key: &[u8]) -> Self {
        Self {
            coalitions: (key.len() > 32).then(|| key.to_vec()).into_iter().collect(),
            ..Self::new(system, world, word(key))
        }
    }

    pub fn stranger(system: &System<'_>, world: &World) -> Self {
        Self::new(system, world, word(&system.stranger_keys()[0]))
    }

    /// Counts these keys as other people's too.
    pub fn knowing(mut self, keys: &[Value]) -> Self {
        self.known.extend_from_slice(keys);
        self
    }

    pub fn holds(&self, key: Term) -> Term {
        self.is_party(key) | is_among(key, &self.strangers)
    }

    fn is_party(&self, key: Term) -> Term {
        let is_member = |keys: &Value| self.key.is(word(keys)) & any(keys.chunks(32).map(|own| key.is(word(own))));
        key.is(self.key) | any(self.coalitions.iter().map(is_member))
    }

    pub fn is_anothers(&self, key: Term) -> Term {
        is_among(key, &self.known) & !self.is_party(key)
    }

    pub fn is_stranger(&self) -> Term {
        is_among(self.key, &self.strangers)
    }

    /// Nobody else signs.
    pub fn sends(&self, made: &Move) -> Term {
        if self.hears_all {
            let checks = made.signatures().into_iter().filter(|check| check.message.is_none());
            return all(checks.map(|check| check.passed.implies(self.holds(check.key))));
        }
        made.signed_by(&|key| self.holds(key), &self.messages)
    }

    pub fn receives(&self, output: &Output) -> Term {
        output.used & output.lock.is_key() & self.holds(output.lock.word)
    }
}

impl Move {
    /// Among other contracts, a token's coin holds KAS only as postage.
    pub fn is_postage(system: &System<'_>, actor: &Actor, lock: &Lock) -> Term {
        let owned =
            system.assets.iter().filter_map(|asset| Some((asset.program, lock.state(asset.program).get(asset.owner)?)));
        let is_beside_others = system.members.len() > system.assets.len();
        any(owned.map(|(program, owner)| {
            lock.is_instance_of(program) & (actor.holds(owner.word()) | is_beside_others.into())
        }))
    }

    /// The KAS that leaves the system. It is negative for a deposit. What the actor's own tokens hold is his already.
    pub fn outflow(&self, system: &System<'_>, actor: &Actor) -> Term {
        let (inputs, outputs) = (self.tx.inputs(), self.tx.outputs());
        let spent = inputs.iter().zip(&self.own).map(|(input, own)| {
            (input.used & !*own & !Self::is_postage(system, actor, &input.coin.lock)).choose(input.coin.value, 0)
        });
        let kept = outputs
            .iter()
            .zip(&self.kept)
            .map(|(output, kept)| (*kept & !Self::is_postage(system, actor, &output.lock)).choose(output.value, 0));
        spent.sum::<Term>() - kept.sum::<Term>()
    }

    /// How much less the richest coin holds afterwards, if it held a third of the funds, as its contract does in `world`.
    pub fn outflow_of_richest(&self, world: &World) -> Term {
        let least = world.funds() / 3;
        let rich: BTreeSet<usize> =
            world.coins.iter().map(|coin| instance(coin).0).filter(|own| world.funds_of(*own) >= least).collect();
        let is_rich =
            |lock: &Lock| any(rich.iter().map(|program| lock.is_instance_of(*program))) | rich.is_empty().into();
        let (inputs, outputs) =
            (self.tx.inputs().into_iter().zip(&self.own), self.tx.outputs().into_iter().zip(&self.kept));
        let spent =
            inputs.map(|(input, own)| (input.used & !*own & is_rich(&input.coin.lock)).choose(input.coin.value, 0));
        let kept = outputs.map(|(output, kept)| (*kept & is_rich(&output.lock)).choose(output.value, 0));
        let [before, after] = [spent.reduce(Term::max), kept.reduce(Term::max)].map(|most| most.unwrap_or(0.into()));
        before.ge(least).choose(before - after, 0)
    }

    /// Some script of the system demands this output's script, in a way that `counts`.
    pub fn pins(&self, output: &Output, counts: impl Fn(&fathomline_semantics::Pin) -> bool) -> Term {
        let pins = self.calls(|_, _, call| {
            any(call.run().pins.iter().filter(|pin| counts(pin)).map(|pin| pin.holds & pin.output.is(output.position)))
        });
        any(pins.into_iter().map(|(taken, pins)| taken & pins))
    }

    /// Some script of the system reads this output's value.
    pub fn weighs(&self, output: &Output) -> Term {
        let reads = self.calls(|_, _, call| {
            any(call.run().values_read.iter().map(|(at, reached)| *reached & at.is(output.position)))
        });
        any(reads.into_iter().map(|(taken, reads)| taken & reads))
    }

    /// For each output: it pays somebody other than the actor, or a script that the contract itself spells out.
    pub fn payments(&self, actor: &Actor) -> Vec<Term> {
        let each = self.tx.outputs().into_iter().zip(&self.kept).map(|(output, kept)| {
            let is_named = (output.lock.is_key() | output.lock.is_foreign()) & actor.is_anothers(output.lock.word);
            let is_spelt_out = output
                .lock
                .is_key()
                .choose(self.pins(&output, |pin| pin.is_constant), self.pins(&output, |pin| pin.is_fixed));
            let is_handed_on = any(actor.stand_ins.iter().map(|&program| {
                let names_him =
                    any(output.lock.state(program).iter().flat_map(Bytes::words).map(|word| actor.holds(word)));
                output.lock.is_instance_of(program) & !names_him
            })) & self.pins(&output, |_| true);
            output.used & !*kept & !actor.receives(&output) & (is_named | is_spelt_out | is_handed_on)
        });
        each.collect()
    }

    pub fn paid(&self, actor: &Actor) -> Term {
        self.tx.outputs().iter().zip(self.payments(actor)).map(|(output, pays)| pays.choose(output.value, 0)).sum()
    }

    pub fn paid_to(&self, key: Term) -> Term {
        let is_his = |output: &Output| output.used & output.lock.is_key() & output.lock.word.is(key);
        self.tx.outputs().iter().map(|output| is_his(output).choose(output.value, 0)).sum()
    }

    /// What the actor takes or burns, less what he puts in.
    pub fn gain(&self, system: &System<'_>, actor: &Actor) -> Term {
        self.outflow(system, actor) - self.paid(actor)
    }

    /// `weight` summed over the coins of a program that it makes, less the same over those that it spends.
    pub fn change(&self, program: usize, weight: impl Fn(&[Bytes], Term) -> Term) -> Term {
        let inputs = self.tx.inputs();
        let spent = inputs
            .iter()
            .zip(&self.own)
            .filter(|(input, _)| input.call.as_ref().is_some_and(|call| call.program == program));
        let spent = spent.map(|(input, own)| (input.used & !*own).choose(weight(input.state(), input.coin.id), 0));
        let made = self.tx.outputs().into_iter().zip(&self.kept).map(|(output, kept)| {
            (*kept & output.lock.is_instance_of(program)).choose(weight(output.lock.state(program), output.id), 0)
        });
        made.sum::<Term>() - spent.sum::<Term>()
    }

    /// How many more times the states name a key afterwards.
    pub fn mentions(&self, system: &System<'_>, key: Term) -> Term {
        let count = |state: &[Bytes], _| state.iter().flat_map(Bytes::words).map(|own| own.is(key).count()).sum();
        (0..system.members.len()).map(|program| self.change(program, count)).sum()
    }

    /// How many more of a token the actor owns afterwards.
    fn token_gain(&self, Token { asset, id, item }: &Token, actor: &Actor) -> Term {
        self.change(asset.program, |state, own| {
            let amount = asset.amount.map_or(1.into(), |amount| state[amount].number().max(0));
            let is_it =
                all(asset.identity.zip(item.as_ref()).map(|(field, item)| state[field].equals(&Bytes::constant(item))));
            (actor.holds(state[asset.owner].word()) & own.is(word(id)) & is_it).choose(amount, 0)
        })
    }

    /// For each output: no script demands it, and yet it carries on the id of a coin of the system.
    pub fn strays(&self) -> Vec<Term> {
        let inputs = self.tx.inputs();
        let is_stray = |output: &std::rc::Rc<Output>| {
            let inherits =
                inputs.iter().zip(&self.own).map(|(input, own)| !*own & input.used & input.coin.id.is(output.id));
            output.continues() & any(inherits) & !self.pins(output, |_| true)
        };
        self.tx.outputs().iter().map(is_stray).collect()
    }

    /// Some coin of the system that it spends has a successor that a script demands.
    pub fn continues(&self) -> Term {
        any(self.tx.outputs().iter().zip(&self.kept).map(|(output, kept)| *kept & self.pins(output, |_| true)))
    }

    /// Its lock time has not come, which only final sequence numbers allow.
    pub fn has_void_lock(&self) -> Term {
        let (lock, clock) = (self.tx.lock_time, self.tx.clock);
        lock.is_not(0) & lock.ge(lock.lt(fathomline_semantics::FIRST_DATE).choose(clock.daa, clock.time))
    }
}

impl Trace<'_> {
    pub fn total(&self, of: impl Fn(&Move) -> Term) -> Term {
        self.moves.iter().map(of).sum()
    }

    pub fn gain(&self, actor: &Actor) -> Term {
        self.total(|made| made.gain(self.system, actor))
    }

    pub fn sent_by(&self, actor: &Actor) -> Term {
        all(self.moves.iter().map(|made| actor.sends(made)))
    }

    pub fn token_gain(&self, token: &Token, actor: &Actor) -> Term {
        self.total(|made| made.token_gain(token, actor))
    }

    /// Each asset under each id that it has in the world, with what the actor gains of it.
    pub fn token_gains(&self, actor: &Actor) -> Vec<(Token, Term)> {
        let whole = self.world.tokens(self.system).into_iter().filter(|token| token.item.is_none());
        whole.map(|token| (token.clone(), self.token_gain(&token, actor))).collect()
    }

    /// The actor gives up no token, and brings none of a stand-in.
    pub fn costs_no_tokens(&self, actor: &Actor) -> Term {
        all(self.token_gains(actor).into_iter().map(|gain| gain.1.ge(0)))
    }

    /// Some input is a stand-in under an id that nobody can make a coin under, and so may be worth something.
    pub fn uses_stand_in(&self) -> Term {
        let is_stand_in = |program: usize| self.system.program(program).role == Role::StandIn;
        let inputs = self.moves.iter().flat_map(|made| made.tx.inputs().into_iter().zip(&made.own));
        let stand_ins = inputs.filter(|(input, _)| input.call.as_ref().is_some_and(|call| is_stand_in(call.program)));
        let is_given = |id: Term| any(self.system.lineages.iter().map(|lineage| id.is(word(&lineage.id))));
        any(stand_ins.map(|(input, own)| input.used & (!*own | is_given(input.coin.id))))
    }
}
