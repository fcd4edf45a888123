//! A block's first transaction: its height, its claim and its witness commitment.

use fathomline_consensus::block::{COMMITMENT_PREFIX, witness_commitment};
use fathomline_consensus::script::push_number;
use fathomline_consensus::transaction::{Draft, DraftInput};
use fathomline_consensus::{Amount, OutPoint, Sequence};
use serde::{Deserialize, Serialize};

use super::context::BlockContext;
use super::tx::{BuiltTx, Coin, Deadline, OutputPlan, pay_out};
use crate::blob::{Blob, Edit, edited};
use crate::shrink::Simpler;

/// How many outputs a plain coinbase divides its reward among.
pub(crate) const OPEN_REWARDS: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Coinbase {
    pub height: StatedHeight,
    /// What follows the height. Without it, a number that tells sibling blocks apart.
    pub script: Option<Blob>,
    /// Pads or cuts the whole script.
    pub script_length: Option<u8>,
    pub version: u32,
    pub lock: Deadline,
    pub sequence: u32,
    /// What it takes beyond the subsidy and the fees.
    pub excess: i64,
    pub outputs: Vec<OutputPlan>,
    /// Without it, there is a proper commitment if the block needs one.
    pub commitment: Option<Commitment>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum StatedHeight {
    Off(i32),
    /// As data of at least this many bytes, where the rule wants the shortest form.
    Wide(u8),
    Edited(Edit),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Commitment {
    /// An output for each, edited or right.
    pub outputs: Vec<Option<Edit>>,
    /// Puts them before the other outputs.
    pub leading: bool,
    pub witness: Vec<Blob>,
}

impl Default for Commitment {
    fn default() -> Self {
        Self { outputs: vec![None], leading: false, witness: vec![Blob::repeat([0], 32)] }
    }
}

impl Default for Coinbase {
    fn default() -> Self {
        Self {
            height: StatedHeight::Off(0),
            script: None,
            script_length: None,
            version: 2,
            lock: Deadline::At(0),
            sequence: Sequence::FINAL.0,
            excess: 0,
            outputs: vec![OutputPlan::OPEN; OPEN_REWARDS],
            commitment: None,
        }
    }
}

impl Coinbase {
    pub(crate) fn simpler(&self, plain: &Self) -> Vec<Self> {
        let mut simpler = Simpler::than(self);
        simpler.with(|coinbase| coinbase.excess = plain.excess);
        simpler.with(|coinbase| coinbase.script = None);
        simpler.with(|coinbase| coinbase.commitment = None);
        simpler.with(|coinbase| coinbase.outputs.clone_from(&plain.outputs));
        simpler.with(|coinbase| (coinbase.lock, coinbase.sequence) = (plain.lock, plain.sequence));
        simpler.variants
    }

    fn input_script(&self, context: &BlockContext) -> Vec<u8> {
        let (mut script, height) = (Vec::new(), i64::from(context.height));
        match &self.height {
            StatedHeight::Off(offset) => push_number(&mut script, height + i64::from(*offset)),
            StatedHeight::Wide(width) => {
                script = Blob::wide_number(height, (*width).into()).bytes();
                script.insert(0, script.len() as u8);
            }
            StatedHeight::Edited(edit) => {
                push_number(&mut script, height);
                edit.apply(&mut script);
            }
        }
        match &self.script {
            Some(rest) => script.extend(rest.bytes()),
            None => push_number(&mut script, context.serial.into()),
        }
        if let Some(length) = self.script_length {
            script.resize(length.into(), 0);
        }
        script
    }

    /// `filler` is the script of one more, worthless output.
    pub(crate) fn make(&self, context: &BlockContext, others: &[BuiltTx], filler: Option<Vec<u8>>) -> Option<BuiltTx> {
        let fees: Amount = others.iter().map(|made| made.fee().max(Amount::ZERO)).sum();
        let mut coins = pay_out(context.subsidy + fees + Amount(self.excess), &self.outputs)?;
        let worthless = |script| {
            let mut coin = Coin::open(OutPoint::NULL, Amount::ZERO);
            coin.output.script = script;
            coin
        };
        coins.extend(filler.map(worthless));

        let (script, sequence) = (self.input_script(context), Sequence(self.sequence));
        let mut input = DraftInput { out_point: OutPoint::NULL, script, sequence, witness: Vec::new() };
        let needed = others.iter().any(|made| made.tx.has_witness()).then(Commitment::default);
        if let Some(commitment) = self.commitment.as_ref().or(needed.as_ref()) {
            input.witness = commitment.witness.iter().map(Blob::bytes).collect();
            let reserved_value = input.witness.first().map_or(&[][..], Vec::as_slice);
            let hash = witness_commitment(others.iter().map(|made| made.tx.wtxid()), reserved_value);
            let outputs =
                commitment.outputs.iter().map(|edit| worthless(edited([&COMMITMENT_PREFIX[..], &hash].concat(), edit)));
            let place = if commitment.leading { 0 } else { coins.len() };
            coins.splice(place..place, outputs);
        }
        let outputs = coins.iter().map(|coin| coin.output.clone()).collect();
        let draft = Draft { version: self.version, inputs: vec![input], outputs, lock_time: self.lock.at(context) };
        BuiltTx::of(&draft, Vec::new(), coins)
    }
}
