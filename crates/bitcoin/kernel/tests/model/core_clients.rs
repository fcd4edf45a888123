//! Core's own clients of the interface, unmodified and linked against the model's shared library.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::tempdir;

use crate::support::{Kernel, miner};
use crate::vectors::CORE_SOURCE;

fn build(source: &str, folder: &Path) -> PathBuf {
    let (program, library) = (folder.join("client"), Kernel::library_path());
    let mut compiler = Command::new(std::env::var_os("CXX").unwrap_or("c++".into()));
    compiler
        .args(["-std=c++20", "-I"])
        .args([&*CORE_SOURCE, &CORE_SOURCE.join(source), &library])
        .arg("-o")
        .arg(&program);
    run(compiler.arg(format!("-Wl,-rpath,{}", library.parent().unwrap().display())));
    program
}

/// All that a program printed, if it succeeded.
fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{printed}");
    printed
}

#[test]
fn the_library_exports_every_function_of_cores_header() {
    let header = fs::read_to_string(CORE_SOURCE.join("kernel/bitcoinkernel.h")).unwrap();
    let declarations = header.lines().filter(|line| line.starts_with("BITCOINKERNEL_API"));
    let declared: Vec<_> =
        declarations.map(|line| line.split('(').next().unwrap().rsplit(' ').next().unwrap()).collect();
    let exported: Vec<_> = Kernel::library().0.presence().filter(|(_, has)| *has).map(|(symbol, _)| symbol).collect();
    assert_eq!(declared.len(), 134);
    assert_eq!(exported, declared);
}

#[test]
fn cores_kernel_tests_pass_19_of_19() {
    let folder = tempdir().unwrap();
    let program = build("test/kernel/test_kernel.cpp", folder.path());
    let printed =
        run(Command::new(program).args(["--report_level=short", "--color_output=no"]).env("TMPDIR", folder.path()));
    assert!(printed.contains("19 test cases out of 19 passed"), "{printed}");
}

#[test]
fn cores_chainstate_tool_connects_blocks_and_finds_them_again() {
    let folder = tempdir().unwrap();
    let (program, input) = (build("bitcoin-chainstate.cpp", folder.path()), folder.path().join("input"));
    let feed = |blocks: &[miner::Mined]| {
        fs::write(&input, blocks.iter().map(|mined| hex::encode(mined.block.bytes()) + "\n").collect::<String>())
            .unwrap();
        run(Command::new(&program).arg("-regtest").arg(folder.path().join("data")).stdin(File::open(&input).unwrap()))
    };
    let chain = miner::empty_chain(8);
    assert_eq!(feed(&chain[1..6]).matches("Valid block").count(), 1 + 5);
    let again = feed(&chain[4..]);
    assert_eq!(
        (again.matches("Block is a duplicate").count(), again.matches("Valid block").count()),
        (2, 3),
        "{again}"
    );
}
