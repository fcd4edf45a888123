//! Typed recipes for transactions, scripts, blocks and chains. They know nothing of the engine that drives them.

mod cookbook;

pub use cookbook::Cookbook;
pub use fastrand::Rng;
