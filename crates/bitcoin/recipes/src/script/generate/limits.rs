//! Each limit from both sides, in each script version, also where it does not apply.

use fathomline_consensus::Script;
use fathomline_consensus::script::Version;
use fathomline_consensus::script::opcode::*;
use fathomline_consensus::wire::Sink;

use super::enclose::{annex, enclose, enclose_as, version};
use super::opcodes::skipped;
use super::signatures::{check, junk_key};
use crate::blob::Blob;
use crate::dice::Dice;
use crate::script::frame::TxContext;
use crate::script::program::{CheckKind, Clause, Ending, Expect, Program, SignatureCheck};
use crate::script::signature::Signature;
use crate::script::spend::{Envelope, Leaf, Spend};
use crate::script::token::{PushForm, Token, assemble, code};

/// An OP_SUCCESS overrides every limit of a tapscript, wherever it stands.
fn perhaps_with_success(dice: &mut Dice, mut spend: Spend) -> Spend {
    if spend.envelope.version() == Version::Tapscript && dice.one_in(4) {
        let place = dice.pick(&[0, spend.program.code.len()]);
        spend.program.code.insert(place, OP_RESERVED.into());
    }
    spend
}

pub fn operations(dice: &mut Dice) -> Spend {
    let keys = dice.pick(&[0, 1, 2, 16, 17, 20]);
    let multisig = code![OP_0, OP_0, Token::run(&[OP_2], keys), Blob::number(keys as i64), OP_CHECKMULTISIGVERIFY];
    let (part, counted_keys) = match dice.below(8) {
        0 => (code![OP_NOP], 0),
        1 => (skipped(code![OP_RESERVED, OP_16, OP_1NEGATE, Blob::filled(80)]), 0),
        2 => (skipped(code![Token::Op(dice.between(0x6b, 0xff) as u8), OP_VER]), 0),
        3 => (skipped(multisig), 0),
        4 => (
            code![OP_CODESEPARATOR, OP_1, OP_IF, OP_ELSE, OP_ENDIF, OP_16, OP_DROP, OP_0, OP_2, OP_CHECKSIG, OP_DROP],
            0,
        ),
        5 => ([multisig.clone(), multisig].concat(), 2 * keys),
        _ => (multisig, keys),
    };
    let script = assemble(&part);
    let counted = Script(&script).instructions().filter(|instruction| instruction.opcode.is_operation()).count();
    let padding = code![Token::run(&[OP_NOP], dice.between(201, 202) - counted - counted_keys)];
    let code = if dice.one_in(2) { [part, padding] } else { [padding, part] }.concat();
    enclose(dice, Program::of(code, Ending::True))
}

pub fn script_size(dice: &mut Dice) -> Spend {
    let length = dice.weighted(&[
        (8, 10_000),
        (8, 10_001),
        (2, 520),
        (2, 521),
        (1, 252),
        (1, 253),
        (1, 3601),
        (1, 11_001),
        (1, 65_536),
    ]);
    let program = Program::of(skipped(code![Token::run(&[OP_1], length - 4)]), Ending::True);
    if length < 10_000 && dice.one_in(2) {
        return Spend { wrapped: true, ..Spend::new(program, Envelope::Bare) };
    }
    let version = if length > 10_001 { Version::Tapscript } else { version(dice) };
    enclose_as(dice, program, version)
}

pub fn stack_size(dice: &mut Dice) -> Spend {
    // No version 0 script has the operations to clean so large a stack, so its limit cannot show.
    let version = dice.pick(&[Version::Legacy, Version::Legacy, Version::Tapscript]);
    let peak = dice.between(1000, 1001);
    let mut program = Program::of(Vec::new(), Ending::True);
    let mut left = peak;
    if dice.one_in(if version == Version::Tapscript { 2 } else { 6 }) {
        program.spare_items = peak as u32;
    } else {
        let (grow, items) = dice.pick(&[
            (code![OP_1], 1),
            (code![OP_0], 1),
            (code![Blob::filled(2)], 1),
            (code![OP_DUP], 1),
            (code![OP_DEPTH], 1),
            (code![OP_SIZE], 1),
            (code![OP_2DUP], 2),
            (code![OP_3DUP], 3),
            (code![OP_TUCK], 1),
        ]);
        let (spare, set_aside) = (dice.pick(&[0, 0, 1, 500]), dice.pick(&[0, 0, 1, 50]));
        program.spare_items = spare as u32;
        program.code =
            [code![Token::run(&[OP_1], peak - items - spare), Token::run(&[OP_TOALTSTACK], set_aside)], grow].concat();
        left -= set_aside;
    }
    program.code.push(if version == Version::Legacy { OP_2DROP.into() } else { Token::run(&[OP_DROP], left) });
    let spend = enclose_as(dice, program, version);
    perhaps_with_success(dice, spend)
}

pub fn item_size(dice: &mut Dice) -> Spend {
    if dice.one_in(6) {
        return unlimited_witness(dice);
    }
    let item = Blob::filled(dice.between(520, 521));
    let push = Token::Push(item.clone(), dice.pick(&[PushForm::Data2, PushForm::Data4]));
    let mut program = Program::of(Vec::new(), Ending::True);
    match dice.below(4) {
        0 => program.code = code![push, OP_DROP],
        1 => program.code = skipped(code![push]),
        _ => {
            program.inputs = vec![Blob::number(1); dice.below(3)];
            dice.insert(&mut program.inputs, item);
            program.code = code![Token::run(&[OP_DROP], program.inputs.len())];
        }
    }
    let version = version(dice);
    let spend = enclose_as(dice, program, version);
    perhaps_with_success(dice, spend)
}

/// Witnesses far beyond any limit, where consensus sets none.
fn unlimited_witness(dice: &mut Dice) -> Spend {
    let large = Blob::filled(dice.weighted(&[(4, 521), (4, 11_001), (2, 65_536), (1, 400_001)]));
    let succeeds = Program::of(code![OP_RESERVED], Ending::Nothing);
    match dice.below(4) {
        0 => Spend::undefined(vec![large]),
        1 => {
            let annex = Some(Blob::repeat([0x50], large.1 as usize));
            Spend::new(Program::of(Vec::new(), Ending::True), Envelope::TaprootLeaf(Leaf { annex, ..Leaf::default() }))
        }
        2 => Spend::new(Program { inputs: vec![large], ..succeeds }, Envelope::TaprootLeaf(Leaf::default())),
        _ => {
            let spare_items = dice.weighted(&[(6, 1001), (2, 65_536), (1, 500_001)]);
            Spend::new(Program { spare_items, ..succeeds }, Envelope::TaprootLeaf(Leaf::default()))
        }
    }
}

fn witness_size(spend: &Spend) -> Option<usize> {
    let lock = spend.lock()?;
    let (mut tx, mut spent) = TxContext::default().draft(lock.script.clone());
    spend.unlock(&lock, &mut tx, 0, &mut spent)?;
    let witness = &tx.inputs[0].witness;
    let mut bytes = Vec::new();
    witness.iter().fold(bytes.put_size(witness.len()), |bytes, item| bytes.put_sized(item));
    Some(bytes.len())
}

/// A tapscript whose signatures cost exactly its budget, or one more.
pub fn signature_budget(dice: &mut Dice) -> Spend {
    let mut costly = check(dice, Version::Tapscript);
    costly.signatures[0].hash_type = None;
    if !dice.one_in(4) {
        (costly.keys, costly.signatures) = (vec![junk_key(1)], vec![Signature::junk(Blob::filled(1))]);
    }
    let mut free = check(dice, Version::Tapscript);
    (free.signatures, free.expect) = (vec![Signature::junk(Blob::EMPTY)], Expect::False);
    let added = SignatureCheck { kind: CheckKind::Add { counter: 0, width: 0 }, ..costly.clone() };
    let extra = dice.pick(&[None, Some((free, 0)), Some((added, 1))]);
    let leaf = Leaf { depth: dice.pick(&[0, 0, 1, 3]), annex: dice.one_in(2).then(|| annex(dice)), ..Leaf::default() };
    let build = |repeats: usize, padding: usize| {
        let repeated = SignatureCheck { kind: CheckKind::Repeated(repeats as u16), ..costly.clone() };
        let clauses = [repeated].into_iter().chain(extra.clone().map(|(check, _)| check)).map(Clause::Check).collect();
        let program =
            Program { clauses, inputs: vec![Blob::filled(padding)], ..Program::of(code![OP_DROP], Ending::True) };
        Spend::new(program, Envelope::TaprootLeaf(leaf.clone()))
    };
    // Each repeat adds three bytes and costs 50, so enough of them outrun any witness.
    let repeats = witness_size(&build(0, 0)).unwrap_or(0) / 47 + dice.between(1, 3);
    let cost = 50 * (repeats + 1 + extra.as_ref().map_or(0, |(_, checks)| *checks));
    let budget = 50 + witness_size(&build(repeats, 0)).unwrap_or(0);
    build(repeats, cost.saturating_sub(budget + dice.below(2)))
}
