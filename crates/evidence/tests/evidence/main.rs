//! The output folder, the finding files and the forms, through the crate's public interface.

mod folder;
mod forms;
mod proofs;
mod samples;
mod sarif;
