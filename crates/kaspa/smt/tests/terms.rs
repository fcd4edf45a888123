//! Simplified terms against the same expressions computed on plain integers.

use dashu_int::ops::{Abs, DivEuclid, RemEuclid};
use fastrand::Rng;
use fathomline_smt::{Answer, IBig, Model, Range, Session, Solver, Term, all, any, scope};

/// Terms, each with the value that it ought to have.
struct Pool {
    rng: Rng,
    unknowns: Vec<(Term, IBig)>,
    numbers: Vec<(Term, IBig)>,
    truths: Vec<(Term, bool)>,
    divides_by_unknowns: bool,
}

impl Pool {
    fn grown(seed: u64, size: usize, divides_by_unknowns: bool) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut unknowns = Vec::new();
        for _ in 0..4 {
            let size: i128 = [2, 5, 300, 1 << 63, 1 << 126][rng.usize(..5)];
            let (a, b) = (rng.i128(-size..size), rng.i128(-size..size));
            let (least, most) = (a.min(b), a.max(b) + 1);
            unknowns.push(match rng.u8(..8) {
                0 => (Term::within(Range::ANY), IBig::from(a) << rng.usize(..140)),
                1 => (Term::within(Range::NATURAL), IBig::from(a.abs()) << rng.usize(..140)),
                _ => (Term::between(least, most), [least, most, rng.i128(least..most)][rng.usize(..3)].into()),
            });
        }
        let (numbers, truths) = (unknowns.clone(), vec![(Term::flag(), rng.bool()), (Term::flag(), rng.bool())]);
        unknowns.extend(truths.iter().map(|&(flag, truth)| (flag, truth.into())));
        let mut pool = Self { rng, unknowns, numbers, truths, divides_by_unknowns };
        for _ in 0..size {
            let (number, truth) = (pool.new_number(), pool.new_truth());
            pool.numbers.push(number);
            pool.truths.push(truth);
        }
        pool
    }

    fn constant(&mut self) -> IBig {
        (IBig::from(self.rng.i8(-3..=3)) << [0, 0, 0, 8, 63, 126, 127, 200][self.rng.usize(..8)]) + self.rng.i8(-1..=1)
    }

    fn number(&mut self) -> (Term, IBig) {
        let constant = self.constant();
        let at = self.rng.usize(..self.numbers.len() * 3 / 2);
        self.numbers.get(at).cloned().unwrap_or((constant.clone().into(), constant))
    }

    fn truth(&mut self) -> (Term, bool) {
        self.truths[self.rng.usize(..self.truths.len())]
    }

    fn new_number(&mut self) -> (Term, IBig) {
        let ((a, x), (b, y), (condition, holds)) = (self.number(), self.number(), self.truth());
        let by = self.constant().abs() + IBig::ONE;
        let (divisor, by) =
            if self.divides_by_unknowns && y > IBig::ZERO { (b, y.clone()) } else { (by.clone().into(), by) };
        match self.rng.u8(..13) {
            0 => (a + b, x + y),
            1 => (a - b, x - y),
            2 | 3 => (a * b, x * y),
            4 => (-a, -x),
            5 => (a.abs(), x.abs()),
            6 => (a.min(b), x.min(y)),
            7 => (a.max(b), x.max(y)),
            8 => (a.floor_divide(divisor).0, x.div_euclid(by)),
            9 => (a.floor_divide(divisor).1, x.rem_euclid(by).into()),
            10 => (condition.count(), holds.into()),
            11 => (a.given(condition, holds).settled(), x),
            _ => (condition.choose(a, b), if holds { x } else { y }),
        }
    }

    fn new_truth(&mut self) -> (Term, bool) {
        let ((a, x), (b, y)) = (self.number(), self.number());
        let ((p, u), (q, v), (r, w)) = (self.truth(), self.truth(), self.truth());
        let close = &x + self.rng.i8(-1..=1);
        let (b, y) = if self.rng.bool() { (b, y) } else { (close.clone().into(), close) };
        match self.rng.u8(..13) {
            0 => (a.le(b), x <= y),
            1 => (a.lt(b), x < y),
            2 => (a.ge(b), x >= y),
            3 => (a.gt(b), x > y),
            4 => (a.is(b), x == y),
            5 => (a.is_not(b), x != y),
            6 => (a.spans(0, b), IBig::ZERO <= x && x <= y),
            7 => (all([p, !q, r]), u && !v && w),
            8 => (any([p, q, !r]), u || v || !w),
            9 => (p.implies(q), !u || v),
            10 => (p.iff(q), u == v),
            11 => (p.deferred(), u),
            _ => (p.choose(q, r), if u { v } else { w }),
        }
    }

    fn check_values(&self, model: &Model, seed: u64) {
        for (at, (term, value)) in self.numbers.iter().enumerate() {
            assert_eq!(model.value(*term), *value, "seed {seed}, number {at}");
        }
        for (at, (term, truth)) in self.truths.iter().enumerate() {
            assert_eq!(model.holds(*term), *truth, "seed {seed}, truth {at}");
        }
    }
}

#[test]
fn simplifying_keeps_every_value() {
    for seed in 0..2_000 {
        scope(|| {
            let pool = Pool::grown(seed, 30, false);
            pool.check_values(&pool.unknowns.iter().cloned().collect(), seed);
        });
    }
}

#[test]
fn a_range_holds_its_terms_value() {
    for seed in 0..2_000 {
        scope(|| {
            for (term, value) in Pool::grown(seed, 30, true).numbers {
                let range = term.range();
                let above = range.lower_bound().is_none_or(|least| value >= least.into());
                let below = range.upper_bound().is_none_or(|most| value <= most.into());
                assert!(above && below, "seed {seed}: {value} is outside {range:?}");
            }
        });
    }
}

#[test]
fn the_solver_computes_the_same_values() {
    let solver = Solver::find().unwrap();
    for seed in 0..60 {
        scope(|| {
            let (pool, mut session) = (Pool::grown(seed, 10, true), Session::new(&solver));
            pool.unknowns.iter().take(4).for_each(|(unknown, value)| session.assert(unknown.is(value.clone())));
            pool.truths.iter().take(2).for_each(|&(flag, truth)| session.assert(flag.iff(truth.into())));
            let numbers = all(pool.numbers.iter().map(|(term, value)| term.is(value.clone())));
            let right = numbers & all(pool.truths.iter().map(|&(term, truth)| term.iff(truth.into())));
            assert!(matches!(session.check(right), Answer::Sat(_)), "seed {seed}");
            assert!(session.check(!right).is_unsat(), "seed {seed}");
        });
    }
}

#[test]
fn maximising_finds_the_greatest_value() {
    let solver = Solver::find().unwrap();
    for seed in 0..25 {
        scope(|| {
            let (mut rng, mut session) = (Rng::with_seed(seed), Session::new(&solver));
            let size = 1i128 << rng.u32(4..62);
            let (x, step, cap) = (Term::between(-4 * size, 4 * size), rng.i128(1..8), rng.i128(-size..size));
            session.assert(x.le(cap) & x.floor_divide(step).1.is(0));
            let start = session.check(x.le(-3 * size)).model().unwrap();
            let (best, certain) = session.maximise(start, x * 3 + 1, 0);
            assert_eq!((best.int(x), certain), (cap - cap.rem_euclid(step), true), "seed {seed}");
        });
    }
}
