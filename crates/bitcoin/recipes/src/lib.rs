//! Typed recipes for transactions, scripts, blocks and chains. They know nothing of the engine that drives them.

mod blob;
pub mod block;
pub mod chain;
mod cookbook;
mod dice;
mod mined;
pub mod script;
mod shrink;
pub mod tx;

pub use cookbook::Cookbook;
pub use fastrand::Rng;
