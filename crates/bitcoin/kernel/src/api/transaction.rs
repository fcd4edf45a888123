//! Transactions and their validation state.

use std::cell::Cell;
use std::sync::{Arc, OnceLock};

use fathomline_consensus::{Transaction, Txid};
use fathomline_interface::{TxValidationResult, ValidationMode, WriteBytes, c_void};

use super::parts::{InputHandle, OutputHandle};
use super::{Api, copy_and_destroy};
use crate::Observer;
use crate::boundary::{self, Owned, Status, handles};

pub type TransactionHandle = Arc<SharedTransaction>;

/// The views of its parts are made when they are first asked for.
pub struct SharedTransaction {
    inputs: OnceLock<Box<[InputHandle]>>,
    outputs: OnceLock<Box<[OutputHandle]>>,
    pub tx: Transaction,
}

#[derive(Default)]
pub struct TxState {
    refused: Cell<bool>,
}

handles!(TransactionHandle => Transaction, TxState => TxValidationState);

impl SharedTransaction {
    #[inline]
    pub fn new(tx: Transaction) -> TransactionHandle {
        Arc::new(Self { inputs: OnceLock::new(), outputs: OnceLock::new(), tx })
    }
}

impl<R: Observer> Api<R> {
    copy_and_destroy!(TransactionHandle: transaction_copy, transaction_destroy;);

    pub unsafe fn transaction_create(bytes: *const c_void, len: usize) -> Option<Box<TransactionHandle>> {
        // SAFETY: the caller passes `len` bytes.
        let bytes = unsafe { boundary::slice(bytes.cast(), len) };
        Transaction::parse(bytes, &mut R::default()).ok().map(SharedTransaction::new).map(Box::new)
    }

    pub unsafe fn transaction_to_bytes(handle: &TransactionHandle, writer: WriteBytes, data: *mut c_void) -> Status {
        // SAFETY: the caller's writer accepts the caller's data.
        Status::of(unsafe { boundary::write(handle.tx.bytes(), writer, data) }.0 == 0)
    }

    pub fn transaction_count_inputs(handle: &TransactionHandle) -> usize {
        handle.tx.input_count()
    }

    pub fn transaction_count_outputs(handle: &TransactionHandle) -> usize {
        handle.tx.output_count()
    }

    pub fn transaction_get_input_at(handle: &TransactionHandle, index: usize) -> Option<&InputHandle> {
        // SAFETY: the views live in the handle that keeps the transaction's bytes alive.
        let view = |input| unsafe { InputHandle::view_of(input) };
        handle.inputs.get_or_init(|| handle.tx.inputs().map(view).collect()).get(index)
    }

    pub fn transaction_get_output_at(handle: &TransactionHandle, index: usize) -> Option<&OutputHandle> {
        // SAFETY: the views live in the handle that keeps the transaction's bytes alive.
        let view = |output| unsafe { OutputHandle::view_of(output) };
        handle.outputs.get_or_init(|| handle.tx.outputs().map(view).collect()).get(index)
    }

    pub fn transaction_get_locktime(handle: &TransactionHandle) -> u32 {
        handle.tx.lock_time().0
    }

    pub fn transaction_get_txid(handle: &TransactionHandle) -> &Txid {
        handle.tx.txid()
    }

    pub fn transaction_check(handle: &TransactionHandle, state: &TxState) -> bool {
        state.refused.set(handle.tx.check(&mut R::default()).is_err());
        !state.refused.get()
    }

    pub fn tx_validation_state_create() -> Box<TxState> {
        Box::default()
    }

    pub fn tx_validation_state_get_validation_mode(state: &TxState) -> ValidationMode {
        if state.refused.get() { ValidationMode::INVALID } else { ValidationMode::VALID }
    }

    pub fn tx_validation_state_get_tx_validation_result(state: &TxState) -> TxValidationResult {
        if state.refused.get() { TxValidationResult::CONSENSUS } else { TxValidationResult::UNSET }
    }

    pub fn tx_validation_state_destroy(_: Owned<TxState>) {}
}
