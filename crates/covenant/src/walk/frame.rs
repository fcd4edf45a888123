//! One transaction in the making. Its inputs are fixed from the start; its outputs take shape as scripts look at them.

use std::rc::Rc;
use std::sync::Arc;

use super::{Coin, Gate, Lock, MOST_OUTPUTS, Made, Member, Seen, Walk, Wish};
use crate::chain::STRANGER;
use crate::contract::{Count, Program, Role};
use crate::solve::{Bytes, Condition, Demand, Lin, Piece, Relation, Solved, Source, Stiffness, WIDE, possible};

const ONE_KAS: i128 = 100_000_000;
/// The most outputs of one covenant id that are told apart by authorising input.
const MOST_SHARED: usize = 4;

/// A program, one of its entrypoints, and the arguments.
type Call<'a> = (&'a Program, usize, Rc<[Bytes]>);

#[derive(Clone)]
pub struct Input {
    pub coin: Rc<Coin>,
    pub entry: Option<usize>,
    pub arguments: Option<Rc<[Bytes]>>,
    pub sequence: Sequence,
    /// Its signature script, once a script has read it.
    pub script: Option<Bytes>,
    /// Another input has read it.
    pub inspected: bool,
}

#[derive(Clone)]
pub enum Sequence {
    Unread,
    Final,
    /// Not final, with this relative lock.
    Lock(Lin),
    /// This whole number, which is not final and locks nothing: its lock is turned off, or its low half is zero.
    Idle(Lin),
}

/// An output that some script has looked at. Its index may still be open.
#[derive(Clone)]
pub struct Seat {
    pub index: Lin,
    pub value: Lin,
    pub script: Bytes,
    /// A bit for each input whose script has read its value or its script.
    pub readers: u32,
}

/// The inputs that carry one covenant id, and the outputs that continue it.
#[derive(Clone)]
pub struct Group {
    pub id: Bytes,
    pub inputs: Vec<usize>,
    /// `None` until a script asks.
    pub count: Option<Lin>,
    pub indices: Vec<Lin>,
    /// The input that authorises each output, once it matters.
    pub authorisers: Option<Vec<usize>>,
}

#[derive(Clone)]
pub struct Frame {
    pub inputs: Vec<Input>,
    pub focus: usize,
    pub seats: Vec<Seat>,
    pub output_count: Lin,
    pub output_count_read: bool,
    pub groups: Vec<Group>,
    /// Outputs that continue no covenant id, and whether each starts one.
    pub unbound: Vec<(Lin, bool)>,
    pub lock_time: Option<Lin>,
    pub version: Option<Lin>,
    pub payload: Option<Bytes>,
    pub daa: Lin,
    pub time: Lin,
    /// The checks that ran, in order.
    pub seen: Vec<Seen>,
    /// The arms that the input in focus took, by source line and sorted, so that the rounds of a loop count once.
    pub branches: Vec<(usize, bool)>,
    /// The keys that sign it.
    pub signers: Vec<Bytes>,
    /// Every signature that is checked, whether or not the result counts.
    pub demands: Vec<Rc<Demand>>,
    pub gates: Vec<Gate>,
    /// The hashes that its scripts compute.
    pub hashes: Vec<Bytes>,
    /// The party's vouchers that it shows.
    pub vouchers: Vec<usize>,
    /// A script checks a signed message.
    pub vouched: bool,
    /// Filled in when it is closed.
    pub outputs: Vec<Made>,
    /// Each of its outputs can be large enough to be mined.
    pub minable: bool,
    /// Its lock time is void, since every sequence is final.
    pub void_lock: bool,
}

impl Frame {
    pub fn entry(&self) -> usize {
        self.inputs[self.focus].entry.unwrap_or_default()
    }

    /// The entrypoint by which each instance is spent.
    pub fn entries(&self) -> impl Iterator<Item = usize> {
        self.inputs.iter().filter(|input| input.coin.state().is_some()).filter_map(|input| input.entry)
    }

    pub fn successors(&self) -> impl Iterator<Item = &Rc<Coin>> {
        self.outputs.iter().map(|made| &made.coin).filter(|coin| coin.state().is_some())
    }

    /// How many instances it spends that no spender made for himself.
    pub fn instances(&self) -> usize {
        self.inputs.iter().filter(|input| !input.coin.own && input.coin.state().is_some()).count()
    }

    pub fn spends(&self, coin: &Coin) -> bool {
        self.inputs.iter().any(|input| input.coin.origin == coin.origin)
    }

    pub fn reads_outputs(&self) -> bool {
        self.seats.iter().any(|seat| seat.readers != 0)
    }

    /// Whether two of the contract's own coins have counted one output.
    pub fn shares_an_output(&self) -> bool {
        let genuine =
            self.inputs.iter().enumerate().filter(|(_, input)| !input.coin.own).fold(0, |bits, (at, _)| bits | 1 << at);
        self.seats.iter().any(|seat| (seat.readers & genuine).count_ones() > 1)
    }

    /// The entrypoint and the arms taken, which tell one path from another.
    pub fn route(&self) -> (usize, Vec<(usize, bool)>) {
        (self.entry(), self.branches.clone())
    }

    /// Whether two calls take one route, from as many instances to as many.
    pub fn is_like(&self, other: &Self) -> bool {
        let shape = |frame: &Self| (frame.entry(), frame.void_lock, frame.instances(), frame.successors().count());
        self.branches == other.branches && shape(self) == shape(other)
    }

    /// Whether a key that stands in the program's code, and so is the same for every instance, signs it.
    pub fn is_signed_in_code(&self, program: &Program) -> bool {
        let in_code = |piece: &Piece| matches!(&piece.source, Source::Constant(bytes) if Arc::ptr_eq(bytes, &program.code) && piece.at >= program.state.end);
        self.signers.iter().flat_map(|key| key.pieces()).any(in_code)
    }

    pub fn fee(&self) -> Lin {
        self.inputs.iter().map(|input| &input.coin.value).sum::<Lin>()
            - self.outputs.iter().map(|made| &made.coin.value).sum::<Lin>()
    }
}

impl<'a> Walk<'a> {
    pub(super) fn begin(&mut self, members: &[Member], focus: usize) {
        let mut groups: Vec<Group> = Vec::new();
        let mut inputs = Vec::new();
        for (index, member) in members.iter().enumerate() {
            let coin = self.supply(&member.supply);
            if let Some(id) = &coin.id {
                match groups.iter_mut().find(|group| self.store.identical(&group.id, id)) {
                    Some(group) => group.inputs.push(index),
                    None => groups.push(Group {
                        id: id.clone(),
                        inputs: vec![index],
                        count: None,
                        indices: vec![],
                        authorisers: None,
                    }),
                }
            }
            inputs.push(Input {
                coin,
                entry: member.entry,
                arguments: None,
                sequence: Sequence::Unread,
                script: None,
                inspected: false,
            });
        }
        for (index, group) in groups.iter().enumerate() {
            for other in groups[..index].iter().map(|other| &other.id).chain([&self.no_id()]) {
                self.store.separate(&group.id, other).expect("the groups were told apart");
            }
        }
        self.waiting = (0..members.len()).rev().filter(|&index| index != focus).chain([focus]).collect();
        self.frames.push(Rc::new(Frame {
            inputs,
            focus,
            seats: Vec::new(),
            output_count: self.store.ints.fresh(0, MOST_OUTPUTS, 1, Stiffness::Transaction),
            output_count_read: false,
            groups,
            unbound: Vec::new(),
            lock_time: None,
            version: None,
            payload: None,
            daa: self.daa.clone(),
            time: self.time.clone(),
            seen: Vec::new(),
            branches: Vec::new(),
            signers: Vec::new(),
            demands: Vec::new(),
            gates: Vec::new(),
            hashes: Vec::new(),
            vouchers: Vec::new(),
            vouched: false,
            outputs: Vec::new(),
            minable: true,
            void_lock: false,
        }));
    }

    pub(super) fn no_id(&self) -> Bytes {
        Bytes::shared(&self.deployment.no_id, 0..32)
    }

    /// Chooses an input's entrypoint and gives it unknown arguments. `None` for a plain coin.
    pub(super) fn call(&mut self, input: usize) -> Solved<Option<Call<'a>>> {
        let current = self.frame().inputs[input].clone();
        let Lock::Program { program, state } = &current.coin.lock else { return Ok(None) };
        let program = &*self.deployment.programs[*program];
        if let (Some(entry), Some(arguments)) = (current.entry, current.arguments) {
            return Ok(Some((program, entry, arguments)));
        }
        let entry = current.entry.unwrap_or_else(|| self.store.choose(program.entries.len()));
        possible(program.role != Role::Subject || !self.is_locked_out(entry, state))?;
        let called = &program.entries[entry];
        let mut arguments = Vec::new();
        for slot in &called.arguments {
            let mirrored = slot.mirrors.and_then(|field| state.get(field));
            // A next state's numbers follow from the other arguments, not the other way round.
            let follows = slot.mirrors.is_some() && slot.element.is_number() && slot.count == Count::One;
            let stiffness = if follows { Stiffness::Transaction } else { Stiffness::Argument };
            let unknown = self.unknown(&format!("{}.{}", called.name, slot.name), slot, stiffness, mirrored);
            match (mirrored, self.plain_number(&unknown)) {
                (Some(mirrored), _) if slot.count == Count::One => {
                    self.prefer(slot, &unknown, mirrored, Stiffness::Derived)
                }
                (Some(mirrored), _) if !slot.element.is_number() => {
                    self.wish(Stiffness::Derived, Wish::Each(unknown.clone(), mirrored.clone()))
                }
                (None, Some(number)) => self.wish(Stiffness::Argument, Wish::Number(number, self.hint(slot).into())),
                (None, None) if self.party.is_some() && slot.width() == Some(32) => {
                    let own = self.deployment.keys.of(STRANGER).public(false);
                    self.wish(Stiffness::Derived, Wish::Bytes(unknown.clone(), own[..].into()));
                }
                _ => {}
            }
            arguments.push(unknown);
        }
        let arguments: Rc<[Bytes]> = arguments.into();
        let current = &mut self.frame_mut().inputs[input];
        (current.entry, current.arguments) = (Some(entry), Some(arguments.clone()));
        Ok(Some((program, entry, arguments)))
    }

    pub(super) fn input_at(&mut self, index: &Lin) -> Solved<usize> {
        let count = self.frame().inputs.len();
        self.need_within(index, count.into())?;
        self.store.enumerate(index, count).map(|index| index as usize)
    }

    pub(super) fn need_within(&mut self, index: &Lin, count: Lin) -> Solved {
        self.need(Condition::compare(index, Relation::AtLeast, 0))?;
        self.need(Condition::compare(index, Relation::Less, count))
    }

    /// The seat of the output at `index`: a new one, or one that was looked at under another name.
    pub(super) fn seat_at(&mut self, index: &Lin) -> Solved<usize> {
        self.need_within(index, self.frame().output_count.clone())?;
        let frame = self.frames[self.frames.len() - 1].clone();
        let gaps: Vec<Option<i128>> =
            frame.seats.iter().map(|seat| self.store.ints.constant(&(&seat.index - index))).collect();
        if let Some(same) = gaps.iter().position(|gap| *gap == Some(0)) {
            return Ok(same);
        }
        let open: Vec<usize> = (0..gaps.len()).filter(|&seat| gaps[seat].is_none()).collect();
        if let Some(alias) = self.store.choose(open.len() + 1).checked_sub(1) {
            return self.store.ints.equal(index, &frame.seats[open[alias]].index).map(|()| open[alias]);
        }
        open.iter().try_for_each(|&seat| self.store.ints.unequal(index, &frame.seats[seat].index))?;
        drop(frame);
        let seat = self.new_seat(index.clone());
        self.frame_mut().seats.push(seat);
        Ok(gaps.len())
    }

    pub(super) fn new_seat(&mut self, index: Lin) -> Seat {
        let value = self.store.ints.fresh(0, WIDE, ONE_KAS, Stiffness::Transaction);
        let len = self.store.ints.fresh(2, 10_002, 36, Stiffness::Transaction);
        Seat { index, value, script: self.store.atom("payee", len, Stiffness::Transaction), readers: 0 }
    }

    /// The group whose covenant id is `id`.
    pub(super) fn group_with(&mut self, id: &Bytes) -> Solved<Option<usize>> {
        for group in 0..self.frame().groups.len() {
            if self.store.decide(&Condition::Same(id.clone(), self.frame().groups[group].id.clone()))? {
                return Ok(Some(group));
            }
        }
        Ok(None)
    }

    pub(super) fn group_of(&self, input: usize) -> Option<usize> {
        self.frame().groups.iter().position(|group| group.inputs.contains(&input))
    }

    pub(super) fn bound_count(&mut self, group: usize) -> Solved<Lin> {
        if let Some(count) = &self.frame().groups[group].count {
            return Ok(count.clone());
        }
        let count = self.store.ints.fresh(0, MOST_OUTPUTS / 2, 1, Stiffness::Transaction);
        self.frame_mut().groups[group].count = Some(count.clone());
        let all = self.frame().groups.iter().filter_map(|group| group.count.as_ref()).sum::<Lin>();
        let output_count = self.frame().output_count.clone();
        self.store.ints.at_most(all, output_count).map(|()| count)
    }

    /// The index of the `nth` output that continues the group, which the caller has kept below their count.
    pub(super) fn bound_index(&mut self, group: usize, nth: usize) -> Solved<Lin> {
        while self.frame().groups[group].indices.len() <= nth {
            let frame = self.frames[self.frames.len() - 1].clone();
            let (own, ints) = (&frame.groups[group].indices, &mut self.store.ints);
            let index = ints.fresh(own.len() as i128, MOST_OUTPUTS, 0, Stiffness::Transaction);
            own.last().iter().try_for_each(|&last| ints.at_least(&index, last + 1))?;
            ints.at_most(&index + 1, &frame.output_count)?;
            let others = frame
                .groups
                .iter()
                .enumerate()
                .filter(|(other, _)| *other != group)
                .flat_map(|(_, other)| &other.indices);
            others
                .chain(frame.unbound.iter().map(|(index, _)| index))
                .try_for_each(|other| ints.unequal(&index, other))?;
            drop(frame);
            self.frame_mut().groups[group].indices.push(index);
        }
        Ok(self.frame().groups[group].indices[nth].clone())
    }

    /// Fixes how many outputs continue the group, and gives their indices.
    pub(super) fn bound_indices(&mut self, group: usize) -> Solved<Vec<Lin>> {
        let count = self.bound_count(group)?;
        let mut indices = Vec::new();
        while self.store.decide_at_least(&(&count - (indices.len() + 1)))? {
            if indices.len() == MOST_SHARED && self.store.ints.constant(&count).is_none() {
                self.store.ints.pin(&count)?;
            }
            indices.push(self.bound_index(group, indices.len())?);
        }
        Ok(indices)
    }

    /// Which of the group's outputs `input` authorises, when the group has several inputs.
    pub(super) fn authorised_by(&mut self, group: usize, input: usize) -> Solved<Vec<Lin>> {
        let indices = self.bound_indices(group)?;
        let Group { inputs, authorisers, .. } = self.frame().groups[group].clone();
        let mut choose = |nth| inputs[if nth < MOST_SHARED { self.store.choose(inputs.len()) } else { 0 }];
        let authorisers = authorisers.unwrap_or_else(|| (0..indices.len()).map(&mut choose).collect());
        let own =
            indices.into_iter().zip(&authorisers).filter(|(_, by)| **by == input).map(|(index, _)| index).collect();
        self.frame_mut().groups[group].authorisers = Some(authorisers);
        Ok(own)
    }

    pub(super) fn lock_time(&mut self) -> Lin {
        let lock_time =
            self.frame().lock_time.clone().unwrap_or_else(|| self.store.ints.fresh(0, WIDE, 0, Stiffness::Transaction));
        self.frame_mut().lock_time.insert(lock_time).clone()
    }

    /// The relative lock of an input, which makes its sequence other than final.
    pub(super) fn relative_lock(&mut self, input: usize) -> Option<Lin> {
        match &self.frame().inputs[input].sequence {
            Sequence::Final | Sequence::Idle(_) => None,
            Sequence::Lock(lock) => Some(lock.clone()),
            Sequence::Unread => {
                let lock = self.store.ints.fresh(0, u32::MAX.into(), 0, Stiffness::Transaction);
                self.frame_mut().inputs[input].sequence = Sequence::Lock(lock.clone());
                Some(lock)
            }
        }
    }
}
