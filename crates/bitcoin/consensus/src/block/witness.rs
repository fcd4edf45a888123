//! How a block commits to its witnesses (BIP 141).

use super::{Block, merkle_root};
use crate::hash::{Hash, sha256d_of};
use crate::rules::{Place, Quirk, Rule, Rules, Verdict};
use crate::transaction::Transaction;

pub const MAX_WEIGHT: usize = 4_000_000;

/// OP_RETURN, a push of 36 bytes, and the four bytes that mark the other 32 as a commitment.
pub const COMMITMENT_PREFIX: [u8; 6] = [0x6a, 0x24, 0xaa, 0x21, 0xa9, 0xed];

/// What a coinbase must commit to, given the witness hashes of the transactions after it.
pub fn witness_commitment(wtxids: impl IntoIterator<Item = Hash>, reserved_value: &[u8]) -> Hash {
    sha256d_of([&merkle_root([Hash::default()].into_iter().chain(wtxids)), reserved_value])
}

impl Block {
    /// The position of the first transaction's output that holds the commitment, and the commitment.
    pub fn stated_commitment(&self, rules: &mut impl Rules) -> Option<(usize, &Hash)> {
        let outputs = self.transactions.first()?.outputs().enumerate();
        let mut commitments = outputs.filter_map(|(index, output)| {
            Some((index, output.script.0.strip_prefix(&COMMITMENT_PREFIX)?.first_chunk()?))
        });
        let first = commitments.next()?;
        Some(commitments.next_back().filter(|_| rules.follows(Quirk::LastCommitmentCounts)).unwrap_or(first))
    }

    pub fn check_witnesses(&self, segwit_is_active: bool, rules: &mut impl Rules) -> Verdict {
        rules.enter(Place::Block);
        if let Some((_, stated)) = self.stated_commitment(rules).filter(|_| segwit_is_active) {
            let witness = self.transactions[0].inputs().take(1).flat_map(|input| input.witness.items());
            rules.holds(Rule::BlockWitnessReservedValue, witness.clone().map(<[u8]>::len).eq([32]))?;
            let reserved_value = witness.clone().next().unwrap_or(&[0; 32]);
            let derived = witness_commitment(Transaction::wtxids(&self.transactions[1..]), reserved_value);
            rules.holds(Rule::BlockWitnessCommitment, derived == *stated)?;
        } else {
            rules.holds(Rule::BlockWitnessCommitted, !self.transactions.iter().any(Transaction::has_witness))?;
        }
        // Only now does the header answer for the weight: before, anybody could have padded a witness.
        rules.at_most(Rule::BlockWeight, self.weight(), MAX_WEIGHT)
    }
}
