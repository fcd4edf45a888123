//! Values for the unknowns, and so for every term.

use std::cell::RefCell;

use dashu_int::IBig;
use dashu_int::ops::{DivEuclid, RemEuclid};
use foldhash::{HashMap, HashSet};

use crate::Term;
use crate::arena::Node;

/// An unknown that the solver was not asked about has the value nearest to zero.
#[derive(Default)]
pub struct Model {
    given: HashSet<Term>,
    values: RefCell<HashMap<Term, IBig>>,
}

impl FromIterator<(Term, IBig)> for Model {
    fn from_iter<I: IntoIterator<Item = (Term, IBig)>>(values: I) -> Self {
        let values: HashMap<Term, IBig> = values.into_iter().collect();
        Self { given: values.keys().copied().collect(), values: values.into() }
    }
}

impl Model {
    /// Whether the solver chose this unknown's value.
    pub fn decides(&self, term: Term) -> bool {
        self.given.contains(&term)
    }

    /// A truth value counts as 1 or 0.
    pub fn value(&self, term: Term) -> IBig {
        if let Some(known) = self.values.borrow().get(&term) {
            return known.clone();
        }
        let value = match &*term.node() {
            Node::Truth(truth) => (*truth).into(),
            Node::Int(value) => value.clone(),
            Node::Variable(_) | Node::Apply(..) => 0.clamp(term.range().least, term.range().most).into(),
            Node::Sum(parts, constant) => {
                parts.iter().map(|(term, factor)| self.value(*term) * factor).sum::<IBig>() + constant
            }
            Node::Product(a, b) => self.value(*a) * self.value(*b),
            Node::Quotient(a, by) => self.value(*a).div_euclid(by),
            Node::Remainder(a, by) => self.value(*a).rem_euclid(by).into(),
            Node::Choice(condition, a, b) => self.value(if self.holds(*condition) { *a } else { *b }),
            Node::AtMostZero(a) => (self.value(*a) <= IBig::ZERO).into(),
            Node::IsZero(a) | Node::Not(a) => self.value(*a).is_zero().into(),
            Node::Deferred(truth) => self.value(*truth),
            Node::All(terms) => terms.iter().all(|term| self.holds(*term)).into(),
        };
        self.values.borrow_mut().insert(term, value.clone());
        value
    }

    pub fn holds(&self, term: Term) -> bool {
        !self.value(term).is_zero()
    }

    /// The value, or the nearest that fits.
    pub fn int(&self, term: Term) -> i128 {
        let value = self.value(term);
        i128::try_from(&value).unwrap_or(if value < IBig::ZERO { -i128::MAX } else { i128::MAX })
    }

    /// The value of a count or a position.
    pub fn index(&self, term: Term) -> usize {
        self.int(term).clamp(0, u32::MAX.into()) as usize
    }
}
