//! A type for each unit.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Sub};

use crate::rules::Quantity;

/// Satoshis. The wire format allows negative amounts, and sums saturate, so no overflow can hide one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Amount(pub i64);

impl Amount {
    pub const ZERO: Self = Self(0);
    pub const COIN: Self = Self(100_000_000);
    pub const SUPPLY: Self = Self(21_000_000 * Self::COIN.0);
}

impl Add for Amount {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Amount {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Amount {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Sum for Amount {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::ZERO, Add::add)
    }
}

/// The number of blocks before a block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Height(pub u32);

impl Height {
    pub const GENESIS: Self = Self(0);

    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

/// Seconds since 1970, wide enough to add to and subtract from any header's time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(pub i64);

impl Time {
    pub fn plus(self, seconds: i64) -> Self {
        Self(self.0.saturating_add(seconds))
    }

    pub fn seconds_since(self, earlier: Self) -> i64 {
        self.0.saturating_sub(earlier.0)
    }
}

/// The last height or time at which a transaction is not yet valid.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct LockTime(pub u32);

impl LockTime {
    /// Smaller values are heights.
    pub const FIRST_TIME: u32 = 500_000_000;

    pub fn is_height(self) -> bool {
        self.0 < Self::FIRST_TIME
    }
}

/// An input's sequence number, which BIP 68 reads as a relative lock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sequence(pub u32);

impl Sequence {
    pub const FINAL: Self = Self(u32::MAX);
    pub const SECONDS_PER_UNIT: i64 = 512;

    pub fn is_relative_lock(self) -> bool {
        self.0 & (1 << 31) == 0
    }

    pub fn counts_time(self) -> bool {
        self.0 & (1 << 22) != 0
    }

    /// In blocks, or in units of 512 seconds.
    pub fn delay(self) -> i64 {
        i64::from(self.0 & 0xffff)
    }
}

macro_rules! quantities {
    ($($unit:ty)*) => {$(
        impl Quantity for $unit {
            #[inline(always)]
            fn count(self) -> i64 {
                self.0.count()
            }
        }
    )*};
}

quantities!(Amount Height Time);
