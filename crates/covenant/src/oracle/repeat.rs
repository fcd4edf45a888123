//! A small loss that a stranger can cause again and again while the clock stands still.

use super::hunt::{Charge, Hunt, Opening};
use super::{Kind, Remark};
use crate::chain::{Lock, Origin, Plan};
use crate::contract::{decode_number, encode_number};
use crate::describe::kas;
use crate::walk::{Company, Position};

const REPEATS: usize = 4;
/// How far ahead the state is carried, to tell a loop from a counter that runs out.
const LEAP: i128 = 500_000_000;

struct Round {
    plan: Plan,
    successor: Origin,
    entry: usize,
    leaked: i128,
    pocketed: i128,
}

/// The call's greatest loss, if it is at least `least` and leaves an instance.
fn round(hunt: &Hunt<'_>, at: &Position<'_>, least: i128) -> Option<Round> {
    let (flows, frame) = (at.flows(), at.walk.frame());
    let successor = frame.successors().next()?.origin;
    let mut walk = at.walk.clone();
    walk.store.ints.at_least(&flows.leaked, least).ok()?;
    let walk = hunt.push(&walk, &flows.leaked, least)?;
    let [leaked, pocketed] = [&flows.leaked, &flows.pocketed].map(|amount| walk.store.ints.value(amount));
    Some(Round { plan: walk.realise()?.plan, successor, entry: frame.entry(), leaked, pocketed })
}

/// One more losing call in the same block, or failing that one that loses nothing and may lead back to it.
fn again(hunt: &Hunt<'_>, plan: &Plan, origin: Origin, first: usize) -> Option<Round> {
    let mut from = hunt.position(plan);
    from.walk.hold_clock(plan.clock()).ok()?;
    let coin = from.walk.live(origin);
    let entries = [first].into_iter().chain((0..hunt.program().entries.len()).filter(|&entry| entry != first));
    let calls = entries.flat_map(|entry| Company::plain().map(|company| (entry, company)));
    let calls: Vec<_> =
        calls.flat_map(|(entry, company)| hunt.calls(&from, &coin, entry, &company, &hunt.effort())).collect();
    [1, 0].into_iter().find_map(|least| calls.iter().find_map(|at| round(hunt, at, least)))
}

/// The plan with its newest instance's numbers moved on as if the last two calls were made a billion times.
fn leap(hunt: &Hunt<'_>, earlier: &Round, last: &Round) -> Option<Plan> {
    let (mut plan, before) = (last.plan.clone(), last.plan.state(earlier.successor)?);
    let Origin::Output { step, index } = last.successor else { return None };
    let Lock::Program { state, .. } = &mut plan.steps[step].outputs[index].lock else { return None };
    for ((value, before), _) in
        state.iter_mut().zip(before).zip(&hunt.program().fields).filter(|(_, slot)| slot.is_int())
    {
        let [now, before] = [&*value, before].map(|value| i128::from(decode_number(value)));
        *value = encode_number((now + (now - before) * LEAP).clamp(-(1 << 58), 1 << 58) as i64);
    }
    Some(plan)
}

pub fn search(hunt: &Hunt<'_>, opening: &Opening<'_>) {
    let entry = opening.entry();
    if opening.leak <= 0 || hunt.has_blamed(entry) {
        return;
    }
    let continues = opening.frame().successors().next().is_some();
    hunt.remark(Remark::Allowance { entry, role: None, most: opening.leak, continues });
    let mut rounds = Vec::from_iter(round(hunt, &Position { walk: opening.earliest.clone(), ..opening.at.clone() }, 1));
    while let Some(last) = rounds.last().filter(|_| rounds.len() < REPEATS) {
        let Some(next) = again(hunt, &last.plan, last.successor, entry) else { return };
        rounds.push(next);
    }
    let [_, earlier, third, last] = &rounds[..] else { return };
    let endless = leap(hunt, earlier, last).and_then(|plan| again(hunt, &plan, last.successor, entry));
    if third.leaked + last.leaked <= 0 || endless.is_none_or(|round| round.leaked <= 0 && third.leaked > 0) {
        return;
    }
    let (leaked, pocketed): (i128, i128) =
        (rounds.iter().map(|round| round.leaked).sum(), rounds.iter().map(|round| round.pocketed).sum());
    let steals = pocketed > REPEATS as i128 * hunt.deployment().fee_allowance;
    let (kind, verb) = if steals { (Kind::Theft, "take") } else { (Kind::Drain, "drain") };
    let title = format!("anyone can {verb} the funds by calling `{}` over and over", hunt.name(entry));
    let details = vec![format!(
        "{REPEATS} calls in one block lose {}, and nothing stops the next: the loss is bounded only by the balance",
        kas(leaked)
    )];
    let (entries, honest) = (rounds.iter().map(|round| round.entry).collect(), hunt.world.plan.steps.len());
    hunt.convict(last.plan.clone(), Charge { kind, entries, line: hunt.line_of(entry), title, details, honest });
}
