//! Small changes to a script recipe. Signatures, commitments and the predicted stack follow by themselves.

use fathomline_consensus::script::Version;

use super::frame::TxContext;
use super::generate::{self, enclose, envelopes, opcodes, signatures};
use super::program::Clause;
use super::recipe::ScriptRecipe;
use super::spend::Spend;
use super::token::Token;
use super::values;
use crate::blob::{Blob, Edit, edited};
use crate::dice::Dice;

pub(super) fn recipe(recipe: &mut ScriptRecipe, donor: &ScriptRecipe, dice: &mut Dice) {
    let frame = &mut recipe.frame;
    match dice.below(12) {
        0 | 1 => recipe.flags ^= generate::one_flag(dice),
        2 => {
            let locks = (frame.version, frame.lock_time, frame.sequence);
            *frame = TxContext::any(dice);
            (frame.version, frame.lock_time, frame.sequence) = locks;
        }
        3 => {
            let field = dice.pick(&[0, 1, 2]);
            let field = [&mut frame.version, &mut frame.lock_time, &mut frame.sequence].into_iter().nth(field);
            let changes = |value: u32, bit: usize| [value.wrapping_add(1), value.wrapping_sub(1), value ^ 1 << bit];
            let bit = dice.below(32);
            field.into_iter().for_each(|field| *field = dice.pick(&changes(*field, bit)));
        }
        _ => spend(&mut recipe.spend, &donor.spend, dice),
    }
}

fn nudge(blob: &mut Blob, dice: &mut Dice) {
    match dice.below(3) {
        _ if blob.1 > 1 => blob.1 = blob.1.saturating_add_signed(dice.pick(&[-1, 1])),
        0 => *blob = values::item(dice),
        _ => *blob = Blob::of(edited(blob.bytes(), [&Edit::any(dice)])),
    }
}

pub(crate) fn spend(spend: &mut Spend, donor: &Spend, dice: &mut Dice) {
    let version = spend.envelope.version();
    let program = &mut spend.program;
    let mut checks: Vec<_> = program.checks().collect();
    if let Some(check) = dice.element(&mut checks).filter(|_| dice.one_in(2)) {
        let (signature, key) = (dice.element(&mut check.signatures), dice.element(&mut check.keys));
        return match (dice.below(4), signature, key) {
            (0, Some(signature), _) => signatures::spoil(dice, signature, version),
            (1, _, Some(key)) => signatures::spoil_key(dice, key),
            (_, Some(signature), _) => signature.hash_type = signatures::hash_type(dice, version),
            _ => {}
        };
    }
    match dice.below(12) {
        0 | 1 => {
            // Keys and signatures are of one kind, so a signed program keeps to that kind.
            let signed = !checks.is_empty();
            let version = match version {
                Version::Tapscript if signed => version,
                _ if signed => dice.pick(&[Version::Legacy, Version::WitnessV0]),
                _ => enclose::version(dice),
            };
            *spend = enclose::enclose_as(dice, std::mem::take(program), version);
        }
        2 => spend.twists = vec![envelopes::any_deviation(dice)],
        3 => program.code.extend(opcodes::probe(dice)),
        4 => {
            let token = opcodes::any_token(dice);
            dice.insert(&mut program.code, token);
        }
        5 => dice.remove(&mut program.code),
        6 => dice.element(&mut program.inputs).into_iter().for_each(|input| nudge(input, dice)),
        7 => {
            let filler = signatures::filler(dice, version);
            dice.insert(&mut program.clauses, filler);
        }
        8 if donor.envelope.version() == version && program.clauses.len() < 6 => {
            program
                .clauses
                .extend(donor.program.clauses.iter().filter(|clause| matches!(clause, Clause::Check(_))).cloned());
        }
        8 => (program.inputs, program.code) = (donor.program.inputs.clone(), donor.program.code.clone()),
        _ => match dice.element(&mut program.code) {
            Some(Token::Push(blob, _) | Token::Raw(blob)) => nudge(blob, dice),
            Some(token) => *token = opcodes::any_token(dice),
            None => spend.wrapped = !spend.wrapped,
        },
    }
}
