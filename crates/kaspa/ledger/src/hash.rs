//! The hashes that a script can compute.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// Here every block counts as recent, and its sequence commitment is its BLAKE3 hash under this key.
pub const RECENT_BLOCK_KEY: &[u8; 32] = b"a recent block's commitment     ";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Algorithm {
    Sha256,
    Blake2b,
    Blake3,
}

impl Algorithm {
    /// An empty key is no key. `None` for one of a length that the hash does not take.
    pub fn digest(self, key: &[u8], data: &[u8]) -> Option<[u8; 32]> {
        match self {
            Self::Sha256 => key.is_empty().then(|| Sha256::digest(data).into()),
            Self::Blake2b if key.len() > blake2b_simd::KEYBYTES => None,
            Self::Blake2b => blake2b_simd::Params::new()
                .hash_length(32)
                .key(key)
                .to_state()
                .update(data)
                .finalize()
                .as_bytes()
                .try_into()
                .ok(),
            Self::Blake3 if key.is_empty() => Some(blake3::hash(data).into()),
            Self::Blake3 => Some(blake3::keyed_hash(key.try_into().ok()?, data).into()),
        }
    }
}
