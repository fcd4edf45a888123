//! Makes a case smaller while it keeps its symptom.

use fathomline_cases::{BlockCase, Case, ChainCase, Network, Precomputed, ScriptCase, Target};
use fathomline_consensus::block::merkle_root;
use fathomline_consensus::{Block, Flags, Header, Plain, Transaction};
use fathomline_probe::{Detail, Error, Field};
use fathomline_recipes::chain::delivery::lineage;
use fathomline_recipes::chain::{ChainRecipe, ReusedChain};
use fathomline_recipes::mining::Minable;
use fathomline_recipes::{Generator, tx};

use crate::cause::{Cause, Setting};
use crate::example::Example;
use crate::execution::{Execution, Side};
use crate::features::Tier;
use crate::generators::{Generators, Recipe, cost};
use crate::kernels::Kernels;
use crate::symptom::{Divergence, Symptom};

/// In the microseconds of [`cost`].
const BUDGET: u64 = 2_000_000;
const RESTART_COST: u64 = 15_000;
const NODE_RESTART_COST: u64 = 100_000;
const HANG_COST: u64 = 250_000;

pub struct Shrinker<'a> {
    pub kernels: &'a mut Kernels,
    pub generators: &'a mut Generators,
    pub setting: Setting,
    /// Whether a finding clearly stands for this cause, so that there is no need to go on.
    pub is_on_record: &'a dyn Fn(&Cause) -> bool,
    pub is_late: &'a dyn Fn() -> bool,
    /// The smallest so far, and all that it involves.
    pub example: Example,
    pub cause: Cause,
    pub spent: u64,
}

impl Shrinker<'_> {
    pub fn shrink(&mut self) -> Result<(), Error> {
        self.isolate_script()?;
        self.isolate_transaction()?;
        match self.example.recipe.clone() {
            Some(Recipe::Chain(recipe)) => self.by_episode(*recipe)?,
            Some(recipe) => {
                // A case that can be mined can show a split, so shrinking keeps to those once it has one.
                self.try_mined()?;
                self.by_recipe(self.example.recipe.clone().unwrap_or(recipe))?;
                self.try_mined()?;
            }
            None => {}
        }
        match self.example.case.clone() {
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
        self.spent >= BUDGET || (self.is_late)() || (self.is_on_record)(&self.cause)
    }

    fn run(&mut self, case: &Case) -> Result<Execution, Error> {
        let execution = self.kernels.run_one(case, Detail::Brief)?;
        let starts = execution.has_failure() || matches!(case, Case::Chain(ChainCase { start: Some(_), .. }));
        let restart_cost = if self.kernels.has_node() { NODE_RESTART_COST } else { RESTART_COST };
        let hangs = execution.divergences().iter().any(|it| matches!(it.symptom, Symptom::Hang { .. }));
        self.spent += 50 + cost(case) + u64::from(starts) * restart_cost + u64::from(hangs) * HANG_COST;
        Ok(execution)
    }

    /// Keeps `case` if it has the symptom.
    fn try_case(&mut self, case: Case) -> Result<bool, Error> {
        if self.is_done() {
            return Ok(false);
        }
        let execution = self.run(&case)?;
        let Some(divergence) = execution.shows(&self.example.divergence.symptom) else { return Ok(false) };
        let cause = Cause::of(&case, &execution, &divergence, self.setting);
        // A step that brings in what a recorded cause needs may have swapped this fault for that one.
        let adds = cause.needs.at_least(Tier::Operation).iter().any(|name| !self.cause.needs.has(name));
        if adds && cause.class == self.cause.class && cause.reason().is_none() && (self.is_on_record)(&cause) {
            return Ok(false);
        }
        (self.example.case, self.example.divergence, self.cause) = (case, divergence, cause);
        Ok(true)
    }

    fn is_mined(&self) -> bool {
        matches!(&self.example.case, Case::Script(case) if case.funding.is_some())
    }

    fn try_recipe(&mut self, recipe: &Recipe) -> Result<bool, Error> {
        let case = match recipe {
            _ if self.is_done() => None,
            Recipe::Chain(recipe) => self.generators.chain.build_alone(recipe).map(Case::Chain),
            _ if self.is_mined() => self.generators.build_minable(recipe).filter(|case| Minable::of(case).is_some()),
            _ => self.generators.build(recipe),
        };
        self.try_built(case, recipe)
    }

    fn try_built(&mut self, case: Option<Case>, recipe: &Recipe) -> Result<bool, Error> {
        let serves = case.map_or(Ok(false), |case| self.try_case(case))?;
        if serves {
            self.example.recipe = Some(recipe.clone());
        }
        Ok(serves)
    }

    /// Tries a spend on real coins, under today's flags and then under its own.
    fn try_mined(&mut self) -> Result<(), Error> {
        let Some(Recipe::Script(spend)) = self.example.recipe.clone().filter(|_| !self.is_mined()) else {
            return Ok(());
        };
        for recipe in [Box::new(spend.under(Flags::ALL)), spend].map(Recipe::Script) {
            let case = self.generators.build_minable(&recipe).filter(|case| Minable::of(case).is_some());
            if self.try_built(case, &recipe)? {
                break;
            }
        }
        Ok(())
    }

    /// A fault in a script shows in any block that holds the script, and is one finding.
    fn isolate_script(&mut self) -> Result<(), Error> {
        let spends = match &self.example.recipe {
            Some(Recipe::Chain(recipe)) => recipe.spends(),
            Some(Recipe::Block(recipe)) => recipe.spends(),
            _ => Vec::new(),
        };
        let (symptom, is_signet) =
            (self.example.divergence.symptom.clone(), self.example.case.target() == Target::Block);
        let is_same = |Divergence { symptom: other, .. }: &Divergence| match (&symptom, other) {
            (Symptom::Difference { rule: ours, .. }, Symptom::Difference { rule: theirs, .. }) => {
                let rules_match = ours == theirs || is_signet || !symptom.is_verdict();
                other.is_verdict() && rules_match && (symptom.class() == other.class() || !symptom.is_verdict())
            }
            _ => symptom.class() == other.class(),
        };
        if !self.setting.takes_scripts || !symptom.concerns_validation() {
            return Ok(());
        }
        for recipe in spends.into_iter().map(Box::new).map(Recipe::Script) {
            let Some(case) = self.generators.build(&recipe) else { continue };
            let execution = self.run(&case)?;
            if let Some(divergence) = execution.divergences().into_iter().find(is_same) {
                self.cause = Cause::of(&case, &execution, &divergence, self.setting);
                self.example = Example { case, recipe: Some(recipe), divergence };
                break;
            }
        }
        Ok(())
    }

    /// A fault in parsing a transaction needs no script.
    fn isolate_transaction(&mut self) -> Result<(), Error> {
        if let Case::Script(spend) = &self.example.case
            && self.example.divergence.symptom.field() == Some(Field::Parsed)
            && self.kernels.both_take(Target::Tx)
            && self.try_case(Case::Tx(spend.tx.clone()))?
        {
            self.example.recipe = None;
        }
        Ok(())
    }

    fn by_recipe(&mut self, recipe: Recipe) -> Result<(), Error> {
        self.descend(recipe, Generators::shrink, Self::try_recipe).map(drop)
    }

    /// Searches on one reused chain, and keeps the result only if a new chain shows the same.
    fn by_episode(&mut self, recipe: ChainRecipe) -> Result<(), Error> {
        let height = self.example.height();
        let (whole, mut chain) = (|recipe: ChainRecipe| Recipe::Chain(Box::new(recipe)), None);
        if self.try_on(&mut chain, &recipe)? && self.try_on(&mut chain, &recipe)? {
            let simpler = |generators: &Generators, recipe: &ChainRecipe| generators.chain.shrink(recipe);
            let simplest = self.descend(recipe.clone(), simpler, |shrinker, it| shrinker.try_on(&mut chain, it))?;
            self.spent = self.spent.min(BUDGET / 2);
            if self.try_recipe(&whole(simplest.clone()))? || self.try_recipe(&whole(simplest.at_height(height)))? {
                return Ok(());
            }
        }
        // The fault depends on the height, or on what the chain has been through.
        for recipe in [recipe.clone(), recipe.at_height(height)].map(whole) {
            if self.try_recipe(&recipe)? {
                return self.by_recipe(recipe);
            }
        }
        Ok(())
    }

    fn try_on(&mut self, chain: &mut Option<ReusedChain>, recipe: &ChainRecipe) -> Result<bool, Error> {
        let reused = chain.get_or_insert_with(|| ReusedChain::new(self.generators.chain.support));
        let Some(case) = reused.play(recipe).filter(|_| !self.is_done()) else { return Ok(false) };
        let steps = case.steps.len();
        let execution = self.run(&Case::Chain(case))?;
        if !execution.keeps_chain(steps) {
            let undo = reused.undo();
            let last = undo.steps.len().saturating_sub(1);
            let undone = self.run(&Case::Chain(undo))?;
            let [ours, theirs] = Side::BOTH.map(|side| undone.answers(side, last).and_then(|it| it.get(Field::Tip)));
            chain.take_if(|_| ours.is_none() || ours != theirs);
        }
        Ok(execution.shows(&self.example.divergence.symptom).is_some())
    }

    /// After a success it goes on from the same place in the list, since the steps before it have just failed.
    fn descend<T>(
        &mut self,
        mut simplest: T,
        simpler: impl Fn(&Generators, &T) -> Vec<T>,
        mut serves: impl FnMut(&mut Self, &T) -> Result<bool, Error>,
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

    /// Adds the flags that the fault does not need to be absent.
    fn by_flags(&mut self, mut case: ScriptCase) -> Result<(), Error> {
        let whole = ScriptCase { precomputed: Precomputed::default(), ..case.clone() };
        if whole != case && self.try_case(Case::Script(whole.clone()))? {
            case = whole;
        }
        for (_, flag) in Flags::NAMED {
            let more = ScriptCase { flags: case.flags | flag.0, ..case.clone() };
            if more != case
                && self.generators.flag_sets.has(Flags(more.flags))
                && self.try_case(Case::Script(more.clone()))?
            {
                case = more;
            }
        }
        Ok(())
    }

    /// Drops the side branches.
    fn by_steps(&mut self, chain: ChainCase) -> Result<(), Error> {
        let (shown, later) = chain.steps.split_at((self.example.divergence.step + 1).min(chain.steps.len()));
        let lineage = lineage(shown);
        if lineage.len() == shown.len() {
            return Ok(());
        }
        // Branches that stay count as needed, so this is tried even when the budget is spent.
        self.spent = self.spent.min(BUDGET - 1);
        let with =
            |steps: Vec<_>| Case::Chain(ChainCase { start: chain.start.clone(), steps: [&steps, later].concat() });
        self.try_case(with(lineage)).map(drop)
    }
}
