//! The `fathomline` command.

// A build with one instrument leaves part of the shared plumbing idle.
#![cfg_attr(not(all(feature = "covenant", feature = "bitcoin")), allow(dead_code))]

#[cfg(feature = "bitcoin")]
mod bitcoin;
mod cli;
mod console;
#[cfg(feature = "covenant")]
mod covenant;
mod exit;
#[cfg(feature = "bitcoin")]
mod explain;
#[cfg(feature = "bitcoin")]
mod export;
mod manual;
mod options;
mod replay;
mod session;
mod signals;

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    #[cfg(feature = "bitcoin")]
    fathomline_fuzz::serve_if_worker();
    let exit = cli::Cli::parse().execute().unwrap_or_else(|error| console::fail(&error));
    exit.into()
}
