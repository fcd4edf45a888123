//! Bytes as script numbers: little-endian, in sign and magnitude, of at most eight bytes.

use std::cell::OnceCell;
use std::rc::Rc;

use fathomline_contract::decode_number;
use fathomline_smt::{Range, Term, any};

use super::{Bytes, Inner, Node};

pub const LARGEST_NUMBER: i128 = i64::MAX as i128;

/// The weight of the sign in a number of this many bytes.
fn sign_bit(width: i128) -> i128 {
    if width == 0 { 1 } else { 1 << (8 * width - 1) }
}

/// `value_at` of whichever length from 0 to 8 `len` is.
fn by_len(len: Term, value_at: impl Fn(i128) -> Term) -> Term {
    let (least, most) = (len.range().least.clamp(0, 8), len.range().most.clamp(0, 8));
    (least..most).rev().fold(value_at(most), |rest, width| len.is(width).choose(value_at(width), rest))
}

fn fits(value: Term, width: i128) -> Term {
    value.spans(1 - sign_bit(width), sign_bit(width) - 1)
}

pub(super) fn shortest_len(value: Term) -> Term {
    (0..8).rev().fold(8.into(), |longer, width| fits(value, width).choose(width, longer))
}

/// The bytes of a number, read without a sign.
pub(super) fn unsigned(value: Term, negative_zero: Term, len: Term) -> Term {
    let negative = value.lt(0) | negative_zero & value.is(0) & len.gt(0);
    negative.choose(by_len(len, |width| sign_bit(width).into()) - value, value)
}

/// Two numbers in their shortest forms as one. `None` if either is something else.
pub(super) fn merge(condition: Term, a: &Bytes, b: &Bytes) -> Option<Bytes> {
    let is_number = |bytes: &Bytes| matches!(bytes.node(), Node::Numeral { .. });
    let differ_in_width = matches!((a.node(), b.node()), (Node::Constant(a), Node::Constant(b)) if a.len() != b.len());
    (is_number(a) || is_number(b) || differ_in_width).then_some(())?;
    Some(Bytes::of_number(condition.choose(a.shortest_number()?, b.shortest_number()?)))
}

impl Bytes {
    /// The shortest form of a number, as the engine pushes it.
    pub fn of_number(value: impl Into<Term>) -> Self {
        let value = value.into();
        match value.known::<i64>().filter(|&known| known != i64::MIN) {
            Some(known) => Self::constant(&kaspa_txscript::serialize_i64(known, None).unwrap_or_default()),
            None => Self(Rc::new(Inner { node: Node::Numeral { value, negative_zero: None }, len: OnceCell::new() })),
        }
    }

    pub fn of_truth(truth: Term) -> Self {
        Self::of_number(truth.count())
    }

    /// A number that fits in `width` bytes, padded to them.
    pub fn of_padded(value: Term, width: usize) -> Self {
        match value.known::<i64>().and_then(|known| kaspa_txscript::serialize_i64(known, Some(width)).ok()) {
            _ if width == 0 => Self::constant(&[]),
            Some(bytes) => Self::constant(&bytes),
            None => Self::new(Node::Number(value), width),
        }
    }

    /// `value` in any of its encodings of up to `widest` bytes.
    pub fn any_encoding(value: Term, widest: usize) -> Self {
        // Counted from the widest, so that a length that nothing asks about holds the value.
        let padding = Term::between(0, widest as i128);
        let len = -padding + widest;
        padding.axiom(by_len(len, |width| fits(value, width)));
        Self::new(Node::Numeral { value, negative_zero: Some(Term::flag()) }, len)
    }

    pub(super) fn shortest_number(&self) -> Option<Term> {
        match self.node() {
            Node::Numeral { value, negative_zero: None } => Some(*value),
            Node::Constant(bytes) if bytes.len() <= 8 => {
                let value = decode_number(bytes);
                (*kaspa_txscript::serialize_i64(value, None).ok()? == **bytes).then(|| value.into())
            }
            _ => None,
        }
    }

    /// Its value, if it is a number of a fixed width that cannot be a negative zero.
    pub(super) fn plain_number(&self) -> Option<Term> {
        match self.node() {
            Node::Number(value) => Some(*value),
            Node::Constant(bytes) if bytes.len() <= 8 => {
                let value = decode_number(bytes);
                (value != 0 || bytes.iter().all(|&byte| byte == 0)).then(|| value.into())
            }
            _ => None,
        }
    }

    /// A number of open length as a choice among its widths.
    pub(super) fn by_width(&self) -> Self {
        let Node::Numeral { value, negative_zero } = *self.node() else { return self.clone() };
        let at = |width: i128| match negative_zero {
            Some(negative_zero) if width > 0 => {
                Self::of_word(unsigned(value, negative_zero, width.into()), width as usize)
            }
            _ => Self::of_padded(value, width as usize),
        };
        let Range { least, most } = self.len().range();
        (least..most).rev().fold(at(most), |rest, width| Self::either(self.len().is(width), &at(width), &rest))
    }

    /// Whether it is short enough to be a number.
    pub fn is_number(&self) -> Term {
        match self.node() {
            Node::Numeral { .. } => Term::TRUE,
            Node::Choice(condition, a, b) => condition.choose(a.is_number(), b.is_number()),
            _ => self.len().le(8),
        }
    }

    /// Its value, where it is a number.
    pub fn number(&self) -> Term {
        match self.node() {
            Node::Constant(bytes) => decode_number(bytes).into(),
            Node::Number(value) | Node::Numeral { value, .. } => *value,
            Node::Choice(condition, a, b) => condition.choose(a.number(), b.number()),
            _ if self.len().range().least > 8 => 0.into(),
            _ => by_len(self.len(), |width| {
                let word = if self.width().is_some() { self.word() } else { self.leading_word(width as usize) };
                word.ge(sign_bit(width)).choose(-word + sign_bit(width), word)
            }),
        }
    }

    fn leading_word(&self, width: usize) -> Term {
        (0..width).map(|at| self.slice(at, 1).word() * super::power_of_256(at)).sum()
    }

    /// Whether it fits in `width` bytes as a number.
    pub(crate) fn fits(value: Term, width: usize) -> Term {
        fits(value, width as i128)
    }

    /// It as a condition: anything but a zero of either sign.
    pub fn truth(&self) -> Term {
        match (self.node(), self.width()) {
            (Node::Choice(condition, a, b), _) => condition.choose(a.truth(), b.truth()),
            _ if self.is_number() == Term::TRUE => self.number().is_not(0),
            (_, Some(width)) => {
                let rest = !self.slice(0, width - 1).equals(&Self::constant(&vec![0; width - 1]));
                any([rest, self.slice(width - 1, 1).truth()])
            }
            _ => {
                let is_zero = crate::theory::free("whether a long value of open length is zero");
                let first = self.slice(0, 1).word();
                is_zero.axiom((is_zero & self.len().gt(8)).implies(first.is(0)));
                is_zero.axiom((crate::exact() & self.len().gt(8)).implies(first.is_not(0)));
                self.is_number().choose(self.number().is_not(0), !is_zero)
            }
        }
    }
}
