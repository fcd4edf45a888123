//! What each entrypoint does to the state, and which numbers of the state limit what it pays out.

use fathomline_smt::{Term, any};

use super::FEE;
use crate::context::Context;
use crate::system::{EntryId, System};
use crate::trace::{Actor, Holding, Number, Trace, Turn, World};
use crate::workers;

/// Far beyond any limit, with every bit set, and still small enough to be multiplied a little.
const FAR: i64 = (1 << 50) - 1;
const MOST_ARMS: usize = 16;

#[derive(Clone, Default)]
pub struct Meter {
    /// The most that one call lets out, in the state that was tried.
    pub outflow: i128,
    pub changes: Vec<Number>,
    /// The numbers that can stop it from paying as much, each with the direction in which they do.
    pub limits: Vec<(Number, i64)>,
    /// Those that stop it, or one of its branches, however rich the coin is. A debt to others is no such number.
    pub caps: Vec<Number>,
    /// The numbers that an honest call of it raises by just what it pays in.
    pub books: Vec<Number>,
    /// For an entrypoint that pays nothing: the numbers that stop it in one direction only, each with that direction.
    pub gates: Vec<(Number, i64)>,
}

#[derive(Default)]
pub struct Meters(Vec<(EntryId, Meter)>);

/// Its greatest and its least value, each with its direction.
fn extremes(system: &System<'_>, number: Number) -> [(i64, i64); 2] {
    let far = FAR.min(i64::MAX >> (64 - 8 * number.width));
    match number.is_flag() {
        true => [(if number.is_declared(system) { 1 } else { far }, 1), (0, -1)],
        false => [(far, 1), (-far, -1)],
    }
}

fn gates(context: &Context<'_>, world: &World, entry: EntryId, numbers: &[Number]) -> Vec<(Number, i64)> {
    context.search(world, |start, session| {
        let mut stops = |number: Number, value: i64| {
            let changed = |holding: &Holding| {
                if holding.program == number.program { holding.with(number, value.into()) } else { holding.clone() }
            };
            let mut trace = start.supposing(start.holdings.iter().map(changed).collect());
            session.check_roughly(trace.step(&Turn::of(entry).laid_out()).valid).is_unsat()
        };
        let own = numbers.iter().copied().filter(|number| number.program == entry.program && !number.is_flag());
        let gate = |number: Number| match extremes(context.system, number).map(|far| stops(number, far.0)) {
            [true, false] => Some((number, 1)),
            [false, true] => Some((number, -1)),
            _ => None,
        };
        own.filter_map(gate).collect()
    })
}

fn meter(context: &Context<'_>, entry: EntryId) -> Meter {
    let system = context.system;
    let numbers: Vec<Number> = (0..system.members.len())
        .flat_map(|program| Number::all(system, program))
        .filter(|number| !context.invariants.fixes(*number))
        .collect();
    let changes = context.search_invariant(|mut trace, session| {
        session.assert(trace.step(&Turn::of(entry).laid_out()).valid & trace.last().continues());
        let made = trace.last();
        let is_plain = |number: &Number| {
            made.change(number.program, |_, _| 1.into()).is(0) | (number.program != entry.program).into()
        };
        let can_change = |number: &&Number| {
            !session
                .check_roughly(is_plain(number) & made.change(number.program, |state, _| number.term(state)).is_not(0))
                .is_unsat()
        };
        numbers.iter().filter(|number| number.program == entry.program).filter(can_change).copied().collect()
    });
    let mut starts: Vec<usize> =
        context.explored.edges.iter().filter(|edge| edge.entry == entry).map(|edge| edge.from).collect();
    starts.dedup();
    let measure = |at: &usize| {
        let world = &context.explored.worlds[*at];
        context.search(world, |start, session| {
            let (nobody, mut trace) = (Actor::stranger(system, world), start.supposing(start.holdings.clone()));
            let (valid, outflow) =
                (trace.step(&Turn::of(entry).laid_out()).valid, trace.last().outflow(system, &nobody));
            let (most, wait) = session.assuming(valid & outflow.gt(0), |session| {
                let first = session.prefer(Term::TRUE, &[outflow.gt(FEE)]).model()?;
                let wait = session.maximise(first, -trace.last().wait, 2).0.int(trace.last().wait)
                    + i128::from(fathomline_contract::DAY) * 400;
                let model = session.check(trace.last().wait.le(wait)).model()?;
                Some((
                    session.assuming(trace.last().wait.le(wait), |session| {
                        session.maximise(model, outflow, 2).0.int(outflow)
                    }),
                    wait,
                ))
            })?;
            let pays =
                |trace: &Trace<'_>| trace.last().wait.le(wait) & trace.last().outflow(system, &nobody).gt(most / 2);
            let paying: Vec<usize> = session.assuming(valid & pays(&trace), |session| {
                let arms = trace.last().arms().into_iter().take(MOST_ARMS);
                arms.filter(|arm| session.check(arm.1).is_sat()).map(|arm| arm.0).collect()
            });
            let mut stops = |number: Number, value: i64, riches: i64, branches: &[usize]| {
                let holdings = start.holdings.iter().map(|holding| {
                    let mut changed = holding.clone();
                    if holding.program == number.program {
                        changed = holding.with(number, value.into());
                    }
                    changed.coin.value = changed.coin.value + riches;
                    changed
                });
                let mut other = start.supposing(holdings.collect());
                let valid = other.step(&Turn::of(entry).laid_out()).valid;
                // A branch that the new value decides by itself is no limit.
                let mut arms = other.last().arms();
                arms.retain(|arm| branches.contains(&arm.0) && session.check(arm.1).is_sat());
                session.assuming(valid & pays(&other), |session| {
                    let is_stopped = session.check(Term::TRUE).is_unsat();
                    (is_stopped, is_stopped || arms.into_iter().any(|arm| session.check(arm.1).is_unsat()))
                })
            };
            let mut found = Meter { outflow: most, ..Meter::default() };
            for &number in numbers.iter().filter(|number| world.has(number.program)) {
                for (value, sign) in extremes(system, number) {
                    let branches = if number.is_flag() { &[] } else { &paying[..] };
                    let (wholly, in_part) = stops(number, value, 0, branches);
                    found.limits.extend(wholly.then_some((number, sign)));
                    if in_part && !found.caps.contains(&number) && stops(number, value, 4 * FAR, branches).1 {
                        found.caps.push(number);
                    }
                }
            }
            Some(found)
        })
    };
    let free = || {
        let gates = starts.first().map(|at| gates(context, &context.explored.worlds[*at], entry, &numbers));
        Meter { gates: gates.unwrap_or_default(), ..Meter::default() }
    };
    let is_book = |number: &&Number| {
        context.explored.edges.iter().filter(|edge| edge.entry == entry).any(|edge| {
            let before = &context.explored.worlds[edge.from];
            let paid_in = edge.after.funds() - before.funds();
            paid_in > i128::from(FEE) && edge.after.sum(**number) - before.sum(**number) == paid_in
        })
    };
    Meter {
        changes,
        books: numbers.iter().filter(is_book).copied().collect(),
        ..starts.iter().take(3).find_map(measure).unwrap_or_else(free)
    }
}

impl Meters {
    pub fn of(context: &Context<'_>) -> Self {
        let entries = context.system.entries();
        Self(workers::each(context.run.jobs, &entries, |entry| (*entry, meter(context, *entry))))
    }

    pub fn get(&self, entry: EntryId) -> Option<&Meter> {
        self.0.iter().find(|known| known.0 == entry).map(|known| &known.1)
    }

    pub fn all(&self) -> impl Iterator<Item = (EntryId, &Meter)> {
        self.0.iter().map(|(entry, meter)| (*entry, meter))
    }

    /// The number is there to count payments: it records deposits, or some move's entrypoint can change it.
    pub fn counts_in(&self, moves: &[crate::trace::Move], number: Number) -> Term {
        Term::from(self.all().any(|(_, meter)| meter.books.contains(&number)))
            | any(moves.iter().map(|made| {
                made.calls_any(|entry| self.get(entry).is_some_and(|meter| meter.changes.contains(&number)))
            }))
    }
}
