//! The script target: one input of a transaction, verified under a set of flags.

mod curve;
mod frame;
pub(crate) mod generate;
pub(crate) mod mutate;
pub(crate) mod program;
mod recipe;
mod regressions;
pub(crate) mod signature;
mod signing;
pub(crate) mod spend;
pub(crate) mod token;
pub(crate) mod values;

use fastrand::Rng;
use fathomline_cases::Case;

pub use self::recipe::ScriptRecipe;
use crate::dice::Decks;
use crate::generator::{Generator, Regression};

#[derive(Default)]
pub struct Scripts {
    decks: Decks,
}

impl Generator for Scripts {
    type Recipe = ScriptRecipe;

    fn generate(&mut self, rng: &mut Rng) -> ScriptRecipe {
        generate::recipe(&mut self.decks.with(rng))
    }

    fn mutate(&mut self, recipe: &mut ScriptRecipe, donor: &ScriptRecipe, rng: &mut Rng) {
        mutate::recipe(recipe, donor, &mut self.decks.with(rng));
    }

    fn shrink(&self, recipe: &ScriptRecipe) -> Vec<ScriptRecipe> {
        recipe.simpler()
    }

    fn build(&mut self, recipe: &ScriptRecipe) -> Option<Case> {
        recipe.case()
    }

    fn regressions(&mut self) -> Vec<Regression<Self::Recipe>> {
        let built =
            |(name, recipe): (_, ScriptRecipe)| Some(Regression { name, case: recipe.case()?, recipe: Some(recipe) });
        regressions::all().into_iter().filter_map(built).collect()
    }
}
