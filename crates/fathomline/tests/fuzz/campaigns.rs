//! The model against Core, and what a campaign keeps.

use std::fs;

use crate::{Place, chain_data};

#[test]
fn the_model_agrees_with_core_on_100_000_transactions() {
    let ended = Place::new().fuzz("--target tx --runs 100000").exits(0);
    let [executions, parsed, valid] = ["executions", "parsed", "valid"].map(|what| ended.count("tx", what));
    assert_eq!((ended.json["cases"].as_u64(), executions), (Some(100_000), 100_000));
    assert!(10_000 < valid && valid < parsed && parsed < executions);
    assert!(ended.count("tx", "regression_cases") >= 30 && ended.count("tx", "corpus") > 50);
    assert!(!ended.json["untested"].to_string().contains("tx target"), "{}", ended.printed);
}

#[test]
fn the_model_agrees_with_core_on_scripts_blocks_and_chains() {
    let data = chain_data::folder().map(|data| format!("--chain-data {data:?}")).unwrap_or_default();
    for (target, runs) in [("script", 10_000), ("block", 3000), ("chain", 400)] {
        let ended = Place::new().fuzz(&format!("--target {target} --runs {runs} {data}")).exits(0);
        assert_eq!(ended.count(target, "executions"), runs);
        assert!((runs / 10..runs).contains(&ended.count(target, "valid")), "{}", ended.printed);
        assert!(!ended.json["untested"].to_string().contains("these answers"), "{}", ended.printed);
    }
}

#[test]
fn one_job_repeats_exactly_for_a_seed() {
    let outcome = || {
        let place = Place::new();
        let ended = place.fuzz("--subject model:drop=tx-input-not-null --runs 2500").exits(1);
        let folders = ["findings", "corpus/tx", "corpus/script", "corpus/block", "corpus/chain"];
        let files = folders.iter().flat_map(|folder| place.files(&format!("out/{folder}")));
        (ended.json["campaign"]["targets"].clone(), files.map(|file| fs::read(file).unwrap()).collect::<Vec<_>>())
    };
    assert!(outcome() == outcome());
}

#[test]
fn several_jobs_share_the_runs_exactly_and_a_few_runs_reach_every_target() {
    let ended = Place::new().run("fathomline fuzz --format json --jobs 2 --runs 101").exits(0);
    assert_eq!(ended.json["cases"], 101);
    assert!(["tx", "script", "block", "chain"].iter().all(|target| ended.count(target, "executions") > 0));
}

#[test]
fn a_stored_recipe_runs_again_and_a_damaged_one_is_left_alone() {
    let place = Place::with_faults("verdict").with_kernel(&[]);
    let options = "--subject kernel.so --target tx --runs 32";
    place.fuzz(options).exits(0);
    let place = Place::with_faults("verdict").with_kernel(&[]);
    fs::create_dir_all(place.path("out/corpus/tx")).unwrap();
    let damaged = place.path("out/corpus/tx/0.json");
    fs::write(&damaged, "{\"version\": 1, \"rec").unwrap();
    fs::write(place.path("out/corpus/tx/1.json"), r#"{"version": 1, "recipe": {"tx": {"lock_time": 500000000}}}"#)
        .unwrap();
    place.fuzz(options).exits(1).says("1 file of the corpus could not be read").says("0.json: EOF");
    assert_eq!(fs::read_to_string(damaged).unwrap(), "{\"version\": 1, \"rec");
}

#[test]
fn later_runs_keep_the_corpus_and_add_only_what_is_new() {
    let place = Place::new();
    let corpus_after = |seed| {
        place.run(&format!("fathomline fuzz --out out --target tx --runs 3000 --jobs 1 --seed {seed}")).exits(0);
        place.files("out/corpus/tx")
    };
    let (first, second) = (corpus_after(1), corpus_after(2));
    assert!(first.iter().all(|file| second.contains(file)) && second.len() < first.len() * 3 / 2);
}

#[test]
fn a_run_that_compares_nothing_is_incomplete() {
    Place::new().fuzz("--runs 0").exits(3).says("the run compared nothing");
}

#[test]
fn a_run_that_has_not_finished_its_regression_cases_is_incomplete() {
    Place::new().fuzz("--runs 20").exits(3).says("40 regression cases still to run");
}

#[test]
fn wrong_calls_exit_2_and_name_the_cause() {
    let place = Place::new();
    fs::write(place.path("empty.so"), "").unwrap();
    fs::write(place.path("other.c"), "int answer(void) { return 42; }").unwrap();
    place.run("cc -shared -o other.so other.c").exits(0);
    for (options, words) in [
        ("--subject absent.so", "absent.so cannot be used as a kernel: No such file"),
        ("--reference empty.so", "empty.so cannot be used as a kernel"),
        ("--subject other.so", "it exports no btck_* function"),
        ("--subject exec:", "a command must follow"),
        ("--subject exec:no-such-program", "exits with status 127"),
        ("--subject model:drop=nothing", "no rule `nothing`"),
        ("--subject node:bitcoind", "lacks {datadir}"),
        ("--lacks segwit2x", "the flags are"),
        ("--target mempool", "mempool"),
        ("--corpus empty.so", "cannot use empty.so"),
        ("--known empty.so", "cannot use empty.so: it is empty"),
        ("--chain-data absent", "absent"),
        ("--join elsewhere", "through a tunnel"),
    ] {
        place.fuzz(&format!("--runs 10 {options}")).exits(2).says(words);
    }
}
