//! `fathomline audit` and `fathomline init`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::{Args, ValueHint};
use fathomline_evidence::form::words::inert;
use fathomline_evidence::{Replayed, SCHEMA, SavedFinding};

use crate::exit::Exit;
use crate::session::Session;

const AUDIT_EXAMPLES: &str = "\
Examples:
  fathomline audit vault.sil
  fathomline audit vault.sil --config mainnet.toml
  fathomline audit vault.sil --entry withdraw
  fathomline audit contracts/
  fathomline audit contracts/*.sil --time 300";

const INIT_EXAMPLES: &str = "\
Examples:
  fathomline init vault.sil
  fathomline init contracts/";

/// Audit Kaspa covenants on the node's own script engine
#[derive(Args)]
#[command(after_help = AUDIT_EXAMPLES)]
pub struct Audit {
    /// SilverScript sources, or a folder of them as one system; several get a subfolder each in the output folder
    #[arg(required = true, value_name = "CONTRACT.sil|FOLDER", value_hint = ValueHint::AnyPath)]
    contracts: Vec<PathBuf>,
    /// Parameters and claims [default: CONTRACT.toml beside the contract, or FOLDER/fathomline.toml, if present]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    config: Option<PathBuf>,
    /// Ask only what concerns this entrypoint; may be repeated
    #[arg(long = "entry", value_name = "NAME")]
    entries: Vec<String>,
}

/// Write the powers and invariants that hold as a configuration, for you to correct
#[derive(Args)]
#[command(after_help = INIT_EXAMPLES)]
pub struct Init {
    /// A SilverScript source, or a folder of them
    #[arg(value_name = "CONTRACT.sil|FOLDER", value_hint = ValueHint::AnyPath)]
    contract: PathBuf,
}

impl Audit {
    pub fn execute(&self, session: &Session) -> Result<Exit> {
        ensure!(
            self.config.is_none() || self.contracts.len() == 1,
            "--config describes one contract; with several, put each one's CONTRACT.toml beside it"
        );
        session.publish_each(&self.contracts, |contract, run| {
            Ok(fathomline_audit::audit(contract, self.config.as_deref(), &self.entries, run)?)
        })
    }
}

impl Init {
    pub fn execute(&self, session: &Session) -> Result<Exit> {
        let path = fathomline_audit::init(&self.contract, &session.run)?.display().to_string();
        session
            .answer(&format!("wrote {}\n", inert(&path)), &serde_json::json!({ "schema": SCHEMA, "written": path }))?;
        Ok(Exit::Clean)
    }
}

pub fn replay(saved: &SavedFinding, contract: Option<&Path>) -> Result<Replayed> {
    Ok(fathomline_audit::replay(&saved.finding.demonstration, contract)?)
}
