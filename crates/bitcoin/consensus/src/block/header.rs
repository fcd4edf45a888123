//! The 80 bytes that proof of work covers.

use crate::hash::{BlockHash, Hash, sha256d};
use crate::pow::Bits;
use crate::units::Time;
use crate::wire::array;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Header {
    pub version: i32,
    pub previous: BlockHash,
    pub merkle_root: Hash,
    pub time: u32,
    pub bits: Bits,
    pub nonce: u32,
}

impl Header {
    pub const SIZE: usize = 80;

    pub fn from_bytes(bytes: &[u8; Self::SIZE]) -> Self {
        let bytes = &mut &bytes[..];
        Self {
            version: i32::from_le_bytes(array(bytes)),
            previous: BlockHash(array(bytes)),
            merkle_root: array(bytes),
            time: u32::from_le_bytes(array(bytes)),
            bits: Bits(u32::from_le_bytes(array(bytes))),
            nonce: u32::from_le_bytes(array(bytes)),
        }
    }

    pub fn to_bytes(&self) -> [u8; Self::SIZE] {
        let mut bytes = [0; Self::SIZE];
        bytes[..4].copy_from_slice(&self.version.to_le_bytes());
        bytes[4..36].copy_from_slice(&self.previous.0);
        bytes[36..68].copy_from_slice(&self.merkle_root);
        bytes[68..].copy_from_slice([self.time, self.bits.0, self.nonce].map(u32::to_le_bytes).as_flattened());
        bytes
    }

    pub fn hash(&self) -> BlockHash {
        BlockHash(sha256d(&self.to_bytes()))
    }

    pub fn time(&self) -> Time {
        Time(self.time.into())
    }
}
