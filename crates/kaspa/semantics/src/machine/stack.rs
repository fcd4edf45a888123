//! The operations that move, cut and join items.

use fathomline_smt::Term;
use kaspa_txscript::MAX_SCRIPT_ELEMENT_SIZE;
use kaspa_txscript::opcodes::codes::*;

use super::{Abort, Comparison, Flow, Item, Path, Pin, Step};
use crate::Bytes;
use crate::bytes::Bitwise;

impl Step<'_> {
    pub(super) fn pop(&mut self) -> Flow<Bytes> {
        self.path.stack.pop().map(|item| item.bytes).ok_or(Abort)
    }

    pub(super) fn push(&mut self, bytes: Bytes) -> Flow {
        self.path.stack.push(Item { bytes, output: None });
        Ok(())
    }

    /// The top `count` items, the topmost last.
    fn top(&mut self, count: usize) -> Flow<&mut [Item]> {
        let from = self.path.stack.len().checked_sub(count).ok_or(Abort)?;
        Ok(&mut self.path.stack[from..])
    }

    pub(super) fn pop_several(&mut self, count: usize) -> Flow<Vec<Bytes>> {
        let from = self.path.stack.len().checked_sub(count).ok_or(Abort)?;
        Ok(self.path.stack.drain(from..).map(|item| item.bytes).collect())
    }

    fn copy(&mut self, depth: usize, count: usize) -> Flow {
        let copies = self.top(depth)?[..count].to_vec();
        self.path.stack.extend(copies);
        Ok(())
    }

    fn raise(&mut self, depth: usize, count: usize) -> Flow {
        self.top(depth).map(|items| items.rotate_left(count))
    }

    pub(super) fn shuffle(&mut self, code: u8) -> Flow {
        let Path { stack, alternate, .. } = &mut self.path;
        match code {
            OpToAltStack => stack.pop().map(|item| alternate.push(item)).ok_or(Abort),
            OpFromAltStack => alternate.pop().map(|item| stack.push(item)).ok_or(Abort),
            OpDrop => self.pop().map(drop),
            Op2Drop => self.pop_several(2).map(drop),
            OpDup => self.copy(1, 1),
            Op2Dup => self.copy(2, 2),
            Op3Dup => self.copy(3, 3),
            OpOver => self.copy(2, 1),
            Op2Over => self.copy(4, 2),
            OpSwap => self.raise(2, 1),
            Op2Swap => self.raise(4, 2),
            OpRot => self.raise(3, 1),
            Op2Rot => self.raise(6, 2),
            OpNip => self.raise(2, 1).and_then(|()| self.pop().map(drop)),
            OpTuck => self.raise(2, 1).and_then(|()| self.copy(2, 1)),
            OpDepth => {
                let depth = stack.len();
                self.push(Bytes::of_number(depth))
            }
            OpIfDup => {
                let truth = self.top(1)?[0].bytes.truth().count();
                self.each_value(truth, 1, |step, copies| step.copy(1, copies))
            }
            OpPick | OpRoll => {
                let depth = self.pop_number()?;
                let deepest = self.path.stack.len().checked_sub(1).ok_or(Abort)?;
                self.each_value(depth, deepest, |step, depth| {
                    if code == OpPick { step.copy(depth + 1, 1) } else { step.raise(depth + 1, 1) }
                })
            }
            _ => Err(Abort),
        }
    }

    /// The two offsets on top of the stack.
    pub(super) fn pop_span(&mut self) -> Flow<[Term; 2]> {
        let end = self.pop_number()?;
        Ok([self.pop_number()?, end])
    }

    pub(super) fn push_part(&mut self, whole: &Bytes, [start, end]: [Term; 2]) -> Flow {
        self.need(start.ge(0) & start.le(end) & end.le(whole.len()))?;
        self.push(whole.slice(start, end - start))
    }

    fn equality(&mut self) -> Flow<Term> {
        let (op, reached) = (self.op, self.path.reached);
        let [a, b] = <[Item; 2]>::try_from(self.top(2)?.to_vec()).map_err(|_| Abort)?;
        self.pop_several(2)?;
        let is_climbed = a.bytes.is_end_of_climb() || b.bytes.is_end_of_climb();
        let equal = a.bytes.equals(&b.bytes);
        let equal = if is_climbed { equal.deferred() } else { equal };
        for (script, expected) in [(&a, &b.bytes), (&b, &a.bytes)] {
            let (is_fixed, is_constant) =
                (!expected.has_blob() && !expected.is_improvised(), expected.known().is_some());
            let may_be_instance =
                script.output.is_some() && expected.len().is(crate::lock::TO_HASH.len() + 33) != Term::FALSE;
            self.run.pins.extend(script.output.map(|output| Pin {
                op,
                output,
                holds: reached & equal,
                is_fixed,
                is_constant,
                may_be_instance,
            }));
        }
        if [&a, &b].iter().all(|side| side.bytes.width() == Some(32)) {
            self.run.compares_digests |= a.bytes.is_commitment() || b.bytes.is_commitment();
            self.run.word_comparisons.push(Comparison { op, reached, sides: [a.bytes.word(), b.bytes.word()] });
        }
        Ok(equal)
    }

    pub(super) fn splice(&mut self, code: u8) -> Flow {
        match code {
            OpCat => {
                let parts = self.pop_several(2)?;
                self.need((parts[0].len() + parts[1].len()).le(MAX_SCRIPT_ELEMENT_SIZE))?;
                let is_short = |part: &Bytes| {
                    part.pieces().len() == 1 && part.width().is_some_and(|width| width % 32 != 0 || width > 64)
                };
                let known =
                    parts.iter().map(|part| part.known().filter(|_| is_short(part))).collect::<Option<Vec<_>>>();
                self.push(known.map_or_else(|| Bytes::join(parts), |known| Bytes::constant(&known.concat())))
            }
            OpSubstr => {
                let span = self.pop_span()?;
                let whole = self.pop()?;
                self.run.cuts_openly |= (span[1] - span[0]).constant().is_none()
                    || whole.has_blob() && (span[0].constant().is_none() || whole.pieces().len() > 1);
                self.push_part(&whole, span)
            }
            OpSize => {
                let len = self.top(1)?[0].bytes.len();
                self.push(Bytes::of_number(len))
            }
            OpInvert => self.pop().and_then(|top| self.push(Bitwise::Xor.apply(&top, None))),
            OpAnd | OpOr | OpXor => {
                let sides = self.pop_several(2)?;
                self.need(sides[0].len().is(sides[1].len()))?;
                let operation = [Bitwise::And, Bitwise::Or, Bitwise::Xor][usize::from(code - OpAnd)];
                self.push(operation.apply(&sides[0], Some(&sides[1])))
            }
            OpEqual => self.equality().and_then(|equal| self.push(Bytes::of_truth(equal))),
            OpEqualVerify => self.equality().map(|equal| self.require(equal)),
            _ => Err(Abort),
        }
    }
}
