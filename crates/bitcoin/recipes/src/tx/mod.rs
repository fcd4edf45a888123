//! Transactions by structure, with lengths that may lie and edits to the finished bytes.

mod generate;
mod recipe;
mod regressions;
mod simpler;

use fastrand::Rng;
use fathomline_cases::Case;
pub use recipe::Recipe;

use crate::dice::Decks;
use crate::generator::{Generator, Regression};

/// The limit on a length takes 32 MiB to reach, so it has fixed turns: one from each side in every period.
const HUGE_PERIOD: u64 = 1 << 18;
const HUGE_TURNS: [u64; 2] = [3000, 6000];

#[derive(Default)]
pub struct Transactions {
    decks: Decks,
    generated: u64,
}

impl Generator for Transactions {
    type Recipe = Recipe;

    fn generate(&mut self, rng: &mut Rng) -> Recipe {
        self.generated += 1;
        match HUGE_TURNS.iter().position(|turn| *turn == self.generated % HUGE_PERIOD) {
            Some(excess) => generate::at_the_length_limit(excess as u32),
            None => generate::any(&mut self.decks.with(rng)),
        }
    }

    fn mutate(&mut self, recipe: &mut Recipe, donor: &Recipe, rng: &mut Rng) {
        generate::mutate(recipe, donor, &mut self.decks.with(rng));
    }

    fn shrink(&self, recipe: &Recipe) -> Vec<Recipe> {
        simpler::than(recipe)
    }

    fn build(&mut self, recipe: &Recipe) -> Option<Case> {
        recipe.encode().map(|bytes| Case::Tx(bytes.into()))
    }

    fn regressions(&mut self) -> Vec<Regression<Self::Recipe>> {
        let fixed = |(name, bytes, _): (_, Vec<u8>, _)| Regression { name, case: Case::Tx(bytes.into()), recipe: None };
        regressions::all().into_iter().map(fixed).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use fathomline_consensus::{Check, Family, Rule, Rules, Transaction};

    use super::*;

    /// Each rule with how far a case was from its limit, a rule without one counting as 0 or -1.
    #[derive(Default)]
    struct Slacks(HashSet<(Rule, i64)>);

    impl Rules for Slacks {
        fn judge(&mut self, check: Check) -> bool {
            self.0.insert((check.rule, check.slack().unwrap_or(i64::from(check.passes()) - 1).clamp(-2, 2)));
            check.passes()
        }
    }

    #[test]
    fn the_generator_alone_reaches_every_limit_from_both_sides() {
        let (mut generator, mut rng, mut slacks) = (Transactions::default(), Rng::with_seed(7), Slacks::default());
        for _ in 0..20_000 {
            let Some(bytes) = generator.generate(&mut rng).encode() else { continue };
            let _ = Transaction::parse(&bytes, &mut slacks).and_then(|tx| tx.check(&mut slacks));
        }
        for &rule in Rule::ALL.iter().filter(|rule| matches!(rule.family(), Family::Wire | Family::Transaction)) {
            assert!(slacks.0.contains(&(rule, 0)) && slacks.0.contains(&(rule, -1)), "{}", rule.id());
        }
        assert!(slacks.0.contains(&(Rule::TxFitsInBlock, 1)));
    }

    #[test]
    fn shrinking_always_comes_to_an_end() {
        let (mut generator, mut rng) = (Transactions::default(), Rng::with_seed(8));
        for _ in 0..200 {
            let boldest = |recipe: &Recipe| simpler::than(recipe).into_iter().next();
            assert!(std::iter::successors(Some(generator.generate(&mut rng)), boldest).take(1000).count() < 1000);
        }
    }
}
