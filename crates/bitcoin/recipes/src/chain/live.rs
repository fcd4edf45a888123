//! The regtest chain that lives across cases. A copy of the model follows every step, and so knows the tip.

use std::sync::Arc;

use fathomline_cases::Step;
use fathomline_consensus::chain::Entry;
use fathomline_consensus::{Amount, BlockHash, Header, Height, OutPoint};

use super::episode::{Delivery, Episode, Parent};
use super::follower::{ChainSupport, Follower};
use crate::block::coinbase::OPEN_REWARDS;
use crate::block::context::BlockContext;
use crate::block::plan::{BlockPlan, BuiltBlock};
use crate::block::tx::{Coin, CoinSource, TxHistory};
use crate::dates::{FIRST_BLOCK_TIME, LATEST_TIP_TIME, PRESENT};
use crate::mining::block_on;

/// The 64th halving.
const LONGEST_LEAD: u32 = 9600;
/// So many fresh coins lie so far below the tip: maturity, and room for a short fork.
const FRESH_COINS: usize = 20;
const FRESH_DEPTH: u32 = 102;
/// Of each coinbase's open outputs, the last is kept for recipes that ask for a certain depth.
const FRESH_PER_BLOCK: u32 = OPEN_REWARDS as u32 - 1;

pub(super) struct LiveChain {
    model: Follower,
    /// Fresh coins are numbered through the coinbases. Those below this one are used up.
    first_fresh: u32,
    blocks_made: u32,
    /// The height of the highest block that was built, whatever became of it.
    highest: u32,
}

struct Faucet<'a> {
    live: &'a LiveChain,
    next: u32,
}

impl CoinSource for Faucet<'_> {
    fn fresh(&mut self) -> Coin {
        let number = self.live.fresh_from(self.next).next().unwrap_or(self.next);
        self.next = number + 1;
        self.live.coin(number).unwrap_or_else(|| Coin::imaginary(number, Amount::ZERO))
    }

    fn reward_at(&self, height: u32) -> Option<Coin> {
        self.live.reward(height, FRESH_PER_BLOCK)
    }

    fn long_spent(&self) -> Option<Coin> {
        (0..self.live.first_fresh).filter_map(|number| self.live.coin(number)).find(|coin| !self.live.is_unspent(coin))
    }
}

fn height_of(coin: u32) -> u32 {
    1 + coin / FRESH_PER_BLOCK
}

impl LiveChain {
    pub fn new(support: ChainSupport) -> Self {
        Self { model: Follower::new(support), first_fresh: 0, blocks_made: 0, highest: 0 }
    }

    pub fn tip(&self) -> &Arc<Entry> {
        self.model.chain.tree().tip().expect("a new chain has its genesis block")
    }

    pub fn height(&self) -> u32 {
        self.tip().height.0
    }

    fn reward(&self, height: u32, index: u32) -> Option<Coin> {
        let coinbase = self.model.block(&self.tip().ancestor(Height(height))?.hash)?.coinbase()?;
        let mut open = (0..).zip(coinbase.outputs()).filter(|(_, output)| *output.script == Coin::OPEN_SCRIPT);
        let (index, output) = open.nth(index as usize)?;
        Some(Coin::open(OutPoint { txid: *coinbase.txid(), index }, output.amount))
    }

    fn coin(&self, number: u32) -> Option<Coin> {
        self.reward(height_of(number), number % FRESH_PER_BLOCK)
    }

    fn is_unspent(&self, coin: &Coin) -> bool {
        self.model.chain.coins().get(&coin.out_point).is_some()
    }

    /// The coins that are unspent or not mined yet. What a refused block took is thus handed out again.
    fn fresh_from(&self, first: u32) -> impl Iterator<Item = u32> {
        let is_unspent = |number| self.coin(number).is_some_and(|coin| self.is_unspent(&coin));
        (first..).filter(move |&number| height_of(number) > self.height() || is_unspent(number))
    }

    /// Side branches count too, since each slows a kernel down.
    pub fn is_older_than(&self, height: u32) -> bool {
        self.height() >= height || self.blocks_made >= 3 * height || self.tip().header.time > LATEST_TIP_TIME
    }

    /// Builds `plan` on `parent`, and gives the entry that its children build on.
    fn extend(
        &self,
        parent: &Arc<Entry>,
        plan: &BlockPlan,
        history: &mut TxHistory,
        serial: &mut u32,
    ) -> Option<(BuiltBlock, Arc<Entry>)> {
        *serial += 1;
        // Only the genesis block is older.
        let dated = |time: u32| time.max(FIRST_BLOCK_TIME);
        let context = BlockContext {
            parent: parent.hash,
            height: parent.height.next().0,
            parent_time: dated(parent.header.time),
            median_time: dated(parent.median_time.0 as u32),
            start_time: dated(self.tip().median_time.0 as u32),
            subsidy: self.model.chain.params().subsidy(parent.height.next()),
            serial: *serial,
        };
        let built = plan.build(history, &context).filter(|built| !PRESENT.contains(&built.header.time))?;
        let entry = Arc::new(Entry::new(built.header, built.header.hash(), Some(parent), 0));
        Some((built, entry))
    }

    fn parent(&self, parent: Parent, earlier: &[Arc<Entry>]) -> Option<Arc<Entry>> {
        let tip = self.tip();
        Some(match parent {
            Parent::Back(back) => Arc::clone(earlier.iter().rev().nth(back.into()).unwrap_or(tip)),
            Parent::Below(depth) => {
                let ancestor = tip.ancestor(Height(tip.height.0.saturating_sub(depth.into())))?;
                Arc::clone(self.model.chain.tree().get(&ancestor.hash)?)
            }
            Parent::Unknown => Arc::new(Entry::new(tip.header, BlockHash([0xee; 32]), tip.parent(), 0)),
        })
    }

    /// For each block of the episode, its gap and then itself.
    fn build(&mut self, episode: &Episode) -> Option<Vec<Vec<BuiltBlock>>> {
        let (mut faucet, mut serial) = (Faucet { live: self, next: self.first_fresh }, self.blocks_made);
        let planned = |plan: &BlockPlan| if episode.has_slack { plan.with_slack() } else { plan.clone() };
        let (mut history, plain) = (TxHistory::new(&mut faucet), planned(&BlockPlan::default()));
        let (mut entries, mut runs) = (Vec::new(), Vec::new());
        for block in &episode.blocks {
            let (mut entry, mut run) = (self.parent(block.parent, &entries)?, Vec::new());
            for _ in 0..block.gap {
                let built;
                (built, entry) = self.extend(&entry, &plain, &mut history, &mut serial)?;
                history.rewards.pop();
                run.push(built);
            }
            let (built, entry) = self.extend(&entry, &planned(&block.plan), &mut history, &mut serial)?;
            run.push(built);
            entries.push(entry);
            runs.push(run);
        }
        self.blocks_made = serial;
        self.highest = entries.iter().map(|entry| entry.height.0).fold(self.highest, u32::max);
        Some(runs)
    }

    /// The steps of the episode, without its lead. Nothing is submitted unless all of it can be built.
    fn perform(&mut self, episode: &Episode) -> Option<Vec<Step>> {
        let (runs, in_turn) = (self.build(episode)?, episode.each_in_turn());
        let run = |index: &u8| runs.get(usize::from(*index)).into_iter().flatten();
        let mut steps = Vec::new();
        for delivery in if episode.deliveries.is_empty() { &in_turn } else { &episode.deliveries } {
            let block = |built: &BuiltBlock, tamper| Some(Step::Block(built.encode(tamper)?.into()));
            match delivery {
                Delivery::Block(index) => steps.extend(run(index).filter_map(|built| block(built, None))),
                Delivery::Header(index) => steps.extend(run(index).map(|built| header_step(&built.header))),
                Delivery::Tampered(index, tamper) => {
                    steps.extend(run(index).last().and_then(|built| block(built, Some(tamper))))
                }
                Delivery::HeaderAheadOfClock(seconds) => {
                    steps.extend((self.height() > 1).then_some(Step::HeaderAheadOfClock(*seconds)));
                }
            }
        }
        Some(self.model.follow(steps))
    }

    /// Plain blocks on `base` that outgrow every other branch, so that kernels which parted above it meet again.
    pub fn outgrow(&mut self, base: &Arc<Entry>) -> Vec<Step> {
        let (mut tip, mut steps) = (Arc::clone(base), Vec::new());
        while tip.height.0 <= self.highest {
            let block;
            self.blocks_made += 1;
            (block, tip) = block_on(&tip, tip.header.time.max(FIRST_BLOCK_TIME).saturating_add(self.blocks_made), &[]);
            steps.push(Step::Block(block.into()));
        }
        self.highest = tip.height.0;
        self.model.follow(steps)
    }

    /// The episode's lead, and then its own steps if it can be built.
    pub fn play(&mut self, episode: &Episode) -> Vec<Step> {
        let mut steps = self.lead(episode);
        steps.extend(self.perform(episode).into_iter().flatten());
        steps
    }

    /// Mines up to the episode's lead, and until its coins are mature.
    pub fn lead(&mut self, episode: &Episode) -> Vec<Step> {
        let mut lead = u32::from(episode.lead).min(LONGEST_LEAD);
        if episode.blocks.iter().any(|block| block.plan.needs_coins()) {
            let fresh: Vec<u32> = self.fresh_from(self.first_fresh).take(FRESH_COINS).collect();
            self.first_fresh = fresh[0];
            lead = lead.max(height_of(fresh[FRESH_COINS - 1]) + FRESH_DEPTH);
        }
        let plain_blocks = vec![Default::default(); lead.saturating_sub(self.height()) as usize];
        let mut steps = Vec::new();
        for blocks in plain_blocks.chunks(u8::MAX.into()) {
            steps.extend(
                self.perform(&Episode { blocks: blocks.to_vec(), has_slack: episode.has_slack, ..Episode::default() })
                    .into_iter()
                    .flatten(),
            );
        }
        steps
    }
}

pub(super) fn header_step(header: &Header) -> Step {
    Step::Header(header.to_bytes().to_vec().into())
}
