//! An explanation for a terminal.

use clap::ValueEnum;
use clap::builder::styling::AnsiColor;
use fathomline_evidence::form::words::{counted, grouped};

use super::arguments::Kind;
use super::explanation::{Excess, Explanation, InFile, Location, Refused};
use super::trace::{Step, Trace};

pub(super) fn render(explanation: &Explanation, in_full: bool) -> String {
    let mut lines = Vec::new();
    if let Some(trace) = &explanation.trace {
        lines.extend(trace_lines(trace, in_full));
        lines.push(String::new());
    }
    lines.extend(verdict_lines(explanation, in_full));

    let width = explanation.stages.iter().map(|stage| stage.name.len()).max().unwrap_or(0);
    let word = |passes| if passes { "passes" } else { "refused" };
    lines.push(format!("\n  {:width$}  model    Core", ""));
    for stage in &explanation.stages {
        lines.push(format!(
            "  {:width$}  {:7}  {}",
            stage.name,
            word(stage.model),
            stage.core.map_or("needs a chain", word)
        ));
    }
    if !explanation.agree {
        let advice = "Core and the model do not refuse the same thing. Core is right; please report this input.";
        lines.push(format!("\n{}: {advice}", paint(AnsiColor::Red, "disagreement")));
    }
    if !explanation.untested.is_empty() {
        lines.push("\nNot tested:".into());
        lines.extend(explanation.untested.iter().map(|gap| format!("  {gap}")));
    }
    lines.join("\n") + "\n"
}

fn paint(colour: AnsiColor, text: &str) -> String {
    let style = colour.on_default().bold();
    format!("{style}{text}{style:#}")
}

fn name_of(value: impl ValueEnum) -> String {
    value.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}

fn place(Location { transaction, input, output }: Location) -> String {
    let parts = [("transaction", transaction), ("input", input), ("output", output)];
    parts.into_iter().filter_map(|(name, index)| Some(format!(", {name} {}", index?))).collect()
}

fn verdict_lines(explanation: &Explanation, in_full: bool) -> Vec<String> {
    let Explanation { kind, id, network, height, flags, refusal, .. } = explanation;
    let network = if *kind != Kind::Transaction { format!("{} ", name_of(*network)) } else { String::new() };
    let subject = format!("{network}{} {}", name_of(*kind), id.as_deref().unwrap_or("that does not parse"));
    let mut lines = Vec::new();
    if let Some(Refused { rule, sentence, bip, excess, at, step }) = refusal {
        let bip = bip.map(|bip| format!(" (BIP {bip})")).unwrap_or_default();
        lines.push(format!("{} by {rule}: {sentence}{bip}", paint(AnsiColor::Red, "refused")));
        lines.push(format!("  --> {subject}{}", place(*at)));
        if let Some(step) = step {
            lines.push(format!("   | {}, instruction {}: {}", step.script, step.position, instruction(step, in_full)));
            lines.push(format!("   = stack: {}", stack(step, in_full)));
        }
        if let Some(Excess { unit, value, limit, by }) = excess {
            let side = if value > limit { "over the limit" } else { "under the minimum" };
            lines.push(format!(
                "   = {unit}: {}, which is {} {side} of {}",
                grouped(value),
                grouped(by),
                grouped(limit)
            ));
        }
    } else {
        lines.push(format!("{}: it meets every rule that was tested", paint(AnsiColor::Green, "accepted")));
        lines.push(format!("  --> {subject}"));
    }
    lines.extend(explanation.in_file.map(|InFile { block, blocks, first_tested }| {
        let earlier = if block > first_tested { "; those before it pass" } else { "" };
        format!("   = block {} of the file's {}, counted from 0{earlier}", grouped(block), grouped(blocks))
    }));
    lines.extend(height.map(|height| format!("   = rules of height {}", grouped(height))));
    if let Some(flags) = flags {
        lines.push(format!("   = script flags: {}", if flags.is_empty() { "NONE".into() } else { flags.join(",") }));
    }
    lines
}

fn trace_lines(trace: &Trace, in_full: bool) -> Vec<String> {
    let at = place(Location { transaction: trace.transaction, input: Some(trace.input), output: None });
    let mut lines = vec![format!("Trace of{}, with the top of the stack on the right", at.trim_start_matches(','))];
    if trace.steps_left_out > 0 {
        lines.push(format!("  {} left out", counted(trace.steps_left_out, "earlier step")));
    }
    for (index, step) in trace.steps.iter().enumerate() {
        if index == 0 || step.position == 0 {
            lines.push(format!("  {}", step.script));
        }
        let result = match step {
            Step { finished: false, .. } => "stops here".into(),
            Step { runs: false, .. } => "skipped".into(),
            _ => stack(step, in_full),
        };
        lines.push(format!("  {:>5}  {:<30}  {result}", step.position, instruction(step, in_full)));
    }
    lines.push(trace.refused_by.map_or("  This input passes.".into(), |rule| format!("  This input breaks {rule}.")));
    lines
}

fn item(digits: &str, in_full: bool) -> String {
    match digits.len() {
        0 => "<>".into(),
        len @ 17.. if !in_full => format!("{}…{}", &digits[..8], &digits[len - 4..]),
        _ => digits.into(),
    }
}

fn instruction(step: &Step, in_full: bool) -> String {
    if step.data.is_empty() { step.opcode.clone() } else { format!("{} {}", step.opcode, item(&step.data, in_full)) }
}

fn stack(step: &Step, in_full: bool) -> String {
    let hidden = step.stack_size - step.stack_top.len();
    let hidden = (hidden > 0).then(|| format!("({} more)", grouped(hidden)));
    let items: Vec<String> =
        hidden.into_iter().chain(step.stack_top.iter().map(|digits| item(digits, in_full))).collect();
    format!("[{}]", items.join(" "))
}
