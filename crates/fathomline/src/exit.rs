//! The exit statuses, on which scripts rely.

use std::process::ExitCode;

use fathomline_evidence::Outcome;

/// Ordered by precedence: a command that does several jobs ends with the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Clean,
    Incomplete,
    Findings,
    BadInput,
}

impl From<Outcome> for Exit {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Clean => Exit::Clean,
            Outcome::Findings => Exit::Findings,
            Outcome::Incomplete => Exit::Incomplete,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        ExitCode::from(match exit {
            Exit::Clean => 0,
            Exit::Findings => 1,
            Exit::BadInput => 2,
            Exit::Incomplete => 3,
        })
    }
}
