//! Watches the scripts of one input run.

use fathomline_consensus::script::{self, Item, Spending, Version};
use fathomline_consensus::{Check, Flags, Opcode, Rule, Rules, Script};
use serde::Serialize;

/// A tapscript can have four million steps. The last ones are those that explain its end.
const MAX_STEPS: usize = 10_000;
const MAX_ITEMS: usize = 8;

#[derive(Serialize)]
pub(super) struct Trace {
    pub transaction: Option<usize>,
    pub input: usize,
    pub steps_left_out: usize,
    pub steps: Vec<Step>,
    /// The rule that refuses this input.
    pub refused_by: Option<&'static str>,
}

#[derive(Serialize)]
pub(super) struct Step {
    pub script: &'static str,
    pub position: u32,
    pub opcode: String,
    pub data: String,
    /// False in a branch that is not taken.
    pub runs: bool,
    /// False for a step that a rule stopped.
    pub finished: bool,
    /// After the step, or before it if it was stopped.
    pub stack_size: usize,
    /// The items nearest the top, the topmost last.
    pub stack_top: Vec<String>,
}

struct Tracer<'a> {
    input_script: Script<'a>,
    output_script: Script<'a>,
    to_leave_out: usize,
    seen: usize,
    steps: Vec<Step>,
}

pub(super) fn trace(spending: &Spending, transaction: Option<usize>, input: usize, flags: Flags) -> Trace {
    let spend = spending.spend(input);
    let run = |to_leave_out| {
        let (input_script, output_script) = (spend.input().script, spend.spent_outputs[input].script);
        let mut tracer = Tracer { input_script, output_script, to_leave_out, seen: 0, steps: Vec::new() };
        (spending.verify_input(input, flags, &mut tracer), tracer)
    };
    let steps_left_out = run(usize::MAX).1.seen.saturating_sub(MAX_STEPS);
    let (verdict, tracer) = run(steps_left_out);
    let refused_by = verdict.err().map(|refusal| refusal.rule.id());
    Trace { transaction, input, steps_left_out, steps: tracer.steps, refused_by }
}

fn top_of(stack: &[Item]) -> Vec<String> {
    stack[stack.len().saturating_sub(MAX_ITEMS)..].iter().map(|item| hex::encode(&**item)).collect()
}

impl Rules for Tracer<'_> {
    fn before_step(&mut self, step: &script::Step) {
        self.seen += 1;
        if self.seen <= self.to_leave_out {
            return;
        }
        let script = match step.version {
            Version::Legacy if std::ptr::eq(step.script.0, self.input_script.0) => "input script",
            Version::Legacy if std::ptr::eq(step.script.0, self.output_script.0) => "output script",
            Version::Legacy => "redeem script",
            Version::WitnessV0 => "witness script",
            Version::Tapscript => "tapscript",
        };
        self.steps.push(Step {
            script,
            position: step.position,
            opcode: step.instruction.opcode.to_string(),
            data: hex::encode(step.instruction.data),
            runs: step.runs,
            finished: false,
            stack_size: step.stack.len(),
            stack_top: top_of(step.stack),
        });
    }

    fn after_step(&mut self, _: Opcode, stack: &mut Vec<Item>) {
        if let Some(step) = self.steps.last_mut() {
            (step.stack_size, step.stack_top) = (stack.len(), top_of(stack));
        }
    }

    fn judge(&mut self, check: Check) -> bool {
        // The size of the stacks is each step's last check.
        if let Some(step) = self.steps.last_mut().filter(|_| check.rule == Rule::StackSize) {
            step.finished = check.passes();
        }
        check.passes()
    }
}
