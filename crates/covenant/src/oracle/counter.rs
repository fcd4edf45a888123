//! Recognises the state that limits a party: a running total, a count of uses, or the time of the last one.

use std::collections::BTreeSet;
use std::ops::Range;

use kaspa_txscript::opcodes::codes::{OpCheckLockTimeVerify, OpTxInputDaaScore, OpTxLockTime};

use super::survey::number;
use crate::contract::{Check, Element, Meaning, Site, decode_number, name_says};
use crate::deployment::KAS;
use crate::solve::{Comparison, Ints, Lin, Relation};
use crate::walk::{Coin, Flows, Seen, Walk};

const PERIODS: &str = "period epoch day week month hour year quarter cycle";
const STAMPS: &str = "last next due";
const DONE: &str = "claimed used paid redeemed withdrawn taken done spent";
const STORES: &str = "remaining left allowance credit credits quota";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Each payment uses up its own amount, apart from this much for fees.
    Amount { allowance: i128 },
    /// Each payment uses up at least one.
    Count,
    /// Each payment takes a later time. Unless `strict`, the script lets the same one be claimed again.
    Time { strict: bool },
    /// Each payment leaves a mark that is not understood, so the state must never come round again.
    Mark,
}

/// How much a number in the state counts. It fills its field, or is these bytes of it.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Weight {
    field: usize,
    within: Option<Range<usize>>,
    factor: i128,
}

impl Weight {
    fn of(&self, walk: &mut Walk<'_>, coin: &Coin) -> Option<Lin> {
        let Some(within) = &self.within else { return Some(&number(walk, coin, self.field)? * self.factor) };
        let (bytes, mut value) = (walk.store.resolve(&coin.state()?[self.field]).slice(within.start, within.end), None);
        walk.store.attempt(|store| store.number(&bytes).map(|number| value = Some(&number * self.factor)));
        value
    }
}

/// The part of one inequality that the state holds: the party's headroom.
#[derive(Clone, Debug)]
pub struct Counter {
    pub mode: Mode,
    weights: Vec<Weight>,
    balance_weight: i128,
    /// What the inequality allows beyond the headroom.
    pub constant: i128,
    /// The field that does the counting.
    pub field: usize,
    pub line: usize,
    pub sites: BTreeSet<usize>,
    pub entries: BTreeSet<usize>,
    /// The entrypoints on some path of which it may give way.
    pub risers: BTreeSet<usize>,
    /// The entrypoints that can leave more headroom in several instances than there was in one.
    pub forks: BTreeSet<usize>,
    /// Its field is named for a period.
    is_period: bool,
    /// Some path records less than it asks for and pays, which no passing of time excuses.
    pub is_careless: bool,
}

impl Counter {
    /// How far a claimed time may advance and still count as the same. A period that lasts one tick is no period,
    /// though a stream may well pay by the tick.
    pub fn creep(&self) -> i128 {
        i128::from(!self.is_stamp() && self.mode != Mode::Mark || self.is_period)
    }
    fn may_rise(&self, path: &mut Walk<'_>) -> Option<bool> {
        let frame = path.frames[0].clone();
        let gain =
            self.headroom(path, frame.successors().next()?)? - self.headroom(path, &frame.inputs[frame.focus].coin)?;
        let Mode::Amount { allowance } = self.mode else { return Some(true) };
        Some(path.store.ints.allows(|ints| ints.at_least(gain + Flows::of(&path.frames).released, allowance + 1)))
    }

    fn multiplies(&self, path: &mut Walk<'_>) -> Option<bool> {
        let frame = path.frames[0].clone();
        let parts = frame
            .successors()
            .map(|coin| Some(self.headroom(path, coin)? + self.constant))
            .collect::<Option<Vec<Lin>>>()?;
        let before = self.headroom(path, &frame.inputs[frame.focus].coin)? + self.constant;
        let is_fork = parts.len() > frame.instances() && !self.is_stamp();
        Some(is_fork && path.store.ints.allows(|ints| ints.at_least(parts.iter().sum::<Lin>(), before + 1)))
    }

    pub fn is_stamp(&self) -> bool {
        matches!(self.mode, Mode::Time { .. })
    }
    pub fn headroom(&self, walk: &mut Walk<'_>, coin: &Coin) -> Option<Lin> {
        let terms = self.weights.iter().map(|weight| weight.of(walk, coin));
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
        flags(path, &anywhere).into_iter().for_each(|counter| add(&mut counters, counter));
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
    for path in paths.iter_mut() {
        let is_understood = |mark: &Counter| {
            counters.iter().any(|old| old.field == mark.field && old.entries.is_superset(&mark.entries))
        };
        counters.extend(marks(path).into_iter().filter(|mark| !is_understood(mark)).collect::<Vec<_>>());
    }
    for counter in &mut counters {
        counter.forks =
            paths.iter_mut().filter_map(|path| counter.multiplies(path)?.then(|| path.frame().entry())).collect();
        counter.risers =
            paths.iter_mut().filter_map(|path| counter.may_rise(path)?.then(|| path.frame().entry())).collect();
    }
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
    old.is_careless |= counter.is_careless;
    old.sites.extend(counter.sites);
    old.entries.extend(counter.entries);
}

/// One comparison on one path, as a term that must not be negative (or, if `differs`, not zero).
struct Inequality<'i> {
    op: usize,
    slack: Lin,
    differs: bool,
    weights: Vec<Weight>,
    /// The fields that this path writes, and that any does.
    here: &'i BTreeSet<usize>,
    anywhere: &'i BTreeSet<usize>,
}

fn says(path: &Walk<'_>, field: usize, words: &str) -> bool {
    name_says(&path.deployment.subject().fields[field].name, words)
}

/// How much more a call can release for each further unit of `charge`, where a counter counts things and not sompi.
fn price(ints: &Ints, released: &Lin, charge: &Lin) -> i128 {
    let mut positive = ints.clone();
    let least = positive.at_least(charge, 1).map_or(1, |()| positive.minimise(charge));
    let most = |units: i128| {
        let mut ints = ints.clone();
        ints.equal(charge, units).ok().map(|()| ints.greatest(released))
    };
    most(least + 1).zip(most(least)).map_or(1, |(more, less)| more - less).max(1)
}

/// A flag that allows a payment at genesis, and that the payment turns.
fn flags(path: &mut Walk<'_>, anywhere: &BTreeSet<usize>) -> Vec<Counter> {
    let (frame, program) = (path.frames[0].clone(), path.deployment.subject());
    let each = (0..program.fields.len()).filter_map(|field| {
        let (before, after) =
            (number(path, &frame.inputs[frame.focus].coin, field)?, number(path, frame.successors().next()?, field)?);
        let (var, was, is) =
            (before.vars().next()?, path.store.ints.constant(&before)?, path.store.ints.constant(&after)?);
        let forgotten = !anywhere.contains(&field) && was == 0 && says(path, field, DONE);
        let tests =
            |seen: &&Seen| seen.condition.mentions(var) && matches!(program.ops[seen.op].site, Some(Site::Require(_)));
        let op = frame
            .seen
            .iter()
            .find(tests)
            .filter(|_| (is != was || forgotten) && was == i128::from(decode_number(&program.genesis()[field])))?
            .op;
        let weights = vec![Weight { field, within: None, factor: if is < was { 1 } else { -1 } }];
        let inequality = Inequality { op, slack: Lin::default(), differs: false, weights, here: anywhere, anywhere };
        Some(inequality.counter(path, Mode::Count, field))
    });
    each.collect()
}

/// The small fields that a path writes and that one of its entrypoint's checks tests, such as a bitmap of claims.
fn marks(path: &mut Walk<'_>) -> Vec<Counter> {
    let (here, program) = (written(path), path.deployment.subject());
    let each = here.iter().filter(|&&field| program.field_data[field].len() <= 8).filter_map(|&field| {
        let tests = |check: &&Check| {
            check.names(&program.fields[field].name)
                && check.text.contains(['&', '%', '/', '['])
                && check.text.contains("==")
        };
        let op =
            *program.checks_of(path.frame().entry()).map(|check| &program.checks[check]).find(tests)?.sites.first()?;
        let inequality =
            Inequality { op, slack: Lin::default(), differs: false, weights: Vec::new(), here: &here, anywhere: &here };
        Some(inequality.counter(path, Mode::Mark, field))
    });
    each.collect()
}

fn starts_at_zero(path: &Walk<'_>, field: usize) -> bool {
    path.deployment.subject().genesis()[field].iter().all(|&byte| byte == 0)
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
        for (field, value) in frame.inputs[frame.focus].coin.state()?.iter().enumerate() {
            let mut at = 0;
            for piece in path.store.resolve(value).pieces() {
                let within = (!fields[field].is_int()).then_some(at..at + piece.len);
                let factor = piece
                    .number()
                    .filter(|_| fields[field].element != Element::Bool)
                    .and_then(|number| found.weight(&number.value));
                found.weights.extend(factor.map(|factor| Weight { field, within, factor }));
                at += piece.len;
            }
        }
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
            constant: self.slack.constant,
            field,
            line: path.deployment.subject().ops[self.op].line,
            sites: [self.op].into(),
            entries: [frame.entry()].into(),
            is_period: says(path, field, PERIODS),
            is_careless: false,
            risers: BTreeSet::new(),
            forks: BTreeSet::new(),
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
        let field = self
            .weights
            .iter()
            .find(|weight| self.here.contains(&weight.field) || forgotten(weight.field, weight.factor))?
            .field;
        // A floor under an output that ignores the input is no limit on what leaves.
        let is_floor = frame.seats.iter().any(|seat| self.weight(&seat.value) > Some(0))
            && self.weight(&frame.inputs[frame.focus].coin.value).is_none();
        if self.differs || is_floor || deployment.subject().ops[self.op].code == OpCheckLockTimeVerify {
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
        if let (true, Some(step)) = (asked.terms.is_empty(), charged.as_constant()) {
            return (step > 0 || !self.anywhere.contains(&field) && !is_time).then_some(counter);
        }
        let asked = &asked - asked.constant;
        let price =
            if is_time { 1 } else { price(ints, &released, if charged.terms.is_empty() { &asked } else { &charged }) };
        let (asked, charged) = (&asked * price, &charged * price);
        let counter = Counter {
            weights: self
                .weights
                .iter()
                .map(|weight| Weight { factor: weight.factor * price, ..weight.clone() })
                .collect(),
            constant: counter.constant * price,
            ..counter
        };
        let is_money = *meaning == Meaning::Amount || price > 1;
        // The allowance is what a call can release beyond its charge.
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
            Some(_) if is_money => 2 * fee,
            None if is_money && winds_back => 2 * fee,
            _ => return None,
        };
        let pays = ints.allows(|ints| ints.at_least(&released, allowance + fee));
        let unrecorded = |ints: &mut Ints| {
            ints.at_least(&asked - &charged, fee).and_then(|()| ints.at_least(&released - &charged, allowance + fee))
        };
        let is_careless = charged.as_constant().is_some_and(|step| step > 0) && ints.allows(unrecorded);
        let is_rate = self.weights.iter().any(|weight| weight.factor.abs() > 1);
        (pays && (!is_time || is_rate)).then_some(Counter { mode: Mode::Amount { allowance }, is_careless, ..counter })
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
        let &Weight { field, .. } = self.weights.iter().find(|&&Weight { field, factor: weight, .. }| {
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
            || self.weights.iter().filter(|weight| weight.factor < 0).count() > 1;
        // Without a lock, the age of the coin may be what proves that the claimed periods have passed.
        let by_age = !program.uses(frame.entry(), &[OpCheckLockTimeVerify, OpTxLockTime])
            && program.uses(frame.entry(), &[OpTxInputDaaScore]);
        (!by_age && (strict || in_periods || says(path, field, PERIODS)))
            .then(|| self.counter(path, Mode::Time { strict }, field))
    }
}
