use std::fs;

use serde_json::Value;

use crate::{Place, example};

fn saved() -> (Place, Value) {
    let place = Place::with(&example("gallery/fuel-card/holed.sil"), "")
        .and("sound.sil", &example("gallery/fuel-card/sound.sil"));
    let finding = fs::read(place.path(place.audit().each("findings", "replay")[0])).unwrap();
    (place, serde_json::from_slice(&finding).unwrap())
}

/// The pointer to every number and text in `value`.
fn leaves(value: &Value, path: String) -> Vec<String> {
    match value {
        Value::Object(fields) => {
            fields.iter().flat_map(|(name, value)| leaves(value, format!("{path}/{name}"))).collect()
        }
        Value::Array(items) => {
            items.iter().take(2).enumerate().flat_map(|(at, value)| leaves(value, format!("{path}/{at}"))).collect()
        }
        _ => vec![path],
    }
}

#[test]
fn a_mended_contract_names_the_check_that_stops_the_attack() {
    let place = Place::with(&example("gallery/gift-card/holed.sil"), "")
        .and("sound.sil", &example("gallery/gift-card/sound.sil"));
    let ended = place.run(&["replay", place.audit().each("findings", "replay")[0], "--contract", "sound.sil"]);
    let said = ended.json["resolved"][0]["details"][0].as_str().unwrap();
    assert!(ended.status == 0 && said.contains("sound.sil:") && said.contains("require("), "{said}");
}

#[test]
fn a_finding_of_format_1_still_reproduces() {
    let place = Place::with("", "").and("finding.json", include_str!("finding-format-1.json"));
    assert_eq!(place.run(&["replay", "finding.json"]).status, 1);
}

#[test]
fn no_damaged_finding_crashes_a_replay() {
    let (mut place, finding) = saved();
    for (index, pointer) in leaves(&finding["demonstration"], "/demonstration".to_owned()).iter().enumerate() {
        for value in [Value::from([u64::MAX, 77, 0][index % 3]), Value::from(["", "00", "zz"][index % 3])] {
            let mut damaged = finding.clone();
            *damaged.pointer_mut(pointer).unwrap() = value;
            place = place.and("damaged.json", &damaged.to_string());
            let ended = place.run(&["replay", "damaged.json", "--contract", "sound.sil"]);
            assert!(ended.status <= 2 && !ended.errors.contains("panicked"), "{pointer}: {}", ended.errors);
        }
    }
}
