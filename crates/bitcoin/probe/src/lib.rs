//! Turns a case into observations of any Bitcoin kernel: built in, loaded, a command or a node.
//!
//! A [`Probe`] calls a kernel in this process. A [`Worker`] keeps it in another, under [`Limits`], so that a crash
//! or a hang is a [`Failure`] and not our end. Nothing here judges an answer or makes up a case.

mod abilities;
mod clock;
mod error;
mod fault;
mod field;
mod library;
mod observation;
mod process;
mod progress;
pub mod protocol;
mod spec;
mod trace;

pub use abilities::Abilities;
pub use error::Error;
pub use fault::Fault;
pub use field::{Field, Shape};
pub use library::Probe;
pub use observation::{Answers, Comparison, Detail, Difference, Observation, Value};
pub use process::{Ending, Failure, Limits, Outcome, Worker, serve_if_worker};
pub use spec::KernelSpec;
pub use trace::{MODEL_FEATURES, Trace};
