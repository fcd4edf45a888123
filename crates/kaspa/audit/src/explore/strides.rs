//! Calls that can be repeated, and states that lie many repeats ahead.

use fathomline_contract::{Value, decode_number, encode_number};
use fathomline_ledger::{Lock, Origin, Step};
use fathomline_smt::{Term, all, any, effort};

use super::{ALLOWANCE, Edge, Exploration};
use crate::context::Bench;
use crate::system::EntryId;
use crate::trace::{Actor, Number, Trace, Turn, World};
use crate::workers;

pub const MOST_REPEATS: usize = 5_000;

impl Exploration {
    /// Three calls in a row that each change the state by the same amounts.
    pub(super) fn find_strides(&mut self, bench: &Bench<'_>, entries: &[EntryId]) {
        let system = bench.system;
        let stride = |(entry, is_greedy): &(EntryId, bool)| {
            let changes = |edge: &&Edge| {
                edge.entry == *entry
                    && edge.after.coins.len() == self.worlds[edge.from].coins.len()
                    && !edge.after.has_states_of(&self.worlds[edge.from])
            };
            let world = &self.worlds[self.edges.iter().find(changes)?.from];
            self.bench(bench).search(world, |mut trace, session| {
                (session.is_thorough, session.budget) = (false, session.budget / 2);
                session.assert(trace.steps(4, &Turn::of(*entry).laid_out()));
                let numbers = Number::all(system, entry.program);
                let nobody = Actor::stranger(system, world);
                let moved = |at: usize| {
                    let changes = numbers
                        .iter()
                        .map(|number| trace.moves[at].change(number.program, |state, _| number.term(state)));
                    changes.chain([trace.moves[at].wait, trace.moves[at].outflow(system, &nobody)]).collect::<Vec<_>>()
                };
                let limit = effort() + ALLOWANCE;
                session.assert(all(
                    (2..4).flat_map(|at| moved(at).into_iter().zip(moved(1)).map(|(own, first)| own.is(first)))
                ));
                session
                    .assert(any(moved(1)[..numbers.len()].iter().map(|change| change.is_not(0))) & trace.is_regular(1));
                // The largest step is very hard to find where unknowns are multiplied.
                (!*is_greedy || trace.last().valid.factors().is_empty()).then_some(())?;
                let mut model = session.check(Term::TRUE).model()?;
                if *is_greedy {
                    let size: Term = moved(1)[..numbers.len()].iter().map(|change| change.abs()).sum();
                    let usual = model.int(size);
                    model = session.assuming(
                        trace.moves[1].outflow(system, &nobody).abs().le(world.funds() / 2_000),
                        |session| session.check(Term::TRUE).model().map(|model| session.maximise(model, size, 16).0),
                    )?;
                    (model.int(size) > usual).then_some(())?;
                    session.assert(size.ge(model.int(size)));
                }
                (effort() < limit).then_some(())?;
                // A long first wait would hide how long each later one must be.
                model = session.maximise(model, -trace.moves[0].wait, 0).0;
                session.assert(trace.moves[0].wait.le(model.int(trace.moves[0].wait) + 1));
                model = trace.make_typical(session, model, 1, "regular");
                model = crate::trace::first_of(
                    session,
                    model,
                    &[vec![all(trace.moves.iter().flat_map(|made| made.niceties()))]],
                );
                model = session.maximise(model, -trace.moves[1].wait, 0).0;
                let is_soonest = trace.moves[1].wait.le(model.int(trace.moves[1].wait));
                model = session.prefer(is_soonest, &trace.steadiness(1)).model().unwrap_or(model);
                Some((*entry, trace.witness(&model, 4).ok()?.world))
            })
        };
        let wanted: Vec<(EntryId, bool)> = entries
            .iter()
            .filter(|entry| system.asset(entry.program).is_none())
            .flat_map(|entry| [(*entry, false), (*entry, true)])
            .collect();
        self.strides = workers::each(bench.run.jobs, &wanted, stride).into_iter().flatten().collect();
    }

    /// A state, reached by repeating one call, in which the next turn can meet `goal`.
    pub fn jump(&self, bench: &Bench<'_>, turn: &Turn, goal: &dyn Fn(&Trace<'_>) -> Term) -> Option<World> {
        self.strides.iter().filter(|(_, world)| turn.entry.is_none_or(|entry| world.has(entry.program))).find_map(
            |(repeated, world)| {
                let count = self.bench(bench).search(world, |mut trace, session| {
                    let count = Term::between(0, MOST_REPEATS as i128 - 1);
                    let before = trace.repeat_last(count)?;
                    session.assert(trace.step(&Turn::of(*repeated).laid_out()).valid);
                    session.assert(before(&trace) & trace.step(turn).valid);
                    session.assert(goal(&trace));
                    let model = session.check(Term::TRUE).model()?;
                    Some(session.maximise(model, -count, 0).0.index(count) + 1)
                })?;
                repeat(bench, world, count)
            },
        )
    }
}

/// The step that differs from `last` as that does from `before`, in every number.
fn extrapolate(before: &Step, last: &Step, at: usize, funding: &mut dyn FnMut(usize, usize) -> usize) -> Option<Step> {
    let next = |before: u64, last: u64| last.checked_mul(2)?.checked_sub(before).or((before == last).then_some(last));
    let next_bytes = |before: &Value, last: &Value| match before.len().is_multiple_of(8)
        && before.len() == last.len()
        && before.len() != 32
        || before.len() < 8
    {
        _ if before == last => Some(last.clone()),
        true => {
            let numbers = before.chunks(8).map(decode_number).zip(last.chunks(8).map(decode_number));
            numbers
                .map(|(before, last)| last.checked_add(last.checked_sub(before)?).map(encode_number))
                .collect::<Option<Vec<_>>>()
                .map(|all| all.concat())
        }
        false => Some(last.clone()),
    };
    let mut step = last.clone();
    (step.daa_score, step.time) = (next(before.daa_score, last.daa_score)?, next(before.time, last.time)?);
    step.lock_time = next(before.lock_time, last.lock_time)?;
    for (input, old) in step.inputs.iter_mut().zip(&before.inputs) {
        input.origin = match (old.origin, input.origin) {
            (_, Origin::Output { index, .. }) => Origin::Output { step: at - 1, index },
            (Origin::Coin(old), Origin::Coin(coin)) => Origin::Coin(funding(old, coin)),
            _ => return None,
        };
        for (argument, old) in input.arguments.iter_mut().zip(&old.arguments) {
            argument.bytes = next_bytes(&old.bytes, &argument.bytes)?;
        }
    }
    for (output, old) in step.outputs.iter_mut().zip(&before.outputs) {
        output.value = next(old.value, output.value)?;
        if let (Lock::Program { state, .. }, Lock::Program { state: old, .. }) = (&mut output.lock, &old.lock) {
            *state = old.iter().zip(&*state).map(|(old, last)| next_bytes(old, last)).collect::<Option<_>>()?;
        }
    }
    Some(step)
}

/// `world` after `count` more transactions like its last, each of which the engine has accepted.
fn repeat(bench: &Bench<'_>, world: &World, count: usize) -> Option<World> {
    let (mut plan, from) = (world.plan.clone(), world.plan.steps.len());
    for at in from..from + count {
        let coins = &mut plan.coins;
        let mut funding = |old: usize, last: usize| {
            let value = (2 * coins[last].value).saturating_sub(coins[old].value).max(1);
            coins.push(fathomline_ledger::Coin { value, outpoint: None, ..coins[last].clone() });
            coins.len() - 1
        };
        let step = extrapolate(&plan.steps[at - 2], &plan.steps[at - 1], at, &mut funding)?;
        plan.steps.push(step);
    }
    let chain = &bench.system.chain;
    chain.judge(&plan, from)?.iter().all(|ruling| ruling.accepted()).then_some(())?;
    let moved = |origin| match origin {
        Origin::Output { step, index } if step == from - 1 => Origin::Output { step: step + count, index },
        other => other,
    };
    let mut coins = chain.unspent(&plan)?;
    coins.retain(|coin| world.coins.iter().any(|old| moved(old.origin) == coin.origin));
    Some(World { daa: plan.steps.last()?.daa_score, plan, coins, ..world.clone() })
}
