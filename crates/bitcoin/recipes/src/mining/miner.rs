//! Mines cases on one chain, which follows whatever its kernel accepts.

use std::collections::{BTreeMap, HashSet};
use std::convert::Infallible;
use std::sync::Arc;

use fathomline_cases::{ChainCase, Step};
use fathomline_consensus::block::MAX_SIGOP_COST;
use fathomline_consensus::chain::{COINBASE_MATURITY, Entry};
use fathomline_consensus::{Network, OutPoint, Params, Transaction, Txid};

use super::coins::{block_on, origin};
use super::minable::{MOST_WEIGHT, Minable};
use crate::dates::{FIRST_BLOCK_TIME, LATEST_TIP_TIME};

/// So many later blocks move the median time.
const MEDIAN_MAJORITY: u32 = 6;

/// Each method hands its blocks to `submit`, which says whether the block became the tip, and stops at one that did not.
pub struct Miner {
    tip: Arc<Entry>,
    mined: HashSet<Txid>,
    spent: HashSet<OutPoint>,
    /// It differs from block to block, so that none comes twice.
    time: u32,
}

impl Default for Miner {
    fn default() -> Self {
        let header = *Params::of(Network::Regtest).genesis().header();
        let tip = Arc::new(Entry::new(header, header.hash(), None, 0));
        Self { tip, mined: HashSet::new(), spent: HashSet::new(), time: FIRST_BLOCK_TIME }
    }
}

impl Miner {
    /// A whole chain, whose last block holds the case.
    pub fn chain_around(case: &Minable) -> ChainCase {
        let (mut miner, mut steps) = (Self::default(), Vec::new());
        let submit = &mut |block: Vec<u8>| {
            steps.push(Step::Block(block.into()));
            Ok::<_, Infallible>(true)
        };
        let Ok(_) = miner.prepare(&[case], submit);
        let Ok(_) = miner.fund(&[case], submit);
        let Ok(_) = miner.spend(&[case], submit);
        ChainCase { start: Some(fathomline_cases::Network::Regtest), steps }
    }

    /// How many of the first cases can share a block of this chain. None can if their coins are gone.
    pub fn room_for(&self, cases: &[&Minable]) -> usize {
        let (mut weight, mut sigop_cost, mut taken) = (0, 0, HashSet::new());
        let mut fits = |(number, case): &(usize, &&Minable)| {
            (weight, sigop_cost) = (weight + case.weight(), sigop_cost + case.sigop_cost);
            let is_funded = case.funding.as_ref().is_some_and(|funding| self.mined.contains(funding.txid()));
            let coins: HashSet<OutPoint> = case.coins().collect();
            let has_coins =
                coins.into_iter().all(|coin| taken.insert(coin) && (is_funded || !self.spent.contains(&coin)));
            let is_unspent = case.tx.out_points().all(|coin| coin == OutPoint::NULL || !self.spent.contains(&coin));
            has_coins && is_unspent && (*number == 0 || (weight <= MOST_WEIGHT && sigop_cost <= MAX_SIGOP_COST))
        };
        if self.time > LATEST_TIP_TIME { 0 } else { cases.iter().enumerate().take_while(&mut fits).count() }
    }

    /// Mines plain blocks, until the coins of these cases can be spent.
    pub fn prepare<E>(
        &mut self,
        cases: &[&Minable],
        submit: &mut impl FnMut(Vec<u8>) -> Result<bool, E>,
    ) -> Result<bool, E> {
        let origins = cases.iter().flat_map(|case| case.coins()).filter_map(|coin| origin(&coin.txid));
        let origins: BTreeMap<u32, &Transaction> = origins.map(|origin| (origin.height, &origin.tx)).collect();
        // A case that is a coinbase goes into the first block.
        let is_coinbase = cases.iter().any(|case| case.tx.is_coinbase());
        let mature_after = origins.keys().last().unwrap_or(&1) + COINBASE_MATURITY - 1;
        let blocks = if is_coinbase { 0 } else { mature_after.saturating_sub(self.tip.height.0) };
        Ok(self.wait(blocks, submit)?
            && self.mine_once(origins.into_values().filter(|tx| !tx.is_coinbase()), submit)?)
    }

    /// Mines the outputs that these cases spend, and waits for their relative locks.
    pub fn fund<E>(
        &mut self,
        cases: &[&Minable],
        submit: &mut impl FnMut(Vec<u8>) -> Result<bool, E>,
    ) -> Result<bool, E> {
        if !self.mine_once(cases.iter().filter_map(|case| case.funding.as_ref()), submit)? {
            return Ok(false);
        }
        let blocks = cases.iter().map(|case| case.blocks.saturating_sub(1)).max().unwrap_or(0);
        let seconds = cases.iter().map(|case| case.seconds).max().unwrap_or(0);
        self.time += seconds;
        self.wait(if seconds > 0 { blocks.max(MEDIAN_MAJORITY) } else { blocks }, submit)
    }

    pub fn spend<E>(
        &mut self,
        cases: &[&Minable],
        submit: &mut impl FnMut(Vec<u8>) -> Result<bool, E>,
    ) -> Result<bool, E> {
        self.mine(&cases.iter().map(|case| &case.tx).collect::<Vec<_>>(), submit)
    }

    fn wait<E>(&mut self, blocks: u32, submit: &mut impl FnMut(Vec<u8>) -> Result<bool, E>) -> Result<bool, E> {
        for _ in 0..blocks {
            if !self.mine(&[], submit)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn mine_once<'a, E>(
        &mut self,
        txs: impl Iterator<Item = &'a Transaction>,
        submit: &mut impl FnMut(Vec<u8>) -> Result<bool, E>,
    ) -> Result<bool, E> {
        let new: Vec<_> = txs.filter(|tx| !self.mined.contains(tx.txid())).collect();
        Ok(new.is_empty() || self.mine(&new, submit)?)
    }

    fn mine<E>(
        &mut self,
        txs: &[&Transaction],
        submit: &mut impl FnMut(Vec<u8>) -> Result<bool, E>,
    ) -> Result<bool, E> {
        self.time += 1;
        let (block, entry) = block_on(&self.tip, self.time, txs);
        let accepted = submit(block)?;
        if accepted {
            self.tip = entry;
            self.mined.extend(txs.iter().map(|tx| tx.txid()));
            self.spent.extend(txs.iter().flat_map(|tx| tx.out_points()));
        }
        Ok(accepted)
    }
}
