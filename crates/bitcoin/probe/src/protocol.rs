//! The lines that an `exec:` kernel reads and writes, as `docs/protocol.md` describes them.

use std::fmt::Write;

use fathomline_cases::{BlockCase, Network, Precomputed, ScriptCase, Target};
use fathomline_consensus::Flags;

use crate::abilities::Abilities;
use crate::field::{Field, Shape};
use crate::observation::Items;
use crate::observation::{Answers, Detail, Value};

pub const HELLO: &str = "hello version=1";

/// The names of the script flags that are set, with commas between them.
pub fn flag_names(flags: u32) -> String {
    Flags(flags).names().collect::<Vec<_>>().join(",")
}

/// The flags in a list of such names.
pub fn parse_flags(list: &str) -> Result<Flags, String> {
    parse_names(list, &[("NONE", Flags::NONE), ("ALL", Flags::ALL)])
}

/// The soft forks that a kernel lacks: script flags, and `BIP34`.
pub fn parse_lacks(list: &str) -> Result<Flags, String> {
    parse_names(list, &[("BIP34", Flags::BIP34)])
}

fn parse_names(list: &str, more: &[(&str, Flags)]) -> Result<Flags, String> {
    let known = || more.iter().chain(&Flags::NAMED);
    list.split(',').map(str::trim).filter(|word| !word.is_empty()).try_fold(Flags::NONE, |flags, word| {
        let found = known().find(|(name, _)| name.eq_ignore_ascii_case(word)).map(|(_, flag)| flags | *flag);
        found.ok_or_else(|| format!("the flags are {}", known().map(|(name, _)| *name).collect::<Vec<_>>().join(", ")))
    })
}

/// A request that carries nothing but bytes: `tx`, `submit-block` or `submit-header`.
pub fn bytes_request(verb: &str, bytes: &[u8]) -> String {
    format!("{verb} bytes={}", hex::encode(bytes))
}

/// `None` for a case that tests only the C interface's own error statuses.
pub fn script_request(case: &ScriptCase) -> Option<String> {
    let has = |flag: Flags| case.flags & flag.0 != 0;
    let lacks_outputs = has(Flags::TAPROOT) && case.precomputed != Precomputed::WithSpentOutputs;
    if lacks_outputs || (has(Flags::WITNESS) && !has(Flags::P2SH)) || case.input as usize >= case.spent.len() {
        return None;
    }
    let mut line = format!("script input={} flags={} spent=", case.input, flag_names(case.flags));
    for spent in &case.spent {
        write!(line, "{}:{},", spent.amount, hex::encode(&*spent.script)).ok()?;
    }
    line.pop();
    Some(line + " tx=" + &hex::encode(&*case.tx))
}

pub fn block_request(case: &BlockCase) -> String {
    let (work, merkle) = (u8::from(case.check_proof_of_work), u8::from(case.check_merkle_root));
    bytes_request(&format!("block {} pow={work} merkle={merkle}", network(&case.network)), &case.block)
}

pub fn start_request(on: &Network) -> String {
    format!("start {}", network(on))
}

fn network(network: &Network) -> String {
    format!("network={}", network_name(network))
}

pub fn network_name(network: &Network) -> String {
    let name = match network {
        Network::Mainnet => "mainnet",
        Network::Testnet3 => "testnet3",
        Network::Testnet4 => "testnet4",
        Network::Signet => "signet",
        Network::Regtest => "regtest",
        Network::CustomSignet(challenge) => &format!("custom-signet challenge={}", hex::encode(&**challenge)),
    };
    name.into()
}

/// One line from an adapter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reply<'a> {
    /// What follows `ok`.
    Ok(&'a str),
    Abstain,
    /// Something else that the program printed.
    Noise,
}

impl<'a> Reply<'a> {
    pub fn of(line: &'a str) -> Self {
        let line = line.trim_start_matches('\u{feff}').trim();
        let (word, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        match word {
            _ if word.eq_ignore_ascii_case("ok") => Self::Ok(rest),
            _ if word.eq_ignore_ascii_case("abstain") => Self::Abstain,
            _ => Self::Noise,
        }
    }
}

fn pair(word: &str) -> Result<(&str, &str), String> {
    word.split_once('=').ok_or_else(|| format!("`{word:.40}` is not NAME=VALUE"))
}

/// What the reply to `hello` offers.
pub fn abilities(words: &str) -> Result<Abilities, String> {
    let pairs = words.split_ascii_whitespace().map(pair).collect::<Result<Vec<_>, _>>()?;
    let value =
        |wanted: &str| pairs.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| *value);
    let names = value("targets").ok_or("the reply to hello names no targets=")?.split(',');
    let targets = names.map(|name| name.parse().map_err(|known| format!("`{name:.40}` is no target: {known}")));
    let lacks = parse_lacks(value("lacks").unwrap_or_default()).map_err(|known| format!("in lacks=, {known}"))?;
    Ok(Abilities { targets: targets.collect::<Result<_, _>>()?, lacks: lacks.0, ..Abilities::default() })
}

/// The answers in the words after `ok`.
pub fn answers(words: &str, target: Target, detail: Detail) -> Result<Answers, String> {
    let offered = |field: &&Field| field.shape() != Shape::Handles && field.targets().contains(&target);
    let named = |name: &str| Field::ALL.iter().filter(offered).find(|field| field.name().eq_ignore_ascii_case(name));
    let (mut answers, mut words) = (Answers::default(), words.split_ascii_whitespace().peekable());
    while let Some(word) = words.next() {
        let (name, text) = pair(word)?;
        if name.eq_ignore_ascii_case("reason") {
            let is_prose = |word: &&str| word.split_once('=').is_none_or(|(name, _)| named(name).is_none());
            let rest = std::iter::from_fn(|| words.next_if(is_prose));
            answers.set_reason(&[text].into_iter().chain(rest).collect::<Vec<_>>().join(" "));
            continue;
        }
        let field = *named(name).ok_or_else(|| format!("the {target} target has no field `{name:.40}`"))?;
        if answers.get(field).is_some() {
            return Err(format!("`{field}` is given twice"));
        }
        let value = value(field, text, detail);
        answers.set(field, value.map_err(|wanted| format!("`{field}={text:.40}` should be {wanted}"))?);
    }
    Ok(answers)
}

fn value(field: Field, text: &str, detail: Detail) -> Result<Value, &'static str> {
    let shape = field.shape();
    if matches!(field, Field::Parsed | Field::Valid | Field::Accepted | Field::New) && !matches!(text, "0" | "1") {
        return Err("0 or 1");
    }
    if shape == Shape::Code {
        return text.parse().map(Value::Code).map_err(|_| "one decimal number");
    }
    let mut items = Items::new(detail);
    for item in text.split(',').filter(|_| !text.is_empty()) {
        match (shape, item) {
            (Shape::ByteStrings, "-") => items.bytes(&[]),
            (Shape::ByteStrings, _) => items.bytes(&hex::decode(item).map_err(|_| "hex")?),
            _ => items.number(item.parse::<i64>().map_err(|_| "decimal, and fit in 64 signed bits")?),
        }
    }
    Ok(items.finish())
}
