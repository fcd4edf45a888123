//! The merkle tree over a block's transactions.

use crate::hash::{Hash, sha256d};

pub struct MerkleTree {
    /// All zeros if there is no leaf.
    pub root: Hash,
    /// A lone last node is paired with itself, so a list that really repeats it has the same root (CVE-2012-2459).
    pub has_equal_siblings: bool,
}

impl MerkleTree {
    pub fn over(leaves: impl IntoIterator<Item = Hash>) -> Self {
        let mut level: Vec<Hash> = leaves.into_iter().collect();
        let mut has_equal_siblings = false;
        while level.len() > 1 {
            let parents = level.len().div_ceil(2);
            for parent in 0..parents {
                let (left, right) = (level[2 * parent], level.get(2 * parent + 1).copied());
                has_equal_siblings |= right == Some(left);
                level[parent] = sha256d([left, right.unwrap_or(left)].as_flattened());
            }
            level.truncate(parents);
        }
        Self { root: level.first().copied().unwrap_or_default(), has_equal_siblings }
    }
}

pub fn merkle_root(leaves: impl IntoIterator<Item = Hash>) -> Hash {
    MerkleTree::over(leaves).root
}
