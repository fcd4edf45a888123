//! A kernel's answer, or how it failed to give one.

use std::fmt;

use crate::observation::Observation;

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
