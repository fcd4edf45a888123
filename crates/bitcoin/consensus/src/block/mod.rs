//! Blocks, and the rules that need no chain.

mod check;
mod header;
mod merkle;
pub mod signet;
mod witness;

use std::fmt;
use std::sync::Arc;

pub use check::{Checks, MAX_SIGOP_COST};
pub use header::Header;
pub use merkle::{MerkleTree, merkle_root};
pub use witness::{COMMITMENT_PREFIX, MAX_WEIGHT, witness_commitment};

use crate::hash::BlockHash;
use crate::rules::{Place, Plain, Rules, Verdict};
use crate::transaction::Transaction;
use crate::wire::{Reader, Sink};

#[derive(Clone)]
pub struct Block {
    header: Header,
    hash: BlockHash,
    transactions: Vec<Transaction>,
    buffer: Arc<[u8]>,
    size: usize,
}

impl Block {
    /// Parses the block at the start of `bytes`, and ignores what follows it.
    pub fn parse(bytes: impl Into<Arc<[u8]>>, rules: &mut impl Rules) -> Verdict<Self> {
        let buffer = bytes.into();
        let mut reader = Reader::new(&buffer);
        let header = Header::from_bytes(&reader.array(rules)?);
        let transactions = Transaction::read_list(&buffer, &mut reader, rules)?;
        rules.enter(Place::Block);
        let size = reader.position() as usize;
        Ok(Self { header, hash: header.hash(), transactions, buffer, size })
    }

    /// Puts a block together as it is given: neither the merkle root nor the work is derived.
    pub fn assemble(header: &Header, transactions: &[Transaction]) -> Verdict<Self> {
        let mut bytes = header.to_bytes().to_vec();
        bytes.put_size(transactions.len());
        for tx in transactions {
            bytes.put(tx.bytes());
        }
        Self::parse(bytes, &mut Plain)
    }

    pub fn header(&self) -> &Header {
        &self.header
    }

    pub fn hash(&self) -> BlockHash {
        self.hash
    }

    pub fn transactions(&self) -> &[Transaction] {
        &self.transactions
    }

    /// The first transaction, which the rules require to be a coinbase.
    pub fn coinbase(&self) -> Option<&Transaction> {
        self.transactions.first().filter(|tx| tx.is_coinbase())
    }

    /// The wire format, with witnesses.
    pub fn bytes(&self) -> &[u8] {
        &self.buffer[..self.size]
    }

    /// The size without witnesses.
    pub fn stripped_size(&self) -> usize {
        self.size - self.transactions.iter().map(|tx| tx.bytes().len() - tx.stripped_size()).sum::<usize>()
    }

    pub fn weight(&self) -> usize {
        3 * self.stripped_size() + self.size
    }
}

impl fmt::Debug for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Block({})", self.hash)
    }
}
