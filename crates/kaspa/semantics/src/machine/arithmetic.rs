//! The operations on numbers. A result that does not fit in eight bytes aborts the script.

use fathomline_smt::Term;
use kaspa_txscript::opcodes::codes::*;

use super::{Abort, Flow, Step};
use crate::{Bytes, LARGEST_NUMBER};

/// The quotient rounded toward zero, and the remainder with the sign of `a`.
fn divide(a: Term, b: Term) -> (Term, Term) {
    let (quotient, remainder) = a.abs().floor_divide(if b.known() == Some(0) { 1.into() } else { b.abs() });
    (a.lt(0).iff(b.lt(0)).choose(quotient, -quotient), a.lt(0).choose(-remainder, remainder))
}

impl Step<'_> {
    pub(super) fn pop_number(&mut self) -> Flow<Term> {
        let top = self.pop()?;
        self.need(top.is_number())?;
        Ok(top.number())
    }

    pub(super) fn push_number(&mut self, value: Term) -> Flow {
        self.need(value.spans(-LARGEST_NUMBER, LARGEST_NUMBER))?;
        self.push(Bytes::of_number(value))
    }

    pub(super) fn calculate(&mut self, code: u8) -> Flow {
        let b = self.pop_number()?;
        let result = match code {
            OpBin2Num => b,
            Op1Add => b + 1,
            Op1Sub => b - 1,
            OpNegate => -b,
            OpAbs => b.abs(),
            OpNot => b.is(0).count(),
            Op0NotEqual => b.is_not(0).count(),
            _ => {
                let a = self.pop_number()?;
                return self.on_two_numbers(code, a, b);
            }
        };
        self.push_number(result)
    }

    fn on_two_numbers(&mut self, code: u8, a: Term, b: Term) -> Flow {
        if (OpNumEqual..=OpGreaterThanOrEqual).contains(&code) {
            self.compare([a, b]);
        }
        if matches!(code, OpDiv | OpMod) {
            self.need(b.is_not(0))?;
        }
        let result = match code {
            OpAdd => a + b,
            OpSub => a - b,
            OpMul => a * b,
            OpDiv => divide(a, b).0,
            OpMod => divide(a, b).1,
            OpBoolAnd => (a.is_not(0) & b.is_not(0)).count(),
            OpBoolOr => (a.is_not(0) | b.is_not(0)).count(),
            OpNumEqual => a.is(b).count(),
            OpNumNotEqual => a.is_not(b).count(),
            OpLessThan => a.lt(b).count(),
            OpGreaterThan => a.gt(b).count(),
            OpLessThanOrEqual => a.le(b).count(),
            OpGreaterThanOrEqual => a.ge(b).count(),
            OpMin => a.min(b),
            OpMax => a.max(b),
            OpWithin => self.pop_number().map(|x| (x.ge(a) & x.lt(b)).count())?,
            OpNumEqualVerify => {
                self.require(a.is(b));
                return Ok(());
            }
            OpNum2Bin => {
                return self.each_value(b, 8, |step, width| {
                    step.need(Bytes::fits(a, width))?;
                    // In an arm that is not taken, a number that does not fit would make the axioms of hashes clash.
                    let may_not_fit = width < 8 && step.path.reached != Term::TRUE;
                    step.push(Bytes::of_padded(if may_not_fit { Bytes::fits(a, width).choose(a, 0) } else { a }, width))
                });
            }
            _ => return Err(Abort),
        };
        self.push_number(result)
    }
}
