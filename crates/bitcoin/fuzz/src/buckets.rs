//! The findings of a campaign, one for each cause. All jobs share it.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use fathomline_evidence::{Finding, Folder, FolderError, Instrument, SavedFinding};

use crate::cause::Cause;
use crate::corpus::json_files;
use crate::error::Error;
use crate::finding::{Demonstration, replay_arguments};
use crate::options::Options;

/// One fault can show through many opcodes. More examples than this would tell a reader nothing new.
const MOST_FOR_A_SYMPTOM: usize = 4;
const MOST_REMEMBERED: usize = 20_000;

pub struct Buckets {
    entries: Vec<Entry>,
    /// The causes of unshrunk cases that turned out to be on record.
    explained: HashSet<Cause>,
    folder: Option<Folder>,
    /// The findings that were in the folder before this run, and that stay there.
    earlier: HashSet<PathBuf>,
}

struct Entry {
    cause: Cause,
    finding: Finding,
    seen: bool,
}

impl Entry {
    fn is_known(&self) -> bool {
        self.finding.accepted.is_some()
    }
}

impl Buckets {
    pub fn open(options: &Options) -> Result<Self, Error> {
        let mut entries = Vec::new();
        for path in &options.known {
            let files = if path.is_dir() { json_files(path) } else { Ok(vec![path.clone()]) };
            for file in files.map_err(|cause| Error::Input { path: path.clone(), cause: cause.to_string() })? {
                entries.push(known(&file, options).map_err(|cause| Error::Input { path: file, cause })?);
            }
        }
        let earlier = options.folder.iter().flat_map(|folder| json_files(&folder.path().join("findings"))).flatten();
        Ok(Self { entries, explained: HashSet::new(), earlier: earlier.collect(), folder: options.folder.clone() })
    }

    /// Whether a finding stands for this cause. A known one is from then on listed in the report.
    pub fn covers(&mut self, cause: &Cause) -> bool {
        let covering = self.entries.iter_mut().find(|entry| entry.cause.covers(cause));
        covering.map(|entry| entry.seen = true).is_some() || self.explained.contains(cause)
    }

    /// The same, without the finding that was made of this very case before shrinking.
    pub fn settles(&self, cause: &Cause, unshrunk: &Cause) -> bool {
        self.entries.iter().any(|entry| entry.cause != *unshrunk && entry.cause.covers(cause))
    }

    pub fn has_symptom(&self, cause: &Cause) -> bool {
        self.entries.iter().any(|entry| entry.cause.has_symptom_of(cause))
    }

    /// How many findings that fail the run have this symptom.
    pub fn reported(&self, cause: &Cause) -> usize {
        self.entries.iter().filter(|entry| !entry.is_known() && entry.cause.has_symptom_of(cause)).count()
    }

    pub fn has_room_for(&self, cause: &Cause) -> bool {
        self.reported(cause) < MOST_FOR_A_SYMPTOM
    }

    pub fn explain(&mut self, unshrunk: Cause) {
        if self.explained.len() >= MOST_REMEMBERED {
            self.explained.clear();
        }
        self.explained.insert(unshrunk);
    }

    /// Saves the finding, and only then withdraws those of this run that it stands for. It is kept if saving fails.
    pub fn record(&mut self, cause: Cause, mut finding: Finding) -> Result<(), FolderError> {
        let saved = self.folder.as_ref().map_or(Ok(()), |folder| folder.save(Instrument::Fuzz, &mut finding));
        let superseded = self.entries.extract_if(.., |entry| !entry.is_known() && cause.covers(&entry.cause));
        for entry in superseded.collect::<Vec<_>>() {
            if saved.is_ok() && entry.finding.replay != finding.replay {
                self.delete(&entry.finding);
            }
        }
        self.entries.push(Entry { cause, finding, seen: true });
        saved
    }

    /// Takes back the finding that was made of a case before shrinking.
    pub fn withdraw(&mut self, unshrunk: &Cause, unless: Option<&Cause>) {
        let found = self.entries.iter().position(|entry| !entry.is_known() && entry.cause == *unshrunk);
        if let Some(at) = found.filter(|_| unless != Some(unshrunk)) {
            let entry = self.entries.remove(at);
            if self.entries.iter().all(|other| other.finding.replay != entry.finding.replay) {
                self.delete(&entry.finding);
            }
        }
    }

    fn delete(&self, finding: &Finding) {
        let path = self.folder.as_ref().map(|folder| folder.path().join(&finding.replay));
        if let Some(path) = path.filter(|path| !self.earlier.contains(path)) {
            // A file that stays is still a true finding.
            let _ = fs::remove_file(path);
        }
    }

    pub fn failing(&self) -> usize {
        self.entries.iter().filter(|entry| !entry.is_known()).count()
    }

    /// Those that fail the run come first.
    pub fn into_findings(mut self) -> Vec<Finding> {
        self.entries.sort_by_key(|entry| (entry.is_known(), entry.cause.target));
        self.entries.into_iter().filter(|entry| entry.seen).map(|entry| entry.finding).collect()
    }
}

fn known(file: &Path, options: &Options) -> Result<Entry, String> {
    let finding = SavedFinding::load(file).map_err(|error| format!("it {}", error.cause))?.finding;
    let cause = Demonstration::of(&finding)?.cause;
    let accepted = Some(format!("known from {}", file.display()));
    let replay_arguments = replay_arguments(&options.subject, &options.reference);
    Ok(Entry { cause, finding: Finding { accepted, replay_arguments, ..finding }, seen: false })
}
