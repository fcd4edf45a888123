//! A block as a recipe. Fees, commitments, the merkle root and proof of work are derived last, whatever rule it breaks.

use fathomline_consensus::block::merkle_root;
use fathomline_consensus::pow::{Bits, Target};
use fathomline_consensus::script::opcode::*;
use fathomline_consensus::transaction::Draft;
use fathomline_consensus::wire::Sink;
use fathomline_consensus::{Header, Transaction};
use serde::{Deserialize, Serialize};

use super::coinbase::Coinbase;
use super::context::BlockContext;
use super::tx::{BuiltTx, Coin, OutputPlan, Source, TxHistory, TxPlan};
use crate::blob::{Blob, Edit, LONGEST, edited};
use crate::script::program::{Ending, Program};
use crate::script::spend::{Envelope, Spend};
use crate::script::token::{Token, code};
use crate::shrink::Simpler;

pub(crate) const REGTEST_BITS: u32 = 0x207f_ffff;
const MOST_HASHES: u32 = 1 << 14;
/// A length field grows by this much between an empty filler and a large one.
const LENGTH_FIELD_GROWTH: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BlockPlan {
    pub version: i32,
    pub time: Clock,
    pub bits: u32,
    pub work: Work,
    pub coinbase: Coinbase,
    /// Transactions of earlier plans, counted back, to be mined again.
    pub again: Vec<u8>,
    pub txs: Vec<TxPlan>,
    /// More transactions, each of which spends the one before.
    pub padding: u16,
    /// The same, before the planned transactions.
    #[serde(default)]
    pub leading: u16,
    pub fill: Option<Fill>,
    pub disorder: Option<Disorder>,
    pub root_edit: Option<Edit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Clock {
    /// Near the parent's, and not always later, so that a median is no mere middle.
    Usual,
    AfterParent(i32),
    AfterMedian(i32),
    /// After the median time of the block on which the recipe starts.
    AfterStart(u32),
    At(u32),
}

/// Where the hash lies. "Just" is within a 64th of the target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Work {
    Enough,
    JustEnough,
    JustShort,
    Short,
}

/// Brings one measure of the whole block to exactly this value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fill {
    StrippedSize(u32),
    Weight { units: u32, in_witness: bool },
    LegacySigops(u32),
    SigopCost(u32),
}

/// A change to the list of transactions, to which the header then commits. Positions wrap around.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Disorder {
    Swap(u16, u16),
    Copy { from: u16, count: u16, to: u16 },
    Remove(u16),
    RemoveAll,
}

/// A change to a finished block, which keeps its header and so its hash.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tamper {
    /// Repeats the last subtree that has no sibling, which leaves the merkle root as it is.
    RepeatTail,
    RemoveLast,
    /// Replaces the witness of a transaction's first input.
    Witness {
        tx: u16,
        items: Vec<Blob>,
    },
    /// Replaces the bytes that count the transactions.
    Count(Blob),
    /// Positions start after the header.
    Body(Edit),
}

#[derive(Clone)]
pub(crate) struct BuiltBlock {
    pub header: Header,
    pub txs: Vec<Transaction>,
}

impl Default for BlockPlan {
    fn default() -> Self {
        Self {
            version: 4,
            time: Clock::Usual,
            bits: REGTEST_BITS,
            work: Work::Enough,
            coinbase: Coinbase::default(),
            again: Vec::new(),
            txs: Vec::new(),
            padding: 0,
            leading: 0,
            fill: None,
            disorder: None,
            root_edit: None,
        }
    }
}

impl Clock {
    fn at(self, context: &BlockContext) -> u32 {
        match self {
            Self::Usual => {
                let step = (context.serial.wrapping_mul(0x9e37_79b9) >> 25) as i32 - 40;
                context.parent_time.saturating_add_signed(step).max(context.median_time.saturating_add(1))
            }
            Self::AfterParent(seconds) => context.parent_time.saturating_add_signed(seconds),
            Self::AfterMedian(seconds) => context.median_time.saturating_add_signed(seconds),
            Self::AfterStart(seconds) => context.start_time.saturating_add(seconds),
            Self::At(time) => time,
        }
    }
}

impl Work {
    /// Aims at the target's magnitude even if it is malformed, and leaves a header alone whose target is out of reach.
    pub(crate) fn mine(self, header: &mut Header) {
        let (Target(target), _) = header.bits.decode();
        if target.leading_zeros() > 10 {
            return;
        }
        let (just_below, just_above) = (Target(target - (target >> 6)), Target(target.saturating_add(target >> 6)));
        for nonce in 0..MOST_HASHES {
            header.nonce = nonce;
            let hash = header.hash();
            let found = match (self, Target(target).is_met_by(hash)) {
                (Self::Enough, true) | (Self::Short, false) => true,
                (Self::JustEnough, true) => !just_below.is_met_by(hash),
                (Self::JustShort, false) => just_above.is_met_by(hash),
                _ => false,
            };
            if found {
                return;
            }
        }
    }
}

/// Two transactions that lock `coin` with `spend` and free it again.
fn fund_and_spend(coin: Coin, spend: Spend, context: &BlockContext) -> Option<[BuiltTx; 2]> {
    let funding =
        TxPlan { fee: 1, ..TxPlan::funding(vec![OutputPlan::locked(spend)]) }.make_from(vec![coin], context)?;
    let spending = TxPlan { fee: 1, ..TxPlan::spending([Source::LATEST]) }.make_from(funding.coins.clone(), context)?;
    Some([funding, spending])
}

/// Adds transactions that hand one coin along, each for a fee.
fn relay(count: u16, made: &mut Vec<BuiltTx>, history: &mut TxHistory, context: &BlockContext) -> Option<()> {
    let (link, mut coins) = (TxPlan { fee: 1, ..TxPlan::spending([Source::LATEST]) }, None);
    for _ in 0..count {
        let tx = link.make_from(coins.unwrap_or_else(|| vec![history.coins.fresh()]), context)?;
        coins = Some(tx.coins.clone());
        made.push(tx);
    }
    Some(())
}

fn sigops_script(count: usize) -> Vec<u8> {
    [vec![OP_RETURN.0], vec![OP_CHECKMULTISIG.0; count / 20], vec![OP_CHECKSIG.0; count % 20]].concat()
}

impl BlockPlan {
    pub fn holding(txs: Vec<TxPlan>) -> Self {
        Self { txs, ..Self::default() }
    }

    /// The same, but off the limits that a plain block sits on: the lowest version, no fee and the whole reward.
    pub(crate) fn with_slack(&self) -> Self {
        let mut block = self.clone();
        if block.version == 4 {
            block.version = 0x2000_0000;
        }
        if block.time == Clock::Usual {
            block.time = Clock::AfterParent(40);
        }
        if block.coinbase.excess == 0 {
            block.coinbase.excess = -1;
        }
        block.txs.iter_mut().filter(|tx| tx.fee == 0).for_each(|tx| tx.fee = 1);
        block
    }

    /// The spends of the outputs that its transactions lock.
    pub(crate) fn spends(&self) -> impl Iterator<Item = &Spend> {
        self.txs.iter().flat_map(|tx| &tx.outputs).filter_map(|output| output.lock.as_deref())
    }

    pub(crate) fn needs_coins(&self) -> bool {
        !self.txs.is_empty() || self.padding > 0 || self.leading > 0 || self.fill.is_some()
    }

    pub(crate) fn build(&self, history: &mut TxHistory, context: &BlockContext) -> Option<BuiltBlock> {
        let earlier = |back: &u8| history.txs.iter().rev().nth((*back).into()).cloned();
        let mut made: Vec<BuiltTx> = self.again.iter().filter_map(earlier).collect();
        let crumbs = self.txs.iter().flat_map(|tx| &tx.inputs).filter(|input| input.source == Source::Crumb).count();
        if crumbs > 0 {
            let divided =
                TxPlan { fee: 1, ..TxPlan::funding(vec![OutputPlan::OPEN; crumbs]) }.make(history, context)?;
            history.crumbs.clone_from(&divided.coins);
            made.push(divided);
        }
        relay(self.leading, &mut made, history, context)?;
        for tx in &self.txs {
            let tx = tx.make(history, context)?;
            history.txs.push(tx.clone());
            made.push(tx);
        }
        relay(self.padding, &mut made, history, context)?;
        let filler = match self.fill {
            Some(fill) => Some(self.filler(fill, &mut made, history, context)?),
            None => None,
        };
        let coinbase = self.coinbase.make(context, &made, filler)?;
        let mut txs: Vec<Transaction> =
            [coinbase.tx.clone()].into_iter().chain(made.into_iter().map(|made| made.tx)).collect();
        history.rewards.push(coinbase);
        if let Some(disorder) = self.disorder {
            disorder.apply(&mut txs);
        }
        let mut root = edited(merkle_root(txs.iter().map(|tx| tx.txid().0)).to_vec(), &self.root_edit);
        root.resize(32, 0);
        let mut header = Header {
            version: self.version,
            previous: context.parent,
            merkle_root: root.try_into().ok()?,
            time: self.time.at(context),
            bits: Bits(self.bits),
            nonce: 0,
        };
        self.work.mine(&mut header);
        Some(BuiltBlock { header, txs })
    }

    /// The script of the coinbase output that fills the block. What that cannot express goes into a witness.
    fn filler(
        &self,
        fill: Fill,
        made: &mut Vec<BuiltTx>,
        history: &mut TxHistory,
        context: &BlockContext,
    ) -> Option<Vec<u8>> {
        let room = |wanted: u32, made: &[BuiltTx], framing: usize, measure: fn(&BuiltTx) -> usize| {
            let coinbase = self.coinbase.make(context, made, Some(Vec::new()))?;
            let header = Header::SIZE + Vec::new().put_size(made.len() + 1).len();
            (wanted as usize)
                .min(LONGEST)
                .checked_sub(framing * header + made.iter().chain([&coinbase]).map(measure).sum::<usize>())
        };
        let unspendable = |length: usize| vec![OP_RETURN.0; length];
        match fill {
            Fill::StrippedSize(bytes) => Some(unspendable(
                room(bytes, made, 1, |made| made.tx.stripped_size())?.checked_sub(LENGTH_FIELD_GROWTH)?,
            )),
            Fill::LegacySigops(count) => Some(sigops_script(room(count, made, 0, |made| made.tx.legacy_sigops())?)),
            Fill::SigopCost(cost) => {
                let room = room(cost, made, 0, BuiltTx::sigop_cost)?;
                if room % 4 > 0 {
                    let skipped = code![OP_0, OP_IF, Token::run(&[OP_CHECKSIG], room % 4), OP_ENDIF];
                    let spend = Spend::new(Program::of(skipped, Ending::True), Envelope::WitnessScript);
                    made.extend(fund_and_spend(history.coins.fresh(), spend, context)?);
                }
                Some(sigops_script(room / 4))
            }
            Fill::Weight { units, in_witness } => {
                let coin = history.coins.fresh();
                let carrying =
                    |length| fund_and_spend(coin.clone(), Spend::undefined(vec![Blob::filled(length)]), context);
                let room = room(units, &[&made[..], &carrying(0)?].concat(), 4, |made| made.tx.weight())?;
                let (witness, script) = match in_witness {
                    true => (room.checked_sub(LENGTH_FIELD_GROWTH)?, 0),
                    false => (room % 4, (room / 4).checked_sub(LENGTH_FIELD_GROWTH)?),
                };
                made.extend(carrying(witness)?);
                Some(unspendable(script))
            }
        }
    }

    pub(crate) fn simpler(&self) -> Vec<Self> {
        // A shrunk block sits on no limit that it does not need.
        let coinbase = Coinbase { excess: -1, outputs: vec![OutputPlan::OPEN], ..Coinbase::default() };
        let plain = Self { version: 0x2000_0000, time: Clock::AfterParent(600), coinbase, ..Self::default() };
        let mut simpler = Simpler::than(self);
        simpler.with(|block| *block = plain.clone());
        simpler.with(|block| block.fill = None);
        if self.fill.is_some() {
            // What fills a block also adds two transactions.
            simpler.with(|block| (block.fill, block.padding) = (None, 2));
        }
        simpler.with(|block| block.padding = 0);
        simpler.with(|block| block.padding /= 2);
        simpler.with(|block| block.leading = 0);
        simpler.with(|block| block.leading /= 2);
        simpler.without(|block| &mut block.txs);
        simpler.without(|block| &mut block.again);
        simpler.with(|block| block.coinbase = plain.coinbase.clone());
        simpler.within(self.coinbase.simpler(&plain.coinbase), |block| &mut block.coinbase);
        simpler.with(|block| block.disorder = None);
        simpler.with(|block| block.version = plain.version);
        simpler.with(|block| block.time = plain.time);
        for (index, tx) in self.txs.iter().enumerate() {
            simpler.within(tx.simpler(), |block| &mut block.txs[index]);
        }
        simpler.variants
    }
}

impl Disorder {
    fn apply(self, txs: &mut Vec<Transaction>) {
        let length = txs.len();
        let within = |position: u16| usize::from(position) % length;
        match self {
            Self::Swap(one, other) => txs.swap(within(one), within(other)),
            Self::Copy { from, count, to } => {
                let copies: Vec<_> = txs[within(from)..].iter().take(count.into()).cloned().collect();
                let place = usize::from(to).min(length);
                txs.splice(place..place, copies);
            }
            Self::Remove(position) => drop(txs.remove(within(position))),
            Self::RemoveAll => txs.clear(),
        }
    }
}

impl BuiltBlock {
    pub fn encode(&self, tamper: Option<&Tamper>) -> Option<Vec<u8>> {
        let mut txs = self.txs.clone();
        let length = txs.len();
        match tamper.filter(|_| length > 0) {
            Some(Tamper::RepeatTail) => txs.extend_from_within(length - (1 << length.trailing_zeros())..),
            Some(Tamper::RemoveLast) => txs.truncate(length - 1),
            Some(Tamper::Witness { tx, items }) => {
                let tx = &mut txs[usize::from(*tx) % length];
                let mut draft = Draft::from(&*tx);
                draft.inputs.first_mut()?.witness = items.iter().map(Blob::bytes).collect();
                *tx = draft.build().ok()?;
            }
            _ => {}
        }
        let mut body = Vec::new();
        match tamper {
            Some(Tamper::Count(count)) => body.put(&count.bytes()),
            _ => body.put_size(txs.len()),
        };
        txs.iter().for_each(|tx| body.extend(tx.bytes()));
        if let Some(Tamper::Body(edit)) = tamper {
            edit.apply(&mut body);
        }
        Some([&self.header.to_bytes()[..], &body].concat())
    }
}
