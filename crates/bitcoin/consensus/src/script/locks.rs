//! The opcodes that hold a transaction to a lock (BIPs 65 and 112).

use super::machine::Machine;
use crate::rules::{Quirk, Rule, Rules, Verdict};
use crate::units::{LockTime, Sequence};

/// A lock's operand gets one byte more than other numbers, to reach every 32-bit value.
const MAX_OPERAND_SIZE: usize = 5;

impl<R: Rules> Machine<'_, '_, R> {
    pub fn check_lock_time(&mut self) -> Verdict {
        let [operand] = self.peek()?;
        let (rules, lock_time) = (&mut *self.rules, self.spend.tx.lock_time());
        rules.at_most(Rule::CltvOperandSize, operand.len(), MAX_OPERAND_SIZE)?;
        let operand = operand.to_number();
        rules.at_least(Rule::CltvNotNegative, operand, 0)?;
        rules.holds(Rule::CltvSameKind, lock_time.is_height() == (operand < LockTime::FIRST_TIME.into()))?;
        rules.at_least(Rule::CltvReached, lock_time.0.into(), operand)?;
        rules.holds(Rule::CltvInputNotFinal, self.spend.input().sequence != Sequence::FINAL)
    }

    pub fn check_sequence(&mut self) -> Verdict {
        let [operand] = self.peek()?;
        let (rules, sequence) = (&mut *self.rules, self.spend.input().sequence);
        rules.at_most(Rule::CsvOperandSize, operand.len(), MAX_OPERAND_SIZE)?;
        let operand = operand.to_number();
        rules.at_least(Rule::CsvNotNegative, operand, 0)?;
        // The operand's fifth byte carries no meaning.
        let operand = Sequence(operand as u32);
        if !operand.is_relative_lock() && rules.follows(Quirk::CsvDisabledOperandPasses) {
            return Ok(());
        }
        let version = self.spend.tx.version_for_locks(rules);
        rules.at_least(Rule::CsvTxVersion, version, 2)?;
        rules.holds(Rule::CsvInputLocked, sequence.is_relative_lock())?;
        rules.holds(Rule::CsvSameKind, sequence.counts_time() == operand.counts_time())?;
        rules.at_least(Rule::CsvReached, sequence.delay(), operand.delay())
    }
}
