//! A counter that limits payments keeps pace with them: no call pays out more than it counts.

use fathomline_contract::KAS;
use fathomline_smt::{Session, Term, all};

use super::exit::PATIENCE;
use super::{FEE, Search, keeps_it, last_pin};
use crate::describe::{self, kas};
use crate::finding::{Attack, Kind};
use crate::system::EntryId;
use crate::trace::{Actor, Holding, Number, Trace, Turn, World, word};

const KIND: Kind = Kind::LimitReset;
const MOST_STARTS: usize = 2;

/// A number that stops an entrypoint's payments, and the direction in which it does.
type Counter = (Number, i64);

pub fn search(search: &mut Search<'_>) {
    let (context, meters) = (search.context, search.meters);
    for (entry, meter) in meters.all().filter(|(entry, _)| context.entries.contains(entry)) {
        let is_counter =
            |limit: &&Counter| !limit.0.is_flag() && meter.caps.contains(&limit.0) && meter.changes.contains(&limit.0);
        let mut edges: Vec<_> = context.explored.edges.iter().filter(|edge| edge.entry == entry).collect();
        edges.dedup_by_key(|edge| edge.from);
        for counter in meter.limits.iter().filter(is_counter) {
            for edge in edges.iter().take(MOST_STARTS) {
                let world = &context.explored.worlds[edge.from];
                if let Some(rate) = rate(search, world, entry, *counter, edge.after.daa - world.daa) {
                    attack(search, world, entry, *counter, rate);
                }
            }
        }
    }
}

fn most(session: &mut Session<'_>, goal: Term, objective: Term) -> Option<i128> {
    session.assuming(goal, |session| {
        let model = session.check(Term::TRUE).model()?;
        Some(session.maximise(model, objective, 0)).filter(|best| best.1).map(|best| best.0.int(objective))
    })
}

/// What one unit of the counter is worth: how much more a call can let out for each unit that it is short of its limit.
fn rate(search: &Search<'_>, world: &World, entry: EntryId, (number, sign): Counter, wait: u64) -> Option<i128> {
    search.context.search(world, |start, session| {
        let (count, nobody) = (Term::between(-(1i64 << 50), 1i64 << 50), Actor::stranger(start.system, world));
        let set = |holding: &Holding| {
            if holding.program == number.program { holding.with(number, count * sign) } else { holding.clone() }
        };
        let mut trace = start.supposing(start.holdings.iter().map(set).collect());
        let (valid, outflow) =
            (trace.step(&Turn::of(entry).laid_out()).valid, trace.last().outflow(start.system, &nobody));
        valid.factors().is_empty().then_some(())?;
        session.assert(
            valid & trace.last().wait.is(wait) & trace.last().continues() & only_counts(search, &trace, entry, number),
        );
        let limit = most(session, outflow.gt(FEE), count)?;
        let [last, before, earlier] = [0, 1, 2].map(|short| most(session, count.is(limit - short), outflow));
        Some(before? - last?)
            .filter(|rate| *rate > 0 && earlier.zip(before).is_some_and(|(earlier, before)| earlier - before == *rate))
    })
}

/// The last move changes no other number that limits it, and so starts no new period and draws on no other budget.
fn only_counts(search: &Search<'_>, trace: &Trace<'_>, entry: EntryId, counter: Number) -> Term {
    let others = search.meters.get(entry).into_iter().flat_map(|meter| &meter.caps).filter(|other| **other != counter);
    all(others.map(|other| trace.last().change(other.program, |state, _| other.term(state)).is(0)))
}

fn attack(search: &mut Search<'_>, world: &World, entry: EntryId, (number, sign): Counter, rate: i128) {
    let system = search.context.system;
    search.context.search(world, |mut trace, session| {
        let (actor, _) = search.one_of(world, &search.suspects(world));
        // A first call takes whatever the passing of time has brought.
        let turn = Turn::of(entry).laid_out();
        session.assert(trace.step(&turn).valid & trace.step(&turn.still()).valid);
        let made = trace.last();
        let (counted, outflow) = (
            made.change(number.program, |state, _| number.term(state)) * sign * rate,
            made.outflow(system, &actor).min(made.outflow_of_richest(world)),
        );
        let outruns = counted.gt(0) & outflow.ge(counted * 2) & outflow.ge(counted + KAS) & made.continues();
        let goal = outruns
            & trace.sent_by(&actor)
            & trace.moves[0].wait.le(PATIENCE)
            & trace.moves[0].outflow(system, &actor).ge(0)
            & only_counts(search, &trace, entry, number);
        let Some((model, goal)) = search.ask(KIND, &trace, session, goal & search.is_news(&trace, &[KIND])) else {
            return;
        };
        let key = search.key_of(world, &actor, &model);
        let goal = goal & actor.key.is(word(&key));
        let Some((witness, model)) = search.show(KIND, &trace, session, goal, &[keeps_it(&trace, &actor)], 2) else {
            return;
        };
        let (label, name) = (system.label(entry), number.name(system));
        let title = format!(
            "{} can let {} out through `{label}`, of which `{name}` counts only {}",
            search.name(&key),
            kas(model.int(outflow)),
            kas(model.int(counted))
        );
        let details = vec![format!(
            "`{name}` limits what `{label}` pays, so such calls pass the limit. {}",
            describe::losers(system, world, Some(&key))
        )];
        search.report(Attack::new(KIND, entry, title, details, witness), &key, last_pin(made, entry, &model));
    });
}
