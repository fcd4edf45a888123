//! Spends that show which flags a block or a signet is checked with.

use fathomline_consensus::script::Version;
use fathomline_consensus::script::opcode::*;

use super::enclose::enclose;
use super::signatures::{check, junk_key};
use crate::blob::Blob;
use crate::dice::Dice;
use crate::script::program::{CheckKind, Clause, Ending, Expect, Program, SignatureCheck};
use crate::script::signature::KeyForm;
use crate::script::spend::{Deviation, Envelope, Leaf, Spend};
use crate::script::token::{PushForm, Token, code};

/// A spend that one soft fork alone refuses.
pub fn violation(dice: &mut Dice) -> Spend {
    let failing = Program::of(Vec::new(), Ending::False);
    match dice.below(7) {
        0 => Spend { wrapped: true, ..Spend::new(failing, Envelope::Bare) },
        1 => Spend { wrapped: dice.one_in(2), ..Spend::new(failing, Envelope::WitnessScript) },
        2 => Spend::new(failing, Envelope::TaprootLeaf(Leaf::default())),
        3 => {
            let mut padded = check(dice, Version::Legacy);
            padded.signatures[0].der.trailing = 1;
            Spend::new(Program::template(padded), Envelope::Bare)
        }
        4 => {
            let kind = CheckKind::Multi { dummy: Some(Blob::of([1])), key_count: None, signature_count: None };
            Spend::new(Program::template(SignatureCheck { kind, ..SignatureCheck::default() }), Envelope::Bare)
        }
        5 => enclose(dice, Program::of(code![Blob::number(9), OP_CHECKLOCKTIMEVERIFY], Ending::Predicted)),
        _ => enclose(dice, Program::of(code![Blob::number(9), OP_CHECKSEQUENCEVERIFY], Ending::Predicted)),
    }
}

/// Spends that nodes do not relay, and that a block may hold all the same.
pub fn nonstandard(dice: &mut Dice) -> Spend {
    let bare = |code| Spend::new(Program::of(code, Ending::True), Envelope::Bare);
    let witness = |program| Spend::new(program, Envelope::WitnessScript);
    let leaf = |program, version| Spend::new(program, Envelope::TaprootLeaf(Leaf { version, ..Leaf::default() }));
    let mut odd = check(dice, Version::Legacy);
    (odd.keys[0].form, odd.signatures[0].der.high_s, odd.signatures[0].hash_type) = (KeyForm::Hybrid, true, Some(0x44));
    let mut wrong = SignatureCheck { expect: Expect::False, ..odd.clone() };
    wrong.signatures[0].signer += 1;
    let checks = |clauses| Program { clauses, ending: Ending::True, ..Program::default() };
    let unknown_key = SignatureCheck { keys: vec![junk_key(33)], ..check(dice, Version::Tapscript) };
    match dice.below(8) {
        0 => bare(code![OP_NOP1, OP_NOP10, Token::Push(Blob::of([1]), PushForm::Data2), OP_1ADD])
            .deviating(Deviation::BeforeInputScript(code![OP_NOP])),
        1 => Spend::new(checks(vec![Clause::Separator, Clause::Check(odd), Clause::Check(wrong)]), Envelope::Bare),
        2 => witness(checks(vec![Clause::Check(odd)])),
        3 => witness(Program::of(code![OP_2, OP_IF, OP_ENDIF], Ending::True)),
        4 => Spend::undefined(vec![Blob::filled(600)]),
        5 => leaf(Program::of(code![OP_RESERVED], Ending::False), 0xc0),
        6 => leaf(Program::of(Vec::new(), Ending::False), 0xc2),
        _ => leaf(checks(vec![Clause::Check(unknown_key)]), 0xc0),
    }
}
