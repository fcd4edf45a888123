//! The command line. Help, the man page and completions all come from this definition.

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

#[cfg(feature = "bitcoin")]
use crate::bitcoin;
#[cfg(feature = "covenant")]
use crate::covenant;
use crate::exit::Exit;
use crate::options::Options;
use crate::session::Session;
use crate::{manual, replay};

const AFTER_HELP: &str = "\
Examples:
  fathomline audit vault.sil                  Audit a Kaspa covenant
  fathomline fuzz --subject ./libkernel.so    Compare a Bitcoin implementation with Core
  fathomline replay fathomline-out/findings/*.json

Exit status:
  0 clean, 1 findings, 2 wrong call or bad input, 3 incomplete and no finding";

/// Checks what is written about consensus code against the engine that enforces it
#[derive(Parser)]
#[command(name = "fathomline", version, after_help = AFTER_HELP)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: Options,
}

#[derive(Subcommand)]
enum Command {
    #[cfg(feature = "covenant")]
    Audit(covenant::Audit),
    #[cfg(feature = "covenant")]
    Init(covenant::Init),
    #[cfg(feature = "bitcoin")]
    Fuzz(bitcoin::Fuzz),
    #[cfg(feature = "bitcoin")]
    Rules(bitcoin::Rules),
    #[cfg(feature = "bitcoin")]
    Explain(crate::explain::Explain),
    #[cfg(feature = "bitcoin")]
    Export(crate::export::Export),
    Replay(replay::Replay),
    Completions(manual::Completions),
    Man(manual::Man),
}

impl Cli {
    pub fn execute(self) -> Result<Exit> {
        let session = Session::new(self.options);
        match self.command {
            #[cfg(feature = "covenant")]
            Command::Audit(audit) => audit.execute(&session.with_report()?),
            #[cfg(feature = "covenant")]
            Command::Init(init) => init.execute(&session.without_report()?),
            #[cfg(feature = "bitcoin")]
            Command::Fuzz(fuzz) => fuzz.execute(&session.with_fresh_seed().with_report()?),
            #[cfg(feature = "bitcoin")]
            Command::Rules(rules) => rules.execute(&session.with_report()?),
            #[cfg(feature = "bitcoin")]
            Command::Explain(explain) => explain.execute(&session.without_report()?),
            #[cfg(feature = "bitcoin")]
            Command::Export(export) => export.execute(&session.without_report()?),
            Command::Replay(replay) => replay.execute(&session.without_report()?),
            Command::Completions(completions) => completions.execute(Self::command()),
            Command::Man(man) => man.execute(Self::command()),
        }
    }
}
