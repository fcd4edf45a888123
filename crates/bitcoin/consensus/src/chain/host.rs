//! What a chain asks of the world: a clock, storage, and somebody to tell.

use std::convert::Infallible;
use std::sync::Arc;

use foldhash::HashMap;

use super::{Entry, Tree, Undo, verify_scripts};
use crate::block::Block;
use crate::hash::BlockHash;
use crate::rules::{Refusal, Rules, Verdict};
use crate::script::Flags;
use crate::units::Time;

/// What happened to a chain. Events come in the order of the kernel interface's callbacks.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    HeaderAdded(&'a Entry),
    /// A new block has met every rule that needs no coins, and is about to be stored.
    Admitted(&'a Arc<Block>, &'a Entry),
    /// A block was refused, or has met every rule.
    Checked(&'a Arc<Block>, Verdict),
    /// The active chain has gained or lost one block, and this is its tip for now.
    Moved(&'a Entry),
    /// The chain that ends here is invalid.
    Invalidated(&'a Entry),
    Connected(&'a Arc<Block>, &'a Entry),
    Disconnected(&'a Arc<Block>, &'a Entry),
    /// The chain has moved towards a better tip as far as it goes in one step. `Connected` events follow.
    Stepped,
    /// The chain has come to rest on a new tip.
    TipChanged(&'a Entry),
}

pub trait Host {
    /// Why storage failed. That is never a verdict on a block.
    type Error;

    fn now(&self) -> Time;
    fn save_block(&mut self, entry: &Entry, block: &Arc<Block>) -> Result<(), Self::Error>;
    fn load_block(&mut self, entry: &Entry) -> Result<Arc<Block>, Self::Error>;
    fn save_undo(&mut self, entry: &Entry, undo: &Undo) -> Result<(), Self::Error>;
    fn load_undo(&mut self, entry: &Entry) -> Result<Undo, Self::Error>;
    fn notify(&mut self, tree: &Tree, event: Event<'_>);

    /// A host may spread this work over threads.
    fn verify_scripts(&mut self, block: &Block, undo: &Undo, flags: Flags, rules: &mut impl Rules) -> Verdict {
        verify_scripts(block, undo, flags, rules)
    }
}

/// Keeps everything in memory, with a clock that stands still.
#[derive(Clone, Default)]
pub struct MemoryHost {
    pub now: Time,
    pub blocks: HashMap<BlockHash, Arc<Block>>,
    pub undo: HashMap<BlockHash, Arc<Undo>>,
    /// Each block that was refused, in order.
    pub refusals: Vec<(BlockHash, Refusal)>,
}

impl Host for MemoryHost {
    type Error = Infallible;

    fn now(&self) -> Time {
        self.now
    }

    fn save_block(&mut self, entry: &Entry, block: &Arc<Block>) -> Result<(), Infallible> {
        self.blocks.insert(entry.hash, Arc::clone(block));
        Ok(())
    }

    fn load_block(&mut self, entry: &Entry) -> Result<Arc<Block>, Infallible> {
        Ok(Arc::clone(&self.blocks[&entry.hash]))
    }

    fn save_undo(&mut self, entry: &Entry, undo: &Undo) -> Result<(), Infallible> {
        self.undo.insert(entry.hash, Arc::new(undo.clone()));
        Ok(())
    }

    fn load_undo(&mut self, entry: &Entry) -> Result<Undo, Infallible> {
        Ok(Undo::clone(&self.undo[&entry.hash]))
    }

    fn notify(&mut self, _: &Tree, event: Event<'_>) {
        if let Event::Checked(block, Err(refusal)) = event {
            self.refusals.push((block.hash(), refusal));
        }
    }
}
