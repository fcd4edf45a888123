//! No dodging: a signer cannot take the funds through an entrypoint that is there to restrict him, nor sooner than
//! the contract lets him.

use fathomline_contract::{KAS, PRESENT_DAA, PRESENT_TIME, Value};
use fathomline_smt::{Model, Session, Term, all, any};

use super::{DUST, Search, entries_of, entry_of, keeps_it, large, last_pin};
use crate::describe::{self, kas};
use crate::finding::{Attack, Kind};
use crate::system::{EntryId, READS};
use crate::trace::{Actor, Holding, Number, Trace, Turn, World, instance, word};

/// One party's way to the funds through one call, and the state from which it is open.
struct Way<'a> {
    world: &'a World,
    key: Value,
    entry: EntryId,
    /// The value of the coin, and the least wait.
    funds: i128,
    wait: i128,
}

pub fn search(search: &mut Search<'_>) {
    let mut judged: Vec<(Value, EntryId)> = Vec::new();
    for world in &search.context.explored.worlds {
        search.context.search(world, |mut trace, session| {
            let (actor, is_party) = search.one_of(world, &search.suspects(world));
            search.play(Kind::Escape, &mut trace, session, 1);
            session.assert(trace.sent_by(&actor) & trace.costs_no_tokens(&actor) & !trace.uses_stand_in());
            void_lock(search, &trace, session, &actor);
            let (made, system) = (trace.last(), trace.system);
            let restricts = made.calls_any(|entry| {
                let program = system.program(entry.program);
                let may_merge = program.weighs_outputs(entry.entry) && !system.frame.alone.contains(&entry);
                (program.pins_outputs(entry.entry) || may_merge) && system.asset(entry.program).is_none()
            });
            session.assert(is_party & restricts & sweeps(&trace, &actor) & !is_paid_out(&trace, &actor));
            let is_judged = |judged: &[(Value, EntryId)]| {
                any(judged.iter().map(|(key, entry)| actor.key.is(word(key)) & made.takes(*entry)))
            };
            let mut here = judged.clone();
            while let Some((model, goal)) =
                search.ask(Kind::Escape, &trace, session, search.is_news(&trace, &[Kind::Escape]) & !is_judged(&here))
            {
                let (key, entry) = (search.key_of(world, &actor, &model), entry_of(&trace, made, &model));
                let goal = goal & actor.key.is(word(&key)) & made.takes(entry);
                let wait = session.assuming(goal, |session| session.maximise(model, -made.wait, 0).0.int(made.wait));
                let funds = world
                    .coins
                    .iter()
                    .filter(|coin| instance(coin).0 == entry.program)
                    .map(|coin| i128::from(coin.value))
                    .max()
                    .unwrap_or(0);
                let (way, goal) = (Way { world, key: key.clone(), entry, funds, wait }, goal & made.wait.le(wait));
                here.push((key.clone(), entry));
                match judge(search, &way, &trace, session, &actor, goal) {
                    Judgement::Designed => judged.push((key, entry)),
                    Judgement::DesignedHere => {}
                    Judgement::Fault(how) => show(search, &trace, session, &actor, goal, &key, how),
                }
            }
        });
    }
}

/// The actor gets nearly all of a coin, or a large amount where one output is counted twice.
fn sweeps(trace: &Trace<'_>, actor: &Actor) -> Term {
    let (gain, made) = (trace.gain(actor), trace.last());
    let richest = trace.world.coins.iter().map(|coin| i128::from(coin.value)).max().unwrap_or(0);
    let twice = made.calls(|_, _, call| {
        let pins = &call.run().pins;
        any(pins.iter().enumerate().flat_map(|(at, a)| {
            pins[..at].iter().map(move |b| a.holds & b.holds & a.output.is(b.output) & (a.output != b.output).into())
        }))
    });
    gain.ge(large(trace.world))
        & (gain.ge(richest / 10 * 9) | any(twice.into_iter().map(|(taken, twice)| taken & twice)))
}

/// The script itself demands a payment to the actor's key, and looks at what its successors hold.
fn is_paid_out(trace: &Trace<'_>, actor: &Actor) -> Term {
    let (made, outputs) = (trace.last(), trace.last().tx.outputs());
    let is_his = |output| actor.receives(output) & made.pins(output, |_| true);
    let is_emptied = any(outputs
        .iter()
        .zip(&made.kept)
        .map(|(output, kept)| *kept & made.pins(output, |_| true) & !made.weighs(output)));
    any(outputs.iter().map(|output| is_his(output))) & !is_emptied
}

enum Judgement {
    Designed,
    /// In this state; another may show a fault.
    DesignedHere,
    Fault(&'static str),
}

/// The least wait before a party can take the funds through a call that puts no demand on him.
pub(super) fn free_exit(search: &Search<'_>, world: &World, key: &[u8], but: Option<EntryId>) -> Option<i128> {
    let exit = |key: &[u8], needs_key: bool| {
        search.sweeps_after(world, key, &|trace, actor| {
            let (made, system) = (trace.last(), trace.system);
            let is_free = !made.calls_any(|entry| system.program(entry.program).pins_outputs(entry.entry));
            let signs = any(made.main_signatures().iter().map(|check| check.passed & check.key.is(actor.key)));
            (is_free & (signs | (!needs_key).into()) | is_paid_out(trace, actor))
                & !made.calls_any(|entry| Some(entry) == but)
        })
    };
    // A way that is open to every stranger is a hole of its own, and excuses no other.
    let is_open_to_all = || !search.is_stranger(key) && exit(&search.system().stranger_keys()[0], false).is_some();
    exit(key, false).and_then(|wait| if is_open_to_all() { exit(key, true) } else { Some(wait) })
}

/// Somebody else is named by the code or by a coin of this program.
pub(super) fn has_others(search: &Search<'_>, world: &World, key: &[u8], program: usize) -> bool {
    let names = |coin: &&fathomline_ledger::Unspent| {
        instance(coin).0 == program && instance(coin).1.iter().any(|field| field == key)
    };
    let own = world.coins.iter().find(names).map(|coin| World { coins: vec![coin.clone()], ..world.clone() });
    own.as_ref().unwrap_or(world).parties(search.system()).iter().any(|other| other != key)
}

fn judge(
    search: &mut Search<'_>,
    way: &Way<'_>,
    trace: &Trace<'_>,
    session: &mut Session<'_>,
    actor: &Actor,
    goal: Term,
) -> Judgement {
    let (made, Way { world, key, entry, .. }) = (trace.last(), way);
    let pins = search.system().program(entry.program).pins_outputs(entry.entry);
    // An entrypoint that names no payee restricts its caller only if it is there to keep several coins together.
    if !pins && !session.check(goal & (made.tx.input_count.is(1) | made.tx.fee().gt(large(world)))).is_unsat() {
        return Judgement::Designed;
    }
    let exit = free_exit(search, world, key, Some(*entry));
    if exit.is_some_and(|exit| exit <= way.wait) || exit.is_none() && !has_others(search, world, key, entry.program) {
        return Judgement::DesignedHere;
    }
    let is_anothers = |other: &Value| other != key && free_exit(search, world, other, None).is_some();
    if !guards_value(search, entry.program) && !world.parties(search.system()).iter().any(is_anothers) {
        search.wonder(*entry, key, "The contract guards its state and never its KAS. Is that only postage?".into());
        return Judgement::Designed;
    }
    if !pins {
        return Judgement::Fault("The entrypoint keeps the value of several coins together, and does not say where.");
    }
    let attests = |check: &fathomline_semantics::SignatureCheck| {
        check.passed & check.key.is(word(key)) & check.message.is_some().into()
    };
    if session.check(goal & !any(made.signatures().iter().map(attests))).is_unsat() {
        search.wonder(*entry, key, "The contract pays out on a message that he signs. Is he trusted so far?".into());
        return Judgement::Designed;
    }
    if starts_at_zero(search, way) {
        return Judgement::Fault("A time in the state starts at 0, which at today's DAA score lies years in the past.");
    }
    if is_entitled(search, way) {
        return Judgement::DesignedHere;
    }
    let paid = made.paid(actor);
    let mut can = |fact: Term| session.check(goal & fact).is_sat();
    let is_demanded = any(made.tx.outputs().iter().map(|output| made.pins(output, |_| true)));
    let goes_on = made
        .tx
        .outputs()
        .into_iter()
        .zip(&made.kept)
        .map(|(output, kept)| *kept & output.lock.is_instance_of(entry.program) & made.pins(&output, |_| true));
    // What another contract's state makes him owe can be next to nothing with no fault of this one.
    let is_priced = search
        .system()
        .links
        .iter()
        .any(|link| link.from == search.system().members[entry.program].name() && link.says == READS);
    let (continues, dodges) = (can(any(goes_on)), can(paid.le(DUST)) && (!is_priced || world.plan.steps.is_empty()));
    let (pays_little, is_bound) = (can(paid.le((way.funds / 10_000).max(DUST.into()))), can(is_demanded));
    let (is_optional, weighs) = (can(!is_demanded), search.system().program(entry.program).weighs_outputs(entry.entry));
    match (pays_others(search, way), continues) {
        (true, _) if dodges => {
            Judgement::Fault("The payment that the entrypoint demands can be left out or made next to nothing.")
        }
        (true, true) if pays_little => {
            Judgement::Fault("The payment that the entrypoint demands does not grow with what leaves the contract.")
        }
        (true, _) if can(!sweeps_most(trace, actor)) => Judgement::Fault("One output is counted as two payments."),
        (true, _) => {
            search.wonder(
                *entry,
                key,
                "After a payment that the contract fixes, the rest is his. Is that meant?".into(),
            );
            Judgement::DesignedHere
        }
        (false, _) if !is_bound || !weighs && is_optional => Judgement::DesignedHere,
        (false, _) if weighs && is_surplus(search, way) => {
            search.wonder(*entry, key, "All but a fixed remainder is his. Is that meant?".into());
            Judgement::Designed
        }
        (false, _) if is_declared(search, way) => {
            search.wonder(*entry, key, "Nothing limits the amount that he names. Is that meant?".into());
            Judgement::Designed
        }
        (false, _) => Judgement::Fault("The entrypoint demands an output's script, but nothing holds the funds in it."),
    }
}

pub(super) fn sweeps_most(trace: &Trace<'_>, actor: &Actor) -> Term {
    trace.gain(actor).ge(trace.world.coins.iter().map(|coin| i128::from(coin.value)).max().unwrap_or(0) / 10 * 9)
}

fn guards_value(search: &Search<'_>, program: usize) -> bool {
    search.system().program(program).reads_output_values()
}

/// Runs `job` on the way's call from other coins.
fn supposing<T>(
    search: &Search<'_>,
    way: &Way<'_>,
    job: impl FnOnce(&mut dyn FnMut(&dyn Fn(&Holding) -> Holding) -> (Term, Term, Vec<Term>), &mut Session<'_>) -> T,
) -> T {
    search.context.search(way.world, |start, session| {
        let actor = Actor::of(start.system, way.world, &way.key);
        let mut call = |change: &dyn Fn(&Holding) -> Holding| {
            let holdings = start
                .holdings
                .iter()
                .map(|holding| if holding.program == way.entry.program { change(holding) } else { holding.clone() });
            let mut trace = start.supposing(holdings.collect());
            let valid =
                trace.step(&Turn::of(way.entry)).valid & trace.sent_by(&actor) & trace.last().wait.le(way.wait.max(1));
            let (input, slots) =
                (trace.last().main(), &start.system.program(way.entry.program).entries[way.entry.entry].arguments);
            let arguments = input.invocations().flat_map(|(_, call)| {
                slots
                    .iter()
                    .zip(&call.arguments)
                    .filter(|pair| pair.0.is_int())
                    .map(|pair| pair.1.number())
                    .collect::<Vec<_>>()
            });
            (valid, trace.gain(&actor), arguments.collect())
        };
        job(&mut call, session)
    })
}

/// A number, the value that takes its place if any, and what is added to that.
type Change = (Number, Option<i128>, i128);

fn changed(holding: &Holding, (number, value, offset): Change) -> Holding {
    holding.with(number, value.map_or(number.term(holding.state()), Term::from) + offset)
}

/// Whether he can still make the call after one of `changes`, but for less than `amount`.
fn is_lessened(search: &Search<'_>, way: &Way<'_>, changes: &[Change], amount: i128) -> bool {
    supposing(search, way, |call, session| {
        changes.iter().any(|&change| {
            let (valid, gain, _) = call(&|holding| changed(holding, change));
            session.check(valid & gain.ge(amount)).is_unsat() && session.check(valid).is_sat()
        })
    })
}

/// The entrypoint names no amount and keeps no books, and its successor always holds more than postage.
fn is_surplus(search: &Search<'_>, way: &Way<'_>) -> bool {
    let slots = &search.system().program(way.entry.program).entries[way.entry.entry].arguments;
    slots.iter().all(|slot| !slot.is_int() && slot.element.width() != 32)
        && search.meters.get(way.entry).is_some_and(|meter| meter.changes.is_empty())
        && most_gain(search, way) < way.funds - i128::from(super::FEE)
}

/// What he can take follows from the state or from the time, as a balance, a share or a surplus does.
fn is_entitled(search: &Search<'_>, way: &Way<'_>) -> bool {
    let numbers = Number::all(search.system(), way.entry.program)
        .into_iter()
        .filter(|number| !search.context.invariants.fixes(*number));
    let state = way
        .world
        .coins
        .iter()
        .map(instance)
        .find(|coin| coin.0 == way.entry.program)
        .map(|coin| coin.1)
        .unwrap_or_default();
    let changes = numbers.flat_map(|number| {
        let now = i128::from(number.of(state));
        let wide = [
            (None, way.funds / 2),
            (None, -way.funds / 2),
            (Some(now / 3), 0),
            (Some(now * 3 + 1_000), 0),
            (None, 1),
            (None, -1),
        ];
        let each = if number.is_flag() { vec![(Some(i128::from(now == 0)), 0)] } else { wide.to_vec() };
        each.into_iter()
            .filter(move |(value, offset)| value.unwrap_or(now) + offset >= 0.min(now))
            .map(move |(value, offset)| (number, value, offset))
    });
    let sooner = Way { wait: way.wait - 1, key: way.key.clone(), ..*way };
    let grows_with_time =
        || way.wait > 1 && supposing(search, &sooner, |call, session| session.check(call(&Holding::clone).0).is_sat());
    let (most, changes) = (most_gain(search, way), changes.collect::<Vec<_>>());
    let is_raised = || {
        supposing(search, way, |call, session| {
            changes.iter().any(|&change| {
                let (valid, gain, _) = call(&|holding| changed(holding, change));
                session.check(valid & gain.gt(most + i128::from(KAS))).is_sat()
            })
        })
    };
    is_lessened(search, way, &changes, most.min(way.funds) - i128::from(KAS))
        || most < way.funds - i128::from(KAS) && is_raised()
        || grows_with_time()
}

fn most_gain(search: &Search<'_>, way: &Way<'_>) -> i128 {
    supposing(search, way, |call, session| {
        let (valid, gain, _) = call(&Holding::clone);
        session.assuming(valid, |session| {
            session.check(Term::TRUE).model().map_or(0, |model| session.maximise(model, gain, 0).0.int(gain))
        })
    })
}

/// At genesis he takes everything at once, and would not if a number that is 0 were the present time.
fn starts_at_zero(search: &Search<'_>, way: &Way<'_>) -> bool {
    let (program, first) =
        (search.system().program(way.entry.program), search.system().program(way.entry.program).genesis());
    let zeros = Number::all(search.system(), way.entry.program)
        .into_iter()
        .filter(|number| !number.is_flag() && number.of(&first) == 0);
    let is_time = |number: &Number| program.fields[number.field].meaning == fathomline_contract::Meaning::Time;
    let changes: Vec<_> = zeros
        .filter(is_time)
        .flat_map(|number| [PRESENT_DAA, PRESENT_TIME].map(|now| (number, Some(i128::from(now) - 100), 0)))
        .collect();
    way.world.plan.steps.is_empty() && way.wait <= 1 && is_lessened(search, way, &changes, way.funds / 10 * 8)
}

/// With the same arguments, a richer coin would give him no more.
fn is_declared(search: &Search<'_>, way: &Way<'_>) -> bool {
    supposing(search, way, |call, session| {
        let (valid, gain, arguments) = call(&Holding::clone);
        let richer = |holding: &Holding| {
            let mut holding = holding.clone();
            holding.coin.value = holding.coin.value * 2;
            holding
        };
        let (still_valid, more, same) = call(&richer);
        let least = all(arguments.iter().map(|argument| argument.abs().le(way.funds + i128::from(KAS))));
        let goal =
            valid & gain.ge(way.funds / 10 * 9) & least & all(arguments.iter().zip(&same).map(|(a, b)| a.is(*b)));
        session.check(goal & still_valid & more.ge(way.funds / 2 * 3)).is_unsat() && session.check(goal).is_sat()
    })
}

/// On some path, the entrypoint demands a payment to somebody other than its caller.
fn pays_others(search: &Search<'_>, way: &Way<'_>) -> bool {
    search.context.search(way.world, |mut trace, session| {
        let (valid, actor) = (trace.step(&Turn::of(way.entry)).valid, Actor::of(trace.system, way.world, &way.key));
        let made = trace.last();
        let pays = made
            .tx
            .outputs()
            .into_iter()
            .zip(made.payments(&actor))
            .map(|(output, pays)| pays & made.pins(&output, |_| true));
        session.check(valid & any(pays)).is_sat()
    })
}

pub(super) fn show(
    search: &mut Search<'_>,
    trace: &Trace<'_>,
    session: &mut Session<'_>,
    actor: &Actor,
    goal: Term,
    key: &[u8],
    how: &str,
) {
    let wishes = [trace.total(|made| made.paid(actor)).le(DUST), keeps_it(trace, actor)];
    let Some((witness, model)) = search.show(Kind::Escape, trace, session, goal, &wishes, trace.moves.len()) else {
        return;
    };
    let (calls, who, amount) = (
        entries_of(trace, &model),
        search.name(key),
        kas(model.int(trace.total(|made| made.outflow(trace.system, actor)))),
    );
    let does = if model.holds(trace.gain(actor).lt(large(trace.world))) {
        "release"
    } else if model.holds(wishes[1]) {
        "take"
    } else {
        "destroy"
    };
    let title = format!("{who} can {does} {amount} through {}", search.labels(&calls));
    let details = vec![
        how.to_owned(),
        format!(
            "The system holds {}. {}",
            kas(trace.world.funds()),
            describe::losers(trace.system, trace.world, Some(key))
        ),
    ];
    search.report(
        Attack::new(Kind::Escape, calls[0], title, details, witness),
        key,
        last_pin(&trace.moves[0], calls[0], &model),
    );
}

/// A bare lock time binds nothing when every sequence number is final.
fn void_lock(search: &mut Search<'_>, trace: &Trace<'_>, session: &mut Session<'_>, actor: &Actor) {
    let (made, system) = (trace.last(), trace.system);
    for entry in
        system.entries().into_iter().filter(|entry| system.program(entry.program).reads_bare_lock_time(entry.entry))
    {
        let now = made.takes(entry) & made.wait.le(1) & made.outflow(system, actor).ge(large(trace.world));
        // A date that has passed is as good, since it is a larger number than any DAA score.
        let is_date = made.tx.lock_time.ge(fathomline_semantics::FIRST_DATE);
        let is_void = |session: &mut Session<'_>, model: &Model| {
            let honest = actor.key.is(model.value(actor.key)) & !made.has_void_lock();
            let by_score = made.takes(entry) & made.outflow(system, actor).ge(large(trace.world)) & honest & !is_date;
            session.check(now & honest).is_unsat()
                || session.check(now & by_score).is_unsat() && session.check(by_score).is_sat()
        };
        let early = search.is_news(trace, &[Kind::Escape]) & now & made.has_void_lock();
        let Some((model, goal)) = search.ask(Kind::Escape, trace, session, early) else { continue };
        let model = session.prefer(goal, &[actor.is_stranger()]).model().unwrap_or(model);
        let key = search.key_of(trace.world, actor, &model);
        if is_void(session, &model) && free_exit(search, trace.world, &key, Some(entry)).is_none_or(|wait| wait > 1) {
            let how = "The script reads the bare lock time, which the node does not enforce when every sequence number is final.";
            show(search, trace, session, actor, goal & actor.key.is(word(&key)), &key, how);
        }
    }
}
