//! Puts a difference or a failure into words, with all that is needed to run it again.

use fathomline_cases::{Case, Step};
use fathomline_consensus::{Plain, Transaction};
use fathomline_evidence::Finding;
use fathomline_evidence::form::words::{counted, grouped};
use fathomline_probe::{Difference, Field, KernelSpec, Limits, Value, protocol};
use serde::{Deserialize, Serialize};

use crate::cause::{Cause, Sighting, Symptom};
use crate::kernels::{Execution, Kernels, Side};

const VERSION: u32 = 1;
/// Longer answers are cut around the first place where they differ.
const SHOWN_CHARACTERS: usize = 72;
const SHOWN_BYTES: usize = 200;

/// The part of a saved finding that replay reads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Demonstration {
    pub version: u32,
    pub subject: String,
    pub reference: String,
    pub cause: Cause,
    pub case: Case,
    /// The limits that a hang or an excess of memory broke.
    pub seconds: f64,
    pub memory: u64,
    /// The end of what a failing kernel printed.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub output: String,
}

impl Demonstration {
    pub fn of(finding: &Finding) -> Result<Self, String> {
        let saved = match finding.demonstration.get("version").and_then(|version| version.as_u64()) {
            Some(version) if version > VERSION.into() => Err(format!(
                "its case is of format version {version}, and this release reads {VERSION}; upgrade Fathomline"
            )),
            _ => {
                Self::deserialize(&finding.demonstration).map_err(|cause| format!("it holds no readable case: {cause}"))
            }
        }?;
        let sound = Limits::SECONDS.contains(&saved.seconds) && saved.memory >= Limits::LEAST_MEMORY;
        sound.then_some(saved).ok_or("its limit of time or of memory is one that no run can have".into())
    }
}

/// The options that name the kernels which a finding may not start by itself.
pub fn replay_arguments(subject: &KernelSpec, reference: &KernelSpec) -> Vec<String> {
    let outside = Side::BOTH.into_iter().zip([subject, reference]).filter(|(_, spec)| !spec.is_built_in());
    outside.flat_map(|(side, spec)| [format!("--{side}"), spec.to_string()]).collect()
}

pub fn finding(kernels: &Kernels, limits: &Limits, case: &Case, execution: &Execution, sighting: &Sighting) -> Finding {
    let [subject, reference] = Side::BOTH.map(|side| kernels.worker(side).spec());
    let cause = &sighting.cause;
    let failure = cause.symptom.failed_side().and_then(|side| execution.outcome(side).as_ref().err());
    let demonstration = Demonstration {
        version: VERSION,
        subject: subject.to_string(),
        reference: reference.to_string(),
        cause: cause.clone(),
        case: case.clone(),
        seconds: limits.time.as_secs_f64(),
        memory: limits.memory,
        output: failure.map(|failure| failure.output.clone()).unwrap_or_default(),
    };
    let mut details = answers(kernels, execution, sighting);
    if !cause.traits.is_empty() {
        details.push(format!("involves: {}", cause.traits.iter().cloned().collect::<Vec<_>>().join(", ")));
    }
    details.extend(describe(case));
    Finding {
        kind: cause.symptom.kind().into(),
        title: title(kernels, limits, cause),
        group: cause.target.to_string(),
        details,
        transactions: crate::drawing::transactions(case),
        replay_arguments: replay_arguments(subject, reference),
        demonstration: serde_json::to_value(demonstration).expect("a demonstration is plain data"),
        ..Finding::default()
    }
}

fn title(kernels: &Kernels, limits: &Limits, cause: &Cause) -> String {
    let name = |side| format!("the {side} ({})", kernels.worker(side).spec());
    let within = |function: &Option<String>| function.as_ref().map(|name| format!(" in {name}")).unwrap_or_default();
    let noun = ["a transaction", "a spend", "a block", "a block or header"][cause.target as usize];
    match &cause.symptom {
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
pub fn answers(kernels: &Kernels, execution: &Execution, sighting: &Sighting) -> Vec<String> {
    let step = sighting.step;
    let difference = match sighting.cause.symptom {
        Symptom::Difference { field, .. } => execution.comparison.differences.iter().find(|it| it.field == field),
        _ => None,
    };
    let answer = |side| match (execution.outcome(side), difference) {
        (Err(failure), _) => failure.ending.to_string(),
        (Ok(_), Some(difference)) => shown(difference, side),
        (Ok(seen), None) => verdict(seen.steps.get(step).and_then(|answers| answers.accepted())).into(),
    };
    let mut lines = Side::BOTH.map(|side| format!("{side} {}: {}", kernels.worker(side).spec(), answer(side))).to_vec();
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

fn bytes(bytes: &[u8]) -> String {
    let dots = if bytes.len() > SHOWN_BYTES { "…" } else { "" };
    format!("({}) {}{dots}", counted(bytes.len(), "byte"), hex::encode(&bytes[..bytes.len().min(SHOWN_BYTES)]))
}

fn describe(case: &Case) -> Vec<String> {
    match case {
        Case::Tx(tx) => vec![format!("transaction {}", bytes(tx))],
        Case::Script(case) => {
            let flags = Some(protocol::flag_names(case.flags)).filter(|names| !names.is_empty());
            let mut lines = vec![format!("input {}, with flags {}", case.input, flags.as_deref().unwrap_or("NONE"))];
            let index = case.input as usize;
            lines.extend(case.spent.get(index).map(|spent| format!("output script {}", bytes(&spent.script))));
            let tx = Transaction::parse(&case.tx, &mut Plain).ok();
            if let Some(input) = tx.as_ref().and_then(|tx| tx.inputs().nth(index)) {
                lines.extend((!input.script.is_empty()).then(|| format!("input script {}", bytes(&input.script))));
                let items = input.witness.items().enumerate().skip(input.witness.len().saturating_sub(4));
                lines.extend(items.map(|(at, item)| format!("witness item {at} {}", bytes(item))));
            }
            lines
        }
        Case::Block(case) => {
            let checks = |checked| if checked { "checked" } else { "unchecked" };
            let (work, root) = (checks(case.check_proof_of_work), checks(case.check_merkle_root));
            let setting = format!("on {:?}, proof of work {work}, merkle root {root}", case.network);
            vec![setting.to_lowercase(), format!("block {}", bytes(&case.block))]
        }
        Case::Chain(chain) => {
            let network = format!("{:?}", chain.start.clone().unwrap_or_default()).to_lowercase();
            let last = chain.steps.last().map(|step| match step {
                Step::Block(block) => format!("block {}", bytes(block)),
                Step::Header(header) => format!("header {}", bytes(header)),
                Step::HeaderAheadOfClock(ahead) => format!("a header {} ahead of the clock", counted(ahead, "second")),
            });
            [format!("at step {} from the genesis block of {network}", chain.steps.len())]
                .into_iter()
                .chain(last)
                .collect()
        }
    }
}

#[cfg(test)]
mod tests {
    use fathomline_evidence::SavedFinding;
    use fathomline_probe::{Detail, Probe};
    use proptest::prelude::*;
    use proptest::sample::{Index, select};
    use proptest::test_runner::RngSeed;

    use super::*;

    /// One for each target, as the first release stored them.
    const STORED: [&str; 4] = [
        include_str!("../tests/findings/tx.json"),
        include_str!("../tests/findings/script.json"),
        include_str!("../tests/findings/block.json"),
        include_str!("../tests/findings/chain.json"),
    ];

    fn read(bytes: &[u8]) -> Option<Demonstration> {
        Demonstration::of(&SavedFinding::decode(bytes).ok()?.finding).ok()
    }

    #[test]
    fn findings_of_the_first_format_still_open() {
        assert_eq!(STORED.map(|text| read(text.as_bytes()).unwrap().case.target()), fathomline_cases::Target::ALL);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_damaged_finding_is_refused_or_its_case_runs(
            text in select(&STORED[..]), place: Index, cut in 0..3usize, damage in "[0-9a-f]{0,2}|[-*\",:{}\\[\\] ]|99999999999"
        ) {
            let mut bytes = text.as_bytes().to_vec();
            let at = place.index(bytes.len() - cut);
            bytes.splice(at..at + cut, damage.bytes());
            if let Some(saved) = read(&bytes) {
                let mut model = Probe::open(&KernelSpec::Model, &std::env::temp_dir()).unwrap();
                prop_assert!(model.observe(&saved.case, Detail::Full).is_ok() && !describe(&saved.case).is_empty());
            }
        }
    }
}
