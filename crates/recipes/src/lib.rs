//! Typed recipes for transactions, scripts, blocks and chains. They know nothing of the engine that drives them.

mod blob;
mod cookbook;
mod dice;
mod shrink;
pub mod tx;

pub use cookbook::Cookbook;
pub use fastrand::Rng;
