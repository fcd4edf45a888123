//! Reads what the user hands to `explain`.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use fathomline_consensus::transaction::DraftOutput;
use fathomline_consensus::wire::Reader;
use fathomline_consensus::{Amount, Output, Plain};

/// Room for the hex of a field at the wire format's limit.
const MAX_INPUT_MIB: u64 = 80;

/// The bytes in a file, on standard input, or spelt out in hex.
pub fn bytes(argument: &OsStr) -> Result<Vec<u8>> {
    let path = Path::new(argument);
    let (name, bytes) = if argument == "-" {
        ("standard input".into(), read(io::stdin()))
    } else if path.exists() {
        (path.display().to_string(), File::open(path).map_err(Into::into).and_then(read))
    } else {
        let text = argument.to_string_lossy();
        let bytes = from_hex(&text).with_context(|| format!("{} is neither a file nor hex", brief(&text)))?;
        ("the argument".into(), Ok(bytes))
    };
    let bytes = bytes.with_context(|| format!("cannot read {name}"))?;
    ensure!(!bytes.is_empty(), "{name} is empty");
    Ok(bytes)
}

/// One `--spent` argument.
pub fn outputs(argument: &OsStr) -> Result<Vec<DraftOutput>> {
    let text = argument.to_string_lossy();
    let context = || format!("--spent {}", brief(&text));
    if let Some((amount, script)) = text.split_once(':').filter(|_| !Path::new(argument).exists()) {
        let amount =
            amount.trim().parse().context("the amount is not a whole number of satoshis").with_context(context)?;
        return Ok(vec![DraftOutput { amount: Amount(amount), script: from_hex(script).with_context(context)? }]);
    }
    let bytes = bytes(argument).context("--spent")?;
    let (mut reader, mut outputs) = (Reader::new(&bytes), Vec::new());
    while !reader.rest().is_empty() {
        let Ok(Output { amount, script }) = Output::read(&mut reader, &mut Plain) else {
            bail!(
                "{}: output {} is not in wire format; for a bare script, write SATOSHIS:HEX",
                context(),
                outputs.len()
            );
        };
        outputs.push(DraftOutput { amount, script: script.to_vec() });
    }
    Ok(outputs)
}

fn read(source: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take((MAX_INPUT_MIB << 20) + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_INPUT_MIB << 20, "it is larger than the limit of {MAX_INPUT_MIB} MiB");
    // PowerShell saves text as UTF-16.
    if let Some(units) = bytes.strip_prefix(&[0xff, 0xfe]).map(|text| text.as_chunks().0)
        && let Ok(text) = String::from_utf16(&units.iter().map(|&unit| u16::from_le_bytes(unit)).collect::<Vec<_>>())
        && let Ok(bytes) = from_hex(&text)
    {
        return Ok(bytes);
    }
    // No transaction or block can do without control bytes.
    match str::from_utf8(&bytes) {
        Ok(text) if text.chars().all(|c| c.is_ascii_whitespace() || !c.is_control()) => from_hex(text),
        _ => Ok(bytes),
    }
}

fn from_hex(text: &str) -> Result<Vec<u8>> {
    let digits: String = text.trim_start_matches('\u{feff}').split_whitespace().collect();
    let digits = digits.strip_prefix("0x").or(digits.strip_prefix("0X")).unwrap_or(&digits);
    if let Some(stray) = digits.chars().find(|c| !c.is_ascii_hexdigit()) {
        bail!("{stray:?} is not a hex digit");
    }
    hex::decode(digits).ok().context("the number of hex digits is odd")
}

fn brief(text: &str) -> String {
    let is_digits = text.chars().take(65).filter(|c| c.is_ascii_hexdigit() || *c == ':').count() == 65;
    if is_digits { format!("{}…", &text[..32]) } else { text.into() }
}
