//! Watches the model at work: which rule refused, and what the case reached for the first time.

use std::cell::RefCell;

use fathomline_cases::Target;
use fathomline_consensus::rules::Field as Part;
use fathomline_consensus::script::{Step, opcode};
use fathomline_consensus::{Check, Measure, Quirk, Rule, Rules, Verdict};
use serde::{Deserialize, Serialize};

/// The model's features lie below this number, and those of a kernel's own coverage above it.
pub const MODEL_FEATURES: u32 = 1 << 20;

/// What the model did with one case or step.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trace {
    /// The rule's number, and for a numeric one the value and the limit.
    refusal: Option<(u16, Option<(i64, i64)>)>,
}

impl Trace {
    /// The last check that failed.
    pub fn refused_by(&self) -> Option<Check> {
        let (rule, numbers) = self.refusal?;
        let measure = match numbers {
            None => Measure::Holds(false),
            Some((value, limit)) if value > limit => Measure::AtMost { value, limit },
            Some((value, limit)) => Measure::AtLeast { value, limit },
        };
        Some(Check { rule: *Rule::ALL.get(usize::from(rule))?, measure })
    }
}

#[derive(Default)]
struct Recording {
    /// `None` while the probe makes calls that are no part of the case.
    target: Option<Target>,
    trace: Trace,
    /// The script dialect and the opcode that are running, or zero.
    dialect: u8,
    opcode: u8,
    seen: Vec<u64>,
    new: Vec<u32>,
}

thread_local! {
    static RECORDING: RefCell<Recording> = RefCell::default();
}

pub fn begin(target: Target) {
    RECORDING.with_borrow_mut(|recording| {
        recording.seen.resize(MODEL_FEATURES as usize / 64, 0);
        (recording.target, recording.trace, recording.dialect, recording.opcode) =
            (Some(target), Trace::default(), 0, 0);
    });
}

pub fn pause() {
    RECORDING.with_borrow_mut(|recording| recording.target = None);
}

pub fn finish() -> Trace {
    pause();
    RECORDING.with_borrow_mut(|recording| std::mem::take(&mut recording.trace))
}

/// The features reached since the last call. If they are not `wanted`, they stay new for a later case.
pub fn take_features(wanted: bool) -> Vec<u32> {
    RECORDING.with_borrow_mut(|Recording { seen, new, .. }| {
        if !wanted {
            new.drain(..).for_each(|feature| seen[feature as usize / 64] &= !(1 << (feature % 64)));
        }
        std::mem::take(new)
    })
}

/// The kinds of feature.
enum Kind {
    Slack,
    Value,
    RuleAtOpcode,
    Size,
    Quirk,
    OpcodeAtDepth,
    Operands,
    HashType,
}

impl Recording {
    #[inline]
    fn mark(&mut self, feature: u32) {
        let (word, bit) = (&mut self.seen[feature as usize / 64], 1 << (feature % 64));
        if *word & bit == 0 {
            *word |= bit;
            self.new.push(feature);
        }
    }

    #[inline]
    fn reach(&mut self, target: Target, kind: Kind, [a, b, c, d]: [u8; 4]) {
        const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;
        let key = u64::from_le_bytes([target as u8, kind as u8, a, b, c, d, 0, 1]).wrapping_mul(SPREAD);
        let hash = ((key ^ (key >> 32)).wrapping_mul(SPREAD) >> 32) as u32;
        self.mark(hash % MODEL_FEATURES);
    }

    fn check(&mut self, target: Target, check: Check) {
        let [rule, high] = (check.rule as u16).to_le_bytes();
        let numbers = match check.measure {
            Measure::Holds(_) => None,
            Measure::AtMost { value, limit } | Measure::AtLeast { value, limit } => Some((value, limit)),
        };
        let slack = check.slack().unwrap_or(if check.passes() { 1 } else { -1 });
        self.reach(target, Kind::Slack, [rule, high, magnitude(slack), self.dialect]);
        if let Some((value, _)) = numbers {
            self.reach(target, Kind::Value, [rule, high, magnitude(value), 0]);
        }
        if slack < 0 {
            self.trace.refusal = Some((check.rule as u16, numbers));
        }
        if target == Target::Script && (-1..=0).contains(&slack) {
            self.reach(target, Kind::RuleAtOpcode, [rule, high, self.opcode, slack as u8]);
        }
    }

    fn step(&mut self, target: Target, step: &Step) {
        use opcode::*;
        let opcode = step.instruction.opcode;
        // Direct pushes differ only in their length.
        (self.dialect, self.opcode) =
            (step.version as u8 + 1, if opcode < OP_PUSHDATA1 { opcode.0.min(1) } else { opcode.0 });
        if target != Target::Script {
            return;
        }
        let state = if step.runs { 1 + step.depth.min(1) as u8 } else { 0 };
        self.reach(target, Kind::OpcodeAtDepth, [self.opcode, self.dialect, state, 0]);
        if !step.runs || !opcode.is_operation() {
            return;
        }
        let operand = |depth: usize| step.stack.iter().rev().nth(depth).map(|item| &item[..]);
        let binary = (OP_ADD..=OP_WITHIN).contains(&opcode)
            || matches!(opcode, OP_CHECKSIG | OP_CHECKSIGVERIFY | OP_CHECKSIGADD);
        let second = operand(1).filter(|_| binary);
        self.reach(target, Kind::Operands, [self.opcode, operand(0).map_or(0, form), second.map_or(0, form), 0]);
        if let (OP_CHECKSIG | OP_CHECKSIGVERIFY, Some([_, .., hash_type])) = (opcode, second) {
            self.reach(target, Kind::HashType, [hash_type & 0x83, (hash_type & 0x1c).min(1), self.dialect, 0]);
        }
    }
}

/// Exact near zero, and then by powers of eight.
#[inline]
fn magnitude(number: i64) -> u8 {
    let size = match number.unsigned_abs() {
        small @ 0..=2 => small as u8,
        large => 3 + large.ilog2() as u8 / 3,
    };
    size << 1 | u8::from(number < 0)
}

/// The kinds of stack item that implementations treat differently.
fn form(item: &[u8]) -> u8 {
    match item {
        [] => 1,
        _ if item.len() > 5 => 2,
        [_, _, _, _, _] => 3,
        [.., 0] => 4,
        [.., 0x80] => 5,
        [.., last] => 6 + (last >> 7),
    }
}

/// Consensus as it is, recorded.
#[derive(Default)]
pub struct Traced;

#[inline]
fn record(note: impl FnOnce(&mut Recording, Target)) {
    RECORDING.with_borrow_mut(|recording| recording.target.map(|target| note(recording, target)));
}

impl Rules for Traced {
    fn judge(&mut self, check: Check) -> bool {
        record(|recording, target| recording.check(target, check));
        check.passes()
    }

    fn follows(&mut self, quirk: Quirk) -> bool {
        record(|recording, target| {
            recording.reach(target, Kind::Quirk, [quirk as u8, recording.dialect, 0, 0]);
        });
        true
    }

    fn parsed(&mut self, part: Part, size: usize) -> Verdict {
        record(|recording, target| {
            recording.reach(target, Kind::Size, [part as u8, magnitude(size as i64), 0, 0]);
        });
        Ok(())
    }

    fn before_step(&mut self, step: &Step<'_>) {
        record(|recording, target| recording.step(target, step));
    }
}
