//! The interpreter's state, and the rules that every instruction meets.

use super::opcode::*;
use super::sighash::Midstates;
use super::{
    Flags, Instruction, Item, MAX_ITEM_SIZE, MAX_OPERATIONS, MAX_STACK_SIZE, Script, Spend, Step, TaprootSigning,
    Version,
};
use crate::rules::{Check, Measure, Quirk, Rule, Rules, Verdict};

/// One run of one script. Items borrow for `'a` from the script and the witness.
pub(super) struct Machine<'a, 'm, R> {
    pub spend: &'m Spend<'m>,
    pub version: Version,
    pub flags: Flags,
    pub rules: &'m mut R,
    pub stack: &'m mut Vec<Item<'a>>,
    pub alt_stack: Vec<Item<'a>>,
    branches: Branches,
    operations: i64,
    /// What an ECDSA signature signs: the script from the last separator on.
    pub script_code: Script<'a>,
    pub midstates: Midstates,
    pub taproot: TaprootSigning,
    /// What a tapscript may still spend on signatures.
    pub budget: i64,
}

/// The open conditionals. Only the outermost one that is not taken matters, so each step costs the same at any depth.
#[derive(Default)]
struct Branches {
    depth: usize,
    skipping_from: Option<usize>,
}

impl Branches {
    #[inline]
    fn open(&mut self, taken: bool) {
        self.depth += 1;
        self.skipping_from = self.skipping_from.or((!taken).then_some(self.depth));
    }

    #[inline]
    fn switch(&mut self) {
        match self.skipping_from {
            None if self.depth > 0 => self.skipping_from = Some(self.depth),
            Some(depth) if depth == self.depth => self.skipping_from = None,
            _ => {}
        }
    }

    #[inline]
    fn close(&mut self) {
        self.skipping_from.take_if(|depth| *depth == self.depth);
        self.depth = self.depth.saturating_sub(1);
    }
}

impl<'a, 'm, R: Rules> Machine<'a, 'm, R> {
    pub fn new(
        spend: &'m Spend<'m>,
        version: Version,
        flags: Flags,
        stack: &'m mut Vec<Item<'a>>,
        rules: &'m mut R,
    ) -> Self {
        Self {
            spend,
            version,
            flags,
            rules,
            stack,
            alt_stack: Vec::new(),
            branches: Branches::default(),
            operations: 0,
            script_code: Script(&[]),
            midstates: Midstates::default(),
            taproot: TaprootSigning::default(),
            budget: i64::MAX,
        }
    }

    pub fn run(&mut self, script: Script<'a>) -> Verdict {
        if self.version != Version::Tapscript {
            self.rules.at_most(Rule::ScriptSize, script.len(), Script::MAX_SIZE)?;
        }
        self.script_code = script;
        let mut instructions = script.instructions();
        let mut position = 0;
        while let Some(instruction) = instructions.next() {
            let runs = self.branches.skipping_from.is_none();
            let (version, depth, stack, alt_stack) = (self.version, self.branches.depth, &*self.stack, &self.alt_stack);
            self.rules.before_step(&Step { script, version, position, instruction, runs, depth, stack, alt_stack });
            self.admit(instruction)?;
            match instruction.opcode {
                OP_IF | OP_NOTIF | OP_ELSE | OP_ENDIF => self.branch(instruction.opcode, runs)?,
                _ if !runs => {}
                OP_CODESEPARATOR => self.separate(position, Script(instructions.rest())),
                opcode if opcode.pushes_data() => self.stack.push(instruction.data.into()),
                opcode => self.operate(opcode)?,
            }
            if runs {
                self.rules.after_step(instruction.opcode, self.stack);
            }
            self.rules.at_most(Rule::StackSize, self.stack.len() + self.alt_stack.len(), MAX_STACK_SIZE)?;
            position += 1;
        }
        self.rules.holds(Rule::ScriptPushComplete, instructions.rest().is_empty())?;
        self.rules.holds(Rule::BranchClosed, self.branches.depth == 0)
    }

    /// The rules that hold even in a branch that is not taken.
    #[inline(always)]
    fn admit(&mut self, Instruction { opcode, data }: Instruction<'_>) -> Verdict {
        if !opcode.is_operation() {
            return self.rules.at_most(Rule::ScriptPushSize, data.len(), MAX_ITEM_SIZE);
        }
        self.count_operations(1)?;
        self.rules.holds(Rule::ScriptOpcodeEnabled, !opcode.is_disabled())?;
        self.rules.holds(Rule::ScriptNoVerif, !matches!(opcode, OP_VERIF | OP_VERNOTIF))
    }

    #[inline(always)]
    pub fn count_operations(&mut self, count: i64) -> Verdict {
        if self.version == Version::Tapscript {
            return Ok(());
        }
        self.operations = self.operations.saturating_add(count);
        self.rules.at_most(Rule::ScriptOpCount, self.operations, MAX_OPERATIONS)
    }

    #[inline(always)]
    fn branch(&mut self, opcode: Opcode, runs: bool) -> Verdict {
        if matches!(opcode, OP_ELSE | OP_ENDIF) {
            self.rules.holds(Rule::BranchOpened, self.branches.depth > 0)?;
        }
        match opcode {
            OP_ELSE => self.branches.switch(),
            OP_ENDIF => self.branches.close(),
            _ if !runs => self.branches.open(false),
            _ => {
                let [condition] = self.pop()?;
                if self.version == Version::Tapscript {
                    self.rules.holds(Rule::TapscriptMinimalIf, matches!(*condition, [] | [1]))?;
                }
                self.branches.open(condition.is_true(self.rules) == (opcode == OP_IF));
            }
        }
        Ok(())
    }

    fn separate(&mut self, position: u32, rest: Script<'a>) {
        if self.rules.follows(Quirk::SeparatorStartsScriptCode) {
            self.script_code = rest;
            self.taproot.last_separator = Some(position);
        }
    }

    /// Afterwards the stack has `count` items. Where the rule is overruled, empty ones stand in for the missing.
    #[inline(always)]
    pub fn need(&mut self, count: usize) -> Verdict {
        self.rules.at_least(Rule::StackHasOperands, self.stack.len(), count)?;
        if self.stack.len() < count { self.pad(count) } else { Ok(()) }
    }

    #[cold]
    fn pad(&mut self, count: usize) -> Verdict {
        if count > MAX_STACK_SIZE {
            let measure = Measure::AtMost { value: count as i64, limit: MAX_STACK_SIZE as i64 };
            return Err(Check { rule: Rule::StackSize, measure });
        }
        self.stack.splice(..0, std::iter::repeat_n(Item::EMPTY, count - self.stack.len()));
        Ok(())
    }

    /// The top `N` items, the topmost last.
    #[inline(always)]
    pub fn peek<const N: usize>(&mut self) -> Verdict<[Item<'a>; N]> {
        self.need(N)?;
        Ok(*self.stack.last_chunk().expect("the stack has what is needed"))
    }

    #[inline(always)]
    pub fn pop<const N: usize>(&mut self) -> Verdict<[Item<'a>; N]> {
        let items = self.peek()?;
        self.stack.truncate(self.stack.len() - N);
        Ok(items)
    }

    #[inline(always)]
    pub fn number(&mut self, item: &Item<'_>) -> Verdict<i64> {
        self.rules.at_most(Rule::NumberSize, item.len(), 4)?;
        Ok(item.to_number())
    }

    #[inline(always)]
    pub fn pop_numbers<const N: usize>(&mut self) -> Verdict<[i64; N]> {
        let mut numbers = [0; N];
        for (number, item) in numbers.iter_mut().zip(&self.pop::<N>()?) {
            *number = self.number(item)?;
        }
        Ok(numbers)
    }
}
