//! `fathomline audit`, `init` and the replay of their findings, through the real program.

#![cfg(feature = "covenant")]

mod claims;
mod configuration;
mod gallery;
mod grant;
mod prover;
mod replay;
mod rewrite;
mod shipped;
mod systems;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

fn example(path: &str) -> String {
    fs::read_to_string(Path::new(ROOT).join("examples").join(path)).unwrap()
}

/// A folder of the shared data, or nothing after a notice that it is missing. In CI nothing may be skipped.
fn shared(name: &str) -> Option<PathBuf> {
    let folder = Path::new(ROOT).join("../shared/data").join(name);
    if !folder.is_dir() {
        let notice = format!("a test is skipped: ../shared/data/{name} is missing\n");
        assert!(std::env::var_os("CI").is_none(), "{notice}");
        // Not `eprintln!`, which the test harness would swallow.
        std::io::Write::write_all(&mut std::io::stderr(), notice.as_bytes()).unwrap();
    }
    folder.is_dir().then_some(folder)
}

/// `job` of each item, two at a time, since one audit seldom keeps two cores busy.
fn each<I: Sync, T: Send>(items: &[I], job: impl Fn(&I) -> T + Sync) -> Vec<T> {
    let (first, second) = items.split_at(items.len() / 2);
    std::thread::scope(|scope| {
        let later = scope.spawn(|| second.iter().map(&job).collect::<Vec<_>>());
        let earlier: Vec<T> = first.iter().map(&job).collect();
        earlier.into_iter().chain(later.join().unwrap()).collect()
    })
}

/// `text` with its one `old` replaced.
fn edited(text: &str, old: &str, new: &str) -> String {
    assert_eq!(text.matches(old).count(), 1, "{old}");
    text.replace(old, new)
}

/// A working folder that holds `c.sil`, and perhaps `c.toml`.
struct Place(TempDir);

struct Ended {
    status: i32,
    json: Value,
    errors: String,
}

impl Place {
    fn with(contract: &str, config: &str) -> Self {
        let place = Self(TempDir::new().unwrap()).and("c.sil", contract);
        if config.is_empty() { place } else { place.and("c.toml", config) }
    }

    fn and(self, name: &str, text: &str) -> Self {
        fs::write(self.path(name), text).unwrap();
        self
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn run(&self, arguments: &[&str]) -> Ended {
        let mut command = Command::new(env!("CARGO_BIN_EXE_fathomline"));
        let output =
            command.current_dir(&self.0).args(arguments).args(["--format", "json", "--out", "."]).output().unwrap();
        let json = serde_json::from_slice(&output.stdout).unwrap_or_default();
        Ended { status: output.status.code().unwrap(), json, errors: String::from_utf8(output.stderr).unwrap() }
    }

    fn audit(&self) -> Ended {
        self.run(&["audit", "c.sil"])
    }
}

fn audit(contract: &str, config: &str) -> Ended {
    Place::with(contract, config).audit()
}

impl Ended {
    fn list(&self, name: &str) -> &[Value] {
        self.json[name].as_array().unwrap_or_else(|| panic!("no {name}: {}", self.errors))
    }

    /// One text field of each element of a list.
    fn each(&self, list: &str, field: &str) -> Vec<&str> {
        self.list(list).iter().map(|item| item[field].as_str().unwrap()).collect()
    }

    /// Each finding's kind and entrypoint.
    fn findings(&self) -> Vec<(&str, &str)> {
        self.each("findings", "kind").into_iter().zip(self.each("findings", "group")).collect()
    }

    fn fact(&self, name: &str) -> Option<&str> {
        self.json["subject"]["facts"].as_array()?.iter().find(|fact| fact["name"] == name)?["value"].as_str()
    }
}
