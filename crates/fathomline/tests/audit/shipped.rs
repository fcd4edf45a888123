//! The example contracts that `silverscript-lang` ships.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use crate::{ROOT, audit, each};

/// Those with an entrypoint that needs a zero-knowledge proof, contradicts itself, or that no node would mine.
/// `simple_variables` needs a signature by a key whose first 11 bytes spell "Hello World".
const UNSATISFIABLE: &str = "g16_verify r0_g16 r0_succinct announcement simple_covenant covenant_all_fields comments covenant \
    date_literal deep_replace force_cast_smaller_bytes many_assignments p2pkh_invalid reassignment simple_cast \
    simple_variables string_with_escaped_characters tuple_unpacking";

fn contracts() -> Vec<PathBuf> {
    let metadata = Command::new(env!("CARGO"))
        .current_dir(ROOT)
        .args(["metadata", "--format-version", "1", "--locked"])
        .output()
        .unwrap();
    let metadata: Value = serde_json::from_slice(&metadata.stdout).unwrap();
    let package =
        metadata["packages"].as_array().unwrap().iter().find(|package| package["name"] == "silverscript-lang").unwrap();
    let tests = PathBuf::from(package["manifest_path"].as_str().unwrap()).with_file_name("tests");
    fs::read_dir(tests.join("examples"))
        .unwrap()
        .map(|file| file.unwrap().path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "sil"))
        .collect()
}

#[test]
fn the_shipped_contracts_get_baselines_and_grades() {
    let (mut entrypoints, mut grades) = (Vec::new(), Vec::new());
    let paths = contracts();
    for (path, ended) in paths.iter().zip(each(&paths, |path| audit(&fs::read_to_string(path).unwrap(), ""))) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        if ended.status == 2 {
            assert!(ended.errors.contains("does not compile"), "{name}: {}", ended.errors);
        } else if UNSATISFIABLE.split_whitespace().any(|listed| listed == name) {
            assert_eq!(ended.status, 3, "{name}");
        } else {
            entrypoints.extend(
                ended
                    .list("entrypoints")
                    .iter()
                    .map(|entry| (format!("{name}.{}", entry["name"]), entry["baseline"] == true)),
            );
            let grade =
                |check: &Value| if check["redundant"] == true { "redundant".into() } else { check["grade"].clone() };
            grades.extend(ended.list("checks").iter().map(grade));
        }
        if name == "kcc20" {
            assert_eq!(ended.findings(), [("inflation", "transfer")]);
        }
    }
    let count = |grade: &str| grades.iter().filter(|graded| *graded == grade).count();
    let [boundary, flip, redundant] = ["boundary", "flip", "redundant"].map(count);
    println!(
        "{} entrypoints; of {} checks, {boundary} boundary, {flip} flip, {redundant} redundant",
        entrypoints.len(),
        grades.len()
    );
    entrypoints.retain(|(_, baseline)| !baseline);
    assert_eq!(entrypoints, []);
    assert!(grades.len() > 100 && (boundary + flip + redundant) * 100 >= grades.len() * 97);
}
