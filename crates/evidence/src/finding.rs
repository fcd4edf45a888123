//! Findings and notes, as a reader sees them.

use serde::{Deserialize, Serialize};

use crate::Place;

/// A demonstrated fault.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: String,
    pub title: String,
    /// How much it matters, in the instrument's own words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub severity: Option<String>,
    /// The saved file, relative to the output folder. Saving fills it in.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub replay: String,
    /// Options that `fathomline replay` needs after the file, a word each and unquoted: `["--subject", "lib.so"]`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replay_arguments: Vec<String>,
    /// The entrypoint or fuzz target.
    pub group: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<Place>,
    /// A sentence each: who gains how much, or each kernel's answer and the model's rule.
    #[serde(default)]
    pub details: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub transactions: Vec<Drawing>,
    /// The user's reason for accepting it. An accepted finding does not fail the run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accepted: Option<String>,
    /// All that the instrument needs to run it again. It is saved in the finding's file, not in the report.
    #[serde(skip)]
    pub demonstration: serde_json::Value,
}

/// A transaction as inputs and outputs, for display.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Drawing {
    pub caption: String,
    pub inputs: Vec<Coin>,
    pub outputs: Vec<Coin>,
}

/// One input or output of a [`Drawing`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Coin {
    /// Whose it is, such as `Vault.withdraw` or `the stranger`.
    pub label: String,
    /// With its unit.
    pub amount: String,
    /// State, arguments and the like, a short line each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub details: Vec<String>,
    /// Further lines that say nothing new, such as the fields that the call left as they were. A page folds them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unchanged: Vec<String>,
}

/// Worth knowing, but no fault.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Note {
    pub kind: String,
    pub title: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<Place>,
}
