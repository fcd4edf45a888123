//! A conserved quantity that grows within one covenant id.

use std::rc::Rc;
use std::sync::Arc;

use fathomline_evidence::form::words::grouped;

use super::Kind;
use super::hunt::{Hunt, Opening};
use super::survey::{Survey, number};
use crate::contract::{Element, name_says};
use crate::solve::{Lin, Source};
use crate::walk::{Coin, Frame, Lock, Position, Walk};

const MINTING: &str = "mint issue issuance emit reward rewards accrue";
/// The growth that is shown, where the attacker has the choice.
const SHOWN: i128 = 1_000_000;

/// Judges the single calls, and gives the entrypoints that are meant to mint.
pub fn search(hunt: &Hunt<'_>, openings: &[Opening<'_>], survey: &Survey) -> Vec<usize> {
    let mut mints = Vec::new();
    for (&field, opening) in
        survey.conserved.iter().flat_map(|field| openings.iter().map(move |opening| (field, opening)))
    {
        let Some(grown) = grow(hunt, &opening.at, field) else { continue };
        if is_mint(hunt, opening, field) {
            mints.push(opening.entry());
        } else if hunt.concerns(opening) && !mints.contains(&opening.entry()) {
            convict(hunt, grown, field);
        }
    }
    mints
}

/// Judges a sequence of calls.
pub fn follow(hunt: &Hunt<'_>, at: &Position<'_>, survey: &Survey, mints: &[usize]) {
    let explained = |frame: &Rc<Frame>| {
        mints.contains(&frame.entry())
            || hunt.has_found(Kind::Inflation, frame.entry())
            || is_issuer(hunt, &at.walk, frame)
    };
    for &field in survey.conserved.iter().filter(|_| !at.walk.frames.iter().any(explained)) {
        grow(hunt, at, field).into_iter().for_each(|grown| convict(hunt, grown, field));
    }
}

struct Grown<'a> {
    walk: Walk<'a>,
    before: i128,
    after: Lin,
    parts: Vec<Lin>,
}

/// The walk, held to a greater sum of positive parts than it began with, and with nothing paid for it.
fn grow<'a>(hunt: &Hunt<'_>, at: &Position<'a>, field: usize) -> Option<Grown<'a>> {
    let (mut walk, own) = (at.walk.clone(), hunt.deployment().covenant_id[..].into());
    let frames = walk.frames.clone();
    let is_counted = |coin: &&Rc<Coin>| {
        !coin.own && coin.state().is_some() && coin.id.as_ref().is_some_and(|id| at.walk.store.identical(id, &own))
    };
    let is_made = |coin: &Coin| frames.iter().any(|frame| frame.successors().any(|made| made.origin == coin.origin));
    let spent = frames.iter().flat_map(|frame| &frame.inputs).map(|input| &input.coin).filter(|coin| !is_made(coin));
    let mut parts = |coins: Vec<&Rc<Coin>>| {
        coins.into_iter().map(|coin| number(&mut walk, coin, field)).collect::<Option<Vec<Lin>>>()
    };
    let (spent, parts) = (
        parts(spent.filter(is_counted).collect())?,
        parts(at.live.iter().filter(|coin| is_made(coin)).filter(is_counted).collect())?,
    );
    let ints = &mut walk.store.ints;
    let before: i128 = spent.iter().map(|part| ints.value(part).max(0)).sum();
    // Each new instance takes some coin to exist, and that much buys nothing.
    ints.at_least(
        at.flows().released,
        -hunt.deployment().fee_allowance * (frames.len() * parts.len().saturating_sub(1)) as i128,
    )
    .ok()?;
    let paid_for = parts.len() < 2 || ints.attempt(|ints| ints.at_least(at.flows().released, 0));
    let subsets = (1..1u32 << parts.len().min(5)).map(|subset| {
        parts.iter().enumerate().filter(|(part, _)| subset >> part & 1 == 1).map(|(_, part)| part).sum::<Lin>()
    });
    let after = subsets.rev().find(|sum| {
        (paid_for || ints.allows(|ints| ints.at_least(sum, before + SHOWN)))
            && ints.attempt(|ints| ints.at_least(sum, before + 1))
    })?;
    ints.attempt(|ints| ints.equal(&after, before + SHOWN));
    Some(Grown { walk, before, after, parts })
}

/// Whether a key in the code, which no holder can replace, signs a call, or a key holder calls it by a mint's name.
fn is_issuer(hunt: &Hunt<'_>, walk: &Walk<'_>, frame: &Frame) -> bool {
    let in_code = |key: &crate::solve::Bytes| {
        key.pieces()
            .iter()
            .any(|piece| matches!(&piece.source, Source::Constant(bytes) if Arc::ptr_eq(bytes, &hunt.program().code)))
    };
    let genuine = frame.inputs.iter().all(|input| !input.coin.own || matches!(input.coin.lock, Lock::Key(_)));
    let named = hunt.party.role.is_some() && !frame.signers.is_empty() && name_says(hunt.name(frame.entry()), MINTING);
    let sole_creation = frame.instances() == 1 && !walk.counterfeit;
    genuine && sole_creation && (named || !frame.vouchers.is_empty() || frame.signers.iter().any(in_code))
}

/// Whether the growth is the issuer's, or is the privilege of an instance that has carried a flag since genesis.
fn is_mint(hunt: &Hunt<'_>, opening: &Opening<'_>, field: usize) -> bool {
    if is_issuer(hunt, &opening.at.walk, opening.frame()) {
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
        !calls.is_empty() && calls.iter().all(|at| grow(hunt, at, field).is_none())
    })
}

fn convict(hunt: &Hunt<'_>, grown: Grown<'_>, field: usize) {
    let Grown { walk, before, after, parts } = grown;
    let entry = walk.frame().entry();
    let counterfeit = walk.counterfeit;
    let Some(walk) =
        (!hunt.has_found(Kind::Inflation, entry)).then(|| walk.first(&hunt.effort(), &Walk::conclude)).flatten()
    else {
        return;
    };
    let (program, ints) = (hunt.program(), &walk.store.ints);
    let name = &program.fields[field].name;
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
    let partners = walk.frames.iter().flat_map(|frame| &frame.inputs).filter(|input| input.coin.state().is_some());
    charge.entries.extend(partners.filter_map(|input| input.entry));
    let checks = program.checks_of(entry).map(|check| &program.checks[check]);
    charge.line = checks
        .filter(|check| check.text.contains(name.as_str()))
        .last()
        .map_or(program.entries[entry].line, |check| check.line);
    walk.realise().map(|realised| hunt.convict(realised.plan, charge));
}
