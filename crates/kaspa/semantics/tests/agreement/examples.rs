//! Calls of the example contracts, as the solver makes them up, and mutations of those.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use fastrand::Rng;
use fathomline_contract::{Contract, Count, Element, Slot, Text, decode_number, encode_number};
use fathomline_ledger::{Chain, Keys, Lock};

use crate::case::{Case, one_of};
use crate::realise::solved;
use crate::tally::{Counts, Tally, scale};

fn examples() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../examples")
}

fn deployed(path: &Path) -> Chain {
    let (text, keys) = (Text::read(path).unwrap(), Keys::new(0));
    let contract = Contract::parse(&text).unwrap();
    let slots = contract.parameters(&|_| None).unwrap();
    let value = |slot: &Slot| match (slot.element, slot.placeholder()) {
        (Element::Key, bytes) => {
            (0..bytes.len() / 32).flat_map(|at| keys.even(&format!("{} {at}", slot.name)).public(false)).collect()
        }
        (_, bytes) => bytes,
    };
    let program = contract.compile(&slots, &slots.iter().map(value).collect::<Vec<_>>()).unwrap();
    Chain { programs: vec![Arc::new(program)], keys: Arc::new(keys), cases: Arc::default() }
}

/// Changes an argument, even to a length that its type does not have, or a number in a state.
fn mutate_call(case: &mut Case, rng: &mut Rng) {
    let (program, nudge) = (case.chain.programs[0].clone(), one_of(rng, &[-1, 1]));
    let Some(input) = case.plan.steps[0].inputs.iter().position(|input| !input.pushes.is_empty()) else { return };
    let step = &mut case.plan.steps[0];
    let arguments = &mut step.inputs[input].arguments;
    if !arguments.is_empty() && rng.u8(..3) > 0 {
        let at = rng.usize(..arguments.len());
        let argument = &mut arguments[at];
        match rng.u8(..4) {
            _ if !argument.signatures.is_empty() => argument.signatures[0].role = "stranger".into(),
            0 => argument.bytes.push(one_of(rng, &[0, 0x80])),
            1 => drop(argument.bytes.pop()),
            _ if argument.bytes.len() <= 8 => {
                argument.bytes = encode_number(decode_number(&argument.bytes).saturating_add(nudge))
            }
            _ => argument.bytes = case.chain.keys.even("stranger").public(false),
        }
        return;
    }
    let locks = step
        .outputs
        .iter_mut()
        .map(|output| &mut output.lock)
        .chain(case.plan.coins.iter_mut().map(|coin| &mut coin.lock));
    let states = locks.filter_map(|lock| if let Lock::Program { state, .. } = lock { Some(state) } else { None });
    let mut numbers: Vec<_> =
        states.flat_map(|state| state.iter_mut().zip(&program.fields)).filter(|field| field.1.is_int()).collect();
    rng.shuffle(&mut numbers);
    if let Some((number, _)) = numbers.pop() {
        *number = encode_number(decode_number(number).saturating_add(nudge));
    }
}

fn hold_calls(paths: &[PathBuf], mutations: u64) -> Counts {
    let mut tally = Tally::new();
    for path in paths {
        let chain = deployed(path);
        for (index, entry) in chain.programs[0].entries.iter().enumerate() {
            let name = format!("{}, {}", path.strip_prefix(examples()).unwrap().display(), entry.name);
            let Some(call) = solved(&chain, index, &[], &tally.solver) else { continue };
            if !tally.expect_accepted(&name, &call) {
                continue;
            }
            let is_tight = entry.arguments.iter().all(|slot| slot.count != Count::Any);
            tally.hold(&name, &call, is_tight);
            for seed in 0..mutations {
                let (mut case, mut rng) =
                    (call.clone(), Rng::with_seed(seed + 31 * (entry.line + entry.ops.end) as u64));
                if seed % 2 == 0 {
                    mutate_call(&mut case, &mut rng)
                } else {
                    case.mutate(&mut rng)
                }
                tally.hold(&format!("{name}, mutation {seed}"), &case, is_tight);
            }
        }
    }
    tally.close()
}

#[test]
fn the_formula_agrees_on_the_gallerys_calls_and_their_mutations() {
    let folders = std::fs::read_dir(examples().join("gallery")).unwrap().map(|folder| folder.unwrap().path());
    let mut paths: Vec<PathBuf> =
        folders.map(|folder| folder.join("sound.sil")).filter(|path| path.is_file()).collect();
    paths.sort();
    let sample: Vec<PathBuf> = paths.into_iter().step_by((8 / scale()).max(1)).collect();
    let counts = hold_calls(&sample, 2);
    assert!(counts.built >= sample.len() && counts.refused >= sample.len());
}

#[test]
fn the_formula_agrees_on_the_grants_calls_and_their_mutations() {
    let counts = hold_calls(&[examples().join("grant/grant.sil")], 2 * scale() as u64);
    assert!(counts.built >= 2 && counts.refused >= 2);
}
