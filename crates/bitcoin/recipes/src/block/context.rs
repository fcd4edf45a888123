//! What a block needs to know about its place in a chain.

use fathomline_consensus::{Amount, BlockHash};

pub(crate) struct BlockContext {
    pub parent: BlockHash,
    pub height: u32,
    pub parent_time: u32,
    pub median_time: u32,
    pub start_time: u32,
    pub subsidy: Amount,
    /// Differs from block to block.
    pub serial: u32,
}
