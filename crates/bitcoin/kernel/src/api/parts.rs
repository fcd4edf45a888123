//! The parts of a transaction.

use fathomline_consensus::{Amount, Input, OutPoint, Output, Script, Txid};
use fathomline_interface::{WriteBytes, c_void};

use super::{Api, copy_and_destroy};
use crate::Observer;
use crate::boundary::{self, Status, handles};
use crate::bytes::Bytes;

#[derive(Clone)]
pub struct InputHandle {
    out_point: OutPoint,
    script: Bytes,
    sequence: u32,
    witness: WitnessHandle,
}

#[derive(Clone)]
pub struct WitnessHandle(Box<[Bytes]>);

#[derive(Clone)]
pub struct OutputHandle {
    amount: Amount,
    script: ScriptHandle,
}

#[derive(Clone)]
pub struct ScriptHandle(pub Bytes);

handles! {
    InputHandle => TransactionInput,
    WitnessHandle => WitnessStack,
    OutputHandle => TransactionOutput,
    ScriptHandle => ScriptPubkey,
    OutPoint => TransactionOutPoint,
    Txid => Txid,
}

impl InputHandle {
    /// # Safety
    /// The bytes of `input` outlive the result.
    pub unsafe fn view_of(input: Input<'_>) -> Self {
        // SAFETY: by this function's contract.
        let view = |bytes| unsafe { Bytes::view_of(bytes) };
        let witness = WitnessHandle(input.witness.items().map(view).collect());
        Self { out_point: input.out_point, script: view(input.script.0), sequence: input.sequence.0, witness }
    }
}

impl OutputHandle {
    /// # Safety
    /// The bytes of `output` outlive the result.
    pub unsafe fn view_of(output: Output<'_>) -> Self {
        // SAFETY: by this function's contract.
        Self { amount: output.amount, script: ScriptHandle(unsafe { Bytes::view_of(output.script.0) }) }
    }

    pub fn copy_of(output: Output<'_>) -> Self {
        Self { amount: output.amount, script: ScriptHandle(Bytes::copy_of(&output.script)) }
    }

    pub fn output(&self) -> Output<'_> {
        Output { amount: self.amount, script: Script(&self.script.0) }
    }
}

impl<R: Observer> Api<R> {
    copy_and_destroy! {
        InputHandle: transaction_input_copy, transaction_input_destroy;
        WitnessHandle: witness_stack_copy, witness_stack_destroy;
        OutputHandle: transaction_output_copy, transaction_output_destroy;
        ScriptHandle: script_pubkey_copy, script_pubkey_destroy;
        OutPoint: transaction_out_point_copy, transaction_out_point_destroy;
        Txid: txid_copy, txid_destroy;
    }

    pub fn transaction_input_get_out_point(input: &InputHandle) -> &OutPoint {
        &input.out_point
    }

    pub fn transaction_input_get_sequence(input: &InputHandle) -> u32 {
        input.sequence
    }

    pub fn transaction_input_get_witness_stack(input: &InputHandle) -> &WitnessHandle {
        &input.witness
    }

    pub unsafe fn transaction_input_get_script_sig(input: &InputHandle, to: WriteBytes, data: *mut c_void) -> Status {
        // SAFETY: the caller's writer accepts the caller's data.
        unsafe { boundary::write(&input.script, to, data) }
    }

    pub fn witness_stack_count_items(witness: &WitnessHandle) -> usize {
        witness.0.len()
    }

    pub unsafe fn witness_stack_get_item_at(
        witness: &WitnessHandle,
        index: usize,
        writer: WriteBytes,
        data: *mut c_void,
    ) -> Status {
        // SAFETY: the caller's writer accepts the caller's data.
        witness.0.get(index).map_or(Status::FAILED, |item| unsafe { boundary::write(item, writer, data) })
    }

    pub fn transaction_output_create(script: &ScriptHandle, amount: i64) -> Box<OutputHandle> {
        Box::new(OutputHandle { amount: Amount(amount), script: script.clone() })
    }

    pub fn transaction_output_get_script_pubkey(output: &OutputHandle) -> &ScriptHandle {
        &output.script
    }

    pub fn transaction_output_get_amount(output: &OutputHandle) -> i64 {
        output.output().amount.0
    }

    pub unsafe fn script_pubkey_create(bytes: *const c_void, len: usize) -> Box<ScriptHandle> {
        // SAFETY: the caller passes `len` bytes.
        Box::new(ScriptHandle(Bytes::copy_of(unsafe { boundary::slice(bytes.cast(), len) })))
    }

    pub unsafe fn script_pubkey_to_bytes(script: &ScriptHandle, writer: WriteBytes, data: *mut c_void) -> Status {
        // SAFETY: the caller's writer accepts the caller's data.
        unsafe { boundary::write(&script.0, writer, data) }
    }

    pub fn transaction_out_point_get_index(out_point: &OutPoint) -> u32 {
        out_point.index
    }

    pub fn transaction_out_point_get_txid(out_point: &OutPoint) -> &Txid {
        &out_point.txid
    }

    pub fn txid_equals(one: &Txid, other: &Txid) -> bool {
        one == other
    }

    pub unsafe fn txid_to_bytes(txid: &Txid, output: *mut u8) {
        // SAFETY: the caller passes room for 32 bytes.
        unsafe { boundary::fill(output.cast(), txid.0) }
    }
}
