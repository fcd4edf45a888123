//! `fathomline rules`, and the fuzzer's self-check.

use serde_json::Value;

use crate::{Ended, Place, chain_data};

fn rules(subject: &str) -> Ended {
    Place::new().run(&format!("fathomline rules --format json --seed 1 --subject {subject}"))
}

fn list<'a>(value: &'a Value, name: &str) -> &'a [Value] {
    value[name].as_array().unwrap()
}

fn check<'a>(ended: &'a Ended, id: &str) -> &'a Value {
    list(&ended.json, "checks").iter().find(|check| check["id"] == id).unwrap()
}

#[test]
fn at_least_95_in_100_rules_are_isolated_on_core() {
    let ended = rules("core").exits(0);
    let checks = list(&ended.json, "checks");
    let graded = |grade: &str| checks.iter().filter(|check| check["grade"] == grade).count();
    assert!(100 * (graded("boundary") + graded("flip")) >= 95 * checks.len(), "{}", ended.json["verdict"]);
    assert_eq!(graded("uncovered"), 0, "{}", ended.json["verdict"]);
    for (id, accepted, refused) in [
        ("block-weight", 4_000_000, 4_000_001),
        ("coinbase-mature", 100, 99),
        ("script-op-count", 201, 202),
        ("header-not-in-future", 7200, 7201),
    ] {
        assert_eq!([&check(&ended, id)["accepted"], &check(&ended, id)["refused"]], [accepted, refused], "{id}");
    }
    assert!(checks.iter().all(|check| check["id"] != "header-no-time-warp"));
    ended.says("header-no-time-warp: it applies only on testnet4");
}

#[test]
fn a_limit_that_the_subject_has_moved_is_a_finding_and_earns_no_grade() {
    let ended = rules("model:loosen=coinbase-mature").exits(1);
    assert_eq!(check(&ended, "coinbase-mature")["grade"], "uncovered");
    assert_eq!(check(&ended, "block-weight")["grade"], "boundary");
    assert!(matches!(ended.titles()[..], [title] if title.contains("coinbase-mature")), "{:?}", ended.titles());
}

#[test]
fn a_subject_without_taproot_is_graded_on_the_other_rules_of_scripts() {
    let ended = rules("core --lacks taproot").exits(0);
    assert_eq!(check(&ended, "script-op-count")["grade"], "boundary");
    assert!(list(&ended.json, "checks").iter().all(|check| check["id"] != "taproot-commitment"));
}

#[test]
fn an_audit_of_the_rules_that_runs_out_of_time_is_incomplete() {
    Place::new().run("fathomline rules --time 0.001").exits(3).says("the time ran out");
}

#[test]
fn the_self_check_catches_every_fault_that_it_plants() {
    for (target, runs) in [("tx", 40_000), ("script", 40_000), ("block", 10_000), ("chain", 2000)] {
        // Core takes longer to start than most faults take to find.
        let options = format!("--reference model --format json --seed 1 --target {target} --runs {runs}");
        let line = format!("fathomline fuzz --self-check {options}");
        let check = &Place::new().run(&line).exits(0).json["self_check"];
        assert!(check["planted"].as_u64() >= Some(10) && check["planted"] == check["caught"], "{target}: {check}");
    }
}

#[test]
fn a_self_check_that_misses_a_fault_is_incomplete() {
    Place::new().fuzz("--self-check --target block --runs 1").exits(3).says("not noticed: block-size");
}

#[test]
fn real_headers_bring_retargeting_within_reach() {
    let Some(data) = chain_data::folder() else { return };
    let options = "--subject model:ignore=retarget-is-clamped --target chain --runs 200 --fail-fast";
    Place::new().fuzz(&format!("{options} --chain-data {data:?}")).exits(1);
}
