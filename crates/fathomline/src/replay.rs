//! `fathomline replay`: hands each saved finding to the instrument that made it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Args, ValueHint};
use fathomline_evidence::form::terminal;
use fathomline_evidence::{Instrument, Outcome, Replayed, SCHEMA, SavedFinding};
use serde::Serialize;

use crate::console;
use crate::exit::Exit;
use crate::session::Session;

const AFTER_HELP: &str = "\
Examples:
  fathomline replay fathomline-out/findings/*.json
  fathomline replay escape-3fa91c.json --contract mended.sil
  fathomline replay difference-81b0de.json --subject ./libkernel.so

Exits 1 if a finding still reproduces, and 0 if none does.";

/// Run saved findings again
///
/// A finding holds its own contract or case. A library or a command runs only if you name it here.
#[derive(Args)]
#[command(after_help = AFTER_HELP)]
pub struct Replay {
    /// Files from the findings/ folder of an earlier run
    #[arg(required = true, value_name = "FINDING.json", value_hint = ValueHint::FilePath)]
    findings: Vec<PathBuf>,
    /// Try an audit's finding on this contract or folder, in place of the sources that it holds
    #[arg(long, value_name = "FILE|FOLDER", value_hint = ValueHint::AnyPath)]
    contract: Option<PathBuf>,
    /// The kernel under test: core, model, a shared library, exec:COMMAND or node:COMMAND
    #[arg(long, value_name = "KERNEL")]
    subject: Option<String>,
    /// The kernel to compare it with
    #[arg(long, value_name = "KERNEL")]
    reference: Option<String>,
}

#[derive(Serialize)]
struct Answer {
    schema: u32,
    outcome: Outcome,
    /// Those that still reproduce.
    findings: Vec<Entry>,
    resolved: Vec<Entry>,
    /// Why some could not be run.
    incomplete: Vec<String>,
}

#[derive(Serialize)]
struct Entry {
    kind: String,
    title: String,
    replay: String,
    #[serde(flatten)]
    replayed: Replayed,
}

impl Replay {
    pub fn execute(&self, session: &Session) -> Result<Exit> {
        let (mut paragraphs, mut entries, mut incomplete) = (vec![], vec![], vec![]);
        let mut exit = Exit::Clean;
        for path in &self.findings {
            let replay = path.display().to_string();
            console::progress(&format!("replaying {replay}"));
            match self.load_and_run(path, session) {
                Ok((SavedFinding { finding, .. }, replayed)) => {
                    paragraphs.push(terminal::replayed(&replay, &finding, &replayed));
                    entries.push(Entry { kind: finding.kind, title: finding.title, replay, replayed });
                }
                Err(error) => {
                    exit = console::fail(&error);
                    incomplete.push(format!("{error:#}"));
                }
            }
        }
        if entries.is_empty() {
            return Ok(exit);
        }
        let (findings, resolved): (Vec<_>, _) = entries.into_iter().partition(|entry| entry.replayed.reproduces);
        let outcome = Outcome::of(!findings.is_empty(), incomplete.is_empty());
        session.answer(&paragraphs.join("\n"), &Answer { schema: SCHEMA, outcome, findings, resolved, incomplete })?;
        Ok(exit.max(outcome.into()))
    }

    fn load_and_run(&self, path: &Path, session: &Session) -> Result<(SavedFinding, Replayed)> {
        let saved = SavedFinding::load(path)?;
        let replayed = match saved.instrument {
            Instrument::Audit => self.on_covenant(&saved),
            Instrument::Fuzz | Instrument::Rules => self.on_kernels(&saved, session),
        };
        Ok((saved, replayed.with_context(|| format!("cannot replay {}", path.display()))?))
    }

    #[cfg(feature = "covenant")]
    fn on_covenant(&self, saved: &SavedFinding) -> Result<Replayed> {
        crate::covenant::replay(saved, self.contract.as_deref())
    }

    #[cfg(not(feature = "covenant"))]
    fn on_covenant(&self, _: &SavedFinding) -> Result<Replayed> {
        anyhow::bail!("it comes from an audit, and this build lacks the `covenant` feature")
    }

    #[cfg(feature = "bitcoin")]
    fn on_kernels(&self, saved: &SavedFinding, session: &Session) -> Result<Replayed> {
        crate::bitcoin::replay(saved, self.subject.as_deref(), self.reference.as_deref(), session)
    }

    #[cfg(not(feature = "bitcoin"))]
    fn on_kernels(&self, _: &SavedFinding, _: &Session) -> Result<Replayed> {
        anyhow::bail!("it concerns a Bitcoin kernel, and this build lacks the `bitcoin` feature")
    }
}
