//! How rules are checked, watched and overruled.

mod catalogue;
mod quirks;

use std::fmt;

pub use catalogue::{Family, Rule};
pub use quirks::Quirk;

use crate::script::{Item, Step};

/// A result, or the check that refused it.
pub type Verdict<T = ()> = Result<T, Refusal>;

/// A check that failed.
pub type Refusal = Check;

/// One rule, applied once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Check {
    pub rule: Rule,
    pub measure: Measure,
}

/// What a check found. Limits are inclusive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    Holds(bool),
    AtMost { value: i64, limit: i64 },
    AtLeast { value: i64, limit: i64 },
}

impl Check {
    /// Whether consensus lets this check pass.
    #[inline(always)]
    pub fn passes(&self) -> bool {
        match self.measure {
            Measure::Holds(holds) => holds,
            Measure::AtMost { value, limit } => value <= limit,
            Measure::AtLeast { value, limit } => value >= limit,
        }
    }

    /// The room left before the limit: 0 for the last value accepted, -1 for the first one refused.
    pub fn slack(&self) -> Option<i64> {
        match self.measure {
            Measure::Holds(_) => None,
            Measure::AtMost { value, limit } => Some(limit.saturating_sub(value)),
            Measure::AtLeast { value, limit } => Some(value.saturating_sub(limit)),
        }
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.rule.id(), self.rule.sentence())?;
        let unit = self.rule.unit().unwrap_or_default();
        match self.measure {
            Measure::Holds(_) => Ok(()),
            Measure::AtMost { value, limit } => write!(f, " ({unit}: {value}, at most {limit})"),
            Measure::AtLeast { value, limit } => write!(f, " ({unit}: {value}, at least {limit})"),
        }
    }
}

impl std::error::Error for Check {}

/// The part of a block or transaction that the following checks concern.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Block,
    /// A transaction of the block, by position.
    Transaction(usize),
    /// The current transaction as a whole again, after its inputs or outputs.
    WholeTransaction,
    Input(usize),
    Output(usize),
}

/// A part of a transaction whose size varies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    InputScript,
    OutputScript,
    WitnessItemCount,
    WitnessItem,
}

/// An integer or a unit that a limit can bound.
pub trait Quantity: Copy {
    fn count(self) -> i64;
}

macro_rules! quantities {
    ($($integer:ty)*) => {$(
        impl Quantity for $integer {
            #[inline(always)]
            fn count(self) -> i64 {
                i64::try_from(self).unwrap_or(i64::MAX)
            }
        }
    )*};
}

quantities!(i32 u32 i64 u64 usize);

/// Decides every check of the model, and sees what the model does.
///
/// The first six methods are hooks, and by default they follow consensus and cost nothing. Whatever a hook answers,
/// the model goes on without a panic: a dropped rule behaves as if it had never been written.
pub trait Rules {
    /// Whether `check` passes. Answer `true` to drop its rule; compare [`Check::slack`] with -1 or 1 to move its limit.
    #[inline(always)]
    fn judge(&mut self, check: Check) -> bool {
        check.passes()
    }

    /// Whether the model behaves as `quirk` says. It is asked where the quirk can matter.
    #[inline(always)]
    fn follows(&mut self, _quirk: Quirk) -> bool {
        true
    }

    /// Sees the size of a parsed field on which consensus puts no limit of its own. An error ends the parse.
    #[inline(always)]
    fn parsed(&mut self, _field: Field, _size: usize) -> Verdict {
        Ok(())
    }

    #[inline(always)]
    fn enter(&mut self, _place: Place) {}

    /// Sees each instruction before it runs, also in a branch that is not taken.
    #[inline(always)]
    fn before_step(&mut self, _step: &Step<'_>) {}

    /// Sees, and may change, the stack that an instruction which ran has left.
    #[inline(always)]
    fn after_step(&mut self, _opcode: crate::Opcode, _stack: &mut Vec<Item<'_>>) {}

    #[inline(always)]
    fn holds(&mut self, rule: Rule, holds: bool) -> Verdict {
        debug_assert!(!rule.is_numeric());
        self.require(Check { rule, measure: Measure::Holds(holds) })
    }

    #[inline(always)]
    fn at_most<Q: Quantity>(&mut self, rule: Rule, value: Q, limit: Q) -> Verdict {
        debug_assert!(rule.is_numeric());
        self.require(Check { rule, measure: Measure::AtMost { value: value.count(), limit: limit.count() } })
    }

    #[inline(always)]
    fn at_least<Q: Quantity>(&mut self, rule: Rule, value: Q, limit: Q) -> Verdict {
        debug_assert!(rule.is_numeric());
        self.require(Check { rule, measure: Measure::AtLeast { value: value.count(), limit: limit.count() } })
    }

    #[inline(always)]
    fn require(&mut self, check: Check) -> Verdict {
        if self.judge(check) { Ok(()) } else { Err(check) }
    }
}

/// Consensus as it is, unobserved.
#[derive(Clone, Copy, Debug, Default)]
pub struct Plain;

impl Rules for Plain {}
