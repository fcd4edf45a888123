//! From the configuration's values to a deployment that the audit can sign for.

use std::collections::BTreeMap;
use std::sync::Arc;

use kaspa_addresses::Address;
use toml::{Spanned, Value as Toml};

use super::{Config, Parameters};
use crate::chain::Keys;
use crate::contract::{Contract, Count, Element, Meaning, Slot, Value, decode_number, encode_number};
use crate::deployment::{Deployment, Sibling};
use crate::error::{Result, Text, suggestion};
use crate::founding;

/// A deployment whose keys and hashes are still to be chosen.
pub struct Draft {
    pub deployment: Deployment,
    /// What the user gave for each parameter.
    pub given: Vec<Option<Value>>,
    /// The parameters whose given values come with no secret, so that the audit uses its own.
    pub swapped: Vec<usize>,
    /// The derived parameters that are pinned to something other than what follows from the contract.
    pub doubtful: Vec<usize>,
}

/// A value by its dotted name, with the key that stands for it in the file.
type Settings<'c> = BTreeMap<String, (Spanned<()>, Spanned<()>, &'c Toml)>;

fn settings<'c>(layers: &[&'c Parameters]) -> Settings<'c> {
    fn spread<'c>(name: String, places: &(Spanned<()>, Spanned<()>), value: &'c Toml, into: &mut Settings<'c>) {
        match value {
            Toml::Table(fields) => {
                fields.iter().for_each(|(field, value)| spread(format!("{name}.{field}"), places, value, into))
            }
            _ => drop(into.insert(name, (places.0.clone(), places.1.clone(), value))),
        }
    }
    let mut all = Settings::new();
    for (name, value) in layers.iter().copied().flatten() {
        spread(
            name.get_ref().clone(),
            &(Spanned::new(name.span(), ()), Spanned::new(value.span(), ())),
            value.get_ref(),
            &mut all,
        );
    }
    all
}

/// The bytes that `text` spells out, as hex or as an address.
fn literal(text: &str) -> Option<Value> {
    let text = text.trim().to_lowercase();
    let address = || Address::try_from(text.as_str()).ok().map(|address| address.payload.to_vec());
    hex::decode(text.strip_prefix("0x").unwrap_or(&text)).ok().or_else(address)
}

/// SilverScript has no fractions, so `2.5 kas` becomes `25 kas / 10`.
fn without_decimals(text: &str) -> String {
    let parts = text.trim().split_once('.').and_then(|(whole, rest)| Some((whole, rest.split_once(' ')?)));
    match parts {
        Some((whole, (part, unit)))
            if part.len() <= 8 && [whole, part].iter().all(|digits| digits.parse::<u64>().is_ok()) =>
        {
            format!("{} {unit} / 1{}", format!("{whole}{part}").trim_start_matches('0'), "0".repeat(part.len()))
        }
        _ => text.to_owned(),
    }
}

fn encode(slot: &Slot, value: &Toml, is_text: bool) -> std::result::Result<Value, String> {
    let bytes = match value {
        Toml::Array(elements) if slot.count != Count::One => {
            let element = Slot { count: Count::One, ..slot.clone() };
            elements
                .iter()
                .map(|value| encode(&element, value, false))
                .collect::<std::result::Result<Vec<_>, _>>()?
                .concat()
        }
        Toml::Integer(number) if slot.is_int() => encode_number(*number),
        Toml::Boolean(truth) if slot.element == Element::Bool => vec![u8::from(*truth)],
        Toml::Integer(number) if slot.element == Element::Bytes(1) => {
            vec![u8::try_from(*number).map_err(|_| "this does not fit a byte")?]
        }
        Toml::String(text) if is_text => text.as_bytes().to_vec(),
        Toml::String(text) => match literal(text).filter(|_| !slot.element.is_number()) {
            Some(bytes) => bytes,
            None => Contract::constant(&without_decimals(text), slot).or_else(|mistake| {
                Contract::constant(&without_decimals(&text.to_lowercase()), slot).map_err(|_| mistake.1)
            })?,
        },
        other => {
            return Err(format!(
                "`{}` cannot take a TOML {}; write a number, or a SilverScript value in quotes",
                slot.name,
                other.type_str()
            ));
        }
    };
    match slot.width() {
        Some(width) if width != bytes.len() => {
            Err(format!("`{}` takes {width} bytes, and this has {}", slot.name, bytes.len()))
        }
        None if bytes.len() % slot.element.width().max(1) != 0 => {
            Err(format!("`{}` takes whole elements of {} bytes", slot.name, slot.element.width()))
        }
        _ => Ok(bytes),
    }
}

/// Whether the value is spelt out, so that nobody here knows the key or the preimage behind it.
fn is_opaque(value: &Toml) -> bool {
    match value {
        Toml::String(text) => {
            literal(text).is_some_and(|bytes| bytes.len() >= 32 && bytes.iter().any(|&byte| byte != 0))
        }
        Toml::Array(elements) => elements.iter().any(is_opaque),
        _ => false,
    }
}

impl Config {
    /// The contract under `layers` of parameters, of which the later win.
    pub fn draft(
        &self,
        contract: &Contract<'_>,
        layers: &[&Parameters],
        siblings: &[Sibling],
        keys: &Arc<Keys>,
    ) -> Result<Draft> {
        let settings = settings(layers);
        let guessed = contract.parameters(&|_| None)?;
        let is_text = |slot: &Slot| {
            contract.signature().iter().any(|(name, type_name)| *name == slot.name && type_name == "string")
        };
        let value_of = |slot: &Slot| {
            settings
                .get(&slot.name)
                .map(|(_, at, value)| encode(slot, value, is_text(slot)).map_err(|cause| self.error(at, cause)))
                .transpose()
        };
        let number = |name: &str| {
            Some(decode_number(&value_of(guessed.iter().find(|slot| slot.name == name && slot.is_int())?).ok()??))
        };
        let slots = contract.parameters(&number)?;
        if let Some((name, (at, ..))) = settings.iter().find(|(name, _)| slots.iter().all(|slot| slot.name != **name)) {
            let seeding = slots.iter().find(|slot| contract.seeded_by(&slot.name) == Some(name));
            let advice = suggestion(seeding.map_or(name, |slot| &slot.name), slots.iter().map(|slot| &slot.name[..]));
            return Err(self.error(at, format!("the contract has no parameter `{name}`{advice}")));
        }
        let given = slots.iter().map(value_of).collect::<Result<Vec<_>>>()?;
        let is_derived = |slot: &Slot| matches!(slot.meaning, Meaning::Template(..));
        let opaque = |&at: &usize| {
            !is_derived(&slots[at]) && settings.get(&slots[at].name).is_some_and(|(.., value)| is_opaque(value))
        };
        let swapped: Vec<usize> = (0..slots.len()).filter(opaque).collect();

        let mut real = Deployment::new(contract, slots.clone(), given.clone(), siblings, keys.clone())?;
        real.unpin_derived();
        let mut chosen: Vec<Option<Value>> =
            given.iter().zip(&real.pinned).map(|(value, &pinned)| value.clone().filter(|_| pinned)).collect();
        // A pin for a stand-in describes a contract that the audit has never seen.
        let unseen = |at: usize| matches!(&slots[at].meaning, Meaning::Template(_, of) if contract.foreign_layouts().contains(&&of[..]) && siblings.iter().all(|sibling| sibling.layout != *of));
        let swapped: Vec<usize> =
            (0..slots.len()).filter(|&at| swapped.contains(&at) || chosen[at].is_some() && unseen(at)).collect();
        for &at in &swapped {
            let first = swapped.iter().find(|&&other| given[other] == given[at]).unwrap_or(&at);
            let like_given = Slot {
                count: Count::Exactly(given[at].as_ref().map_or(0, Vec::len) / slots[at].element.width().max(1)),
                ..slots[*first].clone()
            };
            chosen[at] = Some(if slots[at].count == Count::Any {
                like_given.placeholder()
            } else {
                slots[*first].placeholder()
            });
        }
        let mut deployment = if chosen == given {
            real
        } else {
            Deployment::new(contract, slots.clone(), chosen, siblings, keys.clone())?
        };
        swapped.iter().for_each(|&at| deployment.pinned[at] = false);
        if swapped.iter().any(|&at| is_derived(&slots[at])) {
            deployment = deployment.with_values(contract, deployment.values.clone(), &deployment.knowledge)?;
        }
        let doubtful = (0..slots.len())
            .filter(|&at| deployment.pinned[at] && deployment.derived(at, deployment.subject()).is_some())
            .collect();
        Ok(Draft { deployment, given, swapped, doubtful })
    }

    /// The real contracts behind the structs by which `contract` reads other inputs.
    pub fn siblings(&self, contract: &Contract<'_>, keys: &Arc<Keys>) -> Result<Vec<Sibling>> {
        let each = self.file.siblings.iter().map(|(layout, sibling)| {
            let stand_in = contract
                .foreign_layouts()
                .into_iter()
                .find(|known| known == layout.get_ref())
                .and_then(|layout| contract.stand_in(layout));
            let stand_in = stand_in.ok_or_else(|| {
                self.error(
                    layout,
                    format!(
                        "the contract reads no other contract as `{layout}`{}",
                        suggestion(layout.get_ref(), contract.foreign_layouts())
                    ),
                )
            })?;
            let source = Text::read(&self.folder.join(sibling.source.get_ref()))
                .map_err(|why| self.error(&sibling.source, why))?;
            let other = Contract::parse(&source)?;
            let deployment =
                founding::found(&other, self.draft(&other, &[&sibling.parameters], &[], keys)?.deployment, None)?;
            if !deployment
                .subject()
                .field_data
                .iter()
                .map(|data| data.len())
                .eq(stand_in.field_data.iter().map(|data| data.len()))
            {
                return Err(self.error(
                    &sibling.source,
                    format!("the state of this contract is not laid out like the struct `{layout}`"),
                ));
            }
            Ok(Sibling { layout: layout.get_ref().clone(), source: source.clone(), deployment: Arc::new(deployment) })
        });
        each.collect()
    }

    /// What the user calls the holder of each key, by the parameter that holds it.
    pub fn role_names(&self, contract: &Contract<'_>, slots: &[Slot]) -> Result<BTreeMap<String, String>> {
        let named = self.file.roles.iter().map(|(role, key)| {
            let holds =
                |slot: &&Slot| slot.name == *key.get_ref() || contract.seeded_by(&slot.name) == Some(key.get_ref());
            let advice = || {
                suggestion(
                    key.get_ref(),
                    slots.iter().filter(|slot| !slot.element.is_number()).map(|slot| &slot.name[..]),
                )
            };
            let slot = slots
                .iter()
                .find(holds)
                .ok_or_else(|| self.error(key, format!("no parameter or field is called `{key}`{}", advice())))?;
            Ok((slot.name.clone(), role.clone()))
        });
        named.collect()
    }
}
