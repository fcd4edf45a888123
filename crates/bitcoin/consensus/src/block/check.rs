//! The rules that a block must meet whatever the chain holds.

use super::{Block, MerkleTree, signet};
use crate::params::Params;
use crate::rules::{Place, Rule, Rules, Verdict};
use crate::transaction::{MAX_STRIPPED_SIZE, Transaction};

pub const MAX_SIGOP_COST: usize = 80_000;

/// The checks that a caller may leave out, as for a block that is not mined yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Checks {
    /// Proof of work, and on signet the solution.
    pub work: bool,
    pub merkle_root: bool,
}

impl Checks {
    pub const ALL: Self = Self { work: true, merkle_root: true };
}

impl Block {
    pub fn check(&self, params: &Params, checks: Checks, rules: &mut impl Rules) -> Verdict {
        let transactions = self.transactions();
        rules.enter(Place::Block);
        if checks.work {
            self.header.bits.check(self.hash, params.pow_limit, rules)?;
            if let Some(challenge) = params.signet_challenge.as_ref().filter(|_| self.hash != params.genesis_hash) {
                signet::check_solution(self, challenge, rules)?;
            }
        }
        if checks.merkle_root {
            self.check_merkle_root(rules)?;
        }

        rules.at_least(Rule::BlockHasTransactions, transactions.len(), 1)?;
        rules.at_most(Rule::BlockSize, self.stripped_size(), MAX_STRIPPED_SIZE)?;
        rules.holds(Rule::BlockStartsWithCoinbase, transactions.first().is_none_or(Transaction::is_coinbase))?;
        let mut sigops = 0;
        for (index, tx) in transactions.iter().enumerate() {
            rules.enter(Place::Transaction(index));
            rules.holds(Rule::BlockOneCoinbase, index == 0 || !tx.is_coinbase())?;
            tx.check(rules)?;
            sigops += tx.legacy_sigops();
        }
        rules.enter(Place::Block);
        rules.at_most(Rule::BlockLegacySigops, sigops, MAX_SIGOP_COST / 4)
    }

    /// Until this has passed, the header does not answer for the transactions.
    pub fn check_merkle_root(&self, rules: &mut impl Rules) -> Verdict {
        let tree = MerkleTree::over(self.transactions().iter().map(|tx| tx.txid().0));
        rules.holds(Rule::BlockMerkleRoot, tree.root == self.header.merkle_root)?;
        rules.holds(Rule::BlockMerkleUnmutated, !tree.has_equal_siblings)
    }
}

impl Rule {
    /// Whether a block that breaks this rule may be a forgery of a valid one with the same header.
    pub fn detects_mutation(self) -> bool {
        matches!(self, Self::BlockMerkleRoot | Self::BlockMerkleUnmutated)
            || matches!(
                self,
                Self::BlockWitnessReservedValue | Self::BlockWitnessCommitment | Self::BlockWitnessCommitted
            )
    }
}
