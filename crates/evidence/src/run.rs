//! What every instrument is told about a run, and what it answers to a replay.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde::Serialize;

use crate::Finding;

/// The options that all commands share.
#[derive(Clone)]
pub struct Run {
    pub seed: u64,
    pub jobs: usize,
    pub started: Instant,
    pub time: Option<Duration>,
    /// Takes one line that replaces the last, such as `grading 12/113`.
    pub progress: Arc<dyn Fn(&str) + Send + Sync>,
    /// Takes each finding as soon as it is shown, before the report is ready.
    pub found: Arc<dyn Fn(&Finding) + Send + Sync>,
    /// Set when the user asks to stop. The run then ends as it does when time is up.
    pub interrupted: Arc<AtomicBool>,
}

impl Run {
    /// A silent run with no time limit.
    pub fn new(seed: u64, jobs: usize) -> Self {
        Self {
            seed,
            jobs,
            started: Instant::now(),
            time: None,
            progress: Arc::new(|_| ()),
            found: Arc::new(|_| ()),
            interrupted: Arc::default(),
        }
    }

    pub fn out_of_time(&self) -> bool {
        self.interrupted.load(Ordering::Relaxed) || self.time.is_some_and(|time| self.started.elapsed() >= time)
    }
}

/// What happened when a saved finding ran again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Replayed {
    pub reproduces: bool,
    /// A sentence each: what happened, or what stops it now.
    pub details: Vec<String>,
}
