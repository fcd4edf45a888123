//! Honest histories from genesis, which give the searches their states to start from.

mod layouts;
mod strides;

use std::collections::{BTreeMap, BTreeSet};

use fathomline_contract::{KAS, Value};

use fathomline_smt::{Model, Term, all, any, effort};

pub use self::strides::MOST_REPEATS;
use crate::context::Bench;
use crate::system::{EntryId, System};
use crate::trace::{Actor, Layouts, Number, Trace, Turn, World, instance, is_among, word};
use crate::workers;

/// How many states are called from, and how many are kept for the searches.
const MOST_EXPANDED: usize = 8;
const MOST_WORLDS: usize = 10;
/// How many different signers or branches of one entrypoint are tried from one state.
const MOST_VARIANTS: usize = 3;

/// After a large deposit a modest one is tried, since a large one can fill whatever it goes into.
const MODEST: i64 = 20 * KAS;

/// What the search for one branch may spend, in the solver's steps.
const ALLOWANCE: u64 = 5_000_000;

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
    pub layouts: Layouts,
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
    traits.extend((!world.messages(system).is_empty()).then_some((usize::MAX, 1, 0)));
    let funds = system.genesis.iter().map(|coin| i128::from(coin.value)).sum::<i128>();
    let is_modest = (funds + i128::from(MODEST) / 2..=funds + 2 * i128::from(MODEST)).contains(&world.funds());
    traits.extend((world.funds() > funds + funds / 50 || is_modest).then_some((usize::MAX, 0, is_modest.into())));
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
                found.add(bench, edge);
            }
        }
        found.trim(&seen, &expanded);
        found.find_strides(bench, &entries);
        let reached: Vec<EntryId> = entries.iter().copied().filter(|entry| found.reaches(*entry)).collect();
        found.find_odd_layouts(bench, &reached);
        found.reach_the_rest(bench, &entries);
        found
            .find_odd_layouts(bench, &entries.into_iter().filter(|entry| !reached.contains(entry)).collect::<Vec<_>>());
        found
    }

    /// `bench` with the layouts that are known so far.
    pub fn bench<'a>(&'a self, bench: &Bench<'a>) -> Bench<'a> {
        Bench { layouts: &self.layouts, ..*bench }
    }

    fn add(&mut self, bench: &Bench<'_>, edge: Edge) {
        self.learn(layouts::of_last(bench, &edge.after));
        self.edges.push(edge);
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
        let mut edges = Vec::new();
        if self.worlds[from].has(entry.program) {
            if self.reaches(entry) {
                self.add_calls(bench, from, &Turn::of(entry).laid_out(), &mut edges);
            }
            self.add_calls(bench, from, &Turn::of(entry), &mut edges);
        }
        edges
    }

    fn add_calls(&self, bench: &Bench<'_>, from: usize, turn: &Turn, edges: &mut Vec<Edge>) {
        let (system, world, Some(entry)) = (bench.system, &self.worlds[from], turn.entry) else { return };
        let earlier = || self.edges.iter().filter(|edge| edge.entry == entry);
        let leads_nowhere =
            |edge: &Edge| edge.after.coins.is_empty() || edge.after.has_states_of(&self.worlds[edge.from]);
        let is_idle = earlier().all(leads_nowhere) && earlier().count() >= MOST_VARIANTS;
        let most = MOST_VARIANTS - usize::from(from > 0);
        self.bench(bench).search(world, |mut trace, session| {
            let valid = trace.step(turn).valid;
            let (made, parties) = (trace.last(), world.parties(system));
            let is_honest = valid & made.signed_by(&|key| !is_among(key, &system.stranger_keys()), &[]);
            let deposit = -made.outflow(system, &Actor::stranger(system, world));
            let is_new = |edges: &[Edge]| {
                let is_taken = |arm: &usize| {
                    self.edges.iter().chain(edges).any(|edge| edge.entry == entry && edge.arms.contains(arm))
                };
                let new_arm = any(made.arms().into_iter().filter(|arm| !is_taken(&arm.0)).map(|arm| arm.1));
                let others = parties.iter().filter(|key| edges.iter().all(|edge| !edge.signers.contains(key)));
                let others: Vec<Value> = others.cloned().collect();
                let checks = made.main_signatures().into_iter();
                let new_signer = any(checks.map(|check| check.passed & is_among(check.key, &others)));
                let is_laid_out = turn.is_laid_out || !self.reaches(entry);
                match edges {
                    [] if !is_idle => Term::TRUE,
                    [only] if from == 0 && only.after.funds() > world.funds() + i128::from(MODEST) => {
                        deposit.spans(MODEST / 2, MODEST) | new_arm | new_signer & (!only.signers.is_empty()).into()
                    }
                    [_, ..] if is_laid_out && edges.iter().all(|edge| !edge.signers.is_empty()) => new_arm | new_signer,
                    _ => new_arm,
                }
            };
            if is_honest & is_new(edges) == Term::FALSE {
                return;
            }
            session.assert(is_honest);
            while edges.len() < most
                && let Some(model) = session.check(is_new(edges)).model()
            {
                let person = format!("person {}{}", world.plan.steps.len() + 1, ["", "b", "c"][edges.len()]);
                let typical = session.assuming(is_new(edges), |session| {
                    let model = trace.make_typical(session, model, 0, &person);
                    let witness = trace.witness(&model, 1).ok().map(|witness| (witness, model));
                    witness.or_else(|| trace.solve(session, Term::TRUE, &[]).found())
                });
                let Some((witness, model)) = typical else { break };
                let arms = made.arms().into_iter().filter(|arm| model.holds(arm.1)).map(|arm| arm.0).collect();
                edges.push(Edge {
                    from,
                    entry,
                    signers: signers(&trace, &model, &parties),
                    after: witness.world,
                    arms,
                });
            }
        });
    }

    /// The fields that some honest call changes, each by its program and name.
    pub fn changing_fields(&self, system: &System<'_>) -> Vec<(usize, String)> {
        let coins = self.edges.iter().flat_map(|edge| &edge.after.coins).map(instance);
        let changed = coins.flat_map(|(program, state)| {
            let fields = system.program(program).fields.iter().zip(state.iter().zip(system.program(program).genesis()));
            fields.filter(|(_, (own, first))| *own != first).map(move |(field, _)| (program, field.name.clone()))
        });
        changed.collect::<BTreeSet<_>>().into_iter().collect()
    }

    pub fn reaches(&self, entry: EntryId) -> bool {
        self.edges.iter().any(|edge| edge.after.calls().last().is_some_and(|calls| calls.contains(&entry)))
    }

    /// The last move of `trace`, a call of `entry`, goes a way that no honest call has.
    pub fn is_untaken(&self, trace: &Trace<'_>, entry: EntryId) -> Term {
        let is_taken = |arm: &usize| self.edges.iter().any(|edge| edge.entry == entry && edge.arms.contains(arm));
        any(trace.last().arms().into_iter().filter(|arm| !is_taken(&arm.0)).map(|arm| arm.1))
            | (!self.reaches(entry)).into()
    }

    /// Looks for the entrypoints and branches that typical calls did not lead to: some calls ahead, and past repeats.
    fn reach_the_rest(&mut self, bench: &Bench<'_>, entries: &[EntryId]) {
        for &entry in entries {
            let limit = effort() + if self.reaches(entry) { ALLOWANCE } else { 4 * ALLOWANCE };
            for _ in (0..MOST_VARIANTS).take_while(|_| effort() < limit) {
                let Some(layout) = layouts::anywhere(bench, entry, &|trace| self.is_untaken(trace, entry)) else {
                    break;
                };
                self.learn(layout);
                let goal = |trace: &Trace<'_>| self.is_untaken(trace, entry);
                let ahead = || {
                    let depths = match (
                        self.reaches(entry),
                        self.layouts
                            .usual
                            .iter()
                            .flat_map(|layout| layout.spends())
                            .any(|spend| (spend.program, spend.entry) == (entry.program, entry.entry)),
                    ) {
                        (false, true) => 1..=4,
                        (true, _) => 1..=2,
                        (false, false) => 1..=1,
                    };
                    // A commitment is often made once, at the start, and the states since hold one that nobody can open.
                    let worlds = || self.worlds.iter().skip(1).rev().take(3).chain(&self.worlds[..1]);
                    let mut starts = depths.flat_map(|depth| worlds().map(move |world| (world, depth)));
                    starts
                        .by_ref()
                        .take_while(|_| effort() < limit)
                        .find_map(|(world, depth)| approach(&self.bench(bench), world, depth, entry, &goal))
                };
                // With no covenant id, anyone can put a second coin at the same address.
                let doubled = || {
                    let is_wanted = !self.reaches(entry) && !bench.system.frame.binds;
                    let twins = self.worlds[0].with_twin(bench.system, 0, "twin").filter(|_| is_wanted)?;
                    honest_call(&self.bench(bench), &twins, entry).map(|_| twins)
                };
                let Some(world) = self.jump(bench, &Turn::of(entry), &goal).or_else(ahead).or_else(doubled) else {
                    break;
                };
                // A call that was aimed at a branch may still take another, and would lead here again.
                if self.worlds.iter().any(|known| known.has_states_of(&world) && known.daa == world.daa) {
                    break;
                }
                self.worlds.push(world);
                let from = self.worlds.len() - 1;
                let edges: Vec<Edge> = entries.iter().flat_map(|other| self.calls(bench, from, *other)).collect();
                let is_new = |edge: &&Edge| edge.entry == entry && !edge.after.coins.is_empty();
                self.worlds.extend(edges.iter().find(is_new).map(|edge| edge.after.clone()));
                edges.into_iter().for_each(|edge| self.add(bench, edge));
            }
        }
    }
}

/// Some coin is owned by its own covenant id or by a script that the solver made up, so that anyone may spend it.
fn gives_away(system: &System<'_>, world: &World) -> bool {
    world.coins.iter().any(|coin| {
        let (program, state) = instance(coin);
        let is_keeper = |owner: &Value| {
            let mut others = world
                .coins
                .iter()
                .map(|other| &other.covenant_id[..])
                .chain(system.lineages.iter().map(|lineage| &lineage.id[..]));
            *owner != coin.covenant_id && others.any(|id| id == owner)
        };
        let owner = system.owner_field(program).map(|field| &state[field]);
        owner.is_some_and(|owner| *owner != [0; 32] && system.keys_in(owner).is_empty() && !is_keeper(owner))
    })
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
        session.is_thorough = false;
        session.assert(trace.steps(depth, &Turn::default().laid_out()) & trace.step(&Turn::of(entry).laid_out()).valid);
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
        trace.witness(&model, depth).ok().map(|witness| witness.world).filter(|world| !gives_away(bench.system, world))
    })
}

/// The state after an honest call of `entry`.
pub fn honest_call(bench: &Bench<'_>, world: &World, entry: EntryId) -> Option<World> {
    bench.search(world, |mut trace, session| {
        let made = trace.step(&Turn::of(entry).laid_out());
        session.assert(made.valid & made.signed_by(&|key| !is_among(key, &bench.system.stranger_keys()), &[]));
        let model = session.check(Term::TRUE).model()?;
        let model = trace.make_typical(session, model, 0, &format!("person {}", world.plan.steps.len() + 1));
        trace.witness(&model, 1).ok().map(|witness| witness.world)
    })
}
