//! What each parameter stands for, and a sensible value for it. Both follow from how it is used, never from its name.
//! A value only sets where the solver starts; the report lists the values that were used.

use std::collections::BTreeSet;

use super::survey::{AGE, DAA, POSITION, SOMPI, Survey};
use super::{Element, Slot};

/// Stands for the layout of a contract's own state.
pub const OWN_TEMPLATE: &str = "#own";

pub const KAS: i64 = 100_000_000;
pub const MILLIS_PER_DAA: i64 = 100;
/// In DAA scores.
pub const DAY: i64 = 86_400_000 / MILLIS_PER_DAA;
/// Mainnet's clock early in 2027. It is fixed, so that an audit repeats.
pub const PRESENT_DAA: i64 = 636_000_000;
pub const PRESENT_TIME: i64 = 1_799_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TemplatePart {
    PrefixLen,
    SuffixLen,
    Prefix,
    Suffix,
    Hash,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Meaning {
    Plain,
    Amount,
    /// A point in time or a wait.
    Time,
    /// The position of an input or an output.
    Position,
    CovenantId,
    /// It shapes the bytecode, so the solver cannot steer it.
    Structural,
    /// It follows from the contract whose state this struct lays out.
    Template(TemplatePart, String),
}

impl Survey {
    pub fn unit(&self, name: &str) -> Meaning {
        match () {
            () if self.units.together(name, SOMPI) => Meaning::Amount,
            () if self.units.together(name, DAA) || self.units.together(name, AGE) => Meaning::Time,
            () if self.units.together(name, POSITION) => Meaning::Position,
            () => Meaning::Plain,
        }
    }

    pub fn describe_argument(&self, slot: &mut Slot) {
        let same = |other: &String| self.aliases.together(other, slot.leaf());
        slot.meaning = match self.templates.iter().find(|(holder, ..)| same(holder)) {
            Some((_, part, layout)) => Meaning::Template(*part, layout.clone()),
            None if slot.element == Element::Temporal => Meaning::Time,
            None if slot.element.is_number() => self.unit(slot.leaf()),
            // A value that is a key in some states and an id in others is an owner, and starts as a key.
            None if self.ids.iter().any(|(id, _)| same(id)) && !self.signers.iter().any(same) => Meaning::CovenantId,
            None => Meaning::Plain,
        };
    }

    /// `field` is the state field that the parameter seeds, if any. Points in time keep the order of their declaration.
    pub fn describe_parameter(&self, slot: &mut Slot, field: Option<&str>, earlier_times: i64) {
        self.describe_argument(slot);
        let name = slot.leaf().to_owned();
        let same = |other: &String| self.aliases.together(other, &name);
        let is = |names: &BTreeSet<String>| names.iter().any(same);
        if self.structural.contains(&name) {
            (slot.meaning, slot.hint) = (Meaning::Structural, if self.loop_starts.contains(&name) { 0 } else { 3 });
            return;
        }
        let changes = field.is_some_and(|field| self.rewritten.contains(field));
        let tally = changes && (is(&self.added_to) || is(&self.addends) && !is(&self.lessened));
        let product = self.factors.iter().find(|(factor, _)| same(factor)).map(|(_, product)| self.unit(product));
        let rate = self.rates.iter().find(|(factor, _)| same(factor)).map(|(_, whole)| (whole / 20).max(1));
        let only_subtracted = is(&self.subtracted_last) && !is(&self.floors) && !is(&self.ceilings) && !changes;
        slot.hint = match slot.meaning {
            _ if slot.element == Element::Bool => 0,
            Meaning::Time => {
                let (now, day) = match slot.element {
                    Element::Temporal => (PRESENT_TIME, DAY * MILLIS_PER_DAA),
                    _ => (PRESENT_DAA, DAY),
                };
                let is_wait =
                    is(&self.ages) || is(&self.divisors) || product.is_some() || is(&self.addends) && !changes;
                match () {
                    () if is_wait => day,
                    () if is(&self.subtracted) || changes => now,
                    () => now + 30 * day * (1 + earlier_times),
                }
            }
            Meaning::Amount if tally => 0,
            Meaning::Amount if only_subtracted => KAS / 20,
            Meaning::Amount if is(&self.lessened) || changes => 1_000 * KAS,
            Meaning::Amount if is(&self.ceilings) => 100 * KAS,
            Meaning::Amount => 10 * KAS,
            Meaning::Position => 1,
            _ if tally && !is(&self.lessened) => 0,
            _ if is(&self.enumerated) && field.is_some() && !is(&self.lessened) => 0,
            _ if changes && is(&self.lessened) || field.is_some() && is(&self.addends) => 1_000_000,
            _ if let Some(rate) = rate => rate,
            _ if product == Some(Meaning::Amount) && !is(&self.ceilings) => KAS / 10,
            _ if is(&self.ceilings) && product.is_none() => 1_000,
            _ if is(&self.floors) && product.is_none() => 2,
            _ => 10,
        };
    }
}
