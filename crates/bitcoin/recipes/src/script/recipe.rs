//! A spend, the transaction around it, and how a kernel is asked about it.

use fathomline_cases::{Case, Precomputed, ScriptCase, Spent};
use fathomline_consensus::Flags;
use serde::{Deserialize, Serialize};

use super::frame::TxContext;
use super::spend::Spend;
use crate::shrink::Simpler;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ScriptRecipe {
    pub(super) spend: Spend,
    pub(super) frame: TxContext,
    pub(super) flags: u32,
    pub(super) precomputed: Precomputed,
}

impl ScriptRecipe {
    pub(super) fn of(spend: Spend) -> Self {
        Self { spend, frame: TxContext::default(), flags: Flags::ALL.0, precomputed: Precomputed::default() }
    }

    pub(super) fn case(&self) -> Option<Case> {
        let lock = self.spend.lock()?;
        let (mut tx, mut spent) = self.frame.draft(lock.script.clone());
        let input = self.frame.inputs_before.len();
        self.spend.unlock(&lock, &mut tx, input, &mut spent)?;
        Some(Case::Script(ScriptCase {
            tx: tx.encode().into(),
            input: input as u32,
            spent: spent
                .into_iter()
                .map(|output| Spent { amount: output.amount.0, script: output.script.into() })
                .collect(),
            flags: self.flags & Flags::ALL.0,
            precomputed: self.precomputed,
        }))
    }

    pub(super) fn simpler(&self) -> Vec<Self> {
        let mut simpler = Simpler::than(self);
        simpler.within(self.frame.simpler(), |recipe| &mut recipe.frame);
        simpler.within(self.spend.simpler(), |recipe| &mut recipe.spend);
        simpler.with(|recipe| recipe.flags = Flags::ALL.0);
        simpler.with(|recipe| recipe.precomputed = Precomputed::default());
        simpler.variants
    }
}
