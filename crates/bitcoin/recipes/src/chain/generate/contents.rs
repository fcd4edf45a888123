//! What a block must say and may hold at its place in a chain.

use fathomline_consensus::script::Version;
use fathomline_consensus::script::opcode::*;

use super::locks::deadlines;
use crate::blob::{Blob, Edit};
use crate::block::coinbase::{Commitment, StatedHeight};
use crate::block::generate::{counted_output, crowd, ordinary, proof_of_work, skipped_sigops};
use crate::block::plan::{BlockPlan, Clock, Fill, Tamper};
use crate::block::tx::{OutputPlan, Source, TxPlan};
use crate::chain::episode::{Delivery, Episode, Parent};
use crate::dice::Dice;
use crate::script::generate::signatures;
use crate::script::program::{CheckKind, Ending, Program};
use crate::script::spend::{Deviation, Envelope, Leaf, Spend};
use crate::script::token::{Token, assemble, code};

fn changed(change: impl FnOnce(&mut BlockPlan)) -> BlockPlan {
    let mut block = BlockPlan::default();
    change(&mut block);
    block
}

pub fn header(dice: &mut Dice) -> Episode {
    let timed = |time| changed(|block| block.time = time);
    let versioned = |version| changed(|block| block.version = version);
    let mut episode = match dice.below(12) {
        0..=2 => Episode::of(timed(Clock::AfterMedian(0))).instead(timed(Clock::AfterMedian(1))),
        3 => Episode::of(timed(dice.pick(&[
            Clock::At(0),
            Clock::At(u32::MAX),
            Clock::At(4_100_000_000),
            Clock::AfterMedian(-1),
        ]))),
        4 => Episode::of(timed(Clock::AfterParent(dice.pick(&[0, 1200, 1201, 7201, 100_000]))))
            .then(timed(Clock::AfterMedian(1))),
        5..=7 => {
            let (old, new) = (
                dice.pick(&[3, 3, 2, 1, 0, -1, i32::MIN, i32::MIN + 4]),
                dice.pick(&[4, 5, 0x100, 0x2000_0000, 0x3000_0000, i32::MAX]),
            );
            Episode::of(versioned(old)).instead(versioned(new))
        }
        8 => Episode::default().on(Parent::Unknown, 0, BlockPlan::default()),
        9 => {
            let deliveries =
                [7201, 7200, dice.pick(&[3600, 7199, 7260, 86_400])].map(Delivery::HeaderAheadOfClock).to_vec();
            return Episode { lead: 2, deliveries, ..Episode::default() };
        }
        _ => Episode::of(proof_of_work(dice)),
    };
    if dice.one_in(3) {
        let count = episode.blocks.len() as u8;
        episode.deliveries = (0..count).map(Delivery::Header).chain(episode.each_in_turn()).collect();
    }
    episode
}

fn misstated_height(dice: &mut Dice) -> BlockPlan {
    let mut block = BlockPlan::default();
    block.coinbase.height = match dice.below(8) {
        0 | 1 => StatedHeight::Off(dice.pick(&[-1, 1, 256, 65_536])),
        2 | 3 => StatedHeight::Wide(dice.between(1, 4) as u8),
        4 => StatedHeight::Edited(Edit::Insert(0, Blob::of([dice.pick(&[OP_PUSHDATA1, OP_0]).0]))),
        5 => StatedHeight::Edited(Edit::Xor(dice.pick(&[0, 1, -1, -1]), dice.pick(&[1, 0x80]))),
        _ => {
            // The script is the height alone, or stops short of its last byte.
            block.coinbase.script_length = Some(dice.between(2, 3) as u8);
            StatedHeight::Off(0)
        }
    };
    block
}

pub fn coinbase_height(dice: &mut Dice) -> Episode {
    // What follows the height need not be a script at all.
    let rest = Blob::of([dice.pick(&[OP_PUSHDATA4, OP_RETURN, OP_VERIF]).0, dice.byte()]);
    let refused = Episode::of(misstated_height(dice)).instead(misstated_height(dice)).instead(misstated_height(dice));
    refused.instead(changed(|block| block.coinbase.script = Some(rest)))
}

/// Tries the rules that depend on the height, at `height` and the one after it.
pub fn boundary(dice: &mut Dice, height: u32) -> Episode {
    let mut episode = Episode { lead: (height - 1) as u16, ..Episode::default() };
    for _ in 0..2 {
        let [lock, _] = deadlines(dice);
        let uncommitted = Commitment { outputs: Vec::new(), ..Commitment::default() };
        // The first block decides how a kernel is set up for this chain, so it varies.
        let tag = Some(Blob::of(dice.bytes(4)));
        episode = episode
            .then(changed(|block| (block.coinbase.excess, block.coinbase.script) = (1, tag)))
            .instead(changed(|block| block.version = dice.pick(&[1, 2, 3, 3])))
            .instead(changed(|block| (block.coinbase.lock, block.coinbase.sequence) = (lock, 0)))
            .instead(changed(|block| block.coinbase.commitment = Some(uncommitted)))
            .instead(misstated_height(dice))
            .instead(changed(|block| block.coinbase.commitment = dice.one_in(2).then(Commitment::default)));
    }
    // On a young chain the median is of fewer than eleven times.
    for _ in height + 2..=12 {
        let timed = |time| changed(|block| block.time = time);
        let last = timed(dice.pick(&[Clock::AfterMedian(1), Clock::Usual]));
        episode = episode.then(timed(Clock::AfterMedian(0))).instead(last);
    }
    episode
}

/// Tries the subsidy on both sides of a halving, and nothing else.
pub fn halving(height: u32) -> Episode {
    let lead = Episode { lead: (height - 2) as u16, ..Episode::default() };
    (0..2)
        .fold(lead, |episode, _| episode.then(changed(|block| block.coinbase.excess = 1)).instead(BlockPlan::default()))
}

pub fn commitment(dice: &mut Dice) -> Episode {
    let mut commitment =
        Commitment { leading: dice.one_in(3), witness: vec![Blob::of(dice.bytes(32))], ..Commitment::default() };
    let wrong = |dice: &mut Dice| Some(Edit::in_hash(dice, 6, 32));
    match dice.below(12) {
        0..=2 => commitment.outputs = vec![wrong(dice)],
        3 | 4 => {
            let wrong = wrong(dice);
            commitment.outputs = dice.pick(&[vec![wrong.clone(), None], vec![None, wrong]]);
        }
        5 => commitment.outputs = vec![Some(Edit::Insert(-1, Blob::filled(dice.pick(&[1, 1, 50]))))],
        6 => commitment.outputs.clear(),
        7 => (commitment.outputs, commitment.witness) = (Vec::new(), Vec::new()),
        8 | 9 => commitment.witness = vec![Blob::filled(dice.pick(&[33, 31, 0, 64]))],
        10 => commitment.witness.push(dice.pick(&[Blob::EMPTY, Blob::filled(32)])),
        _ => commitment.witness.clear(),
    }
    let mut block = if dice.one_in(3) { BlockPlan::default() } else { ordinary(dice) };
    block.coinbase.commitment = Some(commitment);
    Episode::of(block)
}

/// Outputs that miss being a commitment by one byte. Taken for one, any of them would call for a witness.
pub fn commitment_lookalikes(dice: &mut Dice) -> Episode {
    let edits = (0..6).map(|position| Edit::Xor(position, 1 << dice.below(8))).chain([Edit::Cut(37), Edit::Cut(6)]);
    let commitment = Commitment { outputs: edits.map(Some).collect(), leading: dice.one_in(2), witness: Vec::new() };
    Episode::of(changed(|block| block.coinbase.commitment = Some(commitment)))
}

/// An output whose spend counts, or must not count, towards the limit.
fn counted_spend(dice: &mut Dice) -> Spend {
    let program = Program::of(skipped_sigops(dice), Ending::True);
    let script = Blob::of(assemble(&program.code));
    let wrapped = |spend| Spend { wrapped: true, ..spend };
    let mut key_hash = signatures::check(dice, Version::WitnessV0);
    key_hash.kind = CheckKind::KeyHash;
    let key_hash = Spend::new(Program::template(key_hash), Envelope::WitnessKeyHash);
    // Data that is no script, but would count as one.
    let beneath = Program {
        inputs: vec![script.clone()],
        code: [code![OP_DROP], program.code.clone()].concat(),
        ..program.clone()
    };
    let program = dice.pick(&[program, beneath]);
    match dice.below(14) {
        0 => Spend::new(program, Envelope::Bare),
        1 | 2 => wrapped(Spend::new(program, Envelope::Bare)),
        3 => wrapped(Spend::new(program, Envelope::Bare))
            .deviating(Deviation::BeforeInputScript(code![dice.pick(&[OP_16, OP_1NEGATE, OP_0])])),
        4 | 5 => Spend::new(program, Envelope::WitnessScript),
        6 => wrapped(Spend::new(program, Envelope::WitnessScript)),
        7 => key_hash,
        8 => wrapped(key_hash),
        9 => Spend::new(program, Envelope::TaprootLeaf(Leaf::default())),
        10 | 11 => {
            let version = dice.pick(&[OP_1, OP_2, OP_16]);
            let mut undefined = Spend::literal(code![version, Blob::filled(dice.pick(&[20, 32]))]);
            undefined.program.inputs = vec![script];
            Spend { wrapped: version == OP_1 || dice.one_in(2), ..undefined }
        }
        12 => Spend::open().deviating(Deviation::BeforeInputScript(skipped_sigops(dice))),
        _ => wrapped(Spend::new(program, Envelope::Bare)).deviating(Deviation::OutputScript(Edit::append([OP_NOP.0]))),
    }
}

pub fn sigop_cost(dice: &mut Dice) -> Episode {
    let mut outputs: Vec<_> = (0..dice.between(4, 10)).map(|_| OutputPlan::locked(counted_spend(dice))).collect();
    let spending = TxPlan::spending((0..outputs.len() as u32).map(|index| Source::Output { back: 0, index }));
    outputs.push(counted_output(dice));
    let mut block = BlockPlan { leading: crowd(dice), ..BlockPlan::holding(vec![TxPlan::funding(outputs), spending]) };
    if dice.one_in(2) {
        block.coinbase.script =
            Some(Blob::of(assemble(&code![OP_2, OP_CHECKMULTISIG, Token::from(Blob::of(dice.bytes(4)))])));
    }
    let costing = |cost| BlockPlan { fill: Some(Fill::SigopCost(cost)), ..block.clone() };
    Episode::of(costing(80_001)).instead(costing(80_000))
}

pub fn weight(dice: &mut Dice) -> Episode {
    match dice.below(6) {
        0 => Episode::of(changed(|block| block.fill = Some(Fill::StrippedSize(1_000_000)))),
        1 => {
            // Weight that the header does not commit to must not be held against it.
            let nearly_full = changed(|block| block.fill = Some(Fill::Weight { units: 3_999_990, in_witness: false }));
            let stuffed = Tamper::Witness { tx: dice.pick(&[0, 2]), items: vec![Blob::filled(100)] };
            Episode { deliveries: vec![Delivery::Tampered(0, stuffed), Delivery::Block(0)], ..Episode::of(nearly_full) }
        }
        _ => {
            // With 253 transactions their count weighs more.
            let (units, padding) = dice.pair(&[4_000_001, 4_000_000], &[0, 252]);
            let fill = Some(Fill::Weight { units, in_witness: dice.one_in(8) });
            Episode::of(BlockPlan { fill, padding, ..ordinary(dice) })
        }
    }
}
