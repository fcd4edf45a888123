//! The model against other people's evidence, against Bitcoin Core, and against damage to its files.

mod bip341;
mod catalogue;
mod chains;
mod core_clients;
mod handles;
mod lives;
mod real_data;
mod retargeting;
mod script_vectors;
mod storage;
mod support;
mod tx_vectors;
mod vectors;
mod wire;
