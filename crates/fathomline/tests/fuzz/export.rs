//! `fathomline export`, checked by giving the vectors back to Core.

use std::fs;

use serde_json::{Value, json};

use crate::Place;

fn exported(fault: &str) -> Place {
    let place = Place::new();
    place.fuzz(&format!("--subject model:{fault} --runs 20000 --fail-fast")).exits(1);
    place.run("fathomline export out/findings/*.json --out out").exits(0);
    place
}

fn rows(place: &Place, name: &str) -> Vec<Value> {
    let all: Vec<Value> =
        serde_json::from_slice(&fs::read(place.path(&format!("out/export/{name}.json"))).unwrap()).unwrap();
    all.into_iter().filter(|row| !row[0].is_string()).collect()
}

/// The exit status of `explain` for a row of `tx_valid.json` or `tx_invalid.json`.
fn explained(place: &Place, row: &Value) -> i32 {
    let spent = |coin: &Value| format!(" --spent {}:{}", coin[3], coin[2].as_str().unwrap());
    let spent: String = row[0].as_array().unwrap().iter().map(spent).collect();
    place.run(&format!("fathomline explain {}{spent}", row[1])).status
}

#[test]
fn a_spend_becomes_a_row_an_asset_and_a_chain() {
    let place = exported("drop=cltv-not-negative");
    let [row] = &rows(&place, "tx_invalid")[..] else { panic!("one row is expected") };
    assert!(row[2].as_str().unwrap().contains("CHECKLOCKTIMEVERIFY") && explained(&place, row) == 1);
    assert_eq!(rows(&place, "script_assets_test")[0]["failure"], json!({ "scriptSig": "", "witness": [] }));
    assert!(rows(&place, "tx_valid").is_empty());

    let read = |ending| {
        let file = place.files("out/export").into_iter().find(|file| file.extension().unwrap() == ending);
        fs::read_to_string(file.unwrap()).unwrap()
    };
    let (blocks, verdicts) = (read("hex"), read("expected"));
    assert_eq!(verdicts, "accepted\n".repeat(blocks.lines().count() - 1) + "refused\n");
    assert!(blocks.trim_end().ends_with(row[1].as_str().unwrap()));
}

#[test]
fn a_valid_spend_names_the_flags_that_are_off() {
    let place = exported("ignore=undefined-hash-types-sign");
    let row = &rows(&place, "tx_valid")[0];
    assert!(row[2].as_str().unwrap().starts_with("STRICTENC,") && explained(&place, row) == 0);
}

#[test]
fn a_transaction_that_fails_its_own_checks_is_a_bad_one() {
    assert_eq!(rows(&exported("drop=tx-inputs-distinct --target tx"), "tx_invalid")[0][2], "BADTX");
}

#[test]
fn what_cannot_be_exported_is_named() {
    let place = Place::new();
    place.fuzz("--subject model:drop=wire-size-canonical --target tx --runs 100").exits(1);
    place.run("fathomline export out/findings/*.json").exits(3).says("no format can hold its case");
    place.run("fathomline export out/report.json").exits(2).says("out/report.json: is not a finding");
}
