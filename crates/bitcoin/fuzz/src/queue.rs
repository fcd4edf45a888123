//! One target within one job: where its next cases come from.

use std::collections::VecDeque;
use std::path::PathBuf;

use fathomline_cases::{Case, Target};

use crate::generators::Recipe;

/// A target is given up when this much work in a row has compared nothing.
const FRUITLESS_COST: u64 = 2_000_000;
/// A peer's recipes beyond this many are dropped, so that a slow job's memory stays flat.
const LONGEST_QUEUE: usize = 20_000;

pub struct Queue {
    pub target: Target,
    pub regressions: VecDeque<(String, Case)>,
    /// What is still to be run of the corpus of earlier runs.
    pub stored: Vec<PathBuf>,
    took_stored: bool,
    pub received: VecDeque<Recipe>,
    /// In microseconds, measured or estimated.
    pub spent: u64,
    pub batch: usize,
    fruitless: u64,
}

/// What a batch is filled from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Supply {
    Regressions,
    Stored,
    /// New cases of which none is kept. Until the whole corpus has run, what they reach may only seem new.
    Passing,
    Fresh,
}

pub enum Origin {
    Regression(String),
    Stored,
    Received,
    Made,
}

/// Where a case came from.
pub struct Source {
    pub origin: Origin,
    pub recipe: Option<Recipe>,
}

impl Queue {
    pub fn new(target: Target, regressions: VecDeque<(String, Case)>, stored: Vec<PathBuf>) -> Self {
        Self {
            target,
            regressions,
            stored,
            took_stored: false,
            received: VecDeque::new(),
            spent: 0,
            batch: 1,
            fruitless: 0,
        }
    }

    /// The queue with the least of this goes next. Scripts and chains hold most of the rules, and get most of the time.
    pub fn turn(&self) -> u64 {
        match self.target {
            Target::Tx | Target::Block => 4 * self.spent,
            Target::Script | Target::Chain => self.spent,
        }
    }

    /// Each case of a chain depends on how the last one ended.
    pub fn largest_batch(&self) -> usize {
        if self.target == Target::Chain { 1 } else { 128 }
    }

    /// Regression cases come first. After them the stored corpus takes every second turn.
    pub fn next_supply(&mut self) -> Supply {
        if !self.regressions.is_empty() {
            return Supply::Regressions;
        }
        self.took_stored = !self.took_stored;
        match (self.stored.is_empty(), self.took_stored) {
            (true, _) => Supply::Fresh,
            (false, true) => Supply::Stored,
            (false, false) => Supply::Passing,
        }
    }

    pub fn has_more(&self, supply: Supply) -> bool {
        match supply {
            Supply::Regressions => !self.regressions.is_empty(),
            Supply::Stored => !self.stored.is_empty(),
            Supply::Passing | Supply::Fresh => true,
        }
    }

    pub fn receive(&mut self, recipe: Recipe) {
        if self.received.len() < LONGEST_QUEUE {
            self.received.push_back(recipe);
        }
    }

    pub fn note_result(&mut self, compared: bool, cost: u64) {
        // One long case, such as a chain of real headers, is not enough to give up on.
        self.fruitless = if compared { 0 } else { self.fruitless + cost.clamp(1000, FRUITLESS_COST / 100) };
    }

    pub fn is_fruitless(&self) -> bool {
        self.fruitless >= FRUITLESS_COST
    }
}
