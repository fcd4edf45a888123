//! Uses up a counter, and then looks for ways to go on while the clock stands still.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use kaspa_txscript::LOCK_TIME_THRESHOLD;
use kaspa_txscript::opcodes::codes::OpCheckLockTimeVerify;

use super::counter::{Counter, Mode};
use super::escape::freely_given;
use super::hunt::{Charge, Hunt, changes_state};
use super::survey::Survey;
use super::{Haul, Kind, Remark, Scope};
use crate::chain::{Origin, Plan};
use crate::context::Context;
use crate::deployment::KAS;
use crate::describe::kas;
use crate::solve::Lin;
use crate::walk::{Coin, Flows, Frame, Lock, Payee, Position, Walk};
use crate::world::World;

/// The most calls in one attempt on a counter.
pub const LONGEST_TRAIL: usize = 48;
const RISES: usize = 3;
/// How often the clock may move on before it must stand still.
const THAWS: usize = 4;
/// How far the last of those moves goes, as a DAA score or in milliseconds: past a year, and no round number of days.
const LEAPS: [i128; 2] = [400_000_007, 40_000_000_007];
/// How many calls may come between two payments, and how many such ways are followed.
const LONGEST_DETOUR: usize = 3;
const MOST_DETOURS: usize = 10;
const PAYMENTS_IN_A_ROW: usize = 12;
/// Stands for the bare lock time among the operations that demand one.
const BARE_LOCK: usize = usize::MAX;

/// The calls made so far.
#[derive(Clone)]
struct Trail {
    plan: Plan,
    coin: Origin,
    /// The latest time that each lock has been asked to prove. Claiming an elapsed period once would pass it.
    proved: BTreeMap<usize, i128>,
    payees: BTreeSet<Vec<u8>>,
    /// Since the clock last moved: the entrypoint of each rise, what was paid, and the calls made.
    rises: Vec<usize>,
    paid: i128,
    calls: Vec<usize>,
    void_lock: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Want {
    Rise,
    Payment,
}

struct Attempt<'h, 'w> {
    hunt: &'h Hunt<'w>,
    counter: &'h Counter,
    survey: &'h Survey,
    scope: Scope<'h>,
}

/// Each time that the transaction's locks demand.
fn demands(walk: &Walk<'_>, frame: &Frame) -> Vec<(usize, Lin)> {
    let locks = frame.seen.iter().filter(|seen| walk.deployment.subject().ops[seen.op].code == OpCheckLockTimeVerify);
    let demands: Vec<_> = locks.filter_map(|seen| Some((seen.op, seen.condition.comparisons().pop()?.right))).collect();
    if demands.is_empty() { frame.lock_time.iter().map(|lock| (BARE_LOCK, lock.clone())).collect() } else { demands }
}

impl Attempt<'_, '_> {
    fn least_payment(&self) -> i128 {
        1 + match self.counter.mode {
            Mode::Amount { allowance } => allowance,
            _ => self.hunt.deployment().fee_allowance,
        }
    }

    /// The calls that leave an instance. Unless `thaw`, none claims a later time than the trail has proved.
    fn calls<'a>(&self, from: &Position<'a>, coin: &Rc<Coin>, trail: &Trail, thaw: bool) -> Vec<Position<'a>> {
        let counts = |entry: &usize| self.counter.entries.contains(entry);
        let worth = |entry: &usize| {
            counts(entry)
                || (!thaw || self.hunt.program().reads_time(*entry))
                    && !matches!(self.scope, Scope::Mutant { entry: changed, .. } if changed != *entry)
        };
        let entries = self.survey.continuing.iter().copied().filter(worth).flat_map(|entry| {
            let mut calls: Vec<Position<'a>> = Vec::new();
            let looks_around = self.hunt.program().entries[entry].traits.reads_other_inputs;
            for company in from.companies(coin, entry).iter().filter(|company| !company.has_kin()) {
                // An input that no script looks at matters only by moving the instance to another index.
                if calls.is_empty() || looks_around || company.before > 0 {
                    calls.extend(self.hunt.calls(from, coin, entry, company, &self.hunt.effort()));
                }
            }
            calls
        });
        let frozen = entries.filter_map(|mut at| {
            let frame = at.walk.frames.last()?.clone();
            frame.successors().next()?;
            for (lock, demand) in demands(&at.walk, &frame).into_iter().filter(|_| !thaw && !self.counter.is_careless) {
                let ints = &mut at.walk.store.ints;
                if frame.void_lock {
                    ints.at_least(demand, &frame.daa)
                } else {
                    ints.at_most(demand, trail.proved.get(&lock).unwrap_or(&0) + self.counter.creep())
                }
                .ok()?;
            }
            (!thaw || !frame.void_lock).then_some(at)
        });
        frozen.collect()
    }

    fn is_counted(&self, frame: &Frame) -> bool {
        match self.counter.mode {
            Mode::Amount { .. } => self.counter.entries.contains(&frame.entry()),
            _ => frame.seen.iter().any(|seen| self.counter.sites.contains(&seen.op)),
        }
    }

    /// What the calls pay that the counter ought to count. Another entrypoint may pay its own named payees.
    fn payment(&self, walk: &Walk<'_>, frames: &[Rc<Frame>], trail: &Trail) -> Lin {
        let each = frames.iter().map(|frame| {
            let (flows, entry) = (Flows::of([frame]), frame.entry());
            let has_its_own = |other: &Counter| other.entries.contains(&entry) && other.entries.is_disjoint(&self.counter.entries);
            let known = |lock: &Lock| matches!(lock, Lock::Script(script) if walk.store.known(script).is_some_and(|script| trail.payees.contains(&script)));
            let to_same = frame.outputs.iter().filter(|made| made.payee == Payee::Named && known(&made.coin.lock));
            match self.is_counted(frame) {
                true => flows.released,
                false if self.survey.counters.iter().any(has_its_own) => 0.into(),
                false => flows.leaked + to_same.map(|made| &made.coin.value).sum::<Lin>() - self.hunt.deployment().fee_allowance,
            }
        });
        each.sum()
    }

    /// Constrains the calls to end in a payment, and to do what is wanted.
    fn aim<'a>(&self, at: &Position<'a>, trail: &Trail, want: Want) -> Option<Walk<'a>> {
        let mut walk = at.walk.clone();
        let (first, last) = (walk.frames[0].clone(), walk.frames[walk.frames.len() - 1].clone());
        let (paid, last_paid, least) = (
            self.payment(&walk, &walk.frames, trail),
            self.payment(&walk, std::slice::from_ref(&last), trail),
            self.least_payment(),
        );
        let gain = self.counter.headroom(&mut walk, last.successors().next()?)?
            - self.counter.headroom(&mut walk, &first.inputs[first.focus].coin)?;
        let (counted, calls, ints) = (self.is_counted(&last), walk.frames.len() as i128, &mut walk.store.ints);
        // What the party pays in himself may well be his to take out again.
        ints.at_least(at.flows().released, 1).and_then(|()| ints.at_least(last_paid, least)).ok()?;
        let held = match (want, self.counter.mode) {
            (Want::Payment, _) | (Want::Rise, Mode::Time { .. }) => counted,
            (Want::Rise, Mode::Amount { .. }) => {
                let rises = ints.at_least(&gain + paid, calls * least).is_ok();
                // Whatever the counter does record must not use it up before the third time.
                if rises && !ints.attempt(|ints| ints.at_least(&gain, 0)) && ints.greatest(&gain) > -i128::from(KAS / 2)
                {
                    ints.maximise(&gain);
                }
                rises
            }
            (Want::Rise, Mode::Mark) => counted && self.comes_round(&mut walk, trail),
            (Want::Rise, Mode::Count) => counted && ints.at_least(gain, 0).is_ok(),
        };
        held.then_some(walk)
    }

    /// Gives the last successor the state of an earlier one, whose mark is not that of the instance just spent.
    fn comes_round(&self, walk: &mut Walk<'_>, trail: &Trail) -> bool {
        let Some(state) = walk.frame().successors().next().and_then(|coin| coin.state()).cloned() else { return false };
        let outputs = trail.plan.steps.iter().flat_map(|step| &step.outputs);
        let mut earlier = outputs.filter_map(|output| output.lock.state()).filter(|&earlier| {
            trail.plan.state(trail.coin).is_some_and(|now| now[self.counter.field] != earlier[self.counter.field])
        });
        earlier.any(|earlier| {
            walk.store.attempt(|store| {
                state.iter().zip(earlier).try_for_each(|(open, value)| store.unify(open, &value[..].into()))
            })
        })
    }

    /// The trail with the first of `calls` that does what is wanted, as early as it can and paying the most.
    fn extend(&self, trail: &Trail, calls: &[Position<'_>], want: Want) -> Option<Trail> {
        let mut aimed: Vec<_> =
            calls.iter().filter_map(|at| self.aim(at, trail, want)).map(|mut walk| (walk.hurry(), walk)).collect();
        aimed.sort_by_cached_key(|(clock, walk)| {
            (*clock, -walk.store.ints.greatest(&self.payment(walk, &walk.frames, trail)))
        });
        aimed.into_iter().find_map(|(_, mut walk)| {
            let frames = walk.frames.clone();
            let demands: Vec<_> =
                frames.iter().filter(|frame| !frame.void_lock).flat_map(|frame| demands(&walk, frame)).collect();
            let paid = self.payment(&walk, &walk.frames, trail);

            for (_, demand) in &demands {
                walk.store.ints.minimise(demand);
            }
            // A gap in another check must not empty the instance before the counter has been tried.
            walk.store
                .ints
                .attempt(|ints| ints.at_most(&paid, self.hunt.deployment().large(self.hunt.deployment().balance)));
            let walk = self.hunt.push(&walk, &paid, walk.store.ints.value(&paid))?;
            let (frame, paid) = (walk.frame(), walk.store.ints.value(&paid));
            let mut next =
                Trail { plan: walk.realise()?.plan, coin: frame.successors().next()?.origin, ..trail.clone() };
            for (lock, demand) in demands {
                let proved = next.proved.entry(lock).or_default();
                *proved = walk.store.ints.value(&demand).max(*proved);
            }
            let named = frame.outputs.iter().filter(|made| made.payee == Payee::Named && self.is_counted(frame));
            next.payees.extend(named.filter_map(|made| {
                if let Lock::Script(script) = &made.coin.lock { walk.store.known(script) } else { None }
            }));
            next.rises.extend((want == Want::Rise).then(|| frames[0].entry()));
            next.calls.extend(frames.iter().map(|frame| frame.entry()));
            next.void_lock |= frame.void_lock;
            next.paid += paid.max(0);
            Some(next)
        })
    }

    /// A rise that takes other calls before its payment.
    fn detour<'a>(&self, trail: &Trail, calls: Vec<Position<'a>>) -> Option<Trail> {
        let mut frontier = calls;
        for _ in 0..if matches!(self.scope, Scope::Whole) { LONGEST_DETOUR } else { 1 } {
            let mut leads: Vec<Position<'a>> = Vec::new();
            for at in frontier.into_iter().filter(|at| changes_state(&at.walk)) {
                let same = |old: &Position<'a>| old.walk.frames.iter().zip(&at.walk.frames).all(|(a, b)| a.is_like(b));
                leads.extend(
                    (leads.len() < MOST_DETOURS && !leads.iter().any(same)).then_some(Position { still: true, ..at }),
                );
            }
            frontier = leads
                .iter()
                .filter_map(|at| Some(self.calls(at, at.walk.frame().successors().next()?, trail, false)))
                .flatten()
                .collect();
            if let Some(risen) = self.extend(trail, &frontier, Want::Rise) {
                return Some(risen);
            }
        }
        None
    }

    /// The earliest next payment, or with `leap` one that claims a much later time, by which a calendar may have wrapped.
    fn thaw(&self, trail: &Trail, leap: bool) -> Option<Trail> {
        let from = self.hunt.position(&trail.plan);
        let fresh = Trail { rises: Vec::new(), paid: 0, calls: Vec::new(), void_lock: false, ..trail.clone() };
        let mut calls = self.calls(&from, &from.walk.live(trail.coin), trail, true);
        // A new period may be opened by an entrypoint of its own, which pays nothing.
        let openers = calls.iter().filter(|at| {
            !self.is_counted(at.walk.frame())
                && !demands(&at.walk, at.walk.frame()).is_empty()
                && !trail.calls.is_empty()
        });
        let opened: Vec<_> = openers
            .take(MOST_DETOURS)
            .filter_map(|at| {
                Some(self.calls(
                    &Position { still: true, ..at.clone() },
                    at.walk.frame().successors().next()?,
                    trail,
                    true,
                ))
            })
            .flatten()
            .collect();
        if !opened.is_empty() {
            calls = opened;
        }
        calls.retain_mut(|at| {
            !leap
                || demands(&at.walk, &at.walk.frames[0]).iter().any(|(lock, demand)| {
                    let proved = trail.proved.get(lock).copied().unwrap_or_default();
                    at.walk.store.ints.attempt(|ints| {
                        ints.at_least(demand, proved + LEAPS[usize::from(proved >= i128::from(LOCK_TIME_THRESHOLD))])
                    })
                })
        });
        self.extend(&fresh, &calls, Want::Payment)
    }

    /// What the counter lets through from the start. A demonstration goes on until it has paid out more, if it can.
    fn limit(&self, coin: Origin) -> i128 {
        let mut walk = self.hunt.position(&self.hunt.world.plan).walk;
        let coin = walk.live(coin);
        let headroom = self
            .counter
            .headroom(&mut walk, &coin)
            .filter(|_| matches!((self.counter.mode, self.scope), (Mode::Amount { .. }, Scope::Whole)));
        headroom.map_or(0, |headroom| walk.store.ints.value(&headroom) + self.counter.constant)
    }

    /// `None` if the party cannot use the counter from here, or need not.
    fn run(&self, coin: Origin) -> Option<()> {
        let (plan, rises, calls) = (self.hunt.world.plan.clone(), Vec::new(), Vec::new());
        let blank = Trail {
            plan,
            coin,
            proved: BTreeMap::new(),
            payees: BTreeSet::new(),
            rises,
            paid: 0,
            calls,
            void_lock: false,
        };
        let mut trail = self.thaw(&blank, false)?;
        let (mut thaws, mut payments, limit) = (1, 0, self.limit(coin));
        let (most_thaws, in_a_row) =
            if matches!(self.scope, Scope::Whole) { (THAWS, PAYMENTS_IN_A_ROW) } else { (2, 1) };
        while trail.plan.steps.len() - blank.plan.steps.len() < LONGEST_TRAIL
            && (trail.rises.len() < RISES || trail.paid <= limit)
        {
            let next = {
                let mut from = self.hunt.position(&trail.plan);
                if !self.counter.is_careless {
                    from.walk.hold_clock(trail.plan.clock()).ok()?;
                }
                let calls = self.calls(&from, &from.walk.live(trail.coin), &trail, false);
                let risen = self.extend(&trail, &calls, Want::Rise);
                let direct = risen
                    .or_else(|| (payments < in_a_row).then(|| self.extend(&trail, &calls, Want::Payment)).flatten());
                direct.or_else(|| (thaws <= 2).then(|| self.detour(&trail, calls)).flatten())
            };
            payments = if next.as_ref().is_some_and(|next| next.rises == trail.rises) { payments + 1 } else { 0 };
            trail = match next {
                Some(next) => next,
                None if trail.rises.len() >= RISES || thaws == most_thaws => break,
                None => {
                    let is_later =
                        |next: &Trail| next.plan.clock() != trail.plan.clock() || next.proved != trail.proved;
                    let Some(next) = self.thaw(&trail, thaws + 1 == THAWS).filter(is_later) else { break };
                    self.hunt.remark(Remark::ElapsedPeriods { entry: next.calls[0] });
                    thaws += 1;
                    next
                }
            };
        }
        if trail.rises.len() >= RISES {
            self.convict(trail, coin);
        }
        Some(())
    }

    fn convict(&self, mut trail: Trail, origin: Origin) {
        let hunt = self.hunt;
        // Calls that were free to wait all fit in the last one's block.
        let (last, first) = (trail.plan.last().clone(), trail.plan.steps.len() - trail.calls.len());
        trail.plan.steps[first..].iter_mut().for_each(|step| (step.daa_score, step.time) = (last.daa_score, last.time));
        let coin = hunt.position(&hunt.world.plan).walk.live(origin);
        if freely_given(hunt, &hunt.openings(false), &coin, hunt.world.plan.value(origin).into(), trail.plan.clock()) {
            return;
        }
        let (entry, field) = (trail.rises[0], &hunt.program().fields[self.counter.field].name);
        let title =
            format!("{} can get round the limit that `{field}` keeps, through `{}`", hunt.who(), hunt.name(entry));
        let beyond = Some(self.limit(origin))
            .filter(|limit| (1..trail.paid).contains(limit))
            .map(|limit| format!(", where it allows {}", kas(limit)))
            .unwrap_or_default();
        let mut details = vec![format!(
            "the limit gives way {} times while the clock stands still: {} calls in one block pay out {}{beyond}",
            trail.rises.len(),
            trail.calls.len(),
            kas(trail.paid)
        )];
        details.extend(trail.void_lock.then(|| {
            "every sequence number is final, so the node ignores the lock time that the script reads".to_owned()
        }));
        let line = if self.counter.entries.contains(&entry) { self.counter.line } else { hunt.line_of(entry) };
        let (entries, honest) = ([trail.rises, trail.calls].concat(), hunt.world.plan.steps.len());
        hunt.convict(trail.plan, Charge { kind: Kind::LimitReset, entries, line, title, details, honest });
    }
}

/// Tries the counter from the first worlds in which the party can use it, with and without signed messages to show.
pub fn search(
    context: &Context<'_>,
    worlds: &[World],
    role: &Option<Arc<str>>,
    counter: &Counter,
    survey: &Survey,
    scope: Scope<'_>,
) -> Haul {
    let starts = if matches!(scope, Scope::Whole) { 4 } else { 1 };
    let attempt = |world: &World| {
        let hunt = Hunt::new(context, world, role.clone(), survey, Scope::Whole);
        world
            .plan
            .live()
            .into_iter()
            .rev()
            .take(2)
            .find_map(|coin| Attempt { hunt: &hunt, counter, survey, scope }.run(coin))?;
        Some(hunt.haul())
    };
    // The trail makes the counted calls itself, so a world adds something only if another call led to it.
    let is_new = |world: &World| {
        !world.vouchers.is_empty() || world.news.as_ref().is_none_or(|news| !counter.entries.contains(&news.entry))
    };
    let (plain, vouched): (Vec<_>, Vec<_>) = worlds
        .iter()
        .filter(|world| world.novel && !world.is_pending() && is_new(world))
        .partition(|world| world.vouchers.is_empty());
    let hauls = [plain, vouched].map(|worlds| worlds.into_iter().filter_map(attempt).take(starts));
    hauls.into_iter().flatten().fold(Haul::default(), Haul::merge)
}
