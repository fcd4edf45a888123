//! Checks, grades, findings and the reports that show them. Knows neither chain.

mod check;
mod finding;
mod folder;
pub mod form;
mod proof;
mod report;
mod run;
mod saved;
mod summary;
mod tally;

pub use check::*;
pub use finding::*;
pub use folder::*;
pub use proof::*;
pub use report::*;
pub use run::*;
pub use saved::*;
pub use summary::*;
pub use tally::*;
