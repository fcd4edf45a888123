//! A conserved quantity that grows within one covenant id.

use std::rc::Rc;

use fathomline_evidence::form::words::grouped;

use super::Kind;
use super::hunt::{Hunt, Opening};
use super::quantity::Quantity;
use super::survey::{Survey, number};
use crate::chain::SMALLEST_OUTPUT;
use crate::contract::{Element, name_says};
use crate::solve::Lin;
use crate::walk::{Coin, Frame, Lock, Position, Walk};

const MINTING: &str = "mint issue issuance emit reward rewards accrue";
/// The growth that is shown, where the attacker has the choice.
const SHOWN: i128 = 1_000_000;
const BOTTOMLESS: i128 = 1 << 44;

/// Judges the single calls, and gives the entrypoints that are meant to mint.
pub fn search(hunt: &Hunt<'_>, openings: &[Opening<'_>], survey: &Survey) -> Vec<usize> {
    let tries = survey.conserved.iter().flat_map(|quantity| openings.iter().map(move |opening| (quantity, opening)));
    let grown = tries.filter_map(|(quantity, opening)| Some((quantity, opening, grow(hunt, &opening.at, quantity)?)));
    let (meant, rest): (Vec<_>, Vec<_>) = grown.partition(|(quantity, opening, _)| is_mint(hunt, opening, quantity));
    let mints: Vec<usize> = meant.iter().map(|(_, opening, _)| opening.entry()).collect();
    for (quantity, opening, grown) in rest {
        // A call that only consents leaves the blame to the one that checks the outputs.
        let consents = !hunt.program().restricts_outputs(opening.entry())
            && opening.frame().entries().any(|entry| hunt.program().restricts_outputs(entry));
        if hunt.concerns(opening) && !consents && !opening.frame().entries().any(|entry| mints.contains(&entry)) {
            convict(hunt, grown, quantity);
        }
    }
    mints
}

/// Judges a sequence of calls.
pub fn follow(hunt: &Hunt<'_>, at: &Position<'_>, survey: &Survey, mints: &[usize]) {
    let explained = |frame: &Rc<Frame>| {
        frame.entries().any(|entry| mints.contains(&entry)) || hunt.has_found(Kind::Inflation, frame.entry())
    };
    let is_meant = |quantity: &Quantity| {
        at.walk.frames.iter().any(|frame| explained(frame) || is_issuer(hunt, &at.walk, frame, quantity))
    };
    for quantity in survey.conserved.iter().filter(|quantity| !is_meant(quantity)) {
        grow(hunt, at, quantity).into_iter().for_each(|grown| convict(hunt, grown, quantity));
    }
}

struct Grown<'a> {
    walk: Walk<'a>,
    before: i128,
    after: Lin,
    parts: Vec<Lin>,
}

/// The number in a field, times its denomination if another field holds one.
fn worth(hunt: &Hunt<'_>, walk: &mut Walk<'_>, coin: &Coin, field: usize) -> Option<Lin> {
    let (fields, count) = (&hunt.program().fields, number(walk, coin, field)?);
    let multiplier = hunt.context.contract.multiplier(&fields[field].name);
    let Some(face) = (0..fields.len()).find(|&other| other != field && Some(&fields[other].name[..]) == multiplier)
    else {
        return Some(count);
    };
    let face = number(walk, coin, face)?;
    Some(&count * walk.store.ints.pin(&face).ok()?)
}

/// The walk, held to a greater sum of positive parts than it began with, and with nothing paid for it.
fn grow<'a>(hunt: &Hunt<'_>, at: &Position<'a>, quantity: &Quantity) -> Option<Grown<'a>> {
    let (mut walk, own) = (at.walk.clone(), hunt.deployment().covenant_id[..].into());
    let frames = walk.frames.clone();
    let is_counted = |coin: &&Rc<Coin>| {
        !coin.own && coin.state().is_some() && coin.id.as_ref().is_some_and(|id| at.walk.store.identical(id, &own))
    };
    let is_made = |coin: &Coin| frames.iter().any(|frame| frame.successors().any(|made| made.origin == coin.origin));
    let spent: Vec<_> = frames
        .iter()
        .flat_map(|frame| &frame.inputs)
        .map(|input| &input.coin)
        .filter(|coin| !is_made(coin))
        .filter(is_counted)
        .collect();
    let made: Vec<_> = at.live.iter().filter(|coin| is_made(coin)).filter(is_counted).collect();
    let mut parts = |coins: &[&Rc<Coin>]| {
        let places = coins.iter().flat_map(|coin| quantity.fields.iter().map(move |&field| (coin, field)));
        places.map(|(coin, field)| worth(hunt, &mut walk, coin, field)).collect::<Option<Vec<Lin>>>()
    };
    let (old, parts) = (parts(&spent)?, parts(&made)?);
    let (ints, released) = (&mut walk.store.ints, at.flows().released);
    let before: i128 = old.iter().map(|part| ints.value(part).max(0)).sum();
    // A new instance takes some coin to exist, and that is no price.
    let upkeep = frames
        .iter()
        .map(|frame| {
            frame.successors().count().saturating_sub(frame.instances()) as i128
                * 4
                * SMALLEST_OUTPUT
                * (frame.outputs.len() as i128 + 1)
        })
        .sum::<i128>();
    let mut least = before + 1;
    let is_kept = !quantity.divisible
        && frames.iter().all(|frame| {
            quantity.keepers.contains(&frame.entry())
                || frame.successors().count() > 1 && !hunt.program().reads_time(frame.entry())
        });
    let swells = is_kept
        && ints.attempt(|ints| {
            ints.at_least(parts.iter().sum::<Lin>(), least).and_then(|()| ints.at_least(&released, -upkeep))
        });
    if !quantity.divisible && !swells {
        // Another entrypoint may be meant to raise such a sum, so there only a part that can sink without bound counts.
        ints.at_most(parts.iter().sum::<Lin>(), before).ok()?;
        least += BOTTOMLESS;
    }
    let balance: i128 = spent.iter().map(|coin| ints.value(&coin.value)).sum();
    let subsets = (1..1u32 << parts.len().min(6)).rev().map(|subset| {
        parts.iter().enumerate().filter(|(part, _)| subset >> part & 1 == 1).map(|(_, part)| part).sum::<Lin>()
    });
    let after = { subsets }.find(|sum| {
        let mut grown = ints.clone();
        if grown.at_least(sum, least).is_err() {
            return false;
        }
        // Nor is the whole balance, which a merge that is made twice takes again.
        let paid = -grown.greatest(&released);
        let most = grown.greatest(sum).min(before + SHOWN);
        let is_free = paid <= upkeep
            && grown.allows(|ints| ints.at_least(sum, most).and_then(|()| ints.at_least(&released, -paid)));
        let doubled =
            frames.iter().any(|frame| frame.instances() > 1 && frame.successors().count() > 1) && paid > balance / 2;
        (paid <= 0 || is_free || doubled) && grown.at_least(&released, -paid.max(0)).map(|()| *ints = grown).is_ok()
    })?;
    ints.attempt(|ints| ints.equal(&after, before + SHOWN));
    Some(Grown { walk, before, after, parts })
}

/// Whether a key in the code, which no holder can replace, signs a call, or a key holder calls it by a mint's name.
fn is_issuer(hunt: &Hunt<'_>, walk: &Walk<'_>, frame: &Frame, quantity: &Quantity) -> bool {
    let is_holder = quantity.held_in_code && quantity.keepers.contains(&frame.entry());
    let genuine = frame.inputs.iter().all(|input| !input.coin.own || matches!(input.coin.lock, Lock::Key(_)));
    let named = hunt.party.role.is_some() && !frame.signers.is_empty() && name_says(hunt.name(frame.entry()), MINTING);
    let sole_creation = frame.instances() == 1 && !walk.counterfeit;
    genuine
        && sole_creation
        && (named || !frame.vouchers.is_empty() || !is_holder && frame.is_signed_in_code(hunt.program()))
}

/// Whether the growth is the issuer's, or is the privilege of an instance that has carried a flag since genesis.
fn is_mint(hunt: &Hunt<'_>, opening: &Opening<'_>, quantity: &Quantity) -> bool {
    if is_issuer(hunt, &opening.at.walk, opening.frame(), quantity) {
        return true;
    }
    let (program, Some(state)) = (hunt.program(), opening.coin.state()) else { return false };
    let genesis = program.genesis();
    let mut flags =
        (0..state.len()).filter(|&flag| program.fields[flag].element == Element::Bool && genesis[flag] == [1]);
    flags.any(|flag| {
        let mut lowered = state.to_vec();
        lowered[flag] = [0][..].into();
        let coin =
            Rc::new(Coin { lock: Lock::Program { program: 0, state: lowered.into() }, ..Coin::clone(&opening.coin) });
        let calls =
            hunt.calls(&hunt.position(&hunt.world.plan), &coin, opening.entry(), &opening.company, &hunt.effort());
        !calls.is_empty() && calls.iter().all(|at| grow(hunt, at, quantity).is_none())
    })
}

fn convict(hunt: &Hunt<'_>, grown: Grown<'_>, quantity: &Quantity) {
    let Grown { walk, before, after, parts } = grown;
    let entry = walk.frame().entry();
    let counterfeit = walk.counterfeit;
    let Some(walk) =
        (!hunt.has_found(Kind::Inflation, entry)).then(|| walk.first(&hunt.effort(), &Walk::conclude)).flatten()
    else {
        return;
    };
    let (program, ints) = (hunt.program(), &walk.store.ints);
    let names: Vec<&str> = quantity.fields.iter().map(|&field| &program.fields[field].name[..]).collect();
    let name = names.join(" + ");
    let parts: Vec<i128> = parts.iter().map(|part| ints.value(part)).collect();
    let total = parts.iter().map(|part| part.max(&0)).sum::<i128>().max(ints.value(&after));
    let listed = parts.iter().map(grouped).collect::<Vec<_>>().join(" and ");
    let title = format!("{} can make `{name}` out of nothing through {}", hunt.who(), hunt.path(&walk));
    let mut details = vec![format!(
        "`{name}` of {} becomes {listed}: {} more under the same covenant id",
        grouped(before),
        grouped(total - before)
    )];
    details
        .extend(counterfeit.then(|| "one output carries the covenant id, and no script looks at its state".to_owned()));
    let mut charge = hunt.charge(&walk, Kind::Inflation, title, details);
    charge.entries.reverse();
    charge.entries.extend(walk.frames.iter().flat_map(|frame| frame.entries()));
    let checks = program.checks_of(entry).map(|check| &program.checks[check]);
    charge.line = checks
        .filter(|check| names.iter().any(|name| check.names(name)))
        .last()
        .map_or(program.entries[entry].line, |check| check.line);
    walk.realise().map(|realised| hunt.convict(realised.plan, charge));
}
