//! Recognises the state that limits a party: a running total, a count of uses, or the time of the last one.

use std::collections::BTreeSet;

use kaspa_txscript::opcodes::codes::{OpCheckLockTimeVerify, OpTxInputDaaScore, OpTxLockTime};

use super::survey::number;
use crate::contract::{Meaning, Site, decode_number, name_says};
use crate::solve::{Comparison, Lin, Relation};
use crate::walk::{Coin, Flows, Walk};

const PERIODS: &str = "period epoch day week month hour year quarter cycle";
const STAMPS: &str = "last next due";
const STORES: &str = "remaining left allowance credit credits quota";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Each payment uses up its own amount, apart from this much for fees.
    Amount { allowance: i128 },
    /// Each payment uses up at least one.
    Count,
    /// Each payment takes a later time.
    Time,
}

/// The part of one inequality that the state holds: the party's headroom.
#[derive(Clone, Debug)]
pub struct Counter {
    pub mode: Mode,
    weights: Vec<(usize, i128)>,
    balance_weight: i128,
    /// The field that does the counting.
    pub field: usize,
    pub line: usize,
    pub sites: BTreeSet<usize>,
    pub entries: BTreeSet<usize>,
}

impl Counter {
    pub fn headroom(&self, walk: &mut Walk<'_>, coin: &Coin) -> Option<Lin> {
        let terms = self.weights.iter().map(|&(field, weight)| Some(&number(walk, coin, field)? * weight));
        Some(terms.collect::<Option<Vec<Lin>>>()?.into_iter().sum::<Lin>() + &coin.value * self.balance_weight)
    }
}

/// The fields to which a path gives its first successor another value.
fn written(path: &mut Walk<'_>) -> BTreeSet<usize> {
    let frame = path.frames[0].clone();
    let (before, after) =
        (frame.inputs[frame.focus].coin.state(), frame.successors().next().and_then(|coin| coin.state()));
    let pairs = before.zip(after).into_iter().flat_map(|(before, after)| before.iter().zip(after.iter()).enumerate());
    pairs.filter(|(_, (before, after))| !path.store.identical(before, after)).map(|(field, _)| field).collect()
}

pub fn find(paths: &mut [Walk<'_>]) -> Vec<Counter> {
    let anywhere: BTreeSet<usize> = paths.iter_mut().flat_map(written).collect();
    let mut counters: Vec<Counter> = Vec::new();
    for path in
        paths.iter_mut().filter(|path| path.frame().instances() == 1 && path.frame().successors().next().is_some())
    {
        let (frame, here) = (path.frames[0].clone(), written(path));
        let checks = frame
            .seen
            .iter()
            .filter(|seen| matches!(path.deployment.subject().ops[seen.op].site, Some(Site::Require(_))));
        let comparisons: Vec<_> = checks
            .flat_map(|seen| seen.condition.comparisons().into_iter().map(|comparison| (seen.op, comparison)))
            .collect();
        let mut found: Vec<Counter> = comparisons
            .iter()
            .filter_map(|(op, comparison)| recognise(path, *op, comparison, &here, &anywhere))
            .collect();
        // Where a total limits the payments, a period only says when that total starts afresh.
        let metered = found.iter().any(|counter| matches!(counter.mode, Mode::Amount { .. }));
        found.retain(|counter| counter.mode != Mode::Time || !metered || here.contains(&counter.field));
        for counter in found {
            let same = |old: &&mut Counter| {
                old.weights == counter.weights && (old.mode == Mode::Time) == (counter.mode == Mode::Time)
            };
            let Some(old) = counters.iter_mut().find(same) else {
                counters.push(counter);
                continue;
            };
            match (old.mode, counter.mode) {
                (Mode::Count, Mode::Amount { .. }) => (old.mode, old.line) = (counter.mode, counter.line),
                (Mode::Amount { allowance: a }, Mode::Amount { allowance: b }) => {
                    old.mode = Mode::Amount { allowance: a.max(b) }
                }
                _ => {}
            }
            old.sites.extend(counter.sites);
            old.entries.extend(counter.entries);
        }
    }
    counters
}

fn recognise(
    path: &mut Walk<'_>,
    op: usize,
    comparison: &Comparison,
    here: &BTreeSet<usize>,
    anywhere: &BTreeSet<usize>,
) -> Option<Counter> {
    let (frame, deployment) = (path.frames[0].clone(), path.deployment);
    let (program, coin, successor) =
        (deployment.subject(), &frame.inputs[frame.focus].coin, frame.successors().next()?);
    let differs = comparison.relation == Relation::Unequal;
    let slack = comparison.slack().or(differs.then(|| &comparison.left - &comparison.right))?;
    let slack = path.store.ints.simplify(&slack).reduced();
    let weight = |lin: Lin| lin.vars().next().map(|var| slack.factor(var)).filter(|&weight| weight != 0);
    let fields = (0..program.fields.len()).filter(|&field| program.fields[field].is_int());
    let weights: Vec<(usize, i128)> =
        fields.filter_map(|field| Some((field, weight(number(path, coin, field)?)?))).collect();
    let genesis = program.genesis();
    let (is_zero, says) = (
        |field: usize| decode_number(&genesis[field]) == 0,
        |field: usize, words| name_says(&program.fields[field].name, words),
    );
    let counter = |mode, field| Counter {
        mode,
        weights: weights.clone(),
        balance_weight: weight(coin.value.clone()).unwrap_or_default().max(0),
        field,
        line: program.ops[op].line,
        sites: [op].into(),
        entries: [frame.entry()].into(),
    };

    let is_lock = program.ops[op].code == OpCheckLockTimeVerify;
    let has_lock = program.uses(frame.entry(), &[OpCheckLockTimeVerify, OpTxLockTime]);
    let reads_lock = frame.lock_time.as_ref().is_some_and(|lock| weight(lock.clone()).is_some());
    let strict = is_lock
        || reads_lock
        || differs
        || slack.constant < 0
        || weights.iter().filter(|(_, weight)| *weight < 0).count() > 1;
    let stamp = weights.iter().find(|&&(field, weight)| {
        let timely = is_lock || reads_lock || program.fields[field].meaning == Meaning::Time || says(field, PERIODS);
        (weight < 0 || differs)
            && timely
            && (here.contains(&field) || says(field, STAMPS) || is_zero(field) && !anywhere.contains(&field))
    });
    let tally = weights.iter().find(|&&(field, weight)| {
        here.contains(&field) || if weight < 0 { is_zero(field) } else { says(field, STORES) && weights.len() == 1 }
    });

    if let Some(&(field, _)) = tally.filter(|_| !differs && !is_lock) {
        let blank = counter(Mode::Count, field);
        let (before, after) = (blank.headroom(path, coin)?, blank.headroom(path, successor)?);
        let (ints, released) = (&path.store.ints, Flows::of(&path.frames).released);
        let (asked, charged) = (ints.simplify(&(&before - &slack)), ints.simplify(&(&before - &after)));
        let uncharged = |charge: &Lin| {
            Some(ints.greatest(&(&released - charge))).filter(|&rest| rest < deployment.large(deployment.balance))
        };
        if asked.terms.is_empty() {
            let counts = charged.as_constant().is_some_and(|step| step > 0)
                || !anywhere.contains(&field) && program.fields[field].meaning != Meaning::Time;
            if counts {
                return Some(blank);
            }
        } else {
            let asked = &asked - asked.constant;
            let by_time = (has_lock
                && stamp.is_none_or(|_| !strict)
                && charged.terms.is_empty()
                && program.fields[field].meaning == Meaning::Amount)
                .then_some(deployment.fee_allowance);
            let pays = |charge: &Lin| {
                !charge.terms.is_empty() && ints.allows(|ints| ints.at_least(charge, deployment.fee_allowance))
            };
            let allowance =
                [&asked, &charged].into_iter().filter(|charge| pays(charge)).filter_map(uncharged).min().or(by_time);
            if let Some(allowance) = allowance.filter(|_| {
                program.fields[field].meaning == Meaning::Amount
                    || stamp.is_none() && !says(field, PERIODS) && program.fields[field].meaning != Meaning::Time
                    || weights.iter().any(|weight| weight.1.abs() > 1)
            }) {
                return Some(counter(Mode::Amount { allowance: allowance.max(0) }, field));
            }
        }
    }
    // Without a lock, the age of the coin may be what proves that the claimed periods have passed.
    let by_age = !has_lock && program.uses(frame.entry(), &[OpTxInputDaaScore]);
    stamp.filter(|_| strict && !by_age).map(|&(field, _)| counter(Mode::Time, field))
}
