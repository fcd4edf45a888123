//! The unspent outputs.

use indexmap::IndexMap;
use smallvec::SmallVec;

use crate::block::Block;
use crate::script::{Script, Spending};
use crate::transaction::{OutPoint, Output, Transaction};
use crate::units::{Amount, Height};

/// An output, and where it was made.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Coin {
    amount: Amount,
    /// The usual scripts fit without an allocation.
    script: SmallVec<[u8; 40]>,
    pub height: Height,
    pub is_coinbase: bool,
}

impl Coin {
    #[inline]
    pub fn new(output: Output<'_>, height: Height, is_coinbase: bool) -> Self {
        Self { amount: output.amount, script: SmallVec::from_slice(&output.script), height, is_coinbase }
    }

    #[inline]
    pub fn output(&self) -> Output<'_> {
        Output { amount: self.amount, script: Script(&self.script) }
    }

    /// The genesis block makes no coin, so the default one can stand in for a coin that the rules let be missing.
    pub(super) fn is_real(&self) -> bool {
        self.height != Height::GENESIS
    }
}

/// What a block spent: for each transaction that is no coinbase, a coin for each input.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Undo(pub Vec<Vec<Coin>>);

impl Undo {
    /// Each transaction of `block` whose scripts must run, with its position.
    pub fn spendings<'a>(&'a self, block: &'a Block) -> impl Iterator<Item = (usize, Spending<'a>)> {
        let spenders = block.transactions().iter().enumerate().filter(|(_, tx)| !tx.is_coinbase());
        spenders
            .zip(&self.0)
            .filter(|(_, coins)| coins.iter().all(Coin::is_real))
            .map(|((index, tx), coins)| (index, Spending::new(tx, coins.iter().map(Coin::output).collect())))
    }
}

/// The coins lie in one dense list, so that growing the hash table does not double the memory in use.
#[derive(Clone, Default)]
pub struct Coins(IndexMap<OutPoint, Coin, foldhash::fast::RandomState>);

impl Coins {
    pub fn get(&self, out_point: &OutPoint) -> Option<&Coin> {
        self.0.get(out_point)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&OutPoint, &Coin)> {
        self.0.iter()
    }

    pub(super) fn holds_any_of(&self, tx: &Transaction) -> bool {
        names_of_outputs(tx).any(|out_point| self.0.contains_key(&out_point))
    }

    pub(super) fn take(&mut self, out_point: &OutPoint) -> Option<Coin> {
        self.0.swap_remove(out_point)
    }

    pub(super) fn add_outputs(&mut self, tx: &Transaction, height: Height) {
        let is_coinbase = tx.is_coinbase();
        for (out_point, output) in names_of_outputs(tx).zip(tx.outputs()) {
            if !output.script.is_unspendable() {
                self.0.insert(out_point, Coin::new(output, height, is_coinbase));
            }
        }
    }

    pub(super) fn restore_inputs(&mut self, tx: &Transaction, spent: Vec<Coin>) {
        self.0.extend(tx.out_points().zip(spent).filter(|(_, coin)| coin.is_real()));
    }

    /// Takes back `transactions`, the last ones that were applied.
    pub(super) fn revert(&mut self, transactions: &[Transaction], mut undo: Undo) {
        for tx in transactions.iter().rev() {
            names_of_outputs(tx).for_each(|out_point| _ = self.take(&out_point));
            if !tx.is_coinbase() {
                self.restore_inputs(tx, undo.0.pop().unwrap_or_default());
            }
        }
    }
}

fn names_of_outputs(tx: &Transaction) -> impl Iterator<Item = OutPoint> {
    let txid = *tx.txid();
    (0..tx.output_count() as u32).map(move |index| OutPoint { txid, index })
}
