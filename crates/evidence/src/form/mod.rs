//! The forms in which a report is shown. All derive from the one [`Report`].

mod escape;
mod figures;
pub(crate) mod json;
mod junit;
mod listing;
mod page;
mod sarif;
mod severity;
mod template;
pub mod terminal;
pub mod words;

use serde::Serialize;

use crate::Report;

/// Stands at the head of every file. It is how a later run knows the file for its own.
const GENERATOR: &str = concat!("fathomline ", env!("CARGO_PKG_VERSION"));

/// A kind of report file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Json,
    Html,
    Sarif,
    Junit,
    Markdown,
}

impl Form {
    /// What every run writes.
    pub const ALWAYS: &[Form] = &[Form::Json, Form::Html];
    pub const ALL: &[Form] = &[Form::Json, Form::Html, Form::Sarif, Form::Junit, Form::Markdown];

    pub fn file_name(self) -> &'static str {
        match self {
            Form::Json => "report.json",
            Form::Html => "report.html",
            Form::Sarif => "report.sarif",
            Form::Junit => "report.xml",
            Form::Markdown => "report.md",
        }
    }

    /// One document for all the reports.
    pub fn render(self, reports: &[Report]) -> String {
        match self {
            Form::Json => json::render(reports),
            Form::Html => page::render("report.html", reports),
            Form::Sarif => sarif::render(reports),
            Form::Junit => junit::render(reports),
            Form::Markdown => page::render("report.md", reports),
        }
    }

    /// Whether a file that opens with this text is a report in this form, from any release.
    pub(crate) fn wrote(self, opening: &str) -> bool {
        opening.contains(match self {
            Form::Json | Form::Sarif => "\"generator\": \"fathomline ",
            Form::Html | Form::Junit | Form::Markdown => "<!-- generator: fathomline ",
        })
    }
}

/// Indented, with a final newline, and safe to print on a terminal.
pub fn pretty_json(value: &impl Serialize) -> String {
    let json = serde_json::to_string_pretty(value).expect("evidence has only strings for keys") + "\n";
    let mut escaped = String::with_capacity(json.len());
    // JSON's own rules escape only the controls below the space. The others can stand only inside strings.
    for c in json.chars() {
        if c > ' ' && words::is_active(c) { escaped += &format!("\\u{:04x}", u32::from(c)) } else { escaped.push(c) }
    }
    escaped
}
