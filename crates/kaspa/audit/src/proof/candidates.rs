//! Guesses at invariants: simple facts that all the states seen so far have in common.

use std::collections::BTreeSet;

use fathomline_contract::{Meaning, Value};
use fathomline_ledger::Unspent;

use super::OpenCall;
use super::fact::{Fact, Summand};
use crate::system::System;
use crate::trace::{Number, instance};

/// Sums are tried over this many numbers at most.
const MOST_SUMMED: usize = 6;
const MOST_NUMBERS: usize = 24;
const MOST_BOUNDS: usize = 12;
const MOST_COUNTED_BITS: u32 = 9;
/// A number that stays below this may stand for a phase.
const FEW: i128 = 6;

struct Samples<'a> {
    coins: Vec<&'a Unspent>,
    /// The numbers that the scripts compare with.
    constants: BTreeSet<i128>,
}

fn value_of(summands: &[Summand], coin: &Unspent) -> i128 {
    let each = summands.iter().map(|(number, factor)| {
        factor * number.map_or(coin.value.into(), |number| i128::from(number.of(instance(coin).1)))
    });
    each.sum()
}

fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

impl Samples<'_> {
    fn values(&self, summands: &[Summand]) -> BTreeSet<i128> {
        self.coins.iter().map(|coin| value_of(summands, coin)).collect()
    }

    fn equality(&self, summands: &[Summand]) -> Option<Fact> {
        let values = self.values(summands);
        values.first().filter(|_| values.len() == 1).map(|value| Fact::Equals(summands.to_vec(), *value))
    }

    /// The tightest few lower bounds among `bounds` that no sample breaks.
    fn at_least(&self, summands: &[Summand], bounds: impl IntoIterator<Item = i128>) -> Vec<Fact> {
        let Some(&least) = self.values(summands).first() else { return Vec::new() };
        let bounds: BTreeSet<i128> = bounds.into_iter().filter(|bound| *bound <= least).collect();
        let chosen =
            bounds.iter().rev().enumerate().filter(|(rank, bound)| *rank < MOST_BOUNDS || (-1..=1).contains(*bound));
        chosen.map(|(_, bound)| Fact::AtLeast(summands.to_vec(), *bound)).collect()
    }

    fn bounds(&self, summands: &[Summand]) -> Vec<Fact> {
        let negated: Vec<Summand> = summands.iter().map(|(number, factor)| (*number, -factor)).collect();
        let ends = |summands: &[Summand]| self.values(summands).first().copied();
        let above = self.at_least(summands, self.constants.iter().copied().chain(ends(summands)));
        [above, self.at_least(&negated, self.constants.iter().map(|constant| -constant).chain(ends(&negated)))].concat()
    }

    fn of_one(&self, number: Number) -> Vec<Fact> {
        let (own, values) = ([(Some(number), 1)], self.values(&[(Some(number), 1)]));
        let offset = values.first().copied().unwrap_or(0);
        let step = values.iter().fold(0, |step, value| gcd(step, value - offset));
        let moduli = self
            .constants
            .iter()
            .copied()
            .chain([step])
            .filter(|modulus| *modulus > FEW && step != 0 && step % modulus == 0);
        let multiples = moduli.collect::<BTreeSet<_>>().into_iter().rev().take(3).map(|modulus| Fact::Multiple {
            number,
            offset: offset % modulus,
            modulus,
        });
        let masks = (1..=32).map(|bits| 1 - (1 << bits)).filter(|_| {
            values.len() > 2 && values.iter().all(|value| (0..1 << 32).contains(value)) && !number.is_flag()
        });
        let masks = self.at_least(
            &[(Some(number), -1)],
            masks.filter(|mask| [-31, -255, -65_535].contains(mask) || *mask == 1 - (1 << 32)),
        );
        self.equality(&own).into_iter().chain(self.bounds(&own)).chain(multiples).chain(masks).collect()
    }

    fn of_two(&self, a: Number, b: Number) -> Vec<Fact> {
        let pair = |first, second| vec![(Some(a), first), (Some(b), second)];
        let mut facts: Vec<Fact> =
            [pair(1, -1), pair(-1, 1)].iter().flat_map(|difference| self.at_least(difference, [0])).collect();
        facts.extend(self.at_least(&pair(-1, -1), self.constants.iter().map(|constant| -constant)).into_iter().take(3));
        facts.extend(self.at_least(&pair(1, 1), [1]));
        // The line through the first sample and one in which the first number differs.
        let point = |coin: &&Unspent| (value_of(&[(Some(a), 1)], coin), value_of(&[(Some(b), 1)], coin));
        let mut points = self.coins.iter().map(point);
        let first = points.next().unwrap_or_default();
        if let Some((x, y)) = points.map(|(x, y)| (x - first.0, y - first.1)).find(|(x, y)| *x != 0 && *y != 0) {
            let divisor = gcd(x, y) * y.signum();
            facts.extend(
                self.equality(&pair(y / divisor, -x / divisor))
                    .filter(|_| x.abs() == gcd(x, y) || y.abs() == gcd(x, y)),
            );
        }
        for (count, mask) in [(a, b), (b, a)] {
            let counts =
                |coin: &&Unspent| i64::from(mask.of(instance(coin).1).count_ones()) == count.of(instance(coin).1);
            let masks = self.values(&[(Some(mask), 1)]);
            let widths = (3..=MOST_COUNTED_BITS)
                .filter(|bits| masks.len() > 2 && masks.iter().all(|mask| (0..1 << bits).contains(mask)));
            facts.extend(
                widths.filter(|_| self.coins.iter().all(counts)).map(|bits| Fact::CountsBits(count, mask, bits)),
            );
        }
        facts
    }

    /// Sums of several numbers that stay the same, and sums that the coin's value covers.
    fn of_sums(&self, numbers: &[Number], amounts: &[Number]) -> Vec<Fact> {
        let subsets = |numbers: &[Number]| {
            let numbers = &numbers[..numbers.len().min(MOST_SUMMED)];
            let subset = |mask: u32| {
                numbers
                    .iter()
                    .enumerate()
                    .filter(|(at, _)| mask >> at & 1 == 1)
                    .map(|(_, number)| (Some(*number), 1))
                    .collect::<Vec<Summand>>()
            };
            (1..1 << numbers.len()).map(subset).collect::<Vec<_>>()
        };
        let mut facts: Vec<Fact> =
            subsets(numbers).iter().filter(|sum| sum.len() > 2).filter_map(|sum| self.equality(sum)).collect();
        for sum in subsets(amounts) {
            let signed = |sign: i128| {
                [(None, 1)].into_iter().chain(sum.iter().map(|summand| (summand.0, sign))).collect::<Vec<_>>()
            };
            let reserves = self
                .constants
                .iter()
                .copied()
                .filter(|constant| *constant >= 1_000_000 && (sum.len() == 1 || sum.len() == amounts.len()));
            facts.extend(self.at_least(&signed(-1), reserves.chain([0, 1])));
            facts.extend([-1, 1].into_iter().filter_map(|sign| self.equality(&signed(sign))));
        }
        facts
    }

    fn only(&self, keep: impl Fn(&Unspent) -> bool) -> Self {
        Self {
            coins: self.coins.iter().copied().filter(|coin| keep(coin)).collect(),
            constants: self.constants.clone(),
        }
    }

    /// What holds of the other numbers while one has a small value.
    fn by_phase(&self, phase: Number, others: &[Number]) -> Vec<Fact> {
        let (own, mut facts) = ([(Some(phase), 1)], Vec::new());
        let values = self.values(&own);
        let is_phase = values.iter().all(|value| value.abs() < FEW);
        let mut cases: Vec<(Fact, Self)> = Vec::new();
        for &value in values.iter().filter(|value| is_phase || **value == 0) {
            cases.push((Fact::Equals(own.to_vec(), value), self.only(|coin| value_of(&own, coin) == value)));
        }
        cases
            .extend((!is_phase).then(|| (Fact::AtLeast(own.to_vec(), 1), self.only(|coin| value_of(&own, coin) >= 1))));
        for (guard, samples) in cases {
            for other in others.iter().filter(|other| **other != phase).map(|other| [(Some(*other), 1)]) {
                let is_new = |fact: &Fact| !matches!(fact, Fact::AtLeast(_, least) if self.values(&other).first() >= Some(least));
                let own = samples.equality(&other).into_iter().chain(samples.at_least(&other, [1])).filter(is_new);
                facts.extend(own.map(|fact| Fact::When(Box::new(guard.clone()), Box::new(fact))));
            }
        }
        facts
    }
}

fn constants(system: &System<'_>, program: usize) -> BTreeSet<i128> {
    system.scope(&[], || {
        let mut constants = BTreeSet::from([-1, 0, 1]);
        for entry in system.entries_of(program) {
            let call = OpenCall::new(&system.scripts(), entry);
            let written =
                call.run().comparisons.iter().filter(|comparison| system.program(program).is_written(comparison.op));
            let offsets = written
                .filter_map(|comparison| i128::try_from((comparison.sides[0] - comparison.sides[1]).linear().1).ok());
            constants.extend(
                offsets
                    .flat_map(|offset| [offset.abs() - 1, offset.abs(), offset.abs() + 1])
                    .filter(|constant| *constant < 1 << 62),
            );
        }
        constants
    })
}

/// Facts that hold of all of `coins`, which are instances of `program`.
pub fn candidates(system: &System<'_>, program: usize, coins: Vec<&Unspent>) -> Vec<Fact> {
    let Some(first) = coins.first().copied() else { return Vec::new() };
    let samples = Samples { coins, constants: constants(system, program) };
    let (mut all, fields) = (Number::all(system, program), &system.program(program).fields);
    all.retain(|number| number.is_flag() || number.is_declared(system));
    let numbers = &all[..all.len().min(MOST_NUMBERS)];
    let moving: Vec<Number> =
        numbers.iter().copied().filter(|number| samples.values(&[(Some(*number), 1)]).len() > 1).collect();
    let wide: Vec<Number> = moving.iter().copied().filter(|number| !number.is_flag()).collect();
    let amounts: Vec<Number> =
        wide.iter().copied().filter(|number| fields[number.field].meaning == Meaning::Amount).collect();

    let mut facts: Vec<Fact> = numbers.iter().flat_map(|number| samples.of_one(*number)).collect();
    for (at, &a) in wide.iter().enumerate() {
        facts.extend(wide[at + 1..].iter().flat_map(|&b| samples.of_two(a, b)));
        let fixed = numbers.iter().filter(|other| {
            !moving.contains(other) && fields[other.field].meaning == fields[a.field].meaning && !other.is_flag()
        });
        facts.extend(
            fixed
                .flat_map(|&b| [[(Some(a), 1), (Some(b), -1)], [(Some(a), -1), (Some(b), 1)]])
                .flat_map(|gap| samples.at_least(&gap, [0])),
        );
    }
    facts.extend(moving.iter().take(MOST_SUMMED).flat_map(|phase| samples.by_phase(*phase, &moving)));
    facts.extend(samples.of_sums(&wide, &amounts));
    facts.extend(
        samples.at_least(&[(None, 1)], samples.constants.iter().copied().filter(|constant| *constant >= 1_000_000)),
    );
    let words =
        instance(first).1.iter().enumerate().filter(|(field, _)| all.iter().all(|number| number.field != *field));
    let is_kept =
        |(field, value): &(usize, &Value)| samples.coins.iter().all(|coin| instance(coin).1[*field] == **value);
    facts.extend(words.filter(is_kept).map(|(field, value)| Fact::Keeps { field, value: value.clone() }));
    let is_one_id = samples.coins.iter().all(|coin| coin.covenant_id == first.covenant_id) && system.frame.binds;
    facts.extend(is_one_id.then(|| Fact::Under(first.covenant_id.to_vec())));
    facts
}
