//! Hash functions, and the identifiers made from them.

use std::fmt;

pub use fathomline_hashing::{Hash, sha256d_each, sha256d_of};
use sha1::Sha1;
use sha2::{Digest, Sha256};

use crate::wire::Sink;

/// SHA-256 over whatever is written to it.
#[derive(Clone, Default)]
pub struct Hasher(Sha256);

impl Hasher {
    /// A hasher for one purpose, as BIP 340 defines it.
    pub fn tagged(tag: &str) -> Self {
        let tag = sha256(tag.as_bytes());
        Self(Sha256::new().chain_update(tag).chain_update(tag))
    }

    #[inline]
    pub fn finish(self) -> Hash {
        self.0.finalize().into()
    }

    #[inline]
    pub fn finish_twice(self) -> Hash {
        sha256(&self.finish())
    }
}

impl Sink for Hasher {
    #[inline]
    fn put(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.update(bytes);
        self
    }
}

#[inline]
pub fn sha256(bytes: &[u8]) -> Hash {
    Sha256::digest(bytes).into()
}

#[inline]
pub fn sha256d(bytes: &[u8]) -> Hash {
    sha256d_of([bytes])
}

pub fn ripemd160(bytes: &[u8]) -> [u8; 20] {
    bitcoin_hashes::Ripemd160::hash(bytes).to_byte_array()
}

pub fn hash160(bytes: &[u8]) -> [u8; 20] {
    ripemd160(&sha256(bytes))
}

pub fn sha1(bytes: &[u8]) -> [u8; 20] {
    Sha1::digest(bytes).into()
}

macro_rules! identifiers {
    ($($(#[$doc:meta])* $name:ident)*) => {$(
        $(#[$doc])*
        ///
        /// It holds the bytes in wire order, and is shown in the customary reverse.
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub Hash);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.iter().rev().try_for_each(|byte| write!(f, "{byte:02x}"))
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }
    )*};
}

/// The bytes that hex digits in the source stand for.
pub(crate) const fn from_hex<const N: usize>(digits: &str) -> [u8; N] {
    assert!(digits.len() == 2 * N);
    let (mut bytes, mut index) = ([0; N], 0);
    while index < 2 * N {
        let digit = (digits.as_bytes()[index] as char).to_digit(16).expect("a hex digit");
        bytes[index / 2] = bytes[index / 2] << 4 | digit as u8;
        index += 1;
    }
    bytes
}

impl BlockHash {
    /// From the digits as they are customarily shown.
    pub(crate) const fn shown_as(digits: &str) -> Self {
        let mut bytes: Hash = from_hex(digits);
        bytes.reverse();
        Self(bytes)
    }
}

identifiers! {
    /// The hash of a transaction without its witnesses.
    Txid
    /// The hash of a header.
    BlockHash
}
