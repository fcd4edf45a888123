//! Attacks that no specification mentions. Each oracle proposes sequences, and keeps those that the engine accepts.

mod counter;
mod double;
mod escape;
mod hunt;
mod inflation;
mod quantity;
mod repeat;
mod reset;
mod survey;
mod theft;
mod voucher;

use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use hunt::Hunt;
pub use hunt::{DEEPEST, has_free_rider};
pub use reset::LONGEST_TRAIL;
use survey::Survey;

use crate::chain::Plan;
use crate::context::Context;
use crate::deployment::Deployment;
use crate::world::{self, World};

const MUTANT_WORLDS: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Theft,
    Drain,
    Escape,
    DoubleSatisfaction,
    LimitReset,
    Inflation,
    AuthorityGrowth,
    ViolatedClaim,
    OverRefusal,
    PinnedValue,
}

impl Kind {
    /// The kinds that need no configuration, each with what it looks for.
    pub const UNAIDED: [(Self, &str); 6] = [
        (Self::Theft, "a stranger ends richer by an amount that grows with the balance"),
        (Self::Drain, "a stranger destroys such an amount, at once or by repeating a fee allowance"),
        (Self::Escape, "a signer diverts or burns such an amount, though the entrypoint restricts its outputs"),
        (Self::DoubleSatisfaction, "two instances in one transaction count the same output"),
        (Self::LimitReset, "the party that a counter limits gets round it three times while the clock stands still"),
        (Self::Inflation, "a quantity that the contract conserves grows within one covenant id"),
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Theft => "theft",
            Self::Drain => "drain",
            Self::Escape => "escape",
            Self::DoubleSatisfaction => "double-satisfaction",
            Self::LimitReset => "limit-reset",
            Self::Inflation => "inflation",
            Self::AuthorityGrowth => "authority-growth",
            Self::ViolatedClaim => "violated-claim",
            Self::OverRefusal => "over-refusal",
            Self::PinnedValue => "pinned-value",
        }
    }
}

/// A sequence that the engine and the node accept, and what is wrong with it.
#[derive(Clone)]
pub struct Attack {
    pub kind: Kind,
    /// The entrypoint to blame, then the others that the attacker calls.
    pub entries: Vec<usize>,
    pub line: usize,
    pub title: String,
    pub details: Vec<String>,
    pub deployment: Arc<Deployment>,
    pub plan: Plan,
    /// How many of its steps are honest.
    pub honest: usize,
    pub reachable: bool,
    /// The attacker is a key holder whom an honest call brought in, as anyone might have been.
    pub by_newcomer: bool,
}

/// What a search saw that is no attack.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Remark {
    /// The signer, or anyone, can leak this much a call, and can repeat that at once or not.
    Allowance {
        entry: usize,
        role: Option<Arc<str>>,
        most: i128,
        continues: bool,
    },
    Unrestricted {
        entry: usize,
        role: Arc<str>,
    },
    /// The contract guards its state, and never looks at an amount.
    ValueUnguarded {
        entry: usize,
        role: Arc<str>,
    },
    /// A designed way out that takes several calls.
    SlowExit {
        entry: usize,
        last: usize,
        role: Arc<str>,
    },
    ElapsedPeriods {
        entry: usize,
    },
    /// Each instance that it makes has this field's counter to itself.
    ChildCounter {
        entry: usize,
        field: usize,
    },
    /// One party alone could call it.
    Open {
        entry: usize,
    },
    /// A search ran out of steps.
    Cut {
        entry: usize,
    },
}

#[derive(Default)]
pub struct Haul {
    pub attacks: Vec<Attack>,
    pub remarks: BTreeSet<Remark>,
    /// The party could make a call that the search is about.
    called: bool,
    survey: Survey,
}

/// How much of the search to run.
#[derive(Clone, Copy)]
pub enum Scope<'s> {
    Whole,
    /// Only sequences that begin with this entrypoint, and only until one shows what `known` does not.
    Mutant {
        entry: usize,
        known: &'s Haul,
    },
}

impl Haul {
    fn merge(mut self, other: Self) -> Self {
        self.attacks.extend(other.attacks);
        self.remarks.extend(other.remarks);
        self
    }

    /// Keeps the plainest attack on each cause.
    fn distil(&mut self) {
        let mut attacks = std::mem::take(&mut self.attacks);
        attacks.sort_by_key(|attack| {
            (
                !attack.reachable,
                attack.kind >= Kind::LimitReset,
                attack.by_newcomer,
                (attack.plan.steps.len() - attack.honest).min(DEEPEST),
                attack.kind,
                attack.entries.len(),
                attack.plan.steps.len(),
            )
        });
        for attack in attacks {
            if !self.attacks.iter().any(|kept| kept.explains(&attack)) {
                self.attacks.push(attack);
            }
        }
        self.attacks.sort_by_key(|attack| (attack.kind, attack.entries[0]));
    }
}

impl Attack {
    /// Whether `other` goes through the entrypoint that this one blames, to a like end.
    fn explains(&self, other: &Self) -> bool {
        let touches =
            other.entries.contains(&self.entries[0]) || other.by_newcomer && self.entries.contains(&other.entries[0]);
        touches && (self.kind == other.kind || self.kind != Kind::Inflation && other.kind != Kind::Inflation)
    }
}

/// Whether an honest call brought this key in, so that the contract was not built with it.
fn is_newcomer(role: &str) -> bool {
    role.split_once('@').is_some_and(|(_, mark)| mark.starts_with(world::SALT))
}

/// The stranger, then each key holder.
pub fn parties(roles: &BTreeSet<Arc<str>>) -> Vec<Option<Arc<str>>> {
    [None].into_iter().chain(roles.iter().cloned().map(Some)).collect()
}

/// Runs every oracle for every party in every world.
pub fn search(context: &Context<'_>, worlds: &[World], roles: &BTreeSet<Arc<str>>, scope: Scope<'_>) -> Haul {
    let Some(first) = worlds.first() else { return Haul::default() };
    let survey = match scope {
        Scope::Whole => Survey::of(context, &first.deployment),
        Scope::Mutant { entry, known } => known.survey.after_change(context, &first.deployment, entry),
    };
    let parties = parties(roles);
    let cast = worlds
        .iter()
        .filter(|world| world.novel || matches!(scope, Scope::Whole))
        .flat_map(|world| parties.iter().map(move |role| (world, role)));
    let cast: Vec<_> =
        cast.filter(|(world, role)| role.is_none() || !world.is_pending() || !world.vouchers.is_empty()).collect();
    let in_world = |&(world, role): &(&World, &Option<Arc<str>>)| {
        let hunt = Hunt::new(context, world, role.clone(), &survey, scope);
        let openings = hunt.openings(!survey.conserved.is_empty());
        // A key that opens nothing here makes its holder a stranger, who has a search of his own.
        if role.is_some()
            && !openings.iter().any(|opening| {
                hunt.signs(&opening.at.walk, opening.frame()) || world.novel && opening.frame().signers.is_empty()
            })
        {
            return Haul::default();
        }
        match role {
            None => theft::search(&hunt, &openings),
            Some(_) => escape::search(&hunt, &openings, roles.iter().filter(|role| !is_newcomer(role)).count()),
        }
        voucher::search(&hunt, &openings);
        if world.novel {
            double::search(&hunt, &openings);
        }
        let mints = inflation::search(&hunt, &openings, &survey);
        hunt.sequences(&openings, &mut |first, at| {
            match role {
                None => theft::follow(&hunt, first, at),
                Some(_) => escape::follow(&hunt, &openings, first, at),
            }
            inflation::follow(&hunt, at, &survey, &mints);
        });
        openings
            .iter()
            .flat_map(|opening| opening.frame().entries())
            .for_each(|entry| hunt.remark(Remark::Open { entry }));
        if role.is_none() {
            theft::persist(&hunt, &openings);
        }
        let called = openings.iter().any(|opening| hunt.concerns(opening));
        drop(openings);
        Haul { called, ..hunt.haul() }
    };
    let counters = survey
        .counters
        .iter()
        .filter(|counter| !matches!(scope, Scope::Mutant { entry, .. } if !counter.risers.contains(&entry)));
    let limits: Vec<_> = counters.flat_map(|counter| parties.iter().map(move |role| (counter, role))).collect();
    let against =
        |&(counter, role): &(_, &Option<Arc<str>>)| reset::search(context, worlds, role, counter, &survey, scope);
    let mut haul = match scope {
        Scope::Whole => {
            let hauls: Vec<Haul> = limits.par_iter().map(against).chain(cast.par_iter().map(in_world)).collect();
            hauls.into_iter().fold(Haul::default(), Haul::merge)
        }
        Scope::Mutant { known, .. } => {
            // Each party tries the changed entrypoint in the first worlds where he can call it.
            let mut tried = std::collections::BTreeMap::<_, usize>::new();
            let hauls = cast.iter().filter_map(|actor| {
                let tries = tried.entry((actor.1, actor.0.is_pending())).or_default();
                let haul = (*tries < MUTANT_WORLDS).then(|| in_world(actor))?;
                *tries += usize::from(haul.called);
                Some(haul)
            });
            let mut hauls = hauls.chain(limits.iter().map(against));
            let found = hauls.find_map(|mut haul| {
                haul.attacks.retain(|attack| {
                    !known.attacks.iter().any(|known| known.kind <= attack.kind && known.explains(attack))
                });
                (!haul.attacks.is_empty()).then_some(haul)
            });
            found.unwrap_or_default()
        }
    };
    let forks = survey
        .counters
        .iter()
        .flat_map(|counter| counter.forks.iter().map(|&entry| Remark::ChildCounter { entry, field: counter.field }));
    haul.remarks.extend(forks);
    haul.distil();
    Haul { survey: survey.clone(), ..haul }
}
