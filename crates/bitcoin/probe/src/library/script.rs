//! Verifies one input.

use std::ptr;

use fathomline_cases::{Precomputed, ScriptCase, Spent};
use fathomline_interface::*;

use super::handle::{CallError, Owned, Read, attempt, call, copied, lend, owned};
use super::recorder::Recorder;
use super::tx;
use crate::field::Field;

/// No status of the header's, so that a kernel that sets none shows.
const STATUS_NOT_SET: ScriptVerifyStatus = ScriptVerifyStatus(0xff);

pub fn observe(kernel: &Table, case: &ScriptCase, recorder: &mut Recorder) -> Read {
    let tx = recorder.created(Field::Parsed, tx::parse(kernel, &case.tx))?;
    // Core aborts on an index out of range and on a wrong number of spent outputs.
    let inputs = attempt(|| Ok(call!(kernel.transaction_count_inputs(tx.get()))));
    if inputs.is_ok_and(|inputs| inputs != case.spent.len()) {
        return Err(CallError::Missing);
    }
    let spent = case.spent.get(case.input as usize).ok_or(CallError::Missing)?;
    let flags = ScriptVerificationFlags(case.flags & ScriptVerificationFlags::ALL.0);
    let taproot = flags.0 & ScriptVerificationFlags::TAPROOT.0 != 0;

    let made = script(kernel, &spent.script);
    // A kernel that refuses to hold a script has given its verdict on it.
    let mut script = made.inspect_err(|error| refuse(*error, recorder))?;
    let mut precomputed = match precompute(kernel, &tx, case) {
        // Only taproot's verdict depends on it.
        Err(CallError::Missing) if !taproot => None,
        made => made.inspect_err(|error| refuse(*error, recorder))?,
    };
    // Half of the cases go through copies whose originals are gone.
    if case.tx.len() % 2 == 1 {
        script = copied!(kernel.script_pubkey_copy(script.get()), script_pubkey_destroy).unwrap_or(script);
        precomputed = precomputed.map(|data| {
            copied!(kernel.precomputed_transaction_data_copy(data.get()), precomputed_transaction_data_destroy)
                .unwrap_or(data)
        });
    }
    let data = precomputed.as_ref().map_or(ptr::null_mut(), Owned::get);
    let mut status = STATUS_NOT_SET;
    // The header lets a caller do without the status.
    let asks_status = case.tx.len() % 16 != 6;
    let place = if asks_status { &raw mut status } else { ptr::null_mut() };
    let valid =
        call!(kernel.script_pubkey_verify(script.get(), spent.amount, tx.get(), data, case.input, flags, place));
    recorder.answers.set_code(Field::Valid, valid);
    if asks_status {
        recorder.answers.set_code(Field::ScriptStatus, status.0);
    }
    Ok(())
}

fn refuse(error: CallError, recorder: &mut Recorder) {
    if error == CallError::Failed {
        recorder.answers.set_code(Field::Valid, 0);
    }
}

pub fn script(kernel: &Table, bytes: &[u8]) -> Read<Owned<ScriptPubkey>> {
    lend(bytes, |bytes, len| Ok(owned!(kernel.script_pubkey_create(bytes, len), script_pubkey_destroy)))
}

fn output(kernel: &Table, spent: &Spent) -> Read<Owned<TransactionOutput>> {
    let script = script(kernel, &spent.script)?;
    Ok(owned!(kernel.transaction_output_create(script.get(), spent.amount), transaction_output_destroy))
}

pub fn precompute(
    kernel: &Table,
    tx: &Owned<Transaction>,
    case: &ScriptCase,
) -> Read<Option<Owned<PrecomputedTransactionData>>> {
    let outputs = match case.precomputed {
        Precomputed::Absent => return Ok(None),
        Precomputed::WithoutSpentOutputs => Vec::new(),
        Precomputed::WithSpentOutputs => case.spent.iter().map(|spent| output(kernel, spent)).collect::<Read<_>>()?,
    };
    let mut handles: Vec<_> = outputs.iter().map(|output| output.get().cast_const()).collect();
    let first = if handles.is_empty() { ptr::null_mut() } else { handles.as_mut_ptr() };
    let data = call!(kernel.precomputed_transaction_data_create(tx.get(), first, handles.len()));
    Ok(Some(owned!(kernel, data, precomputed_transaction_data_destroy)))
}
