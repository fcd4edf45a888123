//! A case on which the kernels diverge.

use std::collections::HashSet;

use fathomline_cases::Case;
use fathomline_recipes::chain::delivery::{header_of, lineage};

use crate::generators::Recipe;
use crate::symptom::Divergence;

#[derive(Clone)]
pub struct Example {
    /// A chain starts from genesis, and may go on after the divergence.
    pub case: Case,
    /// What the case, or the case before some bytes were dropped, was built from.
    pub recipe: Option<Recipe>,
    pub divergence: Divergence,
}

impl Example {
    /// That of the block on which the diverging step builds.
    pub fn height(&self) -> u32 {
        let Case::Chain(chain) = self.up_to_divergence() else { return 0 };
        let ancestors: HashSet<_> = lineage(&chain.steps).iter().filter_map(header_of).map(|it| it.previous).collect();
        (ancestors.len() as u32).saturating_sub(1)
    }

    /// The case without the steps after the divergence.
    pub fn up_to_divergence(&self) -> Case {
        let mut case = self.case.clone();
        if let Case::Chain(chain) = &mut case {
            chain.steps.truncate(self.divergence.step + 1);
        }
        case
    }
}
