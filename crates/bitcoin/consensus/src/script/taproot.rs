//! Taproot (BIPs 341 and 342): the commitment to a tree of scripts, and the two ways to spend it.

use std::sync::LazyLock;

use secp256k1::{Parity, Scalar, XOnlyPublicKey, schnorr};

use super::machine::Machine;
use super::sighash::Outputs;
use super::signatures::SIGNATURE_COST;
use super::spend::passes_as;
use super::{Flags, HashType, MAX_STACK_SIZE, Script, Spend, TaprootSigning, Version};
use crate::hash::{Hash, Hasher};
use crate::rules::{Quirk, Rule, Rules, Verdict};
use crate::wire::Sink;

/// The X coordinate of a public key.
pub type Key = [u8; 32];

pub const ANNEX_TAG: u8 = 0x50;
pub const TAPSCRIPT_LEAF_VERSION: u8 = 0xc0;
pub const MAX_TREE_DEPTH: usize = 128;

pub fn leaf_hash(leaf_version: u8, script: Script<'_>) -> Hash {
    static TAGGED: LazyLock<Hasher> = LazyLock::new(|| Hasher::tagged("TapLeaf"));
    let mut hasher = TAGGED.clone();
    hasher.put(&[leaf_version]).put_sized(&script);
    hasher.finish()
}

pub fn branch_hash(one: &Hash, other: &Hash) -> Hash {
    static TAGGED: LazyLock<Hasher> = LazyLock::new(|| Hasher::tagged("TapBranch"));
    let mut hasher = TAGGED.clone();
    hasher.put(one.min(other)).put(one.max(other));
    hasher.finish()
}

pub fn tweak_hash(internal_key: &Key, root: Option<&Hash>) -> Hash {
    static TAGGED: LazyLock<Hasher> = LazyLock::new(|| Hasher::tagged("TapTweak"));
    let mut hasher = TAGGED.clone();
    hasher.put(internal_key).put(root.map_or(&[], |root| root));
    hasher.finish()
}

/// The key that commits to a tree, and whether its Y is odd. There is none if the internal key is off the curve.
pub fn output_key(internal_key: &Key, root: Option<&Hash>) -> Option<(Key, bool)> {
    let tweak = Scalar::from_be_bytes(tweak_hash(internal_key, root)).ok()?;
    let (key, parity) = XOnlyPublicKey::from_byte_array(*internal_key).ok()?.add_tweak(&tweak).ok()?;
    Some((key.to_byte_array(), parity == Parity::Odd))
}

impl Spend<'_> {
    pub(super) fn verify_taproot(&self, key: &Key, flags: Flags, rules: &mut impl Rules) -> Verdict {
        let witness = self.input().witness;
        rules.at_least(Rule::TaprootWitnessPresent, witness.len(), 1)?;
        let annex = witness.last().filter(|last| {
            witness.len() >= 2 && last.first() == Some(&ANNEX_TAG) && rules.follows(Quirk::AnnexIsSetAside)
        });
        let count = witness.len() - usize::from(annex.is_some());
        let mut last_two = witness.items().take(count).skip(count.saturating_sub(2));

        match (last_two.next(), last_two.next()) {
            (Some(script), Some(control)) => {
                let Some(leaf_hash) = check_commitment(key, Script(script), control, rules)? else { return Ok(()) };
                self.run_tapscript(Script(script), count - 2, TaprootSigning::new(annex, Some(leaf_hash)), flags, rules)
            }
            (Some(signature), None) => {
                let valid = self.check_schnorr(signature, key, &TaprootSigning::new(annex, None), rules)?;
                rules.holds(Rule::TaprootKeySignature, valid)
            }
            (None, _) => Ok(()),
        }
    }

    fn run_tapscript(
        &self,
        script: Script<'_>,
        operands: usize,
        signing: TaprootSigning,
        flags: Flags,
        rules: &mut impl Rules,
    ) -> Verdict {
        let has_success = script.instructions().any(|instruction| instruction.opcode.is_success());
        if has_success && rules.follows(Quirk::SuccessOpcodesPass) {
            return Ok(());
        }
        rules.at_most(Rule::TapscriptInitialStack, operands, MAX_STACK_SIZE)?;
        let mut stack = self.witness_stack(operands);
        let mut machine = Machine::new(self, Version::Tapscript, flags, &mut stack, rules);
        machine.taproot = signing;
        machine.budget = self.input().witness.wire_size() as i64 + SIGNATURE_COST;
        machine.run_from_witness(script)
    }

    /// Whether a well-formed signature is valid. One that is not well-formed is refused.
    pub(super) fn check_schnorr(
        &self,
        signature: &[u8],
        key: &Key,
        signing: &TaprootSigning,
        rules: &mut impl Rules,
    ) -> Verdict<bool> {
        rules.holds(Rule::SchnorrSize, matches!(signature.len(), 64 | 65))?;
        let Some((signature, suffix)) = signature.split_first_chunk() else { return Ok(false) };
        rules.holds(Rule::SchnorrDefaultImplicit, suffix != [0])?;
        let hash_type = if let [byte] = *suffix { HashType(byte.into()) } else { HashType::DEFAULT };
        rules.holds(Rule::SchnorrHashTypeDefined, hash_type == HashType::DEFAULT || hash_type.is_defined())?;
        if hash_type.taproot_outputs() == Outputs::Single {
            rules.holds(Rule::SchnorrSingleHasOutput, self.index < self.tx.output_count())?;
        }
        let Some(digest) = self.taproot_sighash(hash_type, signing) else { return Ok(false) };
        let signature = schnorr::Signature::from_byte_array(*signature);
        Ok(XOnlyPublicKey::from_byte_array(*key).is_ok_and(|key| signature.verify(&digest, &key).is_ok()))
    }
}

/// Checks that `key` commits to `script`, and returns the leaf's hash if the script is one to run.
fn check_commitment(key: &Key, script: Script<'_>, control: &[u8], rules: &mut impl Rules) -> Verdict<Option<Hash>> {
    rules.at_least(Rule::TaprootControlMin, control.len(), 33)?;
    let [first, rest @ ..] = control else { return Ok(None) };
    let ([internal_key, path @ ..], remainder) = rest.as_chunks() else { return Ok(None) };
    rules.holds(Rule::TaprootControlWhole, remainder.is_empty())?;
    rules.at_most(Rule::TaprootControlDepth, path.len(), MAX_TREE_DEPTH)?;

    let (leaf_version, stated_odd) = (first & 0xfe, first & 1 == 1);
    let leaf_hash = leaf_hash(leaf_version, script);
    let root = path.iter().fold(leaf_hash, |node, sibling| branch_hash(&node, sibling));
    let derived = output_key(internal_key, Some(&root));
    rules.holds(Rule::TaprootCommitment, derived.is_some_and(|(derived, _)| derived == *key))?;
    rules.holds(Rule::TaprootParity, derived.is_none_or(|(_, odd)| odd == stated_odd))?;

    if leaf_version != TAPSCRIPT_LEAF_VERSION {
        return passes_as(Quirk::UnknownLeafVersionsPass, rules).map(|()| None);
    }
    Ok(Some(leaf_hash))
}
