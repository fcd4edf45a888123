//! A finding's transactions with all that they rest on, as they are saved and replayed. This is a stored format.

use std::collections::BTreeMap;
use std::sync::Arc;

use fathomline_evidence::Replayed;
use fathomline_evidence::form::words::counted;
use serde::{Deserialize, Serialize};

use crate::chain::{Keys, Plan, judge_strictly};
use crate::contract::{Contract, Element, Slot, decode_number};
use crate::deployment::{Deployment, Sibling};
use crate::error::{Error, Result, Text};
use crate::oracle::{Attack, Kind};

const VERSION: u32 = 1;
const MOST_STEPS: usize = 1_000;

#[derive(Serialize, Deserialize)]
pub struct Demonstration {
    version: u32,
    /// The seed from which the keys are made.
    seed: u64,
    contract: Build,
    /// By the struct through which the contract reads each.
    siblings: BTreeMap<String, Build>,
    plan: Plan,
    /// The fault is that the last step is refused.
    ends_refused: bool,
}

#[derive(Serialize, Deserialize)]
struct Build {
    source: Text,
    /// In hex. Those that follow from the code are left out, unless they were pinned to something else.
    parameters: BTreeMap<String, String>,
}

impl Build {
    fn of(source: &Text, deployment: &Deployment) -> Self {
        let stated = (0..deployment.slots.len())
            .filter(|&at| deployment.derived(at, deployment.subject()).as_ref() != Some(&deployment.values[at]));
        let parameters =
            stated.map(|at| (deployment.slots[at].name.clone(), hex::encode(&deployment.values[at]))).collect();
        Self { source: source.clone(), parameters }
    }

    /// `source` under these parameters. A key that only it takes is made up.
    fn deploy(&self, source: &Text, siblings: &[Sibling], keys: &Arc<Keys>) -> Result<Deployment> {
        let contract = Contract::parse(source)?;
        let value = |name: &str| hex::decode(self.parameters.get(name)?).ok();
        let slots = contract.parameters(&|name| value(name).map(|bytes| decode_number(&bytes)))?;
        let fits =
            |slot: &Slot| value(&slot.name).filter(|bytes| slot.width().is_none_or(|width| width == bytes.len()));
        let new_key = |slot: &Slot| {
            (slot.element == Element::Key && slot.width() == Some(32)).then(|| keys.of(&slot.name).public(false))
        };
        let given = slots.iter().map(|slot| fits(slot).or_else(|| new_key(slot))).collect();
        Deployment::new(&contract, slots, given, siblings, keys.clone())
    }
}

impl Demonstration {
    pub fn of(source: &Text, attack: &Attack) -> Self {
        let deployment = &attack.deployment;
        Self {
            version: VERSION,
            seed: deployment.keys.seed,
            contract: Build::of(source, deployment),
            siblings: deployment
                .siblings
                .iter()
                .map(|sibling| (sibling.layout.clone(), Build::of(&sibling.source, &sibling.deployment)))
                .collect(),
            plan: attack.plan.clone(),
            ends_refused: matches!(attack.kind, Kind::OverRefusal | Kind::PinnedValue),
        }
    }

    pub fn load(saved: &serde_json::Value) -> Result<Self> {
        if let Some(version) = saved["version"].as_u64().filter(|&version| version > u64::from(VERSION)) {
            return Err(Error(format!(
                "its transactions are in format {version}, and this release reads format {VERSION}; upgrade Fathomline"
            )));
        }
        let loaded = Self::deserialize(saved).map_err(|why| Error(format!("its transactions are damaged: {why}")))?;
        match loaded.plan.steps.len() {
            1..=MOST_STEPS => Ok(loaded),
            steps => Err(Error(format!("it has {steps} transactions, and a finding has 1 to {MOST_STEPS}"))),
        }
    }

    /// Signs and runs the transactions again, on the saved contract or on `mended`.
    pub fn replay(&self, mended: Option<&Text>) -> Result<Replayed> {
        let keys = Arc::new(Keys::new(self.seed));
        let siblings = self.siblings.iter().map(|(layout, build)| {
            Ok(Sibling {
                layout: layout.clone(),
                source: build.source.clone(),
                deployment: Arc::new(build.deploy(&build.source, &[], &keys)?),
            })
        });
        let siblings = siblings.collect::<Result<Vec<_>>>()?;
        let original = self.contract.deploy(&self.contract.source, &siblings, &keys)?;
        let damaged =
            || Error("its transactions are damaged: they name a coin or an entrypoint that does not exist".to_owned());
        let mut rulings = judge_strictly(&original, &self.plan).ok_or_else(damaged)?;
        let (mut deployment, source) = (original, mended.unwrap_or(&self.contract.source));
        if mended.is_some() {
            let changed = self.contract.deploy(source, &siblings, &keys)?;
            let plan = match self.plan.transplant(&deployment, &changed) {
                Ok(plan) => plan,
                Err(lacking) => {
                    return Ok(Replayed {
                        reproduces: false,
                        details: vec![format!("{} does not have {lacking}", source.name)],
                    });
                }
            };
            (rulings, deployment) = (judge_strictly(&changed, &plan).ok_or_else(damaged)?, changed);
        }
        let (steps, refusal) = (self.plan.steps.len(), rulings.last().and_then(|ruling| ruling.refusal(&deployment)));
        let Some(refusal) = refusal else {
            let details = vec![format!(
                "the engine and the node's rules accept {}",
                if steps == 1 {
                    "the transaction".to_owned()
                } else {
                    format!("all {}", counted(steps, "transaction"))
                }
            )];
            return Ok(Replayed { reproduces: !self.ends_refused, details });
        };
        let check = deployment.subject().checks.iter().find(|check| check.id == refusal);
        let place =
            check.map(|check| format!(", at {}:{}: {}", source.name, check.line, check.text)).unwrap_or_default();
        let details = vec![format!("transaction {} of {steps} is refused by {refusal}{place}", rulings.len())];
        Ok(Replayed { reproduces: self.ends_refused && rulings.len() == steps, details })
    }
}
