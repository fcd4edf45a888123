//! From an examination to the evidence that every form of report shows.

mod limits;
mod notes;
mod subject;

use std::sync::atomic::Ordering;

use fathomline_contract::Result;
use fathomline_evidence::form::words::counted;
use fathomline_evidence::{Check, Entrypoint, Grade, Instrument, Note, Oracle, Outcome, Property, Report, Status};
use fathomline_smt::Solver;
pub use limits::step_bounds;
pub use notes::notes;
pub use subject::parameters;

use crate::config::Config;
use crate::describe::list;
use crate::examine::Examination;
use crate::finding::Kind;
use crate::system::{Basis, Sources, System};

const NEEDS_PROOF: &str = "it verifies a zero-knowledge proof, and the audit cannot tell who can make one";

const UNREACHED: &str = "no history reached it, and none is shown not to; a history, parameters or a genesis \
    may lead there";

pub fn grades(examination: &Examination) -> (Vec<Entrypoint>, Vec<Check>) {
    let checks = examination.graded.iter().flat_map(|graded| &graded.checks).map(|check| check.1.clone());
    (examination.graded.iter().map(|graded| graded.entrypoint.clone()).collect(), checks.collect())
}

pub fn blocked(entrypoints: &[Entrypoint], checks: &[Check]) -> impl Iterator<Item = String> {
    entrypoints.iter().filter(|entry| !entry.baseline).map(|entry| {
        let obstacle = entry.blocked_by.as_deref().unwrap_or_default();
        let source = checks.iter().find(|check| check.id == obstacle).map(|check| format!(", `{}`", check.says));
        format!("`{}` has no baseline: it is blocked by {obstacle}{}", entry.name, source.unwrap_or_default())
    })
}

fn properties(system: &System<'_>, examination: &Examination) -> Vec<Property> {
    let (searched, bounds) = (&examination.searched, limits::search_bounds(system, examination.worlds));
    let each = examination.entries.iter().flat_map(|entry| Kind::UNAIDED.map(|(kind, says)| (*entry, kind, says))).map(
        |(entry, kind, says)| {
            let doubt = searched.doubts.iter().find(|doubt| doubt.0 == kind && doubt.1.is_none_or(|own| own == entry));
            let (status, remark) = match doubt {
                _ if examination.found.iter().any(|(attack, _)| (attack.kind, attack.entry) == (kind, entry)) => {
                    (Status::Violated, None)
                }
                _ if searched.proved.contains(&(kind, entry)) => (Status::Proved, None),
                _ if let Some(attack) =
                    searched.attacks.iter().find(|attack| (attack.kind, attack.entry) == (kind, entry)) =>
                {
                    (Status::Violated, Some(format!("it has the cause of another finding: {}", attack.title)))
                }
                Some(doubt) => (Status::Undecided, Some(doubt.2.clone())),
                None if kind == Kind::Theft && system.program(entry.program).verifies_proof(entry.entry) => {
                    (Status::Undecided, Some(NEEDS_PROOF.into()))
                }
                None if kind == Kind::Escape && examination.unreached.contains(&entry) => {
                    (Status::Undecided, Some(UNREACHED.into()))
                }
                None if searched.narrowed.iter().any(|narrowed| narrowed.0 == kind) => {
                    let how = searched.narrowed.iter().filter(|narrowed| narrowed.0 == kind).map(|narrowed| narrowed.1);
                    (Status::Bounded, Some([&bounds[..]].into_iter().chain(how).collect::<Vec<_>>().join("; ")))
                }
                None if examination.unreached.contains(&entry) => (
                    Status::Bounded,
                    Some(format!(
                        "{bounds}; no history reached it, so it was attacked only by a stranger, from any state"
                    )),
                ),
                None => (Status::Bounded, Some(bounds.clone())),
            };
            Property { kind: kind.name().into(), entrypoint: system.label(entry), says: says.into(), status, remark }
        },
    );
    each.collect()
}

pub fn of(
    sources: &Sources,
    system: &System<'_>,
    config: &Config,
    examination: &Examination,
    solver: &Solver,
) -> Result<Report> {
    let (entrypoints, checks) = grades(examination);
    let claim_notes = examination.claims.iter().flat_map(|verdict| verdict.notes.clone());
    let mut report =
        Report {
            instrument: Instrument::Audit,
            subject: subject::subject(sources, system, solver)?,
            system: subject::system(system).filter(|_| sources.is_folder || system.members.len() > 1),
            cases: system.chain.cases.load(Ordering::Relaxed),
            notes: examination.searched.notes.iter().chain(&examination.notes).cloned().chain(claim_notes).collect(),
            incomplete: system.doubts.iter().cloned().chain(blocked(&entrypoints, &checks)).collect(),
            claims: examination.claims.iter().map(|verdict| verdict.report.clone()).collect(),
            properties: properties(system, examination),
            powers: examination.powers.iter().filter(|row| row.is_telling()).map(|row| row.power.clone()).collect(),
            invariants: examination
                .invariants
                .iter()
                .map(|(program, says, _)| {
                    if system.audited() > 1 {
                        format!("{}: {says}", system.program(*program).name)
                    } else {
                        says.clone()
                    }
                })
                .collect(),
            assumptions: limits::assumptions(system, &examination.assumptions),
            untested: limits::untested(system, examination),
            self_check: Some(examination.mutants.iter().cloned().collect()),
            entrypoints,
            checks,
            ..Report::default()
        };
    let is_claimed =
        |check: &&Check| check.redundant || report.claims.iter().any(|claim| claim.enforced_by.contains(&check.id));
    let unclaimed: Vec<String> =
        report.checks.iter().filter(|check| !is_claimed(check)).map(|check| check.id.clone()).collect();
    if !unclaimed.is_empty() && !config.file.claims.is_empty() {
        report.notes.push(Note {
            kind: "unclaimed-checks".into(),
            title: format!("no claim needs {}: {}", counted(unclaimed.len(), "check"), unclaimed.join(", ")),
            place: None,
        });
    }
    if examination.found.is_empty()
        && examination.mutants.iter().all(|mutant| mutant.oracles.is_empty())
        && !report.checks.is_empty()
    {
        report
            .incomplete
            .push("no property failed when an entrypoint's checks were dropped, so their holding shows nothing".into());
    }
    Ok(report)
}

/// Lets what another deployment leaves open or breaks count against the report. One that `may_be_blocked` is allowed
/// to accept no call.
pub fn fold_in(
    report: &mut Report,
    system: &System<'_>,
    examination: &Examination,
    setting: &str,
    may_be_blocked: bool,
) {
    report.cases += system.chain.cases.load(Ordering::Relaxed);
    let explain = |remark: &Option<String>| {
        Some(remark.as_ref().map_or(setting.to_owned(), |remark| format!("{setting}, {remark}")))
    };
    for (own, other) in report
        .properties
        .iter_mut()
        .zip(properties(system, examination))
        .filter(|(own, other)| other.status > own.status && own.entrypoint == other.entrypoint)
    {
        (own.status, own.remark) =
            (other.status, if other.status == Status::Bounded { other.remark } else { explain(&other.remark) });
    }
    for verdict in &examination.claims {
        let is_idle = verdict.attacks.iter().all(|attack| attack.kind.ends_refused()) && may_be_blocked;
        let own = report
            .claims
            .iter_mut()
            .find(|own| own.says == verdict.report.says && own.entrypoint == verdict.report.entrypoint);
        if let Some(own) = own.filter(|own| verdict.report.status > own.status && !is_idle) {
            (own.status, own.violated, own.remark) =
                (verdict.report.status, verdict.report.violated, explain(&verdict.report.remark));
        }
    }
}

/// Fills in what follows from the rest: the tally of each kind, and the verdict.
pub fn conclude(report: &mut Report, system: &System<'_>) {
    let mutants = report.self_check.iter().flat_map(|check| &check.mutants);
    report.oracles = Kind::UNAIDED
        .map(|(kind, says)| Oracle {
            kind: kind.name().into(),
            looks_for: format!("a breach of this: {}{}", says[..1].to_lowercase(), &says[1..]),
            findings: report.findings.iter().filter(|finding| finding.kind == kind.name()).count(),
            fired_in_self_check: mutants
                .clone()
                .filter(|mutant| mutant.oracles.iter().any(|own| own == kind.name()))
                .count(),
        })
        .into();
    let tally = |statuses: Vec<Status>, noun: &str| {
        let counts = Status::ALL.map(|status| (statuses.iter().filter(|own| **own == status).count(), status));
        let parts =
            counts.into_iter().filter(|count| count.0 > 0).map(|(count, status)| format!("{count} {}", status.name()));
        (!statuses.is_empty()).then(|| format!("of {} {noun}, {}", statuses.len(), list(parts)))
    };
    let open = report.findings.iter().filter(|finding| finding.accepted.is_none()).count();
    let opening = match report.outcome() {
        Outcome::Findings => counted(open, "finding"),
        Outcome::Incomplete => "No finding, but the audit is incomplete".into(),
        Outcome::Clean if report.findings.is_empty() => "No finding".into(),
        Outcome::Clean => format!("No finding but {} that the configuration accepts", report.findings.len()),
    };
    let words_only =
        report.claims.iter().filter(|claim| claim.status.is_none() && claim.grade == Grade::Uncovered).count();
    let chosen = system.members[..system.audited()]
        .iter()
        .flat_map(|member| &member.parameters)
        .filter(|parameter| parameter.basis == Basis::Chosen)
        .count();
    let parts = [
        tally(
            report.claims.iter().filter_map(|claim| claim.status).collect(),
            if report.claims.len() - words_only == 1 { "claim" } else { "claims" },
        ),
        (words_only > 0).then(|| format!("{words_only} of {} uncovered", counted(report.claims.len(), "claim"))),
        tally(report.properties.iter().map(|property| property.status).collect(), "properties"),
        (chosen > 0).then(|| format!("under {} that the tool chose", counted(chosen, "parameter"))),
    ];
    report.verdict = format!("{opening}: {}.", parts.into_iter().flatten().collect::<Vec<_>>().join("; "));
}
