//! Puts single transactions and spends into a regtest chain, so that a node can judge them.

mod coins;
mod minable;
mod miner;
mod transaction;

pub use coins::CoinSupply;
pub(crate) use coins::{ANY_WITNESS, SMALL_COIN, block_on};
pub use minable::Minable;
pub(crate) use minable::{reachable_lock_time, reachable_sequence};
pub use miner::Miner;
pub use transaction::minable_transaction;
