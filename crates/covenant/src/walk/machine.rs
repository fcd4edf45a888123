//! The stack machine: control flow, arithmetic, strings, hashes and time locks.

use std::rc::Rc;

use kaspa_txscript::opcodes::codes::*;
use kaspa_txscript::{LOCK_TIME_THRESHOLD, MAX_SCRIPT_ELEMENT_SIZE, serialize_i64};

use super::frame::Sequence;
use super::{Lock, Walk};
use crate::contract::{Program, Role, Site};
use crate::solve::{Algorithm, Bytes, Comparison, Condition, Demand, Lin, Progress, Relation, Solved, Stop, possible};

const HEAVIEST: usize = 4_096;

#[derive(Clone)]
pub enum Item {
    Number(Lin),
    Bytes(Bytes),
    Truth(Condition),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// An input's own script, which must pass.
    Spend,
    /// A formula, whose one `require` is kept as the result. `may_abort` also follows the paths on which it aborts.
    Formula { may_abort: bool },
}

#[derive(Clone)]
pub struct Run<'a> {
    pub program: &'a Program,
    pub input: usize,
    pub at: usize,
    pub end: usize,
    pub stack: Vec<Item>,
    pub purpose: Purpose,
    pub result: Option<Condition>,
}

impl<'a> Walk<'a> {
    /// Runs until a choice has been made or every script has passed.
    pub(super) fn advance(&mut self) -> Solved<Progress> {
        loop {
            match &self.run {
                Some(run) if run.at < run.end => self.step()?,
                Some(run) if run.purpose != Purpose::Spend => return Ok(Progress::Done),
                Some(run) => {
                    self.aim_met(run.input)?;
                    self.run = None;
                }
                None => match self.waiting.pop() {
                    Some(input) => self.start(input)?,
                    None => return Ok(Progress::Done),
                },
            }
            if self.aim.as_ref().is_some_and(|aim| aim.hit && aim.stop_at_target) {
                self.run = None;
                std::mem::take(&mut self.waiting).into_iter().try_for_each(|input| self.call(input).map(drop))?;
                return Ok(Progress::Done);
            }
            if self.store.choices.any_made() {
                return Ok(Progress::Paused);
            }
        }
    }

    fn start(&mut self, input: usize) -> Solved {
        let coin = self.frame().inputs[input].coin.clone();
        match (&coin.lock, self.call(input)?) {
            (Lock::Program { state, .. }, Some((program, entry, arguments))) => {
                let stack = arguments.iter().chain(state.iter()).cloned().map(Item::Bytes).collect();
                let ops = &program.entries[entry].ops;
                self.run = Some(Run {
                    program,
                    input,
                    at: ops.start,
                    end: ops.end,
                    stack,
                    purpose: Purpose::Spend,
                    result: None,
                });
            }
            (Lock::Key(key), _) => {
                let signature = self.store.atom("signature", 65, crate::solve::Stiffness::Argument);
                let demand = Demand { signature: signature.clone(), key: key.clone(), message: None, ecdsa: false };
                self.store.assume(&Condition::Signed(Rc::new(demand)), true)?;
                self.frame_mut().inputs[input].arguments = Some([signature].into());
            }
            _ => return Err(Stop::Impossible),
        }
        Ok(())
    }

    pub(super) fn run(&mut self) -> &mut Run<'a> {
        self.run.as_mut().expect("a script is running")
    }

    /// What the engine demands of an operation's operands, on pain of aborting.
    pub(super) fn need(&mut self, condition: Condition) -> Solved {
        let may_abort = self.run.as_ref().is_some_and(|run| run.purpose == Purpose::Formula { may_abort: true });
        if may_abort && !self.store.decide(&condition)? {
            return Err(Stop::Aborted);
        }
        self.store.assume(&condition, true)
    }

    pub(super) fn push(&mut self, item: Item) {
        self.run().stack.push(item);
    }

    fn pop(&mut self) -> Solved<Item> {
        self.run().stack.pop().ok_or(Stop::Impossible)
    }

    pub(super) fn pop_number(&mut self) -> Solved<Lin> {
        let item = self.pop()?;
        self.as_number(item)
    }

    fn as_number(&mut self, item: Item) -> Solved<Lin> {
        match item {
            Item::Number(number) => Ok(number),
            Item::Bytes(bytes) => self.store.number(&bytes),
            Item::Truth(Condition::Compare(test))
                if test.op.is_none()
                    && test.relation == Relation::Unequal
                    && matches!(self.store.ints.range(&test.left), (0..=1, 0..=1)) =>
            {
                Ok(test.left.clone())
            }
            Item::Truth(truth) => Ok(i32::from(self.store.decide(&truth)?).into()),
        }
    }

    pub(super) fn pop_bytes(&mut self) -> Solved<Bytes> {
        match self.pop()? {
            Item::Bytes(bytes) => Ok(bytes),
            other => {
                let number = self.as_number(other)?;
                let number = self.store.concrete(&number)? as i64;
                serialize_i64(number, None).map(|bytes| bytes[..].into()).map_err(|_| Stop::Impossible)
            }
        }
    }

    fn pop_truth(&mut self) -> Solved<Condition> {
        Ok(match self.pop()? {
            Item::Truth(truth) if truth.weight() > HEAVIEST / 8 => Condition::Known(self.store.decide(&truth)?),
            Item::Truth(truth) => truth,
            other => Condition::compare(self.as_number(other)?, Relation::Unequal, 0),
        })
    }

    fn push_number(&mut self, number: Lin) -> Solved {
        let (most, (low, high)) = (i128::from(i64::MAX), self.store.ints.range(&number));
        if low < -most {
            self.store.ints.at_least(&number, -most)?;
        }
        if high > most {
            self.store.ints.at_most(&number, most)?;
        }
        self.push(Item::Number(number));
        Ok(())
    }

    /// Copies or moves `count` items, the deepest of them `depth` below the top, to the top.
    fn lift(&mut self, depth: usize, count: usize, copy: bool) -> Solved {
        let stack = &mut self.run().stack;
        let from = stack.len().checked_sub(depth + 1).ok_or(Stop::Impossible)?;
        if copy {
            stack.extend_from_within(from..from + count)
        } else {
            stack[from..].rotate_left(count)
        }
        Ok(())
    }

    fn step(&mut self) -> Solved {
        let Run { program, input, at, purpose, .. } = *self.run();
        self.run().at += 1;
        let op = &program.ops[at];
        let audited = purpose == Purpose::Spend && program.role == Role::Subject;
        if audited && input == self.frame().focus {
            self.furthest.set(self.furthest.get().max(at));
        }
        if op.code <= Op16
            && audited
            && let Some(parameter) = self.hole(at)
        {
            self.push(Item::Bytes(parameter));
            return Ok(());
        }
        match op.code {
            OpFalse => self.push(Item::Number(0.into())),
            OpData1..=OpPushData4 => self.push(Item::Bytes(Bytes::shared(&program.code, op.data.clone()))),
            Op1Negate | Op1..=Op16 => self.push(Item::Number((i32::from(op.code) - 0x50).into())),
            OpNop | OpEndIf => {}
            OpIf | OpNotIf => self.branch(at, audited)?,
            OpElse => self.run().at = op.arm_end + 1,
            OpDrop => drop(self.pop()?),
            Op2Drop => drop((self.pop()?, self.pop()?)),
            OpDup => self.lift(0, 1, true)?,
            Op2Dup => self.lift(1, 2, true)?,
            Op3Dup => self.lift(2, 3, true)?,
            OpOver => self.lift(1, 1, true)?,
            Op2Over => self.lift(3, 2, true)?,
            OpSwap => self.lift(1, 1, false)?,
            Op2Swap => self.lift(3, 2, false)?,
            OpRot => self.lift(2, 1, false)?,
            Op2Rot => self.lift(5, 2, false)?,
            OpNip => self.lift(1, 1, false).and_then(|()| self.pop().map(drop))?,
            OpTuck => self.lift(1, 1, false).and_then(|()| self.lift(1, 1, true))?,
            OpPick | OpRoll => {
                let depth = self.pop_number()?.as_constant().ok_or(Stop::GaveUp)?;
                self.lift(depth as usize, 1, op.code == OpPick)?;
            }
            OpToAltStack | OpFromAltStack => self.use_alt_stack(op.code == OpToAltStack)?,
            OpVerify => {
                let truth = self.pop_truth()?;
                self.verify(at, truth)?;
            }
            OpEqual | OpEqualVerify | OpNumEqual..=OpGreaterThanOrEqual => {
                let truth = self.compare(op.code, at)?;
                if op.site.is_some() { self.verify(at, truth)? } else { self.push(Item::Truth(truth)) }
            }
            OpNot | Op0NotEqual => {
                let truth = self.pop_truth()?;
                self.push(Item::Truth(if op.code == OpNot { truth.negated() } else { truth }));
            }
            OpBoolAnd | OpBoolOr => {
                let (b, a) = (self.pop_truth()?, self.pop_truth()?);
                self.push(Item::Truth(if op.code == OpBoolAnd { a.and(b) } else { a.or(b) }));
            }
            OpWithin => {
                let (high, low, number) = (self.pop_number()?, self.pop_number()?, self.pop_number()?);
                let within = Condition::compare(&number, Relation::AtLeast, low).and(Condition::compare(
                    number,
                    Relation::Less,
                    high,
                ));
                self.push(Item::Truth(within));
            }
            OpNegate | OpBin2Num => {
                let number = self.pop_number()?;
                self.push(Item::Number(if op.code == OpNegate { -&number } else { number }));
            }
            OpAdd..=OpMod => self.arithmetic(op.code)?,
            OpCat | OpSubstr | OpSize | OpAnd | OpOr | OpXor | OpNum2Bin => self.string(op.code)?,
            OpSHA256 => self.hash(Algorithm::Sha256, false)?,
            OpBlake2b | OpBlake2bWithKey => self.hash(Algorithm::Blake2b, op.code == OpBlake2bWithKey)?,
            OpBlake3 => self.hash(Algorithm::Blake3, false)?,
            OpBlake3WithKey => self.hash(Algorithm::KeyedBlake3, true)?,
            OpCheckSig | OpCheckSigECDSA => self.signature(false, op.code == OpCheckSigECDSA)?,
            OpCheckSigFromStack | OpCheckSigFromStackECDSA => {
                self.signature(true, op.code == OpCheckSigFromStackECDSA)?
            }
            OpCheckLockTimeVerify | OpCheckSequenceVerify => self.time_lock(at, op.code == OpCheckSequenceVerify)?,
            other => self.introspect(other)?,
        }
        Ok(())
    }

    /// The compiler uses the second stack only to reorder the first, so it can live below the items of the first.
    fn use_alt_stack(&mut self, put: bool) -> Solved {
        let stack = &mut self.run().stack;
        possible(!stack.is_empty())?;
        if put {
            stack.rotate_right(1)
        } else {
            stack.rotate_left(1)
        }
        Ok(())
    }

    fn branch(&mut self, at: usize, audited: bool) -> Solved {
        let Run { program, input, .. } = *self.run();
        let truth = self.pop_truth()?;
        let truth = if program.ops[at].code == OpIf { truth } else { truth.negated() };
        let first_end = program.ops[at].arm_end;
        let second_end = if program.ops[first_end].code == OpElse { program.ops[first_end].arm_end } else { first_end };
        let forced = match self.sites_ahead(input, at).filter(|_| audited) {
            Some([]) => return Err(Stop::Impossible),
            Some([.., last]) if *last < first_end => Some(true),
            Some(sites) if sites.iter().all(|site| (first_end..second_end).contains(site)) => Some(false),
            _ => None,
        };
        let taken = match forced {
            Some(taken) => self.store.assume(&truth, taken).map(|()| taken)?,
            None => self.store.decide(&truth)?,
        };
        let arm = (program.ops[at].line, taken);
        if let (true, Err(place)) = (audited && input == self.frame().focus, self.frame().branches.binary_search(&arm))
        {
            self.frame_mut().branches.insert(place, arm);
        }
        if !taken {
            self.run().at = first_end + 1;
        }
        Ok(())
    }

    fn verify(&mut self, at: usize, truth: Condition) -> Solved {
        let Run { program, input, purpose, .. } = *self.run();
        match (purpose, program.ops[at].site) {
            (Purpose::Spend, _) if program.role == Role::Subject => self.check(input, at, truth),
            (Purpose::Formula { .. }, Some(Site::Require(_))) => {
                self.run().result = Some(truth);
                Ok(())
            }
            _ => self.need(truth),
        }
    }

    fn compare(&mut self, code: u8, at: usize) -> Solved<Condition> {
        if matches!(code, OpEqual | OpEqualVerify) {
            let (b, a) = (self.pop_bytes()?, self.pop_bytes()?);
            return Ok(Condition::Same(a, b));
        }
        let relation = match code {
            OpNumNotEqual => Relation::Unequal,
            OpLessThan => Relation::Less,
            OpGreaterThan => Relation::Greater,
            OpLessThanOrEqual => Relation::AtMost,
            OpGreaterThanOrEqual => Relation::AtLeast,
            _ => Relation::Equal,
        };
        Ok(match (self.pop()?, self.pop()?) {
            (Item::Truth(b), Item::Truth(a))
                if matches!(relation, Relation::Equal | Relation::Unequal)
                    && a.weight() + b.weight() < HEAVIEST / 8 =>
            {
                let same = a.clone().and(b.clone()).or(a.negated().and(b.negated()));
                if relation == Relation::Equal { same } else { same.negated() }
            }
            (b, a) => {
                let (left, right) = (self.as_number(a)?, self.as_number(b)?);
                Condition::Compare(Rc::new(Comparison { left, relation, right, op: Some(at) }))
            }
        })
    }

    fn arithmetic(&mut self, code: u8) -> Solved {
        let (b, a) = (self.pop_number()?, self.pop_number()?);
        let result = match code {
            OpAdd => a + b,
            OpSub => a - b,
            OpMul => self.store.multiply(&a, &b)?,
            _ => {
                self.need(Condition::compare(&b, Relation::Unequal, 0))?;
                let divisor = self.store.enumerate(&b, 3)?;
                let quotient = self.store.divide(&a, divisor)?;
                if code == OpDiv { quotient } else { a - &quotient * divisor }
            }
        };
        self.push_number(result)
    }

    pub(super) fn substring(&mut self, bytes: &Bytes, start: &Lin, end: &Lin) -> Solved {
        self.need(Condition::compare(start, Relation::AtLeast, 0))?;
        self.need(Condition::compare(start, Relation::AtMost, end))?;
        self.need(Condition::compare(end, Relation::AtMost, self.store.len(bytes)))?;
        let part = self.store.substring(bytes, start, end)?;
        self.push(Item::Bytes(part));
        Ok(())
    }

    fn string(&mut self, code: u8) -> Solved {
        let result = match code {
            OpSubstr => {
                let (end, start, bytes) = (self.pop_number()?, self.pop_number()?, self.pop_bytes()?);
                return self.substring(&bytes, &start, &end);
            }
            OpSize => {
                let bytes = self.pop_bytes()?;
                let len = self.store.len(&bytes);
                self.push(Item::Bytes(bytes));
                Item::Number(len)
            }
            OpCat => {
                let (b, a) = (self.pop_bytes()?, self.pop_bytes()?);
                let joined = Bytes::join([&a, &b]);
                possible(joined.known_len() <= MAX_SCRIPT_ELEMENT_SIZE)?;
                Item::Bytes(self.lightened(joined)?)
            }
            OpNum2Bin => {
                let (width, number) = (self.pop_number()?, self.pop_number()?);
                self.need_within(&width, 9.into())?;
                let width = self.store.concrete(&width)? as usize;
                if width < 8 {
                    let most = ((1i128 << (8 * width)) - 1) / 2;
                    self.need_within(&(&number + most), (2 * most + 1).into())?;
                }
                Item::Bytes(Bytes::number(number, width, true))
            }
            _ => {
                let (b, a) = (self.pop_bytes()?, self.pop_bytes()?);
                self.need(Condition::compare(self.store.len(&a), Relation::Equal, self.store.len(&b)))?;
                Item::Bytes(self.store.bitwise(
                    &a,
                    &b,
                    [|a, b| a & b, |a, b| a | b, |a, b| a ^ b][usize::from(code - OpAnd)],
                )?)
            }
        };
        self.push(result);
        Ok(())
    }

    /// A script can double a value at every line, so one that has grown heavy is flattened, or ends the path.
    fn lightened(&self, bytes: Bytes) -> Solved<Bytes> {
        if bytes.weight() <= HEAVIEST {
            Ok(bytes)
        } else {
            self.store.known(&bytes).map(|known| known[..].into()).ok_or(Stop::GaveUp)
        }
    }

    fn hash(&mut self, algorithm: Algorithm, keyed: bool) -> Solved {
        let key = if keyed { self.pop_bytes()? } else { Bytes::default() };
        let (len, data) = (self.store.len(&key), self.pop_bytes()?);
        self.need(match algorithm {
            Algorithm::KeyedBlake3 => Condition::compare(len, Relation::Equal, 32),
            _ => Condition::compare(len, Relation::AtMost, 64),
        })?;
        let is_script = data.known_len() > super::realise::LONGEST_SECRET;
        let hash = Bytes::hash(algorithm, key, data);
        self.frame_mut().hashes.extend((!is_script).then(|| hash.clone()));
        self.push(Item::Bytes(hash));
        Ok(())
    }

    fn time_lock(&mut self, at: usize, relative: bool) -> Solved {
        let (right, input) = (self.pop_number()?, self.run().input);
        // A final sequence is the one way to fail a lock that compares the lock time with itself.
        let is_target = self.sites_ahead(input, at).is_some_and(|sites| sites.first() == Some(&at));
        if is_target && matches!(self.frame().inputs[input].sequence, Sequence::Unread) && self.store.choose(2) == 1 {
            self.frame_mut().inputs[input].sequence = Sequence::Final;
        }
        let left = match (self.relative_lock(input), relative) {
            (Some(lock), true) => lock,
            (_, false) if !matches!(self.frame().inputs[input].sequence, Sequence::Final) => self.lock_time(),
            _ => return self.verify(at, Condition::Known(false)),
        };
        let is_date = self.store.decide_at_least(&(&right - LOCK_TIME_THRESHOLD))?;
        let same_kind =
            Condition::compare(&left, if is_date { Relation::AtLeast } else { Relation::Less }, LOCK_TIME_THRESHOLD);
        let reached =
            Condition::Compare(Rc::new(Comparison { left, relation: Relation::AtLeast, right, op: Some(at) }));
        self.verify(at, if relative { reached } else { reached.and(same_kind) })
    }
}
