//! One chain for many tries of a recipe, since starting a chain costs far more than an episode does.

use std::sync::Arc;

use fathomline_cases::{ChainCase, Network};
use fathomline_consensus::chain::Entry;

use super::follower::ChainSupport;
use super::live::LiveChain;
use super::recipe::ChainRecipe;

pub struct ReusedChain {
    live: LiveChain,
    /// The tip on which the last episode began.
    base: Option<Arc<Entry>>,
}

impl ReusedChain {
    pub fn new(support: ChainSupport) -> Self {
        Self { live: LiveChain::new(support), base: None }
    }

    /// The first case starts from genesis.
    pub fn play(&mut self, recipe: &ChainRecipe) -> Option<ChainCase> {
        let ChainRecipe::Episode(episode) = recipe else { return None };
        let (start, mut steps) = (self.base.is_none().then_some(Network::Regtest), self.live.lead(episode));
        self.base = Some(Arc::clone(self.live.tip()));
        steps.extend(self.live.play(episode));
        Some(ChainCase { start, steps })
    }

    /// Blocks that undo the last episode, whichever of its blocks a kernel took.
    pub fn undo(&mut self) -> ChainCase {
        ChainCase { start: None, steps: self.base.iter().flat_map(|base| self.live.outgrow(base)).collect() }
    }
}
