//! Concrete transactions, really signed, and what the node makes of them. Every verdict comes from here.
#![allow(non_upper_case_globals, reason = "opcodes are matched by the engine's own names")]

mod build;
mod derive;
mod engine;
mod hash;
mod keys;
mod node;
mod plan;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

pub use build::{Built, Ledger};
pub use derive::Unspent;
pub use engine::{Ruling, Trace};
use fathomline_contract::Program;
pub use hash::{Algorithm, RECENT_BLOCK_KEY};
pub use keys::{Key, Keys, is_public_key, verifies};
pub use node::view;
pub use plan::*;

/// The script engine that gives every verdict.
pub const ENGINE: &str = "kaspa-txscript 2.1.0";

/// The scripts and keys that a plan refers to.
#[derive(Clone)]
pub struct Chain {
    pub programs: Vec<Arc<Program>>,
    pub keys: Arc<Keys>,
    /// How many transactions the engine has judged, here and in every copy.
    pub cases: Arc<AtomicU64>,
}

/// The mainnet address of a script.
pub fn address(script: &[u8]) -> Option<String> {
    let locked = kaspa_txscript::pay_to_script_hash_script(script);
    kaspa_txscript::extract_script_pub_key_address(&locked, kaspa_addresses::Prefix::Mainnet).ok().map(String::from)
}

/// The key or the hash in an address.
pub fn address_payload(address: &str) -> Option<Vec<u8>> {
    kaspa_addresses::Address::try_from(address).ok().map(|address| address.payload.to_vec())
}
