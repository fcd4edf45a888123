//! The preimages of the hashes that the audit itself has made. No hash is ever inverted.

use std::sync::Arc;

use super::Algorithm;

pub type Digest = [u8; 32];

#[derive(Clone, Debug)]
pub struct Opening {
    pub digest: Digest,
    pub algorithm: Algorithm,
    pub key: Arc<[u8]>,
    pub data: Arc<[u8]>,
}

#[derive(Clone, Debug, Default)]
pub struct Knowledge {
    openings: Vec<Opening>,
}

impl Knowledge {
    pub fn learn(&mut self, opening: Opening) {
        if !self.openings.iter().any(|known| known.digest == opening.digest) {
            self.openings.push(opening);
        }
    }

    pub fn absorb(&mut self, other: &Knowledge) {
        other.openings.iter().for_each(|opening| self.learn(opening.clone()));
    }

    /// The hash that has `part` at offset `at`.
    pub fn open(&self, algorithm: Algorithm, at: usize, part: &[u8]) -> Option<&Opening> {
        self.openings.iter().find(|known| known.algorithm == algorithm && known.digest[at..].starts_with(part))
    }

    pub fn openings(&self) -> &[Opening] {
        &self.openings
    }
}
