//! A chainstate manager: the model's chain with its files, its clock and its callbacks, behind one lock.

mod announcer;
mod context;
mod host;
mod import;
mod opening;
mod signals;
mod workers;

use std::cell::{Cell, RefCell};
use std::io;
use std::ptr::NonNull;
use std::sync::Arc;

use announcer::Announcer;
pub use context::{Context, Options, Settings};
use fathomline_consensus::chain::{Admission, Chain, Entry, Tree, Undo};
use fathomline_consensus::{Block, Header, Height, Verdict};
use host::NodeHost;
use parking_lot::ReentrantMutex;

use crate::Observer;
use crate::log::logged;
use crate::store::{Store, TipFile};

pub struct Node {
    context: Arc<Context>,
    /// Reentrant, because a callback may read the chain that called it. Other threads get their turn between two
    /// blocks of a file and between two tips, and so never see half a reorganisation.
    state: ReentrantMutex<State>,
}

struct State {
    worker_threads: usize,
    chain: RefCell<Chain>,
    /// The tree, while the chain is busy and has lent it to a callback.
    lent: Cell<Option<NonNull<Tree>>>,
    store: RefCell<Store>,
    /// Absent until the chain is restored, and if the coins are kept in memory only.
    tip_file: RefCell<Option<TipFile>>,
    announcer: RefCell<Announcer>,
}

impl Node {
    pub fn open<R: Observer>(options: &Options) -> io::Result<Box<Self>> {
        let params = &options.context.settings.params;
        let may_share = options.tree_in_memory && !options.wipe_tree;
        let state = ReentrantMutex::new(State {
            worker_threads: options.worker_threads,
            chain: RefCell::new(Chain::empty(params.clone())),
            lent: Cell::new(None),
            store: RefCell::new(Store::open(&options.data, &options.blocks, params.magic, may_share)?),
            tip_file: RefCell::default(),
            announcer: RefCell::default(),
        });
        let node = Box::new(Self { context: Arc::clone(&options.context), state });
        node.load::<R>(options).map(|()| node)
    }

    pub fn submit_header<R: Observer>(&self, header: &Header) -> Option<Verdict> {
        let verdict = self.operate::<R, _>(|chain, host| Ok(chain.submit_header(header, host, &mut R::default())));
        let verdict = self.fatal_unless(verdict)?;
        Some(verdict.inspect(|()| self.announce_best_header()))
    }

    pub fn receive_block<R: Observer>(&self, block: &Arc<Block>) -> Option<Admission> {
        self.fatal_unless(self.operate::<R, _>(|chain, host| chain.receive_block(block, host, &mut R::default())))
    }

    /// Connects what a block that was received makes possible.
    pub fn follow_up<R: Observer>(&self, block: &Arc<Block>) -> Option<()> {
        self.announce_best_header();
        self.fatal_unless(self.activate::<R>(Some(block)))
    }

    pub fn read_block<R: Observer>(&self, entry: &Entry) -> Option<Arc<Block>> {
        let stored = self.state.lock().store.borrow().find_block(entry.hash);
        logged("cannot read a block", stored.and_then(|stored| stored.read_block(&mut R::default()))).map(Arc::new)
    }

    pub fn read_undo(&self, entry: &Entry) -> Option<Undo> {
        if entry.height == Height::GENESIS {
            return Some(Undo::default());
        }
        let stored = self.state.lock().store.borrow().find_undo(entry.hash);
        logged("cannot read spent outputs", stored.and_then(|stored| stored.read_undo()))
    }

    pub fn with_tree<T>(&self, read: impl FnOnce(&Tree) -> T) -> T {
        let state = self.state.lock();
        match state.lent.get() {
            // SAFETY: this thread holds the lock, so it is inside the callback to which the tree is lent.
            Some(tree) => read(unsafe { tree.as_ref() }),
            None => read(state.chain.borrow().tree()),
        }
    }

    fn activate<R: Observer>(&self, at_hand: Option<&Arc<Block>>) -> io::Result<()> {
        while self.operate::<R, _>(|chain, host| chain.advance(at_hand, host, &mut R::default()))?
            && !self.context.is_interrupted()
        {}
        Ok(())
    }

    /// As in Core, this callback runs outside the lock, and so may send the block that it hears of.
    fn announce_best_header(&self) {
        let news = self.with_tree(|tree| self.state.lock().announcer.borrow_mut().new_best_header(tree));
        if let Some((state, best)) = news {
            self.context.settings.notifications.header_tip(state, &best);
        }
    }

    fn fatal_unless<T>(&self, result: io::Result<T>) -> Option<T> {
        if let Err(error) = &result {
            self.context.settings.notifications.fatal_error(&error.to_string());
        }
        logged("the chain cannot go on", result)
    }

    /// Changes the chain, under the lock.
    fn operate<R: Observer, T>(
        &self,
        operation: impl FnOnce(&mut Chain, &mut NodeHost<'_, R>) -> io::Result<T>,
    ) -> io::Result<T> {
        let state = self.state.lock();
        let mut chain = state.chain.try_borrow_mut().map_err(|_| io::Error::other("this callback may only read"))?;
        let mut host = NodeHost::new(&self.context.settings, &state);
        let result = operation(&mut chain, &mut host)?;
        host.finish().map(|()| result)
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        let State { chain, store, tip_file, .. } = self.state.get_mut();
        let tip = tip_file.get_mut().as_ref().zip(chain.get_mut().tree().tip());
        let saved = store.get_mut().sync().and_then(|()| tip.map_or(Ok(()), |(file, tip)| file.write(tip.hash)));
        if let Err(error) = saved {
            self.context.settings.notifications.flush_error(&error.to_string());
        }
    }
}
