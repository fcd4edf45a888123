//! Concrete transactions, really signed, and what the node makes of them. Every verdict comes from here.

mod build;
mod engine;
mod keys;
mod node;
mod plan;
mod transplant;
mod twin;

pub use build::{Built, Ledger};
pub use engine::{Ruling, Trace, evaluate, judge, judge_last, judge_strictly, trace};
pub use keys::{Keys, STRANGER, role_name};
pub use node::{SMALLEST_OUTPUT, view};
pub use plan::{Argument, Binding, Coin, Input, Lock, Origin, Output, Plan, Signing, Step};

/// The script engine that gives every verdict.
pub const ENGINE: &str = "kaspa-txscript 2.1.0";
