//! Faults that can be planted in the model, which itself holds none.

use std::cell::Cell;
use std::fmt;
use std::str::FromStr;

use fathomline_consensus::{Check, Field, Measure, Quirk, Rule, Rules, Verdict};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Drop(Rule),
    /// The limit lets one more value pass.
    Loosen(Rule),
    /// The limit refuses the last value that consensus accepts.
    Tighten(Rule),
    Ignore(Quirk),
    /// The parser refuses a field above this size, where consensus has no limit.
    Cap(Field, usize),
}

impl Fault {
    const FIELDS: [Field; 4] = [Field::InputScript, Field::OutputScript, Field::WitnessItemCount, Field::WitnessItem];

    pub fn field_id(field: Field) -> &'static str {
        match field {
            Field::InputScript => "input-script",
            Field::OutputScript => "output-script",
            Field::WitnessItemCount => "witness-item-count",
            Field::WitnessItem => "witness-item",
        }
    }

    fn cap(text: &str) -> Option<Self> {
        let (id, most) = text.split_once(':')?;
        Some(Self::Cap(Self::FIELDS.into_iter().find(|field| Self::field_id(*field) == id)?, most.parse().ok()?))
    }
}

thread_local! {
    static PLANTED: Cell<Option<Fault>> = const { Cell::new(None) };
}

/// Decides which fault [`Faulty`] has on this thread.
pub fn plant(fault: Option<Fault>) {
    PLANTED.set(fault);
}

/// Consensus with the planted fault.
pub struct Faulty(Option<Fault>);

impl Default for Faulty {
    fn default() -> Self {
        Self(PLANTED.get())
    }
}

impl Rules for Faulty {
    fn judge(&mut self, check: Check) -> bool {
        match (self.0, check.slack()) {
            (Some(Fault::Drop(rule)), _) if rule == check.rule => true,
            (Some(Fault::Loosen(rule)), Some(slack)) if rule == check.rule => slack >= -1,
            (Some(Fault::Tighten(rule)), Some(slack)) if rule == check.rule => slack >= 1,
            _ => check.passes(),
        }
    }

    fn follows(&mut self, quirk: Quirk) -> bool {
        self.0 != Some(Fault::Ignore(quirk))
    }

    fn parsed(&mut self, field: Field, size: usize) -> Verdict {
        match self.0 {
            Some(Fault::Cap(capped, most)) if capped == field && size > most => {
                let measure = Measure::AtMost { value: size as i64, limit: most as i64 };
                Err(Check { rule: Rule::WireSizeInRange, measure })
            }
            _ => Ok(()),
        }
    }
}

impl FromStr for Fault {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (change, id) = text.split_once('=').unwrap_or((text, ""));
        let rule = |fits: fn(Rule) -> bool, or: &str| match Rule::from_id(id) {
            Some(rule) if fits(rule) => Ok(rule),
            Some(_) => Err(format!("the rule {id} {or}")),
            None => Err(format!("the model has no rule `{id}`; `fathomline rules` lists them")),
        };
        match change {
            "drop" => rule(Rule::can_be_dropped, "cannot be dropped").map(Self::Drop),
            "loosen" => rule(Rule::is_numeric, "has no limit").map(Self::Loosen),
            "tighten" => rule(Rule::is_numeric, "has no limit").map(Self::Tighten),
            "ignore" => Quirk::from_id(id).map(Self::Ignore).ok_or(format!("the model has no quirk `{id}`")),
            "cap" => {
                Self::cap(id).ok_or(format!("a cap is FIELD:SIZE, of {}", Self::FIELDS.map(Self::field_id).join(", ")))
            }
            _ => Err("a fault is drop=RULE, loosen=RULE, tighten=RULE, ignore=QUIRK or cap=FIELD:SIZE".into()),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Drop(rule) => write!(formatter, "drop={}", rule.id()),
            Self::Loosen(rule) => write!(formatter, "loosen={}", rule.id()),
            Self::Tighten(rule) => write!(formatter, "tighten={}", rule.id()),
            Self::Ignore(quirk) => write!(formatter, "ignore={}", quirk.id()),
            Self::Cap(field, most) => write!(formatter, "cap={}:{most}", Self::field_id(*field)),
        }
    }
}
