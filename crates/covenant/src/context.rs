//! What every stage of one audit shares.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use fathomline_evidence::Run;

use crate::contract::{Contract, Hole, Program};
use crate::deployment::Deployment;
use crate::error::Result;
use crate::founding;
use crate::setup::Setup;
use crate::solve::Effort;
use crate::walk::Aim;

pub struct Context<'a> {
    pub contract: &'a Contract<'a>,
    pub run: &'a Run,
    pub deployment: Arc<Deployment>,
    /// The deployment before its parameters were chosen.
    draft: Deployment,
    holes: OnceLock<Vec<Hole>>,
}

fn deadline(run: &Run) -> Option<Instant> {
    run.started.checked_add(run.time?)
}

impl<'a> Context<'a> {
    pub fn found(contract: &'a Contract<'a>, draft: Deployment, run: &'a Run) -> Result<Self> {
        (run.progress)("choosing parameters");
        let deployment = Arc::new(founding::found(contract, draft.clone(), deadline(run))?);
        Ok(Self { contract, run, deployment, draft, holes: OnceLock::new() })
    }

    pub fn with_deployment(&self, deployment: Deployment) -> Self {
        Self {
            contract: self.contract,
            run: self.run,
            draft: deployment.clone(),
            deployment: Arc::new(deployment),
            holes: OnceLock::new(),
        }
    }

    pub fn program(&self) -> &Program {
        self.deployment.subject()
    }

    pub fn effort(&self, steps: u32) -> Effort {
        Effort::new(steps, deadline(self.run))
    }

    /// Other parameters, for a call or a refusal that the chosen ones rule out.
    pub fn refound(&self, setups: &[Setup], aim: Option<Aim>, effort: &Effort) -> Option<Arc<Deployment>> {
        let holes = self.holes.get_or_init(|| founding::all_holes(self.contract, &self.draft));
        let in_code = holes.iter().any(|hole| hole.op > self.program().fields.len());
        in_code.then(|| founding::refound(self.contract, &self.draft, holes, setups, aim, effort))?.map(Arc::new)
    }
}
