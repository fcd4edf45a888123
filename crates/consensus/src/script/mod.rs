//! Scripts: their form, their interpreter, and what it takes to spend an output.

mod form;
mod item;
pub mod opcode;
mod step;

pub use form::{Instruction, Instructions, Script, WitnessProgram, push_data, push_number};
pub use item::Item;
pub use opcode::Opcode;
pub use step::{Step, Version};
