//! What a campaign needs from each target.

use std::fmt::Debug;

use fastrand::Rng;
use fathomline_cases::Case;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The recipes of one target. Nothing here may read a clock or any randomness but `rng`.
pub trait Generator {
    /// The corpus stores it as JSON. Every value must build or give `None`: a stored one may be damaged.
    type Recipe: Clone + Debug + Serialize + DeserializeOwned + 'static;

    fn generate(&mut self, rng: &mut Rng) -> Self::Recipe;

    /// Makes one small change. `donor` is another entry of the corpus, to take parts from.
    fn mutate(&mut self, recipe: &mut Self::Recipe, donor: &Self::Recipe, rng: &mut Rng);

    /// Strictly simpler recipes, the boldest step first.
    fn shrink(&self, recipe: &Self::Recipe) -> Vec<Self::Recipe>;

    /// Derives the concrete case. Every chain case is run, in the order of building, so a chain's generator may keep
    /// the live chain in `self`; it decides itself when to start a new one.
    fn build(&mut self, recipe: &Self::Recipe) -> Option<Case>;

    /// The kernels have lost their chain: the next chain case must start from genesis.
    fn restart(&mut self) {}

    fn regressions(&mut self) -> Vec<Regression<Self::Recipe>>;
}

/// A fixed case that every campaign runs. A chain case starts from genesis.
pub struct Regression<R> {
    pub name: &'static str,
    pub case: Case,
    pub recipe: Option<R>,
}
