//! What a signature signs: the original form, BIP 143 and BIP 341.

use std::cell::OnceCell;
use std::sync::{LazyLock, OnceLock};

use super::opcode::OP_CODESEPARATOR;
use super::{Script, Spend, Version, push_data};
use crate::hash::{Hash, Hasher, sha256};
use crate::rules::{Quirk, Rules};
use crate::transaction::Output;
use crate::units::Amount;
use crate::wire::Sink;

/// Says which inputs and outputs a signature covers. In a script it is one byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HashType(pub u32);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Outputs {
    All,
    None,
    /// The one at the input's own position.
    Single,
}

impl HashType {
    /// Taproot's name for "all", when the byte is left out.
    pub const DEFAULT: Self = Self(0);

    pub fn is_defined(self) -> bool {
        matches!(self.0, 1..=3 | 0x81..=0x83)
    }

    /// Whether the other inputs are left out.
    pub fn anyone_can_pay(self) -> bool {
        self.0 & 0x80 != 0
    }

    fn ecdsa_outputs(self) -> Outputs {
        match self.0 & 0x1f {
            2 => Outputs::None,
            3 => Outputs::Single,
            _ => Outputs::All,
        }
    }

    pub(super) fn taproot_outputs(self) -> Outputs {
        match self.0 & 3 {
            1 => Outputs::All,
            3 => Outputs::Single,
            _ if self == Self::DEFAULT => Outputs::All,
            _ => Outputs::None,
        }
    }
}

/// The hashes that all inputs of one transaction share, each computed when first needed.
#[derive(Clone, Default)]
pub struct SighashCache {
    lists: OnceLock<ListHashes>,
    lists_twice: OnceLock<ListHashes>,
    spent: OnceLock<Option<SpentHashes>>,
}

#[derive(Clone)]
struct ListHashes {
    out_points: Hash,
    sequences: Hash,
    outputs: Hash,
}

#[derive(Clone)]
struct SpentHashes {
    amounts: Hash,
    scripts: Hash,
}

/// What a taproot signature signs beyond the transaction.
#[derive(Clone, Default)]
pub struct TaprootSigning {
    annex_hash: Option<Hash>,
    leaf_hash: Option<Hash>,
    /// The position, in instructions, of the last OP_CODESEPARATOR that ran.
    pub last_separator: Option<u32>,
    own_output_hash: OnceCell<Hash>,
}

impl TaprootSigning {
    /// For one input. A key-path spend has no leaf.
    pub fn new(annex: Option<&[u8]>, leaf_hash: Option<Hash>) -> Self {
        let annex_hash = annex.map(|annex| hash_of([annex], |annex, hasher| _ = hasher.put_sized(annex)));
        Self { annex_hash, leaf_hash, ..Self::default() }
    }

    /// Makes SIGHASH_SINGLE sign `hash` for the input's own output, even where there is none.
    pub fn assume_own_output(&mut self, hash: Hash) {
        self.own_output_hash = hash.into();
    }
}

/// The ECDSA signatures of one script mostly sign the same bytes up to their hash type. Those are hashed once.
#[derive(Default)]
pub(super) struct Midstates(Vec<Midstate>);

struct Midstate {
    covers: (bool, Outputs),
    code: Vec<u8>,
    hasher: Hasher,
}

impl Midstates {
    pub fn sighash(
        &mut self,
        spend: &Spend<'_>,
        version: Version,
        code: Script<'_>,
        hash_type: HashType,
        rules: &mut impl Rules,
    ) -> Hash {
        let covers = (hash_type.anyone_can_pay(), hash_type.ecdsa_outputs());
        let lacks_output = covers.1 == Outputs::Single && spend.index >= spend.tx.output_count();
        if version == Version::Legacy && lacks_output && rules.follows(Quirk::SingleWithoutOutputSignsOne) {
            return std::array::from_fn(|index| u8::from(index == 0));
        }
        self.0.retain(|known| known.covers != covers || known.code == *code);
        let place = self.0.iter().position(|known| known.covers == covers).unwrap_or_else(|| {
            let mut hasher = Hasher::default();
            match version {
                Version::Legacy => _ = hasher.put(&spend.legacy_message(code, hash_type, rules)),
                _ => spend.write_witness_v0_message(code, hash_type, &mut hasher),
            }
            self.0.push(Midstate { covers, code: code.to_vec(), hasher });
            self.0.len() - 1
        });
        let mut hasher = self.0[place].hasher.clone();
        hasher.put_u32(hash_type.0);
        hasher.finish_twice()
    }
}

impl Spend<'_> {
    /// What an ECDSA signature signs, given the script from its last separator on. In a legacy script, the caller
    /// first takes out the signature itself, with [`without_pushes_of`].
    pub fn ecdsa_sighash(&self, version: Version, code: Script<'_>, kind: HashType, rules: &mut impl Rules) -> Hash {
        Midstates::default().sighash(self, version, code, kind, rules)
    }

    /// A copy of the transaction in which all that is not signed is blank or absent.
    fn legacy_message(&self, code: Script<'_>, hash_type: HashType, rules: &mut impl Rules) -> Vec<u8> {
        let Self { tx, index, .. } = *self;
        let outputs = hash_type.ecdsa_outputs();
        let shorter = without(code, &[OP_CODESEPARATOR.0]).filter(|_| rules.follows(Quirk::SeparatorsLeaveScriptCode));
        let code = shorter.as_deref().unwrap_or(&code);

        let signed_inputs = if hash_type.anyone_can_pay() { index..index + 1 } else { 0..tx.input_count() };
        let mut message = Vec::with_capacity(256 + code.len() + 41 * signed_inputs.len());
        message.put_u32(tx.version()).put_size(signed_inputs.len());
        for position in signed_inputs {
            let (input, own) = (tx.input(position), position == index);
            input.out_point.write(&mut message);
            if own {
                message.put_sized(code).put_u32(input.sequence.0);
            } else {
                message.put_size(0).put_u32(if outputs == Outputs::All { input.sequence.0 } else { 0 });
            }
        }

        let output_count = match outputs {
            Outputs::All => tx.output_count(),
            Outputs::None => 0,
            Outputs::Single => index + 1,
        };
        message.put_size(output_count);
        for position in 0..output_count {
            let signed = tx.output(position).filter(|_| outputs == Outputs::All || position == index);
            signed.unwrap_or(Output { amount: Amount(-1), script: Script(&[]) }).write(&mut message);
        }
        message.put_u32(tx.lock_time().0);
        message
    }

    fn write_witness_v0_message(&self, code: Script<'_>, hash_type: HashType, message: &mut Hasher) {
        const BLANK: Hash = [0; 32];
        let lists = || {
            self.cache.lists_twice.get_or_init(|| {
                let ListHashes { out_points, sequences, outputs } = self.list_hashes();
                ListHashes { out_points: sha256(out_points), sequences: sha256(sequences), outputs: sha256(outputs) }
            })
        };
        let (input, all_inputs, outputs) = (self.input(), !hash_type.anyone_can_pay(), hash_type.ecdsa_outputs());

        message.put_u32(self.tx.version());
        message.put(if all_inputs { &lists().out_points } else { &BLANK });
        message.put(if all_inputs && outputs == Outputs::All { &lists().sequences } else { &BLANK });
        input.out_point.write(message);
        message.put_sized(&code).put(&self.amount.0.to_le_bytes()).put_u32(input.sequence.0);
        message.put(&match outputs {
            Outputs::All => lists().outputs,
            Outputs::Single if self.index < self.tx.output_count() => sha256(&self.own_output_hash()),
            _ => BLANK,
        });
        message.put_u32(self.tx.lock_time().0);
    }

    /// What a Schnorr signature signs. Any hash type has a digest: refusing some is left to the rules.
    /// There is none without the spent outputs.
    pub fn taproot_sighash(&self, hash_type: HashType, signing: &TaprootSigning) -> Option<Hash> {
        static TAGGED: LazyLock<Hasher> = LazyLock::new(|| Hasher::tagged("TapSighash"));
        const EPOCH: u8 = 0;
        const KEY_VERSION: u8 = 0;
        let (input, spent, outputs) = (self.input(), self.spent_hashes()?, hash_type.taproot_outputs());

        let mut message = TAGGED.clone();
        message.put(&[EPOCH, hash_type.0 as u8]).put_u32(self.tx.version()).put_u32(self.tx.lock_time().0);
        if !hash_type.anyone_can_pay() {
            let lists = self.list_hashes();
            message.put(&lists.out_points).put(&spent.amounts).put(&spent.scripts).put(&lists.sequences);
        }
        if outputs == Outputs::All {
            message.put(&self.list_hashes().outputs);
        }
        message.put(&[2 * u8::from(signing.leaf_hash.is_some()) + u8::from(signing.annex_hash.is_some())]);
        if hash_type.anyone_can_pay() {
            input.out_point.write(&mut message);
            self.spent_outputs.get(self.index)?.write(&mut message);
            message.put_u32(input.sequence.0);
        } else {
            message.put_u32(self.index as u32);
        }
        if let Some(annex_hash) = &signing.annex_hash {
            message.put(annex_hash);
        }
        if outputs == Outputs::Single
            && (self.index < self.tx.output_count() || signing.own_output_hash.get().is_some())
        {
            message.put(signing.own_output_hash.get_or_init(|| self.own_output_hash()));
        }
        if let Some(leaf_hash) = &signing.leaf_hash {
            message.put(leaf_hash).put(&[KEY_VERSION]).put_u32(signing.last_separator.unwrap_or(u32::MAX));
        }
        Some(message.finish())
    }

    fn own_output_hash(&self) -> Hash {
        hash_of(self.tx.output(self.index), |output, hasher| output.write(hasher))
    }

    fn list_hashes(&self) -> &ListHashes {
        self.cache.lists.get_or_init(|| ListHashes {
            out_points: hash_of(self.tx.out_points(), |out_point, hasher| out_point.write(hasher)),
            sequences: hash_of(self.tx.inputs(), |input, hasher| _ = hasher.put_u32(input.sequence.0)),
            outputs: hash_of(self.tx.outputs(), |output, hasher| output.write(hasher)),
        })
    }

    fn spent_hashes(&self) -> Option<&SpentHashes> {
        let spent = self.spent_outputs;
        let hashes = || SpentHashes {
            amounts: hash_of(spent, |output, hasher| _ = hasher.put(&output.amount.0.to_le_bytes())),
            scripts: hash_of(spent, |output, hasher| _ = hasher.put_sized(&output.script)),
        };
        self.cache.spent.get_or_init(|| (!spent.is_empty()).then(hashes)).as_ref()
    }
}

fn hash_of<T>(items: impl IntoIterator<Item = T>, write: impl Fn(T, &mut Hasher)) -> Hash {
    let mut hasher = Hasher::default();
    items.into_iter().for_each(|item| write(item, &mut hasher));
    hasher.finish()
}

/// `script` without the instructions that push `data` with the shortest length field, if it has any.
pub fn without_pushes_of(script: Script<'_>, data: &[u8]) -> Option<Vec<u8>> {
    if script.len() <= data.len() {
        return None;
    }
    let mut push = Vec::with_capacity(data.len() + 5);
    push_data(&mut push, data);
    without(script, &push)
}

/// `script` without the instructions that are encoded as `unwanted`, if it has any.
fn without(script: Script<'_>, unwanted: &[u8]) -> Option<Vec<u8>> {
    let (mut kept, mut copied) = (Vec::new(), 0);
    let mut instructions = script.instructions();
    let mut start = 0;
    while instructions.next().is_some() {
        let end = script.len() - instructions.rest().len();
        if script[start] == unwanted[0] && script[start..end] == *unwanted {
            kept.extend_from_slice(&script[copied..start]);
            copied = end;
        }
        start = end;
    }
    (copied > 0).then(|| [&kept, &script[copied..]].concat())
}
