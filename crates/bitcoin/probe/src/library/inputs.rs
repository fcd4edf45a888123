//! Verifies all inputs of one transaction, which is parsed and hashed only once.

use std::ptr;

use fathomline_cases::{Bytes, Precomputed, ScriptCase, Spent};
use fathomline_interface::ScriptVerificationFlags;

use super::handle::{CallError, Owned, attempt, call};
use super::{Probe, script, tx};

impl Probe {
    /// The first of these inputs that is refused, if any is. There is no answer unless the transaction parses, has one
    /// input for each of the `spent` outputs, and the kernel verifies scripts.
    pub fn first_refused(
        &self,
        tx: Bytes,
        spent: Vec<Spent>,
        flags: u32,
        inputs: impl Iterator<Item = usize>,
    ) -> Option<Option<usize>> {
        let (kernel, flags) = (&self.kernel, ScriptVerificationFlags(flags & ScriptVerificationFlags::ALL.0));
        let precomputed = Precomputed::WithSpentOutputs;
        let case = ScriptCase { tx, input: 0, spent, flags: flags.0, precomputed, funding: None };
        let refused = attempt(|| {
            let tx = tx::parse(kernel, &case.tx)?;
            if call!(kernel.transaction_count_inputs(tx.get())) != case.spent.len() {
                return Err(CallError::Missing);
            }
            let precomputed = script::precompute(kernel, &tx, &case)?;
            let (data, status) = (precomputed.as_ref().map_or(ptr::null_mut(), Owned::get), ptr::null_mut());
            for input in inputs {
                let Spent { amount, script } = case.spent.get(input).ok_or(CallError::Missing)?;
                let (script, index) = (script::script(kernel, script)?, input as u32);
                if call!(kernel.script_pubkey_verify(script.get(), *amount, tx.get(), data, index, flags, status)) != 1
                {
                    return Ok(Some(input));
                }
            }
            Ok(None)
        });
        refused.ok()
    }
}
