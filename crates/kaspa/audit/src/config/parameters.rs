//! The values that the configuration gives to parameters, fields and arguments.

use std::collections::BTreeMap;

use fathomline_contract::{Contract, Count, Element, Result, Slot, Value, encode_number};
use fathomline_ledger::address_payload;
use toml::{Spanned, Value as Toml};

use super::{Config, Parameters};

/// A value in the file, with the places of its key and of itself.
pub struct Setting<'c> {
    pub key: Spanned<()>,
    pub place: Spanned<()>,
    pub value: &'c Toml,
}

/// What a setting says.
#[derive(Clone)]
pub enum Stated {
    Bytes(Value),
    /// Spelt out, so that nobody here knows the key or the preimage behind it.
    Opaque(Value),
    Template(String),
    Id(String),
    Key(String),
}

/// Every value of `layers` by its dotted name. The later layers win.
pub fn settings<'c>(layers: &[&'c Parameters]) -> BTreeMap<String, Setting<'c>> {
    let mut all = BTreeMap::new();
    for (name, value) in layers.iter().copied().flatten() {
        let mut open = vec![(name.get_ref().clone(), value.get_ref())];
        while let Some((dotted, inner)) = open.pop() {
            match inner {
                Toml::Table(fields) => {
                    open.extend(fields.iter().map(|(field, value)| (format!("{dotted}.{field}"), value)))
                }
                _ => {
                    _ = all.insert(
                        dotted,
                        Setting {
                            key: Spanned::new(name.span(), ()),
                            place: Spanned::new(value.span(), ()),
                            value: inner,
                        },
                    )
                }
            }
        }
    }
    all
}

/// The bytes that `text` spells out, as hex or as an address.
fn literal(text: &str) -> Option<Value> {
    let text = text.trim().to_lowercase();
    hex::decode(text.strip_prefix("0x").unwrap_or(&text)).ok().or_else(|| address_payload(&text))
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
    /// `is_text` says that the slot is a `string`, whose value is taken as it stands.
    pub fn stated(&self, slot: &Slot, Setting { place, value, .. }: &Setting<'_>, is_text: bool) -> Result<Stated> {
        let call = value.as_str().filter(|_| !is_text).and_then(|text| text.trim().strip_suffix(')')?.split_once('('));
        let name = call.map(|call| call.1.trim().to_owned()).unwrap_or_default();
        match call.map(|call| call.0) {
            Some("template") => Ok(Stated::Template(name)),
            Some(function @ ("id" | "key")) if slot.width() != Some(32) => {
                Err(self.error(place, format!("`{function}(…)` gives 32 bytes, which `{}` does not take", slot.name)))
            }
            Some("id") => Ok(Stated::Id(name)),
            Some("key") => Ok(Stated::Key(name)),
            _ => {
                let bytes = encode(slot, value, is_text).map_err(|cause| self.error(place, cause))?;
                Ok(if is_opaque(value) { Stated::Opaque(bytes) } else { Stated::Bytes(bytes) })
            }
        }
    }

    /// A number such as `5` or `"2 kas"`.
    pub fn number<T>(&self, place: &Spanned<T>, value: &Toml) -> Result<i64> {
        let bytes = encode(&Slot::number("this"), value, false).map_err(|cause| self.error(place, cause))?;
        Ok(fathomline_contract::decode_number(&bytes))
    }
}
