//! How much a finding matters.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// No chain was found on which the kernels part.
    Interface,
    /// They part only without some soft fork.
    Historic,
    /// Under today's rules they end at different tips, or one crashes or hangs.
    Split,
}

impl Severity {
    pub const ALL: [Self; 3] = [Self::Split, Self::Historic, Self::Interface];

    pub fn name(self) -> &'static str {
        match self {
            Self::Interface => "interface",
            Self::Historic => "historic",
            Self::Split => "split",
        }
    }
}

impl FromStr for Severity {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let named = |severity: &Self| severity.name().eq_ignore_ascii_case(name);
        Self::ALL.into_iter().find(named).ok_or("the severities are split, historic and interface")
    }
}
