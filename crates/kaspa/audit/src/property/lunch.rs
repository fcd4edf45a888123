//! No free lunch: a stranger cannot take tokens, and cannot take or burn an amount that grows with the funds.

use std::rc::Rc;

use fathomline_contract::{KAS, Value};
use fathomline_evidence::Note;
use fathomline_semantics::Output;
use fathomline_smt::{Model, Session, Term, all, any};

use super::{DUST, Search, entries_of, keeps_it, large, last_pin};
use crate::describe::{self, kas};
use crate::finding::{Attack, Kind};
use crate::proof::OpenCall;
use crate::system::EntryId;
use crate::trace::{Actor, Number, Trace, Turn, World, word};

const KINDS: [Kind; 2] = [Kind::Theft, Kind::Drain];
/// How many calls are tried, and from how many states.
const DEPTHS: [(usize, usize); 4] = [(1, usize::MAX), (2, usize::MAX), (3, 6), (4, 2)];

pub fn search(search: &mut Search<'_>) {
    let open = prove_what_is_locked(search);
    if !open.is_empty() {
        try_depths(search, &DEPTHS);
        climb(search);
        note_unreached(search, &open);
    }
}

pub fn search_one_call(search: &mut Search<'_>) {
    try_depths(search, &DEPTHS[..1]);
}

/// Gives the entrypoints that a stranger may be able to call.
fn prove_what_is_locked(search: &mut Search<'_>) -> Vec<EntryId> {
    let (context, system) = (search.context, search.context.system);
    let parties: Vec<Value> = context.explored.worlds[0].parties(system);
    let is_locked = |entry: &EntryId| {
        system.scope(&[], || {
            let call = OpenCall::new(&system.general_scripts(), *entry);
            let signed = call
                .run()
                .signatures
                .iter()
                .filter(|check| check.message.is_none())
                .map(|check| check.passed & crate::trace::is_among(check.key, &parties));
            Session::new(context.solver)
                .check(!any(signed) & context.invariants.hold_in(system, &call) & call.accepted())
                .is_unsat()
        })
    };
    let (locked, open): (Vec<EntryId>, Vec<EntryId>) = system.entries().into_iter().partition(is_locked);
    search.found.proved.extend(locked.into_iter().flat_map(|entry| KINDS.map(|kind| (kind, entry))));
    open
}

fn try_depths(search: &mut Search<'_>, depths: &[(usize, usize)]) {
    let context = search.context;
    let mut harmless: Vec<Vec<EntryId>> = Vec::new();
    for &(depth, most) in depths {
        for world in search.starts(most) {
            if search.affords(Kind::Theft, depth) {
                context.search(world, |trace, session| attack(search, trace, session, depth, &mut harmless));
            }
        }
    }
}

fn is_new(search: &Search<'_>, trace: &Trace<'_>, harmless: &[Vec<EntryId>]) -> Term {
    let repeats = |calls: &Vec<EntryId>| {
        all(trace.moves.iter().rev().zip(calls.iter().rev()).map(|(made, entry)| made.takes(*entry)))
    };
    search.is_news(trace, &KINDS) & !any(harmless.iter().filter(|calls| calls.len() <= trace.moves.len()).map(repeats))
}

/// Somebody pays in before anyone else has, and so comes to own whatever the contract started with.
pub(super) fn is_first_deposit(trace: &Trace<'_>, actor: &Actor) -> Term {
    let (system, earlier) = (trace.system, &trace.moves[..trace.moves.len() - 1]);
    let numbers: Vec<Number> = (0..system.members.len())
        .flat_map(|program| Number::all(system, program))
        .filter(|number| !number.is_flag())
        .collect();
    let is_credited = |made: &crate::trace::Move| {
        made.outflow(system, actor).lt(0)
            & any(numbers.iter().map(|number| made.change(number.program, |state, _| number.term(state)).is_not(0)))
    };
    any(earlier.iter().map(is_credited)) & (!trace.world.has_deposit).into()
}

/// He has put in both capital and time.
fn is_earned(trace: &Trace<'_>, actor: &Actor) -> Term {
    any(trace.moves.iter().map(|made| made.gain(trace.system, actor).lt(0))) & !trace.is_still(1)
}

/// The stranger gains something that is no tip, interest or purchase. `owners` could take the funds themselves.
fn lunch(trace: &Trace<'_>, actor: &Actor, owners: &[Value]) -> Term {
    let (system, last, gain) = (trace.system, trace.last(), trace.gain(actor));
    let capital = trace.total(|made| (-made.gain(system, actor)).max(0));
    let is_earned = is_earned(trace, actor) & gain.le(capital);
    let is_bought = any(owners.iter().map(|owner| trace.total(|made| made.paid_to(word(owner))).gt(DUST)));
    let is_named =
        any(last.tx.outputs().iter().map(|output| {
            actor.receives(output) & last.pins(output, |pin| pin.is_fixed) & (output.value * 2).ge(gain)
        }));
    let is_tip = is_named & (gain * 5).le(trace.total(|made| made.paid(actor))) & (trace.moves.len() == 1).into();
    // A coin that nobody has shown us may be worth the funds, unless the script itself counts them and lets them go.
    let is_loose = !last.continues()
        & any(last
            .tx
            .outputs()
            .iter()
            .map(|output| actor.receives(output) & last.weighs(output) & output.value.ge(large(trace.world))));
    let is_round_trip = capital.ge(KAS) & trace.is_still(1) & gain.ge(KAS / 5);
    let takes_kas = (gain.ge(large(trace.world).min(KAS.into())) | is_round_trip)
        & !is_earned
        & !is_tip
        & trace.uses_stand_in().implies(is_loose);
    let takes_tokens = gain.ge(0) & any(trace.token_gains(actor).into_iter().map(|gain| gain.1.gt(0)));
    trace.costs_no_tokens(actor) & !is_bought & !is_first_deposit(trace, actor) & (takes_kas | takes_tokens)
}

/// Whether the same calls can give several times as much from a richer state, or the contract allows no richer one.
fn grows(search: &Search<'_>, calls: &[EntryId], most: i128, funds: i128) -> bool {
    search.context.search_invariant(|mut trace, session| {
        let actor = Actor::stranger(trace.system, &search.context.explored.worlds[0]);
        for entry in calls {
            session.assert(trace.step(&Turn::of(*entry).forging()).valid);
        }
        let (gain, richer) = (trace.gain(&actor), trace.moves[0].main().coin.value.ge(3 * funds));
        !session.check(gain.ge(3 * most)).is_unsat() || most > funds / 10 && session.check(richer).is_unsat()
    })
}

/// Before the stranger's calls, another entrypoint had to pay about as much to a certain party, and after them none has to.
fn is_promised(search: &Search<'_>, worlds: [&World; 2], trace: &Trace<'_>, model: &Model, amount: i128) -> bool {
    let used = entries_of(trace, model);
    let is_owed = |world: &World, key: &Value| {
        search.context.search(world, |mut trace, session| {
            let (valid, nobody) = (trace.step(&Turn::default().laid_out()).valid, Actor::stranger(trace.system, world));
            let (made, paid) = (trace.last(), trace.last().paid_to(word(key)));
            let is_about = made.outflow(trace.system, &nobody).spans(amount / 2, 2 * amount) & paid.ge(amount / 2);
            let is_his = |output: &Rc<Output>| {
                output.lock.is_key() & output.lock.word.is(word(key)) & made.pins(output, |_| true)
            };
            session
                .check(
                    valid
                        & is_about
                        & any(made.tx.outputs().iter().map(is_his))
                        & nobody.sends(made)
                        & !made.calls_any(|entry| used.contains(&entry)),
                )
                .is_sat()
        })
    };
    let mut unpaid = worlds[0]
        .parties(trace.system)
        .into_iter()
        .filter(|key| model.int(trace.total(|made| made.paid_to(word(key)))) < amount / 2);
    unpaid.any(|key| is_owed(worlds[0], &key) && !is_owed(worlds[1], &key))
}

fn attack(
    search: &mut Search<'_>,
    mut trace: Trace<'_>,
    session: &mut Session<'_>,
    depth: usize,
    harmless: &mut Vec<Vec<EntryId>>,
) {
    let (world, actor) = (trace.world, Actor::stranger(trace.system, trace.world));
    search.play(Kind::Theft, &mut trace, session, depth);
    session.assert(trace.sent_by(&actor) & lunch(&trace, &actor, &[]));
    if depth > 1 {
        if session.check_roughly(is_new(search, &trace, harmless)).is_unsat() {
            return;
        }
        let can_sweep = |key: &Value| !search.cannot_get(world, key, None, world.funds() / 10 * 8, 1);
        let owners: Vec<Value> = world.parties(trace.system).into_iter().filter(can_sweep).collect();
        session.assert(lunch(&trace, &actor, &owners));
    }
    while let Some((model, goal)) = search.ask(Kind::Theft, &trace, session, is_new(search, &trace, harmless)) {
        let is_prize = is_earned(&trace, &actor) & !trace.last().continues();
        let model =
            if model.holds(is_prize) { session.check(goal & !is_prize).model().unwrap_or(model) } else { model };
        let (calls, gain) = (entries_of(&trace, &model), trace.gain(&actor));
        if model.holds(is_prize) {
            let asks = format!(
                "A stranger who pays in and waits can take {} through {}. Is it a prize?",
                kas(model.int(gain)),
                search.labels(&calls)
            );
            search.wonder(calls[0], &trace.system.stranger_keys()[0], asks);
            session.assert(!is_prize);
            continue;
        }
        let goal = goal & !is_prize;
        let same = goal & all(trace.moves.iter().zip(&calls).map(|(made, entry)| made.takes(*entry)));
        let tokens = trace.token_gains(&actor).into_iter().find(|tokens| model.int(tokens.1) > 0);
        let objective = tokens.as_ref().map_or(gain, |tokens| tokens.1);
        let most = session.assuming(same, |session| session.maximise(model, objective, 8).0.int(objective));
        harmless.push(calls.clone());
        let is_anothers = |session: &mut Session<'_>| {
            let after = trace.solve(session, same & objective.ge(most - most / 8), &[]).found();
            after.is_some_and(|after| is_promised(search, [world, &after.0.world], &trace, &after.1, most))
        };
        if tokens.is_none() && !grows(search, &calls, most, world.funds()) && !is_anothers(session) {
            let asks = format!("A stranger can take {} here. The amount is fixed: is it meant for anyone?", kas(most));
            search.wonder(calls[depth - 1], &trace.system.stranger_keys()[0], asks);
        } else if let Some((witness, model)) = search.show(
            Kind::Theft,
            &trace,
            session,
            same & objective.ge(most - most / 8),
            &[keeps_it(&trace, &actor), trace.is_still(0)],
            depth,
        ) {
            let loot = tokens.map_or_else(
                || kas(model.int(gain)),
                |(token, gain)| describe::tokens(trace.system, &token.asset, model.int(gain)),
            );
            report(search, &trace, &actor, (witness, &model), &calls, &loot);
        }
    }
}

fn report(
    search: &mut Search<'_>,
    trace: &Trace<'_>,
    actor: &Actor,
    (witness, model): (crate::trace::Witness, &Model),
    calls: &[EntryId],
    loot: &str,
) {
    let (kind, does) =
        if model.holds(keeps_it(trace, actor)) { (Kind::Theft, "take") } else { (Kind::Drain, "destroy") };
    // Where an earlier call opens the way, the check is missing there.
    let (at, world): (usize, &World) = (0, trace.world);
    let title = format!("a stranger can {does} {loot} through {}", search.labels(calls));
    let details = vec![format!(
        "With no party's key, he can {does} {loot}, while the system holds {}. {}",
        kas(world.funds()),
        describe::losers(trace.system, world, None)
    )];
    let op = last_pin(&trace.moves[at], calls[at], model);
    search.report(Attack::new(kind, calls[at], title, details, witness), &trace.system.stranger_keys()[0], op);
}

/// Follows a stranger's calls for as long as each lets him take half as much again as he could before it.
fn climb(search: &mut Search<'_>) {
    const MOST_CALLS: usize = 64;
    let (context, start) = (search.context, &search.context.explored.worlds[0]);
    let step = |(world, best): &(World, i128)| {
        context.search(world, |mut trace, session| {
            let actor = Actor::stranger(context.system, world);
            session.is_thorough = false;
            session.assert(trace.steps(2, &Turn::attack().laid_out()));
            let gain = trace.last().gain(context.system, &actor);
            session.assert(
                trace.sent_by(&actor) & trace.moves[0].gain(context.system, &actor).ge(0) & gain.gt(best + best / 2),
            );
            let model = session.check(Term::TRUE).model().filter(|_| *best < large(world))?;
            let most = session.maximise(model, gain, 4).0.int(gain);
            Some((trace.solve_first(session, gain.ge(most), &[], 1).found()?.0.world, most))
        })
    };
    let climbed = std::iter::successors(Some((start.clone(), i128::from(super::LEAST_FEE))), step)
        .take(MOST_CALLS)
        .skip(3)
        .last();
    if let Some((world, _)) = climbed.filter(|_| search.found.attacks.is_empty()) {
        context.search(&world, |trace, session| attack(search, trace, session, 1, &mut Vec::new()));
    }
}

/// An entrypoint or a branch that no history has reached is still attacked, from any state that the invariants allow.
fn note_unreached(search: &mut Search<'_>, open: &[EntryId]) {
    let context = search.context;
    for &entry in open
        .iter()
        .filter(|entry| context.entries.contains(entry) && search.found.attacks.is_empty())
        .collect::<Vec<_>>()
    {
        let goal = |trace: &Trace<'_>| {
            let actor =
                Actor::stranger(trace.system, trace.world).knowing(&context.explored.worlds[0].parties(trace.system));
            let (made, coin) = (trace.last(), trace.last().main().coin.value);
            let holds_his_key = any(made
                .main()
                .state()
                .iter()
                .flat_map(|field| field.words())
                .map(|word| !actor.is_anothers(word) & word.is_not(0)));
            let takes = coin.ge(10_000 * KAS) & (trace.gain(&actor) * 2).ge(coin) & !trace.uses_stand_in();
            trace.sent_by(&actor) & takes & !holds_his_key & context.explored.is_untaken(trace, entry)
        };
        let is_open = context.search_invariant(|mut trace, session| {
            let valid = trace.step(&Turn::of(entry)).valid;
            !session.check(valid & goal(&trace)).is_unsat()
        });
        let Some(world) = is_open.then(|| context.explored.jump(context, &Turn::of(entry), &goal)) else { continue };
        if let Some(world) = &world {
            context.search(world, |trace, session| attack(search, trace, session, 1, &mut Vec::new()));
        } else {
            let title = format!(
                "a stranger could take funds through `{}` in a state that was neither reached nor shown unreachable",
                context.system.label(entry)
            );
            search.found.notes.push(Note {
                kind: "unreached-state".into(),
                title,
                place: Some(context.system.place(entry, None)),
            });
        }
    }
}
