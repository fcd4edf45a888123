//! A case in words, with its scripts as opcodes.

use fathomline_cases::{Case, ScriptCase, Step};
use fathomline_consensus::script::{self, Version};
use fathomline_consensus::{Check, Plain, Rule, Rules, Script, Transaction};
use fathomline_evidence::form::words::{counted, grouped, measure};
use fathomline_probe::protocol;

use crate::model::Prepared;

const SHOWN_BYTES: usize = 200;
const SHOWN_INSTRUCTIONS: usize = 40;
/// A longer push is cut in the middle.
const SHOWN_PUSH: usize = 12;
const SHOWN_ITEMS: usize = 4;

fn bytes(bytes: &[u8]) -> String {
    let dots = if bytes.len() > SHOWN_BYTES { "…" } else { "" };
    format!("({}) {}{dots}", counted(bytes.len(), "byte"), hex::encode(&bytes[..bytes.len().min(SHOWN_BYTES)]))
}

pub fn describe(case: &Case) -> Vec<String> {
    match case {
        Case::Tx(tx) => vec![format!("transaction {}", bytes(tx))],
        Case::Script(spend) => describe_spend(case, spend),
        Case::Block(case) => {
            let checks = |checked| if checked { "checked" } else { "unchecked" };
            let (work, root) = (checks(case.check_proof_of_work), checks(case.check_merkle_root));
            let setting = format!("on {:?}, proof of work {work}, merkle root {root}", case.network);
            vec![setting.to_lowercase(), format!("block {}", bytes(&case.block))]
        }
        Case::Chain(chain) => {
            let network = format!("{:?}", chain.start.clone().unwrap_or_default()).to_lowercase();
            let last = chain.steps.last().map(|step| match step {
                Step::Block(block) => format!("block {}", bytes(block)),
                Step::Header(header) => format!("header {}", bytes(header)),
                Step::HeaderAheadOfClock(ahead) => format!("a header {} ahead of the clock", counted(ahead, "second")),
            });
            [format!("at step {} from the genesis block of {network}", chain.steps.len())]
                .into_iter()
                .chain(last)
                .collect()
        }
    }
}

fn describe_spend(whole: &Case, case: &ScriptCase) -> Vec<String> {
    let flags = Some(protocol::flag_names(case.flags)).filter(|names| !names.is_empty());
    let (index, tx) = (case.input as usize, Transaction::parse(&case.tx, &mut Plain).ok());
    let mut lines = vec![format!("input {index}, with flags {}", flags.as_deref().unwrap_or("NONE"))];
    let (Some(spent), Some(input)) = (case.spent.get(index), tx.as_ref().and_then(|tx| tx.inputs().nth(index))) else {
        return lines;
    };
    lines.push(format!("output script, of {}: {}", measure(spent.amount, "sat"), opcodes(&spent.script)));
    lines.extend((!input.script.is_empty()).then(|| format!("input script: {}", opcodes(&input.script))));
    let mut tracer = Tracer { outer: [input.script.0, &spent.script], inner: None, last: None, finished: false };
    let verdict = Prepared::Alone(whole).run(&mut tracer);
    lines.extend(tracer.inner);
    if !input.witness.is_empty() {
        lines.push(format!("witness: {}", items(input.witness.items().collect())));
    }
    lines.extend(verdict.zip(tracer.last).map(|(verdict, step)| {
        let (word, when) =
            (if verdict.is_ok() { "accepts" } else { "refuses" }, if tracer.finished { "after" } else { "at" });
        format!("the model {word} {when} {step}")
    }));
    lines
}

fn data(bytes: &[u8]) -> String {
    match bytes.len() {
        0..=SHOWN_PUSH => format!("<{}>", hex::encode(bytes)),
        length => format!("<{}…{}, {length} bytes>", hex::encode(&bytes[..4]), hex::encode(&bytes[length - 2..])),
    }
}

/// The last few, with the top on the right.
fn items(all: Vec<&[u8]>) -> String {
    let hidden = all.len().saturating_sub(SHOWN_ITEMS);
    let more = (hidden > 0).then(|| format!("({} more)", grouped(hidden)));
    format!("[{}]", more.into_iter().chain(all[hidden..].iter().map(|item| data(item))).collect::<Vec<_>>().join(" "))
}

/// A run of one instruction is written once, with its count.
pub fn opcodes(script: &[u8]) -> String {
    let (mut instructions, mut words) = (Script(script).instructions(), Vec::new());
    for instruction in instructions.by_ref() {
        words.push(match (instruction.opcode, instruction.data) {
            (opcode, []) => opcode.to_string(),
            (opcode, bytes) if opcode < script::opcode::OP_PUSHDATA1 => data(bytes),
            (opcode, bytes) => format!("{opcode} {}", data(bytes)),
        });
    }
    words.extend(
        (!instructions.rest().is_empty()).then(|| format!("and a push cut short: {}", data(instructions.rest()))),
    );
    let run =
        |run: &[String]| if run.len() > 3 { format!("{} ×{}", run[0], grouped(run.len())) } else { run.join(" ") };
    let mut runs: Vec<String> = words.chunk_by(|one, next| one == next).map(run).collect();
    if runs.len() > SHOWN_INSTRUCTIONS {
        runs.splice(SHOWN_INSTRUCTIONS / 2..runs.len() - SHOWN_INSTRUCTIONS / 2, ["…".into()]);
    }
    if runs.is_empty() { "empty".into() } else { runs.join(" ") }
}

/// Finds the script inside a script hash or a witness, and the last step that the model takes.
struct Tracer<'a> {
    outer: [&'a [u8]; 2],
    inner: Option<String>,
    last: Option<String>,
    finished: bool,
}

impl Rules for Tracer<'_> {
    fn before_step(&mut self, step: &script::Step<'_>) {
        let outer = self.outer.iter().position(|script| *script == step.script.0);
        let name = match (step.version, outer) {
            (Version::Legacy, Some(0)) => "input script",
            (Version::Legacy, Some(_)) => "output script",
            (Version::Legacy, None) => "redeem script",
            (Version::WitnessV0, _) => "witness script",
            (Version::Tapscript, _) => "tapscript",
        };
        if step.position == 0 && !matches!(name, "input script" | "output script") {
            self.inner = Some(format!("{name}: {}", opcodes(step.script.0)));
        }
        let stack = items(step.stack.iter().map(|item| &item[..]).collect());
        let (position, opcode) = (step.position, step.instruction.opcode);
        self.last = Some(format!("instruction {position} of the {name}, {opcode}, which finds the stack {stack}"));
        self.finished = false;
    }

    fn judge(&mut self, check: Check) -> bool {
        // The size of the stacks is each step's last check.
        self.finished |= check.rule == Rule::StackSize && check.passes();
        check.passes()
    }
}
