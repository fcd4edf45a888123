//! JUnit XML: a suite for each report. It has a failure if the run has findings, and an error if it left work undone.

use std::collections::HashMap;

use serde::Serialize;

use super::severity::Severity;
use super::{template, words};
use crate::{Check, Claim, Finding, Grade, Outcome, Power, Property, Report, Status};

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
    file: Option<&'a str>,
    line: Option<usize>,
    result: TestResult,
    message: String,
    lines: Vec<String>,
}

/// Named as the XML elements are.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
enum TestResult {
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
    let has_findings = report.outcome() == Outcome::Findings;
    let mut tests: Vec<Test> = report.powers.iter().map(power).collect();
    tests.extend(report.findings.iter().map(|it| finding(report, it)));
    for reason in report.undone() {
        tests.push(Test::new("incomplete", reason.clone(), TestResult::Error, reason));
    }
    for entry in report.entrypoints.iter().filter(|entry| entry.baseline) {
        tests.push(Test::new(&entry.name, "has an accepted baseline".into(), TestResult::Passed, String::new()));
    }
    tests.extend(report.checks.iter().map(|it| check(report, it)));
    tests.extend(report.claims.iter().map(|it| claim(it, has_findings)));
    tests.extend(report.properties.iter().map(|it| property(report, it)));
    for tally in report.campaign.iter().flat_map(|campaign| &campaign.targets) {
        if report.findings.iter().all(|finding| finding.group != tally.target) {
            let result = if tally.executions == 0 { TestResult::Skipped } else { TestResult::Passed };
            let message = words::counted(tally.executions, "execution");
            tests.push(Test::new(&tally.target, "the kernels agree".into(), result, message));
        }
    }
    tests
}

impl<'a> Test<'a> {
    fn new(group: &'a str, name: String, result: TestResult, message: String) -> Self {
        Self { group, name, file: None, line: None, result, message, lines: vec![] }
    }
}

fn power(power: &Power) -> Test<'_> {
    let through = power.entrypoint.as_ref().map(|name| format!(", through {name}")).unwrap_or_default();
    let is_settled = power.question.is_none() && power.status <= Status::Bounded;
    let result = if is_settled { TestResult::Passed } else { TestResult::Skipped };
    let name = format!("{}{through}: {}", power.party, power.says);
    Test::new("powers", name, result, labelled(power.status.name(), power.question.as_deref()))
}

fn finding<'a>(report: &Report, finding: &'a Finding) -> Test<'a> {
    let (result, message) = match &finding.accepted {
        Some(reason) => (TestResult::Skipped, format!("accepted: {reason}")),
        None => (TestResult::Failure, finding.title.clone()),
    };
    let replay = report.replay_command(finding).map(|command| format!("replay: {command}"));
    Test {
        file: finding.place.as_ref().map(|place| place.file.as_str()),
        line: finding.place.as_ref().map(|place| place.line),
        lines: finding.details.iter().cloned().chain(Severity::sentence(finding)).chain(replay).collect(),
        ..Test::new(&finding.group, format!("{}: {}", finding.kind, finding.title), result, message)
    }
}

fn check<'a>(report: &'a Report, check: &'a Check) -> Test<'a> {
    let result = if check.lacks_evidence() { TestResult::Skipped } else { TestResult::Passed };
    let (name, message) =
        (format!("{} {}", check.id, check.says), labelled(check.label(), check.evidence().as_deref()));
    Test { file: Some(report.file_of(check)), line: check.line, ..Test::new(&check.group, name, result, message) }
}

fn claim(claim: &Claim, has_findings: bool) -> Test<'_> {
    let result = match claim.standing() {
        Some(status) => decided(status, has_findings),
        None if claim.grade == Grade::Uncovered => TestResult::Skipped,
        None => TestResult::Passed,
    };
    let message = labelled(claim.label(), claim.remark.as_deref());
    Test::new(&claim.entrypoint, format!("claim: {}", claim.says), result, message)
}

fn property<'a>(report: &Report, property: &'a Property) -> Test<'a> {
    let has_finding = report.findings.iter().any(|it| it.accepted.is_none() && it.kind == property.kind);
    let (name, result) = (format!("{}: {}", property.kind, property.says), decided(property.status, has_finding));
    Test::new(&property.entrypoint, name, result, labelled(property.status.name(), property.remark.as_deref()))
}

/// A violation with no open finding is one that the configuration accepts.
fn decided(status: Status, has_finding: bool) -> TestResult {
    match status {
        Status::Proved | Status::Bounded => TestResult::Passed,
        Status::Undecided => TestResult::Error,
        Status::Violated if has_finding => TestResult::Failure,
        Status::Violated => TestResult::Skipped,
    }
}

fn labelled(label: &str, remark: Option<&str>) -> String {
    remark.map_or(label.into(), |remark| format!("{label}: {remark}"))
}
