//! Blocks near the rules that need no chain. The chain target submits them too.

use fathomline_consensus::Amount;
use fathomline_consensus::script::opcode::*;

use super::plan::{BlockPlan, Disorder, Fill, REGTEST_BITS, Tamper, Work};
use super::tx::{OutputPlan, Source, TxPlan};
use crate::blob::{Blob, Edit};
use crate::dice::Dice;
use crate::script::mutate;
use crate::script::spend::Spend;
use crate::script::token::{PushForm, Token, code};
use crate::script::values;

type Scenario = fn(&mut Dice) -> BlockPlan;

const SCENARIOS: &[(usize, Scenario)] = &[
    (6, proof_of_work),
    (8, merkle_tree),
    (6, coinbase),
    (8, odd_transaction),
    (6, legacy_sigops),
    (1, size),
    (2, ordinary),
];

pub fn any(dice: &mut Dice) -> BlockPlan {
    dice.weighted(SCENARIOS)(dice)
}

/// How many inputs or transactions stand before the one that matters. Faults hide behind a count or a batch size.
#[track_caller]
pub fn crowd(dice: &mut Dice) -> u16 {
    match dice.below(16) {
        0..=6 => 0,
        7..=10 => 1,
        11..=13 => dice.between(2, 5) as u16,
        _ => dice.weighted(&[(2, 11), (4, 17), (2, 33), (1, 65), (1, 257)]),
    }
}

impl BlockPlan {
    /// A block with this transaction first, last or in between.
    pub(crate) fn around(tx: TxPlan, dice: &mut Dice) -> Self {
        Self { leading: crowd(dice), padding: dice.pick(&[0, 0, 1]), ..Self::holding(vec![tx]) }
    }
}

/// A valid block of a few transactions, some with witnesses.
pub fn ordinary(dice: &mut Dice) -> BlockPlan {
    let mut block = BlockPlan { padding: dice.pick(&[0, 0, 1, 2, 3, 5]), ..BlockPlan::default() };
    if dice.one_in(2) {
        block.leading = crowd(dice);
        let witness = vec![Blob::of(dice.bytes(3)); dice.between(1, 2)];
        block.txs = vec![
            TxPlan::funding(vec![OutputPlan::locked(Spend::undefined(witness))]),
            TxPlan::spending([Source::LATEST]),
        ];
    }
    block
}

/// Odd ways to write a target that a few hashes can meet, and targets that are negative, zero, too easy or too large.
pub fn proof_of_work(dice: &mut Dice) -> BlockPlan {
    #[rustfmt::skip]
    let odd_bits = [
        0x207f_fffe, 0x2040_0000, 0x2001_0000, 0x2000_ffff, 0x1f7f_ffff, 0x2100_7fff, 0x2100_0100, 0x2100_00ff, 0x2200_007f,
        0x2200_0001, 0x2100_8000, 0x2100_ffff, 0x2200_0080, 0x2200_00ff, 0x20ff_ffff, 0x20c0_0000, 0x2180_7fff, 0x2280_007f,
        0x2101_7fff, 0x2101_0000, 0x2200_017f, 0x2201_007f, 0x2300_0001, 0xff7f_ffff, 0xa07f_ffff, 0x607f_ffff,
        0x2000_0000, 0x2080_0000, 0, 0x0100_ffff, 0x0300_0001,
    ];
    let (bits, work) = match dice.below(4) {
        0 => (REGTEST_BITS, dice.pick(&[Work::JustEnough, Work::JustShort, Work::Short])),
        1 => (dice.pick(&[0x2040_0000, 0x2100_7fff, 0x2200_007f]), dice.pick(&[Work::JustEnough, Work::JustShort])),
        _ => (dice.pick(&odd_bits), Work::Enough),
    };
    BlockPlan { bits, work, ..BlockPlan::default() }
}

/// Equal subtrees at each level and place, side by side under one parent or not.
fn merkle_tree(dice: &mut Dice) -> BlockPlan {
    let width = dice.weighted(&[(6, 1), (4, 2), (3, 4), (2, 8), (1, 16), (1, 32)]);
    let subtrees = dice.between(1, if width > 4 { 4 } else { 8 }) as u16;
    let mut block = BlockPlan { padding: width * subtrees - 1, ..BlockPlan::default() };
    let from = width * dice.below(subtrees.into()) as u16;
    match dice.below(8) {
        0 => block.root_edit = Some(Edit::in_hash(dice, 0, 32)),
        1 => block.padding = dice.weighted(&[(12, block.padding + 1), (1, 251), (1, 252), (1, 256)]),
        2 => block.disorder = Some(Disorder::Copy { from, count: width, to: from + width + 1 }),
        _ => block.disorder = Some(Disorder::Copy { from, count: width, to: from }),
    }
    block
}

fn coinbase(dice: &mut Dice) -> BlockPlan {
    let mut block = BlockPlan { padding: dice.below(4) as u16, ..BlockPlan::default() };
    let anywhere = dice.between(1, 3) as u16;
    match dice.below(10) {
        0..=2 => block.coinbase.script_length = Some(dice.pick(&[0, 1, 2, 3, 99, 100, 101, 253])),
        3 => block.disorder = Some(dice.pick(&[Disorder::Remove(0), Disorder::RemoveAll])),
        4 => block.disorder = Some(Disorder::Swap(0, anywhere)),
        5 | 6 => {
            let to = crowd(dice) + 2;
            (block.padding, block.disorder) =
                (to - dice.below(2) as u16, Some(Disorder::Copy { from: 0, count: 1, to }));
        }
        7 => block.coinbase.outputs = odd_amounts(dice),
        _ => {
            // In the coinbase's place, a transaction that is nearly one.
            let nearly = [
                vec![Source::NULL, Source::Fresh],
                vec![Source::Unknown { zero_id: true, index: 0 }],
                vec![Source::Unknown { zero_id: false, index: u32::MAX }],
            ];
            let mut tx = TxPlan::spending(dice.pick(&nearly));
            tx.outputs = vec![OutputPlan::worth(0)];
            (block.txs, block.disorder) = (vec![tx], dice.one_in(2).then_some(Disorder::Remove(0)));
        }
    }
    block
}

fn odd_amounts(dice: &mut Dice) -> Vec<OutputPlan> {
    const SUPPLY: i64 = Amount::SUPPLY.0;
    #[rustfmt::skip]
    let amounts: &[i64] = dice.pick(&[
        &[][..], &[0], &[-1], &[5, -1], &[i64::MIN], &[SUPPLY], &[SUPPLY + 1], &[SUPPLY, 1], &[1, SUPPLY - 2, 1],
        &[i64::MAX, i64::MAX, 2],
    ]);
    amounts.iter().copied().map(OutputPlan::worth).collect()
}

/// One transaction, first, last or in between, that breaks or nearly breaks a rule of its own.
fn odd_transaction(dice: &mut Dice) -> BlockPlan {
    let mut tx = TxPlan::spending(vec![Source::Fresh; dice.between(1, 4)]);
    match dice.below(8) {
        0..=2 => tx.outputs = odd_amounts(dice),
        3..=5 => {
            let first = dice.below(tx.inputs.len());
            let second = dice.between(first + 1, tx.inputs.len());
            tx.inputs.insert(second, Source::Twice(first as u8).into());
        }
        6 => _ = dice.insert(&mut tx.inputs, Source::NULL.into()),
        _ => (tx.inputs, tx.outputs) = (Vec::new(), Vec::new()),
    }
    BlockPlan::around(tx, dice)
}

/// Code that never runs, with signature operations and with bytes that only look like them.
pub fn skipped_sigops(dice: &mut Dice) -> Vec<Token> {
    let mut code = code![OP_0, OP_IF];
    for _ in 0..dice.between(2, 5) {
        let multisig = dice.pick(&[OP_CHECKMULTISIG, OP_CHECKMULTISIGVERIFY]);
        code.extend(match dice.below(8) {
            0 | 1 => code![dice.pick(&[OP_CHECKSIG, OP_CHECKSIGVERIFY])],
            2..=4 => code![dice.pick(&[OP_0, OP_1, OP_1, OP_2, OP_15, OP_16, OP_16, OP_1NEGATE, OP_NOP]), multisig],
            5 => dice.pick(&[
                code![Blob::of([17]), multisig],
                code![Token::Push(Blob::of([3]), PushForm::Direct), multisig],
                code![OP_3, OP_NOP, multisig],
                code![OP_3, Blob::filled(2), multisig],
            ]),
            6 => code![Token::Push(Blob::of([OP_CHECKSIG.0; 2]), dice.pick(&PushForm::ALL))],
            _ => code![dice.pick(&[OP_CHECKSIGADD, OP_CODESEPARATOR, OP_NOP1, OP_RETURN]), OP_CHECKSIG],
        });
    }
    code.push(OP_ENDIF.into());
    code
}

/// An output script that is never run, so it may be malformed.
pub fn counted_output(dice: &mut Dice) -> OutputPlan {
    let mut script = skipped_sigops(dice);
    match dice.below(6) {
        0 => script.insert(0, OP_RETURN.into()),
        1 => script.extend(code![Token::Raw(Blob::of([dice.pick(&[5, 0x4c, 0x4d, 0x4e])])), OP_CHECKSIG]),
        2 => script.insert(0, dice.pick(&[Blob::filled(521).into(), Token::Op(0xff), Token::run(&[OP_1], 10_001)])),
        _ => {}
    }
    OutputPlan::script(script)
}

fn legacy_sigops(dice: &mut Dice) -> BlockPlan {
    let funding = TxPlan::funding(vec![OutputPlan::spent_with(skipped_sigops(dice)), counted_output(dice)]);
    let mut block = BlockPlan::holding(vec![funding, TxPlan::spending([Source::LATEST])]);
    if dice.one_in(2) {
        block.coinbase.script = Some(Blob::of([OP_2.0, OP_CHECKMULTISIG.0, OP_CHECKSIG.0]));
    }
    BlockPlan { fill: Some(Fill::LegacySigops(dice.pick(&[20_000, 20_001]))), ..block }
}

fn size(dice: &mut Dice) -> BlockPlan {
    // With witnesses a block of the largest size is overweight, which only a chain notices.
    let mut block = dice.weighted::<Scenario>(&[(2, |_| BlockPlan::default()), (1, ordinary)])(dice);
    block.padding = dice.pick(&[0, 0, 1, 252]);
    BlockPlan { fill: Some(Fill::StrippedSize(dice.pick(&[1_000_000, 1_000_001]))), ..block }
}

pub fn tamper(dice: &mut Dice) -> Tamper {
    let tx = dice.pick(&[0, 0, 1, 2]);
    match dice.below(10) {
        0..=2 => Tamper::RepeatTail,
        3 => Tamper::RemoveLast,
        4..=6 => {
            let items = [
                vec![],
                vec![Blob::EMPTY],
                vec![Blob::filled(32)],
                vec![Blob::filled(31)],
                vec![Blob::repeat([0], 32); 2],
            ];
            Tamper::Witness { tx, items: dice.pick(&items) }
        }
        7 => {
            let counts: [&[u8]; 8] = [
                &[0],
                &[2],
                &[0xfd, 1, 0],
                &[0xfe, 1, 0, 0, 0],
                &[0xff, 1, 0, 0, 0, 0, 0, 0, 0],
                &[0xff, 1, 0, 0, 0, 1, 0, 0, 0],
                &[0xfe, 0, 0, 0, 2],
                &[0xfe, 1, 0, 0, 2],
            ];
            Tamper::Count(Blob::of(dice.pick(&counts)))
        }
        8 => Tamper::Body(dice.pick(&[Edit::append([0]), Edit::Remove(-1), Edit::Cut(0)])),
        _ => Tamper::Body(Edit::any(dice)),
    }
}

/// Changes one field of any block.
pub fn mutate(block: &mut BlockPlan, donor: &BlockPlan, dice: &mut Dice) {
    let step = dice.pick(&[-1, 1]);
    match dice.below(12) {
        0 if block.txs.len() < 8 => block.txs.extend(donor.txs.iter().cloned()),
        1 => block.coinbase = donor.coinbase.clone(),
        2 => block.padding = block.padding.saturating_add_signed(step as i16),
        3 => block.disorder = Some(Disorder::Swap(dice.below(4) as u16, dice.below(4) as u16)),
        4 => block.coinbase.excess = step.into(),
        5 => block.fill = Some(Fill::SigopCost(dice.pick(&[80_000, 80_001]))),
        6 => block.bits ^= 1 << dice.below(32),
        _ => {
            let Some(tx) = dice.element(&mut block.txs) else {
                return block.txs.push(TxPlan::spending([Source::Fresh]));
            };
            match (dice.below(6), dice.element(&mut tx.inputs), dice.element(&mut tx.outputs)) {
                (0, Some(input), _) => input.sequence = input.sequence.wrapping_add_signed(step),
                (1, Some(input), _) => input.sequence ^= 1 << dice.below(32),
                (2 | 3, _, Some(OutputPlan { lock: Some(spend), .. })) => mutate::spend(spend, &Spend::open(), dice),
                (4, ..) => tx.version = values::version(dice),
                _ => tx.fee = tx.fee.saturating_add(step.into()),
            }
        }
    }
}
