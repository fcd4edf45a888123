//! OP_CHECKLOCKTIMEVERIFY and OP_CHECKSEQUENCEVERIFY, against the transaction's own fields.

use fathomline_consensus::script::opcode::*;
use fathomline_consensus::{LockTime, Opcode};

use super::enclose::enclose;
use crate::blob::Blob;
use crate::dice::Dice;
use crate::script::frame::TxContext;
use crate::script::program::{Ending, Program};
use crate::script::spend::Spend;
use crate::script::token::code;
use crate::script::values::{self, DISABLE_FLAG, TIME_FLAG};

fn check(dice: &mut Dice, opcode: Opcode, value: i64) -> Spend {
    let operand = match dice.below(10) {
        0 => Blob::wide_number(value, 5),
        1 => Blob::wide_number(value, 6),
        _ => values::encoded(dice, value),
    };
    enclose(dice, Program::of(code![operand, opcode], Ending::Predicted))
}

pub fn absolute(dice: &mut Dice, frame: &mut TxContext) -> Spend {
    if frame.sequence == u32::MAX && dice.one_in(2) {
        frame.sequence = 0;
    }
    // Half of the locks are such that a difference can be shown in a mined chain.
    if dice.one_in(2) {
        frame.ease_locks();
    }
    let (now, first_time) = (i64::from(frame.lock_time), i64::from(LockTime::FIRST_TIME));
    let far = [0, -1, -1, -now, first_time - 1, first_time, now + (1 << 32), now - (1 << 32), now / 2, (1 << 39) - 1];
    let value = if dice.one_in(2) { now + dice.pick(&[-1, 0, 0, 1]) } else { dice.pick(&far) };
    check(dice, OP_CHECKLOCKTIMEVERIFY, value)
}

pub fn relative(dice: &mut Dice, frame: &mut TxContext) -> Spend {
    if !dice.one_in(5) {
        frame.sequence = values::relative_lock(dice);
    }
    if dice.one_in(2) {
        frame.ease_locks();
    }
    let (delay, kind) = (i64::from(frame.sequence & 0xffff), i64::from(frame.sequence & TIME_FLAG));
    let near = (delay + dice.pick(&[-1, 0, 0, 0, 1, 1, 0x100, 0x8000])).clamp(0, 0xffff)
        | kind
        | i64::from(values::idle_bits(dice));
    let value = match dice.below(12) {
        0 | 1 => near ^ i64::from(TIME_FLAG),
        2 => near | i64::from(DISABLE_FLAG),
        3 => near | 1 << dice.between(32, 38),
        4 => dice.pick(&[-1, -1, -near, -(near | i64::from(DISABLE_FLAG)), -0x1_0000]),
        5 => dice.pick(&[0, TIME_FLAG.into(), 0xffff_ffff]),
        _ => near,
    };
    check(dice, OP_CHECKSEQUENCEVERIFY, value)
}
