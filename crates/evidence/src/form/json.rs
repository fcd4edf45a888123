//! `report.json`.

use serde::Serialize;

use super::{GENERATOR, pretty_json};
use crate::{Outcome, Report, SCHEMA};

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    generator: &'static str,
    outcome: Outcome,
    #[serde(flatten)]
    report: &'a Report,
}

/// An object for one report, an array of them for several.
pub fn render(reports: &[Report]) -> String {
    let documents: Vec<Document> = reports
        .iter()
        .map(|report| Document { schema: SCHEMA, generator: GENERATOR, outcome: report.outcome(), report })
        .collect();
    match documents.as_slice() {
        [only] => pretty_json(only),
        several => pretty_json(&several),
    }
}
