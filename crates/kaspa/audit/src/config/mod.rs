//! The configuration file. Users keep these, so every later release must read what this one does.

mod parameters;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use fathomline_contract::{Error, Result, Text, suggestion};
pub use parameters::{Setting, Stated, settings};
use serde::Deserialize;
use toml::Spanned;

use crate::finding::Kind;

const FORMAT: u32 = 1;

pub type Words = Spanned<String>;
pub type Given = Spanned<toml::Value>;
pub type Parameters = BTreeMap<Words, Given>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct File {
    format: Option<u32>,
    /// What the first contract's coin holds at genesis.
    pub balance: Option<Given>,
    pub parameters: Parameters,
    /// The least and the greatest value of a parameter.
    pub ranges: Parameters,
    pub system: SystemPart,
    /// The coins under each covenant id.
    pub genesis: BTreeMap<Words, Vec<Spanned<Parameters>>>,
    pub invariants: Vec<Invariant>,
    pub assumptions: Vec<Assumption>,
    pub histories: Vec<History>,
    /// A name for whoever holds the key in a parameter or a field.
    pub roles: BTreeMap<String, Words>,
    pub siblings: BTreeMap<Words, Sibling>,
    pub claims: Vec<Claim>,
    pub authority: Vec<Authority>,
    pub shapes: BTreeMap<Words, Shape>,
    pub accepted: Vec<Accepted>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SystemPart {
    /// Keys whose holders attack nobody.
    pub trusted: Vec<Words>,
    /// Fields that count tokens, as `Token.amount`, and contracts whose coins are unique items.
    pub assets: Option<Vec<Words>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Invariant {
    pub says: Words,
    pub contract: Option<Words>,
    pub holds: Words,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Assumption {
    pub says: Words,
    pub entrypoint: Words,
    pub holds: Words,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct History {
    pub says: Words,
    pub calls: Vec<Call>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Call {
    pub call: Words,
    /// The keys that may sign.
    pub by: Option<Vec<Words>>,
    #[serde(default)]
    pub with: Parameters,
    /// The DAA scores that pass first. Left out, it is as many as the call needs.
    pub wait: Option<u32>,
    #[serde(rename = "where")]
    pub condition: Option<Words>,
    #[serde(default)]
    pub expect: Expectation,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Expectation {
    #[default]
    Accepted,
    Refused,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sibling {
    pub source: Words,
    #[serde(default)]
    pub parameters: Parameters,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Claim {
    pub says: Words,
    pub entrypoint: Words,
    pub must: Option<Words>,
    pub allows: Option<Words>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Authority {
    pub role: Words,
    pub sum: Option<Words>,
    pub max: Option<Words>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Shape {
    #[serde(default)]
    pub parameters: Parameters,
    /// Some entrypoint is expected not to work.
    #[serde(default)]
    pub blocked: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Accepted {
    pub kind: Spanned<Kind>,
    pub entrypoint: Words,
    /// The sentence of the claim that the finding is about.
    pub claim: Option<Words>,
    pub reason: Words,
}

pub struct Config {
    pub text: Text,
    pub file: File,
    /// Where the sources of siblings are looked for.
    pub folder: PathBuf,
}

impl Config {
    pub fn usual_path(subject: &Path) -> PathBuf {
        if subject.is_dir() { subject.join("fathomline.toml") } else { subject.with_extension("toml") }
    }

    /// The configuration at `path`, or else the one beside the contract, or else an empty one.
    pub fn load(contract: &Path, path: Option<&Path>) -> Result<Self> {
        let beside = Self::usual_path(contract);
        match path.or(beside.exists().then_some(&beside)) {
            Some(path) => Self::parse(Text::read(path)?, path.parent().unwrap_or(path)),
            None => Self::parse(Text { name: String::new(), body: String::new() }, Path::new("")),
        }
    }

    pub fn parse(text: Text, folder: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            format: Option<u32>,
        }
        let newer = toml::from_str::<Header>(&text.body)
            .ok()
            .and_then(|header| header.format)
            .filter(|&format| format != FORMAT);
        if let Some(format) = newer {
            return Err(text.error(format!("its format is {format}, and this release reads format {FORMAT}")));
        }
        let file = toml::from_str(&text.body)
            .map_err(|why| text.error_at(why.span().map_or(0, |span| span.start), advise(why.message())))?;
        let config = Self { text, file, folder: folder.to_owned() };
        config.check().map(|()| config)
    }

    pub fn error<T>(&self, at: &Spanned<T>, cause: impl Display) -> Error {
        self.text.error_at(at.span().start, cause)
    }

    /// An error at a byte within a quoted expression.
    pub fn error_in(&self, expression: &Words, (offset, cause): (usize, String)) -> Error {
        let quoted = &self.text.body[expression.span()];
        let opening = quoted.find(expression.get_ref().lines().next().unwrap_or_default()).unwrap_or(1);
        self.text.error_at(expression.span().start + (opening + offset).min(quoted.len()), cause)
    }

    /// Refuses what is well-formed TOML and still cannot be meant.
    fn check(&self) -> Result<()> {
        for claim in &self.file.claims {
            if let (Some(_), Some(allows)) = (&claim.must, &claim.allows) {
                return Err(self.error(allows, "a claim has `must` or `allows`, not both; write two claims"));
            }
        }
        if let Some(measure) = self.file.authority.iter().find(|measure| measure.sum.is_some() == measure.max.is_some())
        {
            return Err(self.error(&measure.role, "a measure of authority takes exactly one of `sum` and `max`"));
        }
        for accepted in &self.file.accepted {
            if accepted.reason.get_ref().trim().is_empty() {
                return Err(self.error(&accepted.reason, "an accepted finding needs a reason"));
            }
            let sentences = || {
                let File { claims, invariants, histories, .. } = &self.file;
                let says =
                    claims.iter().map(|claim| &claim.says).chain(invariants.iter().map(|invariant| &invariant.says));
                says.chain(histories.iter().map(|history| &history.says)).map(|says| says.get_ref().as_str())
            };
            match &accepted.claim {
                Some(claim) if !sentences().any(|says| says == claim.get_ref()) => {
                    return Err(
                        self.error(claim, format!("no claim says this{}", suggestion(claim.get_ref(), sentences())))
                    );
                }
                None if matches!(accepted.kind.get_ref(), Kind::ViolatedClaim | Kind::OverRefusal) => {
                    return Err(self.error(&accepted.kind, "name the claim too, with `claim = \"its sentence\"`"));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// Turns the list of names in "unknown field `x`, expected one of `a`, `b`" into a suggestion.
fn advise(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    match (message.strip_prefix("unknown "), quoted.next()) {
        (Some(rest), Some(wrong)) => format!(
            "unknown {} `{wrong}`{}",
            if rest.starts_with("field") { "key" } else { "kind" },
            suggestion(wrong, quoted)
        ),
        _ => message.to_owned(),
    }
}
