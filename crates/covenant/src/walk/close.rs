//! Completes a transaction around what its scripts have fixed, and says where its value goes.

use std::rc::Rc;

use kaspa_txscript::LOCK_TIME_THRESHOLD;

use super::coin::{pay_to_hash, pay_to_key};
use super::frame::{Seat, Sequence};
use super::{Coin, Frame, Lock, Walk};
use crate::chain::{Binding, Origin, SMALLEST_OUTPUT, STRANGER};
use crate::contract::{Count, Role, Slot};
use crate::deployment::PUPPET_PROGRAM;
use crate::solve::{Algorithm, Bytes, Late, Lin, Piece, Solved, Source, Stiffness};

/// Who an output belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Payee {
    /// It is an instance of the audited contract.
    Successor,
    /// The contract leaves the destination to the spender.
    Spender,
    /// The contract names the destination.
    Named,
    /// The spender bent the destination into something that nobody can spend.
    Nobody,
}

#[derive(Clone)]
pub struct Made {
    pub coin: Rc<Coin>,
    pub payee: Payee,
    pub binding: Option<Binding>,
    /// No script can tell whether it is there, so it is left out if it would hold nothing.
    pub optional: bool,
}

/// Where the value of the contract's coins went.
#[derive(Clone, Default)]
pub struct Flows {
    /// What left the contract, net of what was paid in.
    pub released: Lin,
    /// The part of that which reached no named payee.
    pub leaked: Lin,
    /// What the spender ends with, net of what he put in.
    pub pocketed: Lin,
}

impl Flows {
    pub fn of<'f>(frames: impl IntoIterator<Item = &'f Rc<Frame>>) -> Self {
        let mut flows = Self::default();
        for frame in frames {
            for coin in frame.inputs.iter().map(|input| &input.coin) {
                match coin.own {
                    true => flows.pocketed.add_multiple(&coin.value, -1),
                    false => flows.released.add_multiple(&coin.value, 1),
                }
            }
            for Made { coin, payee, .. } in &frame.outputs {
                match payee {
                    Payee::Successor => flows.released.add_multiple(&coin.value, -1),
                    Payee::Named => flows.leaked.add_multiple(&coin.value, -1),
                    Payee::Spender => flows.pocketed.add_multiple(&coin.value, 1),
                    Payee::Nobody => {}
                }
            }
        }
        flows.leaked.add_multiple(&flows.released, 1);
        flows
    }
}

impl Walk<'_> {
    pub fn close(&mut self) -> Solved {
        self.store.place_reads()?;
        let mut seats = self.place_seats()?;
        let optional = !self.frame().output_count_read;
        seats.extend(optional.then(|| self.new_seat(seats.len().into())));
        for (index, seat) in seats.iter().enumerate() {
            let made = self.make(index, seat, optional && index + 1 == seats.len())?;
            self.frame_mut().outputs.push(made);
        }
        let fee = self.frame().fee();
        self.store.ints.at_least(fee, 0)?;
        self.hold_to_storage_mass();
        self.hold_to_clock()
    }

    /// Fixes the number of outputs and each one's place, as few as will do.
    fn place_seats(&mut self) -> Solved<Vec<Seat>> {
        let counterfeit = self.counterfeit;
        for group in 0..self.frame().groups.len() {
            if counterfeit || self.frame().groups[group].count.is_some() {
                let (count, asked) = (self.bound_count(group)?, self.frame().groups[group].indices.len());
                if counterfeit && group == 0 {
                    self.store.ints.at_least(&count, asked + 1)?;
                }
                let count = self.store.ints.minimise(&count) as usize;
                (0..count).try_for_each(|nth| self.bound_index(group, nth).map(drop))?;
            }
        }
        let frame = self.frames[self.frames.len() - 1].clone();
        let bound: Vec<&Lin> = frame.groups.iter().flat_map(|group| &group.indices).collect();
        // A binding that no script follows goes to an instance if it can, and otherwise to an output of its own.
        for &index in &bound {
            let mut instances =
                frame.seats.iter().filter(|seat| !counterfeit && self.hashed_script(&seat.script).is_some());
            let instances: Vec<&Seat> = instances.by_ref().collect();
            let ints = &mut self.store.ints;
            if !instances.iter().any(|seat| ints.attempt(|ints| ints.equal(index, &seat.index))) {
                ints.attempt(|ints| frame.seats.iter().try_for_each(|seat| ints.unequal(index, &seat.index)));
            }
        }
        let spare = frame.output_count_read && self.party.is_some() && self.store.choose(2) == 1;
        let ints = &mut self.store.ints;
        ints.attempt(|ints| ints.at_least(&frame.output_count, i32::from(frame.output_count_read)));
        if spare {
            let least = -ints.greatest(&-&frame.output_count);
            ints.at_least(&frame.output_count, least + 1)?;
        }
        let count = ints.minimise(&frame.output_count) as usize;
        bound
            .into_iter()
            .chain(frame.unbound.iter().map(|(index, _)| index))
            .try_for_each(|index| ints.pin(index).map(drop))?;
        let places = frame.seats.iter().map(|seat| ints.pin(&seat.index)).collect::<Solved<Vec<_>>>()?;
        let seats = (0..count).map(|index| match places.iter().position(|&place| place == index as i128) {
            Some(seat) => frame.seats[seat].clone(),
            None => self.new_seat(index.into()),
        });
        Ok(seats.collect())
    }

    fn make(&mut self, index: usize, seat: &Seat, optional: bool) -> Solved<Made> {
        let frame = self.frames[self.frames.len() - 1].clone();
        let is_here = |other: &Lin| self.store.ints.value(other) == index as i128;
        let continued = frame.groups.iter().find_map(|group| {
            let nth = group.indices.iter().position(is_here)?;
            Some(Binding::Continues(group.authorisers.as_ref().map_or(group.inputs[0], |authorisers| authorisers[nth])))
        });
        let unbound = frame.unbound.iter().find(|(other, _)| is_here(other)).map(|(_, starts)| *starts);
        if self.counterfeit && continued.is_some() && self.store.is_free(&seat.script) {
            let state = self.open_state(0);
            self.store.unify(&seat.script, &self.script_public_key(&Lock::Program { program: 0, state }))?;
        }
        let (lock, payee) = self.classify(&seat.script)?;
        // Where no script cares, a successor keeps the covenant id, as a wallet would make it.
        let heir = frame.groups.iter().find(|group| group.count.is_none() && group.inputs.contains(&frame.focus));
        let is_old_version = frame.version.as_ref().is_some_and(|version| self.store.ints.value(version) == 0);
        // A binding makes an output heavier, so an attacker leaves it off a remnant where nothing ever reads it.
        let others: Lin = frame.seats.iter().filter(|other| other.index != seat.index).map(|other| &other.value).sum();
        let room = frame.inputs.iter().map(|input| &input.coin.value).sum::<Lin>() - others;
        let remnant = || !self.store.ints.allows(|ints| ints.at_least(&room, SMALLEST_OUTPUT * 16));
        let sheds = self.party.is_some()
            && payee == Payee::Successor
            && !self.deployment.subject().knows_covenants()
            && remnant();
        let inherited = heir.filter(|_| payee == Payee::Successor && unbound.is_none() && !is_old_version && !sheds);
        let binding = continued
            .or(inherited.map(|_| Binding::Continues(frame.focus)))
            .or((unbound == Some(true)).then_some(Binding::Starts));
        let step = self.past.steps.len() + self.frames.len() - 1;
        let id = binding.and_then(|binding| match binding {
            Binding::Continues(input) => frame.inputs[input].coin.id.clone(),
            Binding::Starts => Some(Bytes::whole(Source::Late(Late::NewCovenantId { step, output: index }), 32)),
        });
        let coin = Coin {
            origin: Origin::Output { step, index },
            lock,
            value: seat.value.clone(),
            id,
            daa: frame.daa.clone(),
            own: false,
        };
        Ok(Made { coin: Rc::new(coin), payee, binding, optional })
    }

    fn open_state(&mut self, program: usize) -> Rc<[Bytes]> {
        let program = &self.deployment.programs[program];
        let fields = program.fields.iter().zip(&program.field_data);
        fields.map(|(slot, data)| self.store.atom(&slot.name[..], data.len(), Stiffness::Derived)).collect()
    }

    /// What a pay-to-script-hash output hashes, if a script has built it.
    fn hashed_script(&self, script: &Bytes) -> Option<Bytes> {
        let script = self.store.resolve(script);
        let hash = script.pieces().iter().find_map(|piece| match &piece.source {
            Source::Hash(hash) if hash.algorithm == Algorithm::Blake2b && piece.len == 32 => Some(hash.clone()),
            _ => None,
        })?;
        let plain = pay_to_hash(&Bytes::whole(Source::Hash(hash.clone()), 32));
        (hash.key.pieces().is_empty() && self.store.identical(&script, &plain)).then(|| self.store.resolve(&hash.data))
    }

    /// The program and state that `script` pays to.
    pub(super) fn instance(&mut self, script: &Bytes) -> Option<(usize, Rc<[Bytes]>)> {
        let hashed =
            self.hashed_script(script).filter(|hashed| hashed.pieces().last().and_then(Piece::constant).is_some())?;
        let deployment = self.deployment;
        let mut programs = deployment.programs.iter().enumerate().filter(|(_, program)| program.role != Role::Decoy);
        programs.find_map(|(index, program)| {
            let len = self.store.len(&hashed);
            if !self.store.ints.attempt(|ints| ints.equal(len, program.code.len())) {
                return None;
            }
            let whole = self.store.resolve(&hashed);
            let state: Rc<[Bytes]> = program.field_data.iter().map(|data| whole.slice(data.start, data.end)).collect();
            let expected = self.redeem_script(index, &state);
            (!whole.is_open() && self.store.attempt(|store| store.unify(&whole, &expected))).then_some((index, state))
        })
    }

    /// The number in one field of a state.
    pub fn field_number(&mut self, slot: &Slot, value: &Bytes) -> Option<Lin> {
        let mut number = self.plain_number(value);
        if number.is_none() && slot.count == Count::One && slot.element.is_number() {
            self.store.attempt(|store| store.number(value).map(|found| number = Some(found)));
        }
        number.filter(|_| slot.element.is_number())
    }

    fn classify(&mut self, script: &Bytes) -> Solved<(Lock, Payee)> {
        let code = &self.deployment.subject().code;
        let own_code = |piece: &Piece| matches!(&piece.source, Source::Constant(bytes) if std::sync::Arc::ptr_eq(bytes, code) && piece.len > 64);
        let hashed = self.hashed_script(script);
        // A cast checks no length, so an argument of the wrong width can shift the whole successor.
        if let Some(hashed) = hashed.as_ref().filter(|hashed| hashed.is_open() && self.party.is_some())
            && self.store.choose(2) == 1
        {
            self.store.ints.unequal(self.store.len(hashed), code.len())?;
            self.store.close(hashed)?;
        }
        if let Some((program, state)) = self.instance(script) {
            return Ok((Lock::Program { program, state }, if program == 0 { Payee::Successor } else { Payee::Named }));
        }
        let Some(_) = self.party else {
            let name = match self.store.resolve(script).pieces().first().map(|piece| &piece.source) {
                Some(Source::Free(atom) | Source::Rest(atom)) => self.store.atoms[*atom].name.clone(),
                _ => "payee".into(),
            };
            let (chosen, key) = (self.chosen_by_spender(script), self.store.atom(name, 32, Stiffness::Derived));
            let pays_key = self.store.attempt(|store| store.unify(script, &pay_to_key(&key)));
            self.keys.extend(pays_key.then(|| key.clone()));
            let lock = if pays_key { Lock::Key(key) } else { Lock::Script(script.clone()) };
            return Ok((lock, if chosen && hashed.is_none() { Payee::Spender } else { Payee::Named }));
        };
        let stranger = Lock::Key(self.deployment.keys.of(STRANGER).public(false)[..].into());
        for lock in [stranger, Lock::Program { program: PUPPET_PROGRAM, state: Rc::default() }] {
            let own = self.script_public_key(&lock);
            if self.store.attempt(|store| store.unify(script, &own)) {
                return Ok((lock, Payee::Spender));
            }
        }
        // Another contract's state may be the spender's to choose, but not its code.
        let bent = match &hashed {
            Some(hashed) => {
                hashed.pieces().iter().any(own_code)
                    || hashed.pieces().last().is_some_and(|last| last.constant().is_none())
                        && self.chosen_by_spender(script)
            }
            None => self.chosen_by_spender(script),
        };
        Ok((Lock::Script(script.clone()), if bent { Payee::Nobody } else { Payee::Named }))
    }

    fn chosen_by_spender(&self, bytes: &Bytes) -> bool {
        self.store.mentions(bytes, &mut |piece| {
            matches!(piece.source, Source::Free(atom) | Source::Rest(atom) if self.store.atoms[atom].stiffness <= Stiffness::Argument)
        })
    }

    /// The least value that keeps this output within its share of a block's storage mass.
    pub(super) fn floor(made: &Made, outputs: usize) -> i128 {
        SMALLEST_OUTPUT * if made.binding.is_some() { 4 } else { 1 } * outputs as i128
    }

    /// Keeps outputs large enough to be mined, where the scripts allow it.
    fn hold_to_storage_mass(&mut self) {
        let frame = self.frames[self.frames.len() - 1].clone();
        let outputs = frame.outputs.iter().filter(|made| !made.optional);
        let count = outputs.clone().count();
        for made in outputs {
            let floors = [Self::floor(made, count + 1), Self::floor(made, 1) * 21 / 20, 1];
            let met = floors
                .into_iter()
                .find(|&floor| self.store.ints.attempt(|ints| ints.at_least(&made.coin.value, floor)));
            self.frame_mut().minable &= met > Some(1);
        }
    }

    fn hold_to_clock(&mut self) -> Solved {
        let frame = self.frames[self.frames.len() - 1].clone();
        for input in &frame.inputs {
            let lock = if let Sequence::Lock(lock) = &input.sequence { lock.clone() } else { 0.into() };
            self.store.ints.at_least(&frame.daa, lock + &input.coin.daa)?;
        }
        let Some(lock_time) = &frame.lock_time else { return Ok(()) };
        let all_final = frame.inputs.iter().all(|input| matches!(input.sequence, Sequence::Final));
        let may_be_final =
            frame.inputs.iter().all(|input| matches!(input.sequence, Sequence::Unread | Sequence::Final));
        let void = may_be_final && (all_final || (self.party.is_some() && self.store.choose(2) == 1));
        if void {
            drop(frame);
            self.frame_mut().void_lock = true;
            return Ok(());
        }
        // Where the script compares the lock time with nothing that tells its kind, it is a DAA score.
        let is_date = !self.store.ints.attempt(|ints| ints.at_most(lock_time + 1, LOCK_TIME_THRESHOLD));
        self.store.ints.at_most(lock_time + 1, if is_date { &frame.time } else { &frame.daa })
    }
}
