//! Integer terms. Sums are kept in one normal form, so that offsets cancel without a solver.

use std::ops::{Add, Mul, Neg, Sub};

use dashu_int::IBig;
use dashu_int::ops::{Abs, DivEuclid, Gcd, RemEuclid};

use foldhash::HashMap;

use crate::arena::{ARENA, Node};
use crate::{Range, Term};

type Parts = Vec<(Term, IBig)>;

macro_rules! constants {
    ($($kind:ty),*) => {$(
        impl From<$kind> for Term {
            fn from(value: $kind) -> Self {
                let value = IBig::from(value);
                let range = Range::of(&value);
                Term::make(Node::Int(value), Some(range))
            }
        }
    )*};
}
constants!(i32, u32, i64, u64, usize, i128, IBig);

impl Term {
    /// It as terms with coefficients, and a constant.
    pub fn linear(self) -> (Parts, IBig) {
        match &*self.node() {
            Node::Int(value) => (Vec::new(), value.clone()),
            Node::Sum(parts, constant) => (parts.clone(), constant.clone()),
            _ => (vec![(self, IBig::ONE)], IBig::ZERO),
        }
    }

    fn of_parts(mut parts: Parts, constant: IBig) -> Self {
        parts.sort_by_key(|part| part.0.0);
        parts.dedup_by(|later, first| {
            let same = later.0 == first.0;
            if same {
                first.1 += &later.1;
            }
            same
        });
        parts.retain(|part| !part.1.is_zero());
        match &parts[..] {
            [] => constant.into(),
            [(only, factor)] if factor.is_one() && constant.is_zero() => *only,
            _ => {
                let scaled = parts.iter().map(|(term, factor)| term.range().times(Range::of(factor)));
                let range = scaled.fold(Range::of(&constant), Range::plus);
                Self::make(Node::Sum(parts, constant), Some(range))
            }
        }
    }

    fn scaled(self, by: &IBig) -> Self {
        let (parts, constant) = self.linear();
        Self::of_parts(parts.into_iter().map(|(term, factor)| (term, factor * by)).collect(), constant * by)
    }

    /// The greatest number that divides the difference of any two of its values, as far as its form shows.
    pub fn stride(self) -> IBig {
        let parts = self.linear().0.into_iter();
        parts.map(|part| part.1.abs()).reduce(|a, b| a.gcd(b).into()).unwrap_or(IBig::ONE)
    }

    /// Its arms, if it is a constant plus a multiple of a choice among a few constants.
    fn few_valued(self) -> Option<(Term, Term, Term)> {
        const MOST_CHOICES: usize = 16;
        let (parts, constant) = self.linear();
        let [(only, factor)] = &parts[..] else { return None };
        let Node::Choice(condition, a, b) = *only.node() else { return None };
        let (mut open, mut choices) = (vec![a, b], 1);
        while let Some(arm) = open.pop() {
            match *arm.node() {
                Node::Int(_) => {}
                Node::Choice(_, a, b) if choices < MOST_CHOICES => (choices, _) = (choices + 1, open.extend([a, b])),
                _ => return None,
            }
        }
        let arm = |arm: Term| arm.scaled(factor) + constant.clone();
        Some((condition, arm(a), arm(b)))
    }

    /// The values that it can have, if its form shows them to be few.
    fn values(self) -> Option<Vec<Term>> {
        const MOST_VALUES: usize = 64;
        fn of(term: Term, known: &mut HashMap<Term, Vec<Term>>) -> Option<Vec<Term>> {
            if let Some(values) = known.get(&term) {
                return Some(values.clone());
            }
            let values = match &*term.node() {
                Node::Int(_) => vec![term],
                Node::Choice(_, a, b) => Term::unique([of(*a, known)?, of(*b, known)?].concat()),
                Node::Sum(parts, constant) if let [(only, factor)] = &parts[..] => {
                    of(*only, known)?.into_iter().map(|value| value.scaled(factor) + constant.clone()).collect()
                }
                _ => return None,
            };
            known.insert(term, values.clone());
            (values.len() <= MOST_VALUES).then_some(values)
        }
        of(self, &mut HashMap::default())
    }

    /// The same value wherever `condition` is `truth`, with the choices that it settles made.
    pub fn given(self, condition: Term, truth: bool) -> Self {
        let (parts, constant) = self.linear();
        let settled = parts.into_iter().map(|(term, factor)| match *term.node() {
            Node::Choice(own, a, b) if own == condition || own == !condition => {
                if (own == condition) == truth { a } else { b }.given(condition, truth).scaled(&factor)
            }
            _ => term.scaled(&factor),
        });
        settled.sum::<Term>() + constant
    }

    /// The same sum, without its first choice if that makes no difference to it.
    pub fn settled(self) -> Self {
        let condition = |part: &(Term, IBig)| if let Node::Choice(own, ..) = *part.0.node() { Some(own) } else { None };
        let cases =
            self.linear().0.iter().find_map(condition).map(|own| [true, false].map(|truth| self.given(own, truth)));
        cases.filter(|[one, other]| one == other).map_or(self, |[both, _]| both)
    }

    /// The quotient rounded down and the remainder, by a `divisor` that is positive.
    pub fn floor_divide(self, divisor: impl Into<Term>) -> (Term, Term) {
        let divisor = divisor.into();
        let Some(by) = divisor.constant() else { return self.divide_by_unknown(divisor) };
        let (parts, constant) = self.linear();
        let (whole, rest): (Parts, Parts) = parts.into_iter().partition(|part| (&part.1 % &by).is_zero());
        let whole = Self::of_parts(whole.into_iter().map(|(term, factor)| (term, factor / &by)).collect(), IBig::ZERO);
        let rest = Self::of_parts(rest, constant);
        if let Some(value) = rest.constant() {
            return (whole + (&value).div_euclid(&by), IBig::from(value.rem_euclid(&by)).into());
        }
        let range = rest.range().over(divisor.range());
        if range.width() == 1 && divisor.range().upper_bound().is_some() {
            return (whole + range.least, rest - divisor * range.least);
        }
        let below = Range::new(0, (divisor - 1).range().most);
        (
            whole + Self::make(Node::Quotient(rest, by.clone()), Some(range)),
            Self::make(Node::Remainder(rest, by), Some(below)),
        )
    }

    /// Solvers do better with the defining product than with their own division.
    fn divide_by_unknown(self, divisor: Term) -> (Term, Term) {
        if let Some(known) = ARENA.with_borrow(|arena| arena.divisions.get(&(self, divisor)).copied()) {
            return known;
        }
        if let Some(values) = divisor.values() {
            let each = values
                .into_iter()
                .filter(|value| value.gt(0) == Term::TRUE)
                .map(|value| (divisor.is(value), self.floor_divide(value)));
            return each
                .fold((0.into(), 0.into()), |rest, (is, own)| (is.choose(own.0, rest.0), is.choose(own.1, rest.1)));
        }
        let positive = Range::new(divisor.range().least.max(1), divisor.range().most.max(1));
        let quotient = Term::within(self.range().over(positive).hull(Range::new(0, 1)));
        let remainder = Term::within(Range::new(0, positive.most));
        let definition = divisor.gt(0).implies(self.is(quotient * divisor + remainder) & remainder.lt(divisor));
        [quotient, remainder].into_iter().for_each(|unknown| unknown.axiom(definition));
        ARENA.with_borrow_mut(|arena| {
            arena.divisions.insert((self, divisor), (quotient, remainder));
            arena.operands.extend([(quotient, [self, divisor]), (remainder, [self, divisor])]);
        });
        (quotient, remainder)
    }

    pub fn abs(self) -> Self {
        let Range { least, most } = self.range();
        self.ge(0).choose_within(self, -self, Range::new(0, most.max(-least)))
    }

    pub fn min(self, other: impl Into<Term>) -> Self {
        let other = other.into();
        let (a, b) = (self.range(), other.range());
        self.le(other).choose_within(self, other, Range::new(a.least.min(b.least), a.most.min(b.most)))
    }

    pub fn max(self, other: impl Into<Term>) -> Self {
        let other = other.into();
        let (a, b) = (self.range(), other.range());
        self.ge(other).choose_within(self, other, Range::new(a.least.max(b.least), a.most.max(b.most)))
    }

    pub fn le(self, other: impl Into<Term>) -> Self {
        let difference = self - other.into();
        let Range { least, most } = difference.range();
        if most <= 0 || least > 0 {
            return (most <= 0).into();
        }
        if let Some((condition, a, b)) = difference.few_valued() {
            return condition.choose(a.le(0), b.le(0));
        }
        // One atom serves a comparison and its opposite.
        match difference.linear().0[0].1 < IBig::ZERO {
            true => !Self::make(Node::AtMostZero(-difference + 1), None),
            false => Self::make(Node::AtMostZero(difference), None),
        }
    }

    pub fn lt(self, other: impl Into<Term>) -> Self {
        !other.into().le(self)
    }

    pub fn ge(self, other: impl Into<Term>) -> Self {
        other.into().le(self)
    }

    pub fn gt(self, other: impl Into<Term>) -> Self {
        !self.le(other)
    }

    pub fn is(self, other: impl Into<Term>) -> Self {
        let difference = self - other.into();
        let (Range { least, most }, (parts, constant)) = (difference.range(), difference.linear());
        if parts.is_empty() || least > 0 || most < 0 || !(&constant % difference.stride()).is_zero() {
            return (parts.is_empty() && constant.is_zero()).into();
        }
        if let Some((condition, a, b)) = difference.few_valued() {
            return condition.choose(a.is(0), b.is(0));
        }
        Self::make(Node::IsZero(if parts[0].1 < IBig::ZERO { -difference } else { difference }), None)
    }

    pub fn is_not(self, other: impl Into<Term>) -> Self {
        !self.is(other)
    }

    /// Whether it lies from `least` to `most`, both included.
    pub fn spans(self, least: impl Into<Term>, most: impl Into<Term>) -> Self {
        self.ge(least) & self.le(most)
    }
}

impl<T: Into<Term>> Add<T> for Term {
    type Output = Term;

    fn add(self, other: T) -> Term {
        [self, other.into()].into_iter().sum()
    }
}

impl std::iter::Sum for Term {
    fn sum<I: Iterator<Item = Term>>(terms: I) -> Term {
        let (mut parts, mut constant) = (Parts::new(), IBig::ZERO);
        for (more, offset) in terms.map(Term::linear) {
            parts.extend(more);
            constant += offset;
        }
        Term::of_parts(parts, constant)
    }
}

impl Neg for Term {
    type Output = Term;

    fn neg(self) -> Term {
        self.scaled(&IBig::NEG_ONE)
    }
}

impl<T: Into<Term>> Sub<T> for Term {
    type Output = Term;

    fn sub(self, other: T) -> Term {
        [self, -other.into()].into_iter().sum()
    }
}

impl<T: Into<Term>> Mul<T> for Term {
    type Output = Term;

    fn mul(self, other: T) -> Term {
        let other = other.into();
        for (a, b) in [(self, other), (other, self)] {
            if let Some(factor) = a.constant() {
                return b.scaled(&factor);
            }
        }
        // A factor with few values is taken case by case, which keeps the formula linear.
        const FEW: usize = 8;
        for (a, b) in [(self, other), (other, self)] {
            if let Some(values) = a.values() {
                return values[1..].iter().fold(values[0] * b, |rest, &value| a.is(value).choose(value * b, rest));
            }
            if a.range().width() <= FEW as i128 {
                let Range { least, most } = a.range();
                return (least..most).fold(b * most, |rest, value| a.is(value).choose(b * value, rest));
            }
        }
        let (a, b) = if self.0 < other.0 { (self, other) } else { (other, self) };
        let product = Term::make(Node::Product(a, b), Some(a.range().times(b.range())));
        if product.axioms().is_empty() {
            for (a, b) in [(a, b), (b, a)] {
                product.axiom(a.is(0).implies(product.is(0)) & a.is(1).implies(product.is(b)));
                product.axiom((a.ge(1) & b.ge(0)).implies(product.ge(b)) & (a.ge(1) & b.le(0)).implies(product.le(b)));
                product.axiom((a.le(-1) & b.le(0)).implies(product.ge(-b)));
            }
        }
        product
    }
}
