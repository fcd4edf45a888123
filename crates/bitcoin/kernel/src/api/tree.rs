//! The block tree and the active chain.

use std::sync::Arc;

use fathomline_consensus::chain::{Entry, Tree};
use fathomline_consensus::{BlockHash, Header, Height};

use super::Api;
use crate::Observer;
use crate::boundary::handles;
use crate::node::Node;

/// The node itself, seen as its active chain.
#[repr(transparent)]
pub struct ActiveChain(Node);

handles!(Entry => BlockTreeEntry, ActiveChain => Chain);

fn height(height: i32) -> Option<Height> {
    height.try_into().ok().map(Height)
}

fn find(node: &Node, choose: impl FnOnce(&Tree) -> Option<&Arc<Entry>>) -> Option<&Entry> {
    // SAFETY: an entry neither moves nor changes, and the tree keeps it for as long as the node lives.
    node.with_tree(|tree| choose(tree).map(|entry| unsafe { &*Arc::as_ptr(entry) }))
}

impl<R: Observer> Api<R> {
    pub fn chainstate_manager_get_best_entry(node: &Node) -> Option<&Entry> {
        find(node, Tree::best_header)
    }

    pub fn chainstate_manager_get_block_tree_entry_by_hash<'a>(node: &'a Node, hash: &BlockHash) -> Option<&'a Entry> {
        find(node, |tree| tree.get(hash))
    }

    pub fn chainstate_manager_get_active_chain(node: &Node) -> &ActiveChain {
        // SAFETY: `ActiveChain` is a transparent wrapper.
        unsafe { &*std::ptr::from_ref(node).cast() }
    }

    pub fn chain_get_height(chain: &ActiveChain) -> i32 {
        chain.0.with_tree(|tree| tree.active().len() as i32 - 1)
    }

    pub fn chain_get_by_height(chain: &ActiveChain, at: i32) -> Option<&Entry> {
        find(&chain.0, |tree| tree.active_at(height(at)?))
    }

    pub fn chain_contains(chain: &ActiveChain, entry: &Entry) -> bool {
        Self::chain_get_by_height(chain, entry.height.0 as i32).is_some_and(|active| std::ptr::eq(active, entry))
    }

    pub fn block_tree_entry_get_previous(entry: &Entry) -> Option<&Entry> {
        entry.parent().map(Arc::as_ref)
    }

    pub fn block_tree_entry_get_ancestor(entry: &Entry, at: i32) -> Option<&Entry> {
        entry.ancestor(height(at)?)
    }

    pub fn block_tree_entry_get_block_header(entry: &Entry) -> Box<Header> {
        Box::new(entry.header)
    }

    pub fn block_tree_entry_get_height(entry: &Entry) -> i32 {
        entry.height.0 as i32
    }

    pub fn block_tree_entry_get_block_hash(entry: &Entry) -> &BlockHash {
        &entry.hash
    }

    pub fn block_tree_entry_equals(one: &Entry, other: &Entry) -> bool {
        std::ptr::eq(one, other)
    }
}
