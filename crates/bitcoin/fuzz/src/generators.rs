//! The four targets' generators behind one face.

use std::path::Path;

use fathomline_cases::{Case, Network, Step, Target};
use fathomline_recipes::{Generator, Rng, block, chain, script, tx};
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::flag_sets::FlagSets;

macro_rules! generators {
    ($($target:ident $generator:ident: $type:ty,)*) => {
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[serde(rename_all = "lowercase")]
        pub enum Recipe {
            $($target(Box<<$type as Generator>::Recipe>),)*
        }

        pub struct Generators {
            $($generator: $type,)*
            pub flag_sets: FlagSets,
        }

        impl Recipe {
            pub fn target(&self) -> Target {
                match self {
                    $(Self::$target(_) => Target::$target,)*
                }
            }
        }

        impl Generators {
            pub const TARGETS: &[Target] = &[$(Target::$target),*];

            pub fn generate(&mut self, target: Target, rng: &mut Rng) -> Recipe {
                match target {
                    $(Target::$target => Recipe::$target(Box::new(self.$generator.generate(rng))),)*
                }
            }

            pub fn mutate(&mut self, recipe: &mut Recipe, donor: &Recipe, rng: &mut Rng) {
                match (recipe, donor) {
                    $((Recipe::$target(recipe), Recipe::$target(donor)) => self.$generator.mutate(recipe, donor, rng),)*
                    _ => {}
                }
            }

            pub fn shrink(&self, recipe: &Recipe) -> Vec<Recipe> {
                match recipe {
                    $(Recipe::$target(recipe) => {
                        self.$generator.shrink(recipe).into_iter().map(Box::new).map(Recipe::$target).collect()
                    })*
                }
            }

            pub fn build(&mut self, recipe: &Recipe) -> Option<Case> {
                let mut case = match recipe {
                    $(Recipe::$target(recipe) => self.$generator.build(recipe),)*
                }?;
                self.flag_sets.fit(&mut case);
                Some(case)
            }

            pub fn regressions(&mut self, target: Target) -> Vec<(String, Case)> {
                match target {
                    $(Target::$target => self.$generator.regressions(),)*
                }
            }

            /// The next chain case will start from genesis.
            pub fn restart(&mut self) {
                $(self.$generator.restart();)*
            }
        }
    };
}

generators! {
    Tx tx: tx::Transactions,
    Script script: script::Scripts,
    Block block: block::Blocks,
    Chain chain: chain::Chains,
}

impl Generators {
    pub fn open(chain_data: Option<&Path>) -> Result<Self, Error> {
        let chain = chain::Chains::new(chain_data)
            .map_err(|chain::ChainDataError { path, cause }| Error::Input { path, cause })?;
        let (tx, script, block, flag_sets) = Default::default();
        Ok(Self { tx, script, block, chain, flag_sets })
    }

    pub fn real_headers(&self, network: &Network) -> usize {
        self.chain.real_headers(network)
    }

    /// What the chain target cannot reach with the data that it was given.
    pub fn untested(&self) -> Vec<String> {
        self.chain.untested()
    }
}

/// About how many microseconds a case takes on two kernels. It reads no clock, so that a run can repeat exactly.
pub fn cost(case: &Case) -> u64 {
    let size = case.size() as u64;
    match case {
        Case::Tx(_) => 20 + size / 40,
        Case::Script(_) => 200 + size / 15,
        Case::Block(_) => 40 + size / 25,
        Case::Chain(chain) => {
            let blocks = chain.steps.iter().filter(|step| matches!(step, Step::Block(_))).count() as u64;
            let start = if chain.start.is_some() { 30_000 } else { 0 };
            start + 30 * chain.steps.len() as u64 + 200 * blocks + size / 10
        }
    }
}
