//! The time and memory that a kernel may use.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

#[derive(Clone, Debug)]
pub struct Limits {
    /// For one case, or for one step of a chain. Waiting for a core on a busy machine does not count.
    pub time: Duration,
    /// Resident memory in MiB, of the kernel's process and its descendants.
    pub memory: u64,
    /// Once this is set, a call that is waiting for a kernel gives up.
    pub interrupted: Arc<AtomicBool>,
    /// After this moment a batch is cut short, and a kernel that is silent for two seconds is not waited for.
    pub deadline: Option<Instant>,
}

impl Limits {
    pub const DEFAULT_SECONDS: u64 = 10;
    pub const DEFAULT_MEMORY: u64 = 2048;
    pub const SECONDS: RangeInclusive<f64> = 0.05..=86_400.0;
    pub const LEAST_MEMORY: u64 = 16;

    pub fn is_past_deadline(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// How long a silent kernel is waited for, however busy the machine is.
    pub fn longest_wait(&self) -> Duration {
        self.time.saturating_mul(4)
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            time: Duration::from_secs(Self::DEFAULT_SECONDS),
            memory: Self::DEFAULT_MEMORY,
            interrupted: Arc::default(),
            deadline: None,
        }
    }
}
