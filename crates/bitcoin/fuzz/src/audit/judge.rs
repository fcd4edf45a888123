//! Runs cases on the model in this process, and records every check that it makes.

use std::sync::Arc;

use fathomline_cases::{BlockCase, Case, Network, Precomputed, ScriptCase, Step};
use fathomline_consensus::block::Checks;
use fathomline_consensus::chain::{Chain, MemoryHost};
use fathomline_consensus::script::Spending;
use fathomline_consensus::{
    Amount, Block, Check, Flags, Header, Output, Plain, Rules, Script, Time, Transaction, Verdict,
};
use fathomline_recipes::block::params;

/// The model's clock. Any time will do that is later than the cases' past and earlier than their future.
pub const NOW: Time = Time(2_000_000_000);

#[derive(Default)]
pub struct Record {
    /// Goes on past a broken rule as if it did not exist, and so sees every rule that a case breaks.
    lenient: bool,
    pub passed: Vec<Check>,
    pub broken: Vec<Check>,
}

impl Rules for Record {
    fn judge(&mut self, check: Check) -> bool {
        let list = if check.passes() { &mut self.passed } else { &mut self.broken };
        if list.last() != Some(&check) {
            list.push(check);
        }
        check.passes() || self.lenient
    }
}

/// All that a case meets and breaks, in a chain at its last step. `None` if the interface would not judge it by rules.
pub fn examine(case: &Case) -> Option<Record> {
    let mut record = Record { lenient: true, ..Record::default() };
    // The verdict adds nothing to the record.
    let _ = match case {
        Case::Tx(bytes) => Transaction::parse(bytes, &mut record).and_then(|tx| tx.check(&mut record)),
        Case::Script(case) => verify(case, &mut record)?,
        Case::Block(case) => check_block(case, &mut record),
        Case::Chain(case) => {
            let (mut node, (last, earlier)) = (Node::new(case.start.as_ref()?), case.steps.split_last()?);
            earlier.iter().for_each(|step| node.take(step, &mut Plain));
            node.take(last, &mut record);
            Ok(())
        }
    };
    Some(record)
}

fn verify(case: &ScriptCase, record: &mut Record) -> Option<Verdict> {
    let (tx, flags) = (Transaction::parse(&case.tx, &mut Plain).ok()?, Flags(case.flags));
    let spent = case.spent.iter().map(|spent| Output { amount: Amount(spent.amount), script: Script(&spent.script) });
    (flags.is_coherent() && case.precomputed == Precomputed::WithSpentOutputs)
        .then(|| Spending::new(&tx, spent.collect()).verify_input(case.input as usize, flags, record))
}

fn check_block(case: &BlockCase, record: &mut Record) -> Verdict {
    let checks = Checks { work: case.check_proof_of_work, merkle_root: case.check_merkle_root };
    Block::parse(&case.block[..], record)?.check(&params(&case.network), checks, record)
}

pub struct Node {
    chain: Chain,
    host: MemoryHost,
}

impl Node {
    pub fn new(network: &Network) -> Self {
        let mut host = MemoryHost { now: NOW, ..MemoryHost::default() };
        let Ok(chain) = Chain::new(params(network), &mut host);
        Self { chain, host }
    }

    /// Refusals reach the caller through `rules`.
    pub fn take(&mut self, step: &Step, rules: &mut impl Rules) {
        let header = match step {
            Step::Block(bytes) => {
                if let Ok(block) = Block::parse(&bytes[..], rules) {
                    let Ok(_) = self.chain.submit_block(&Arc::new(block), &mut self.host, rules);
                }
                None
            }
            Step::Header(bytes) => bytes.first_chunk().map(Header::from_bytes),
            Step::HeaderAheadOfClock(seconds) => self.header_at(NOW.plus((*seconds).into())),
        };
        if let Some(header) = header {
            let _ = self.chain.submit_header(&header, &mut self.host, rules);
        }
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
