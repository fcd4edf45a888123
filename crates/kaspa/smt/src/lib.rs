//! Terms over integers and truth values, and a solver for them in a child process. Knows no chain.
//!
//! Terms live in an arena that belongs to the thread, so that formulas can be written with operators.
//! [`scope`] gives a job an arena of its own, and no term may outlive it.

mod arena;
mod arithmetic;
mod logic;
mod model;
mod print;
mod process;
mod products;
mod range;
mod session;

pub use arena::{Term, scope};
pub use dashu_int::{IBig, UBig};
pub use logic::{all, any};
pub use model::Model;
pub use process::{HUNG, Missing, Solver};
pub use range::Range;
pub use session::{Answer, NONLINEAR, Session, effort};
