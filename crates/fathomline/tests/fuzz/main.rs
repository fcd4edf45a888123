//! `fathomline fuzz` and the replay of its findings, through the real program.

#![cfg(feature = "bitcoin")]

mod adapters;
mod campaigns;
#[path = "../support/chain_data.rs"]
mod chain_data;
mod export;
mod findings;
mod libraries;
mod lifetime;
mod nodes;
mod reach;
mod severity;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{fs, thread, time};

use serde_json::Value;
use tempfile::TempDir;

const PROGRAM: &str = env!("CARGO_BIN_EXE_fathomline");
const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// A working folder, with the program's scratch folders inside it.
struct Place {
    folder: TempDir,
    faults: &'static str,
}

struct Ended {
    status: i32,
    json: Value,
    printed: String,
}

impl Place {
    fn new() -> Self {
        Self::with_faults("")
    }

    /// The faults are those of `kernel.c`.
    fn with_faults(faults: &'static str) -> Self {
        let folder = tempfile::tempdir_in("/dev/shm").ok().filter(|_| shared_memory_is_large());
        let folder = folder.unwrap_or_else(|| TempDir::new().unwrap());
        fs::create_dir(folder.path().join("scratch")).unwrap();
        Self { folder, faults }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// `line` is read by a shell, in which `fathomline` is the program.
    fn command(&self, line: &str) -> Command {
        let mut command = Command::new("sh");
        command.arg("-c").arg(line.replacen("fathomline", "exec \"$0\"", 1)).arg(PROGRAM);
        command
            .current_dir(self.path(""))
            .env("TMPDIR", self.path("scratch"))
            .env("FAULTS", self.faults)
            .env("ROOT", ROOT);
        command
    }

    fn run(&self, line: &str) -> Ended {
        let ended = Ended::from(self.command(line).output().unwrap());
        assert_eq!(self.files("scratch"), [] as [PathBuf; 0]);
        ended
    }

    fn fuzz(&self, options: &str) -> Ended {
        self.run(&format!("fathomline fuzz --out out --format json --seed 1 --jobs 1 {options}"))
    }

    fn replay(&self, options: &str) -> Ended {
        self.run(&format!("fathomline replay out/findings/*.json {options}"))
    }

    /// Leaves out the hidden ones, which are still being written.
    fn files(&self, folder: &str) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.path(folder)).into_iter().flatten().flatten();
        let shown = entries.filter(|entry| !entry.file_name().to_string_lossy().starts_with('.'));
        let mut files: Vec<_> = shown.map(|entry| entry.path()).collect();
        files.sort();
        files
    }

    /// Compiles `kernel.c` to `kernel.so`.
    fn with_kernel(self, flags: &[&str]) -> Self {
        let model = built("libfathomline_kernel.so");
        let mut cc = Command::new("cc");
        cc.args(["-shared", "-fPIC", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fuzz/kernel.c"), "-o"]);
        cc.arg(self.path("kernel.so")).arg(format!("-DMODEL={model:?}")).args(flags);
        if !flags.contains(&"-DPARTIAL") {
            cc.arg("-Wl,--no-as-needed").arg(model);
        }
        assert!(cc.status().unwrap().success());
        self
    }
}

/// Containers often give it 64 MiB, which a chain does not fit in.
fn shared_memory_is_large() -> bool {
    let listed = Command::new("df").args(["--output=avail", "/dev/shm"]).output();
    listed.is_ok_and(|listed| {
        String::from_utf8_lossy(&listed.stdout)
            .split_whitespace()
            .any(|word| word.parse().is_ok_and(|kib: u64| kib > 4 << 20))
    })
}

impl From<Output> for Ended {
    fn from(output: Output) -> Self {
        let printed = String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned();
        assert!(!printed.contains("panicked"), "{printed}");
        Self {
            status: output.status.code().unwrap_or(-1),
            json: serde_json::from_slice(&output.stdout).unwrap_or_default(),
            printed,
        }
    }
}

impl Ended {
    #[track_caller]
    fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}", self.printed);
        self
    }

    #[track_caller]
    fn says(self, words: &str) -> Self {
        assert!(self.printed.contains(words), "no `{words}` in {}", self.printed);
        self
    }

    fn titles(&self) -> Vec<&str> {
        self.json["findings"].as_array().unwrap().iter().map(|finding| finding["title"].as_str().unwrap()).collect()
    }

    fn severities(&self) -> Vec<&str> {
        self.json["findings"].as_array().unwrap().iter().map(|it| it["severity"].as_str().unwrap()).collect()
    }

    fn count(&self, target: &str, what: &str) -> u64 {
        let targets = self.json["campaign"]["targets"].as_array().unwrap();
        targets.iter().find(|tally| tally["target"] == target).unwrap()[what].as_u64().unwrap()
    }
}

/// Another product of the workspace.
fn built(name: &str) -> PathBuf {
    let path = Path::new(PROGRAM).with_file_name(name);
    assert!(path.exists(), "{} is missing: run `cargo build --release` first", path.display());
    path
}

#[track_caller]
fn wait_until(mut holds: impl FnMut() -> bool) {
    let started = time::Instant::now();
    while !holds() {
        assert!(started.elapsed().as_secs() < 300, "it never happened");
        thread::sleep(time::Duration::from_millis(20));
    }
}
