//! The operations that look at the transaction.

use fathomline_smt::Term;
use kaspa_txscript::LOCK_TIME_THRESHOLD;
use kaspa_txscript::opcodes::codes::*;

use super::{Abort, Flow, Item, Step};
use crate::{Bytes, Family, LARGEST_NUMBER, theory};

const TOP_BIT: i128 = 1 << 63;

impl Step<'_> {
    /// The engine casts these fields to signed numbers.
    fn push_cast(&mut self, value: Term) -> Flow {
        self.push_number(value.ge(TOP_BIT).choose(value - 2 * TOP_BIT, value))
    }

    fn pop_position(&mut self, count: Term) -> Flow<Term> {
        let position = self.pop_number()?;
        self.need(position.ge(0) & position.lt(count))?;
        Ok(position)
    }

    /// The lock-time operations read their operand without a sign.
    fn pop_unsigned(&mut self) -> Flow<Term> {
        let top = self.pop()?;
        self.need(top.is_number())?;
        Ok(top.word())
    }

    fn pop_id(&mut self) -> Flow<Term> {
        let id = self.pop()?;
        self.need(id.len().is(32))?;
        Ok(id.slice(0, 32).word())
    }

    pub(super) fn introspect(&mut self, code: u8) -> Flow {
        let tx = self.transaction;
        match code {
            OpCheckLockTimeVerify => {
                let (least, lock) = (self.pop_unsigned()?, tx.lock_time);
                self.compare([lock, least]);
                let same_unit = least.lt(LOCK_TIME_THRESHOLD).iff(lock.lt(LOCK_TIME_THRESHOLD));
                self.require(same_unit & least.le(lock) & !tx.of_input(self.input, |input| input.is_final()));
                Ok(())
            }
            OpCheckSequenceVerify => {
                let least = self.pop_unsigned()?;
                let (age, wanted) = (tx.of_input(self.input, |input| input.age), least.floor_divide(1u64 << 32).1);
                self.compare([age, wanted]);
                self.require(least.ge(TOP_BIT) | !tx.of_input(self.input, |input| input.unlocked) & wanted.le(age));
                Ok(())
            }
            OpTxVersion => self.push_number(tx.version),
            OpTxInputCount => self.push_number(tx.input_count),
            OpTxOutputCount => self.push_number(tx.output_count),
            OpTxInputIndex => self.push_number(self.input),
            OpTxLockTime => self.push_cast(tx.lock_time),
            OpTxGas => self.push_cast(tx.gas),
            OpTxSubnetId => self.push(tx.subnetwork()),
            OpTxPayloadLen => self.push_number(tx.payload.len()),
            OpTxPayloadSubstr => self.pop_span().and_then(|span| self.push_part(&tx.payload, span)),
            OpTxOutputAmount
            | OpTxOutputSpk
            | OpTxOutputSpkLen
            | OpTxOutputSpkSubstr
            | OpOutputCovenantId
            | OpOutputAuthorizingInput => self.on_output(code),
            OpAuthOutputCount | OpAuthOutputIdx | OpCovInputCount..=OpCovOutputIdx => self.on_family(code),
            OpOutpointTxId..=OpTxInputScriptSigLen | OpInputCovenantId => self.on_input(code),
            _ => Err(Abort),
        }
    }

    fn on_input(&mut self, code: u8) -> Flow {
        let tx = self.transaction;
        let span = if matches!(code, OpTxInputScriptSigSubstr | OpTxInputSpkSubstr) {
            self.pop_span()?
        } else {
            [0.into(); 2]
        };
        let at = self.pop_position(tx.input_count)?;
        self.run.inputs_seen.push((at, self.path.reached));
        if matches!(code, OpTxInputScriptSigSubstr) {
            self.run.inputs_read.push((at, self.path.reached));
        }
        let script = || tx.bytes_of_input(at, |input| input.coin.lock.script());
        let signature_script = || tx.bytes_of_input(at, |input| input.signature_script());
        match code {
            OpOutpointTxId => self.push(Bytes::of_word(tx.of_input(at, |input| input.coin.transaction), 32)),
            OpOutpointIndex => self.push_number(tx.of_input(at, |input| input.coin.index)),
            OpTxInputSeq => self.push(Bytes::join([
                Bytes::of_word(tx.of_input(at, |input| input.age), 4),
                Bytes::of_word(tx.of_input(at, |input| input.upper_half()), 4),
            ])),
            OpTxInputAmount => self.push_number(tx.of_input(at, |input| input.coin.value)),
            OpTxInputDaaScore => self.push_number(tx.of_input(at, |input| input.coin.born)),
            OpTxInputIsCoinbase => self.push(Bytes::of_truth(tx.of_input(at, |input| input.coin.coinbase))),
            OpInputCovenantId => self.push(Bytes::of_word(tx.of_input(at, |input| input.coin.id), 32)),
            OpTxInputSpk => self.push(script()),
            OpTxInputSpkLen => self.push_number(script().len()),
            OpTxInputSpkSubstr => self.push_part(&script(), span),
            OpTxInputScriptSigLen => self.push_number(signature_script().len()),
            OpTxInputScriptSigSubstr if span[0].constant().is_some() => self.push_part(&signature_script(), span),
            OpTxInputScriptSigSubstr => self.push_tail(at, span),
            _ => Err(Abort),
        }
    }

    /// A part of a signature script at a place that is counted from its end, as when a state is read.
    /// Where that reaches back into the pushes of a call, nothing is known of the bytes.
    fn push_tail(&mut self, at: Term, span: [Term; 2]) -> Flow {
        let tx = self.transaction;
        self.run.reads_tail = true;
        let whole = tx.bytes_of_input(at, |input| input.with_unread_head());
        // Every place that the caller could name makes a vast formula, from which no proof would follow.
        if tx.is_open() && (whole.len() - span[0]).range().width() > LARGEST_NUMBER {
            self.need(span[0].ge(0) & span[0].le(span[1]) & span[1].le(whole.len()))?;
            let part = Bytes::free(span[1] - span[0], "a signature script's bytes at a place that the caller decides");
            return self.push(part.slice(0, part.len()));
        }
        self.push_part(&whole, span)?;
        if !tx.is_open() {
            self.require(theory::exact().implies(span[0].ge(tx.of_input(at, |input| input.head_len()))));
        }
        Ok(())
    }

    fn on_output(&mut self, code: u8) -> Flow {
        let tx = self.transaction;
        let span = if code == OpTxOutputSpkSubstr { self.pop_span()? } else { [0.into(); 2] };
        let at = self.pop_position(tx.output_count)?;
        let script = || tx.bytes_of_output(at, |output| output.lock.script());
        match code {
            OpTxOutputAmount => {
                self.run.values_read.push((at, self.path.reached));
                self.push_number(tx.of_output(at, |output| output.value))
            }
            OpTxOutputSpk => {
                self.path.stack.push(Item { bytes: script(), output: Some(at) });
                Ok(())
            }
            OpTxOutputSpkLen => self.push_number(script().len()),
            OpTxOutputSpkSubstr => self.push_part(&script(), span),
            OpOutputCovenantId => self.push(Bytes::of_word(tx.of_output(at, |output| output.id), 32)),
            _ => self.push_number(tx.of_output(at, |output| output.authority)),
        }
    }

    fn on_family(&mut self, code: u8) -> Flow {
        let tx = self.transaction;
        let rank = if matches!(code, OpAuthOutputIdx | OpCovInputIdx | OpCovOutputIdx) {
            Some(self.pop_number()?)
        } else {
            None
        };
        let (family, key) = match code {
            OpAuthOutputCount | OpAuthOutputIdx => (Family::Authorised, self.pop_position(tx.input_count)?),
            OpCovInputCount | OpCovInputIdx => (Family::Inputs, self.pop_id()?),
            _ => (Family::Outputs, self.pop_id()?),
        };
        let count = tx.count(family, key);
        let Some(rank) = rank else { return self.push_number(count) };
        self.need(rank.ge(0) & rank.lt(count))?;
        self.push_number(tx.member(family, key, rank))
    }
}
