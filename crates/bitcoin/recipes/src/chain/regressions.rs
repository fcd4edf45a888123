//! Fixed steps for each way in which chains have really diverged. A name ends in Core's answer to the last step.

use fathomline_cases::{ChainCase, Network};

use super::data::ChainData;
use super::episode::{Delivery, Episode};
use super::follower::ChainSupport;
use super::history::History;
use super::live::LiveChain;
use crate::block::plan::{BlockPlan, Disorder, Tamper};
use crate::block::tx::{Deadline, InputPlan, Source, TxPlan};

pub(super) fn all(data: &ChainData, support: ChainSupport) -> Vec<(&'static str, ChainCase)> {
    let fresh = || TxPlan::spending([Source::Fresh]);
    let after_fresh = |source| BlockPlan::holding(vec![fresh(), TxPlan { fee: 1, ..TxPlan::spending([source]) }]);
    let locked =
        TxPlan { lock: Deadline::Height(0), inputs: vec![InputPlan { source: Source::Fresh, sequence: 0 }], ..fresh() };
    let episodes = [
        Episode::default().then_tx(locked),
        Episode::of(BlockPlan { disorder: Some(Disorder::Swap(1, 2)), ..after_fresh(Source::LATEST) }),
        Episode::of(after_fresh(Source::SpentBy { back: 0, input: 0 })),
        Episode::default().then_tx(fresh()).then(BlockPlan { again: vec![0], ..BlockPlan::default() }),
        Episode {
            deliveries: vec![Delivery::Header(0), Delivery::Tampered(0, Tamper::RepeatTail), Delivery::Block(0)],
            ..Episode::of(BlockPlan { padding: 2, ..BlockPlan::default() })
        },
    ];
    // They share a chain, since to start one costs more than all of them.
    let mut live = LiveChain::new(support);
    let steps = episodes.iter().flat_map(|episode| live.play(episode)).collect();
    let name = "after a locked transaction, a child before its parent, a double spend, a transaction mined twice and a \
                mutated block, the honest block is accepted";
    let mut cases = vec![(name, ChainCase { start: Some(Network::Regtest), steps })];
    let retarget = History::plain(Network::Signet, 2016, 0).case(data).filter(|_| !support.blocks_only);
    cases.extend(retarget.map(|case| ("after signet headers with wrong targets, the right one is accepted", case)));
    cases
}
