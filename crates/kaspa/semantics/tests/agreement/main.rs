//! The formula against the real engine and Kaspa's validator. `FATHOMLINE_TEST_SCALE=10` tries ten times as much.
#![allow(non_upper_case_globals, reason = "opcodes are matched by the engine's own names")]

mod bytecode;
mod case;
mod corners;
mod examples;
mod generate;
mod pin;
mod realise;
mod tally;
mod watch;
