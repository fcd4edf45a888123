//! Reads what the user hands to `explain`.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use fathomline_consensus::transaction::DraftOutput;
use fathomline_consensus::wire::Reader;
use fathomline_consensus::{Amount, Output, Plain};
use serde_json::Value;

/// Room for a node's block file, and for the hex of a field at the wire format's limit.
const MAX_INPUT_MIB: u64 = 144;
/// How every PSBT starts in base64.
const PSBT_START: &str = "cHNidP";

pub struct Input {
    pub name: String,
    pub content: Content,
    /// That of the file.
    pub folder: Option<PathBuf>,
}

pub enum Content {
    Bytes(Vec<u8>),
    Json(Value),
}

impl Input {
    /// A file, standard input, or the argument itself.
    pub fn read(argument: &OsStr) -> Result<Self> {
        let path = Path::new(argument);
        let (name, content) = if argument == "-" {
            ("standard input".into(), read(io::stdin()))
        } else if path.exists() {
            (path.display().to_string(), File::open(path).map_err(Into::into).and_then(read))
        } else {
            let text = argument.to_string_lossy();
            let content = from_text(&text).with_context(|| format!("{} is neither a file nor hex", brief(&text)))?;
            ("the argument".into(), Ok(content))
        };
        let content = content.with_context(|| format!("cannot read {name}"))?;
        ensure!(!matches!(&content, Content::Bytes(bytes) if bytes.is_empty()), "{name} is empty");
        Ok(Self { name, content, folder: path.parent().filter(|_| path.exists()).map(Path::to_owned) })
    }

    /// A string within JSON.
    pub fn of_text(text: &str) -> Result<Self> {
        Ok(Self { name: String::new(), content: from_text(text)?, folder: None })
    }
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
    let Content::Bytes(bytes) = Input::read(argument).context("--spent")?.content else {
        bail!("{}: JSON is read as the thing to explain, with its spent outputs within it", context());
    };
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

fn read(source: impl Read) -> Result<Content> {
    let mut bytes = Vec::new();
    source.take((MAX_INPUT_MIB << 20) + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_INPUT_MIB << 20, "it is larger than the limit of {MAX_INPUT_MIB} MiB");
    // PowerShell saves text as UTF-16.
    if let Some(units) = bytes.strip_prefix(&[0xff, 0xfe]).map(|text| text.as_chunks().0)
        && let Ok(text) = String::from_utf16(&units.iter().map(|&unit| u16::from_le_bytes(unit)).collect::<Vec<_>>())
        && let Ok(content) = from_text(&text)
    {
        return Ok(content);
    }
    // No transaction or block can do without control bytes.
    match str::from_utf8(&bytes) {
        Ok(text) if text.chars().all(|c| c.is_ascii_whitespace() || !c.is_control()) => from_text(text),
        _ => Ok(Content::Bytes(bytes)),
    }
}

fn from_text(text: &str) -> Result<Content> {
    let text = text.trim_start_matches('\u{feff}').trim();
    if text.starts_with(['{', '[', '"']) {
        serde_json::from_str(text).map(Content::Json).context("its JSON is damaged")
    } else if text.starts_with(PSBT_START) {
        let digits: String = text.trim_end_matches('=').split_whitespace().collect();
        BASE64_STANDARD_NO_PAD.decode(digits).map(Content::Bytes).context("the PSBT's base64 is damaged")
    } else {
        from_hex(text).map(Content::Bytes)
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
