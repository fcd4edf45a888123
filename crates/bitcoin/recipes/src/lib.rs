//! Typed recipes for transactions, scripts, blocks and chains. They know nothing of the engine that drives them.

mod blob;
pub mod block;
pub mod chain;
mod dates;
mod dice;
mod generator;
mod mined;
pub mod mining;
pub mod script;
mod shrink;
pub mod tx;

pub use fastrand::Rng;
pub use generator::{Generator, Regression};
