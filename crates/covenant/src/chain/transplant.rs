//! Carries a plan over to a changed contract, deriving again whatever follows from the bytecode.

use super::{Argument, Lock, Plan, STRANGER, Signing};
use crate::contract::{Count, Element, Meaning, Program, Slot, TemplatePart, Value, encode_number};
use crate::deployment::Deployment;

struct Move<'a> {
    from: &'a Deployment,
    to: &'a Deployment,
    /// Bytes that follow from the old contract, and what follows from the new one.
    swaps: [(Value, Value); 2],
}

impl Move<'_> {
    fn value(&self, slot: &Slot, value: &[u8]) -> Value {
        let [old, new] =
            [self.from, self.to].map(|deployment| encode_number(deployment.subject().suffix().len() as i64));
        if matches!(slot.meaning, Meaning::Template(TemplatePart::SuffixLen, _)) && value == old {
            return new;
        }
        let mut value = value.to_vec();
        for (old, new) in &self.swaps {
            let mut from = 0;
            while let Some(found) = value[from..].windows(old.len()).position(|part| part == old) {
                value.splice(from + found..from + found + old.len(), new.iter().copied());
                from += found + new.len();
            }
        }
        value
    }

    fn programs(&self, index: usize) -> Option<(&Program, usize, &Program)> {
        let old = self.from.programs.get(index)?;
        let moved = self.to.programs.iter().position(|program| program.name == old.name)?;
        Some((old, moved, &self.to.programs[moved]))
    }

    fn lock(&self, lock: &Lock) -> Option<Lock> {
        let Lock::Program { program, state } = lock else { return Some(lock.clone()) };
        let (old, program, new) = self.programs(*program)?;
        let state = new.fields.iter().zip(new.genesis()).map(|(field, genesis)| {
            let kept = old
                .fields
                .iter()
                .zip(state)
                .find(|(old, value)| old.name == field.name && value.len() == genesis.len());
            kept.map_or(genesis, |(_, value)| self.value(field, value))
        });
        Some(Lock::Program { program, state: state.collect() })
    }

    /// An argument that only the new contract takes: the state's own value, the stranger's signature, or a hint.
    fn invented(&self, slot: &Slot, state: &[Value]) -> Argument {
        let is_signature = slot.element == Element::Bytes(65) && slot.count == Count::One;
        let signing = is_signature.then(|| Signing { at: 0, role: STRANGER.to_owned(), ecdsa: false });
        let bytes = match slot.mirrors.and_then(|field| state.get(field)) {
            Some(value) => value.clone(),
            None if slot.element == Element::Key && slot.count == Count::One => self.to.keys.of(STRANGER).public(false),
            None => slot.placeholder(),
        };
        Argument { bytes, signatures: signing.into_iter().collect() }
    }
}

impl Plan {
    /// Fields, entrypoints and arguments are matched by name. The error is what `to` lacks.
    pub fn transplant(&self, from: &Deployment, to: &Deployment) -> Result<Plan, String> {
        let swap = |part: fn(&Program) -> Value| (part(from.subject()), part(to.subject()));
        let mut swaps = [swap(|program| program.template_hash().to_vec()), swap(|program| program.suffix().to_vec())];
        // Where a template hash is pinned, the state holds that, right or wrong.
        let is_own_hash = |slot: &Slot| {
            slot.meaning == Meaning::Template(TemplatePart::Hash, crate::contract::OWN_TEMPLATE.to_owned())
        };
        let held = |deployment: &Deployment| {
            deployment
                .slots
                .iter()
                .position(is_own_hash)
                .map(|at| deployment.values[at].clone())
                .filter(|value| value.len() == 32)
        };
        swaps[0] = held(from).zip(held(to)).unwrap_or(swaps[0].clone());
        let moving = Move { from, to, swaps };
        let missing = || "the contract that one of its coins belongs to".to_owned();
        let mut plan = self.clone();
        let outputs = plan.steps.iter_mut().flat_map(|step| &mut step.outputs).map(|output| &mut output.lock);
        for lock in plan.coins.iter_mut().map(|coin| &mut coin.lock).chain(outputs) {
            *lock = moving.lock(lock).ok_or_else(missing)?;
        }
        for input in plan.steps.iter_mut().flat_map(|step| &mut step.inputs) {
            let Some(lock @ Lock::Program { program, .. }) = self.lock(input.origin) else { continue };
            let (old, _, new) = moving.programs(*program).ok_or_else(missing)?;
            let old = old.entries.get(input.entry).ok_or_else(missing)?;
            input.entry = new.entry(&old.name).ok_or_else(|| format!("the entrypoint `{}`", old.name))?;
            let slots = &new.entries[input.entry].arguments;
            let renamed = slots
                .iter()
                .map(|slot| (slot.element, slot.count))
                .eq(old.arguments.iter().map(|slot| (slot.element, slot.count)));
            let arguments = slots.iter().enumerate().map(|(position, slot)| {
                let kept = old.arguments.iter().position(|old| old.name == slot.name).or(renamed.then_some(position));
                match kept.and_then(|kept| input.arguments.get(kept)) {
                    Some(kept) => {
                        Argument { bytes: moving.value(slot, &kept.bytes), signatures: kept.signatures.clone() }
                    }
                    None => moving.invented(slot, moving.lock(lock).as_ref().and_then(Lock::state).unwrap_or_default()),
                }
            });
            input.arguments = arguments.collect();
        }
        Ok(plan)
    }
}
