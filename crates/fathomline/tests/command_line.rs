//! What all commands share: help, the output folder, several files, and replaying a bad file.

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::tempdir;

struct Done {
    status: i32,
    stdout: String,
    stderr: String,
}

fn fathomline(folder: &Path, arguments: &str) -> Done {
    let mut command = Command::new(env!("CARGO_BIN_EXE_fathomline"));
    let output = command.current_dir(folder).args(arguments.split_whitespace()).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Done { status: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

#[track_caller]
fn assert_refused(folder: &Path, arguments: &str, naming: &str) {
    let Done { status, stdout, stderr } = fathomline(folder, arguments);
    assert_eq!((status, stdout.as_str()), (2, ""), "{arguments}: {stderr}");
    assert!(stderr.starts_with("error: ") && stderr.contains(naming), "{arguments}: {stderr}");
}

#[test]
fn every_command_has_examples_and_a_man_page() {
    let scratch = tempdir().unwrap();
    assert_eq!(fathomline(scratch.path(), "man pages").status, 0);
    let help = fathomline(scratch.path(), "--help").stdout;
    let listed =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).map_while(|it| it.split_whitespace().next());
    let commands: Vec<&str> = listed.filter(|name| *name != "help").collect();
    assert!(commands.contains(&"replay"));
    for command in commands {
        let help = fathomline(scratch.path(), &format!("{command} --help")).stdout;
        assert!(help.contains(&format!("Examples:\n  fathomline {command}")), "{help}");
        assert!(scratch.path().join(format!("pages/fathomline-{command}.1")).exists());
    }
}

#[test]
fn a_wrong_option_is_refused() {
    let scratch = tempdir().unwrap();
    for (option, naming) in [
        ("--jobs 0", "--jobs"),
        ("--time -1", "--time"),
        ("--time NaN", "--time"),
        ("--time 1e300", "--time"),
        ("--format sarif", "text or JSON"),
    ] {
        assert_refused(scratch.path(), &format!("replay finding.json {option}"), naming);
    }
}

#[test]
fn a_file_that_is_no_finding_is_named() {
    let scratch = tempdir().unwrap();
    fs::write(scratch.path().join("cut.json"), "{\"format\": \"fathomline-finding\", \"ver").unwrap();
    assert_refused(scratch.path(), "replay cut.json", "cut.json: is damaged");
    assert_refused(scratch.path(), "replay absent.json", "absent.json: cannot be read");
    for instrument in ["audit", "fuzz", "rules"] {
        let hollow = format!(
            r#"{{"format": "fathomline-finding", "version": 1, "instrument": "{instrument}", "demonstration": {{}},
                "finding": {{"kind": "k", "title": "t", "group": "g"}}}}"#
        );
        fs::write(scratch.path().join("hollow.json"), hollow).unwrap();
        assert_refused(scratch.path(), "replay hollow.json", "hollow.json");
    }
}

#[cfg(any(feature = "covenant", feature = "bitcoin"))]
#[test]
fn an_output_folder_that_is_unwritable_or_in_use_is_refused_and_left_alone() {
    let scratch = tempdir().unwrap();
    fs::write(scratch.path().join("report.html"), "mine").unwrap();
    let covenant = cfg!(feature = "covenant").then_some(["audit a.sil"]).into_iter().flatten();
    let bitcoin = cfg!(feature = "bitcoin").then_some(["fuzz --runs 10", "rules"]).into_iter().flatten();
    for command in covenant.chain(bitcoin) {
        assert_refused(scratch.path(), &format!("{command} --out report.html/out"), "cannot write to report.html/out");
        assert_refused(scratch.path(), &format!("{command} --out ."), "report.html was not written by Fathomline");
    }
    assert_eq!(fs::read_to_string(scratch.path().join("report.html")).unwrap(), "mine");
    assert_eq!(fs::read_dir(scratch.path()).unwrap().count(), 1);
}

#[cfg(feature = "covenant")]
#[test]
fn several_contracts_get_a_subfolder_each_and_the_worst_status() {
    const LOCK: &str = "contract Lock(pubkey owner) { entry open(sig s) { require(checkSig(s, owner)); } }";
    let scratch = tempdir().unwrap();
    for (folder, source) in [("sound", LOCK), ("holed", include_str!("../../../tests/allowance.sil"))] {
        fs::create_dir(scratch.path().join(folder)).unwrap();
        fs::write(scratch.path().join(folder).join("main.sil"), source).unwrap();
    }
    assert_eq!(fathomline(scratch.path(), "audit holed/main.sil sound/main.sil").status, 1);

    let done = fathomline(scratch.path(), "audit absent.sil holed/main.sil sound/main.sil --format json");
    assert_eq!(done.status, 2);
    let printed: Vec<serde_json::Value> = serde_json::from_str(&done.stdout).unwrap();
    let expected = [("absent", "incomplete"), ("holed-main", "findings"), ("sound-main", "clean")];
    assert_eq!(printed.len(), expected.len());
    for (report, (subfolder, outcome)) in printed.iter().zip(expected) {
        let written = fs::read(scratch.path().join("fathomline-out").join(subfolder).join("report.json")).unwrap();
        assert_eq!(&serde_json::from_slice::<serde_json::Value>(&written).unwrap(), report);
        assert_eq!(report["outcome"], outcome);
    }
}
