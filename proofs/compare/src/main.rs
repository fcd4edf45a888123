//! Answers the requests `script`, `tx`, `block`, `start`, `submit-block` and `submit-header` as Bitcoin Core does.

use std::collections::HashMap;
use std::io::{BufRead, Write, stdin, stdout};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use fathomline_cases::Case;
use fathomline_probe::{Answers, Detail, Field, KernelSpec, Probe, Value, protocol};
use serde_json::json;

fn main() -> ExitCode {
    match serve() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}

fn serve() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let mut core = Probe::open(&KernelSpec::Core, scratch.path())?;
    for line in stdin().lock().lines() {
        let line = line?;
        let case = case(&line).with_context(|| format!("cannot answer `{line:.40}`"))?;
        let observation = core.observe(&case, Detail::Full)?;
        writeln!(stdout(), "ok {}", observation.steps.first().map(pairs).unwrap_or_default())?;
    }
    Ok(())
}

/// Goes through the JSON form of a case, which saved findings keep stable.
fn case(line: &str) -> Result<Case> {
    let (verb, rest) = line.split_once(' ').context("it has no pairs")?;
    let pairs: HashMap<&str, &str> = rest.split(' ').filter_map(|pair| pair.split_once('=')).collect();
    let get = |name: &str| pairs.get(name).copied().with_context(|| format!("{name}= is missing"));
    let step = |kind: &str| anyhow::Ok(json!({ "chain": { "start": null, "steps": [{ kind: get("bytes")? }] } }));
    let case = match verb {
        "tx" => json!({ "tx": get("bytes")? }),
        "script" => json!({ "script": {
            "tx": get("tx")?,
            "input": get("input")?.parse::<u32>()?,
            "spent": get("spent")?.split(',').map(output).collect::<Result<Vec<_>>>()?,
            "flags": get("flags")?.split_terminator(',').map(flag).sum::<Result<u32>>()?,
            "precomputed": "with-spent-outputs",
        } }),
        "block" => json!({ "block": {
            "block": get("bytes")?,
            "network": get("network")?,
            "check_proof_of_work": get("pow")? == "1",
            "check_merkle_root": get("merkle")? == "1",
        } }),
        "start" => json!({ "chain": { "start": get("network")?, "steps": [] } }),
        "submit-block" => step("block")?,
        "submit-header" => step("header")?,
        _ => bail!("the verb is unknown"),
    };
    Ok(serde_json::from_value(case)?)
}

fn output(text: &str) -> Result<serde_json::Value> {
    let (amount, script) = text.split_once(':').context("a spent output is not AMOUNT:SCRIPT")?;
    Ok(json!({ "amount": amount.parse::<i64>()?, "script": script }))
}

fn flag(name: &str) -> Result<u32> {
    let mut bits = (0..u32::BITS).map(|position| 1 << position);
    bits.find(|&bit| protocol::flag_names(bit) == name).with_context(|| format!("there is no flag {name}"))
}

fn pairs(answers: &Answers) -> String {
    let pair = |&field: &Field| match answers.get(field)? {
        Value::Code(code) => Some(format!("{}={code}", field.name())),
        Value::Text(text) => Some(format!("{}={text}", field.name())),
        Value::Digest(_) => None,
    };
    Field::ALL.iter().filter_map(pair).collect::<Vec<_>>().join(" ")
}
