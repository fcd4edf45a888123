//! Runs cases on the model in this process, under any observer.

use std::sync::Arc;

use fathomline_cases::{BlockCase, Case, Network, Precomputed, ScriptCase, Step};
use fathomline_consensus::block::Checks;
use fathomline_consensus::chain::{Chain, MemoryHost};
use fathomline_consensus::script::Spending;
use fathomline_consensus::{Amount, Block, Flags, Header, Output, Plain, Rules, Script, Time, Transaction, Verdict};
use fathomline_recipes::block::params;

/// The model's clock. Any time will do that is later than the cases' past and earlier than their future.
pub const NOW: Time = Time(2_000_000_000);

/// A case that can be run many times. A chain is kept as it stands before its last step.
pub enum Prepared<'a> {
    Alone(&'a Case),
    LastStep(Box<Node>, &'a Step),
}

impl<'a> Prepared<'a> {
    /// A chain case must start from genesis, and is taken up to `step`.
    pub fn of(case: &'a Case, step: usize) -> Option<Self> {
        let Case::Chain(chain) = case else { return Some(Self::Alone(case)) };
        let (last, earlier) = chain.steps.get(..=step).unwrap_or(&chain.steps).split_last()?;
        let mut node = Node::new(chain.start.as_ref()?);
        earlier.iter().for_each(|step| _ = node.take(step, &mut Plain));
        Some(Self::LastStep(Box::new(node), last))
    }

    /// `None` if the interface would not judge it by rules.
    pub fn run(&self, rules: &mut impl Rules) -> Option<Verdict> {
        Some(match self {
            Self::Alone(Case::Tx(bytes)) => Transaction::parse(bytes, rules).and_then(|tx| tx.check(rules)),
            Self::Alone(Case::Script(case)) => verify(case, rules)?,
            Self::Alone(Case::Block(case)) => check_block(case, rules),
            Self::Alone(Case::Chain(_)) => return None,
            Self::LastStep(node, step) => node.clone().take(step, rules),
        })
    }
}

fn verify(case: &ScriptCase, rules: &mut impl Rules) -> Option<Verdict> {
    let (tx, flags) = (Transaction::parse(&case.tx, &mut Plain).ok()?, Flags(case.flags));
    let spent = case.spent.iter().map(|spent| Output { amount: Amount(spent.amount), script: Script(&spent.script) });
    let has_outputs = case.precomputed == Precomputed::WithSpentOutputs || !flags.contains(Flags::TAPROOT);
    let is_whole = case.spent.len() == tx.input_count() && (case.input as usize) < tx.input_count();
    (flags.is_coherent() && has_outputs && is_whole)
        .then(|| Spending::new(&tx, spent.collect()).verify_input(case.input as usize, flags, rules))
}

fn check_block(case: &BlockCase, rules: &mut impl Rules) -> Verdict {
    let checks = Checks { work: case.check_proof_of_work, merkle_root: case.check_merkle_root };
    Block::parse(&case.block[..], rules)?.check(&params(&case.network), checks, rules)
}

#[derive(Clone)]
pub struct Node {
    pub chain: Chain,
    /// Whether a block has ever left the active chain.
    pub has_reorganised: bool,
    host: MemoryHost,
}

impl Node {
    pub fn new(network: &Network) -> Self {
        let mut host = MemoryHost { now: NOW, ..MemoryHost::default() };
        let Ok(chain) = Chain::new(params(network), &mut host);
        Self { chain, has_reorganised: false, host }
    }

    /// Refuses if the step, or a block that it leads to connect, is refused.
    pub fn take(&mut self, step: &Step, rules: &mut impl Rules) -> Verdict {
        let header = match step {
            Step::Block(bytes) => {
                let block = Arc::new(Block::parse(&bytes[..], rules)?);
                self.host.refusals.clear();
                let former_tip = self.chain.tree().tip().cloned();
                let Ok(_) = self.chain.submit_block(&block, &mut self.host, rules);
                self.has_reorganised |= former_tip.is_some_and(|tip| !self.chain.tree().is_active(&tip));
                return self.host.refusals.first().map_or(Ok(()), |(_, refusal)| Err(*refusal));
            }
            Step::Header(bytes) => bytes.first_chunk().map(Header::from_bytes),
            Step::HeaderAheadOfClock(seconds) => self.header_at(NOW.plus((*seconds).into())),
        };
        header.map_or(Ok(()), |header| self.chain.submit_header(&header, &mut self.host, rules))
    }

    fn header_at(&self, time: Time) -> Option<Header> {
        // A kernel is given this header only once its tip has left the genesis block.
        self.chain.tree().tip()?.parent()?;
        let genesis = self.chain.params().genesis();
        let header = Header { version: 4, previous: genesis.hash(), time: time.0 as u32, ..*genesis.header() };
        let (target, _) = header.bits.decode();
        (0..64).map(|nonce| Header { nonce, ..header }).find(|header| target.is_met_by(header.hash()))
    }
}
