//! Transactions inside blocks. They name their coins by where they come from, so a plan fits any place in a chain.

use std::rc::Rc;

use fathomline_consensus::hash::sha256;
use fathomline_consensus::script::opcode::{OP_1, OP_RETURN};
use fathomline_consensus::transaction::{Draft, DraftInput, DraftOutput};
use fathomline_consensus::{Amount, Flags, LockTime, OutPoint, Sequence, Transaction, Txid};
use serde::{Deserialize, Serialize};

use super::context::BlockContext;
use crate::blob::Blob;
use crate::script::spend::{Deviation, Lock, Spend};
use crate::script::token::{Token, code};
use crate::shrink::Simpler;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TxPlan {
    pub version: u32,
    pub lock: Deadline,
    pub inputs: Vec<InputPlan>,
    pub outputs: Vec<OutputPlan>,
    /// Negative, it pays out more than it spends.
    pub fee: i64,
}

/// A lock time, relative to the block that holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Deadline {
    At(u32),
    Height(i32),
    /// From the parent's median time.
    MedianTime(i32),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InputPlan {
    pub source: Source,
    pub sequence: u32,
}

/// `back` counts the planned transactions or blocks before this one, 0 being the latest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Source {
    /// A mature coin that anybody can spend, and nobody has.
    Fresh,
    /// One of many small coins, into which the block's first transaction divides a fresh one.
    Crumb,
    /// An output of the first transaction that was planned.
    First(u32),
    Output {
        back: u8,
        index: u32,
    },
    Reward {
        back: u8,
        index: u32,
    },
    /// From the coinbase this many blocks below.
    RewardAtDepth(u32),
    /// What that transaction's input spends.
    SpentBy {
        back: u8,
        input: u8,
    },
    /// What an earlier input of this transaction spends.
    Twice(u8),
    /// A coin that was spent long before.
    LongSpent,
    /// An output of a transaction that does not exist, or whose id is all zeros.
    Unknown {
        zero_id: bool,
        index: u32,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OutputPlan {
    /// Without one, an equal share of what is left.
    pub amount: Option<i64>,
    /// Without one, anybody can spend it.
    pub lock: Option<Box<Spend>>,
}

#[derive(Clone)]
pub(crate) struct Coin {
    pub out_point: OutPoint,
    pub output: DraftOutput,
    key: Option<Rc<(Spend, Lock)>>,
}

/// The coins that were there before the planned blocks.
pub(crate) trait CoinSource {
    fn fresh(&mut self) -> Coin;
    fn reward_at(&self, height: u32) -> Option<Coin>;
    fn long_spent(&self) -> Option<Coin>;
}

#[derive(Clone)]
pub(crate) struct BuiltTx {
    pub tx: Transaction,
    pub spent: Vec<Coin>,
    pub coins: Vec<Coin>,
}

/// What the plans so far have made, oldest first.
pub(crate) struct TxHistory<'a> {
    pub coins: &'a mut dyn CoinSource,
    pub txs: Vec<BuiltTx>,
    pub rewards: Vec<BuiltTx>,
    pub crumbs: Vec<Coin>,
}

impl Coin {
    pub const OPEN_SCRIPT: [u8; 1] = [OP_1.0];

    pub fn open(out_point: OutPoint, amount: Amount) -> Self {
        Self { out_point, output: DraftOutput { amount, script: Self::OPEN_SCRIPT.to_vec() }, key: None }
    }

    pub fn imaginary(seed: u32, amount: Amount) -> Self {
        Self::open(OutPoint { txid: Txid(sha256(&seed.to_le_bytes())), index: 0 }, amount)
    }
}

impl BuiltTx {
    pub fn fee(&self) -> Amount {
        self.spent.iter().map(|coin| coin.output.amount).sum::<Amount>() - self.tx.amount_paid()
    }

    pub fn sigop_cost(&self) -> usize {
        self.tx.sigop_cost(self.spent.iter().map(|coin| coin.output.view()), Flags::ALL)
    }

    /// An index past the last output names a worthless coin that does not exist.
    fn coin(&self, index: u32) -> Coin {
        let missing = || Coin::open(OutPoint { txid: *self.tx.txid(), index }, Amount::ZERO);
        self.coins.get(index as usize).cloned().unwrap_or_else(missing)
    }

    /// `coins` are the outputs of `draft`.
    pub fn of(draft: &Draft, spent: Vec<Coin>, mut coins: Vec<Coin>) -> Option<Self> {
        let tx = draft.build().ok()?;
        (0..).zip(&mut coins).for_each(|(index, coin)| coin.out_point = OutPoint { txid: *tx.txid(), index });
        Some(Self { tx, spent, coins })
    }
}

impl<'a> TxHistory<'a> {
    pub fn new(coins: &'a mut dyn CoinSource) -> Self {
        Self { coins, txs: Vec::new(), rewards: Vec::new(), crumbs: Vec::new() }
    }

    fn find(&mut self, source: Source, earlier: &[Coin], context: &BlockContext) -> Option<Coin> {
        let nth = |made: &'_ [BuiltTx], back: u8| made.len().checked_sub(usize::from(back) + 1);
        match source {
            Source::Fresh => Some(self.coins.fresh()),
            Source::Crumb => self.crumbs.pop(),
            Source::First(index) => Some(self.txs.first()?.coin(index)),
            Source::Output { back, index } => Some(self.txs[nth(&self.txs, back)?].coin(index)),
            Source::Reward { back, index } => Some(self.rewards[nth(&self.rewards, back)?].coin(index)),
            Source::RewardAtDepth(depth) => self.coins.reward_at(context.height.checked_sub(depth)?),
            Source::SpentBy { back, input } => self.txs[nth(&self.txs, back)?].spent.get(usize::from(input)).cloned(),
            Source::Twice(input) => earlier.get(usize::from(input)).cloned(),
            Source::LongSpent => self.coins.long_spent(),
            Source::Unknown { zero_id, index } => {
                Some(Coin::open(OutPoint { txid: Txid([u8::from(!zero_id); 32]), index }, Amount::ZERO))
            }
        }
    }
}

impl Deadline {
    pub(crate) fn at(self, context: &BlockContext) -> LockTime {
        LockTime(match self {
            Self::At(lock_time) => lock_time,
            Self::Height(offset) => context.height.saturating_add_signed(offset),
            Self::MedianTime(offset) => context.median_time.saturating_add_signed(offset),
        })
    }
}

impl From<Source> for InputPlan {
    fn from(source: Source) -> Self {
        Self { source, sequence: Sequence::FINAL.0 }
    }
}

impl Source {
    pub const LATEST: Self = Self::Output { back: 0, index: 0 };
    pub const NULL: Self = Self::Unknown { zero_id: true, index: u32::MAX };
}

impl OutputPlan {
    pub const OPEN: Self = Self { amount: None, lock: None };

    pub fn locked(spend: Spend) -> Self {
        Self { amount: None, lock: Some(Box::new(spend)) }
    }

    pub fn worth(amount: i64) -> Self {
        Self { amount: Some(amount), lock: None }
    }

    /// A worthless output with exactly this script.
    pub fn script(script: Vec<Token>) -> Self {
        Self { amount: Some(0), ..Self::locked(Spend::literal(script)) }
    }

    pub fn unspendable(data: Blob) -> Self {
        Self::script(code![OP_RETURN, Token::Raw(data)])
    }

    /// A coin whose spend has this input script, and needs nothing else.
    pub fn spent_with(script: Vec<Token>) -> Self {
        Self::locked(Spend::open().deviating(Deviation::BeforeInputScript(script)))
    }
}

/// Divides `total` among the outputs. The coins do not know their transaction yet.
pub(crate) fn pay_out(total: Amount, outputs: &[OutputPlan]) -> Option<Vec<Coin>> {
    let left = (total - outputs.iter().filter_map(|output| output.amount).map(Amount).sum()).0.max(0);
    let shares = outputs.iter().filter(|output| output.amount.is_none()).count().max(1) as i64;
    let mut remainder = left % shares;
    let coins = outputs.iter().map(|output| {
        let amount = output.amount.unwrap_or_else(|| left / shares + std::mem::take(&mut remainder));
        let mut coin = Coin::open(OutPoint::NULL, Amount(amount));
        if let Some(spend) = &output.lock {
            let lock = spend.lock()?;
            coin.output.script.clone_from(&lock.script);
            coin.key = Some(Rc::new(((**spend).clone(), lock)));
        }
        Some(coin)
    });
    coins.collect()
}

impl TxPlan {
    pub fn spending(sources: impl IntoIterator<Item = Source>) -> Self {
        let inputs = sources.into_iter().map(InputPlan::from).collect();
        Self { version: 2, lock: Deadline::At(0), inputs, outputs: vec![OutputPlan::OPEN], fee: 0 }
    }

    pub fn funding(outputs: Vec<OutputPlan>) -> Self {
        Self { outputs, ..Self::spending([Source::Fresh]) }
    }

    pub(crate) fn make(&self, history: &mut TxHistory, context: &BlockContext) -> Option<BuiltTx> {
        let mut spent = Vec::new();
        for input in &self.inputs {
            // A source that a shrunk or mutated recipe has lost gives way to a sound one.
            spent.push(history.find(input.source, &spent, context).unwrap_or_else(|| history.coins.fresh()));
        }
        self.make_from(spent, context)
    }

    pub(crate) fn make_from(&self, spent: Vec<Coin>, context: &BlockContext) -> Option<BuiltTx> {
        let mut spent_outputs: Vec<DraftOutput> = spent.iter().map(|coin| coin.output.clone()).collect();
        let total = spent_outputs.iter().map(|output| output.amount).sum::<Amount>();
        let coins = pay_out(total - Amount(self.fee), &self.outputs)?;
        let inputs = self.inputs.iter().zip(&spent).map(|(input, coin)| DraftInput {
            out_point: coin.out_point,
            sequence: Sequence(input.sequence),
            ..DraftInput::default()
        });
        let outputs = coins.iter().map(|coin| coin.output.clone()).collect();
        let mut draft =
            Draft { version: self.version, inputs: inputs.collect(), outputs, lock_time: self.lock.at(context) };
        for (index, coin) in spent.iter().enumerate() {
            if let Some((spend, lock)) = coin.key.as_deref() {
                spend.unlock(lock, &mut draft, index, &mut spent_outputs)?;
            }
        }
        BuiltTx::of(&draft, spent, coins)
    }

    pub(crate) fn simpler(&self) -> Vec<Self> {
        let mut simpler = Simpler::than(self);
        simpler.without(|tx| &mut tx.inputs);
        simpler.without(|tx| &mut tx.outputs);
        for index in 0..self.outputs.len().min(8) {
            simpler.with(|tx| tx.outputs[index].lock = None);
        }
        simpler.with(|tx| tx.lock = Deadline::At(0));
        simpler.with(|tx| tx.fee = 1);
        for index in 0..self.inputs.len().min(4) {
            simpler.with(|tx| tx.inputs[index].sequence = Sequence::FINAL.0);
            if let Source::RewardAtDepth(_) = self.inputs[index].source {
                simpler.with(|tx| tx.inputs[index].source = Source::Fresh);
            }
        }
        simpler.with(|tx| tx.version = 2);
        simpler.variants
    }
}
