//! What was audited: the bytecode, its parameters and its address.

use fathomline_evidence::form::words::grouped;
use fathomline_evidence::{Fact, Subject};
use kaspa_addresses::Prefix;
use kaspa_txscript::{extract_script_pub_key_address, pay_to_script_hash_script};

use super::list;
use crate::chain::ENGINE;
use crate::config::Draft;
use crate::context::Context;
use crate::contract::Meaning;
use crate::deployment::Deployment;
use crate::describe::{self, kas};
use crate::error::Result;
use crate::solve::Algorithm;

pub fn parameters(deployment: &Deployment, draft: &Draft) -> Vec<Fact> {
    let each = deployment.slots.iter().zip(&deployment.values).enumerate().map(|(at, (slot, value))| {
        let origin = match &draft.given[at] {
            Some(given) if draft.swapped.contains(&at) => format!("swapped in for 0x{}", hex::encode(given)),
            Some(_) if draft.doubtful.contains(&at) => "pinned, and not what the code gives".to_owned(),
            _ if matches!(slot.meaning, Meaning::Template(..)) => "derived".to_owned(),
            Some(_) => "given".to_owned(),
            None => "chosen".to_owned(),
        };
        Fact { name: slot.name.clone(), value: format!("{} ({origin})", describe::value(deployment, slot, value)) }
    });
    each.collect()
}

/// The parameters that the audit had to choose, apart from those that follow from the code.
pub fn chosen(draft: &Draft) -> usize {
    draft
        .deployment
        .slots
        .iter()
        .zip(&draft.given)
        .filter(|(slot, given)| given.is_none() && !matches!(slot.meaning, Meaning::Template(..)))
        .count()
}

pub fn subject(context: &Context<'_>, draft: &Draft) -> Result<Subject> {
    let audited = &*context.deployment;
    let mut real = audited.clone();
    if !draft.swapped.is_empty() {
        let values = audited
            .values
            .iter()
            .zip(&draft.given)
            .map(|(ours, given)| given.clone().unwrap_or_else(|| ours.clone()))
            .collect();
        real.pinned = draft.given.iter().map(Option::is_some).collect();
        real = real.with_values(context.contract, values, &audited.knowledge)?;
    }
    let program = real.subject();
    let address = extract_script_pub_key_address(&pay_to_script_hash_script(&program.code), Prefix::Mainnet);
    // The audit's keys follow from its seed, so coins sent to its own address would be anyone's.
    let has_our_keys = real.slots.iter().zip(&draft.given).any(|(slot, given)| {
        given.is_none() && !slot.element.is_number() && !matches!(slot.meaning, Meaning::Template(..))
    });
    let swaps = list(draft.swapped.iter().map(|&at| format!("`{}`", audited.slots[at].name)));
    let facts = [
        ("script", Some(format!("{} bytes", grouped(program.code.len())))),
        ("address", address.ok().filter(|_| !has_our_keys).map(String::from)),
        ("template hash", Some(hex::encode(program.template_hash()))),
        ("swapped for the audit's own", Some(swaps).filter(|swaps| !swaps.is_empty())),
        ("balance", Some(kas(audited.balance))),
    ];
    let facts = facts.into_iter().filter_map(|(name, value)| Some(Fact { name: name.to_owned(), value: value? }));
    Ok(Subject {
        name: context.contract.text.name.clone(),
        fingerprint: format!(
            "blake2b:{}",
            hex::encode(Algorithm::Blake2b.digest(&[], &program.code).unwrap_or_default())
        ),
        engine: ENGINE.to_owned(),
        facts: facts.chain(parameters(audited, draft)).collect(),
        sources: vec![fathomline_evidence::Source {
            file: context.contract.text.name.clone(),
            text: context.contract.text.body.clone(),
        }],
    })
}
