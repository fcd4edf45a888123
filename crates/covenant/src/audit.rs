//! One audit from start to end: the default parameters, their self-check, then each shape.

use std::sync::Arc;

use fathomline_evidence::{Check, Entrypoint, Instrument, Note, Report, Run, Shape};

use crate::chain::Keys;
use crate::config::{Config, Draft};
use crate::context::Context;
use crate::contract::Contract;
use crate::error::{Result, Text};
use crate::examine::Examination;
use crate::report::{self, Found};
use crate::self_check;

fn blocked(entrypoints: &[Entrypoint], checks: &[Check]) -> impl Iterator<Item = String> {
    let blocked = entrypoints.iter().filter(|entry| !entry.baseline);
    blocked.map(|entry| {
        let obstacle = entry.blocked_by.as_deref().unwrap_or_default();
        let source = checks.iter().find(|check| check.id == obstacle).map(|check| format!(", `{}`", check.says));
        format!("`{}` has no baseline: it is blocked by {obstacle}{}", entry.name, source.unwrap_or_default())
    })
}

pub fn audit(source: &Text, config: &Config, run: &Run) -> Result<Report> {
    let (contract, keys) = (Contract::parse(source)?, Arc::new(Keys::new(run.seed)));
    let siblings = config.siblings(&contract, &keys)?;
    let draft = |shape| {
        let layers: Vec<_> = [&config.file.parameters].into_iter().chain(shape).collect();
        let mut draft = config.draft(&contract, &layers, &siblings, &keys)?;
        draft.deployment.role_names = config.role_names(&contract, &draft.deployment.slots)?;
        Ok(draft)
    };
    let usual: Draft = draft(None)?;
    config.check(usual.deployment.subject())?;
    let mut shapes = config
        .file
        .shapes
        .iter()
        .map(|(name, shape)| Ok((name, shape, draft(Some(&shape.parameters))?)))
        .collect::<Result<Vec<_>>>()?;
    shapes.sort_by_key(|(name, ..)| name.span().start);

    let context = Context::found(&contract, usual.deployment.clone(), run)?;
    let examination = Examination::of(&context, config, &usual.doubtful, None)?;
    let mutants = self_check::plant(&context, &examination);
    let mut found = report::findings(&context, &examination);
    let mut report = Report {
        instrument: Instrument::Audit,
        subject: report::subject(&context, &usual)?,
        seed: run.seed,
        cases: context.deployment.cases(),
        notes: report::notes(&context, &examination),
        entrypoints: examination.baselines.iter().map(|baseline| baseline.report.clone()).collect(),
        checks: examination.graded.iter().map(|graded| graded.check.clone()).collect(),
        claims: examination.claims.iter().map(|claim| claim.report.clone()).collect(),
        untested: report::untested(&context, &examination),
        ..Report::default()
    };
    report.incomplete.extend(blocked(&report.entrypoints, &report.checks));
    if !self_check::fired(&mutants)
        && examination.haul.attacks.iter().all(|attack| !attack.reachable)
        && !run.out_of_time()
    {
        report.incomplete.push("no oracle fired on any dropped check, so their silence shows nothing".to_owned());
    }

    for (name, shape, draft) in shapes {
        if run.out_of_time() {
            report.untested.insert(0, format!("The shape `{name}`: time ran out"));
            continue;
        }
        let context = Context::found(&contract, draft.deployment.clone(), run)?;
        let shaped = Examination::of(&context, config, &draft.doubtful, Some(&examination))?;
        let parameters = report::parameters(&context.deployment, &draft).into_iter();
        let shape = Shape {
            name: name.get_ref().clone(),
            parameters: parameters
                .filter(|fact| shape.parameters.keys().any(|key| fact.name.split('.').next() == Some(key.get_ref())))
                .collect(),
            expected_blocked: shape.blocked,
            entrypoints: shaped.baselines.iter().map(|baseline| baseline.report.clone()).collect(),
            checks: shaped.graded.iter().map(|graded| graded.check.clone()).collect(),
        };
        add_shape(&mut report, &mut found, shape, report::findings(&context, &shaped));
        report.cases += context.deployment.cases();
    }

    if run.out_of_time() {
        let tried: std::collections::BTreeSet<&String> = mutants.iter().map(|mutant| &mutant.check).collect();
        let undone = format!(
            "the self-check reached {} of {} checks, and each search may have stopped early",
            tried.len(),
            report.checks.len()
        );
        report.incomplete.push(format!("the time limit cut the audit short: {undone}"));
    }
    report.notes.extend(report::accept(config, &mut found).into_iter().filter(|_| !run.out_of_time()));
    report.findings = found.into_iter().map(|found| found.finding).collect();
    report.findings.iter().for_each(|finding| (run.found)(finding));
    report.oracles = report::oracles(config, &report.findings, &mutants);
    report.self_check = Some(mutants.into_iter().collect());
    report.verdict = report::verdict(&report, report::chosen(&usual));
    report.seconds = run.started.elapsed().as_secs_f64();
    Ok(report)
}

fn add_shape(report: &mut Report, found: &mut Vec<Found>, shape: Shape, findings: Vec<Found>) {
    let obstacles: Vec<String> = blocked(&shape.entrypoints, &shape.checks)
        .map(|obstacle| format!("in the shape `{}`, {obstacle}", shape.name))
        .collect();
    match (shape.expected_blocked, obstacles.is_empty()) {
        (false, _) => report.incomplete.extend(obstacles),
        (true, true) => report.notes.push(Note {
            kind: "stale-acceptance".to_owned(),
            title: format!("the shape `{}` is declared blocked, and works", shape.name),
            place: None,
        }),
        (true, false) => {}
    }
    for mut new in findings {
        let is_known = found.iter().any(|old| {
            (&old.finding.kind, &old.finding.group, &old.claim) == (&new.finding.kind, &new.finding.group, &new.claim)
        });
        // That a blocked shape refuses what it should allow is the very thing that was declared.
        let is_declared = shape.expected_blocked && ["over-refusal", "pinned-value"].contains(&&new.finding.kind[..]);
        new.finding.title = format!("in the shape `{}`, {}", shape.name, new.finding.title);
        found.extend((!is_known && !is_declared).then_some(new));
    }
    report.shapes.push(shape);
}
