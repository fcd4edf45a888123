//! The fields that transactions and blocks are made of.

use crate::rules::{Check, Measure, Rule, Rules, Verdict};

pub const MAX_SIZE: u64 = 0x0200_0000;

/// Reads fields from bytes that nobody has checked yet.
pub struct Reader<'a> {
    len: usize,
    rest: &'a [u8],
}

impl<'a> Reader<'a> {
    /// Sees the first 4 GiB of `bytes`, so that a position fits in 32 bits.
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        let rest = bytes.get(..u32::MAX as usize).unwrap_or(bytes);
        Self { len: rest.len(), rest }
    }

    #[inline]
    pub fn position(&self) -> u32 {
        (self.len - self.rest.len()) as u32
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    #[inline(always)]
    pub fn take(&mut self, count: usize, rules: &mut impl Rules) -> Verdict<&'a [u8]> {
        self.rest.split_off(..count).ok_or_else(|| {
            let check = Check { rule: Rule::WireComplete, measure: Measure::Holds(false) };
            rules.judge(check);
            check
        })
    }

    #[inline(always)]
    pub fn array<const N: usize>(&mut self, rules: &mut impl Rules) -> Verdict<[u8; N]> {
        Ok(array(&mut self.take(N, rules)?))
    }

    /// A count or a length, known as a CompactSize.
    #[inline(always)]
    pub fn size(&mut self, rules: &mut impl Rules) -> Verdict<usize> {
        let (size, least) = match self.array(rules)? {
            [0xfd] => (u16::from_le_bytes(self.array(rules)?).into(), 0xfd),
            [0xfe] => (u32::from_le_bytes(self.array(rules)?).into(), 1 << 16),
            [0xff] => (u64::from_le_bytes(self.array(rules)?), 1 << 32),
            [small] => return Ok(small.into()),
        };
        rules.holds(Rule::WireSizeCanonical, size >= least)?;
        rules.at_most(Rule::WireSizeInRange, size, MAX_SIZE)?;
        Ok(usize::try_from(size).unwrap_or(usize::MAX))
    }

    /// A length, and that many bytes.
    #[inline(always)]
    pub fn sized(&mut self, rules: &mut impl Rules) -> Verdict<&'a [u8]> {
        let size = self.size(rules)?;
        self.take(size, rules)
    }

    /// As many of `count` items as the remaining bytes could hold: what is safe to allocate for.
    #[inline]
    pub fn room_for(&self, count: usize, least_item_size: usize) -> usize {
        count.min(self.rest.len() / least_item_size)
    }
}

// The next three split a field off bytes that a `Reader` has already accepted.

#[inline(always)]
pub(crate) fn array<const N: usize>(bytes: &mut &[u8]) -> [u8; N] {
    let (field, rest) = bytes.split_first_chunk().expect("the field was parsed");
    *bytes = rest;
    *field
}

#[inline(always)]
pub(crate) fn size(bytes: &mut &[u8]) -> usize {
    match array(bytes) {
        [0xfd] => u16::from_le_bytes(array(bytes)).into(),
        [0xfe] => u32::from_le_bytes(array(bytes)) as usize,
        [0xff] => u64::from_le_bytes(array(bytes)) as usize,
        [small] => small.into(),
    }
}

#[inline(always)]
pub(crate) fn sized<'a>(bytes: &mut &'a [u8]) -> &'a [u8] {
    let size = size(bytes);
    bytes.split_off(..size).expect("the field was parsed")
}

/// Where fields are written: a buffer or a hasher.
pub trait Sink {
    fn put(&mut self, bytes: &[u8]) -> &mut Self;

    #[inline]
    fn put_u32(&mut self, value: u32) -> &mut Self {
        self.put(&value.to_le_bytes())
    }

    #[inline]
    fn put_size(&mut self, size: usize) -> &mut Self {
        match size as u64 {
            0..0xfd => self.put(&[size as u8]),
            0xfd..=0xffff => self.put(&[0xfd]).put(&(size as u16).to_le_bytes()),
            0x1_0000..=0xffff_ffff => self.put(&[0xfe]).put_u32(size as u32),
            large => self.put(&[0xff]).put(&large.to_le_bytes()),
        }
    }

    #[inline]
    fn put_sized(&mut self, bytes: &[u8]) -> &mut Self {
        self.put_size(bytes.len()).put(bytes)
    }
}

impl Sink for Vec<u8> {
    #[inline]
    fn put(&mut self, bytes: &[u8]) -> &mut Self {
        self.extend_from_slice(bytes);
        self
    }
}
