use std::fs;

use fathomline_evidence::form::Form;
use fathomline_evidence::*;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use tempfile::{TempDir, tempdir};

use crate::samples;

fn folder() -> (TempDir, Folder) {
    let scratch = tempdir().unwrap();
    let folder = Folder::open(scratch.path(), Form::ALL).unwrap();
    (scratch, folder)
}

fn save(folder: &Folder, mut finding: Finding) -> std::path::PathBuf {
    folder.save(Instrument::Audit, &mut finding).unwrap();
    folder.path().join(finding.replay)
}

#[test]
fn the_same_finding_has_one_file_and_another_has_its_own() {
    let (_scratch, folder) = folder();
    let first = save(&folder, samples::finding("one"));
    assert_eq!(first, save(&folder, Finding { accepted: Some("known".into()), ..samples::finding("one") }));
    assert_ne!(first, save(&folder, samples::finding("two")));
    assert_eq!(fs::read_dir(first.parent().unwrap()).unwrap().count(), 2);
}

#[test]
fn a_file_that_holds_a_findings_name_is_kept() {
    let (_scratch, folder) = folder();
    let first = save(&folder, samples::finding("one"));
    fs::write(&first, "edited").unwrap();
    let second = save(&folder, samples::finding("one"));
    assert_eq!(fs::read_to_string(first).unwrap(), "edited");
    assert_eq!(SavedFinding::load(&second).unwrap().finding.title, "one");
}

#[test]
fn a_findings_kind_cannot_lead_out_of_the_folder() {
    let (scratch, folder) = folder();
    let path = save(&folder, Finding { kind: "../../x".into(), ..Finding::default() });
    assert_eq!(path.parent().unwrap(), scratch.path().join("findings"));
}

#[test]
fn a_report_replaces_an_earlier_report_and_nothing_else() {
    for &form in Form::ALL {
        let (scratch, folder) = folder();
        let path = scratch.path().join(form.file_name());
        folder.write(form, &[samples::report("earlier")]).unwrap();
        folder.write(form, &[samples::report("later")]).unwrap();
        assert!(fs::read_to_string(&path).unwrap().contains("later"));

        fs::write(&path, "my own notes on fathomline").unwrap();
        assert!(matches!(Folder::open(scratch.path(), &[form]), Err(FolderError::Foreign(_))));
        assert!(matches!(folder.write(form, &[Report::default()]), Err(FolderError::Foreign(_))));
        assert_eq!(fs::read_to_string(&path).unwrap(), "my own notes on fathomline");
    }
}

#[test]
fn a_folder_that_cannot_be_made_is_named() {
    let scratch = tempdir().unwrap();
    fs::write(scratch.path().join("file"), "").unwrap();
    let message = Folder::open(&scratch.path().join("file/out"), Form::ALWAYS).unwrap_err().to_string();
    assert!(message.contains("file/out") && message.contains("--out"), "{message}");
}

#[test]
fn version_1_opens_as_any_editor_saves_it() {
    let file = r#"{ "format": "fathomline-finding", "version": 1, "instrument": "fuzz",
        "finding": { "kind": "difference", "title": "t", "group": "tx", "details": ["d"] },
        "demonstration": { "case": "00" } }"#;
    let saved = SavedFinding::decode(file.as_bytes()).unwrap();
    assert_eq!((saved.instrument, saved.finding.demonstration["case"].as_str()), (Instrument::Fuzz, Some("00")));
    let resaved = format!("\u{feff}{}\r\n\r\n", file.replace('\n', "\r\n"));
    assert_eq!(SavedFinding::decode(resaved.as_bytes()).unwrap(), saved);
}

#[test]
fn what_is_no_finding_is_told_why() {
    let nested = "[".repeat(100_000);
    let report = Form::Json.render(&[Report::default()]);
    for (file, cause) in [
        (" \n", "is empty"),
        ("{\"format\": \"fathomline-fi", "is damaged"),
        (&nested, "is damaged"),
        (&report, "is not a finding"),
        ("{\"format\": \"fathomline-finding\", \"version\": 2}", "upgrade Fathomline"),
    ] {
        let message = SavedFinding::decode(file.as_bytes()).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_finding_survives_saving(text in prop::collection::vec(any::<char>(), 0..20)) {
        let finding = Finding { replay_arguments: vec![], ..samples::finding(&String::from_iter(text)) };
        let saved = SavedFinding { instrument: Instrument::Rules, finding };
        prop_assert_eq!(SavedFinding::decode(&saved.clone().encode()).unwrap(), saved);
    }

    #[test]
    fn a_damaged_finding_is_refused_or_stable(edits in prop::collection::vec((any::<Index>(), 0..9usize, any::<u8>()), 1..4)) {
        let mut bytes = SavedFinding { instrument: Instrument::Audit, finding: samples::finding("some text") }.encode();
        for (at, length, byte) in edits {
            let start = at.index(bytes.len());
            bytes.splice(start..bytes.len().min(start + length), [byte]);
        }
        if let Ok(saved) = SavedFinding::decode(&bytes) {
            let again = saved.encode();
            prop_assert_eq!(SavedFinding::decode(&again).unwrap().encode(), again);
        }
    }
}
