//! Lock times and relative locks, by height and by median time.

use fathomline_consensus::{LockTime, Sequence};

use super::{among_inputs, among_txs};
use crate::block::plan::{BlockPlan, Clock};
use crate::block::tx::{Deadline, InputPlan, OutputPlan, Source, TxPlan};
use crate::chain::episode::{Episode, Parent};
use crate::dice::Dice;
use crate::script::generate::values::{self, DISABLE_FLAG, TIME_FLAG};

/// The first deadline that is refused, and the last that is accepted.
pub fn deadlines(dice: &mut Dice) -> [Deadline; 2] {
    let first_time = LockTime::FIRST_TIME;
    match dice.below(8) {
        0..=2 => [Deadline::Height(0), Deadline::Height(-1)],
        3..=5 => [Deadline::MedianTime(0), Deadline::MedianTime(-1)],
        6 => [Deadline::At(first_time - 1), Deadline::At(first_time)],
        _ => [Deadline::At(dice.pick(&[1 << 31, u32::MAX])), Deadline::At(dice.below(2) as u32)],
    }
}

pub fn absolute(dice: &mut Dice) -> Episode {
    let in_force = dice.pick(&[u32::MAX - 1, u32::MAX - 1, 0, 1 << 31, 0xffff_0000]);
    let sequence = if dice.one_in(5) { Sequence::FINAL.0 } else { in_force };
    let mut tx = TxPlan { version: values::version(dice), ..TxPlan::spending(vec![Source::Fresh; dice.below(3)]) };
    dice.insert(&mut tx.inputs, InputPlan { source: Source::Fresh, sequence });
    let in_coinbase = dice.one_in(5);
    let [early, due] = deadlines(dice).map(|lock| {
        let mut block = BlockPlan::default();
        if in_coinbase {
            (block.coinbase.lock, block.coinbase.sequence) = (lock, sequence);
            return block;
        }
        among_txs(dice, TxPlan { lock, ..tx.clone() })
    });
    Episode::of(early).instead(due)
}

fn funding() -> TxPlan {
    TxPlan::funding(vec![OutputPlan::OPEN; 2])
}

/// Spends output `index` of the transaction `back` before it.
fn locked(dice: &mut Dice, back: u8, index: u32, lock: u32) -> TxPlan {
    let sequence = lock | values::idle_bits(dice);
    let tx = among_inputs(dice, InputPlan { source: Source::Output { back, index }, sequence });
    TxPlan { version: if dice.one_in(2) { 2 } else { values::version(dice) }, ..tx }
}

pub fn relative_height(dice: &mut Dice) -> Episode {
    match dice.below(8) {
        0 | 1 => {
            // In the block that makes the coin, only a lock of nothing has passed.
            let lock = dice.pick(&[0, 1, 1, TIME_FLAG, TIME_FLAG | 1, DISABLE_FLAG | 1]);
            Episode::of(BlockPlan::holding(vec![funding(), locked(dice, 0, 0, lock)]))
        }
        2 | 3 => {
            // A delay that is refused, unless its one high bit is lost.
            let lock = 1 << dice.between(2, 15) | dice.pick(&[0, 0, 0, TIME_FLAG, DISABLE_FLAG]);
            Episode::default().then_tx(funding()).then_tx(locked(dice, 0, 0, lock))
        }
        4 => {
            let spending = |sequence| {
                BlockPlan::holding(vec![TxPlan {
                    inputs: vec![InputPlan { source: Source::RewardAtDepth(104), sequence }],
                    ..funding()
                }])
            };
            Episode::of(spending(105)).instead(spending(104))
        }
        _ => {
            let age = dice.pick(&[1, 1, 2]);
            let episode = Episode::default().then_tx(funding());
            let episode = if age > 1 { episode.then(BlockPlan::default()) } else { episode };
            episode.then_tx(locked(dice, 0, 0, age + 1)).instead(BlockPlan::holding(vec![locked(dice, 1, 1, age)]))
        }
    }
}

/// Six blocks bring the median time to one second before the lock ends, and a seventh to its end.
pub fn relative_time(dice: &mut Dice) -> Episode {
    let units = dice.weighted(&[(12, 1), (4, 2), (2, 0x100), (1, 0x8000), (1, 0xffff)]);
    let end = units * Sequence::SECONDS_PER_UNIT as u32;
    let at = |offset: u32| BlockPlan { time: Clock::AfterStart(end - 1 + offset), ..BlockPlan::default() };
    let episode = (0..6).fold(Episode::default().then_tx(funding()), |episode, offset| episode.then(at(offset)));
    let early = locked(dice, 0, 0, TIME_FLAG | units);
    episode.then_tx(early).on(Parent::Back(1), 0, at(6)).then_tx(locked(dice, 1, 1, TIME_FLAG | units))
}
