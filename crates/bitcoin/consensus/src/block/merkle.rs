//! The merkle tree over a block's transactions.

use crate::hash::{Hash, sha256d_each};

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
            has_equal_siblings |= level.as_chunks().0.iter().any(|[left, right]| left == right);
            if level.len() % 2 == 1 {
                level.push(level[level.len() - 1]);
            }
            level = sha256d_each(level.as_chunks::<2>().0.iter().map(|pair| [pair.as_flattened()]));
        }
        Self { root: level.first().copied().unwrap_or_default(), has_equal_siblings }
    }
}

pub fn merkle_root(leaves: impl IntoIterator<Item = Hash>) -> Hash {
    MerkleTree::over(leaves).root
}
