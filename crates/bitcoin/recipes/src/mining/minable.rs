//! Decides whether a block around a case would stand or fall with that case alone.

use fathomline_cases::{Case, ScriptCase};
use fathomline_consensus::block::MAX_SIGOP_COST;
use fathomline_consensus::script::Spending;
use fathomline_consensus::{Amount, Flags, Height, LockTime, OutPoint, Output, Plain, Sequence, Time, Transaction};

use super::coins::origin;
use crate::dates::FIRST_BLOCK_TIME;

/// No case is mined below this height.
const FIRST_HEIGHT: u32 = 101;
/// The longest relative locks that are waited for.
const MOST_BLOCKS: u32 = 16;
const MOST_TIME_UNITS: u32 = 0x100;
/// What a header and a coinbase leave of a block.
pub(super) const MOST_WEIGHT: usize = 3_998_000;

/// A lock time of the same kind that has passed when a case is mined.
pub fn reachable_lock_time(lock_time: u32) -> u32 {
    if LockTime(lock_time).is_height() { lock_time % FIRST_HEIGHT } else { lock_time.min(FIRST_BLOCK_TIME - 1) }
}

/// The same sequence, with a relative lock that is short enough to wait for.
pub fn reachable_sequence(sequence: u32) -> u32 {
    let most = if Sequence(sequence).counts_time() { MOST_TIME_UNITS } else { MOST_BLOCKS };
    if Sequence(sequence).is_relative_lock() {
        sequence & !0xffff | ((sequence & 0xffff) % (most + 1))
    } else {
        sequence
    }
}

/// A transaction or a spend that meets every rule of a chain, but perhaps for those of its own target.
pub struct Minable {
    pub(super) funding: Option<Transaction>,
    pub tx: Transaction,
    /// The model's verdict on the case.
    pub valid: bool,
    /// Its verdict in a chain with every soft fork.
    pub valid_today: bool,
    /// How long its relative locks last.
    pub(super) blocks: u32,
    pub(super) seconds: u32,
    pub(super) sigop_cost: usize,
}

impl Minable {
    pub fn of(case: &Case) -> Option<Self> {
        match case {
            Case::Tx(bytes) => Self::of_transaction(Transaction::parse(bytes, &mut Plain).ok()?),
            Case::Script(case) => Self::of_spend(case),
            Case::Block(_) | Case::Chain(_) => None,
        }
    }

    /// The outputs that the transaction spends, unless one does not exist.
    pub fn spent(&self) -> Option<Vec<Output<'_>>> {
        spent_by(&self.tx, self.funding.as_ref())
    }

    /// Whether a chain that is under way, with today's rules, gives it the same verdict.
    pub fn suits_any_block(&self) -> bool {
        self.valid == self.valid_today && !self.tx.is_coinbase()
    }

    fn of_transaction(tx: Transaction) -> Option<Self> {
        let valid = tx.check(&mut Plain).is_ok();
        if !tx.out_points().all(|coin| coin == OutPoint::NULL || origin(&coin.txid).is_some()) {
            return None;
        } else if !valid || tx.is_coinbase() {
            let fits = tx.weight() <= MOST_WEIGHT;
            return fits.then_some(Self {
                funding: None,
                tx,
                valid,
                valid_today: valid,
                blocks: 0,
                seconds: 0,
                sigop_cost: 0,
            });
        }
        Spending::new(&tx, spent_by(&tx, None)?).verify(Flags::ALL, &mut Plain).ok()?;
        Self::in_chain(None, tx, true, true)
    }

    fn of_spend(case: &ScriptCase) -> Option<Self> {
        let funding = Transaction::parse(case.funding.as_ref()?, &mut Plain).ok()?;
        let tx = Transaction::parse(&case.tx, &mut Plain).ok()?;
        funding.check(&mut Plain).and(tx.check(&mut Plain)).ok()?;
        funding.fee(spent_by(&funding, None)?.iter().map(|coin| coin.amount), &mut Plain).ok()?;
        let (spent, own) = (spent_by(&tx, Some(&funding))?, case.input as usize);
        let stated = case.spent.iter().map(|output| (Amount(output.amount), &output.script[..]));
        if !stated.eq(spent.iter().map(|output| (output.amount, output.script.0))) || own >= spent.len() {
            return None;
        }
        let spending = Spending::new(&tx, spent);
        let passes = |input, flags| spending.verify_input(input, flags, &mut Plain).is_ok();
        if !(0..tx.input_count()).all(|input| input == own || passes(input, Flags::ALL)) {
            return None;
        }
        let valid = passes(own, Flags(case.flags));
        let valid_today = valid && (case.flags == Flags::ALL.0 || passes(own, Flags::ALL));
        Self::in_chain(Some(funding), tx, valid, valid_today)
    }

    fn in_chain(funding: Option<Transaction>, tx: Transaction, valid: bool, valid_today: bool) -> Option<Self> {
        let spent = spent_by(&tx, funding.as_ref())?;
        tx.fee(spent.iter().map(|coin| coin.amount), &mut Plain).ok()?;
        tx.check_final(Height(FIRST_HEIGHT), Time(FIRST_BLOCK_TIME.into()), &mut Plain).ok()?;
        let (mut blocks, mut seconds) = (0, 0);
        let locks = tx.inputs().map(|input| input.sequence).filter(|sequence| sequence.is_relative_lock());
        for sequence in locks.filter(|_| tx.version() >= 2) {
            match sequence.delay() as u32 {
                _ if reachable_sequence(sequence.0) != sequence.0 => return None,
                delay if sequence.counts_time() => seconds = seconds.max(delay * Sequence::SECONDS_PER_UNIT as u32),
                delay => blocks = blocks.max(delay),
            }
        }
        let sigop_cost = tx.sigop_cost(spent, Flags::ALL) + funding.as_ref().map_or(0, |tx| 4 * tx.legacy_sigops());
        let minable = Self { funding, tx, valid, valid_today, blocks, seconds, sigop_cost };
        (minable.weight() <= MOST_WEIGHT && sigop_cost <= MAX_SIGOP_COST).then_some(minable)
    }

    pub(super) fn weight(&self) -> usize {
        self.tx.weight() + self.funding.as_ref().map_or(0, Transaction::weight)
    }

    /// The coins of the supply that it takes.
    pub(super) fn coins(&self) -> impl Iterator<Item = OutPoint> {
        self.funding.as_ref().unwrap_or(&self.tx).out_points().filter(|coin| *coin != OutPoint::NULL)
    }
}

fn spent_by<'a>(tx: &Transaction, funding: Option<&'a Transaction>) -> Option<Vec<Output<'a>>> {
    let output = |OutPoint { txid, index }| {
        let maker = funding.or_else(|| Some(&origin(&txid)?.tx)).filter(|maker| *maker.txid() == txid)?;
        maker.output(index as usize)
    };
    tx.out_points().map(output).collect()
}
