//! The file that holds one finding. Every later release must open it.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Finding, Instrument};

const FORMAT: &str = "fathomline-finding";
const VERSION: u32 = 1;

/// The largest finding file that is read.
pub const MAX_FINDING_BYTES: u64 = 64 << 20;

/// A finding together with the command that made it, and that can run it again.
#[derive(Clone, Debug, PartialEq)]
pub struct SavedFinding {
    pub instrument: Instrument,
    pub finding: Finding,
}

#[derive(Deserialize)]
struct Header {
    format: Option<String>,
    version: Option<u32>,
}

#[derive(Serialize, Deserialize)]
struct Version1 {
    format: String,
    version: u32,
    instrument: Instrument,
    finding: Finding,
    demonstration: serde_json::Value,
}

/// A finding's file could not be used.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct LoadError {
    pub path: PathBuf,
    pub cause: Unreadable,
}

/// Why some bytes are not a finding.
#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("cannot be read: {0}")]
    Io(#[from] io::Error),
    #[error("is larger than the limit of {} MiB for a finding", MAX_FINDING_BYTES >> 20)]
    TooLarge,
    #[error("is empty")]
    Empty,
    #[error("is damaged, or not a finding: {0}")]
    Damaged(#[from] serde_json::Error),
    #[error("is not a finding; those are the files under findings/ in the output folder")]
    Foreign,
    #[error("is a finding of format version {0}, and this release reads version {VERSION}; upgrade Fathomline")]
    Newer(u32),
}

impl SavedFinding {
    pub fn load(path: &Path) -> Result<Self, LoadError> {
        let read = || {
            let mut bytes = Vec::new();
            File::open(path)?.take(MAX_FINDING_BYTES + 1).read_to_end(&mut bytes)?;
            Self::decode(&bytes)
        };
        read().map_err(|cause| LoadError { path: path.to_owned(), cause })
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, Unreadable> {
        if bytes.len() as u64 > MAX_FINDING_BYTES {
            return Err(Unreadable::TooLarge);
        }
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        if bytes.trim_ascii().is_empty() {
            return Err(Unreadable::Empty);
        }
        let header: Header = serde_json::from_slice(bytes)?;
        match (header.format.as_deref(), header.version) {
            (Some(FORMAT), Some(VERSION)) => {
                let Version1 { instrument, finding, demonstration, .. } = serde_json::from_slice(bytes)?;
                Ok(Self { instrument, finding: Finding { demonstration, ..finding } })
            }
            (Some(FORMAT), Some(version)) if version > VERSION => Err(Unreadable::Newer(version)),
            _ => Err(Unreadable::Foreign),
        }
    }

    /// Leaves out what belongs to one run, so that the same finding always has the same bytes.
    pub fn encode(self) -> Vec<u8> {
        let mut finding = Finding { replay: String::new(), replay_arguments: vec![], accepted: None, ..self.finding };
        let demonstration = finding.demonstration.take();
        let file =
            Version1 { format: FORMAT.into(), version: VERSION, instrument: self.instrument, finding, demonstration };
        crate::form::pretty_json(&file).into_bytes()
    }
}
