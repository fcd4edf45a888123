//! A copy of the model that follows the live chain, and holds back the steps that a kernel cannot be blamed for.

use std::collections::HashSet;
use std::convert::Infallible;
use std::sync::Arc;

use fathomline_cases::Step;
use fathomline_consensus::chain::{Chain, Entry, Event, Host, MemoryHost, Tree, Undo, verify_scripts};
use fathomline_consensus::{Block, BlockHash, Flags, Network, Params, Plain, Rule, Rules, Time, Verdict};

use super::delivery::{header_of, in_order};
use crate::dates::PRESENT;

/// What the kernels of a campaign can be given.
#[derive(Clone, Copy, Debug, Default)]
pub struct ChainSupport {
    /// The soft forks that a kernel lacks.
    pub lacks: Flags,
    /// A kernel takes only regtest blocks, through `submitblock`.
    pub blocks_only: bool,
}

impl ChainSupport {
    pub fn flags(self) -> Flags {
        Flags::ALL.without(self.lacks)
    }

    /// Whether a kernel need not know this rule. Those of scripts are told by running the scripts again.
    fn excuses(self, rule: Rule) -> bool {
        use Rule::*;
        !self.flags().contains(match rule {
            CoinbaseStatesHeight | HeaderVersion2 => return self.lacks.contains(Flags::BIP34),
            HeaderVersion3 => Flags::DERSIG,
            HeaderVersion4 => Flags::CHECKLOCKTIMEVERIFY,
            RelativeLockByHeight | RelativeLockByTime | TxFinalByTime => Flags::CHECKSEQUENCEVERIFY,
            BlockWitnessReservedValue | BlockWitnessCommitment | BlockSigopCost => Flags::WITNESS,
            _ => Flags::NONE,
        })
    }

    fn can_take(self, block: &Block) -> bool {
        // Core's `submitblock` mends such a coinbase before it judges the block.
        let is_bare = block.coinbase().is_some_and(|coinbase| !coinbase.has_witness());
        let would_be_mended = self.blocks_only && is_bare && block.stated_commitment(&mut Plain).is_some();
        let has_witness = || block.transactions().iter().any(|tx| tx.has_witness());
        !would_be_mended && (self.flags().contains(Flags::WITNESS) || !has_witness())
    }
}

pub(super) struct Follower {
    pub chain: Chain,
    host: ForkAwareHost,
    /// Blocks that only a missing soft fork refuses, and their descendants.
    held_back: HashSet<BlockHash>,
}

impl Follower {
    pub fn new(support: ChainSupport) -> Self {
        let memory = MemoryHost { now: Time(PRESENT.start.into()), ..MemoryHost::default() };
        let mut host = ForkAwareHost { memory, support, excused: Vec::new() };
        let Ok(chain) = Chain::new(Params::of(Network::Regtest), &mut host);
        Self { chain, host, held_back: HashSet::new() }
    }

    pub fn block(&self, hash: &BlockHash) -> Option<&Arc<Block>> {
        self.host.memory.blocks.get(hash)
    }

    /// The steps that the kernels are to get.
    pub fn follow(&mut self, mut steps: Vec<Step>) -> Vec<Step> {
        if self.host.support.blocks_only {
            steps = in_order(&steps, |hash| self.chain.tree().get(hash).is_some());
        }
        steps.retain(|step| self.take(step));
        steps
    }

    fn take(&mut self, step: &Step) -> bool {
        let Some(header) = header_of(step) else { return true };
        let is_held = |hash: &BlockHash| self.held_back.contains(hash);
        let mut holds_back = !self.held_back.is_empty() && (is_held(&header.previous) || is_held(&header.hash()));
        match step {
            _ if holds_back => {}
            Step::Block(bytes) => match Block::parse(&bytes[..], &mut Plain) {
                Ok(block) if self.host.support.can_take(&block) => {
                    let Ok(_) = self.chain.submit_block(&Arc::new(block), &mut self.host, &mut Plain);
                }
                parsed => return parsed.is_err(),
            },
            _ => {
                let verdict = self.chain.submit_header(&header, &mut self.host, &mut Plain);
                holds_back = verdict.is_err_and(|refusal| self.host.support.excuses(refusal.rule));
            }
        }
        holds_back |= !self.host.excused.is_empty();
        self.held_back.extend(self.host.excused.drain(..).chain(holds_back.then(|| header.hash())));
        !holds_back
    }
}

/// Notes the blocks that are refused for a soft fork which a kernel lacks.
struct ForkAwareHost {
    memory: MemoryHost,
    support: ChainSupport,
    excused: Vec<BlockHash>,
}

impl Host for ForkAwareHost {
    type Error = Infallible;

    fn now(&self) -> Time {
        self.memory.now()
    }

    fn save_block(&mut self, entry: &Entry, block: &Arc<Block>) -> Result<(), Infallible> {
        self.memory.save_block(entry, block)
    }

    fn load_block(&mut self, entry: &Entry) -> Result<Arc<Block>, Infallible> {
        self.memory.load_block(entry)
    }

    fn save_undo(&mut self, entry: &Entry, undo: &Undo) -> Result<(), Infallible> {
        self.memory.save_undo(entry, undo)
    }

    fn load_undo(&mut self, entry: &Entry) -> Result<Undo, Infallible> {
        self.memory.load_undo(entry)
    }

    fn notify(&mut self, _: &Tree, event: Event<'_>) {
        if let Event::Checked(block, Err(refusal)) = event
            && self.support.excuses(refusal.rule)
        {
            self.excused.push(block.hash());
        }
    }

    fn verify_scripts(&mut self, block: &Block, undo: &Undo, flags: Flags, rules: &mut impl Rules) -> Verdict {
        let (verdict, fewer) = (verify_scripts(block, undo, flags, rules), flags.without(self.support.lacks));
        if verdict.is_err() && fewer != flags && verify_scripts(block, undo, fewer, &mut Plain).is_ok() {
            self.excused.push(block.hash());
        }
        verdict
    }
}
