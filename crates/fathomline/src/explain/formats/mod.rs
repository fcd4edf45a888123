//! Tells what an input is, and reads it. Only bytes that are meant as a transaction or a block can be refused.

mod block_file;
mod finding;
mod psbt;
mod rpc;

use anyhow::{Context, Result, bail, ensure};
use fathomline_consensus::Header;
use serde_json::Value;

use super::arguments::Kind;
use super::document::Document;
use super::guess;
use super::input::{Content, Input};

/// Only a block file holds several.
pub(super) fn read(input: Input, named: Option<Kind>) -> Result<Vec<Document>> {
    let name = input.name.clone();
    documents(input, named).with_context(|| format!("cannot explain {name}"))
}

fn documents(input: Input, named: Option<Kind>) -> Result<Vec<Document>> {
    let bytes = match input.content {
        Content::Json(json) => return from_json(&json, named),
        Content::Bytes(bytes) => bytes,
    };
    if bytes.starts_with(psbt::MAGIC) {
        return Ok(vec![psbt::read(&bytes).context("the PSBT is damaged")?]);
    } else if let Some(blocks) = block_file::read(&bytes, input.folder.as_deref())? {
        return Ok(blocks);
    }
    let Some(kind) = named.or_else(|| guess::kind(&bytes)) else {
        ensure!(
            bytes.len() != 32,
            "32 bytes are a txid or a block's hash; give the thing itself, as `bitcoin-cli getrawtransaction TXID 2` or `getblock HASH 3` prints it"
        );
        bail!(
            "it looks like no transaction, block, header, PSBT or block file; to read it as one of the first two anyway, give --as"
        );
    };
    ensure!(kind != Kind::Header || bytes.len() == Header::SIZE, "a header has {} bytes", Header::SIZE);
    Ok(vec![Document::new(kind, bytes)])
}

fn from_json(json: &Value, named: Option<Kind>) -> Result<Vec<Document>> {
    let text = json.as_str().or(json["psbt"].as_str());
    match (json.get("result"), text) {
        _ if json.get("format").is_some() => Ok(vec![finding::read(json)?]),
        (Some(Value::Null), _) => bail!("it is a reply with no result: {:.200}", json["error"].to_string()),
        (Some(result), _) => from_json(result, named),
        (None, Some(text)) => documents(Input::of_text(text)?, named),
        (None, None) => Ok(vec![rpc::read(json)?]),
    }
}
