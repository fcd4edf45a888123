//! Makes an ordinary transaction, and twists it.

use fathomline_consensus::Amount;
use fathomline_consensus::transaction::MAX_STRIPPED_SIZE;
use fathomline_consensus::wire::MAX_SIZE;

use super::recipe::{Input, OddLength, Output, Padding, Recipe};
use crate::blob::{Blob, Edit};
use crate::dice::Dice;

const SUPPLY: i64 = Amount::SUPPLY.0;

/// Where an encoding changes, or where consensus, relay policy or some implementation has a limit.
const SMALL_SIZES: [usize; 12] = [1, 20, 32, 65, 75, 80, 100, 127, 252, 255, 520, 1000];
const LARGE_SIZES: [usize; 8] = [1650, 3600, 4096, 10_000, 11_000, 32_767, 65_535, 100_000];
const HUGE_SIZES: [usize; 5] = [400_000, 500_000, 999_000, 1_000_000, 4_000_000];

pub fn at_the_length_limit(excess: u32) -> Recipe {
    Recipe { padding: Some(Padding::WitnessItem(MAX_SIZE as u32 + excess)), ..Recipe::default() }
}

pub fn any(dice: &mut Dice) -> Recipe {
    let mut recipe = ordinary(dice);
    if dice.one_in(400) {
        enlarge(&mut recipe, dice);
    }
    for _ in 0..dice.weighted(&[(2, 0), (6, 1), (3, 2), (1, 4)]) {
        deviation(&mut recipe, dice);
    }
    recipe
}

pub fn mutate(recipe: &mut Recipe, donor: &Recipe, dice: &mut Dice) {
    match dice.below(10) {
        0 => recipe.inputs.extend(donor.inputs.last().cloned()),
        1 => recipe.outputs.extend(donor.outputs.last().cloned()),
        2 => dice.remove(&mut recipe.edits),
        3 => (recipe.flag, recipe.odd_lengths) = (donor.flag, donor.odd_lengths.clone()),
        4 | 5 => edit_bytes(recipe, dice),
        _ => deviation(recipe, dice),
    }
}

fn ordinary(dice: &mut Dice) -> Recipe {
    let has_witness = dice.one_in(2);
    let inputs = if dice.one_in(6) {
        let witness = if has_witness { vec![(Blob::filled(32), 1)] } else { vec![] };
        vec![Input { witness, ..Input::coinbase(dice.between(2, 100)) }]
    } else {
        (0..dice.pick(&[1, 1, 1, 2, 2, 3, 5])).map(|_| input(dice, has_witness)).collect()
    };
    let outputs = (0..dice.pick(&[1, 1, 2, 2, 3, 5])).map(|_| output(dice)).collect();
    Recipe { version: dice.pick(&[1, 2]), inputs, outputs, ..Recipe::default() }
}

fn input(dice: &mut Dice, has_witness: bool) -> Input {
    let items = if has_witness { dice.pick(&[0, 1, 2, 2, 4]) } else { 0 };
    Input {
        txid: Blob::of(dice.bytes(32)),
        index: dice.rng.u32(..4),
        script: blob(dice),
        witness: (0..items).map(|_| (blob(dice), 1)).collect(),
        ..Input::default()
    }
}

fn output(dice: &mut Dice) -> Output {
    let (head, length, tail): (&[u8], _, &[u8]) = dice.pick(&[
        (&[0x76, 0xa9, 20][..], 20, &[0x88, 0xac][..]),
        (&[0xa9, 20], 20, &[0x87]),
        (&[0, 20], 20, &[]),
        (&[0, 32], 32, &[]),
        (&[0x51, 32], 32, &[]),
        (&[0x6a, 8], 8, &[]),
        (&[], 3, &[]),
        (&[], 0, &[]),
    ]);
    Output { amount: dice.rng.i64(1..1 << 40), script: Blob::of([head, &dice.bytes(length), tail].concat()), times: 1 }
}

fn blob(dice: &mut Dice) -> Blob {
    let length = dice.pick(&[0, 0, 1, 2, 5, 23, 33, 72]);
    Blob::of(dice.bytes(length))
}

fn near(dice: &mut Dice, sizes: &[usize]) -> usize {
    let choice = dice.below(3 * sizes.len());
    sizes[choice / 3] + choice % 3 - 1
}

fn size(dice: &mut Dice) -> usize {
    match dice.below(12) {
        0 => near(dice, &LARGE_SIZES),
        1..4 => dice.rng.usize(..300),
        _ => near(dice, &SMALL_SIZES),
    }
}

fn count(dice: &mut Dice) -> u32 {
    (if dice.one_in(12) { near(dice, &[500, 1000, 2500]) } else { near(dice, &[3, 12, 16, 32, 100, 253, 256]) }) as u32
}

fn word(dice: &mut Dice) -> u32 {
    let edge: u32 = dice.pick(&[0, 3, 0x100, 0x1_0000, 1 << 22, 500_000_000, 1 << 31, u32::MAX - 1]);
    if dice.one_in(4) { dice.rng.u32(..) } else { edge.wrapping_add_signed(dice.rng.i32(-1..=1)) }
}

fn amount(dice: &mut Dice) -> i64 {
    const EDGES: [i64; 10] = [0, 546, 1 << 31, 1 << 32, 1 << 53, 1 << 62, SUPPLY / 2, SUPPLY, -SUPPLY, i64::MIN];
    let choice = dice.below(3 * EDGES.len() + 4);
    match EDGES.get(choice / 3) {
        Some(edge) => edge.wrapping_add(choice as i64 % 3 - 1),
        None => dice.rng.i64(..) >> dice.rng.u32(..64),
    }
}

fn deviation(recipe: &mut Recipe, dice: &mut Dice) {
    match dice.below(20) {
        0 => recipe.version = word(dice),
        1 => recipe.lock_time = word(dice),
        2..6 => twist_input(recipe, dice),
        6..10 => twist_output(recipe, dice),
        10 => repeat_an_input(recipe, dice),
        11 => fill_the_supply(recipe, dice),
        12 => {
            let witness = recipe.inputs.first().map(|input| input.witness.clone()).unwrap_or_default();
            recipe.inputs = vec![Input { witness, ..Input::coinbase(dice.pick(&[0, 1, 2, 3, 99, 100, 101, 258])) }];
        }
        13 => {
            let null = nearly_null(dice);
            recipe.inputs.truncate(dice.pick(&[0, 1, 5]));
            dice.insert(&mut recipe.inputs, null);
        }
        14 => match dice.below(3) {
            0 => recipe.outputs.clear(),
            1 => recipe.inputs.clear(),
            _ => (recipe.inputs, recipe.outputs) = (vec![], vec![]),
        },
        15 => {
            recipe.flag = Some(dice.pick(&[0, 1, 1, 1, 2, 3, 0x80, 0x81, 0xff]));
            if dice.one_in(2) {
                recipe.inputs.iter_mut().for_each(|input| input.witness.clear());
            }
        }
        16 | 17 => misstate_a_length(recipe, dice),
        _ => edit_bytes(recipe, dice),
    }
}

fn twist_input(recipe: &mut Recipe, dice: &mut Dice) {
    let Some(input) = dice.element(&mut recipe.inputs) else { return recipe.inputs.push(Input::default()) };
    match dice.below(8) {
        0 => input.index = word(dice),
        1 | 2 => input.sequence = word(dice),
        3 => input.script = Blob::repeat([dice.byte()], size(dice)),
        4 => input.witness.push((Blob::repeat([dice.byte()], size(dice)), 1)),
        5 => input.witness.push((Blob::filled(dice.below(2)), count(dice))),
        6 => input.witness = vec![(Blob::default(), 1); dice.below(3)],
        _ => input.times = count(dice),
    }
}

fn twist_output(recipe: &mut Recipe, dice: &mut Dice) {
    let Some(output) = dice.element(&mut recipe.outputs) else { return recipe.outputs.push(Output::default()) };
    match dice.below(7) {
        0..4 => output.amount = amount(dice),
        4 | 5 => output.script = Blob::repeat([dice.pick(&[0, 0x4e, 0x51, 0x6a, 0xac, 0xff])], size(dice)),
        _ => output.times = count(dice),
    }
}

/// The same output again, or one that differs from it in a single bit, at any distance.
fn repeat_an_input(recipe: &mut Recipe, dice: &mut Dice) {
    let Some(original) = dice.element(&mut recipe.inputs) else { return };
    let index = original.index.wrapping_add(dice.rng.u32(..original.times.max(1)));
    let mut twin = Input { txid: original.txid.clone(), index, ..Input::default() };
    match dice.below(6) {
        0 => twin.index ^= 1 << dice.below(32),
        1 => twin.txid = with_a_wrong_bit(&twin.txid, dice),
        2 => twin = Input { times: 1, ..original.clone() },
        _ => {}
    }
    if dice.one_in(4) {
        let others = Input { times: count(dice), ..Input::default() };
        dice.insert(&mut recipe.inputs, others);
    }
    dice.insert(&mut recipe.inputs, twin);
}

fn with_a_wrong_bit(txid: &Blob, dice: &mut Dice) -> Blob {
    let mut bytes = txid.bytes();
    bytes.resize(32, 0);
    Edit::in_hash(dice, 0, 32).apply(&mut bytes);
    Blob::of(bytes)
}

/// A coinbase's input, or one that only half of a test would take for it.
fn nearly_null(dice: &mut Dice) -> Input {
    let null = Input::coinbase(dice.pick(&[0, 2, 101]));
    match dice.below(4) {
        0 => Input { index: dice.pick(&[0, 0xffff, i32::MAX as u32, u32::MAX - 1]), ..null },
        1 => Input { txid: with_a_wrong_bit(&null.txid, dice), ..null },
        _ => null,
    }
}

/// Outputs whose sum lies at the supply, or wraps round to a harmless one.
fn fill_the_supply(recipe: &mut Recipe, dice: &mut Dice) {
    let worth = |amount, times| Output { amount, times, ..Output::default() };
    match dice.below(24) {
        0 => recipe.outputs = vec![worth(SUPPLY, dice.pick(&[4393, 8785]))],
        1 | 2 => recipe.outputs = vec![worth(i64::MAX, 2), worth(dice.pick(&[2, 1000]), 1)],
        3 | 4 => recipe.outputs = vec![worth(1000, 1), worth(-1, 1)],
        5 | 6 => recipe.outputs = vec![worth(SUPPLY + dice.pick(&[-1, 0, 1]), 1)],
        _ => {
            let each = recipe.outputs.iter().map(|output| output.amount.wrapping_mul(output.times.into()));
            let rest = (SUPPLY + dice.pick(&[-1, 0, 1])).wrapping_sub(each.fold(0, i64::wrapping_add));
            let script = output(dice).script;
            dice.insert(&mut recipe.outputs, Output { script, ..worth(rest, 1) });
        }
    }
}

fn misstate_a_length(recipe: &mut Recipe, dice: &mut Dice) {
    let lengths = 2 + recipe.outputs.len() + recipe.inputs.iter().map(|input| 2 + input.witness.len()).sum::<usize>();
    let mut odd = OddLength { place: dice.below(lengths) as u32, value: None, width: dice.pick(&[2, 4, 8]) };
    match (dice.below(6), recipe.inputs.first_mut()) {
        (0 | 1, _) => {
            let lie = dice.pick(&[
                0,
                1,
                2,
                0xfd,
                MAX_SIZE,
                MAX_SIZE + 1,
                u32::MAX.into(),
                1 << 32,
                (1 << 32) + 1,
                1 << 63,
                u64::MAX,
            ]);
            (odd.value, odd.width) = (Some(lie), 0);
        }
        // The largest length that each width must refuse.
        (2, Some(input)) => {
            let (length, width) =
                dice.weighted(&[(6, (0xfc, 2)), (3, (0xfd, 4)), (1, (0xffff, 4)), (1, (0x1_0000, 8))]);
            (input.script, odd.place, odd.width) = (Blob::filled(length), 1, width);
        }
        _ => {}
    }
    recipe.odd_lengths.push(odd);
}

fn edit_bytes(recipe: &mut Recipe, dice: &mut Dice) {
    let edit = match dice.below(5) {
        0 => Edit::Insert(-1, blob(dice)),
        1 => Edit::Cut(-(dice.between(1, 12) as i32)),
        2 => Edit::Set(dice.rng.i32(0..4096), dice.pick(&[0, 1, 0xfc, 0xfd, 0xfe, 0xff])),
        _ => Edit::any(dice),
    };
    recipe.edits.push(edit);
}

/// Takes a transaction to hundreds of kilobytes or more, in one of its dimensions.
fn enlarge(recipe: &mut Recipe, dice: &mut Dice) {
    match dice.below(12) {
        0..6 => {
            let size = near(dice, &[MAX_STRIPPED_SIZE]) as u32;
            if dice.one_in(2) {
                recipe.inputs[0].witness.push((Blob::filled(32), 1));
            }
            let in_input = dice.one_in(2) && recipe.inputs[0].index != u32::MAX;
            recipe.padding = Some(if in_input { Padding::InputScript(size) } else { Padding::OutputScript(size) });
        }
        6 | 7 => recipe.padding = Some(Padding::WitnessItem(near(dice, &HUGE_SIZES) as u32)),
        8 => recipe.inputs[0].witness = vec![(Blob::default(), dice.pick(&[65_535, 65_536, 500_001]))],
        9 => recipe.inputs = vec![Input { times: dice.pick(&[10_001, 24_389, 24_390]), ..Input::default() }],
        10 => {
            recipe.outputs = vec![Output { times: dice.pick(&[65_535, 65_536, 111_104, 111_105]), ..Output::default() }]
        }
        _ => recipe.outputs[0].script = Blob::filled(near(dice, &HUGE_SIZES[..3])),
    }
}
