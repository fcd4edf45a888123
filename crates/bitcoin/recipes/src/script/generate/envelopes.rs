//! Script hashes, witness programs and taproot commitments that narrowly miss their proper form.

use fathomline_consensus::Opcode;
use fathomline_consensus::hash::hash160;
use fathomline_consensus::script::Version;
use fathomline_consensus::script::opcode::*;

use super::enclose::{annex, leaf};
use super::signatures::standard_as;
use crate::blob::{Blob, Edit};
use crate::dice::Dice;
use crate::script::program::{Ending, Program};
use crate::script::spend::{Deviation, Envelope, Leaf, Spend};
use crate::script::token::{PushForm, Token, code};
use crate::script::values;

/// The index below every witness.
const BOTTOM: u16 = u16::MAX;
/// The program of a pay-to-anchor output.
const ANCHOR: [u8; 2] = [0x4e, 0x73];

/// A program that passes shows a kernel that is too strict. One that fails shows a kernel that does not run it.
fn passing_or_failing(dice: &mut Dice) -> Program {
    let inputs = vec![Blob::number(2); dice.below(2)];
    let code = code![Token::run(&[OP_DROP], inputs.len())];
    Program { inputs, ..Program::of(code, dice.pick(&[Ending::True, Ending::True, Ending::False])) }
}

fn stray_code(dice: &mut Dice) -> Vec<Token> {
    #[rustfmt::skip]
    let options = [
        code![OP_0], code![OP_1], code![OP_16], code![OP_1NEGATE], code![OP_NOP], code![OP_RESERVED],
        code![OP_1, OP_DROP], code![OP_CODESEPARATOR], code![Token::Push(Blob::filled(1), PushForm::Data4)],
    ];
    dice.pick(&options)
}

/// Edits after which a template is no longer one, and yet runs as before.
fn lookalike(dice: &mut Dice) -> Edit {
    let edits = [
        Edit::Insert(1, Blob::of([OP_PUSHDATA1.0])),
        Edit::Insert(1, Blob::of([OP_PUSHDATA1.0])),
        Edit::Insert(0, Blob::of([OP_NOP.0])),
        Edit::append([OP_NOP.0]),
        Edit::append([OP_1.0]),
        Edit::Set(0, dice.pick(&[OP_NOP, OP_1NEGATE, OP_RESERVED, OP_DEPTH]).0),
    ];
    dice.pick(&edits)
}

pub fn any_deviation(dice: &mut Dice) -> Deviation {
    match dice.below(10) {
        0 => Deviation::Envelope(Edit::any(dice)),
        1 => Deviation::OutputScript(Edit::any(dice)),
        2 => Deviation::BeforeInputScript(stray_code(dice)),
        3 => Deviation::AfterInputScript(stray_code(dice)),
        4 => Deviation::EmptyInputScript,
        5 => Deviation::RedeemPush(dice.pick(&PushForm::LONG)),
        6 => Deviation::InsertWitnessItem(dice.pick(&[0, 1, 2, BOTTOM]), values::item(dice)),
        7 => Deviation::RemoveWitnessItem(dice.pick(&[0, 1, BOTTOM])),
        8 => Deviation::EditWitnessItem(dice.pick(&[0, 1, BOTTOM]), Edit::any(dice)),
        _ => Deviation::EmptyWitness,
    }
}

pub fn script_hash(dice: &mut Dice) -> Spend {
    let mut spend = Spend { wrapped: true, ..Spend::new(passing_or_failing(dice), Envelope::Bare) };
    let deviation = match dice.below(12) {
        0..=2 => Deviation::BeforeInputScript(stray_code(dice)),
        3 => Deviation::AfterInputScript(stray_code(dice)),
        4 | 5 => Deviation::OutputScript(lookalike(dice)),
        6 => Deviation::OutputScript(dice.pick(&[
            Edit::Set(-1, OP_NOP.0),
            Edit::Set(-1, OP_NIP.0),
            Edit::Set(0, OP_RIPEMD160.0),
        ])),
        7 => Deviation::OutputScript(Edit::in_hash(dice, 2, 20)),
        8 => Deviation::RedeemPush(dice.pick(&PushForm::LONG)),
        9 | 10 => {
            spend.wrapped = dice.one_in(2);
            Deviation::InsertWitnessItem(0, dice.pick(&[Blob::EMPTY, Blob::of([1])]))
        }
        _ => any_deviation(dice),
    };
    // A script hash inside a script hash is not opened.
    if dice.one_in(12) {
        let failing = Blob::of([OP_0.0]);
        let hash = Blob::of(hash160(&failing.bytes()));
        spend.program =
            Program { inputs: vec![failing], ..Program::of(code![OP_HASH160, hash, OP_EQUAL], Ending::Nothing) };
        return spend;
    }
    spend.deviating(deviation)
}

pub fn witness(dice: &mut Dice) -> Spend {
    let mut spend = match dice.below(6) {
        0 | 1 => standard_as(dice, Version::WitnessV0),
        2 => Spend::new(passing_or_failing(dice), Envelope::TaprootLeaf(Leaf::default())),
        _ => Spend::new(passing_or_failing(dice), Envelope::WitnessScript),
    };
    spend.wrapped = dice.one_in(2);
    let length = if spend.envelope == Envelope::WitnessKeyHash { 20 } else { 32 };
    let deviation = match dice.below(14) {
        0..=2 => Deviation::BeforeInputScript(stray_code(dice)),
        3 => Deviation::RedeemPush(dice.pick(&PushForm::LONG)),
        4 | 5 => Deviation::Envelope(Edit::in_hash(dice, 2, length)),
        6 => Deviation::Envelope(lookalike(dice)),
        7 => return spend.deviating(Deviation::Envelope(lookalike(dice))).deviating(Deviation::EmptyWitness),
        8 => Deviation::EmptyWitness,
        9 | 10 => Deviation::InsertWitnessItem(
            dice.pick(&[0, BOTTOM, BOTTOM]),
            dice.pick(&[Blob::EMPTY, Blob::of([1]), Blob::of([0x50])]),
        ),
        11 => Deviation::RemoveWitnessItem(dice.pick(&[0, BOTTOM])),
        12 => return spend,
        _ => any_deviation(dice),
    };
    spend.deviating(deviation)
}

/// Every version and length, defined or not, spent in ways that tell a witness program from a plain script.
pub fn witness_program(dice: &mut Dice) -> Spend {
    let any = Opcode(dice.between(0x51, 0x60) as u8);
    let versions = [OP_0, OP_0, OP_1, OP_1, OP_2, OP_16, any, dice.pick(&[OP_1NEGATE, OP_NOP, OP_RESERVED])];
    let odd = dice.pick(&[3, 19, 21, 31, 33, 39, 42, 75]);
    let (version, length) = dice.pair(&versions, &[1, 2, 20, 32, 40, 41, odd]);
    let program = match dice.below(8) {
        0 => Blob::repeat([0], length),
        _ if length == 2 && !dice.one_in(3) => Blob::of(ANCHOR),
        _ => Blob::filled(length),
    };
    let mut spend = Spend { wrapped: dice.one_in(3), ..Spend::literal(code![version, program]) };
    spend.program.inputs = vec![Blob::number(1); dice.pick(&[0, 1, 1, 2])];
    if dice.one_in(5) { spend.deviating(Deviation::BeforeInputScript(stray_code(dice))) } else { spend }
}

/// A failing script under each leaf version, which passes wherever the version is undefined.
pub fn leaf_version(dice: &mut Dice) -> Spend {
    let near = [0xc2, 0xc4, 0xc8, 0xd0, 0xe0, 0x80, 0x40, 0x50, 0xbe, 0xfe, 0];
    let version = if dice.one_in(3) { dice.pick(&near) } else { dice.below(128) as u8 * 2 };
    let leaf = Envelope::TaprootLeaf(Leaf { version, ..leaf(dice) });
    let spend = Spend::new(Program::of(Vec::new(), Ending::False), leaf);
    if dice.one_in(8) { spend.deviating(Deviation::Envelope(Edit::in_hash(dice, 2, 32))) } else { spend }
}

pub fn taproot(dice: &mut Dice) -> Spend {
    let (mut leaf, program) = (leaf(dice), Program::of(Vec::new(), Ending::True));
    let control = u16::from(leaf.annex.is_some());
    let edit_control = |edit| Some(Deviation::EditWitnessItem(control, edit));
    let deviation = match dice.below(16) {
        0 | 1 => {
            leaf.depth = dice.pick(&[127, 128, 128, 129, 129, 255]);
            None
        }
        2 => {
            leaf.depth = dice.between(0, 128) as u8;
            None
        }
        3 => edit_control(Edit::Xor(0, 2 << dice.below(7))),
        4 => Some(Deviation::InsertWitnessItem(0, annex(dice))),
        5 => {
            return Spend::new(program, Envelope::Literal(code![OP_1, Blob::filled(32)]))
                .deviating(Deviation::InsertWitnessItem(0, annex(dice)));
        }
        6 => edit_control(Edit::Xor(0, 1)),
        7 => edit_control(Edit::Insert(-1, Blob::filled(dice.pick(&[1, 1, 16, 31, 32])))),
        8 => {
            leaf.depth = 0;
            edit_control(Edit::Cut(dice.pick(&[0, 1, 32, 32])))
        }
        9 => edit_control(Edit::in_hash(dice, 1, 32 + 32 * i32::from(leaf.depth))),
        10 => Some(Deviation::Envelope(Edit::in_hash(dice, 2, 32))),
        11 => Some(Deviation::EditWitnessItem(control + 1, Edit::append([OP_NOP.0]))),
        12 => {
            // Only an item that starts with 0x50 is an annex, and only one.
            Some(Deviation::InsertWitnessItem(
                0,
                dice.pick(&[Blob::EMPTY, Blob::of([0x4f]), Blob::of([0x51]), Blob::of([0xd0]), Blob::of([0x50])]),
            ))
        }
        13 => {
            let twists = [
                Deviation::EmptyWitness,
                Deviation::InsertWitnessItem(0, annex(dice)),
                Deviation::RemoveWitnessItem(0),
                Deviation::InsertWitnessItem(BOTTOM, Blob::EMPTY),
            ];
            return standard_as(dice, Version::Tapscript).deviating(dice.pick(&twists));
        }
        14 => Some(Deviation::EmptyWitness),
        _ => Some(any_deviation(dice)),
    };
    Spend { twists: deviation.into_iter().collect(), ..Spend::new(program, Envelope::TaprootLeaf(leaf)) }
}

/// The stack passes from the input's script to the output's, and nothing else does.
pub fn split_script(dice: &mut Dice) -> Spend {
    let many = Token::run(&[OP_NOP], 150);
    #[rustfmt::skip]
    let (first, second) = dice.pick(&[
        (code![OP_1, OP_TOALTSTACK], code![OP_FROMALTSTACK]),
        (code![OP_1, OP_IF], code![OP_ENDIF, OP_1]),
        (code![OP_1, OP_0, OP_IF], code![OP_1]),
        (code![many.clone()], code![many, OP_1]),
        (code![OP_1, OP_RETURN], code![OP_1]),
        (code![OP_0], code![OP_1]),
        (code![OP_1, Token::Raw(Blob::of([1]))], code![OP_RETURN]),
        (code![Token::run(&[OP_1], 999)], code![OP_1]),
        (code![Token::run(&[OP_1], 1000)], code![OP_1]),
    ]);
    Spend::literal(second).deviating(Deviation::BeforeInputScript(first))
}
