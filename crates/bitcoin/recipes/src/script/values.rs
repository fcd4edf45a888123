//! Operands and fields, drawn to the edges where implementations go wrong.

use fathomline_consensus::{Amount, LockTime};

use crate::blob::Blob;
use crate::dice::Dice;

pub const TIME_FLAG: u32 = 1 << 22;
pub const DISABLE_FLAG: u32 = 1 << 31;
pub const LARGEST_OPERAND: i64 = 0x7fff_ffff;

/// A number that fits in four bytes.
pub fn integer(dice: &mut Dice) -> i64 {
    let magnitude = match dice.below(8) {
        0 => 0,
        1 => dice.pick(&[1, 1, 2, 3, 15, 16, 17]),
        2 | 3 => (1 << dice.pick(&[7, 8, 15, 16, 23, 24, 30])) - dice.below(2) as i64,
        4 => LARGEST_OPERAND - dice.pick(&[0, 0, 0, 1]),
        5 => dice.rng.i64(0..300),
        _ => dice.rng.i64(0..=LARGEST_OPERAND) >> dice.below(24),
    };
    if dice.one_in(3) { -magnitude } else { magnitude }
}

/// Usually the shortest form, else padded, and zero may be negative.
pub fn encoded(dice: &mut Dice, value: i64) -> Blob {
    if !dice.one_in(4) {
        return Blob::number(value);
    }
    let mut number = Blob::wide_number(value, dice.between(1, 4));
    if value == 0 && dice.one_in(2) {
        number.0.last_mut().into_iter().for_each(|sign| *sign = 0x80);
    }
    number
}

/// An item that is, or narrowly is not, false.
pub fn nearly_false(dice: &mut Dice) -> Blob {
    let mut bytes = vec![0; dice.pick(&[0, 1, 1, 1, 2, 2, 3, 4, 5, 6, 8, 9, 17, 33, 520])];
    let last = bytes.len().saturating_sub(1);
    let anywhere = dice.rng.usize(..=last);
    let changes: &[(usize, u8)] = match dice.below(9) {
        0 | 1 => &[],
        2 | 3 => &[(last, 0x80)],
        4 => &[(last, dice.pick(&[1, 2, 0x81, 0x40, 0xff]))],
        5 => &[(0, dice.pick(&[1, 0x80]))],
        6 => &[(anywhere, 0x80), (last, 0x80)],
        7 => &[(anywhere, 1), (last, 0x80)],
        _ => &[(anywhere, dice.pick(&[1, 0x80]))],
    };
    for &(position, byte) in changes.iter().filter(|_| !bytes.is_empty()).collect::<Vec<_>>() {
        bytes[position] = byte;
    }
    Blob::of(bytes)
}

/// Any item. The lengths straddle the push forms, the number sizes and the hashes' padding.
pub fn item(dice: &mut Dice) -> Blob {
    match dice.below(8) {
        0 | 1 => nearly_false(dice),
        2..=4 => {
            let value = integer(dice);
            encoded(dice, value)
        }
        5 => {
            let length = dice.pick(&[55, 56, 63, 64, 65, 75, 76, 119, 120, 127, 128, 255, 256, 519, 520]);
            Blob::of(dice.bytes(length))
        }
        _ => {
            let length = dice.below(34);
            Blob::of(dice.bytes(length))
        }
    }
}

/// An amount that a chain can hold.
pub fn amount(dice: &mut Dice) -> i64 {
    const SUPPLY: i64 = Amount::SUPPLY.0;
    let any = dice.rng.i64(0..SUPPLY);
    dice.pick(&[0, 1, 1 << 31, (1 << 32) - 1, 1 << 32, SUPPLY / 2, any, any, any >> 20, any >> 20, any >> 30])
}

pub fn version(dice: &mut Dice) -> u32 {
    let any = dice.rng.u32(..);
    dice.pick(&[0, 1, 1, 2, 2, 2, 2, 2, 2, 3, 0x100, 0x1_0001, 0x7fff_ffff, 0x8000_0000, u32::MAX, any])
}

pub fn lock_time(dice: &mut Dice) -> u32 {
    let (first_time, any) = (LockTime::FIRST_TIME, dice.rng.u32(..));
    let edges = [first_time - 1, first_time, first_time + 1, 0x7fff_ffff, 0x8000_0000, u32::MAX - 1, u32::MAX];
    if dice.one_in(2) { dice.pick(&edges) } else { dice.pick(&[0, 0, 1, any, any >> 8, any >> 20]) }
}

/// Bits of a sequence number that BIP 68 gives no meaning.
pub fn idle_bits(dice: &mut Dice) -> u32 {
    const IDLE: u32 = !(DISABLE_FLAG | TIME_FLAG | 0xffff);
    match dice.below(4) {
        0 => 1 << dice.pick(&[16, 17, 18, 19, 20, 21, 23, 24, 25, 26, 27, 28, 29, 30]),
        1 => dice.rng.u32(..) & IDLE,
        _ => 0,
    }
}

pub fn relative_lock(dice: &mut Dice) -> u32 {
    let any = dice.rng.u32(..0x1_0000);
    dice.pick(&[0, 0, 1, 0xff, 0x100, 0x7fff, 0x8000, 0xffff, any]) | dice.pick(&[0, TIME_FLAG]) | idle_bits(dice)
}

pub fn sequence(dice: &mut Dice) -> u32 {
    let lock = relative_lock(dice);
    dice.pick(&[u32::MAX, u32::MAX, u32::MAX - 1, 0x7fff_ffff, lock | DISABLE_FLAG, lock, lock, lock])
}
