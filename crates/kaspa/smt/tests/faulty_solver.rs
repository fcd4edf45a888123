//! A solver that misbehaves decides nothing.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::Mutex;
use std::time::Duration;

use fathomline_smt::{Answer, Session, Solver, Term, scope};

/// A child that another test forks would hold a script open for writing, and it could then not be run.
static ALONE: Mutex<()> = Mutex::new(());

/// The answer to `x > 5` from a script that runs these commands for a verdict and for a model.
fn answer(verdict: &str, model: &str, patience: Duration) -> Answer {
    let (_alone, folder) = (ALONE.lock(), tempfile::tempdir().unwrap());
    let script = format!(
        "#!/bin/sh\nwhile read -r line; do\n\
         case $line in *:version*) echo '(:version \"0\")';; *check-sat*) {verdict};; *get-value*) {model};; esac\n\
         case $line in *'(echo '*) echo \"$line\";; esac\ndone\n"
    );
    let program = folder.path().join("solver");
    fs::write(&program, script).unwrap();
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
    let mut solver = Solver::at(program).unwrap();
    solver.patience = patience;
    scope(|| Session::new(&solver).check(Term::between(0, 9).gt(5)))
}

fn reason(answer: Answer) -> String {
    let Answer::Unknown(reason) = answer else { panic!("the question was decided") };
    reason
}

const AMPLE: Duration = Duration::from_secs(60);

#[test]
fn a_script_that_answers_properly_is_believed() {
    assert!(answer("echo sat", "echo '((x 7))'", AMPLE).is_sat());
    assert!(answer("echo unsat", ":", AMPLE).is_unsat());
}

#[test]
fn a_solver_that_dies_decides_nothing() {
    for (verdict, model) in [("exit 1", ":"), ("echo unsat; exit 1", ":"), ("echo sat", "exit 1")] {
        assert!(reason(answer(verdict, model, AMPLE)).contains("died"), "{verdict}, {model}");
    }
}

#[test]
fn a_solver_that_hangs_decides_nothing() {
    assert!(reason(answer("exec sleep 600", ":", Duration::from_millis(200))).contains("hung"));
}

#[test]
fn a_solver_that_answers_nonsense_decides_nothing() {
    for verdict in ["echo perhaps", ":", "echo '(error \"line 1\")'; echo unsat", "echo sat; echo unsat"] {
        assert!(reason(answer(verdict, ":", AMPLE)).contains("answered"), "{verdict}");
    }
}

#[test]
fn a_model_that_does_not_meet_the_question_decides_nothing() {
    for model in ["echo '((x 2))'", "echo '((x seven))'", ":"] {
        assert!(reason(answer("echo sat", model, AMPLE)).contains("model"), "{model}");
    }
}

#[test]
fn a_solver_that_gives_up_decides_nothing() {
    assert!(reason(answer("echo unknown", ":", AMPLE)).contains("budget"));
}

#[test]
fn a_missing_solver_is_reported_with_the_command_that_installs_it() {
    let (_alone, folder) = (ALONE.lock(), tempfile::tempdir().unwrap());
    let message = Solver::at(folder.path().join("z3")).err().unwrap().to_string();
    assert!(message.contains("apt-get install z3") && message.contains("FATHOMLINE_Z3"), "{message}");
}
