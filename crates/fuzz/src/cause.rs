//! Tells differences apart by their cause. Findings store a cause, so its JSON form is stable.

use std::collections::BTreeSet;

use fathomline_cases::Target;
use fathomline_consensus::Rule;
use fathomline_probe::{Ending, Field, Salience, Trait};
use serde::{Deserialize, Serialize};

use crate::bench::{Side, Trial};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Cause {
    pub target: Target,
    pub symptom: Symptom,
    /// What the case exercises, where the symptom alone could have many causes.
    pub traits: BTreeSet<String>,
}

/// What stays the same while a case shrinks.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Symptom {
    Difference {
        field: Field,
        /// The two answers, if they are codes.
        subject: Option<i64>,
        reference: Option<i64>,
        /// The model's rule that refuses the case, if that says anything about the cause.
        rule: Option<String>,
    },
    Crash {
        side: Side,
        how: String,
        function: Option<String>,
    },
    Hang {
        side: Side,
        function: Option<String>,
    },
    Memory {
        side: Side,
    },
}

impl Symptom {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Difference { .. } => "difference",
            Self::Crash { .. } => "crash",
            Self::Hang { .. } => "hang",
            Self::Memory { .. } => "memory",
        }
    }

    /// The kernel that gave no answer.
    pub fn failed_side(&self) -> Option<Side> {
        match *self {
            Self::Difference { .. } => None,
            Self::Crash { side, .. } | Self::Hang { side, .. } | Self::Memory { side } => Some(side),
        }
    }

    /// Whether a busy machine or somebody's `kill` could have caused it, so that it counts only if it repeats.
    pub fn must_repeat(&self) -> bool {
        match self {
            Self::Difference { .. } => false,
            Self::Crash { how, .. } => {
                ["SIGKILL", "SIGTERM", "SIGINT", "SIGHUP"].iter().any(|name| how.ends_with(name))
            }
            Self::Hang { .. } | Self::Memory { .. } => true,
        }
    }
}

impl Cause {
    pub fn has_symptom_of(&self, other: &Self) -> bool {
        self.target == other.target && self.symptom == other.symptom
    }

    /// Whether `other` has this symptom, and all that this cause needs to show it.
    pub fn covers(&self, other: &Self) -> bool {
        self.has_symptom_of(other) && self.traits.is_subset(&other.traits)
    }
}

/// A cause, and the step at which it showed.
#[derive(Clone, Debug)]
pub struct Sighting {
    pub cause: Cause,
    pub step: usize,
}

impl Trial {
    pub fn sightings(&self, target: Target) -> Vec<Sighting> {
        let failures = Side::BOTH.into_iter().filter_map(|side| {
            let failure = self.outcome(side).as_ref().err()?;
            let function = failure.function.map(String::from);
            let symptom = match failure.ending {
                Ending::Hang => Symptom::Hang { side, function },
                Ending::OutOfMemory => Symptom::Memory { side },
                ending => Symptom::Crash { side, how: ending.to_string(), function },
            };
            Some((symptom, names(self.traits(failure.step).filter(|it| it.salience() > Salience::Commonplace)), failure.step))
        });
        let differences = self.comparison.differences.iter().map(|difference| {
            let (field, step) = (difference.field, difference.step);
            let is_verdict = matches!(field, Field::Parsed | Field::Valid | Field::Accepted);
            let is_reason = matches!(field, Field::Mode | Field::TxResult | Field::BlockResult);
            let rule = self
                .refusal(step)
                .map(|check| check.rule)
                .filter(|&rule| (is_verdict || is_reason) && is_telling(rule));
            let traits = if is_verdict && rule.is_none() { self.salient_traits(step) } else { BTreeSet::new() };
            let (subject, reference) = (difference.subject.code(), difference.reference.code());
            (Symptom::Difference { field, subject, reference, rule: rule.map(|rule| rule.id().into()) }, traits, step)
        });
        let sighting = |(symptom, traits, step)| Sighting { cause: Cause { target, symptom, traits }, step };
        failures.chain(differences).map(sighting).collect()
    }

    /// This trial's sighting of the same symptom.
    pub fn shows(&self, cause: &Cause) -> Option<Sighting> {
        self.sightings(cause.target).into_iter().find(|sighting| sighting.cause.has_symptom_of(cause))
    }

    fn traits(&self, step: usize) -> impl Iterator<Item = Trait> {
        self.model().and_then(|model| model.trace(step)).into_iter().flat_map(|trace| trace.traits())
    }

    fn salient_traits(&self, step: usize) -> BTreeSet<String> {
        let highest = self.traits(step).map(Trait::salience).max();
        names(self.traits(step).filter(|it| Some(it.salience()) == highest))
    }
}

fn names(traits: impl IntoIterator<Item = Trait>) -> BTreeSet<String> {
    traits.into_iter().map(|it| it.to_string()).collect()
}

/// A wrong result of any opcode ends in one of the others.
fn is_telling(rule: Rule) -> bool {
    use Rule::*;
    !matches!(rule, VerifyTrue | EqualVerifyTrue | NumEqualVerifyTrue | ScriptEndsTrue | P2shEndsTrue | WitnessEndsTrue)
}
