//! The report for people to read, as HTML or Markdown. The wording and layout are in `templates/`.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use serde::Serialize;

use super::figures::{Diagram, NumberLine, Plot};
use super::listing::Listing;
use super::severity::Severity;
use super::template;
use crate::{Bounds, Check, Finding, Group, Outcome, Party, Property, PropertyKind, Report, Shape, StatusTally, Tally};

pub fn render(template: &str, reports: &[Report]) -> String {
    let pages: Vec<Page> = reports.iter().map(Page::new).collect();
    template::render(template, &HashMap::from([("pages", pages)]))
}

#[derive(Serialize)]
struct Page<'a> {
    report: &'a Report,
    heading: String,
    outcome: Outcome,
    undone: Vec<String>,
    parties: Vec<Party<'a>>,
    several_assets: bool,
    statuses: StatusTally,
    findings: Vec<ShownFinding<'a>>,
    claim_labels: Vec<&'static str>,
    property_kinds: Vec<PropertyKind<'a>>,
    open_properties: Vec<&'a Property>,
    bounds: Vec<Bounds<'a>>,
    diagram: Option<Diagram<'a>>,
    checks: Tally,
    /// The checks with neither an executed case nor a proof.
    unexplained: Vec<&'a Check>,
    groups: Vec<Group<'a>>,
    /// The number of checks that a bar of full width stands for.
    scale: usize,
    check_boundaries: Vec<NumberLine<'a>>,
    claim_boundaries: Vec<NumberLine<'a>>,
    /// The checks that enforce no claim, where there are claims.
    unclaimed: Vec<&'a str>,
    listings: Vec<Listing<'a>>,
    /// The position, from one, of each file's listing.
    listed: HashMap<&'a str, usize>,
    first_file: &'a str,
    shapes: Vec<ShownShape<'a>>,
    shape_rows: Vec<ShapeRow<'a>>,
    plot: Option<Plot>,
}

#[derive(Serialize)]
struct ShownFinding<'a> {
    #[serde(flatten)]
    finding: &'a Finding,
    command: Option<String>,
    severity_meaning: Option<&'static str>,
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
        let shown = |finding| ShownFinding {
            finding,
            command: report.replay_command(finding),
            severity_meaning: Severity::of(finding).meaning,
        };
        Self {
            report,
            heading: report.heading(),
            outcome: report.outcome(),
            findings: report.findings.iter().map(shown).collect(),
            undone: report.undone(),
            parties: report.parties(),
            several_assets: report.has_several_assets(),
            statuses: report.statuses().collect(),
            claim_labels: report.claims.iter().map(|claim| claim.label()).collect(),
            property_kinds: report.property_kinds(),
            open_properties: report.open_properties(),
            bounds: report.bounds(),
            diagram: report.system.as_ref().map(Diagram::new),
            checks: report.check_tally(),
            unexplained: report.checks.iter().filter(|check| check.lacks_evidence()).collect(),
            scale: groups.iter().map(|group| group.checks.len()).fold(1, usize::max),
            check_boundaries: groups.iter().flat_map(|group| &group.checks).filter_map(|it| check_line(it)).collect(),
            claim_boundaries: (report.claims.iter())
                .filter_map(|claim| Some(NumberLine::new(&claim.entrypoint, &claim.says, claim.boundary.as_ref()?)))
                .collect(),
            groups,
            unclaimed: unclaimed(report),
            listings: report.subject.sources.iter().map(|source| Listing::new(report, source)).collect(),
            listed: report.subject.sources.iter().map(|source| source.file.as_str()).zip(1..).collect(),
            first_file: report.first_file(),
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
