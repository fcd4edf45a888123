//! The rules that a transaction must meet whatever the chain holds.

use foldhash::{HashSet, HashSetExt};

use super::{OutPoint, Transaction};
use crate::rules::{Place, Rule, Rules, Verdict};
use crate::units::Amount;

/// The limit on a block, and so on a transaction, without witnesses.
pub const MAX_STRIPPED_SIZE: usize = 1_000_000;

impl Transaction {
    pub fn check(&self, rules: &mut impl Rules) -> Verdict {
        rules.at_least(Rule::TxHasInputs, self.input_count(), 1)?;
        rules.at_least(Rule::TxHasOutputs, self.output_count(), 1)?;
        rules.at_most(Rule::TxFitsInBlock, self.stripped_size(), MAX_STRIPPED_SIZE)?;

        let mut total = Amount::ZERO;
        for (index, output) in self.outputs().enumerate() {
            rules.enter(Place::Output(index));
            rules.at_least(Rule::TxOutputNotNegative, output.amount, Amount::ZERO)?;
            rules.at_most(Rule::TxOutputWithinSupply, output.amount, Amount::SUPPLY)?;
            total += output.amount;
        }
        rules.enter(Place::WholeTransaction);
        rules.at_most(Rule::TxTotalWithinSupply, total, Amount::SUPPLY)?;
        rules.holds(Rule::TxInputsDistinct, self.inputs_are_distinct())?;

        if self.is_coinbase() {
            let script = self.input(0).script;
            rules.at_least(Rule::CoinbaseScriptMin, script.len(), 2)?;
            return rules.at_most(Rule::CoinbaseScriptMax, script.len(), 100);
        }
        for (index, out_point) in self.out_points().enumerate() {
            rules.enter(Place::Input(index));
            rules.holds(Rule::TxInputNotNull, out_point != OutPoint::NULL)?;
        }
        Ok(())
    }

    /// Checks the amounts against those of the spent outputs, and returns what is left for the miner.
    pub fn fee(&self, spent: impl IntoIterator<Item = Amount>, rules: &mut impl Rules) -> Verdict<Amount> {
        let (spent, paid) = (spent.into_iter().sum(), self.amount_paid());
        rules.at_most(Rule::InputsWithinSupply, spent, Amount::SUPPLY)?;
        rules.at_most(Rule::InputsCoverOutputs, paid, spent)?;
        Ok((spent - paid).max(Amount::ZERO))
    }

    fn inputs_are_distinct(&self) -> bool {
        let starts = self.layout.inputs();
        let out_point = |start: &u32| &self.from(*start)[..36];
        // Comparing every pair beats allocating a set for the few inputs that most transactions have.
        if starts.len() <= 12 {
            let differ = |one: &[u8], other: &[u8]| one[0] != other[0] || one != other;
            return (1..starts.len()).all(|i| starts[..i].iter().all(|j| differ(out_point(j), out_point(&starts[i]))));
        }
        let mut seen = HashSet::with_capacity(starts.len());
        starts.iter().all(|start| seen.insert(out_point(start)))
    }
}
