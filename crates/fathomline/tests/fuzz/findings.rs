//! Faults planted in the built-in model: found, shrunk, grouped, replayed and listed as known.

use std::fs;

use serde_json::Value;

use crate::Place;

fn case(place: &Place) -> Value {
    let saved: Value = serde_json::from_slice(&fs::read(&place.files("out/findings")[0]).unwrap()).unwrap();
    saved["demonstration"]["case"].clone()
}

/// If the model's functions ever took the place of Core's, both sides would have the fault and agree.
#[test]
fn core_disagrees_with_a_fault_in_the_model_and_one_small_finding_replays() {
    let place = Place::new();
    let ended = place.fuzz("--subject model:drop=tx-inputs-distinct --target tx --runs 2500").exits(1);
    assert_eq!(ended.titles(), ["the subject accepts a transaction that the reference refuses (tx-inputs-distinct)"]);
    ended.says("reference core: invalid").says("No two inputs of a transaction spend the same output");
    assert_eq!(place.files("out/findings").len(), 1);
    assert_eq!(case(&place)["tx"].as_str().unwrap().len(), 2 * 101);

    place.replay("").exits(1).says("reference core: invalid");
    place.replay("--subject model").exits(0).says("agree");
}

#[test]
fn a_limit_that_is_off_by_one_at_32_mib_gives_a_small_finding_that_replays() {
    let place = Place::new();
    place.fuzz("--subject model:tighten=wire-size-in-range --target tx --runs 20000 --fail-fast").exits(1);
    assert!(case(&place)["tx"].as_str().unwrap().len() < 300);
    place.replay("").exits(1);
}

#[test]
fn a_fault_in_each_deep_target_is_found_and_replays() {
    for (target, rule) in
        [("script", "cltv-same-kind"), ("block", "block-merkle-unmutated"), ("chain", "coinbase-mature")]
    {
        let place = Place::new();
        place
            .fuzz(&format!("--subject model:drop={rule} --target {target} --runs 50000 --fail-fast"))
            .exits(1)
            .says(rule);
        place.replay("").exits(1).says(rule);
        place.replay("--subject model").exits(0);
    }
}

#[test]
fn a_block_shrinks_to_the_one_transaction_that_matters() {
    let place = Place::new();
    place.fuzz("--subject model:drop=coinbase-script-min --target block --runs 5000 --fail-fast").exits(1);
    assert!(case(&place)["block"]["block"].as_str().unwrap().len() <= 2 * (81 + 61));
}

#[test]
fn the_two_hour_limit_is_found_to_the_second_and_replays_whatever_the_clock_says() {
    let place = Place::new();
    let ended = place.fuzz("--subject model:loosen=header-not-in-future --target chain --runs 5000 --fail-fast");
    ended.exits(1).says("7,201 seconds ahead of the clock");
    assert_eq!(case(&place)["chain"]["start"], "regtest");
    place.replay("").exits(1);
}

#[test]
fn all_that_goes_wrong_only_after_a_reorganisation_is_one_finding() {
    let place = Place::with_faults("bad-undo").with_kernel(&[]);
    let ended = place.fuzz("--subject kernel.so --reference model --target chain --runs 150").exits(1);
    let ended = ended.says("an earlier reorganisation").says("SIGABRT").says("also: ");
    assert_eq!(ended.titles().len(), 1, "{}", ended.printed);
}

#[test]
fn a_known_difference_passes_and_hides_no_other() {
    // This getter is wrong on every case, so it would stand before any other fault.
    let place = Place::with_faults("getter").with_kernel(&[]);
    let options = "--subject kernel.so --target tx --runs 2500";
    assert_eq!(place.fuzz(options).exits(1).titles(), ["the kernels differ on the lock time"]);
    fs::rename(place.path("out/findings"), place.path("known")).unwrap();

    let options = &format!("{options} --known known");
    place.fuzz(options).exits(0).says("apart from 1 known difference");
    let ended = Place { faults: "getter verdict", ..place }.fuzz(options).exits(1);
    assert_eq!(ended.titles()[0], "the subject refuses a transaction that the reference accepts");
}

#[test]
fn a_known_refusal_does_not_hide_another_with_the_same_answers() {
    let place = Place::with_faults("verdict").with_kernel(&[]);
    let options = "--subject kernel.so --target tx --runs 2500";
    place.fuzz(options).exits(1).says("involves: a lock time");
    fs::rename(place.path("out/findings"), place.path("known")).unwrap();

    let options = &format!("{options} --known known");
    place.fuzz(options).exits(0);
    let ended = Place { faults: "verdict second-output", ..place }.fuzz(options).exits(1);
    ended.says("1 finding in 2,500 cases, apart from 1 known").says("involves: several outputs");
}

#[test]
fn a_known_limit_of_size_does_not_hide_a_much_lower_one() {
    let place = Place::new();
    let capped_at = |size: u32| format!("--subject model:cap=witness-item:{size} --target tx --runs 3000");
    place.fuzz(&capped_at(100_000)).exits(1);
    fs::rename(place.path("out/findings"), place.path("known")).unwrap();
    place.fuzz(&format!("{} --known known", capped_at(100_000))).exits(0);
    place.fuzz(&format!("{} --known known", capped_at(11_000))).exits(1);
}

#[test]
fn a_finding_with_any_value_damaged_is_replayed_or_refused() {
    fn leaves(value: &Value, pointer: String) -> Vec<String> {
        match value {
            Value::Object(fields) => {
                fields.iter().flat_map(|(name, it)| leaves(it, format!("{pointer}/{name}"))).collect()
            }
            _ => vec![pointer],
        }
    }
    let place = Place::new();
    place
        .fuzz("--subject model:drop=cltv-same-kind --reference model --target script --runs 50000 --fail-fast")
        .exits(1);
    let file = &place.files("out/findings")[0];
    let saved: Value = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
    let mut statuses = Vec::new();
    for pointer in leaves(&saved["demonstration"], "/demonstration".into()) {
        for damage in [Value::from(u32::MAX), Value::from(-1), Value::from(""), Value::Array(vec![])] {
            let mut damaged = saved.clone();
            *damaged.pointer_mut(&pointer).unwrap() = damage;
            fs::write(file, damaged.to_string()).unwrap();
            let ended = place.replay("");
            assert!(ended.status < 2 || ended.printed.contains("cannot replay out/findings/"), "{}", ended.printed);
            statuses.push(ended.status);
        }
    }
    assert!(statuses.contains(&1) && statuses.contains(&2) && statuses.iter().all(|status| (0..=2).contains(status)));
}
