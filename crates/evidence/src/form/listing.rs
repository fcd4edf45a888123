//! A source file as a page lists it, with grades and findings in its margin.

use serde::Serialize;

use super::words;
use crate::{Report, Source};

#[derive(Serialize)]
pub struct Listing<'a> {
    file: &'a str,
    lines: Vec<Line<'a>>,
}

#[derive(Default, Serialize)]
struct Line<'a> {
    text: String,
    checks: Vec<Mark<'a>>,
    /// The positions, from one, of the findings that point here.
    findings: Vec<usize>,
}

#[derive(Serialize)]
struct Mark<'a> {
    id: &'a str,
    label: &'static str,
}

impl<'a> Listing<'a> {
    pub fn new(report: &'a Report, source: &'a Source) -> Self {
        let unmarked = |line: &str| Line { text: words::inert(&line.replace('\t', "    ")), ..Line::default() };
        let mut lines: Vec<Line> = source.text.lines().map(unmarked).collect();
        for check in report.checks.iter().filter(|check| report.file_of(check) == source.file) {
            if let Some(line) = check.line.and_then(|number| lines.get_mut(number.checked_sub(1)?)) {
                line.checks.push(Mark { id: &check.id, label: check.label() });
            }
        }
        for (finding, position) in report.findings.iter().zip(1..) {
            let place = finding.place.as_ref().filter(|place| place.file == source.file);
            if let Some(line) = place.and_then(|place| lines.get_mut(place.line.checked_sub(1)?)) {
                line.findings.push(position);
            }
        }
        Self { file: &source.file, lines }
    }
}
