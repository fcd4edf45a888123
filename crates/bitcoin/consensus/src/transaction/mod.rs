//! Transactions. A parsed one keeps its bytes, and its parts are views of them.

mod check;
mod draft;
mod layout;
mod locks;
mod parts;

use std::fmt;
use std::sync::Arc;

pub use check::MAX_STRIPPED_SIZE;
pub use draft::{Draft, DraftInput, DraftOutput};
use layout::Layout;
pub use parts::{Input, OutPoint, Output, Witness};

use crate::hash::{Hash, Txid, sha256d, sha256d_each, sha256d_of};
use crate::rules::{Place, Rules, Verdict};
use crate::units::{Amount, LockTime};
use crate::wire::{self, Reader};

#[derive(Clone)]
pub struct Transaction {
    /// Shared with the other transactions of the same block.
    buffer: Arc<[u8]>,
    layout: Layout,
    txid: Txid,
}

impl Transaction {
    /// Parses the transaction at the start of `bytes`, and ignores what follows it.
    #[inline]
    pub fn parse(bytes: &[u8], rules: &mut impl Rules) -> Verdict<Self> {
        let layout = Layout::read(&mut Reader::new(bytes), rules)?;
        let mut tx = Self { buffer: bytes[..layout.end as usize].into(), layout, txid: Txid::default() };
        tx.txid = Txid(sha256d_of(tx.stripped()));
        Ok(tx)
    }

    /// Parses a count and that many transactions from `buffer`, which `reader` is reading.
    pub(crate) fn read_list(buffer: &Arc<[u8]>, reader: &mut Reader<'_>, rules: &mut impl Rules) -> Verdict<Vec<Self>> {
        let count = reader.size(rules)?;
        let mut list = Vec::with_capacity(reader.room_for(count, size_of::<Self>()));
        for index in 0..count {
            rules.enter(Place::Transaction(index));
            list.push(Self { layout: Layout::read(reader, rules)?, buffer: Arc::clone(buffer), txid: Txid::default() });
        }
        let txids = sha256d_each(list.iter().map(Self::stripped));
        list.iter_mut().zip(txids).for_each(|(tx, txid)| tx.txid = Txid(txid));
        Ok(list)
    }

    /// A copy that does not keep the rest of its block in memory.
    pub fn detached(&self) -> Self {
        Self { buffer: self.bytes().into(), layout: self.layout.at_start(), txid: self.txid }
    }

    /// The wire format, with witnesses.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        self.between(self.layout.start, self.layout.end)
    }

    #[inline]
    pub fn version(&self) -> u32 {
        u32::from_le_bytes(wire::array(&mut self.bytes()))
    }

    #[inline]
    pub fn lock_time(&self) -> LockTime {
        LockTime(u32::from_le_bytes(wire::array(&mut self.from(self.layout.end - 4))))
    }

    #[inline]
    pub fn input_count(&self) -> usize {
        self.layout.input_count as usize
    }

    #[inline]
    pub fn output_count(&self) -> usize {
        self.layout.output_count as usize
    }

    /// # Panics
    /// If there is no such input.
    #[inline(always)]
    pub fn input(&self, index: usize) -> Input<'_> {
        let witness = self.layout.witness(index).map(|(start, end)| Witness(self.between(start, end)));
        Input::at(self.from(self.layout.inputs()[index]), witness.unwrap_or(Witness::EMPTY))
    }

    #[inline(always)]
    pub fn output(&self, index: usize) -> Option<Output<'_>> {
        self.layout.outputs().get(index).map(|&start| Output::at(self.from(start)))
    }

    #[inline]
    pub fn inputs(&self) -> impl ExactSizeIterator<Item = Input<'_>> + DoubleEndedIterator + Clone {
        (0..self.input_count()).map(|index| self.input(index))
    }

    #[inline]
    pub fn outputs(&self) -> impl ExactSizeIterator<Item = Output<'_>> + DoubleEndedIterator + Clone {
        self.layout.outputs().iter().map(|&start| Output::at(self.from(start)))
    }

    /// The output that each input spends.
    #[inline]
    pub fn out_points(&self) -> impl ExactSizeIterator<Item = OutPoint> + DoubleEndedIterator + Clone {
        self.layout.inputs().iter().map(|&start| OutPoint::at(&mut self.from(start)))
    }

    #[inline]
    pub fn has_witness(&self) -> bool {
        self.layout.has_witness()
    }

    #[inline]
    pub fn is_coinbase(&self) -> bool {
        self.input_count() == 1 && self.out_points().all(|out_point| out_point == OutPoint::NULL)
    }

    pub fn amount_paid(&self) -> Amount {
        self.outputs().map(|output| output.amount).sum()
    }

    /// The size without witnesses.
    #[inline]
    pub fn stripped_size(&self) -> usize {
        self.stripped().iter().map(|piece| piece.len()).sum()
    }

    pub fn weight(&self) -> usize {
        3 * self.stripped_size() + self.bytes().len()
    }

    #[inline]
    pub fn txid(&self) -> &Txid {
        &self.txid
    }

    /// The hash with witnesses (BIP 141).
    pub fn wtxid(&self) -> Hash {
        if self.has_witness() { sha256d(self.bytes()) } else { self.txid().0 }
    }

    /// The [`wtxid`](Self::wtxid) of each, faster than one by one.
    pub fn wtxids(list: &[Self]) -> impl Iterator<Item = Hash> {
        let with_witness: Vec<_> = list.iter().filter(|tx| tx.has_witness()).map(|tx| [tx.bytes()]).collect();
        let mut hashes = sha256d_each(with_witness.into_iter()).into_iter();
        list.iter().filter_map(move |tx| if tx.has_witness() { hashes.next() } else { Some(tx.txid.0) })
    }

    /// The wire format without the witness flag and the witnesses, in pieces.
    #[inline]
    fn stripped(&self) -> [&[u8]; 3] {
        let Layout { start, lists_end, end, .. } = self.layout;
        if !self.has_witness() {
            return [self.bytes(), &[], &[]];
        }
        [self.between(start, start + 4), self.between(start + 6, lists_end), self.between(end - 4, end)]
    }

    #[inline(always)]
    fn from(&self, start: u32) -> &[u8] {
        &self.buffer[start as usize..]
    }

    #[inline(always)]
    fn between(&self, start: u32, end: u32) -> &[u8] {
        &self.buffer[start as usize..end as usize]
    }
}

impl fmt::Debug for Transaction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Transaction({})", self.txid())
    }
}
