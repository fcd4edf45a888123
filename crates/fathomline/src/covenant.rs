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
  fathomline audit contracts/*.sil --time 300";

const INIT_EXAMPLES: &str = "\
Examples:
  fathomline init vault.sil";

/// Audit Kaspa covenants on the node's own script engine
#[derive(Args)]
#[command(after_help = AUDIT_EXAMPLES)]
pub struct Audit {
    /// SilverScript sources; several get a subfolder each in the output folder
    #[arg(required = true, value_name = "CONTRACT.sil", value_hint = ValueHint::FilePath)]
    contracts: Vec<PathBuf>,
    /// Parameters and claims [default: CONTRACT.toml beside the contract, if present]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    config: Option<PathBuf>,
}

/// Write a commented CONTRACT.toml to start from
#[derive(Args)]
#[command(after_help = INIT_EXAMPLES)]
pub struct Init {
    /// A SilverScript source
    #[arg(value_name = "CONTRACT.sil", value_hint = ValueHint::FilePath)]
    contract: PathBuf,
}

impl Audit {
    pub fn execute(&self, session: &Session) -> Result<Exit> {
        ensure!(
            self.config.is_none() || self.contracts.len() == 1,
            "--config describes one contract; with several, put each one's CONTRACT.toml beside it"
        );
        session.publish_each(&self.contracts, |contract, run| {
            Ok(fathomline_covenant::audit(contract, self.config.as_deref(), run)?)
        })
    }
}

impl Init {
    pub fn execute(&self, session: &Session) -> Result<Exit> {
        let path = fathomline_covenant::init(&self.contract)?.display().to_string();
        session
            .answer(&format!("wrote {}\n", inert(&path)), &serde_json::json!({ "schema": SCHEMA, "written": path }))?;
        Ok(Exit::Clean)
    }
}

pub fn replay(saved: &SavedFinding, contract: Option<&Path>) -> Result<Replayed> {
    Ok(fathomline_covenant::replay(&saved.finding.demonstration, contract)?)
}
