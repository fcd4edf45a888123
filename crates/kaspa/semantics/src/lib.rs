//! What bytecode and the node's rules mean, as terms. Starts no process.
//!
//! Every transaction that the engine accepts meets the formula. What cannot be expressed is left free, and noted.
//! Under [`exact`], the formula leaves out the cases in which something is free, so that its models can be built.
#![allow(non_upper_case_globals, reason = "opcodes are matched by the engine's own names")]

mod bytes;
mod call;
mod hash;
mod layout;
mod lock;
mod machine;
mod realise;
mod signature;
mod theory;
mod transaction;

pub use bytes::{Bytes, LARGEST_NUMBER, Unknowns};
pub use call::{Call, Invocation};
pub use hash::Opening;
pub use layout::{Given, Layout, Spend};
pub use lock::{Coin, Lock, Script};
pub use machine::{Comparison, Condition, Pin, Run, run};
pub use realise::Realiser;
pub use signature::SignatureCheck;
pub use theory::{exact, left_free, scope};
pub use transaction::{Clock, FIRST_DATE, Family, Input, MOST_SOMPI, Output, Transaction};
