//! Makes the choices that no script has made: keys, and values as plain as the path allows.

use std::rc::Rc;

use super::frame::Sequence;
use super::{Frame, Lock, Payee, Walk, Wish};
use crate::chain::STRANGER;
use crate::solve::{Bytes, Condition, Demand, Ints, Lin, Solved, Source, Stiffness, possible};

/// The role whose signature stands where a check must fail.
const OUTSIDER: &str = "#outsider";

impl Walk<'_> {
    pub fn conclude(&mut self) -> Solved {
        self.store.secure_inequalities()?;
        if self.party.is_some() {
            self.make_keys()?;
        }
        [Stiffness::Parameter, Stiffness::State, Stiffness::Argument].into_iter().for_each(|rank| self.grant(rank));
        self.grant(Stiffness::Derived);
        self.make_keys()?;
        self.store.secure_inequalities()?;
        for frame in self.frames.clone() {
            self.tidy(&frame);
        }
        self.grant(Stiffness::Transaction);
        for frame in self.frames.clone() {
            self.balance(&frame);
        }
        possible(self.signable())
    }

    fn grant(&mut self, rank: Stiffness) {
        for wish in self.wishes.clone().iter().filter(|wish| wish.0 == rank) {
            match &wish.1 {
                Wish::Number(unknown, value) => {
                    // What cannot be granted is met as nearly as can be.
                    let ints = &mut self.store.ints;
                    if !ints.attempt(|ints| ints.equal(unknown, value)) && rank >= Stiffness::Argument {
                        let gap = unknown - value;
                        let gap = if ints.value(&gap) > 0 { -&gap } else { gap };
                        if ints.attempt(|ints| ints.at_most(&gap, 0)) {
                            ints.maximise(&gap);
                        }
                    }
                }
                Wish::Bytes(unknown, value) => self.grant_bytes(unknown, value),
                Wish::Each(array, value) => {
                    let (array, width) = (self.store.resolve(array), value.known_len().max(1));
                    for at in (0..array.known_len() / width).map(|element| element * width) {
                        self.grant_bytes(&array.slice(at, at + width), value);
                    }
                }
            }
        }
    }

    fn grant_bytes(&mut self, unknown: &Bytes, value: &Bytes) {
        if !self.store.identical(unknown, value) {
            let before = self.store.clone();
            if self.store.attempt(|store| store.unify(unknown, value)) && !self.signable() {
                self.store = before;
            }
        }
    }

    fn signable(&self) -> bool {
        self.store.signatures.iter().all(|signature| {
            let is_voucher = || {
                let (key, digest) = (
                    self.store.known(&signature.key),
                    signature.message.as_ref().and_then(|message| self.store.known(message)),
                );
                let mut vouchers = self.party.iter().flat_map(|party| &party.vouchers);
                vouchers.any(|voucher| key.as_ref() == Some(&voucher.key) && digest.as_deref() == Some(&voucher.digest))
            };
            self.can_sign(&signature.key)
                || is_voucher()
                || signature.message.is_some() && self.is_sponsor(&signature.key)
                || self.store.known(&signature.key).is_some_and(|key| self.is_outsider(&key))
        })
    }

    fn is_outsider(&self, key: &[u8]) -> bool {
        self.deployment.keys.holder(key).is_some_and(|holder| &*holder.role == OUTSIDER)
    }

    fn make_keys(&mut self) -> Solved {
        // The engine aborts on a malformed key or signature, even where nothing depends on the result.
        let mut invalid = self.store.invalid();
        invalid.extend(
            self.frames
                .iter()
                .flat_map(|frame| &frame.demands)
                .filter(|demand| self.store.is_free(&demand.signature))
                .cloned(),
        );
        let signing = self.store.signatures.iter().map(|signature| signature.key.clone());
        let keys: Vec<Bytes> =
            signing.chain(invalid.iter().map(|demand| demand.key.clone())).chain(self.keys.clone()).collect();
        for key in keys {
            let key = self.store.resolve(&key);
            let Some(first) = key.pieces().first() else { continue };
            if !self.store.is_free(&key) {
                // A script that looks at part of a key has been given part of a known one.
                let known = first
                    .constant()
                    .filter(|start| (8..32).contains(&start.len()))
                    .and_then(|start| self.deployment.keys.starting_with(start));
                known.iter().try_for_each(|known| self.store.unify(&key, &known.public(false)[..].into()))?;
                continue;
            }
            let role = match (self.party, &first.source) {
                (None, Source::Free(atom)) => self.role_of(*atom, first.at),
                _ => STRANGER.to_owned(),
            };
            self.store.unify(&key, &self.deployment.keys.of(&role).public(key.known_len() == 33)[..].into())?;
        }
        for demand in invalid.iter().filter(|demand| self.store.is_free(&demand.signature)).cloned().collect::<Vec<_>>()
        {
            let key = self.deployment.keys.of(OUTSIDER).public(demand.ecdsa)[..].into();
            let wrong = Demand {
                signature: demand.signature.clone(),
                key,
                message: demand.message.clone(),
                ecdsa: demand.ecdsa,
            };
            if self.store.signature_in(&demand.signature).is_none() {
                self.store.assume(&Condition::Signed(Rc::new(wrong)), true)?;
            }
        }
        Ok(())
    }

    /// The role of the key that fills an atom from offset `at`. A parameter's key goes by the parameter's name.
    pub(super) fn role_of(&self, atom: usize, at: usize) -> String {
        let named = &self.store.atoms[atom];
        let place = if at == 0 { String::new() } else { format!("[{}]", at / 32) };
        match named.stiffness {
            Stiffness::Parameter => format!("{}{place}", named.name),
            _ => format!("{}{place}@{}{}.{atom}", named.name, self.salt, self.past.steps.len()),
        }
    }

    /// Makes the transaction as early as it can be.
    fn tidy(&mut self, frame: &Frame) {
        let locks = frame
            .inputs
            .iter()
            .filter_map(|input| if let Sequence::Lock(lock) = &input.sequence { Some(lock) } else { None });
        for number in [&frame.daa, &frame.time].into_iter().chain(&frame.lock_time).chain(locks) {
            self.store.ints.minimise(number);
        }
    }

    /// Gives each transaction a fee that is relayed, and a spare output that is either minable or absent, where it can.
    pub fn make_relayable(&mut self) {
        for frame in self.frames.clone() {
            let (relay, ints) = (self.relay_fee(&frame), &mut self.store.ints);
            ints.attempt(|ints| ints.at_least(frame.fee(), relay));
            for spare in frame.outputs.iter().filter(|made| made.optional) {
                let (value, floor) = (&spare.coin.value, Self::floor(spare, frame.outputs.len()));
                if !ints.attempt(|ints| ints.at_least(value, floor)) {
                    ints.attempt(|ints| ints.equal(value, 0));
                }
            }
        }
    }

    /// A fee that is enough for relay.
    fn relay_fee(&self, frame: &Frame) -> usize {
        let size: usize = frame
            .inputs
            .iter()
            .map(|input| match &input.coin.lock {
                Lock::Program { program, .. } => self.deployment.programs[*program].code.len() + 2_500,
                _ => 1_000,
            })
            .sum();
        250 * size
    }

    /// Pays a fee that is relayed, and leaves the rest where an honest wallet or an attacker would.
    fn balance(&mut self, frame: &Frame) {
        // Whoever brings a signed message takes what it grants him.
        let (relay, honest) = (self.relay_fee(frame), self.party.is_none() && !frame.vouched);
        let (fee, ints) = (frame.fee(), &mut self.store.ints);
        if !ints.attempt(|ints| ints.at_least(&fee, relay)) {
            ints.maximise(&fee);
        }
        for spare in frame.outputs.iter().filter(|made| made.optional) {
            let (value, floor) = (&spare.coin.value, Self::floor(spare, frame.outputs.len()));
            let unneeded =
                |ints: &mut Ints| ints.equal(value, 0).and_then(|()| ints.at_most(&fee, relay + floor as usize));
            let settled = honest && ints.attempt(unneeded) || ints.attempt(|ints| ints.at_least(value, floor));
            if !settled {
                ints.attempt(|ints| ints.equal(value, 0));
            }
        }
        ints.minimise(&fee);
        let taken: Lin =
            frame.outputs.iter().filter(|made| made.payee == Payee::Spender).map(|made| &made.coin.value).sum();
        if self.party.is_none() && frame.vouched {
            ints.maximise(&taken);
        } else if honest {
            // An output whose value is open gets a plain amount, and the successors share the rest.
            let open = frame.outputs.iter().filter(|made| made.payee != Payee::Successor && !made.optional);
            for made in open.filter(|_| frame.successors().next().is_some()) {
                ints.attempt(|ints| ints.equal(&made.coin.value, 100_000_000));
            }
            ints.minimise(&taken);
            let (total, count) =
                (ints.value(&frame.successors().map(|coin| &coin.value).sum()), frame.successors().count());
            for coin in frame.successors().skip(1) {
                ints.attempt(|ints| ints.equal(&coin.value, total / count as i128));
            }
        }
    }
}
