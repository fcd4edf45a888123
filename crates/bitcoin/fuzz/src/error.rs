//! Why a campaign or a replay could not run.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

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
