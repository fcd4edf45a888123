//! Takes in blocks from files: the chain's own, and other people's.

use std::collections::VecDeque;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fathomline_consensus::block::MAX_WEIGHT;
use fathomline_consensus::{Block, BlockHash, Header, Plain};
use foldhash::HashMap;

use super::Node;
use crate::Observer;
use crate::log::{info, logged};
use crate::store::{Frames, Location};

impl Node {
    /// Finishes a reindex, reads other block files, and connects all that has come of it.
    pub fn import<R: Observer>(&self, paths: &[PathBuf]) -> Option<()> {
        self.state.lock().announcer.try_borrow_mut().ok()?.is_importing = true;
        let result = self.import_all::<R>(paths);
        let state = self.state.lock();
        state.announcer.borrow_mut().finish_import(&self.context.settings.params, state.chain.borrow().tree());
        drop(state);
        self.fatal_unless(result)
    }

    fn import_all<R: Observer>(&self, paths: &[PathBuf]) -> io::Result<()> {
        if self.state.lock().announcer.borrow().awaits_reindex {
            self.read_own_files(|block, found| self.take::<R>(block, Some(found)))?;
            if self.context.is_interrupted() {
                return Ok(());
            }
            self.state.lock().announcer.borrow_mut().awaits_reindex = false;
            self.add_genesis::<R>()?;
        }
        for path in paths {
            self.read_other_file::<R>(path)?;
            if self.context.is_interrupted() {
                return Ok(());
            }
        }
        self.activate::<R>(None)
    }

    pub(super) fn add_genesis<R: Observer>(&self) -> io::Result<()> {
        // It is given, not judged, whatever the rules are.
        let genesis = Arc::new(self.context.settings.params.genesis());
        self.operate::<R, _>(|chain, host| chain.import_block(&genesis, host, &mut Plain).map(drop))
    }

    /// Hands over each intact block once its parent is known.
    pub(super) fn read_own_files(&self, take: impl Fn(&Arc<Block>, Location) -> io::Result<()>) -> io::Result<()> {
        let mut scan = self.state.lock().store.borrow().scan_blocks()?;
        let mut orphans: HashMap<BlockHash, Vec<Location>> = HashMap::default();
        while let Some((location, bytes)) = scan.next()? {
            if self.context.is_interrupted() {
                return Ok(());
            }
            let mut ready = VecDeque::from([(location, bytes)]);
            while let Some((location, bytes)) = ready.pop_front() {
                // On signet, damage would pass for a bad solution, and so make the header invalid.
                let is_intact = |block: &Block| block.check_merkle_root(&mut Plain).is_ok();
                let Some(block) = Block::parse(bytes, &mut Plain).ok().filter(is_intact).map(Arc::new) else {
                    continue;
                };
                if self.is_orphan(&block) {
                    orphans.entry(block.header().previous).or_default().push(location);
                    continue;
                }
                take(&block, location)?;
                for child in orphans.remove(&block.hash()).unwrap_or_default() {
                    ready.push_back((child, scan.read_again(child)?));
                }
            }
        }
        self.state.lock().store.borrow_mut().resume(&scan)
    }

    /// As in Core, a file that cannot be opened is passed over, and so is a block that comes before its parent.
    fn read_other_file<R: Observer>(&self, path: &Path) -> io::Result<()> {
        let (unreadable, magic) = (format!("cannot read {}", path.display()), self.context.settings.params.magic);
        let Some(mut frames) = logged(&unreadable, Frames::open(path, magic, Header::SIZE..=MAX_WEIGHT)) else {
            return Ok(());
        };
        let mut count = 0;
        while !self.context.is_interrupted()
            && let Some((_, bytes)) = logged(&unreadable, frames.next()).flatten()
        {
            if let Some(block) = Block::parse(bytes, &mut R::default()).ok().filter(|block| !self.is_orphan(block)) {
                self.take::<R>(&Arc::new(block), None)?;
                count += 1;
            }
        }
        info(format_args!("Found {count} blocks with a known parent in {}", path.display()));
        Ok(())
    }

    fn take<R: Observer>(&self, block: &Arc<Block>, found: Option<Location>) -> io::Result<()> {
        self.operate::<R, _>(|chain, host| host.at(found).store_block(chain, block))?;
        if self.is_genesis(block) && self.with_tree(|tree| tree.tip().is_none()) {
            self.activate::<R>(Some(block))?;
        }
        self.announce_best_header();
        Ok(())
    }

    fn is_genesis(&self, block: &Block) -> bool {
        block.hash() == self.context.settings.params.genesis_hash
    }

    fn is_orphan(&self, block: &Block) -> bool {
        !self.is_genesis(block) && self.with_tree(|tree| tree.get(&block.header().previous).is_none())
    }
}
