//! Compiled bytecode, with its entrypoints, its state and the places where it can refuse.

use std::ops::Range;
use std::sync::Arc;

use kaspa_txscript::opcodes::codes::*;

use super::{Slot, Value};

#[derive(Clone, Debug)]
pub struct Op {
    pub code: u8,
    /// Where its pushed data stands in the script; otherwise the empty range after it.
    pub data: Range<usize>,
    pub line: usize,
    pub site: Option<Site>,
}

/// An operation that refuses the transaction when its operand is false.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Site {
    /// The last operation of one of the program's `checks`.
    Require(usize),
    /// The range test in front of a time lock.
    LockRange(usize),
    BuiltIn(Guard),
}

impl Site {
    pub fn check(self) -> Option<usize> {
        match self {
            Self::Require(check) | Self::LockRange(check) => Some(check),
            Self::BuiltIn(_) => None,
        }
    }
}

/// A check that the compiler wrote.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Guard {
    ArgumentSize,
    Macro,
    Statement,
}

/// One `require` as one entrypoint runs it.
#[derive(Clone, Debug)]
pub struct Check {
    pub id: String,
    pub entry: usize,
    /// Its place among the `require`s of the source.
    pub require: usize,
    pub line: usize,
    pub text: String,
    /// Loops and inlined functions give it several.
    pub sites: Vec<usize>,
    /// The source text on both sides of the comparison at each operation.
    pub sides: Vec<(usize, [String; 2])>,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub name: String,
    pub line: usize,
    pub tag: Vec<u8>,
    pub arguments: Vec<Slot>,
    pub ops: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A contract of the system, from its real source.
    Audited,
    /// A real contract that is only there to be spent beside the audited one.
    Sibling,
    /// A script with another contract's state layout that accepts every spend.
    StandIn,
    /// A script of an attacker's own that accepts every spend.
    Decoy,
}

#[derive(Clone, Debug)]
pub struct Program {
    pub name: String,
    pub role: Role,
    pub code: Arc<[u8]>,
    pub state: Range<usize>,
    pub fields: Vec<Slot>,
    /// Where each field's bytes stand in the script.
    pub field_data: Vec<Range<usize>>,
    pub ops: Vec<Op>,
    pub entries: Vec<Entry>,
    pub checks: Vec<Check>,
}

/// The opcode and length that push `len` bytes.
pub fn push_prefix(len: usize) -> Vec<u8> {
    match len {
        0..=75 => vec![len as u8],
        76..=0xff => vec![OpPushData1, len as u8],
        0x100..=0xffff => [&[OpPushData2][..], &(len as u16).to_le_bytes()].concat(),
        _ => [&[OpPushData4][..], &(len as u32).to_le_bytes()].concat(),
    }
}

/// Splits a script whose pushes are whole.
pub fn split(code: &[u8]) -> Vec<Op> {
    let (mut ops, mut at) = (Vec::new(), 0);
    while let Some(&opcode) = code.get(at) {
        let digits = match opcode {
            OpPushData1 => 1,
            OpPushData2 => 2,
            OpPushData4 => 4,
            _ => 0,
        };
        let start = at + 1 + digits;
        let stated = code[at + 1..start].iter().rev().fold(0, |len, &digit| len << 8 | usize::from(digit));
        at = start + if opcode <= OpData75 { opcode.into() } else { stated };
        ops.push(Op { code: opcode, data: start..at, line: 0, site: None });
    }
    ops
}

impl Program {
    /// The state that the constructor gives it.
    pub fn genesis(&self) -> Vec<Value> {
        self.field_data.iter().map(|data| self.code[data.clone()].to_vec()).collect()
    }

    /// The script with `state` spliced in, which equals compiling it with that state.
    pub fn with_state(&self, state: &[Value]) -> Vec<u8> {
        let mut code = self.code.to_vec();
        for (data, value) in self.field_data.iter().zip(state).filter(|(data, value)| data.len() == value.len()) {
            code[data.clone()].copy_from_slice(value);
        }
        code
    }

    pub fn prefix(&self) -> &[u8] {
        &self.code[..self.state.start]
    }

    pub fn suffix(&self) -> &[u8] {
        &self.code[self.state.end..]
    }

    /// What `templateHash` hashes, in its four parts.
    pub fn template(&self) -> [Vec<u8>; 4] {
        let len = |part: &[u8]| super::encode_number(part.len() as i64);
        [len(self.prefix()), self.prefix().to_vec(), len(self.suffix()), self.suffix().to_vec()]
    }

    /// Writes `new` wherever pushed data holds `old`, which is as long.
    pub fn swap(&mut self, old: &[u8], new: &[u8]) {
        let mut code = self.code.to_vec();
        self.find(old).into_iter().for_each(|(_, bytes)| code[bytes].copy_from_slice(new));
        self.code = code.into();
    }

    /// The operations that push these bytes, perhaps among others, and where in the script they stand.
    pub fn find(&self, bytes: &[u8]) -> Vec<(usize, Range<usize>)> {
        let places = self.ops.iter().enumerate().flat_map(|(index, op)| op.data.clone().map(move |at| (index, at, op)));
        let places = places.filter(|(_, at, op)| self.code[*at..op.data.end].starts_with(bytes));
        places.map(|(index, at, _)| (index, at..at + bytes.len())).collect()
    }

    pub fn template_hash(&self) -> [u8; 32] {
        silverscript_lang::template::template_hash(self.prefix(), self.suffix())
    }

    pub fn entry(&self, name: &str) -> Option<usize> {
        self.entries.iter().position(|entry| entry.name == name)
    }

    pub fn checks_of(&self, entry: usize) -> impl Iterator<Item = usize> + '_ {
        (0..self.checks.len()).filter(move |&check| self.checks[check].entry == entry)
    }

    /// Whether the entrypoint's code has any of these operations.
    pub fn uses(&self, entry: usize, codes: &[u8]) -> bool {
        self.ops[self.entries[entry].ops.clone()].iter().any(|op| codes.contains(&op.code))
    }

    /// Whether any entrypoint looks at covenant ids or bindings.
    pub fn knows_covenants(&self) -> bool {
        self.ops.iter().any(|op| {
            matches!(
                op.code,
                OpAuthOutputCount
                    | OpAuthOutputIdx
                    | OpInputCovenantId
                    | OpOutputCovenantId
                    | OpOutputAuthorizingInput
                    | OpCovInputCount..=OpCovOutputIdx
            )
        })
    }

    pub fn reads_time(&self, entry: usize) -> bool {
        self.uses(entry, &[OpCheckLockTimeVerify, OpCheckSequenceVerify, OpTxLockTime, OpTxInputSeq, OpTxInputDaaScore])
    }

    /// Whether it looks at how old a coin is, which is a limit by itself.
    pub fn reads_age(&self, entry: usize) -> bool {
        self.uses(entry, &[OpCheckSequenceVerify, OpTxInputSeq, OpTxInputDaaScore])
    }

    /// Whether it may look at only a part of an input's locking script.
    pub fn cuts_input_scripts(&self) -> bool {
        (0..self.entries.len()).any(|entry| {
            self.uses(entry, &[OpTxInputSpkSubstr])
                || self.uses(entry, &[OpTxInputSpk]) && self.uses(entry, &[OpSubstr])
        })
    }

    pub fn reads_outpoint(&self, entry: usize) -> bool {
        self.uses(entry, &[OpOutpointTxId])
    }

    pub fn weighs_outputs(&self, entry: usize) -> bool {
        self.uses(entry, &[OpTxOutputAmount])
    }

    pub fn pins_outputs(&self, entry: usize) -> bool {
        self.uses(entry, &[OpTxOutputSpk, OpTxOutputSpkSubstr])
    }

    pub fn restricts_outputs(&self, entry: usize) -> bool {
        self.pins_outputs(entry) || self.uses(entry, &[OpTxOutputAmount])
    }

    pub fn reads_output_values(&self) -> bool {
        self.ops.iter().any(|op| op.code == OpTxOutputAmount)
    }

    pub fn reads_bare_lock_time(&self, entry: usize) -> bool {
        self.uses(entry, &[OpTxLockTime])
    }

    pub fn checks_messages(&self, entry: usize) -> bool {
        self.uses(entry, &[OpCheckSigFromStack, OpCheckSigFromStackECDSA])
    }

    pub fn hashes(&self, entry: usize) -> bool {
        self.uses(entry, &[OpSHA256, OpBlake2b, OpBlake2bWithKey, OpBlake3, OpBlake3WithKey])
    }

    pub fn verifies_proof(&self, entry: usize) -> bool {
        self.uses(entry, &[OpZkPrecompile])
    }

    /// Whether an operation is arithmetic, which aborts where its result does not fit.
    pub fn calculates(&self, op: usize) -> bool {
        matches!(self.ops[op].code, Op1Add..=OpMod | OpNum2Bin)
    }

    /// Whether an operation is one of the comparisons that a `require` spells out.
    pub fn is_written(&self, op: usize) -> bool {
        self.checks.iter().flat_map(|check| &check.sides).any(|side| side.0 == op)
    }

    /// Whether any entrypoint looks at the transaction.
    pub fn reads_transaction(&self) -> bool {
        let is_pure = |code| matches!(code, OpNum2Bin | OpBin2Num);
        self.ops.iter().any(|op| matches!(op.code, OpCheckSigECDSA..=OpOutputAuthorizingInput) && !is_pure(op.code))
    }

    /// For an inequality, the difference of its sides at the last value for which it holds.
    pub fn edge(&self, op: usize) -> Option<i64> {
        match self.ops[op].code {
            OpLessThan => Some(-1),
            OpGreaterThan => Some(1),
            OpLessThanOrEqual | OpGreaterThanOrEqual | OpCheckLockTimeVerify | OpCheckSequenceVerify => Some(0),
            _ => None,
        }
    }

    /// The direction in which that difference leaves the inequality.
    pub fn outward(&self, op: usize) -> i64 {
        if matches!(self.ops[op].code, OpLessThan | OpLessThanOrEqual) { 1 } else { -1 }
    }

    /// The name of whatever refuses at `op`.
    pub fn blame(&self, op: usize) -> String {
        let Op { site, line, .. } = self.ops[op];
        let entry = self.entries.iter().find(|entry| entry.ops.contains(&op)).map_or("", |entry| &entry.name);
        match site {
            Some(Site::Require(check) | Site::LockRange(check)) => self.checks[check].id.clone(),
            Some(Site::BuiltIn(Guard::ArgumentSize)) => format!("the size check on an argument of `{entry}`"),
            Some(Site::BuiltIn(Guard::Macro)) => format!("the covenant macro's check in `{entry}`"),
            Some(Site::BuiltIn(Guard::Statement)) => format!("the built-in check at line {line}"),
            None => format!("the engine's abort at line {line}"),
        }
    }

    /// The same program with these checks evaluated and then ignored. No offset moves.
    pub fn without(&self, checks: &[usize]) -> Self {
        let (mut mutant, mut code) = (self.clone(), self.code.to_vec());
        for op in mutant
            .ops
            .iter_mut()
            .filter(|op| op.site.and_then(Site::check).is_some_and(|check| checks.contains(&check)))
        {
            (op.code, op.site) = (OpDrop, None);
            code[op.data.start - 1] = OpDrop;
        }
        checks.iter().for_each(|&check| mutant.checks[check].sites.clear());
        mutant.code = code.into();
        mutant
    }
}
