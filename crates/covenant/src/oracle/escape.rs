//! What the holder of one key can get beyond what the contract means to give him.

use kaspa_txscript::opcodes::codes::{
    OpCheckLockTimeVerify, OpCheckSequenceVerify, OpTxInputAmount, OpTxLockTime, OpTxOutputAmount,
};

use super::hunt::{Hunt, Opening, has_free_rider, no_later};
use super::{Kind, Remark, Scope};

use crate::contract::{Meaning, Program, name_says};
use crate::describe::{self, kas};
use crate::solve::{Bytes, Lin};
use crate::walk::{Clock, Coin, Frame, Payee, Position, Walk};

const LOCKS: [u8; 3] = [OpCheckLockTimeVerify, OpCheckSequenceVerify, OpTxLockTime];
/// Words in the name of an entrypoint whose very purpose is to let its caller choose part of the state.
const CHOOSING: &str = "recover recovery rotate transfer change set replace initiate request start begin propose unvault announce \
                        assign handover nominate appoint designate schedule queue commit guess choose trigger";
/// A number that can go this far both ways is bounded by nothing.
const UNBOUNDED: i128 = 1 << 50;

/// Whether a path that ignores its outputs is a gap in an entrypoint that otherwise holds this party to a limit.
fn is_gap(hunt: &Hunt<'_>, opening: &Opening<'_>, openings: &[Opening<'_>]) -> bool {
    let beside =
        openings.iter().filter(|other| other.coin.origin == opening.coin.origin && other.entry() == opening.entry());
    let mut restricted =
        beside.filter(|other| other.frame().reads_outputs() && hunt.signs(&other.at.walk, other.frame())).peekable();
    let large = hunt.large(&opening.at.walk, &opening.coin);
    restricted.peek().is_some()
        && restricted.clone().all(|other| other.leak < large)
        && restricted.any(|other| no_later(opening.clock, other.clock))
}

/// Whether the party can have `amount` from `coin` by `clock` anyway: from a call that leaves the outputs to him,
/// or that pays his own key.
pub fn freely_given(hunt: &Hunt<'_>, openings: &[Opening<'_>], coin: &Coin, amount: i128, clock: Clock) -> bool {
    let honest =
        |free: &&Opening<'_>| free.coin.origin == coin.origin && free.company.is_plain() && !free.frame().void_lock;
    openings
        .iter()
        .filter(honest)
        .filter(|free| {
            (free.frame().reads_outputs() || hunt.signs(&free.at.walk, free.frame())) && no_later(free.clock, clock)
        })
        .any(|free| {
            // What he pays himself from his own wallet is no gift.
            let paid_in: Lin =
                free.frame().inputs.iter().filter(|input| input.coin.own).map(|input| &input.coin.value).sum();
            let own = || free.earliest.store.ints.greatest(&(hunt.paid_to_self(&free.earliest) - &paid_in));
            match free.frame().reads_outputs() {
                false => !is_gap(hunt, free, openings),
                true => {
                    free.leak < hunt.large(&free.at.walk, coin)
                        && own() > (amount - hunt.large(&free.at.walk, coin)).max(amount / 2)
                }
            }
        })
}

pub fn search(hunt: &Hunt<'_>, openings: &[Opening<'_>], roles: usize) {
    let (program, Some(role)) = (hunt.program(), hunt.party.role.clone()) else { return };

    let signed =
        openings.iter().filter(|opening| hunt.concerns(opening) && hunt.signs(&opening.at.walk, opening.frame()));
    for opening in signed.filter(|opening| !has_free_rider(program, opening.frame())) {
        let (entry, frame, role) = (opening.entry(), opening.frame(), role.clone());
        let is_owner = || {
            frame.signers.iter().any(|key| {
                opening
                    .coin
                    .state()
                    .is_some_and(|state| state.iter().any(|field| opening.at.walk.store.identical(field, key)))
            })
        };
        if !frame.reads_outputs() && !is_gap(hunt, opening, openings) {
            hunt.remark(Remark::Unrestricted { entry, role });
        } else if opening.leak < hunt.large(&opening.at.walk, &opening.coin) {
            let continues = frame.successors().next().is_some();
            let is_usual = hunt.world.novel
                && matches!(hunt.scope, Scope::Whole)
                && opening.at.walk.store.ints.value(&opening.coin.value)
                    > 2 * hunt.large(&opening.at.walk, &opening.coin);
            if is_usual {
                hunt.remark(Remark::Allowance { entry, role: Some(role), most: fee_part(opening), continues });
            }
        } else if roles == 1 && only_moves(opening)
            || !guards_value(program)
                && (roles == 1 || is_owner())
                && frame.outputs.iter().all(|made| made.payee != Payee::Named || made.binding.is_some())
        {
            hunt.remark(Remark::ValueUnguarded { entry, role });
        } else if !hunt.has_blamed(entry) && !freely_given(hunt, openings, &opening.coin, opening.leak, opening.clock) {
            convict(hunt, &opening.earliest, &opening.at, &opening.coin);
        }
        void_lock(hunt, opening, openings);
    }
}

/// Whether the call only makes the same instance anew, and the entrypoint never speaks of an amount or a time: the
/// one key that the contract knows is then meant to set its balance.
fn only_moves(opening: &Opening<'_>) -> bool {
    let (walk, program) = (&opening.at.walk, opening.at.walk.deployment.subject());
    let mut entries = 0..program.entries.len();
    let timeless = !entries.any(|entry| program.uses(entry, &LOCKS));
    timeless
        && !program.uses(opening.entry(), &[OpTxInputAmount, OpTxOutputAmount])
        && opening.frame().outputs.iter().all(|made| made.payee != Payee::Named)
        && opening.frame().successors().all(|coin| {
            let fields = coin
                .state()
                .into_iter()
                .zip(opening.coin.state())
                .flat_map(|(after, before)| after.iter().zip(before.iter()));
            { fields }.all(|(after, before)| walk.store.identical(after, before))
        })
}

fn guards_value(program: &Program) -> bool {
    (0..program.entries.len())
        .any(|entry| program.uses(entry, &[OpTxInputAmount, OpTxOutputAmount]) || program.uses(entry, &LOCKS))
}

/// Judges a sequence of calls that begins with `first`.
pub fn follow(hunt: &Hunt<'_>, openings: &[Opening<'_>], first: &Opening<'_>, at: &Position<'_>) {
    let (program, Some(role)) = (hunt.program(), hunt.party.role.clone()) else { return };
    let (leaked, large) = (at.flows().leaked, hunt.large(&at.walk, &first.coin));
    let signed = at.walk.frames.iter().any(|frame| hunt.signs(&at.walk, frame));
    let unguarded = !guards_value(program) && at.walk.frame().successors().next().is_some();
    if !signed || unguarded || first.leak >= large || !at.walk.store.ints.allows(|ints| ints.at_least(&leaked, large)) {
        return;
    }
    let mut earliest = at.walk.clone();
    let clock = earliest.hurry();
    let leak = earliest.store.ints.greatest(&leaked);
    if leak < large || freely_given(hunt, openings, &first.coin, leak, clock) {
        return;
    }
    let Some(walk) = hunt.push(&earliest, &leaked, large) else { return };
    if is_designed(hunt, openings, first, at, &walk, clock) {
        hunt.remark(Remark::SlowExit { entry: first.entry(), last: walk.frame().entry(), role });
    } else {
        convict(hunt, &earliest, at, &first.coin);
    }
}

/// What a call can leak with every amount among its arguments at its least.
fn fee_part(opening: &Opening<'_>) -> i128 {
    let (mut walk, frame) = (opening.earliest.clone(), opening.frame());
    let slots = &walk.deployment.subject().entries[frame.entry()].arguments;
    let arguments = frame.inputs[frame.focus].arguments.iter().flat_map(|arguments| arguments.iter()).zip(slots);
    let amounts: Vec<_> = arguments
        .filter(|(_, slot)| slot.meaning == Meaning::Amount && slot.mirrors.is_none())
        .filter_map(|(value, _)| walk.plain_number(value))
        .collect();
    for amount in &amounts {
        walk.store.ints.attempt(|ints| ints.at_least(amount, 0));
        walk.store.ints.minimise(amount);
    }
    walk.store.ints.greatest(&opening.at.flows().leaked)
}

fn convict(hunt: &Hunt<'_>, earliest: &Walk<'_>, at: &Position<'_>, coin: &Coin) {
    let (flows, large) = (at.flows(), hunt.large(earliest, coin));
    let taken = hunt
        .push(earliest, &flows.pocketed, large)
        .map(|walk| (walk, &flows.pocketed, "send the funds anywhere", "go to an address of the signer's choice"));
    let burnt = || {
        hunt.push(earliest, &flows.leaked, large)
            .map(|walk| (walk, &flows.leaked, "burn the funds", "reach neither a successor nor a named payee"))
    };
    let Some((walk, goal, deed, fate)) = taken.or_else(burnt) else { return };
    let [lost, balance] = [goal, &coin.value].map(|amount| kas(walk.store.ints.value(amount)));
    let title = format!("{} can {deed} through {}", hunt.who(), hunt.path(&walk));
    let details =
        tampering(hunt, &walk).into_iter().chain([format!("{lost} of the {balance} in the instance {fate}")]).collect();
    hunt.convict_walk(&walk, Kind::Escape, title, details);
}

/// A field that an earlier call of a concluded walk changed on the way to its last.
struct Change {
    step: usize,
    field: usize,
    before: Vec<u8>,
    after: Vec<u8>,
}

/// The state that each call but the last spent, and the one that it handed to the next.
fn handovers<'f>(walk: &'f Walk<'_>) -> impl Iterator<Item = (&'f [Bytes], &'f [Bytes])> {
    let state = |frame: &'f Frame| frame.inputs[frame.focus].coin.state().map_or(&[][..], |state| &state[..]);
    walk.frames.windows(2).map(move |pair| (state(&pair[0]), state(&pair[1])))
}

fn changes(walk: &Walk<'_>) -> Vec<Change> {
    let Some(plan) = walk.realise().map(|realised| realised.plan) else { return Vec::new() };
    let states: Vec<_> =
        walk.frames.iter().filter_map(|frame| plan.state(frame.inputs[frame.focus].coin.origin)).collect();
    let steps = states.windows(2).enumerate().flat_map(|(step, pair)| {
        pair[0].iter().zip(pair[1]).enumerate().map(move |(field, values)| (step, field, values))
    });
    steps
        .filter(|(.., (before, after))| before != after)
        .map(|(step, field, (before, after))| Change { step, field, before: before.clone(), after: after.clone() })
        .collect()
}

/// What the earlier calls of an attack did to the state, in words.
pub fn tampering(hunt: &Hunt<'_>, walk: &Walk<'_>) -> Option<String> {
    let told = changes(walk).into_iter().take(4).map(|change| {
        let slot = &hunt.program().fields[change.field];
        format!(
            "`{}` sets `{}` to {}",
            hunt.name(walk.frames[change.step].entry()),
            slot.name,
            describe::value(hunt.deployment(), slot, &change.after)
        )
    });
    told.reduce(|all, one| format!("{all}; {one}"))
}

/// Whether a way out in several calls is one that the author built: a wait, a handover, or the stages of a deal.
fn is_designed(
    hunt: &Hunt<'_>,
    openings: &[Opening<'_>],
    first: &Opening<'_>,
    open: &Position<'_>,
    concluded: &Walk<'_>,
    clock: Clock,
) -> bool {
    let (program, deployment) = (hunt.program(), hunt.deployment());
    let holder = |bytes: &[u8]| deployment.keys.holder(bytes).map(|key| key.role.clone());
    let mut changes = changes(concluded);
    let renames = changes.iter().any(|change| change.after.len() >= 32);
    changes.retain(|change| holder(&change.before).is_none_or(|role| Some(role) != hunt.party.role));
    let pays = |opening: &Opening<'_>| {
        opening.earliest.store.ints.greatest(&opening.at.flows().released) > deployment.fee_allowance
    };
    let is_loose = |change: &Change| {
        let entry = &program.entries[open.walk.frames[change.step].entry()];
        let unchecked = entry.arguments.iter().any(|slot| slot.mirrors == Some(change.field)) && change.step == 0;
        let meant = name_says(&entry.name, CHOOSING) && !pays(first);
        let Some(value) = handovers(&open.walk).nth(change.step).map(|(_, after)| &after[change.field]) else {
            return false;
        };
        let store = &first.at.walk.store;
        unchecked
            && !meant
            && match first.at.walk.plain_number(value) {
                Some(number) if program.fields[change.field].is_int() => {
                    [1, -1].iter().all(|&sign| store.ints.greatest(&(&number * sign)) > UNBOUNDED)
                }
                Some(number) => store.ints.constant(&number).is_none(),
                None => store.is_free(value) && change.before.iter().any(|&byte| byte != 0),
            }
    };
    let usurps = pays(first) && changes.iter().any(|change| holder(&change.before).is_some() && change.step == 0);
    if usurps
        || changes.iter().any(is_loose)
        || concluded.frames.iter().any(|frame| {
            frame.void_lock || frame.inputs.iter().any(|input| input.coin.own && input.coin.state().is_some())
        })
    {
        return false;
    }
    let last = concluded.frame();
    let unlocks = program.uses(last.entry(), &LOCKS)
        && changes.iter().any(|change| program.fields[change.field].meaning == Meaning::Time);
    let limited = openings.iter().any(|opening| {
        let bounded =
            opening.frame().successors().next().is_some() && opening.leak < hunt.large(&opening.at.walk, &opening.coin);
        opening.company.is_plain() && bounded && hunt.signs(&opening.at.walk, opening.frame()) && pays(opening)
    });
    // A last call that checks its outputs and still leaks is no handover, unless the state names the attacker as its payee.

    // Nor is it one if he pays himself, with his own key, what was to go to another.
    let redirects = hunt.signs(concluded, last) && changes.iter().any(|change| holder(&change.before).is_some());
    let leaks = last.successors().next().is_some() || last.reads_outputs() && (!renames || redirects);
    let large = hunt.large(&first.at.walk, &first.coin);
    let carves = first.frame().successors().count() > 1
        && first.frame().successors().any(|coin| first.at.walk.store.ints.greatest(&coin.value) < large);
    !no_later(clock, first.clock) || !(unlocks || limited || carves || leaks)
}

/// A call that pays out before its time, because the lock time that it reads is void.
pub fn void_lock(hunt: &Hunt<'_>, opening: &Opening<'_>, openings: &[Opening<'_>]) {
    let (frame, released) = (opening.frame(), opening.at.flows().released);
    let on_time = |other: &Opening<'_>| {
        let same = other.coin.origin == opening.coin.origin && other.frame().route() == frame.route();
        same && !other.frame().void_lock
            && no_later(other.clock, opening.clock)
            && other.earliest.store.ints.greatest(&other.at.flows().released) > hunt.deployment().fee_allowance
    };
    if !frame.void_lock || hunt.has_blamed(frame.entry()) || openings.iter().any(on_time) {
        return;
    }
    let Some(walk) = hunt.push(&opening.earliest, &released, hunt.deployment().fee_allowance + 1) else { return };
    let amount = walk.store.ints.value(&released);
    if freely_given(hunt, openings, &opening.coin, amount, opening.clock) {
        return;
    }
    let kind =
        if hunt.party.role.is_some() && frame.successors().next().is_none() { Kind::Escape } else { Kind::LimitReset };
    let title = format!("{} can call {} before its time", hunt.who(), hunt.path(&walk));
    let mut charge = hunt.charge(
        &walk,
        kind,
        title,
        vec![format!("{} leave the instance at DAA score {}", kas(amount), opening.clock[0])],
    );
    let ops = &hunt.program().ops[hunt.program().entries[frame.entry()].ops.clone()];
    charge.line = ops.iter().find(|op| op.code == OpTxLockTime).map_or(charge.line, |op| op.line);
    walk.realise().map(|realised| hunt.convict(realised.plan, charge));
}
