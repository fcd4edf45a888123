//! The calls that tell which signature a library has. One may crash, so only a worker makes them.

use std::{mem, ptr};

use fathomline_interface::*;

use super::chain::{Node, parse_header};
use super::handle::{CallError, Read, function_number};
use super::signature::{HeaderSignature, process_header_with_state};
use super::{block, script, tx};
use crate::{clock, progress};

const AFTER_GENESIS: u32 = 1_300_000_000;

/// Submits a header with no parent, whose refusal shows in a state. A kernel may fail on that one, so a valid one follows.
pub fn try_process_header(kernel: &Table, node: &Node) -> Read<HeaderSignature> {
    let valid = clock::on_regtest_genesis(AFTER_GENESIS, 0);
    let mut orphan = valid;
    orphan[4] ^= 1;
    for header in [orphan, valid] {
        let (header, state) = (parse_header(kernel, &header)?, block::new_state(kernel)?);
        let returned = process_header_with_state(kernel, node.manager(), header.get(), state.get())?;
        let is_status = (-1..=1).contains(&(returned as i32));
        if block::mode(kernel, state.get())? != ValidationMode::VALID {
            return Ok(HeaderSignature::FillsState);
        } else if !is_status {
            return Ok(HeaderSignature::ReturnsState);
        }
    }
    Ok(HeaderSignature::Unknown)
}

/// Before precomputed data, the function took the spent outputs and their number, so that its status came eighth.
pub fn try_verify_script(kernel: &Table) -> Read<bool> {
    type Either = unsafe extern "C" fn(
        *const ScriptPubkey,
        i64,
        *const Transaction,
        *const c_void,
        usize,
        usize,
        usize,
        *mut ScriptVerifyStatus,
    ) -> c_int;
    let function = kernel.script_pubkey_verify.ok_or(CallError::Missing)?;
    let (script, tx) = (script::script(kernel, &[0x51])?, tx::parse(kernel, &tx::VALID)?);
    let untouched = ScriptVerifyStatus(0xff);
    let mut eighth = untouched;
    progress::enter(const { function_number("script_pubkey_verify") });
    // SAFETY: under both signatures this verifies input 0 with no flags and no spent outputs. Ours allows a null status.
    unsafe {
        let either = mem::transmute::<*const (), Either>(function as *const ());
        either(script.get(), 0, tx.get(), ptr::null(), 0, 0, 0, &raw mut eighth);
    }
    Ok(eighth != untouched)
}
