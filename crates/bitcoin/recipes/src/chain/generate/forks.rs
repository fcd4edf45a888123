//! Branches, ties, reorganisations, and the order in which headers and blocks arrive.

use super::coins::funded_and_spent;
use crate::block::coinbase::StatedHeight;
use crate::block::generate::{ordinary, tamper};
use crate::block::plan::{BlockPlan, Clock};
use crate::block::tx::{InputPlan, OutputPlan, Source, TxPlan};
use crate::chain::episode::Delivery::{Block, Header};
use crate::chain::episode::{Delivery, Episode, Parent};
use crate::dice::Dice;

/// A block that is refused as a header, on its own, beside its parent, or only when it is connected.
fn invalid(dice: &mut Dice) -> BlockPlan {
    let mut block = BlockPlan::default();
    match dice.below(6) {
        0 => block.time = Clock::AfterMedian(0),
        1 => block.coinbase.script_length = Some(101),
        2 => block.coinbase.height = StatedHeight::Off(1),
        _ => block.coinbase.excess = 1,
    }
    block
}

/// A longer branch undoes the episode, which then outgrows it and is connected again.
fn there_and_back(episode: Episode) -> Episode {
    let length = episode.blocks.len().min(8) as u8;
    episode.on(Parent::Below(0), length, BlockPlan::default()).on(Parent::Back(1), length + 1, BlockPlan::default())
}

/// The episode arrives beside a higher and later tip, which must not stand in for a block's own ancestors.
fn overshadowed(episode: Episode, last: u8) -> Episode {
    let later = BlockPlan { time: Clock::AfterParent(5000), ..BlockPlan::default() };
    let deliveries = [vec![Block(last + 1)], episode.each_in_turn(), vec![Block(last + 2)]].concat();
    Episode { deliveries, ..episode.on(Parent::Below(0), 2, later).on(Parent::Back(1), 2, BlockPlan::default()) }
}

/// Goes on from one of the last two blocks, whatever became of it.
pub fn follow_up(dice: &mut Dice, mut episode: Episode) -> Episode {
    if episode.blocks.len() > 1 && dice.one_in(2) {
        episode.blocks.pop();
    }
    let Some(last) = (episode.blocks.len() as u8).checked_sub(1) else { return episode };
    match dice.below(4) {
        0 => return there_and_back(episode),
        1 => return overshadowed(episode, last),
        _ => {}
    }
    let (rival, child) = (last + 1, last + 2);
    let mut deliveries: Vec<_> = (0..last).map(Delivery::Block).collect();
    deliveries.extend(match dice.below(6) {
        0 => vec![Block(last), Block(last), Header(last)],
        1 => vec![Block(last), Header(child), Block(child)],
        2 => vec![Header(last), Header(child), Block(last), Header(child), Block(child), Block(rival)],
        3 => vec![Header(last), Block(child), Block(last), Block(child)],
        _ => vec![Block(rival), Block(last), Block(child)],
    });
    Episode { deliveries, ..episode.instead(BlockPlan::default()).on(Parent::Back(1), 0, BlockPlan::default()) }
}

/// A block with the honest one's hash comes first, and must not stand in its way.
pub fn mutated_first(dice: &mut Dice) -> Episode {
    let mut block = ordinary(dice);
    (block.leading, block.padding) = (0, dice.pick(&[2, 2, 4, 5, 11]) - block.txs.len() as u16);
    let mut deliveries = vec![Delivery::Tampered(0, tamper(dice)), Delivery::Block(0)];
    match dice.below(4) {
        0 => deliveries.insert(0, Delivery::Header(0)),
        1 => deliveries.push(Delivery::Tampered(0, tamper(dice))),
        _ => {}
    }
    Episode { deliveries, ..Episode::of(block) }
}

/// A small tree of blocks, few of them invalid, in any order.
pub fn tree(dice: &mut Dice) -> Episode {
    let mut episode = Episode::default();
    for _ in 0..dice.between(3, 7) {
        let parent = dice.weighted(&[
            (5, Parent::Back(0)),
            (4, Parent::Back(1)),
            (2, Parent::Back(2)),
            (1, Parent::Below(0)),
            (1, Parent::Below(1)),
        ]);
        episode = episode.on(parent, 0, if dice.one_in(5) { invalid(dice) } else { BlockPlan::default() });
    }
    let (count, mut blocks) = (episode.blocks.len() as u8, episode.each_in_turn());
    let mut headers: Vec<_> = (0..count).map(Delivery::Header).collect();
    let again = headers[dice.below(headers.len())..].to_vec();
    match dice.below(4) {
        0 => headers.clear(),
        1 => blocks.reverse(),
        _ => dice.rng.shuffle(&mut blocks),
    }
    episode.deliveries = [headers, blocks, again].concat();
    episode
}

/// A reorganisation, and then a spend that depends on the coins having been put back as they were.
pub fn undo(dice: &mut Dice) -> Episode {
    let plain = BlockPlan::default;
    let spending = |source, sequence| {
        BlockPlan::holding(vec![TxPlan {
            inputs: vec![InputPlan { source, sequence }],
            version: 3,
            ..TxPlan::funding(vec![OutputPlan::OPEN])
        }])
    };
    let restored = Source::SpentBy { back: 0, input: 0 };
    let [funding, spend_all] = funded_and_spent(dice);
    let paid = Episode::default().then_tx(funding.clone()).then_tx(spend_all.clone());
    match dice.below(8) {
        // The coin is a coinbase's, and one block lower it is too young.
        0 => Episode::of(spending(Source::RewardAtDepth(100), u32::MAX))
            .on(Parent::Below(1), 0, spending(restored, u32::MAX))
            .on(Parent::Back(0), 1, plain()),
        // The coin keeps its height.
        1 | 2 => paid.on(Parent::Back(1), 1, spending(restored, dice.pick(&[2, 3]))),
        // The same transactions, on the other branch.
        3 => paid.on(Parent::Below(0), 2, BlockPlan { again: dice.pick(&[vec![1, 0], vec![1], vec![0]]), ..plain() }),
        4 => paid.on(Parent::Back(1), 1, BlockPlan { again: vec![0], ..plain() }),
        // What the old branch made is gone.
        5 => paid.on(Parent::Below(0), 2, spending(dice.pick(&[Source::LATEST, restored]), u32::MAX)),
        6 => Episode::of(BlockPlan::holding(vec![funding, spend_all])).on(
            Parent::Below(0),
            1,
            spending(restored, u32::MAX),
        ),
        // There and back again.
        _ => paid.on(Parent::Below(0), 2, plain()).on(Parent::Back(1), 1, spending(Source::LATEST, u32::MAX)),
    }
}

/// Undoes more blocks than a coinbase takes to mature, with all that they hold, and connects them again.
pub fn deep_reorg() -> Episode {
    Episode::default().on(Parent::Below(103), 103, BlockPlan::default()).on(Parent::Below(0), 1, BlockPlan::default())
}

/// Long branches: of more than a batch of blocks, or until the other branch's coinbase would be mature.
pub fn deep(dice: &mut Dice) -> Episode {
    let plain = BlockPlan::default;
    match dice.below(6) {
        0 => {
            // Whatever spends the old branch's coinbase is gone with it, however deep that lay.
            let reward = BlockPlan::holding(vec![TxPlan::spending([Source::Reward { back: 1, index: 3 }])]);
            Episode::of(plain()).on(Parent::Below(0), 101, reward)
        }
        1 => Episode::default()
            .on(Parent::Below(34), 33, dice.pick::<fn(&mut Dice) -> BlockPlan>(&[invalid, ordinary])(dice))
            .then(plain()),
        2 => {
            // The first block comes last, and many are connected at once.
            let episode = Episode::of(plain())
                .on(Parent::Back(0), 34, if dice.one_in(2) { invalid(dice) } else { plain() })
                .then(plain());
            let deliveries = vec![Delivery::Header(0), Delivery::Block(1), Delivery::Block(2), Delivery::Block(0)];
            Episode { deliveries, ..episode }
        }
        _ => {
            let depth = dice.between(2, 12) as u8;
            Episode::default().on(Parent::Below(depth), depth, plain())
        }
    }
}
