//! Plans in words.

use fathomline_evidence::form::words::{counted, grouped};
use fathomline_evidence::{self as evidence, Drawing};

use crate::baseline::Case;
use crate::chain::{Binding, Lock, Plan, STRANGER, Step, role_name};
use crate::contract::{Count, Element, Role, Slot, decode_number};
use crate::deployment::{Deployment, KAS};

const MOST_CHANGES: usize = 5;

pub fn kas(sompi: impl Into<i128>) -> String {
    let sompi: i128 = sompi.into();
    let (whole, part) = (sompi.abs() / i128::from(KAS), sompi.abs() % i128::from(KAS));
    let decimals = format!(".{part:08}");
    format!(
        "{}{}{} KAS",
        if sompi < 0 { "-" } else { "" },
        grouped(whole),
        decimals.trim_end_matches('0').trim_end_matches('.')
    )
}

/// Whoever holds the key of `role`.
pub fn holder(deployment: &Deployment, role: &str) -> String {
    match role_name(role) {
        STRANGER => "the attacker".to_owned(),
        name => match deployment.role_names.get(name) {
            Some(given) => format!("the {given}"),
            None => format!("the holder of `{}`", name.trim_start_matches('#')),
        },
    }
}

pub fn bytes(deployment: &Deployment, bytes: &[u8]) -> String {
    let payee = bytes.strip_prefix(&[0, 0, 0x20]).and_then(|rest| rest.strip_suffix(&[0xac]));
    match (deployment.keys.holder(bytes), payee.and_then(|key| deployment.keys.holder(key))) {
        (Some(key), _) if &*key.role == STRANGER => "the attacker's key".to_owned(),
        (Some(key), _) => format!("key `{}`", role_name(&key.role)),
        (_, Some(key)) => format!("pay to {}", holder(deployment, &key.role)),
        _ if bytes.len() > 8 => format!("0x{}… ({})", hex::encode(&bytes[..4]), counted(bytes.len(), "byte")),
        _ => format!("0x{}", hex::encode(bytes)),
    }
}

pub fn value(deployment: &Deployment, slot: &Slot, value: &[u8]) -> String {
    let element = |part: &[u8]| match slot.element {
        Element::Bool => (decode_number(part) != 0).to_string(),
        Element::Int | Element::Temporal => grouped(decode_number(part)),
        _ => bytes(deployment, part),
    };
    match (slot.count, slot.element.width().max(1)) {
        (Count::One, _) => element(value),
        (_, 1) if slot.element != Element::Bool => bytes(deployment, value),
        (_, width) if value.len() > 4 * width => format!("[{}]", counted(value.len() / width, "element")),
        (_, width) => format!("[{}]", value.chunks(width).map(element).collect::<Vec<_>>().join("; ")),
    }
}

fn state(deployment: &Deployment, lock: &Lock) -> Vec<(String, String)> {
    let Lock::Program { program, state } = lock else { return Vec::new() };
    let fields = deployment.programs[*program].fields.iter().zip(state);
    fields.map(|(slot, bytes)| (slot.name.clone(), value(deployment, slot, bytes))).collect()
}

fn owner(deployment: &Deployment, lock: &Lock, contract: &str) -> String {
    match lock {
        Lock::Script(script) => bytes(deployment, script).trim_start_matches("pay to ").to_owned(),
        Lock::Program { program, .. } => match &*deployment.programs[*program] {
            program if program.role == Role::Subject => contract.to_owned(),
            program if program.role == Role::Sibling => program.name.clone(),
            program if program.role == Role::StandIn => format!("a stand-in for {}", program.name),
            program if program.fields.is_empty() => "a script that anyone can spend".to_owned(),
            _ => format!("a look-alike of {contract}"),
        },
    }
}

fn arguments(deployment: &Deployment, plan: &Plan, step: &Step, input: usize) -> Vec<(String, String)> {
    let input = &step.inputs[input];
    let Some(Lock::Program { program, .. }) = plan.lock(input.origin) else { return Vec::new() };
    let slots = deployment.programs[*program].entries[input.entry].arguments.iter();
    let described = slots.zip(&input.arguments).map(|(slot, argument)| {
        let signers: Vec<String> =
            argument.signatures.iter().map(|signing| holder(deployment, &signing.role)).collect();
        let text = if signers.is_empty() {
            value(deployment, slot, &argument.bytes)
        } else {
            format!("signed by {}", signers.join(" and "))
        };
        (slot.name.clone(), text)
    });
    described.collect()
}

/// Everything about a single call, as names and values.
fn facts(case: &Case) -> Vec<(String, String)> {
    let Case { deployment, setup, plan, .. } = case;
    let (step, input) = (plan.last(), &plan.last().inputs[setup.focus]);
    let parameters = deployment.slots.iter().zip(&deployment.values);
    let mut facts: Vec<_> =
        parameters.map(|(slot, bytes)| (format!("parameter {}", slot.name), value(deployment, slot, bytes))).collect();
    facts.extend([
        ("inputs".to_owned(), step.inputs.len().to_string()),
        ("own input's index".to_owned(), setup.focus.to_string()),
    ]);
    facts.extend(arguments(deployment, plan, step, setup.focus));
    let before = plan.lock(input.origin).map(|lock| state(deployment, lock)).unwrap_or_default();
    facts.extend(before.into_iter().map(|(name, value)| (format!("state {name}"), value)));
    for (index, other) in step.inputs.iter().enumerate().filter(|(index, _)| *index != setup.focus) {
        let Some(lock) = plan.lock(other.origin) else { continue };
        facts.push((format!("input {index}"), owner(deployment, lock, "an instance")));
        facts.extend(
            state(deployment, lock).into_iter().map(|(name, value)| (format!("input {index}'s {name}"), value)),
        );
    }
    facts.extend(
        [
            ("balance", kas(plan.value(input.origin))),
            ("lock time", grouped(step.lock_time)),
            ("sequence", grouped(input.sequence)),
            ("outputs", step.outputs.len().to_string()),
        ]
        .map(|(name, value)| (name.to_owned(), value)),
    );
    for (index, output) in step.outputs.iter().enumerate() {
        let bound = if output.binding.is_some() { ", bound" } else { "" };
        facts.push((
            format!("output {index}"),
            format!("{} to {}{bound}", kas(output.value), owner(deployment, &output.lock, "an instance")),
        ));
    }
    facts
}

/// How `case` differs from `baseline`.
pub fn change(baseline: &Case, case: &Case) -> String {
    let usual = facts(baseline);
    let changed = facts(case).into_iter().filter(|fact| !usual.contains(fact));
    let mut changed: Vec<String> = changed.map(|(name, value)| format!("{name}: {value}")).collect();
    if changed.len() > MOST_CHANGES {
        let more = changed.split_off(MOST_CHANGES).len();
        changed.push(format!("and {more} more"));
    }
    if changed.is_empty() { "nothing: the baseline itself".to_owned() } else { changed.join("; ") }
}

/// The plan's transactions for a report. Those before `from` are honest.
pub fn drawings(deployment: &Deployment, contract: &str, plan: &Plan, from: usize) -> Vec<Drawing> {
    let lines = |pairs: Vec<(String, String)>| pairs.into_iter().map(|(name, value)| format!("{name} = {value}"));
    let steps = plan.steps.iter().enumerate().map(|(index, step)| {
        let inputs = step.inputs.iter().enumerate().filter_map(|(at, input)| {
            let lock = plan.lock(input.origin)?;
            let mut label = owner(deployment, lock, contract);
            if lock.state().is_some() {
                let forged = matches!(input.origin, crate::chain::Origin::Coin(coin) if plan.coins[coin].own);
                label = format!(
                    "{label}.{}{}",
                    deployment.subject().entries[input.entry].name,
                    if forged { ", funded by the attacker" } else { "" }
                );
            }
            let details = lines(arguments(deployment, plan, step, at))
                .chain(lines(state(deployment, lock)).map(|line| format!("state: {line}")));
            Some(evidence::Coin {
                label,
                amount: kas(plan.value(input.origin)),
                details: details.collect(),
                unchanged: vec![],
            })
        });
        let outputs = step.outputs.iter().map(|output| {
            let binding = output.binding.map(|binding| match binding {
                Binding::Continues(input) => format!("continues the covenant of input {input}"),
                Binding::Starts => "starts a covenant".to_owned(),
            });
            let details = binding.into_iter().chain(lines(state(deployment, &output.lock))).collect();
            evidence::Coin {
                label: owner(deployment, &output.lock, contract),
                amount: kas(output.value),
                details,
                unchanged: vec![],
            }
        });
        let lock = match (step.lock_time, step.inputs.iter().all(|input| input.sequence == u64::MAX)) {
            (0, _) => String::new(),
            (time, void) => {
                format!(", lock time {}{}", grouped(time), if void { " with every sequence final" } else { "" })
            }
        };
        let spent: i128 = step.inputs.iter().map(|input| i128::from(plan.value(input.origin))).sum();
        let fee = kas(spent - step.outputs.iter().map(|output| i128::from(output.value)).sum::<i128>());
        let caption = format!(
            "Step {}{}, at DAA score {}{lock}, with a fee of {fee}",
            index + 1,
            if index < from { " (honest)" } else { "" },
            grouped(step.daa_score)
        );
        Drawing { caption, inputs: inputs.collect(), outputs: outputs.collect() }
    });
    steps.collect()
}
