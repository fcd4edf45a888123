//! Scenarios for the script target. Each makes a spend that is sound but for at most one doubtful point, so that
//! this point alone decides the verdict.

pub(crate) mod envelopes;
mod limits;
mod locks;
pub(crate) mod opcodes;
pub(crate) mod signatures;
pub(crate) mod soft_forks;
pub(crate) mod values;

use fathomline_cases::Precomputed;
use fathomline_consensus::Flags;

use super::ScriptRecipe;
use super::frame::Frame;
use super::signature::{Der, Signature};
use super::spend::Spend;
use crate::dice::Dice;

type Scenario = fn(&mut Dice) -> Spend;

const SPENDS: &[(usize, Scenario)] = &[
    (8, opcodes::computation),
    (9, opcodes::any_opcode),
    (4, opcodes::short_stack),
    (4, opcodes::odd_operand),
    (3, opcodes::failed_verify),
    (4, opcodes::branches),
    (3, opcodes::pushes),
    (3, opcodes::last_stack),
    (1, opcodes::soup),
    (2, limits::operations),
    (1, limits::script_size),
    (2, limits::stack_size),
    (2, limits::item_size),
    (2, limits::signature_budget),
    (7, signatures::standard),
    (7, signatures::odd_signature),
    (3, signatures::odd_key),
    (5, signatures::multisig),
    (5, signatures::several_checks),
    (2, signatures::echoed),
    (3, signatures::tapscript_check),
    (4, envelopes::script_hash),
    (5, envelopes::witness),
    (3, envelopes::witness_program),
    (5, envelopes::taproot),
    (1, envelopes::split_script),
];

/// A spend that asks nothing of its transaction's lock time or sequence.
pub(crate) fn spend(dice: &mut Dice) -> Spend {
    dice.weighted(SPENDS)(dice)
}

#[track_caller]
pub(super) fn one_flag(dice: &mut Dice) -> u32 {
    dice.pick(&Flags::NAMED).1.0
}

fn flags(dice: &mut Dice) -> u32 {
    let flags = match dice.below(8) {
        0 => Flags::ALL.0 & !one_flag(dice),
        1 => Flags::ALL.0 & dice.rng.u32(..),
        _ => Flags::ALL.0,
    };
    if Flags(flags).is_coherent() || dice.one_in(4) { flags } else { flags & !Flags::WITNESS.0 }
}

pub(super) fn recipe(dice: &mut Dice) -> ScriptRecipe {
    let (mut frame, mut flags) = (Frame::any(dice), flags(dice));
    let mut spend = match dice.below(20) {
        0 => locks::absolute(dice, &mut frame),
        1 => locks::relative(dice, &mut frame),
        _ => spend(dice),
    };
    // Only without BIP 66 does the lax parser get to see an odd encoding.
    let is_odd =
        |signature: &Signature| signature.der != Der::default() || signature.edit.is_some() || signature.junk.is_some();
    if spend.program.checks().flat_map(|check| &check.signatures).any(is_odd) && dice.one_in(3) {
        flags &= !Flags::DERSIG.0;
    }
    let precomputed = dice.weighted(&[
        (14, Precomputed::WithSpentOutputs),
        (1, Precomputed::WithoutSpentOutputs),
        (1, Precomputed::Absent),
    ]);
    if precomputed != Precomputed::WithSpentOutputs && !dice.one_in(8) {
        flags &= !Flags::TAPROOT.0;
    }
    ScriptRecipe { spend, frame, flags, precomputed }
}
