//! The pieces that a script is written in.

use fathomline_consensus::Opcode;
use fathomline_consensus::script::opcode::{OP_1NEGATE, OP_PUSHDATA1, OP_PUSHDATA2, OP_PUSHDATA4, OP_RESERVED};
use fathomline_consensus::script::push_data;
use serde::{Deserialize, Serialize};

use crate::blob::{Blob, LONGEST};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Token {
    Op(u8),
    Push(Blob, PushForm),
    /// Bytes as they stand: a run of opcodes, or a push that is cut short.
    Raw(Blob),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum PushForm {
    /// The shortest length prefix that fits.
    #[default]
    Direct,
    /// OP_1NEGATE or OP_1 to OP_16, where one of them will do.
    Number,
    Data1,
    Data2,
    Data4,
}

impl PushForm {
    pub(crate) const ALL: [Self; 5] = [Self::Direct, Self::Number, Self::Data1, Self::Data2, Self::Data4];
    pub(crate) const LONG: [Self; 3] = [Self::Data1, Self::Data2, Self::Data4];

    /// Falls back to the direct form where this one cannot hold `data`.
    pub(crate) fn write(self, script: &mut Vec<u8>, data: &[u8]) {
        let (opcode, width) = match (self, data) {
            (Self::Number, [number @ 1..=16]) => return script.push(OP_RESERVED.0 + number),
            (Self::Number, [0x81]) => return script.push(OP_1NEGATE.0),
            (Self::Data1, _) if data.len() <= 0xff => (OP_PUSHDATA1, 1),
            (Self::Data2, _) if data.len() <= 0xffff => (OP_PUSHDATA2, 2),
            (Self::Data4, _) => (OP_PUSHDATA4, 4),
            _ => return push_data(script, data),
        };
        script.push(opcode.0);
        script.extend(&data.len().to_le_bytes()[..width]);
        script.extend(data);
    }
}

impl Token {
    pub fn run(opcodes: &[Opcode], times: usize) -> Self {
        Self::Raw(Blob::repeat(opcodes.iter().map(|opcode| opcode.0).collect::<Vec<_>>(), times))
    }
}

impl From<Opcode> for Token {
    fn from(opcode: Opcode) -> Self {
        Self::Op(opcode.0)
    }
}

impl From<Blob> for Token {
    fn from(blob: Blob) -> Self {
        Self::Push(blob, PushForm::Number)
    }
}

/// A list of tokens, from opcodes, blobs to push and other tokens.
macro_rules! code {
    ($($token:expr),* $(,)?) => { Vec::from([$($crate::script::token::Token::from($token)),*]) };
}
pub(crate) use code;

pub(crate) fn assemble(tokens: &[Token]) -> Vec<u8> {
    let mut script = Vec::new();
    for token in tokens {
        match token {
            _ if script.len() > LONGEST => break,
            Token::Op(opcode) => script.push(*opcode),
            Token::Push(data, form) => form.write(&mut script, &data.bytes()),
            Token::Raw(bytes) => script.extend(bytes.bytes()),
        }
    }
    script
}
