//! Coins that are spent together give up no more than they would apart: no output is counted by two of them.

use fathomline_contract::{Meaning, Slot, Value};
use fathomline_semantics::Invocation;
use fathomline_smt::{Session, Term, all, any};

use super::{FEE, Search, keeps_it, last_pin};
use crate::describe::kas;
use crate::finding::{Attack, Kind};
use crate::proof::OpenCall;
use crate::system::{EntryId, Frame, System};
use crate::trace::{Actor, Move, Trace, Turn, World, word};

const KIND: Kind = Kind::DoubleSatisfaction;
/// From how many states each number of coins is tried.
const CROWDS: [(usize, usize); 2] = [(2, 10), (3, 2)];

fn is_coin(input: &fathomline_semantics::Input, coin: &fathomline_ledger::Unspent) -> Term {
    input.coin.transaction.is(word(&coin.outpoint.0)) & input.coin.index.is(coin.outpoint.1)
}

/// Two inputs rely on the same output.
fn shares_output(made: &Move) -> Term {
    let (inputs, outputs) = (made.tx.inputs(), made.tx.outputs());
    any(outputs.iter().map(|output| {
        let relies = inputs.iter().zip(&made.own).map(|(input, own)| {
            let each = input.invocations().map(|(taken, call)| {
                let pinned = call.run().pins.iter().map(|pin| pin.holds & pin.output.is(output.position));
                taken
                    & any(pinned
                        .chain(call.run().values_read.iter().map(|(at, reached)| *reached & at.is(output.position))))
            });
            (!*own & any(each)).count()
        });
        output.used & relies.sum::<Term>().ge(2)
    }))
}

/// Whether the entrypoint relies on no output, or on none that a second call of any entrypoint can.
fn is_alone(search: &Search<'_>, entry: EntryId) -> bool {
    let system = search.system();
    !system.program(entry.program).restricts_outputs(entry.entry)
        || system.scope(&[], || {
            let scripts = system.general_scripts();
            let (call, at) = (OpenCall::new(&scripts, entry), Term::between(0, u16::MAX));
            let others = call.run_at(
                system,
                &scripts,
                at,
                at.is_not(call.input.position),
                &(0..system.members.len()).collect::<Vec<_>>(),
            );
            let relied = |run: &fathomline_semantics::Run| {
                run.pins
                    .iter()
                    .map(|pin| (pin.output, pin.holds))
                    .chain(run.values_read.iter().copied())
                    .collect::<Vec<_>>()
            };
            let (own, theirs) = (
                relied(call.run()),
                others.iter().flat_map(|other| other.invocations().map(|(taken, call)| (taken, relied(call.run())))),
            );
            let shared = theirs.map(|(taken, theirs)| {
                taken & any(own.iter().flat_map(|a| theirs.iter().map(move |b| a.1 & b.1 & a.0.is(b.0))))
            });
            let goal = any(shared.collect::<Vec<_>>());
            let mut session = Session::new(search.context.solver);
            session.budget /= 4;
            session.check_roughly(goal & call.accepted()).is_unsat()
        })
}

pub fn search(search: &mut Search<'_>) {
    let system = search.context.system;
    let (alone, mut open): (Vec<EntryId>, Vec<EntryId>) =
        system.entries().into_iter().partition(|entry| is_alone(search, *entry));
    open.retain(|entry| system.asset(entry.program).is_none());
    search.found.proved.extend(alone.into_iter().map(|entry| (KIND, entry)));
    for (coins, most) in CROWDS.into_iter().filter(|_| !open.is_empty()) {
        for (rank, world) in search.starts(most).into_iter().enumerate() {
            if !search.affords(KIND, if rank < 2 && coins == 2 { 1 } else { coins }) {
                break;
            }
            let steps = world.plan.steps.len();
            for shared in if steps == 0 || coins > 2 { vec![steps] } else { vec![steps, 0] } {
                let twins = world.with_twin(system, shared, "twin");
                let crowd = if coins == 2 {
                    twins
                } else {
                    twins.and_then(|twins| twins.with_twin(system, twins.plan.steps.len(), "triplet"))
                };
                let reads_origin = open.iter().any(|entry| system.program(entry.program).reads_outpoint(entry.entry));
                let together =
                    crowd.as_ref().filter(|_| steps == 0 && reads_origin).and_then(|crowd| crowd.made_together(system));
                crowd.iter().chain(&together).for_each(|crowd| attack(search, crowd, coins, &open));
            }
        }
    }
}

/// The numbers that a call passes, if it checks a message, which may speak of any of them.
fn signed_numbers(system: &System<'_>, entry: EntryId, call: &Invocation) -> Vec<Term> {
    let program = system.program(entry.program);
    let arguments = program.entries[entry.entry].arguments.iter().zip(&call.arguments);
    let is_signed =
        |slot: &Slot| program.checks_messages(entry.entry) && slot.is_int() && slot.meaning != Meaning::Position;
    arguments.filter(|pair| is_signed(pair.0)).map(|pair| pair.1.number()).collect()
}

/// The most that the actor gains from one coin through one entrypoint, by this time. `None` if that is not known.
fn apart(
    search: &Search<'_>,
    world: &World,
    key: &Value,
    (entry, coin): (EntryId, usize),
    wait: i128,
    signed: &[i128],
) -> Option<i128> {
    let is_beside = |(at, other): &(usize, &fathomline_ledger::Unspent)| {
        *at == coin || crate::trace::instance(other).0 != entry.program
    };
    let world = World {
        coins: world.coins.iter().enumerate().filter(is_beside).map(|pair| pair.1.clone()).collect(),
        ..world.clone()
    };
    search.context.search(&world, |mut trace, session| {
        let mut actor = Actor::of(trace.system, &world, key);
        actor.hears_all = true;
        session.assert(trace.step(&Turn::of(entry)).valid & trace.sent_by(&actor) & trace.last().wait.le(wait));
        let input = trace.last().main();
        let numbers = input.invocations().flat_map(|(_, call)| signed_numbers(trace.system, entry, call));
        session.assert(all(numbers.zip(signed).map(|(own, signed)| own.is(*signed))));
        let gain = trace.gain(&actor);
        match session.check(Term::TRUE) {
            fathomline_smt::Answer::Sat(model) => {
                Some(session.maximise(model, gain, 0)).filter(|best| best.1).map(|best| best.0.int(gain))
            }
            // An entrypoint that cannot be called alone has no claim on its coin.
            fathomline_smt::Answer::Unsat => Some(0),
            fathomline_smt::Answer::Unknown(_) => None,
        }
    })
}

fn attack(search: &mut Search<'_>, world: &World, coins: usize, open: &[EntryId]) {
    let system = search.context.system;
    let usual = &system.frame;
    let spends = usual.spends.iter().enumerate().map(|(program, most)| {
        if open.iter().any(|entry| entry.program == program) { coins.max(*most) } else { *most }
    });
    let frame = Frame {
        spends: spends.collect(),
        plain_inputs: usual.plain_inputs.max(2),
        outputs: (usual.outputs + coins).min(usual.outputs.max(7)),
        ..usual.clone()
    };
    search.context.search(world, |mut trace: Trace<'_>, session| {
        let (mut actor, _) = search.one_of(world, &search.suspects(world));
        actor.hears_all = true;
        session.assert(trace.step(&Turn { frame: Some(frame), ..Turn::default() }).valid);
        let (made, gain) = (trace.last(), trace.gain(&actor));
        let spent = |entry: EntryId, coin: &fathomline_ledger::Unspent| {
            let calls = made.calls(|own, input, _| Term::from(own == entry) & is_coin(input, coin));
            any(calls.into_iter().map(|(taken, is)| taken & is))
        };
        let is_plain = made
            .calls(|entry, _, _| entry)
            .into_iter()
            .filter(|call| system.asset(call.1.program).is_none())
            .map(|call| call.0.count());
        session.assert(
            trace.sent_by(&actor)
                & shares_output(made)
                & trace.costs_no_tokens(&actor)
                & is_plain.sum::<Term>().ge(coins),
        );
        let limit = fathomline_smt::effort() + 4 * super::ALLOWANCE;
        for _ in 0..4 * open.len() * open.len() {
            if fathomline_smt::effort() > limit {
                return search.narrow(KIND, super::SHORTENED);
            }
            let Some((model, goal)) = search.ask(KIND, &trace, session, search.is_news(&trace, &[KIND])) else {
                return;
            };
            let model = session.prefer(goal, &[actor.is_stranger()]).model().unwrap_or(model);
            let key = search.key_of(world, &actor, &model);
            let pairs =
                system.entries().into_iter().flat_map(|entry| (0..world.coins.len()).map(move |coin| (entry, coin)));
            let calls: Vec<(EntryId, usize)> =
                pairs.filter(|(entry, coin)| model.holds(spent(*entry, &world.coins[*coin]))).collect();
            let same = all(calls.iter().map(|(entry, coin)| spent(*entry, &world.coins[*coin])));
            let same = same & (actor.key.is(word(&key)) | search.is_stranger(&key).into());
            let signed = |(entry, coin): (EntryId, usize)| {
                let each = made.calls(|own, input, call| {
                    (own == entry && model.holds(is_coin(input, &world.coins[coin])))
                        .then(|| signed_numbers(system, entry, call))
                });
                each.into_iter().filter(|call| model.holds(call.0)).find_map(|call| call.1).unwrap_or_default()
            };
            let signed: Vec<Vec<(Term, i128)>> = calls
                .iter()
                .map(|call| signed(*call).into_iter().map(|number| (number, model.int(number))).collect())
                .collect();
            let goal = goal & all(signed.iter().flatten().map(|(number, value)| number.is(*value)));
            let wait =
                session.assuming(goal & same, |session| session.maximise(model, -made.wait, 0).0.int(made.wait)).max(1);
            let own = calls.iter().zip(&signed).filter(|(call, _)| system.asset(call.0.program).is_none());
            let alone: Option<i128> = own
                .map(|(call, signed)| {
                    apart(search, world, &key, *call, wait, &signed.iter().map(|pair| pair.1).collect::<Vec<_>>())
                })
                .sum();
            let more = goal
                & same
                & actor.key.is(word(&key))
                & made.wait.le(wait)
                & alone.map_or(Term::FALSE, |alone| gain.gt(alone + i128::from(FEE)));
            let best = session
                .check(more)
                .model()
                .map(|model| session.assuming(more, |session| session.maximise(model, gain, 64).0.int(gain)));
            if let Some((witness, model)) = best.and_then(|best| {
                search.show(KIND, &trace, session, more & gain.ge(best), &[keeps_it(&trace, &actor)], 1)
            }) {
                let (entry, extra) = (
                    calls.iter().map(|call| call.0).find(|entry| open.contains(entry)).unwrap_or(calls[0].0),
                    model.int(gain) - alone.unwrap_or(0),
                );
                let title = format!(
                    "{coins} coins in one transaction count the same output in `{}`, and {} gains {}",
                    system.label(entry),
                    search.name(&key),
                    kas(extra)
                );
                let details = vec![format!(
                    "Each script finds what it asks for, but that is paid only once. Whoever it is owed to loses {}.",
                    kas(extra)
                )];
                search.report(Attack::new(KIND, entry, title, details, witness), &key, last_pin(made, entry, &model));
            }
            session.assert(!same);
        }
    });
}
