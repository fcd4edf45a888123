//! One fixed case for each way in which chains have really diverged. A name ends in Core's answer to the last step.

use fathomline_cases::{ChainCase, Network};

use super::data::ChainData;
use super::episode::{Delivery, Episode};
use super::history::History;
use super::live::Live;
use crate::block::plan::{BlockPlan, Disorder, Tamper};
use crate::block::tx::{Deadline, InputPlan, Source, TxPlan};

pub(super) fn all(data: &ChainData) -> Vec<(&'static str, ChainCase)> {
    let fresh = || TxPlan::spending([Source::Fresh]);
    let after_fresh = |source| BlockPlan::holding(vec![fresh(), TxPlan { fee: 1, ..TxPlan::spending([source]) }]);
    let locked =
        TxPlan { lock: Deadline::Height(0), inputs: vec![InputPlan { source: Source::Fresh, sequence: 0 }], ..fresh() };
    let mutated_first = Episode {
        deliveries: vec![Delivery::Header(0), Delivery::Tampered(0, Tamper::RepeatTail), Delivery::Block(0)],
        ..Episode::of(BlockPlan { padding: 2, ..BlockPlan::default() })
    };
    let episodes = [
        ("a transaction locked until its own block is refused", Episode::default().then_tx(locked)),
        (
            "a child before its parent is refused",
            Episode::of(BlockPlan { disorder: Some(Disorder::Swap(1, 2)), ..after_fresh(Source::LATEST) }),
        ),
        ("a double spend within a block is refused", Episode::of(after_fresh(Source::SpentBy { back: 0, input: 0 }))),
        (
            "a transaction that is mined twice is refused",
            Episode::default().then_tx(fresh()).then(BlockPlan { again: vec![0], ..BlockPlan::default() }),
        ),
        ("an honest block after its mutation is accepted", mutated_first),
    ];
    let on_regtest = |episode| ChainCase { start: Some(Network::Regtest), steps: Live::new().play(&episode) };
    let mut cases: Vec<_> = episodes.into_iter().map(|(name, episode)| (name, on_regtest(episode))).collect();
    let retarget = History::plain(Network::Signet, 2016, 0).case(data);
    cases.extend(retarget.map(|case| ("after signet headers with wrong targets, the right one is accepted", case)));
    cases
}
