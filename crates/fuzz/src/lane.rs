//! One target within one job: where its next cases come from.

use std::collections::VecDeque;
use std::path::PathBuf;

use fathomline_cases::{Case, Target};

use crate::books::Recipe;

/// A target is given up when this much work in a row has compared nothing.
const FRUITLESS_COST: u64 = 2_000_000;
/// A peer's recipes beyond this many are dropped, so that a slow job's memory stays flat.
const LONGEST_QUEUE: usize = 20_000;

pub struct Lane {
    pub target: Target,
    pub regressions: VecDeque<(String, Case)>,
    /// The corpus of earlier runs.
    pub stored: VecDeque<PathBuf>,
    pub received: VecDeque<Recipe>,
    /// In microseconds, measured or estimated.
    pub spent: u64,
    pub batch: usize,
    fruitless: u64,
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

impl Lane {
    pub fn new(target: Target, regressions: VecDeque<(String, Case)>, stored: VecDeque<PathBuf>) -> Self {
        Self { target, regressions, stored, received: VecDeque::new(), spent: 0, batch: 1, fruitless: 0 }
    }

    /// The lane with the least of this goes next. Scripts and chains hold most of the rules, and get most of the time.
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
