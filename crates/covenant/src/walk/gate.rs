//! The signatures that an entrypoint demands on every path, so that a party who lacks the key need not walk it.

use std::ops::Range;
use std::sync::Arc;

use kaspa_txscript::opcodes::codes::{OpElse, OpIf, OpNotIf};

use super::Walk;
use crate::solve::{Bytes, Source};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gate {
    pub entry: usize,
    key: Key,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Key {
    Field(usize),
    Code(Range<usize>),
}

impl Walk<'_> {
    /// The gate that the signature check at `op` is, if it is one.
    pub(super) fn gate(&self, input: usize, op: usize, key: &Bytes) -> Option<Gate> {
        let (program, input) = (self.deployment.subject(), &self.frame().inputs[input]);
        let (state, entry, [piece]) = (input.coin.state()?, input.entry?, key.pieces()) else { return None };
        let mut earlier = program.ops[program.entries[entry].ops.start..op].iter();
        if earlier.any(|fork| matches!(fork.code, OpIf | OpNotIf | OpElse) && fork.arm_end > op) {
            return None;
        }
        // Only a check that names its key outright is sure to ask for the same one on every path.
        let text = &program.checks[program.ops[op + 1].site?.check()?].text;
        let names =
            |field: usize| text.contains(&format!("{})", program.fields[field].name)) && !text.contains(['?', '[']);
        let holds = |field: &usize| matches!(state[*field].pieces(), [own] if own.source.same(&piece.source) && own.at == piece.at);
        let pushed = &program.ops[op - 1].data;
        let in_code = matches!(&piece.source, Source::Constant(bytes) if Arc::ptr_eq(bytes, &program.code))
            && pushed.start == piece.at;
        let field = (0..state.len()).filter(holds).find(|&field| names(field));
        Some(Gate { entry, key: field.map(Key::Field).or(in_code.then(|| Key::Code(pushed.clone())))? })
    }

    /// Whether the party lacks a key that this call of the audited contract is sure to need.
    pub(super) fn is_locked_out(&self, entry: usize, state: &[Bytes]) -> bool {
        let gates = self.party.iter().flat_map(|party| party.gates.iter()).filter(|gate| gate.entry == entry);
        let mut keys = gates.map(|gate| match &gate.key {
            Key::Field(field) => state[*field].clone(),
            Key::Code(range) => Bytes::shared(&self.deployment.subject().code, range.clone()),
        });
        keys.any(|key| self.store.known(&key).is_some() && !self.can_sign(&key))
    }
}
