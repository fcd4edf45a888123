//! A named check, the executed cases that bear on it, and the grade they earn.

use serde::{Deserialize, Serialize};

use crate::Status;
use crate::form::words;

/// How much executed evidence stands behind a check or a claim.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Grade {
    /// An accepted and a refused case one unit apart.
    Boundary,
    /// No number line, and the refusal is isolated.
    Flip,
    /// Other named checks refuse the same case.
    Masked,
    /// No executed evidence, a failed search included.
    #[default]
    Uncovered,
}

impl Grade {
    /// Strongest first.
    pub const ALL: [Grade; 4] = [Grade::Boundary, Grade::Flip, Grade::Masked, Grade::Uncovered];

    pub fn name(self) -> &'static str {
        match self {
            Grade::Boundary => "boundary",
            Grade::Flip => "flip",
            Grade::Masked => "masked",
            Grade::Uncovered => "uncovered",
        }
    }
}

/// A line of the audited source, counted from one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub file: String,
    pub line: usize,
    /// The source text that stands there.
    pub text: String,
}

/// The two executed values on either side of a numeric check.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Boundary {
    /// The tightest accepted value.
    pub accepted: i64,
    /// The loosest refused value.
    pub refused: i64,
    /// What was measured, such as `amount` or `stripped size`.
    pub quantity: String,
    /// Such as `sompi`, `DAA` or `bytes`; empty for a plain number.
    pub unit: String,
}

/// One case that a real engine executed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Case {
    /// What differs from the accepted baseline.
    pub changed: String,
    pub accepted: bool,
    /// The engine's reason, for a refused case.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refused_by: Option<String>,
}

/// A `require` in a covenant, or a rule of the Bitcoin model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub id: String,
    /// The entrypoint or rule family.
    pub group: String,
    /// The check's source text or sentence.
    pub says: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// The file that `line` is in, where the subject has several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    pub grade: Grade,
    /// It is proved that this check never refuses a call alone.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub redundant: bool,
    #[serde(flatten)]
    pub boundary: Option<Boundary>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub masked_by: Vec<String>,
    /// Why it is uncovered, or where the node is tighter than the script.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remark: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cases: Vec<Case>,
}

impl Check {
    /// Its grade, or `redundant`, which says more.
    pub fn label(&self) -> &'static str {
        if self.redundant { "redundant" } else { self.grade.name() }
    }

    /// Neither an executed case nor a proof says what it does.
    pub fn lacks_evidence(&self) -> bool {
        self.grade == Grade::Uncovered && !self.redundant
    }

    /// What there is to say beyond the grade, on one line.
    pub fn evidence(&self) -> Option<String> {
        let masked_by = (!self.masked_by.is_empty()).then(|| format!("also refused by {}", self.masked_by.join(", ")));
        let parts = [self.boundary.as_ref().map(words::boundary), masked_by, self.remark.clone()];
        parts.into_iter().flatten().reduce(|line, part| format!("{line}; {part}"))
    }
}

/// A sentence that the author asserts, held against the engine.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub says: String,
    pub entrypoint: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expression: Option<String>,
    pub grade: Grade,
    /// Absent for a claim that is words alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
    /// An executed case contradicts it; a finding shows which.
    pub violated: bool,
    #[serde(flatten)]
    pub boundary: Option<Boundary>,
    /// The ids of the checks that enforce it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub enforced_by: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remark: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cases: Vec<Case>,
}

impl Claim {
    /// Its status. A claim that an executed case contradicts is violated, whatever else is known.
    pub fn standing(&self) -> Option<Status> {
        if self.violated { Some(Status::Violated) } else { self.status }
    }

    /// Its status, or its grade if it has none.
    pub fn label(&self) -> &'static str {
        self.standing().map_or(self.grade.name(), Status::name)
    }
}

/// The faults that a run planted in order to show that it can fail.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SelfCheck {
    pub planted: usize,
    pub caught: usize,
    pub mutants: Vec<Mutant>,
}

impl FromIterator<Mutant> for SelfCheck {
    fn from_iter<I: IntoIterator<Item = Mutant>>(mutants: I) -> Self {
        let mutants: Vec<Mutant> = mutants.into_iter().collect();
        Self { planted: mutants.len(), caught: mutants.iter().filter(|mutant| mutant.caught).count(), mutants }
    }
}

/// One planted fault, and what noticed it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mutant {
    /// The id of the check that was changed.
    pub check: String,
    /// Such as `dropped` or `moved by one`.
    pub change: String,
    pub caught: bool,
    /// Whether the case that the check alone refuses got through.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub isolated_case_accepted: Option<bool>,
    /// The oracles that fired with no claim to help them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub oracles: Vec<String>,
    /// How many cases, and how long, a campaign took to notice.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cases: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seconds: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remark: Option<String>,
}
