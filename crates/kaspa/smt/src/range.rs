//! Intervals that hold every value of a term. They fold the comparisons that need no solver.

use dashu_int::IBig;

/// Stands for no bound, with either sign.
const ENDLESS: i128 = i128::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Range {
    pub least: i128,
    pub most: i128,
}

impl Range {
    pub const ANY: Self = Self { least: -ENDLESS, most: ENDLESS };
    pub const NATURAL: Self = Self { least: 0, most: ENDLESS };

    pub fn new(least: i128, most: i128) -> Self {
        Self { least: least.clamp(-ENDLESS, ENDLESS - 1), most: most.max(1 - ENDLESS) }
    }

    pub(crate) fn of(value: &IBig) -> Self {
        let near = i128::try_from(value).unwrap_or(if *value < IBig::ZERO { -ENDLESS } else { ENDLESS });
        Self::new(near, near)
    }

    pub fn lower_bound(self) -> Option<i128> {
        (self.least > -ENDLESS).then_some(self.least)
    }

    pub fn upper_bound(self) -> Option<i128> {
        (self.most < ENDLESS).then_some(self.most)
    }

    /// How many values it holds, at most.
    pub fn width(self) -> i128 {
        let bounds = self.lower_bound().zip(self.upper_bound());
        bounds.map_or(ENDLESS, |(least, most)| most.saturating_sub(least).saturating_add(1))
    }

    pub(crate) fn plus(self, other: Self) -> Self {
        let sum = |a: Option<i128>, b: Option<i128>| Some(a?.saturating_add(b?));
        Self::new(
            sum(self.lower_bound(), other.lower_bound()).unwrap_or(-ENDLESS),
            sum(self.upper_bound(), other.upper_bound()).unwrap_or(ENDLESS),
        )
    }

    pub(crate) fn times(self, other: Self) -> Self {
        let corners = [self.least, self.most].map(|a| [other.least, other.most].map(|b| a.saturating_mul(b)));
        let corners = corners.as_flattened().iter().copied();
        Self::new(corners.clone().fold(ENDLESS, i128::min), corners.fold(-ENDLESS, i128::max))
    }

    /// Rounded down, by a divisor of at least `divisor`, which is positive.
    pub(crate) fn over(self, divisor: Range) -> Self {
        let by =
            |bound: i128, toward_zero: bool| bound.div_euclid(if toward_zero { divisor.most } else { divisor.least });
        Self::new(
            self.lower_bound().map_or(-ENDLESS, |least| by(least, least >= 0)),
            self.upper_bound().map_or(ENDLESS, |most| by(most, most < 0)),
        )
    }

    pub(crate) fn hull(self, other: Self) -> Self {
        Self::new(self.least.min(other.least), self.most.max(other.most))
    }
}
