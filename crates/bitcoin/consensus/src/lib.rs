//! A readable model of Bitcoin consensus. It is an instrument: nobody should run a node on it.
//!
//! Every refusal comes from one named [`Rule`], checked through a [`Rules`] value that may watch the check or
//! overrule it. With [`Plain`], a check is a bare comparison. The model reads no file and no clock.

#![forbid(unsafe_code)]

pub mod block;
pub mod chain;
pub mod hash;
pub mod params;
pub mod pow;
pub mod rules;
pub mod script;
pub mod transaction;
pub mod units;
pub mod wire;

pub use block::{Block, Header};
pub use hash::{BlockHash, Txid};
pub use params::{Network, Params};
pub use rules::{Check, Family, Field, Measure, Place, Plain, Quirk, Refusal, Rule, Rules, Verdict};
pub use script::{Flags, Opcode, Script};
pub use transaction::{Input, OutPoint, Output, Transaction, Witness};
pub use units::{Amount, Height, LockTime, Sequence, Time};
