//! What can be said of a script without running it.

use std::ops::Deref;

use super::Item;
use super::opcode::*;
use crate::rules::{Quirk, Rules};

/// Any bytes are a script, even those that end in the middle of a push.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Script<'a>(pub &'a [u8]);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction<'a> {
    pub opcode: Opcode,
    /// Empty unless the opcode pushes data.
    pub data: &'a [u8],
}

/// Yields instructions until the script ends or a push is cut short.
#[derive(Clone)]
pub struct Instructions<'a> {
    rest: &'a [u8],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WitnessProgram<'a> {
    pub version: u8,
    pub program: &'a [u8],
}

impl<'a> Instructions<'a> {
    /// What has not been yielded. Once the iterator has ended, it is empty or starts with the push that is cut short.
    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }
}

impl<'a> Iterator for Instructions<'a> {
    type Item = Instruction<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Instruction<'a>> {
        let (&byte, rest) = self.rest.split_first()?;
        let opcode = Opcode(byte);
        let (len, rest) = match opcode {
            _ if !opcode.pushes_data() => (0, rest),
            OP_PUSHDATA1 => rest.split_first().map(|(&len, rest)| (len.into(), rest))?,
            OP_PUSHDATA2 => rest.split_first_chunk().map(|(&len, rest)| (u16::from_le_bytes(len).into(), rest))?,
            OP_PUSHDATA4 => rest.split_first_chunk().map(|(&len, rest)| (u32::from_le_bytes(len) as usize, rest))?,
            _ => (byte.into(), rest),
        };
        let (data, rest) = rest.split_at_checked(len)?;
        self.rest = rest;
        Some(Instruction { opcode, data })
    }
}

impl<'a> Script<'a> {
    pub const MAX_SIZE: usize = 10_000;

    #[inline]
    pub fn instructions(self) -> Instructions<'a> {
        Instructions { rest: self.0 }
    }

    pub fn is_push_only(self) -> bool {
        let mut instructions = self.instructions();
        instructions.all(|instruction| !instruction.opcode.is_operation()) && instructions.rest().is_empty()
    }

    /// Whether it has exactly the form of BIP 16.
    #[inline]
    pub fn is_script_hash(self) -> bool {
        matches!(*self.0, [first, 20, .., last] if self.len() == 23 && first == OP_HASH160.0 && last == OP_EQUAL.0)
    }

    /// A version opcode and one direct push of 2 to 40 bytes (BIP 141).
    #[inline]
    pub fn witness_program(self, rules: &mut impl Rules) -> Option<WitnessProgram<'a>> {
        let mut instructions = self.instructions();
        let version = instructions.next()?.opcode;
        let version = if version == OP_0 { 0 } else { version.small_number()? };
        let Instruction { opcode, data: program } = instructions.next()?;
        let is_program = (2..=40).contains(&program.len())
            && instructions.rest().is_empty()
            && (opcode < OP_PUSHDATA1 || !rules.follows(Quirk::WitnessProgramIsDirectPush));
        is_program.then_some(WitnessProgram { version, program })
    }

    /// Whether an output with this script is left out of the coin set.
    #[inline]
    pub fn is_unspendable(self) -> bool {
        self.first() == Some(&OP_RETURN.0) || self.len() > Self::MAX_SIZE
    }
}

impl Deref for Script<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        self.0
    }
}

/// Appends a push of `data` with the shortest length field. It never uses OP_1 to OP_16.
pub fn push_data(script: &mut Vec<u8>, data: &[u8]) {
    let len = (data.len() as u32).to_le_bytes();
    match data.len() {
        0..=75 => script.push(len[0]),
        76..=0xff => script.extend([OP_PUSHDATA1.0, len[0]]),
        0x100..=0xffff => script.extend([OP_PUSHDATA2.0, len[0], len[1]]),
        _ => script.extend([OP_PUSHDATA4.0, len[0], len[1], len[2], len[3]]),
    }
    script.extend_from_slice(data);
}

/// Appends the shortest instruction that pushes `number`.
pub fn push_number(script: &mut Vec<u8>, number: i64) {
    match number {
        -1 => script.push(OP_1NEGATE.0),
        1..=16 => script.push(OP_1.0 - 1 + number as u8),
        _ => push_data(script, &Item::number(number)),
    }
}
