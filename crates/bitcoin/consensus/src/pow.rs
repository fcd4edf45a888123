//! Proof of work: targets, their compact form, and work.

pub use ruint::aliases::U256;

use crate::hash::BlockHash;
use crate::rules::{Rule, Rules, Verdict};

/// A target as a header states it: a byte that counts base-256 digits, a sign bit, and the first 23 bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Bits(pub u32);

/// The greatest hash that a header may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target(pub U256);

/// An expected number of hashes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Work(pub U256);

impl Bits {
    const SIGN: u32 = 0x80_0000;

    /// The magnitude modulo 2^256, and whether the target is positive and fits.
    pub fn decode(self) -> (Target, bool) {
        let (digits, mantissa) = ((self.0 >> 24) as usize, U256::from(self.0 & (Self::SIGN - 1)));
        let (magnitude, fits) = match digits.checked_sub(3) {
            Some(zeros) => (mantissa << (8 * zeros), mantissa.bit_len() + 8 * zeros <= 256),
            None => (mantissa >> (8 * (3 - digits)), true),
        };
        (Target(magnitude), fits && !magnitude.is_zero() && self.0 & Self::SIGN == 0)
    }

    /// 2^256 divided by the number of hashes that meet the target, or nothing for a malformed target.
    pub fn work(self) -> Work {
        let (Target(target), true) = self.decode() else { return Work::default() };
        // 2^256 does not fit, so one divisor is taken off first and added back to the quotient.
        Work(!target / (target + U256::ONE) + U256::ONE)
    }

    pub fn check(self, hash: BlockHash, limit: Target, rules: &mut impl Rules) -> Verdict {
        let (target, well_formed) = self.decode();
        rules.holds(Rule::PowTargetWellFormed, well_formed)?;
        rules.holds(Rule::PowTargetWithinLimit, target <= limit)?;
        rules.holds(Rule::PowHashMeetsTarget, target.is_met_by(hash))
    }
}

impl Target {
    pub fn is_met_by(self, hash: BlockHash) -> bool {
        U256::from_le_bytes(hash.0) <= self.0
    }

    /// Rounds down to the compact form.
    pub fn to_bits(self) -> Bits {
        // One bit more than the magnitude needs keeps the sign bit clear.
        let digits = if self.0.is_zero() { 0 } else { self.0.bit_len() / 8 + 1 };
        let mantissa = if digits <= 3 { self.0 << (8 * (3 - digits)) } else { self.0 >> (8 * (digits - 3)) };
        Bits((digits as u32) << 24 | mantissa.to::<u32>())
    }
}

impl std::ops::Add for Work {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}
