//! Lock times and relative locks, by height and by median time.

use fathomline_consensus::{LockTime, Sequence};

use super::placement::{among_inputs, each_refused};
use crate::block::generate::crowd;
use crate::block::plan::{BlockPlan, Clock};
use crate::block::tx::{Deadline, InputPlan, OutputPlan, Source, TxPlan};
use crate::chain::episode::Episode;
use crate::dice::Dice;
use crate::script::values::{self, DISABLE_FLAG, TIME_FLAG};

/// How many blocks an episode has refused, and how many transactions its accepted block holds.
const REFUSED: u32 = 3;
const ACCEPTED: u32 = 8;

/// The first deadline that is refused, and the last that is accepted.
pub fn deadlines(dice: &mut Dice) -> [Deadline; 2] {
    let first_time = LockTime::FIRST_TIME;
    match dice.below(6) {
        0 | 1 => [Deadline::Height(0), Deadline::Height(-1)],
        2 | 3 => [Deadline::MedianTime(0), Deadline::MedianTime(-1)],
        4 => [Deadline::At(first_time - 1), Deadline::At(first_time)],
        _ => [Deadline::At(dice.pick(&[1 << 31, u32::MAX])), Deadline::At(dice.below(2) as u32)],
    }
}

fn in_force(dice: &mut Dice) -> u32 {
    dice.pick(&[u32::MAX - 1, u32::MAX - 1, 0, DISABLE_FLAG, 0xffff_0000, 0x8000_ffff])
}

/// All of its inputs are final but perhaps one.
fn with_deadline(dice: &mut Dice, lock: Deadline, sequence: u32) -> TxPlan {
    let before = usize::from(crowd(dice));
    let mut tx = TxPlan::spending(vec![Source::Crumb; before + dice.between(1, 2)]);
    tx.inputs[before].sequence = sequence;
    TxPlan { lock, version: values::version(dice), ..tx }
}

pub fn absolute(dice: &mut Dice) -> Episode {
    let mut trial = |side: usize, may_be_final: bool| {
        let (locks, sequence) = (deadlines(dice), in_force(dice));
        if may_be_final && dice.one_in(4) {
            return with_deadline(dice, locks[0], Sequence::FINAL.0);
        }
        with_deadline(dice, locks[side], sequence)
    };
    let early = (0..REFUSED).map(|_| trial(0, false)).collect();
    let mut due = BlockPlan::holding((0..ACCEPTED).map(|_| trial(1, true)).collect());
    let (mut episode, [early_lock, due_lock]) = (each_refused(dice, Episode::default(), early), deadlines(dice));
    (due.coinbase.lock, due.coinbase.sequence) = (due_lock, in_force(dice));
    if dice.one_in(2) {
        let mut early = BlockPlan { coinbase: due.coinbase.clone(), ..BlockPlan::default() };
        early.coinbase.lock = early_lock;
        episode = episode.instead(early);
    }
    episode.instead(due)
}

fn funding() -> TxPlan {
    TxPlan::funding(vec![OutputPlan::OPEN; ACCEPTED as usize])
}

fn locked(dice: &mut Dice, source: Source, lock: u32) -> TxPlan {
    let sequence = lock | values::idle_bits(dice);
    let version = dice.pick(&[2, 2, 2, 3, 0x100, 0x7fff_ffff, 0x8000_0000, u32::MAX]);
    TxPlan { version, ..among_inputs(dice, InputPlan { source, sequence }) }
}

/// Spends of the first transaction that are locked for one unit longer than `met`, or for one high bit longer.
fn too_early(dice: &mut Dice, met: u32) -> Vec<TxPlan> {
    let mut lock = |index| {
        let high = dice.pick(&[0x8000, 0x8000, 0x4000, 0x1000, 0x400, 0x100, 0x100, 0x80]);
        let lock = if index == 0 && met & high == 0 { met | high } else { met + 1 };
        locked(dice, Source::First(index), lock)
    };
    (0..REFUSED).map(&mut lock).collect()
}

/// Spends of the first transaction whose lock has just passed, or does not apply.
fn in_time(dice: &mut Dice, met: u32) -> BlockPlan {
    let tx = |index| match dice.below(8) {
        0 => locked(dice, Source::First(index), DISABLE_FLAG | met | 0xffff),
        1 => TxPlan { version: dice.below(2) as u32, ..locked(dice, Source::First(index), met | 0xffff) },
        _ => locked(dice, Source::First(index), met),
    };
    BlockPlan::holding((0..ACCEPTED).map(tx).collect())
}

pub fn relative_height(dice: &mut Dice) -> Episode {
    match dice.below(6) {
        0 => {
            // In the block that makes the coin, only a lock of nothing has passed.
            let kind = dice.pick(&[0, TIME_FLAG]);
            let [early, due] =
                [1, 0].map(|lock| BlockPlan::holding(vec![funding(), locked(dice, Source::LATEST, kind | lock)]));
            Episode::of(early).instead(due)
        }
        1 => {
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
            let aged =
                (1..age).fold(Episode::default().then_tx(funding()), |episode, _| episode.then(BlockPlan::default()));
            let early = too_early(dice, age);
            each_refused(dice, aged, early).instead(in_time(dice, age))
        }
    }
}

/// Six blocks bring the median time to one second before the lock ends, and a seventh to its end.
pub fn relative_time(dice: &mut Dice) -> Episode {
    let units = dice.weighted(&[(12, 1), (4, 2), (2, 0x100), (1, 0x8000), (1, 0xffff)]);
    let end = units * Sequence::SECONDS_PER_UNIT as u32;
    let at = |offset: u32| BlockPlan { time: Clock::AfterStart(end - 1 + offset), ..BlockPlan::default() };
    let aged = (0..6).fold(Episode::default().then_tx(funding()), |episode, offset| episode.then(at(offset)));
    let early = too_early(dice, TIME_FLAG | (units - 1));
    each_refused(dice, aged, early).instead(at(6)).then(in_time(dice, TIME_FLAG | units))
}
