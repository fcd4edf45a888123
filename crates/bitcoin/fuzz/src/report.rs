//! What a campaign established, and what it did not.

use std::fs;

use fathomline_cases::Target;
use fathomline_consensus::Rule;
use fathomline_evidence::form::words::{counted, grouped};
use fathomline_evidence::{Campaign, Fact, Finding, Instrument, Note, Report, Run, Subject, TargetTally};
use fathomline_probe::{Abilities, Field, KernelSpec, protocol};
use sha2::{Digest, Sha256};

use crate::options::Options;
use crate::reach::home;
use crate::severity::Severity;
use crate::tally::Tally;

const CORE: &str = "Bitcoin Core 31.99 (libbitcoinkernel-sys 0.4.1)";

pub fn report(
    options: &Options,
    run: &Run,
    tally: Tally,
    findings: Vec<Finding>,
    untested_chains: Vec<String>,
) -> Report {
    let cases = tally.executions();
    let failing = findings.iter().filter(|finding| finding.accepted.is_none()).count();
    let ran = |target: &Target| tally.targets[*target as usize].executions > 0;

    let mut incomplete: Vec<String> = tally.incomplete.iter().cloned().collect();
    let cut_short = options.fail_fast && failing > 0;
    for target in Target::ALL.into_iter().filter(|target| options.targets.contains(target) && !cut_short) {
        let what = if ran(&target) { "no verdict" } else { "nothing" };
        incomplete.extend((!tally.compared_verdict(target)).then(|| format!("the {target} target compared {what}")));
    }
    if options.targets.is_empty() && !cut_short && !Target::ALL.into_iter().any(|target| tally.compared_verdict(target))
    {
        incomplete.push(format!("the run compared {}", if cases == 0 { "nothing" } else { "no verdict" }));
    }
    if tally.regressions_left > 0 && !cut_short {
        incomplete
            .push(format!("the run ended with {} still to run", counted(tally.regressions_left, "regression case")));
    }
    let mut untested = untested(options, &tally);
    untested.extend(
        untested_chains
            .iter()
            .filter(|_| options.wants(Target::Chain))
            .map(|gap| format!("In the chain target, {gap}.")),
    );

    let wanted = Target::ALL.into_iter().filter(|target| options.wants(*target));
    let targets =
        wanted.map(|target| TargetTally { target: target.to_string(), ..tally.targets[target as usize].clone() });
    let rules = Rule::ALL.iter().filter(|rule| options.wants(home(**rule)));
    let campaign = Campaign {
        reference: options.reference.to_string(),
        targets: targets.collect(),
        reach: tally.reach.clone(),
        rules: rules.count(),
    };
    let mut subject = subject(&options.subject, &options.reference);
    let counts = [
        ("edges of the subject's own coverage", tally.edges.len() as u64),
        ("recipes from other jobs", tally.imported),
    ];
    let counts = counts.into_iter().filter(|(_, count)| *count > 0);
    subject.facts.extend(counts.map(|(name, count)| Fact { name: name.into(), value: grouped(count) }));
    Report {
        instrument: Instrument::Fuzz,
        subject,
        verdict: verdict(options, cases, &findings, incomplete.is_empty()),
        seed: run.seed,
        cases,
        seconds: run.started.elapsed().as_secs_f64(),
        findings,
        notes: notes(options, &tally),
        campaign: Some(campaign),
        incomplete,
        untested,
        ..Report::default()
    }
}

/// Names a kernel and the engine that it was held against.
pub fn subject(kernel: &KernelSpec, engine: &KernelSpec) -> Subject {
    let fingerprint = match kernel {
        KernelSpec::Library(path) => fs::read(path).ok().map(|bytes| hex::encode(Sha256::digest(bytes))),
        _ => kernel.is_built_in().then(|| concat!("built into fathomline ", env!("CARGO_PKG_VERSION")).into()),
    };
    Subject {
        name: kernel.to_string(),
        fingerprint: fingerprint.unwrap_or_default(),
        engine: if *engine == KernelSpec::Core { CORE.into() } else { engine.to_string() },
        ..Subject::default()
    }
}

fn verdict(options: &Options, cases: u64, findings: &[Finding], complete: bool) -> String {
    let (subject, reference, cases) = (&options.subject, &options.reference, counted(cases, "case"));
    let (failing, accepted): (Vec<&Finding>, Vec<_>) = findings.iter().partition(|finding| finding.accepted.is_none());
    let splits = failing.iter().filter(|finding| finding.severity.as_deref() == Some(Severity::Split.name())).count();
    let splits = if splits > 0 { format!(" {} can split the chain.", grouped(splits)) } else { String::new() };
    let noun = if options.fail_on == Severity::Interface { "known difference" } else { "known or lesser difference" };
    let apart =
        if accepted.is_empty() { String::new() } else { format!(", apart from {}", counted(accepted.len(), noun)) };
    let failing = failing.len();
    match failing {
        0 if complete => format!("{subject} and {reference} agree on {cases}{apart}."),
        0 => format!("The campaign is incomplete. It found nothing in {cases}{apart}."),
        _ => format!("{subject} against {reference}: {} in {cases}{apart}.{splits}", counted(failing, "finding")),
    }
}

fn notes(options: &Options, tally: &Tally) -> Vec<Note> {
    let mut notes: Vec<_> = tally.notes.iter().cloned().collect();
    if let Some((file, cause)) = tally.damaged.first_key_value() {
        let (count, first) = (tally.damaged.len(), format!("{}: {cause}", file.display()));
        notes.push((
            "damaged-corpus",
            format!("{} of the corpus could not be read, and stayed as found; first {first}", counted(count, "file")),
        ));
    }
    if tally.unexamined > 0 {
        let cases = counted(tally.unexamined, "further case");
        notes
            .push(("unexamined", format!("{cases} resembled a finding and went unshrunk; they may have other causes")));
    }
    for (kernel, able) in kernels(options, tally) {
        notes.extend(able.adapted.iter().map(|name| {
            ("signature", format!("{kernel} has {name} under an earlier signature, and was called in that way"))
        }));
    }
    if options.subject == options.reference {
        notes.push((
            "same-kernel",
            "the subject is also the reference, so only crashes and unsteady answers can show".into(),
        ));
    }
    notes.into_iter().map(|(kind, title)| Note { kind: kind.into(), title, place: None }).collect()
}

fn kernels<'a>(options: &'a Options, tally: &'a Tally) -> impl Iterator<Item = (&'a KernelSpec, &'a Abilities)> {
    [&options.subject, &options.reference].into_iter().zip(&tally.abilities)
}

fn untested(options: &Options, tally: &Tally) -> Vec<String> {
    let ran = |target: Target| tally.targets[target as usize].executions > 0;
    let mut untested = Vec::new();
    for target in Target::ALL {
        let unable = kernels(options, tally).find(|(_, able)| !able.targets.contains(&target));
        match unable {
            _ if ran(target) => untested.extend(untested_within(target, tally)),
            _ if !options.wants(target) => untested.push(format!("The {target} target: it was not selected.")),
            Some((kernel, _)) => untested.push(format!("The {target} target: {kernel} does not offer it.")),
            None => untested.push(format!("The {target} target: it compared nothing.")),
        }
    }
    for (kernel, able) in kernels(options, tally) {
        if !able.missing.is_empty() {
            untested.push(format!(
                "{} that {kernel} lacks: {}.",
                counted(able.missing.len(), "function"),
                able.missing.join(", ")
            ));
        }
        untested.extend(
            able.changed.iter().map(|name| format!("The function {name}: {kernel} has it under another signature.")),
        );
    }
    if tally.unjudged_flags != 0 {
        untested
            .push(format!("These script flags: {}.", protocol::flag_names(tally.unjudged_flags).replace(',', ", ")));
    }
    let within_reach = |rule: &&Rule| ran(home(**rule));
    let unreached = Rule::ALL.iter().filter(within_reach).filter(|rule| !tally.rules.contains(rule));
    let unreached: Vec<_> = unreached.map(|rule| rule.id()).collect();
    if !unreached.is_empty() {
        untested.push(format!(
            "{} that refused no compared case: {}.",
            counted(unreached.len(), "rule"),
            unreached.join(", ")
        ));
    }
    if ran(Target::Script) && [&options.subject, &options.reference].iter().all(|kernel| kernel.is_built_in()) {
        untested.push("Curve arithmetic: the model and Core both use libsecp256k1.".into());
    }
    if kernels(options, tally).any(|(kernel, _)| matches!(kernel, KernelSpec::Node(_))) {
        untested.push("On a node: its mempool and peers, headers alone, orphans, and the public networks.".into());
    } else if ran(Target::Chain) {
        untested.push("Reopening a data folder, importing block files, interrupting and logging.".into());
    }
    untested
}

fn untested_within(target: Target, tally: &Tally) -> Vec<String> {
    let skipped = |field: &&Field| {
        field.targets().contains(&target) && tally.compared[target as usize] >> **field as u32 & 1 == 0
    };
    let fields: Vec<_> = Field::ALL.iter().filter(skipped).map(|field| field.name()).collect();
    let abstained = tally.abstained[target as usize];
    let lines = [
        (!fields.is_empty()).then(|| format!("In the {target} target, these answers: {}.", fields.join(", "))),
        (abstained > 0).then(|| {
            format!("In the {target} target, the verdict on {}: a kernel gave none.", counted(abstained, "case"))
        }),
    ];
    lines.into_iter().flatten().collect()
}
