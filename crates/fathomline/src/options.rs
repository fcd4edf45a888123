//! The options that all commands share.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum, ValueHint};
use fathomline_evidence::form::Form;

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Shared options")]
pub struct Options {
    /// The folder for reports and findings
    #[arg(long, global = true, value_name = "DIR", default_value = "fathomline-out", value_hint = ValueHint::DirPath)]
    pub out: PathBuf,
    /// What to print on standard output
    #[arg(long, global = true, value_enum, ignore_case = true, default_value_t = Format::Text)]
    pub format: Format,
    /// Further reports to write in the output folder, such as sarif,junit
    #[arg(long, global = true, value_name = "FORMS", value_enum, ignore_case = true, value_delimiter = ',')]
    pub also: Vec<Extra>,
    /// Fixes every random choice [default: 0, and a fresh one for fuzz]
    #[arg(long, global = true, value_name = "N")]
    pub seed: Option<u64>,
    /// How many cores to use [default: all]
    #[arg(long, short, global = true, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// Stop after this long
    #[arg(long, global = true, value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
    pub time: Option<Duration>,
    /// Print long lists in full
    #[arg(long, short, global = true)]
    pub verbose: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Sarif,
    Junit,
    Markdown,
}

impl Format {
    /// The file whose content this prints, unless it is the terminal's text.
    pub fn form(self) -> Option<Form> {
        match self {
            Format::Text => None,
            Format::Json => Some(Form::Json),
            Format::Sarif => Some(Form::Sarif),
            Format::Junit => Some(Form::Junit),
            Format::Markdown => Some(Form::Markdown),
        }
    }
}

/// A report that is written only on request.
#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Extra {
    Sarif,
    Junit,
    Markdown,
}

impl Extra {
    pub fn form(self) -> Form {
        match self {
            Extra::Sarif => Form::Sarif,
            Extra::Junit => Form::Junit,
            Extra::Markdown => Form::Markdown,
        }
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    const YEAR: f64 = 365.0 * 86_400.0;
    match text.parse::<f64>() {
        Ok(seconds) if (0.0..=YEAR).contains(&seconds) => Ok(Duration::from_secs_f64(seconds)),
        _ => Err("expected a number of seconds, such as 30 or 0.5, up to a year"),
    }
}
