//! Chains: which headers and blocks are accepted, and which of them are active.

mod activate;
mod coins;
mod connect;
mod context;
mod entry;
mod host;
mod tree;

use std::sync::Arc;

pub use coins::{Coin, Coins, Undo};
pub use connect::{COINBASE_MATURITY, verify_scripts};
pub use entry::Entry;
pub use host::{Event, Host, MemoryHost};
pub use tree::Tree;

use crate::block::{Block, Checks, Header};
use crate::hash::BlockHash;
use crate::params::Params;
use crate::rules::{Place, Plain, Quirk, Refusal, Rule, Rules, Verdict};

/// What a node knows. Blocks and undo data are with its [`Host`], which every call must be given.
#[derive(Clone)]
pub struct Chain {
    params: Params,
    tree: Tree,
    /// Those of the active chain's tip.
    coins: Coins,
}

/// What became of a block before any attempt to connect it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    /// It may still be refused when it is connected: an [`Event::Checked`] tells.
    Stored,
    AlreadyKnown,
    Refused(Refusal),
}

impl Chain {
    /// A chain that does not even have its genesis block.
    pub fn empty(params: Params) -> Self {
        Self { params, tree: Tree::default(), coins: Coins::default() }
    }

    /// A chain whose tip is its genesis block.
    pub fn new<H: Host>(params: Params, host: &mut H) -> Result<Self, H::Error> {
        let mut chain = Self::empty(params);
        chain.import_block(&Arc::new(chain.params.genesis()), host, &mut Plain)?;
        chain.activate(None, host, &mut Plain)?;
        Ok(chain)
    }

    pub fn params(&self) -> &Params {
        &self.params
    }

    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    pub fn coins(&self) -> &Coins {
        &self.coins
    }

    pub fn submit_header(&mut self, header: &Header, host: &mut impl Host, rules: &mut impl Rules) -> Verdict {
        self.accept_header(header, header.hash(), host, rules).map(drop)
    }

    /// Checks a block, stores it, and makes the best valid chain active.
    pub fn submit_block<H: Host>(
        &mut self,
        block: &Arc<Block>,
        host: &mut H,
        rules: &mut impl Rules,
    ) -> Result<Admission, H::Error> {
        let admission = self.receive_block(block, host, rules)?;
        if !matches!(admission, Admission::Refused(_)) {
            self.activate(Some(block), host, rules)?;
        }
        Ok(admission)
    }

    /// Checks and stores a block from a peer. Nothing is connected until [`activate`](Self::activate) is called.
    pub fn receive_block<H: Host>(
        &mut self,
        block: &Arc<Block>,
        host: &mut H,
        rules: &mut impl Rules,
    ) -> Result<Admission, H::Error> {
        // A block that fails on its own leaves no trace, not even its header.
        let admission = match block.check(&self.params, Checks::ALL, rules) {
            Ok(()) => self.admit(block, |_, _| Ok(()), host, rules)?,
            Err(refusal) => Admission::Refused(refusal),
        };
        if let Admission::Refused(refusal) = admission {
            host.notify(&self.tree, Event::Checked(block, Err(refusal)));
        }
        Ok(admission)
    }

    /// The same for a block from a file, whose header is taken first and whose refusal is told to nobody.
    pub fn import_block<H: Host, R: Rules>(
        &mut self,
        block: &Arc<Block>,
        host: &mut H,
        rules: &mut R,
    ) -> Result<Admission, H::Error> {
        self.admit(block, |params, rules: &mut R| block.check(params, Checks::ALL, rules), host, rules)
    }

    /// Restores a header that an earlier life of this chain accepted, unless its parent is missing.
    pub fn restore_header(&mut self, header: &Header) -> Option<Arc<Entry>> {
        let (hash, parent) = (header.hash(), self.tree.get(&header.previous).cloned());
        let fits = parent.is_some() || hash == self.params.genesis_hash;
        self.tree.get(&hash).cloned().or_else(|| fits.then(|| self.tree.add_header(*header, hash, parent.as_ref())))
    }

    /// Restores an earlier life's finding that this block is invalid.
    pub fn restore_invalid(&mut self, hash: &BlockHash) {
        if let Some(entry) = self.tree.get(hash).cloned() {
            self.tree.invalidate(&entry);
        }
    }

    /// The header's entry. There is none only if the rules let a header through whose parent is unknown.
    fn accept_header(
        &mut self,
        header: &Header,
        hash: BlockHash,
        host: &mut impl Host,
        rules: &mut impl Rules,
    ) -> Verdict<Option<Arc<Entry>>> {
        rules.enter(Place::Block);
        if let Some(known) = self.tree.get(&hash) {
            rules.holds(Rule::HeaderNotKnownInvalid, !self.tree.is_invalid(known))?;
            return Ok(Some(Arc::clone(known)));
        }
        let parent = self.tree.get(&header.previous).cloned();
        if hash != self.params.genesis_hash {
            header.bits.check(hash, self.params.pow_limit, rules)?;
            rules.holds(Rule::HeaderParentKnown, parent.is_some())?;
            let Some(parent) = &parent else { return Ok(None) };
            rules.holds(Rule::HeaderParentValid, !self.tree.is_invalid(parent))?;
            header.check_after(parent, host.now(), &self.params, rules)?;
        }
        let entry = self.tree.add_header(*header, hash, parent.as_ref());
        host.notify(&self.tree, Event::HeaderAdded(&entry));
        Ok(Some(entry))
    }

    fn admit<H: Host, R: Rules>(
        &mut self,
        block: &Arc<Block>,
        check_alone: impl FnOnce(&Params, &mut R) -> Verdict,
        host: &mut H,
        rules: &mut R,
    ) -> Result<Admission, H::Error> {
        let entry = match self.accept_header(block.header(), block.hash(), host, rules) {
            Ok(Some(entry)) if !self.tree.has_block(&entry) => entry,
            Ok(_) => return Ok(Admission::AlreadyKnown),
            Err(refusal) => return Ok(Admission::Refused(refusal)),
        };
        let verdict = check_alone(&self.params, rules)
            .and_then(|()| entry.parent().map_or(Ok(()), |parent| block.check_after(parent, &self.params, rules)));
        if let Err(refusal) = verdict {
            if !(refusal.rule.detects_mutation() && rules.follows(Quirk::MutatedBlocksAreForgotten)) {
                self.invalidate(&entry, host);
            }
            return Ok(Admission::Refused(refusal));
        }
        host.notify(&self.tree, Event::Admitted(block, &entry));
        host.save_block(&entry, block)?;
        self.tree.add_block(&entry, rules);
        Ok(Admission::Stored)
    }

    fn invalidate(&mut self, entry: &Entry, host: &mut impl Host) {
        self.tree.invalidate(entry);
        host.notify(&self.tree, Event::Invalidated(entry));
    }
}
