//! How two kernels differ on a case. Findings store a symptom, so its JSON form is stable.

use fathomline_cases::Target;
use fathomline_consensus::{Family, Rule};
use fathomline_probe::{Ending, Field};
use serde::{Deserialize, Serialize};

use crate::execution::{Execution, Side};

/// The class of a subject that accepts what the reference refuses.
pub const ACCEPTS: &str = "accepts";
/// The class of the same verdict with another result code, tip or best header.
pub const STATE: &str = "state";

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

    /// Symptoms of one class may share a cause, whatever their targets.
    pub fn class(&self) -> String {
        match self {
            Self::Difference { subject: Some(0), .. } if self.is_verdict() => "refuses".into(),
            Self::Difference { .. } if self.is_verdict() => ACCEPTS.into(),
            Self::Difference { .. } if self.concerns_validation() => STATE.into(),
            Self::Difference { field, .. } => field.name().into(),
            Self::Crash { side, how, .. } => format!("the {side} {how}"),
            Self::Hang { side, .. } | Self::Memory { side } => format!("the {side}: {}", self.kind()),
        }
    }

    pub fn field(&self) -> Option<Field> {
        if let Self::Difference { field, .. } = self { Some(*field) } else { None }
    }

    pub fn is_verdict(&self) -> bool {
        matches!(self.field(), Some(Field::Parsed | Field::Valid | Field::Accepted))
    }

    /// Whether it follows from how a kernel validates, and not from a getter or a callback alone.
    pub fn concerns_validation(&self) -> bool {
        self.field().is_none_or(|field| (Field::Parsed..=Field::New).contains(&field) && field != Field::ScriptStatus)
    }

    /// Whether a case with `other` shows this fault as well or better. Another result code or callback may hide another verdict.
    fn is_shown_by(&self, other: &Self) -> bool {
        let may_hide_verdict = |field: Field| self.concerns_validation() || field.targets() == [Target::Chain];
        self == other || (other.is_verdict() && !self.is_verdict() && self.field().is_some_and(may_hide_verdict))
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

/// A symptom, and the step at which it showed.
#[derive(Clone, Debug)]
pub struct Divergence {
    pub symptom: Symptom,
    pub step: usize,
}

impl Execution {
    pub fn divergences(&self) -> Vec<Divergence> {
        let failures = Side::BOTH.into_iter().filter_map(|side| {
            let failure = self.outcome(side).as_ref().err()?;
            let function = failure.function.map(String::from);
            let symptom = match failure.ending {
                Ending::Hang => Symptom::Hang { side, function },
                Ending::OutOfMemory => Symptom::Memory { side },
                ending => Symptom::Crash { side, how: ending.to_string(), function },
            };
            Some(Divergence { symptom, step: failure.step })
        });
        let differences = self.comparison.differences.iter().map(|difference| {
            let (field, step) = (difference.field, difference.step);
            let rule = self.refusal(step).map(|check| check.rule).filter(|&rule| bears_on(rule, field));
            let (subject, reference) = (difference.subject.code(), difference.reference.code());
            let rule = rule.map(|rule| rule.id().into());
            Divergence { symptom: Symptom::Difference { field, subject, reference, rule }, step }
        });
        failures.chain(differences).collect()
    }

    /// Where this execution shows the same fault.
    pub fn shows(&self, symptom: &Symptom) -> Option<Divergence> {
        let shown = self.divergences().into_iter().filter(|it| symptom.is_shown_by(&it.symptom));
        shown.min_by_key(|it| !it.symptom.is_verdict())
    }
}

/// A wrong result of any opcode, or a wrong digest, ends in one of these.
pub fn is_catch_all(rule: Rule) -> bool {
    use Rule::*;
    matches!(rule, VerifyTrue | EqualVerifyTrue | NumEqualVerifyTrue | ScriptEndsTrue | P2shEndsTrue | WitnessEndsTrue)
        || matches!(rule, CheckSigVerifyTrue | CheckMultisigVerifyTrue | TaprootKeySignature | TapscriptSignature)
}

/// Whether a refusal by `rule` says anything about the cause of a difference in `field`.
fn bears_on(rule: Rule, field: Field) -> bool {
    match field {
        Field::Parsed => rule.family() == Family::Wire,
        Field::Valid | Field::Accepted => !is_catch_all(rule),
        Field::Mode | Field::TxResult | Field::BlockResult => true,
        _ => false,
    }
}
