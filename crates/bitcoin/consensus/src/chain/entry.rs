//! A header in its place in the tree.

use std::fmt;
use std::sync::Arc;

use crate::block::Header;
use crate::hash::BlockHash;
use crate::pow::Work;
use crate::units::{Height, Time};

/// It never changes. What is known about its block is in the [`Tree`](super::Tree).
pub struct Entry {
    pub header: Header,
    pub hash: BlockHash,
    pub height: Height,
    /// That of this header and all before it.
    pub work: Work,
    /// The median of the times of this header and the ten before it.
    pub median_time: Time,
    /// How many entries the tree held before it.
    pub number: usize,
    parent: Option<Arc<Entry>>,
    /// A far ancestor, chosen so that any other is a logarithmic number of hops away (Myers, 1983).
    jump: Option<Arc<Entry>>,
}

impl Entry {
    pub fn new(header: Header, hash: BlockHash, parent: Option<&Arc<Self>>, number: usize) -> Self {
        let jump = parent.map(|parent| {
            let far = parent.jump.as_ref().and_then(|near| Some((near, near.jump.as_ref()?)));
            match far {
                Some((near, far)) if parent.height.0 - near.height.0 == near.height.0 - far.height.0 => far,
                _ => parent,
            }
        });
        let mut entry = Self {
            header,
            hash,
            height: parent.map_or(Height::GENESIS, |parent| parent.height.next()),
            work: parent.map_or_else(Work::default, |parent| parent.work) + header.bits.work(),
            median_time: Time::default(),
            number,
            parent: parent.cloned(),
            jump: jump.cloned(),
        };
        let mut times: smallvec::SmallVec<[Time; 11]> = entry.lineage().take(11).map(|at| at.header.time()).collect();
        times.sort_unstable();
        entry.median_time = times[times.len() / 2];
        entry
    }

    pub fn parent(&self) -> Option<&Arc<Self>> {
        self.parent.as_ref()
    }

    /// This entry, its parent, and so on down to the genesis.
    pub fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |entry| entry.parent.as_deref())
    }

    /// The entry at `height` in this one's lineage.
    pub fn ancestor(&self, height: Height) -> Option<&Self> {
        let mut entry = self;
        while entry.height > height {
            entry = entry.jump.as_deref().filter(|jump| jump.height >= height).or(entry.parent.as_deref())?;
        }
        (entry.height == height).then_some(entry)
    }

    pub fn descends_from(&self, other: &Self) -> bool {
        self.ancestor(other.height).is_some_and(|ancestor| ancestor.hash == other.hash)
    }
}

impl Drop for Entry {
    /// Frees the lineage in a loop: a recursion would be as deep as the chain is long.
    fn drop(&mut self) {
        self.jump = None;
        while let Some(mut parent) = self.parent.take().and_then(Arc::into_inner) {
            parent.jump = None;
            self.parent = parent.parent.take();
        }
    }
}

impl fmt::Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Entry({} at {})", self.hash, self.height.0)
    }
}
