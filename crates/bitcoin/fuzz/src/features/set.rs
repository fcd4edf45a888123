//! Named features, each with how much it says about a cause.

use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    /// Generated cases have it anyway, such as the opcodes that check a result.
    Incidental,
    /// A limit that plain cases sit on.
    UsualLimit,
    /// Many unrelated faults need it, such as a signature or a second input.
    Shape,
    Operation,
    Quirk,
    /// A rule that is broken, or met at its very limit.
    Rule,
    /// It points at a place in the kernel: its own reason, or one answer of the interface.
    Location,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Features(BTreeMap<String, Tier>);

impl Features {
    pub fn add(&mut self, name: impl Into<String>, tier: Tier) {
        let known = self.0.entry(name.into()).or_insert(tier);
        *known = tier.max(*known);
    }

    pub fn add_if(&mut self, holds: bool, name: &str, tier: Tier) {
        if holds && self.0.get(name).is_none_or(|known| *known < tier) {
            self.add(name, tier);
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn retain(&mut self, keep: impl Fn(&str, Tier) -> bool) {
        self.0.retain(|name, tier| keep(name, *tier));
    }

    pub fn highest(&self) -> Tier {
        self.0.values().copied().max().unwrap_or(Tier::Incidental)
    }

    /// The names of this tier and above.
    pub fn at_least(&self, least: Tier) -> BTreeSet<&str> {
        self.0.iter().filter(|(_, tier)| **tier >= least).map(|(name, _)| name.as_str()).collect()
    }

    pub fn top(&self) -> BTreeSet<&str> {
        self.at_least(self.highest())
    }

    pub fn is_subset(&self, other: &Self) -> bool {
        self.0.keys().all(|name| other.has(name))
    }
}
