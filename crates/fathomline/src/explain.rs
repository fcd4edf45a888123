//! `fathomline explain`.

mod explanation;
mod guess;
mod input;
mod stages;
mod text;
mod trace;

use std::ffi::OsString;

use anyhow::{Result, bail, ensure};
use clap::{Args, ValueEnum, ValueHint};
use fathomline_cases as cases;
use fathomline_consensus::{self as model, Flags, Params};
use serde::Serialize;

use crate::exit::Exit;
use crate::session::Session;

const EXAMPLES: &str = "\
Examples:
  fathomline explain tx.hex
  fathomline explain tx.hex --spent 50000:0014751e76e8199196d454941c45d1b3a323f1433bd6 --trace
  fathomline explain block.raw --spent block.spent

Exit status:
  0 accepted, 1 refused or Core and the model disagree, 2 wrong call or bad input";

/// Say which rule refuses a Bitcoin transaction or block, beside Bitcoin Core's verdict
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Explain {
    /// A transaction or block: a file of hex or raw bytes, hex itself, or - for standard input
    #[arg(value_name = "FILE|HEX", value_hint = ValueHint::FilePath)]
    subject: OsString,
    /// What the bytes are [default: what they look like]
    #[arg(long = "as", value_enum, ignore_case = true, value_name = "KIND")]
    kind: Option<Kind>,
    /// The outputs that the inputs spend, in order: SATOSHIS:SCRIPT, or outputs in wire format; may be repeated
    #[arg(long, value_name = "SATOSHIS:HEX|FILE|HEX", allow_hyphen_values = true)]
    spent: Vec<OsString>,
    /// The network [default: the one that a block looks like, or mainnet]
    #[arg(long, value_enum, ignore_case = true)]
    network: Option<Network>,
    /// Apply the rules of this height [default: the one that a block states, or today's rules]
    #[arg(long, value_name = "N")]
    height: Option<u32>,
    /// The soft forks to run scripts under, such as P2SH,DERSIG, or NONE or ALL [default: those of the height]
    #[arg(long, value_name = "LIST", value_parser = flags)]
    flags: Option<Flags>,
    /// Show each step of the refused input's scripts, or of the first input's if none is refused
    #[arg(long, requires = "spent")]
    trace: bool,
    /// Trace this input instead
    #[arg(long, value_name = "N", requires = "spent")]
    input: Option<usize>,
    /// Trace an input of the block's transaction at this position
    #[arg(long, value_name = "N", requires = "spent")]
    transaction: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
enum Kind {
    #[value(alias = "tx")]
    Transaction,
    Block,
}

#[derive(Clone, Copy, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
enum Network {
    Mainnet,
    #[value(alias = "testnet")]
    Testnet3,
    Testnet4,
    Signet,
    Regtest,
}

impl Network {
    fn params(self) -> Params {
        Params::of(match self {
            Self::Mainnet => model::Network::Mainnet,
            Self::Testnet3 => model::Network::Testnet3,
            Self::Testnet4 => model::Network::Testnet4,
            Self::Signet => model::Network::Signet,
            Self::Regtest => model::Network::Regtest,
        })
    }

    fn for_cases(self) -> cases::Network {
        match self {
            Self::Mainnet => cases::Network::Mainnet,
            Self::Testnet3 => cases::Network::Testnet3,
            Self::Testnet4 => cases::Network::Testnet4,
            Self::Signet => cases::Network::Signet,
            Self::Regtest => cases::Network::Regtest,
        }
    }
}

fn flags(list: &str) -> Result<Flags> {
    let mut flags = Flags::NONE;
    for word in list.split(',').map(str::trim) {
        let mut known = Flags::NAMED.into_iter().chain([("NONE", Flags::NONE), ("ALL", Flags::ALL)]);
        let Some((_, flag)) = known.find(|(name, _)| name.eq_ignore_ascii_case(word)) else {
            bail!("the flags are NONE, ALL, {}", Flags::NAMED.map(|(name, _)| name).join(", "));
        };
        flags = flags | flag;
    }
    ensure!(flags.is_coherent(), "WITNESS needs P2SH");
    Ok(flags)
}

impl Explain {
    pub fn execute(self, session: &Session) -> Result<Exit> {
        let bytes = input::bytes(&self.subject)?;
        let spent = self.spent.iter().map(|argument| input::outputs(argument)).collect::<Result<Vec<_>>>()?.concat();
        let explanation = stages::explain(&self, &bytes, &spent)?;
        session.answer(&text::render(&explanation, session.options.verbose), &explanation)?;
        Ok(if explanation.refusal.is_none() && explanation.agree { Exit::Clean } else { Exit::Findings })
    }
}
