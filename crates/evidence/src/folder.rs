//! The output folder. It never replaces a finding, nor a file that Fathomline did not write.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use crate::form::Form;
use crate::{Finding, Instrument, Report, SavedFinding};

const FINDINGS: &str = "findings";

/// Something could not be put in the output folder.
#[derive(Debug, thiserror::Error)]
pub enum FolderError {
    #[error("cannot write to {}: {cause}; choose another output folder with --out", path.display())]
    Unwritable { path: PathBuf, cause: io::Error },
    #[error("{} was not written by Fathomline and is left alone; move it, or choose another --out", .0.display())]
    Foreign(PathBuf),
}

/// An output folder that exists and can be written to.
#[derive(Clone, Debug)]
pub struct Folder {
    path: PathBuf,
}

impl Folder {
    /// Creates the folder and tries it, so that a long run does not fail at its end.
    pub fn open(path: &Path, forms: &[Form]) -> Result<Self, FolderError> {
        let folder = Self { path: path.to_owned() };
        staged(path, b"").map_err(unwritable(path))?;
        for &form in forms {
            folder.replaceable(form)?;
        }
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Saves a finding under a name made from its content, and fills in [`Finding::replay`].
    /// Saving it again, from any process, changes nothing.
    pub fn save(&self, instrument: Instrument, finding: &mut Finding) -> Result<(), FolderError> {
        let directory = self.path.join(FINDINGS);
        let bytes = SavedFinding { instrument, finding: finding.clone() }.encode();
        let digest = hex::encode(Sha256::digest(&bytes));
        let kind: String =
            finding.kind.chars().take(48).map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
        let mut file = staged(&directory, &bytes).map_err(unwritable(&directory))?;
        // A name taken by other content, be it a collision or an edited file, makes the next name longer.
        for digits in (6..=digest.len()).step_by(2) {
            let name = format!("{kind}-{}.json", &digest[..digits]);
            let path = directory.join(&name);
            match file.persist_noclobber(&path) {
                Err(taken) if taken.error.kind() != ErrorKind::AlreadyExists => {
                    return Err(unwritable(&path)(taken.error));
                }
                Err(taken) if !holds(&path, &bytes) => file = taken.file,
                _ => {
                    finding.replay = format!("{FINDINGS}/{name}");
                    return Ok(());
                }
            }
        }
        Err(FolderError::Foreign(directory.join(format!("{kind}-{digest}.json"))))
    }

    /// Saves the report's findings, and records in it where they are.
    pub fn save_findings(&self, report: &mut Report) -> Result<(), FolderError> {
        let directory = self.path.join(FINDINGS);
        fs::create_dir_all(&directory).map_err(unwritable(&directory))?;
        report.folder = self.path.clone();
        report.findings.iter_mut().try_for_each(|finding| self.save(report.instrument, finding))
    }

    /// Writes one form of the reports, in place of the one that an earlier run wrote.
    pub fn write(&self, form: Form, reports: &[Report]) -> Result<(), FolderError> {
        let path = self.replaceable(form)?;
        let file = staged(&self.path, form.render(reports).as_bytes()).map_err(unwritable(&path))?;
        file.persist(&path).map(drop).map_err(|failed| unwritable(&path)(failed.error))
    }

    fn replaceable(&self, form: Form) -> Result<PathBuf, FolderError> {
        let path = self.path.join(form.file_name());
        let ours = match fs::symlink_metadata(&path) {
            Err(absent) if absent.kind() == ErrorKind::NotFound => return Ok(path),
            Err(cause) => Err(cause),
            Ok(metadata) if !metadata.is_file() => Ok(false),
            Ok(_) => opening(&path).map(|opening| form.wrote(&String::from_utf8_lossy(&opening))),
        };
        if ours.map_err(unwritable(&path))? { Ok(path) } else { Err(FolderError::Foreign(path)) }
    }
}

fn opening(path: &Path) -> io::Result<Vec<u8>> {
    let mut opening = Vec::new();
    File::open(path)?.take(512).read_to_end(&mut opening)?;
    Ok(opening)
}

fn holds(path: &Path, bytes: &[u8]) -> bool {
    fs::metadata(path).is_ok_and(|file| file.len() == bytes.len() as u64) && fs::read(path).is_ok_and(|it| it == bytes)
}

/// A complete file under a temporary name, ready to be renamed.
fn staged(directory: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    fs::create_dir_all(directory)?;
    // Made like any other file: the library's own temporary files are readable by their owner alone.
    let mut file = tempfile::Builder::new().prefix(".fathomline-").make_in(directory, |path| File::create_new(path))?;
    file.write_all(bytes)?;
    Ok(file)
}

fn unwritable(path: &Path) -> impl FnOnce(io::Error) -> FolderError {
    move |cause| FolderError::Unwritable { path: path.to_owned(), cause }
}
