//! Full nodes, through JSON-RPC. `node.py` serves Core's own validation; `make test-node` adds a real `bitcoind`.

use std::fs;

use crate::{Place, wait_until};

fn node(faults: &str) -> String {
    let arguments = "{datadir} {port} {user}:{password}";
    format!("--subject \"node:python3 $ROOT/crates/fathomline/tests/fuzz/node.py {arguments} {faults}\"")
}

fn bitcoind(more: &str) -> String {
    let program = std::env::var("BITCOIND").expect("BITCOIND names the program");
    let arguments = "-datadir={datadir} -rpcport={port} -rpcuser={user} -rpcpassword={password}";
    format!("--subject 'node:{program} -regtest -connect=0 -listen=0 -dnsseed=0 {arguments} {more}'")
}

#[test]
fn a_sound_node_is_clean_on_transactions_scripts_and_chains() {
    let ended = Place::new().fuzz(&format!("{} --runs 1200", node(""))).exits(0);
    assert!(["tx", "script", "chain"].iter().all(|target| ended.count(target, "valid") > 10), "{}", ended.printed);
}

#[test]
fn one_refused_spend_among_hundreds_is_found_with_the_nodes_reason_and_replays() {
    let (place, subject) = (Place::new(), node("refuses"));
    let ended = place.fuzz(&format!("{subject} --target script --runs 3000 --fail-fast")).exits(1);
    assert_eq!(ended.says("the subject's reason: unwelcome-script").severities(), ["split"]);
    place.replay(&subject).exits(1).says("the subject's tip");
    place.replay(&node("")).exits(0);
}

#[test]
fn a_node_that_crashes_or_hangs_on_a_block_is_a_split() {
    for (fault, words) in [("crashes", "SIGSEGV"), ("hangs", "with no answer after 2 s")] {
        let ended = Place::new().fuzz(&format!("{} --target chain --runs 5 --fail-fast --timeout 2", node(fault)));
        assert_eq!(ended.exits(1).says(words).severities(), ["split"]);
    }
}

#[test]
fn a_node_that_does_not_start_or_refuses_the_credentials_is_an_error_with_its_output() {
    let place = Place::new();
    place
        .fuzz("--subject 'node:echo no room in {datadir} for {port}; exit 4'")
        .exits(2)
        .says("exits with status 4")
        .says("| no room in");
    place.fuzz(&node("locked")).exits(2).says("refused the credentials").says("| listening");
}

#[test]
fn a_kill_leaves_no_node_and_no_folder() {
    let place = Place::new();
    let mut running =
        place.command(&format!("fathomline fuzz --jobs 1 --target chain {}", node("tells"))).spawn().unwrap();
    wait_until(|| place.path("pid").exists() && !place.files("fathomline-out/corpus/chain").is_empty());
    running.kill().and_then(|()| running.wait()).unwrap();
    let status = format!("/proc/{}/stat", fs::read_to_string(place.path("pid")).unwrap());
    wait_until(|| {
        place.files("scratch").is_empty() && fs::read_to_string(&status).ok().is_none_or(|it| it.contains(") Z"))
    });
}

#[test]
#[ignore = "it needs bitcoind, which `make test-node` builds"]
fn bitcoind_is_clean_and_keeps_every_rule_that_a_block_can_break() {
    let place = Place::new();
    place.fuzz(&format!("{} --runs 20000", bitcoind(""))).exits(0);
    let ended = place.run(&format!("fathomline rules --format json {}", bitcoind(""))).exits(0);
    let checks = ended.json["checks"].as_array().unwrap();
    assert!(
        checks.len() > 100 && checks.iter().all(|check| check["grade"] != "uncovered"),
        "{}",
        ended.json["verdict"]
    );
}

#[test]
#[ignore = "it needs bitcoind, which `make test-node` builds"]
fn bitcoind_without_a_soft_fork_splits_unless_it_is_said_to_lack_it() {
    let (place, subject) = (Place::new(), bitcoind("-testactivationheight=csv@1000000"));
    let ended =
        place.fuzz(&format!("{subject} --runs 6000")).exits(1).says("OP_CHECKSEQUENCEVERIFY").says("a relative lock");
    assert!(ended.severities().iter().all(|severity| *severity == "split"), "{}", ended.printed);
    place.replay(&subject).exits(1);
    place.replay(&bitcoind("")).exits(0);
    place.fuzz(&format!("{subject} --runs 6000 --lacks CHECKSEQUENCEVERIFY")).exits(0);
}
