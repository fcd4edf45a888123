//! One fixed case for each way in which script implementations have really diverged. A name ends in Core's answer.

use fathomline_consensus::script::opcode::*;

use super::frame::TxContext;
use super::program::{Clause, Container, Echo, Ending, Program, SignatureCheck};
use super::recipe::ScriptRecipe;
use super::signature::{Key, KeyForm, Signature};
use super::spend::{Envelope, Leaf, Spend};
use super::token::{PushForm, Token, code};
use crate::blob::Blob;

pub(super) fn all() -> Vec<(&'static str, ScriptRecipe)> {
    let bare = |code| ScriptRecipe::of(Spend::new(Program::of(code, Ending::Nothing), Envelope::Bare));
    let tapscript = |program| ScriptRecipe::of(Spend::new(program, Envelope::TaprootLeaf(Leaf::default())));
    let check = |hash_type| SignatureCheck {
        keys: vec![Key::default()],
        signatures: vec![Signature { hash_type: Some(hash_type), ..Signature::default() }],
        ..SignatureCheck::default()
    };
    let program = |clauses| Program { clauses, ending: Ending::True, ..Program::default() };
    let signed = |clauses| ScriptRecipe::of(Spend::new(program(clauses), Envelope::Bare));
    let echoed = |inside| {
        signed(vec![Clause::Check(SignatureCheck {
            echo: Some(Echo { copies: 1, inside, ..Echo::default() }),
            ..check(1)
        })])
    };
    let unknown_key = SignatureCheck {
        keys: vec![Key::new(0, KeyForm::Compressed)],
        signatures: vec![Signature::junk(Blob::filled(1))],
        ..check(1)
    };
    let skipped_padding = code![OP_0, OP_IF, Token::run(&[OP_1], 11_000), OP_ENDIF];
    let with = |frame, recipe| ScriptRecipe { frame, ..recipe };
    vec![
        ("a tapscript of over 11,000 bytes is accepted", tapscript(Program::of(skipped_padding, Ending::True))),
        ("a script that ends in zero bytes is refused", bare(code![Blob::of([0, 0, 0])])),
        ("a script that ends in negative zero is refused", bare(code![Blob::of([0, 0, 0, 0, 0x80])])),
        ("a script that ends in 0x8000 is accepted", bare(code![Blob::of([0x80, 0])])),
        ("an operand of five bytes is refused", bare(code![Blob::wide_number(1, 5), OP_1ADD])),
        ("a result of five bytes is accepted", bare(code![Blob::number(0x7fff_ffff), OP_1ADD])),
        ("an OP_PUSHDATA4 whose length is cut short is refused", bare(code![OP_1, Token::Raw(Blob::of([0x4e, 0, 0]))])),
        ("picking the deepest item is accepted", bare(code![OP_1, OP_0, OP_1, OP_PICK])),
        ("picking below the deepest item is refused", bare(code![OP_1, OP_1, OP_2, OP_PICK])),
        ("a signature check on a short stack is refused", bare(code![OP_1, OP_CHECKSIG, OP_NOT])),
        ("a signature inside the script that it signs is accepted", echoed(None)),
        ("a signature that skips a longer push of itself is refused", echoed(Some(Container::Signature))),
        (
            "a signature between two separators is accepted",
            signed(vec![Clause::Code(code![OP_NOP]), Clause::Separator, Clause::Check(check(1)), Clause::Separator]),
        ),
        (
            "SIGHASH_SINGLE without its output is accepted",
            with(TxContext { outputs: Vec::new(), ..TxContext::default() }, signed(vec![Clause::Check(check(3))])),
        ),
        ("an undefined hash type is accepted", signed(vec![Clause::Check(check(0x44))])),
        (
            "a relative lock under a version with its top bit set is accepted",
            with(
                TxContext { version: u32::MAX, ..TxContext::default() },
                bare(code![OP_0, OP_CHECKSEQUENCEVERIFY, OP_1]),
            ),
        ),
        ("a negative lock operand is refused", bare(code![OP_1NEGATE, OP_CHECKLOCKTIMEVERIFY])),
        ("a disabled lock operand is accepted", bare(code![Blob::number(0x8000_0001), OP_CHECKSEQUENCEVERIFY])),
        (
            "a program behind OP_PUSHDATA1, spent without a witness, is accepted",
            bare(code![OP_0, Token::Push(Blob::filled(20), PushForm::Data1)]),
        ),
        ("any signature for an unknown key type is accepted", tapscript(program(vec![Clause::Check(unknown_key)]))),
    ]
}
