//! Gives any transaction real coins, and changes as little else as a chain allows.

use std::collections::HashMap;

use fathomline_consensus::script::opcode::OP_1;
use fathomline_consensus::transaction::Draft;
use fathomline_consensus::{Amount, OutPoint, Plain, Transaction};

use super::coins::{CoinSupply, SMALL_COIN};
use super::minable::{reachable_lock_time, reachable_sequence};

const MOST_INPUTS: usize = 4096;
const LONGEST_SCRIPT: usize = 10_000;
/// A push of this many bytes, with its length, needs no OP_PUSHDATA.
const LONGEST_PUSH: usize = 76;

/// Repeated and null inputs stay so, and so do amounts that the transaction's own rules refuse.
pub fn minable_transaction(bytes: &[u8], supply: &mut CoinSupply) -> Option<Vec<u8>> {
    let tx = Transaction::parse(bytes, &mut Plain).ok().filter(|tx| tx.input_count() <= MOST_INPUTS)?;
    let (mut draft, mut coins, mut funds) = (Draft::from(&tx), HashMap::new(), 0);
    draft.lock_time.0 = if tx.is_coinbase() { 0 } else { reachable_lock_time(draft.lock_time.0) };
    for input in &mut draft.inputs {
        input.sequence.0 = reachable_sequence(input.sequence.0);
        if tx.is_coinbase() {
            input.script.iter_mut().take(1).for_each(|height| *height = OP_1.0);
            (input.witness, funds) = (Vec::new(), 50 * Amount::COIN.0);
        } else if input.out_point != OutPoint::NULL {
            let has_witness = !input.witness.is_empty();
            input.script.truncate(if has_witness { 0 } else { LONGEST_SCRIPT });
            input.script.chunks_mut(LONGEST_PUSH).for_each(|push| push[0] = push.len() as u8 - 1);
            input.out_point = *coins.entry(input.out_point).or_insert_with(|| {
                funds += if has_witness { 0 } else { SMALL_COIN };
                supply.small(has_witness)
            });
        }
    }
    let is_in_range = tx.amount_paid() <= Amount::SUPPLY;
    for output in draft.outputs.iter_mut().filter(|output| is_in_range && output.amount > Amount::ZERO) {
        output.amount.0 = output.amount.0.min(funds - funds / 2);
        funds -= output.amount.0;
    }
    Some(draft.encode())
}
