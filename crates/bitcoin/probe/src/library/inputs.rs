//! Verifies all inputs of one transaction, which is parsed and hashed only once.

use std::ptr;

use fathomline_cases::{Bytes, Precomputed, ScriptCase, Spent};
use fathomline_interface::ScriptVerificationFlags;

use super::handle::{CallError, Owned, attempt, call};
use super::{Probe, script, tx};

impl Probe {
    /// The verdict on each input, up to the first one refused. There is none unless the transaction parses, has one
    /// input for each of the `spent` outputs, and the kernel verifies scripts.
    pub fn verify_inputs(&self, tx: Bytes, spent: Vec<Spent>, flags: u32) -> Option<Vec<bool>> {
        let (kernel, flags) = (&self.kernel, ScriptVerificationFlags(flags & ScriptVerificationFlags::ALL.0));
        let case = ScriptCase { tx, input: 0, spent, flags: flags.0, precomputed: Precomputed::WithSpentOutputs };
        let verdicts = attempt(|| {
            let tx = tx::parse(kernel, &case.tx)?;
            if call!(kernel.transaction_count_inputs(tx.get())) != case.spent.len() {
                return Err(CallError::Missing);
            }
            let precomputed = script::precompute(kernel, &tx, &case)?;
            let (data, status) = (precomputed.as_ref().map_or(ptr::null_mut(), Owned::get), ptr::null_mut());
            let mut verdicts = Vec::new();
            for (Spent { amount, script }, index) in case.spent.iter().zip(0..) {
                let script = script::script(kernel, script)?;
                let answer =
                    call!(kernel.script_pubkey_verify(script.get(), *amount, tx.get(), data, index, flags, status));
                if !*verdicts.push_mut(answer == 1) {
                    break;
                }
            }
            Ok(verdicts)
        });
        verdicts.ok()
    }
}
