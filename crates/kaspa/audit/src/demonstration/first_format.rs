//! Format 1, which holds one contract and its siblings, and leaves out the parameters that follow from the code.

use std::collections::BTreeMap;

use fathomline_contract::{Contract, Meaning, OWN_TEMPLATE, Result};
use fathomline_ledger::{Lock, Plan};
use serde::Deserialize;

use super::{Build, Demonstration, Other, VERSION, damaged};

#[derive(Deserialize)]
struct Saved {
    seed: u64,
    contract: Build,
    /// By the struct through which the contract reads each.
    siblings: BTreeMap<String, Build>,
    plan: Plan,
    ends_refused: bool,
}

pub fn upgrade(saved: &serde_json::Value) -> Result<Demonstration> {
    let Saved { seed, contract, siblings, mut plan, ends_refused } = Saved::deserialize(saved).map_err(damaged)?;
    let source = contract.source.clone();
    let parsed = Contract::parse(&source)?;
    let mut layouts: Vec<&str> = parsed.reads().into_iter().filter(|layout| *layout != OWN_TEMPLATE).collect();
    layouts.sort_unstable();
    layouts.dedup();

    // Its programs are the contract, a script that anyone can spend, a look-alike, and one for each struct it reads.
    let (first_other, mut others) = (1 + siblings.len(), vec![Other::Puppet, Other::LookAlike { contract: 0 }]);
    let mut places = vec![0, first_other, first_other + 1];
    for layout in &layouts {
        places.push(siblings.keys().position(|known| known == layout).map(|at| at + 1).unwrap_or_else(|| {
            others.push(Other::StandIn { contract: 0, layout: (*layout).to_owned() });
            first_other + others.len() - 1
        }));
    }
    let outputs = plan.steps.iter_mut().flat_map(|step| &mut step.outputs).map(|output| &mut output.lock);
    for lock in plan.coins.iter_mut().map(|coin| &mut coin.lock).chain(outputs) {
        if let Lock::Program { program, .. } = lock {
            *program = places.get(*program).copied().unwrap_or(usize::MAX);
        }
    }

    let mut contracts: Vec<Build> = [contract].into_iter().chain(siblings.into_values()).collect();
    for (at, build) in contracts.iter_mut().enumerate() {
        for slot in Contract::parse(&build.source)?.parameters(&|_| None)? {
            let Meaning::Template(part, layout) = slot.meaning else { continue };
            let of = if layout == OWN_TEMPLATE {
                Some(at)
            } else {
                layouts.iter().position(|known| *known == layout).map(|read| places[3 + read])
            };
            build
                .derived
                .extend(of.filter(|_| !build.parameters.contains_key(&slot.name)).map(|of| (slot.name, (part, of))));
        }
    }
    Ok(Demonstration { version: VERSION, seed, contracts, others, plan, ends_refused })
}
