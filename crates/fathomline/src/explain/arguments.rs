//! The command's arguments.

use std::ffi::OsString;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum, ValueHint};
use fathomline_cases as cases;
use fathomline_consensus::{self as model, Flags, Params};
use fathomline_probe::protocol;
use serde::Serialize;

const EXAMPLES: &str = "\
Examples:
  fathomline explain tx.hex
  fathomline explain tx.hex --spent 50000:0014751e76e8199196d454941c45d1b3a323f1433bd6 --trace
  bitcoin-cli getrawtransaction TXID 2 | fathomline explain -
  fathomline explain fathomline-out/findings/difference-81b0de.json

Exit status:
  0 accepted, 1 refused or Core and the model disagree, 2 wrong call or bad input";

/// Say which rule refuses a Bitcoin transaction or block, beside Bitcoin Core's verdict
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Explain {
    /// A transaction, block, header, PSBT, block file, finding or bitcoin-cli's JSON: a file, the text itself, or -
    #[arg(value_name = "FILE|HEX", value_hint = ValueHint::FilePath)]
    pub(super) subject: OsString,
    /// What the bytes are [default: what they look like]
    #[arg(long = "as", value_enum, ignore_case = true, value_name = "KIND")]
    pub(super) kind: Option<Kind>,
    /// The outputs that the inputs spend, in order: SATOSHIS:SCRIPT, or outputs in wire format; may be repeated
    #[arg(long, value_name = "SATOSHIS:HEX|FILE|HEX", allow_hyphen_values = true)]
    pub(super) spent: Vec<OsString>,
    /// The network [default: the one that a block looks like, or mainnet]
    #[arg(long, value_enum, ignore_case = true)]
    pub(super) network: Option<Network>,
    /// Apply the rules of this height [default: the one that a block states, or today's rules]
    #[arg(long, value_name = "N")]
    pub(super) height: Option<u32>,
    /// The soft forks to run scripts under, such as P2SH,DERSIG, or NONE or ALL [default: those of the height]
    #[arg(long, value_name = "LIST", value_parser = flags)]
    pub(super) flags: Option<Flags>,
    /// Show each step of the refused input's scripts, or of the first input's if none is refused
    #[arg(long)]
    pub(super) trace: bool,
    /// Of a block file, explain this block, counted from 0 [default: the first that is refused, or the last]
    #[arg(long, value_name = "N")]
    pub(super) block: Option<usize>,
    /// Trace this input instead
    #[arg(long, value_name = "N")]
    pub(super) input: Option<usize>,
    /// Trace an input of the block's transaction at this position
    #[arg(long, value_name = "N")]
    pub(super) transaction: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(super) enum Kind {
    #[value(alias = "tx")]
    Transaction,
    Block,
    Header,
}

#[derive(Clone, Copy, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(super) enum Network {
    Mainnet,
    #[value(alias = "testnet")]
    Testnet3,
    Testnet4,
    Signet,
    Regtest,
}

impl Network {
    pub fn params(self) -> Params {
        Params::of(match self {
            Self::Mainnet => model::Network::Mainnet,
            Self::Testnet3 => model::Network::Testnet3,
            Self::Testnet4 => model::Network::Testnet4,
            Self::Signet => model::Network::Signet,
            Self::Regtest => model::Network::Regtest,
        })
    }

    pub fn for_cases(self) -> cases::Network {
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
    let flags = protocol::parse_flags(list).map_err(anyhow::Error::msg)?;
    ensure!(flags.is_coherent(), "WITNESS needs P2SH");
    Ok(flags)
}
