//! What every instrument is told about a run, and what it answers to a replay.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Serialize;

/// The options that all commands share.
#[derive(Clone)]
pub struct Run {
    pub seed: u64,
    pub jobs: usize,
    pub started: Instant,
    pub time: Option<Duration>,
    /// Takes one line that replaces the last, such as `grading 12/113`.
    pub progress: Arc<dyn Fn(&str) + Send + Sync>,
}

impl Run {
    /// A silent run with no time limit.
    pub fn new(seed: u64, jobs: usize) -> Self {
        Self { seed, jobs, started: Instant::now(), time: None, progress: Arc::new(|_| ()) }
    }

    pub fn out_of_time(&self) -> bool {
        self.time.is_some_and(|time| self.started.elapsed() >= time)
    }
}

/// What happened when a saved finding ran again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Replayed {
    pub reproduces: bool,
    /// A sentence each: what happened, or what stops it now.
    pub details: Vec<String>,
}
