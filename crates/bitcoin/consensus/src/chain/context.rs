//! The rules that depend on a block's ancestors, but not on the coins.

use super::Entry;
use crate::block::{Block, Header};
use crate::params::{BLOCK_INTERVAL, Params};
use crate::pow::{Bits, Target, U256};
use crate::rules::{Place, Quirk, Rule, Rules, Verdict};
use crate::script::push_number;
use crate::units::{Height, Time};

const MAX_TIME_WARP: i64 = 600;
const MAX_CLOCK_LEAD: i64 = 2 * 60 * 60;

impl Header {
    pub fn check_after(&self, parent: &Entry, now: Time, params: &Params, rules: &mut impl Rules) -> Verdict {
        let (height, time) = (parent.height.next(), self.time());
        let required = parent.next_bits(time, params, rules);
        rules.holds(Rule::HeaderDifficulty, self.bits == required)?;
        rules.at_least(Rule::HeaderAfterMedianTime, time, parent.median_time.plus(1))?;
        if params.bip94 && starts_period(height, params) {
            rules.at_least(Rule::HeaderNoTimeWarp, time, parent.header.time().plus(-MAX_TIME_WARP))?;
        }
        rules.at_most(Rule::HeaderNotInFuture, time, now.plus(MAX_CLOCK_LEAD))?;
        self.check_version(height, params, rules)
    }

    pub fn check_version(&self, height: Height, params: &Params, rules: &mut impl Rules) -> Verdict {
        for (rule, version, activation) in [
            (Rule::HeaderVersion2, 2, params.activations.bip34),
            (Rule::HeaderVersion3, 3, params.activations.bip66),
            (Rule::HeaderVersion4, 4, params.activations.bip65),
        ] {
            if height >= activation {
                rules.at_least(rule, self.version, version)?;
            }
        }
        Ok(())
    }
}

impl Block {
    pub fn check_after(&self, parent: &Entry, params: &Params, rules: &mut impl Rules) -> Verdict {
        let height = parent.height.next();
        let now = if height >= params.activations.csv { parent.median_time } else { self.header().time() };
        self.check_at(height, now, params, rules)
    }

    /// `now` is the time that lock times are held to.
    pub fn check_at(&self, height: Height, now: Time, params: &Params, rules: &mut impl Rules) -> Verdict {
        for (index, tx) in self.transactions().iter().enumerate() {
            rules.enter(Place::Transaction(index));
            tx.check_final(height, now, rules)?;
        }
        if let Some(coinbase) = self.coinbase().filter(|_| height >= params.activations.bip34) {
            let mut prefix = Vec::new();
            push_number(&mut prefix, height.0.into());
            rules.enter(Place::Transaction(0));
            rules.holds(Rule::CoinbaseStatesHeight, coinbase.input(0).script.starts_with(&prefix))?;
        }
        self.check_witnesses(height >= params.activations.segwit, rules)
    }
}

impl Entry {
    /// The target that a child with this `time` must state.
    pub fn next_bits(&self, time: Time, params: &Params, rules: &mut impl Rules) -> Bits {
        if starts_period(self.height.next(), params) {
            return if params.retargets { self.retarget(params, rules).to_bits() } else { self.header.bits };
        }
        if !params.late_blocks_are_easy {
            return self.header.bits;
        }
        let easiest = params.pow_limit.to_bits();
        if time.seconds_since(self.header.time()) > 2 * BLOCK_INTERVAL && rules.follows(Quirk::LateBlocksAreEasy) {
            return easiest;
        }
        // The period's own target is that of its last block that was not easy.
        let mut period = self.lineage().take((self.height.0 % params.retarget_period) as usize + 1);
        period.find(|entry| entry.header.bits != easiest).map_or(easiest, |entry| entry.header.bits)
    }

    /// Scales the target by how long the period that this entry ends has taken.
    fn retarget(&self, params: &Params, rules: &mut impl Rules) -> Target {
        let first = self.ancestor(Height(self.height.0 + 1 - params.retarget_period)).expect("a period has a start");
        let timed_from = match first.parent() {
            Some(before) if !rules.follows(Quirk::RetargetSkipsAnInterval) => before,
            _ => first,
        };
        let expected = i64::from(params.retarget_period) * BLOCK_INTERVAL;
        let taken = self.header.time().seconds_since(timed_from.header.time());
        let clamped = taken.clamp(expected / 4, expected * 4);
        let taken = if clamped == taken || rules.follows(Quirk::RetargetIsClamped) { clamped } else { taken.max(1) };

        // BIP 94 starts from the period's first block, which cannot have been an easy one.
        let (Target(old), _) = if params.bip94 { first } else { self }.header.bits.decode();
        Target(old.wrapping_mul(U256::from(taken)) / U256::from(expected)).min(params.pow_limit)
    }
}

fn starts_period(height: Height, params: &Params) -> bool {
    height.0.is_multiple_of(params.retarget_period)
}
