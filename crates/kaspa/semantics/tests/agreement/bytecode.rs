//! Random bytecode in random transactions.

use fastrand::Rng;
use kaspa_txscript::opcodes::codes::*;

use crate::case::{Case, one_of};
use crate::generate::Writer;
use crate::realise::solved;
use crate::tally::{Tally, scale};
use crate::watch::watch;

/// The opcodes that some script can get past, other than pushes and those that end a branch or check a proof.
fn working() -> Vec<u8> {
    let never = |code: &u8| {
        matches!(
            *code,
            OpVer | OpVerIf..=OpEndIf | OpReturn | OpLeft | OpRight | OpReserved1 | OpReserved2 | Op2Mul | Op2Div
        ) || matches!(*code, OpLShift | OpRShift | OpZkPrecompile | OpUnknown202)
    };
    (OpNop..=OpBlake3WithKey).filter(|code| !never(code)).collect()
}

fn hold(tally: &mut Tally, name: &str, writer: &mut Writer) -> bool {
    let verdicts: Vec<bool> = writer.cases().iter().map(|case| tally.hold(name, case, writer.is_tight)).collect();
    verdicts.contains(&true)
}

#[test]
fn every_working_opcode_computes_what_the_engine_does() {
    let mut tally = Tally::new();
    for code in working() {
        let passed = (0..40 * scale() as u64).filter(|round| {
            let mut writer = Writer::new(round << 8 | u64::from(code));
            writer.operation(code, 0);
            hold(&mut tally, &format!("opcode {code:#x}, round {round}"), &mut writer)
        });
        assert_eq!(passed.take(scale()).count(), scale(), "opcode {code:#x} was too seldom accepted");
    }
    assert!(tally.close().refused >= 150);
}

#[test]
fn every_other_opcode_is_taken_and_skipped_as_by_the_engine() {
    let (mut tally, working) = (Tally::new(), working());
    let (pushes, others): (Vec<u8>, Vec<u8>) =
        (0..=255).filter(|code| !working.contains(code)).partition(|code| *code <= Op16 && *code != OpReserved);
    let mut writer = Writer::new(0);
    pushes.iter().for_each(|code| writer.operation(*code, 0));
    assert!(hold(&mut tally, "every push", &mut writer));
    let mut harmless = Writer::new(0);
    for code in others {
        let name = format!("opcode {code:#x}");
        assert!(!tally.hold(&name, &Case::spending(Vec::new(), &[OpTrue, code]), true));
        let skipped = Case::spending(Vec::new(), &[OpFalse, OpIf, code, OpEndIf, OpTrue]);
        match skipped.chain.judge_last(&skipped.plan).expect("it can be built").accepted() {
            true => harmless.skipped(code),
            false => _ = tally.hold(&name, &skipped, true),
        }
    }
    assert!(hold(&mut tally, "skipped opcodes", &mut harmless));
    assert!(tally.close().refused >= 100);
}

fn nested(seed: u64) -> Writer {
    let mut writer = Writer::new(seed);
    let favoured = [OpCat, OpSubstr, OpEqual, OpEqual, OpIf, OpBlake2b, OpSize, OpVerify, OpAdd, OpDiv, OpNum2Bin];
    let code = if writer.rng.bool() { one_of(&mut writer.rng, &favoured) } else { one_of(&mut writer.rng, &working()) };
    writer.operation(code, 2);
    writer
}

#[test]
fn nested_operations_compute_what_the_engine_does() {
    let mut tally = Tally::new();
    for seed in 0..60 * scale() as u64 {
        hold(&mut tally, &format!("seed {seed}"), &mut nested(seed));
    }
    let counts = tally.close();
    assert!(counts.accepted >= 40 && counts.refused >= 40);
}

#[test]
fn the_formula_has_the_nodes_rules() {
    let mut tally = Tally::new();
    for seed in 0..80 * scale() as u64 {
        let (mut rng, mut case) = (Rng::with_seed(seed), Case::spending(Vec::new(), &[OpTrue]));
        case.surround(&mut rng);
        (0..2).for_each(|_| case.mutate(&mut rng));
        tally.hold(&format!("seed {seed}"), &case, true);
    }
    let counts = tally.close();
    assert!(counts.accepted >= 40 && counts.refused >= 40);
}

#[test]
fn the_engine_accepts_the_models_of_random_scripts() {
    let mut tally = Tally::new();
    for seed in 0..40 * scale() as u64 {
        let mut writer = nested(seed + (1 << 32));
        for case in writer.cases().iter().filter(|_| writer.is_tight) {
            // Without its preimage, the formula would let every hash differ from a digest in the script.
            let openings = watch(&case.chain.judge_last(&case.plan).unwrap().built, case.own_input()).openings;
            if let Some(case) = solved(&case.chain, 0, &openings, &tally.solver) {
                tally.expect_accepted(&format!("seed {seed}"), &case);
            }
        }
    }
    assert!(tally.close().built >= 20);
}
