//! Building the chain from files: its own on opening and reindexing, and others on import.

use std::collections::VecDeque;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fathomline_consensus::block::MAX_WEIGHT;
use fathomline_consensus::chain::{Chain, Event, Host};
use fathomline_consensus::{Block, BlockHash};
use foldhash::HashMap;

use super::Options;
use super::host::NodeHost;
use crate::Observer;
use crate::log::{info, logged};
use crate::store::{Frames, Location};

const LOADING: &str = "Loading blocks";

impl<R: Observer> NodeHost<'_, R> {
    pub fn load(&mut self, chain: &mut Chain, options: &Options) -> io::Result<()> {
        let mut invalid = Vec::new();
        let mut is_foreign = false;
        if !options.tree_in_memory {
            let folder = options.data.join("headers");
            self.state.store.borrow_mut().open_headers(&folder, options.wipe_tree, |header, is_invalid| {
                let entry = chain.restore_header(&header);
                is_foreign |= entry.is_none() && header.previous == BlockHash::default();
                invalid.extend(entry.filter(|_| is_invalid));
            })?;
        }
        if is_foreign {
            return Err(io::Error::other(format!("{} holds the chain of another network", options.data.display())));
        }
        if options.wipe_tree {
            self.state.announcer.borrow_mut().awaits_reindex = true;
            return Ok(());
        }

        if !options.tree_in_memory && !self.state.store.borrow().is_new() {
            let notifications = &self.state.context.settings.notifications;
            notifications.progress(LOADING, 0);
            self.is_replaying = true;
            self.read_own_files(chain)?;
            invalid.iter().for_each(|entry| chain.restore_invalid(entry));
            if !options.wipe_coins && !options.coins_in_memory {
                chain.activate(None, self, &mut R::default())?;
            }
            self.is_replaying = false;
            notifications.progress(LOADING, 100);
            if let Some(tip) = chain.tree().tip() {
                self.notify(chain.tree(), Event::TipChanged(tip));
                self.notify(chain.tree(), Event::Stepped);
            }
        }
        self.add_genesis(chain)?;
        chain.activate(None, self, &mut R::default())?;
        info(format_args!("Opened {} with {} active blocks", options.data.display(), chain.tree().active().len()));
        Ok(())
    }

    /// Finishes a reindex, reads other block files, and connects all that has come of it.
    pub fn import(&mut self, chain: &mut Chain, paths: &[PathBuf]) -> io::Result<()> {
        self.state.announcer.borrow_mut().is_importing = true;
        let result = self.import_all(chain, paths);
        self.state.announcer.borrow_mut().finish_import(chain.params(), chain.tree());
        result
    }

    fn import_all(&mut self, chain: &mut Chain, paths: &[PathBuf]) -> io::Result<()> {
        if self.state.announcer.borrow().awaits_reindex {
            self.read_own_files(chain)?;
            if self.is_interrupted() {
                return Ok(());
            }
            self.state.announcer.borrow_mut().awaits_reindex = false;
            self.add_genesis(chain)?;
        }
        for path in paths {
            self.read_other_file(chain, path)?;
        }
        if self.is_interrupted() { Ok(()) } else { chain.activate(None, self, &mut R::default()) }
    }

    fn add_genesis(&mut self, chain: &mut Chain) -> io::Result<()> {
        // It is given, not judged, whatever the rules are.
        chain.import_block(&Arc::new(chain.params().genesis()), self, &mut fathomline_consensus::Plain).map(drop)
    }

    fn read_own_files(&mut self, chain: &mut Chain) -> io::Result<()> {
        let mut scan = self.state.store.borrow().scan_blocks()?;
        let mut orphans: HashMap<BlockHash, Vec<Location>> = HashMap::default();
        while let Some((location, bytes)) = scan.next()? {
            if self.is_interrupted() {
                return Ok(());
            }
            let mut ready = VecDeque::from([(location, bytes)]);
            while let Some((location, bytes)) = ready.pop_front() {
                let Ok(block) = Block::parse(bytes, &mut R::default()).map(Arc::new) else { continue };
                if is_orphan(&block, chain) {
                    orphans.entry(block.header().previous).or_default().push(location);
                    continue;
                }
                self.take(chain, &block, Some(location))?;
                for child in orphans.remove(&block.hash()).unwrap_or_default() {
                    ready.push_back((child, scan.read_again(child)?));
                }
            }
        }
        self.state.store.borrow_mut().resume(&scan)
    }

    /// As in Core, a file that cannot be opened is passed over, and so is a block that comes before its parent.
    fn read_other_file(&mut self, chain: &mut Chain, path: &Path) -> io::Result<()> {
        let unreadable = format!("cannot read {}", path.display());
        let Some(mut frames) = logged(&unreadable, Frames::open(path, chain.params().magic, MAX_WEIGHT as u32)) else {
            return Ok(());
        };
        while let Some((_, bytes)) = logged(&unreadable, frames.next()).flatten().filter(|_| !self.is_interrupted()) {
            if let Some(block) = Block::parse(bytes, &mut R::default()).ok().filter(|block| !is_orphan(block, chain)) {
                self.take(chain, &Arc::new(block), None)?;
            }
        }
        Ok(())
    }

    fn take(&mut self, chain: &mut Chain, block: &Arc<Block>, found: Option<Location>) -> io::Result<()> {
        self.found = found;
        let admission = chain.import_block(block, self, &mut R::default());
        self.found = None;
        admission?;
        if block.hash() == chain.params().genesis_hash && chain.tree().tip().is_none() && !self.is_replaying {
            chain.activate(Some(block), self, &mut R::default())?;
        }
        self.notify(chain.tree(), Event::HeadersSettled);
        Ok(())
    }
}

fn is_orphan(block: &Block, chain: &Chain) -> bool {
    block.hash() != chain.params().genesis_hash && chain.tree().get(&block.header().previous).is_none()
}
