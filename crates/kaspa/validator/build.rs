//! Finds the validator's files where cargo unpacks them. To depend on their crate would build RocksDB.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

const CRATE: &str = "kaspa-consensus";
const VERSION: &str = "2.1.0";

fn unpacked() -> Option<PathBuf> {
    let home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")))?;
    let module = format!("{CRATE}-{VERSION}/src/processes/transaction_validator/mod.rs");
    let registries = fs::read_dir(home.join("registry/src")).ok()?.flatten();
    registries.map(|registry| registry.path().join(&module)).find(|path| path.is_file())
}

/// `cargo info` downloads one crate, without those that it depends on.
fn downloaded() -> Option<PathBuf> {
    let name = format!("{CRATE}@{VERSION}");
    Command::new(env::var_os("CARGO")?).args(["info", &name]).current_dir(env::temp_dir()).output().ok()?;
    unpacked()
}

fn main() {
    let Some(module) = unpacked().or_else(downloaded) else {
        return println!("cargo::error={CRATE} is not downloaded: run `cargo info {CRATE}@{VERSION}`");
    };
    println!("cargo::rerun-if-changed={}", module.display());
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it")).join("module.rs");
    fs::write(out, format!("#[path = {module:?}]\npub mod transaction_validator;\n")).expect("OUT_DIR is writable");
}
