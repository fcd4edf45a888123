//! Proves and attacks systems of Kaspa SilverScript covenants. A proof comes from the solver, a finding from the engine.

mod audit;
mod claim;
mod config;
mod context;
mod demonstration;
mod describe;
mod examine;
mod explore;
mod finding;
mod grade;
mod init;
mod powers;
mod proof;
mod property;
mod reach;
mod report;
mod self_check;
mod system;
mod trace;
mod workers;

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use config::Config;
pub use fathomline_contract::Error;
use fathomline_contract::Result;
use fathomline_evidence::{Replayed, Report, Run};
use fathomline_smt::Solver;
use system::Sources;

fn solver(run: &Run) -> Result<Solver> {
    let (mut solver, run) = (Solver::find().map_err(|missing| Error(missing.to_string()))?, run.clone());
    solver.stop = Arc::new(move || run.out_of_time());
    solver.copies = std::env::var_os("FATHOMLINE_QUESTIONS").map(PathBuf::from);
    Ok(solver)
}

/// Audits a contract or a folder of them, under `config` or else the configuration beside it.
/// With `entries`, it asks only what concerns those entrypoints.
pub fn audit(subject: &Path, config: Option<&Path>, entries: &[String], run: &Run) -> Result<Report> {
    workers::with_deep_stack(|| {
        let config = Config::load(subject, config)?;
        let sources = Sources::read(subject, &config)?;
        audit::audit(&sources, &sources.parse()?, &config, entries, run)
    })
}

/// Writes a configuration for a contract or a folder, unless one is there, and gives its path.
pub fn init(subject: &Path, run: &Run) -> Result<PathBuf> {
    let path = Config::usual_path(subject);
    let cannot_write = |why: std::io::Error| Error(format!("cannot write {}: {why}", path.display()));
    if path.exists() {
        return Err(cannot_write(std::io::ErrorKind::AlreadyExists.into()));
    }
    let text = workers::with_deep_stack(|| {
        let config = Config::load(subject, None)?;
        let sources = Sources::read(subject, &config)?;
        init::configuration(&sources, &sources.parse()?, &config, run)
    })?;
    File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes())).map_err(cannot_write)?;
    Ok(path)
}

/// Runs a saved finding's transactions again, on its own contracts or on the file or folder at `mended`.
pub fn replay(demonstration: &serde_json::Value, mended: Option<&Path>) -> Result<Replayed> {
    let mended = mended.map(system::read_texts).transpose()?;
    workers::with_deep_stack(|| demonstration::replay(demonstration, mended.as_deref()))
}
