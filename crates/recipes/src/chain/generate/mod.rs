//! Scenarios for the live chain. Where a rule has a number line, the refused block comes first and then its accepted
//! sibling, so that one episode shows both sides.

mod coins;
mod contents;
mod forks;
mod locks;

use super::episode::{Delivery, Episode, Parent};
use crate::block;
use crate::block::plan::BlockPlan;
use crate::block::tx::{InputPlan, Source, TxPlan};
use crate::dice::Dice;

pub(super) use self::contents::landmark;

type Scenario = fn(&mut Dice) -> Episode;

const SCENARIOS: &[(usize, Scenario)] = &[
    (4, coins::payments),
    (4, coins::script_flags),
    (3, coins::maturity),
    (5, coins::amounts),
    (5, coins::missing_coin),
    (2, coins::large_script),
    (5, locks::absolute),
    (5, locks::relative_height),
    (2, locks::relative_time),
    (4, contents::header),
    (2, contents::coinbase_height),
    (7, contents::commitment),
    (7, contents::sigop_cost),
    (1, contents::weight),
    (4, |dice| Episode::of(block::generate::any(dice))),
    (3, forks::mutated_first),
    (4, forks::tree),
    (4, forks::undo),
    (1, forks::deep),
];

pub(super) fn episode(dice: &mut Dice) -> Episode {
    let episode = dice.weighted(SCENARIOS)(dice);
    if episode.deliveries.is_empty() && dice.one_in(4) { forks::aftermath(dice, episode) } else { episode }
}

/// A transaction with this input among others that raise no objection.
fn among_inputs(dice: &mut Dice, input: InputPlan) -> TxPlan {
    let mut tx = TxPlan::spending(vec![Source::Fresh; dice.pick(&[0, 0, 1, 1, 2])]);
    for other in &mut tx.inputs {
        other.sequence = dice.pick(&[u32::MAX, u32::MAX - 1, 1 << 31 | 0xffff, 0, 1, 1 << 22, 1 << 22 | 1]);
    }
    dice.insert(&mut tx.inputs, input);
    tx
}

/// A block with this transaction first, last or in between. What it names as the latest transaction stays that.
fn among_txs(dice: &mut Dice, mut tx: TxPlan) -> BlockPlan {
    let before = dice.pick(&[0, 0, 0, 1, 2]);
    for input in &mut tx.inputs {
        if let Source::Output { back, .. } | Source::SpentBy { back, .. } = &mut input.source {
            *back += before;
        }
    }
    let mut txs = vec![TxPlan::spending([Source::Fresh]); before.into()];
    txs.push(tx);
    BlockPlan { padding: dice.pick(&[0, 0, 1]), ..BlockPlan::holding(txs) }
}

pub(super) fn mutate(episode: &mut Episode, donor: &Episode, dice: &mut Dice) {
    episode.lead = 0;
    let Some(other) = donor.blocks.get(dice.rng.usize(..donor.blocks.len().max(1))) else { return };
    let index = dice.rng.u8(..episode.blocks.len().clamp(1, 255) as u8);
    let is_short = episode.blocks.len() < 16;
    let Some(block) = episode.blocks.get_mut(usize::from(index)) else { return episode.blocks.push(other.clone()) };
    match dice.below(10) {
        0 => {
            block.parent =
                dice.pick(&[Parent::Back(0), Parent::Back(1), Parent::Back(2), Parent::Below(1), Parent::Below(2)])
        }
        1 => block.gap = block.gap.saturating_add_signed(dice.pick(&[-1, 1])),
        2 => block.plan = other.plan.clone(),
        3 | 4 => {
            if episode.deliveries.is_empty() {
                episode.deliveries = episode.each_in_turn();
            }
            let tampered = Delivery::Tampered(index, block::generate::tamper(dice));
            let delivery = dice.pick(&[Delivery::Header(index), Delivery::Block(index), tampered]);
            dice.insert(&mut episode.deliveries, delivery);
        }
        5 if episode.deliveries.is_empty() && is_short => *episode = forks::aftermath(dice, std::mem::take(episode)),
        _ => block::generate::mutate(&mut block.plan, &other.plan, dice),
    }
}
