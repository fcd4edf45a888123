//! `fathomline fuzz` and `fathomline rules`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::{Args, ValueHint};
use fathomline_evidence::{Replayed, SavedFinding};

use crate::exit::Exit;
use crate::session::Session;

const FUZZ_EXAMPLES: &str = "\
Examples:
  fathomline fuzz --target tx --runs 100000
  fathomline fuzz --subject ./libkernel.so --time 600
  fathomline fuzz --subject 'exec:python3 adapter.py' --fail-fast";

const RULES_EXAMPLES: &str = "\
Examples:
  fathomline rules
  fathomline rules --subject ./libkernel.so";

/// Find where a Bitcoin implementation differs from Bitcoin Core
#[derive(Args)]
#[command(after_help = FUZZ_EXAMPLES)]
pub struct Fuzz {
    /// The kernel under test: core, model, a shared library, or exec:COMMAND
    #[arg(long, value_name = "KERNEL", default_value = "model")]
    subject: String,
    /// The kernel to compare it with
    #[arg(long, value_name = "KERNEL", default_value = "core")]
    reference: String,
    /// What to compare; may be repeated [default: all four]
    #[arg(long, value_parser = ["tx", "script", "block", "chain"])]
    target: Vec<String>,
    /// Stop after this many cases over all targets [default: stop after 60 seconds]
    #[arg(long, value_name = "N")]
    runs: Option<u64>,
    /// Where cases are kept between runs [default: OUT/corpus]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    corpus: Option<PathBuf>,
    /// Real headers and blocks, for the rules of the public networks
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    chain_data: Option<PathBuf>,
    /// Stop at the first difference
    #[arg(long)]
    fail_fast: bool,
}

/// Measure each consensus rule's boundary on a Bitcoin implementation
#[derive(Args)]
#[command(after_help = RULES_EXAMPLES)]
pub struct Rules {
    /// The kernel under test: core, model, a shared library, or exec:COMMAND
    #[arg(long, value_name = "KERNEL", default_value = "core")]
    subject: String,
    /// Real headers and blocks, for the rules of the public networks
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    chain_data: Option<PathBuf>,
}

impl Fuzz {
    pub fn execute(&self, session: &Session) -> Result<Exit> {
        session.folder()?;
        bail!("cannot fuzz {} yet", self.subject)
    }
}

impl Rules {
    pub fn execute(&self, session: &Session) -> Result<Exit> {
        session.folder()?;
        bail!("cannot measure {} yet", self.subject)
    }
}

pub fn replay(_: &SavedFinding, _subject: Option<&str>, _reference: Option<&str>, _: &Session) -> Result<Replayed> {
    bail!("differences cannot be replayed yet")
}
