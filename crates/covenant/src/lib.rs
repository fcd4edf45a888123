//! Audits Kaspa SilverScript covenants on the node's script engine.
#![allow(non_upper_case_globals, reason = "opcodes are matched by the engine's own names")]

mod audit;
mod baseline;
mod chain;
mod claim;
mod config;
mod context;
mod contract;
mod demonstration;
mod deployment;
mod describe;
mod error;
mod examine;
mod founding;
mod grade;
mod oracle;
mod report;
mod self_check;
mod setup;
mod solve;
mod walk;
mod world;
#[doc(hidden)]
pub mod yardstick;

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fathomline_evidence::{Replayed, Report, Run};

use config::Config;
pub use error::Error;
use error::{Result, Text};

/// The compiler recurses once for each level of an expression.
const STACK: usize = 256 << 20;

fn on_workers<T: Send>(jobs: usize, job: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs).stack_size(STACK).build();
    pool.map_err(|why| Error(format!("cannot start {jobs} threads: {why}")))?.install(job)
}

/// Audits a contract, under `config` or else the configuration beside it.
pub fn audit(contract: &Path, config: Option<&Path>, run: &Run) -> Result<Report> {
    let source = Text::read(contract)?;
    on_workers(run.jobs, || audit::audit(&source, &Config::load(contract, config)?, run))
}

/// Writes a commented configuration beside a contract, unless one is there, and gives its path.
pub fn init(contract: &Path) -> Result<PathBuf> {
    let (source, path) = (Text::read(contract)?, contract.with_extension("toml"));
    let text = on_workers(1, || {
        let contract = contract::Contract::parse(&source)?;
        let slots = contract.parameters(&|_| None)?;
        let unset = vec![None; slots.len()];
        Ok(config::template(
            &contract,
            &deployment::Deployment::new(&contract, slots, unset, &[], Arc::new(chain::Keys::new(0)))?,
        ))
    })?;
    let written = File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes()));
    written.map_err(|why| Error(format!("cannot write {}: {why}", path.display())))?;
    Ok(path)
}

/// Runs a saved finding's transactions again, on its own contract or on the one at `contract`.
pub fn replay(demonstration: &serde_json::Value, contract: Option<&Path>) -> Result<Replayed> {
    let mended = contract.map(Text::read).transpose()?;
    on_workers(1, || demonstration::Demonstration::load(demonstration)?.replay(mended.as_ref()))
}
