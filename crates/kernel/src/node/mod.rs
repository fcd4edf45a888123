//! A chainstate manager: the model's chain with its files, its clock and its callbacks, behind one lock.

mod announcer;
mod context;
mod files;
mod host;
mod signals;
mod workers;

use std::cell::{Cell, RefCell};
use std::io;
use std::path::PathBuf;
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
use crate::store::Store;

/// The lock is reentrant because a callback may read the chain that called it.
pub struct Node(ReentrantMutex<State>);

struct State {
    context: Arc<Context>,
    worker_threads: usize,
    chain: RefCell<Chain>,
    /// The tree, while the chain is busy and has lent it to a callback.
    lent: Cell<Option<NonNull<Tree>>>,
    store: RefCell<Store>,
    announcer: RefCell<Announcer>,
}

impl Node {
    pub fn open<R: Observer>(options: &Options) -> io::Result<Box<Self>> {
        let params = &options.context.settings.params;
        let node = Box::new(Self(ReentrantMutex::new(State {
            context: Arc::clone(&options.context),
            worker_threads: options.worker_threads,
            chain: RefCell::new(Chain::empty(params.clone())),
            lent: Cell::new(None),
            store: RefCell::new(Store::open(&options.blocks, params.magic)?),
            announcer: RefCell::default(),
        })));
        node.operate(|chain, host: &mut NodeHost<'_, R>| host.load(chain, options))?;
        if options.context.is_interrupted() {
            return Err(io::Error::other("its context was interrupted"));
        }
        Ok(node)
    }

    pub fn submit_header<R: Observer>(&self, header: &Header) -> Option<Verdict> {
        self.attempt(|chain, host: &mut NodeHost<'_, R>| Ok(chain.submit_header(header, host, &mut R::default())))
    }

    pub fn submit_block<R: Observer>(&self, block: &Arc<Block>) -> Option<Admission> {
        self.attempt(|chain, host: &mut NodeHost<'_, R>| chain.submit_block(block, host, &mut R::default()))
    }

    pub fn import<R: Observer>(&self, paths: &[PathBuf]) -> Option<()> {
        self.attempt(|chain, host: &mut NodeHost<'_, R>| host.import(chain, paths))
    }

    pub fn read_block<R: Observer>(&self, entry: &Entry) -> Option<Arc<Block>> {
        let block = self.0.lock().store.borrow().load_block(entry.hash, &mut R::default());
        logged("cannot read a block", block).map(Arc::new)
    }

    pub fn read_undo(&self, entry: &Entry) -> Option<Undo> {
        if entry.height == Height::GENESIS {
            return Some(Undo::default());
        }
        let undo = self.0.lock().store.borrow().load_undo(entry.hash);
        logged("cannot read spent outputs", undo)
    }

    pub fn with_tree<T>(&self, read: impl FnOnce(&Tree) -> T) -> T {
        let state = self.0.lock();
        match state.lent.get() {
            // SAFETY: this thread holds the lock, so it is inside the callback to which the tree is lent.
            Some(tree) => read(unsafe { tree.as_ref() }),
            None => read(state.chain.borrow().tree()),
        }
    }

    /// Runs an operation that changes the chain, and reports a failure as fatal.
    fn attempt<R: Observer, T>(
        &self,
        operation: impl FnOnce(&mut Chain, &mut NodeHost<'_, R>) -> io::Result<T>,
    ) -> Option<T> {
        let result = self.operate(operation);
        if let Err(error) = &result {
            self.0.lock().context.settings.notifications.fatal_error(&error.to_string());
        }
        logged("the chain cannot go on", result)
    }

    fn operate<R: Observer, T>(
        &self,
        operation: impl FnOnce(&mut Chain, &mut NodeHost<'_, R>) -> io::Result<T>,
    ) -> io::Result<T> {
        let state = self.0.lock();
        let mut chain = state.chain.try_borrow_mut().map_err(|_| io::Error::other("a callback may only read"))?;
        let mut host = NodeHost::new(&state);
        let result = operation(&mut chain, &mut host)?;
        host.finish().map(|()| result)
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        let state = self.0.get_mut();
        if let Err(error) = state.store.get_mut().sync() {
            state.context.settings.notifications.flush_error(&error.to_string());
        }
    }
}
