//! Truth values and choices.

use std::ops::{BitAnd, BitOr, Not};

use crate::arena::Node;
use crate::{Range, Term};

/// Longer conjunctions are not copied into the ones that hold them, so that chains of guards stay linear in size.
const LONGEST_FLATTENED: usize = 6;

pub fn all(terms: impl IntoIterator<Item = Term>) -> Term {
    let mut parts = Vec::new();
    for term in terms {
        match &*term.node() {
            Node::Truth(false) => return Term::FALSE,
            Node::Truth(true) => {}
            Node::All(inner) if inner.len() <= LONGEST_FLATTENED => parts.extend(inner),
            _ => parts.push(term),
        }
    }
    let parts = Term::unique(parts);
    let contradicted = |part: &Term| matches!(*part.node(), Node::Not(inner) if parts.binary_search_by_key(&inner.0, |part| part.0).is_ok());
    match parts[..] {
        [] => Term::TRUE,
        [only] => only,
        _ if parts.iter().any(contradicted) => Term::FALSE,
        _ => Term::make(Node::All(parts), None),
    }
}

pub fn any(terms: impl IntoIterator<Item = Term>) -> Term {
    !all(terms.into_iter().map(Term::not))
}

impl From<bool> for Term {
    fn from(truth: bool) -> Self {
        if truth { Self::TRUE } else { Self::FALSE }
    }
}

impl Not for Term {
    type Output = Term;

    fn not(self) -> Term {
        match *self.node() {
            Node::Truth(truth) => (!truth).into(),
            Node::Not(inner) => inner,
            _ => Term::make(Node::Not(self), None),
        }
    }
}

impl BitAnd for Term {
    type Output = Term;

    fn bitand(self, other: Term) -> Term {
        all([self, other])
    }
}

impl BitOr for Term {
    type Output = Term;

    fn bitor(self, other: Term) -> Term {
        any([self, other])
    }
}

impl Term {
    pub fn implies(self, other: Term) -> Term {
        !self | other
    }

    pub fn iff(self, other: Term) -> Term {
        self.choose(other, !other)
    }

    /// The same, for a truth value that is costly to decide and on which most questions do not turn.
    pub fn deferred(self) -> Term {
        if let Node::Truth(_) = *self.node() { self } else { Term::make(Node::Deferred(self), None) }
    }

    /// 1 or 0.
    pub fn count(self) -> Term {
        self.choose(1, 0)
    }

    /// `a` where this holds, and otherwise `b`.
    pub fn choose(self, a: impl Into<Term>, b: impl Into<Term>) -> Term {
        let (a, b) = (a.into(), b.into());
        self.choose_within(a, b, a.range().hull(b.range()))
    }

    pub(crate) fn choose_within(self, a: Term, b: Term, range: Range) -> Term {
        let arm = |arm: Term, taken: bool| match *arm.node() {
            Node::Choice(condition, a, b) if condition == self => {
                if taken {
                    a
                } else {
                    b
                }
            }
            _ => arm,
        };
        let (a, b) = (arm(a, true), arm(b, false));
        match (&*self.node(), a, b) {
            _ if a == b => a,
            (Node::Truth(truth), ..) => {
                if *truth {
                    a
                } else {
                    b
                }
            }
            (Node::Not(inner), ..) => inner.choose_within(b, a, range),
            (_, Term::TRUE, _) => self | b,
            (_, Term::FALSE, _) => !self & b,
            (_, _, Term::TRUE) => !self | a,
            (_, _, Term::FALSE) => self & a,
            _ => Term::make(Node::Choice(self, a, b), a.sort().map(|_| range)),
        }
    }
}
