//! The model of Bitcoin consensus behind Bitcoin Core's kernel C interface.
//!
//! `api` implements each function in Rust's terms, `boundary` converts its arguments and result and stops any
//! panic, and the interface's one list of functions joins the two. The `btck_*` names are not given here.

mod api;
mod boundary;
mod bytes;

use std::marker::PhantomData;

use fathomline_consensus::Rules;
use fathomline_interface::*;

use crate::api::Api;
use crate::boundary::{FromC, guard};

/// The rules that a kernel runs under. Each call makes a fresh value, so an observer keeps its state elsewhere.
pub trait Observer: Rules + Default + 'static {}

impl<R: Rules + Default + 'static> Observer for R {}

/// The model's C functions, under the rules `R`.
pub struct Functions<R>(PhantomData<R>);

macro_rules! define_functions {
    ($(fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {
        impl<R: Observer> Functions<R> {$(
            #[doc = concat!("`btck_", stringify!($name), "`.")]
            ///
            /// # Safety
            /// The caller keeps the header's contract for this function.
            #[inline]
            #[allow(unused_unsafe, reason = "some functions take no pointer")]
            pub unsafe extern "C" fn $name($($argument: $type),*) $(-> $result)? {
                // SAFETY: the header's contract is what each conversion and each unsafe function of `Api` asks for.
                guard(|| unsafe { Api::<R>::$name($(FromC::from_c($argument)),*) })
            }
        )*}

        /// The model as a kernel, under the rules `R`.
        pub fn table<R: Observer>() -> Table {
            Table { $($name: Some(Functions::<R>::$name),)* ..Table::default() }
        }
    };
}

/// The functions that the model backs.
#[macro_export]
macro_rules! with_backed {
    ($then:path) => {
        $then! {
            fn tx_validation_state_create() -> *mut TxValidationState;
            fn tx_validation_state_get_validation_mode(state: *const TxValidationState) -> ValidationMode;
            fn tx_validation_state_get_tx_validation_result(state: *const TxValidationState) -> TxValidationResult;
            fn tx_validation_state_destroy(state: *mut TxValidationState);
            fn transaction_create(bytes: *const c_void, len: usize) -> *mut Transaction;
            fn transaction_copy(tx: *const Transaction) -> *mut Transaction;
            fn transaction_to_bytes(tx: *const Transaction, writer: WriteBytes, user_data: *mut c_void) -> c_int;
            fn transaction_count_outputs(tx: *const Transaction) -> usize;
            fn transaction_get_output_at(tx: *const Transaction, output_index: usize) -> *const TransactionOutput;
            fn transaction_get_input_at(tx: *const Transaction, input_index: usize) -> *const TransactionInput;
            fn transaction_count_inputs(tx: *const Transaction) -> usize;
            fn transaction_get_locktime(tx: *const Transaction) -> u32;
            fn transaction_get_txid(tx: *const Transaction) -> *const Txid;
            fn transaction_check(tx: *const Transaction, state: *mut TxValidationState) -> c_int;
            fn transaction_destroy(tx: *mut Transaction);
            fn script_pubkey_create(script: *const c_void, len: usize) -> *mut ScriptPubkey;
            fn script_pubkey_copy(script: *const ScriptPubkey) -> *mut ScriptPubkey;
            fn script_pubkey_to_bytes(script: *const ScriptPubkey, writer: WriteBytes, user_data: *mut c_void) -> c_int;
            fn script_pubkey_destroy(script: *mut ScriptPubkey);
            fn transaction_output_create(script: *const ScriptPubkey, amount: i64) -> *mut TransactionOutput;
            fn transaction_output_get_script_pubkey(output: *const TransactionOutput) -> *const ScriptPubkey;
            fn transaction_output_get_amount(output: *const TransactionOutput) -> i64;
            fn transaction_output_copy(output: *const TransactionOutput) -> *mut TransactionOutput;
            fn transaction_output_destroy(output: *mut TransactionOutput);
            fn transaction_input_copy(input: *const TransactionInput) -> *mut TransactionInput;
            fn transaction_input_get_out_point(input: *const TransactionInput) -> *const TransactionOutPoint;
            fn transaction_input_get_sequence(input: *const TransactionInput) -> u32;
            fn transaction_input_get_witness_stack(input: *const TransactionInput) -> *const WitnessStack;
            fn transaction_input_get_script_sig(
                input: *const TransactionInput, writer: WriteBytes, user_data: *mut c_void
            ) -> c_int;
            fn transaction_input_destroy(input: *mut TransactionInput);
            fn witness_stack_count_items(witness: *const WitnessStack) -> usize;
            fn witness_stack_get_item_at(
                witness: *const WitnessStack, index: usize, writer: WriteBytes, user_data: *mut c_void
            ) -> c_int;
            fn witness_stack_copy(witness: *const WitnessStack) -> *mut WitnessStack;
            fn witness_stack_destroy(witness: *mut WitnessStack);
            fn transaction_out_point_copy(out_point: *const TransactionOutPoint) -> *mut TransactionOutPoint;
            fn transaction_out_point_get_index(out_point: *const TransactionOutPoint) -> u32;
            fn transaction_out_point_get_txid(out_point: *const TransactionOutPoint) -> *const Txid;
            fn transaction_out_point_destroy(out_point: *mut TransactionOutPoint);
            fn txid_copy(txid: *const Txid) -> *mut Txid;
            fn txid_equals(txid1: *const Txid, txid2: *const Txid) -> c_int;
            fn txid_to_bytes(txid: *const Txid, output: *mut u8);
            fn txid_destroy(txid: *mut Txid);
        }
    };
}

with_backed!(define_functions);
