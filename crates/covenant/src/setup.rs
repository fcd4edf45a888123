//! The sets of inputs from which a single call is tried.

use crate::contract::Role;
use crate::deployment::{Deployment, FIRST_FOREIGN_PROGRAM, LOOK_ALIKE_PROGRAM, PUPPET_PROGRAM};
use crate::solve::{Effort, Flow};
use crate::walk::{Id, Member, Start, Supply, Walk};

/// The most plain coins that are put beside an instance.
pub const MOST_WALLETS: usize = 8;
/// The most instances of one covenant id in a transaction.
pub const MOST_KIN: usize = 5;
/// How many of a search's proposals for one set of inputs the engine may turn down.
const PROPOSALS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Companion {
    Wallet,
    Program(usize, Id),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setup {
    pub entry: usize,
    pub start: Start,
    pub id: Id,
    pub companions: Vec<Companion>,
    /// How many of the companions come before the instance that is called.
    pub focus: usize,
    /// The entrypoint by which other instances are spent. `None` tries each.
    pub partner: Option<usize>,
}

/// The other contracts, and the audited one, as an honest caller might put them beside a call.
fn honest_kinds(deployment: &Deployment) -> Vec<Companion> {
    let foreign = FIRST_FOREIGN_PROGRAM..deployment.programs.len();
    let foreign = foreign.flat_map(|program| [Id::Any, Id::Own].map(|id| Companion::Program(program, id)));
    let rest = [(0, Id::Other), (PUPPET_PROGRAM, Id::None), (PUPPET_PROGRAM, Id::Any)];
    let rest = rest.map(|(program, id)| Companion::Program(program, id));
    [Companion::Program(0, Id::Own)].into_iter().chain(foreign).chain(rest).collect()
}

impl Setup {
    /// Every set of inputs from which an honest call is sought, the plainest first.
    pub fn honest(deployment: &Deployment, entry: usize, start: Start) -> Vec<Self> {
        let mut lists = vec![vec![], vec![Companion::Wallet]];
        if deployment.subject().entries[entry].traits.reads_other_inputs {
            let kinds = honest_kinds(deployment);
            lists.extend(kinds.iter().map(|&kind| vec![kind]));
            lists.extend(kinds.iter().flat_map(|&kind| [vec![kind, kind], vec![kind, Companion::Wallet]]));
            let is_foreign = |kind: &&Companion| matches!(kind, Companion::Program(FIRST_FOREIGN_PROGRAM.., _));
            for &foreign in kinds.iter().filter(is_foreign) {
                let others = kinds.iter().filter(is_foreign).chain(&kinds[..1]).filter(|&&other| other != foreign);
                lists.extend(others.map(|&other| vec![foreign, other]));
            }
            lists.extend((3..MOST_KIN).map(|count| vec![kinds[0]; count]));
        }
        lists.extend((2..=MOST_WALLETS).map(|count| vec![Companion::Wallet; count]));
        let placed = lists.into_iter().flat_map(|companions| {
            let places = if companions.len() > 3 { 0..=0 } else { 0..=companions.len() };
            places.map(move |focus| Self {
                entry,
                start,
                id: Id::Own,
                companions: companions.clone(),
                focus,
                partner: None,
            })
        });
        placed.collect()
    }

    /// This setup, then those that differ from it by one input, then all the honest ones.
    pub fn variations(&self, deployment: &Deployment) -> Vec<Self> {
        let loose = Self { start: Start::Any, ..self.clone() };
        let mut kinds = vec![Companion::Wallet];
        if deployment.subject().entries[self.entry].traits.reads_other_inputs {
            kinds.extend(honest_kinds(deployment));
            kinds.extend(
                [(0, Id::None), (LOOK_ALIKE_PROGRAM, Id::None)].map(|(program, id)| Companion::Program(program, id)),
            );
        }
        let with = |companions: Vec<Companion>, focus: usize| Self {
            focus: focus.min(companions.len()),
            companions,
            ..loose.clone()
        };
        let mut all = vec![self.clone(), Self { start: self.start.max(Start::Funded), ..self.clone() }, loose.clone()];
        for &kind in &kinds {
            all.push(with([&self.companions[..], &[kind]].concat(), self.focus));
            all.push(with([&[kind], &self.companions[..]].concat(), self.focus + 1));
        }
        all.extend((0..=self.companions.len()).map(|focus| with(self.companions.clone(), focus)));
        for at in 0..self.companions.len() {
            let (before, after) = (&self.companions[..at], &self.companions[at + 1..]);
            all.push(with([before, after].concat(), self.focus));
            all.extend(kinds.iter().map(|&kind| with([before, &[kind], after].concat(), self.focus)));
            all.extend(kinds.iter().map(|&kind| with([before, &[kind], &self.companions[at..]].concat(), self.focus)));
        }
        all.extend([Id::None, Id::Other].map(|id| Self { id, ..loose.clone() }));
        all.extend(all.clone().into_iter().map(|setup| Self { partner: None, ..setup }));
        all.extend(Self::honest(deployment, self.entry, Start::Any));
        let mut distinct: Vec<Self> = Vec::new();
        all.into_iter().for_each(|setup| distinct.extend((!distinct.contains(&setup)).then_some(setup)));
        distinct
    }

    pub fn members(&self) -> Vec<Member> {
        let companions = self.companions.iter().map(|companion| match *companion {
            Companion::Wallet => Member::WALLET,
            Companion::Program(program, id) => {
                let start = if program == 0 { self.start } else { Start::Any };
                let own = program == PUPPET_PROGRAM || program == LOOK_ALIKE_PROGRAM;
                Member { supply: Supply::New { program, id, start, own }, entry: self.partner.filter(|_| program == 0) }
            }
        });
        let mut members: Vec<Member> = companions.collect();
        let supply = Supply::New { program: 0, id: self.id, start: self.start, own: false };
        members.insert(self.focus, Member { supply, entry: Some(self.entry) });
        members
    }
}

/// A stand-in accepts anything, so it may fill only a place where the contract asks for that other contract.
pub fn stand_ins_are_asked_for(walk: &Walk<'_>) -> bool {
    walk.frame().inputs.iter().all(|input| match input.coin.lock {
        crate::walk::Lock::Program { program, .. } => {
            walk.deployment.programs[program].role != Role::StandIn || input.inspected
        }
        _ => true,
    })
}

/// The first path, over `setups` in order, that `accept` makes something of. The walks that it gets are not closed.
pub fn search<'a, T>(
    walk: &Walk<'a>,
    setups: &[Setup],
    effort: &Effort,
    steps_each: u32,
    accept: &mut dyn FnMut(&Setup, Walk<'a>, &Effort) -> Proposal<T>,
) -> Option<T> {
    setups.iter().take_while(|_| !effort.spent()).find_map(|setup| {
        effort.share(steps_each, |effort| {
            let mut refuted = 0;
            let found = walk.clone().spend(&setup.members(), setup.focus, effort, &mut |walk| match accept(
                setup, walk, effort,
            ) {
                Proposal::Taken(found) => Flow::Break(Some(found)),
                Proposal::Refuted if refuted == PROPOSALS => {
                    effort.give_up();
                    Flow::Break(None)
                }
                proposal => {
                    refuted += usize::from(matches!(proposal, Proposal::Refuted));
                    Flow::Continue(())
                }
            });
            found.break_value().flatten()
        })
    })
}

pub enum Proposal<T> {
    Taken(T),
    /// The path could not be completed.
    Passed,
    /// The engine did not bear the solver out.
    Refuted,
}

/// Completes a path and lets `confirm` hold its plan against the engine.
pub fn propose<T>(
    walk: Walk<'_>,
    effort: &Effort,
    confirm: impl FnOnce(crate::walk::Realised) -> Option<T>,
) -> Proposal<T> {
    let finished =
        walk.each(effort, &Walk::close, &mut |walk| walk.finish(effort).map_or(Flow::Continue(()), Flow::Break));
    match finished.break_value().map(confirm) {
        Some(Some(found)) => Proposal::Taken(found),
        Some(None) => Proposal::Refuted,
        None => Proposal::Passed,
    }
}
