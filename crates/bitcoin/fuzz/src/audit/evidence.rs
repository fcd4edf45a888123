//! The best cases so far for one rule, and the grade that they would earn.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use fathomline_cases::{Case, ChainCase, Target};
use fathomline_consensus::{Check, Measure, Rule};
use fathomline_evidence::Grade;

use super::record::{self, Record};
use crate::generators::Recipe;
use fathomline_recipes::chain::delivery::lineage;

/// A rule whose limit varies from case to case waits for a match at this many limits.
const MOST_LIMITS: usize = 256;
/// What each step before the last adds to a chain case's size, so that a case with no chain is preferred.
const STEP_SIZE: usize = 20_000;

/// A case that the model has judged.
#[derive(Clone)]
pub enum Sample {
    Whole(Rc<Case>, Option<Rc<Recipe>>),
    /// So many steps of a chain that is still growing.
    Prefix(Rc<RefCell<ChainCase>>, usize),
}

impl Sample {
    fn size(&self) -> usize {
        match self {
            Self::Whole(case, _) => match &**case {
                Case::Chain(chain) => chain.steps.len() * STEP_SIZE + case.size(),
                _ => case.size(),
            },
            Self::Prefix(chain, steps) => steps * STEP_SIZE + chain.borrow().steps[steps - 1].size(),
        }
    }

    pub fn recipe(&self) -> Option<&Recipe> {
        if let Self::Whole(_, recipe) = self { recipe.as_deref() } else { None }
    }

    pub fn target(&self) -> Target {
        if let Self::Whole(case, _) = self { case.target() } else { Target::Chain }
    }

    /// The case on its own, and without the side branches of its chain if it `shows` the same without them.
    pub fn standalone(&self, shows: impl Fn(&Record) -> bool) -> Rc<Case> {
        let (chain, steps) = match self {
            Self::Whole(case, _) => return Rc::clone(case),
            Self::Prefix(chain, steps) => (chain.borrow(), *steps),
        };
        let with = |steps| Case::Chain(ChainCase { start: chain.start.clone(), steps });
        let pruned = with(lineage(&chain.steps[..steps]));
        Rc::new(if record::examine(&pruned).is_some_and(|record| shows(&record)) {
            pruned
        } else {
            with(chain.steps[..steps].to_vec())
        })
    }
}

/// A case, and what one rule's check found in it.
#[derive(Clone)]
pub struct Shown {
    pub sample: Sample,
    pub check: Check,
    /// The other rules that it breaks.
    pub also_broken: Vec<Rule>,
}

#[derive(Default)]
pub struct Evidence {
    /// By target, since a baseline belongs beside a refusal of its own kind.
    accepted: BTreeMap<Target, Shown>,
    refused: Option<Shown>,
    /// By limit: the last value accepted, and the first that this rule alone refuses.
    at_limit: BTreeMap<(Target, i64), Shown>,
    past_limit: BTreeMap<(Target, i64), Shown>,
}

pub fn value_and_limit(check: &Check) -> Option<(i64, i64)> {
    match check.measure {
        Measure::Holds(_) => None,
        Measure::AtMost { value, limit } | Measure::AtLeast { value, limit } => Some((value, limit)),
    }
}

impl Shown {
    fn beats(&self, other: &Self) -> bool {
        (self.also_broken.len(), self.sample.size()) < (other.also_broken.len(), other.sample.size())
    }

    fn limit_at(&self, slack: i64) -> Option<(Target, i64)> {
        let (_, limit) = value_and_limit(&self.check).filter(|_| self.check.slack() == Some(slack))?;
        Some((self.sample.target(), limit))
    }

    fn offer_to<K: Ord>(&self, best: &mut BTreeMap<K, Self>, key: K) {
        if best.get(&key).is_none_or(|known| self.beats(known)) {
            best.insert(key, self.clone());
        }
    }
}

impl Evidence {
    pub fn add_accepted(&mut self, shown: &Shown) {
        shown.offer_to(&mut self.accepted, shown.sample.target());
        if let Some(limit) = shown.limit_at(0)
            && (self.at_limit.len() < MOST_LIMITS || self.past_limit.contains_key(&limit))
        {
            shown.offer_to(&mut self.at_limit, limit);
        }
    }

    pub fn add_refused(&mut self, shown: Shown) {
        if let Some(limit) = shown.limit_at(-1).filter(|_| shown.also_broken.is_empty())
            && (self.past_limit.len() < MOST_LIMITS || self.at_limit.contains_key(&limit))
        {
            shown.offer_to(&mut self.past_limit, limit);
        }
        if self.refused.as_ref().is_none_or(|known| shown.beats(known)) {
            self.refused = Some(shown);
        }
    }

    fn boundary(&self) -> Option<(&Shown, &Shown)> {
        let pairs = self.past_limit.iter().filter_map(|(limit, refused)| Some((self.at_limit.get(limit)?, refused)));
        pairs.min_by_key(|(accepted, refused)| accepted.sample.size() + refused.sample.size())
    }

    /// The grade, a refused case, and an accepted one that met this rule. Some rules are checked only where they fail.
    pub fn best(&self) -> Option<(Grade, Option<&Shown>, &Shown)> {
        if let Some((accepted, refused)) = self.boundary() {
            return Some((Grade::Boundary, Some(accepted), refused));
        }
        let refused = self.refused.as_ref()?;
        let grade = if refused.also_broken.is_empty() { Grade::Flip } else { Grade::Masked };
        Some((grade, self.accepted.get(&refused.sample.target()), refused))
    }

    pub fn grade(&self) -> Grade {
        self.best().map_or(Grade::Uncovered, |(grade, ..)| grade)
    }

    pub fn is_complete(&self, rule: Rule) -> bool {
        self.grade() == if rule.is_numeric() { Grade::Boundary } else { Grade::Flip }
    }
}
