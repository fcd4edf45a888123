//! One target within one job: where its next cases come from.

use std::collections::VecDeque;
use std::path::PathBuf;

use fathomline_cases::Target;

use crate::generators::Recipe;

/// A target is given up when this much work in a row has compared nothing.
const FRUITLESS_COST: u64 = 2_000_000;
/// A peer's recipes beyond this many are dropped, so that a slow job's memory stays flat.
const LONGEST_QUEUE: usize = 20_000;
/// For so many microseconds scripts get as much time as chains, whose far fewer scenarios are soon through once.
const SCRIPTS_HEAD_START: u64 = 400_000;

pub struct Queue {
    pub target: Target,
    /// What is still to be run of the corpus of earlier runs.
    pub stored: Vec<PathBuf>,
    took_stored: bool,
    took_regressions: bool,
    pub has_made_cases: bool,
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
    Regression(&'static str),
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
    pub fn new(target: Target, stored: Vec<PathBuf>) -> Self {
        Self {
            target,
            stored,
            took_stored: false,
            took_regressions: false,
            has_made_cases: false,
            received: VecDeque::new(),
            spent: 0,
            batch: 1,
            fruitless: 0,
        }
    }

    /// The queue with the least of this goes next. Scripts and chains hold most of the rules, and a case of a chain
    /// costs the most.
    pub fn turn(&self) -> u64 {
        match self.target {
            Target::Tx | Target::Block => 8 * self.spent,
            Target::Script => self.spent + self.spent.saturating_sub(SCRIPTS_HEAD_START),
            Target::Chain => self.spent,
        }
    }

    /// Each case of a chain depends on how the last one ended. A node gets the valid cases of a batch in one block.
    pub fn largest_batch(&self, has_node: bool) -> usize {
        match self.target {
            Target::Chain => 1,
            _ if has_node => 512,
            _ => 128,
        }
    }

    /// Regression cases come first, but a slow kernel gets new ones in between. Then the stored corpus takes every
    /// second turn.
    pub fn next_supply(&mut self, has_regressions: bool, is_slow: bool) -> Supply {
        self.took_regressions = has_regressions && !(is_slow && (self.took_regressions || !self.has_made_cases));
        if self.took_regressions {
            return Supply::Regressions;
        }
        self.has_made_cases = true;
        self.took_stored = !self.took_stored;
        match (self.stored.is_empty(), self.took_stored) {
            (true, _) => Supply::Fresh,
            (false, true) => Supply::Stored,
            (false, false) => Supply::Passing,
        }
    }

    pub fn has_begun(&self) -> bool {
        self.spent > 0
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
