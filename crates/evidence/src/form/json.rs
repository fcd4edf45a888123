//! `report.json`.

use serde::Serialize;

use super::{GENERATOR, pretty_json};
use crate::{Outcome, Report, SCHEMA};

#[derive(Serialize)]
struct Document {
    schema: u32,
    generator: &'static str,
    outcome: Outcome,
    #[serde(flatten)]
    report: Report,
}

/// An object for one report, an array of them for several.
pub fn render(reports: &[Report]) -> String {
    let document = |report: &Report| Document {
        schema: SCHEMA,
        generator: GENERATOR,
        outcome: report.outcome(),
        // Scripts rely on `incomplete` to hold every reason.
        report: Report { incomplete: report.undone(), ..report.clone() },
    };
    match reports {
        [only] => pretty_json(&document(only)),
        several => pretty_json(&several.iter().map(document).collect::<Vec<_>>()),
    }
}

/// Whether the report that opens with this text is one of several, written to a subfolder of this name.
pub fn names_subfolder(opening: &str, name: &str) -> bool {
    opening.contains(&format!("\n  \"subfolder\": {},\n", pretty_json(&name).trim_end()))
}
