//! What an observer sees of a running script.

use super::{Instruction, Item, Script};

/// The dialect in which a script runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Version {
    Legacy,
    WitnessV0,
    Tapscript,
}

/// An instruction that is about to run, and the interpreter's state.
#[derive(Clone, Copy, Debug)]
pub struct Step<'a> {
    pub script: Script<'a>,
    pub version: Version,
    /// How many instructions came before it. At 0, a new script begins.
    pub position: u32,
    pub instruction: Instruction<'a>,
    /// False in a branch that is not taken.
    pub runs: bool,
    /// How many OP_IFs are open.
    pub depth: usize,
    /// The top of each stack comes last.
    pub stack: &'a [Item<'a>],
    pub alt_stack: &'a [Item<'a>],
}
