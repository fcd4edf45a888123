//! The concrete cases that a Bitcoin kernel is given. Findings store them, so their JSON form is stable.

mod bytes;

use std::fmt;
use std::str::FromStr;

pub use bytes::Bytes;
use serde::{Deserialize, Serialize};

/// A family of cases.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Target {
    Tx,
    Script,
    Block,
    Chain,
}

impl Target {
    pub const ALL: [Self; 4] = [Self::Tx, Self::Script, Self::Block, Self::Chain];

    pub fn name(self) -> &'static str {
        match self {
            Self::Tx => "tx",
            Self::Script => "script",
            Self::Block => "block",
            Self::Chain => "chain",
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Target {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let named = |target: &Self| target.name().eq_ignore_ascii_case(name);
        Self::ALL.into_iter().find(named).ok_or("the targets are tx, script, block and chain")
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Case {
    /// Bytes to parse as a transaction, read back and check.
    Tx(Bytes),
    Script(ScriptCase),
    Block(BlockCase),
    Chain(ChainCase),
}

impl Case {
    pub fn target(&self) -> Target {
        match self {
            Self::Tx(_) => Target::Tx,
            Self::Script(_) => Target::Script,
            Self::Block(_) => Target::Block,
            Self::Chain(_) => Target::Chain,
        }
    }

    /// How many bytes a kernel is given.
    pub fn size(&self) -> usize {
        match self {
            Self::Tx(tx) => tx.len(),
            Self::Script(case) => case.tx.len() + case.spent.iter().map(|spent| 8 + spent.script.len()).sum::<usize>(),
            Self::Block(case) => case.block.len(),
            Self::Chain(case) => case.steps.iter().map(Step::size).sum(),
        }
    }
}

/// One input to verify.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ScriptCase {
    pub tx: Bytes,
    pub input: u32,
    /// One for each input of `tx`.
    pub spent: Vec<Spent>,
    /// Any of the interface's seven `btck_ScriptVerificationFlags`.
    pub flags: u32,
    pub precomputed: Precomputed,
    /// The transaction that makes the spent outputs, if the case was built to be mined.
    #[serde(default)]
    pub funding: Option<Bytes>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Spent {
    pub amount: i64,
    pub script: Bytes,
}

/// Which precomputed transaction data the kernel is handed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Precomputed {
    #[default]
    WithSpentOutputs,
    WithoutSpentOutputs,
    Absent,
}

/// Bytes to parse as a block, read back and check without a chain.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct BlockCase {
    pub block: Bytes,
    pub network: Network,
    pub check_proof_of_work: bool,
    pub check_merkle_root: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Network {
    Mainnet,
    Testnet3,
    Testnet4,
    Signet,
    /// A signet with this challenge.
    CustomSignet(Bytes),
    #[default]
    Regtest,
}

/// Steps on a chain that lives across cases.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ChainCase {
    /// Starts from this network's genesis block. `None` goes on with the chain of the last chain case.
    pub start: Option<Network>,
    pub steps: Vec<Step>,
}

/// Timestamps in blocks and headers must lie in the past or decades ahead, so that the clock cannot decide a case.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Step {
    Block(Bytes),
    /// Exactly 80 bytes.
    Header(Bytes),
    /// A header on regtest's genesis block, mined on the spot with a time this many seconds ahead of the wall clock.
    /// It needs a tip above genesis, so that it never becomes the best header.
    HeaderAheadOfClock(u32),
}

impl Step {
    pub fn size(&self) -> usize {
        match self {
            Self::Block(bytes) | Self::Header(bytes) => bytes.len(),
            Self::HeaderAheadOfClock(_) => 80,
        }
    }
}
