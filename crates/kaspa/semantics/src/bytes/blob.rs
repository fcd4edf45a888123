//! Bytes of which nothing is known but what is read from them.

use std::rc::Rc;

use fathomline_smt::{Range, Term};

use super::{Bytes, Node, WIDEST_WORD, word_range};
use crate::theory::{self, exact};

/// How many earlier reads of a blob a new one is made to agree with. The pairs of all would grow without bound.
const MOST_NEIGHBOURS: usize = 64;

/// One of a family of strings, such as the scripts of a transaction's outputs.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Blob {
    pub family: Rc<str>,
    pub member: Term,
}

/// A part of a blob that a formula speaks of: as a number, or by a code that only tells it apart from others.
#[derive(Clone)]
pub(crate) struct Read {
    pub blob: Blob,
    pub from: Term,
    pub len: Term,
    pub value: Term,
    pub is_code: bool,
}

pub(super) fn code_of(bytes: &Rc<[u8]>) -> Term {
    let position = theory::with(|theory| {
        theory.long_constants.iter().position(|known| known == bytes).unwrap_or_else(|| {
            theory.long_constants.push(bytes.clone());
            theory.long_constants.len() - 1
        })
    });
    -Term::from(position) - 1
}

impl Blob {
    pub(crate) fn fresh() -> Self {
        Self { family: theory::fresh_name("bytes"), member: 0.into() }
    }

    /// The latest earlier reads of this blob, unless this one is among them.
    fn note(&self, read: Read) -> Vec<Read> {
        theory::with(|theory| {
            if !theory.read_values.insert(read.value) {
                return Vec::new();
            }
            let earlier = theory.reads.iter().rev().filter(|earlier| earlier.blob == *self && !earlier.is_code);
            let mut earlier: Vec<Read> = earlier.take(MOST_NEIGHBOURS).cloned().collect();
            earlier.reverse();
            theory.reads.push(read);
            earlier
        })
    }

    pub(super) fn read(&self, from: Term, width: usize) -> Bytes {
        let value = Term::apply(&format!("{} as {width}", self.family), &[self.member, from], word_range(width));
        let read = Bytes::of_word(value, width);
        for earlier in self.note(Read { blob: self.clone(), from, len: width.into(), value, is_code: false }) {
            let other: usize = earlier.len.known().unwrap_or_default();
            let distance = earlier.from - from;
            match distance.known::<i64>() {
                Some(distance) => {
                    let (start, end) = (distance.max(0), (distance + other as i64).min(width as i64));
                    if start < end {
                        let theirs = Bytes::of_word(earlier.value, other).slice(start - distance, end - start);
                        value.axiom(read.slice(start, end - start).equals(&theirs));
                    }
                }
                None => {
                    let apart = distance.ge(width) | (distance + other).le(0);
                    value.axiom(exact().implies(apart | distance.is(0) & (other == width).into()));
                }
            }
        }
        read
    }
}

impl Bytes {
    /// Unknown bytes of this length.
    pub fn blob(len: Term) -> Self {
        let whole = Self::new(Node::Blob(Blob::fresh()), len);
        if whole.width() == Some(0) { Self::constant(&[]) } else { whole }
    }

    /// A number that is the same for equal bytes, and differs otherwise.
    pub(super) fn content(&self) -> Term {
        let (blob, from) = match self.node() {
            Node::Blob(blob) => (blob.clone(), 0.into()),
            Node::Part(source, from) if let Node::Blob(blob) = source.node() => (blob.clone(), *from),
            _ => {
                theory::note_free("the equality of two values that are each cut out at an unknown place");
                (Blob::fresh(), 0.into())
            }
        };
        let value = Term::apply(&format!("{} as a whole", blob.family), &[blob.member, from, self.len()], Range::ANY);
        blob.note(Read { blob: blob.clone(), from, len: self.len(), value, is_code: true });
        value.axiom((exact() & self.len().le(WIDEST_WORD)).implies(value.ge(0)));
        value
    }
}
