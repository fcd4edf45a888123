//! Finds the files that Bitcoin Core ships, and reads the notation of its vectors.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use fathomline_consensus::script::{push_data, push_number};
use fathomline_consensus::{Flags, Opcode};
use serde_json::Value;

/// Core's `src`, inside the crate that builds it.
pub static CORE_SOURCE: LazyLock<PathBuf> = LazyLock::new(|| {
    let arguments = ["metadata", "--format-version=1", "--offline", "--filter-platform=host-tuple"];
    let output = Command::new(env!("CARGO")).args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let package = list(&metadata["packages"]).iter().find(|package| package["name"] == "libbitcoinkernel-sys").unwrap();
    Path::new(text(&package["manifest_path"])).with_file_name("bitcoin/src")
});

pub fn load(name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(CORE_SOURCE.join("test/data").join(name)).unwrap()).unwrap()
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

pub fn bytes(value: &Value) -> Vec<u8> {
    hex::decode(text(value)).unwrap()
}

/// The named flags that the interface has, and whether any other was named: those are relay policy.
pub fn flags(names: &Value) -> (Flags, bool) {
    let names = text(names).split(',').filter(|name| !["", "NONE"].contains(name));
    names.fold((Flags::NONE, false), |(flags, has_policy), name| {
        match Flags::NAMED.iter().find(|(known, _)| *known == name) {
            Some(&(_, flag)) => (flags | flag, has_policy),
            None => (flags, true),
        }
    })
}

/// The 96 sets of flags that the interface accepts.
pub fn all_flag_sets() -> impl Iterator<Item = Flags> {
    (0..=Flags::ALL.0).map(Flags).filter(|&flags| Flags::ALL.contains(flags) && flags.is_coherent())
}

pub fn assemble(source: &str) -> Vec<u8> {
    let mut script = vec![];
    for word in source.split_whitespace() {
        if let Some(digits) = word.strip_prefix("0x") {
            script.extend(hex::decode(digits).unwrap());
        } else if let Some(quoted) = word.strip_prefix('\'') {
            push_data(&mut script, quoted.trim_end_matches('\'').as_bytes());
        } else if let Ok(number) = word.parse() {
            push_number(&mut script, number);
        } else {
            let name = format!("OP_{}", word.trim_start_matches("OP_"));
            script.push((0..=255).find(|&byte| Opcode(byte).name() == Some(&name)).expect(word));
        }
    }
    script
}
