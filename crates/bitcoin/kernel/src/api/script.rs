//! Script verification.

use std::sync::Arc;

use fathomline_consensus::script::opcode::OP_1;
use fathomline_consensus::script::{SighashCache, Spend};
use fathomline_consensus::{Amount, Flags, Output, Script};
use fathomline_interface::{ScriptVerificationFlags, ScriptVerifyStatus, TransactionOutput, c_uint};

use super::parts::{OutputHandle, ScriptHandle};
use super::transaction::TransactionHandle;
use super::{Api, copy_and_destroy};
use crate::Observer;
use crate::boundary::{self, FromC, handles};

#[derive(Default)]
pub struct Precomputed {
    was_given_outputs: bool,
    /// Their scripts lie in `_scripts`.
    outputs: Vec<Output<'static>>,
    _scripts: Vec<u8>,
    cache: SighashCache,
}

handles!(Arc<Precomputed> => PrecomputedTransactionData);

impl Precomputed {
    fn keeping(outputs: &[&OutputHandle]) -> Self {
        let mut scripts = Vec::with_capacity(outputs.iter().map(|handle| handle.output().script.len()).sum());
        outputs.iter().for_each(|handle| scripts.extend_from_slice(&handle.output().script));
        // SAFETY: the buffer moves into the same value as its views and is never changed. They are only lent out.
        let mut rest: &'static [u8] = unsafe { boundary::slice(scripts.as_ptr(), scripts.len()) };
        let views = outputs.iter().map(|handle| handle.output()).map(|Output { amount, script }| Output {
            amount,
            script: Script(rest.split_off(..script.len()).expect("the script was copied")),
        });
        Self { was_given_outputs: true, outputs: views.collect(), _scripts: scripts, cache: SighashCache::default() }
    }
}

impl<R: Observer> Api<R> {
    copy_and_destroy!(Arc<Precomputed>: precomputed_transaction_data_copy, precomputed_transaction_data_destroy;);

    #[expect(clippy::redundant_allocation, reason = "the box is the C handle, and its copies share the value")]
    pub unsafe fn precomputed_transaction_data_create(
        handle: &TransactionHandle,
        outputs: *mut *const TransactionOutput,
        count: usize,
    ) -> Option<Box<Arc<Precomputed>>> {
        if outputs.is_null() || count == 0 {
            return Some(Box::default());
        }
        if count != handle.tx.input_count() {
            return None;
        }
        // SAFETY: the caller passes `count` live outputs.
        let outputs: Vec<&OutputHandle> =
            unsafe { boundary::slice(outputs, count).iter().map(|&output| FromC::from_c(output)).collect() };
        // As in Core, outputs among which no taproot spend can be seen are of no use to a taproot signature.
        let spends_taproot = handle.tx.inputs().zip(&outputs).any(|(input, spent)| {
            let script = spent.output().script;
            script.len() == 34 && script[0] == OP_1.0 && !input.witness.is_empty()
        });
        Some(Box::new(Arc::new(Precomputed::keeping(if spends_taproot { &outputs } else { &[] }))))
    }

    pub unsafe fn script_pubkey_verify(
        script: &ScriptHandle,
        amount: i64,
        handle: &TransactionHandle,
        precomputed: Option<&Arc<Precomputed>>,
        index: c_uint,
        flags: ScriptVerificationFlags,
        status_out: *mut ScriptVerifyStatus,
    ) -> bool {
        let (flags, nothing) = (Flags(flags.0), Precomputed::default());
        let Precomputed { was_given_outputs, outputs, cache, .. } = precomputed.map_or(&nothing, Arc::as_ref);
        let status = if !flags.is_coherent() || !Flags::ALL.contains(flags) {
            ScriptVerifyStatus::ERROR_INVALID_FLAGS_COMBINATION
        } else if flags.contains(Flags::TAPROOT) && !was_given_outputs {
            ScriptVerifyStatus::ERROR_SPENT_OUTPUTS_REQUIRED
        } else {
            ScriptVerifyStatus::OK
        };
        // SAFETY: the caller passes null or room for a status.
        unsafe { boundary::fill(status_out, status) };

        let spend =
            Spend { tx: &handle.tx, index: index as usize, amount: Amount(amount), spent_outputs: outputs, cache };
        status == ScriptVerifyStatus::OK
            && spend.index < spend.tx.input_count()
            && spend.verify(Script(&script.0), flags, &mut R::default()).is_ok()
    }
}
