//! Turns a plan's steps into signed transactions.

use std::collections::HashMap;

use kaspa_consensus_core::Hash;
use kaspa_consensus_core::hashing::covenant_id::covenant_id;
use kaspa_consensus_core::hashing::sighash::{
    SigHashReusedValuesUnsync, calc_ecdsa_signature_hash, calc_schnorr_signature_hash,
};
use kaspa_consensus_core::hashing::sighash_type::SIG_HASH_ALL;
use kaspa_consensus_core::subnets::SUBNETWORK_ID_NATIVE;
use kaspa_consensus_core::tx::{
    CovenantBinding, PopulatedTransaction, ScriptPublicKey, Transaction, TransactionInput, TransactionOutpoint,
    TransactionOutput, UtxoEntry,
};
use kaspa_txscript::pay_to_script_hash_script;

use super::{Binding, Lock, Origin, Plan, Step};
use crate::contract::{Count, Value, push_prefix};
use crate::deployment::Deployment;

/// What a version 0 input commits to: the most that is relayed.
const SIGNATURE_OPERATIONS: u8 = 15;

/// A transaction with the coins that it spends.
#[derive(Clone)]
pub struct Built {
    pub tx: Transaction,
    pub spent: Vec<UtxoEntry>,
    /// For each input, the program and its script, unless it is a plain coin.
    pub scripts: Vec<Option<(usize, Vec<u8>)>>,
    /// For each input, its arguments with their signatures in place.
    pub arguments: Vec<Vec<Value>>,
}

impl Built {
    pub fn populated(&self) -> PopulatedTransaction<'_> {
        PopulatedTransaction::new(&self.tx, self.spent.clone())
    }
}

pub fn script_of(deployment: &Deployment, lock: &Lock) -> Option<ScriptPublicKey> {
    match lock {
        Lock::Program { program, state } => {
            Some(pay_to_script_hash_script(&deployment.programs.get(*program)?.with_state(state)))
        }
        Lock::Script(bytes) => {
            let (version, script) = bytes.split_first_chunk()?;
            Some(ScriptPublicKey::from_vec(u16::from_be_bytes(*version), script.to_vec()))
        }
    }
}

/// The coins of a plan as its steps are made.
pub struct Ledger<'a> {
    deployment: &'a Deployment,
    made: HashMap<Origin, (TransactionOutpoint, UtxoEntry)>,
    steps: usize,
}

impl<'a> Ledger<'a> {
    pub fn new(deployment: &'a Deployment) -> Self {
        Self { deployment, made: HashMap::new(), steps: 0 }
    }

    pub fn outpoint_of_coin(plan: &Plan, coin: usize) -> TransactionOutpoint {
        let beside = plan.coins.get(coin).and_then(|coin| coin.beside);
        let id = blake3::hash(&(beside.unwrap_or(coin) as u64).to_le_bytes());
        TransactionOutpoint::new(Hash::from_bytes(id.into()), beside.is_some().into())
    }

    pub fn coin(&self, plan: &Plan, origin: Origin) -> Option<(TransactionOutpoint, UtxoEntry)> {
        let Origin::Coin(index) = origin else { return self.made.get(&origin).cloned() };
        let coin = plan.coins.get(index)?;
        let id = Hash::try_from(&coin.covenant_id[..]).ok();
        let script = script_of(self.deployment, &coin.lock)?;
        Some((Self::outpoint_of_coin(plan, index), UtxoEntry::new(coin.value, script, coin.daa_score, false, id)))
    }

    /// Makes the next transaction, without signature scripts. `None` if the step names what does not exist.
    pub fn outline(&mut self, plan: &Plan, step: &Step) -> Option<Built> {
        let coins = step.inputs.iter().map(|input| self.coin(plan, input.origin));
        let (outpoints, spent): (Vec<_>, Vec<_>) = coins.collect::<Option<Vec<_>>>()?.into_iter().unzip();
        let inputs = step.inputs.iter().zip(&outpoints).map(|(input, &outpoint)| match step.version {
            0 => TransactionInput::new(outpoint, Vec::new(), input.sequence, SIGNATURE_OPERATIONS),
            _ => TransactionInput::new_with_compute_budget(outpoint, Vec::new(), input.sequence, u16::MAX),
        });
        let mut outputs = Vec::new();
        for (index, planned) in step.outputs.iter().enumerate() {
            let mut output = TransactionOutput::new(planned.value, script_of(self.deployment, &planned.lock)?);
            output.covenant = match planned.binding {
                Some(Binding::Continues(input)) => {
                    Some(CovenantBinding::new(input as u16, spent.get(input)?.covenant_id?))
                }
                Some(Binding::Starts) => Some(CovenantBinding::new(
                    0,
                    covenant_id(*outpoints.first()?, [(index as u32, &output)].into_iter()),
                )),
                None => None,
            };
            outputs.push(output);
        }
        let payload = step.payload.clone();
        let tx =
            Transaction::new(step.version, inputs.collect(), outputs, step.lock_time, SUBNETWORK_ID_NATIVE, 0, payload);
        for (index, output) in tx.outputs.iter().enumerate() {
            let id = output.covenant.map(|binding| binding.covenant_id);
            let entry = UtxoEntry::new(output.value, output.script_public_key.clone(), step.daa_score, false, id);
            self.made.insert(
                Origin::Output { step: self.steps, index },
                (TransactionOutpoint::new(tx.id(), index as u32), entry),
            );
        }
        self.steps += 1;
        Some(Built { tx, spent, scripts: Vec::new(), arguments: Vec::new() })
    }

    pub fn build(&mut self, plan: &Plan, step: &Step) -> Option<Built> {
        let mut built = self.outline(plan, step)?;
        let reused = SigHashReusedValuesUnsync::new();
        let populated = built.populated();
        let mut signed = Vec::new();
        for (index, input) in step.inputs.iter().enumerate() {
            let mut values = Vec::new();
            for argument in &input.arguments {
                let mut bytes = argument.bytes.clone();
                for signing in &argument.signatures {
                    let hash = if signing.ecdsa { calc_ecdsa_signature_hash } else { calc_schnorr_signature_hash };
                    let digest = hash(&populated, index, SIG_HASH_ALL, &reused).as_bytes();
                    let signature = self.deployment.keys.of(&signing.role).sign(digest, signing.ecdsa);
                    let place = bytes.get_mut(signing.at..)?.get_mut(..65)?;
                    place[..64].copy_from_slice(&signature);
                    place[64] = SIG_HASH_ALL.to_u8();
                }
                values.push(bytes);
            }
            signed.push(values);
        }
        for ((input, planned), values) in built.tx.inputs.iter_mut().zip(&step.inputs).zip(&signed) {
            let mut push = |prefix: Vec<u8>, bytes: &[u8]| input.signature_script.extend([&prefix, bytes].concat());
            let Lock::Program { program: index, state } = plan.lock(planned.origin)? else {
                values.iter().for_each(|value| push(push_prefix(value.len()), value));
                built.scripts.push(None);
                continue;
            };
            let program = &self.deployment.programs[*index];
            let entry = program.entries.get(planned.entry)?;
            for (slot, value) in entry.arguments.iter().zip(values) {
                // The solver counts on one form of push for every length that it leaves open.
                let open = [&[kaspa_txscript::opcodes::codes::OpPushData2][..], &(value.len() as u16).to_le_bytes()];
                push(if slot.count == Count::Any { open.concat() } else { push_prefix(value.len()) }, value);
            }
            let script = program.with_state(state);
            [&entry.tag, &script]
                .into_iter()
                .filter(|bytes| !bytes.is_empty())
                .for_each(|bytes| push(push_prefix(bytes.len()), bytes));
            built.scripts.push(Some((*index, script)));
        }
        built.arguments = signed;
        Some(built)
    }
}
