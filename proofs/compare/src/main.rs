//! Compares the Lean specification's coin set and subsidy with Bitcoin Core's and the model's, and prints a tally.

mod chains;
mod follower;
mod judge;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};
use fathomline_cases::Case;
use fathomline_recipes::chain::{self, ChainRecipe};
use fathomline_recipes::{Generator, Rng};

use crate::judge::Judge;

#[derive(Parser)]
#[command(about)]
struct Options {
    /// The program built from Follower.lean
    follower: PathBuf,
    #[command(subcommand)]
    chains: Chains,
}

#[derive(Subcommand)]
enum Chains {
    /// Regtest chains from the fuzzer's recipes
    Generated { runs: u64, seed: u64 },
    /// A regtest chain with both sides of each halving, until the subsidy has run out
    Subsidies,
    /// Mainnet's subsidy at both ends of each era
    Schedule,
    /// Mainnet's first blocks, from a file in the format of blk00000.dat
    Mainnet { file: PathBuf },
}

/// The error that ends a comparison with a result.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Difference(String);

fn main() -> ExitCode {
    match run(Options::parse()) {
        Ok(agreed) => ExitCode::from(u8::from(!agreed)),
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}

fn run(options: Options) -> Result<bool> {
    let scratch = tempfile::tempdir()?;
    let mut judge = Judge::new(&options.follower, scratch.path())?;
    let compared = match options.chains {
        Chains::Generated { runs, seed } => generated(&mut judge, runs, seed),
        Chains::Subsidies => judge.run(chains::subsidy_ladder()),
        Chains::Schedule => judge.mainnet_schedule(),
        Chains::Mainnet { file } => judge.run(chains::mainnet(&file)?),
    };
    if let Err(error) = compared {
        judge.tally.difference = Some(error.downcast::<Difference>()?.0);
    }
    println!("{}", serde_json::to_string(&judge.tally)?);
    Ok(judge.tally.difference.is_none())
}

fn generated(judge: &mut Judge, runs: u64, seed: u64) -> Result<()> {
    let (mut generator, mut rng) = (chain::Chains::new(None)?, Rng::with_seed(seed));
    for _ in 0..runs {
        let recipe = generator.generate(&mut rng);
        // The other recipes try the header rules of the public networks, which are not specified.
        if let (Some(Case::Chain(case)), ChainRecipe::Episode(_)) = (generator.build(&recipe), recipe) {
            judge.run(case)?;
        }
    }
    Ok(())
}
