//! The rules that depend on the coins.

use super::{Coin, Coins, Entry, Undo};
use crate::block::{Block, MAX_SIGOP_COST};
use crate::params::Params;
use crate::rules::{Place, Rule, Rules, Verdict};
use crate::script::Flags;
use crate::transaction::Transaction;
use crate::units::{Amount, Height, Sequence};

pub const COINBASE_MATURITY: u32 = 100;

/// The first height that a coinbase from before BIP 34 happens to state, and could so be repeated at.
const FIRST_REPEATABLE_HEIGHT: Height = Height(1_983_702);

/// A block that is being applied to the coins.
struct Connection<'a> {
    coins: &'a mut Coins,
    entry: &'a Entry,
    params: &'a Params,
    flags: Flags,
    /// How many transactions are applied.
    applied: usize,
    undo: Undo,
    fees: Amount,
    sigop_cost: usize,
}

impl Coins {
    /// Applies a block to the coins of its parent. If it is refused, they are left as they were.
    ///
    /// Scripts cost the most and are checked last, by `verify_scripts`: see [`verify_scripts`].
    pub fn connect<R: Rules>(
        &mut self,
        block: &Block,
        entry: &Entry,
        params: &Params,
        rules: &mut R,
        verify_scripts: impl FnOnce(&Undo, Flags, &mut R) -> Verdict,
    ) -> Verdict<Undo> {
        // The genesis block's output was never added to the coins.
        if entry.height == Height::GENESIS {
            return Ok(Undo::default());
        }
        let flags = params.script_flags(entry.hash, entry.height);
        let undo = Undo(Vec::with_capacity(block.transactions().len().saturating_sub(1)));
        let mut connection =
            Connection { coins: self, entry, params, flags, applied: 0, undo, fees: Amount::ZERO, sigop_cost: 0 };
        let verdict = connection.apply(block, rules).and_then(|()| verify_scripts(&connection.undo, flags, rules));
        let Connection { applied, undo, .. } = connection;
        match verdict {
            Ok(()) => Ok(undo),
            Err(refusal) => {
                self.revert(&block.transactions()[..applied], undo);
                Err(refusal)
            }
        }
    }

    /// Takes back the last block that was connected.
    pub fn disconnect(&mut self, block: &Block, undo: Undo) {
        self.revert(block.transactions(), undo);
    }
}

/// Runs the scripts of every input of a block, in order.
pub fn verify_scripts(block: &Block, undo: &Undo, flags: Flags, rules: &mut impl Rules) -> Verdict {
    undo.spendings(block).try_for_each(|(index, spending)| {
        rules.enter(Place::Transaction(index));
        spending.verify(flags, rules)
    })
}

impl Connection<'_> {
    fn apply(&mut self, block: &Block, rules: &mut impl Rules) -> Verdict {
        if self.could_overwrite() {
            for (index, tx) in block.transactions().iter().enumerate() {
                rules.enter(Place::Transaction(index));
                rules.holds(Rule::TxOverwritesNothing, !self.coins.holds_any_of(tx))?;
            }
        }
        for (index, tx) in block.transactions().iter().enumerate() {
            rules.enter(Place::Transaction(index));
            if tx.is_coinbase() {
                self.sigop_cost += tx.sigop_cost([], self.flags);
            } else {
                let mut spent = Vec::with_capacity(tx.input_count());
                if let Err(refusal) = self.spend(tx, &mut spent, rules) {
                    self.coins.restore_inputs(tx, spent);
                    return Err(refusal);
                }
                self.undo.0.push(spent);
            }
            self.coins.add_outputs(tx, self.entry.height);
            self.applied += 1;
        }

        rules.enter(Place::Block);
        rules.at_most(Rule::FeesWithinSupply, self.fees, Amount::SUPPLY)?;
        rules.at_most(Rule::BlockSigopCost, self.sigop_cost, MAX_SIGOP_COST)?;
        let reward = self.params.subsidy(self.entry.height) + self.fees;
        rules.at_most(
            Rule::CoinbaseWithinReward,
            block.coinbase().map_or(Amount::ZERO, Transaction::amount_paid),
            reward,
        )
    }

    /// Moves the coins that `tx` spends into `spent`.
    fn spend(&mut self, tx: &Transaction, spent: &mut Vec<Coin>, rules: &mut impl Rules) -> Verdict {
        let has_relative_locks = self.entry.height >= self.params.activations.csv && tx.version_for_locks(rules) >= 2;
        for (index, input) in tx.inputs().enumerate() {
            rules.enter(Place::Input(index));
            let coin = spent.push_mut(self.coins.take(&input.out_point).unwrap_or_default());
            rules.holds(Rule::InputUnspent, coin.is_real())?;
            if coin.is_coinbase {
                rules.at_least(Rule::CoinbaseMature, self.age_of(coin), COINBASE_MATURITY)?;
            }
            if has_relative_locks && input.sequence.is_relative_lock() {
                self.check_relative_lock(input.sequence, coin, rules)?;
            }
        }
        rules.enter(Place::WholeTransaction);
        if spent.iter().all(Coin::is_real) {
            self.fees += tx.fee(spent.iter().map(|coin| coin.output().amount), rules)?;
        }
        self.sigop_cost += tx.sigop_cost(spent.iter().map(Coin::output), self.flags);
        Ok(())
    }

    fn age_of(&self, coin: &Coin) -> u32 {
        self.entry.height.0.saturating_sub(coin.height.0)
    }

    fn check_relative_lock(&self, sequence: Sequence, coin: &Coin, rules: &mut impl Rules) -> Verdict {
        if !sequence.counts_time() {
            return rules.at_least(Rule::RelativeLockByHeight, self.age_of(coin).into(), sequence.delay());
        }
        // For a block, the time is the median time of its parent.
        let time_at =
            |height: Height| self.entry.ancestor(Height(height.0.saturating_sub(1))).unwrap_or(self.entry).median_time;
        let age = time_at(self.entry.height).seconds_since(time_at(coin.height));
        rules.at_least(Rule::RelativeLockByTime, age, sequence.delay() * Sequence::SECONDS_PER_UNIT)
    }

    /// Whether BIP 30 is checked for this block.
    fn could_overwrite(&self) -> bool {
        let Self { entry, params, .. } = self;
        let at_bip34 = || entry.parent()?.ancestor(params.activations.bip34).map(|ancestor| ancestor.hash);
        let heights_keep_coinbases_apart = params.bip34_block.is_some() && at_bip34() == params.bip34_block;
        entry.height >= FIRST_REPEATABLE_HEIGHT
            || !(heights_keep_coinbases_apart || params.repeated_coinbases.contains(&entry.hash))
    }
}
