//! The questions that an audit decides, and what each party can do.

use serde::{Deserialize, Serialize};

use crate::Drawing;

/// How a question was decided. Weaker answers sort later.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// It holds after every history from genesis, under the report's assumptions.
    Proved,
    /// It holds within bounds that the report gives.
    Bounded,
    #[default]
    Undecided,
    /// Signed transactions from genesis break it, on the real engine.
    Violated,
}

impl Status {
    pub const ALL: [Status; 4] = [Status::Proved, Status::Bounded, Status::Undecided, Status::Violated];

    pub fn name(self) -> &'static str {
        match self {
            Status::Proved => "proved",
            Status::Bounded => "bounded",
            Status::Undecided => "undecided",
            Status::Violated => "violated",
        }
    }
}

/// One of the audit's own properties, for one entrypoint.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Property {
    /// The kind of finding that breaks it.
    pub kind: String,
    pub entrypoint: String,
    pub says: String,
    pub status: Status,
    /// Its bounds, or why it is undecided.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remark: Option<String>,
}

/// What one party or coalition can do with one asset, through one entrypoint or through none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Power {
    /// `a stranger`, a key's name, or several joined by `and`.
    pub party: String,
    /// The whole row, as a sentence.
    pub says: String,
    pub status: Status,
    /// `KAS`, or a token such as `Token.amount`.
    pub asset: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub entrypoint: Option<String>,
    /// The most in one call, such as `2 KAS`, `60% of the balance`, `everything` or `nothing`.
    pub at_once: String,
    /// The most by repeating the call while the clock stands still.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub per_period: Option<String>,
    /// The most by repeating it, with any waits.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub in_all: Option<String>,
    /// Such as `now` or `after 30 days`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// Such as `anywhere`, `only to payee` or `only to the miner`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,
    /// What only the author can judge.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub question: Option<String>,
    /// Transactions that the engine accepted, which show it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub example: Vec<Drawing>,
}

/// The contracts of a system and how they are linked.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct System {
    pub contracts: Vec<String>,
    pub links: Vec<Link>,
    /// The coins at the start, a line each.
    pub genesis: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Link {
    pub from: String,
    pub to: String,
    /// Such as `reads`, `creates` or `owns`.
    pub says: String,
    /// False if the configuration states it.
    pub inferred: bool,
}
