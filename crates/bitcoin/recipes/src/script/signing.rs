//! What recipes ask of the model's interpreter: digests to sign, and the stack that a script leaves.

use std::sync::LazyLock;

use fathomline_consensus::hash::Hash;
use fathomline_consensus::script::{HashType, Item, Spend, Spending, TaprootSigning, Version};
use fathomline_consensus::{Flags, Plain, Script, Transaction};

use super::frame::TxContext;
use super::signature::Signature;

/// The input that is being signed.
pub(crate) struct Signing<'a> {
    pub spend: Spend<'a>,
    pub version: Version,
    pub leaf_hash: Option<Hash>,
    pub annex: Option<&'a [u8]>,
}

/// The part of its script that a signature commits to.
pub(crate) struct Covered {
    /// From the last separator on.
    pub code: Vec<u8>,
    /// That separator's position, in instructions.
    pub separator: Option<u32>,
}

impl Signing<'_> {
    pub fn ecdsa_digest(&self, hash_type: u8, covered: &Covered) -> Hash {
        self.spend.ecdsa_sighash(self.version, Script(&covered.code), HashType(hash_type.into()), &mut Plain)
    }

    pub fn sign(&self, signature: &Signature, covered: &Covered) -> Option<Vec<u8>> {
        if self.version != Version::Tapscript {
            return signature.ecdsa(|kind| Some(self.ecdsa_digest(kind, covered)));
        }
        let mut signing = TaprootSigning::new(self.annex, self.leaf_hash);
        signing.last_separator = covered.separator;
        if signature.zeros_for_output && self.spend.index >= self.spend.tx.output_count() {
            signing.assume_own_output([0; 32]);
        }
        signature.schnorr(|kind| self.spend.taproot_sighash(HashType(kind.into()), &signing))
    }
}

/// The stack that `script` leaves, with no flag set, unless the model refuses it.
pub(crate) fn predicted_stack(script: &[u8], stack: &[Vec<u8>], version: Version) -> Option<Vec<Vec<u8>>> {
    static ANY_TX: LazyLock<Transaction> =
        LazyLock::new(|| TxContext::default().draft(Vec::new()).0.build().expect("the plain frame is a transaction"));
    let mut stack: Vec<Item> = stack.iter().map(|item| Item::from(&item[..])).collect();
    let spending = Spending::new(&ANY_TX, ANY_TX.outputs().collect());
    spending.spend(0).run(Script(script), version, Flags::NONE, &mut stack, &mut Plain).ok()?;
    Some(stack.iter().map(|item| item.to_vec()).collect())
}
