//! What a campaign is asked to do.

use std::net::SocketAddr;
use std::path::PathBuf;

use fathomline_cases::Target;
use fathomline_consensus::Flags;
use fathomline_evidence::Folder;
use fathomline_probe::{KernelSpec, Limits};

use crate::severity::Severity;

#[derive(Clone, Debug)]
pub struct Options {
    pub subject: KernelSpec,
    pub reference: KernelSpec,
    /// Each must compare something. With none, all four are tried.
    pub targets: Vec<Target>,
    /// The number of cases over all targets. With it, one job repeats exactly for a given seed and corpus.
    pub runs: Option<u64>,
    pub corpus: Option<PathBuf>,
    pub chain_data: Option<PathBuf>,
    /// Saved findings, or folders of them, whose causes do not fail the run.
    pub known: Vec<PathBuf>,
    /// Where findings are saved as soon as they are made.
    pub folder: Option<Folder>,
    pub fail_fast: bool,
    /// Findings below this severity are accepted.
    pub fail_on: Severity,
    /// The soft forks that a kernel does not have.
    pub lacks: Flags,
    pub regressions: bool,
    /// Whether findings are shrunk and ranked.
    pub shrink: bool,
    pub limits: Limits,
    /// Through which other processes share cases with this one.
    pub broker: Option<Broker>,
}

#[derive(Clone, Copy, Debug)]
pub enum Broker {
    /// Ours, which others may join.
    Hosted(SocketAddr),
    Joined(SocketAddr),
}

impl Default for Options {
    fn default() -> Self {
        Self {
            subject: KernelSpec::Model,
            reference: KernelSpec::Core,
            targets: Vec::new(),
            runs: None,
            corpus: None,
            chain_data: None,
            known: Vec::new(),
            folder: None,
            fail_fast: false,
            fail_on: Severity::Interface,
            lacks: Flags::NONE,
            regressions: true,
            shrink: true,
            limits: Limits::default(),
            broker: None,
        }
    }
}

impl Options {
    pub(crate) fn wants(&self, target: Target) -> bool {
        self.targets.is_empty() || self.targets.contains(&target)
    }
}
