//! Makes a case smaller while it keeps its symptom.

use std::collections::HashSet;

use fathomline_cases::{Case, ChainCase, Precomputed, ScriptCase, Step};
use fathomline_consensus::hash::sha256d;
use fathomline_probe::{Detail, Error};
use fathomline_recipes::tx;

use crate::bench::Bench;
use crate::books::{Books, Recipe, cost};
use crate::cause::{Cause, Sighting, Symptom};

/// In the microseconds of [`cost`].
const BUDGET: u64 = 2_000_000;
const RESTART_COST: u64 = 15_000;
const HANG_COST: u64 = 250_000;

pub struct Shrinker<'a> {
    pub bench: &'a mut Bench,
    pub books: &'a mut Books,
    /// Whether a cause is on record already, so that going on would show nothing new.
    pub is_settled: &'a dyn Fn(&Cause) -> bool,
    /// The smallest so far. A chain case starts from genesis.
    pub case: Case,
    pub sighting: Sighting,
    pub spent: u64,
}

impl Shrinker<'_> {
    pub fn shrink(&mut self, recipe: Option<Recipe>) -> Result<(), Error> {
        if let Some(recipe) = recipe {
            // A chain's recipe may show the same on a new chain, without the history.
            if !matches!(self.case, Case::Chain(_)) || self.try_recipe(&recipe)? {
                self.by_recipe(recipe)?;
            }
        }
        match self.case.clone() {
            Case::Tx(bytes) => match tx::Recipe::of(&bytes).map(Box::new).map(Recipe::Tx) {
                // Edits to the bytes become structure, which shrinks further.
                Some(recipe) if self.try_recipe(&recipe)? => self.by_recipe(recipe),
                _ => self.by_removal(bytes.0, |bytes| Case::Tx(bytes.into())),
            },
            Case::Script(case) => self.by_flags(case),
            Case::Block(_) => Ok(()),
            Case::Chain(chain) => self.by_steps(chain),
        }
    }

    fn is_done(&self) -> bool {
        self.spent >= BUDGET || (self.is_settled)(&self.sighting.cause)
    }

    /// Keeps `case` if it has the symptom.
    fn try_case(&mut self, mut case: Case) -> Result<bool, Error> {
        if self.is_done() {
            return Ok(false);
        }
        let trial = self.bench.run_one(&case, Detail::Brief)?;
        self.spent += 50 + cost(&case) + if trial.has_failure() { RESTART_COST } else { 0 };
        let Some(sighting) = trial.shows(&case, &self.sighting.cause) else { return Ok(false) };
        if let Symptom::Hang { .. } = sighting.cause.symptom {
            self.spent += HANG_COST;
        }
        if let Case::Chain(chain) = &mut case {
            chain.steps.truncate(sighting.step + 1);
        }
        (self.case, self.sighting) = (case, sighting);
        Ok(true)
    }

    fn try_recipe(&mut self, recipe: &Recipe) -> Result<bool, Error> {
        if self.is_done() {
            return Ok(false);
        }
        if let Case::Chain(_) = self.case {
            self.books.restart();
        }
        self.books.build(recipe).map_or(Ok(false), |case| self.try_case(case))
    }

    /// After a success it goes on from the same place in the list, since the steps before it have just failed.
    fn by_recipe(&mut self, mut recipe: Recipe) -> Result<(), Error> {
        let mut from = 0;
        'smaller: while !self.is_done() {
            let mut variants: Vec<_> = self.books.shrink(&recipe).into_iter().enumerate().collect();
            let turn = from.min(variants.len());
            variants.rotate_left(turn);
            for (place, variant) in variants {
                if self.try_recipe(&variant)? {
                    (recipe, from) = (variant, place.saturating_sub(2));
                    continue 'smaller;
                }
            }
            break;
        }
        Ok(())
    }

    /// Removes ever shorter stretches.
    fn by_removal<T: Clone>(&mut self, mut items: Vec<T>, case: impl Fn(Vec<T>) -> Case) -> Result<(), Error> {
        let mut stretch = items.len();
        while stretch > 1 {
            stretch = stretch.div_ceil(2);
            let mut end = items.len();
            while end > 0 && !self.is_done() {
                let start = end.saturating_sub(stretch);
                let rest = [&items[..start], &items[end..]].concat();
                if self.try_case(case(rest.clone()))? {
                    items = rest;
                }
                end = start;
            }
        }
        Ok(())
    }

    fn by_flags(&mut self, mut case: ScriptCase) -> Result<(), Error> {
        for bit in (0..u32::BITS).rev() {
            let fewer = ScriptCase { flags: case.flags & !(1 << bit), ..case.clone() };
            if fewer != case && self.try_case(Case::Script(fewer.clone()))? {
                case = fewer;
            }
        }
        if case.precomputed != Precomputed::default() {
            self.try_case(Case::Script(ScriptCase { precomputed: Precomputed::default(), ..case }))?;
        }
        Ok(())
    }

    fn by_steps(&mut self, chain: ChainCase) -> Result<(), Error> {
        let with = |steps| Case::Chain(ChainCase { start: chain.start.clone(), steps });
        let lineage = lineage(&chain.steps);
        let alone = lineage.len() == chain.steps.len() || self.try_case(with(lineage))?;
        // Removing an ancestor orphans the last step, so removal is worth its cost only where there are side branches.
        if alone { Ok(()) } else { self.by_removal(chain.steps.clone(), with) }
    }
}

/// The last step and its ancestors.
fn lineage(steps: &[Step]) -> Vec<Step> {
    let mut wanted = HashSet::new();
    let mut kept = Vec::new();
    for step in steps.iter().rev() {
        let header = match step {
            Step::Block(bytes) | Step::Header(bytes) => bytes.get(..80),
            Step::HeaderAheadOfClock(_) => None,
        };
        if kept.is_empty() || header.is_some_and(|header| wanted.contains(&sha256d(header)[..])) {
            wanted.extend(header.map(|header| &header[4..36]));
            kept.push(step.clone());
        }
    }
    kept.reverse();
    kept
}
