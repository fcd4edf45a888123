//! Each finding's severity, and the findings that a known one may and may not hide.

use std::fs;

use crate::Place;

#[test]
fn a_fault_in_any_target_is_one_finding_with_two_tips() {
    for (fault, runs) in [
        ("drop=tx-has-outputs", 3000),
        ("drop=coinbase-script-max --target tx", 1500),
        ("cap=witness-item:11000", 3000),
        ("ignore=negative-zero-is-false", 6000),
        ("ignore=signature-leaves-script-code", 6000),
        ("tighten=csv-reached", 6000),
        ("drop=block-starts-with-coinbase", 6000),
        ("tighten=coinbase-mature", 6000),
    ] {
        let place = Place::new();
        let ended = place.fuzz(&format!("--subject model:{fault} --runs {runs}")).exits(1).says("the subject's tip: ");
        assert_eq!(ended.severities(), ["split"], "{}", ended.printed);
        place.replay("").exits(1).says("the reference's tip: ");
        place.replay("--subject model").exits(0).says("end at the same tip");
    }
}

#[test]
fn a_fault_that_a_soft_fork_has_closed_is_historic() {
    let ended = Place::new().fuzz("--subject model:ignore=lax-der-signs --target script --runs 4000").exits(1);
    assert_eq!(ended.says("only in a chain without DERSIG").severities(), ["historic"]);
}

#[test]
fn what_no_chain_shows_is_interface_and_can_be_kept_from_failing_the_run() {
    for options in [
        "drop=wire-size-canonical --runs 3000",
        "ignore=first-seen-wins-ties --target chain --runs 100",
        "drop=header-not-known-invalid --target chain --runs 200",
    ] {
        let place = Place::new();
        let ended = place.fuzz(&format!("--subject model:{options} --fail-on historic")).exits(0);
        assert!(
            !ended.titles().is_empty() && ended.severities().iter().all(|it| *it == "interface"),
            "{}",
            ended.printed
        );
    }
}

#[test]
fn a_spend_is_shown_as_opcodes_with_the_step_that_decides() {
    let ended = Place::new().fuzz("--subject model:drop=cltv-not-negative --target script --runs 100").exits(1);
    ended
        .says("output script, of 1,000 sat: OP_1NEGATE OP_CHECKLOCKTIMEVERIFY")
        .says("refuses at instruction 1 of the output script");
}

#[test]
fn a_known_finding_hides_its_own_cause_and_nothing_once_it_is_mended() {
    let place = Place::new();
    let options = |fault| format!("--subject model:{fault} --target chain --runs 200");
    place.fuzz(&options("tighten=coinbase-mature")).exits(1);
    fs::rename(place.path("out/findings"), place.path("known")).unwrap();
    let again = format!("fathomline fuzz --jobs 1 --seed 2 --known known {}", options("tighten=coinbase-mature"));
    place.run(&again).exits(0).says("apart from 1 known difference");
    let ended = place.fuzz(&format!("{} --known known", options("tighten=relative-lock-by-height"))).exits(1);
    assert_eq!(ended.says("does not reproduce, and hides nothing").titles().len(), 1);
}

#[test]
fn findings_of_the_first_release_still_serve_as_known() {
    let known = "--known $ROOT/crates/bitcoin/fuzz/tests/findings";
    let ended = Place::new().fuzz(&format!("--subject model:drop=cltv-same-kind --target script --runs 5000 {known}"));
    ended.exits(0).says("apart from 1 known difference");
}
