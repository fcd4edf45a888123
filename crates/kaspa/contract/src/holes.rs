//! Where a parameter stands in the bytecode, so that it can be left open.

use std::ops::Range;

use kaspa_txscript::opcodes::codes::{Op1, Op1Negate, Op16};

use crate::{Program, Slot, Value, decode_number, encode_number};

#[derive(Clone, Debug)]
pub struct Hole {
    pub op: usize,
    /// The part of the pushed data that it fills, or `None` where it is pushed as a number.
    pub within: Option<Range<usize>>,
}

impl Program {
    /// What a push puts on the stack.
    pub fn pushed(&self, op: usize) -> Value {
        match self.ops[op].code {
            code @ Op1..=Op16 => vec![code - Op1 + 1],
            Op1Negate => vec![0x81],
            _ => self.code[self.ops[op].data.clone()].to_vec(),
        }
    }

    /// The places of bytes that are like no others.
    pub fn holes(&self, bytes: &[u8]) -> Vec<Hole> {
        let hole = |(op, at): (usize, Range<usize>)| {
            let start = self.ops[op].data.start;
            Hole { op, within: Some(at.start - start..at.end - start) }
        };
        self.find(bytes).into_iter().map(hole).collect()
    }
}

impl Program {
    /// The places of a number, a flag or a byte whose value here is `usual`, found by `compile` with other values.
    /// `None` if the compiler folds it into something else, or shapes the code by it.
    pub fn holes_by_change(
        &self,
        slot: &Slot,
        usual: &[u8],
        compile: impl Fn(Value) -> Option<Program>,
    ) -> Option<Vec<Hole>> {
        // Two values of one encoded length differ only where the parameter stands, since the script's size stays.
        let pair = match (slot.is_int(), decode_number(usual)) {
            (true, -1_000..1_000) => [1_000, 1_001].map(encode_number),
            (true, usual) => [usual & !1, usual | 1].map(encode_number),
            (false, _) => [vec![0], vec![1]],
        };
        let with = |value: &Value| compile(value.clone()).filter(|other| other.ops.len() == self.ops.len());
        let [first, second] = [with(&pair[0])?, with(&pair[1])?];
        let pushes = |program: &Program, op, value: &Value| decode_number(&program.pushed(op)) == decode_number(value);
        let hole = |op: usize| {
            let within = self.state.contains(&self.ops[op].data.start).then(|| 0..self.ops[op].data.len());
            (pushes(&first, op, &pair[0]) && pushes(&second, op, &pair[1])).then_some(Hole { op, within })
        };
        (0..self.ops.len()).filter(|&op| first.pushed(op) != second.pushed(op)).map(hole).collect()
    }
}
