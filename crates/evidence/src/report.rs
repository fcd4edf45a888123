//! The one evidence model behind every form of report.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::form::words;
use crate::{Check, Claim, Finding, Group, Note, Power, Property, SelfCheck, Status, System, Tally};

/// The version of `report.json`.
pub const SCHEMA: u32 = 1;

/// What a run amounts to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Clean,
    Findings,
    Incomplete,
}

impl Outcome {
    /// A finding stands even if the run was cut short; only a complete run is clean.
    pub fn of(found: bool, complete: bool) -> Self {
        match (found, complete) {
            (true, _) => Outcome::Findings,
            (false, true) => Outcome::Clean,
            (false, false) => Outcome::Incomplete,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Outcome::Clean => "clean",
            Outcome::Findings => "findings",
            Outcome::Incomplete => "incomplete",
        }
    }
}

/// The command that made a report.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Instrument {
    #[default]
    Audit,
    Fuzz,
    Rules,
}

impl Instrument {
    /// What this instrument groups its checks and findings by.
    pub fn group_noun(self) -> &'static str {
        match self {
            Instrument::Audit => "entrypoint",
            Instrument::Fuzz => "target",
            Instrument::Rules => "family",
        }
    }
}

/// Everything that one run established. Its outcome is derived, so that no instrument can declare itself clean.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// Where it lies in the output folder, if it is one of several. It comes first, for a later run to find.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subfolder: Option<String>,
    pub instrument: Instrument,
    pub subject: Subject,
    /// One sentence.
    pub verdict: String,
    pub seed: u64,
    /// What the real engines executed.
    pub cases: u64,
    pub seconds: f64,
    pub findings: Vec<Finding>,
    pub notes: Vec<Note>,
    pub entrypoints: Vec<Entrypoint>,
    pub checks: Vec<Check>,
    pub claims: Vec<Claim>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub properties: Vec<Property>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub powers: Vec<Power>,
    /// What every proof takes for granted, a sentence each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub assumptions: Vec<String>,
    /// What the audit inferred and proved of every reachable state, an expression each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub invariants: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub system: Option<System>,
    pub oracles: Vec<Oracle>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub self_check: Option<SelfCheck>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shapes: Vec<Shape>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub campaign: Option<Campaign>,
    /// Why the run could not do its job, a sentence each. [`Report::undone`] adds the undecided questions.
    pub incomplete: Vec<String>,
    pub untested: Vec<String>,
    /// The command line that repeats the run. Publishing fills it in.
    #[serde(default)]
    pub command: String,
    /// The saved findings in its folder that other runs made. Saving the findings fills it in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_findings: Vec<String>,
    /// The output folder. Saving the findings fills it in.
    #[serde(skip)]
    pub folder: PathBuf,
}

impl Report {
    pub fn outcome(&self) -> Outcome {
        Outcome::of(self.findings.iter().any(|finding| finding.accepted.is_none()), self.undone().is_empty())
    }

    /// The status of every claim and property.
    pub fn statuses(&self) -> impl Iterator<Item = Status> + '_ {
        let claims = self.claims.iter().filter_map(Claim::standing);
        claims.chain(self.properties.iter().map(|property| property.status))
    }

    /// Such as `Audit of vault.sil`.
    pub fn heading(&self) -> String {
        let name = &self.subject.name;
        match (self.instrument, &self.campaign) {
            (Instrument::Audit, _) => format!("Audit of {name}"),
            (Instrument::Rules, _) => format!("Consensus rules of {name}"),
            (Instrument::Fuzz, Some(campaign)) => format!("Campaign: {name} against {}", campaign.reference),
            (Instrument::Fuzz, None) => format!("Campaign: {name}"),
        }
    }

    /// The checks by entrypoint or rule family.
    pub fn groups(&self) -> Vec<Group<'_>> {
        Group::all(self.entrypoints.iter().map(|entry| entry.name.as_str()), &self.checks)
    }

    /// The source file that holds a check.
    pub fn file_of<'a>(&'a self, check: &'a Check) -> &'a str {
        check.file.as_deref().unwrap_or(self.first_file())
    }

    /// The file that stands for the whole subject, whose name may be a folder's.
    pub fn first_file(&self) -> &str {
        self.subject.sources.first().map_or(&self.subject.name, |source| &source.file)
    }

    pub fn check_tally(&self) -> Tally {
        self.checks.iter().map(|check| check.grade).collect()
    }

    pub fn claim_tally(&self) -> Tally {
        self.claims.iter().map(|claim| claim.grade).collect()
    }

    /// What to type, in the folder where the run started, to see one of its findings again, if it was saved.
    pub fn replay_command(&self, finding: &Finding) -> Option<String> {
        if finding.replay.is_empty() {
            return None;
        }
        let file = self.folder.join(&finding.replay).display().to_string();
        let file = if file.starts_with('-') { format!("./{file}") } else { file };
        let arguments = finding.replay_arguments.iter().map(String::as_str);
        Some(words::shell_command(["fathomline", "replay", &file].into_iter().chain(arguments)))
    }
}

/// What was examined, and by which engine.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subject {
    /// The contract's path or the kernel's name.
    pub name: String,
    /// A hash of the bytecode or the library.
    pub fingerprint: String,
    /// The engine that gave the verdicts, with its version.
    pub engine: String,
    /// Parameters, addresses and the like.
    pub facts: Vec<Fact>,
    /// The contracts' texts, for a page that shows grades in their margins.
    #[serde(skip)]
    pub sources: Vec<Source>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Source {
    /// Spelt as in every [`Place`](crate::Place) and check that points into it.
    pub file: String,
    pub text: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fact {
    pub name: String,
    pub value: String,
}

/// A way to spend a covenant.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entrypoint {
    pub name: String,
    /// The engine and the node's rules accepted an honest call.
    pub baseline: bool,
    /// The check or node rule that stood in the way of a baseline.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blocked_by: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node: Option<NodeView>,
}

impl Entrypoint {
    fn obstacle(&self) -> String {
        match &self.blocked_by {
            Some(cause) => format!("{} is blocked by {cause}", self.name),
            None => format!("{} has no baseline", self.name),
        }
    }
}

/// What a node would do with an entrypoint's baseline.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct NodeView {
    pub mined: bool,
    pub relayed: bool,
    /// Mass, compute budget and fee.
    pub facts: Vec<Fact>,
    /// Why it would not be mined or relayed.
    pub obstacles: Vec<String>,
}

/// A search that reads no specification.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Oracle {
    pub kind: String,
    pub looks_for: String,
    pub findings: usize,
    /// How many planted faults made it fire.
    pub fired_in_self_check: usize,
}

/// The same contract under a named set of parameters.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Shape {
    pub name: String,
    pub parameters: Vec<Fact>,
    pub expected_blocked: bool,
    pub entrypoints: Vec<Entrypoint>,
    pub checks: Vec<Check>,
}

impl Shape {
    /// Whether it works, or what blocks it.
    pub fn summary(&self) -> String {
        let blocked = self.entrypoints.iter().filter(|entry| !entry.baseline).map(Entrypoint::obstacle);
        let blocked: Vec<String> = blocked.collect();
        match (blocked.is_empty(), self.expected_blocked) {
            (true, false) => "every entrypoint has a baseline".into(),
            (true, true) => "every entrypoint has a baseline, though it was expected to be blocked".into(),
            (false, false) => blocked.join("; "),
            (false, true) => format!("as expected, {}", blocked.join("; ")),
        }
    }
}

/// The tallies of a fuzzing run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Campaign {
    pub reference: String,
    pub targets: Vec<TargetTally>,
    /// Rules reached over time.
    pub reach: Vec<Reach>,
    pub rules: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TargetTally {
    pub target: String,
    pub executions: u64,
    pub parsed: u64,
    pub valid: u64,
    pub regression_cases: u64,
    pub corpus: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reach {
    pub seconds: f64,
    pub rules: usize,
}
