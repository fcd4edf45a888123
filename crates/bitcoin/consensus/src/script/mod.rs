//! Scripts: their form, their interpreter, and what it takes to spend an output.

mod ecdsa;
mod flags;
mod form;
mod item;
mod locks;
mod machine;
pub mod opcode;
mod operations;
mod sighash;
mod signatures;
mod sigops;
mod spend;
mod step;
pub mod taproot;

pub use flags::Flags;
pub use form::{Instruction, Instructions, Script, WitnessProgram, push_data, push_number};
pub use item::Item;
pub use opcode::Opcode;
pub use sighash::{HashType, SighashCache, TaprootSigning, without_pushes_of};
pub use spend::{Spend, Spending};
pub use step::{Step, Version};

pub const MAX_ITEM_SIZE: usize = 520;
pub const MAX_STACK_SIZE: usize = 1000;
pub const MAX_OPERATIONS: i64 = 201;
pub const MAX_MULTISIG_KEYS: i64 = 20;
