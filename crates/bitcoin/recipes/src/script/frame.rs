//! The transaction around the input that is verified.

use fathomline_consensus::hash::sha256;
use fathomline_consensus::script::opcode::OP_1;
use fathomline_consensus::transaction::{Draft, DraftInput, DraftOutput};
use fathomline_consensus::{Amount, LockTime, OutPoint, Sequence, Txid};
use serde::{Deserialize, Serialize};

use super::values;
use crate::blob::Blob;
use crate::dice::Dice;
use crate::mining::{ANY_WITNESS, reachable_lock_time, reachable_sequence};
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
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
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

/// Lowers the amounts until they add up to at most `funds`, and gives their sum.
fn share_out<'a>(funds: i64, amounts: impl Iterator<Item = &'a mut i64>) -> i64 {
    amounts.fold(0, |sum, amount| {
        *amount = (*amount).clamp(0, funds - sum);
        sum + *amount
    })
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
            amount: values::amount(dice),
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
        let mut outputs: Vec<_> = outputs.collect();
        // The verified input comes first, so that it keeps its amount.
        let (before, rest) = spent.split_at_mut(self.inputs_before.len());
        let funds = share_out(Amount::SUPPLY.0, rest.iter_mut().chain(before).map(|output| &mut output.amount.0));
        share_out(funds, outputs.iter_mut().map(|output| &mut output.amount.0));
        (Draft { version: self.version, inputs, outputs, lock_time: LockTime(self.lock_time) }, spent)
    }

    /// Makes its locks such as a young chain has passed.
    pub(crate) fn ease_locks(&mut self) {
        let others = self.inputs_before.iter_mut().chain(&mut self.inputs_after).map(|other| &mut other.sequence);
        let mut is_final = true;
        for sequence in others.chain([&mut self.sequence]) {
            if self.version >= 2 {
                *sequence = reachable_sequence(*sequence);
            }
            is_final &= *sequence == Sequence::FINAL.0;
        }
        if !is_final {
            self.lock_time = reachable_lock_time(self.lock_time);
        }
    }

    /// The nearest transaction that is valid in a chain, with inputs worth at most `funds`.
    pub(crate) fn minable(&self, funds: i64, keeps_input_unmatched: bool) -> Self {
        let mut frame = self.clone();
        if frame.outputs.is_empty() {
            frame.outputs = Self::default().outputs;
            if keeps_input_unmatched && frame.inputs_before.is_empty() {
                frame.inputs_before.push(Neighbour { sequence: Sequence::FINAL.0, ..Neighbour::default() });
            }
        }
        frame.ease_locks();
        let spare = funds / 10;
        frame.amount = frame.amount.clamp(0, funds - spare);
        let mut others: Vec<_> = frame.inputs_before.iter_mut().chain(&mut frame.inputs_after).collect();
        for other in &mut others {
            other.amount %= 1000;
            other.spent_script = if other.has_witness { Blob::of(ANY_WITNESS) } else { Blob::of([OP_1.0]) };
            other.script = Blob::repeat([OP_1.0], usize::from(!other.has_witness && other.script != Blob::EMPTY));
        }
        share_out(spare, others.into_iter().map(|other| &mut other.amount));
        frame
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
