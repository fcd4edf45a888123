//! Kernels in processes of their own.

mod adapter;
mod child;
mod limits;
mod node;
mod outcome;
mod rpc;
mod scratch;
mod serve;
mod usage;
mod worker;

pub use limits::Limits;
pub use outcome::{Ending, Failure, Outcome};
pub use serve::serve_if_worker;
pub use worker::Worker;
