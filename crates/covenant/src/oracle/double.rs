//! Two instances that are both satisfied by one output.

use std::collections::BTreeSet;
use std::rc::Rc;

use kaspa_txscript::opcodes::codes::OpOutpointTxId;

use super::escape::freely_given;
use super::hunt::{Hunt, Opening};
use super::{Kind, Scope};
use crate::chain::Origin;
use crate::describe::kas;
use crate::walk::{Clock, Coin, Company, Id, Member, Position, Start, Supply};

/// The least gain that counts: twice the smallest output that can be mined.
const LEAST_GAIN: i128 = 2 * crate::chain::SMALLEST_OUTPUT;

pub fn search(hunt: &Hunt<'_>, openings: &[Opening<'_>]) {
    let restricted =
        openings.iter().filter(|opening| opening.frame().reads_outputs() && opening.frame().inputs.len() > 1);
    let doors: BTreeSet<(Origin, usize)> = restricted.map(|opening| (opening.coin.origin, opening.entry())).collect();
    let steps = hunt.world.plan.steps.len();
    // The twin has the same history, or is still as it was deployed, perhaps by the same transaction.
    let reads_outpoint = steps == 0 && doors.iter().any(|door| hunt.program().uses(door.1, &[OpOutpointTxId]));
    for (shared, together) in BTreeSet::from([(steps, false), (0, false), (0, reads_outpoint)]).into_iter().rev() {
        let (mut plan, places) = hunt.world.plan.with_twin(hunt.deployment(), shared);
        plan.coins[hunt.world.plan.coins.len()].beside = together.then_some(0);
        let mut from = Position::new(hunt.unhurried(&plan));
        from.walk.sponsored = hunt.world.is_pending();
        for &(origin, entry) in doors.iter().filter(|door| hunt.begins_with(door.1)) {
            let coin = from.walk.live(places(origin)[0]);
            let twin = places(if shared == steps { origin } else { Origin::Coin(0) })[1];
            let kin = doors
                .iter()
                .map(|door| door.0)
                .filter(|&other| other != origin && shared == steps)
                .map(|other| places(other)[0]);
            for partner in [twin].into_iter().chain(kin).collect::<BTreeSet<_>>() {
                let partner = from.walk.live(partner);
                for other in (0..hunt.program().entries.len()).filter(|&other| {
                    hunt.program().restricts_outputs(other)
                        && (other == entry
                            || matches!(hunt.scope, Scope::Whole)
                            || hunt.program().entries[other].traits.reads_other_inputs)
                }) {
                    pair(hunt, openings, &from, origin, [(&coin, entry), (&partner, other)]);
                }
            }
        }
    }
}

/// A message that is signed for the twin states the same numbers as the one in the pending call.
fn calls_as_vouched<'a>(
    hunt: &Hunt<'_>,
    from: &Position<'a>,
    coin: &Rc<Coin>,
    entry: usize,
    company: &Company,
) -> Vec<Position<'a>> {
    let mut calls = hunt.calls(from, coin, entry, company, &hunt.effort());
    let pending = hunt
        .world
        .news
        .iter()
        .flat_map(|news| news.pending.iter().flat_map(|step| &step.inputs).filter(|input| input.origin == news.spent))
        .next();
    calls.retain_mut(|at| {
        let frame = at.walk.frames[0].clone();
        let mut vouched = frame
            .inputs
            .iter()
            .filter(|input| frame.vouched && at.walk.sponsored && input.coin.state().is_some())
            .collect::<Vec<_>>()
            .into_iter();
        vouched.all(|input| {
            let Some(model) = pending.filter(|model| Some(model.entry) == input.entry) else { return false };
            let arguments = hunt.program().entries[model.entry]
                .arguments
                .iter()
                .zip(&model.arguments)
                .zip(input.arguments.iter().flat_map(|all| all.iter()));
            let mut numbers = arguments.filter(|((slot, _), _)| slot.is_int() && slot.mirrors.is_none());
            numbers.all(|((_, model), open)| at.walk.store.attempt(|store| store.unify(open, &model.bytes[..].into())))
        })
    });
    calls
}

fn pair(
    hunt: &Hunt<'_>,
    openings: &[Opening<'_>],
    from: &Position<'_>,
    origin: Origin,
    calls: [(&Rc<Coin>, usize); 2],
) {
    let [(coin, entry), (partner, other)] = calls;
    let member = Member::live(partner, other);
    let mut companies: Vec<Company> = Company::in_every_order(vec![member.clone()]).collect();
    companies.truncate(if entry == other { 1 } else { 2 });
    companies.push(Company::of([member.clone(), Member::WALLET]));
    companies.extend(Company::in_every_order(vec![Member::WALLET, member.clone()]).take(2));
    companies.push(Company { before: 2, ..Company::of([Member::WALLET, Member::WALLET, member.clone()]) });
    // An entrypoint that joins instances may count two of them rightly, and not a third.
    let third = Member {
        supply: Supply::New { program: 0, id: Id::Other, start: Start::Genesis, own: false },
        entry: Some(other),
    };
    companies.extend(hunt.program().entries[entry].traits.reads_other_inputs.then(|| Company::of([member, third])));
    for company in companies {
        for at in calls_as_vouched(hunt, from, coin, entry, &company) {
            if hunt.has_blamed(entry) || hunt.has_blamed(other) {
                return;
            }
            if !at.walk.frame().shares_an_output() {
                continue;
            }
            let joint = Hunt::opening(at, coin, &company);
            let [first, second] = calls.map(|(coin, entry)| alone(hunt, from, coin, entry, joint.clock));
            let apart = first + second * (joint.frame().instances() as i128 - 1);
            let own = Coin { origin, ..Coin::clone(coin) };
            if joint.leak < apart + LEAST_GAIN || freely_given(hunt, openings, &own, joint.leak - apart, joint.clock) {
                continue;
            }
            let leaked = joint.at.flows().leaked;
            let mut leaking = joint.earliest.clone();
            let pushed = leaking.store.ints.at_least(&leaked, apart + LEAST_GAIN).ok();
            let taken = pushed.and_then(|()| hunt.push(&leaking, &joint.at.flows().pocketed, apart + LEAST_GAIN));
            let Some(walk) = taken.or_else(|| hunt.push(&joint.earliest, &leaked, apart + LEAST_GAIN)) else {
                continue;
            };
            let through = if entry == other {
                format!("`{}`", hunt.name(entry))
            } else {
                format!("`{}` and `{}`", hunt.name(entry), hunt.name(other))
            };
            let title = format!("two instances count the same output in {through}");
            let gain = kas(walk.store.ints.value(&leaked) - apart);
            let mut charge = hunt.charge(
                &walk,
                Kind::DoubleSatisfaction,
                title,
                vec![format!(
                    "{} spends both in one transaction and pays only once, so that {gain} never reach their payee",
                    hunt.who()
                )],
            );
            charge.entries.extend((entry != other).then_some(other));
            walk.realise().map(|realised| hunt.convict(realised.plan, charge));
        }
    }
}

/// The most that the call leaks by itself. If it cannot be made alone, any loss that a cap explains may be meant.
fn alone(hunt: &Hunt<'_>, from: &Position<'_>, coin: &Rc<Coin>, entry: usize, clock: Clock) -> i128 {
    let companies = from.companies(coin, entry).into_iter().filter(Company::is_plain);
    let calls = companies.flat_map(|company| calls_as_vouched(hunt, from, coin, entry, &company));
    let leaks = calls.filter_map(|mut at| {
        let leaked = at.flows().leaked;
        at.walk.hold_clock(clock).is_ok().then(|| at.walk.store.ints.greatest(&leaked))
    });
    leaks.max().unwrap_or_else(|| hunt.large(&from.walk, coin) / 2)
}
