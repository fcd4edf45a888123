//! Scenarios for the script target. Each makes a spend that is sound but for at most one doubtful point, so that
//! this point alone decides the verdict.

pub(crate) mod enclose;
pub(crate) mod envelopes;
mod limits;
mod locks;
pub(crate) mod opcodes;
pub(crate) mod signatures;
pub(crate) mod soft_forks;

use fathomline_cases::Precomputed;
use fathomline_consensus::Flags;

use super::frame::TxContext;
use super::program::{Expect, SignatureCheck};
use super::recipe::ScriptRecipe;
use super::signature::{Der, Signature};
use super::spend::Spend;
use crate::dice::Dice;

type Scenario = fn(&mut Dice) -> Spend;

/// One case can show many results to be right, but only one refusal. So refusals, which are cheap too, come most often.
const SPENDS: &[(usize, Scenario)] = &[
    (12, opcodes::computation),
    (8, opcodes::any_opcode),
    (10, opcodes::forbidden_opcode),
    (4, opcodes::success_opcode),
    (1, opcodes::skipped_opcodes),
    (12, opcodes::short_stack),
    (2, opcodes::deep_stack),
    (9, opcodes::odd_operand),
    (5, opcodes::failed_verify),
    (5, opcodes::branches),
    (4, opcodes::condition),
    (6, opcodes::pushes),
    (6, opcodes::last_stack),
    (1, opcodes::random_tokens),
    (5, limits::operations),
    (2, limits::script_size),
    (3, limits::stack_size),
    (4, limits::item_size),
    (2, limits::signature_budget),
    (8, signatures::standard),
    (8, signatures::odd_signature),
    (5, signatures::odd_schnorr),
    (16, signatures::malformed_signature),
    (4, signatures::odd_key),
    (6, signatures::multisig),
    (3, signatures::failing_multisig),
    (6, signatures::several_checks),
    (3, signatures::echoed),
    (4, signatures::tapscript_check),
    (8, envelopes::script_hash),
    (7, envelopes::witness),
    (12, envelopes::witness_program),
    (6, envelopes::taproot),
    (3, envelopes::leaf_version),
    (2, envelopes::split_script),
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
    let (mut frame, mut flags) = (TxContext::any(dice), flags(dice));
    let mut spend = match dice.below(16) {
        0 => locks::absolute(dice, &mut frame),
        1 => locks::relative(dice, &mut frame),
        _ => spend(dice),
    };
    // A signature covers the other inputs and the outputs, so it is the one that a crowd of them can upset.
    if spend.program.checks().any(|check| check.expect != Expect::Anything) && dice.one_in(20) {
        frame.crowd(dice);
    }
    // Only without BIP 66 does the lax parser get to see an odd encoding.
    let is_odd =
        |signature: &Signature| signature.der != Der::default() || signature.edit.is_some() || signature.junk.is_some();
    let shows_odd =
        |check: &mut SignatureCheck| check.expect != Expect::Anything && check.signatures.iter().any(is_odd);
    if spend.program.checks().any(shows_odd) && dice.one_in(2) {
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
