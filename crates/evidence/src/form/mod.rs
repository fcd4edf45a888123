//! The forms in which a report is shown. All derive from the one [`Report`].

mod json;
pub mod terminal;
pub mod words;

use serde::Serialize;

use crate::Report;

/// Stands at the head of every file, followed by the version. It is how a later run knows the file for its own.
const GENERATOR: &str = concat!("fathomline ", env!("CARGO_PKG_VERSION"));

/// A kind of report file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Json,
}

impl Form {
    /// What every run writes.
    pub const ALWAYS: &[Form] = &[Form::Json];

    pub fn file_name(self) -> &'static str {
        match self {
            Form::Json => "report.json",
        }
    }

    /// One document for all the reports.
    pub fn render(self, reports: &[Report]) -> String {
        match self {
            Form::Json => json::render(reports),
        }
    }

    /// Whether a file that opens with this text is a report in this form, from any release.
    pub(crate) fn wrote(self, opening: &str) -> bool {
        opening.contains(match self {
            Form::Json => "\"generator\": \"fathomline ",
        })
    }
}

/// Indented, with a final newline.
pub fn pretty_json(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).expect("evidence has only strings for keys") + "\n"
}
