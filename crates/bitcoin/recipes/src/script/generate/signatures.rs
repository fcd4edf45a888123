//! Really signed spends: hash types, encodings, multisigs, separators and signatures inside scripts.

use fathomline_consensus::script::Version;
use fathomline_consensus::script::opcode::*;

use super::enclose::{annex, enclose_as, version};
use crate::blob::{Blob, Edit};
use crate::dice::Dice;
use crate::script::curve::{KEYS, Nonce};
use crate::script::program::{CheckKind, Clause, Container, Echo, Ending, Expect, Program, SignatureCheck};
use crate::script::signature::{Der, Framing, Integer, Key, KeyForm, Signature};
use crate::script::spend::{Envelope, Spend};
use crate::script::token::{PushForm, Token, code};
use crate::script::values;

const DEFINED_HASH_TYPES: [u8; 6] = [1, 2, 3, 0x81, 0x82, 0x83];

pub fn ecdsa_version(dice: &mut Dice) -> Version {
    dice.pick(&[Version::Legacy, Version::WitnessV0])
}

pub fn hash_type(dice: &mut Dice, version: Version) -> Option<u8> {
    match (version, dice.below(8)) {
        (Version::Tapscript, 0 | 1) => None,
        (Version::Tapscript, _) | (_, 0..=3) => Some(dice.pick(&DEFINED_HASH_TYPES)),
        // One stray bit on a defined type, which a wrong mask takes for that type.
        (_, 4 | 5) => Some(dice.pick(&[0, 2, 3, 0x80, 0x82, 0x83]) | dice.pick(&[0, 4, 8, 0x10, 0x20, 0x40])),
        _ => Some(dice.byte()),
    }
}

fn key(dice: &mut Dice, owner: u8, version: Version) -> Key {
    let forms = [(4, KeyForm::Compressed), (2, KeyForm::Uncompressed), (1, KeyForm::Hybrid)];
    Key::new(owner, if version == Version::Tapscript { KeyForm::XOnly } else { dice.weighted(&forms) })
}

pub fn junk_key(length: usize) -> Key {
    Key::new(0, KeyForm::Junk(Blob::filled(length)))
}

fn signature(dice: &mut Dice, signer: u8, version: Version) -> Signature {
    let der = Der { high_s: dice.one_in(4), ..Der::default() };
    let (hash_type, nonce) = (hash_type(dice, version), dice.pick(&Nonce::ALL));
    Signature { hash_type, nonce, der, zeros_for_output: dice.rng.bool(), ..Signature::by(signer) }
}

/// One key and its valid signature.
pub fn check(dice: &mut Dice, version: Version) -> SignatureCheck {
    let owner = dice.below(KEYS) as u8;
    SignatureCheck {
        keys: vec![key(dice, owner, version)],
        signatures: vec![signature(dice, owner, version)],
        expect: dice.pick(&[Expect::Verified, Expect::True]),
        ..SignatureCheck::default()
    }
}

/// Whichever way a doubtful check goes, one of these shows it.
fn any_expectation(dice: &mut Dice) -> Expect {
    dice.pick(&[Expect::Verified, Expect::True, Expect::True, Expect::False, Expect::False, Expect::Anything])
}

fn alone(dice: &mut Dice, check: SignatureCheck, version: Version) -> Spend {
    enclose_as(
        dice,
        Program { clauses: vec![Clause::Check(check)], ending: Ending::True, ..Program::default() },
        version,
    )
}

/// Puts a check of one key into one of the standard outputs of its version.
fn as_standard(dice: &mut Dice, mut check: SignatureCheck, version: Version) -> Spend {
    let by_key = dice.one_in(2);
    if by_key && version != Version::Tapscript {
        check.kind = CheckKind::KeyHash;
    }
    let program = Program::template(check);
    match version {
        Version::WitnessV0 if by_key => {
            Spend { wrapped: dice.one_in(3), ..Spend::new(program, Envelope::WitnessKeyHash) }
        }
        Version::Tapscript if by_key => {
            Spend::new(program, Envelope::TaprootKey { annex: dice.one_in(3).then(|| annex(dice)) })
        }
        _ => enclose_as(dice, program, version),
    }
}

pub fn standard_as(dice: &mut Dice, version: Version) -> Spend {
    let check = check(dice, version);
    as_standard(dice, check, version)
}

pub fn standard(dice: &mut Dice) -> Spend {
    let version = version(dice);
    standard_as(dice, version)
}

fn odd_framing(dice: &mut Dice) -> Framing {
    let mut framing = Framing::default();
    match dice.below(8) {
        0 | 1 => framing.tag_error = 1 << dice.below(8),
        2 | 3 => framing.length_error = dice.pick(&[-1, 1, -1, 1, 2, 35, 36, 0x5f]),
        4 => {
            (framing.length_bytes, framing.length_error) =
                dice.pick(&[(Some(2), 1 << 8), (Some(3), 1 << 16), (Some(4), 1 << 24), (Some(1), 1)])
        }
        _ => framing.length_bytes = Some(dice.pick(&[0, 1, 1, 2, 3, 4, 5, 9, 127])),
    }
    framing
}

fn odd_integer(dice: &mut Dice) -> Integer {
    let mut integer = Integer::default();
    match dice.below(3) {
        0 => integer.framing = odd_framing(dice),
        1 => {
            let prefix = dice.pick(&[
                Blob::EMPTY,
                Blob::EMPTY,
                Blob::of([0]),
                Blob::of([0, 0]),
                Blob::of([1]),
                Blob::of([1, 0]),
                Blob::repeat([0], 100),
                Blob::repeat([0], 300),
            ]);
            integer.framing.length_bytes = (prefix.1 > 2).then_some(dice.between(2, 4) as u8);
            integer.prefix = Some(prefix);
        }
        _ => integer.junk = Some(junk_integer(dice)),
    }
    integer
}

fn junk_integer(dice: &mut Dice) -> Blob {
    let order = [&[0][..], &secp256k1::constants::CURVE_ORDER].concat();
    let short: [&[u8]; 10] = [&[], &[], &[0], &[1], &[0x7f], &[0x80], &[0, 0], &[0, 0x7f], &[0, 0x80], &order];
    if dice.one_in(5) { Blob::filled(dice.between(32, 34)) } else { Blob::of(dice.pick(&short)) }
}

/// One departure from strict DER, or a signature that is well formed and wrong.
pub fn spoil_ecdsa(dice: &mut Dice, signature: &mut Signature) {
    let der = &mut signature.der;
    let junk = |bytes: Blob| Integer { junk: Some(bytes), ..Integer::default() };
    der.high_s = dice.one_in(2);
    match dice.below(16) {
        0..=3 => der.r = odd_integer(dice),
        4..=7 => der.s = odd_integer(dice),
        8 | 9 => der.sequence = odd_framing(dice),
        10 => {
            der.trailing = dice.pick(&[1, 1, 2, 200]);
            der.sequence.length_error = -i32::from(der.trailing) * dice.below(2) as i32;
        }
        11 => {
            // Signatures of 8 and 9, and of 72 to 74 bytes.
            let (r, s) =
                dice.pick(&[(0, 1), (1, 0), (1, 1), (1, 1), (32, 33), (33, 33), (34, 33), (33, 34), (1, 65), (66, 1)]);
            (der.r, der.s) = (junk(Blob::filled(r)), junk(Blob::filled(s)));
        }
        12 => signature.signer = signature.signer.wrapping_add(1),
        13 => signature.edit = Some(Edit::Cut(dice.pick(&[0, 0, 1, 2, 3, 4, 5, 6, 37, 38, 39, 40, -1, -2]))),
        14 => {
            // The input ends inside a length of the long form.
            let stumps: [&[u8]; 4] = [
                &[0x30, 0x82, 0, 1],
                &[0x30, 3, 2, 0x82, 0, 1],
                &[0x30, 6, 2, 1, 1, 2, 0x82, 0, 1],
                &[0x30, 6, 2, 1, 1, 2, 1],
            ];
            signature.junk = Some(Blob::of(dice.pick(&stumps)));
        }
        _ => signature.edit = Some(Edit::any(dice)),
    }
}

pub fn spoil_schnorr(dice: &mut Dice, signature: &mut Signature) {
    match dice.below(10) {
        0..=2 => {
            signature.hash_type =
                Some(dice.pick(&[0, 0, 4, 5, 7, 0x21, 0x41, 0x7f, 0x80, 0x80, 0x84, 0x85, 0xc1, 0xff]))
        }
        3 => signature.hash_type = Some(dice.byte()),
        4 | 8 => {
            signature.edit = Some(Edit::append(dice.pick(&[
                vec![0],
                vec![1],
                vec![1, 1],
                signature.hash_type.into_iter().collect(),
            ])))
        }
        5 => signature.edit = Some(dice.pick(&[Edit::Cut(0), Edit::Cut(1), Edit::Cut(63), Edit::Remove(-1)])),
        6 => signature.signer = signature.signer.wrapping_add(1),
        9 => signature.odd_y = true,
        _ => signature.edit = Some(Edit::in_hash(dice, 0, 64)),
    }
}

pub fn spoil(dice: &mut Dice, signature: &mut Signature, version: Version) {
    if version == Version::Tapscript { spoil_schnorr(dice, signature) } else { spoil_ecdsa(dice, signature) }
}

fn in_doubt(dice: &mut Dice, mut check: SignatureCheck, version: Version) -> Spend {
    if dice.one_in(3) {
        return as_standard(dice, check, version);
    }
    check.expect = any_expectation(dice);
    if version != Version::Tapscript && dice.one_in(4) {
        check.kind = CheckKind::MULTI;
    }
    alone(dice, check, version)
}

pub fn odd_signature(dice: &mut Dice) -> Spend {
    let version = dice.pick(&[Version::Legacy, Version::Legacy, Version::WitnessV0]);
    let mut check = check(dice, version);
    spoil_ecdsa(dice, &mut check.signatures[0]);
    in_doubt(dice, check, version)
}

/// A Schnorr signature is valid or ends the script, so a standard output shows all that there is to see.
pub fn odd_schnorr(dice: &mut Dice) -> Spend {
    let mut check = check(dice, Version::Tapscript);
    spoil_schnorr(dice, &mut check.signatures[0]);
    as_standard(dice, check, Version::Tapscript)
}

/// Under BIP 66 a signature's form alone decides whether the script goes on, whatever the check would give.
pub fn malformed_signature(dice: &mut Dice) -> Spend {
    let version = dice.pick(&[Version::Legacy, Version::Legacy, Version::WitnessV0]);
    let mut check = SignatureCheck { expect: Expect::Anything, ..check(dice, version) };
    spoil_ecdsa(dice, &mut check.signatures[0]);
    match dice.below(6) {
        0 => check.kind = CheckKind::MULTI,
        1 => spoil_key(dice, &mut check.keys[0]),
        _ => {}
    }
    alone(dice, check, version)
}

pub fn spoil_key(dice: &mut Dice, key: &mut Key) {
    match dice.below(8) {
        0 => key.form = dice.pick(&[KeyForm::XOnly, KeyForm::Compressed, KeyForm::Hybrid]),
        1 => (key.form, key.edit) = (KeyForm::Hybrid, Some(Edit::Xor(0, 1))),
        2 => key.edit = Some(Edit::Set(0, dice.below(9) as u8)),
        3 => {
            key.edit =
                Some(dice.pick(&[Edit::append([0]), Edit::Remove(-1), Edit::Cut(0), Edit::Cut(1), Edit::Cut(33)]))
        }
        4 => key.edit = Some(Edit::Xor(-1, dice.pick(&[1, 2, 0x80]))),
        5 => key.form = KeyForm::Junk(Blob::repeat([dice.pick(&[0, 2, 4, 0xff])], dice.pick(&[32, 33, 65]))),
        6 => *key = junk_key(dice.pick(&[0, 1, 31, 33, 520])),
        _ => key.edit = Some(Edit::any(dice)),
    }
}

pub fn odd_key(dice: &mut Dice) -> Spend {
    let version = version(dice);
    let mut check = check(dice, version);
    spoil_key(dice, &mut check.keys[0]);
    in_doubt(dice, check, version)
}

/// A valid multisig. The signers are among the last keys, which are tried first, so that it stays cheap to verify.
fn honest_multisig(dice: &mut Dice, version: Version, keys: usize, signatures: usize) -> SignatureCheck {
    let mut signers: Vec<u8> = (keys.saturating_sub(signatures + 2) as u8..keys as u8).collect();
    while signers.len() > signatures {
        dice.remove(&mut signers);
    }
    SignatureCheck {
        kind: CheckKind::MULTI,
        keys: (0..keys as u8).map(|owner| key(dice, owner, version)).collect(),
        signatures: signers.into_iter().map(|signer| signature(dice, signer, version)).collect(),
        expect: dice.pick(&[Expect::Verified, Expect::True]),
        echo: None,
    }
}

pub fn multisig(dice: &mut Dice) -> Spend {
    let version = ecdsa_version(dice);
    let shapes =
        [(1, (0, 0)), (2, (1, 0)), (4, (1, 1)), (4, (2, 1)), (6, (2, 2)), (6, (3, 2)), (2, (3, 3)), (2, (5, 3))];
    let (keys, signatures) = dice.weighted(&shapes);
    let mut check = honest_multisig(dice, version, keys, signatures);
    let counts = |key_count, signature_count| CheckKind::Multi { dummy: Some(Blob::EMPTY), key_count, signature_count };
    let doubt = dice.below(13);
    match doubt {
        0 => {}
        1 | 2 => {
            let (keys, signatures) = (dice.pick(&[15, 16, 17, 20, 20, 21, 21]), dice.below(2));
            let all_sign = dice.one_in(16);
            check = honest_multisig(dice, version, keys, if all_sign { keys } else { signatures });
        }
        3 | 4 => {
            let dummy = if dice.one_in(2) { Blob::of([dice.pick(&[0, 1, 0x80])]) } else { values::nearly_false(dice) };
            check.kind = CheckKind::Multi { dummy: Some(dummy), key_count: None, signature_count: None };
        }
        5 => {
            check.kind = counts(Some(values::encoded(dice, keys as i64)), Some(Blob::wide_number(signatures as i64, 4)))
        }
        6 => {
            let (keys, negative) = (dice.below(2), Some(Blob::number(-1)));
            check = honest_multisig(dice, version, keys, 0);
            check.kind = if keys == 0 { counts(negative, None) } else { counts(None, negative) };
        }
        7 => check.signatures = (0..=keys as u8).map(Signature::by).collect(),
        8 => check.signatures.reverse(),
        9 => dice.element(&mut check.signatures).into_iter().for_each(|signature| signature.signer = keys as u8 - 1),
        10 => dice.element(&mut check.keys).into_iter().for_each(|key| spoil_key(dice, key)),
        11 => dice.element(&mut check.signatures).into_iter().for_each(|signature| spoil_ecdsa(dice, signature)),
        _ => dice.element(&mut check.keys).into_iter().for_each(|key| key.owner = keys as u8 - 1),
    }
    if doubt >= 6 {
        check.expect = any_expectation(dice);
    }
    alone(dice, check, version)
}

/// A malformed signature ends the script only if the search for keys gets as far as it. A wrong dummy always does.
pub fn failing_multisig(dice: &mut Dice) -> Spend {
    let (version, (keys, signatures)) =
        (ecdsa_version(dice), dice.pick(&[(1, 1), (2, 2), (3, 2), (3, 3), (3, 3), (4, 3)]));
    let mut check = honest_multisig(dice, version, keys, signatures);
    check.expect = dice.pick(&[Expect::False, Expect::False, Expect::Anything]);
    let (tried_last, tried_first) = (0, signatures - 1);
    match dice.below(4) {
        0 => {}
        // It matches a later key, which may leave too few for the others.
        1 => check.signatures[tried_first].signer = keys.saturating_sub(dice.between(2, 3)) as u8,
        _ => check.signatures[tried_first].junk = Some(Blob::EMPTY),
    }
    match dice.below(6) {
        0 => check.kind = CheckKind::Multi { dummy: Some(Blob::of([1])), key_count: None, signature_count: None },
        1 => {
            // An empty signature takes each OP_0 out of the script code, which decides how far the search gets.
            check.signatures.fill(Signature::junk(Blob::filled(9)));
            check.signatures[tried_first] = Signature::by(keys as u8 - 1);
            check.signatures[tried_last] = Signature::junk(Blob::EMPTY);
        }
        2 => dice.element(&mut check.signatures).into_iter().for_each(|any| any.junk = Some(Blob::filled(9))),
        _ => check.signatures[..tried_first].fill(Signature::junk(Blob::filled(9))),
    }
    alone(dice, check, version)
}

/// Code that changes no stack, and that a wrong script code or separator position trips over.
pub fn filler(dice: &mut Dice, version: Version) -> Clause {
    let far = if version == Version::Tapscript { dice.weighted(&[(15, 300), (1, 70_000)]) } else { 300 };
    match dice.below(8) {
        0..=3 => Clause::Separator,
        4 => Clause::Code(code![OP_0, OP_IF, OP_CODESEPARATOR, OP_ENDIF]),
        5 => Clause::Code(code![Token::Push(Blob::of([OP_CODESEPARATOR.0; 2]), dice.pick(&PushForm::ALL)), OP_DROP]),
        6 => Clause::Code(code![OP_0, OP_IF, Token::run(&[OP_1], dice.pick(&[1, 210, far])), OP_ENDIF]),
        _ => Clause::Code(code![OP_1, OP_DROP, OP_0, OP_DROP]),
    }
}

pub fn several_checks(dice: &mut Dice) -> Spend {
    let version = version(dice);
    let mut program = Program::of(Vec::new(), Ending::True);
    let shared_type = hash_type(dice, version);
    for _ in 0..dice.pick(&[1, 2, 2, 3]) {
        let multi = version != Version::Tapscript && dice.one_in(4);
        let mut check = if multi { honest_multisig(dice, version, 2, 2) } else { check(dice, version) };
        // Equal and nearly equal hash types are what a cache of digests confuses.
        if dice.one_in(2) {
            let step = if version == Version::Tapscript { 0 } else { dice.pick(&[0, 0, 1, 0x20, 0x80]) };
            check.signatures[0].hash_type = shared_type.map(|hash_type| hash_type ^ step);
        }
        program.clauses.push(Clause::Check(check));
    }
    for _ in 0..dice.below(6) {
        let filler = filler(dice, version);
        dice.insert(&mut program.clauses, filler);
    }
    enclose_as(dice, program, version)
}

pub fn echoed(dice: &mut Dice) -> Spend {
    let version = dice.pick(&[Version::Legacy, Version::Legacy, Version::WitnessV0]);
    let mut check = if dice.one_in(2) { honest_multisig(dice, version, 2, 2) } else { check(dice, version) };
    let mut echo = Echo { copies: dice.pick(&[1, 1, 2, 3]), ..Echo::default() };
    match dice.below(8) {
        0 => echo.form = dice.pick(&PushForm::LONG),
        1 => echo.inside = Some(dice.pick(&[Container::Signature, Container::PushOfSignature])),
        // Long enough to need OP_PUSHDATA1.
        2 => check.signatures[0].der.trailing = 20,
        3 | 4 => echo.ends_script = true,
        _ => {}
    }
    check.echo = Some(echo);
    let mut spend = alone(dice, check, version);
    if dice.one_in(3) {
        let filler = filler(dice, version);
        dice.insert(&mut spend.program.clauses, filler);
    }
    spend
}

/// Every pairing of an empty, valid or wrong signature with an empty, known or unknown key, under each opcode.
pub fn tapscript_check(dice: &mut Dice) -> Spend {
    let mut check = check(dice, Version::Tapscript);
    if let Some(length) =
        dice.pick(&[None, None, None, Some(0), Some(0), Some(1), Some(31), Some(32), Some(33), Some(65)])
    {
        check.keys[0] = junk_key(length);
    }
    check.signatures[0].junk =
        dice.pick(&[None, None, Some(Blob::EMPTY), Some(Blob::EMPTY), Some(Blob::of([0])), Some(Blob::filled(64))]);
    if dice.one_in(2) {
        check.kind = CheckKind::Add { counter: values::integer(dice), width: dice.pick(&[0, 0, 0, 4, 5]) };
    }
    check.expect = any_expectation(dice);
    alone(dice, check, Version::Tapscript)
}
