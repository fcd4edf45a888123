//! Kaspa's own transaction validator, compiled from the files of `kaspa-consensus`. Only tests may depend on it.

// `--all-targets` would compile the validator's own tests, which need the rest of its crate.
#![cfg(not(test))]

use kaspa_consensus_core::config::params::MAINNET_PARAMS as MAINNET;
use kaspa_consensus_core::constants;
use kaspa_consensus_core::errors::tx::TxRuleError;
use kaspa_consensus_core::mass::MassCalculator;
use kaspa_consensus_core::tx::PopulatedTransaction;
use kaspa_txscript::SeqCommitAccessor;
use processes::transaction_validator::TransactionValidator;
use processes::transaction_validator::tx_validation_in_utxo_context::TxValidationFlags;

#[allow(dead_code, clippy::all, reason = "the code is Kaspa's")]
mod processes {
    include!(concat!(env!("OUT_DIR"), "/module.rs"));
}

#[derive(Debug)]
pub enum Refusal {
    Rule(TxRuleError),
    /// The node checks this of a whole block, outside the validator.
    HeavierThanABlock,
}

/// What mainnet makes of a transaction, alone in a block with this DAA score and median time.
pub fn validate(
    tx: &PopulatedTransaction<'_>,
    daa_score: u64,
    time: u64,
    blocks: Option<&dyn SeqCommitAccessor>,
) -> Result<(), Refusal> {
    let validator = TransactionValidator::new(
        MAINNET.max_tx_inputs,
        MAINNET.max_tx_outputs,
        MAINNET.max_signature_script_len,
        MAINNET.max_script_public_key_len,
        MAINNET.coinbase_payload_script_public_key_max_len,
        MAINNET.coinbase_maturity(),
        MAINNET.ghostdag_k(),
        Default::default(),
        MassCalculator::new_with_consensus_params(&MAINNET),
        MAINNET.mass_per_sig_op,
    );
    validator.validate_tx_in_isolation(tx.tx).map_err(Refusal::Rule)?;
    validator.validate_tx_in_header_context_with_args(tx.tx, daa_score, time).map_err(Refusal::Rule)?;
    // The mass is computed here, so that a refusal never rests on what the sender committed to.
    let flags = TxValidationFlags::SkipMassCheck;
    validator
        .validate_populated_transaction_and_get_fee(tx, daa_score, daa_score, flags, None, blocks)
        .map_err(Refusal::Rule)?;
    let (calculator, limits) = (&validator.mass_calculator, MAINNET.block_mass_limits);
    let masses = calculator.calc_non_contextual_masses(tx.tx);
    let stored = calculator.calc_contextual_masses(tx).is_some_and(|masses| masses.storage_mass <= limits.storage);
    let fits = stored && masses.compute_mass <= limits.compute && masses.transient_mass <= limits.transient;
    fits.then_some(()).ok_or(Refusal::HeavierThanABlock)
}
