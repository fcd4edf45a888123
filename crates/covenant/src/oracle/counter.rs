//! Recognises the state that limits a party: a running total, a count of uses, or the time of the last one.

use std::collections::BTreeSet;

use kaspa_txscript::opcodes::codes::{OpCheckLockTimeVerify, OpTxInputDaaScore, OpTxLockTime};

use super::survey::number;
use crate::contract::{Meaning, Site, decode_number, name_says};
use crate::deployment::KAS;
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
    /// Each payment takes a later time. Unless `strict`, the script lets the same one be claimed again.
    Time { strict: bool },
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
    pub fn is_stamp(&self) -> bool {
        matches!(self.mode, Mode::Time { .. })
    }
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
        let program = path.deployment.subject();
        for seen in frame.seen.iter().filter(|seen| matches!(program.ops[seen.op].site, Some(Site::Require(_)))) {
            for comparison in seen.condition.comparisons() {
                let inequality = Inequality::of(path, seen.op, &comparison, &here, &anywhere);
                inequality
                    .and_then(|found| found.as_tally(path).or_else(|| found.as_stamp(path)))
                    .into_iter()
                    .for_each(|counter| add(&mut counters, counter));
            }
        }
    }
    // Where a total limits the payments, a period that may be claimed again only says when that total starts afresh.
    let totals = counters.iter().filter(|counter| !matches!(counter.mode, Mode::Time { .. }));
    let metered: BTreeSet<usize> = totals.flat_map(|counter| counter.entries.clone()).collect();
    counters.retain(|counter| counter.mode != Mode::Time { strict: false } || counter.entries.is_disjoint(&metered));
    counters
}

fn add(counters: &mut Vec<Counter>, counter: Counter) {
    let same = |old: &&mut Counter| old.weights == counter.weights && old.is_stamp() == counter.is_stamp();
    let Some(old) = counters.iter_mut().find(same) else { return counters.push(counter) };
    match (old.mode, counter.mode) {
        (Mode::Count, Mode::Amount { .. }) => (old.mode, old.line) = (counter.mode, counter.line),
        (Mode::Amount { allowance: a }, Mode::Amount { allowance: b }) => {
            old.mode = Mode::Amount { allowance: a.max(b) }
        }
        (Mode::Time { strict: false }, Mode::Time { .. }) => old.mode = counter.mode,
        _ => {}
    }
    old.sites.extend(counter.sites);
    old.entries.extend(counter.entries);
}

/// One comparison on one path, as a term that must not be negative (or, if `differs`, not zero).
struct Inequality<'i> {
    op: usize,
    slack: Lin,
    differs: bool,
    weights: Vec<(usize, i128)>,
    /// The fields that this path writes, and that any does.
    here: &'i BTreeSet<usize>,
    anywhere: &'i BTreeSet<usize>,
}

fn says(path: &Walk<'_>, field: usize, words: &str) -> bool {
    name_says(&path.deployment.subject().fields[field].name, words)
}

fn starts_at_zero(path: &Walk<'_>, field: usize) -> bool {
    decode_number(&path.deployment.subject().genesis()[field]) == 0
}

impl<'i> Inequality<'i> {
    fn of(
        path: &mut Walk<'_>,
        op: usize,
        comparison: &Comparison,
        here: &'i BTreeSet<usize>,
        anywhere: &'i BTreeSet<usize>,
    ) -> Option<Self> {
        let (frame, fields) = (path.frames[0].clone(), &path.deployment.subject().fields);
        let differs = comparison.relation == Relation::Unequal;
        let slack = comparison.slack().or(differs.then(|| &comparison.left - &comparison.right))?;
        let mut found = Self {
            op,
            slack: path.store.ints.simplify(&slack).reduced(),
            differs,
            weights: Vec::new(),
            here,
            anywhere,
        };
        let numbers = (0..fields.len()).filter(|&field| fields[field].is_int());
        found.weights = numbers
            .filter_map(|field| Some((field, found.weight(&number(path, &frame.inputs[frame.focus].coin, field)?)?)))
            .collect();
        Some(found)
    }

    fn weight(&self, unknown: &Lin) -> Option<i128> {
        unknown.vars().next().map(|var| self.slack.factor(var)).filter(|&weight| weight != 0)
    }

    fn counter(&self, path: &Walk<'_>, mode: Mode, field: usize) -> Counter {
        let frame = path.frame();
        Counter {
            mode,
            weights: self.weights.clone(),
            balance_weight: self.weight(&frame.inputs[frame.focus].coin.value).unwrap_or_default().max(0),
            field,
            line: path.deployment.subject().ops[self.op].line,
            sites: [self.op].into(),
            entries: [frame.entry()].into(),
        }
    }

    fn is_lock(&self, path: &Walk<'_>) -> bool {
        path.frame().lock_time.as_ref().is_some_and(|lock| self.weight(lock).is_some())
            || path.deployment.subject().ops[self.op].code == OpCheckLockTimeVerify
    }

    /// A running total or a count: a field that this path writes, or one that looks as if it should.
    fn as_tally(&self, path: &mut Walk<'_>) -> Option<Counter> {
        let (frame, deployment) = (path.frames[0].clone(), path.deployment);
        let forgotten = |field, weight| {
            if weight < 0 { starts_at_zero(path, field) } else { says(path, field, STORES) && self.weights.len() == 1 }
        };
        let &(field, _) =
            self.weights.iter().find(|&&(field, weight)| self.here.contains(&field) || forgotten(field, weight))?;
        if self.differs || deployment.subject().ops[self.op].code == OpCheckLockTimeVerify {
            return None;
        }
        let (counter, meaning) = (self.counter(path, Mode::Count, field), &deployment.subject().fields[field].meaning);
        let (before, after) = (
            counter.headroom(path, &frame.inputs[frame.focus].coin)?,
            counter.headroom(path, frame.successors().next()?)?,
        );
        let (ints, released, fee) = (&path.store.ints, Flows::of(&path.frames).released, deployment.fee_allowance);
        let (asked, charged) = (ints.simplify(&(&before - &self.slack)), ints.simplify(&(&before - &after)));
        let is_time = *meaning == Meaning::Time || *meaning != Meaning::Amount && says(path, field, PERIODS);
        if asked.terms.is_empty() {
            let counts =
                charged.as_constant().is_some_and(|step| step > 0) || !self.anywhere.contains(&field) && !is_time;
            return counts.then_some(counter);
        }
        // The allowance is what a call can release beyond its charge.
        let asked = &asked - asked.constant;
        let charges = [&asked, &charged]
            .into_iter()
            .filter(|charge| !charge.terms.is_empty() && ints.allows(|ints| ints.at_least(*charge, fee)));
        let measured = charges
            .map(|charge| ints.greatest(&(&released - charge)))
            .min()
            .filter(|&rest| rest < deployment.large(deployment.balance));
        let winds_back = ints.allows(|ints| ints.at_least(&released, fee).and_then(|()| ints.at_most(&charged, 0)));
        let allowance = match measured {
            Some(rest) if rest < i128::from(KAS / 2) || !deployment.names_fee && !winds_back => rest.max(0),
            Some(_) if *meaning == Meaning::Amount => 2 * fee,
            None if *meaning == Meaning::Amount && winds_back => 2 * fee,
            _ => return None,
        };
        let pays = ints.allows(|ints| ints.at_least(&released, allowance + fee));
        let is_rate = self.weights.iter().any(|weight| weight.1.abs() > 1);
        (pays && (!is_time || is_rate)).then_some(Counter { mode: Mode::Amount { allowance }, ..counter })
    }

    /// The time or the period of the last payment, which the next one must lie beyond.
    fn as_stamp(&self, path: &Walk<'_>) -> Option<Counter> {
        let (program, frame, is_lock) = (path.deployment.subject(), path.frame(), self.is_lock(path));
        let locks = frame
            .seen
            .iter()
            .filter(|seen| program.ops[seen.op].code == OpCheckLockTimeVerify)
            .flat_map(|seen| seen.condition.comparisons());
        let in_periods = { locks }.any(|lock| {
            path.store
                .ints
                .simplify(&lock.right)
                .terms
                .iter()
                .any(|&(var, factor)| factor > 1 && self.slack.factor(var) != 0)
        });
        let &(field, _) = self.weights.iter().find(|&&(field, weight)| {
            let timely =
                is_lock || in_periods || program.fields[field].meaning == Meaning::Time || says(path, field, PERIODS);
            let moves = self.here.contains(&field)
                || says(path, field, STAMPS)
                || starts_at_zero(path, field) && !self.anywhere.contains(&field);
            (weight < 0 || self.differs) && timely && moves
        })?;
        let strict = is_lock
            || self.differs
            || self.slack.constant < 0
            || self.weights.iter().filter(|(_, weight)| *weight < 0).count() > 1;
        // Without a lock, the age of the coin may be what proves that the claimed periods have passed.
        let by_age = !program.uses(frame.entry(), &[OpCheckLockTimeVerify, OpTxLockTime])
            && program.uses(frame.entry(), &[OpTxInputDaaScore]);
        (!by_age && (strict || in_periods || says(path, field, PERIODS)))
            .then(|| self.counter(path, Mode::Time { strict }, field))
    }
}
