//! Double SHA-256 of many messages at once.
//!
//! Each round of one hash waits for the round before it. Given blocks of two messages in turn, a processor works on
//! both. Nothing here bears on consensus: the results are those of [`sha256d`](super::sha256d).

use sha2::digest::generic_array::GenericArray;

use super::{Hash, sha256d_of};

const INITIAL_STATE: [u32; 8] =
    [0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19];

/// A batch of this many bytes stays in the processor's cache.
const BATCH_SIZE: usize = 1 << 16;

/// The hash of each message, which is given in pieces.
pub fn sha256d_each<'a, const N: usize>(messages: impl ExactSizeIterator<Item = [&'a [u8]; N]>) -> Vec<Hash> {
    let (mut hashes, mut batch) = (Vec::with_capacity(messages.len()), Batch::default());
    let is_few = messages.len() < 4;
    for pieces in messages {
        let is_alone = is_few || pieces.iter().map(|piece| piece.len()).sum::<usize>() > BATCH_SIZE / 2;
        if is_alone || batch.padded.len() > BATCH_SIZE {
            batch.hash_twice_into(&mut hashes);
        }
        if is_alone {
            hashes.push(sha256d_of(pieces));
        } else {
            batch.add(pieces);
        }
    }
    batch.hash_twice_into(&mut hashes);
    hashes
}

#[derive(Default)]
struct Batch {
    /// The messages, each padded to whole blocks as FIPS 180-4 says.
    padded: Vec<u8>,
    /// The number of blocks up to the end of each message.
    ends: Vec<usize>,
}

/// Works through consecutive messages of a batch.
struct Lane<'a> {
    state: [u32; 8],
    block: usize,
    ends: &'a [usize],
    hashes: std::slice::IterMut<'a, Hash>,
}

impl Batch {
    #[inline(always)]
    fn add<const N: usize>(&mut self, pieces: [&[u8]; N]) {
        let start = self.padded.len();
        pieces.iter().for_each(|piece| self.padded.extend_from_slice(piece));
        let len = self.padded.len() - start;
        let end = start + (len + 9).next_multiple_of(64);
        self.padded.extend_from_slice(&[0; 72]);
        self.padded.truncate(end);
        self.padded[start + len] = 0x80;
        self.padded[end - 8..].copy_from_slice(&(8 * len as u64).to_be_bytes());
        self.ends.push(end / 64);
    }

    fn hash_twice_into(&mut self, hashes: &mut Vec<Hash>) {
        let start = hashes.len();
        hashes.resize(start + self.ends.len(), Hash::default());
        let hashes = &mut hashes[start..];
        self.drain_into(hashes);
        hashes.iter().for_each(|hash| self.add([hash]));
        self.drain_into(hashes);
    }

    fn drain_into(&mut self, hashes: &mut [Hash]) {
        let (blocks, _) = self.padded.as_chunks();
        let (early, late) = self.ends.split_at(self.ends.partition_point(|&end| end <= blocks.len() / 2));
        let (early_hashes, late_hashes) = hashes.split_at_mut(early.len());
        let mut one = Lane { state: INITIAL_STATE, block: 0, ends: early, hashes: early_hashes.iter_mut() };
        let block = early.last().copied().unwrap_or(0);
        let mut other = Lane { state: INITIAL_STATE, block, ends: late, hashes: late_hashes.iter_mut() };
        while one.advance(blocks) | other.advance(blocks) {}
        self.padded.clear();
        self.ends.clear();
    }
}

impl Lane<'_> {
    /// Takes in one block, if any is left.
    #[inline(always)]
    fn advance(&mut self, blocks: &[[u8; 64]]) -> bool {
        let [end, later @ ..] = self.ends else { return false };
        sha2::compress256(&mut self.state, std::slice::from_ref(GenericArray::from_slice(&blocks[self.block])));
        self.block += 1;
        if self.block == *end {
            let hash = self.hashes.next().expect("each message has a place");
            hash.copy_from_slice(self.state.map(u32::to_be_bytes).as_flattened());
            (self.state, self.ends) = (INITIAL_STATE, later);
        }
        true
    }
}
