//! One case made in two ways, for the benchmark: as the audit makes it, and as a hand-written harness does.

use std::path::Path;
use std::sync::Arc;

use fathomline_evidence::Run;

use crate::baseline::{self, Case};
use crate::chain::{Keys, judge_last};
use crate::config::Config;
use crate::context::Context;
use crate::contract::Contract;
use crate::error::{Result, Text};
use crate::walk::Start;

/// The baseline of a contract's first entrypoint.
pub struct Yardstick {
    source: Text,
    call: Case,
}

impl Yardstick {
    pub fn new(path: &Path) -> Result<Self> {
        let (source, config, run) = (Text::read(path)?, Config::load(path, None)?, Run::new(0, 1));
        let contract = Contract::parse(&source)?;
        let draft = config.draft(&contract, &[&config.file.parameters], &[], &Arc::new(Keys::new(0)))?;
        let call = baseline::find(&Context::found(&contract, draft.deployment, &run)?, 0, Start::Any).call;
        Ok(Self {
            call: call.ok_or_else(|| source.error("its first entrypoint has no baseline"))?,
            source: source.clone(),
        })
    }

    pub fn script_len(&self) -> usize {
        self.call.deployment.subject().code.len()
    }

    /// Splices the states in, signs, and runs the engine and the node's rules. Says whether they accept.
    pub fn splice_sign_execute(&self) -> bool {
        judge_last(&self.call.deployment, &self.call.plan).is_some_and(|ruling| ruling.accepted())
    }

    /// The same, after compiling the source once for the state that is spent and once for the next.
    pub fn compile_sign_execute(&self) -> Result<impl Fn() -> bool> {
        let (contract, deployment) = (Contract::parse(&self.source)?, &self.call.deployment);
        let compiles = move || {
            contract
                .compile_text(&deployment.slots, &deployment.values)
                .is_some_and(|code| *code == *deployment.subject().code)
        };
        Ok(move || compiles() && compiles() && self.splice_sign_execute())
    }
}
