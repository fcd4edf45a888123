//! An output and the way to spend it: a program, its envelope, and deviations from the proper form.

use fathomline_consensus::hash::{Hash, hash160, sha256};
use fathomline_consensus::script::opcode::*;
use fathomline_consensus::script::taproot::{self, TAPSCRIPT_LEAF_VERSION};
use fathomline_consensus::script::{Spending, Version, push_data};
use fathomline_consensus::transaction::{Draft, DraftOutput};
use fathomline_consensus::{Opcode, Script};
use serde::{Deserialize, Serialize};

use super::curve;
use super::program::{Ending, Program, Signed, Unsigned};
use super::signing::Signing;
use super::token::{PushForm, Token, assemble, code};
use crate::blob::{Blob, Edit, edited};
use crate::shrink::Simpler;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spend {
    pub program: Program,
    pub envelope: Envelope,
    /// Puts the envelope inside a script hash.
    pub wrapped: bool,
    pub twists: Vec<Deviation>,
}

/// Where the program goes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Envelope {
    #[default]
    Bare,
    /// The input's script runs it, against an empty output script.
    InputScript,
    WitnessScript,
    /// For a program that is the key-hash template.
    WitnessKeyHash,
    /// For a program that is the template of one key.
    TaprootKey {
        annex: Option<Blob>,
    },
    TaprootLeaf(Leaf),
    /// The output script is these tokens, and the witness is the program's stack.
    Literal(Vec<Token>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Leaf {
    pub version: u8,
    pub internal_key: u8,
    pub depth: u8,
    /// How many leading bytes each node of the path has in common with its sibling.
    pub shared_bytes: u8,
    pub annex: Option<Blob>,
}

impl Default for Leaf {
    fn default() -> Self {
        Self { version: TAPSCRIPT_LEAF_VERSION, internal_key: 0, depth: 0, shared_bytes: 0, annex: None }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Deviation {
    /// Changes the script that stands for the envelope, before it is wrapped.
    Envelope(Edit),
    OutputScript(Edit),
    BeforeInputScript(Vec<Token>),
    AfterInputScript(Vec<Token>),
    EmptyInputScript,
    /// How the redeem script is pushed.
    RedeemPush(PushForm),
    /// Witness items are counted from the top.
    InsertWitnessItem(u16, Blob),
    RemoveWitnessItem(u16),
    EditWitnessItem(u16, Edit),
    EmptyWitness,
}

/// An output script, with what its spend needs to know.
#[derive(Clone)]
pub(crate) struct Lock {
    pub script: Vec<u8>,
    unsigned: Unsigned,
    sealed: Sealed,
}

#[derive(Clone, Default)]
struct Sealed {
    /// The script that stands for the envelope.
    inner: Vec<u8>,
    leaf_hash: Option<Hash>,
    control_block: Vec<u8>,
}

fn witness_program(version: Opcode, program: &[u8]) -> Vec<u8> {
    let mut script = vec![version.0];
    push_data(&mut script, program);
    script
}

impl Leaf {
    fn seal(&self, script: &[u8]) -> Option<Sealed> {
        let version = self.version & 0xfe;
        let leaf_hash = taproot::leaf_hash(version, Script(script));
        let internal_key = curve::public_key(self.internal_key).x_only_public_key().0.to_byte_array();
        let mut control_block = [&[version][..], &internal_key].concat();
        let mut node = leaf_hash;
        for _ in 0..self.depth {
            let mut sibling = sha256(&node);
            let shared = usize::from(self.shared_bytes).min(32);
            sibling[..shared].copy_from_slice(&node[..shared]);
            control_block.extend(sibling);
            node = taproot::branch_hash(&node, &sibling);
        }
        let (output_key, is_odd) = taproot::output_key(&internal_key, Some(&node))?;
        control_block[0] |= u8::from(is_odd);
        Some(Sealed { inner: witness_program(OP_1, &output_key), leaf_hash: Some(leaf_hash), control_block })
    }
}

impl Envelope {
    pub fn version(&self) -> Version {
        match self {
            Self::Bare | Self::InputScript | Self::Literal(_) => Version::Legacy,
            Self::WitnessScript | Self::WitnessKeyHash => Version::WitnessV0,
            Self::TaprootKey { .. } | Self::TaprootLeaf(_) => Version::Tapscript,
        }
    }

    pub(crate) fn annex(&mut self) -> Option<&mut Option<Blob>> {
        match self {
            Self::TaprootKey { annex } | Self::TaprootLeaf(Leaf { annex, .. }) => Some(annex),
            _ => None,
        }
    }

    fn seal(&self, script: &[u8]) -> Option<Sealed> {
        let inner = match self {
            Self::Bare => script.to_vec(),
            Self::InputScript => Vec::new(),
            Self::WitnessScript => witness_program(OP_0, &sha256(script)),
            Self::WitnessKeyHash => witness_program(OP_0, script.get(3..23)?),
            Self::TaprootKey { .. } => witness_program(OP_1, script.get(1..33)?),
            Self::TaprootLeaf(leaf) => return leaf.seal(script),
            Self::Literal(tokens) => assemble(tokens),
        };
        Some(Sealed { inner, ..Sealed::default() })
    }
}

impl Spend {
    /// The bare script OP_1.
    pub fn open() -> Self {
        Self::new(Program::of(Vec::new(), Ending::True), Envelope::Bare)
    }

    pub fn new(program: Program, envelope: Envelope) -> Self {
        Self { program, envelope, ..Self::default() }
    }

    /// An output with exactly this script, spent with nothing.
    pub fn literal(script: Vec<Token>) -> Self {
        Self::new(Program::of(Vec::new(), Ending::Nothing), Envelope::Literal(script))
    }

    /// A witness program that no rule defines yet, and so takes any witness.
    pub fn undefined(witness: Vec<Blob>) -> Self {
        let mut spend = Self::literal(code![OP_2, Blob::filled(2)]);
        spend.program.inputs = witness;
        spend
    }

    pub fn deviating(mut self, deviation: Deviation) -> Self {
        self.twists.push(deviation);
        self
    }

    fn seal(&self, script: &[u8]) -> Option<(Sealed, Vec<u8>)> {
        let mut sealed = self.envelope.seal(script)?;
        let edits = self
            .twists
            .iter()
            .filter_map(|deviation| if let Deviation::Envelope(edit) = deviation { Some(edit) } else { None });
        sealed.inner = edited(sealed.inner, edits);
        let outer = if self.wrapped {
            assemble(&code![OP_HASH160, Blob::of(hash160(&sealed.inner)), OP_EQUAL])
        } else {
            sealed.inner.clone()
        };
        let edits = self
            .twists
            .iter()
            .filter_map(|deviation| if let Deviation::OutputScript(edit) = deviation { Some(edit) } else { None });
        Some((sealed, edited(outer, edits)))
    }

    pub(crate) fn lock(&self) -> Option<Lock> {
        let unsigned = self.program.unsigned(self.envelope.version());
        let (sealed, script) = self.seal(&unsigned.script())?;
        Some(Lock { script, unsigned, sealed })
    }

    /// Fills in input `index` of `tx`. A script that echoes its signatures changes with them, and so does its output.
    pub(crate) fn unlock(&self, lock: &Lock, tx: &mut Draft, index: usize, spent: &mut [DraftOutput]) -> Option<()> {
        let annex = self.envelope.clone().annex().and_then(|annex| annex.as_ref().map(Blob::bytes));
        let unsigned_tx = tx.build().ok()?;
        let spending = Spending::new(&unsigned_tx, spent.iter().map(DraftOutput::view).collect());
        let signing = Signing {
            spend: spending.spend(index),
            version: self.envelope.version(),
            leaf_hash: lock.sealed.leaf_hash,
            annex: annex.as_deref(),
        };
        let Signed { script, stack } = self.program.sign(lock.unsigned.clone(), &signing)?;
        let mut sealed = lock.sealed.clone();
        if script != lock.unsigned.script() {
            (sealed, spent[index].script) = self.seal(&script)?;
        }

        let input = &mut tx.inputs[index];
        (input.script, input.witness) = (Vec::new(), Vec::new());
        match self.envelope {
            Envelope::Bare | Envelope::InputScript => stack.iter().for_each(|item| push_data(&mut input.script, item)),
            _ => input.witness = stack.clone(),
        }
        match self.envelope {
            Envelope::InputScript => {
                // A lone signature leaves the script code by itself. Other pushes must be cut off.
                input.script.extend((stack.len() > 1).then_some(OP_CODESEPARATOR.0));
                input.script.extend(script);
            }
            Envelope::WitnessScript => input.witness.push(script),
            Envelope::TaprootLeaf(_) => input.witness.extend([script, sealed.control_block]),
            _ => {}
        }
        input.witness.extend(annex);
        if self.wrapped {
            let form = self
                .twists
                .iter()
                .find_map(|deviation| if let Deviation::RedeemPush(form) = deviation { Some(*form) } else { None });
            form.unwrap_or_default().write(&mut input.script, &sealed.inner);
        }
        self.twists.iter().for_each(|deviation| deviation.change_input(&mut input.script, &mut input.witness));
        Some(())
    }

    pub(crate) fn simpler(&self) -> Vec<Self> {
        let mut simpler = Simpler::than(self);
        simpler.without(|spend| &mut spend.twists);
        simpler.with(|spend| spend.wrapped = false);
        simpler.with(|spend| spend.envelope = Envelope::Bare);
        if let Envelope::TaprootLeaf(_) = self.envelope {
            simpler.with(|spend| spend.envelope = Envelope::WitnessScript);
        }
        simpler.with(|spend| spend.envelope.annex().into_iter().for_each(|annex| *annex = None));
        if let Envelope::TaprootLeaf(leaf) = &self.envelope {
            simpler.with(|spend| spend.envelope = Envelope::TaprootLeaf(Leaf { depth: 0, ..leaf.clone() }));
        }
        simpler.within(self.program.simpler(), |spend| &mut spend.program);
        simpler.variants
    }
}

impl Deviation {
    fn change_input(&self, script: &mut Vec<u8>, witness: &mut Vec<Vec<u8>>) {
        let items = witness.len();
        let below_top = |depth: u16| items.saturating_sub(usize::from(depth) + 1);
        match self {
            Self::BeforeInputScript(tokens) => drop(script.splice(..0, assemble(tokens))),
            Self::AfterInputScript(tokens) => script.extend(assemble(tokens)),
            Self::EmptyInputScript => script.clear(),
            Self::InsertWitnessItem(depth, item) => witness.insert(items.saturating_sub((*depth).into()), item.bytes()),
            Self::RemoveWitnessItem(depth) if items > 0 => drop(witness.remove(below_top(*depth))),
            Self::EditWitnessItem(depth, edit) if items > 0 => edit.apply(&mut witness[below_top(*depth)]),
            Self::EmptyWitness => witness.clear(),
            _ => {}
        }
    }
}
