//! The stored forms of undo data, headers and the tip. Each ends in a CRC-32, and a tag names its version.

use fathomline_consensus::chain::{Coin, Undo};
use fathomline_consensus::wire::{Reader, Sink};
use fathomline_consensus::{BlockHash, Header, Height, Output, Plain, Verdict};

use super::frames::Tag;

pub const UNDO_TAG: Tag = *b"FLu1";
pub const HEADER_TAG: Tag = *b"FLh1";
const TIP_TAG: Tag = *b"FLt1";

fn seal(mut record: Vec<u8>) -> Vec<u8> {
    let checksum = crc32fast::hash(&record);
    record.put_u32(checksum);
    record
}

fn unseal(record: &[u8]) -> Option<&[u8]> {
    let (content, checksum) = record.split_last_chunk()?;
    (crc32fast::hash(content).to_le_bytes() == *checksum).then_some(content)
}

/// The header, and 1 if it is invalid or else 0.
pub fn encode_header(header: &Header, is_invalid: bool) -> Vec<u8> {
    let mut record = Vec::with_capacity(Header::SIZE + 5);
    record.put(&header.to_bytes()).put(&[is_invalid.into()]);
    seal(record)
}

pub fn decode_header(record: &[u8]) -> Option<(Header, bool)> {
    let (header, is_invalid) = unseal(record)?.split_first_chunk()?;
    Some((Header::from_bytes(header), is_invalid == [1]))
}

pub fn encode_tip(tip: BlockHash) -> Vec<u8> {
    seal([&TIP_TAG[..], &tip.0].concat())
}

pub fn decode_tip(record: &[u8]) -> Option<BlockHash> {
    unseal(record)?.strip_prefix(&TIP_TAG)?.try_into().ok().map(BlockHash)
}

/// The block's hash, and a list of lists of coins: twice the height plus 1 for a coinbase, and the output.
pub fn encode_undo(block: BlockHash, undo: &Undo) -> Vec<u8> {
    let mut record = Vec::with_capacity(64 + 48 * undo.0.iter().map(Vec::len).sum::<usize>());
    record.put(&block.0).put_size(undo.0.len());
    for coins in &undo.0 {
        record.put_size(coins.len());
        for coin in coins {
            coin.output().write(record.put_u32(coin.height.0 << 1 | u32::from(coin.is_coinbase)));
        }
    }
    seal(record)
}

/// The block that an intact record belongs to.
pub fn owner_of_undo(record: &[u8]) -> Option<BlockHash> {
    unseal(record)?.first_chunk().copied().map(BlockHash)
}

pub fn decode_undo(block: BlockHash, record: &[u8]) -> Option<Undo> {
    let reader = &mut Reader::new(unseal(record)?.strip_prefix(&block.0)?);
    list(reader, |reader| list(reader, coin)).ok().map(Undo)
}

fn list<T>(reader: &mut Reader<'_>, item: impl Fn(&mut Reader<'_>) -> Verdict<T>) -> Verdict<Vec<T>> {
    let count = reader.size(&mut Plain)?;
    let mut items = Vec::with_capacity(reader.room_for(count, 13));
    for _ in 0..count {
        items.push(item(reader)?);
    }
    Ok(items)
}

fn coin(reader: &mut Reader<'_>) -> Verdict<Coin> {
    let origin = u32::from_le_bytes(reader.array(&mut Plain)?);
    Ok(Coin::new(Output::read(reader, &mut Plain)?, Height(origin >> 1), origin & 1 == 1))
}
