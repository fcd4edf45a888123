//! Lets Fathomline compare the `bitcoin` crate with Bitcoin Core. The protocol is in docs/protocol.md.
//!
//! The crate parses and hashes, but does not validate, so most verdicts are left out.

use std::collections::HashMap;
use std::io;

use bitcoin::consensus::{Decodable, deserialize_partial, serialize};
use bitcoin::hex::{DisplayHex, FromHex};
use bitcoin::{Block, Transaction};

type Request<'a> = HashMap<&'a str, &'a str>;
type Answers = Vec<(&'static str, String)>;

fn main() -> io::Result<()> {
    for line in io::stdin().lines() {
        let line = line?;
        let (verb, pairs) = line.split_once(' ').unwrap_or((&line, ""));
        let request: Request = pairs.split(' ').filter_map(|pair| pair.split_once('=')).collect();
        let answers = match verb {
            "hello" => vec![("targets", "tx,block".into())],
            "tx" => parsed(&request, transaction),
            "block" => parsed(&request, |it| block(it, &request)),
            _ => {
                println!("abstain");
                continue;
            }
        };
        println!("ok {}", answers.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" "));
    }
    Ok(())
}

/// Bytes after the end are ignored, as the kernel interface ignores them.
fn parsed<T: Decodable>(request: &Request, read: impl Fn(&T) -> Answers) -> Answers {
    let bytes = Vec::from_hex(request["bytes"]).expect("Fathomline sends hex");
    match deserialize_partial(&bytes) {
        Ok((value, _)) => [vec![("parsed", "1".into())], read(&value)].concat(),
        Err(_) => vec![("parsed", "0".into())],
    }
}

fn transaction(tx: &Transaction) -> Answers {
    let (inputs, outputs) = (|| tx.input.iter(), || tx.output.iter());
    vec![
        ("bytes", strings([serialize(tx)])),
        ("txid", strings([serialize(&tx.compute_txid())])),
        ("locktime", numbers([tx.lock_time.to_consensus_u32()])),
        ("input-count", numbers([tx.input.len()])),
        ("output-count", numbers([tx.output.len()])),
        ("previous-txids", strings(inputs().map(|input| serialize(&input.previous_output.txid)))),
        ("previous-indexes", numbers(inputs().map(|input| input.previous_output.vout))),
        ("sequences", numbers(inputs().map(|input| input.sequence.0))),
        ("input-scripts", strings(inputs().map(|input| input.script_sig.as_bytes()))),
        ("witness-counts", numbers(inputs().map(|input| input.witness.len()))),
        ("witness-items", strings(inputs().flat_map(|input| &input.witness))),
        // The crate's amounts are unsigned, and the interface's are the same 64 bits with a sign.
        ("amounts", numbers(outputs().map(|output| output.value.to_sat() as i64))),
        ("output-scripts", strings(outputs().map(|output| output.script_pubkey.as_bytes()))),
    ]
}

fn block(block: &Block, request: &Request) -> Answers {
    let mut answers = vec![
        ("bytes", strings([serialize(block)])),
        ("hash", strings([serialize(&block.block_hash())])),
        ("header", strings([serialize(&block.header)])),
        ("transaction-count", numbers([block.txdata.len()])),
        ("txids", strings(block.txdata.iter().map(|tx| serialize(&tx.compute_txid())))),
    ];
    // These two checks can refuse a block. Passing them does not make it valid.
    let lacks_work = request["pow"] == "1" && block.header.validate_pow(block.header.target()).is_err();
    if lacks_work || (request["merkle"] == "1" && !block.check_merkle_root()) {
        answers.push(("valid", "0".into()));
    }
    answers
}

fn numbers(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|number| number.to_string()).collect::<Vec<_>>().join(",")
}

fn strings(items: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let text = |bytes: &[u8]| if bytes.is_empty() { "-".into() } else { bytes.to_lower_hex_string() };
    items.into_iter().map(|item| text(item.as_ref())).collect::<Vec<_>>().join(",")
}
