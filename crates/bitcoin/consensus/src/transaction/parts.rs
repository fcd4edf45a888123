//! Views of a transaction's inputs and outputs.

use crate::hash::Txid;
use crate::rules::{Rules, Verdict};
use crate::script::Script;
use crate::units::{Amount, Sequence};
use crate::wire::{self, Reader, Sink};

/// The name of an output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OutPoint {
    pub txid: Txid,
    pub index: u32,
}

impl OutPoint {
    /// What a coinbase spends.
    pub const NULL: Self = Self { txid: Txid([0; 32]), index: u32::MAX };

    #[inline(always)]
    pub(super) fn at(bytes: &mut &[u8]) -> Self {
        Self { txid: Txid(wire::array(bytes)), index: u32::from_le_bytes(wire::array(bytes)) }
    }

    #[inline]
    pub fn write(&self, sink: &mut impl Sink) {
        sink.put(&self.txid.0).put_u32(self.index);
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Input<'a> {
    pub out_point: OutPoint,
    pub script: Script<'a>,
    pub sequence: Sequence,
    pub witness: Witness<'a>,
}

impl<'a> Input<'a> {
    #[inline(always)]
    pub(super) fn at(mut bytes: &'a [u8], witness: Witness<'a>) -> Self {
        Self {
            out_point: OutPoint::at(&mut bytes),
            script: Script(wire::sized(&mut bytes)),
            sequence: Sequence(u32::from_le_bytes(wire::array(&mut bytes))),
            witness,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Output<'a> {
    pub amount: Amount,
    pub script: Script<'a>,
}

impl<'a> Output<'a> {
    #[inline(always)]
    pub(super) fn at(mut bytes: &'a [u8]) -> Self {
        Self { amount: Amount(i64::from_le_bytes(wire::array(&mut bytes))), script: Script(wire::sized(&mut bytes)) }
    }

    pub fn read(reader: &mut Reader<'a>, rules: &mut impl Rules) -> Verdict<Self> {
        Ok(Self { amount: Amount(i64::from_le_bytes(reader.array(rules)?)), script: Script(reader.sized(rules)?) })
    }

    #[inline]
    pub fn write(&self, sink: &mut impl Sink) {
        sink.put(&self.amount.0.to_le_bytes()).put_sized(&self.script);
    }
}

/// An input's witness, in wire format: a count and that many items.
#[derive(Clone, Copy, Debug)]
pub struct Witness<'a>(pub(super) &'a [u8]);

impl<'a> Witness<'a> {
    pub const EMPTY: Self = Self(&[0]);

    /// The item on top.
    pub fn last(self) -> Option<&'a [u8]> {
        self.items().last()
    }

    #[inline]
    pub fn len(self) -> usize {
        self.items().len()
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    pub fn wire_size(self) -> usize {
        self.0.len()
    }

    /// The items, from the bottom of the stack to its top.
    #[inline]
    pub fn items(self) -> impl ExactSizeIterator<Item = &'a [u8]> + Clone {
        let mut bytes = self.0;
        (0..wire::size(&mut bytes)).map(move |_| wire::sized(&mut bytes))
    }
}
