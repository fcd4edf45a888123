//! The output folder. It never replaces a finding, nor a file that Fathomline did not write.
//! The reports in it are all of one run.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::slice;

use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use crate::form::{Form, json};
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
        report.findings.iter_mut().try_for_each(|finding| self.save(report.instrument, finding))?;
        let names = fs::read_dir(&directory).map_err(unwritable(&directory))?.flatten().map(|entry| entry.file_name());
        let saved = names.map(|name| format!("{FINDINGS}/{}", name.display())).filter(|file| file.ends_with(".json"));
        report.other_findings = saved.filter(|file| report.findings.iter().all(|own| own.replay != *file)).collect();
        report.other_findings.sort();
        Ok(())
    }

    /// Removes the reports of earlier runs, so that none outlives a run that ends without one. Findings stay.
    pub fn clear(path: &Path) -> Result<(), FolderError> {
        let _lock = lock(path);
        remove_reports(path)
    }

    /// Puts these reports in place of all others: each in its own folder, and together in the `extra` forms here.
    /// Runs that end at the same moment take turns.
    pub fn publish(&self, reports: &[Report], extra: &[Form]) -> Result<(), FolderError> {
        let _lock = lock(&self.path);
        remove_reports(&self.path)?;
        for report in reports {
            let write =
                |folder: &Self| Form::ALWAYS.iter().try_for_each(|&it| folder.write(it, slice::from_ref(report)));
            match &report.subfolder {
                None => write(self)?,
                Some(name) => {
                    let own = Self { path: self.path.join(name) };
                    remove_forms(&own.path)?;
                    write(&own)?;
                }
            }
        }
        extra.iter().try_for_each(|&form| self.write(form, reports))
    }

    fn write(&self, form: Form, reports: &[Report]) -> Result<(), FolderError> {
        let path = self.replaceable(form)?;
        let file = staged(&self.path, form.render(reports).as_bytes()).map_err(unwritable(&path))?;
        file.persist(&path).map(drop).map_err(|failed| unwritable(&path)(failed.error))
    }

    fn replaceable(&self, form: Form) -> Result<PathBuf, FolderError> {
        let path = self.path.join(form.file_name());
        match written_by_us(&path, form).map_err(unwritable(&path))? {
            Some(false) => Err(FolderError::Foreign(path)),
            Some(true) | None => Ok(path),
        }
    }
}

/// Waits for other runs, and holds them off until it is dropped. A file system that has no locks still gets its reports.
fn lock(directory: &Path) -> Option<File> {
    let handle = directory.is_dir().then(|| File::open(directory))?.ok()?;
    handle.lock().ok().map(|()| handle)
}

/// Leaves alone a subfolder that was some run's own output folder.
fn remove_reports(directory: &Path) -> Result<(), FolderError> {
    let Ok(entries) = fs::read_dir(directory) else { return Ok(()) };
    for entry in entries.flatten().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())) {
        let report = entry.path().join(Form::Json.file_name());
        let name = entry.file_name();
        if report.is_file() && opening(&report).is_ok_and(|text| json::names_subfolder(&text, &name.to_string_lossy()))
        {
            remove_forms(&entry.path())?;
        }
    }
    remove_forms(directory)
}

fn remove_forms(directory: &Path) -> Result<(), FolderError> {
    for &form in Form::ALL {
        let path = directory.join(form.file_name());
        if let Ok(Some(true)) = written_by_us(&path, form) {
            fs::remove_file(&path).map_err(unwritable(&path))?;
        }
    }
    Ok(())
}

/// `None` if there is no such file.
fn written_by_us(path: &Path, form: Form) -> io::Result<Option<bool>> {
    let ours = fs::symlink_metadata(path).and_then(|metadata| Ok(metadata.is_file() && form.wrote(&opening(path)?)));
    match ours {
        Err(absent) if absent.kind() == ErrorKind::NotFound => Ok(None),
        ours => ours.map(Some),
    }
}

fn opening(path: &Path) -> io::Result<String> {
    let mut opening = Vec::new();
    File::open(path)?.take(512).read_to_end(&mut opening)?;
    Ok(String::from_utf8_lossy(&opening).into_owned())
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
