//! Proofs, ranges, histories, and folders as systems.

use std::fs;
use std::process::Command;

use crate::{Ended, Place, edited, example, shared};

fn prove(contract: &str, config: &str) -> Ended {
    Place::with(contract, config).run(&["audit", "c.sil"])
}

fn allowance() -> (String, String) {
    (example("allowance/allowance.sil"), example("allowance/claims.toml"))
}

impl Ended {
    fn status_of(&self, claim: &str) -> &str {
        let says = |own: &&serde_json::Value| own["says"].as_str().unwrap().starts_with(claim);
        self.list("claims").iter().find(says).unwrap()["status"].as_str().unwrap()
    }
}

#[test]
fn true_claims_are_proved_for_a_whole_range() {
    let (contract, config) = allowance();
    let ended = prove(&contract, &config);
    assert_eq!(ended.status, 0, "{}", ended.errors);
    assert_eq!([ended.status_of("No draw"), ended.status_of("What is spent")], ["proved"; 2]);
    assert_eq!(ended.status_of("The parent cannot"), "bounded");
}

#[test]
fn a_claim_that_fails_at_one_end_of_a_range_is_violated() {
    let (contract, config) = allowance();
    let ended = prove(&contract, &edited(&config, "taken <= budget", "taken <= 9_999_999_999"));
    assert_eq!((ended.status, ended.status_of("No draw")), (1, "violated"));
}

#[test]
fn a_violation_replays_until_the_contract_is_mended() {
    let (sound, config) = allowance();
    let place = Place::with(&edited(&sound, "require(amount > 0);", ""), &config).and("mended.sil", &sound);
    let ended = place.run(&["audit", "c.sil"]);
    assert_eq!((ended.status, ended.status_of("What is spent")), (1, "violated"));
    let saved = ended.each("findings", "replay")[0];
    assert_eq!(place.run(&["replay", saved]).status, 1);
    assert_eq!(place.run(&["replay", saved, "--contract", "mended.sil"]).status, 0);
}

#[test]
fn an_invariant_that_fails_at_one_end_of_a_range_is_violated() {
    let (contract, config) = allowance();
    let ended = prove(&contract, &edited(&config, "spent <= budget", "spent <= budget && spent < 10_000_000_000"));
    assert_eq!((ended.status, ended.status_of("What is spent")), (1, "violated"));
}

#[test]
fn funds_that_another_party_can_take_are_no_postage() {
    let unguarded = edited(&allowance().0, "require(tx.outputs[me].value >= tx.inputs[me].value - amount);", "");
    assert_eq!(prove(&unguarded, "").findings(), [("escape", "draw")]);
}

#[test]
fn the_table_of_powers_gives_no_total_beside_a_limit_that_resets() {
    let totals = |twin: &str| {
        let ended = prove(&example(&format!("gallery/fuel-card/{twin}.sil")), "");
        ended.list("powers").iter().any(|power| power["in_all"].is_string() || power["per_period"].is_string())
    };
    assert_eq!([totals("holed"), totals("sound")], [false, true]);
}

#[test]
fn a_history_with_a_wrong_expectation_is_a_finding() {
    let (contract, config) = allowance();
    let ended = prove(&contract, &edited(&config, r#"by = ["parent"]"#, r#"by = ["child"]"#));
    assert_eq!((ended.status, ended.status_of("The parent cannot")), (1, "violated"));
}

#[test]
fn what_init_writes_already_holds() {
    let place = Place::with(&allowance().0, "");
    assert_eq!(place.run(&["init", "c.sil"]).status, 0);
    let ended = place.run(&["audit", "c.sil"]);
    assert_eq!(ended.status, 0, "{}", ended.errors);
    assert!(ended.each("claims", "status").contains(&"proved"));
}

#[test]
fn the_corners_of_the_transaction_format_are_seen() {
    let Some(folder) = shared("corners") else { return };
    let holed = "tiny-output clock-from-zero high-sequence-bits negative-lock-time gas negative-zero largest-integer \
        push-encoding empty-signature switched-off token-bid claim-after-setup sequence-commitment";
    let sound = "hash-type-pinned subnetwork genesis-of-two own-money pinned-id backed-coin one-to-one-macro deep-tree";
    for (names, status) in [(holed, 1), (sound, 0), ("proof-branch", 3), ("older-time pragma-one", 2)] {
        for name in names.split_whitespace() {
            let source = fs::read_to_string(folder.join(name).with_extension("sil")).unwrap();
            let config = fs::read_to_string(folder.join(name).with_extension("toml")).unwrap_or_default();
            assert_eq!(prove(&source, &config).status, status, "{name}");
        }
    }
}

#[test]
fn a_folder_that_is_no_system_is_refused_with_the_cause() {
    let place = Place::with(&allowance().0, "");
    fs::create_dir(place.path("app")).unwrap();
    let refusal = |place: &Place| {
        let ended = place.run(&["audit", "app"]);
        assert_eq!(ended.status, 2);
        ended.errors
    };
    assert!(refusal(&place).contains("no .sil file"));
    let place = place.and("app/a.sil", &allowance().0).and("app/b.sil", &allowance().0);
    assert!(refusal(&place).contains("Allowance"));
    assert!(refusal(&place.and("app/b.sil", "contract {")).contains("b.sil"));
}

#[test]
fn a_finding_of_the_first_format_replays_on_a_folder() {
    let saved = include_str!("finding-format-1.json");
    let place = Place::with("", "").and("old.json", saved);
    let finding: serde_json::Value = serde_json::from_str(saved).unwrap();
    fs::create_dir(place.path("app")).unwrap();
    let place = place.and("app/a.sil", finding["demonstration"]["contract"]["source"]["body"].as_str().unwrap());
    assert_eq!(place.run(&["replay", "old.json", "--contract", "app"]).status, 1);
}

fn prove_with(place: &Place, variable: &str, path: &str) -> std::process::Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_fathomline"));
    command.current_dir(&place.0).args(["audit", "c.sil"]).env(variable, place.path(path));
    command.output().unwrap()
}

#[test]
fn without_a_solver_it_says_how_to_install_one() {
    let output = prove_with(&Place::with(&allowance().0, ""), "FATHOMLINE_Z3", "absent");
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8(output.stderr).unwrap().contains("install"));
}

#[test]
fn a_second_solver_never_contradicts_the_first() {
    let mut agreed = 0;
    for pair in ["agency-commission", "cold-forwarder", "gift-card"] {
        let place = Place::with(&example(&format!("gallery/{pair}/sound.sil")), "");
        fs::create_dir(place.path("questions")).unwrap();
        assert!(prove_with(&place, "FATHOMLINE_QUESTIONS", "questions").status.success());
        let mut paths: Vec<_> =
            fs::read_dir(place.path("questions")).unwrap().map(|file| file.unwrap().path()).collect();
        paths.sort();
        for path in paths.iter().step_by(paths.len().div_ceil(20)) {
            let first = path.file_name().unwrap().to_str().unwrap().split('.').nth(1).unwrap();
            let second = Command::new("cvc5").arg("--rlimit=300000").arg(path).output().expect("cvc5 is installed");
            let second = String::from_utf8(second.stdout).unwrap();
            if first != "unknown" && second.trim() != "unknown" {
                assert_eq!(second.trim(), first, "{pair}: {}", path.display());
                agreed += 1;
            }
        }
    }
    assert!(agreed >= 30, "only {agreed} questions were decided by both");
}
