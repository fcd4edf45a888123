//! Makes regtest blocks.

use fathomline_consensus::block::{COMMITMENT_PREFIX, merkle_root, witness_commitment};
use fathomline_consensus::script::opcode::OP_1;
use fathomline_consensus::script::push_number;
use fathomline_consensus::transaction::{Draft, DraftInput, DraftOutput};
use fathomline_consensus::{Amount, Block, Header, Height, Network, OutPoint, Params, Sequence, Transaction};

pub const ANYONE: &[u8] = &[OP_1.0];

#[derive(Clone)]
pub struct Mined {
    pub block: Block,
    pub height: u32,
}

/// A block before its commitments and work are derived.
pub struct Template {
    pub header: Header,
    pub coinbase: Draft,
    pub transactions: Vec<Transaction>,
    height: u32,
}

pub fn genesis() -> Mined {
    Mined { block: Params::of(Network::Regtest).genesis(), height: 0 }
}

/// The genesis block and `count` empty blocks.
pub fn empty_chain(count: usize) -> Vec<Mined> {
    std::iter::successors(Some(genesis()), |parent| Some(parent.template().mine())).take(count + 1).collect()
}

/// The content of a block file.
pub fn framed<'a>(blocks: impl IntoIterator<Item = &'a Mined>) -> Vec<u8> {
    let frame =
        |bytes: &[u8]| [&Params::of(Network::Regtest).magic, &(bytes.len() as u32).to_le_bytes(), bytes].concat();
    blocks.into_iter().flat_map(|mined| frame(mined.block.bytes())).collect()
}

pub fn output(amount: i64, script: &[u8]) -> DraftOutput {
    DraftOutput { amount: Amount(amount), script: script.to_vec() }
}

pub fn transfer(spent: impl IntoIterator<Item = OutPoint>, outputs: Vec<DraftOutput>) -> Draft {
    let input = |out_point| DraftInput { out_point, sequence: Sequence::FINAL, ..DraftInput::default() };
    Draft { version: 2, inputs: spent.into_iter().map(input).collect(), outputs, ..Draft::default() }
}

pub fn out_point(tx: &Transaction, index: usize) -> OutPoint {
    OutPoint { txid: *tx.txid(), index: index as u32 }
}

impl Mined {
    pub fn reward(&self) -> OutPoint {
        out_point(&self.block.transactions()[0], 0)
    }

    pub fn template(&self) -> Template {
        let (parent, height) = (self.block.header(), self.height + 1);
        let subsidy = Params::of(Network::Regtest).subsidy(Height(height));
        let mut coinbase = transfer([OutPoint::NULL], vec![output(subsidy.0, ANYONE)]);
        push_number(&mut coinbase.inputs[0].script, height.into());
        coinbase.inputs[0].script.push(0);
        let header = Header { version: 4, previous: self.block.hash(), time: parent.time + 1, ..*parent };
        Template { header, coinbase, transactions: vec![], height }
    }
}

impl Template {
    pub fn with(mut self, transactions: impl IntoIterator<Item = Transaction>) -> Self {
        self.transactions.extend(transactions);
        self
    }

    pub fn mine(mut self) -> Mined {
        if self.transactions.iter().any(Transaction::has_witness) {
            let commitment = witness_commitment(self.transactions.iter().map(Transaction::wtxid), &[0; 32]);
            self.coinbase.inputs[0].witness = vec![vec![0; 32]];
            self.coinbase.outputs.push(output(0, &[&COMMITMENT_PREFIX[..], &commitment].concat()));
        }
        self.transactions.insert(0, self.coinbase.build().unwrap());
        self.header.merkle_root = merkle_root(self.transactions.iter().map(|tx| tx.txid().0));
        while !self.header.bits.decode().0.is_met_by(self.header.hash()) {
            self.header.nonce += 1;
        }
        Mined { block: Block::assemble(&self.header, &self.transactions).unwrap(), height: self.height }
    }
}
