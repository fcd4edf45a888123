//! No pointless restriction: what one entrypoint lets a party have only after a wait, with another's consent or for a
//! payment, a second does not hand him at once and for nothing.

use fathomline_contract::{DAY, Value};
use fathomline_smt::{Term, any};

use super::{DUST, FEE, Search, entry_of, keeps_it, large, last_pin};
use crate::describe::{self, kas};
use crate::explore::Edge;
use crate::finding::{Attack, Kind};
use crate::system::EntryId;
use crate::trace::{Actor, Turn, World, is_among, word};

const KIND: Kind = Kind::Escape;
/// A shorter wait is no restriction.
const SHORT_WAIT: i128 = DAY as i128 / 144;
const MOST_STARTS: usize = 4;

/// The best that a party does through a restricted entrypoint, with the help that it needs.
struct Terms {
    gain: i128,
    wait: i128,
    /// Each other party whom it must pay, with the least that he gets.
    owed: Vec<(Value, i128)>,
    needs_help: bool,
}

pub fn search(search: &mut Search<'_>) {
    let explored = search.context.explored;
    for entry in
        search.system().entries().into_iter().filter(|entry| search.context.system.asset(entry.program).is_none())
    {
        let mut edges: Vec<&Edge> = explored.edges.iter().filter(|edge| edge.entry == entry).collect();
        edges.dedup_by_key(|edge| edge.from);
        edges.sort_by_key(|edge| std::cmp::Reverse(explored.worlds[edge.from].richness(search.context.system)));
        let Some(first) = edges.first().filter(|edge| !edge.after.has(entry.program)) else { continue };
        let mut starts: Vec<&World> = edges.iter().map(|edge| &explored.worlds[edge.from]).collect();
        starts.drain(starts.len().min(MOST_STARTS) - 1..starts.len() - 1);
        for key in first.signers.iter().filter(|key| !search.context.system.trusted.contains(key)) {
            if starts.iter().all(|world| is_pointless(search, world, entry, key, false)) {
                is_pointless(search, starts[0], entry, key, true);
            }
        }
    }
}

fn terms(search: &Search<'_>, world: &World, entry: EntryId, key: &Value) -> Option<Terms> {
    search.context.search(world, |mut trace, session| {
        let (system, actor) = (trace.system, Actor::of(trace.system, world, key));
        session.assert(trace.step(&Turn::of(entry).laid_out()).valid & !trace.last().has_void_lock());
        let (made, gain) = (trace.last(), trace.gain(&actor));
        let checks = made.main_signatures();
        session
            .check(!any(checks.iter().map(|check| check.passed & check.key.is(word(key)))))
            .is_unsat()
            .then_some(())?;
        let mut best = |objective: Term| {
            session.check(Term::TRUE).model().map(|model| session.maximise(model, objective, 1_000).0.int(objective))
        };
        let (gain, wait) = (best(gain)?, -best(-made.wait)?);
        let others = world.parties(system).into_iter().filter(|other| other != key);
        let owed = others.filter_map(|other| Some((-best(-made.paid_to(word(&other)))?, other)));
        let owed = owed.filter(|owed| owed.0 > i128::from(DUST)).map(|(least, other)| (other, least)).collect();
        Some(Terms { gain, wait, owed, needs_help: session.check(trace.sent_by(&actor)).is_unsat() })
    })
}

/// Whether the party has a better way than `entry` in this state. With `shows`, that way is reported.
fn is_pointless(search: &mut Search<'_>, world: &World, entry: EntryId, key: &Value, shows: bool) -> bool {
    let (system, genesis) = (search.context.system, &search.context.explored.worlds[0]);
    let Some(Terms { gain, wait, mut owed, needs_help }) = terms(search, world, entry, key) else { return false };
    // A payment is a debt if its payee can enforce it, and has come by that right since genesis.
    owed.retain(|(payee, least)| {
        !search.cannot_get(world, payee, None, least / 2, 2) && search.cannot_get(genesis, payee, None, least / 2, 1)
    });
    let sweeps = gain >= world.funds_of(entry.program) / 10 * 8 && gain >= large(world);
    let how = match owed.first() {
        Some((payee, least)) => format!("only by paying {} {}", search.name(payee), kas(*least)),
        None if sweeps && wait > SHORT_WAIT => format!("only after {}", describe::wait(wait)),
        None if sweeps && needs_help && !system.program(entry.program).restricts_outputs(entry.entry) => {
            "only with another's signature".to_owned()
        }
        None => return false,
    };
    search.context.search(world, |mut trace, session| {
        let actor = Actor::of(system, world, key);
        let others = system
            .entries()
            .into_iter()
            .filter(|other| *other != entry && !system.program(other.program).reads_time(other.entry))
            .collect();
        session.assert(trace.step(&Turn { only: Some(others), ..Turn::default().laid_out() }).valid);
        let (made, payees) = (trace.last(), owed.iter().map(|owed| owed.0.clone()).collect::<Vec<_>>());
        let is_unpaid = !any(made
            .tx
            .outputs()
            .iter()
            .map(|output| output.used & output.lock.is_key() & is_among(output.lock.word, &payees)));
        let is_sooner = made.wait.le(if owed.is_empty() && !needs_help { 1 } else { wait.max(1) });
        let is_better =
            trace.gain(&actor).ge(gain + owed.iter().map(|owed| owed.1 / 2).sum::<i128>() - i128::from(FEE));
        let signs = any(made.main_signatures().iter().map(|check| check.passed & check.key.is(word(key))));
        let goal = trace.sent_by(&actor)
            & signs
            & is_unpaid
            & is_sooner
            & is_better
            & trace.costs_no_tokens(&actor)
            & !trace.uses_stand_in()
            & search.is_news(&trace, &[KIND]);
        if !shows {
            return session.check(goal).is_sat();
        }
        let Some((witness, model)) = search.show(KIND, &trace, session, goal, &[keeps_it(&trace, &actor)], 1) else {
            return false;
        };
        let free = entry_of(&trace, made, &model);
        let title = format!(
            "{} can take {} through `{}`, which `{}` gives him {how}",
            search.name(key),
            kas(model.int(trace.gain(&actor))),
            system.label(free),
            system.label(entry)
        );
        let details = vec![format!(
            "In every state that was tried, the restriction binds nothing. {}",
            describe::losers(system, world, Some(key))
        )];
        search.report(Attack::new(KIND, free, title, details, witness), key, last_pin(made, free, &model));
        true
    })
}
