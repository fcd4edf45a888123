//! Audits Kaspa SilverScript covenants on the node's script engine.
#![allow(non_upper_case_globals, reason = "opcodes are matched by the engine's own names")]
#![allow(dead_code, unused_imports)]
mod audit;
mod baseline;
mod chain;
mod context;
mod contract;
mod deployment;
mod describe;
mod error;
mod founding;
mod grade;
mod oracle;
mod world;
mod setup;
mod solve;
mod walk;

use std::path::Path;

use fathomline_evidence::{Report, Run};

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
    on_workers(run.jobs, || audit::audit(&source, run))
}
