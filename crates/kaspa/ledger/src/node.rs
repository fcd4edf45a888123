//! The node's rules above the script engine, with mainnet's parameters. The facts are those of rusty-kaspa 2.1.0:
//! `kaspa-consensus` for what is mined, `kaspa-mining` for what is relayed.

use fathomline_evidence::form::words::grouped;
use fathomline_evidence::{Fact, NodeView};
use kaspa_consensus_core::config::params::MAINNET_PARAMS as MAINNET;
use kaspa_consensus_core::constants::{
    LOCK_TIME_THRESHOLD, MAX_SOMPI, SEQUENCE_LOCK_TIME_DISABLED, SEQUENCE_LOCK_TIME_MASK, TX_VERSION_TOCCATA,
};
use kaspa_consensus_core::mass::MassCalculator;
use kaspa_consensus_core::subnets::SUBNETWORK_NAMESPACE_LEN;
use kaspa_consensus_core::tx::UtxoEntry;
use kaspa_txscript::p2sh_sig_scanner;
use kaspa_txscript::script_class::ScriptClass;

use crate::{Built, Plan, Ruling};

const RELAY_FEE_PER_GRAM: u64 = 100;
const RELAYED_SIGNATURE_OPERATIONS: u64 = 15;

fn unless(holds: bool, rule: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(format!("the node's rule that {rule}")) }
}

fn calculator() -> MassCalculator {
    MassCalculator::new_with_consensus_params(&MAINNET)
}

fn fee(built: &Built) -> Option<u64> {
    fn total(mut values: impl Iterator<Item = u64>) -> Option<u64> {
        values.try_fold(0, u64::checked_add).filter(|&sum| sum <= MAX_SOMPI)
    }
    total(built.spent.iter().map(|coin| coin.amount))?
        .checked_sub(total(built.tx.outputs.iter().map(|output| output.value))?)
}

/// `None` where an amount of zero leaves it undefined.
fn storage_mass(built: &Built) -> Option<u64> {
    let amounts = built.tx.outputs.iter().map(|output| output.value).chain(built.spent.iter().map(|coin| coin.amount));
    let defined = fee(built).is_some() && !built.spent.is_empty() && amounts.into_iter().all(|amount| amount > 0);
    defined.then(|| calculator().calc_contextual_masses(&built.populated()))?.map(|mass| mass.storage_mass)
}

/// The rule that keeps this step of `plan` out of its block. If there is none, commits to its storage mass.
pub fn check(built: &Built, plan: &Plan, index: usize) -> Result<(), String> {
    let (tx, step) = (&built.tx, &plan.steps[index]);
    unless(tx.version <= TX_VERSION_TOCCATA, "the version is 0 or 1")?;
    unless(tx.version > 0 || tx.outputs.iter().all(|output| output.covenant.is_none()), "version 0 binds no output")?;
    let (namespace, tail) = tx.subnetwork_id.as_bytes().split_at(SUBNETWORK_NAMESPACE_LEN);
    let is_zero = |bytes: &[u8]| bytes.iter().all(|&byte| byte == 0);
    let is_users = tx.version > 0 && is_zero(tail) && !is_zero(&namespace[1..]);
    unless(is_users || is_zero(namespace) && is_zero(tail), "the subnetwork is the native one or a user's")?;
    unless(is_users || tx.gas == 0, "only a user's subnetwork has gas")?;
    let matured = |coin: &UtxoEntry| coin.block_daa_score.saturating_add(MAINNET.coinbase_maturity()) <= step.daa_score;
    unless(built.spent.iter().all(|coin| !coin.is_coinbase || matured(coin)), "a coinbase output has matured")?;
    unless((1..=MAINNET.max_tx_inputs).contains(&tx.inputs.len()), "a transaction has 1 to 1,000 inputs")?;
    unless(tx.outputs.len() <= MAINNET.max_tx_outputs, "a transaction has at most 1,000 outputs")?;
    let mut signature_scripts = tx.inputs.iter().map(|input| input.signature_script.len());
    unless(signature_scripts.all(|len| len <= MAINNET.max_signature_script_len), "limits a signature script's size")?;
    let mut scripts = tx.outputs.iter().map(|output| output.script_public_key.script().len());
    unless(scripts.all(|len| len <= MAINNET.max_script_public_key_len), "limits an output script's size")?;
    unless(tx.outputs.iter().all(|output| output.value > 0), "no output is zero")?;
    let spends = |origin| {
        plan.steps[..=index].iter().flat_map(|step| &step.inputs).filter(|input| input.origin == origin).count()
    };
    unless(step.inputs.iter().all(|input| spends(input.origin) == 1), "a coin is spent once")?;
    let outpoints: std::collections::HashSet<_> = tx.inputs.iter().map(|input| input.previous_outpoint).collect();
    unless(outpoints.len() == tx.inputs.len(), "a coin is spent once")?;
    unless(fee(built).is_some(), "outputs do not exceed inputs")?;

    let mut earlier = plan.steps[..index].iter();
    unless(
        earlier.all(|earlier| earlier.daa_score <= step.daa_score && earlier.time <= step.time),
        "time runs forward",
    )?;
    let now = if tx.lock_time < LOCK_TIME_THRESHOLD { step.daa_score } else { step.time };
    let all_final = tx.inputs.iter().all(|input| input.sequence == u64::MAX);
    unless(tx.lock_time == 0 || tx.lock_time < now || all_final, "the lock time has passed")?;
    let mut ages = tx.inputs.iter().zip(&built.spent).map(|(input, coin)| {
        let disabled = input.sequence & SEQUENCE_LOCK_TIME_DISABLED != 0;
        coin.block_daa_score.saturating_add(if disabled { 0 } else { input.sequence & SEQUENCE_LOCK_TIME_MASK })
    });
    unless(ages.all(|ripe| ripe <= step.daa_score), "each sequence lock has passed")?;

    let (masses, limits) = (calculator().calc_non_contextual_masses(tx), MAINNET.block_mass_limits);
    unless(masses.compute_mass <= limits.compute, "compute mass fits in a block")?;
    unless(masses.transient_mass <= limits.transient, "transient mass fits in a block")?;
    let storage = storage_mass(built).unwrap_or(u64::MAX);
    unless(storage <= limits.storage, "storage mass fits in a block")?;
    tx.set_storage_mass(storage);
    Ok(())
}

/// Whether a node would mine and relay the transaction. A low fee is no obstacle if an input can be added to pay it.
pub fn view(ruling: &Ruling, takes_fee_input: bool) -> NodeView {
    let Built { tx, spent, .. } = &ruling.built;
    let masses = calculator().calc_non_contextual_masses(tx);
    let least_fee = masses.normalized_max(&MAINNET.block_mass_limits.cofactors()) * RELAY_FEE_PER_GRAM;
    let fee = fee(&ruling.built).unwrap_or_default();
    let mut obstacles: Vec<String> = ruling.node.iter().map(|rule| format!("it breaks {rule}")).collect();
    if fee < least_fee && !takes_fee_input {
        obstacles.push(format!(
            "its fee of {} sompi is below the {} that relay takes",
            grouped(fee),
            grouped(least_fee)
        ));
    }
    let scripts = tx
        .outputs
        .iter()
        .map(|output| &output.script_public_key)
        .chain(spent.iter().map(|coin| &coin.script_public_key));
    if scripts.into_iter().any(|script| ScriptClass::from_script(script) == ScriptClass::NonStandard) {
        obstacles.push("a script that it pays to or spends is not standard".to_owned());
    }
    let counts = tx
        .inputs
        .iter()
        .zip(spent)
        .map(|(input, coin)| p2sh_sig_scanner(&input.signature_script, &coin.script_public_key));
    if let Some(count) = counts.max().filter(|&count| count > RELAYED_SIGNATURE_OPERATIONS) {
        obstacles.push(format!(
            "a script has {count} signature operations, and relay allows {RELAYED_SIGNATURE_OPERATIONS}"
        ));
    }
    let budget: u64 = tx.inputs.iter().filter_map(|input| input.compute_commit.compute_budget()).map(u64::from).sum();
    let facts = [
        ("compute mass", Some(masses.compute_mass), ""),
        ("transient mass", Some(masses.transient_mass), ""),
        ("storage mass", storage_mass(&ruling.built), ""),
        ("compute budget", Some(budget), ""),
        ("fee", Some(fee), " sompi"),
        ("least relay fee", Some(least_fee), " sompi"),
    ];
    let facts = facts
        .into_iter()
        .filter_map(|(name, value, unit)| Some(Fact { name: name.into(), value: grouped(value?) + unit }));
    NodeView {
        mined: ruling.accepted(),
        relayed: ruling.accepted() && obstacles.is_empty(),
        facts: facts.collect(),
        obstacles,
    }
}
