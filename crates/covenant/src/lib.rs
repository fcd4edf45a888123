//! Audits Kaspa SilverScript covenants on the node's script engine.
#![allow(dead_code)]
mod baseline;
mod chain;
mod context;
mod contract;
mod deployment;
mod describe;
mod error;
mod founding;
mod grade;
mod setup;
mod solve;
mod walk;
