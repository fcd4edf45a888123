//! Transactions, blocks and headers as `bitcoin-cli` prints them.

use anyhow::{Context, Result, bail, ensure};
use fathomline_consensus::pow::Bits;
use fathomline_consensus::transaction::{Draft, DraftInput, DraftOutput};
use fathomline_consensus::wire::Sink;
use fathomline_consensus::{Amount, BlockHash, Header, LockTime, OutPoint, Sequence, Txid};
use serde_json::Value;

use crate::explain::arguments::Kind;
use crate::explain::document::Document;

pub fn read(json: &Value) -> Result<Document> {
    if json.get("merkleroot").is_none() {
        ensure!(
            json.get("hex").or(json.get("vin")).is_some(),
            "this JSON holds no transaction, block, header, PSBT or finding"
        );
        return Ok(Document { spent: spent([json])?, ..Document::new(Kind::Transaction, transaction(json)?) });
    }
    let (mut bytes, height) =
        (header(json)?.to_bytes().to_vec(), json.get("height").map(|_| number(json, "height")).transpose()?);
    let Some(transactions) = json["tx"].as_array() else {
        return Ok(Document { height, ..Document::new(Kind::Header, bytes) });
    };
    if transactions.iter().any(Value::is_string) {
        bail!(
            "this block lists only its txids; `bitcoin-cli getblock HASH 3` prints the transactions and what they spend"
        );
    }
    bytes.put_size(transactions.len());
    for (position, tx) in transactions.iter().enumerate() {
        bytes.extend(transaction(tx).with_context(|| format!("in transaction {position}"))?);
    }
    Ok(Document { spent: spent(transactions)?, height, ..Document::new(Kind::Block, bytes) })
}

fn bytes(json: &Value, name: &str) -> Result<Vec<u8>> {
    json[name]
        .as_str()
        .and_then(|text| hex::decode(text).ok())
        .with_context(|| format!("\"{name}\" is absent, or not hex"))
}

/// In wire order.
fn hash(json: &Value, name: &str) -> Result<[u8; 32]> {
    let reversed: Vec<u8> = bytes(json, name)?.into_iter().rev().collect();
    reversed.try_into().ok().with_context(|| format!("\"{name}\" is not 32 bytes"))
}

/// Versions are printed with or without a sign.
fn number(json: &Value, name: &str) -> Result<u32> {
    let number = json[name].as_i64().filter(|number| (i64::from(i32::MIN)..=i64::from(u32::MAX)).contains(number));
    number.map(|number| number as u32).with_context(|| format!("\"{name}\" is absent, or no number of 32 bits"))
}

fn list<'a>(json: &'a Value, name: &str) -> Result<&'a [Value]> {
    json[name].as_array().map(Vec::as_slice).with_context(|| format!("\"{name}\" is absent, or no list"))
}

/// A double holds any amount within the supply to well under a satoshi.
fn output(json: &Value) -> Result<DraftOutput> {
    let coins = json["value"].as_f64().context("\"value\" is absent, or no number")?;
    Ok(DraftOutput {
        amount: Amount((coins * Amount::COIN.0 as f64).round() as i64),
        script: bytes(&json["scriptPubKey"], "hex")?,
    })
}

fn input(json: &Value) -> Result<DraftInput> {
    let (out_point, script) = match json.get("coinbase") {
        Some(_) => (OutPoint::NULL, bytes(json, "coinbase")?),
        None => (
            OutPoint { txid: Txid(hash(json, "txid")?), index: number(json, "vout")? },
            bytes(&json["scriptSig"], "hex")?,
        ),
    };
    let items = json["txinwitness"].as_array().into_iter().flatten().map(|item| hex::decode(item.as_str()?).ok());
    let witness = items.collect::<Option<_>>().context("a witness item is not hex")?;
    Ok(DraftInput { out_point, script, sequence: Sequence(number(json, "sequence")?), witness })
}

fn transaction(json: &Value) -> Result<Vec<u8>> {
    if json.get("hex").is_some() {
        return bytes(json, "hex");
    }
    let inputs = list(json, "vin")?.iter().map(input).collect::<Result<_>>()?;
    let outputs = list(json, "vout")?.iter().map(output).collect::<Result<_>>()?;
    Ok(Draft { version: number(json, "version")?, inputs, outputs, lock_time: LockTime(number(json, "locktime")?) }
        .encode())
}

fn spent<'a>(transactions: impl IntoIterator<Item = &'a Value>) -> Result<Option<Vec<DraftOutput>>> {
    let mut spent = Vec::new();
    for tx in transactions {
        let Some(inputs) = tx["vin"].as_array() else { return Ok(None) };
        for input in inputs.iter().filter(|input| input.get("coinbase").is_none()) {
            let Some(prevout) = input.get("prevout") else { return Ok(None) };
            spent.push(output(prevout).context("in a \"prevout\"")?);
        }
    }
    Ok(Some(spent))
}

fn header(json: &Value) -> Result<Header> {
    let previous = json.get("previousblockhash").map(|_| hash(json, "previousblockhash")).transpose()?;
    let bits = bytes(json, "bits")?.try_into().ok().context("\"bits\" is not 4 bytes")?;
    Ok(Header {
        version: number(json, "version")?.cast_signed(),
        previous: BlockHash(previous.unwrap_or_default()),
        merkle_root: hash(json, "merkleroot")?,
        time: number(json, "time")?,
        bits: Bits(u32::from_be_bytes(bits)),
        nonce: number(json, "nonce")?,
    })
}
