//! Amounts, parties and plans in words.

use fathomline_contract::{Count, DAY, Element, KAS, Role, Slot, Value, decode_number};
use fathomline_evidence::form::words::{counted, grouped};
use fathomline_evidence::{self as evidence, Drawing};
use fathomline_ledger::{Binding, Input, Lock, Origin, Plan, Step};

use crate::system::{Asset, System};
use crate::trace::{ACCOMPLICE, STRANGER, World};

const MOST_CHANGES: usize = 5;

type Lines = Vec<(String, String)>;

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

pub fn tokens(system: &System<'_>, asset: &Asset, amount: i128) -> String {
    format!(
        "{} of `{}`",
        counted(amount, if asset.amount.is_some() { "token" } else { "item" }),
        system.asset_name(asset)
    )
}

/// A number of DAA scores.
pub fn wait(scores: i128) -> String {
    let units = [(i128::from(DAY), "day"), (i128::from(DAY) / 24, "hour"), (600, "minute")];
    let (size, unit) =
        units.into_iter().find(|unit| scores >= 2 * unit.0 || scores == unit.0).unwrap_or((10, "second"));
    counted((scores + size / 2) / size, unit)
}

pub fn list(items: impl IntoIterator<Item = String>) -> String {
    match &items.into_iter().collect::<Vec<_>>()[..] {
        [] => String::new(),
        [only] => only.clone(),
        [others @ .., last] => format!("{} and {last}", others.join(", ")),
    }
}

/// What the holder of a key is called in a table.
pub fn role(system: &System<'_>, key: &[u8]) -> String {
    let Some(key) = system.chain.keys.holder(key) else { return "somebody".into() };
    let member = |name: &str| {
        system.members.iter().find_map(|member| {
            let parameter = member
                .parameters
                .iter()
                .find(|parameter| format!("{}.{}", member.name(), parameter.slot.name) == name)?;
            // A key that the code reads is its holder's for good, whatever field it also starts in.
            let is_fixed = member.contract.reads_in_code(&parameter.slot.name);
            Some((member.name(), if is_fixed { &parameter.slot.name } else { member.field_name(parameter) }))
        })
    };
    match (key.name(), system.role_names.get(key.name())) {
        (STRANGER | ACCOMPLICE, _) => "a stranger".into(),
        (_, Some(given)) => given.clone(),
        (name, _) if system.members.len() > 1 => {
            member(name).map_or(name.to_owned(), |(contract, field)| format!("{contract}.{field}"))
        }
        (name, _) => member(name)
            .map(|found| found.1)
            .or(name.strip_prefix(&format!("{}.", system.members[0].name())))
            .unwrap_or(name)
            .to_owned(),
    }
}

/// The same in a sentence.
pub fn party(system: &System<'_>, key: &[u8]) -> String {
    if key.len() > 33 {
        return format!("{} together", list(key.chunks(32).map(|own| party(system, own))));
    }
    let (role, name) =
        (role(system, key), system.chain.keys.holder(key).map(|key| key.name().to_owned()).unwrap_or_default());
    match () {
        () if system.role_names.contains_key(&name) => format!("the {role}"),
        () if name.starts_with('#') || name.split('.').next().is_some_and(|first| first.contains(' ')) => role,
        () => format!("the holder of `{role}`"),
    }
}

pub fn coalition(system: &System<'_>, keys: &[Value]) -> String {
    list(keys.iter().map(|key| party(system, key)))
}

/// A sentence on whose funds they are.
pub fn losers(system: &System<'_>, world: &World, attacker: Option<&[u8]>) -> String {
    const MOST_NAMED: usize = 4;
    let mut others = world.parties(system);
    others.retain(|key| attacker.unwrap_or_default().chunks(32).all(|own| own != key));
    let more = others.len() > MOST_NAMED;
    others.truncate(MOST_NAMED);
    match others.len() {
        0 => "The loss falls on whoever funded it.".into(),
        1 => format!("The loss falls on {}.", coalition(system, &others)),
        _ => format!("The loss falls among {}{}.", coalition(system, &others), if more { ", with others" } else { "" }),
    }
}

pub fn bytes(system: &System<'_>, bytes: &[u8]) -> String {
    let keys = &system.chain.keys;
    let payee = bytes
        .strip_prefix(&[0, 0, 0x20])
        .and_then(|rest| rest.strip_suffix(&[0xac]))
        .filter(|key| keys.holder(key).is_some());
    match payee {
        Some(key) => party(system, key),
        None if keys.holder(bytes).is_some() => format!("key({})", role(system, bytes)),
        None if let Some(lineage) = system.lineages.iter().find(|lineage| lineage.id == bytes) => {
            format!("id({})", lineage.name)
        }
        None if bytes.len() == 32
            && let Some(program) = system.programs().iter().find(|program| program.template_hash() == bytes) =>
        {
            format!("template({})", program.name)
        }
        None if bytes.len() > 8 => format!("0x{}… ({})", hex::encode(&bytes[..4]), counted(bytes.len(), "byte")),
        None => format!("0x{}", hex::encode(bytes)),
    }
}

pub fn value(system: &System<'_>, slot: &Slot, value: &[u8]) -> String {
    let element = |part: &[u8]| match slot.element {
        Element::Bool => (decode_number(part) != 0).to_string(),
        Element::Int | Element::Temporal => grouped(decode_number(part)),
        _ => bytes(system, part),
    };
    match (slot.count, slot.element.width().max(1)) {
        (Count::One, _) => element(value),
        (_, 1) if slot.element != Element::Bool => bytes(system, value),
        (_, width) if value.len() > 5 * width => format!("[{}]", counted(value.len() / width, "element")),
        (_, width) => format!("[{}]", value.chunks(width).map(element).collect::<Vec<_>>().join("; ")),
    }
}

pub fn state(system: &System<'_>, lock: &Lock) -> Lines {
    let Lock::Program { program, state } = lock else { return Vec::new() };
    let fields = system.program(*program).fields.iter().zip(state);
    fields.map(|(slot, bytes)| (slot.name.clone(), value(system, slot, bytes))).collect()
}

pub fn owner(system: &System<'_>, lock: &Lock) -> String {
    match lock {
        Lock::Script(script) => bytes(system, script),
        Lock::Program { program, .. } => match system.program(*program) {
            program if program.role == Role::StandIn => format!("a stand-in for {}", program.name),
            program if program.role == Role::Decoy => "a look-alike with no checks".to_owned(),
            program => program.name.clone(),
        },
    }
}

fn arguments(system: &System<'_>, plan: &Plan, input: &Input) -> Lines {
    let Some(Lock::Program { program, .. }) = plan.lock(input.origin) else { return Vec::new() };
    let described =
        system.program(*program).entries[input.entry].arguments.iter().zip(&input.arguments).map(|(slot, argument)| {
            let signers: Vec<Value> =
                argument.signatures.iter().map(|signing| system.chain.keys.of(&signing.role).public(false)).collect();
            (
                slot.name.clone(),
                if signers.is_empty() {
                    value(system, slot, &argument.bytes)
                } else {
                    format!("signed by {}", coalition(system, &signers))
                },
            )
        });
    described.collect()
}

/// Everything about a plan's last transaction, as names and values.
fn facts(system: &System<'_>, plan: &Plan) -> Lines {
    let Some(step) = plan.steps.last() else { return Vec::new() };
    let (mut facts, mut rest, mut calls) = (Vec::new(), Vec::new(), 0);
    for (index, input) in step.inputs.iter().enumerate() {
        let Some(lock @ Lock::Program { .. }) = plan.lock(input.origin) else { continue };
        let whose = if calls == 0 { String::new() } else { format!("input {index}'s ") };
        facts.extend(arguments(system, plan, input).into_iter().map(|(name, value)| (format!("{whose}{name}"), value)));
        let own = [
            ("position", index.to_string()),
            ("balance", kas(plan.value(input.origin))),
            ("sequence", grouped(input.sequence)),
        ];
        let fields = state(system, lock).into_iter().map(|(name, value)| (format!("state {name}"), value));
        rest.extend(
            fields
                .chain(own.map(|(name, value)| (name.to_owned(), value)))
                .map(|(name, value)| (format!("{whose}{name}"), value)),
        );
        calls += 1;
    }
    facts.extend(
        [
            ("inputs", step.inputs.len().to_string()),
            ("outputs", step.outputs.len().to_string()),
            ("lock time", grouped(step.lock_time)),
        ]
        .map(|(name, value)| (name.to_owned(), value)),
    );
    for (index, output) in step.outputs.iter().enumerate() {
        let bound = if output.binding.is_some() { ", bound" } else { "" };
        facts.push((
            format!("output {index}"),
            format!("{} to {}{bound}", kas(output.value), owner(system, &output.lock)),
        ));
    }
    [facts, rest].concat()
}

/// How the last transaction of `case` differs from that of `baseline`.
pub fn change(system: &System<'_>, baseline: &Plan, case: &Plan) -> String {
    let usual = facts(system, baseline);
    let mut changed: Vec<String> = facts(system, case)
        .into_iter()
        .filter(|fact| !usual.contains(fact))
        .map(|(name, value)| format!("{name}: {value}"))
        .collect();
    if changed.len() > MOST_CHANGES {
        let more = changed.split_off(MOST_CHANGES).len();
        changed.push(format!("and {more} more"));
    }
    if changed.is_empty() { "nothing: the baseline itself".to_owned() } else { changed.join("; ") }
}

fn drawing(system: &System<'_>, plan: &Plan, step: &Step, caption: String) -> Drawing {
    let lines = |pairs: Lines| pairs.into_iter().map(|(name, value)| format!("{name} = {value}")).collect::<Vec<_>>();
    let spent: Vec<(&Input, &Lock)> =
        step.inputs.iter().filter_map(|input| Some((input, plan.lock(input.origin)?))).collect();
    let inputs = spent.iter().map(|(input, lock)| {
        let mut label = owner(system, lock);
        if let Lock::Program { program, .. } = lock
            && system.is_member(*program)
        {
            let forged = matches!(input.origin, Origin::Coin(coin) if plan.coins[coin].own);
            label = format!(
                "{label}.{}{}",
                system.program(*program).entries[input.entry].name,
                if forged { ", made by the sender" } else { "" }
            );
        }
        // A state that is passed as an argument is shown where it lands.
        let (passed, own): (Lines, Lines) =
            arguments(system, plan, input).into_iter().partition(|argument| argument.0.contains('.'));
        let folded = lines(passed)
            .into_iter()
            .chain(lines(state(system, lock)).into_iter().map(|line| format!("state: {line}")));
        evidence::Coin {
            label,
            amount: kas(plan.value(input.origin)),
            details: lines(own),
            unchanged: folded.collect(),
        }
    });
    let outputs = step.outputs.iter().map(|output| {
        let binding = output.binding.map(|binding| match binding {
            Binding::Continues(input) => format!("continues the covenant of input {input}"),
            Binding::Starts | Binding::Joins { .. } => "starts a covenant".to_owned(),
        });
        let before = spent
            .iter()
            .find(|(_, lock)| owner(system, lock) == owner(system, &output.lock))
            .map(|(_, lock)| state(system, lock))
            .unwrap_or_default();
        let (same, changed): (Lines, Lines) =
            state(system, &output.lock).into_iter().partition(|field| before.contains(field));
        let details = binding.into_iter().chain(lines(changed)).collect();
        evidence::Coin {
            label: owner(system, &output.lock),
            amount: kas(output.value),
            details,
            unchanged: lines(same),
        }
    });
    Drawing { caption, inputs: inputs.collect(), outputs: outputs.collect() }
}

/// The plan's transactions for a report. Those before `from` are honest.
pub fn drawings(system: &System<'_>, plan: &Plan, from: usize) -> Vec<Drawing> {
    let steps = plan.steps.iter().enumerate().map(|(index, step)| {
        let lock = match (step.lock_time, step.inputs.iter().all(|input| input.sequence == u64::MAX)) {
            (0, _) => String::new(),
            (time, void) => {
                format!(", lock time {}{}", grouped(time), if void { " with every sequence final" } else { "" })
            }
        };
        let spent: i128 = step.inputs.iter().map(|input| i128::from(plan.value(input.origin))).sum();
        let fee = kas(spent - step.outputs.iter().map(|output| i128::from(output.value)).sum::<i128>());
        let honest = if index < from { " (honest)" } else { "" };
        drawing(
            system,
            plan,
            step,
            format!("Step {}{honest}, at DAA score {}{lock}, with a fee of {fee}", index + 1, grouped(step.daa_score)),
        )
    });
    steps.collect()
}
