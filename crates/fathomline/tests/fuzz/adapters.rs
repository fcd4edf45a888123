//! Kernels that speak the line protocol.

use std::fs;

use crate::{Place, built};

/// A place with an adapter for these targets, which runs `reply` for each later request.
fn with_adapter(targets: &str, reply: &str) -> Place {
    let place = Place::new();
    let script = format!(
        "import os, sys\ninput()\nprint('starting up')\nprint('ok targets={targets}\\r', flush=True)\n\
         for line in sys.stdin:\n    {reply}\n    sys.stdout.flush()\n"
    );
    fs::write(place.path("adapter.py"), script).unwrap();
    place
}

const ADAPTER: &str = "--subject 'exec:python3 adapter.py'";

#[test]
fn the_bitcoin_crate_differs_from_core_in_parsing() {
    let subject = format!("--subject exec:{:?}", built("rust-bitcoin-adapter"));
    let ended = Place::new().fuzz(&format!("{subject} --target tx --runs 2000")).exits(1);
    assert!(ended.titles().contains(&"the subject cannot parse a transaction that the reference parses"));
    assert!(ended.titles().iter().all(|title| title.contains("parse")), "{}", ended.printed);
    ended.says("In the tx target, these answers: valid,");
}

#[test]
fn python_bitcoinlib_differs_from_core_on_each_target() {
    let place = Place::new();
    let subject = "--subject \"exec:python3 $ROOT/examples/adapters/python_bitcoinlib.py\"";
    let ended = place.fuzz(&format!("{subject} --target tx --runs 16 --timeout 60")).exits(1);
    ended.says("(wire-size-canonical)").says("(wire-witness-present)");
    place.replay(subject).exits(1);
    let deeper = place.fuzz(&format!("{subject} --target script --target block --runs 4000 --timeout 60")).exits(1);
    deeper
        .says("refuses a spend that the reference accepts")
        .says("accepts a block that the reference refuses (coinbase-");
}

#[test]
fn an_adapter_that_abstains_from_everything_makes_the_run_incomplete() {
    with_adapter("tx,chain", "print('abstain')")
        .fuzz(&format!("{ADAPTER} --runs 10"))
        .exits(3)
        .says("the run compared nothing");
}

#[test]
fn an_adapter_that_accepts_every_block_differs_on_a_chain() {
    let place = with_adapter("chain", "print('ok' if line.startswith('start') else 'ok accepted=1')");
    let ended = place.fuzz(&format!("{ADAPTER} --runs 100 --fail-fast")).exits(1);
    ended.says("the subject accepts a block or header that the reference refuses").says("from the genesis block");
    place.replay(ADAPTER).exits(1);
}

#[test]
fn spends_get_the_flags_that_an_adapter_takes() {
    let place = with_adapter("script", "print('ok parsed=1 valid=1' if ' flags=P2SH ' in line else 'abstain')");
    let ended = place.fuzz(&format!("{ADAPTER} --runs 300")).exits(1).says("with flags P2SH");
    let ended = ended.says("These script flags: DERSIG, NULLDUMMY,");
    assert!(!ended.printed.contains("a kernel gave none"), "{}", ended.printed);
}

#[test]
fn an_adapter_that_dies_is_a_finding_and_is_started_again() {
    let place = with_adapter("block", "os._exit(7) if 'pow=0' in line else print('abstain')");
    let ended = place.fuzz(&format!("{ADAPTER} --runs 2")).exits(1).says("exits with status 7");
    assert_eq!(ended.json["cases"], 2);
}

#[test]
fn a_reply_that_breaks_the_protocol_is_an_error_that_quotes_it() {
    for (reply, words) in [
        ("ok colour=red", "the tx target has no field `colour`"),
        ("ok txid=xyz", "`txid=xyz` should be hex"),
        ("ok valid=7", "`valid=7` should be 0 or 1"),
        ("abstain\\nabstain", "it replied twice"),
        ("banana", "with `banana`, but a reply starts with"),
    ] {
        let place = with_adapter("tx", &format!("os.write(1, b'{reply}\\n')"));
        place.fuzz(&format!("{ADAPTER} --runs 10 --timeout 2")).exits(2).says(words);
    }
}

#[test]
fn an_adapter_that_gives_no_verdict_makes_the_run_incomplete() {
    let place = with_adapter("script", "print('ok parsed=1')");
    place.fuzz(&format!("{ADAPTER} --runs 100")).exits(3).says("the run compared no verdict");
}

#[test]
fn an_adapters_reasons_join_and_part_findings() {
    // The reason goes by the version, which shrinking cannot change without losing the refusal.
    let reply = "v = line[9:17]; print(f'ok valid=0 reason=version {len(line)} is high' if v == 'ffffffff' else \
                 'ok reason=version is zero valid=0' if v == '00000000' else 'abstain')";
    let ended = with_adapter("tx", reply).fuzz(&format!("{ADAPTER} --runs 150")).exits(1);
    assert_eq!(ended.says("is high").says("the subject's reason: version is zero").titles().len(), 2);
}

#[test]
fn an_adapter_that_lacks_a_soft_fork_gets_no_case_with_it() {
    let place = with_adapter(
        "script lacks=witness",
        "sys.exit(1) if 'WITNESS' in line or 'TAPROOT' in line else print('ok parsed=1')",
    );
    place.fuzz(&format!("{ADAPTER} --runs 500")).exits(3).says("These script flags: WITNESS, TAPROOT");
}

#[test]
fn a_slow_adapter_gets_new_cases_on_every_target() {
    let reply = "__import__('time').sleep(0.05); print('ok' if line.startswith('start') else 'ok parsed=1')";
    let ended = with_adapter("tx,script,block,chain", reply).fuzz(&format!("{ADAPTER} --time 10"));
    for target in ["tx", "script", "block", "chain"] {
        assert!(ended.count(target, "executions") > ended.count(target, "regression_cases"), "{}", ended.printed);
    }
}

#[test]
fn the_time_limit_holds_while_an_adapter_hangs() {
    let ended = with_adapter("tx", "__import__('time').sleep(600)").fuzz(&format!("{ADAPTER} --time 1 --timeout 300"));
    assert!(ended.exits(3).says("may hang on it").json["seconds"].as_f64() < Some(10.0));
}

#[test]
fn the_javascript_adapter_gives_the_librarys_verdicts_and_reasons() {
    let subject = "--subject \"exec:node $ROOT/examples/adapters/bitcore-lib/adapter.js\"";
    // Against a model that lacks a rule, the library refuses and says why.
    let reference = "--reference model:drop=cltv-not-negative";
    let ended = Place::new().fuzz(&format!("{subject} {reference} --target script --runs 20 --timeout 60")).exits(1);
    assert_eq!(ended.says("the subject's reason: SCRIPT_ERR_NEGATIVE_LOCKTIME").count("script", "executions"), 20);
}
