//! Carries a plan over to changed contracts, deriving again whatever follows from their bytecode.

use fathomline_contract::{Count, Element, Meaning, Slot, TemplatePart, Value, decode_number, encode_number};
use fathomline_ledger::{Argument, Chain, Lock, Plan, Signing};

use crate::trace::STRANGER;

struct Move<'a> {
    from: &'a Chain,
    to: &'a Chain,
}

impl Move<'_> {
    fn value(&self, slot: &Slot, value: &[u8]) -> Value {
        let mut pairs = self.from.programs.iter().zip(&self.to.programs);
        let is_length = matches!(slot.meaning, Meaning::Template(TemplatePart::SuffixLen, _));
        let measured = pairs.find(|(old, _)| is_length && old.suffix().len() as i64 == decode_number(value));
        measured.map_or(value.to_vec(), |(_, new)| encode_number(new.suffix().len() as i64))
    }

    fn lock(&self, lock: &Lock) -> Option<Lock> {
        let Lock::Program { program, state } = lock else { return Some(lock.clone()) };
        let (old, new) = (self.from.programs.get(*program)?, self.to.programs.get(*program)?);
        let state = new.fields.iter().zip(new.genesis()).map(|(field, genesis)| {
            let kept = old
                .fields
                .iter()
                .zip(state)
                .find(|(old, value)| old.name == field.name && value.len() == genesis.len());
            kept.map_or(genesis, |(_, value)| self.value(field, value))
        });
        Some(Lock::Program { program: *program, state: state.collect() })
    }

    /// An argument that only the new contract takes: the state's own value, the stranger's signature, or a hint.
    fn invented(&self, slot: &Slot, state: &[Value]) -> Argument {
        let is_signature = slot.element == Element::Bytes(65) && slot.count == Count::One;
        let stranger = self.to.keys.even(STRANGER);
        let signing = is_signature.then(|| Signing {
            at: 0,
            role: stranger.role.to_string(),
            ecdsa: false,
            hash_type: 1,
            nonce: 0,
        });
        let bytes = match slot.mirrors.and_then(|field| state.get(field)) {
            Some(value) => value.clone(),
            None if slot.element == Element::Key && slot.count == Count::One => stranger.public(false),
            None => slot.placeholder(),
        };
        Argument { bytes, signatures: signing.into_iter().collect() }
    }
}

/// Fields, entrypoints and arguments are matched by name. The error is what `to` lacks.
pub fn transplant(saved: &Plan, from: &Chain, to: &Chain) -> Result<Plan, String> {
    let (moving, mut plan) = (Move { from, to }, saved.clone());
    let missing = || "the contract that one of its coins belongs to".to_owned();
    let outputs = plan.steps.iter_mut().flat_map(|step| &mut step.outputs).map(|output| &mut output.lock);
    for lock in plan.coins.iter_mut().map(|coin| &mut coin.lock).chain(outputs) {
        *lock = moving.lock(lock).ok_or_else(missing)?;
    }
    for input in plan.steps.iter_mut().flat_map(|step| &mut step.inputs) {
        let Some(Lock::Program { program, state }) = saved.lock(input.origin).and_then(|lock| moving.lock(lock)) else {
            continue;
        };
        let (old, new) = (from.programs[program].entries.get(input.entry).ok_or_else(missing)?, &to.programs[program]);
        input.entry = new.entry(&old.name).ok_or_else(|| format!("the entrypoint `{}`", old.name))?;
        let slots = &new.entries[input.entry].arguments;
        let renamed = slots
            .iter()
            .map(|slot| (slot.element, slot.count))
            .eq(old.arguments.iter().map(|slot| (slot.element, slot.count)));
        let arguments = slots.iter().enumerate().map(|(position, slot)| {
            let kept = old.arguments.iter().position(|old| old.name == slot.name).or(renamed.then_some(position));
            match kept.and_then(|kept| input.arguments.get(kept)) {
                Some(kept) => Argument { bytes: moving.value(slot, &kept.bytes), signatures: kept.signatures.clone() },
                None => moving.invented(slot, &state),
            }
        });
        input.arguments = arguments.collect();
        input.pushes.truncate(if renamed { usize::MAX } else { 0 });
    }
    for (old, new) in from.programs.iter().zip(&to.programs) {
        plan.replace(old.suffix(), new.suffix());
        plan.replace(&old.template_hash(), &new.template_hash());
    }
    to.settle(&mut plan).map(|()| plan).ok_or_else(missing)
}
