//! Runs transactions on the node's script engine.

use std::sync::atomic::Ordering;

use fathomline_contract::{Program, Value};
use kaspa_consensus_core::Hash;
use kaspa_consensus_core::config::params::MAINNET_PARAMS;
use kaspa_consensus_core::hashing::sighash::SigHashReusedValuesUnsync;
use kaspa_consensus_core::mass::{ComputeBudget, Gram, ScriptUnits};
use kaspa_consensus_core::tx::PopulatedTransaction;
use kaspa_txscript::caches::Cache;
use kaspa_txscript::covenants::CovenantsContext;
use kaspa_txscript::{EngineCtx, EngineFlags, SeqCommitAccessor, TxScriptEngine, parse_script};

use crate::build::pushed;
use crate::{Algorithm, Built, Chain, Ledger, Plan, RECENT_BLOCK_KEY, node};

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

    /// The program and the operation in it at which the transaction is refused.
    pub fn culprit(&self, chain: &Chain) -> Option<(usize, usize)> {
        let input = self.script.as_ref()?.0;
        let trace = chain.trace(&self.built, input);
        Some((self.built.scripts[input].as_ref()?.0, trace.failed.first().copied().or(trace.aborted)?))
    }

    /// The name of the check or rule that refuses it.
    pub fn refusal(&self, chain: &Chain) -> Option<String> {
        let named = self.culprit(chain).map(|(program, op)| chain.programs[program].blame(op));
        named.or_else(|| self.script.as_ref().map(|refused| refused.1.clone())).or_else(|| self.node.clone())
    }
}

struct RecentBlocks;

impl SeqCommitAccessor for RecentBlocks {
    fn is_chain_ancestor_from_pov(&self, _: Hash) -> Option<bool> {
        Some(true)
    }

    fn seq_commitment_within_depth(&self, block: Hash) -> Option<Hash> {
        Algorithm::Blake3.digest(RECENT_BLOCK_KEY, &block.as_bytes()).map(Hash::from_bytes)
    }
}

/// Gives `job` a way to make the engine for any input, as a node sets it up.
fn with_engines<T>(built: &Built, job: impl for<'a> FnOnce(&'a dyn Fn(usize) -> Engine<'a>) -> T) -> Result<T, String> {
    let tx = built.populated();
    let covenants = CovenantsContext::from_tx(&tx).map_err(|why| why.to_string())?;
    let (reused, cache) = (SigHashReusedValuesUnsync::new(), Cache::new(0));
    let context = EngineCtx::new(&cache)
        .with_reused(&reused)
        .with_covenants_ctx(&covenants)
        .with_seq_commit_accessor_opt(Some(&RecentBlocks));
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

impl Chain {
    fn rule(&self, ledger: &mut Ledger<'_>, plan: &Plan, step: usize) -> Option<Ruling> {
        let mut built = ledger.build(plan, &plan.steps[step])?;
        self.cases.fetch_add(1, Ordering::Relaxed);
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
    pub fn judge(&self, plan: &Plan, from: usize) -> Option<Vec<Ruling>> {
        let mut ledger = Ledger::new(self);
        plan.steps.get(..from)?.iter().try_for_each(|step| ledger.outline(plan, step).map(drop))?;
        let mut rulings: Vec<Ruling> = Vec::new();
        for step in from..plan.steps.len() {
            if rulings.last().is_none_or(Ruling::accepted) {
                rulings.push(self.rule(&mut ledger, plan, step)?);
            }
        }
        Some(rulings)
    }

    pub fn judge_last(&self, plan: &Plan) -> Option<Ruling> {
        self.judge(plan, plan.steps.len().checked_sub(1)?)?.pop()
    }

    /// Judges every step, and runs each accepted one again under the exact budget that it would be sent with.
    pub fn judge_strictly(&self, plan: &Plan) -> Option<Vec<Ruling>> {
        let mut rulings = self.judge(plan, 0)?;
        for ruling in rulings.iter_mut().filter(|ruling| ruling.script.is_none()) {
            ruling.script = execute(&ruling.built).err();
        }
        Some(rulings)
    }

    pub fn trace(&self, built: &Built, input: usize) -> Trace {
        let Some((program, script, arguments)) = &built.scripts[input] else { return Trace::default() };
        step_through(built, input, arguments, &self.programs[*program], script)
    }
}

/// One script run to its end on the real engine, past the checks that fail.
#[derive(Default)]
pub struct Trace {
    /// The operations at which a check failed.
    pub failed: Vec<usize>,
    /// Where the script could not go on.
    pub aborted: Option<usize>,
}

impl Trace {
    pub fn clean(&self) -> bool {
        self.failed.is_empty() && self.aborted.is_none()
    }

    /// Runs a formula's program in the place of an input's script.
    pub fn of_formula(built: &Built, input: usize, formula: &Program, state: &[Value], operands: &[Value]) -> Self {
        let pushes: Vec<u8> =
            operands.iter().chain([&formula.entries[0].tag]).flat_map(|value| pushed(None, value)).collect();
        step_through(built, input, &pushes, formula, &formula.with_state(state))
    }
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
    traced.ok().flatten().unwrap_or(Trace { aborted: Some(0), ..Trace::default() })
}
