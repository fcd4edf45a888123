//! Strings of bytes whose parts, and perhaps whose length, are unknown.

mod bitwise;
mod blob;
mod compare;
mod number;
mod slice;
mod unknowns;

use std::cell::{LazyCell, OnceCell};
use std::rc::Rc;
use std::sync::Arc;

use fathomline_contract::Program;

pub(crate) use bitwise::Bitwise;
pub(crate) use blob::{Blob, Read};
use fathomline_smt::{IBig, Range, Term, UBig};
pub use number::LARGEST_NUMBER;
pub use unknowns::Unknowns;

use crate::hash::Hash;
use crate::theory;

/// The widest string that is held as one number.
pub(crate) const WIDEST_WORD: usize = 64;
const MOST_PIECES: usize = 4_096;

#[derive(Clone)]
pub struct Bytes(Rc<Inner>);

struct Inner {
    node: Node,
    len: OnceCell<Term>,
}

pub(crate) enum Node {
    Constant(Rc<[u8]>),
    /// Of a fixed width, read as an unsigned little-endian number.
    Word(Term),
    /// Of a fixed width, in sign and magnitude, and never a negative zero.
    Number(Term),
    /// A number of up to eight bytes. With no sign for a zero, it is in its shortest form.
    Numeral {
        value: Term,
        negative_zero: Option<Term>,
    },
    Digest(Rc<Hash>),
    /// The hash of a script that is no instance of any program.
    ForeignHash(Term),
    /// A locking script that pays neither to a key nor to a script's hash.
    Unusual(Bytes),
    Blob(Blob),
    /// Bytes from this offset on.
    Part(Bytes, Term),
    Join(Vec<Bytes>),
    Choice(Term, Bytes, Bytes),
    /// Worked out only if a script looks inside.
    Deferred(LazyCell<Bytes, Box<dyn FnOnce() -> Bytes>>),
}

pub(crate) fn power_of_256(width: usize) -> IBig {
    IBig::ONE << (8 * width)
}

pub(crate) fn word_range(width: usize) -> Range {
    if width < 16 { Range::new(0, (1 << (8 * width)) - 1) } else { Range::NATURAL }
}

impl Bytes {
    pub(crate) fn new(node: Node, len: impl Into<Term>) -> Self {
        Self(Rc::new(Inner { node, len: len.into().into() }))
    }

    pub(crate) fn node(&self) -> &Node {
        &self.0.node
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }

    pub fn constant(bytes: &[u8]) -> Self {
        Self::new(Node::Constant(bytes.into()), bytes.len())
    }

    pub fn of_word(value: Term, width: usize) -> Self {
        match value.known::<UBig>() {
            Some(known) => {
                let mut bytes = known.to_le_bytes().into_vec();
                bytes.resize(width, 0);
                Self::constant(&bytes)
            }
            None => Self::new(Node::Word(value), width),
        }
    }

    /// Bytes of a length within `len` that are made when they are first needed.
    pub(crate) fn deferred(len: Range, make: impl FnOnce() -> Bytes + 'static) -> Self {
        let len = Term::within(len);
        let make = move || {
            let made = make();
            len.axiom(len.is(made.len()));
            made
        };
        Self::new(Node::Deferred(LazyCell::new(Box::new(make))), len)
    }

    pub fn len(&self) -> Term {
        *self.0.len.get_or_init(|| match self.node() {
            Node::Numeral { value, .. } => number::shortest_len(*value),
            Node::Choice(condition, a, b) => condition.choose(a.len(), b.len()),
            _ => self.pieces().iter().map(Self::len).sum(),
        })
    }

    /// Its length, if that is fixed.
    pub fn width(&self) -> Option<usize> {
        self.len().known()
    }

    pub fn pieces(&self) -> &[Bytes] {
        if let Node::Join(pieces) = self.node() { pieces } else { std::slice::from_ref(self) }
    }

    /// Its bytes, if all are known.
    pub fn known(&self) -> Option<Vec<u8>> {
        match self.node() {
            Node::Constant(bytes) => Some(bytes.to_vec()),
            Node::Digest(hash) => hash.known.map(Vec::from),
            Node::Join(pieces) => pieces.iter().map(Self::known).collect::<Option<Vec<_>>>().map(|all| all.concat()),
            _ => None,
        }
    }

    pub fn join(parts: impl IntoIterator<Item = Bytes>) -> Self {
        let mut pieces: Vec<Bytes> = parts.into_iter().flat_map(|part| part.pieces().to_vec()).collect();
        pieces.retain(|piece| piece.width() != Some(0));
        match pieces.len() {
            0 => Self::constant(&[]),
            1 => pieces.remove(0),
            _ if let Some(spliced) = Self::spliced(&pieces) => spliced,
            2..=MOST_PIECES => Self(Rc::new(Inner { node: Node::Join(pieces), len: OnceCell::new() })),
            _ => Self::free(pieces.iter().map(Self::len).sum(), "a value that is joined from thousands of pieces"),
        }
    }

    /// Bytes of which only the length is known.
    pub(crate) fn free(len: Term, what: &'static str) -> Self {
        theory::note_free(what);
        Self::new(Node::Blob(Blob::fresh()), len)
    }

    /// One or the other, each kept whole.
    pub fn either(condition: Term, a: &Self, b: &Self) -> Self {
        match condition {
            Term::TRUE => a.clone(),
            _ if condition == Term::FALSE || a.is_same(b) => b.clone(),
            _ => Self(Rc::new(Inner { node: Node::Choice(condition, a.clone(), b.clone()), len: OnceCell::new() })),
        }
    }

    /// One or the other, piece by piece where their shapes agree.
    pub fn merge(condition: Term, a: &Self, b: &Self) -> Self {
        if a.is_same(b) || condition == Term::TRUE || condition == Term::FALSE {
            return Self::either(condition, a, b);
        }
        if let Some(merged) = number::merge(condition, a, b) {
            return merged;
        }
        let (left, right) = (a.pieces(), b.pieces());
        let is_atom = |piece: &Self| matches!(piece.node(), Node::Constant(_) | Node::Word(_) | Node::Number(_));
        let alike = |a: &Self, b: &Self| a.width().is_some() && a.width() == b.width();
        let same_shape = left.len() == right.len() && left.iter().zip(right).all(|(a, b)| alike(a, b));
        let shared = left.iter().zip(right).take_while(|(a, b)| a.is_same(b)).count();
        match (a.node(), b.node()) {
            (Node::Constant(one), Node::Constant(other)) if one == other => a.clone(),
            _ if same_shape && left.len() > 1 && left.iter().chain(right).all(is_atom) => {
                Self::join(left.iter().zip(right).map(|(a, b)| Self::merge(condition, a, b)))
            }
            (Node::Number(_), Node::Number(_) | Node::Constant(_)) | (Node::Constant(_), Node::Number(_))
                if same_shape && let Some((one, other)) = a.plain_number().zip(b.plain_number()) =>
            {
                Self::new(Node::Number(condition.choose(one, other)), a.len())
            }
            _ if same_shape
                && left.len() == 1
                && [a, b].iter().all(|side| is_atom(side) || matches!(side.node(), Node::Digest(_)))
                && let Some(width) = a.width().filter(|&width| width <= WIDEST_WORD) =>
            {
                Self::of_word(condition.choose(a.word(), b.word()), width)
            }
            _ if shared > 0 => {
                let [one, other] = [left, right].map(|side| Self::join(side[shared..].to_vec()));
                Self::join(left[..shared].iter().cloned().chain([Self::merge(condition, &one, &other)]))
            }
            _ if alike(a, b) && a.known().is_some() && right.len() > 1 && right.iter().all(is_atom) => {
                Self::merge(condition, &a.cut_like(b), b)
            }
            _ if alike(a, b) && b.known().is_some() && left.len() > 1 && left.iter().all(is_atom) => {
                Self::merge(!condition, b, a)
            }
            _ => Self::either(condition, a, b),
        }
    }

    /// The same bytes in pieces as long as those of `other`, which is as long.
    pub(crate) fn cut_like(&self, other: &Self) -> Self {
        let (mut at, known) = (Term::from(0), self.known().map(|bytes| Self::constant(&bytes)));
        Self::join(other.pieces().iter().map(|piece| {
            let part = known.as_ref().unwrap_or(self).slice(at, piece.len());
            at = at + piece.len();
            part
        }))
    }

    /// It as an unsigned little-endian number. Bytes wider than a word give a number that only tells them apart.
    pub fn word(&self) -> Term {
        match self.node() {
            Node::Constant(bytes) if bytes.len() > WIDEST_WORD => blob::code_of(bytes),
            Node::Constant(bytes) => {
                let value = IBig::from(UBig::from_le_bytes(bytes));
                if bytes.len() == 32 {
                    theory::with(|theory| theory.words.insert(value.clone()));
                }
                value.into()
            }
            Node::Word(value) | Node::ForeignHash(value) => *value,
            Node::Number(value) => number::unsigned(*value, Term::FALSE, self.len()),
            Node::Numeral { value, negative_zero } => {
                number::unsigned(*value, negative_zero.unwrap_or(Term::FALSE), self.len())
            }
            Node::Digest(hash) => hash.value(),
            Node::Choice(condition, a, b) => condition.choose(a.word(), b.word()),
            Node::Join(pieces) if pieces.iter().all(|piece| piece.width().is_some()) => {
                let mut at = 0;
                let placed = pieces.iter().map(|piece| {
                    let width = piece.width().unwrap_or_default();
                    at += width;
                    piece.word().floor_divide(power_of_256(width)).1 * power_of_256(at - width)
                });
                placed.sum()
            }
            _ => match self.width() {
                Some(width) if width > WIDEST_WORD => self.content(),
                Some(width) => (0..width).map(|at| self.byte(at.into()) * power_of_256(at)).sum(),
                None => {
                    let bytes = (0..8).map(|at| self.len().gt(at).choose(self.byte(at.into()), 0) * power_of_256(at));
                    bytes.sum()
                }
            },
        }
    }

    /// Its pieces of 32 bytes, which may be keys, hashes or ids.
    pub fn words(&self) -> Vec<Term> {
        self.pieces().iter().filter(|piece| piece.width() == Some(32)).map(Self::word).collect()
    }

    /// Whether it holds bytes of open length that the caller supplies.
    pub(crate) fn has_blob(&self) -> bool {
        match self.node() {
            Node::Blob(_) | Node::Part(..) | Node::Unusual(_) => true,
            Node::Digest(hash) => {
                hash.preimage.pieces().iter().any(|piece| matches!(piece.node(), Node::Blob(_) | Node::Part(..)))
            }
            Node::Join(pieces) => pieces.iter().any(Self::has_blob),
            Node::Choice(_, a, b) => a.has_blob() || b.has_blob(),
            _ => false,
        }
    }

    /// Whether it may be a hash of something other than a template.
    pub(crate) fn is_commitment(&self) -> bool {
        match self.node() {
            Node::Digest(hash) => !hash.is_of_template(),
            Node::Choice(..) => true,
            Node::Word(word) => theory::with(|theory| theory.hashes.clone())
                .iter()
                .any(|hash| word.alternatives().contains(&hash.value())),
            _ => false,
        }
    }

    /// Whether it is worked out through many hashes, as at the end of a Merkle proof.
    pub(crate) fn is_end_of_climb(&self) -> bool {
        const MOST_PLAIN_HASHES: usize = 6;
        let Node::Word(word) = self.node() else { return false };
        let hashes = theory::with(|theory| theory.hashes.clone());
        let support = if hashes.len() > MOST_PLAIN_HASHES { word.support() } else { return false };
        hashes.iter().filter(|hash| support.contains(&hash.value())).count() > MOST_PLAIN_HASHES
    }

    /// Whether it is a locking script around a hash that is passed in, or around that of a program with its state
    /// spliced in wrongly.
    pub(crate) fn is_improvised(&self) -> bool {
        let is_improvised = |piece: &Self| match piece.node() {
            Node::Word(_) => true,
            Node::Digest(hash) => {
                let last = hash.preimage.pieces().last().and_then(Self::known).unwrap_or_default();
                let is_end = |program: &Arc<Program>| last.len() >= 32 && program.code.ends_with(&last);
                theory::with(|theory| theory.programs.iter().any(is_end))
            }
            _ => false,
        };
        self.width() == Some(crate::lock::TO_HASH.len() + 33) && self.pieces().iter().any(is_improvised)
    }

    /// It as a choice between two strings of which more is known, if it has such a choice to make.
    pub(crate) fn cases(&self) -> Option<(Term, Bytes, Bytes)> {
        match self.node() {
            Node::Choice(condition, a, b) => Some((*condition, a.clone(), b.clone())),
            Node::Numeral { .. } => {
                let widths = self.by_width();
                Some(widths.cases().unwrap_or((Term::TRUE, widths.clone(), widths)))
            }
            _ => None,
        }
    }
}
