//! How a user names a kernel.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use crate::fault::Fault;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum KernelSpec {
    Core,
    Model,
    /// The model with a planted fault, to show that a run can fail.
    Faulty(Fault),
    Library(PathBuf),
    /// A shell command that speaks the line protocol.
    Command(String),
    /// A shell command that starts a full node, with placeholders for its folder, port and credentials.
    Node(String),
}

impl KernelSpec {
    /// Whether it is our own code, which a saved finding may name for itself.
    pub fn is_built_in(&self) -> bool {
        !matches!(self, Self::Library(_) | Self::Command(_) | Self::Node(_))
    }
}

impl FromStr for KernelSpec {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Some(fault) = text.strip_prefix("model:") {
            return fault.parse().map(Self::Faulty);
        }
        if let Some(command) = text.strip_prefix("node:").map(str::trim) {
            let absent = ["{datadir}", "{port}"].into_iter().find(|placeholder| !command.contains(placeholder));
            return absent.map_or(Ok(Self::Node(command.into())), |placeholder| {
                Err(format!("the command after node: lacks {placeholder}; a node gets a folder and a port of its own"))
            });
        }
        match text.strip_prefix("exec:").map(str::trim) {
            Some("") => Err("a command must follow exec:".into()),
            Some(command) => Ok(Self::Command(command.into())),
            None if text.is_empty() => {
                Err("expected core, model, the path of a shared library, exec:COMMAND or node:COMMAND".into())
            }
            None if text.eq_ignore_ascii_case("core") => Ok(Self::Core),
            None if text.eq_ignore_ascii_case("model") => Ok(Self::Model),
            None => Ok(Self::Library(text.into())),
        }
    }
}

impl fmt::Display for KernelSpec {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Core => formatter.write_str("core"),
            Self::Model => formatter.write_str("model"),
            Self::Faulty(fault) => write!(formatter, "model:{fault}"),
            Self::Library(path) => path.display().fmt(formatter),
            Self::Command(command) => write!(formatter, "exec:{command}"),
            Self::Node(command) => write!(formatter, "node:{command}"),
        }
    }
}
