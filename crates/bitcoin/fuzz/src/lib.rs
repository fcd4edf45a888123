//! Differential fuzzing of Bitcoin kernels: campaigns, their findings, and the replay of those.

mod audit;
mod broker;
mod buckets;
mod campaign;
mod carrier;
mod cause;
mod corpus;
mod coverage;
mod demonstration;
mod describe;
mod drawing;
mod engine;
mod error;
mod example;
mod execution;
mod export;
mod features;
mod finding;
mod flag_sets;
mod generators;
mod inspect;
mod job;
mod kernels;
mod known;
mod model;
mod options;
mod peers;
mod queue;
mod rank;
mod reach;
mod reasons;
mod replay;
mod report;
mod saved_findings;
mod self_check;
mod severity;
mod shared;
mod shrink;
mod symptom;
mod tally;
mod triage;

pub use audit::audit_rules;
pub use broker::host_broker;
pub use campaign::fuzz;
pub use error::Error;
pub use export::{Blocks, Vectors, export};
pub use fathomline_cases::Target;
pub use fathomline_probe::{KernelSpec, Limits};
pub use inspect::{case_of, verdicts_in_chain};
pub use options::{Broker, Options};
pub use replay::replay;
pub use self_check::self_check;
pub use severity::Severity;

/// Call this first in `main`: kernels run in further copies of the same program, in which it does not return.
pub fn serve_if_worker() {
    fathomline_probe::serve_if_worker(coverage::collect);
}
