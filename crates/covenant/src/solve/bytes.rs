//! Byte strings as runs of constants, unknowns, encoded numbers and hashes.

use std::rc::Rc;
use std::sync::Arc;

use sha2::{Digest, Sha256};

use smallvec::SmallVec;

use super::Lin;

pub type AtomId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Algorithm {
    Sha256,
    Blake2b,
    Blake3,
    KeyedBlake3,
}

impl Algorithm {
    /// `None` if the key has a length that the algorithm refuses.
    pub fn digest(self, key: &[u8], data: &[u8]) -> Option<[u8; 32]> {
        match self {
            Self::Sha256 => Some(Sha256::digest(data).into()),
            Self::Blake2b if key.len() > blake2b_simd::KEYBYTES => None,
            Self::Blake2b => blake2b_simd::Params::new().hash_length(32).key(key).hash(data).as_bytes().try_into().ok(),
            Self::Blake3 => Some(blake3::hash(data).into()),
            Self::KeyedBlake3 => Some(blake3::keyed_hash(key.try_into().ok()?, data).into()),
        }
    }
}

#[derive(Debug)]
pub struct Hashed {
    pub algorithm: Algorithm,
    pub key: Bytes,
    pub data: Bytes,
    weight: usize,
}

/// A little-endian number, in sign and magnitude unless it is unsigned.
#[derive(Debug)]
pub struct Number {
    pub value: Lin,
    pub width: usize,
    pub signed: bool,
}

/// Bytes that are known only once a transaction is built.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Late {
    TransactionId {
        step: usize,
    },
    NewCovenantId {
        step: usize,
        output: usize,
    },
    /// The signature of a plain coin, as another input sees it.
    Signature,
}

#[derive(Clone, Debug)]
pub enum Source {
    Constant(Arc<[u8]>),
    Free(AtomId),
    /// All that is left of an atom whose length is still open. Its piece has no length.
    Rest(AtomId),
    Number(Rc<Number>),
    Hash(Rc<Hashed>),
    Signature(usize),
    Late(Late),
}

impl Source {
    pub fn same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Constant(a), Self::Constant(b)) => Arc::ptr_eq(a, b),
            (Self::Free(a), Self::Free(b)) | (Self::Rest(a), Self::Rest(b)) => a == b,
            (Self::Signature(a), Self::Signature(b)) => a == b,
            (Self::Number(a), Self::Number(b)) => Rc::ptr_eq(a, b),
            (Self::Hash(a), Self::Hash(b)) => Rc::ptr_eq(a, b),
            (Self::Late(a), Self::Late(b)) => a == b,
            _ => false,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Piece {
    pub source: Source,
    pub at: usize,
    pub len: usize,
}

impl Piece {
    pub fn part(&self, from: usize, len: usize) -> Piece {
        Piece { source: self.source.clone(), at: self.at + from, len }
    }

    pub fn constant(&self) -> Option<&[u8]> {
        match &self.source {
            Source::Constant(bytes) => Some(&bytes[self.at..self.at + self.len]),
            _ => None,
        }
    }

    pub fn is_rest(&self) -> bool {
        matches!(self.source, Source::Rest(_))
    }

    /// The number of which this piece is the whole encoding.
    pub fn number(&self) -> Option<&Number> {
        match &self.source {
            Source::Number(number) if number.width == self.len => Some(number),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Bytes(Rc<[Piece]>);

impl Bytes {
    pub fn whole(source: Source, len: usize) -> Self {
        Piece { source, at: 0, len }.into()
    }

    pub fn shared(bytes: &Arc<[u8]>, range: std::ops::Range<usize>) -> Self {
        Piece { source: Source::Constant(bytes.clone()), at: range.start, len: range.len() }.into()
    }

    pub fn number(value: Lin, width: usize, signed: bool) -> Self {
        Self::whole(Source::Number(Rc::new(Number { value, width, signed })), width)
    }

    pub fn hash(algorithm: Algorithm, key: Bytes, data: Bytes) -> Self {
        Self::whole(Source::Hash(Rc::new(Hashed { algorithm, weight: key.weight() + data.weight(), key, data })), 32)
    }

    pub fn join<'a>(parts: impl IntoIterator<Item = &'a Bytes>) -> Self {
        parts.into_iter().flat_map(|part| part.pieces().iter().cloned()).collect()
    }

    pub fn pieces(&self) -> &[Piece] {
        &self.0
    }

    /// Its length, leaving out whatever is still open.
    pub fn known_len(&self) -> usize {
        self.0.iter().map(|piece| piece.len).sum()
    }

    /// How many pieces a full traversal meets, inside hashes too.
    pub fn weight(&self) -> usize {
        self.0.iter().map(|piece| if let Source::Hash(hash) = &piece.source { hash.weight + 1 } else { 1 }).sum()
    }

    pub fn is_open(&self) -> bool {
        self.0.iter().any(Piece::is_rest)
    }

    pub fn constant(&self) -> Option<Vec<u8>> {
        self.0.iter().map(Piece::constant).collect::<Option<Vec<_>>>().map(|parts| parts.concat())
    }

    /// A stretch of a string that is not open before `end`.
    pub fn slice(&self, start: usize, end: usize) -> Self {
        let mut at = 0;
        let parts = self.0.iter().filter_map(|piece| {
            let (from, to) = (start.max(at), end.min(at + piece.len));
            at += piece.len;
            (from < to).then(|| piece.part(from + piece.len - at, to - from))
        });
        parts.collect()
    }
}

impl From<Piece> for Bytes {
    fn from(piece: Piece) -> Self {
        if piece.len == 0 && !piece.is_rest() { Self::default() } else { Self(Rc::new([piece])) }
    }
}

impl From<&[u8]> for Bytes {
    fn from(bytes: &[u8]) -> Self {
        Self::whole(Source::Constant(bytes.into()), bytes.len())
    }
}

impl FromIterator<Piece> for Bytes {
    /// Neighbouring parts of one source become one piece again.
    fn from_iter<I: IntoIterator<Item = Piece>>(pieces: I) -> Self {
        let mut joined: SmallVec<[Piece; 48]> = SmallVec::new();
        for piece in pieces.into_iter().filter(|piece| piece.len > 0 || piece.is_rest()) {
            match joined.last_mut() {
                Some(last) if !piece.is_rest() && last.source.same(&piece.source) && last.at + last.len == piece.at => {
                    last.len += piece.len;
                }
                _ => joined.push(piece),
            }
        }
        Self(Rc::from(&joined[..]))
    }
}
