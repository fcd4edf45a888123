//! The configuration that `fathomline init` writes: what the audit infers, stated so that the author can correct it.

use std::sync::Arc;

use fathomline_contract::{Contract, Count, Element, Result, Role, Slot, TemplatePart, decode_number};
use fathomline_evidence::Run;
use fathomline_evidence::form::words::grouped;
use fathomline_ledger::{Keys, Lock};

use crate::config::Config;
use crate::describe::{self, kas};
use crate::examine::{Depth, Examination, Task};
use crate::system::{Basis, Layers, Parameter, Sources, System};

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

fn key(name: &str) -> String {
    if name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_.".contains(letter)) {
        name.to_owned()
    } else {
        quoted(name)
    }
}

/// A value as the configuration spells it. `None` for bytes that only the audit can choose.
fn spelt(system: &System<'_>, slot: &Slot, value: &[u8]) -> Option<String> {
    let element = |part: &[u8]| match slot.element {
        Element::Bool => Some((decode_number(part) != 0).to_string()),
        Element::Int | Element::Temporal => Some(grouped(decode_number(part)).replace(',', "_")),
        Element::Bytes(1) if slot.count == Count::One => Some(part[0].to_string()),
        _ => None,
    };
    let named = || {
        let holder = system.chain.keys.holder(value).map(|holder| format!("key({})", holder.name()));
        holder.or(Some(describe::bytes(system, value)).filter(|text| text.starts_with("id("))).map(|text| quoted(&text))
    };
    match slot.count {
        Count::One => element(value).or_else(named),
        _ => value
            .chunks(slot.element.width().max(1))
            .map(element)
            .collect::<Option<Vec<_>>>()
            .map(|all| format!("[{}]", all.join(", "))),
    }
}

fn parameter(system: &System<'_>, Parameter { slot, value, basis, .. }: &Parameter) -> String {
    let name = key(&slot.name);
    match basis {
        Basis::Derived(TemplatePart::Hash, of) if system.is_member(*of) && system.members.len() > 1 => {
            format!("{name} = \"template({})\"\n", system.program(*of).name)
        }
        Basis::Derived(..) => {
            format!("# {name} follows from the code. Pin it only to test a real deployment's value.\n")
        }
        Basis::Id(lineage) if system.lineages[*lineage].program.is_some_and(|program| system.is_member(program)) => {
            format!("{name} = \"id({})\"\n", system.lineages[*lineage].name)
        }
        _ => match spelt(system, slot, value).filter(|_| value.len() < 32 || slot.element.is_number()) {
            // A flag that is left open is tried both ways.
            Some(spelt) if slot.element == Element::Bool => format!("# {name} = {spelt}\n"),
            Some(spelt) => format!("{name} = {spelt}\n"),
            None => format!("# {name} = \"0x{}\"\n", "ab".repeat(value.len())),
        },
    }
}

fn genesis(system: &System<'_>) -> String {
    let mut ids: Vec<&Vec<u8>> = system.genesis.iter().map(|coin| &coin.covenant_id).collect();
    ids.sort();
    ids.dedup();
    let each = ids.into_iter().map(|id| {
        let coins = system.genesis.iter().filter(|coin| coin.covenant_id == *id).filter_map(|coin| {
            let Lock::Program { program, state } = &coin.lock else { return None };
            let program = system.program(*program);
            let changed = program
                .fields
                .iter()
                .zip(state.iter().zip(program.genesis()))
                .filter(|(_, (own, usual))| *own != usual);
            let fields: String = changed
                .filter_map(|(slot, (own, _))| Some(format!(", {} = {}", key(&slot.name), spelt(system, slot, own)?)))
                .collect();
            Some((
                &program.name,
                format!(
                    "{{ is = {}, value = {}{fields} }}",
                    quoted(&program.name),
                    quoted(&kas(coin.value).replace(',', "").to_lowercase())
                ),
            ))
        });
        let (names, coins): (Vec<&String>, Vec<String>) = coins.unzip();
        let name = system.lineages.iter().find(|lineage| lineage.id == *id).map_or(names[0], |lineage| &lineage.name);
        format!("{} = [\n  {},\n]\n", key(name), coins.join(",\n  "))
    });
    format!(
        "\n# The coins at the start, one list for each covenant id. A field that is left out has its constructor's value.\n[genesis]\n{}",
        each.collect::<String>()
    )
}

fn claims(system: &System<'_>, examination: &Examination) -> String {
    let mut text = String::new();
    let mut written = Vec::new();
    for row in &examination.powers {
        let (Some(entry), Some(cap)) = (row.entry, row.cap) else { continue };
        if !written.contains(&entry) {
            let label = system.label(entry);
            let says = if cap == 0 {
                format!("`{label}` lets nothing out")
            } else {
                format!("One call of `{label}` lets out at most {}", kas(cap))
            };
            text += &format!(
                "\n[[claims]]\nsays = {}\nentrypoint = {}\nmust = \"taken <= {}\"\n",
                quoted(&says),
                quoted(&label),
                grouped(cap).replace(',', "_")
            );
            written.push(entry);
        }
    }
    for (program, _, expression) in examination.invariants.iter().filter(|invariant| invariant.0 < system.audited()) {
        let Some(holds) = expression
            .as_ref()
            .filter(|holds| crate::claim::Condition::compile(system, *program, None, holds, &[]).is_ok())
        else {
            continue;
        };
        let contract = if system.audited() > 1 {
            format!("contract = {}\n", quoted(&system.program(*program).name))
        } else {
            String::new()
        };
        text += &format!(
            "\n[[invariants]]\nsays = {}\n{contract}holds = {}\n",
            quoted(&format!("Always {holds}")),
            quoted(holds)
        );
    }
    text
}

pub fn configuration(sources: &Sources, contracts: &[Contract<'_>], config: &Config, run: &Run) -> Result<String> {
    let mut system = System::draft(sources, contracts, config, &Layers::default(), &Arc::new(Keys::new(run.seed)))?;
    let solver = crate::solver(run)?;
    system.found(&solver)?;
    let examination = Examination::of(
        &system,
        &Task { config, solver: &solver, run, entries: &[], depth: Depth::Summary, setting: None, known: &[] },
    )?;
    let several = system.members.len() > 1;
    let parameters = system.members.iter().map(|member| {
        let own: String =
            member.parameters.iter().filter(|own| own.literal.is_none()).map(|own| parameter(&system, own)).collect();
        format!("[parameters{}]\n{own}", if several { format!(".{}", member.name()) } else { String::new() })
    });
    let parameters = parameters.collect::<Vec<_>>().join("\n");
    let comment = |lines: Vec<String>| {
        lines
            .into_iter()
            .map(|line| format!("#   {}\n", fathomline_evidence::form::words::inert(&line)))
            .collect::<String>()
    };
    let powers = examination.powers.iter().filter(|row| row.is_telling()).map(|row| {
        format!(
            "{}{}: {}",
            row.power.party,
            row.power.entrypoint.as_ref().map(|entry| format!(", through {entry}")).unwrap_or_default(),
            row.power.says
        )
    });
    let doubts = if system.doubts.is_empty() {
        String::new()
    } else {
        format!("\n# Check these guesses:\n{}", comment(system.doubts.clone()))
    };
    let stand_ins = system
        .programs()
        .iter()
        .filter(|program| program.role == Role::StandIn)
        .map(|program| format!("# {} = {{ source = \"other.sil\" }}\n", program.name));
    let siblings = Some(stand_ins.collect::<String>()).filter(|lines| !lines.is_empty()).map(|lines| {
        format!("\n# The real source of each contract that is read. Without it, a stand-in accepts every spend.\n[siblings]\n{lines}")
    });
    let assets: Vec<String> = system.assets.iter().map(|asset| quoted(&system.asset_name(asset))).collect();
    let linked = if several {
        format!(
            "\n[system]\nassets = [{}]\n# Keys whose holders attack nobody, such as an oracle's.\ntrusted = []\n{}",
            assets.join(", "),
            genesis(&system)
        )
    } else {
        String::new()
    };
    let entry = system.entries().first().map(|entry| system.label(*entry)).unwrap_or_default();
    Ok(format!(
        r#"# How Fathomline audits {name}. Every part is optional. Correct what you did not mean.
format = 1
{doubts}
# The numbers are the audit's own choices: put in your real ones, such as "2 kas", and then the claims below will show
# what that changes. Keys and hashes may be a real deployment's. The audit swaps in its own, and needs no private key.
{parameters}{siblings}{linked}
# Who can take what today:
{powers}
# What follows is proved of the contract as it stands, and every later change is held against it. `taken` is what a
# call lets out of its coin. A claim may also use the arguments, the parameters, `tx`, `before` and `after`.
{claims}
# A history of your own. The audit fills in what you leave out, signs it and runs it on the engine.
# [[histories]]
# says = "An ordinary call"
# calls = [{{ call = {entry} }}]

# A finding that you know of. It is still shown, and no longer fails the run.
# [[accepted]]
# kind = "escape"
# entrypoint = {entry}
# reason = "Why this is meant"
"#,
        name = describe::list(system.members.iter().map(|member| member.name().to_owned())),
        siblings = siblings.unwrap_or_default(),
        powers = comment(powers.collect()),
        claims = claims(&system, &examination),
        entry = quoted(&entry),
    ))
}
