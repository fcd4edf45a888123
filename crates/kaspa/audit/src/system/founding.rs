//! Finds what the configuration leaves open, so that the entrypoints can be called: hashes and what they commit to,
//! numbers, the balance, and the tokens that a contract holds in custody.

use std::rc::Rc;

use fathomline_contract::{Element, KAS, Meaning, Result, decode_number};
use fathomline_ledger::Lock;
use fathomline_semantics::{Bytes, Family, Output, Realiser, Script, Unknowns};
use fathomline_smt::{Session, Solver, Term, all, any};

use super::genesis::{GENEROUS_BALANCE, POSTAGE};
use super::{Basis, EntryId, System};
use crate::proof::OpenCall;
use crate::trace::{Trace, Turn, World, word};

/// From the most generous down.
const BALANCES: [i64; 5] = [GENEROUS_BALANCE, 10_000 * KAS, 1_000 * KAS, 50 * KAS, 2 * KAS];

/// A parameter that is left open.
struct Open {
    member: usize,
    parameter: usize,
    value: Bytes,
}

impl System<'_> {
    pub fn found(&mut self, solver: &Solver) -> Result<()> {
        self.forced = self.entries().into_iter().flat_map(|entry| self.forced_arguments(solver, entry)).collect();
        self.lengths = self.entries().into_iter().flat_map(|entry| self.choose_lengths(solver, entry)).collect();
        let mut impossible = self.measure(solver);
        if !impossible.is_empty() && self.choose_numbers(solver, &[])? {
            impossible = self.measure(solver);
        }
        let is_generated = |entry: &EntryId| self.program(entry.program).checks_of(entry.entry).next().is_none();
        let is_dead = |entry: &EntryId| impossible.contains(entry) || self.has_no_leader(solver, *entry);
        self.dead = self.entries().into_iter().filter(is_generated).filter(is_dead).collect();
        self.open_hashes(solver)?;
        if self.entries().into_iter().any(|entry| !self.is_callable(solver, entry, None)) {
            self.widen_frame(solver);
            self.choose_numbers(solver, &[])?;
            self.choose_bytes(solver)?;
        }
        if !self.states_balance {
            self.choose_balances(solver)?;
        }
        if !self.states_genesis {
            self.fill_custody(solver);
        }
        self.place_ranges()?;
        let is_solitary = |entry: &EntryId| {
            self.scope(&[], || {
                let call = OpenCall::new(&self.general_scripts(), *entry);
                Session::new(solver).check_roughly(call.accepted() & call.tx.input_count.gt(1)).is_unsat()
            })
        };
        self.solitary = self.frame.alone.iter().copied().filter(is_solitary).collect();
        Ok(())
    }

    /// It must follow another input under its id, and no entrypoint of its contract accepts such a follower.
    fn has_no_leader(&self, solver: &Solver, entry: EntryId) -> bool {
        self.scope(&[], || {
            let scripts = self.general_scripts();
            let call = OpenCall::new(&scripts, entry);
            let leader = call.tx.member(Family::Inputs, call.input.coin.id, 0.into());
            let follows = leader.is_not(call.input.position);
            let is_led =
                any(call.run_at(self, &scripts, leader, follows, &[entry.program]).iter().map(|input| input.used));
            self.members.len() == 1
                && Session::new(solver).check_roughly((is_led | !follows) & call.accepted()).is_unsat()
        })
    }

    /// In some state whose fixed fields are those of genesis, and with this balance.
    fn is_callable(&self, solver: &Solver, entry: EntryId, balance: Option<i64>) -> bool {
        let world = World::empty(self);
        self.scope(&world.openings, || {
            let mut trace = Trace::from_any_state(self, &world, self.scripts());
            let mut session = Session::new(solver);
            session.assert(trace.fixed_fields_stay() & trace.step(&Turn::of(entry)).valid);
            let coin = trace.last().main().coin.value;
            session.is_thorough = false;
            !balance
                .map(|balance| session.check(coin.is(balance)))
                .unwrap_or_else(|| session.check_roughly(Term::TRUE))
                .is_unsat()
        })
    }

    /// Lets a transaction spend more coins of a contract, if one of its entrypoints works only then.
    fn widen_frame(&mut self, solver: &Solver) {
        for entry in self.entries() {
            if !self.is_callable(solver, entry, None) {
                self.frame.spends[entry.program] += 1;
                self.frame.spends[entry.program] -= usize::from(!self.is_callable(solver, entry, None));
            }
        }
    }

    fn leave_open(&self, wanted: impl Fn(&super::Parameter) -> bool) -> (Vec<Script>, Vec<Open>) {
        let (mut scripts, mut open) = (self.scripts(), Vec::new());
        for (at, member) in self.members.iter().enumerate() {
            for (own, parameter) in member.parameters.iter().enumerate().filter(|(_, parameter)| wanted(parameter)) {
                let Some(holes) = member.holes(self.program(at), own) else { continue };
                let value = match parameter.slot.element.width() {
                    64 | 65 => Unknowns::Fresh.argument(&parameter.slot, Some(parameter.value.len())),
                    // The bits of a short string are far easier to choose byte by byte than as one number.
                    width @ 2..=8 if !parameter.slot.element.is_number() && parameter.value.len() == width => {
                        Bytes::join((0..width).map(|_| Bytes::of_word(Unknowns::Fresh.word(1), 1)))
                    }
                    _ => Unknowns::Fresh.field(&parameter.slot, parameter.value.len()),
                };
                scripts[at].fill(&holes, &value);
                open.push(Open { member: at, parameter: own, value });
            }
        }
        (scripts, open)
    }

    /// Changes as few numbers and flags as it can, so that as many entrypoints as possible work. Those in `rich`
    /// must work with the generous balance. Says whether any number changed.
    fn choose_numbers(&mut self, solver: &Solver, rich: &[EntryId]) -> Result<bool> {
        let world = World::empty(self);
        let chosen = self.scope(&world.openings, || {
            let is_small =
                |parameter: &super::Parameter| parameter.value.len() <= 8 && parameter.basis == Basis::Chosen;
            let (scripts, open) = self.leave_open(is_small);
            let mut wishes = Vec::new();
            for entry in self.entries().into_iter().filter(|_| !open.is_empty()) {
                let mut trace = Trace::from_any_state(self, &world, scripts.clone());
                let works = trace.fixed_fields_stay() & trace.step(&Turn::of(entry)).valid;
                wishes.push(
                    works & (trace.last().main().coin.value.is(GENEROUS_BALANCE) | (!rich.contains(&entry)).into()),
                );
            }
            let usual = |open: &Open| decode_number(&self.members[open.member].parameters[open.parameter].value);
            let slot = |open: &Open| &self.members[open.member].parameters[open.parameter].slot;
            let is_number = |open: &&Open| slot(open).element.is_number() || open.value.width() == Some(1);
            let bytes = |open: &Open| Bytes::constant(&self.members[open.member].parameters[open.parameter].value);
            wishes.extend(open.iter().map(|open| match is_number(&open) {
                true => open.value.number().is(usual(open)),
                false => open.value.equals(&bytes(open)),
            }));
            for factor in [2, 10, 1_000] {
                wishes.extend(open.iter().filter(is_number).map(|open| {
                    open.value.number().spans((usual(open) / factor).max(1), usual(open).max(1).saturating_mul(factor))
                }));
            }
            let is_flag = |open: &&Open| slot(open).element == Element::Bool;
            let flags = all(open.iter().filter(is_flag).map(|open| open.value.number().spans(0, 1)));
            let model = Session::new(solver)
                .prefer(flags & fathomline_semantics::exact(), &wishes)
                .model()
                .filter(|_| !open.is_empty())?;
            let mut realiser = Realiser::new(&model, &self.chain.keys, "", &[]);
            Some(open.iter().map(|open| (open.member, open.parameter, realiser.bytes(&open.value))).collect::<Vec<_>>())
        });
        let mut changed = false;
        for (member, parameter, value) in chosen.into_iter().flatten() {
            changed |= std::mem::replace(&mut self.members[member].parameters[parameter].value, value.clone()) != value;
        }
        if changed {
            self.rebuild()?;
        }
        Ok(changed)
    }

    /// Where an entrypoint still cannot be called, changes as few longer parameters as lets it, such as a signature.
    fn choose_bytes(&mut self, solver: &Solver) -> Result<()> {
        for entry in self.entries() {
            if self.is_callable(solver, entry, None) {
                continue;
            }
            let world = World::empty(self);
            let chosen = self.scope(&world.openings, || {
                let is_plain = |parameter: &super::Parameter| {
                    let is_opened = world.openings.iter().any(|opening| {
                        opening
                            .algorithm
                            .digest(&opening.key, &opening.pieces.concat())
                            .is_some_and(|digest| digest[..] == parameter.value)
                    });
                    parameter.basis == Basis::Chosen
                        && parameter.value.len() > 8
                        && parameter.slot.meaning == Meaning::Plain
                        && matches!(parameter.slot.element, Element::Bytes(width) if width != 33)
                        && !is_opened
                };
                let (scripts, open) = self.leave_open(is_plain);
                let usual = |open: &Open| &self.members[open.member].parameters[open.parameter].value;
                let kept: Vec<Term> =
                    open.iter().map(|open| open.value.equals(&Bytes::constant(usual(open)))).collect();
                let mut trace = Trace::from_any_state(self, &world, scripts);
                let works = trace.fixed_fields_stay() & trace.step(&Turn::of(entry)).valid & (!open.is_empty()).into();
                // A template that is made up would send the funds to a script that nobody can spend.
                let (made, outputs) = (trace.last(), trace.last().tx.outputs());
                let is_made_up =
                    |output: &Rc<Output>| made.pins(output, |pin| !pin.is_fixed) & output.lock.is_foreign();
                let model = Session::new(solver).prefer(works & !any(outputs.iter().map(is_made_up)), &kept).model()?;
                let mut realiser = Realiser::new(&model, &self.chain.keys, "member", &[&trace.last().tx]);
                let values: Vec<_> =
                    open.iter().map(|open| (open.member, open.parameter, realiser.bytes(&open.value))).collect();
                Some((values, realiser.openings))
            });
            let Some((values, openings)) = chosen else { continue };
            values
                .into_iter()
                .for_each(|(member, parameter, value)| self.members[member].parameters[parameter].value = value);
            self.openings.extend(openings);
            self.rebuild()?;
        }
        Ok(())
    }

    /// Gives each parameter that a script compares with a hash the digest of what an honest call would show.
    fn open_hashes(&mut self, solver: &Solver) -> Result<()> {
        let mut opened: Vec<(usize, usize)> = Vec::new();
        let hashes = |entry: &EntryId| self.program(entry.program).hashes(entry.entry);
        for entry in self.entries().into_iter().filter(hashes).collect::<Vec<_>>() {
            while let Some((values, openings)) = self.open_for(solver, entry, &opened) {
                for (member, parameter, value) in values {
                    let old = self.members[member].parameters[parameter].value.clone();
                    for (at, member) in self.members.iter_mut().enumerate() {
                        for (own, equal) in
                            member.parameters.iter_mut().enumerate().filter(|(_, other)| other.value == old)
                        {
                            equal.value.clone_from(&value);
                            opened.push((at, own));
                        }
                    }
                }
                self.openings.extend(openings);
                self.rebuild()?;
            }
        }
        Ok(())
    }

    #[expect(clippy::type_complexity, reason = "values by member and parameter, and their preimages")]
    fn open_for(
        &self,
        solver: &Solver,
        entry: EntryId,
        opened: &[(usize, usize)],
    ) -> Option<(Vec<(usize, usize, Vec<u8>)>, Vec<fathomline_semantics::Opening>)> {
        let world = World::empty(self);
        self.scope(&world.openings, || {
            let may_be_hash = |parameter: &super::Parameter| {
                let is_ours = matches!(parameter.basis, Basis::Chosen | Basis::Swapped(_))
                    && parameter.value.iter().any(|&byte| byte != 0);
                is_ours
                    && matches!(parameter.slot.element, Element::Bytes(32 | 37))
                    && matches!(parameter.slot.meaning, Meaning::Plain)
            };
            let taken = |parameter: &super::Parameter| {
                opened.iter().any(|&(at, own)| self.members[at].parameters[own].value == parameter.value)
            };
            let signs = |parameter: &super::Parameter| {
                self.members.iter().any(|member| member.contract.signs_with(&parameter.slot.name))
            };
            let (scripts, open) =
                self.leave_open(|parameter| may_be_hash(parameter) && !taken(parameter) && !signs(parameter));
            let words = |open: &Open| open.value.words();
            let mut trace = Trace::from_any_state(self, &world, scripts);
            let seeded = trace.fields_start_as(&open.iter().flat_map(words).collect::<Vec<_>>());
            let is_genesis = trace.fields_are_first(|_, _, _| true);
            let valid = trace.step(&Turn::of(entry)).valid;
            let run = trace.last().main_run();
            let pairs =
                run.signatures.iter().enumerate().flat_map(|(at, a)| run.signatures[..at].iter().map(move |b| (a, b)));
            let are_apart = all(pairs.map(|(a, b)| (a.passed & b.passed).implies(a.key.is_not(b.key))));
            let digests: Vec<Term> = run.hashes.iter().map(|hash| hash.1.word()).collect();
            let is_digest = |side: Term| {
                any(side.alternatives().into_iter().filter(|one| digests.contains(one)).map(|one| side.is(one)))
            };
            let matched = |value: Term| {
                any(run.word_comparisons.iter().map(|comparison| {
                    let [a, b] = comparison.sides;
                    comparison.reached
                        & a.is(b)
                        & a.is(value)
                        & (is_digest(a) & is_digest(b).iff(Term::FALSE) | is_digest(b) & is_digest(a).iff(Term::FALSE))
                }))
            };

            let is_held = |value: Term| value.lt(fathomline_smt::IBig::ONE << 202);
            let usual = |open: &Open| {
                Bytes::of_field(
                    &self.members[open.member].parameters[open.parameter].slot,
                    &self.members[open.member].parameters[open.parameter].value,
                )
            };
            let pairs: Vec<(Term, Term)> =
                open.iter().flat_map(|open| words(open).into_iter().zip(usual(open).words())).collect();
            let mut session = Session::new(solver);
            session.assert(
                seeded
                    & valid
                    & all(pairs.iter().map(|&(value, usual)| value.is(usual) | matched(value) & is_held(value))),
            );
            let differ =
                |(at, a): (usize, &(Term, Term))| all(pairs[..at].iter().map(|b| a.1.is(b.1) | a.0.is_not(b.0)));
            session.assert(all(pairs.iter().enumerate().map(differ)));
            // A hash that the caller supplies can equal a parameter by his choice alone, so the parameter must be compared.
            let is_compared = |value: Term| {
                run.word_comparisons.iter().flat_map(|comparison| comparison.sides).any(|side| {
                    side.alternatives().contains(&value)
                        || trace.start_fields().iter().any(|field| side.alternatives().contains(field))
                })
            };
            session.assert(any(pairs
                .iter()
                .filter(|pair| is_compared(pair.0))
                .map(|&(value, usual)| value.is_not(usual))));
            let model = session.check(Term::TRUE).model()?;
            let model = crate::trace::first_of(&mut session, model, &[vec![is_genesis], vec![are_apart]]);
            let model = trace.make_typical(&mut session, model, 0, &format!("member {}", opened.len() + 1));
            let mut realiser = Realiser::new(&model, &self.chain.keys, "member", &[&trace.last().tx]);
            let values = open.iter().map(|open| (open.member, open.parameter, realiser.bytes(&open.value)));
            let values: Vec<_> =
                values.filter(|(at, own, value)| *value != self.members[*at].parameters[*own].value).collect();
            (!values.is_empty()).then(|| (values, std::mem::take(&mut realiser.openings)))
        })
    }

    /// Each contract starts with the largest balance under which the most entrypoints work.
    fn choose_balances(&mut self, solver: &Solver) -> Result<()> {
        for at in 0..self.genesis.len() {
            let Lock::Program { program, .. } = self.genesis[at].lock else { continue };
            let mut blocked: Vec<EntryId> =
                self.entries_of(program).filter(|_| self.asset(program).is_none()).collect();
            // An entrypoint that needs a small balance, such as one that closes an empty vault, has its turn later.
            let working = |balance, entries: &[EntryId]| {
                entries.iter().filter(|entry| self.is_callable(solver, **entry, Some(balance))).count()
            };
            let all = blocked.len();
            blocked.retain(|entry| working(GENEROUS_BALANCE, &[*entry]) == 0);
            let continues = |entry: &EntryId| self.program(program).pins_outputs(entry.entry);
            if blocked.iter().any(continues) || blocked.len() == all && all > 0 {
                let entries: Vec<EntryId> = self.entries_of(program).collect();
                let best = BALANCES.into_iter().rev().max_by_key(|&balance| working(balance, &entries));
                self.genesis[at].value = best.unwrap_or(GENEROUS_BALANCE) as u64;
            } else if !blocked.is_empty() && !self.entries_of(program).any(|entry| self.may_continue(solver, entry)) {
                self.choose_numbers(solver, &self.entries_of(program).collect::<Vec<_>>())?;
            }
        }
        Ok(())
    }

    /// Whether a call can leave a successor, which may hold another balance.
    fn may_continue(&self, solver: &Solver, entry: EntryId) -> bool {
        self.scope(&[], || {
            let call = OpenCall::new(&self.scripts(), entry);
            let is_own = |at: Term| call.tx.of_output(at, |output| output.lock.is_instance_of(entry.program));
            let continues = any(call.run().pins.iter().map(|pin| pin.holds & is_own(pin.output)));
            !Session::new(solver).check_roughly(continues & call.accepted()).is_unsat()
        })
    }

    /// Gives a contract the tokens that it must hold from the start, if some entrypoint works only then.
    fn fill_custody(&mut self, solver: &Solver) {
        let parameters = self
            .members
            .iter()
            .enumerate()
            .flat_map(|(at, member)| member.parameters.iter().map(move |parameter| (at, parameter.basis.clone())));
        for (holder, basis) in parameters.collect::<Vec<_>>() {
            let Basis::Id(lineage) = basis else { continue };
            let (id, program) = (self.lineages[lineage].id.clone(), self.lineages[lineage].program);
            let Some(asset) = program.and_then(|program| self.asset(program)).cloned() else { continue };
            let is_holder = |coin: &&fathomline_ledger::Coin| matches!(coin.lock, Lock::Program { program, .. } if program == holder);
            let Some(keeper) =
                self.genesis.iter().find(is_holder).map(|coin| coin.covenant_id.clone()).filter(|id| !id.is_empty())
            else {
                continue;
            };
            let (world, usual) = (World::genesis(self), self.program(asset.program).genesis());
            let find = |entry: EntryId| {
                self.scope(&world.openings, || {
                    let mut trace = Trace::new(self, &world);
                    let coin = trace.add_unknown(asset.program, word(&id));
                    let (state, mut session) = (coin.lock.state(asset.program), Session::new(solver));
                    session.assert(
                        coin.value.is(POSTAGE)
                            & state[asset.owner].word().is(word(&keeper))
                            & trace.step(&Turn::of(entry)).valid,
                    );
                    let spent = any(trace
                        .last()
                        .tx
                        .inputs()
                        .iter()
                        .map(|input| input.used & input.coin.transaction.is(coin.transaction)));
                    let is_new = all(world.coins.iter().map(|old| coin.transaction.is_not(word(&old.outpoint.0))));
                    let kept = state.iter().zip(&usual).map(|(field, usual)| field.equals(&Bytes::constant(usual)));
                    session.check(is_new & !spent).is_unsat().then_some(())?;
                    let model = session.prefer(is_new & spent, &kept.collect::<Vec<_>>()).model()?;
                    let mut realiser = Realiser::new(&model, &self.chain.keys, "", &[]);
                    Some(state.iter().map(|field| realiser.bytes(field)).collect::<Vec<_>>())
                })
            };
            let Some(state) = self.entries_of(holder).find_map(find) else { continue };
            // A flag that only this coin has lets it mint, and then nobody holds tokens that it did not issue.
            let fields = &self.program(asset.program).fields;
            if fields
                .iter()
                .zip(state.iter().zip(&usual))
                .any(|(field, (own, usual))| field.element == Element::Bool && own != usual)
            {
                self.genesis.retain(|coin| coin.covenant_id != id);
            }
            self.genesis.push(self.coin(asset.program, state, id, POSTAGE));
        }
    }
}
