//! A transaction that is still being put together.

use super::{OutPoint, Output, Transaction};
use crate::rules::{Plain, Verdict};
use crate::script::Script;
use crate::units::{Amount, LockTime, Sequence};
use crate::wire::Sink;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Draft {
    pub version: u32,
    pub inputs: Vec<DraftInput>,
    pub outputs: Vec<DraftOutput>,
    pub lock_time: LockTime,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DraftInput {
    pub out_point: OutPoint,
    pub script: Vec<u8>,
    pub sequence: Sequence,
    pub witness: Vec<Vec<u8>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DraftOutput {
    pub amount: Amount,
    pub script: Vec<u8>,
}

impl DraftOutput {
    pub fn view(&self) -> Output<'_> {
        Output { amount: self.amount, script: Script(&self.script) }
    }
}

impl Draft {
    /// The wire format, with the witness flag if any input has a witness.
    pub fn encode(&self) -> Vec<u8> {
        let has_witness = self.inputs.iter().any(|input| !input.witness.is_empty());
        let mut bytes = Vec::new();
        bytes.put_u32(self.version).put(if has_witness { &[0, 1] } else { &[] }).put_size(self.inputs.len());
        for input in &self.inputs {
            input.out_point.write(&mut bytes);
            bytes.put_sized(&input.script).put_u32(input.sequence.0);
        }
        bytes.put_size(self.outputs.len());
        for output in &self.outputs {
            output.view().write(&mut bytes);
        }
        for input in self.inputs.iter().filter(|_| has_witness) {
            bytes.put_size(input.witness.len());
            for item in &input.witness {
                bytes.put_sized(item);
            }
        }
        bytes.put_u32(self.lock_time.0);
        bytes
    }

    /// Fails where the wire format cannot express the draft: outputs without inputs, or an oversized field.
    pub fn build(&self) -> Verdict<Transaction> {
        Transaction::parse(&self.encode(), &mut Plain)
    }
}

impl From<&Transaction> for Draft {
    fn from(tx: &Transaction) -> Self {
        let inputs = tx.inputs().map(|input| DraftInput {
            out_point: input.out_point,
            script: input.script.to_vec(),
            sequence: input.sequence,
            witness: input.witness.items().map(<[u8]>::to_vec).collect(),
        });
        let outputs = tx.outputs().map(|output| DraftOutput { amount: output.amount, script: output.script.to_vec() });
        Self { version: tx.version(), inputs: inputs.collect(), outputs: outputs.collect(), lock_time: tx.lock_time() }
    }
}
