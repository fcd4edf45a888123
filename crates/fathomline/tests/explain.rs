//! `fathomline explain`, through the real program.

#![cfg(feature = "bitcoin")]

#[path = "support/chain_data.rs"]
mod chain_data;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use fathomline_consensus::block::merkle_root;
use fathomline_consensus::hash::{hash160, sha256};
use fathomline_consensus::transaction::{Draft, DraftInput, DraftOutput};
use fathomline_consensus::wire::Sink;
use fathomline_consensus::{Amount, Block, Header, LockTime, Network, OutPoint, Params};
use serde_json::{Value, json};

/// The exit status, and standard output followed by standard error.
fn explain(arguments: &[&str]) -> (i32, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_fathomline")).arg("explain").args(arguments).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn explain_json(arguments: &[&str]) -> Value {
    let (status, printed) = explain(&[arguments, &["--format", "json"]].concat());
    let answer: Value = serde_json::from_str(&printed).expect(&printed);
    assert_eq!((status, &answer["agree"]), (i32::from(!answer["refusal"].is_null()), &json!(true)));
    answer
}

fn with_file<T>(content: impl AsRef<[u8]>, run: impl FnOnce(&str) -> T) -> T {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, content).unwrap();
    run(file.path().to_str().unwrap())
}

fn real_blocks() -> Option<PathBuf> {
    Some(chain_data::folder()?.join("blocks"))
}

/// A regtest block that states height 200 and claims `reward`.
fn block_of(reward: i64, transactions: &[&Draft]) -> String {
    let mut coinbase = payment(&[2, 200, 0], &[]);
    (coinbase.inputs[0].out_point, coinbase.outputs[0].amount) = (OutPoint::NULL, Amount(reward));
    let all: Vec<_> = [&coinbase].iter().chain(transactions).map(|tx| tx.build().unwrap()).collect();
    let merkle_root = merkle_root(all.iter().map(|tx| tx.txid().0));
    let template = Header { version: 4, merkle_root, ..*Params::of(Network::Regtest).genesis().header() };
    let mut headers = (0..).map(|nonce| Header { nonce, ..template });
    let header = headers.find(|header| header.bits.decode().0.is_met_by(header.hash())).unwrap();
    hex::encode(Block::assemble(&header, &all).unwrap().bytes())
}

fn payment(input_script: &[u8], witness: &[&[u8]]) -> Draft {
    let witness = witness.iter().map(|item| item.to_vec()).collect();
    let input = DraftInput { script: input_script.into(), witness, ..DraftInput::default() };
    let output = DraftOutput { amount: Amount(900), script: vec![0x51] };
    Draft { version: 2, inputs: vec![input], outputs: vec![output], ..Draft::default() }
}

fn hex_of(tx: &Draft) -> String {
    hex::encode(tx.encode())
}

#[test]
fn a_transaction_one_byte_too_large_is_refused_by_one_byte() {
    let of_size = |size: usize| {
        let mut tx = payment(&[], &[]);
        tx.outputs[0].script = vec![0; size - 64];
        with_file(tx.encode(), |file| explain_json(&[file]))
    };
    assert_eq!(of_size(1_000_000)["outcome"], "clean");
    let answer = of_size(1_000_001);
    let found = ["rule", "value", "limit", "by"].map(|field| answer["refusal"][field].clone());
    assert_eq!(json!(found), json!(["tx-fits-in-block", 1_000_001, 1_000_000, 1]));
    assert_eq!(answer["stages"][1], json!({ "name": "checks", "model": false, "core": false }));
}

#[test]
fn hex_as_people_save_it_gives_the_same_answer_as_raw_bytes() {
    let tx = payment(&[], &[]);
    let expected = with_file(tx.encode(), |file| explain(&[file]));
    assert!(expected.0 == 0 && expected.1.contains("give the spent outputs with --spent"), "{}", expected.1);
    assert_eq!(explain(&[&hex_of(&tx)]), expected);
    let (start, end) = (hex_of(&tx)[..41].to_uppercase(), hex_of(&tx)[41..].to_uppercase());
    assert_eq!(with_file(format!("\u{feff}\r\n0x{start}\r\n{end}\r\n\r\n"), |file| explain(&[file])), expected);
    let wide: Vec<u8> = format!("\u{feff}{}\r\n", hex_of(&tx)).encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(with_file(wide, |file| explain(&[file])), expected);
}

#[test]
fn a_trace_shows_each_script_and_the_step_that_stops_it() {
    let redeem = [0x00, 0x63, 0x6a, 0x68, 0x52, 0x93, 0x55, 0x88, 0x51];
    let spent = format!("1000:a914{}87", hex::encode(hash160(&redeem)));
    let tx = |operand| hex_of(&payment(&[&[operand, 9][..], &redeem].concat(), &[]));
    assert_eq!(explain_json(&[&tx(0x53), "--spent", &spent])["outcome"], "clean");
    assert_eq!(explain_json(&[&tx(0x54), "--spent", &spent, "--flags", "none"])["outcome"], "clean");
    assert_eq!(explain_json(&[&tx(0x54), "--spent", &spent])["refusal"]["step"]["stack_top"], json!(["06", "05"]));

    let (status, printed) = explain(&[&tx(0x54), "--spent", &spent, "--trace"]);
    let printed = printed.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_eq!(status, 1);
    for part in [
        "input script 0 OP_4 [04]",
        "output script 0 OP_HASH160",
        "2 OP_RETURN skipped",
        "5 OP_ADD [06]",
        "7 OP_EQUALVERIFY stops here",
        "refused by equal-verify-true",
        "redeem script, instruction 7: OP_EQUALVERIFY",
        "scripts refused refused",
    ] {
        assert!(printed.contains(part), "no {part:?} in {printed}");
    }
}

#[test]
fn a_witness_item_of_521_bytes_and_an_overspend_are_measured() {
    let spent = |amount| format!("{amount}:0020{}", hex::encode(sha256(&[0x61])));
    let refusal =
        |item: &[u8], amount| explain_json(&[&hex_of(&payment(&[], &[item, &[0x61]])), "--spent", &spent(amount)]);
    let [size, amount] = [refusal(&[1; 521], 900), refusal(&[1; 520], 890)].map(|answer| answer["refusal"].clone());
    assert_eq!(
        json!([size["rule"], size["by"], size["input"], size["step"]]),
        json!(["witness-item-size", 1, 0, null])
    );
    assert_eq!(json!([amount["rule"], amount["by"]]), json!(["inputs-cover-outputs", 10]));
}

#[test]
fn blocks_are_told_from_transactions_even_when_damaged() {
    for (network, name) in [(Network::Mainnet, "mainnet"), (Network::Signet, "signet"), (Network::Regtest, "regtest")] {
        let answer = explain_json(&[&hex::encode(Params::of(network).genesis().bytes())]);
        assert_eq!(json!([answer["kind"], answer["network"], answer["outcome"]]), json!(["block", name, "clean"]));
    }
    let mut block = Params::of(Network::Mainnet).genesis().bytes().to_vec();
    let rule_for = |bytes: &[u8], more: &[&str]| {
        explain_json(&[&[&*hex::encode(bytes)], more].concat())["refusal"]["rule"].clone()
    };
    assert_eq!(rule_for(&block, &["--height", "210000"]), "coinbase-within-reward");
    assert_eq!(rule_for(&block[..200], &[]), "wire-complete");
    block[200] ^= 1;
    assert_eq!(rule_for(&block, &[]), "block-merkle-root");
}

#[test]
fn a_real_block_passes_with_its_spent_outputs_and_a_changed_one_is_found() {
    let Some(blocks) = real_blocks() else { return };
    let mut spent = fs::read(blocks.join("mainnet-866342.spent")).unwrap();
    let block = blocks.join("mainnet-866342.raw");
    let run = |spent: &[u8]| with_file(spent, |spent| explain_json(&[block.to_str().unwrap(), "--spent", spent]));
    let answer = run(&spent);
    assert_eq!((&answer["outcome"], answer["stages"].as_array().unwrap().len()), (&json!("clean"), 5));
    spent[20] ^= 1;
    let refusal = &run(&spent)["refusal"];
    assert_eq!(json!([refusal["transaction"], refusal["input"]]), json!([1, 0]));
}

#[test]
fn a_block_is_held_to_the_height_that_it_states_and_to_its_own_order() {
    let rule_for = |arguments: &[&str]| explain_json(arguments)["refusal"]["rule"].clone();
    assert_eq!(rule_for(&[&block_of(2_500_000_000, &[])]), Value::Null);
    assert_eq!(rule_for(&[&block_of(2_500_000_001, &[])]), "coinbase-within-reward");
    assert_eq!(rule_for(&[&block_of(0, &[]), "--height", "201"]), "coinbase-states-height");

    let (parent, rival, mut child) = (payment(&[], &[]), payment(&[0x51], &[]), payment(&[], &[]));
    child.inputs[0].out_point.txid = *parent.build().unwrap().txid();
    assert_eq!(rule_for(&[&block_of(0, &[&parent, &child])]), Value::Null);
    assert_eq!(rule_for(&[&block_of(0, &[&child, &parent])]), "input-unspent");
    assert_eq!(rule_for(&[&block_of(0, &[&parent, &rival])]), "input-unspent");

    let locked = Draft { lock_time: LockTime(200), ..parent };
    assert_eq!(rule_for(&[&block_of(0, &[&locked])]), "tx-final-by-height");
    assert_eq!(rule_for(&[&hex_of(&locked), "--height", "200"]), "tx-final-by-height");
    assert_eq!(rule_for(&[&hex_of(&locked), "--height", "201"]), Value::Null);
}

#[test]
fn real_blocks_are_placed_in_their_network_and_era() {
    let Some(blocks) = real_blocks() else { return };
    for (network, height) in [("mainnet", 227_835), ("mainnet", 227_836), ("mainnet", 413_567), ("testnet3", 928_828)] {
        let answer = explain_json(&[blocks.join(format!("{network}-{height}.raw")).to_str().unwrap()]);
        let vouched_for = (height > 227_931).then_some(height);
        assert_eq!(
            json!([answer["network"], answer["height"], answer["outcome"]]),
            json!([network, vouched_for, "clean"])
        );
    }
}

#[test]
fn bad_input_is_named_with_its_cause() {
    let tx = hex_of(&payment(&[], &[]));
    let fails = |arguments: &[&str], cause: &str| {
        let (status, printed) = explain(arguments);
        assert!(status == 2 && printed.contains(cause), "{arguments:?}: {status}, {printed}");
    };
    fails(&["missing.hex"], "missing.hex is neither a file nor hex");
    fails(&[&tx[1..]], "the number of hex digits is odd");
    with_file("\n", |file| fails(&[file], &format!("{file} is empty")));
    with_file("{\"hex\": 1}", |file| fails(&[file], &format!("{file}: \"hex\" is absent, or not hex")));
    with_file("{\"hex\": ", |file| fails(&[file], &format!("{file}: its JSON is damaged")));
    with_file("{}", |file| fails(&[file], "holds no transaction, block, header, PSBT or finding"));
    fails(&[&"01000000".repeat(8)], "32 bytes are a txid");
    fails(&[&"c0ffee".repeat(30)], "looks like no transaction");
    fails(&["cHNidP8BAA=="], "the PSBT is damaged");
    fails(&[&tx, "--trace"], "a trace needs the spent outputs");
    fails(&[&tx, "--spent", "1:51", "--spent", "1:51"], "2 outputs for 1 input");
    fails(&[&tx, "--spent", "0.5:51"], "whole number of satoshis");
    fails(&[&tx, "--spent", "51"], "write SATOSHIS:HEX");
    fails(&[&tx, "--spent", "1000:51", "--input", "1"], "the transaction has 1 input");
    fails(&[&tx, "--flags", "witness"], "WITNESS needs P2SH");
}

/// A PSBT of version 0 for this one-input transaction, which spends 1,000 satoshis locked by `OP_2 OP_EQUAL`.
fn psbt(tx: &Draft, final_script: Option<&[u8]>) -> Vec<u8> {
    let mut bytes = b"psbt\xff".to_vec();
    bytes.put_sized(&[0]).put_sized(&tx.encode()).put(&[0]);
    bytes.put_sized(&[1]).put_sized(&[&1000_i64.to_le_bytes()[..], &[2, 0x52, 0x87]].concat());
    if let Some(script) = final_script {
        bytes.put_sized(&[7]).put_sized(script);
    }
    bytes.put(&[0, 0]);
    bytes
}

#[test]
fn a_psbt_is_read_with_its_spent_outputs_and_runs_its_scripts_once_it_is_finalized() {
    let tx = payment(&[], &[]);
    let answer = |script| with_file(BASE64_STANDARD.encode(psbt(&tx, script)) + "\r\n", |file| explain_json(&[file]));
    assert_eq!(answer(Some(&[0x52]))["stages"][2], json!({ "name": "scripts", "model": true, "core": true }));
    assert_eq!(answer(Some(&[0x53]))["refusal"]["rule"], "script-ends-true");
    assert!(answer(None)["outcome"] == "clean" && answer(None)["untested"].to_string().contains("not finalized"));
    assert_eq!(with_file(psbt(&tx, None), |file| explain_json(&[file])), answer(None));

    let mut second = b"psbt\xff".to_vec();
    let maps: [&[(u8, &[u8])]; 3] = [
        &[(2, &[2, 0, 0, 0]), (4, &[1]), (5, &[1]), (0xfb, &[2, 0, 0, 0])],
        &[(0x0e, &[0; 32]), (0x0f, &[0; 4]), (0x10, &[0; 4])],
        &[(3, &900_i64.to_le_bytes()), (4, &[0x51])],
    ];
    for map in maps {
        map.iter().for_each(|(kind, value)| _ = second.put_sized(&[*kind]).put_sized(value));
        second.push(0);
    }
    assert_eq!(explain_json(&[&hex::encode(second)])["id"], answer(None)["id"]);
}

#[test]
fn json_from_bitcoin_cli_is_read_with_its_spent_outputs() {
    let printed = |value: f64| {
        let prevout = json!({ "value": value, "scriptPubKey": { "hex": "5287" } });
        let input = json!({ "txid": "00".repeat(32), "vout": 0, "scriptSig": { "hex": "52" }, "sequence": 0, "prevout": prevout });
        let output = json!({ "value": 0.000009, "scriptPubKey": { "hex": "51" } });
        json!({ "version": 2, "locktime": 0, "vin": [input], "vout": [output] })
    };
    let answer = |json: Value| with_file(format!("\u{feff}{json:#}"), |file| explain_json(&[file]));
    assert_eq!(answer(printed(0.000009))["id"], explain_json(&[&hex_of(&payment(&[0x52], &[]))])["id"]);
    assert_eq!(answer(printed(0.000009))["outcome"], "clean");
    assert_eq!(answer(json!({ "result": printed(0.00000899), "error": null }))["refusal"]["by"], 1);
}

#[test]
fn a_header_is_held_to_its_proof_of_work() {
    let mut header = *Params::of(Network::Mainnet).genesis().header();
    let answer = explain_json(&[&hex::encode(header.to_bytes())]);
    assert_eq!(json!([answer["kind"], answer["network"], answer["outcome"]]), json!(["header", "mainnet", "clean"]));
    header.nonce += 1;
    assert_eq!(explain_json(&[&hex::encode(header.to_bytes())])["refusal"]["rule"], "pow-hash-meets-target");
}

#[test]
fn a_block_file_is_explained_up_to_its_first_refused_block_masked_or_not() {
    let mut stored = Vec::new();
    for reward in [0, 1, 2_500_000_001, 2] {
        let block = hex::decode(block_of(reward, &[])).unwrap();
        stored.put(&Params::of(Network::Regtest).magic).put_u32(block.len() as u32).put(&block);
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("blk00000.dat");
    let file = path.to_str().unwrap();
    for key in [[0; 8], [1, 2, 3, 4, 5, 6, 7, 8]] {
        let masked = stored.iter().zip(key.iter().cycle()).map(|(byte, mask)| byte ^ mask);
        fs::write(&path, masked.chain([0; 100]).collect::<Vec<u8>>()).unwrap();
        fs::write(folder.path().join("xor.dat"), key).unwrap();
        let answer = explain_json(&[file]);
        assert_eq!(
            json!([answer["refusal"]["rule"], answer["in_file"]["block"]]),
            json!(["coinbase-within-reward", 2])
        );
        assert_eq!(explain_json(&[file, "--block", "3"])["outcome"], "clean");
    }
    let (status, printed) = with_file(&stored[..stored.len() - 1], |file| explain(&[file]));
    assert!(status == 2 && printed.contains("ends within its block 3"), "{printed}");
}

#[test]
fn a_finding_of_each_target_is_explained_by_the_rule_in_its_title() {
    for target in ["tx", "script", "block", "chain"] {
        let file = format!("{}/../bitcoin/fuzz/tests/findings/{target}.json", env!("CARGO_MANIFEST_DIR"));
        let saved: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
        let rule = &saved["demonstration"]["cause"]["symptom"]["difference"]["rule"];
        assert!(rule.is_string() && explain_json(&[&file])["refusal"]["rule"] == *rule, "{target}");
    }
}
