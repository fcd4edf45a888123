//! The layout of a transaction: which scripts stand where, and how long their arguments are.
//! With that fixed, what is left of a call's formula is the contract's own arithmetic.

use std::sync::Arc;

use fathomline_contract::{Count, Meaning, Program, Slot, TemplatePart, Value};
use fathomline_ledger::{Binding, Origin, Plan, Step};

use crate::{Bytes, Unknowns, lock};

/// What is settled about an argument.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Given {
    Any,
    Length(usize),
    Exactly(Value),
}

impl Given {
    pub fn argument(&self, slot: &Slot) -> Bytes {
        match self {
            Self::Any => Unknowns::Fresh.argument(slot, None),
            Self::Length(len) if slot.element.width() == 1 && *len > 8 => match len % 32 {
                0 => Bytes::join((0..len / 32).map(|_| Bytes::of_word(Unknowns::Fresh.word(32), 32))),
                _ => Bytes::blob((*len).into()),
            },
            Self::Length(len) => Unknowns::Fresh.argument(slot, Some(*len)),
            Self::Exactly(bytes) => Bytes::constant(bytes),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spend {
    pub program: usize,
    pub entry: usize,
    /// The sender made the coin himself.
    pub own: bool,
    pub(crate) arguments: Vec<Given>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Made {
    pub kind: usize,
    pub authority: Option<usize>,
    /// Which of the transaction's new ids it starts.
    pub starts: Option<usize>,
}

impl Made {
    pub(crate) const PLAIN: Self = Self { kind: lock::KEY, authority: None, starts: None };
}

/// Any number of plain inputs and outputs may follow those that it lists.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// `None` for a coin that is locked by a key.
    pub inputs: Vec<Option<Spend>>,
    pub(crate) outputs: Vec<Made>,
}

impl Layout {
    pub fn of(plan: &Plan, step: &Step, programs: &[Arc<Program>]) -> Self {
        let spend = |input: &fathomline_ledger::Input| {
            let fathomline_ledger::Lock::Program { program, .. } = *plan.lock(input.origin)? else { return None };
            let slots = programs[program].entries[input.entry].arguments.iter();
            let arguments = slots.zip(&input.arguments).map(|(slot, argument)| match (slot.count, &slot.meaning) {
                (_, Meaning::Template(part, _)) if *part != TemplatePart::Hash => {
                    Given::Exactly(argument.bytes.clone())
                }
                (Count::Any, _) => Given::Length(argument.bytes.len()),
                _ => Given::Any,
            });
            let own = matches!(input.origin, Origin::Coin(coin) if plan.coins[coin].own);
            Some(Spend { program, entry: input.entry, own, arguments: arguments.collect() })
        };
        let mut groups = Vec::new();
        let made = |(at, output): (usize, &fathomline_ledger::Output)| {
            let (authority, group) = match output.binding {
                None => (None, None),
                Some(Binding::Continues(input)) => (Some(input), None),
                Some(Binding::Starts) => (Some(0), Some(at)),
                Some(Binding::Joins { input, group }) => (Some(input), Some(group)),
            };
            groups.extend(group.filter(|group| !groups.contains(group)));
            let starts = groups.iter().position(|known| Some(*known) == group);
            Made { kind: lock::kind_of(&output.lock), authority, starts }
        };
        let mut layout = Self {
            inputs: step.inputs.iter().map(spend).collect(),
            outputs: step.outputs.iter().enumerate().map(made).collect(),
        };
        let authorities = layout.outputs.iter().filter_map(|made| made.authority).max();
        let last_call = layout.inputs.iter().rposition(Option::is_some);
        layout.inputs.truncate(last_call.max(authorities).map_or(0, |last| last + 1));
        layout
            .outputs
            .truncate(layout.outputs.iter().rposition(|made| *made != Made::PLAIN).map_or(0, |last| last + 1));
        layout
    }

    pub fn spends(&self) -> impl Iterator<Item = &Spend> {
        self.inputs.iter().flatten()
    }
}
