//! A signer whom the contract limits cannot take the funds by first changing the state in his own favour.

use fathomline_contract::{KAS, Value};
use fathomline_smt::{Session, Term, all, any};

use super::escape::{has_others, show, sweeps_most};
use super::lunch::is_first_deposit;
use super::{DUST, Search, entry_of, large};
use crate::finding::Kind;
use crate::system::EntryId;
use crate::trace::{Actor, Trace, Turn, World, word};

/// How many calls are tried, and from how many states.
const DEPTHS: [(usize, usize); 3] = [(2, usize::MAX), (3, 12), (4, 2)];

pub fn search(search: &mut Search<'_>) {
    let limited = limited_parties(search);
    for (depth, most) in DEPTHS {
        search.starts(most).into_iter().for_each(|world| take_over(search, world, depth, &limited));
    }
}

/// A party who signs some honest call that lets funds out, but only a little or only to others.
struct Limited {
    key: Value,
    /// No honest state lets him take a large amount himself.
    is_strictly: bool,
    /// No honest call of his lets anything out: he only votes, attests or rules.
    is_unpaid: bool,
}

fn limited_parties(search: &Search<'_>) -> Vec<Limited> {
    let (system, explored) = (search.system(), search.context.explored);
    let (mut limited, mut tried) = (Vec::<Limited>::new(), Vec::new());
    for edge in &explored.edges {
        let pays = search.meters.get(edge.entry).is_some_and(|meter| meter.outflow > i128::from(super::FEE));
        for key in edge.signers.iter().filter(|_| pays) {
            if tried.contains(&(key, edge.entry)) || limited.iter().any(|known| known.key == *key) {
                continue;
            }
            tried.push((key, edge.entry));
            if search
                .sweeps_after(&explored.worlds[edge.from], key, &|trace, _| trace.last().takes(edge.entry))
                .is_none()
            {
                let own = explored.edges.iter().filter(|edge| edge.signers.contains(key)).map(|edge| edge.from);
                let mut worlds =
                    own.collect::<std::collections::BTreeSet<_>>().into_iter().map(|at| &explored.worlds[at]);
                let is_strictly = worlds.all(|world| search.cannot_get(world, key, None, large(world), 1));
                let restricts = system.program(edge.entry.program).pins_outputs(edge.entry.entry);
                limited.extend((restricts || is_strictly).then(|| Limited {
                    key: key.clone(),
                    is_strictly,
                    is_unpaid: false,
                }));
            }
        }
    }
    let unpaid = explored.worlds[0].parties(system).into_iter().filter(|key| {
        tried.iter().all(|paying| paying.0 != key) && explored.edges.iter().any(|edge| edge.signers.contains(key))
    });
    limited.extend(unpaid.map(|key| Limited { key, is_strictly: true, is_unpaid: true }));
    limited
}

/// A party whom the contract limits gets everything in a few calls of his own. No time passes between them, unless he
/// is limited strictly.
fn take_over(search: &mut Search<'_>, world: &World, depth: usize, limited: &[Limited]) {
    let suspects: Vec<Value> = search
        .suspects(world)
        .into_iter()
        .filter(|key| limited.iter().any(|limited| limited.key == *key) && has_others(search, world, key, 0))
        .collect();
    if suspects.is_empty() || !search.affords(Kind::Escape, depth) {
        return;
    }
    search.context.search(world, |mut trace, session| {
        let (actor, is_party) = search.one_of(world, &suspects);
        search.play(Kind::Escape, &mut trace, session, depth);
        let strict =
            limited.iter().filter(|limited| limited.is_strictly).map(|limited| actor.key.is(word(&limited.key)));
        let may_wait = any(strict) & trace.total(|made| made.wait).le(super::exit::PATIENCE);
        let is_cheap = trace.total(|made| made.paid(&actor)).le(KAS + KAS / 2)
            & trace.costs_no_tokens(&actor)
            & !is_first_deposit(&trace, &actor);
        session.assert(
            is_party
                & trace.sent_by(&actor)
                & (trace.is_still(1) | may_wait)
                & sweeps_most(&trace, &actor)
                & is_cheap
                & !trace.uses_stand_in(),
        );
        session
            .assert(all(trace.moves[..depth - 1].iter().map(|made| made.gain(trace.system, &actor).lt(large(world)))));
        // One who is never paid must have written himself in, which no honest call of another can be blamed for.
        let is_unpaid = |key: &Value| limited.iter().any(|limited| limited.key == *key && limited.is_unpaid);
        let names_himself =
            |key: &Value| any(trace.moves.iter().map(|made| made.mentions(trace.system, word(key)).gt(0)));
        session.assert(all(suspects
            .iter()
            .filter(|key| is_unpaid(key))
            .map(|key| actor.key.is(word(key)).implies(names_himself(key)))));
        let mut asked: Vec<Value> = Vec::new();
        while let Some((model, goal)) =
            search.ask(Kind::Escape, &trace, session, search.is_news(&trace, &[Kind::Escape]))
        {
            let (key, first) = (search.key_of(world, &actor, &model), &trace.moves[0]);
            let is_him = actor.key.is(word(&key));
            if !asked.contains(&key) {
                let wait = search.sweeps_after(world, &key, &|_, _| Term::TRUE);
                session.assert(wait.map_or(Term::TRUE, |wait| is_him.implies(trace.total(|made| made.wait).lt(wait))));
                asked.push(key);
                continue;
            }
            let entry = entry_of(&trace, first, &model);
            if is_unpaid(&key) && needs_nobody(search, &key) {
                search.wonder(
                    entry,
                    &key,
                    "He can name himself, and then take everything. Is he trusted so far?".into(),
                );
                session.assert(!is_him);
            } else if is_usual(search, world, entry, &key, depth - 1) {
                search.wonder(entry, &key, "After this call he can take everything at once. Is that meant?".into());
            } else {
                show(
                    search,
                    &trace,
                    session,
                    &actor,
                    goal & is_him & first.takes(entry),
                    &key,
                    "An earlier call of his own changes what a later one is held to.",
                );
            }
            session.assert(!(is_him & first.takes(entry)));
        }
    });
}

/// Whether an honest call of `entry` leads to the same, so that it is a stage of the design.
fn is_usual(search: &Search<'_>, world: &World, entry: EntryId, key: &[u8], depth: usize) -> bool {
    let explored = search.context.explored;
    let edges =
        explored.edges.iter().filter(|edge| edge.entry == entry && std::ptr::eq(&explored.worlds[edge.from], world));
    edges.into_iter().any(|edge| {
        let sweeps = |trace: &Trace<'_>, session: &mut Session<'_>| {
            let actor = Actor::of(trace.system, &edge.after, key);
            session.check(trace.sent_by(&actor) & trace.gain(&actor).ge(world.funds() / 10 * 7)).is_sat().then_some(())
        };
        !edge.after.coins.is_empty()
            && search.deepen(&edge.after, depth, sweeps).is_some()
            && !is_by_choice(search, world, entry, key, depth)
    })
}

/// Whether some other call of `entry` by the same party changes the state and leaves him without the funds.
fn is_by_choice(search: &Search<'_>, world: &World, entry: EntryId, key: &[u8], depth: usize) -> bool {
    let numbers = search.meters.get(entry).map(|meter| meter.changes.clone()).unwrap_or_default();
    let modest = search.context.search(world, |mut trace, session| {
        let actor = Actor::of(trace.system, world, key);
        session.assert(
            trace.step(&Turn::of(entry)).valid
                & trace.sent_by(&actor)
                & trace.last().continues()
                & trace.gain(&actor).le(DUST),
        );
        let size: Term =
            numbers.iter().map(|number| trace.last().change(number.program, |state, _| number.term(state)).abs()).sum();
        let model = session.check(size.gt(0)).model()?;
        let least = session.assuming(size.gt(0), |session| session.maximise(model, -size, 2).0.int(size));
        trace.solve(session, size.spans(1, least), &[]).found().map(|found| found.0.world)
    });
    modest.is_some_and(|after| search.cannot_get(&after, key, None, world.funds() / 10 * 7, depth))
}

/// Whether he may be able to take the funds with no call by anybody but those who could take them from the start.
fn needs_nobody(search: &Search<'_>, key: &[u8]) -> bool {
    let (worlds, depth) = (&search.context.explored.worlds, DEPTHS[DEPTHS.len() - 1].0 + 1);
    let is_owner = |key: &Value| search.sweeps_after(&worlds[0], key, &|trace, _| trace.last().wait.le(1)).is_some();
    let owners: Vec<Value> = worlds[0].parties(search.system()).into_iter().filter(is_owner).collect();
    let mut left = worlds.iter().filter(|world| world.signers(search.system()).iter().all(|own| owners.contains(own)));
    left.any(|world| !search.cannot_get(world, key, None, world.funds() / 10 * 8, depth))
}
