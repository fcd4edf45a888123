//! The world as the model's chain sees it during one call.

use std::io;
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::Arc;
use std::time::SystemTime;

use fathomline_consensus::chain::{Chain, Entry, Event, Host, Tree, Undo};
use fathomline_consensus::{Block, Flags, Rules, Time, Verdict};

use super::{Settings, State, workers};
use crate::Observer;
use crate::store::Location;

pub(super) struct NodeHost<'a, R> {
    settings: &'a Settings,
    pub state: &'a State,
    /// The chain is being rebuilt from its own files: nothing is announced, and no script is run a second time.
    is_replaying: bool,
    /// Where in those files the block at hand lies.
    found: Option<Location>,
    /// An event cannot fail, so a failure to record one waits for the end of the call.
    recorded: io::Result<()>,
    rules: PhantomData<R>,
}

pub(super) fn now() -> Time {
    Time(SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs() as i64))
}

impl<'a, R: Observer> NodeHost<'a, R> {
    pub fn new(settings: &'a Settings, state: &'a State) -> Self {
        Self { settings, state, is_replaying: false, found: None, recorded: Ok(()), rules: PhantomData }
    }

    pub fn quietly(&mut self) -> &mut Self {
        self.is_replaying = true;
        self
    }

    pub fn at(&mut self, found: impl Into<Option<Location>>) -> &mut Self {
        self.found = found.into();
        self
    }

    /// Checks and keeps a block from a file.
    pub fn store_block(&mut self, chain: &mut Chain, block: &Arc<Block>) -> io::Result<()> {
        chain.import_block(block, self, &mut R::default()).map(drop)
    }

    pub fn finish(self) -> io::Result<()> {
        self.recorded
    }

    fn record(&mut self, entry: &Entry, is_invalid: bool) {
        if self.recorded.is_ok() {
            self.recorded = self.state.store.borrow_mut().save_header(&entry.header, is_invalid);
        }
    }
}

impl<R: Observer> Host for NodeHost<'_, R> {
    type Error = io::Error;

    fn now(&self) -> Time {
        now()
    }

    fn save_block(&mut self, entry: &Entry, block: &Arc<Block>) -> io::Result<()> {
        let mut store = self.state.store.borrow_mut();
        // A block that is ahead of its parent's can only be found again through the headers between.
        if entry.parent().is_none_or(|parent| !store.has_undo(parent.hash)) {
            store.flush_headers()?;
        }
        store.save_block(block, self.found)
    }

    fn load_block(&mut self, entry: &Entry) -> io::Result<Arc<Block>> {
        self.state.store.borrow().find_block(entry.hash)?.read_intact_block(&mut R::default()).map(Arc::new)
    }

    fn save_undo(&mut self, entry: &Entry, undo: &Undo) -> io::Result<()> {
        self.state.store.borrow_mut().save_undo(entry.hash, undo)
    }

    fn load_undo(&mut self, entry: &Entry) -> io::Result<Undo> {
        self.state.store.borrow().find_undo(entry.hash)?.read_undo()
    }

    fn notify(&mut self, tree: &Tree, event: Event<'_>) {
        match event {
            Event::HeaderAdded(entry) => self.record(entry, false),
            Event::Invalidated(entry) => self.record(entry, true),
            _ => {}
        }
        if !self.is_replaying {
            let _loan = Loan::of(tree, self.state);
            self.state.announcer.borrow_mut().announce(self.settings, tree, event);
        }
    }

    fn verify_scripts(&mut self, block: &Block, undo: &Undo, flags: Flags, rules: &mut impl Rules) -> Verdict {
        if self.is_replaying && self.state.store.borrow().has_undo(block.hash()) {
            return Ok(());
        }
        workers::verify_scripts::<R>(block, undo, flags, self.state.worker_threads, rules)
    }
}

/// Lets callbacks read the tree for as long as it lives.
struct Loan<'a>(&'a State);

impl<'a> Loan<'a> {
    fn of(tree: &'a Tree, state: &'a State) -> Self {
        state.lent.set(Some(NonNull::from(tree)));
        Self(state)
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        self.0.lent.set(None);
    }
}
