//! What a kernel can be asked.

use fathomline_cases::Target;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Abilities {
    pub targets: Vec<Target>,
    /// The soft forks that it says it lacks, as script flags.
    pub lacks: u32,
    /// The interface's functions that it lacks.
    pub missing: Vec<String>,
    /// Those that it has under a signature that we cannot call.
    pub changed: Vec<String>,
    /// Those that it has under an earlier signature, and that we call in that way.
    pub adapted: Vec<String>,
}
