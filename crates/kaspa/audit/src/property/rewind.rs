//! Paying calls do not wind back a counter that limits them. Under a lifetime budget such a round is not endless,
//! and it still defeats the limit for a period.

use fathomline_contract::KAS;
use fathomline_smt::all;

use super::exit::PATIENCE;
use super::{FEE, Meter, Search, keeps_it, last_pin};
use crate::describe::{self, kas};
use crate::explore::Edge;
use crate::finding::{Attack, Kind};
use crate::trace::{Move, Number, Turn, word};

const KIND: Kind = Kind::LimitReset;

pub fn search(search: &mut Search<'_>) {
    let (context, meters) = (search.context, search.meters);
    for (entry, meter) in meters.all().filter(|(entry, _)| context.entries.contains(entry)) {
        let paid = |edge: &Edge| context.explored.worlds[edge.from].funds() - edge.after.funds();
        let pays = |edge: &&Edge| edge.entry == entry && edge.after.has(entry.program) && paid(edge) > i128::from(FEE);
        let Some(edge) = context.explored.edges.iter().find(pays) else { continue };
        let is_tally = |number: &Number| {
            let change = edge.after.sum(*number) - context.explored.worlds[edge.from].sum(*number);
            (change.abs() - paid(edge)).abs() <= i128::from(FEE)
        };
        let tallies: Vec<Number> = meter.changes.iter().copied().filter(is_tally).collect();
        for counter in tallies.iter().filter(|tally| tallies.len() > 1 && meter.caps.contains(tally)) {
            attack(search, edge, meter, *counter, &tallies);
        }
    }
}

fn attack(search: &mut Search<'_>, edge: &Edge, meter: &Meter, counter: Number, tallies: &[Number]) {
    let (system, entry, world) = (search.context.system, edge.entry, &search.context.explored.worlds[edge.from]);
    search.context.search(world, |mut trace, session| {
        let ((actor, _), turn) = (search.one_of(world, &search.suspects(world)), Turn::of(entry).laid_out());
        session.is_thorough = false;
        // A first call takes whatever the passing of time has brought.
        session.assert(trace.step(&turn).valid & trace.steps(2, &turn.still()));
        let (there, back) = (&trace.moves[1], &trace.moves[2]);
        let change = |made: &Move, number: Number| made.change(number.program, |state, _| number.term(state));
        let restored = meter.changes.iter().filter(|number| **number == counter || !tallies.contains(number));
        let goal = all(restored.map(|number| (change(there, *number) + change(back, *number)).is(0)))
            & change(there, counter).is_not(0)
            & all([there, back].map(|made| made.outflow(system, &actor).ge(KAS / 2) & made.continues()))
            & trace.sent_by(&actor)
            & trace.moves[0].wait.le(PATIENCE)
            & search.is_news(&trace, &[KIND]);
        let Some((model, goal)) = search.ask(KIND, &trace, session, goal) else { return };
        let key = search.key_of(world, &actor, &model);
        let goal = goal & actor.key.is(word(&key));
        let Some((witness, model)) = search.show(KIND, &trace, session, goal, &[keeps_it(&trace, &actor)], 3) else {
            return;
        };
        let (who, label, name) = (search.name(&key), system.label(entry), counter.name(system));
        let amount = kas(model.int(there.outflow(system, &actor) + back.outflow(system, &actor)));
        let title = format!("{who} can let {amount} out through two calls of `{label}`, and leave `{name}` as it was");
        let losers = describe::losers(system, world, Some(&key));
        let details =
            vec![format!("`{name}` limits what `{label}` pays, and no time passes between the calls. {losers}")];
        search.report(Attack::new(KIND, entry, title, details, witness), &key, last_pin(back, entry, &model));
    });
}
