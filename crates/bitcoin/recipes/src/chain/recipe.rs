//! What a chain case is made from.

use serde::{Deserialize, Serialize};

use super::episode::{Delivery, Episode};
use super::history::History;
use crate::block::BlockRecipe;
use crate::block::plan::{BlockPlan, Clock};
use crate::block::tx::Source;
use crate::script::ScriptRecipe;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ChainRecipe {
    Episode(Episode),
    History(History),
}

impl ChainRecipe {
    /// The block on top of a chain, with a version and a time that the chain takes. A damaged copy comes first.
    pub fn around(block: &BlockRecipe) -> Option<Self> {
        let (plan, tamper) = block.plan()?;
        let plan = BlockPlan { version: plan.version.max(4), time: Clock::Usual, ..plan.clone() };
        let damaged = tamper.map(|tamper| Delivery::Tampered(0, tamper.clone()));
        let deliveries = damaged.into_iter().chain([Delivery::Block(0)]).collect();
        Some(Self::Episode(Episode { deliveries, ..Episode::of(plan) }))
    }

    /// The same with real coins for those that do not exist, if it spends any. Null inputs stay so.
    pub fn with_real_coins(&self) -> Option<Self> {
        let Self::Episode(mut episode) = self.clone() else { return None };
        for input in episode.blocks.iter_mut().flat_map(|block| &mut block.plan.txs).flat_map(|tx| &mut tx.inputs) {
            if matches!(input.source, Source::Unknown { .. }) && input.source != Source::NULL {
                input.source = Source::Fresh;
            }
        }
        Some(Self::Episode(episode)).filter(|funded| funded != self)
    }

    /// The same, on a tip that is at least this high.
    pub fn at_height(&self, height: u32) -> Self {
        match self {
            Self::Episode(episode) => Self::Episode(Episode {
                lead: episode.lead.max(height.try_into().unwrap_or(u16::MAX)),
                ..episode.clone()
            }),
            Self::History(_) => self.clone(),
        }
    }

    /// Each script that it holds, as a case of its own.
    pub fn spends(&self) -> Vec<ScriptRecipe> {
        let Self::Episode(episode) = self else { return Vec::new() };
        let mut spends = Vec::new();
        for spend in episode.blocks.iter().flat_map(|block| block.plan.spends()) {
            if !spends.contains(&spend) {
                spends.push(spend);
            }
        }
        spends.into_iter().cloned().map(ScriptRecipe::of).collect()
    }
}
