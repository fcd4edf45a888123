//! Reads the outputs that newly connected blocks have spent.

use fathomline_interface::*;

use super::handle::{Read, attempt, call, copied, handle, lent, owned, present};
use super::recorder::Recorder;
use super::tx::output_script;
use crate::field::Field;

pub fn read(
    kernel: &Table,
    manager: *mut ChainstateManager,
    connected: &[*const BlockTreeEntry],
    recorder: &mut Recorder,
) {
    if connected.is_empty() {
        return;
    }
    let of_block = |&entry| {
        let spent = owned!(kernel.block_spent_outputs_read(manager, present(entry)?), block_spent_outputs_destroy);
        Ok(copied!(kernel.block_spent_outputs_copy(spent.get()), block_spent_outputs_destroy).unwrap_or(spent))
    };
    let blocks: Read<Vec<_>> = connected.iter().map(of_block).collect();
    let transactions = attempt(|| {
        let mut transactions = Vec::new();
        for block in blocks.as_ref().map_err(|error| *error)? {
            for at in 0..call!(kernel.block_spent_outputs_count(block.get())) {
                transactions.push(lent!(kernel.block_spent_outputs_get_transaction_spent_outputs_at(block.get(), at)));
            }
        }
        Ok(transactions)
    });
    let coins = attempt(|| {
        let mut coins = Vec::new();
        for &tx in transactions.as_ref().map_err(|error| *error)? {
            for at in 0..call!(kernel.transaction_spent_outputs_count(tx)) {
                coins.push(lent!(kernel.transaction_spent_outputs_get_coin_at(tx, at)));
            }
        }
        Ok(coins)
    });

    recorder.list(Field::SpentCounts, |items| {
        for &tx in transactions.as_ref().map_err(|error| *error)? {
            let copy = copied!(kernel.transaction_spent_outputs_copy(tx), transaction_spent_outputs_destroy);
            items
                .number(call!(kernel.transaction_spent_outputs_count(handle(&copy).map_or(tx, <*mut _>::cast_const)))
                    as i64);
        }
        Ok(())
    });
    let output = |coin| Ok(lent!(kernel.coin_get_output(coin)));
    recorder.number_of_each(Field::SpentAmounts, &coins, |coin| {
        Ok(call!(kernel.transaction_output_get_amount(output(coin)?)))
    });
    recorder.bytes_of_each(Field::SpentScripts, &coins, |coin| output_script(kernel, output(coin)?));
    recorder.number_of_each(Field::SpentHeights, &coins, |coin| {
        let copy = copied!(kernel.coin_copy(coin), coin_destroy);
        Ok(call!(kernel.coin_confirmation_height(handle(&copy).map_or(coin, <*mut _>::cast_const))))
    });
    recorder.number_of_each(Field::SpentCoinbase, &coins, |coin| Ok(call!(kernel.coin_is_coinbase(coin)) != 0));
}
