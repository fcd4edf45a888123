//! A small constraint solver over integers and byte strings. It only proposes cases: it knows no engine, and its
//! failure to find a case proves nothing.

mod arithmetic;
mod bytes;
mod condition;
mod ints;
mod knowledge;
mod linear;
mod search;
mod simplex;
mod store;
mod unify;

pub use bytes::{Algorithm, AtomId, Bytes, Hashed, Late, Piece, Source};
pub use condition::{Comparison, Condition, Demand, Relation};
pub use ints::{Ints, Stiffness, WIDE};
pub use knowledge::{Digest, Knowledge, Opening};
pub use linear::{Lin, Var};
pub use search::{Choices, Chooser, Effort, Flow, Progress, explore};
pub use store::{Signature, Store};

/// Why a path ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The constraints contradict each other.
    Impossible,
    /// The solver reached one of its limits, so the path may yet be possible.
    GaveUp,
    /// The script would abort here, and the caller asked to be told.
    Aborted,
}

pub type Solved<T = ()> = Result<T, Stop>;

pub fn possible(holds: bool) -> Solved {
    if holds { Ok(()) } else { Err(Stop::Impossible) }
}
