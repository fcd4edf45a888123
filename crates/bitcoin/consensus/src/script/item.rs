//! Stack items, and the numbers that they stand for.

use std::fmt;
use std::ops::Deref;

use crate::rules::{Quirk, Rules};

/// Bytes on a stack. No opcode makes more than 32 of them, so an item never allocates.
#[derive(Clone, Copy)]
pub struct Item<'a>(Storage<'a>);

#[derive(Clone, Copy)]
enum Storage<'a> {
    Borrowed(&'a [u8]),
    Computed { bytes: Words, len: u8 },
}

/// Aligned, so that items are copied as whole words.
#[derive(Clone, Copy)]
#[repr(align(8))]
struct Words([u8; 32]);

impl<'a> Item<'a> {
    pub const EMPTY: Self = Self(Storage::Borrowed(&[]));

    #[inline(always)]
    pub fn computed<const N: usize>(value: [u8; N]) -> Self {
        let mut bytes = [0; 32];
        bytes[..N].copy_from_slice(&value);
        Self(Storage::Computed { bytes: Words(bytes), len: N as u8 })
    }

    /// The shortest encoding of a number: its magnitude in little-endian order, with the sign in the last bit.
    #[inline(always)]
    pub fn number(value: i64) -> Self {
        if value == 0 {
            return Self::EMPTY;
        }
        let magnitude = value.unsigned_abs();
        let len = (magnitude.ilog2() + 1) / 8 + 1;
        let encoded = u128::from(magnitude) | u128::from(value < 0) << (8 * len - 1);
        let mut bytes = [0; 32];
        bytes[..16].copy_from_slice(&encoded.to_le_bytes());
        Self(Storage::Computed { bytes: Words(bytes), len: len as u8 })
    }

    #[inline(always)]
    pub fn boolean(value: bool) -> Self {
        Self(Storage::Borrowed(if value { &[1] } else { &[] }))
    }

    #[inline(always)]
    pub fn is_true(&self, rules: &mut impl Rules) -> bool {
        match self.split_last() {
            None => false,
            Some((_, rest)) if rest.iter().any(|&byte| byte != 0) => true,
            Some((0, _)) => !rules.follows(Quirk::ZeroBytesAreFalse),
            Some((0x80, _)) => !rules.follows(Quirk::NegativeZeroIsFalse),
            Some(_) => true,
        }
    }

    /// The number that this item encodes, in any of its encodings. Only the first seven bytes of magnitude count.
    #[inline(always)]
    pub fn to_number(&self) -> i64 {
        let Some((&last, rest)) = self.split_last() else { return 0 };
        let high = if rest.len() < 7 { i64::from(last & 0x7f) } else { 0 };
        let magnitude = rest.iter().take(7).rev().fold(high, |high, &byte| high << 8 | i64::from(byte));
        if last & 0x80 == 0 { magnitude } else { -magnitude }
    }
}

impl<'a> From<&'a [u8]> for Item<'a> {
    #[inline(always)]
    fn from(bytes: &'a [u8]) -> Self {
        Self(Storage::Borrowed(bytes))
    }
}

impl Deref for Item<'_> {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        match &self.0 {
            Storage::Borrowed(bytes) => bytes,
            Storage::Computed { bytes, len } => &bytes.0[..usize::from(*len)],
        }
    }
}

impl PartialEq for Item<'_> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl fmt::Debug for Item<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:02x?}", &**self)
    }
}
