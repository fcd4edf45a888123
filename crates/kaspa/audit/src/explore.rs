//! Honest histories from genesis, which give the searches their states to start from.

use std::collections::{BTreeMap, BTreeSet};

use fathomline_contract::{Value, decode_number, encode_number};
use fathomline_ledger::{Lock, Origin, Step};
use fathomline_smt::{Model, Term, all, any};

use crate::context::Bench;
use crate::system::EntryId;
use crate::trace::{Actor, Number, Trace, Turn, World, instance, is_among, word};
use crate::workers;

/// How many states are called from, and how many are kept for the searches.
const MOST_EXPANDED: usize = 8;
const MOST_WORLDS: usize = 10;
/// How many different signers or branches of one entrypoint are tried from one state.
const MOST_VARIANTS: usize = 3;
pub const MOST_REPEATS: usize = 5_000;

/// One honest transaction.
#[derive(Clone)]
pub struct Edge {
    pub from: usize,
    pub entry: EntryId,
    pub after: World,
    /// The keys that sign it, those of plain inputs apart.
    pub signers: Vec<Value>,
    arms: Vec<usize>,
}

#[derive(Default)]
pub struct Exploration {
    pub worlds: Vec<World>,
    pub edges: Vec<Edge>,
    /// Calls that can be repeated, each with the state after three of them.
    pub strides: Vec<(EntryId, World)>,
}

/// What makes a state differ from those seen before.
type Trait = (usize, usize, i64);

fn traits(bench: &Bench<'_>, world: &World) -> BTreeSet<Trait> {
    let (system, mut traits) = (bench.system, BTreeSet::new());
    for (at, coin) in world.coins.iter().enumerate() {
        let (program, state) = instance(coin);
        let (first, numbers) = (system.program(program).genesis(), Number::all(system, program));
        let rank = world.coins[..at].iter().filter(|other| instance(other).0 == program).count();
        traits.insert((program, usize::MAX, rank.min(2) as i64));
        for (index, number) in numbers.iter().enumerate() {
            let (now, then) = (number.of(state), number.of(&first));
            let class = if (0..=5).contains(&now) { now } else { 6 + i64::from(now > then) - 7 * i64::from(now < 0) };
            traits.extend((now != then).then_some((program, index, class)));
        }
        let words = state
            .iter()
            .zip(&first)
            .enumerate()
            .filter(|(field, _)| numbers.iter().all(|number| number.field != *field));
        traits.extend(words.filter(|(_, (now, then))| now != then).map(|(field, _)| (program, 1_000 + field, 0)));
    }
    let funds = system.genesis.iter().map(|coin| i128::from(coin.value)).sum::<i128>();
    traits.extend((world.funds() > funds + funds / 50).then_some((usize::MAX, 0, 0)));
    traits
}

fn signers(trace: &Trace<'_>, model: &Model, known: &[Value]) -> Vec<Value> {
    let checks = trace.last().calls(|_, _, call| call.run().signatures.clone());
    let passed: Vec<Term> = checks
        .into_iter()
        .filter(|call| model.holds(call.0))
        .flat_map(|call| call.1)
        .filter(|check| model.holds(check.passed))
        .map(|check| check.key)
        .collect();
    known.iter().filter(|key| passed.iter().any(|passed| model.holds(passed.is(word(key))))).cloned().collect()
}

impl Exploration {
    pub fn of(bench: &Bench<'_>) -> Self {
        let mut found = Self { worlds: vec![World::genesis(bench.system)], ..Self::default() };
        let (mut seen, mut expanded) = (vec![traits(bench, &found.worlds[0])], BTreeSet::new());
        let entries = bench.system.entries();
        for round in 0.. {
            let is_reached = |entry: &EntryId| found.edges.iter().any(|edge| edge.entry == *entry);
            let most = if entries.iter().all(is_reached) { MOST_EXPANDED } else { 2 * MOST_EXPANDED };
            let known: BTreeSet<&Trait> = expanded.iter().flat_map(|&at: &usize| &seen[at]).collect();
            // By turns the state with the most that is new, and the one with the most in all.
            let worth = |at: &usize| {
                let (new, all) = (seen[*at].iter().filter(|own| !known.contains(own)).count(), seen[*at].len());
                (if round % 3 == 2 { (all, new) } else { (usize::from(new > 0), all) }, std::cmp::Reverse(*at))
            };
            let next = (0..found.worlds.len()).filter(|at| !expanded.contains(at)).max_by_key(worth);
            let Some(at) = next.filter(|_| round < most && !bench.run.out_of_time()) else { break };
            expanded.insert(at);
            for edge in workers::each(bench.run.jobs, &entries, |entry| found.calls(bench, at, *entry)).concat() {
                let own = traits(bench, &edge.after);
                if !edge.after.coins.is_empty() && !seen.contains(&own) {
                    seen.push(own);
                    found.worlds.push(edge.after.clone());
                }
                found.edges.push(edge);
            }
        }
        found.trim(&seen, &expanded);
        found.find_strides(bench, &entries);
        found.reach_the_rest(bench, &entries);
        found
    }

    /// Keeps the states that were called from, and as many more as add something.
    fn trim(&mut self, seen: &[BTreeSet<Trait>], expanded: &BTreeSet<usize>) {
        let is_first = |at: &usize| {
            self.edges.iter().enumerate().any(|(index, edge)| {
                edge.from == *at && self.edges[..index].iter().all(|earlier| earlier.entry != edge.entry)
            })
        };
        let mut kept: BTreeSet<usize> = expanded.iter().copied().filter(|at| *at == 0 || is_first(at)).collect();
        let mut others: Vec<usize> = (0..self.worlds.len()).filter(|at| !kept.contains(at)).collect();
        others.sort_by_key(|at| (!expanded.contains(at), std::cmp::Reverse(seen[*at].len())));
        for at in others {
            let is_new = seen[at].iter().any(|own| kept.iter().all(|other| !seen[*other].contains(own)));
            if kept.len() < MOST_WORLDS && (is_new || expanded.contains(&at)) {
                kept.insert(at);
            }
        }
        let places: BTreeMap<usize, usize> = kept.iter().enumerate().map(|(place, at)| (*at, place)).collect();
        self.edges.retain_mut(|edge| places.get(&edge.from).map(|place| edge.from = *place).is_some());
        self.worlds = kept.into_iter().map(|at| self.worlds[at].clone()).collect();
    }

    /// Honest calls of one entrypoint from one state: by different signers, and through branches not yet taken.
    fn calls(&self, bench: &Bench<'_>, from: usize, entry: EntryId) -> Vec<Edge> {
        let (system, world) = (bench.system, &self.worlds[from]);
        let earlier = || self.edges.iter().filter(|edge| edge.entry == entry);
        let states = |world: &World| world.coins.iter().map(|coin| coin.lock.clone()).collect::<Vec<_>>();
        let leads_nowhere =
            |edge: &Edge| edge.after.coins.is_empty() || states(&edge.after) == states(&self.worlds[edge.from]);
        let is_idle = earlier().all(leads_nowhere) && earlier().count() >= MOST_VARIANTS;
        if !world.has(entry.program) {
            return Vec::new();
        }
        bench.search(world, |mut trace, session| {
            session.assert(trace.step(&Turn::of(entry)).valid);
            session.assert(trace.last().signed_by(&|key| !is_among(key, &system.stranger_keys()), &[]));
            let (run, parties, mut edges) = (trace.last().main_run(), world.parties(system), Vec::<Edge>::new());
            let mut goal = if is_idle { self.is_untaken(&trace, entry) } else { Term::TRUE };
            while edges.len() < MOST_VARIANTS - usize::from(from > 0)
                && let Some(model) = session.check(goal).model()
            {
                let person = format!("person {}{}", world.plan.steps.len() + 1, ["", "b", "c"][edges.len()]);
                let typical = session.assuming(goal, |session| {
                    let model = trace.make_typical(session, model, 0, &person);
                    trace
                        .witness(&model, 1)
                        .map(|witness| (witness, model))
                        .ok()
                        .or_else(|| trace.solve(session, Term::TRUE, &[]).found())
                });
                let Some((witness, model)) = typical else { break };
                let arms = (0..run.arms.len())
                    .filter(|&arm| model.holds(run.arms[arm].1))
                    .map(|arm| 2 * run.arms[arm].0 + arm % 2)
                    .collect();
                edges.push(Edge {
                    from,
                    entry,
                    signers: signers(&trace, &model, &parties),
                    after: witness.world,
                    arms,
                });
                let taken = |arm: usize| {
                    self.edges
                        .iter()
                        .chain(&edges)
                        .any(|edge| edge.entry == entry && edge.arms.contains(&(2 * run.arms[arm].0 + arm % 2)))
                };
                let new_arm = any((0..run.arms.len()).filter(|&arm| !taken(arm)).map(|arm| run.arms[arm].1));
                let others: Vec<Value> = parties
                    .iter()
                    .filter(|key| edges.iter().all(|edge| !edge.signers.contains(key)))
                    .cloned()
                    .collect();
                let needs_signer = edges.iter().all(|edge| !edge.signers.is_empty());
                let new_signer = any(run.signatures.iter().map(|check| check.passed & is_among(check.key, &others)))
                    & needs_signer.into();
                goal = new_arm | new_signer;
            }
            edges
        })
    }

    pub fn reaches(&self, entry: EntryId) -> bool {
        self.edges.iter().any(|edge| edge.after.calls().last().is_some_and(|calls| calls.contains(&entry)))
    }

    /// The last move of `trace`, a call of `entry`, goes a way that no honest call has.
    pub fn is_untaken(&self, trace: &Trace<'_>, entry: EntryId) -> Term {
        let main = trace.last().main();
        // Earlier moves may have left no coin to call.
        let Some((_, call)) = main.invocations().next() else { return Term::FALSE };
        let arms = &call.run().arms;
        let is_taken = |arm: &usize| {
            self.edges.iter().any(|edge| edge.entry == entry && edge.arms.contains(&(2 * arms[*arm].0 + arm % 2)))
        };
        any((0..arms.len()).filter(|arm| !is_taken(arm)).map(|arm| arms[arm].1)) | (!self.reaches(entry)).into()
    }

    /// Three calls in a row that each change the state by the same amounts.
    fn find_strides(&mut self, bench: &Bench<'_>, entries: &[EntryId]) {
        let system = bench.system;
        let stride = |(entry, is_greedy): &(EntryId, bool)| {
            let changes = |edge: &&Edge| {
                let states = |world: &World| world.coins.iter().map(|coin| coin.lock.clone()).collect::<Vec<_>>();
                edge.entry == *entry
                    && edge.after.coins.len() == self.worlds[edge.from].coins.len()
                    && states(&edge.after) != states(&self.worlds[edge.from])
            };
            let world = &self.worlds[self.edges.iter().find(changes)?.from];
            bench.search(world, |mut trace, session| {
                session.assert(trace.steps(4, &Turn::of(*entry)));
                let numbers = Number::all(system, entry.program);
                let nobody = Actor::stranger(system, world);
                let moved = |at: usize| {
                    let changes = numbers
                        .iter()
                        .map(|number| trace.moves[at].change(number.program, |state, _| number.term(state)));
                    changes.chain([trace.moves[at].wait, trace.moves[at].outflow(system, &nobody)]).collect::<Vec<_>>()
                };
                session.assert(all(
                    (2..4).flat_map(|at| moved(at).into_iter().zip(moved(1)).map(|(own, first)| own.is(first)))
                ));
                session
                    .assert(any(moved(1)[..numbers.len()].iter().map(|change| change.is_not(0))) & trace.is_regular(1));
                let mut model = session.check(Term::TRUE).model()?;
                if *is_greedy {
                    let size: Term = moved(1)[..numbers.len()].iter().map(|change| change.abs()).sum();
                    let usual = model.int(size);
                    model = session.assuming(
                        trace.moves[1].outflow(system, &nobody).abs().le(world.funds() / 2_000),
                        |session| session.check(Term::TRUE).model().map(|model| session.maximise(model, size, 16).0),
                    )?;
                    (model.int(size) > usual).then_some(())?;
                    session.assert(size.ge(model.int(size)));
                }
                model = trace.make_typical(session, model, 1, "regular");
                model = crate::trace::first_of(
                    session,
                    model,
                    &[vec![all(trace.moves.iter().flat_map(|made| made.niceties()))]],
                );
                model = session.maximise(model, -trace.moves[1].wait, 0).0;
                Some((*entry, trace.witness(&model, 4).ok()?.world))
            })
        };
        let wanted: Vec<(EntryId, bool)> = entries.iter().flat_map(|entry| [(*entry, false), (*entry, true)]).collect();
        self.strides = workers::each(bench.run.jobs, &wanted, stride).into_iter().flatten().collect();
    }

    /// Looks for the entrypoints and branches that typical calls did not lead to: some calls ahead, and past repeats.
    fn reach_the_rest(&mut self, bench: &Bench<'_>, entries: &[EntryId]) {
        for &entry in entries {
            for _ in 0..MOST_VARIANTS {
                let goal = |trace: &Trace<'_>| self.is_untaken(trace, entry);
                if !bench.is_possible(entry, &goal) {
                    break;
                }
                let ahead = || {
                    (1..=2).filter(|_| !self.reaches(entry)).find_map(|depth| {
                        self.worlds.iter().rev().take(4).find_map(|world| approach(bench, world, depth, entry, &goal))
                    })
                };
                let Some(world) = self.jump(bench, &Turn::of(entry), &goal).or_else(ahead) else { break };
                self.worlds.push(world);
                let from = self.worlds.len() - 1;
                let edges: Vec<Edge> = entries.iter().flat_map(|other| self.calls(bench, from, *other)).collect();
                let is_new = |edge: &&Edge| edge.entry == entry && !edge.after.coins.is_empty();
                self.worlds.extend(edges.iter().find(is_new).map(|edge| edge.after.clone()));
                self.edges.extend(edges);
            }
        }
    }

    /// A state, reached by repeating one call, in which the next turn can meet `goal`.
    pub fn jump(&self, bench: &Bench<'_>, turn: &Turn, goal: &dyn Fn(&Trace<'_>) -> Term) -> Option<World> {
        self.strides.iter().filter(|(_, world)| turn.entry.is_none_or(|entry| world.has(entry.program))).find_map(
            |(repeated, world)| {
                let count = bench.search(world, |mut trace, session| {
                    let count = Term::between(0, MOST_REPEATS as i128 - 1);
                    let before = trace.repeat_last(count)?;
                    session.assert(trace.step(&Turn::of(*repeated)).valid);
                    session.assert(before(&trace) & trace.step(turn).valid);
                    session.assert(goal(&trace));
                    let model = session.check(Term::TRUE).model()?;
                    Some(session.maximise(model, -count, 0).0.index(count) + 1)
                })?;
                repeat(bench, world, count)
            },
        )
    }
}

/// A state `depth` honest calls after `world` in which a call of `entry` can meet `goal`.
fn approach(
    bench: &Bench<'_>,
    world: &World,
    depth: usize,
    entry: EntryId,
    goal: &dyn Fn(&Trace<'_>) -> Term,
) -> Option<World> {
    bench.search(world, |mut trace, session| {
        session.assert(trace.steps(depth, &Turn::default()) & trace.step(&Turn::of(entry)).valid);
        session.assert(
            goal(&trace)
                & all(trace
                    .moves
                    .iter()
                    .map(|made| made.signed_by(&|key| !is_among(key, &bench.system.stranger_keys()), &[]))),
        );
        let mut model = session.check(Term::TRUE).model()?;
        for at in 0..depth {
            model = trace.make_typical(session, model, at, &format!("person {}", world.plan.steps.len() + at + 1));
        }
        trace.witness(&model, depth).ok().map(|witness| witness.world)
    })
}

/// The step that differs from `last` as that does from `before`, in every number.
fn extrapolate(before: &Step, last: &Step, at: usize, funding: &mut dyn FnMut(usize, usize) -> usize) -> Option<Step> {
    let next = |before: u64, last: u64| last.checked_mul(2)?.checked_sub(before).or((before == last).then_some(last));
    let next_bytes = |before: &Value, last: &Value| match before.len().is_multiple_of(8)
        && before.len() == last.len()
        && before.len() != 32
        || before.len() < 8
    {
        _ if before == last => Some(last.clone()),
        true => {
            let numbers = before.chunks(8).map(decode_number).zip(last.chunks(8).map(decode_number));
            numbers
                .map(|(before, last)| last.checked_add(last.checked_sub(before)?).map(encode_number))
                .collect::<Option<Vec<_>>>()
                .map(|all| all.concat())
        }
        false => Some(last.clone()),
    };
    let mut step = last.clone();
    (step.daa_score, step.time) = (next(before.daa_score, last.daa_score)?, next(before.time, last.time)?);
    step.lock_time = next(before.lock_time, last.lock_time)?;
    for (input, old) in step.inputs.iter_mut().zip(&before.inputs) {
        input.origin = match (old.origin, input.origin) {
            (_, Origin::Output { index, .. }) => Origin::Output { step: at - 1, index },
            (Origin::Coin(old), Origin::Coin(coin)) => Origin::Coin(funding(old, coin)),
            _ => return None,
        };
        for (argument, old) in input.arguments.iter_mut().zip(&old.arguments) {
            argument.bytes = next_bytes(&old.bytes, &argument.bytes)?;
        }
    }
    for (output, old) in step.outputs.iter_mut().zip(&before.outputs) {
        output.value = next(old.value, output.value)?;
        if let (Lock::Program { state, .. }, Lock::Program { state: old, .. }) = (&mut output.lock, &old.lock) {
            *state = old.iter().zip(&*state).map(|(old, last)| next_bytes(old, last)).collect::<Option<_>>()?;
        }
    }
    Some(step)
}

/// `world` after `count` more transactions like its last, each of which the engine has accepted.
fn repeat(bench: &Bench<'_>, world: &World, count: usize) -> Option<World> {
    let (mut plan, from) = (world.plan.clone(), world.plan.steps.len());
    for at in from..from + count {
        let coins = &mut plan.coins;
        let mut funding = |old: usize, last: usize| {
            let value = (2 * coins[last].value).saturating_sub(coins[old].value).max(1);
            coins.push(fathomline_ledger::Coin { value, outpoint: None, ..coins[last].clone() });
            coins.len() - 1
        };
        let step = extrapolate(&plan.steps[at - 2], &plan.steps[at - 1], at, &mut funding)?;
        plan.steps.push(step);
    }
    let chain = &bench.system.chain;
    chain.judge(&plan, from)?.iter().all(|ruling| ruling.accepted()).then_some(())?;
    let moved = |origin| match origin {
        Origin::Output { step, index } if step == from - 1 => Origin::Output { step: step + count, index },
        other => other,
    };
    let mut coins = chain.unspent(&plan)?;
    coins.retain(|coin| world.coins.iter().any(|old| moved(old.origin) == coin.origin));
    Some(World { daa: plan.steps.last()?.daa_score, plan, coins, ..world.clone() })
}
