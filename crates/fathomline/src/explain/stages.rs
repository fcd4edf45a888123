//! Puts each stage of validation to the model and to Core, until one refuses.

use anyhow::{Context, Result, ensure};
use fathomline_cases::{self as cases, BlockCase, Case, Spent};
use fathomline_consensus::block::{Checks, MAX_SIGOP_COST, signet};
use fathomline_consensus::script::Spending;
use fathomline_consensus::transaction::DraftOutput;
use fathomline_consensus::{
    self as model, Amount, Block, BlockHash, Flags, Header, Height, Measure, OutPoint, Params, Place, Plain, Refusal,
    Rule, Rules, Transaction, Verdict,
};
use fathomline_evidence::form::words::counted;
use fathomline_probe::{Detail, KernelSpec, Observation, Probe};
use serde::Serialize;

use super::trace::{self, Step, Trace};
use super::{Explain, Kind, Network};

#[derive(Serialize)]
pub(super) struct Explanation {
    schema: u8,
    outcome: &'static str,
    pub kind: Kind,
    /// The txid or the block's hash, if the bytes parse.
    pub id: Option<String>,
    pub network: Network,
    /// Those that scripts ran under.
    pub flags: Option<Vec<&'static str>>,
    pub refusal: Option<Refused>,
    pub stages: Vec<Stage>,
    /// Whether Core gave the model's answer wherever it was asked.
    pub agree: bool,
    pub trace: Option<Trace>,
    pub untested: Vec<String>,
}

#[derive(Serialize)]
pub(super) struct Stage {
    pub name: &'static str,
    pub model: bool,
    /// Absent where Core's interface needs a chain.
    pub core: Option<bool>,
}

#[derive(Serialize)]
pub(super) struct Refused {
    pub rule: &'static str,
    pub sentence: &'static str,
    pub bip: Option<u16>,
    #[serde(flatten)]
    pub excess: Option<Excess>,
    #[serde(flatten)]
    pub at: Location,
    pub step: Option<Step>,
}

#[derive(Serialize)]
pub(super) struct Excess {
    pub unit: &'static str,
    pub value: i64,
    pub limit: i64,
    pub by: u64,
}

/// Follows the model through a block, as the rules that it runs under.
#[derive(Clone, Copy, Default, Serialize)]
pub(super) struct Location {
    pub transaction: Option<usize>,
    pub input: Option<usize>,
    pub output: Option<usize>,
}

impl Rules for Location {
    fn enter(&mut self, place: Place) {
        (self.input, self.output) = (None, None);
        match place {
            Place::Block => self.transaction = None,
            Place::Transaction(position) => self.transaction = Some(position),
            Place::WholeTransaction => {}
            Place::Input(index) => self.input = Some(index),
            Place::Output(index) => self.output = Some(index),
        }
    }
}

/// A transaction that spends, with its position if it is in a block.
struct Spender<'a> {
    position: Option<usize>,
    tx: &'a Transaction,
    spent: &'a [DraftOutput],
}

impl<'a> Spender<'a> {
    fn spending(&self) -> Spending<'a> {
        Spending::new(self.tx, self.spent.iter().map(DraftOutput::view).collect())
    }

    fn location(&self) -> Location {
        Location { transaction: self.position, ..Location::default() }
    }
}

struct Inquiry<'a> {
    asked: &'a Explain,
    params: Params,
    core: Probe,
    at: Location,
    found: Explanation,
}

pub(super) fn explain(asked: &Explain, bytes: &[u8], spent: &[DraftOutput]) -> Result<Explanation> {
    let kind = asked.kind.unwrap_or_else(|| guess_kind(bytes));
    let network =
        asked.network.unwrap_or_else(|| if kind == Kind::Block { guess_network(bytes) } else { Network::Mainnet });
    let (flags, refusal, trace, stages, untested) = (None, None, None, Vec::new(), Vec::new());
    let found = Explanation {
        schema: 1,
        outcome: "",
        kind,
        id: None,
        network,
        flags,
        refusal,
        stages,
        agree: true,
        trace,
        untested,
    };
    let core = Probe::open(&KernelSpec::Core, &std::env::temp_dir())?;
    let mut inquiry = Inquiry { asked, params: Params::of(network.names().0), core, at: Location::default(), found };
    match kind {
        Kind::Transaction => inquiry.transaction(bytes, spent)?,
        Kind::Block => inquiry.block(bytes, spent)?,
    }
    let mut found = inquiry.found;
    found.outcome = if found.refusal.is_none() && found.agree { "clean" } else { "findings" };
    Ok(found)
}

/// Bytes that are not exactly one or the other are a block if a coinbase's input comes soon after a header.
fn guess_kind(bytes: &[u8]) -> Kind {
    let mut null = Vec::new();
    OutPoint::NULL.write(&mut null);
    let has_coinbase = || bytes.windows(null.len()).skip(Header::SIZE).take(16).any(|window| window == null);
    let is_transaction = Transaction::parse(bytes, &mut Plain).is_ok_and(|tx| tx.bytes().len() == bytes.len());
    let is_block = || Block::parse(bytes, &mut Plain).is_ok_and(|block| block.bytes().len() == bytes.len());
    if !is_transaction && (has_coinbase() || is_block()) { Kind::Block } else { Kind::Transaction }
}

/// The test networks share mainnet's limit on the target, and so cannot be told from it.
fn guess_network(bytes: &[u8]) -> Network {
    let Ok(block) = Block::parse(bytes, &mut Plain) else { return Network::Mainnet };
    let solution = signet::spend_of(&block, &[], &mut Plain).ok().and_then(|mut spend| spend.inputs.pop());
    let is_signed = solution.is_some_and(|input| !input.script.is_empty() || !input.witness.is_empty());
    let has_easiest_target = |network| block.header().bits == Params::of(network).pow_limit.to_bits();
    if has_easiest_target(model::Network::Regtest) {
        Network::Regtest
    } else if is_signed || has_easiest_target(model::Network::Signet) {
        Network::Signet
    } else {
        Network::Mainnet
    }
}

impl Network {
    fn names(self) -> (model::Network, cases::Network) {
        match self {
            Self::Mainnet => (model::Network::Mainnet, cases::Network::Mainnet),
            Self::Testnet3 => (model::Network::Testnet3, cases::Network::Testnet3),
            Self::Testnet4 => (model::Network::Testnet4, cases::Network::Testnet4),
            Self::Signet => (model::Network::Signet, cases::Network::Signet),
            Self::Regtest => (model::Network::Regtest, cases::Network::Regtest),
        }
    }
}

impl Inquiry<'_> {
    fn transaction(&mut self, bytes: &[u8], spent: &[DraftOutput]) -> Result<()> {
        ensure!(self.asked.transaction.is_none(), "--transaction picks from a block, and this is a transaction");
        let core = self.core.observe(&Case::Tx(bytes.into()), Detail::Brief)?;
        let parsed = Transaction::parse(bytes, &mut self.at);
        let Some(tx) = self.note("format", parsed, Some(core.parsed())) else { return Ok(()) };
        self.identify(tx.txid(), bytes.len() - tx.bytes().len());
        let spenders = self.share_out([(None, &tx)].into_iter(), spent)?;
        let verdict = tx.check(&mut self.at);
        if self.note("checks", verdict, core.accepted()).is_some() {
            self.spends(spenders.as_deref(), BlockHash::default(), None)?;
            self.found.untested.push("what needs a chain: unspent and mature inputs, and lock times".into());
        }
        Ok(())
    }

    fn block(&mut self, bytes: &[u8], spent: &[DraftOutput]) -> Result<()> {
        let network = self.found.network.names().1;
        let case = BlockCase { block: bytes.into(), network, check_proof_of_work: true, check_merkle_root: true };
        let core: Observation = self.core.observe(&Case::Block(case), Detail::Brief)?;
        let parsed = Block::parse(bytes, &mut self.at);
        let Some(block) = self.note("format", parsed, Some(core.parsed())) else { return Ok(()) };
        self.identify(block.hash(), bytes.len() - block.bytes().len());
        let spenders = self.share_out(block.transactions().iter().enumerate().map(|(at, tx)| (Some(at), tx)), spent)?;
        let verdict = block.check(&self.params, Checks::ALL, &mut self.at);
        if self.note("checks", verdict, core.accepted()).is_none() {
            return Ok(());
        }
        let verdict = block.check_witnesses(self.height() >= self.params.activations.segwit, &mut self.at);
        if self.note("witness commitment and weight", verdict, None).is_some() {
            self.spends(spenders.as_deref(), block.hash(), block.coinbase())?;
            let rules = "difficulty, time, version, the coinbase's height, unspent and mature inputs, and lock times";
            self.found.untested.push(format!("what needs a chain: {rules}"));
        }
        Ok(())
    }

    fn identify(&mut self, id: impl ToString, trailing: usize) {
        self.found.id = Some(id.to_string());
        if trailing > 0 {
            self.found.untested.push(format!("{} after its end, which Core ignores too", counted(trailing, "byte")));
        }
    }

    fn height(&self) -> Height {
        Height(self.asked.height.unwrap_or(u32::MAX))
    }

    /// Gives each transaction that is no coinbase its spent outputs. There is no list if they are needed and not given.
    fn share_out<'a>(
        &self,
        transactions: impl Iterator<Item = (Option<usize>, &'a Transaction)> + Clone,
        mut spent: &'a [DraftOutput],
    ) -> Result<Option<Vec<Spender<'a>>>> {
        let spenders = transactions.filter(|(_, tx)| !tx.is_coinbase());
        let needed: usize = spenders.clone().map(|(_, tx)| tx.input_count()).sum();
        if needed > 0 && self.asked.spent.is_empty() {
            return Ok(None);
        }
        let (given, inputs) = (counted(spent.len(), "output"), counted(needed, "input"));
        ensure!(spent.len() == needed, "--spent gives {given} for {inputs}; each input but a coinbase's needs one");
        Ok(spenders
            .map(|(position, tx)| Some(Spender { position, tx, spent: spent.split_off(..tx.input_count())? }))
            .collect())
    }

    fn spends(&mut self, spenders: Option<&[Spender]>, block: BlockHash, coinbase: Option<&Transaction>) -> Result<()> {
        let Some(spenders) = spenders else {
            self.found.untested.push("scripts and amounts: give the spent outputs with --spent".into());
            return Ok(());
        };
        let flags = self.asked.flags.unwrap_or_else(|| self.params.script_flags(block, self.height()));
        if !spenders.is_empty() {
            self.scripts(spenders, flags);
            self.trace(spenders, flags)?;
        }
        if self.found.refusal.is_none() && (coinbase.is_some() || !spenders.is_empty()) {
            let verdict = self.amounts(spenders, flags, coinbase);
            self.note(if coinbase.is_some() { "amounts and signature cost" } else { "amounts" }, verdict, None);
        }
        Ok(())
    }

    fn scripts(&mut self, spenders: &[Spender], flags: Flags) {
        self.found.flags =
            Some(Flags::NAMED.iter().filter(|(_, flag)| flags.contains(*flag)).map(|(name, _)| *name).collect());
        let verdict = spenders.iter().try_for_each(|spender| {
            self.at = spender.location();
            spender.spending().verify(flags, &mut self.at)
        });
        let core_refuses = spenders.iter().find_map(|Spender { position, tx, spent }| {
            let spent =
                spent.iter().map(|output| Spent { amount: output.amount.0, script: output.script.clone().into() });
            let verdicts = self.core.verify_inputs(tx.bytes().into(), spent.collect(), flags.0).unwrap_or(vec![false]);
            verdicts.iter().position(|valid| !valid).map(|input| (*position, Some(input)))
        });
        self.found.agree &= core_refuses == verdict.is_err().then_some((self.at.transaction, self.at.input));
        self.note("scripts", verdict, Some(core_refuses.is_none()));
    }

    /// Finds the step at which the refused input stopped, and traces the input that was asked for.
    fn trace(&mut self, spenders: &[Spender], flags: Flags) -> Result<()> {
        let trace = |position: Option<usize>, input: usize| {
            let spender = spenders.iter().find(|spender| position.is_none() || spender.position == position);
            let spender = spender.context("--transaction names a coinbase, or no transaction of this block")?;
            let inputs = counted(spender.tx.input_count(), "input");
            ensure!(input < spender.tx.input_count(), "--input counts from 0, and the transaction has {inputs}");
            Ok(trace::trace(&spender.spending(), spender.position, input, flags))
        };
        let refused_at = self.found.refusal.as_ref().map(|refused| refused.at).unwrap_or_default();
        if let Some((refused, input)) = self.found.refusal.as_mut().zip(refused_at.input) {
            refused.step = trace(refused_at.transaction, input)?.steps.pop().filter(|step| !step.finished);
        }
        self.found.trace = match (self.asked.transaction, self.asked.input) {
            (None, None) if !self.asked.trace => None,
            (None, input) => Some(trace(refused_at.transaction, input.or(refused_at.input).unwrap_or(0))?),
            (position, input) => Some(trace(position, input.unwrap_or(0))?),
        };
        Ok(())
    }

    fn amounts(&mut self, spenders: &[Spender], flags: Flags, coinbase: Option<&Transaction>) -> Verdict {
        let (mut fees, mut cost) = (Amount::ZERO, 0);
        for spender @ Spender { tx, spent, .. } in spenders {
            self.at = spender.location();
            fees += tx.fee(spent.iter().map(|output| output.amount), &mut self.at)?;
            cost += tx.sigop_cost(spent.iter().map(DraftOutput::view), flags);
        }
        let Some(coinbase) = coinbase else { return Ok(()) };
        self.at.enter(Place::Block);
        self.at.at_most(Rule::BlockSigopCost, cost + coinbase.sigop_cost([], flags), MAX_SIGOP_COST)?;
        if self.asked.height.is_none() {
            self.found.untested.push("the coinbase's amount: give the height with --height".into());
            return Ok(());
        }
        self.at.at_most(Rule::CoinbaseWithinReward, coinbase.amount_paid(), self.params.subsidy(self.height()) + fees)
    }

    /// Records both verdicts on a stage, and returns what the model made of it unless it refused.
    fn note<T>(&mut self, name: &'static str, verdict: Verdict<T>, core: Option<bool>) -> Option<T> {
        self.found.stages.push(Stage { name, model: verdict.is_ok(), core });
        self.found.agree &= core.is_none_or(|core| core == verdict.is_ok());
        verdict.map_err(|refusal| self.found.refusal = Some(Refused::new(refusal, self.at))).ok()
    }
}

impl Refused {
    fn new(Refusal { rule, measure }: Refusal, at: Location) -> Self {
        let excess = match measure {
            Measure::Holds(_) => None,
            Measure::AtMost { value, limit } | Measure::AtLeast { value, limit } => {
                rule.unit().map(|unit| Excess { unit, value, limit, by: value.abs_diff(limit) })
            }
        };
        Self { rule: rule.id(), sentence: rule.sentence(), bip: rule.bip(), excess, at, step: None }
    }
}
