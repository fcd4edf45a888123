//! The case in one of our own findings.

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::ValueEnum;
use fathomline_cases::{Case, Step};
use fathomline_consensus::block::Checks;
use fathomline_consensus::transaction::DraftOutput;
use fathomline_consensus::{Amount, Flags, Header};
use fathomline_evidence::{Instrument, SavedFinding};
use serde_json::Value;

use crate::explain::arguments::{Kind, Network};
use crate::explain::document::Document;

pub fn read(json: &Value) -> Result<Document> {
    let saved = SavedFinding::decode(json.to_string().as_bytes()).map_err(|cause| anyhow!("it {cause}"))?;
    ensure!(saved.instrument != Instrument::Audit, "it is a finding of an audit, and holds nothing of Bitcoin");
    let network = |network| {
        let named = Network::value_variants().iter().copied().find(|named| named.for_cases() == network);
        named.context("its block is on a custom signet, which is not supported").map(Some)
    };
    let case = fathomline_fuzz::case_of(&saved.finding)?;
    let verdict_in_chain = fathomline_fuzz::verdicts_in_chain(&case)?;
    Ok(match case {
        Case::Tx(bytes) => Document::new(Kind::Transaction, bytes.0),
        Case::Script(case) => {
            let spent = case
                .spent
                .into_iter()
                .map(|spent| DraftOutput { amount: Amount(spent.amount), script: spent.script.0 });
            let flags = Flags(case.flags & Flags::ALL.0);
            ensure!(flags.is_coherent(), "its flags have WITNESS without P2SH, so no script runs");
            let only_input = Some(case.input as usize);
            Document {
                spent: Some(spent.collect()),
                flags: Some(flags),
                only_input,
                ..Document::new(Kind::Transaction, case.tx.0)
            }
        }
        Case::Block(case) => {
            let checks = Checks { work: case.check_proof_of_work, merkle_root: case.check_merkle_root };
            Document {
                network: network(case.network)?,
                only_checks: Some(checks),
                ..Document::new(Kind::Block, case.block.0)
            }
        }
        Case::Chain(mut chain) => {
            let (kind, bytes) = match chain.steps.pop() {
                Some(Step::Block(bytes)) => (Kind::Block, bytes.0),
                Some(Step::Header(bytes)) if bytes.len() == Header::SIZE => (Kind::Header, bytes.0),
                _ => bail!("its header is made anew from the clock each time; `fathomline replay` runs it"),
            };
            Document {
                network: network(chain.start.unwrap_or_default())?,
                in_chain: verdict_in_chain,
                ..Document::new(kind, bytes)
            }
        }
    })
}
