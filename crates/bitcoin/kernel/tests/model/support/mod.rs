//! A client of the C interface and a miner, for the tests and the benchmark.

#![allow(dead_code, unused_imports, reason = "the tests and the benchmark each use a part")]

pub mod data;
mod kernel;
mod manager;
pub mod miner;

pub use kernel::{Kernel, bytes_of, call};
pub use manager::{Manager, Setup};
