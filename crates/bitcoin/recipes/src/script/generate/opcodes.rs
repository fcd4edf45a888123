//! Scripts without signatures: every opcode, its operands, and the flow of control.

use fathomline_consensus::Opcode;
use fathomline_consensus::script::Version;
use fathomline_consensus::script::opcode::*;

use super::enclose::{VERSIONS, enclose, enclose_as, version};
use crate::blob::{Blob, Edit, edited};
use crate::dice::Dice;
use crate::script::program::{Ending, Program};
use crate::script::spend::{Deviation, Envelope, Spend};
use crate::script::token::{PushForm, Token, code};
use crate::script::values::{self, LARGEST_OPERAND};

const UNARY: [Opcode; 6] = [OP_1ADD, OP_1SUB, OP_NEGATE, OP_ABS, OP_NOT, OP_0NOTEQUAL];
#[rustfmt::skip]
const BINARY: [Opcode; 12] = [
    OP_ADD, OP_SUB, OP_BOOLAND, OP_BOOLOR, OP_NUMEQUAL, OP_NUMNOTEQUAL, OP_LESSTHAN, OP_GREATERTHAN,
    OP_LESSTHANOREQUAL, OP_GREATERTHANOREQUAL, OP_MIN, OP_MAX,
];
const ON_BYTES: [Opcode; 7] = [OP_RIPEMD160, OP_SHA1, OP_SHA256, OP_HASH160, OP_HASH256, OP_SIZE, OP_IFDUP];
#[rustfmt::skip]
const SHUFFLES: [Opcode; 14] = [
    OP_2DROP, OP_2DUP, OP_3DUP, OP_2OVER, OP_2ROT, OP_2SWAP, OP_DEPTH, OP_DROP, OP_DUP, OP_NIP, OP_OVER, OP_ROT,
    OP_SWAP, OP_TUCK,
];
const NOPS: [Opcode; 9] = [OP_NOP, OP_NOP1, OP_NOP4, OP_NOP5, OP_NOP6, OP_NOP7, OP_NOP8, OP_NOP9, OP_NOP10];
/// These fail a script even in a branch that is not taken.
#[rustfmt::skip]
const FORBIDDEN: [Opcode; 17] = [
    OP_VERIF, OP_VERNOTIF, OP_CAT, OP_SUBSTR, OP_LEFT, OP_RIGHT, OP_INVERT, OP_AND, OP_OR, OP_XOR, OP_2MUL, OP_2DIV,
    OP_MUL, OP_DIV, OP_MOD, OP_LSHIFT, OP_RSHIFT,
];

/// Operands with which `opcode` succeeds, the top one last.
fn operands(opcode: Opcode) -> Vec<i64> {
    match opcode {
        OP_PICK | OP_ROLL => vec![7, 0],
        OP_EQUALVERIFY | OP_NUMEQUALVERIFY => vec![3, 3],
        OP_CHECKSIG | OP_CHECKSIGVERIFY => vec![0, 2],
        OP_CHECKSIGADD => vec![0, 5, 2],
        OP_CHECKMULTISIG | OP_CHECKMULTISIGVERIFY => vec![0, 0, 0],
        OP_CHECKLOCKTIMEVERIFY => vec![0],
        OP_CHECKSEQUENCEVERIFY => vec![values::DISABLE_FLAG.into()],
        OP_IF | OP_NOTIF | OP_VERIFY | OP_TOALTSTACK | OP_DROP | OP_DUP => vec![1],
        OP_2DROP | OP_2DUP | OP_NIP | OP_OVER | OP_SWAP | OP_TUCK | OP_EQUAL => vec![1, 2],
        OP_3DUP | OP_ROT | OP_WITHIN => vec![2, 1, 3],
        OP_2OVER | OP_2SWAP => vec![1, 2, 3, 4],
        OP_2ROT => vec![1, 2, 3, 4, 5, 6],
        _ if UNARY.contains(&opcode) || ON_BYTES.contains(&opcode) => vec![2],
        _ if BINARY.contains(&opcode) => vec![2, 3],
        _ => Vec::new(),
    }
}

/// `opcode`, with the data or the OP_ENDIF that it calls for.
fn completed(opcode: Opcode) -> Vec<Token> {
    match opcode {
        OP_IF | OP_NOTIF => code![opcode, OP_ENDIF],
        OP_PUSHDATA1 | OP_PUSHDATA2 | OP_PUSHDATA4 => {
            code![Token::Push(Blob::filled(3), PushForm::LONG[usize::from(opcode.0 - OP_PUSHDATA1.0)])]
        }
        _ if opcode.pushes_data() => code![Blob::filled(opcode.0.into())],
        _ => code![opcode],
    }
}

fn numbers(values: Vec<i64>) -> Vec<Blob> {
    values.into_iter().map(Blob::number).collect()
}

fn tokens(items: Vec<Blob>) -> Vec<Token> {
    items.into_iter().map(Token::from).collect()
}

/// Numbers that are equal, one apart, opposite or unrelated.
fn related_numbers(dice: &mut Dice, count: usize) -> Vec<Token> {
    let first = values::integer(dice);
    let mut numbers = vec![first];
    for _ in 1..count {
        let other = values::integer(dice);
        numbers.push(dice.pick(&[first, first, first + 1, first - 1, -first, first ^ 0x1_0000, other, other, other]));
    }
    dice.rng.shuffle(&mut numbers);
    numbers
        .into_iter()
        .map(|value| values::encoded(dice, value.clamp(-LARGEST_OPERAND, LARGEST_OPERAND)).into())
        .collect()
}

/// Two items that a careless comparison takes for equal.
fn lookalikes(dice: &mut Dice) -> Vec<Token> {
    let item = values::item(dice);
    let edits =
        [Edit::Xor(-1, 0x80), Edit::Xor(-1, 1), Edit::Xor(0, 1), Edit::append([0]), Edit::Remove(-1), Edit::any(dice)];
    let mut pair = code![Blob::of(edited(item.bytes(), [&dice.pick(&edits)])), item];
    dice.rng.shuffle(&mut pair);
    pair
}

/// One opcode with operands of its own. It never fails, and leaves its results on the stack.
pub fn probe(dice: &mut Dice) -> Vec<Token> {
    let distinct =
        |dice: &mut Dice, count: usize| (0..count).map(|_| Blob::of(dice.bytes(2)).into()).collect::<Vec<Token>>();
    let (operands, rest) = match dice.below(25) {
        0..=3 => (related_numbers(dice, 1), code![dice.pick(&UNARY)]),
        4..=12 => (related_numbers(dice, 2), code![dice.pick(&BINARY)]),
        13 | 14 => (related_numbers(dice, 3), code![OP_WITHIN]),
        15 | 16 => (code![values::item(dice)], code![dice.pick(&ON_BYTES)]),
        17 => (code![values::nearly_false(dice)], code![OP_IFDUP]),
        18 => (if dice.one_in(3) { code![values::item(dice), OP_DUP] } else { lookalikes(dice) }, code![OP_EQUAL]),
        19 | 20 => {
            let opcode = dice.pick(&SHUFFLES);
            (distinct(dice, operands(opcode).len()), code![opcode])
        }
        21 => {
            let depth = dice.below(4);
            (distinct(dice, depth + 1), code![values::encoded(dice, depth as i64), dice.pick(&[OP_PICK, OP_ROLL])])
        }
        22 => (distinct(dice, 2), code![OP_TOALTSTACK, OP_TOALTSTACK, OP_DEPTH, OP_FROMALTSTACK, OP_FROMALTSTACK]),
        23 => (distinct(dice, 1), code![dice.pick(&NOPS)]),
        _ => {
            let value = values::integer(dice);
            let equal = code![values::encoded(dice, value), values::encoded(dice, value), OP_NUMEQUALVERIFY];
            (equal, code![Opcode(dice.between(0x51, 0x60) as u8), OP_1NEGATE])
        }
    };
    [operands, rest].concat()
}

pub fn computation(dice: &mut Dice) -> Spend {
    let code = (0..dice.pick(&[2, 8, 16, 24, 24])).flat_map(|_| probe(dice)).collect();
    let inputs = (0..dice.below(3)).map(|_| values::item(dice)).collect();
    enclose(dice, Program { inputs, code, ..Program::default() })
}

pub fn skipped(tokens: Vec<Token>) -> Vec<Token> {
    [code![OP_0, OP_IF], tokens, code![OP_ENDIF]].concat()
}

/// The opcode with operands that suit it, run or skipped.
fn alone(opcode: Opcode, runs: bool) -> Program {
    let arguments = Some(operands(opcode)).filter(|operands| !operands.is_empty()).unwrap_or(vec![2, 1, 1]);
    let code = if runs { completed(opcode) } else { skipped(completed(opcode)) };
    Program { inputs: numbers(arguments), code, ..Program::default() }
}

/// Each of the 256 bytes, run in each script version.
pub fn any_opcode(dice: &mut Dice) -> Spend {
    let named: Vec<u8> = (OP_1NEGATE.0..=OP_CHECKSIGADD.0).collect();
    let (byte, version) = if dice.one_in(4) { (dice.byte(), version(dice)) } else { dice.pair(&named, &VERSIONS) };
    enclose_as(dice, alone(Opcode(byte), true), version)
}

/// Opcodes that end a script in some version: those that are forbidden, and those that only must not run.
pub fn forbidden_opcode(dice: &mut Dice) -> Spend {
    #[rustfmt::skip]
    let undefined = [
        OP_RESERVED, OP_VER, OP_RESERVED1, OP_RESERVED2, OP_RETURN, OP_ELSE, OP_ENDIF, OP_CHECKSIGADD, OP_CHECKMULTISIG,
        OP_CHECKMULTISIGVERIFY, Opcode(0xbb), Opcode(0xfe), Opcode(0xff),
    ];
    let ((opcode, version), runs) = match dice.below(4) {
        0 => (dice.pair(&FORBIDDEN, &VERSIONS[..2]), true),
        1 => (dice.pair(&undefined, &VERSIONS), true),
        _ => (dice.pair(&FORBIDDEN, &VERSIONS), false),
    };
    enclose_as(dice, alone(opcode, runs), version)
}

/// A tapscript that would fail, were it not for one OP_SUCCESS.
pub fn success_opcode(dice: &mut Dice) -> Spend {
    let all: Vec<Opcode> = (0..=255).map(Opcode).filter(|opcode| opcode.is_success()).collect();
    let starts_or_ends_a_range = |opcode: &Opcode| !(188..254).contains(&opcode.0);
    let edges: Vec<Opcode> = all.iter().copied().filter(starts_or_ends_a_range).collect();
    let opcode = if dice.one_in(3) { dice.pick(&all) } else { dice.pick(&edges) };
    let code = dice.pick(&[
        code![opcode],
        skipped(code![opcode]),
        code![OP_RETURN, opcode],
        code![OP_VERIF, OP_ENDIF, opcode, OP_IF],
        code![opcode, OP_PUSHDATA4],
    ]);
    enclose_as(dice, Program::of(code, Ending::False), Version::Tapscript)
}

/// Every opcode that may stand in a branch that is not taken. With a false ending, none may pass for OP_SUCCESS.
pub fn skipped_opcodes(dice: &mut Dice) -> Spend {
    let (version, ending) = dice.pick(&[
        (Version::Legacy, Ending::True),
        (Version::WitnessV0, Ending::True),
        (Version::Tapscript, Ending::True),
        (Version::Tapscript, Ending::False),
    ]);
    let is_inert = |opcode: &Opcode| {
        !(FORBIDDEN.contains(opcode)
            || [OP_ELSE, OP_ENDIF].contains(opcode)
            || version == Version::Tapscript && opcode.is_success())
    };
    let code = skipped((OP_PUSHDATA1.0..=255).map(Opcode).filter(is_inert).flat_map(completed).collect());
    enclose_as(dice, Program::of(code, ending), version)
}

/// Reaches far down, to where an index or a depth needs another byte.
pub fn deep_stack(dice: &mut Dice) -> Spend {
    let (depth, opcode) = dice.pair(&[15, 16, 17, 127, 128, 255, 256, 257, 520, 996], &[OP_PICK, OP_ROLL]);
    let (number, left) = (|value: usize| Blob::number(value as i64), depth + 1 + usize::from(opcode == OP_PICK));
    let code = [
        code![OP_3, OP_2, Token::run(&[OP_1], depth), number(depth), opcode, OP_2, OP_EQUALVERIFY],
        code![OP_DEPTH, number(left), OP_EQUALVERIFY, number(left - 1), OP_PICK, OP_3, OP_EQUALVERIFY],
    ];
    // No version 0 script has the operations to clean so large a stack.
    let (version, sweep) = dice.pick(&[(Version::Legacy, 0), (Version::Legacy, 0), (Version::Tapscript, left)]);
    let code = [code.concat(), code![Token::run(&[OP_DROP], sweep)]].concat();
    enclose_as(dice, Program::of(code, Ending::True), version)
}

/// Exactly enough operands, or one too few.
pub fn short_stack(dice: &mut Dice) -> Spend {
    let takers: Vec<Opcode> = (0..=255).map(Opcode).filter(|opcode| !operands(*opcode).is_empty()).collect();
    let (inputs, code) = match dice.below(12) {
        0 => (
            numbers(vec![4]),
            dice.pick(&[
                code![OP_FROMALTSTACK],
                code![OP_TOALTSTACK, OP_FROMALTSTACK],
                code![OP_TOALTSTACK, OP_FROMALTSTACK, OP_FROMALTSTACK],
            ]),
        ),
        1 => {
            let items = dice.pick(&[1, 2, 5, 9]);
            let index = dice.pick(&[
                -1,
                -1,
                0,
                items - 1,
                items,
                items,
                items + 1,
                0x100,
                0x1_0000,
                LARGEST_OPERAND,
                -LARGEST_OPERAND,
            ]);
            (numbers((1..=items).collect()), code![values::encoded(dice, index), dice.pick(&[OP_PICK, OP_ROLL])])
        }
        2 => {
            let multisig =
                dice.pick(&[vec![0, 0, 0], vec![0, 0, 2, 1], vec![0, 0, 1, 2, 1], vec![0, 0, 0, 2, 2, 2, 2]]);
            let missing = dice.below(multisig.len() + 1);
            (numbers(multisig[missing..].to_vec()), code![dice.pick(&[OP_CHECKMULTISIG, OP_CHECKMULTISIGVERIFY])])
        }
        3 => (numbers(vec![2; dice.below(3)]), code![dice.pick(&[OP_CHECKSIG, OP_CHECKSIGVERIFY, OP_CHECKSIGADD])]),
        4 | 5 => {
            let opcode = dice.pick(&takers);
            (numbers(operands(opcode)), completed(opcode))
        }
        _ => {
            let opcode = dice.pick(&takers);
            (numbers(operands(opcode)[1..].to_vec()), completed(opcode))
        }
    };
    enclose(dice, Program { inputs, code, ..Program::default() })
}

/// A number of four, five or more bytes in each place where an opcode reads one.
pub fn odd_operand(dice: &mut Dice) -> Spend {
    let others =
        [OP_NUMEQUALVERIFY, OP_WITHIN, OP_PICK, OP_ROLL, OP_CHECKMULTISIG, OP_CHECKMULTISIGVERIFY, OP_CHECKSIGADD];
    let readers = UNARY.into_iter().chain(BINARY).chain(others);
    let places: Vec<_> =
        readers.flat_map(|opcode| (0..operands(opcode).len()).map(move |place| (opcode, place))).collect();
    let (opcode, place) = dice.pick(&places);
    let mut code = tokens(numbers(operands(opcode)));
    let value = operands(opcode)[place];
    let odd = match dice.below(8) {
        0 => code![Blob::wide_number(value, 4)],
        1 => code![Blob::wide_number(value, dice.pick(&[6, 8, 9, 520]))],
        2 => code![Blob::number(dice.pick(&[1 << 31, -(1 << 31), (1 << 32) + value]))],
        3 => code![Blob::number(LARGEST_OPERAND), OP_1ADD],
        _ => code![Blob::wide_number(value, 5)],
    };
    code.splice(place..=place, odd);
    code.push(opcode.into());
    let version = match opcode {
        OP_CHECKSIGADD => Version::Tapscript,
        OP_CHECKMULTISIG | OP_CHECKMULTISIGVERIFY => dice.pick(&[Version::Legacy, Version::WitnessV0]),
        _ => version(dice),
    };
    enclose_as(dice, Program::of(code, Ending::Predicted), version)
}

pub fn failed_verify(dice: &mut Dice) -> Spend {
    let code = match dice.below(3) {
        0 => code![values::nearly_false(dice), OP_VERIFY],
        1 => [lookalikes(dice), code![OP_EQUALVERIFY]].concat(),
        _ => [related_numbers(dice, 2), code![OP_NUMEQUALVERIFY]].concat(),
    };
    enclose(dice, Program::of(code, Ending::Predicted))
}

/// Each arm pushes a number of its own, so the stack tells which arms ran.
fn conditional(dice: &mut Dice, depth: usize, code: &mut Vec<Token>) {
    code.extend(code![dice.pick(&[OP_0, OP_1]), dice.pick(&[OP_IF, OP_NOTIF])]);
    for arm in 0..dice.pick(&[1, 2, 2, 2, 3, 4]) {
        code.extend((arm > 0).then_some(OP_ELSE.into()));
        if depth > 0 && code.len() < 80 && !dice.one_in(3) {
            conditional(dice, depth - 1, code);
        }
        code.push(Blob::number(code.len() as i64).into());
    }
    code.push(OP_ENDIF.into());
}

/// What OP_IF makes of an operand that is not plainly true or false. Only tapscript refuses it.
pub fn condition(dice: &mut Dice) -> Spend {
    let short: [&[u8]; 7] = [&[0], &[2], &[0x80], &[0x81], &[0, 0], &[1, 0], &[0, 1]];
    let (operand, version) = dice.pair(&short, &VERSIONS);
    let operand = if dice.one_in(3) { values::nearly_false(dice) } else { Blob::of(operand) };
    let code = code![operand, dice.pick(&[OP_IF, OP_NOTIF]), OP_2, OP_ELSE, OP_3, OP_ENDIF];
    enclose_as(dice, Program::of(code, Ending::Predicted), version)
}

pub fn branches(dice: &mut Dice) -> Spend {
    let mut code = Vec::new();
    match dice.below(6) {
        0 | 1 => {
            conditional(dice, 0, &mut code);
            match dice.below(4) {
                0 => drop(code.pop()),
                1 => code.push(dice.pick(&[OP_ELSE, OP_ENDIF]).into()),
                2 => code.extend(code![OP_ELSE, OP_ENDIF]),
                _ => code.insert(0, dice.pick(&[OP_ELSE, OP_ENDIF]).into()),
            }
        }
        2 if dice.one_in(2) => {
            let depth = dice.pick(&[17, 33, 65, 95, 257, 1001]);
            let code = code![
                Token::run(&[OP_1, OP_IF], depth),
                OP_0,
                OP_IF,
                OP_2,
                OP_ELSE,
                OP_3,
                Token::run(&[OP_ENDIF], depth + 1)
            ];
            let version = if depth > 100 { Version::Tapscript } else { version(dice) };
            return enclose_as(dice, Program::of(code, Ending::Predicted), version);
        }
        _ => conditional(dice, 4, &mut code),
    }
    enclose(dice, Program::of(code, Ending::Predicted))
}

pub fn pushes(dice: &mut Dice) -> Spend {
    if dice.one_in(3) {
        let code = (0..4).map(|_| Token::Push(values::item(dice), dice.pick(&PushForm::ALL))).collect();
        return enclose(dice, Program::of(code, Ending::Predicted));
    }
    #[rustfmt::skip]
    let last: &[u8] = dice.pick(&[
        &[1][..], &[2, 1], &[75, 1], &[0x4c], &[0x4c, 1], &[0x4c, 2, 1], &[0x4d], &[0x4d, 0], &[0x4d, 1, 0],
        &[0x4d, 1, 1, 1], &[0x4d, 1, 0x80, 1], &[0x4e], &[0x4e, 0], &[0x4e, 0, 0], &[0x4e, 0, 0, 0], &[0x4e, 1, 0, 0, 0],
        &[0x4e, 1, 1, 0, 0, 1], &[0x4e, 1, 0, 1, 0, 1], &[0x4e, 1, 0, 0, 1, 1], &[0x4e, 1, 0, 0, 0x80, 1],
        &[0x4e, 0xff, 0xff, 0xff, 0xff, 1], &[2, 0x50],
        // Whole pushes that end exactly with the script.
        &[1, 1], &[1, 0x50], &[0x4c, 0], &[0x4c, 1, 1], &[0x4d, 0, 0], &[0x4d, 1, 0, 1], &[0x4e, 0, 0, 0, 0],
        &[0x4e, 1, 0, 0, 0, 1],
    ]);
    // A lenient kernel either skips the push or pushes something, and a push of nothing is false.
    let mut code = dice.pick(&[code![OP_1], code![OP_1], code![], code![OP_RESERVED]]);
    code.push(Token::Raw(Blob::of(last)));
    let mut spend = enclose(dice, Program::of(code, Ending::Nothing));
    if spend.envelope == Envelope::InputScript {
        spend.twists.push(Deviation::OutputScript(Edit::append([OP_1.0])));
    }
    spend
}

/// What the script leaves: nothing, something nearly false, or more than one item.
pub fn last_stack(dice: &mut Dice) -> Spend {
    let top = values::nearly_false(dice);
    let items = match dice.below(8) {
        0 => Vec::new(),
        1 => vec![Blob::number(1), top],
        2 => vec![top, Blob::number(1)],
        _ => vec![top],
    };
    let mut program = Program::of(Vec::new(), Ending::Nothing);
    if dice.one_in(2) {
        program.inputs = items;
    } else {
        program.code = tokens(items);
    }
    if dice.one_in(6) {
        program.code.extend(code![OP_1, OP_TOALTSTACK]);
    }
    enclose(dice, program)
}

pub fn any_token(dice: &mut Dice) -> Token {
    match dice.below(8) {
        0 => Token::Op(dice.byte()),
        1 | 2 => Token::Push(values::item(dice), dice.pick(&PushForm::ALL)),
        3 | 4 => dice.pick(&SHUFFLES).into(),
        _ => Token::Op(dice.between(0x4f, 0xba) as u8),
    }
}

/// Opcodes that work on each other's results, for what no scenario foresees.
pub fn random_tokens(dice: &mut Dice) -> Spend {
    let inputs = numbers((0..8).map(|_| values::integer(dice)).collect());
    let harmless = [&UNARY[..], &BINARY, &SHUFFLES, &[OP_SIZE, OP_IFDUP, OP_EQUAL, OP_WITHIN]].concat();
    let code =
        (0..dice.between(2, 10)).map(|_| if dice.one_in(6) { any_token(dice) } else { dice.pick(&harmless).into() });
    let program = Program { inputs, code: code.collect(), ..Program::default() };
    enclose(dice, program)
}
