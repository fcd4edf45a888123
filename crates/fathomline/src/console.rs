//! Results go to standard output; progress and errors to standard error.

use std::io::{ErrorKind, Write};
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result};
use fathomline_evidence::Finding;
use fathomline_evidence::form::{terminal, words};
use indicatif::{ProgressBar, ProgressStyle};

use crate::exit::Exit;

/// Made on first use, and drawn only on a terminal.
static PROGRESS: OnceLock<ProgressBar> = OnceLock::new();

/// Shows one line in place of the last.
pub fn progress(line: &str) {
    let bar = PROGRESS.get_or_init(|| {
        let style = ProgressStyle::with_template("{spinner:.cyan} {elapsed:>3} {wide_msg}");
        ProgressBar::new_spinner().with_style(style.expect("the template is valid"))
    });
    if bar.is_hidden() {
        return;
    }
    if bar.message().is_empty() {
        bar.enable_steady_tick(Duration::from_millis(100));
    }
    bar.set_message(words::inert(line));
}

/// Says at once what the report will say at length.
pub fn found(finding: &Finding) {
    let say = || drop(anstream::stderr().write_all(terminal::found(finding).as_bytes()));
    match PROGRESS.get() {
        Some(bar) => bar.suspend(say),
        None => say(),
    }
}

fn clear_progress() {
    if let Some(bar) = PROGRESS.get() {
        bar.disable_steady_tick();
        bar.finish_with_message("");
        bar.finish_and_clear();
        bar.reset();
    }
}

/// Prints a result. Colour is dropped for a pipe and under `NO_COLOR`; a reader that has left is no error.
pub fn print(text: &str) -> Result<()> {
    clear_progress();
    let mut out = anstream::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

/// Says why a job could not be done.
pub fn fail(error: &anyhow::Error) -> Exit {
    clear_progress();
    // With standard error gone too, the exit status is all that is left to say it.
    let _ = anstream::stderr().write_all(terminal::error(&format!("{error:#}")).as_bytes());
    Exit::BadInput
}
