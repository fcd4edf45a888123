//! Puts a difference or a failure into words, with all that is needed to run it again.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use fathomline_cases::{Step, Target};
use fathomline_evidence::Finding;
use fathomline_evidence::form::words::grouped;
use fathomline_probe::{Difference, Field, KernelSpec, Limits, Value};

use crate::cause::Cause;
use crate::demonstration::{Demonstration, StoredCause, VERSION, Variant};
use crate::describe::describe;
use crate::example::Example;
use crate::execution::{Execution, Side};
use crate::features::Tier;
use crate::kernels::Kernels;
use crate::rank::Ranking;
use crate::severity::Severity;
use crate::symptom::{Divergence, Symptom};

/// Longer answers are cut around the first place where they differ.
const SHOWN_CHARACTERS: usize = 72;
/// The cases in one finding, which as hex must stay within the size of a file that can be loaded.
const MOST_STORED_BYTES: usize = 24 << 20;
const SHOWN_VARIANTS: usize = 8;

/// One way in which a fault shows. A finding is made of one or more.
#[derive(Clone)]
pub struct Entry {
    pub cause: Cause,
    /// `None` until a demonstration has been tried.
    pub severity: Option<Severity>,
    /// Whether the cause is that of a shrunk case.
    pub is_shrunk: bool,
    pub details: Vec<String>,
    title: String,
    demonstration: Demonstration,
    replay_arguments: Vec<String>,
}

/// The options that name the kernels which a finding may not start by itself.
pub fn replay_arguments(subject: &KernelSpec, reference: &KernelSpec) -> Vec<String> {
    let outside = Side::BOTH.into_iter().zip([subject, reference]).filter(|(_, spec)| !spec.is_built_in());
    outside.flat_map(|(side, spec)| [format!("--{side}"), spec.to_string()]).collect()
}

impl Entry {
    pub fn new(kernels: &Kernels, limits: &Limits, example: &Example, execution: &Execution, cause: Cause) -> Self {
        let [subject, reference] = Side::BOTH.map(|side| kernels.worker(side).spec());
        let (case, symptom) = (example.up_to_divergence(), &example.divergence.symptom);
        let failure = symptom.failed_side().and_then(|side| execution.outcome(side).as_ref().err());
        Self {
            cause,
            severity: None,
            is_shrunk: false,
            details: [answers(kernels, execution, &example.divergence), describe(&case)].concat(),
            title: title(kernels, limits, case.target(), symptom),
            replay_arguments: replay_arguments(subject, reference),
            demonstration: Demonstration {
                version: VERSION,
                subject: subject.to_string(),
                reference: reference.to_string(),
                cause: StoredCause { target: case.target(), symptom: symptom.clone(), traits: BTreeSet::new() },
                case,
                needs: None,
                chain: None,
                variants: Vec::new(),
                seconds: limits.time.as_secs_f64(),
                memory: limits.memory,
                output: failure.map(|failure| failure.output.clone()).unwrap_or_default(),
            },
        }
    }

    pub fn ranked(mut self, ranking: Ranking) -> Self {
        self.details.splice(..0, ranking.details);
        let room = MOST_STORED_BYTES.saturating_sub(self.demonstration.case.size());
        self.demonstration.chain =
            ranking.chain.filter(|chain| chain.steps.iter().map(Step::size).sum::<usize>() <= room);
        Self { severity: Some(ranking.severity), ..self }
    }

    pub fn title(&self) -> &str {
        &self.title
    }

    /// The least is the best example of a fault: the most severe, a verdict, and then the smallest.
    pub fn preference(&self) -> impl Ord + use<> {
        let Demonstration { cause, case, .. } = &self.demonstration;
        (Reverse(self.severity), cause.symptom.field().is_some() && !cause.symptom.is_verdict(), case.size())
    }

    /// Whether both are likely to be sides of one fault. Crashes are if they end one function in one way.
    pub fn is_related_to(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|entry| &entry.demonstration.cause.symptom);
        let is_same_crash = matches!(ours, Symptom::Crash { function: Some(_), .. }) && ours == theirs;
        is_same_crash || self.cause.is_related_to(&other.cause)
    }

    fn needs(&self) -> Option<BTreeSet<String>> {
        self.is_shrunk.then(|| self.cause.needs.at_least(Tier::Incidental).into_iter().map(String::from).collect())
    }

    fn involves(&self) -> Option<String> {
        let least = if self.is_shrunk { Tier::UsualLimit } else { Tier::Operation };
        let names = self.cause.needs.at_least(least.min(self.cause.needs.highest()));
        let telling = names.into_iter().filter(|name| Some(*name) != self.cause.reason()).collect::<Vec<_>>();
        (!telling.is_empty()).then(|| telling.join(", "))
    }

    /// The finding that this entry leads.
    pub fn finding(&self, others: &[&Self]) -> Finding {
        let (mut demonstration, mut details) = (self.demonstration.clone(), self.details.clone());
        demonstration.needs = self.needs();
        demonstration.cause.traits = self.cause.needs.top().into_iter().map(String::from).collect();
        details.extend(self.involves().map(|names| format!("involves: {names}")));
        details.extend(self.severity.is_none().then(|| "the run ended before its severity was shown".into()));
        let mut size = demonstration.case.size()
            + demonstration.chain.iter().flat_map(|it| &it.steps).map(Step::size).sum::<usize>();
        for (number, other) in others.iter().enumerate() {
            let Demonstration { cause, case, .. } = &other.demonstration;
            let reason = other.cause.reason().map(|reason| format!(", with {reason}")).unwrap_or_default();
            let involves = other.involves().map(|names| format!("; involves {names}")).unwrap_or_default();
            details.extend((number < SHOWN_VARIANTS).then(|| format!("also: {}{reason}{involves}", other.title)));
            size += case.size();
            if size <= MOST_STORED_BYTES {
                demonstration.variants.push(Variant {
                    symptom: cause.symptom.clone(),
                    case: case.clone(),
                    needs: other.needs(),
                });
            }
        }
        let unshown = others.len().saturating_sub(SHOWN_VARIANTS);
        details.extend((unshown > 0).then(|| format!("and {unshown} more such cases, which the finding's file holds")));
        Finding {
            kind: demonstration.cause.symptom.kind().into(),
            title: self.title.clone(),
            severity: self.severity.map(|severity| severity.name().into()),
            group: demonstration.cause.target.to_string(),
            details,
            transactions: crate::drawing::transactions(&demonstration.case),
            replay_arguments: self.replay_arguments.clone(),
            demonstration: serde_json::to_value(demonstration).expect("a demonstration is plain data"),
            ..Finding::default()
        }
    }
}

fn title(kernels: &Kernels, limits: &Limits, target: Target, symptom: &Symptom) -> String {
    let name = |side| format!("the {side} ({})", kernels.worker(side).spec());
    let within = |function: &Option<String>| function.as_ref().map(|name| format!(" in {name}")).unwrap_or_default();
    let noun = ["a transaction", "a spend", "a block", "a block or header"][target as usize];
    match symptom {
        Symptom::Difference {
            field: field @ (Field::Parsed | Field::Valid | Field::Accepted),
            subject,
            reference,
            rule,
        } if matches!((subject, reference), (Some(0), Some(1)) | (Some(1), Some(0))) => {
            let (yes, no) = if *field == Field::Parsed { ("parses", "cannot parse") } else { ("accepts", "refuses") };
            let (ours, theirs) = if *subject == Some(1) { (yes, no) } else { (no, yes) };
            let rule = rule.as_ref().map(|rule| format!(" ({rule})")).unwrap_or_default();
            format!("the subject {ours} {noun} that the reference {theirs}{rule}")
        }
        Symptom::Difference { field, .. } => format!("the kernels differ on {}", field.says()),
        Symptom::Crash { side, how, function } => format!("{} {how}{}", name(*side), within(function)),
        Symptom::Hang { side, function } => {
            format!("{} hangs{}, with no answer after {} s", name(*side), within(function), limits.time.as_secs_f64())
        }
        Symptom::Memory { side } => format!("{} takes more than {} MiB of memory", name(*side), grouped(limits.memory)),
    }
}

/// Each kernel's answer, and the model's rule.
pub fn answers(kernels: &Kernels, execution: &Execution, divergence: &Divergence) -> Vec<String> {
    let step = divergence.step;
    let difference = match divergence.symptom {
        Symptom::Difference { field, .. } => execution.comparison.differences.iter().find(|it| it.field == field),
        _ => None,
    };
    let answer = |side| match (execution.outcome(side), difference) {
        (Err(failure), _) => failure.ending.to_string(),
        (Ok(_), Some(difference)) => shown(difference, side),
        (Ok(seen), None) => verdict(seen.steps.get(step).and_then(|answers| answers.accepted())).into(),
    };
    let mut lines = Side::BOTH.map(|side| format!("{side} {}: {}", kernels.worker(side).spec(), answer(side))).to_vec();
    lines.extend(execution.reason(step).map(|(side, reason)| format!("the {side}'s reason: {reason}")));
    let model = execution.model().and_then(|model| model.steps.get(step)).and_then(|answers| answers.accepted());
    lines.extend(match execution.refusal(step) {
        Some(check) => Some(format!("the model's rule: {check}")),
        None => (model == Some(true)).then(|| "no rule of the model refuses it".into()),
    });
    lines
}

pub fn verdict(accepted: Option<bool>) -> &'static str {
    accepted.map_or("no verdict", |accepted| if accepted { "accepted" } else { "refused" })
}

fn shown(difference: &Difference, side: Side) -> String {
    let Difference { field, subject, reference, .. } = difference;
    match if side == Side::Subject { (subject, reference) } else { (reference, subject) } {
        (Value::Code(code), _) => field.word(*code).map_or(code.to_string(), String::from),
        (Value::Text(text), _) if text.is_empty() => "none".into(),
        (Value::Text(text), Value::Text(other)) if text.len() > SHOWN_CHARACTERS => {
            let same = text.bytes().zip(other.bytes()).take_while(|(ours, theirs)| ours == theirs).count();
            let start = same.saturating_sub(SHOWN_CHARACTERS / 2) & !1;
            let end = text.len().min(start + SHOWN_CHARACTERS);
            let dots = |cut| if cut { "…" } else { "" };
            format!("{}{}{}", dots(start > 0), &text[start..end], dots(end < text.len()))
        }
        (Value::Text(text), _) => text.clone(),
        (Value::Digest(digest), _) => format!("an answer whose digest is {digest:016x}"),
    }
}
