//! Why a kernel could not be asked. What it does once asked is an [`Outcome`](crate::Outcome).

use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{kernel} cannot be used as a kernel: {cause}")]
    NotAKernel { kernel: String, cause: String },
    #[error("{kernel} broke the line protocol: {cause}")]
    Protocol { kernel: String, cause: String },
    #[error("the scratch folder {} cannot be used: {cause}; free some space, or set TMPDIR", path.display())]
    Scratch { path: PathBuf, cause: io::Error },
    #[error("{kernel} refused one of the plain blocks that carry cases to it: {reason}")]
    PlainBlockRefused { kernel: String, reason: String },
    #[error("cannot run a worker process: {0}")]
    Process(io::Error),
    #[error("the run was interrupted")]
    Interrupted,
    #[error("{kernel} had not answered a case when the time ran out, and may hang on it")]
    Overdue { kernel: String },
}
