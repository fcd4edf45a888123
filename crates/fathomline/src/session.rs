//! One invocation: what the instruments are told, and where their reports go.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;
use std::{env, thread};

use anyhow::{Result, ensure};
use fathomline_evidence::form::terminal::{self, Length};
use fathomline_evidence::form::{Form, pretty_json, words};
use fathomline_evidence::{Folder, FolderError, Report, Run, Subject};
use serde::Serialize;

use crate::exit::Exit;
use crate::options::{Format, Options};
use crate::{console, signals};

const INTERRUPTED: &str = "The run was interrupted before it had finished";

pub struct Session {
    pub options: Options,
    pub run: Run,
}

impl Session {
    pub fn new(options: Options) -> Self {
        let jobs = options.jobs.or(thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
        let run = Run::new(options.seed.unwrap_or(0), jobs);
        let (progress, found) = (Arc::new(console::progress), Arc::new(console::found));
        Self { run: Run { time: options.time, progress, found, ..run }, options }
    }

    /// For a search that should try something new each time, unless the user named a seed.
    pub fn with_fresh_seed(mut self) -> Self {
        // Short enough to type, and to survive readers of JSON that hold numbers as doubles.
        self.run.seed = self.options.seed.unwrap_or_else(|| RandomState::new().hash_one(()) >> 32);
        self
    }

    /// The output folder, created and tried. Call it before the work starts.
    pub fn folder(&self) -> Result<Folder> {
        Ok(Folder::open(&self.options.out, &[Form::ALWAYS, &self.extra_forms()].concat())?)
    }

    /// Saves a report's findings, prints it and writes its files.
    pub fn publish(&self, mut report: Report) -> Result<Exit> {
        let saved = self.folder().and_then(|folder| Ok(self.save(&folder, &mut report)?));
        self.print_text(&terminal::report(&report, self.length()))?;
        self.conclude(&[report], saved)
    }

    /// Examines each file and publishes its report, in a subfolder each if they are several.
    /// One that cannot be examined stops none of the others. The time limit and Ctrl-C are for all together.
    pub fn publish_each(&self, files: &[PathBuf], examine: impl Fn(&Path, &Run) -> Result<Report>) -> Result<Exit> {
        signals::catch(&self.run.interrupted)?;
        if let [only] = files {
            self.folder()?;
            return self.publish(until_interrupted(only, &self.run, &examine)?);
        }
        Folder::open(&self.options.out, &self.extra_forms())?;
        let names = subfolder_names(files);
        let open = |name| Folder::open(&self.options.out.join(name), Form::ALWAYS);
        let folders: Vec<Folder> = names.iter().map(open).collect::<Result<_, _>>()?;
        let (mut exit, mut reports, mut saved) = (Exit::Clean, vec![], Ok(()));
        for ((file, folder), name) in files.iter().zip(&folders).zip(names) {
            let time = self.run.time.map(|time| time.saturating_sub(self.run.started.elapsed()));
            let run = Run { started: Instant::now(), time, ..self.run.clone() };
            let examined = until_interrupted(file, &run, &examine);
            let was_examined = examined.is_ok();
            let mut report = examined.unwrap_or_else(|error| {
                exit = console::fail(&error);
                unexamined(file, &run, format!("{error:#}"))
            });
            report.subfolder = Some(name);
            saved = saved.and(self.save(folder, &mut report));
            if was_examined {
                self.print_text(&(terminal::report(&report, self.length()) + "\n"))?;
            }
            reports.push(report);
        }
        Ok(exit.max(self.conclude(&reports, saved.map_err(Into::into))?))
    }

    /// Prints the answer of a command that makes no report.
    pub fn answer(&self, text: &str, json: &impl Serialize) -> Result<()> {
        console::print(&if self.options.format == Format::Json { pretty_json(json) } else { text.to_owned() })
    }

    /// Removes the last run's reports, for a command that makes new ones. It may yet fail, and then leaves none.
    pub fn with_report(self) -> Result<Self> {
        Folder::clear(&self.options.out)?;
        Ok(self)
    }

    /// Refuses the options that ask for a report, for a command that makes none.
    pub fn without_report(self) -> Result<Self> {
        ensure!(
            self.extra_forms().is_empty(),
            "only audit, fuzz and rules write SARIF, JUnit or Markdown; this command prints text or JSON"
        );
        Ok(self)
    }

    fn save(&self, folder: &Folder, report: &mut Report) -> Result<(), FolderError> {
        report.command = self.command();
        folder.save_findings(report)
    }

    /// Writes the files of all reports at once, and says where they are only if they are there.
    fn conclude(&self, reports: &[Report], saved: Result<()>) -> Result<Exit> {
        let mut exit = reports.iter().map(|report| report.outcome().into()).fold(Exit::Clean, Exit::max);
        let extra = self.extra_forms();
        match saved.and_then(|()| Ok(Folder::open(&self.options.out, &extra)?.publish(reports, &extra)?)) {
            Ok(()) => self.print_text(&terminal::written(reports))?,
            // The folder could be written to when the run began, so the fault is not the caller's.
            Err(error) => {
                console::fail(&error.context("the report and its findings may not be saved"));
                exit = exit.max(Exit::Incomplete);
            }
        }
        if let Some(form) = self.options.format.form() {
            console::print(&form.render(reports))?;
        }
        Ok(exit)
    }

    fn print_text(&self, text: &str) -> Result<()> {
        if self.options.format == Format::Text { console::print(text) } else { Ok(()) }
    }

    fn length(&self) -> Length {
        if self.options.verbose { Length::Full } else { Length::Short }
    }

    /// The forms that were asked for, to print or to keep, beyond those that every run writes.
    fn extra_forms(&self) -> Vec<Form> {
        let asked = self.options.also.iter().map(|extra| extra.form()).chain(self.options.format.form());
        asked.filter(|form| !Form::ALWAYS.contains(form)).collect()
    }

    /// This invocation, with its seed spelt out.
    fn command(&self) -> String {
        let mut words: Vec<String> = env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
        if self.options.seed.is_none() {
            let end_of_options = words.iter().position(|word| word == "--").unwrap_or(words.len());
            words.splice(end_of_options..end_of_options, ["--seed".into(), self.run.seed.to_string()]);
        }
        format!("fathomline {}", words::shell_command(words))
    }
}

/// After Ctrl-C every report is incomplete, and an error is more likely its effect than the file's fault.
fn until_interrupted(file: &Path, run: &Run, examine: impl Fn(&Path, &Run) -> Result<Report>) -> Result<Report> {
    let interrupted = || run.interrupted.load(Ordering::Relaxed);
    match (!interrupted()).then(|| examine(file, run)) {
        Some(examined) if !interrupted() => examined,
        Some(Ok(mut report)) => {
            report.incomplete.insert(0, INTERRUPTED.into());
            Ok(report)
        }
        Some(Err(_)) | None => Ok(unexamined(file, run, INTERRUPTED.into())),
    }
}

/// Stands for a file that gave no report, so that no summary of the whole can pass for clean.
fn unexamined(file: &Path, run: &Run, reason: String) -> Report {
    Report {
        subject: Subject { name: file.display().to_string(), ..Subject::default() },
        verdict: "It was not examined.".into(),
        seed: run.seed,
        incomplete: vec![reason],
        ..Report::default()
    }
}

/// Each file's stem, led by its folder's name where stems repeat, and numbered where that is not enough.
fn subfolder_names(files: &[PathBuf]) -> Vec<String> {
    let stem = |path: &Path| path.file_stem().unwrap_or_default().to_string_lossy().trim_matches('.').to_owned();
    let stems: Vec<String> = files.iter().map(|file| stem(file)).collect();
    // Some file systems ignore case. The reserved names belong to runs that use the output folder itself.
    let mut taken: HashSet<String> = ["", "findings", "corpus"].map(String::from).into();
    let name = |(file, own): (&PathBuf, &String)| {
        let repeats = stems.iter().filter(|other| other.eq_ignore_ascii_case(own)).count() > 1;
        let base = match file.parent().map(stem) {
            Some(parent) if repeats && !parent.is_empty() => format!("{parent}-{own}"),
            _ => own.clone(),
        };
        let numbered = (2..).map(|number| format!("{base}-{number}"));
        let mut candidates = [base.clone()].into_iter().chain(numbered);
        candidates.find(|name| taken.insert(name.to_lowercase())).expect("the numbers do not run out")
    };
    files.iter().zip(&stems).map(name).collect()
}
