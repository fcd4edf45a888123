//! Kernels in processes of their own.

mod adapter;
mod child;
mod scratch;
mod serve;
mod usage;
mod worker;

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

pub use serve::serve_if_worker;
pub use worker::Worker;

use crate::Observation;

/// What a kernel may use.
#[derive(Clone, Debug)]
pub struct Limits {
    /// For one case, or for one step of a chain. Waiting for a core on a busy machine does not count.
    pub time: Duration,
    /// Resident memory in MiB, of the kernel's process and its descendants.
    pub memory: u64,
    /// Once this is set, a call that is waiting for a kernel gives up.
    pub interrupted: Arc<AtomicBool>,
}

impl Limits {
    pub const DEFAULT_SECONDS: u64 = 10;
    pub const DEFAULT_MEMORY: u64 = 2048;
    pub const SECONDS: RangeInclusive<f64> = 0.05..=86_400.0;
    pub const LEAST_MEMORY: u64 = 16;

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
        }
    }
}

pub type Outcome = Result<Observation, Failure>;

/// A kernel gave no answer. Its process is gone, and its chain with it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub ending: Ending,
    /// The function that was called last, unless the kernel is a command.
    pub function: Option<&'static str>,
    pub step: usize,
    /// The end of what it printed.
    pub output: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Signal(i32),
    Exit(i32),
    Hang,
    OutOfMemory,
}

impl fmt::Display for Ending {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Signal(number) => match signal_hook::low_level::signal_name(number) {
                Some(name) => write!(formatter, "crashes with {name}"),
                None => write!(formatter, "crashes with signal {number}"),
            },
            Self::Exit(status) => write!(formatter, "exits with status {status}"),
            Self::Hang => formatter.write_str("hangs"),
            Self::OutOfMemory => formatter.write_str("exceeds the memory limit"),
        }
    }
}
