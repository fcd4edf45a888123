//! The four targets' generators behind one face.

use std::path::Path;

use fathomline_cases::{Case, Network, ScriptCase, Step, Target};
use fathomline_consensus::{Flags, Plain, Transaction};
use fathomline_recipes::mining::{CoinSupply, minable_transaction};
use fathomline_recipes::{Generator, Regression, Rng, block, chain, script, tx};
use serde::{Deserialize, Serialize};

use crate::cause::Setting;
use crate::error::Error;
use crate::flag_sets::FlagSets;
use crate::kernels::Kernels;

macro_rules! generators {
    ($($target:ident $generator:ident: $type:ty,)*) => {
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[serde(rename_all = "lowercase")]
        pub enum Recipe {
            $($target(Box<<$type as Generator>::Recipe>),)*
        }

        pub struct Generators {
            $(pub $generator: $type,)*
            pub flag_sets: FlagSets,
            /// For a node, which gets only cases that can be mined, each with coins of its own.
            supply: Option<CoinSupply>,
        }

        impl Recipe {
            pub fn target(&self) -> Target {
                match self {
                    $(Self::$target(_) => Target::$target,)*
                }
            }
        }

        impl Generators {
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

            fn build_as_it_is(&mut self, recipe: &Recipe) -> Option<Case> {
                match recipe {
                    $(Recipe::$target(recipe) => self.$generator.build(recipe),)*
                }
            }

            fn regressions_as_they_are(&mut self, target: Target) -> Vec<Regression<Recipe>> {
                match target {
                    $(Target::$target => self.$generator.regressions().into_iter().map(|it| {
                        Regression { name: it.name, case: it.case, recipe: it.recipe.map(Box::new).map(Recipe::$target) }
                    }).collect(),)*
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
        Ok(Self { tx, script, block, chain, flag_sets, supply: None })
    }

    /// From now on it makes only cases that these kernels can judge. `lacks` are soft forks that one does not have.
    pub fn fit_to(&mut self, kernels: &mut Kernels, lacks: Flags) -> Result<(), Error> {
        self.chain.support = kernels.chain_support(lacks);
        self.flag_sets = FlagSets::ask(kernels, self.chain.support.flags())?;
        self.supply = kernels.has_node().then(CoinSupply::default);
        Ok(())
    }

    pub fn setting(&self, kernels: &Kernels) -> Setting {
        Setting { fullest: self.flag_sets.fullest(), takes_scripts: kernels.both_take(Target::Script) }
    }

    pub fn build(&mut self, recipe: &Recipe) -> Option<Case> {
        if self.supply.is_some() && matches!(recipe, Recipe::Tx(_) | Recipe::Script(_)) {
            return self.build_minable(recipe);
        }
        let mut case = self.build_as_it_is(recipe)?;
        self.flag_sets.fit(&mut case);
        Some(case)
    }

    /// The nearest transaction or spend that a chain can hold.
    pub fn build_minable(&mut self, recipe: &Recipe) -> Option<Case> {
        let Recipe::Script(spend) = recipe else {
            let case = self.build_as_it_is(recipe)?;
            return self.with_real_coins(&case);
        };
        let mut case = spend.minable_case(self.supply.as_mut().unwrap_or(&mut CoinSupply::default()))?;
        self.flag_sets.fit(&mut case);
        Some(case).filter(|case| self.can_be_relayed(case))
    }

    /// A kernel without segregated witness cannot be given a block with a witness.
    fn can_be_relayed(&self, case: &Case) -> bool {
        let (Case::Tx(tx) | Case::Script(ScriptCase { tx, .. })) = case else { return true };
        self.chain.support.flags().contains(Flags::WITNESS)
            || !Transaction::parse(tx, &mut Plain).is_ok_and(|tx| tx.has_witness())
    }

    /// The same for a transaction that has no recipe.
    pub fn with_real_coins(&mut self, case: &Case) -> Option<Case> {
        let Case::Tx(bytes) = case else { return None };
        let minable = minable_transaction(bytes, self.supply.as_mut().unwrap_or(&mut CoinSupply::default()))?;
        Some(Case::Tx(minable.into())).filter(|case| self.can_be_relayed(case))
    }

    pub fn regressions(&mut self, target: Target) -> Vec<Regression<Recipe>> {
        let fixed = self.regressions_as_they_are(target);
        let fit = |mut regression: Regression<Recipe>| {
            match (&regression.recipe, target) {
                (Some(recipe), _) => regression.case = self.build(recipe)?,
                (None, Target::Tx) if self.supply.is_some() => {
                    regression.case = self.with_real_coins(&regression.case)?
                }
                (None, _) => {}
            }
            Some(regression)
        };
        fixed.into_iter().filter_map(fit).collect()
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
