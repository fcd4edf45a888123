//! When a transaction may enter a block.

use super::Transaction;
use crate::rules::{Quirk, Rule, Rules, Verdict};
use crate::units::{Height, Sequence, Time};

impl Transaction {
    /// Whether the lock time has passed for a block at `height`, for which it is `now`.
    pub fn check_final(&self, height: Height, now: Time, rules: &mut impl Rules) -> Verdict {
        let lock_time = self.lock_time();
        let all_final = || self.inputs().all(|input| input.sequence == Sequence::FINAL);
        if lock_time.0 == 0 || (all_final() && rules.follows(Quirk::FinalSequencesLiftLockTime)) {
            Ok(())
        } else if lock_time.is_height() {
            rules.at_least(Rule::TxFinalByHeight, height, Height(lock_time.0).next())
        } else {
            rules.at_least(Rule::TxFinalByTime, now, Time(lock_time.0.into()).plus(1))
        }
    }

    /// The version as BIPs 68 and 112 compare it.
    pub fn version_for_locks(&self, rules: &mut impl Rules) -> i64 {
        let signed = self.version().cast_signed();
        if signed < 0 && rules.follows(Quirk::VersionIsUnsigned) { self.version().into() } else { signed.into() }
    }
}
