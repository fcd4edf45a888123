//! The harness of the cargo-fuzz targets, driven as libFuzzer drives it. Those are built outside this workspace.

#[path = "../../../../fuzz/src/lib.rs"]
mod harness;

use fathomline_probe::KernelSpec;
use fathomline_recipes::Generator;
use fathomline_recipes::block::Blocks;
use fathomline_recipes::chain::Chains;
use fathomline_recipes::script::Scripts;
use fathomline_recipes::tx::Transactions;

use self::harness::{Harness, subject};

fn drive(generator: impl Generator, subject: KernelSpec, runs: u32) {
    let mut harness = Harness::new(generator, subject);
    let (mut input, mut size) = (vec![0; 65_536], 0);
    for seed in 0..runs {
        size = harness.mutate(&mut input, size, 65_536, seed);
        harness.compare(&input[..size]);
    }
}

#[test]
fn the_model_passes_on_each_target() {
    drive(Transactions::default(), subject(), 200);
    drive(Scripts::default(), subject(), 200);
    drive(Blocks::default(), subject(), 100);
    drive(Chains::new(None).unwrap(), subject(), 10);
}

#[test]
#[should_panic = "the subject differs from Bitcoin Core"]
fn a_planted_fault_ends_the_run() {
    drive(Transactions::default(), "model:drop=tx-inputs-distinct".parse().unwrap(), 2000);
}
