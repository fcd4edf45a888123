//! `fathomline completions` and `fathomline man`.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, Command, ValueHint};
use clap_complete::Shell;

use crate::console;
use crate::exit::Exit;

const COMPLETIONS_EXAMPLES: &str = "\
Examples:
  fathomline completions bash > ~/.local/share/bash-completion/completions/fathomline
  fathomline completions fish > ~/.config/fish/completions/fathomline.fish";

const MAN_EXAMPLES: &str = "\
Examples:
  fathomline man | man -l -
  fathomline man ~/.local/share/man/man1";

/// Print a shell's completion script
#[derive(Args)]
#[command(after_help = COMPLETIONS_EXAMPLES)]
pub struct Completions {
    /// The shell that will read it
    shell: Shell,
}

/// Print the man page, or write a page for every command
#[derive(Args)]
#[command(after_help = MAN_EXAMPLES)]
pub struct Man {
    /// Where to write fathomline.1, fathomline-audit.1 and the rest
    #[arg(value_name = "DIR", value_hint = ValueHint::DirPath)]
    folder: Option<PathBuf>,
}

impl Completions {
    pub fn execute(&self, mut cli: Command) -> Result<Exit> {
        let mut script = vec![];
        clap_complete::generate(self.shell, &mut cli, "fathomline", &mut script);
        console::print(&String::from_utf8(script)?)?;
        Ok(Exit::Clean)
    }
}

impl Man {
    pub fn execute(&self, cli: Command) -> Result<Exit> {
        if let Some(folder) = &self.folder {
            let written = fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(cli, folder));
            written.with_context(|| format!("cannot write to {}", folder.display()))?;
        } else {
            let mut page = vec![];
            clap_mangen::Man::new(cli.disable_help_subcommand(true)).render(&mut page)?;
            console::print(&String::from_utf8(page)?)?;
        }
        Ok(Exit::Clean)
    }
}
