//! Byte strings that stay small in a recipe however long they are, and small edits to derived bytes.

use fathomline_cases::Bytes;
use serde::{Deserialize, Serialize};

use crate::dice::Dice;

/// No blob grows longer than this, which is more than a block holds.
pub(crate) const LONGEST: usize = 4_200_000;

/// A pattern, repeated.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Blob(pub Bytes, pub u32);

impl Blob {
    pub const EMPTY: Self = Self(Bytes(Vec::new()), 0);

    pub fn of(bytes: impl Into<Vec<u8>>) -> Self {
        Self(Bytes(bytes.into()), 1)
    }

    pub fn repeat(pattern: impl Into<Vec<u8>>, times: usize) -> Self {
        Self(Bytes(pattern.into()), times as u32)
    }

    pub fn filled(length: usize) -> Self {
        Self::repeat([0x5a], length)
    }

    /// A script number in its shortest form.
    pub fn number(value: i64) -> Self {
        Self::wide_number(value, 0)
    }

    /// A script number, padded to at least `width` bytes.
    pub fn wide_number(value: i64, width: usize) -> Self {
        let magnitude = value.unsigned_abs();
        let shortest =
            if value == 0 { 0 } else { magnitude.ilog2() as usize / 8 + 1 + usize::from(magnitude.ilog2() % 8 == 7) };
        let mut bytes = magnitude.to_le_bytes().to_vec();
        bytes.resize(shortest.max(width), 0);
        if let Some(last) = bytes.last_mut().filter(|_| value < 0) {
            *last |= 0x80;
        }
        Self::of(bytes)
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.0.repeat((self.1 as usize).min(LONGEST / self.0.len().max(1)))
    }
}

/// A change to bytes that a recipe derives. A negative position counts from the end, -1 being the last.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Edit {
    Xor(i32, u8),
    Set(i32, u8),
    Add(i32, i8),
    /// At -1 it appends.
    Insert(i32, Blob),
    Remove(i32),
    /// Drops everything from this position on.
    Cut(i32),
}

impl Edit {
    pub fn append(bytes: impl Into<Vec<u8>>) -> Self {
        Self::Insert(-1, Blob::of(bytes))
    }

    pub fn apply(&self, bytes: &mut Vec<u8>) {
        let within = |position: i32, length: usize| i64::from(position).rem_euclid(length as i64) as usize;
        let length = bytes.len();
        match *self {
            Self::Insert(position, ref blob) => {
                let at = within(position, length + 1);
                bytes.splice(at..at, blob.bytes());
            }
            _ if length == 0 => {}
            Self::Xor(position, mask) => bytes[within(position, length)] ^= mask,
            Self::Set(position, byte) => bytes[within(position, length)] = byte,
            Self::Add(position, step) => {
                let byte = &mut bytes[within(position, length)];
                *byte = byte.wrapping_add_signed(step);
            }
            Self::Remove(position) => drop(bytes.remove(within(position, length))),
            Self::Cut(position) => bytes.truncate(within(position, length)),
        }
    }

    /// Any edit, most often near an end, where the lengths and tags are.
    pub(crate) fn any(dice: &mut Dice) -> Self {
        let position = if dice.one_in(3) { dice.rng.i32(0..4096) } else { dice.pick(&[0, 1, 2, 3, 4, -1, -2]) };
        let byte = dice.pick(&[0, 1, 0x4c, 0x50, 0x61, 0x7f, 0x80, 0xff]);
        match dice.below(7) {
            0 | 1 => Self::Xor(position, 1 << dice.below(8)),
            2 => Self::Set(position, byte),
            3 => Self::Add(position, dice.pick(&[-1, 1])),
            4 => Self::Insert(position, Blob::of([byte])),
            5 => Self::Remove(position),
            _ => Self::Cut(position),
        }
    }

    /// One wrong bit in a hash that starts at `start`: a comparison that is cut short misses one at either end.
    pub(crate) fn in_hash(dice: &mut Dice, start: i32, length: i32) -> Self {
        let anywhere = dice.rng.i32(0..length);
        Self::Xor(start + dice.pick(&[0, length - 1, anywhere]), 1 << dice.below(8))
    }
}

pub(crate) fn edited<'a>(mut bytes: Vec<u8>, edits: impl IntoIterator<Item = &'a Edit>) -> Vec<u8> {
    edits.into_iter().for_each(|edit| edit.apply(&mut bytes));
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_take_a_byte_more_when_the_sign_bit_is_taken() {
        let hex = |blob: Blob| format!("{:?}", blob.0);
        let shortest = [0, 127, 128, -128, -1, 0x8000_0000].map(|value| hex(Blob::number(value)));
        assert_eq!(shortest, ["", "7f", "8000", "8080", "81", "0000008000"]);
        assert_eq!(hex(Blob::wide_number(-1, 4)), "01000080");
    }
}
