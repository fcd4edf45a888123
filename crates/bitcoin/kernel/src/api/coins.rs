//! The outputs that a block spent.

use std::sync::Arc;

use fathomline_consensus::chain::{Coin, Entry};

use super::parts::OutputHandle;
use super::{Api, copy_and_destroy};
use crate::Observer;
use crate::boundary::handles;
use crate::node::Node;

#[derive(Clone)]
pub struct SpentByBlock(Arc<[SpentByTransaction]>);

#[derive(Clone)]
pub struct SpentByTransaction(Vec<CoinHandle>);

#[derive(Clone)]
pub struct CoinHandle {
    output: OutputHandle,
    height: u32,
    is_coinbase: bool,
}

handles!(SpentByBlock => BlockSpentOutputs, SpentByTransaction => TransactionSpentOutputs, CoinHandle => Coin);

impl From<&Coin> for CoinHandle {
    fn from(coin: &Coin) -> Self {
        Self { output: OutputHandle::copy_of(coin.output()), height: coin.height.0, is_coinbase: coin.is_coinbase }
    }
}

impl<R: Observer> Api<R> {
    copy_and_destroy!(SpentByBlock: block_spent_outputs_copy, block_spent_outputs_destroy;);

    copy_and_destroy! {
        SpentByTransaction: transaction_spent_outputs_copy, transaction_spent_outputs_destroy;
        CoinHandle: coin_copy, coin_destroy;
    }

    pub fn block_spent_outputs_read(node: &Node, entry: &Entry) -> Option<Box<SpentByBlock>> {
        let transactions = node.read_undo(entry)?.0.into_iter();
        let transactions = transactions.map(|coins| SpentByTransaction(coins.iter().map(CoinHandle::from).collect()));
        Some(Box::new(SpentByBlock(transactions.collect())))
    }

    pub fn block_spent_outputs_count(spent: &SpentByBlock) -> usize {
        spent.0.len()
    }

    pub fn block_spent_outputs_get_transaction_spent_outputs_at(
        spent: &SpentByBlock,
        index: usize,
    ) -> Option<&SpentByTransaction> {
        spent.0.get(index)
    }

    pub fn transaction_spent_outputs_count(spent: &SpentByTransaction) -> usize {
        spent.0.len()
    }

    pub fn transaction_spent_outputs_get_coin_at(spent: &SpentByTransaction, index: usize) -> Option<&CoinHandle> {
        spent.0.get(index)
    }

    pub fn coin_confirmation_height(coin: &CoinHandle) -> u32 {
        coin.height
    }

    pub fn coin_is_coinbase(coin: &CoinHandle) -> bool {
        coin.is_coinbase
    }

    pub fn coin_get_output(coin: &CoinHandle) -> &OutputHandle {
        &coin.output
    }
}
