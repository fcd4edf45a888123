use std::path::Path;
use std::{fs, thread};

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
        folder.publish(&[samples::report("earlier")], &[form]).unwrap();
        folder.publish(&[samples::report("later")], &[form]).unwrap();
        assert!(fs::read_to_string(&path).unwrap().contains("later"));

        fs::write(&path, "my own notes on fathomline").unwrap();
        assert!(matches!(Folder::open(scratch.path(), &[form]), Err(FolderError::Foreign(_))));
        assert!(matches!(folder.publish(&[Report::default()], &[form]), Err(FolderError::Foreign(_))));
        assert_eq!(fs::read_to_string(&path).unwrap(), "my own notes on fathomline");
    }
}

/// The forms that are in the folder, each with its text.
fn reports_in(folder: &Path) -> Vec<(Form, String)> {
    Form::ALL.iter().filter_map(|&form| Some((form, fs::read_to_string(folder.join(form.file_name())).ok()?))).collect()
}

fn in_subfolder(name: &str) -> Report {
    Report { subfolder: Some(name.into()), ..Report::default() }
}

#[test]
fn a_run_removes_the_forms_that_it_does_not_write() {
    let (scratch, folder) = folder();
    let forms = || reports_in(scratch.path()).into_iter().map(|(form, _)| form).collect::<Vec<_>>();
    folder.publish(&[Report::default()], Form::ALL).unwrap();
    folder.publish(&[Report::default()], &[]).unwrap();
    assert_eq!(forms(), Form::ALWAYS);
    folder.publish(&["a", "b"].map(in_subfolder), &[Form::Sarif]).unwrap();
    assert_eq!(forms(), [Form::Sarif]);
    assert_eq!(reports_in(&scratch.path().join("b")).len(), 2);
}

#[test]
fn clearing_keeps_findings_foreign_files_copies_and_other_output_folders() {
    let (scratch, folder) = folder();
    let at = |name| scratch.path().join(name);
    folder.publish(&["é \"vault\"", "moved"].map(in_subfolder), &[Form::Sarif]).unwrap();
    fs::rename(at("moved"), at("kept")).unwrap();
    Folder::open(&at("own"), &[]).unwrap().publish(&[Report::default()], &[]).unwrap();
    fs::write(at("report.md"), "mine").unwrap();
    let finding = save(&folder, samples::finding("one"));

    Folder::clear(scratch.path()).unwrap();
    assert_eq!(["é \"vault\"", "kept", "own"].map(|name| reports_in(&at(name)).len()), [0, 2, 2]);
    assert_eq!(reports_in(scratch.path()), [(Form::Markdown, "mine".into())]);
    assert!(finding.exists());
}

#[test]
fn runs_that_end_together_leave_the_reports_of_one() {
    let (scratch, folder) = folder();
    let runs = [("first-run", Form::Sarif), ("second-run", Form::Junit), ("third-run", Form::Markdown)];
    for _ in 0..20 {
        thread::scope(|scope| {
            for (name, form) in runs {
                let folder = &folder;
                scope.spawn(move || folder.publish(&[samples::report(name)], &[form]).unwrap());
            }
        });
        let left = reports_in(scratch.path());
        assert_eq!(left.len(), 3);
        assert!(runs.iter().any(|(name, _)| left.iter().all(|(_, text)| text.contains(name))));
    }
}

#[test]
fn a_report_tells_its_own_findings_from_the_others_in_the_folder() {
    let (scratch, folder) = folder();
    save(&folder, samples::finding("again"));
    let other = save(&folder, samples::finding("mended"));
    let mut report = Report { findings: vec![samples::finding("again")], ..Report::default() };
    folder.save_findings(&mut report).unwrap();
    assert_eq!(report.other_findings.iter().map(|file| scratch.path().join(file)).collect::<Vec<_>>(), [other]);
    assert!(Form::Html.render(&[report.clone()]).contains(&format!("Its own: <code>{}", report.findings[0].replay)));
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
        let finding = Finding { replay: String::new(), replay_arguments: vec![], ..samples::finding(&String::from_iter(text)) };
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
