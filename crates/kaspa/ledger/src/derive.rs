//! Bytes in a plan that follow from other bytes, worked out again when those change.

use crate::{Chain, Ledger, Lock, Origin, Plan, Recipe};

fn replace_in(bytes: &mut Vec<u8>, old: &[u8], new: &[u8]) {
    let mut from = 0;
    while let Some(found) = bytes[from..].windows(old.len()).position(|part| part == old) {
        bytes.splice(from + found..from + found + old.len(), new.iter().copied());
        from += found + new.len();
    }
}

impl Lock {
    fn contents(&mut self) -> &mut [Vec<u8>] {
        match self {
            Self::Program { state, .. } => state,
            Self::Script(script) => std::slice::from_mut(script),
        }
    }
}

impl Plan {
    /// Puts `new` wherever `old` stands. It must be long enough to stand nowhere by chance.
    pub fn replace(&mut self, old: &[u8], new: &[u8]) {
        if old == new || old.is_empty() {
            return;
        }
        let mut all: Vec<&mut Vec<u8>> = Vec::new();
        for coin in &mut self.coins {
            all.extend(coin.lock.contents().iter_mut().chain([&mut coin.covenant_id]));
        }
        for step in &mut self.steps {
            all.extend(
                step.inputs.iter_mut().flat_map(|input| &mut input.arguments).map(|argument| &mut argument.bytes),
            );
            all.extend(step.outputs.iter_mut().flat_map(|output| output.lock.contents()));
            all.push(&mut step.payload);
        }
        for derived in &mut self.derived {
            all.push(&mut derived.bytes);
            match &mut derived.from {
                Recipe::Hash { key, preimage, .. } => all.extend([key, preimage]),
                Recipe::Signature { digest, .. } => all.push(digest),
                Recipe::TransactionId { .. } | Recipe::CovenantId { .. } => {}
            }
        }
        all.into_iter().for_each(|bytes| replace_in(bytes, old, new));
    }
}

impl Chain {
    fn follow(&self, plan: &Plan, recipe: &Recipe) -> Option<Vec<u8>> {
        let made = |step: usize| {
            let mut ledger = Ledger::new(self);
            plan.steps.get(..=step)?.iter().map(|step| ledger.outline(plan, step)).last()?
        };
        Some(match recipe {
            Recipe::Hash { algorithm, key, preimage } => algorithm.digest(key, preimage)?.to_vec(),
            Recipe::Signature { role, digest, ecdsa, nonce } => {
                self.keys.of(role).sign(digest[..].try_into().ok()?, *ecdsa, *nonce).to_vec()
            }
            Recipe::TransactionId { step } => made(*step)?.tx.id().as_bytes().to_vec(),
            Recipe::CovenantId { step, output } => {
                made(*step)?.tx.outputs.get(*output)?.covenant?.covenant_id.as_bytes().to_vec()
            }
        })
    }

    /// Makes every derived value true. `None` if one cannot be computed, or depends on itself.
    pub fn settle(&self, plan: &mut Plan) -> Option<()> {
        const MOST_ROUNDS: usize = 12;
        for _ in 0..MOST_ROUNDS {
            let mut changed = false;
            for index in 0..plan.derived.len() {
                let (old, new) = (plan.derived[index].bytes.clone(), self.follow(plan, &plan.derived[index].from)?);
                (old.len() == new.len()).then_some(())?;
                changed |= old != new;
                plan.replace(&old, &new);
            }
            if !changed {
                return Some(());
            }
        }
        None
    }

    /// Every coin that the plan starts with or makes, and does not spend.
    pub fn unspent(&self, plan: &Plan) -> Option<Vec<Unspent>> {
        let mut ledger = Ledger::new(self);
        plan.steps.iter().try_for_each(|step| ledger.outline(plan, step).map(drop))?;
        let made = plan.steps.iter().enumerate();
        let made =
            made.flat_map(|(step, made)| (0..made.outputs.len()).map(move |index| Origin::Output { step, index }));
        let spent: std::collections::HashSet<Origin> =
            plan.steps.iter().flat_map(|step| &step.inputs).map(|input| input.origin).collect();
        let left = (0..plan.coins.len()).map(Origin::Coin).chain(made).filter(|origin| !spent.contains(origin));
        left.map(|origin| {
            let (outpoint, entry) = ledger.coin(plan, origin)?;
            Some(Unspent {
                origin,
                lock: plan.lock(origin)?.clone(),
                value: entry.amount,
                covenant_id: entry.covenant_id.map(|id| id.as_bytes()).unwrap_or_default(),
                daa_score: entry.block_daa_score,
                outpoint: (outpoint.transaction_id.as_bytes(), outpoint.index),
            })
        })
        .collect()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unspent {
    pub origin: Origin,
    pub lock: Lock,
    pub value: u64,
    /// Zero for none, as a script reads it.
    pub covenant_id: [u8; 32],
    pub daa_score: u64,
    pub outpoint: ([u8; 32], u32),
}
