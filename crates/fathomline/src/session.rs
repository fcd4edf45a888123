//! One invocation: what the instruments are told, and where their reports go.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;
use std::{env, slice, thread};

use anyhow::{Result, ensure};
use fathomline_evidence::form::terminal::{self, Length};
use fathomline_evidence::form::{Form, pretty_json, words};
use fathomline_evidence::{Folder, Report, Run, Subject};
use serde::Serialize;

use crate::cli::{Format, Options};
use crate::console;
use crate::exit::Exit;

pub struct Session {
    pub options: Options,
    pub run: Run,
}

impl Session {
    pub fn new(options: Options) -> Self {
        let jobs = options.jobs.or(thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
        let run = Run::new(options.seed.unwrap_or(0), jobs);
        Self { run: Run { time: options.time, progress: Arc::new(console::progress), ..run }, options }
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

    /// Saves a report's findings, writes its files and prints it.
    pub fn publish(&self, mut report: Report) -> Result<Exit> {
        let folder = self.folder()?;
        self.file(&folder, &mut report)?;
        self.print_text(&terminal::report(&report, self.length()))?;
        self.conclude(&folder, &[report])
    }

    /// Examines each file and publishes its report, in a subfolder each if they are several.
    /// One that cannot be examined stops none of the others. The time limit is for all together.
    pub fn publish_each(&self, files: &[PathBuf], examine: impl Fn(&Path, &Run) -> Result<Report>) -> Result<Exit> {
        if let [only] = files {
            self.folder()?;
            return self.publish(examine(only, &self.run)?);
        }
        let top = Folder::open(&self.options.out, &self.extra_forms())?;
        let open = |name| Folder::open(&self.options.out.join(name), Form::ALWAYS);
        let folders: Vec<Folder> = subfolder_names(files).into_iter().map(open).collect::<Result<_, _>>()?;
        let mut exit = Exit::Clean;
        let mut reports = vec![];
        for (file, folder) in files.iter().zip(&folders) {
            let time = self.run.time.map(|time| time.saturating_sub(self.run.started.elapsed()));
            let run = Run { started: Instant::now(), time, ..self.run.clone() };
            match examine(file, &run) {
                Ok(mut report) => {
                    self.file(folder, &mut report)?;
                    self.print_text(&(terminal::report(&report, self.length()) + "\n"))?;
                    reports.push(report);
                }
                Err(error) => {
                    exit = console::fail(&error);
                    let mut report = unexamined(file, &run, &error);
                    self.file(folder, &mut report)?;
                    reports.push(report);
                }
            }
        }
        self.print_text(&terminal::overview(&reports))?;
        Ok(exit.max(self.conclude(&top, &reports)?))
    }

    /// Prints the answer of a command that makes no report.
    pub fn answer(&self, text: &str, json: &impl Serialize) -> Result<()> {
        console::print(&if self.options.format == Format::Json { pretty_json(json) } else { text.to_owned() })
    }

    /// Refuses the options that ask for a report, for a command that makes none.
    pub fn without_report(self) -> Result<Self> {
        ensure!(
            self.extra_forms().is_empty(),
            "only audit, fuzz and rules write SARIF, JUnit or Markdown; this command prints text or JSON"
        );
        Ok(self)
    }

    fn file(&self, folder: &Folder, report: &mut Report) -> Result<()> {
        report.command = self.command();
        folder.save_findings(report)?;
        Ok(Form::ALWAYS.iter().try_for_each(|&form| folder.write(form, slice::from_ref(report)))?)
    }

    /// Writes and prints the forms that cover all reports at once.
    fn conclude(&self, folder: &Folder, reports: &[Report]) -> Result<Exit> {
        self.extra_forms().into_iter().try_for_each(|form| folder.write(form, reports))?;
        if let Some(form) = self.options.format.form() {
            console::print(&form.render(reports))?;
        }
        Ok(reports.iter().map(|report| report.outcome().into()).fold(Exit::Clean, Exit::max))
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

/// Stands for a file that gave no report, so that no summary of the whole can pass for clean.
fn unexamined(file: &Path, run: &Run, error: &anyhow::Error) -> Report {
    Report {
        subject: Subject { name: file.display().to_string(), ..Subject::default() },
        verdict: "This file could not be examined.".into(),
        seed: run.seed,
        incomplete: vec![format!("{error:#}")],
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
