//! Keeps the output folder in step with the buckets, so that a kill loses nothing.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use fathomline_evidence::{Finding, Folder, FolderError, Instrument};

use crate::buckets::Buckets;
use crate::corpus::json_files;
use crate::severity::Severity;

pub struct SavedFindings {
    /// Each with the revisions of its buckets.
    current: Vec<(Vec<usize>, Finding)>,
    folder: Option<Folder>,
    /// The findings that were in the folder before this run, and that stay there.
    earlier: HashSet<PathBuf>,
}

impl SavedFindings {
    pub fn new(folder: Option<Folder>) -> Self {
        let earlier = folder.iter().flat_map(|folder| json_files(&folder.path().join("findings"))).flatten().collect();
        Self { current: Vec::new(), folder, earlier }
    }

    pub fn count(&self) -> usize {
        self.current.len()
    }

    /// Saves what is new, and only then deletes what that stands for.
    pub fn update(&mut self, buckets: &Buckets) -> Result<(), FolderError> {
        let (mut stale, mut saved) = (std::mem::take(&mut self.current), Ok(()));
        for group in buckets.groups() {
            let revisions: Vec<usize> = group.iter().map(|bucket| bucket.revision).collect();
            let unchanged = stale.extract_if(.., |(earlier, _)| *earlier == revisions).next();
            self.current.push(unchanged.unwrap_or_else(|| {
                let others: Vec<_> = group[1..].iter().map(|bucket| &bucket.entry).collect();
                let mut finding = group[0].entry.finding(&others);
                if let Some(Err(error)) = self.folder.as_ref().map(|folder| folder.save(Instrument::Fuzz, &mut finding))
                {
                    saved = Err(error);
                }
                (revisions, finding)
            }));
        }
        saved?;
        let is_current = |finding: &Finding| self.current.iter().any(|(_, other)| other.replay == finding.replay);
        for (_, finding) in stale.iter().filter(|(_, finding)| !is_current(finding)) {
            let path = self.folder.as_ref().map(|folder| folder.path().join(&finding.replay));
            // A file that stays is still a true finding.
            let _ = path.filter(|path| !self.earlier.contains(path)).map(fs::remove_file);
        }
        Ok(())
    }

    /// The most severe first. Those below `fail_on` are accepted.
    pub fn into_findings(self, fail_on: Severity) -> Vec<Finding> {
        let mut findings: Vec<Finding> = self.current.into_iter().map(|(_, finding)| finding).collect();
        for finding in &mut findings {
            let severity = finding.severity.as_ref().and_then(|name| name.parse::<Severity>().ok());
            let is_minor = severity.is_some_and(|severity| severity < fail_on);
            finding.accepted = is_minor.then(|| format!("its severity is below --fail-on {}", fail_on.name()));
        }
        findings
    }
}
