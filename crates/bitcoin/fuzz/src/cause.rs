//! Tells differences apart by their cause. Findings store a cause, so its JSON form is stable.

use std::collections::{BTreeMap, BTreeSet};

use fathomline_cases::{Case, Target};
use fathomline_consensus::{Family, Rule};
use fathomline_probe::{Ending, Field, Salience};
use serde::{Deserialize, Serialize};

use crate::features;
use crate::kernels::{Execution, Side};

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
    /// All the traits of the case, of which the cause holds only the most salient.
    involved: BTreeMap<String, Salience>,
}

impl Sighting {
    /// Whether its case has a telling trait that the other's lacks altogether.
    pub fn adds_to(&self, other: &Self) -> bool {
        self.involved.iter().any(|(name, it)| *it >= Salience::Telling && !other.involved.contains_key(name))
    }
}

impl Execution {
    pub fn sightings(&self, case: &Case) -> Vec<Sighting> {
        let failures = Side::BOTH.into_iter().filter_map(|side| {
            let failure = self.outcome(side).as_ref().err()?;
            let function = failure.function.map(String::from);
            let symptom = match failure.ending {
                Ending::Hang => Symptom::Hang { side, function },
                Ending::OutOfMemory => Symptom::Memory { side },
                ending => Symptom::Crash { side, how: ending.to_string(), function },
            };
            Some((symptom, Some(Salience::Telling), failure.step))
        });
        let differences = self.comparison.differences.iter().map(|difference| {
            let (field, step) = (difference.field, difference.step);
            let is_verdict = matches!(field, Field::Parsed | Field::Valid | Field::Accepted);
            let rule = self.refusal(step).map(|check| check.rule).filter(|&rule| bears_on(rule, field));
            let least = (is_verdict && rule.is_none()).then_some(Salience::Commonplace);
            let (subject, reference) = (difference.subject.code(), difference.reference.code());
            (Symptom::Difference { field, subject, reference, rule: rule.map(|rule| rule.id().into()) }, least, step)
        });
        // The cause takes the most salient traits that the case has, from `least` upwards.
        let sighting = |(symptom, least, step): (_, Option<Salience>, _)| {
            let model = self.model().and_then(|model| model.steps.get(step));
            let involved = least.map(|_| features::of(case, model)).unwrap_or_default();
            let highest = involved.values().copied().max().max(least);
            let traits =
                involved.iter().filter(|(_, it)| Some(**it) == highest).map(|(name, _)| name.clone()).collect();
            Sighting { cause: Cause { target: case.target(), symptom, traits }, step, involved }
        };
        failures.chain(differences).map(sighting).collect()
    }

    /// This execution's sighting of the same symptom.
    pub fn shows(&self, case: &Case, cause: &Cause) -> Option<Sighting> {
        self.sightings(case).into_iter().find(|sighting| sighting.cause.has_symptom_of(cause))
    }
}

/// Whether a refusal by `rule` says anything about the cause of a difference in `field`.
fn bears_on(rule: Rule, field: Field) -> bool {
    use Rule::*;
    match field {
        Field::Parsed => rule.family() == Family::Wire,
        // A wrong result of any opcode ends in one of these.
        Field::Valid | Field::Accepted => !matches!(
            rule,
            VerifyTrue | EqualVerifyTrue | NumEqualVerifyTrue | ScriptEndsTrue | P2shEndsTrue | WitnessEndsTrue
        ),
        Field::Mode | Field::TxResult | Field::BlockResult => true,
        _ => false,
    }
}
