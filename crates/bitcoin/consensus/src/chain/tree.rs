//! Every known header, what is known of its block, and the active chain.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use foldhash::HashMap;

use super::Entry;
use crate::block::Header;
use crate::hash::BlockHash;
use crate::pow::Work;
use crate::rules::{Quirk, Rules};
use crate::units::Height;

/// Of two chains whose blocks are all here, the one with the greater rank should be active.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    work: Work,
    seniority: i64,
}

#[derive(Clone, Copy, Default)]
struct Status {
    has_block: bool,
    /// It or an ancestor broke a rule.
    is_invalid: bool,
    /// Set once its block and all blocks before it are here.
    seniority: Option<i64>,
}

#[derive(Clone, Default)]
pub struct Tree {
    /// Parents come before their children. An entry's number is its place here and in `statuses`.
    entries: Vec<Arc<Entry>>,
    statuses: Vec<Status>,
    numbers: HashMap<BlockHash, usize>,
    /// By height.
    active: Vec<Arc<Entry>>,
    best_header: Option<Arc<Entry>>,
    /// The tip, and the complete chains that outrank it.
    candidates: BTreeMap<Rank, usize>,
    /// By their parent, the blocks that came before an ancestor's block.
    waiting: HashMap<usize, Vec<usize>>,
    completed: i64,
}

impl Tree {
    pub fn get(&self, hash: &BlockHash) -> Option<&Arc<Entry>> {
        self.numbers.get(hash).map(|&number| &self.entries[number])
    }

    pub fn entries(&self) -> &[Arc<Entry>] {
        &self.entries
    }

    /// The active chain, from the genesis on.
    pub fn active(&self) -> &[Arc<Entry>] {
        &self.active
    }

    pub fn active_at(&self, height: Height) -> Option<&Arc<Entry>> {
        self.active.get(height.0 as usize)
    }

    pub fn is_active(&self, entry: &Entry) -> bool {
        self.active_at(entry.height).is_some_and(|active| active.hash == entry.hash)
    }

    /// There is none until the genesis block is connected.
    pub fn tip(&self) -> Option<&Arc<Entry>> {
        self.active.last()
    }

    /// The header with the most work that is not known to be invalid.
    pub fn best_header(&self) -> Option<&Arc<Entry>> {
        self.best_header.as_ref()
    }

    pub fn has_block(&self, entry: &Entry) -> bool {
        self.statuses[entry.number].has_block
    }

    pub fn is_invalid(&self, entry: &Entry) -> bool {
        self.statuses[entry.number].is_invalid
    }

    pub(super) fn add_header(&mut self, header: Header, hash: BlockHash, parent: Option<&Arc<Entry>>) -> Arc<Entry> {
        let entry = Arc::new(Entry::new(header, hash, parent, self.entries.len()));
        self.numbers.insert(hash, entry.number);
        self.entries.push(Arc::clone(&entry));
        self.statuses.push(Status::default());
        if self.best_header.as_ref().is_none_or(|best| entry.work > best.work) {
            self.best_header = Some(Arc::clone(&entry));
        }
        entry
    }

    /// Notes that an entry's block is here, which may complete its chain and those of blocks that waited for it.
    pub(super) fn add_block(&mut self, entry: &Entry, rules: &mut impl Rules) {
        self.statuses[entry.number].has_block = true;
        if let Some(parent) = entry.parent().filter(|parent| self.rank(parent).is_none()) {
            return self.waiting.entry(parent.number).or_default().push(entry.number);
        }
        let (mut next, mut queue) = (Some(entry.number), VecDeque::new());
        while let Some(number) = next {
            let work = self.entries[number].work;
            self.completed += 1;
            let ties = self.tip().is_some_and(|tip| tip.work == work);
            let seniority =
                if ties && !rules.follows(Quirk::FirstSeenWinsTies) { self.completed } else { -self.completed };
            self.statuses[number].seniority = Some(seniority);
            self.candidates.insert(Rank { work, seniority }, number);
            queue.extend(self.waiting.remove(&number).unwrap_or_default());
            next = queue.pop_front();
        }
    }

    fn rank(&self, entry: &Entry) -> Option<Rank> {
        Some(Rank { work: entry.work, seniority: self.statuses[entry.number].seniority? })
    }

    pub(super) fn tip_rank(&self) -> Option<Rank> {
        self.rank(self.tip()?)
    }

    /// The end of the best complete chain that is not known to be invalid, unless it is active.
    pub(super) fn goal(&mut self) -> Option<Arc<Entry>> {
        while let Some(best) = self.candidates.last_entry() {
            let number = *best.get();
            if !self.statuses[number].is_invalid {
                return Some(&self.entries[number]).filter(|best| !self.is_active(best)).cloned();
            }
            best.remove();
        }
        None
    }

    /// Marks an entry and all that builds on it.
    pub(super) fn invalidate(&mut self, entry: &Entry) {
        self.statuses[entry.number].is_invalid = true;
        for later in &self.entries[entry.number + 1..] {
            if later.parent().is_some_and(|parent| self.statuses[parent.number].is_invalid) {
                self.statuses[later.number].is_invalid = true;
            }
        }
        if self.best_header.as_ref().is_some_and(|best| self.is_invalid(best)) {
            let valid = self.tip().into_iter().chain(&self.entries).filter(|entry| !self.is_invalid(entry));
            self.best_header = valid.reduce(|best, entry| if entry.work > best.work { entry } else { best }).cloned();
        }
    }

    pub(super) fn push_tip(&mut self, entry: Arc<Entry>) {
        let rank = self.rank(&entry);
        while let Some(worst) = self.candidates.first_entry().filter(|worst| Some(*worst.key()) < rank) {
            worst.remove();
        }
        self.active.push(entry);
    }

    pub(super) fn pop_tip(&mut self) {
        self.active.pop();
    }
}
