//! Regions of source files, and the hash by which code scanning follows a line from one commit to the next.

use std::collections::HashMap;
use std::iter;
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::{Place, Report};

const ESCAPED_IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// The lines of every audited source, by file.
pub struct Files<'a>(HashMap<&'a str, Vec<Line<'a>>>);

struct Line<'a> {
    text: &'a str,
    hash: String,
}

impl<'a> Files<'a> {
    pub fn new(reports: &'a [Report]) -> Self {
        let lines =
            |text: &'a str| text.lines().zip(line_hashes(text)).map(|(text, hash)| Line { text, hash }).collect();
        let sources = reports.iter().flat_map(|report| &report.subject.sources);
        Self(sources.map(|source| (source.file.as_str(), lines(&source.text))).collect())
    }

    pub fn line_hash(&self, place: &Place) -> Option<String> {
        Some(self.line(place)?.hash.clone())
    }

    /// The whole line, less its indentation.
    pub fn location(&self, place: &Place) -> Value {
        let scheme = if Path::new(&place.file).is_absolute() { "file://" } else { "" };
        let uri = format!("{scheme}{}", utf8_percent_encode(place.file.trim_start_matches("./"), ESCAPED_IN_A_PATH));
        let text = self.line(place).map_or("", |line| line.text.trim_end());
        let width = |text: &str| text.encode_utf16().count();
        let (line, start, end) = (place.line.max(1), width(text) - width(text.trim_start()), width(text));
        let region = json!({ "startLine": line, "startColumn": start + 1, "endLine": line, "endColumn": end + 1 });
        json!({ "physicalLocation": { "artifactLocation": { "uri": uri }, "region": region } })
    }

    fn line(&self, place: &Place) -> Option<&Line<'a>> {
        self.0.get(place.file.as_str())?.get(place.line.checked_sub(1)?)
    }
}

/// GitHub's `primaryLocationLineHash` of each line. Its upload action warns of any other value.
///
/// It is a polynomial over the next 100 UTF-16 units that are not blanks, and a count that tells equal hashes apart.
fn line_hashes(text: &str) -> Vec<String> {
    const WINDOW: usize = 100;
    const BASE: u64 = 37;
    const END_OF_FILE: u16 = u16::MAX;
    let dense = text.replace("\r\n", "\n").replace('\r', "\n").replace([' ', '\t'], "");
    let units: Vec<u16> = dense.encode_utf16().chain([END_OF_FILE]).chain([0; WINDOW]).collect();
    let after_newlines = units.iter().zip(1..).filter(|(unit, _)| **unit == u16::from(b'\n')).map(|(_, next)| next);
    let mut seen: HashMap<u64, usize> = HashMap::new();
    let hash_from = |start: usize| {
        let window = &units[start..start + WINDOW];
        let hash = window.iter().fold(0u64, |hash, &unit| hash.wrapping_mul(BASE).wrapping_add(unit.into()));
        format!("{hash:x}:{}", seen.entry(hash).and_modify(|count| *count += 1).or_insert(1))
    };
    iter::once(0).chain(after_newlines).map(hash_from).collect()
}
