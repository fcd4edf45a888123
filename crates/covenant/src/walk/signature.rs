//! Signature checks: who can make one, and which messages are already signed.

use std::rc::Rc;

use super::Walk;
use super::machine::{Item, Purpose, Run};
use crate::chain::STRANGER;
use crate::solve::{Bytes, Condition, Demand, Relation, Solved, Stop};

impl Walk<'_> {
    /// Whether whoever acts can sign for `key`. Bytes that are still unknown can become a key of his own.
    pub(super) fn can_sign(&self, key: &Bytes) -> bool {
        let Some(key) = self.store.known(key) else { return self.store.is_free(key) };
        self.deployment.keys.holder(&key).is_some_and(|holder| {
            self.party.is_none_or(|party| &*holder.role == STRANGER || party.role.as_ref() == Some(&holder.role))
        })
    }

    pub(super) fn is_sponsor(&self, key: &Bytes) -> bool {
        let mut vouchers = self.party.iter().flat_map(|party| &party.vouchers).filter(|_| self.sponsored);
        vouchers.any(|voucher| self.store.known(key).as_ref() == Some(&voucher.key))
    }

    pub(super) fn signature(&mut self, of_message: bool, ecdsa: bool) -> Solved {
        let key = self.pop_bytes()?;
        let message = if of_message { Some(self.pop_bytes()?) } else { None };
        let signature = self.pop_bytes()?;
        let lens = [(&key, 32 + usize::from(ecdsa)), (&signature, 65 - usize::from(of_message))];
        for (bytes, len) in lens.into_iter().chain(message.iter().map(|message| (message, 32))) {
            self.need(Condition::compare(self.store.len(bytes), Relation::Equal, len))?;
        }
        let signed = Condition::Signed(Rc::new(Demand {
            signature: signature.clone(),
            key: key.clone(),
            message: message.clone(),
            ecdsa,
        }));
        let truth = match (self.store.known(&signature), self.store.known(&key)) {
            (Some(signature), known_key) => {
                let key = known_key.and_then(|key| self.deployment.keys.holder(&key)).ok_or(Stop::GaveUp)?;
                Condition::Known(self.made_over(
                    &signature,
                    &key.role,
                    message.as_ref().ok_or(Stop::Impossible)?,
                    ecdsa,
                )?)
            }
            _ if self.can_sign(&key) || of_message && self.is_sponsor(&key) => signed,
            (None, known_key) => {
                let vouchers = self.party.iter().flat_map(|party| party.vouchers.iter().enumerate());
                let vouchers: Vec<_> =
                    vouchers.filter(|(_, voucher)| of_message && Some(&voucher.key) == known_key.as_ref()).collect();
                let shown = vouchers.get(self.store.choose(vouchers.len() + 1)).zip(message);
                if let Some(((index, voucher), message)) = &shown {
                    self.store.unify(message, &voucher.digest[..].into())?;
                    self.frame_mut().vouchers.push(*index);
                }
                self.store.assume(&signed, shown.is_some())?;
                Condition::Known(shown.is_some())
            }
        };
        if let Condition::Signed(demand) = &truth {
            self.frame_mut().demands.push(demand.clone());
        }
        self.frame_mut().vouched |= of_message;
        if !of_message && matches!(truth, Condition::Signed(_)) {
            let Run { input, at, purpose, .. } = *self.run();
            let gate =
                (purpose == Purpose::Spend && self.party.is_none()).then(|| self.gate(input, at - 1, &key)).flatten();
            self.frame_mut().gates.extend(gate);
            self.frame_mut().signers.push(key);
        }
        self.push(Item::Truth(truth));
        Ok(())
    }

    /// Whether `message` is, or else is not, the one that a signature from the constructor was made over.
    fn made_over(&mut self, signature: &[u8], role: &str, message: &Bytes, ecdsa: bool) -> Solved<bool> {
        let (key, knowledge) = (self.deployment.keys.of(role), self.store.knowledge.clone());
        match knowledge.openings().iter().find(|opening| key.sign(opening.digest, ecdsa) == signature) {
            Some(opening) => self.store.decide(&Condition::Same(message.clone(), opening.digest[..].into())),
            None => Ok(false),
        }
    }
}
