//! A walk between two transactions, with the instances that it can spend next.

use std::rc::Rc;

use super::{Coin, Flows, Id, Member, Start, Supply, Walk};
use crate::deployment::{FIRST_FOREIGN_PROGRAM, LOOK_ALIKE_PROGRAM, PUPPET_PROGRAM};
use crate::solve::{Effort, Flow};

/// How many of the other live instances are tried as companions.
const MOST_PARTNERS: usize = 2;
const MOST_DISTINCT: usize = 12;
const STEPS_EACH: u32 = 2_000;

#[derive(Clone)]
pub struct Position<'a> {
    pub walk: Walk<'a>,
    pub live: Vec<Rc<Coin>>,
    /// The clock stands still from here on.
    pub still: bool,
}

/// The other inputs of a call.
#[derive(Clone, Default)]
pub struct Company {
    pub others: Vec<Member>,
    /// How many of them come first.
    pub before: usize,
    /// Binds one output more to the covenant than the script asks for.
    pub counterfeit: bool,
}

impl Company {
    pub fn of(others: impl Into<Vec<Member>>) -> Self {
        Self { others: others.into(), ..Self::default() }
    }

    /// Alone, and with a coin to pay from.
    pub fn plain() -> [Self; 2] {
        [Self::default(), Self::of([Member::WALLET])]
    }

    pub fn in_every_order(others: Vec<Member>) -> impl Iterator<Item = Self> {
        (0..=others.len()).map(move |before| Self { before, ..Self::of(others.clone()) })
    }

    pub fn has_kin(&self) -> bool {
        self.others.iter().any(|member| matches!(member.supply, Supply::Live(_)))
    }

    pub fn has_made_up_coin(&self) -> bool {
        self.others.iter().any(|member| matches!(member.supply, Supply::New { .. }))
    }

    pub fn is_plain(&self) -> bool {
        !self.counterfeit && self.others.iter().all(|member| matches!(member.supply, Supply::Wallet))
    }
}

impl<'a> Position<'a> {
    pub fn new(walk: Walk<'a>) -> Self {
        let live = walk.past.live().into_iter().map(|origin| walk.live(origin)).collect();
        Self { walk, live, still: false }
    }

    /// Every path on which the scripts pass when `entry` is called on `coin` in this company. The walks are not closed.
    pub fn spend<T>(
        &self,
        coin: &Rc<Coin>,
        entry: usize,
        company: &Company,
        effort: &Effort,
        found: &mut dyn FnMut(Walk<'a>) -> Flow<T>,
    ) -> Flow<T> {
        let (mut walk, mut members) = (self.walk.clone(), company.others.clone());
        members.insert(company.before, Member::live(coin, entry));
        if !self.still && !walk.frames.is_empty() {
            walk.let_time_pass();
        }
        walk.counterfeit = company.counterfeit;
        walk.store.sealed = walk.store.atoms.len();
        walk.spend(&members, company.before, effort, found)
    }

    /// Every way to make that call.
    pub fn call<T>(
        &self,
        coin: &Rc<Coin>,
        entry: usize,
        company: &Company,
        effort: &Effort,
        found: &mut dyn FnMut(Self) -> Flow<T>,
    ) -> Flow<T> {
        self.spend(coin, entry, company, effort, &mut |walk| {
            walk.each(effort, &Walk::close, &mut |walk| {
                let kept = self.live.iter().filter(|coin| !walk.frame().spends(coin));
                let live = kept.chain(walk.frame().successors()).cloned().collect();
                found(Self { walk, live, still: self.still })
            })
        })
    }

    /// A few calls of `entry` that differ in their route or in the coin that they spend.
    pub fn distinct_calls(&self, entry: usize, effort: &Effort) -> Vec<Self> {
        let mut calls: Vec<Self> = Vec::new();
        for (coin, company) in self.tries(entry) {
            let same =
                |old: &Self, new: &Self| old.walk.frame().spends(coin) && old.walk.frame().is_like(new.walk.frame());
            let _ = effort.share(STEPS_EACH, |effort| {
                self.call(coin, entry, &company, effort, &mut |next| {
                    if crate::setup::stand_ins_are_asked_for(&next.walk) && !calls.iter().any(|old| same(old, &next)) {
                        calls.push(next);
                    }
                    if calls.len() < MOST_DISTINCT { Flow::Continue(()) } else { Flow::Break(()) }
                })
            });
        }
        calls
    }

    /// The newest instances, each with every company in which `entry` might be called on it.
    pub fn tries(&self, entry: usize) -> impl Iterator<Item = (&Rc<Coin>, Company)> {
        let coins = self.live.iter().rev().take(MOST_PARTNERS + 1);
        coins.flat_map(move |coin| self.companies(coin, entry).into_iter().map(move |company| (coin, company)))
    }

    /// The companies that are worth trying for a call: plain coins, live instances, and whatever else its caller can get.
    pub fn companies(&self, coin: &Coin, entry: usize) -> Vec<Company> {
        let deployment = self.walk.deployment;
        let mut companies = vec![Company::default()];
        companies.extend(Company::in_every_order(vec![Member::WALLET]));
        if !deployment.subject().entries[entry].traits.reads_other_inputs {
            return companies;
        }
        let kin = self.live.iter().rev().filter(|other| other.origin != coin.origin).take(MOST_PARTNERS);
        let kin: Vec<Member> = kin.map(|other| Member::live(other, None)).collect();
        let honest = self.walk.party.is_none();
        let made = |program, id| {
            let own = !honest || program == PUPPET_PROGRAM;
            Member {
                supply: Supply::New {
                    program,
                    id,
                    start: if own || program > 0 { Start::Any } else { Start::Genesis },
                    own,
                },
                entry: None,
            }
        };
        let foreign = FIRST_FOREIGN_PROGRAM..deployment.programs.len();
        // Nobody can give a coin of his own a covenant id that exists already.
        let strange: Vec<Member> = match honest {
            true => foreign
                .flat_map(|program| [Id::Any, Id::Own].map(|id| made(program, id)))
                .chain([made(0, Id::Other), made(PUPPET_PROGRAM, Id::Any)])
                .collect(),
            false => [LOOK_ALIKE_PROGRAM, 0]
                .into_iter()
                .chain(foreign)
                .chain([PUPPET_PROGRAM])
                .flat_map(|program| [Id::None, Id::Other].map(|id| made(program, id)))
                .collect(),
        };
        for (others, funded) in [(&kin, kin.len()), (&strange, 1)] {
            companies.extend(others.iter().flat_map(|other| Company::in_every_order(vec![other.clone()])));
            companies.extend(others.iter().take(funded).map(|other| Company::of([other.clone(), Member::WALLET])));
        }
        companies.push(Company::of([Member::WALLET, Member::WALLET]));
        if let [first, second] = &kin[..] {
            companies.extend(Company::in_every_order(vec![second.clone(), first.clone()]));
        }
        if let (Some(kin), Some(forged), false) = (kin.first(), strange.first(), honest) {
            companies.extend(Company::in_every_order(vec![forged.clone(), kin.clone()]));
        }
        companies
    }

    /// Where value has gone since the walk began.
    pub fn flows(&self) -> Flows {
        Flows::of(&self.walk.frames)
    }
}
