//! What `explain` finds, in the shape of its JSON.

use fathomline_consensus::{Measure, Place, Refusal, Rules};
use serde::Serialize;

use super::arguments::{Kind, Network};
use super::trace::{Step, Trace};

#[derive(Serialize)]
pub(super) struct Explanation {
    schema: u8,
    pub outcome: &'static str,
    pub kind: Kind,
    /// The txid or the block's hash, if the bytes parse.
    pub id: Option<String>,
    pub network: Network,
    /// That whose rules apply. Without one, they are today's, or those before BIP 34 for a block of that time.
    pub height: Option<u32>,
    /// Those that scripts ran under.
    pub flags: Option<Vec<&'static str>>,
    pub refusal: Option<Refused>,
    pub stages: Vec<Stage>,
    /// Whether Core gave the model's answer wherever it was asked.
    pub agree: bool,
    pub trace: Option<Trace>,
    pub untested: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub in_file: Option<InFile>,
}

/// A block's place in a block file. The blocks from `first_tested` up to it have passed.
#[derive(Clone, Copy, Serialize)]
pub(super) struct InFile {
    pub block: usize,
    pub blocks: usize,
    pub first_tested: usize,
}

impl Explanation {
    pub fn new(kind: Kind, network: Network, height: Option<u32>) -> Self {
        let (id, flags, refusal, trace, stages, untested) = (None, None, None, None, Vec::new(), Vec::new());
        Self {
            schema: 1,
            outcome: "",
            kind,
            id,
            network,
            height,
            flags,
            refusal,
            stages,
            agree: true,
            trace,
            untested,
            in_file: None,
        }
    }

    pub fn is_clean(&self) -> bool {
        self.refusal.is_none() && self.agree
    }
}

#[derive(Serialize)]
pub(super) struct Stage {
    pub name: &'static str,
    pub model: bool,
    /// Absent where Core's interface needs a chain.
    pub core: Option<bool>,
}

#[derive(Serialize)]
pub(super) struct Refused {
    pub rule: &'static str,
    pub sentence: &'static str,
    pub bip: Option<u16>,
    #[serde(flatten)]
    pub excess: Option<Excess>,
    #[serde(flatten)]
    pub at: Location,
    pub step: Option<Step>,
}

#[derive(Serialize)]
pub(super) struct Excess {
    pub unit: &'static str,
    pub value: i64,
    pub limit: i64,
    pub by: u64,
}

/// Follows the model through a block, as the rules that it runs under.
#[derive(Clone, Copy, Default, Serialize)]
pub(super) struct Location {
    pub transaction: Option<usize>,
    pub input: Option<usize>,
    pub output: Option<usize>,
}

impl Rules for Location {
    fn enter(&mut self, place: Place) {
        (self.input, self.output) = (None, None);
        match place {
            Place::Block => self.transaction = None,
            Place::Transaction(position) => self.transaction = Some(position),
            Place::WholeTransaction => {}
            Place::Input(index) => self.input = Some(index),
            Place::Output(index) => self.output = Some(index),
        }
    }
}

impl Refused {
    pub fn new(Refusal { rule, measure }: Refusal, at: Location) -> Self {
        let excess = match measure {
            Measure::Holds(_) => None,
            Measure::AtMost { value, limit } | Measure::AtLeast { value, limit } => {
                rule.unit().map(|unit| Excess { unit, value, limit, by: value.abs_diff(limit) })
            }
        };
        Self { rule: rule.id(), sentence: rule.sentence(), bip: rule.bip(), excess, at, step: None }
    }
}
