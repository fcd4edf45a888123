//! Runs transactions on the node's script engine.

use kaspa_consensus_core::config::params::MAINNET_PARAMS;
use kaspa_consensus_core::hashing::sighash::SigHashReusedValuesUnsync;
use kaspa_consensus_core::mass::{ComputeBudget, Gram, ScriptUnits};
use kaspa_consensus_core::tx::PopulatedTransaction;
use kaspa_txscript::caches::Cache;
use kaspa_txscript::covenants::CovenantsContext;
use kaspa_txscript::opcodes::codes::{OpCheckLockTimeVerify, OpCheckSequenceVerify};
use kaspa_txscript::{EngineCtx, EngineFlags, SEQUENCE_LOCK_TIME_MASK, TxScriptEngine, deserialize_i64, parse_script};

use super::{Built, Ledger, Plan, node};
use crate::contract::{Program, Value, push_prefix};
use crate::deployment::Deployment;

type Engine<'a> = TxScriptEngine<'a, PopulatedTransaction<'a>, SigHashReusedValuesUnsync>;

/// What became of one transaction.
pub struct Ruling {
    pub built: Built,
    /// The first input that the script engine refuses, and why.
    pub script: Option<(usize, String)>,
    /// The node's rule that it breaks.
    pub node: Option<String>,
}

impl Ruling {
    pub fn accepted(&self) -> bool {
        self.script.is_none() && self.node.is_none()
    }

    /// The name of the check or rule that refuses it.
    pub fn refusal(&self, deployment: &Deployment) -> Option<String> {
        let Some((input, cause)) = &self.script else { return self.node.clone() };
        let trace = trace(deployment, &self.built, *input);
        let named = trace.failed.first().copied().or(trace.aborted).zip(self.built.scripts[*input].as_ref());
        Some(named.map_or_else(|| cause.clone(), |(op, (program, _))| deployment.programs[*program].blame(op)))
    }
}

/// Gives `job` a way to make the engine for any input, as a node sets it up.
fn with_engines<T>(built: &Built, job: impl for<'a> FnOnce(&'a dyn Fn(usize) -> Engine<'a>) -> T) -> Result<T, String> {
    let tx = built.populated();
    let covenants = CovenantsContext::from_tx(&tx).map_err(|why| why.to_string())?;
    let (reused, cache) = (SigHashReusedValuesUnsync::new(), Cache::new(0));
    let context = EngineCtx::new(&cache).with_reused(&reused).with_covenants_ctx(&covenants);
    let flags = EngineFlags { sigop_script_units: Gram(MAINNET_PARAMS.mass_per_sig_op).into() };
    Ok(job(&|index| {
        let input = &built.tx.inputs[index];
        let limit = input.compute_commit.allowed_script_units();
        Engine::from_transaction_input_with_script_units_limit(
            &tx,
            input,
            index,
            &built.spent[index],
            context,
            flags,
            limit,
        )
    }))
}

/// The script units that each input used.
fn execute(built: &Built) -> Result<Vec<ScriptUnits>, (usize, String)> {
    let each = with_engines(built, |engine_for| {
        let used = (0..built.tx.inputs.len()).map(|index| {
            let mut engine = engine_for(index);
            engine.execute().map(|()| engine.used_script_units()).map_err(|why| (index, why.to_string()))
        });
        used.collect()
    });
    each.map_err(|why| (0, why))?
}

fn rule(deployment: &Deployment, ledger: &mut Ledger<'_>, plan: &Plan, step: usize) -> Option<Ruling> {
    let mut built = ledger.build(plan, &plan.steps[step])?;
    deployment.count_case();
    let executed = execute(&built);
    // Neither a signature nor the id covers the compute budget, so it can be cut to what was used.
    for (index, input) in built.tx.inputs.iter_mut().enumerate().filter(|_| built.tx.version > 0) {
        let used = executed.as_ref().map_or(ScriptUnits(0), |used| used[index]);
        input.compute_commit = ComputeBudget::checked_covering_script_units(used)?.into();
    }
    let node = node::check(&built, plan, step).err();
    Some(Ruling { built, script: executed.err(), node })
}

/// Judges the steps from `from` on, until one is refused. `None` if the plan cannot be built.
pub fn judge(deployment: &Deployment, plan: &Plan, from: usize) -> Option<Vec<Ruling>> {
    let mut ledger = Ledger::new(deployment);
    plan.steps.get(..from)?.iter().try_for_each(|step| ledger.outline(plan, step).map(drop))?;
    let mut rulings: Vec<Ruling> = Vec::new();
    for step in from..plan.steps.len() {
        if rulings.last().is_none_or(Ruling::accepted) {
            rulings.push(rule(deployment, &mut ledger, plan, step)?);
        }
    }
    Some(rulings)
}

pub fn judge_last(deployment: &Deployment, plan: &Plan) -> Option<Ruling> {
    judge(deployment, plan, plan.steps.len().checked_sub(1)?)?.pop()
}

/// Judges every step, and runs each accepted one again under the exact budget that it would be sent with.
pub fn judge_strictly(deployment: &Deployment, plan: &Plan) -> Option<Vec<Ruling>> {
    let mut rulings = judge(deployment, plan, 0)?;
    for ruling in rulings.iter_mut().filter(|ruling| ruling.script.is_none()) {
        ruling.script = execute(&ruling.built).err();
    }
    Some(rulings)
}

/// One script run to its end on the real engine, past the checks that fail.
#[derive(Default)]
pub struct Trace {
    /// The operations at which a check failed.
    pub failed: Vec<usize>,
    /// Where the script could not go on.
    pub aborted: Option<usize>,
    /// The two numbers that each comparison saw.
    operands: Vec<(usize, [i64; 2])>,
}

impl Trace {
    pub fn aborted_at(op: usize) -> Self {
        Self { aborted: Some(op), ..Self::default() }
    }

    pub fn clean(&self) -> bool {
        self.failed.is_empty() && self.aborted.is_none()
    }

    pub fn operands(&self, op: usize) -> Option<[i64; 2]> {
        self.operands.iter().find(|seen| seen.0 == op).map(|seen| seen.1)
    }
}

pub fn trace(deployment: &Deployment, built: &Built, input: usize) -> Trace {
    let Some((program, script)) = &built.scripts[input] else { return Trace::default() };
    let signature_script = &built.tx.inputs[input].signature_script;
    let arguments = &signature_script[..signature_script.len() - script.len() - push_prefix(script.len()).len()];
    step_through(built, input, arguments, &deployment.programs[*program], script)
}

/// Runs a formula's program in the place of an input's script.
pub fn evaluate(built: &Built, input: usize, formula: &Program, state: &[Value], operands: &[Value]) -> Trace {
    let pushes =
        operands.iter().chain([&formula.entries[0].tag]).flat_map(|value| [push_prefix(value.len()), value.clone()]);
    step_through(built, input, &pushes.collect::<Vec<_>>().concat(), formula, &formula.with_state(state))
}

fn step_through(built: &Built, input: usize, arguments: &[u8], program: &Program, script: &[u8]) -> Trace {
    let mut unmetered = built.clone();
    unmetered.tx.inputs[input].compute_commit = ComputeBudget(u16::MAX).into();
    if built.tx.version == 0 {
        unmetered.tx.inputs[input].compute_commit = built.tx.inputs[input].compute_commit;
    }
    let traced = with_engines(&unmetered, |engine_for| {
        let (mut engine, mut trace) = (engine_for(input), Trace::default());
        parse_script(arguments).try_for_each(|push| engine.execute_opcode(push?)).ok()?;
        for (index, (opcode, op)) in parse_script(script).zip(&program.ops).enumerate() {
            if engine.is_executing() {
                let mut top = engine.stacks().dstack.iter().rev().map(|item| deserialize_i64(item).ok());
                let right = top.next().flatten();
                let left = match op.code {
                    OpCheckLockTimeVerify => Some(built.tx.lock_time as i64),
                    OpCheckSequenceVerify => Some((built.tx.inputs[input].sequence & SEQUENCE_LOCK_TIME_MASK) as i64),
                    0x9c..=0xa2 => top.next().flatten(),
                    _ => None,
                };
                trace.operands.extend(left.zip(right).map(|(left, right)| (index, [left, right])));
            }
            // A failed check has already taken its operands off the stack, so the script can go on.
            match (engine.execute_opcode(opcode.ok()?), op.site) {
                (Ok(()), _) => {}
                (Err(_), Some(_)) => trace.failed.push(index),
                (Err(_), None) => {
                    trace.aborted = Some(index);
                    break;
                }
            }
        }
        Some(trace)
    });
    traced.ok().flatten().unwrap_or(Trace::aborted_at(0))
}
