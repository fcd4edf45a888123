//! JUnit XML: a suite for each report. It has a failure if the run has findings, and an error if it left work undone.

use std::collections::HashMap;

use serde::Serialize;

use super::{template, words};
use crate::{Grade, Outcome, Report};

#[derive(Serialize)]
struct Suite<'a> {
    name: String,
    report: &'a Report,
    tests: Vec<Test<'a>>,
}

#[derive(Serialize)]
struct Test<'a> {
    group: &'a str,
    name: String,
    line: Option<usize>,
    status: Status,
    message: String,
    lines: Vec<String>,
}

/// Named as the XML elements are.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Passed,
    Skipped,
    Failure,
    Error,
}

pub fn render(reports: &[Report]) -> String {
    let suites = reports.iter().map(|report| Suite { name: report.heading(), report, tests: tests(report) });
    template::render("report.xml", &HashMap::from([("suites", suites.collect::<Vec<_>>())]))
}

fn tests(report: &Report) -> Vec<Test<'_>> {
    let test = |group, name, status, message| Test { group, name, line: None, status, message, lines: vec![] };
    let graded = |grade| if grade == Grade::Uncovered { Status::Skipped } else { Status::Passed };
    let mut tests = vec![];
    for finding in &report.findings {
        let (status, message) = match &finding.accepted {
            Some(reason) => (Status::Skipped, format!("accepted: {reason}")),
            None => (Status::Failure, finding.title.clone()),
        };
        let replay = format!("replay: {}", report.replay_command(finding));
        tests.push(Test {
            line: finding.place.as_ref().map(|place| place.line),
            lines: finding.details.iter().cloned().chain([replay]).collect(),
            ..test(&finding.group, format!("{}: {}", finding.kind, finding.title), status, message)
        });
    }
    for reason in &report.incomplete {
        tests.push(test("incomplete", reason.clone(), Status::Error, reason.clone()));
    }
    for entry in report.entrypoints.iter().filter(|entry| entry.baseline) {
        tests.push(test(&entry.name, "has an accepted baseline".into(), Status::Passed, String::new()));
    }
    for check in &report.checks {
        let message = check.evidence().map_or(check.grade.name().into(), |it| format!("{}: {it}", check.grade.name()));
        let name = format!("{} {}", check.id, check.says);
        tests.push(Test { line: check.line, ..test(&check.group, name, graded(check.grade), message) });
    }
    for claim in &report.claims {
        let (status, message) = match claim.violated {
            true if report.outcome() == Outcome::Findings => (Status::Failure, "violated"),
            true => (Status::Skipped, "violated, and accepted as such"),
            false => (graded(claim.grade), claim.grade.name()),
        };
        tests.push(test(&claim.entrypoint, format!("claim: {}", claim.says), status, message.into()));
    }
    for tally in report.campaign.iter().flat_map(|campaign| &campaign.targets) {
        if report.findings.iter().all(|finding| finding.group != tally.target) {
            let status = if tally.executions == 0 { Status::Skipped } else { Status::Passed };
            let message = words::counted(tally.executions, "execution");
            tests.push(test(&tally.target, "the kernels agree".into(), status, message));
        }
    }
    tests
}
