//! Bad input, told like a compiler tells it.

use std::fmt::Display;
use std::io::Read;
use std::path::Path;

/// The largest contract or configuration that is read.
const MOST_BYTES: u64 = 256 * 1024;
const WIDEST_EXCERPT: usize = 160;

/// Why an audit could not start.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);

pub type Result<T> = std::result::Result<T, Error>;

/// A contract or a configuration, with the name to blame it by.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Text {
    pub name: String,
    pub body: String,
}

impl Text {
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let mut body = String::new();
        let read = std::fs::File::open(path).and_then(|file| file.take(MOST_BYTES + 1).read_to_string(&mut body));
        if read.map_err(|why| Error(format!("cannot read {name}: {why}")))? as u64 > MOST_BYTES {
            return Err(Error(format!("{name} is larger than the limit of {} KiB", MOST_BYTES / 1024)));
        }
        Ok(Self { name, body: body.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n") })
    }

    pub fn error(&self, cause: impl Display) -> Error {
        Error(format!("{}: {cause}", self.name))
    }

    /// An error that shows the line in which byte `offset` stands.
    pub fn error_at(&self, offset: usize, cause: impl Display) -> Error {
        let before = &self.body[..self.body.floor_char_boundary(offset)];
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|&letter| letter != '\n').count();
        let skipped = column.saturating_sub(WIDEST_EXCERPT / 2);
        let excerpt = self.body.lines().nth(line - 1).unwrap_or_default().replace('\t', " ");
        let excerpt: String = excerpt.chars().skip(skipped).take(WIDEST_EXCERPT).collect();
        let indent = " ".repeat(column - skipped);
        Error(format!("{cause}\n  --> {}:{line}:{}\n   | {excerpt}\n   | {indent}^", self.name, column + 1))
    }

    pub fn place(&self, line: usize) -> fathomline_evidence::Place {
        let text = self.body.lines().nth(line.saturating_sub(1)).unwrap_or_default().trim().to_owned();
        fathomline_evidence::Place { file: self.name.clone(), line, text }
    }
}

/// `; did you mean …?` with the nearest of `known`, or the whole list if none is near.
pub fn suggestion<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    let wrong = wrong.to_lowercase();
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        strsim::normalized_damerau_levenshtein(&wrong, &name) + if name.contains(&wrong) { 0.3 } else { 0.0 }
    };
    match known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(nearest) if likeness(nearest) >= 0.5 => format!("; did you mean `{nearest}`?"),
        Some(_) => format!("; expected one of `{}`", known.join("`, `")),
        None => String::new(),
    }
}
