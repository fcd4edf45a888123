//! The report for people to read, as HTML or Markdown. The wording and layout are in `templates/`.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use serde::Serialize;

use super::figures::{NumberLine, Plot};
use super::{template, words};
use crate::{Check, Finding, Grade, Group, Outcome, Report, Shape, Tally};

pub fn render(template: &str, reports: &[Report]) -> String {
    let pages: Vec<Page> = reports.iter().map(Page::new).collect();
    template::render(template, &HashMap::from([("pages", pages)]))
}

#[derive(Serialize)]
struct Page<'a> {
    report: &'a Report,
    heading: String,
    outcome: Outcome,
    findings: Vec<ShownFinding<'a>>,
    checks: Tally,
    claims: Tally,
    groups: Vec<Group<'a>>,
    /// The number of checks that a bar of full width stands for.
    scale: usize,
    check_boundaries: Vec<NumberLine<'a>>,
    claim_boundaries: Vec<NumberLine<'a>>,
    /// The checks that enforce no claim, where there are claims.
    unclaimed: Vec<&'a str>,
    source: Vec<SourceLine<'a>>,
    shapes: Vec<ShownShape<'a>>,
    shape_rows: Vec<ShapeRow<'a>>,
    plot: Option<Plot>,
}

#[derive(Serialize)]
struct ShownFinding<'a> {
    #[serde(flatten)]
    finding: &'a Finding,
    command: String,
}

#[derive(Serialize)]
struct SourceLine<'a> {
    text: String,
    checks: Vec<Mark<'a>>,
    /// The positions, from one, of the findings that point here.
    findings: Vec<usize>,
}

#[derive(Serialize)]
struct Mark<'a> {
    id: &'a str,
    grade: Grade,
}

#[derive(Serialize)]
struct ShownShape<'a> {
    #[serde(flatten)]
    shape: &'a Shape,
    summary: String,
}

/// One numeric check, under the main parameters and then under each shape.
#[derive(Serialize)]
struct ShapeRow<'a> {
    id: &'a str,
    says: &'a str,
    cells: Vec<Option<NumberLine<'a>>>,
}

impl<'a> Page<'a> {
    fn new(report: &'a Report) -> Self {
        let groups = report.groups();
        let shown = |finding| ShownFinding { finding, command: report.replay_command(finding) };
        Self {
            report,
            heading: report.heading(),
            outcome: report.outcome(),
            findings: report.findings.iter().map(shown).collect(),
            checks: report.check_tally(),
            claims: report.claim_tally(),
            scale: groups.iter().map(|group| group.checks.len()).fold(1, usize::max),
            check_boundaries: groups.iter().flat_map(|group| &group.checks).filter_map(|it| check_line(it)).collect(),
            claim_boundaries: (report.claims.iter())
                .filter_map(|claim| Some(NumberLine::new(&claim.entrypoint, &claim.says, claim.boundary.as_ref()?)))
                .collect(),
            groups,
            unclaimed: unclaimed(report),
            source: source(report),
            shapes: report.shapes.iter().map(|shape| ShownShape { shape, summary: shape.summary() }).collect(),
            shape_rows: shape_rows(report),
            plot: report.campaign.as_ref().and_then(|campaign| Plot::new(campaign, report.seconds)),
        }
    }
}

fn check_line(check: &Check) -> Option<NumberLine<'_>> {
    let line = NumberLine::new(&check.id, &check.says, check.boundary.as_ref()?);
    Some(NumberLine { remark: check.remark.as_deref(), ..line })
}

fn unclaimed(report: &Report) -> Vec<&str> {
    let claimed: HashSet<&String> = report.claims.iter().flat_map(|claim| &claim.enforced_by).collect();
    let rest = report.checks.iter().filter(|check| !report.claims.is_empty() && !claimed.contains(&check.id));
    rest.map(|check| check.id.as_str()).collect()
}

fn source(report: &Report) -> Vec<SourceLine<'_>> {
    let text = report.subject.sources.first().map_or("", |source| &source.text);
    let blank =
        |line: &str| SourceLine { text: words::inert(&line.replace('\t', "    ")), checks: vec![], findings: vec![] };
    let mut lines: Vec<SourceLine> = text.lines().map(blank).collect();
    for check in &report.checks {
        if let Some(line) = check.line.and_then(|number| lines.get_mut(number.checked_sub(1)?)) {
            line.checks.push(Mark { id: &check.id, grade: check.grade });
        }
    }
    for (finding, position) in report.findings.iter().zip(1..) {
        let place = finding.place.as_ref().filter(|place| place.file == report.subject.name);
        if let Some(line) = place.and_then(|place| lines.get_mut(place.line.checked_sub(1)?)) {
            line.findings.push(position);
        }
    }
    lines
}

fn shape_rows(report: &Report) -> Vec<ShapeRow<'_>> {
    if report.shapes.is_empty() {
        return vec![];
    }
    let columns = [&report.checks].into_iter().chain(report.shapes.iter().map(|shape| &shape.checks));
    let mut rows: IndexMap<&str, ShapeRow> = IndexMap::new();
    for (column, checks) in columns.enumerate() {
        for check in checks.iter().filter(|check| check.boundary.is_some()) {
            let empty = || ShapeRow { id: &check.id, says: &check.says, cells: vec![None; report.shapes.len() + 1] };
            rows.entry(&check.id).or_insert_with(empty).cells[column] = check_line(check);
        }
    }
    rows.into_values().collect()
}
