//! Differential fuzzing of Bitcoin kernels: campaigns, their findings, and the replay of those.

mod audit;
mod bench;
mod books;
mod campaign;
mod cause;
mod corpus;
mod coverage;
mod drawing;
mod engine;
mod finding;
mod flag_sets;
mod job;
mod lane;
mod ledger;
mod options;
mod peers;
mod reach;
mod replay;
mod report;
mod self_check;
mod shrink;
mod tally;
mod traits;
mod triage;

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

pub use audit::audit_rules;
pub use campaign::fuzz;
pub use fathomline_cases::Target;
pub use fathomline_probe::{KernelSpec, Limits};
pub use options::{Broker, Options};
pub use peers::host_broker;
pub use replay::replay;
pub use self_check::self_check;

/// Why a campaign or a replay could not run.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Probe(#[from] fathomline_probe::Error),
    #[error("cannot use {}: {cause}", path.display())]
    Input { path: PathBuf, cause: String },
    #[error("cannot {action} a broker at {address}: {cause}")]
    Broker { action: &'static str, address: SocketAddr, cause: io::Error },
    #[error("{0}")]
    Replay(String),
    #[error("LibAFL failed: {0}")]
    Engine(String),
}

/// Call this first in `main`: kernels run in further copies of the same program, in which it does not return.
pub fn serve_if_worker() {
    fathomline_probe::serve_if_worker(coverage::collect);
}
