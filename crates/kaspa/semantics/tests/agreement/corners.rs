//! Accepted transactions that a random search would not come upon.

use fathomline_contract::{Count, Element, Slot, encode_number};
use fathomline_ledger::{Algorithm, Argument, Binding, Lock};
use fathomline_smt::Solver;
use fathomline_validator::validate;
use kaspa_txscript::opcodes::codes::*;

use crate::case::{Case, DAA, KAS, TIME, plain, push, signature, slot};
use crate::pin::{Form, pinned};
use crate::watch::Blocks;

const COMMITMENT_KEY: &[u8; 32] = b"the key of some real commitment ";

fn fixed(bytes: &[u8]) -> (Slot, Argument) {
    (slot(Element::Bytes(bytes.len()), Count::One), plain(bytes))
}

fn number(value: i64) -> (Slot, Argument) {
    (Slot::number("number"), plain(&encode_number(value)))
}

fn signed(ecdsa: bool) -> (Slot, Argument) {
    (slot(Element::Bytes(65), Count::One), signature("ann", ecdsa, 1))
}

fn key(ecdsa: bool) -> Vec<u8> {
    fathomline_ledger::Keys::new(0).of("ann").public(ecdsa)
}

#[track_caller]
fn assert_admitted(case: &Case) {
    let (solver, built) = (Solver::find().unwrap(), case.chain.judge_last(&case.plan).unwrap().built);
    let mut funded = built.clone();
    funded
        .tx
        .inputs
        .iter_mut()
        .for_each(|input| input.compute_commit = kaspa_consensus_core::mass::ComputeBudget(100).into());
    validate(&funded.populated(), DAA, TIME, Some(&Blocks(COMMITMENT_KEY))).unwrap();
    for form in [Form::Closed, Form::Open] {
        assert!(pinned(case, &built, form, false, &solver).answer.is_sat(), "the {form:?} formula refuses");
    }
}

#[test]
fn a_signature_is_good_under_one_hash_type_and_bad_under_another() {
    let check = [push(&key(false)), vec![OpCheckSig]].concat();
    let retyped = [OpFalse, OpData1, 64, OpSubstr, Op2, OpCat];
    assert_admitted(&Case::spending(
        vec![signed(false)],
        &[&[OpDup][..], &check, &[OpVerify], &retyped, &check, &[OpNot]].concat(),
    ));
}

#[test]
fn a_signature_is_good_for_one_input_and_bad_for_another() {
    let body = [push(&key(false)), vec![OpCheckSig, OpTxInputIndex, OpNumNotEqual]].concat();
    let mut case = Case::spending(vec![signed(false)], &body);
    case.add_input(case.plan.coins[0].lock.clone(), vec![plain(&[])]);
    case.step().inputs[1].arguments[0].bytes = case.chain.judge_last(&case.plan).unwrap().built.arguments[0][0].clone();
    assert_admitted(&case);
}

#[test]
fn an_ecdsa_signature_is_bad_for_the_key_of_the_other_parity() {
    let (own, mut mirrored) = (key(true), key(true));
    mirrored[0] ^= 1;
    let body =
        [vec![OpDup], push(&own), vec![OpCheckSigECDSA, OpVerify], push(&mirrored), vec![OpCheckSigECDSA, OpNot]];
    assert_admitted(&Case::spending(vec![signed(true)], &body.concat()));
}

#[test]
fn one_ecdsa_signature_is_good_for_two_digests() {
    // Digests are taken modulo the order of the group.
    let order = hex::decode("fffffffffffffffffffffffffffffffebaaedce6af48a03bbfd25e8cd0364141").unwrap();
    let signature = fathomline_ledger::Keys::new(0).of("ann").sign([0; 32], true, 0);
    let check = |digest: &[u8]| [push(digest), push(&key(true)), vec![OpCheckSigFromStackECDSA]].concat();
    let body = [vec![OpDup], check(&[0; 32]), vec![OpVerify], check(&order)];
    assert_admitted(&Case::spending(vec![fixed(&signature)], &body.concat()));
}

#[test]
fn a_mined_digest_ends_in_eight_zero_bytes() {
    // Bitcoin's block 125,552.
    let header = "0100000081cd02ab7e569e8bcd9317e2fe99f2de44d49ab2b8851ba4a308000000000000e320b6c2fffc8d750423db8b1eb942ae\
                  710e951ed797f7affc8892b0f1fc122bc7f5d74df2b9441a42a14695";
    let digest = hex::decode("1dbd981fe6985776b644b173a4d0385ddc1aa2a829688d1e0000000000000000").unwrap();
    let body = [vec![OpSHA256, OpSHA256], push(&digest), vec![OpEqual]].concat();
    assert_admitted(&Case::spending(vec![fixed(&hex::decode(header).unwrap())], &body));
}

#[test]
fn a_script_can_open_a_blocks_commitment() {
    let body = [vec![OpDup, OpChainblockSeqCommit, OpSwap], push(COMMITMENT_KEY), vec![OpBlake3WithKey, OpEqual]];
    assert_admitted(&Case::spending(vec![fixed(&[5; 32])], &body.concat()));
}

#[test]
fn a_script_can_pay_to_a_state_that_holds_a_negative_zero() {
    let state = [0, 0, 0, 0, 0, 0, 0, 0x80];
    let script =
        [push(&[OpData8]), vec![OpSwap, OpCat], push(&[OpToAltStack, OpTrue]), vec![OpCat, OpBlake2b]].concat();
    let lock = [push(&[0, 0, OpBlake2b, OpData32]), vec![OpSwap, OpCat], push(&[OpEqual]), vec![OpCat]].concat();
    let mut case = Case::spending(vec![fixed(&state)], &[script, lock, vec![OpFalse, OpTxOutputSpk, OpEqual]].concat());
    let hash = Algorithm::Blake2b.digest(&[], &case.chain.programs[1].with_state(&[state.into()])).unwrap();
    case.step().outputs[0].lock = Lock::Script([&[0, 0, OpBlake2b, OpData32], &hash[..], &[OpEqual]].concat());
    assert_admitted(&case);
}

#[test]
fn an_array_in_a_state_can_hold_a_negative_zero() {
    for (element, state) in
        [(Element::Int, [[0; 8], [0, 0, 0, 0, 0, 0, 0, 0x80]].concat()), (Element::Bool, vec![0, 0x80])]
    {
        let mut case = Case::spending(Vec::new(), &[]);
        case.chain.programs[0] = crate::case::program(slot(element, Count::Exactly(2)), Vec::new(), &[OpTrue]);
        case.plan.coins[0].lock = Lock::Program { program: 0, state: vec![state] };
        assert_admitted(&case);
    }
}

#[test]
fn a_script_can_work_out_the_new_id_of_an_output_of_a_later_version() {
    let rest = [&[0; 4][..], &1u64.to_le_bytes(), &[0; 4], &KAS.to_le_bytes(), &[1, 0], &1u64.to_le_bytes(), &[OpTrue]]
        .concat();
    let hash =
        [vec![OpFalse, OpOutpointTxId], push(&rest), vec![OpCat], push(b"CovenantID"), vec![OpBlake2bWithKey]].concat();
    let mut case = Case::spending(Vec::new(), &[hash, vec![OpFalse, OpOutputCovenantId, OpEqual]].concat());
    (case.step().outputs[0].lock, case.step().outputs[0].binding) =
        (Lock::Script(vec![0, 1, OpTrue]), Some(Binding::Starts));
    assert_admitted(&case);
}

#[test]
fn an_overflow_in_an_arm_that_is_not_taken_does_no_harm() {
    // Were 129 written in one byte, it would read as -1.
    let hashed = [OpTrue, OpNum2Bin, OpSHA256];
    let known = [push(&[0x81]), vec![OpSHA256, OpDrop]].concat();
    let body = [&known[..], &[OpIf], &hashed, &[OpVerify, OpElse, OpDrop, OpEndIf], &hashed].concat();
    assert_admitted(&Case::spending(vec![number(-1), number(129), number(0)], &body));
}

#[test]
fn a_script_can_see_that_a_plain_input_signs_under_another_hash_type() {
    let mut case =
        Case::spending(Vec::new(), &[OpTrue, OpData1, 65, OpData1, 66, OpTxInputScriptSigSubstr, Op2, OpEqual]);
    case.add_plain_input();
    case.step().inputs[1].arguments[0].signatures[0].hash_type = 2;
    assert_admitted(&case);
}

#[test]
fn a_stack_holds_244_items_and_no_more() {
    let mut tally = crate::tally::Tally::new();
    // The field is one of them.
    let filled =
        |items: usize| Case::spending(Vec::new(), &[vec![OpTrue; items - 1], vec![OpDrop; items - 2]].concat());
    assert!(tally.hold("full", &filled(244), true) && !tally.hold("overfull", &filled(245), true));
    tally.close();
}
