//! Turns a plan's steps into signed transactions.

use std::collections::HashMap;

use fathomline_contract::{Count, Program, Value, push_prefix};
use kaspa_consensus_core::Hash;
use kaspa_consensus_core::hashing::covenant_id::covenant_id;
use kaspa_consensus_core::hashing::sighash::{
    SigHashReusedValuesUnsync, calc_ecdsa_signature_hash, calc_schnorr_signature_hash,
};
use kaspa_consensus_core::hashing::sighash_type::SigHashType;
use kaspa_consensus_core::subnets::{SUBNETWORK_ID_NATIVE, SubnetworkId};
use kaspa_consensus_core::tx::{
    CovenantBinding, PopulatedTransaction, ScriptPublicKey, Transaction, TransactionInput, TransactionOutpoint,
    TransactionOutput, UtxoEntry,
};
use kaspa_txscript::opcodes::codes::{Op1, Op1Negate, OpPushData1, OpPushData2, OpPushData4};
use kaspa_txscript::pay_to_script_hash_script;

use crate::{Binding, Chain, Input, Lock, Origin, Plan, Push, Step};

/// What a version 0 input commits to: the most that is relayed.
const SIGNATURE_OPERATIONS: u8 = 15;

/// A program, its script and what is pushed before that.
type Revealed = (usize, Vec<u8>, Vec<u8>);

/// A transaction with the coins that it spends.
#[derive(Clone)]
pub struct Built {
    pub tx: Transaction,
    pub spent: Vec<UtxoEntry>,
    /// For each input, unless it is a plain coin.
    pub scripts: Vec<Option<Revealed>>,
    /// For each input, its arguments with their signatures in place.
    pub arguments: Vec<Vec<Value>>,
}

impl Built {
    pub fn populated(&self) -> PopulatedTransaction<'_> {
        PopulatedTransaction::new(&self.tx, self.spent.clone())
    }
}

pub fn script_of(chain: &Chain, lock: &Lock) -> Option<ScriptPublicKey> {
    match lock {
        Lock::Program { program, state } => {
            Some(pay_to_script_hash_script(&chain.programs.get(*program)?.with_state(state)))
        }
        Lock::Script(bytes) => {
            let (version, script) = bytes.split_first_chunk()?;
            Some(ScriptPublicKey::from_vec(u16::from_be_bytes(*version), script.to_vec()))
        }
    }
}

/// The coins of a plan as its steps are made.
pub struct Ledger<'a> {
    chain: &'a Chain,
    made: HashMap<Origin, (TransactionOutpoint, UtxoEntry)>,
    steps: usize,
}

impl<'a> Ledger<'a> {
    pub fn new(chain: &'a Chain) -> Self {
        Self { chain, made: HashMap::new(), steps: 0 }
    }

    fn outpoint_of_coin(plan: &Plan, coin: usize) -> TransactionOutpoint {
        if let Some(stated) = plan.coins.get(coin).and_then(|coin| coin.outpoint.as_ref()) {
            return TransactionOutpoint::new(Hash::from_bytes(stated.transaction), stated.index);
        }
        let beside = plan.coins.get(coin).and_then(|coin| coin.beside);
        let id = blake3::hash(&(beside.unwrap_or(coin) as u64).to_le_bytes());
        TransactionOutpoint::new(Hash::from_bytes(id.into()), beside.is_some().into())
    }

    pub fn coin(&self, plan: &Plan, origin: Origin) -> Option<(TransactionOutpoint, UtxoEntry)> {
        let Origin::Coin(index) = origin else { return self.made.get(&origin).cloned() };
        let coin = plan.coins.get(index)?;
        let id = Hash::try_from(&coin.covenant_id[..]).ok();
        let script = script_of(self.chain, &coin.lock)?;
        Some((
            Self::outpoint_of_coin(plan, index),
            UtxoEntry::new(coin.value, script, coin.daa_score, coin.coinbase, id),
        ))
    }

    /// Makes the next transaction, without signature scripts. `None` if the step names what does not exist.
    pub fn outline(&mut self, plan: &Plan, step: &Step) -> Option<Built> {
        let coins = step.inputs.iter().map(|input| self.coin(plan, input.origin));
        let (outpoints, spent): (Vec<_>, Vec<_>) = coins.collect::<Option<Vec<_>>>()?.into_iter().unzip();
        let inputs = step.inputs.iter().zip(&outpoints).map(|(input, &outpoint)| match step.version {
            0 => TransactionInput::new(outpoint, Vec::new(), input.sequence, SIGNATURE_OPERATIONS),
            _ => TransactionInput::new_with_compute_budget(outpoint, Vec::new(), input.sequence, u16::MAX),
        });
        let outputs = step
            .outputs
            .iter()
            .map(|planned| Some(TransactionOutput::new(planned.value, script_of(self.chain, &planned.lock)?)));
        let unbound = outputs.collect::<Option<Vec<_>>>()?;
        let mut outputs = unbound.clone();
        for (index, binding) in
            step.outputs.iter().enumerate().filter_map(|(index, planned)| Some((index, planned.binding?)))
        {
            let together = |other: &usize| {
                *other == index || binding != Binding::Starts && step.outputs[*other].binding == Some(binding)
            };
            let group: Vec<_> =
                (0..unbound.len()).filter(together).map(|other| (other as u32, &unbound[other])).collect();
            let (input, id) = match binding {
                Binding::Continues(input) => (input, spent.get(input)?.covenant_id?),
                Binding::Starts => (0, covenant_id(*outpoints.first()?, group.into_iter())),
                Binding::Joins { input, .. } => (input, covenant_id(*outpoints.get(input)?, group.into_iter())),
            };
            outputs[index].covenant = Some(CovenantBinding::new(input as u16, id));
        }
        let subnetwork = match &step.subnetwork[..] {
            [] => SUBNETWORK_ID_NATIVE,
            bytes => SubnetworkId::from_bytes(bytes.try_into().ok()?),
        };
        let tx = Transaction::new(
            step.version,
            inputs.collect(),
            outputs,
            step.lock_time,
            subnetwork,
            step.gas,
            step.payload.clone(),
        );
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
                    let digest =
                        hash(&populated, index, SigHashType::from_u8(signing.hash_type).ok()?, &reused).as_bytes();
                    let signature = self.chain.keys.of(&signing.role).sign(digest, signing.ecdsa, signing.nonce);
                    let place = bytes.get_mut(signing.at..)?.get_mut(..65)?;
                    place[..64].copy_from_slice(&signature);
                    place[64] = signing.hash_type;
                }
                values.push(bytes);
            }
            signed.push(values);
        }
        for ((input, planned), values) in built.tx.inputs.iter_mut().zip(&step.inputs).zip(&signed) {
            let Lock::Program { program: index, state } = plan.lock(planned.origin)? else {
                input.signature_script = values.iter().flat_map(|value| pushed(None, value)).collect();
                built.scripts.push(None);
                continue;
            };
            let program = &self.chain.programs[*index];
            let (script, arguments) = (program.with_state(state), pushed_arguments(program, planned, values)?);
            let last = planned.pushes.last().copied();
            input.signature_script = [arguments.clone(), pushed(last, &script)].concat();
            built.scripts.push(Some((*index, script, arguments)));
        }
        built.arguments = signed;
        Some(built)
    }
}

/// `bytes` as a push in the given form, or in the shortest where that cannot hold them.
pub(crate) fn pushed(form: Option<Push>, bytes: &[u8]) -> Vec<u8> {
    let with_length = |opcode, digits| [&[opcode], &(bytes.len() as u32).to_le_bytes()[..digits], bytes].concat();
    match (form, bytes) {
        (Some(Push::Small), [number @ 1..=16]) => vec![Op1 + number - 1],
        (Some(Push::Small), [0x81]) => vec![Op1Negate],
        (Some(Push::Data1), _) if bytes.len() <= 0xff => with_length(OpPushData1, 1),
        (Some(Push::Data2), _) if bytes.len() <= 0xffff => with_length(OpPushData2, 2),
        (Some(Push::Data4), _) => with_length(OpPushData4, 4),
        _ => [&push_prefix(bytes.len()), bytes].concat(),
    }
}

/// The arguments and the entrypoint's tag.
fn pushed_arguments(program: &Program, input: &Input, values: &[Value]) -> Option<Vec<u8>> {
    let entry = program.entries.get(input.entry)?;
    let unstated = |at: usize| entry.arguments.get(at).filter(|slot| slot.count == Count::Any).map(|_| Push::Data2);
    let items = values.iter().chain(Some(&entry.tag).filter(|tag| !tag.is_empty())).enumerate();
    Some(items.flat_map(|(at, item)| pushed(input.pushes.get(at).copied().or_else(|| unstated(at)), item)).collect())
}
