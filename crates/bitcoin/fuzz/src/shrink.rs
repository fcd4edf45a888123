//! Makes a case smaller while it keeps its symptom.

use std::collections::HashSet;

use fathomline_cases::{BlockCase, Case, ChainCase, Network, Precomputed, ScriptCase, Step};
use fathomline_consensus::block::merkle_root;
use fathomline_consensus::hash::sha256d;
use fathomline_consensus::{Block, Header, Plain, Transaction};
use fathomline_probe::{Detail, Error};
use fathomline_recipes::{Generator, tx};

use crate::cause::{Cause, Sighting, Symptom};
use crate::generators::{Generators, Recipe, cost};
use crate::kernels::Kernels;

/// In the microseconds of [`cost`].
const BUDGET: u64 = 2_000_000;
const RESTART_COST: u64 = 15_000;
const HANG_COST: u64 = 250_000;

pub struct Shrinker<'a> {
    pub kernels: &'a mut Kernels,
    pub generators: &'a mut Generators,
    /// Whether to stop at this cause, as at one that is on record already.
    pub is_enough: &'a dyn Fn(&Cause) -> bool,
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
                _ => self.by_removal(bytes.0, |bytes| Some(Case::Tx(bytes.into()))).map(drop),
            },
            Case::Script(case) => self.by_flags(case),
            Case::Block(case) => self.by_transactions(case),
            Case::Chain(chain) => self.by_steps(chain),
        }
    }

    fn is_done(&self) -> bool {
        self.spent >= BUDGET || (self.is_enough)(&self.sighting.cause)
    }

    /// Keeps `case` if it has the symptom.
    fn try_case(&mut self, mut case: Case) -> Result<bool, Error> {
        if self.is_done() {
            return Ok(false);
        }
        let execution = self.kernels.run_one(&case, Detail::Brief)?;
        self.spent += 50 + cost(&case) + if execution.has_failure() { RESTART_COST } else { 0 };
        let Some(sighting) = execution.shows(&case, &self.sighting.cause) else { return Ok(false) };
        if let Symptom::Hang { .. } = sighting.cause.symptom {
            self.spent += HANG_COST;
        }
        // A step that brings in what a recorded cause needs may have swapped this fault for that one.
        if sighting.adds_to(&self.sighting) && (self.is_enough)(&sighting.cause) {
            return Ok(false);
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
            self.generators.restart();
        }
        self.generators.build(recipe).map_or(Ok(false), |case| self.try_case(case))
    }

    fn by_recipe(&mut self, recipe: Recipe) -> Result<(), Error> {
        self.descend(recipe, Generators::shrink, Self::try_recipe).map(drop)
    }

    /// After a success it goes on from the same place in the list, since the steps before it have just failed.
    fn descend<T>(
        &mut self,
        mut simplest: T,
        simpler: impl Fn(&Generators, &T) -> Vec<T>,
        serves: impl Fn(&mut Self, &T) -> Result<bool, Error>,
    ) -> Result<T, Error> {
        let mut from = 0;
        'smaller: while !self.is_done() {
            let mut variants: Vec<_> = simpler(self.generators, &simplest).into_iter().enumerate().collect();
            let turn = from.min(variants.len());
            variants.rotate_left(turn);
            for (place, variant) in variants {
                if serves(self, &variant)? {
                    (simplest, from) = (variant, place.saturating_sub(2));
                    continue 'smaller;
                }
            }
            break;
        }
        Ok(simplest)
    }

    /// Removes ever shorter stretches.
    fn by_removal<T: Clone>(
        &mut self,
        mut items: Vec<T>,
        case: impl Fn(Vec<T>) -> Option<Case>,
    ) -> Result<Vec<T>, Error> {
        let mut stretch = items.len();
        while stretch > 1 {
            stretch = stretch.div_ceil(2);
            let mut end = items.len();
            while end > 0 && !self.is_done() {
                let start = end.saturating_sub(stretch);
                let rest = [&items[..start], &items[end..]].concat();
                if case(rest.clone()).map_or(Ok(false), |case| self.try_case(case))? {
                    items = rest;
                }
                end = start;
            }
        }
        Ok(items)
    }

    /// Drops a block's transactions and makes the rest plain, whatever recipe or edits they came from.
    fn by_transactions(&mut self, mut case: BlockCase) -> Result<(), Error> {
        let simplifications: [fn(&mut BlockCase); 2] =
            [|case| case.check_proof_of_work = false, |case| case.network = Network::Regtest];
        for simplify in simplifications {
            let mut simpler = case.clone();
            simplify(&mut simpler);
            if simpler != case && self.try_case(Case::Block(simpler.clone()))? {
                case = simpler;
            }
        }
        let Ok(block) = Block::parse(&case.block[..], &mut Plain) else {
            let with = |bytes: Vec<u8>| Some(Case::Block(BlockCase { block: bytes.into(), ..case.clone() }));
            return self.by_removal(case.block.to_vec(), with).map(drop);
        };
        let holding = |transactions: Vec<Transaction>| {
            let merkle_root = merkle_root(transactions.iter().map(|tx| tx.txid().0));
            let block = Block::assemble(&Header { merkle_root, ..*block.header() }, &transactions).ok()?;
            Some(Case::Block(BlockCase { block: block.bytes().into(), ..case.clone() }))
        };
        let mut kept = self.by_removal(block.transactions().to_vec(), holding)?;
        let built = |recipe: &tx::Recipe| Transaction::parse(&recipe.encode()?, &mut Plain).ok();
        for at in 0..kept.len() {
            let Some(recipe) = tx::Recipe::of(kept[at].bytes()).filter(|_| !self.is_done()) else { continue };
            let serves = |shrinker: &mut Self, recipe: &tx::Recipe| {
                let case = built(recipe).and_then(|tx| holding([&kept[..at], &[tx], &kept[at + 1..]].concat()));
                case.map_or(Ok(false), |case| shrinker.try_case(case))
            };
            let simplest = self.descend(recipe, |_, recipe| tx::Transactions::default().shrink(recipe), serves)?;
            if let Some(tx) = built(&simplest) {
                kept[at] = tx;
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
        if alone { Ok(()) } else { self.by_removal(chain.steps.clone(), |steps| Some(with(steps))).map(drop) }
    }
}

/// The last step and its ancestors.
pub fn lineage(steps: &[Step]) -> Vec<Step> {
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
