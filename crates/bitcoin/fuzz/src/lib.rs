//! Differential fuzzing of Bitcoin kernels: campaigns, their findings, and the replay of those.

mod audit;
mod buckets;
mod campaign;
mod cause;
mod corpus;
mod coverage;
mod drawing;
mod engine;
mod error;
mod features;
mod finding;
mod flag_sets;
mod generators;
mod job;
mod kernels;
mod options;
mod peers;
mod queue;
mod reach;
mod replay;
mod report;
mod self_check;
mod shrink;
mod tally;
mod triage;

pub use audit::audit_rules;
pub use campaign::fuzz;
pub use error::Error;
pub use fathomline_cases::Target;
pub use fathomline_probe::{KernelSpec, Limits};
pub use options::{Broker, Options};
pub use peers::host_broker;
pub use replay::replay;
pub use self_check::self_check;

/// Call this first in `main`: kernels run in further copies of the same program, in which it does not return.
pub fn serve_if_worker() {
    fathomline_probe::serve_if_worker(coverage::collect);
}
