//! Turns what was run into the evidence model.

mod notes;
mod subject;
mod untested;

use fathomline_evidence::form::words::counted;
use fathomline_evidence::{Finding, Mutant, Note, Oracle, Report, Tally};

pub use notes::notes;
pub use subject::{chosen, parameters, subject};
pub use untested::untested;

use crate::config::Config;
use crate::context::Context;
use crate::demonstration::Demonstration;
use crate::describe;
use crate::examine::Examination;
use crate::oracle::{Attack, Kind};

/// Such as "a, b and c".
pub fn list(items: impl Iterator<Item = String>) -> String {
    let mut items: Vec<String> = items.collect();
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} and {last}", items.join(", ")),
        last => last.unwrap_or_default(),
    }
}

/// A finding, with the sentence of the claim that it is about.
pub struct Found {
    pub finding: Finding,
    pub claim: Option<String>,
}

pub fn findings(context: &Context<'_>, examination: &Examination) -> Vec<Found> {
    let (text, name) = (context.contract.text, context.contract.name());
    let finding = |attack: &Attack| Finding {
        kind: attack.kind.name().to_owned(),
        title: attack.title.clone(),
        group: context.program().entries[attack.entries[0]].name.clone(),
        place: Some(text.place(attack.line)),
        details: attack.details.clone(),
        transactions: describe::drawings(&attack.deployment, name, &attack.plan, attack.honest),
        demonstration: serde_json::to_value(Demonstration::of(text, attack))
            .expect("a demonstration has only string keys"),
        ..Finding::default()
    };
    let attacks = examination
        .haul
        .attacks
        .iter()
        .filter(|attack| attack.reachable)
        .chain(&examination.declared)
        .map(|attack| (attack, None));
    let claims =
        examination.claims.iter().filter_map(|claim| Some((claim.attack.as_ref()?, Some(claim.report.says.clone()))));
    attacks.chain(claims).map(|(attack, claim)| Found { finding: finding(attack), claim }).collect()
}

/// Gives each accepted finding its reason, and a note for each acceptance that matches nothing.
pub fn accept(config: &Config, found: &mut [Found]) -> Vec<Note> {
    let stale = config.file.accepted.iter().filter(|accepted| {
        let matches = |found: &&mut Found| {
            let same_claim = accepted.claim.as_ref().map(|claim| claim.get_ref()) == found.claim.as_ref();
            found.finding.kind == accepted.kind.get_ref().name()
                && found.finding.group == *accepted.entrypoint.get_ref()
                && same_claim
        };
        found
            .iter_mut()
            .filter(matches)
            .map(|found| found.finding.accepted = Some(accepted.reason.get_ref().clone()))
            .count()
            == 0
    });
    let note = |accepted: &crate::config::Accepted| Note {
        kind: "stale-acceptance".to_owned(),
        title: format!(
            "the accepted {} in `{}` is stale: it was not found",
            accepted.kind.get_ref().name(),
            accepted.entrypoint
        ),
        place: Some(config.text.place(config.text.body[..accepted.kind.span().start].matches('\n').count() + 1)),
    };
    stale.map(note).collect()
}

pub fn oracles(config: &Config, findings: &[Finding], mutants: &[Mutant]) -> Vec<Oracle> {
    let declared = (!config.file.authority.is_empty())
        .then_some((Kind::AuthorityGrowth, "a call leaves a role able to do more than before, less what it paid"));
    let each = Kind::UNAIDED.into_iter().chain(declared).map(|(kind, looks_for)| Oracle {
        kind: kind.name().to_owned(),
        looks_for: looks_for.to_owned(),
        findings: findings.iter().filter(|finding| finding.kind == kind.name()).count(),
        fired_in_self_check: mutants
            .iter()
            .filter(|mutant| mutant.oracles.iter().any(|fired| fired == kind.name()))
            .count(),
    });
    each.collect()
}

/// `chosen` is how many parameters the audit chose.
pub fn verdict(report: &Report, chosen: usize) -> String {
    let (accepted, open): (Vec<&Finding>, _) = report.findings.iter().partition(|finding| finding.accepted.is_some());
    let mut kinds: Vec<&str> = open.iter().map(|finding| &finding.kind[..]).collect();
    kinds.dedup();
    let outcome = match (open.len(), accepted.len(), report.incomplete.is_empty()) {
        (0, _, false) => "could not finish, and found no fault".to_owned(),
        (0, 0, true) => "found no fault".to_owned(),
        (0, accepted, true) => format!("found no fault beyond the {accepted} accepted"),
        (open, ..) => format!("found {} ({})", counted(open, "fault"), kinds.join(", ")),
    };
    let uncovered = |tally: Tally, noun| format!("{} of {}", tally.uncovered, counted(tally.total(), noun));
    let claims = (!report.claims.is_empty()).then(|| uncovered(report.claim_tally(), "claim"));
    let uncovered = list([uncovered(report.check_tally(), "check")].into_iter().chain(claims));
    let parameters =
        if chosen > 0 { format!(" under {} that the tool chose", counted(chosen, "parameter")) } else { String::new() };
    format!("The audit {outcome}{parameters}, with {uncovered} uncovered.")
}
