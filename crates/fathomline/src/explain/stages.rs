//! Puts each stage of validation to the model and to Core, until one refuses.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result, ensure};
use fathomline_cases::{BlockCase, Case, Spent};
use fathomline_consensus::block::{Checks, MAX_SIGOP_COST};
use fathomline_consensus::script::Spending;
use fathomline_consensus::transaction::DraftOutput;
use fathomline_consensus::{
    Amount, Block, BlockHash, Flags, Header, Height, Params, Place, Rule, Rules, Time, Transaction, Verdict,
};
use fathomline_evidence::form::words::counted;
use fathomline_probe::{Detail, KernelSpec, Probe};

use super::arguments::{Explain, Kind};
use super::document::Document;
use super::explanation::{Explanation, Location, Refused, Stage};
use super::{guess, trace};

/// Only a chain knows the time that a lock time is held to, so every one counts as reached.
const END_OF_TIME: Time = Time(i64::MAX);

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

struct Validation<'a> {
    asked: &'a Explain,
    document: &'a Document,
    params: Params,
    /// The height whose soft forks apply.
    era: Height,
    core: Probe,
    at: Location,
    found: Explanation,
}

pub(super) fn explain(asked: &Explain, document: &Document) -> Result<Explanation> {
    let Document { kind, bytes, .. } = document;
    let setting = guess::setting(*kind, bytes, asked.network.or(document.network));
    let (network, height) =
        (setting.network, asked.height.or(document.height).or(setting.height.map(|height| height.0)));
    let era = Height(height.unwrap_or(if setting.is_before_bip34 { 0 } else { u32::MAX }));
    let core = Probe::open(&KernelSpec::Core, &std::env::temp_dir())?;
    let found = Explanation::new(*kind, network, height);
    let mut validation =
        Validation { asked, document, params: network.params(), era, core, at: Location::default(), found };
    let wants_trace = asked.trace || asked.input.is_some() || asked.transaction.is_some();
    ensure!(!wants_trace || document.spent.is_some(), "a trace needs the spent outputs; give them with --spent");
    match (kind, document.in_chain) {
        (_, Some((verdict, core))) => validation.in_chain(bytes, verdict, core),
        (Kind::Transaction, _) => validation.transaction(bytes)?,
        (Kind::Block, _) => validation.block(bytes)?,
        (Kind::Header, _) => validation.header(bytes)?,
    }
    let mut found = validation.found;
    found.outcome = if found.is_clean() { "clean" } else { "findings" };
    Ok(found)
}

impl<'a> Validation<'a> {
    fn in_chain(&mut self, bytes: &[u8], verdict: Verdict, core: Option<bool>) {
        self.found.id = bytes.first_chunk().map(|header| Header::from_bytes(header).hash().to_string());
        self.found.height = None;
        self.note("in the finding's chain", verdict, core);
    }

    fn header(&mut self, bytes: &[u8]) -> Result<()> {
        let header = Header::from_bytes(bytes.try_into()?);
        self.identify(header.hash(), 0);
        let verdict = header.bits.check(header.hash(), self.params.pow_limit, &mut self.at);
        if self.note("proof of work", verdict, None).is_some() && self.found.height.is_some() {
            let verdict = header.check_version(self.era, &self.params, &mut self.at);
            self.note("version", verdict, None);
        }
        let version = if self.found.height.is_none() { ", and without --height the version" } else { "" };
        self.found
            .untested
            .push(format!("the block's transactions, and what needs a chain: the difficulty and the time{version}"));
        Ok(())
    }

    fn transaction(&mut self, bytes: &[u8]) -> Result<()> {
        ensure!(self.asked.transaction.is_none(), "--transaction picks from a block, and this is a transaction");
        let core = self.core.observe(&Case::Tx(bytes.into()), Detail::Brief)?;
        let parsed = Transaction::parse(bytes, &mut self.at);
        let Some(tx) = self.note("format", parsed, Some(core.parsed())) else { return Ok(()) };
        self.identify(tx.txid(), bytes.len() - tx.bytes().len());
        let spenders = self.share_out([(None, &tx)].into_iter())?;
        if let (Some(_), Some(spenders)) = (self.document.only_input, &spenders) {
            let flags = self.flags(BlockHash::default());
            self.scripts(spenders, flags);
            self.found.untested.push("all but the scripts of the finding's own input".into());
            return self.trace(spenders, flags);
        }
        let verdict = tx.check(&mut self.at);
        if self.note("checks", verdict, core.accepted()).is_none() {
            return Ok(());
        }
        self.spends(spenders.as_deref(), BlockHash::default(), None)?;
        if let Some(height) = self.asked.height.filter(|_| self.found.refusal.is_none()) {
            self.at = Location::default();
            let verdict = tx.check_final(Height(height), END_OF_TIME, &mut self.at);
            self.note("lock height", verdict, None);
        }
        self.found.untested.push("what needs a chain: unspent and mature inputs, and lock times".into());
        Ok(())
    }

    fn block(&mut self, bytes: &[u8]) -> Result<()> {
        let network = self.found.network.for_cases();
        let checks = self.document.only_checks.unwrap_or(Checks::ALL);
        let case = BlockCase {
            block: bytes.into(),
            network,
            check_proof_of_work: checks.work,
            check_merkle_root: checks.merkle_root,
        };
        let core = self.core.observe(&Case::Block(case), Detail::Brief)?;
        let parsed = Block::parse(bytes, &mut self.at);
        let Some(block) = self.note("format", parsed, Some(core.parsed())) else { return Ok(()) };
        self.identify(block.hash(), bytes.len() - block.bytes().len());
        let spenders = self.share_out(block.transactions().iter().enumerate().map(|(at, tx)| (Some(at), tx)))?;
        let verdict = block.check(&self.params, checks, &mut self.at);
        if self.note("checks", verdict, core.accepted()).is_none() {
            return Ok(());
        }
        if self.document.only_checks.is_some() {
            self.found.untested.push("all but the checks that the finding asked for".into());
            return Ok(());
        }
        let verdict = self.placement(&block);
        if self.note("height, witnesses and order", verdict, None).is_some() {
            self.spends(spenders.as_deref(), block.hash(), block.coinbase())?;
            let rules = "the difficulty, the time, the true height, unspent and mature inputs, and lock times";
            self.found.untested.push(format!("what needs a chain: {rules}"));
        }
        Ok(())
    }

    /// The rules of a block in a chain for which its own bytes and its height are enough.
    fn placement(&mut self, block: &Block) -> Verdict {
        self.at.enter(Place::Block);
        if self.found.height.is_some() {
            block.header().check_version(self.era, &self.params, &mut self.at)?;
            block.check_at(self.era, END_OF_TIME, &self.params, &mut self.at)?;
        } else {
            block.check_witnesses(self.era >= self.params.activations.segwit, &mut self.at)?;
            let rules = "the version, lock heights, and the coinbase's height and amount";
            self.found.untested.push(format!("{rules}: give the height with --height"));
        }
        let transactions = block.transactions().iter().enumerate();
        let made_at: HashMap<_, _> = transactions.clone().rev().map(|(position, tx)| (tx.txid(), position)).collect();
        let mut spent = HashSet::new();
        for (position, tx) in transactions {
            self.at.enter(Place::Transaction(position));
            for (index, out_point) in tx.out_points().enumerate() {
                self.at.enter(Place::Input(index));
                let is_made_later = made_at.get(&out_point.txid).is_some_and(|&made| made > position);
                self.at.holds(Rule::InputUnspent, !is_made_later && spent.insert(out_point))?;
            }
        }
        Ok(())
    }

    fn identify(&mut self, id: impl ToString, trailing: usize) {
        self.found.id = Some(id.to_string());
        if trailing > 0 {
            self.found.untested.push(format!("{} after its end, which Core ignores too", counted(trailing, "byte")));
        }
    }

    /// Gives each transaction that is no coinbase its spent outputs. There is no list if they are needed and not given.
    fn share_out<'b>(
        &self,
        transactions: impl Iterator<Item = (Option<usize>, &'b Transaction)> + Clone,
    ) -> Result<Option<Vec<Spender<'b>>>>
    where
        'a: 'b,
    {
        let mut spent = self.document.spent.as_deref().unwrap_or_default();
        let spenders = transactions.filter(|(_, tx)| !tx.is_coinbase());
        let needed: usize = spenders.clone().map(|(_, tx)| tx.input_count()).sum();
        if needed > 0 && self.document.spent.is_none() {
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
        let flags = self.flags(block);
        if self.document.is_unsigned {
            self.found.untested.push("scripts: the PSBT is not finalized, so it cannot be mined as it is".into());
        } else if !spenders.is_empty() {
            self.scripts(spenders, flags);
            self.trace(spenders, flags)?;
        }
        if self.found.refusal.is_none() && (coinbase.is_some() || !spenders.is_empty()) {
            let verdict = self.amounts(spenders, flags, coinbase);
            self.note(if coinbase.is_some() { "amounts and signature cost" } else { "amounts" }, verdict, None);
        }
        Ok(())
    }

    fn flags(&self, block: BlockHash) -> Flags {
        self.asked.flags.or(self.document.flags).unwrap_or_else(|| self.params.script_flags(block, self.era))
    }

    fn scripts(&mut self, spenders: &[Spender], flags: Flags) {
        self.found.flags = Some(flags.names().collect());
        let only = self.document.only_input;
        let inputs =
            |tx: &Transaction| (0..tx.input_count()).filter(move |input| only.is_none_or(|only| only == *input));
        let verdict = spenders.iter().try_for_each(|spender| {
            let spending = spender.spending();
            self.at = spender.location();
            inputs(spender.tx).try_for_each(|input| spending.verify_input(input, flags, &mut self.at))
        });
        let core_refuses = spenders.iter().find_map(|Spender { position, tx, spent }| {
            let spent =
                spent.iter().map(|output| Spent { amount: output.amount.0, script: output.script.clone().into() });
            let refused = self.core.first_refused(tx.bytes().into(), spent.collect(), flags.0, inputs(tx));
            refused.unwrap_or(Some(0)).map(|input| (*position, Some(input)))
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
            (None, input) => Some(trace(
                refused_at.transaction,
                input.or(refused_at.input).or(self.document.only_input).unwrap_or(0),
            )?),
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
        if self.found.height.is_none() {
            return Ok(());
        }
        self.at.at_most(Rule::CoinbaseWithinReward, coinbase.amount_paid(), self.params.subsidy(self.era) + fees)
    }

    /// Records both verdicts on a stage, and returns what the model made of it unless it refused.
    fn note<T>(&mut self, name: &'static str, verdict: Verdict<T>, core: Option<bool>) -> Option<T> {
        self.found.stages.push(Stage { name, model: verdict.is_ok(), core });
        self.found.agree &= core.is_none_or(|core| core == verdict.is_ok());
        verdict.map_err(|refusal| self.found.refusal = Some(Refused::new(refusal, self.at))).ok()
    }
}
