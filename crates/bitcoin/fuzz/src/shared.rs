//! What the jobs of a campaign share.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use fathomline_cases::Target;
use fathomline_evidence::form::words::{counted, grouped};
use fathomline_evidence::{Finding, Run};
use fathomline_probe::Limits;
use fathomline_recipes::Regression;

use crate::buckets::Buckets;
use crate::corpus::Corpus;
use crate::error::Error;
use crate::execution::Execution;
use crate::finding::replay_arguments;
use crate::generators::Recipe;
use crate::known::Known;
use crate::options::Options;
use crate::queue::Origin;
use crate::saved_findings::SavedFindings;
use crate::tally::Tally;

/// How long after the time limit a finding may still be ranked, on kernels that keep answering.
const OVERTIME: Duration = Duration::from_secs(20);

pub struct Shared<'a> {
    pub options: &'a Options,
    pub run: &'a Run,
    /// The user's, with the run's deadline and a flag of our own that ends every wait.
    pub limits: Limits,
    pub corpus: Option<Corpus>,
    /// For each target, those that no job has taken yet.
    regressions: Mutex<[VecDeque<Regression<Recipe>>; Target::ALL.len()]>,
    buckets: Mutex<Buckets>,
    findings: Mutex<SavedFindings>,
    tally: Mutex<Tally>,
    stopped: AtomicBool,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a> Shared<'a> {
    pub fn new(options: &'a Options, run: &'a Run) -> Result<Self, Error> {
        let mut buckets = Buckets::default();
        buckets.known = Known::load_all(&options.known)?;
        let deadline = run.time.map(|time| run.started + time);
        Ok(Self {
            options,
            run,
            limits: Limits { interrupted: Arc::default(), deadline, ..options.limits.clone() },
            corpus: options.corpus.as_deref().map(Corpus::open).transpose()?,
            regressions: Mutex::default(),
            buckets: Mutex::new(buckets),
            findings: Mutex::new(SavedFindings::new(options.folder.clone())),
            tally: Mutex::default(),
            stopped: AtomicBool::new(false),
        })
    }

    /// The tally, and the findings with the known ones last.
    pub fn finish(self) -> (Tally, Vec<Finding>) {
        let (mut tally, options) = (std::mem::take(&mut *self.tally()), self.options);
        let known = std::mem::take(&mut self.buckets().known).into_iter().filter(|known| !known.causes.is_empty());
        let known = known.map(|Known { file, finding, .. }| Finding {
            accepted: Some(format!("known from {}", file.display())),
            replay_arguments: replay_arguments(&options.subject, &options.reference),
            ..finding
        });
        for (target, tally) in Target::ALL.into_iter().zip(&mut tally.targets) {
            if let Some(corpus) = &self.corpus {
                tally.corpus = corpus.files(target).map_or(0, |files| files.len() as u64);
            }
        }
        let found = self.findings.into_inner().unwrap_or_else(PoisonError::into_inner).into_findings(options.fail_on);
        (tally, found.into_iter().chain(known).collect())
    }

    /// Ends overdue waits, and shows the progress.
    pub fn watch(&self) {
        let overdue = self.run.time.is_some_and(|time| self.run.started.elapsed() > time + OVERTIME);
        if overdue {
            self.tally().incomplete.insert("a kernel was still at work long after the time limit".into());
        }
        if overdue || self.options.limits.interrupted.load(Relaxed) {
            self.limits.interrupted.store(true, Relaxed);
        }
        let findings = counted(locked(&self.findings).count(), "finding");
        let (cases, rules) = {
            let tally = self.tally();
            (tally.executions(), tally.rules.len())
        };
        let rate = grouped((cases as f64 / self.run.started.elapsed().as_secs_f64()) as u64);
        (self.run.progress)(&format!(
            "{} ({rate} a second), {} reached, {findings}",
            counted(cases, "case"),
            counted(rules, "rule")
        ));
    }

    pub fn buckets(&self) -> MutexGuard<'_, Buckets> {
        locked(&self.buckets)
    }

    pub fn tally(&self) -> MutexGuard<'_, Tally> {
        locked(&self.tally)
    }

    pub fn add_regressions(&self, target: Target, cases: Vec<Regression<Recipe>>) {
        self.tally().regressions_left += cases.len() as u64;
        locked(&self.regressions)[target as usize].extend(cases);
    }

    pub fn has_regressions(&self, target: Target) -> bool {
        !locked(&self.regressions)[target as usize].is_empty()
    }

    pub fn take_regression(&self, target: Target) -> Option<Regression<Recipe>> {
        locked(&self.regressions)[target as usize].pop_front()
    }

    pub fn return_regression(&self, regression: Regression<Recipe>) {
        locked(&self.regressions)[regression.case.target() as usize].push_front(regression);
    }

    /// How many of the `wanted` cases a job may run. None means that the campaign is over.
    pub fn claim(&self, wanted: usize, queues: usize) -> usize {
        if self.stopped.load(Relaxed) || self.options.limits.interrupted.load(Relaxed) || self.run.out_of_time() {
            return 0;
        }
        let mut tally = self.tally();
        // A few runs are still spread over every target.
        let left = self.options.runs.map_or(u64::MAX, |runs| (runs - tally.claimed).div_ceil(queues as u64));
        let granted = left.min(wanted as u64);
        tally.claimed += granted;
        granted as usize
    }

    pub fn count(&self, target: Target, steps: usize, execution: &Execution, is_regression: bool) -> bool {
        self.tally().count(target, steps, execution, is_regression, self.run.started.elapsed().as_secs_f64())
    }

    pub fn count_kept(&self, target: Target, kept: usize) {
        let corpus = &mut self.tally().targets[target as usize].corpus;
        *corpus = (kept as u64).max(*corpus);
    }

    pub fn stored(&self, target: Target) -> Result<Vec<PathBuf>, Error> {
        let Some(corpus) = &self.corpus else { return Ok(Vec::new()) };
        let unreadable =
            |cause: std::io::Error| Error::Input { path: corpus.path().join(target.name()), cause: cause.to_string() };
        corpus.files(target).map_err(unreadable)
    }

    pub fn keep(&self, recipe: &Recipe, origin: &Origin) {
        let from_outside = matches!(origin, Origin::Received) && self.options.broker.is_some();
        self.tally().imported += u64::from(from_outside);
        if let Some(corpus) = self.corpus.as_ref().filter(|_| from_outside || matches!(origin, Origin::Made))
            && let Err(cause) = corpus.save(recipe)
        {
            let cause = cause.kind();
            self.tally()
                .incomplete
                .insert(format!("the corpus in {} could not be written: {cause}", corpus.path().display()));
        }
    }

    pub fn damaged(&self, file: &Path, cause: &str) {
        self.tally().damaged.insert(file.into(), cause.into());
    }

    /// Changes the findings, and saves them.
    pub fn change<T>(&self, change: impl FnOnce(&mut Buckets) -> T) -> T {
        let mut buckets = self.buckets();
        let result = change(&mut buckets);
        let saved = locked(&self.findings).update(&buckets);
        drop(buckets);
        self.tally().incomplete.extend(saved.err().map(|error| error.to_string()));
        result
    }

    /// Learns which of a kernel's reasons tell nothing.
    pub fn note_reasons(&self, execution: &Execution, steps: usize) {
        for (step, (_, reason)) in (0..steps).filter_map(|step| Some((step, execution.reason(step)?))) {
            let has_changed = self.buckets().note_reason(reason, execution.refusal(step).map(|refusal| refusal.rule));
            if has_changed {
                self.change(|_| ());
            }
        }
    }

    pub fn stop_if_failed(&self) {
        if self.options.fail_fast && self.buckets().has_finding(self.options.fail_on) {
            self.stop();
        }
    }

    pub fn stop(&self) {
        self.stopped.store(true, Relaxed);
    }

    pub fn is_stopped(&self) -> bool {
        self.stopped.load(Relaxed) || self.limits.interrupted.load(Relaxed)
    }

    pub fn note(&self, kind: &'static str, title: String) {
        self.tally().notes.insert((kind, title));
    }

    pub fn give_up(&self, target: Target, reason: &str) {
        self.tally().incomplete.insert(format!("the {target} target could not go on: {reason}"));
    }
}
