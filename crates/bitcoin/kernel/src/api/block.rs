//! Blocks, headers, their hashes and their validation state.

use std::cell::Cell;
use std::sync::{Arc, OnceLock};

use fathomline_consensus::block::Checks;
use fathomline_consensus::{Block, BlockHash, Family, Header, Params, Rule, Verdict};
use fathomline_interface::{BlockCheckFlags, BlockValidationResult, LogCategory, ValidationMode, WriteBytes, c_void};

use super::transaction::{SharedTransaction, TransactionHandle};
use super::{Api, copy_and_destroy};
use crate::Observer;
use crate::boundary::{self, Status, handles};
use crate::log::debug;

pub type BlockHandle = Arc<SharedBlock>;

/// The handle of each transaction is made when it is first asked for.
pub struct SharedBlock {
    pub block: Arc<Block>,
    transactions: OnceLock<Box<[OnceLock<TransactionHandle>]>>,
}

#[derive(Clone, Default)]
pub struct BlockState(Cell<BlockValidationResult>);

handles!(BlockHandle => Block, BlockState => BlockValidationState, Header => BlockHeader, BlockHash => BlockHash);

impl SharedBlock {
    pub fn handle(block: Arc<Block>) -> Box<BlockHandle> {
        Box::new(Arc::new(Self { block, transactions: OnceLock::new() }))
    }
}

impl From<Verdict> for BlockState {
    fn from(verdict: Verdict) -> Self {
        Self(Cell::new(verdict.map_or_else(|refusal| result_of(refusal.rule), |()| BlockValidationResult::UNSET)))
    }
}

/// The code under which the interface reports a block that breaks `rule`.
pub fn result_of(rule: Rule) -> BlockValidationResult {
    match rule {
        Rule::HeaderNotKnownInvalid => BlockValidationResult::CACHED_INVALID,
        Rule::HeaderParentKnown => BlockValidationResult::MISSING_PREV,
        Rule::HeaderParentValid => BlockValidationResult::INVALID_PREV,
        Rule::HeaderNotInFuture => BlockValidationResult::TIME_FUTURE,
        _ if rule.family() == Family::Header => BlockValidationResult::INVALID_HEADER,
        _ if rule.detects_mutation() => BlockValidationResult::MUTATED,
        _ => BlockValidationResult::CONSENSUS,
    }
}

impl<R: Observer> Api<R> {
    copy_and_destroy!(BlockHandle: block_copy, block_destroy;);

    copy_and_destroy! {
        BlockState: block_validation_state_copy, block_validation_state_destroy;
        Header: block_header_copy, block_header_destroy;
        BlockHash: block_hash_copy, block_hash_destroy;
    }

    pub unsafe fn block_create(bytes: *const c_void, len: usize) -> Option<Box<BlockHandle>> {
        // SAFETY: the caller passes `len` bytes.
        let bytes: &[u8] = unsafe { boundary::slice(bytes.cast(), len) };
        let block = Block::parse(bytes, &mut R::default());
        let note = |refusal: &_| debug(LogCategory::KERNEL, format_args!("A block does not parse: {refusal}"));
        block.inspect_err(note).ok().map(Arc::new).map(SharedBlock::handle)
    }

    pub unsafe fn block_to_bytes(handle: &BlockHandle, writer: WriteBytes, data: *mut c_void) -> Status {
        // SAFETY: the caller's writer accepts the caller's data.
        Status::of(unsafe { boundary::write(handle.block.bytes(), writer, data) }.0 == 0)
    }

    pub fn block_check(handle: &BlockHandle, params: &Params, flags: BlockCheckFlags, state: &BlockState) -> bool {
        let asks_for = |check: BlockCheckFlags| flags.0 & check.0 != 0;
        let checks = Checks { work: asks_for(BlockCheckFlags::POW), merkle_root: asks_for(BlockCheckFlags::MERKLE) };
        let verdict = handle.block.check(params, checks, &mut R::default());
        state.0.set(BlockState::from(verdict).0.get());
        verdict.is_ok()
    }

    pub fn block_count_transactions(handle: &BlockHandle) -> usize {
        handle.block.transactions().len()
    }

    pub fn block_get_transaction_at(handle: &BlockHandle, index: usize) -> Option<&TransactionHandle> {
        let transactions = handle.block.transactions();
        let slots = handle.transactions.get_or_init(|| vec![OnceLock::new(); transactions.len()].into());
        Some(slots.get(index)?.get_or_init(|| SharedTransaction::new(transactions[index].detached())))
    }

    pub fn block_get_header(handle: &BlockHandle) -> Box<Header> {
        Box::new(*handle.block.header())
    }

    pub fn block_get_hash(handle: &BlockHandle) -> Box<BlockHash> {
        Box::new(handle.block.hash())
    }

    pub fn block_validation_state_create() -> Box<BlockState> {
        Box::default()
    }

    pub fn block_validation_state_get_validation_mode(state: &BlockState) -> ValidationMode {
        if state.0.get() == BlockValidationResult::UNSET { ValidationMode::VALID } else { ValidationMode::INVALID }
    }

    pub fn block_validation_state_get_block_validation_result(state: &BlockState) -> BlockValidationResult {
        state.0.get()
    }

    pub unsafe fn block_header_create(bytes: *const c_void, len: usize) -> Option<Box<Header>> {
        // SAFETY: the caller passes `len` bytes.
        let bytes: &[u8] = unsafe { boundary::slice(bytes.cast(), len) };
        Some(Box::new(Header::from_bytes(bytes.try_into().ok()?)))
    }

    pub unsafe fn block_header_to_bytes(header: &Header, output: *mut u8) -> Status {
        // SAFETY: the caller passes room for 80 bytes.
        unsafe { boundary::fill(output.cast(), header.to_bytes()) };
        Status::of(true)
    }

    pub fn block_header_get_hash(header: &Header) -> Box<BlockHash> {
        Box::new(header.hash())
    }

    pub fn block_header_get_prev_hash(header: &Header) -> &BlockHash {
        &header.previous
    }

    pub fn block_header_get_timestamp(header: &Header) -> u32 {
        header.time
    }

    pub fn block_header_get_bits(header: &Header) -> u32 {
        header.bits.0
    }

    pub fn block_header_get_version(header: &Header) -> i32 {
        header.version
    }

    pub fn block_header_get_nonce(header: &Header) -> u32 {
        header.nonce
    }

    pub unsafe fn block_hash_create(bytes: *const u8) -> Option<Box<BlockHash>> {
        // SAFETY: the caller passes 32 bytes.
        unsafe { bytes.cast::<[u8; 32]>().as_ref() }.map(|&bytes| Box::new(BlockHash(bytes)))
    }

    pub unsafe fn block_hash_to_bytes(hash: &BlockHash, output: *mut u8) {
        // SAFETY: the caller passes room for 32 bytes.
        unsafe { boundary::fill(output.cast(), hash.0) }
    }

    pub fn block_hash_equals(one: &BlockHash, other: &BlockHash) -> bool {
        one == other
    }
}
