//! Checks, grades, findings and the reports that show them. Knows neither chain.

mod check;
mod finding;
mod report;
mod run;

pub use check::*;
pub use finding::*;
pub use report::*;
pub use run::*;
