//! No pump: while the clock stands still, no round of calls can be repeated without end to let funds out past a
//! limit, or to raise what its caller is owed.

use fathomline_contract::{KAS, Value};
use fathomline_smt::{Answer, Model, Session, Term, all, any, effort};

use super::escape::free_exit;
use super::round::{Round, round, total};
use super::{FEE, Search, entries_of, keeps_it, last_pin};
use crate::describe::{self, kas};
use crate::finding::{Attack, Kind};
use crate::system::EntryId;
use crate::trace::{Actor, Holding, Move, Number, Trace, Turn, World, word};

const KINDS: [Kind; 4] = [Kind::Drain, Kind::Theft, Kind::LimitReset, Kind::GainfulCycle];
/// The calls before the round, the calls in it, whether it may change the state, from how many states that is tried,
/// and how many quarters of the usual allowance it gets.
const SHAPES: [(usize, usize, bool, usize, u64); 9] = [
    (0, 1, true, usize::MAX, 4),
    (0, 2, false, usize::MAX, 4),
    (0, 2, true, usize::MAX, 3),
    (1, 1, true, 4, 1),
    (0, 3, false, 4, 1),
    (1, 2, false, 3, 1),
    (0, 4, false, 3, 1),
    (1, 2, true, 2, 1),
    (0, 3, true, 2, 1),
];

/// What has turned out harmless, each for the holder of one key.
#[derive(Default)]
struct Tried {
    /// The entrypoints of a round that raises a number, and yet not what he can take.
    credits: Vec<(Value, Vec<EntryId>)>,
    /// An entrypoint that lets him take most of the funds at once.
    unlimited: Vec<(Value, EntryId)>,
}

pub fn search(search: &mut Search<'_>) {
    let context = search.context;
    // Where no script looks at what an output holds, the KAS is postage, and one call can take it anyway.
    if !context.system.programs().iter().any(|program| program.reads_output_values()) {
        return;
    }
    let mut tried = Tried::default();
    let mut possible: [Option<Vec<EntryId>>; 3] = Default::default();
    let (start, quarter) = (effort(), (search.allowance - effort()) / 4);
    for (rank, (lead, length, drifts, most, quarters)) in SHAPES.into_iter().enumerate() {
        // A hard question about one of the first shapes must not use up the allowance of the next.
        search.allowance = (effort() + quarters * quarter).min(if rank < 3 { u64::MAX } else { start + 8 * quarter });
        if !search.affords(Kind::LimitReset, lead + length) {
            return;
        }
        let known = possible
            .get_mut(length)
            .filter(|_| drifts)
            .map(|known| known.get_or_insert_with(|| in_some_round(search, length)));
        let only = known.map_or_else(|| context.system.entries(), |known| known.clone());
        let turns = vec![Turn { only: Some(only.clone()), ..Turn::attack().laid_out() }; length];
        for world in search.starts(most).into_iter().filter(|_| !only.is_empty()) {
            if search.affords(Kind::LimitReset, lead + length) {
                context
                    .search(world, |trace, session| attack(search, trace, session, (lead, drifts), &turns, &mut tried));
            }
        }
    }
}

/// The entrypoints that may take part in an endless round of this length, in any state that the invariants allow.
fn in_some_round(search: &Search<'_>, length: usize) -> Vec<EntryId> {
    let (context, entries) = (search.context, search.system().entries());
    context.search_invariant(|mut trace, session| {
        let mut actor =
            Actor::new(trace.system, &context.explored.worlds[0], fathomline_semantics::Unknowns::Fresh.word(32));
        actor.hears_all = true;
        let round = round(search, &mut trace, &vec![Turn::attack().laid_out(); length], true, &actor);
        session.is_thorough = false;
        session.assert(round.is_endless & trace.sent_by(&actor));
        session.assert(round.pays(search, &trace, &actor) | round.builds_credit(search, &trace, &actor));
        let (uses, mut found) = (|entry: &EntryId| any(trace.moves.iter().map(|made| made.takes(*entry))), Vec::new());
        loop {
            let others: Vec<EntryId> = entries.iter().copied().filter(|entry| !found.contains(entry)).collect();
            match session.check_roughly(any(others.iter().map(uses))) {
                Answer::Sat(model) => found.extend(others.into_iter().filter(|entry| model.holds(uses(entry)))),
                Answer::Unsat => return found,
                _ => return entries,
            }
        }
    })
}

fn attack(
    search: &mut Search<'_>,
    mut trace: Trace<'_>,
    session: &mut Session<'_>,
    (lead, drifts): (usize, bool),
    turns: &[Turn],
    tried: &mut Tried,
) {
    let world = trace.world;
    let (actor, _) = search.one_of(world, &[search.suspects(world), search.coalitions(world)].concat());
    session.is_thorough = false;
    session.assert(trace.steps(lead, &Turn::attack().laid_out()));
    // With more he could buy the coin, and what he then takes from it would be his own.
    session.assert(trace.gain(&actor).ge(-world.funds() / 20));
    let round = round(search, &mut trace, turns, drifts, &actor);
    session.assert(round.is_endless & trace.sent_by(&actor));
    let pays = round.pays(search, &trace, &actor);
    let signs_whole = |keys: &Value| {
        any(trace.moves[lead..].iter().map(|made| all(keys.chunks(32).map(|key| made.is_signed_by(word(key))))))
    };
    let keeps = total(&trace.moves[lead..], |made| made.gain(trace.system, &actor)).gt(FEE);
    session.assert(all(actor
        .coalitions
        .iter()
        .map(|keys| actor.key.is(word(keys)).implies(pays & keeps & signs_whole(keys)))));
    let is_he = |key: &Value| actor.key.is(word(key)) | search.is_stranger(key).into();
    let uses = |entry: &EntryId| any(trace.moves[lead..].iter().map(|made| made.takes(*entry)));
    let is_tried = |(key, calls): &(Value, Vec<EntryId>)| {
        let is_among = |made: &Move| {
            !made.calls_any(|entry| !calls.contains(&entry) && trace.system.asset(entry.program).is_none())
        };
        is_he(key) & all(calls.iter().map(uses)) & all(trace.moves[lead..].iter().map(is_among))
    };
    let credit = round.builds_credit(search, &trace, &actor) & !any(tried.credits.iter().map(is_tried));
    session.assert((pays | credit) & !any(tried.unlimited.iter().map(|(key, entry)| is_he(key) & uses(entry))));
    while let Some((model, goal)) = search.ask(Kind::LimitReset, &trace, session, search.is_news(&trace, &KINDS)) {
        let model = session.prefer(goal, &[pays, actor.is_stranger()]).model().unwrap_or(model);
        let (key, calls) = (search.key_of(world, &actor, &model), entries_of(&trace, &model));
        let is_him = actor.key.is(word(&key));
        let same = all(trace.moves.iter().zip(&calls).skip(lead).map(|(made, entry)| made.takes(*entry)));
        let exit = if search.is_stranger(&key) { None } else { free_exit(search, world, &key, None) };
        if let Some(wait) = exit.filter(|wait| model.int(trace.moves[0].wait) >= *wait) {
            session.assert(is_him.implies(trace.moves[0].wait.lt(wait)));
            continue;
        }
        let led = (lead > 0).then(|| trace.witness(&model, lead).ok()).flatten().map(|witness| witness.world);
        if led.is_some_and(|led| search.sweeps_after(&led, &key, &|trace, _| trace.last().wait.le(1)).is_some()) {
            session.assert(!(is_him & trace.moves[lead - 1].takes(calls[lead - 1])));
            continue;
        }
        let is_unlimited = |entry: &&EntryId| {
            model.holds(pays)
                && !search.is_stranger(&key)
                && needs_no_round(search, world, &key, **entry, model.int(trace.moves[0].wait))
        };
        if let Some(entry) = calls[lead..].iter().find(is_unlimited) {
            session.assert(!(uses(entry) & is_him));
            tried.unlimited.push((key, *entry));
        } else if model.holds(pays) {
            show_payments(search, &trace, session, (&round, &actor), goal & is_him & same & pays, &key, &calls);
            session.assert(!same);
        } else {
            let genesis = &search.context.explored.worlds[0];
            let _ = cash_in(search, world, &key, lead, &calls[lead..])
                || !world.plan.steps.is_empty() && cash_in(search, genesis, &key, 1, &calls[lead..]);
            tried.credits.push((key.clone(), calls[lead..].to_vec()));
            session.assert(pays | !(same & (is_him | search.is_stranger(&key).into())));
        }
    }
}

/// One call of the round can take most of the funds at once, so there is no limit for repeating to pass.
fn needs_no_round(search: &Search<'_>, world: &World, key: &[u8], entry: EntryId, wait: i128) -> bool {
    search.context.search(world, |mut trace, session| {
        let actor = Actor::of(trace.system, world, key);
        let valid = trace.step(&Turn::of(entry).laid_out()).valid;
        let takes = trace.gain(&actor).ge(world.funds() / 10 * 8) & trace.last().wait.le(wait.max(1));
        session.check(valid & trace.sent_by(&actor) & takes).is_sat()
    })
}

/// Whether a test for equality ends the round within this many repeats. A look far ahead steps over that one count.
fn is_cut_off(
    search: &Search<'_>,
    world: &World,
    repeated: &[EntryId],
    changes: &[(Number, i128)],
    rounds: i128,
) -> bool {
    search.context.search(world, |start, session| {
        let count = Term::between(0, rounds.max(1));
        let moved = |holding: &Holding| {
            let own = changes.iter().filter(|change| change.0.program == holding.program && change.1 != 0);
            own.fold(holding.clone(), |later, (number, change)| {
                later.with(*number, number.term(holding.state()) + count * *change)
            })
        };
        let mut trace = start.supposing(start.holdings.iter().map(moved).collect());
        let (mut valid, mut ties) = (Term::TRUE, Vec::new());
        for entry in repeated {
            let made = trace.step(&Turn::of(*entry).forging().laid_out());
            for (taken, comparisons) in made.calls(|_, _, call| call.run().comparisons.clone()) {
                let open = comparisons
                    .into_iter()
                    .filter(|comparison| (comparison.sides[0] - comparison.sides[1]).constant().is_none());
                ties.extend(open.map(|comparison| {
                    valid & made.well_formed & taken & comparison.reached & comparison.sides[0].is(comparison.sides[1])
                }));
            }
            valid = valid & made.valid;
        }
        let repeats = valid
            & all(changes.iter().map(|(number, change)| {
                trace.total(|made| made.change(number.program, |state, _| number.term(state))).is(*change)
            }));
        ties.into_iter().any(|tie| {
            let Some(there) = session.check(tie).model().map(|model| count.is(model.value(count))) else {
                return false;
            };
            session.check(tie & !there).is_unsat() && session.check(repeats & there).is_unsat()
        })
    })
}

/// The entrypoint of a round that lets nothing out, since that is the one that restores the limit.
fn culprit(
    trace: &Trace<'_>,
    round: &Round,
    actor: &Actor,
    model: &Model,
    calls: &[EntryId],
) -> (EntryId, Option<usize>) {
    let outflow = |at: &usize| model.int(trace.moves[*at].outflow(trace.system, actor));
    let at = (round.first..calls.len()).min_by_key(|at| (outflow(at) < 0, outflow(at))).unwrap_or(0);
    (calls[at], last_pin(&trace.moves[at], calls[at], model))
}

fn show_payments(
    search: &mut Search<'_>,
    trace: &Trace<'_>,
    session: &mut Session<'_>,
    (round, actor): (&Round, &Actor),
    goal: Term,
    key: &[u8],
    calls: &[EntryId],
) {
    let (system, moves) = (trace.system, &trace.moves[round.first..]);
    let (outflow, mut longer) = (total(moves, |made| made.outflow(system, actor)), trace.world.clone());
    let Some(model) = session.check(goal).model() else { return };
    let most = session.assuming(goal & outflow.le(trace.world.funds() / 8), |session| {
        session.check(Term::TRUE).model().map(|model| session.maximise(model, outflow, 2).0.int(outflow))
    });
    let goal = goal & outflow.spans(most.unwrap_or(model.int(outflow)) / 2, most.unwrap_or(model.int(outflow)));
    let deposits = any(moves.iter().map(|made| made.outflow(system, actor).lt(-KAS / 2)));
    let Some((first, model)) =
        search.show(Kind::LimitReset, trace, session, goal, &[keeps_it(trace, actor), !deposits], trace.moves.len())
    else {
        return;
    };
    let (from, each, repeated) = (first.from, model.int(outflow), &calls[round.first..]);
    longer.clone_from(&first.world);
    let changes: Vec<(Number, i128)> = round.changes.iter().map(|change| (change.0, model.int(change.1))).collect();
    let is_closed = changes.iter().all(|change| change.1 == 0);
    if !is_closed && is_cut_off(search, &first.world, repeated, &changes, first.world.funds() / each.max(1)) {
        return;
    }
    let is_alike = |moves: &[Move], actor: &Actor| {
        let stays =
            |number: Number| total(moves, |made| made.change(number.program, |state, _| number.term(state))).is(0);
        total(moves, |made| made.outflow(system, actor)).ge(each / 2)
            & all(round.changes.iter().filter(|_| is_closed).map(|change| stays(change.0)))
    };
    // Two more rounds run on the engine, so that the finding shows the repeating and not only the solver's word for it.
    let again = search.context.search(&longer, |mut trace, session| {
        let actor = Actor::of(system, &first.world, key);
        let valid = all([repeated, repeated]
            .concat()
            .into_iter()
            .map(|entry| trace.step(&Turn::of(entry).forging().laid_out()).valid)
            .collect::<Vec<_>>());
        let goal = valid
            & trace.sent_by(&actor)
            & trace.is_still(0)
            & trace.last().continues()
            & all(trace.moves.chunks(repeated.len()).map(|moves| is_alike(moves, &actor)));
        trace.solve(session, goal, &[keeps_it(&trace, &actor)]).found()
    });
    let Some((mut witness, _)) = again else { return };
    witness.from = from;

    let kind = match (
        search.is_stranger(key) && model.holds(round.feeds_stranger(trace, actor)),
        model.holds(deposits & total(moves, |made| made.gain(system, actor)).gt(0)),
    ) {
        (_, true) => Kind::GainfulCycle,
        (true, _) => Kind::Drain,
        (false, _) => Kind::LimitReset,
    };
    let title = format!(
        "{} can repeat {} without end, and each round costs the contract {}",
        search.name(key),
        search.labels(repeated),
        kas(each)
    );
    let details = vec![
        format!(
            "No time passes between the calls. Three rounds ran on the engine, and {}.",
            if is_closed {
                "each leaves the state as it found it"
            } else {
                "the solver shows that the same round still works far more rounds later than the funds last"
            }
        ),
        format!(
            "All of its {} can go this way. {}",
            kas(trace.world.funds()),
            describe::losers(system, trace.world, Some(key))
        ),
    ];
    let (entry, op) = culprit(trace, round, actor, &model, calls);
    search.report(Attack::new(kind, entry, title, details, witness), key, op);
}

/// Reports a round that costs nothing, if after a few of them its caller can take more than he could without.
fn cash_in(search: &mut Search<'_>, world: &World, key: &Value, lead: usize, repeated: &[EntryId]) -> bool {
    let before = search.exit_values(world, std::slice::from_ref(key), None, 3)[0];
    let (system, margin) = (search.context.system, before / 20 + i128::from(KAS));
    let shapes = [(lead, 1), (lead, 2), (1, 1)].into_iter().filter(|_| before + margin < world.funds());
    for (lead, last) in shapes.collect::<std::collections::BTreeSet<_>>() {
        let found = search.context.search(world, |mut trace, session| {
            session.is_thorough = false;
            let actor = Actor::of(system, world, key);
            session.assert(trace.steps(lead, &Turn::default().laid_out()));
            [repeated, repeated]
                .concat()
                .into_iter()
                .for_each(|entry| session.assert(trace.step(&Turn::of(entry).laid_out()).valid));
            let is_free = trace.is_still(1)
                & all(trace.moves.iter().map(|made| made.gain(system, &actor).spans(-world.funds(), FEE)));
            session.assert(trace.steps(last, &Turn::default().laid_out()));
            let is_soon = trace.total(|made| made.wait).le(super::exit::PATIENCE)
                & !super::lunch::is_first_deposit(&trace, &actor);
            let goal = is_free
                & is_soon
                & trace.sent_by(&actor)
                & trace.costs_no_tokens(&actor)
                & trace.gain(&actor).ge(before + margin);
            let (witness, model) = trace.solve(session, goal, &[keeps_it(&trace, &actor)]).found()?;
            Some((witness, model.int(trace.gain(&actor)), entries_of(&trace, &model)))
        });
        let Some((witness, gain, calls)) = found else { continue };
        let title = format!(
            "by repeating {}, {} can take {} where he could otherwise take {}",
            search.labels(repeated),
            search.name(key),
            kas(gain),
            kas(before)
        );
        let details = vec![format!(
            "The round costs nothing and can be repeated without end. He collects through `{}`. {}",
            system.label(calls[calls.len() - 1]),
            describe::losers(system, world, Some(key))
        )];
        search.report(
            Attack::new(Kind::GainfulCycle, repeated[repeated.len() - 1], title, details, witness),
            key,
            None,
        );
        return true;
    }
    false
}
