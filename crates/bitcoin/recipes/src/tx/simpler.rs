//! The simpler variants of a transaction's recipe. They lead towards the default one, which is near no limit.

use super::recipe::{Input, Output, Padding, Recipe};
use crate::blob::Blob;
use crate::shrink::Simpler;

/// Lists longer than this are thinned out before their items are looked into.
const FEW: usize = 8;

pub fn than(recipe: &Recipe) -> Vec<Recipe> {
    let plain = Recipe::default();
    let mut simpler = Simpler::than(recipe);
    simpler.without(|recipe| &mut recipe.edits);
    simpler.without(|recipe| &mut recipe.odd_lengths);
    simpler.with(|recipe| recipe.padding = None);
    simpler.with(|recipe| recipe.inputs.clone_from(&plain.inputs));
    simpler.with(|recipe| recipe.outputs.clone_from(&plain.outputs));
    if recipe.inputs.len() > 1 {
        simpler.without(|recipe| &mut recipe.inputs);
    }
    if recipe.outputs.len() > 1 {
        simpler.without(|recipe| &mut recipe.outputs);
    }
    simpler.with(|recipe| recipe.flag = None);
    simpler.with(|recipe| recipe.version = plain.version);
    simpler.with(|recipe| recipe.lock_time = plain.lock_time);
    for (at, input) in recipe.inputs.iter().enumerate().take(FEW) {
        simpler.within(inputs(input), |recipe| &mut recipe.inputs[at]);
    }
    for (at, output) in recipe.outputs.iter().enumerate().take(FEW) {
        simpler.within(outputs(output), |recipe| &mut recipe.outputs[at]);
    }
    let paddings = match recipe.padding {
        Some(Padding::InputScript(size)) => fewer(size).map(Padding::InputScript).collect(),
        Some(Padding::OutputScript(size)) => fewer(size).map(Padding::OutputScript).collect(),
        Some(Padding::WitnessItem(size)) => fewer(size).map(Padding::WitnessItem).collect(),
        None => vec![],
    };
    simpler.within(paddings.into_iter().map(Some).collect(), |recipe| &mut recipe.padding);
    simpler.variants
}

fn inputs(input: &Input) -> Vec<Input> {
    let plain = Input::default();
    let mut simpler = Simpler::than(input);
    simpler.within(fewer(input.times).collect(), |input| &mut input.times);
    simpler.without(|input| &mut input.witness);
    simpler.within(blobs(&input.script), |input| &mut input.script);
    simpler.with(|input| (input.txid, input.index) = (plain.txid.clone(), plain.index));
    simpler.with(|input| input.txid = plain.txid.clone());
    simpler.with(|input| input.index = plain.index);
    simpler.with(|input| input.sequence = plain.sequence);
    for (at, (item, times)) in input.witness.iter().enumerate().take(FEW) {
        simpler.within(fewer(*times).collect(), |input| &mut input.witness[at].1);
        simpler.within(blobs(item), |input| &mut input.witness[at].0);
    }
    simpler.variants
}

fn outputs(output: &Output) -> Vec<Output> {
    let mut simpler = Simpler::than(output);
    simpler.within(fewer(output.times).collect(), |output| &mut output.times);
    simpler.within(blobs(&output.script), |output| &mut output.script);
    simpler.with(|output| output.amount = Output::default().amount);
    simpler.variants
}

fn blobs(blob: &Blob) -> Vec<Blob> {
    let bytes = blob.bytes();
    let mut simpler = Simpler::than(blob);
    simpler.with(|blob| *blob = Blob::default());
    if !bytes.is_empty() {
        simpler.with(|blob| *blob = Blob::filled(bytes.len()));
    }
    let shorter = |length: u32| match blob.0[..] {
        [byte] => Blob::repeat([byte], length as usize),
        _ => Blob::of(&bytes[..length as usize]),
    };
    simpler.variants.extend(fewer(bytes.len() as u32).map(shorter));
    simpler.variants
}

/// Smaller positive numbers, by ever smaller steps, so that repeating finds the least that still serves.
fn fewer(number: u32) -> impl Iterator<Item = u32> {
    let steps = (1..u32::BITS).step_by(2).map(move |halvings| number >> halvings).take_while(|step| *step > 1);
    [1].into_iter()
        .chain(steps.chain([1]).map(move |step| number.saturating_sub(step)))
        .filter(move |less| (1..number).contains(less))
}
