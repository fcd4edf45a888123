//! The coins that minable cases spend. They come from the first 100 coinbases, which are the same in every such chain.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use fathomline_consensus::block::{COMMITMENT_PREFIX, merkle_root, witness_commitment};
use fathomline_consensus::chain::Entry;
use fathomline_consensus::pow::Bits;
use fathomline_consensus::script::opcode::{OP_1, OP_2};
use fathomline_consensus::script::push_number;
use fathomline_consensus::transaction::{Draft, DraftInput, DraftOutput};
use fathomline_consensus::wire::Sink;
use fathomline_consensus::{Amount, Header, Network, OutPoint, Params, Sequence, Transaction, Txid};

/// So many coinbases are divided into small coins. The others are spent whole.
const DIVIDED: u32 = 64;
const WHOLE: u32 = 36;
const COINS_PER_COINBASE: u32 = 256;
const SMALL_COINS: u32 = DIVIDED * COINS_PER_COINBASE;
pub const SMALL_COIN: i64 = 19_000_000;
/// A witness program that no rule defines, and that so takes any witness.
pub const ANY_WITNESS: [u8; 4] = [OP_2.0, 2, 0x5a, 0x5a];

/// A transaction whose outputs anybody can spend.
pub(super) struct Origin {
    pub tx: Transaction,
    /// That of the coinbase which it is, or which it divides.
    pub height: u32,
}

struct Origins {
    coinbases: Vec<Txid>,
    divisions: Vec<Txid>,
    by_id: HashMap<Txid, Origin>,
}

static ORIGINS: LazyLock<Origins> = LazyLock::new(|| {
    let mut origins = Origins { coinbases: Vec::new(), divisions: Vec::new(), by_id: HashMap::new() };
    for height in 1..=DIVIDED + WHOLE {
        let tx = coinbase(height, &[]);
        let txid = *origins.coinbases.push_mut(*tx.txid());
        origins.by_id.insert(txid, Origin { tx, height });
        if height <= DIVIDED {
            // Each coin has a worthless twin, for an input with a witness.
            let twins = [(SMALL_COIN, &[OP_1.0][..]), (0, &ANY_WITNESS)];
            let twins = twins.map(|(amount, script)| DraftOutput { amount: Amount(amount), script: script.to_vec() });
            let outputs = twins.iter().cycle().take(2 * COINS_PER_COINBASE as usize).cloned().collect();
            let tx = paying(OutPoint { txid, index: 0 }, outputs).build().expect("it has an input");
            origins.by_id.insert(*origins.divisions.push_mut(*tx.txid()), Origin { tx, height });
        }
    }
    origins
});

pub(super) fn origin(txid: &Txid) -> Option<&'static Origin> {
    ORIGINS.by_id.get(txid)
}

fn paying(out_point: OutPoint, outputs: Vec<DraftOutput>) -> Draft {
    let input = DraftInput { out_point, sequence: Sequence::FINAL, ..DraftInput::default() };
    Draft { version: 2, inputs: vec![input], outputs, ..Draft::default() }
}

/// Hands out each coin once, and then starts again.
#[derive(Clone, Debug, Default)]
pub struct CoinSupply {
    small: u32,
    whole: u32,
}

impl CoinSupply {
    pub(crate) fn small(&mut self, takes_witness: bool) -> OutPoint {
        if self.small == SMALL_COINS {
            *self = Self::default();
        }
        let (division, coin) = (self.small / COINS_PER_COINBASE, self.small % COINS_PER_COINBASE);
        self.small += 1;
        OutPoint { txid: ORIGINS.divisions[division as usize], index: 2 * coin + u32::from(takes_witness) }
    }

    /// A coin of 50 BTC, while any is left.
    pub(crate) fn whole(&mut self) -> Option<OutPoint> {
        let txid = *ORIGINS.coinbases.get((DIVIDED + self.whole) as usize)?;
        self.whole += 1;
        Some(OutPoint { txid, index: 0 })
    }

    /// The transaction that turns `coin` into these outputs.
    pub(crate) fn funding(coin: OutPoint, outputs: &[DraftOutput]) -> Option<Transaction> {
        paying(coin, outputs.to_vec()).build().ok()
    }
}

/// It claims nothing after the blocks whose coins are used, so that no fault in fees or halvings stands in the way.
pub(super) fn coinbase(height: u32, others: &[&Transaction]) -> Transaction {
    let amount = Amount(if height <= DIVIDED + WHOLE { 50 * Amount::COIN.0 } else { 0 });
    let mut draft = paying(OutPoint::NULL, vec![DraftOutput { amount, script: vec![OP_1.0] }]);
    push_number(&mut draft.inputs[0].script, height.into());
    draft.inputs[0].script.push(OP_1.0);
    if others.iter().any(|tx| tx.has_witness()) {
        let hash = witness_commitment(others.iter().map(|tx| tx.wtxid()), &[0; 32]);
        draft.inputs[0].witness = vec![vec![0; 32]];
        draft.outputs.push(DraftOutput { amount: Amount::ZERO, script: [&COMMITMENT_PREFIX[..], &hash].concat() });
    }
    draft.build().expect("it has an input")
}

/// A regtest block with these transactions. It gets a coinbase unless the first is one.
pub fn block_on(parent: &Arc<Entry>, time: u32, txs: &[&Transaction]) -> (Vec<u8>, Arc<Entry>) {
    static BITS: LazyLock<Bits> = LazyLock::new(|| Params::of(Network::Regtest).pow_limit.to_bits());
    let own = txs.first().is_none_or(|tx| !tx.is_coinbase()).then(|| coinbase(parent.height.next().0, txs));
    let txs: Vec<&Transaction> = own.iter().chain(txs.iter().copied()).collect();
    let merkle_root = merkle_root(txs.iter().map(|tx| tx.txid().0));
    let mut header = Header { version: 0x2000_0000, previous: parent.hash, merkle_root, time, bits: *BITS, nonce: 0 };
    while !BITS.decode().0.is_met_by(header.hash()) {
        header.nonce += 1;
    }
    let mut bytes = header.to_bytes().to_vec();
    bytes.put_size(txs.len());
    txs.iter().for_each(|tx| bytes.extend(tx.bytes()));
    (bytes, Arc::new(Entry::new(header, header.hash(), Some(parent), 0)))
}
