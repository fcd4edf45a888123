//! Kernels that are loaded from a shared library: whole, partial, faulty and ill-behaved.

use std::path::Path;
use std::process::Command;

use crate::{Ended, Place, ROOT, built};

const TX: &str = "--subject kernel.so --target tx --runs 2500";

#[test]
fn the_models_library_agrees_with_core() {
    let ended = Place::new().fuzz(&format!("--subject {:?} --runs 1500", built("libfathomline_kernel.so"))).exits(0);
    assert!(!ended.printed.contains("lacks") && ended.count("chain", "executions") > 0, "{}", ended.printed);
}

#[test]
fn a_fault_in_a_library_is_found_and_replays_only_where_the_library_is_named() {
    let place = Place::with_faults("verdict").with_kernel(&[]);
    assert_eq!(place.fuzz(TX).exits(1).says("(60 bytes)").titles().len(), 1);
    place.replay("").exits(2).says("runs only if you name it with --subject");
    place.replay("--subject kernel.so").exits(1);
    Place { faults: "", ..place }.replay("--subject kernel.so").exits(0);
}

#[test]
fn a_partial_kernel_is_compared_on_its_part_and_the_rest_is_untested() {
    let place = Place::new().with_kernel(&["-DPARTIAL"]);
    let ended = place.fuzz("--subject kernel.so --runs 1000").exits(0).says("125 functions that kernel.so lacks");
    assert_eq!(
        ended
            .says("The chain target: kernel.so does not offer it")
            .says("these answers: txid,")
            .count("tx", "executions"),
        1000
    );
    place
        .fuzz("--subject kernel.so --runs 100 --target tx --target script")
        .exits(3)
        .says("the script target compared nothing");
    Place { faults: "stale", ..place }.fuzz(TX).exits(1).says("a validation state reused");
}

#[test]
fn a_kernel_that_gives_no_answer_is_one_finding_and_the_campaign_goes_on() {
    for (fault, title) in [
        ("segv", "crashes with SIGSEGV in btck_transaction_check"),
        ("exit", "exits with status 0 in btck_transaction_check"),
        ("hang", "hangs in btck_transaction_check, with no answer after 2 s"),
        ("greedy", "takes more than 200 MiB of memory"),
    ] {
        let place = Place::with_faults(fault).with_kernel(&[]);
        let timeout = if fault == "hang" { 2 } else { 60 };
        let ended = place.fuzz(&format!("{TX} --timeout {timeout} --memory 200")).exits(1);
        assert_eq!(
            (ended.titles(), &ended.json["cases"]),
            (vec![&*format!("the subject (kernel.so) {title}")], &2500.into())
        );
        place.replay("--subject kernel.so").exits(1);
    }
}

#[test]
fn a_crash_of_the_reference_is_laid_on_the_reference() {
    let ended =
        Place::with_faults("segv").with_kernel(&[]).fuzz("--reference kernel.so --target tx --runs 2500 --fail-fast");
    ended.exits(1).says("the reference (kernel.so) crashes");
}

#[test]
fn a_crash_in_a_chain_replays_from_genesis_and_leaves_no_folder() {
    let place = Place::with_faults("eighth-block").with_kernel(&[]);
    let ended = place.fuzz("--subject kernel.so --target chain --runs 3").exits(1);
    ended
        .says("crashes with SIGABRT in btck_chainstate_manager_process_block")
        .says("at step 8 from the genesis block");
    place.replay("--subject kernel.so").exits(1);
}

#[test]
fn what_a_kernel_prints_or_reads_disturbs_nothing() {
    let ended = Place::with_faults("noisy").with_kernel(&[]).fuzz(TX).exits(0);
    assert!(!ended.printed.contains("chatter"));
}

#[test]
fn a_hang_that_does_not_repeat_is_a_note() {
    let ended = Place::with_faults("slow-once").with_kernel(&[]).fuzz(&format!("{TX} --timeout 2"));
    ended.exits(0).says("this did not happen again");
}

/// Built without coverage, this kernel passes the same campaign.
#[test]
fn a_librarys_own_coverage_leads_to_a_fault_behind_four_conditions() {
    let place = Place::with_faults("ladder").with_kernel(&["-fsanitize-coverage=trace-pc"]);
    let ended = place.fuzz("--subject kernel.so --target tx --runs 100000 --fail-fast");
    ended.exits(1).says("edges of the subject's own coverage");
}

#[test]
fn a_crash_in_the_trial_of_a_signature_is_a_finding_and_no_reason_to_skip_the_function() {
    for (fault, target, function) in [
        ("needs-status", "script", "btck_script_pubkey_verify"),
        ("orphan", "chain", "btck_chainstate_manager_process_block_header"),
    ] {
        let place = Place::with_faults(fault).with_kernel(&[]);
        let ended = place.fuzz(&format!("--subject kernel.so --target {target} --runs 5000 --fail-fast"));
        ended.exits(1).says(&format!("crashes with SIGSEGV in {function}"));
    }
}

#[test]
fn a_block_handle_that_remembers_a_partial_check_is_found() {
    let ended = Place::with_faults("remembers").with_kernel(&[]).fuzz("--subject kernel.so --target block --runs 1000");
    ended.exits(1).says("whether an earlier check of a handle changes the verdict");
}

#[test]
fn a_function_under_an_unknown_signature_is_untested_and_no_difference() {
    let ended = Place::with_faults("signature").with_kernel(&[]).fuzz("--subject kernel.so --target chain --runs 30");
    ended.exits(0).says("btck_chainstate_manager_process_block_header: kernel.so has it under another signature");
}

#[test]
fn the_core_in_py_bitcoinkernel_runs_clean_under_its_earlier_signature() {
    let find = "import importlib.util; print(importlib.util.find_spec('pbk').submodule_search_locations[0])";
    let found = Command::new("python3").args(["-c", find]).output().unwrap();
    assert!(found.status.success(), "install requirements-dev.txt, as `make test` does");
    let library = format!("{}/_libs/libbitcoinkernel.so", String::from_utf8_lossy(&found.stdout).trim());
    let ended = Place::new().fuzz(&format!("--subject {library:?} --runs 6000")).exits(0);
    let ended = ended.says("12 functions that").says("btck_transaction_check").says("under an earlier signature");
    assert!(["tx", "script", "block", "chain"].iter().all(|target| ended.count(target, "executions") > 0));
}

#[test]
fn the_log_viewer_of_py_bitcoinkernel_parses_the_models_log() {
    let script = Path::new(ROOT).join("crates/fathomline/tests/fuzz/log_lines.py");
    let ended =
        Ended::from(Command::new("python3").arg(script).arg(built("libfathomline_kernel.so")).output().unwrap());
    ended.exits(0).says("log DEBUG Logger connected.");
}
