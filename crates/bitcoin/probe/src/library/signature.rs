//! Functions whose signature has changed under the same name.

use std::mem;

use fathomline_interface::*;
use serde::{Deserialize, Serialize};

use super::handle::{CallError, Read, function_number};
use crate::progress;

pub const PROCESS_HEADER: &str = "btck_chainstate_manager_process_block_header";
pub const VERIFY_SCRIPT: &str = "btck_script_pubkey_verify";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum HeaderSignature {
    #[default]
    ReturnsState,
    /// It takes a state as a third argument, and returns an int.
    FillsState,
    Unknown,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signatures {
    pub process_header: HeaderSignature,
    pub verify_script_is_unknown: bool,
}

/// Calls the function with a state as its third argument, and gives the whole result register.
pub fn process_header_with_state(
    kernel: &Table,
    manager: *mut ChainstateManager,
    header: *const BlockHeader,
    state: *mut BlockValidationState,
) -> Read<usize> {
    type Either = unsafe extern "C" fn(*mut ChainstateManager, *const BlockHeader, *mut BlockValidationState) -> usize;
    let function = kernel.chainstate_manager_process_block_header.ok_or(CallError::Missing)?;
    progress::enter(const { function_number("chainstate_manager_process_block_header") });
    // SAFETY: the C calling conventions let a function ignore a further argument, and both results are in one register.
    Ok(unsafe { mem::transmute::<*const (), Either>(function as *const ())(manager, header, state) })
}
