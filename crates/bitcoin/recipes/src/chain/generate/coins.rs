//! Spends in blocks: scripts, maturity, amounts, and coins that are not there.

use fathomline_consensus::Amount;
use fathomline_consensus::script::Version;
use fathomline_consensus::script::opcode::*;

use super::placement::{among_inputs, each_refused};
use crate::blob::{Blob, Edit};
use crate::block::generate::crowd;
use crate::block::plan::{BlockPlan, Disorder};
use crate::block::tx::{OutputPlan, Source, TxPlan};
use crate::chain::episode::Episode;
use crate::dice::Dice;
use crate::script::generate::opcodes::skipped;
use crate::script::generate::{self as script, enclose, signatures, soft_forks};
use crate::script::program::{CheckKind, Ending, Program};
use crate::script::signature::KeyForm;
use crate::script::spend::{Deviation, Envelope, Spend};
use crate::script::token::{Token, code};

/// An output of a form that a coin store may compress, or one byte away from such a form.
fn compressible(dice: &mut Dice) -> Spend {
    let mut check = signatures::check(dice, Version::Legacy);
    let mut spend = Spend::open();
    match dice.below(6) {
        0 => spend.wrapped = true,
        1 => check.kind = dice.pick(&[CheckKind::KeyHash, CheckKind::KeyHash, CheckKind::IgnoredKeyHash]),
        form => {
            check.keys[0].form =
                [KeyForm::Compressed, KeyForm::Uncompressed, KeyForm::Uncompressed, KeyForm::Hybrid][form - 2].clone()
        }
    }
    if !spend.wrapped {
        spend.program = Program::template(check);
    }
    match dice.below(6) {
        0 | 1 => return spend.deviating(Deviation::OutputScript(Edit::Set(-1, OP_NOP.0))),
        2 if spend.wrapped => return spend.deviating(Deviation::OutputScript(Edit::append([OP_NOP.0]))),
        2 => spend.program.code = code![OP_NOP],
        _ => {}
    }
    spend
}

/// Outputs that can be spent, with amounts that a coin store may compress, and a transaction that spends them all.
pub fn funded_and_spent(dice: &mut Dice) -> [TxPlan; 2] {
    let mut outputs = Vec::new();
    for _ in 0..dice.between(2, 5) {
        let version = enclose::version(dice);
        let mut spend = if dice.one_in(3) { signatures::standard_as(dice, version) } else { compressible(dice) };
        // Not every hash type suits every transaction.
        spend
            .program
            .checks()
            .flat_map(|check| &mut check.signatures)
            .for_each(|signature| signature.hash_type = Some(1));
        let round = dice.pick(&[1, 2, 9, 11]) * 10_i64.pow(dice.below(8) as u32);
        outputs
            .push(OutputPlan { amount: Some(dice.pick(&[0, round, round, round + 1])), ..OutputPlan::locked(spend) });
    }
    outputs.push(OutputPlan::worth(dice.pick(&[1, 10, 10, 20]) * Amount::COIN.0));
    outputs.extend((0..crowd(dice)).map(|number| OutputPlan::worth(number.into())));
    let spending = TxPlan::spending((0..outputs.len() as u32).rev().map(|index| Source::Output { back: 0, index }));
    [TxPlan { outputs, ..TxPlan::spending([Source::Fresh; 3]) }, spending]
}

pub fn payments(dice: &mut Dice) -> Episode {
    let [funding, spending] = funded_and_spent(dice);
    match dice.one_in(2) {
        true => Episode::of(BlockPlan::holding(vec![funding, spending])),
        false => Episode::default().then_tx(funding).then_tx(spending),
    }
}

/// Spends that one soft fork refuses, a block each; then any spend; and last many that only relay policy refuses.
pub fn script_flags(dice: &mut Dice) -> Episode {
    let mut spends: Vec<Spend> = (0..3).map(|_| soft_forks::violation(dice)).collect();
    spends.push(script::spend(dice));
    spends.extend((0..4).map(|_| soft_forks::nonstandard(dice)));
    let funded = Episode::default().then_tx(TxPlan::funding(spends.into_iter().map(OutputPlan::locked).collect()));
    let [doubtful, sound] =
        [0..4, 4..8].map(|outputs| outputs.map(|index| among_inputs(dice, Source::First(index).into())).collect());
    // One block more wins the tie, in case the last doubtful spend was valid.
    let sound = BlockPlan { leading: 2 * crowd(dice), ..BlockPlan::holding(sound) };
    each_refused(dice, funded, doubtful).instead(sound).then(BlockPlan::default())
}

pub fn maturity(dice: &mut Dice) -> Episode {
    let mut spending = |depth| {
        let tx = among_inputs(dice, Source::RewardAtDepth(depth).into());
        BlockPlan::around(tx, dice)
    };
    let (too_young, mature, newborn) = (spending(99), spending(100), spending(1));
    Episode::of(dice.pick(&[too_young.clone(), too_young, newborn])).instead(mature)
}

/// Fees of every size, and a transaction or a coinbase that takes one satoshi too many.
pub fn amounts(dice: &mut Dice) -> Episode {
    let mut block = BlockPlan { leading: crowd(dice), ..BlockPlan::default() };
    for _ in 0..dice.below(4) {
        let (coins, fee) =
            dice.weighted(&[(2, (1, 0)), (3, (1, 1)), (3, (2, 1000)), (1, (2, 1 << 31)), (1, (4, 1 << 32))]);
        let mut outputs = vec![OutputPlan::OPEN; dice.between(1, 3)];
        if dice.one_in(3) {
            dice.insert(&mut outputs, OutputPlan { amount: Some(7), ..OutputPlan::unspendable(Blob::EMPTY) });
        }
        outputs.extend((0..crowd(dice)).map(|_| OutputPlan::worth(1)));
        let sources = [vec![Source::Crumb; crowd(dice).into()], vec![Source::Fresh; coins]].concat();
        block.txs.push(TxPlan { fee, outputs, ..TxPlan::spending(sources) });
    }
    if dice.one_in(3) {
        block.coinbase.outputs.push(OutputPlan { amount: Some(7), ..OutputPlan::unspendable(Blob::EMPTY) });
    }
    let mut greedy = block.clone();
    match dice.element(&mut greedy.txs).filter(|_| dice.one_in(2)) {
        Some(tx) => tx.fee = -1,
        None => greedy.coinbase.excess = dice.pick(&[1, 1, 1, 1 << 32]),
    }
    block.coinbase.excess = dice.pick(&[0, 0, 0, -1]);
    Episode::of(greedy).instead(block)
}

pub fn missing_coin(dice: &mut Dice) -> Episode {
    let outputs = vec![OutputPlan::worth(0), OutputPlan::OPEN];
    let first = TxPlan { outputs, ..TxPlan::spending([Source::Fresh; 2]) };
    let latest = |index| Source::Output { back: 0, index };
    let source = match dice.below(12) {
        0..=3 => Source::SpentBy { back: 0, input: dice.below(2) as u8 },
        4 => latest(dice.pick(&[2, 2, 0x100, 0x1_0000, u32::MAX])),
        5 => Source::Unknown { zero_id: dice.one_in(2), index: 0 },
        6 => Source::LongSpent,
        7 => {
            let child_first = Some(Disorder::Swap(1, 2));
            return Episode::of(BlockPlan {
                disorder: child_first,
                ..BlockPlan::holding(vec![first, TxPlan::spending([latest(1)])])
            });
        }
        8 => return Episode::default().then_tx(first).then(BlockPlan { again: vec![0], ..BlockPlan::default() }),
        9 => {
            let coin = latest(dice.below(2) as u32);
            let twice = vec![
                first,
                TxPlan::spending([coin]),
                TxPlan { fee: 1, version: 1, ..TxPlan::spending([Source::SpentBy { back: 0, input: 0 }]) },
            ];
            return Episode::of(BlockPlan::holding(twice));
        }
        10 => {
            // What a refused block made or spent must leave no trace.
            let mut refused = BlockPlan::holding(vec![first]);
            refused.coinbase.excess = 1;
            let source = dice.pick(&[latest(1), Source::SpentBy { back: 0, input: 0 }]);
            return Episode::of(refused).instead(BlockPlan::holding(vec![TxPlan::spending([source])]));
        }
        _ => latest(0),
    };
    let second = among_inputs(dice, source.into());
    let mut block = BlockPlan::around(second, dice);
    if dice.one_in(2) {
        return Episode::default().then_tx(first).then(block);
    }
    block.txs.insert(0, first);
    Episode::of(block)
}

/// Outputs on either side of being unspendable, some of them worthless, which a coin store may drop.
pub fn nearly_unspendable(dice: &mut Dice) -> Episode {
    let sized = |length: usize| {
        Spend::new(Program::of(skipped(code![Token::run(&[OP_1], length - 4)]), Ending::True), Envelope::Bare)
    };
    let spends = [
        dice.pick(&[sized(10_001), Spend::literal(code![OP_RETURN]), Spend::literal(code![OP_1, OP_RETURN])]),
        sized(10_000),
        sized(dice.pick(&[121, 122, 252, 253, 521])),
        Spend::literal(code![OP_0, OP_IF, OP_RETURN, OP_ENDIF, OP_1]),
        Spend::literal(Vec::new()).deviating(Deviation::BeforeInputScript(code![OP_1])),
        Spend::literal(code![Blob::repeat([OP_RETURN.0], dice.between(1, 5))]),
    ];
    let amount = dice.pick(&[None, Some(0)]);
    let spendable = TxPlan::spending((1..spends.len() as u32).map(Source::First));
    let outputs = spends.map(|spend| OutputPlan { amount, ..OutputPlan::locked(spend) });
    Episode::default()
        .then_tx(TxPlan::funding(outputs.into()))
        .then_tx(TxPlan::spending([Source::First(0)]))
        .instead(BlockPlan::holding(vec![spendable]))
}
