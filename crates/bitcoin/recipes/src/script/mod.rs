//! The script target: one input of a transaction, verified under a set of flags.

mod curve;
mod frame;
pub(crate) mod generate;
pub(crate) mod mutate;
pub(crate) mod program;
mod regressions;
pub(crate) mod signature;
mod signing;
pub(crate) mod spend;
pub(crate) mod token;

use fastrand::Rng;
use fathomline_cases::{Case, Precomputed, ScriptCase, Spent};
use fathomline_consensus::Flags;
use serde::{Deserialize, Serialize};

use self::frame::Frame;
use self::spend::Spend;
use crate::Cookbook;
use crate::dice::Decks;
use crate::shrink::Simpler;

const ALL_FLAGS: u32 = Flags::ALL.0;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ScriptRecipe {
    spend: Spend,
    frame: Frame,
    flags: u32,
    precomputed: Precomputed,
}

impl ScriptRecipe {
    fn of(spend: Spend) -> Self {
        Self { spend, frame: Frame::default(), flags: ALL_FLAGS, precomputed: Precomputed::default() }
    }

    fn case(&self) -> Option<Case> {
        let lock = self.spend.lock()?;
        let (mut tx, mut spent) = self.frame.draft(lock.script.clone());
        let input = self.frame.inputs_before.len();
        self.spend.unlock(&lock, &mut tx, input, &mut spent)?;
        Some(Case::Script(ScriptCase {
            tx: tx.encode().into(),
            input: input as u32,
            spent: spent
                .into_iter()
                .map(|output| Spent { amount: output.amount.0, script: output.script.into() })
                .collect(),
            flags: self.flags & ALL_FLAGS,
            precomputed: self.precomputed,
        }))
    }
}

#[derive(Default)]
pub struct Scripts {
    decks: Decks,
}

impl Cookbook for Scripts {
    type Recipe = ScriptRecipe;

    fn generate(&mut self, rng: &mut Rng) -> ScriptRecipe {
        generate::recipe(&mut self.decks.with(rng))
    }

    fn mutate(&mut self, recipe: &mut ScriptRecipe, donor: &ScriptRecipe, rng: &mut Rng) {
        mutate::recipe(recipe, donor, &mut self.decks.with(rng));
    }

    fn shrink(&self, recipe: &ScriptRecipe) -> Vec<ScriptRecipe> {
        let mut simpler = Simpler::than(recipe);
        simpler.within(recipe.frame.simpler(), |recipe| &mut recipe.frame);
        simpler.within(recipe.spend.simpler(), |recipe| &mut recipe.spend);
        simpler.with(|recipe| recipe.flags = ALL_FLAGS);
        simpler.with(|recipe| recipe.precomputed = Precomputed::default());
        simpler.variants
    }

    fn build(&mut self, recipe: &ScriptRecipe) -> Option<Case> {
        recipe.case()
    }

    fn regressions(&mut self) -> Vec<(String, Case)> {
        let built = regressions::all().into_iter().filter_map(|(name, recipe)| Some((name.to_owned(), recipe.case()?)));
        built.collect()
    }
}
