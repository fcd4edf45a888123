//! The commented configuration that `fathomline init` writes. As written, it changes nothing.

use fathomline_evidence::form::words::grouped;

use crate::contract::{Contract, Count, Element, Meaning, Slot, decode_number};
use crate::deployment::Deployment;

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

fn parameter(slot: &Slot, value: &[u8]) -> String {
    let name = &slot.name;
    match (&slot.meaning, slot.element) {
        (Meaning::Template(..), _) => {
            format!("# {name} follows from the code. Pin it only to test a real deployment's value.")
        }
        _ if slot.is_int() => format!("# {name} = {}", grouped(decode_number(value)).replace(',', "_")),
        (_, Element::Bool) if slot.count == Count::One => format!("# {name} = false"),
        (_, Element::Int | Element::Temporal | Element::Bool) => format!("# {name} = []"),
        _ => format!("# {name} = \"0x{}\"", "ab".repeat(value.len())),
    }
}

pub fn template(contract: &Contract<'_>, deployment: &Deployment) -> String {
    let program = deployment.subject();
    let lines = |lines: Vec<String>| lines.into_iter().map(|line| line + "\n").collect::<String>();
    let parameters =
        lines(deployment.slots.iter().zip(&deployment.values).map(|(slot, value)| parameter(slot, value)).collect());
    let keys = deployment.slots.iter().filter(|slot| slot.element == Element::Key);
    let roles = lines(
        keys.map(|slot| {
            format!("# {} = {}", contract.seeded_by(&slot.name).unwrap_or(slot.leaf()), quoted(&slot.name))
        })
        .collect(),
    );
    let siblings = lines(
        contract.foreign_layouts().iter().map(|layout| format!("# {layout} = {{ source = \"other.sil\" }}")).collect(),
    );
    let siblings = if siblings.is_empty() {
        siblings
    } else {
        format!(
            "\n# The real source of each contract that this one reads. Without it, a stand-in accepts every spend.\n[siblings]\n{siblings}"
        )
    };
    let claims = program.entries.iter().enumerate().map(|(index, entry)| {
        let mut arguments: Vec<&str> = entry.arguments.iter().map(Slot::root).collect();
        arguments.dedup();
        let checks = program.checks_of(index).filter_map(|check| program.checks[check].text.strip_prefix("require(")?.strip_suffix(");"));
        let example = { checks }.find(|condition| contract.formula(Some(&entry.name), condition, &deployment.slots, &deployment.values).is_ok());
        format!(
            "#\n# [[claims]]\n# says = \"What {0} guarantees, in a sentence\"\n# entrypoint = {1}  # {0}({2})\n# must = {3}\n",
            entry.name, quoted(&entry.name), arguments.join(", "), quoted(example.unwrap_or("tx.inputs.length >= 1"))
        )
    });
    let claims: String = claims.collect();
    let measure = program
        .fields
        .iter()
        .find(|field| field.element == Element::Int && field.is_int())
        .map_or("0", |field| &field.name);
    let (name, entry) = (contract.name(), program.entries.first().map_or("", |entry| &entry.name));
    format!(
        r#"# How Fathomline audits {name}. Every part is optional: uncomment what you need.
format = 1

# A number, or a SilverScript value in quotes, such as "2 kas". The audit chooses what is left out.
# Public keys and hashes may be a real deployment's: it swaps in its own, and never needs a private key.
[parameters]
{parameters}
# What the report calls the holder of each key.
[roles]
{roles}{siblings}
# `must` holds of every accepted call. With `allows` in its place, such a call must be possible, up to each bound.
# An expression may use the arguments, the parameters, `tx`, and the states `before`, `after`, `successors` and `sibling`.
{claims}
# What a role can still do, as a `sum` or a `max` over all live instances. No call may raise it.
# [[authority]]
# role = "owner"
# sum = "{measure}"

# Other sets of parameters, each audited too. `blocked = true` says that one is not expected to work.
# [shapes.small]
# parameters = {{}}

# A finding that you know of. It is still shown, and no longer fails the run.
# [[accepted]]
# kind = "escape"
# entrypoint = "{entry}"
# reason = "Why this is meant"
"#
    )
}
