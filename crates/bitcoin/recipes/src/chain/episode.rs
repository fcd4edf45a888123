//! A few blocks on the live regtest chain, and the order in which they are submitted.

use serde::{Deserialize, Serialize};

use crate::block::plan::{BlockPlan, Tamper};
use crate::block::tx::TxPlan;
use crate::shrink::Simpler;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Episode {
    /// Plain blocks are mined first, until the tip is this high.
    pub lead: u16,
    pub blocks: Vec<Placed>,
    /// Without any, each block in turn.
    pub deliveries: Vec<Delivery>,
    /// Its blocks stay off the limits that plain ones sit on, where one fault would stand before all others.
    #[serde(default)]
    pub has_slack: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Placed {
    pub parent: Parent,
    /// Plain blocks between the parent and this one, which are submitted with it.
    pub gap: u8,
    pub plan: BlockPlan,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Parent {
    /// An earlier block of the episode, 0 being the latest. Past the first comes the tip on which it starts.
    Back(u8),
    /// This many blocks below that tip.
    Below(u8),
    Unknown,
}

impl Default for Parent {
    fn default() -> Self {
        Self::Back(0)
    }
}

/// Blocks are named by their place in the episode.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Delivery {
    Block(u8),
    Header(u8),
    Tampered(u8, Tamper),
    HeaderAheadOfClock(u32),
}

impl Episode {
    pub fn of(plan: BlockPlan) -> Self {
        Self::default().then(plan)
    }

    pub fn then(self, plan: BlockPlan) -> Self {
        self.on(Parent::Back(0), 0, plan)
    }

    pub fn then_tx(self, tx: TxPlan) -> Self {
        self.then(BlockPlan::holding(vec![tx]))
    }

    /// A sibling of the latest block, which must have no gap.
    pub fn instead(self, plan: BlockPlan) -> Self {
        let parent = match self.blocks.last().map(|last| last.parent) {
            Some(Parent::Back(back)) => Parent::Back(back + 1),
            other => other.unwrap_or_default(),
        };
        self.on(parent, 0, plan)
    }

    pub fn on(mut self, parent: Parent, gap: u8, plan: BlockPlan) -> Self {
        self.blocks.push(Placed { parent, gap, plan });
        self
    }

    pub(super) fn each_in_turn(&self) -> Vec<Delivery> {
        (0..self.blocks.len() as u8).map(Delivery::Block).collect()
    }

    pub(super) fn simpler(&self) -> Vec<Self> {
        let mut simpler = Simpler::than(self);
        simpler.with(|episode| episode.has_slack = true);
        simpler.with(|episode| episode.lead = 0);
        simpler.without(|episode| &mut episode.blocks);
        simpler.without(|episode| &mut episode.deliveries);
        for index in 0..self.blocks.len().min(32) {
            simpler.with(|episode| episode.blocks[index].parent = Parent::Back(0));
        }
        for (index, block) in self.blocks.iter().enumerate() {
            simpler.with(|episode| episode.blocks[index].gap /= 2);
            simpler.within(block.plan.simpler(), |episode| &mut episode.blocks[index].plan);
        }
        simpler.variants
    }
}
