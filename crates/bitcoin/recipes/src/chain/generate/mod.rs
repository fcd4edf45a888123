//! Scenarios for the live chain. Where a rule has a number line, refused blocks come first and then an accepted
//! sibling, so that one episode shows both sides. Blocks are what costs time: each refusal needs its own, but one
//! accepted block holds many trials.

mod coins;
mod contents;
mod forks;
mod locks;
mod placement;

use super::episode::{Delivery, Episode, Parent};
use crate::block;
use crate::dice::Dice;

pub(super) use self::contents::{boundary, halving};
pub(super) use self::forks::deep_reorg;

type Scenario = fn(&mut Dice) -> Episode;

const SCENARIOS: &[(usize, Scenario)] = &[
    (2, coins::payments),
    (3, coins::script_flags),
    (3, coins::maturity),
    (4, coins::amounts),
    (7, coins::missing_coin),
    (1, coins::nearly_unspendable),
    (3, locks::absolute),
    (3, locks::relative_height),
    (2, locks::relative_time),
    (6, contents::header),
    (3, contents::coinbase_height),
    (11, contents::commitment),
    (1, contents::commitment_lookalikes),
    (4, contents::sigop_cost),
    (1, contents::weight),
    (4, |dice| Episode::of(block::generate::any(dice))),
    (3, forks::mutated_first),
    (4, forks::tree),
    (4, forks::undo),
    (1, forks::deep),
];

pub(super) fn episode(dice: &mut Dice) -> Episode {
    let episode = dice.weighted(SCENARIOS)(dice);
    if episode.deliveries.is_empty() && dice.one_in(4) { forks::follow_up(dice, episode) } else { episode }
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
        5 if episode.deliveries.is_empty() && is_short => *episode = forks::follow_up(dice, std::mem::take(episode)),
        _ => block::generate::mutate(&mut block.plan, &other.plan, dice),
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use fathomline_cases::Step;
    use fathomline_consensus::Header;

    use super::*;
    use crate::chain::live::LiveChain;
    use crate::dice::Decks;

    /// A slip in a scenario would have its last block refused for some other reason, and no campaign would complain.
    #[test]
    fn scenarios_that_try_both_sides_end_in_an_accepted_block() {
        let scenarios: [(&str, Scenario); 10] = [
            ("payments", coins::payments),
            ("script flags", coins::script_flags),
            ("nearly unspendable", coins::nearly_unspendable),
            ("maturity", coins::maturity),
            ("amounts", coins::amounts),
            ("absolute", locks::absolute),
            ("relative height", locks::relative_height),
            ("relative time", locks::relative_time),
            ("commitment lookalikes", contents::commitment_lookalikes),
            ("sigop cost", contents::sigop_cost),
        ];
        let (mut decks, mut rng) = (Decks::default(), Rng::with_seed(1));
        for (name, scenario) in scenarios {
            for _ in 0..4 {
                let mut live = LiveChain::new(Default::default());
                for _ in 0..8 {
                    let episode = scenario(&mut decks.with(&mut rng));
                    let Some(Step::Block(last)) = live.play(&episode).pop() else {
                        panic!("{name}: nothing was built")
                    };
                    assert!(
                        Header::from_bytes(last.first_chunk().unwrap()) == live.tip().header,
                        "{name}: {episode:?}"
                    );
                }
            }
        }
    }
}
