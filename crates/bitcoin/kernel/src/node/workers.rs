//! Script verification on several threads.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use fathomline_consensus::chain::{self, Undo};
use fathomline_consensus::{Block, Flags, Rules, Verdict};

use crate::Observer;

/// Starting a thread costs about as much as one signature.
const LEAST_INPUTS_PER_THREAD: usize = 4;

/// Runs a block's scripts on this thread and up to `workers` others.
pub fn verify_scripts<R: Observer>(
    block: &Block,
    undo: &Undo,
    flags: Flags,
    workers: usize,
    rules: &mut impl Rules,
) -> Verdict {
    let input_count: usize = undo.0.iter().map(Vec::len).sum();
    let workers = workers.min((input_count / LEAST_INPUTS_PER_THREAD).saturating_sub(1));
    if workers == 0 {
        return chain::verify_scripts(block, undo, flags, rules);
    }
    let spendings: Vec<_> = undo.spendings(block).map(|(_, spending)| spending).collect();
    let inputs =
        spendings.iter().flat_map(|spending| (0..spending.tx.input_count()).map(move |index| (spending, index)));
    let inputs: Vec<_> = inputs.collect();
    let (next, refusal) = (AtomicUsize::new(0), OnceLock::new());
    let work = || {
        let mut rules = R::default();
        while let (Some((spending, index)), None) = (inputs.get(next.fetch_add(1, Ordering::Relaxed)), refusal.get()) {
            if let Err(found) = spending.verify_input(*index, flags, &mut rules) {
                refusal.get_or_init(|| found);
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..workers {
            // If no thread can be had, this one does its share.
            _ = std::thread::Builder::new().spawn_scoped(scope, work);
        }
        work();
    });
    refusal.into_inner().map_or(Ok(()), Err)
}
