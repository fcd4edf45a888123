//! Runs a campaign's jobs, and holds what they share.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::Duration;
use std::{panic, thread};

use fathomline_cases::Target;
use fathomline_evidence::form::words::{counted, grouped};
use fathomline_evidence::{Finding, Report, Run};
use fathomline_probe::{Error as ProbeError, Limits};

use crate::buckets::Buckets;
use crate::cause::Cause;
use crate::corpus::Corpus;
use crate::error::Error;
use crate::generators::{Generators, Recipe};
use crate::job::Job;
use crate::kernels::Execution;
use crate::options::{Broker, Options};
use crate::queue::Origin;
use crate::tally::Tally;
use crate::{peers, report};

const WATCH_INTERVAL: Duration = Duration::from_millis(100);

/// Compares two kernels until `options.runs` or `run.time` is reached; with neither, until it is interrupted.
pub fn fuzz(options: &Options, run: &Run) -> Result<Report, Error> {
    let untested_chains = Generators::open(options.chain_data.as_deref())?.untested();
    let shared = Shared {
        options,
        run,
        limits: Limits { interrupted: Arc::default(), ..options.limits.clone() },
        broker: match options.broker {
            Some(Broker::Hosted(address) | Broker::Joined(address)) => Some(address),
            None => (run.jobs > 1).then(peers::private_broker).transpose()?,
        },
        corpus: options.corpus.as_deref().map(Corpus::open).transpose()?,
        buckets: Mutex::new(Buckets::open(options)?),
        tally: Mutex::default(),
        stopped: AtomicBool::new(false),
    };
    let errors = shared.run_jobs();

    let mut tally = shared.tally.into_inner().unwrap_or_else(PoisonError::into_inner);
    let findings = shared.buckets.into_inner().unwrap_or_else(PoisonError::into_inner).into_findings();
    for error in errors {
        match error {
            Error::Probe(ProbeError::Interrupted) => {}
            Error::Probe(ProbeError::Scratch { .. }) => drop(tally.incomplete.insert(error.to_string())),
            _ if findings.is_empty() => return Err(error),
            _ => drop(tally.incomplete.insert(error.to_string())),
        }
    }
    if options.limits.interrupted.load(Relaxed) {
        tally.incomplete.insert("the run was interrupted before its limit".into());
    }
    if let Some(corpus) = &shared.corpus {
        for target in Target::ALL {
            tally.targets[target as usize].corpus = corpus.files(target).map_or(0, |files| files.len() as u64);
        }
    }
    Ok(report::report(options, run, tally, findings, untested_chains))
}

pub struct Shared<'a> {
    pub options: &'a Options,
    pub run: &'a Run,
    /// The user's, with a flag of our own that ends every wait.
    pub limits: Limits,
    pub broker: Option<SocketAddr>,
    corpus: Option<Corpus>,
    buckets: Mutex<Buckets>,
    tally: Mutex<Tally>,
    stopped: AtomicBool,
}

impl Shared<'_> {
    fn run_jobs(&self) -> Vec<Error> {
        thread::scope(|scope| {
            let (running, all_done) = mpsc::channel::<()>();
            let spawn = |number| {
                let running = running.clone();
                scope.spawn(move || {
                    let _running = running;
                    let error = Job::start(self, number).and_then(Job::run).err();
                    error.inspect(|_| self.stopped.store(true, Relaxed))
                })
            };
            let jobs: Vec<_> = (0..self.run.jobs.max(1)).map(spawn).collect();
            drop(running);
            while all_done.recv_timeout(WATCH_INTERVAL) == Err(mpsc::RecvTimeoutError::Timeout) {
                self.watch();
            }
            jobs.into_iter().filter_map(|job| job.join().unwrap_or_else(|cause| panic::resume_unwind(cause))).collect()
        })
    }

    fn watch(&self) {
        // A hang that began in time is still given the time to be confirmed.
        let overtime = self.limits.longest_wait().saturating_mul(2) + Duration::from_secs(10);
        let overdue = self.run.time.is_some_and(|time| self.run.started.elapsed() > time + overtime);
        if overdue {
            self.tally().incomplete.insert("a kernel was still at work long after the time limit".into());
        }
        if overdue || self.options.limits.interrupted.load(Relaxed) {
            self.limits.interrupted.store(true, Relaxed);
        }
        let findings = counted(self.buckets().failing(), "finding");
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
        self.buckets.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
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

    pub fn record(&self, cause: Cause, finding: Finding) {
        let saved = self.buckets().record(cause, finding);
        self.tally().incomplete.extend(saved.err().map(|error| error.to_string()));
    }

    pub fn found(&self) {
        self.stopped.fetch_or(self.options.fail_fast, Relaxed);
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
