//! One party's search in one world: the calls open to him, longer sequences, and turning one into an attack.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use kaspa_txscript::opcodes::codes::{OpTxOutputAmount, OpTxOutputSpk};

use super::survey::Survey;
use super::{Attack, Haul, Kind, Remark, Scope};
use crate::chain::{Plan, judge_strictly};
use crate::context::Context;
use crate::contract::Program;
use crate::deployment::Deployment;
use crate::describe;
use crate::setup::stand_ins_are_asked_for;
use crate::solve::{Effort, Flow, Lin};
use crate::walk::{Clock, Coin, Company, Frame, Lock, Party, Payee, Position, Walk};
use crate::world::World;

/// The most transactions of an attacker's that are searched in full.
pub const DEEPEST: usize = 3;
const STEPS_EACH: u32 = 2_000;
const MOST_PATHS: usize = 32;
/// The steps for sequences of two calls, and of three.
const DEEP_STEPS: [u32; 2] = [8_000, 4_000];

pub struct Hunt<'w> {
    pub context: &'w Context<'w>,
    pub world: &'w World,
    pub party: Party,
    pub scope: Scope<'w>,
    haul: RefCell<Haul>,
}

/// One call that the party can make, with its numbers still open.
pub struct Opening<'a> {
    pub at: Position<'a>,
    pub coin: Rc<Coin>,
    pub company: Company,
    /// The same call as early as it can be.
    pub earliest: Walk<'a>,
    pub clock: Clock,
    /// The most that it can leak then.
    pub leak: i128,
}

impl Opening<'_> {
    pub fn frame(&self) -> &Frame {
        self.at.walk.frame()
    }

    pub fn entry(&self) -> usize {
        self.frame().entry()
    }
}

pub fn no_later(a: Clock, b: Clock) -> bool {
    // A lock time must lie strictly in the past, so a lock that asks for no wait still takes one tick.
    a[0] <= b[0] + 1 && a[1] <= b[1] + 1
}

/// Whether another instance in the call leaves by a door of its own, which says nothing about the entrypoint in focus.
pub fn has_free_rider(program: &Program, frame: &Frame) -> bool {
    let others = frame
        .inputs
        .iter()
        .enumerate()
        .filter(|(at, input)| *at != frame.focus && !input.coin.own && input.coin.state().is_some());
    others.filter_map(|(_, input)| input.entry).any(|entry| !program.entries[entry].traits.reads_other_inputs)
}

/// Whether a call can leave an instance other than the one that it spent.
pub fn changes_state(walk: &Walk<'_>) -> bool {
    let frame = walk.frame();
    let before = frame.inputs[frame.focus].coin.state();
    let differs = |coin: &Rc<Coin>| {
        before.zip(coin.state()).is_some_and(|(a, b)| a.iter().zip(b.iter()).any(|(a, b)| !walk.store.identical(a, b)))
    };
    frame.successors().count() > 1 || frame.successors().any(differs)
}

impl<'w> Hunt<'w> {
    pub fn new(
        context: &'w Context<'w>,
        world: &'w World,
        role: Option<Arc<str>>,
        survey: &Survey,
        scope: Scope<'w>,
    ) -> Self {
        // Other parameters may have moved the keys within the code.
        let gates = if world.made_for.is_none() { survey.gates.clone() } else { Vec::new() };
        Self {
            context,
            world,
            party: Party { role, vouchers: world.vouchers.clone(), gates },
            scope,
            haul: RefCell::default(),
        }
    }

    pub fn deployment(&self) -> &'w Deployment {
        &self.world.deployment
    }

    pub fn program(&self) -> &'w Program {
        self.deployment().subject()
    }

    pub fn name(&self, entry: usize) -> &'w str {
        &self.program().entries[entry].name
    }

    pub fn who(&self) -> String {
        self.party.role.as_ref().map_or("a stranger".to_owned(), |role| describe::holder(self.deployment(), role))
    }

    pub fn effort(&self) -> Effort {
        self.context.effort(STEPS_EACH)
    }

    /// A walk after `plan`, in which a pending call may have been sent at any time.
    pub fn unhurried<'a>(&'a self, plan: &'a Plan) -> Walk<'a> {
        let known = if self.party.role.is_some() { &self.world.secrets } else { &self.world.public };
        Walk::new(self.deployment(), plan, known, Some(&self.party))
    }

    /// Where the party stands after `plan`.
    pub fn position<'a>(&'a self, plan: &'a Plan) -> Position<'a> {
        let mut walk = self.unhurried(plan);
        let pending = self.world.news.as_ref().and_then(|news| news.pending.as_ref());
        if let Some(step) = pending.filter(|_| plan.clock() == self.world.plan.clock()) {
            walk.hold_clock([step.daa_score, step.time].map(i128::from))
                .expect("a pending call is no earlier than the last block");
        }
        Position::new(walk)
    }

    /// Whether a sequence may begin with `entry`.
    pub fn begins_with(&self, entry: usize) -> bool {
        let made_for = self.world.made_for.filter(|_| self.world.plan.steps.is_empty());
        made_for.is_none_or(|only| only == entry)
            && !matches!(self.scope, Scope::Mutant { entry: only, .. } if only != entry)
    }

    /// Whether the party's own key signs the transaction.
    pub fn signs(&self, walk: &Walk<'_>, frame: &Frame) -> bool {
        let holder = |key| self.deployment().keys.holder(&walk.store.known(key)?);
        frame.signers.iter().filter_map(holder).any(|key| Some(&key.role) == self.party.role.as_ref())
    }

    /// Whether the call is one that this search is about.
    pub fn concerns(&self, opening: &Opening<'_>) -> bool {
        opening.frame().entries().any(|entry| self.begins_with(entry))
    }

    /// Every way to call `entry` on `coin` in `company`, up to a bound.
    pub fn calls<'a>(
        &self,
        from: &Position<'a>,
        coin: &Rc<Coin>,
        entry: usize,
        company: &Company,
        effort: &Effort,
    ) -> Vec<Position<'a>> {
        let mut found = Vec::new();
        effort.share(STEPS_EACH, |effort| {
            let flow = from.call(coin, entry, company, effort, &mut |next| {
                found.extend(stand_ins_are_asked_for(&next.walk).then_some(next));
                if found.len() < MOST_PATHS { Flow::Continue(()) } else { Flow::Break(()) }
            });
            if from.walk.frames.is_empty() && (flow.is_break() || effort.spent()) {
                self.remark(Remark::Cut { entry });
            }
        });
        found
    }

    pub fn opening<'a>(at: Position<'a>, coin: &Rc<Coin>, company: &Company) -> Opening<'a> {
        let mut earliest = at.walk.clone();
        let clock = earliest.hurry();
        let leak = earliest.store.ints.greatest(&at.flows().leaked);
        Opening { at, coin: coin.clone(), company: company.clone(), earliest, clock, leak }
    }

    fn may_be_exit(&self, entry: usize) -> bool {
        let Scope::Mutant { known, .. } = self.scope else { return true };
        let is_unrestricted =
            |role: &Arc<str>| known.remarks.contains(&Remark::Unrestricted { entry, role: role.clone() });
        !known.survey.continuing.contains(&entry) || self.party.role.as_ref().is_some_and(is_unrestricted)
    }

    /// The first calls that the party can make in this world.
    pub fn openings(&self, conserves: bool) -> Vec<Opening<'_>> {
        let start = self.position(&self.world.plan);
        let entries = &self.program().entries;
        let mut openings: Vec<Opening<'_>> = Vec::new();
        for coin in start.live.iter().rev().take(3) {
            for (entry, called) in entries.iter().enumerate() {
                let mut companies = start.companies(coin, entry);
                companies.retain(|company| self.world.novel || !company.has_made_up_coin());
                let shares_state = self.program().knows_covenants()
                    && (conserves || entries.iter().any(|entry| entry.traits.reads_other_inputs));
                companies.extend(
                    Company::plain()
                        .map(|company| Company { counterfeit: true, ..company })
                        .into_iter()
                        .filter(|_| shares_state),
                );
                // Other entrypoints matter to a narrowed search only as the party's free ways out, or as its partners.
                let partners = called.traits.reads_other_inputs
                    && (0..entries.len())
                        .any(|other| self.begins_with(other) && entries[other].traits.reads_other_inputs);
                companies.retain(|company| {
                    self.begins_with(entry)
                        || partners
                        || company.is_plain() && self.party.role.is_some() && self.may_be_exit(entry)
                });
                for company in companies {
                    let calls = self.calls(&start, coin, entry, &company, &self.effort());
                    openings.extend(calls.into_iter().map(|at| Self::opening(at, coin, &company)));
                }
            }
        }
        openings
    }

    /// Hands `visit` each sequence of two calls, then of three, in which the earlier ones change some state.
    pub fn sequences<'a>(&self, openings: &[Opening<'a>], visit: &mut dyn FnMut(&Opening<'a>, &Position<'a>)) {
        let useful = |walk: &Walk<'_>| changes_state(walk) && !has_free_rider(self.program(), walk.frame());
        let mut firsts: Vec<&Opening<'a>> = Vec::new();
        for opening in openings
            .iter()
            .filter(|opening| self.concerns(opening) && opening.frame().minable && useful(&opening.at.walk))
        {
            // A spare coin adds nothing to a route that can be taken without one, unless the call pays in.
            let same = |old: &&Opening<'a>| {
                old.coin.origin == opening.coin.origin
                    && old.company.is_plain()
                    && old.frame().seats.len() == opening.frame().seats.len()
                    && old.frame().is_like(opening.frame())
            };
            let pays_in = || {
                opening.company.before == 0
                    && opening.at.walk.store.ints.greatest(&-&opening.at.flows().released) > 0
                    && self.program().uses(opening.entry(), &[OpTxOutputAmount])
            };
            if !opening.company.is_plain() || !firsts.iter().any(same) || opening.company.others.len() == 1 && pays_in()
            {
                firsts.push(opening);
            }
        }
        let mut frontier: Vec<(&Opening<'a>, Position<'a>)> =
            firsts.into_iter().map(|opening| (opening, opening.at.clone())).collect();
        // The longest sequences start only from the shortest histories.
        let deepest = match (self.world.novel, self.scope) {
            (false, _) => 1,
            (true, Scope::Whole) if self.world.plan.steps.len() <= 1 => DEEPEST,
            (true, _) => 2,
        };
        for (depth, steps) in (2..=deepest).zip(DEEP_STEPS) {
            let steps = match (self.scope, self.world.plan.steps.len()) {
                (Scope::Whole, 0) => 3 * steps,
                (Scope::Whole, 1) => steps / 2,
                _ => steps / 6,
            };
            let share = (steps / frontier.len().max(1) as u32).max(200);
            let (effort, mut further) = (self.context.effort(steps), Vec::new());
            for (first, from) in &frontier {
                let blamed = |walk: &Walk<'_>| walk.frames.iter().any(|frame| self.has_blamed(frame.entry()));
                let nexts = effort.share(share, |effort| self.follow(from, effort));
                let mut kept: Vec<Position<'a>> = Vec::new();
                for next in nexts.into_iter().filter(|next| !has_free_rider(self.program(), next.walk.frame())) {
                    if !blamed(&next.walk) {
                        visit(first, &next);
                    }
                    if depth < deepest
                        && !blamed(&next.walk)
                        && useful(&next.walk)
                        && !kept.iter().any(|old| old.walk.frame().is_like(next.walk.frame()))
                    {
                        kept.push(next);
                    }
                }
                further.extend(kept.into_iter().map(|next| (*first, next)));
            }
            frontier = further;
        }
    }

    /// The calls on what the last transaction made, those in plain company first.
    fn follow<'a>(&self, from: &Position<'a>, effort: &Effort) -> Vec<Position<'a>> {
        let coins = from.walk.frame().successors().take(3);
        let calls = coins.flat_map(|coin| (0..self.program().entries.len()).map(move |entry| (coin, entry)));
        let mut calls: Vec<_> = calls
            .flat_map(|(coin, entry)| {
                from.companies(coin, entry)
                    .into_iter()
                    .enumerate()
                    .map(move |(rank, company)| (rank, coin, entry, company))
            })
            .collect();
        // A forged coin seldom needs preparing, so it is tried after one call from genesis and no later.
        let forges =
            self.world.plan.steps.is_empty() && from.walk.frames.len() == 1 && matches!(self.scope, Scope::Whole);
        calls.retain(|call| forges || !call.3.has_made_up_coin());
        calls.sort_by_key(|call| call.0);
        calls
            .into_iter()
            .flat_map(|(_, coin, entry, company)| self.calls(from, coin, entry, &company, effort))
            .collect()
    }

    /// The least loss from `coin` that no cap in the contract explains.
    pub fn large(&self, walk: &Walk<'_>, coin: &Coin) -> i128 {
        self.deployment().large(walk.store.ints.value(&coin.value) as i64)
    }

    /// What a transaction pays to the party's own key because the contract says so.
    pub fn paid_to_self(&self, walk: &Walk<'_>) -> Lin {
        let keys = &self.deployment().keys;
        let is_own = |lock: &Lock| {
            let Lock::Script(script) = lock else { return false };
            let key =
                walk.store.known(script).and_then(|script| keys.holder(script.get(3..script.len().checked_sub(1)?)?));
            key.is_some_and(|key| Some(&key.role) == self.party.role.as_ref())
        };
        walk.frame()
            .outputs
            .iter()
            .filter(|made| made.payee == Payee::Named && is_own(&made.coin.lock))
            .map(|made| &made.coin.value)
            .sum()
    }

    /// Makes `goal` at least `least` and then as large as it can be, and makes every other choice.
    pub fn push<'a>(&self, walk: &Walk<'a>, goal: &Lin, least: i128) -> Option<Walk<'a>> {
        if walk.store.ints.range(goal).1 < least {
            return None;
        }
        let mut walk = walk.clone();
        walk.store.ints.at_least(goal, least).ok()?;
        // What makes a transaction tidy may cost the attacker a little, but no more.
        let most = walk.store.ints.greatest(goal);
        walk.store.ints.attempt(|ints| ints.at_least(goal, most - (most / 100).abs()));
        walk.make_relayable();
        walk.hurry();
        let plain = walk.clone();
        walk.store.ints.maximise(goal);
        [walk, plain].into_iter().find_map(|walk| walk.first(&self.effort(), &Walk::conclude))
    }

    pub fn has_blamed(&self, entry: usize) -> bool {
        self.haul.borrow().attacks.iter().any(|attack| attack.entries[0] == entry && attack.kind != Kind::Inflation)
    }

    pub fn has_found(&self, kind: Kind, entry: usize) -> bool {
        self.haul.borrow().attacks.iter().any(|attack| attack.kind == kind && attack.entries.contains(&entry))
    }

    /// The line at which `entry` last looks at an output, or else where it begins.
    pub fn line_of(&self, entry: usize) -> usize {
        let (program, entry) = (self.program(), &self.program().entries[entry]);
        let last = program.ops[entry.ops.clone()]
            .iter()
            .rfind(|op| matches!(op.code, OpTxOutputAmount | OpTxOutputSpk) && op.line != entry.line);
        last.map_or(entry.line, |op| op.line)
    }

    /// Keeps the attack if the engine and the node accept every step of `plan`.
    pub fn convict(&self, plan: Plan, charge: Charge) -> bool {
        let rulings = judge_strictly(self.deployment(), &plan);
        if !rulings.is_some_and(|rulings| rulings.iter().all(|ruling| ruling.accepted())) {
            return false;
        }
        let Charge { kind, entries, line, title, mut details, honest } = charge;
        if let Some(news) = self.world.news.as_ref().filter(|news| news.pending.is_some()) {
            details.push(format!(
                "the attacker copies what a pending call of `{}` shows, and gets in first",
                self.name(news.entry)
            ));
        }
        let by_newcomer = self.party.role.as_ref().is_some_and(|role| super::is_newcomer(role));
        let (deployment, reachable) = (self.world.deployment.clone(), self.world.reachable);
        self.haul.borrow_mut().attacks.push(Attack {
            kind,
            entries,
            line,
            title,
            details,
            deployment,
            plan,
            honest,
            reachable,
            by_newcomer,
        });
        true
    }

    /// The same for a concluded walk, whose first call takes the blame.
    pub fn convict_walk(&self, walk: &Walk<'_>, kind: Kind, title: String, details: Vec<String>) -> bool {
        let charge = self.charge(walk, kind, title, details);
        walk.realise().is_some_and(|realised| self.convict(realised.plan, charge))
    }

    pub fn charge(&self, walk: &Walk<'_>, kind: Kind, title: String, mut details: Vec<String>) -> Charge {
        let inputs = walk.frames.iter().flat_map(|frame| &frame.inputs);
        if inputs.clone().any(|input| input.coin.own && matches!(input.coin.lock, Lock::Program { .. })) {
            details.push(
                "one input is a coin that the attacker made himself, and the script takes it for a real one".to_owned(),
            );
        }
        if walk.frames.iter().any(|frame| frame.void_lock) {
            details.push(
                "every sequence number is final, so the node ignores the lock time that the script reads".to_owned(),
            );
        }
        let entries: Vec<usize> = walk.frames.iter().map(|frame| frame.entry()).collect();
        Charge { kind, line: self.line_of(entries[0]), entries, title, details, honest: walk.past.steps.len() }
    }

    /// Such as "`pay` then `close`".
    pub fn path(&self, walk: &Walk<'_>) -> String {
        walk.frames.iter().map(|frame| format!("`{}`", self.name(frame.entry()))).collect::<Vec<_>>().join(" then ")
    }

    pub fn remark(&self, remark: Remark) {
        self.haul.borrow_mut().remarks.insert(remark);
    }

    pub fn haul(self) -> Haul {
        self.haul.into_inner()
    }
}

/// What is said of an attack.
pub struct Charge {
    pub kind: Kind,
    pub entries: Vec<usize>,
    pub line: usize,
    pub title: String,
    pub details: Vec<String>,
    pub honest: usize,
}
