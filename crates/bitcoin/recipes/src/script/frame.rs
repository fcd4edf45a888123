//! The transaction around the input that is verified.

use fathomline_consensus::hash::sha256;
use fathomline_consensus::transaction::{Draft, DraftInput, DraftOutput};
use fathomline_consensus::{Amount, LockTime, OutPoint, Sequence, Txid};
use serde::{Deserialize, Serialize};

use super::values;
use crate::blob::Blob;
use crate::dice::Dice;
use crate::shrink::Simpler;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TxContext {
    pub version: u32,
    pub lock_time: u32,
    pub sequence: u32,
    pub amount: i64,
    pub spent_index: u32,
    pub inputs_before: Vec<Neighbour>,
    pub inputs_after: Vec<Neighbour>,
    pub outputs: Vec<(i64, Blob)>,
}

/// Another input, which is signed for but not verified.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Neighbour {
    pub sequence: u32,
    pub amount: i64,
    pub spent_script: Blob,
    pub script: Blob,
    pub has_witness: bool,
}

impl Default for TxContext {
    fn default() -> Self {
        Self {
            version: 2,
            lock_time: 0,
            sequence: 0,
            amount: 1000,
            spent_index: 0,
            inputs_before: Vec::new(),
            inputs_after: Vec::new(),
            outputs: vec![(900, Blob::of([0x51]))],
        }
    }
}

fn any_script(dice: &mut Dice) -> Blob {
    match dice.below(24) {
        0..=3 => Blob::of([&[0x51, 32][..], &dice.bytes(32)].concat()),
        4 if dice.one_in(2) => Blob::filled(dice.pick(&[252, 253, 255, 256, 521, 10_001])),
        5 => Blob::of([0x51, 0xab, 0x51]),
        6 | 7 => Blob::EMPTY,
        length => Blob::of(dice.bytes(length)),
    }
}

impl Neighbour {
    fn any(dice: &mut Dice) -> Self {
        Self {
            sequence: values::sequence(dice),
            amount: values::amount(dice),
            spent_script: any_script(dice),
            script: if dice.one_in(2) { Blob::EMPTY } else { any_script(dice) },
            has_witness: dice.one_in(3),
        }
    }
}

impl TxContext {
    pub(crate) fn any(dice: &mut Dice) -> Self {
        let (before, after) = dice.pick(&[(0, 0), (0, 0), (0, 1), (1, 0), (1, 1), (2, 0), (0, 2), (3, 2)]);
        let outputs = dice.pick(&[0, 1, before, before + 1, before + 1, before + 1, before + 2, before + 3]);
        Self {
            inputs_before: (0..before).map(|_| Neighbour::any(dice)).collect(),
            inputs_after: (0..after).map(|_| Neighbour::any(dice)).collect(),
            version: values::version(dice),
            lock_time: values::lock_time(dice),
            sequence: values::sequence(dice),
            amount: if dice.one_in(24) { values::amount(dice) } else { values::amount(dice) & i64::MAX },
            spent_index: dice.pick(&[0, 1, 2, 0xffff, 0x1_0000, 0x8000_0000, u32::MAX]),
            outputs: (0..outputs).map(|_| (values::amount(dice), any_script(dice))).collect(),
        }
    }

    /// Adds inputs and outputs, mostly until a count or a position no longer fits a byte.
    pub(crate) fn crowd(&mut self, dice: &mut Dice) {
        let count = dice.pick(&[9, 17, 65, 252, 253, 256, 257, 257]);
        let others = (0..count).map(|number| Neighbour {
            sequence: number,
            amount: number.into(),
            spent_script: Blob::number(number.into()),
            script: Blob::EMPTY,
            has_witness: false,
        });
        *(if dice.one_in(4) { &mut self.inputs_after } else { &mut self.inputs_before }) = others.collect();
        self.outputs.extend((0..count + 1 - dice.below(2) as u32).map(|number| (number.into(), Blob::EMPTY)));
    }

    /// The unsigned transaction and the outputs that it spends, `script` among them.
    pub(crate) fn draft(&self, script: Vec<u8>) -> (Draft, Vec<DraftOutput>) {
        let out_point = |position: usize, index| OutPoint { txid: Txid(sha256(&position.to_le_bytes())), index };
        let neighbours = self.inputs_before.iter().chain(&self.inputs_after).enumerate();
        let (mut inputs, mut spent): (Vec<_>, Vec<_>) = neighbours
            .map(|(position, other)| {
                let input = DraftInput {
                    out_point: out_point(position + 1, position as u32),
                    script: other.script.bytes(),
                    sequence: Sequence(other.sequence),
                    witness: vec![vec![1]; other.has_witness.into()],
                };
                (input, DraftOutput { amount: Amount(other.amount), script: other.spent_script.bytes() })
            })
            .unzip();
        let (out_point, sequence) = (out_point(0, self.spent_index), Sequence(self.sequence));
        inputs.insert(self.inputs_before.len(), DraftInput { out_point, sequence, ..DraftInput::default() });
        spent.insert(self.inputs_before.len(), DraftOutput { amount: Amount(self.amount), script });
        let outputs =
            self.outputs.iter().map(|(amount, script)| DraftOutput { amount: Amount(*amount), script: script.bytes() });
        (
            Draft { version: self.version, inputs, outputs: outputs.collect(), lock_time: LockTime(self.lock_time) },
            spent,
        )
    }

    pub(crate) fn simpler(&self) -> Vec<Self> {
        let (mut simpler, plain) = (Simpler::than(self), Self::default());
        if self.outputs.len() > 1 || !self.inputs_before.is_empty() || !self.inputs_after.is_empty() {
            simpler.with(|frame| *frame = plain.clone());
        }
        simpler.without(|frame| &mut frame.inputs_after);
        simpler.without(|frame| &mut frame.inputs_before);
        simpler.without(|frame| &mut frame.outputs);
        simpler.with(|frame| frame.outputs.fill(plain.outputs[0].clone()));
        simpler.with(|frame| frame.version = plain.version);
        simpler.with(|frame| frame.lock_time = plain.lock_time);
        simpler.with(|frame| frame.sequence = plain.sequence);
        simpler.with(|frame| frame.amount = plain.amount);
        simpler.with(|frame| frame.spent_index = plain.spent_index);
        simpler.variants
    }
}
