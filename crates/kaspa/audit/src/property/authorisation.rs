//! One authorisation, one effect: a signed message or a committed leaf pays what it was meant to, once, on one instance.

use fathomline_contract::{Count, KAS, Meaning, Slot, Value, decode_number};
use fathomline_ledger::{Argument, Recipe};
use fathomline_semantics::Bytes;
use fathomline_smt::{Session, Term, all, any};

use super::{FEE, Search, keeps_it};
use crate::describe::kas;
use crate::explore::{Edge, honest_call};
use crate::finding::{Attack, Kind};
use crate::system::EntryId;
use crate::trace::{Actor, Trace, Turn, World, word};

const UNNAMED_INSTANCE: &str = "The message does not name the instance that it was signed for, so a second one \
    between the same parties accepts it too.";

const PENDING: &str = "It was given for an honest call that is still pending. The script accepts it for \
    another payee or another amount.";

/// How many honest calls of an entrypoint are tried.
const MOST_CALLS: usize = 2;
/// An argument with no more values than this picks a rate.
const MOST_TIERS: i64 = 16;

/// An honest call that somebody has seen, and who he is.
struct Seen<'a> {
    edge: &'a Edge,
    before: &'a World,
    arguments: &'a [Argument],
    key: Value,
    /// The messages that are signed for it.
    messages: Vec<(Value, Value)>,
}

pub fn search(search: &mut Search<'_>) {
    let (context, system) = (search.context, search.context.system);
    for &entry in context.entries {
        let program = system.program(entry.program);
        if !program.checks_messages(entry.entry) && !system.frame.openers.contains(&entry) {
            search.found.proved.push((Kind::Replay, entry));
            continue;
        }
        for edge in context.explored.edges.iter().filter(|edge| edge.entry == entry).take(MOST_CALLS) {
            let (before, Some(step)) = (&context.explored.worlds[edge.from], edge.after.plan.steps.last()) else {
                continue;
            };
            let Some(input) = step.inputs.iter().find(|input| {
                input.entry == entry.entry && input.arguments.len() == program.entries[entry.entry].arguments.len()
            }) else {
                continue;
            };
            let mut messages = edge.after.messages(system);
            messages.retain(|message| !before.messages(system).contains(message));
            let senders = edge.signers.iter().filter(|key| {
                input
                    .arguments
                    .iter()
                    .flat_map(|argument| &argument.signatures)
                    .any(|signing| system.chain.keys.of(&signing.role).public(false) == **key)
            });
            let key = match senders.collect::<Vec<_>>()[..] {
                [] => system.stranger_keys()[0].clone(),
                [only] if messages.iter().all(|message| message.0 != *only) && !system.trusted.contains(only) => {
                    only.clone()
                }
                _ => continue,
            };
            let seen = Seen { edge, before, arguments: &input.arguments, key, messages };
            if seen.messages.is_empty() && !seen.opens_commitment() {
                continue;
            }
            let _ = reread(search, &seen)
                .or_else(|| replay(search, &seen))
                .or_else(|| replay_later(search, &seen))
                .or_else(|| rescale(search, &seen))
                .or_else(|| replay_elsewhere(search, &seen))
                .or_else(|| [before, &edge.after].into_iter().find_map(|world| repurpose(search, &seen, world)));
        }
    }
}

fn is_seen(slot: &Slot, own: &Bytes, seen: &Argument) -> Term {
    match slot.count {
        Count::One if slot.element.is_number() => own.number().is(decode_number(&seen.bytes)),
        _ if slot.element.width() == 32 => own.equals(&Bytes::join(seen.bytes.chunks(32).map(Bytes::constant))),
        _ => own.equals(&Bytes::constant(&seen.bytes)),
    }
}

impl Seen<'_> {
    /// Its arguments hold a piece of what a parameter commits to, other than a signer's key.
    fn opens_commitment(&self) -> bool {
        let pieces = self
            .before
            .openings
            .iter()
            .flat_map(|opening| &opening.pieces)
            .filter(|piece| piece.len() == 32 && **piece != self.key);
        { pieces }
            .any(|piece| self.arguments.iter().any(|argument| argument.bytes.windows(32).any(|part| part == piece)))
    }

    fn actor(&self, search: &Search<'_>, world: &World) -> Actor {
        let mut actor = Actor::of(search.system(), world, &self.key).knowing(
            &self.arguments.iter().flat_map(|argument| search.system().keys_in(&argument.bytes)).collect::<Vec<_>>(),
        );
        actor.messages.clone_from(&self.messages);
        actor
    }

    /// The last move has the same arguments, signatures apart.
    fn is_copied(&self, trace: &Trace<'_>) -> Term {
        let (input, entry) = (trace.last().main(), self.edge.entry);
        let slots = &trace.system.program(entry.program).entries[entry.entry].arguments;
        any(input.invocations().map(|(taken, call)| {
            let pairs = slots.iter().zip(&call.arguments).zip(self.arguments);
            let unsigned = pairs.filter(|((slot, _), _)| ![64, 65].contains(&slot.element.width()));
            taken & all(unsigned.map(|((slot, own), seen)| is_seen(slot, own, seen)))
        }))
    }

    /// The last move needs what was seen: one of its messages, or else any preimage, all of which are the commitment's.
    fn is_used(&self, trace: &Trace<'_>) -> Term {
        let checks = trace.last().signatures().into_iter().filter(|check| check.message.is_some());
        any(checks.map(|check| check.passed & any(self.messages.iter().map(|message| check.key.is(word(&message.0))))))
            | self.messages.is_empty().into()
    }

    /// A world in which the preimages of its messages are known, as they are to whoever sees it.
    fn knowing_messages(&self, world: &World) -> World {
        let mut world = world.clone();
        for derived in &self.edge.after.plan.derived {
            if let Recipe::Hash { algorithm, key, preimage } = &derived.from
                && self.messages.iter().any(|message| message.1 == derived.bytes)
            {
                world.openings.push(fathomline_semantics::Opening {
                    algorithm: *algorithm,
                    key: key.clone(),
                    pieces: vec![preimage.clone()],
                });
            }
        }
        world
    }
}

fn most(session: &mut Session<'_>, goal: Term, objective: Term) -> Option<i128> {
    session.assuming(goal, |session| {
        session.check(Term::TRUE).model().map(|model| session.maximise(model, objective, 0).0.int(objective))
    })
}

fn show(
    search: &mut Search<'_>,
    seen: &Seen<'_>,
    trace: &Trace<'_>,
    session: &mut Session<'_>,
    goal: Term,
    does: &str,
    how: &str,
) -> Option<()> {
    let actor = seen.actor(search, trace.world);
    let (_, goal) = search.ask(Kind::Replay, trace, session, goal)?;
    let (witness, model) =
        search.show(Kind::Replay, trace, session, goal, &[keeps_it(trace, &actor)], trace.moves.len())?;
    let (entry, amount) =
        (super::entry_of(trace, trace.last(), &model), kas(model.int(trace.last().outflow(trace.system, &actor))));
    let what = if seen.messages.is_empty() { "a committed leaf" } else { "a signed message" };
    let title = format!(
        "{} can {does} {what} in `{}`, which lets {amount} out",
        search.name(&seen.key),
        trace.system.label(entry)
    );
    let run = trace.last().main_run();
    let op = run
        .signatures
        .iter()
        .find(|check| check.message.is_some())
        .map(|check| check.op)
        .or(run.word_comparisons.last().map(|comparison| comparison.op));
    let details = vec![how.to_owned(), crate::describe::losers(trace.system, trace.world, Some(&seen.key))];
    search.report(Attack::new(Kind::Replay, entry, title, details, witness), &seen.key, op);
    Some(())
}

/// Every way to move one byte between two neighbouring arguments of open length, and the lengths as they were.
fn shifted_lengths(search: &Search<'_>, seen: &Seen<'_>) -> Vec<Vec<Option<usize>>> {
    let entry = seen.edge.entry;
    let slots = &search.system().program(entry.program).entries[entry.entry].arguments;
    let is_open = |at: &usize| {
        slots[*at].count == Count::Any && slots[*at].element.width() == 1 && seen.arguments[*at].bytes.len() < 200
    };
    let open: Vec<usize> = (0..slots.len()).filter(is_open).collect();
    let shifts = open
        .windows(2)
        .flat_map(|pair| [(pair[0], pair[1]), (pair[1], pair[0])])
        .filter(|(from, _)| !seen.arguments[*from].bytes.is_empty());
    let shifted = shifts.map(|(from, to)| {
        (0..slots.len())
            .map(|at| {
                open.contains(&at)
                    .then(|| seen.arguments[at].bytes.len() + usize::from(at == to) - usize::from(at == from))
            })
            .collect()
    });
    [Vec::new()].into_iter().chain(shifted).collect()
}

/// While the honest call is pending, the same authorisation is used to another effect.
fn reread(search: &mut Search<'_>, seen: &Seen<'_>) -> Option<()> {
    let (world, entry) = (seen.knowing_messages(seen.before), seen.edge.entry);
    let wait = seen.edge.after.daa - world.daa;
    let lengths = shifted_lengths(search, seen);
    search.context.search(&world, |start, session| {
        let actor = seen.actor(search, &world);
        let call = |turn: Turn| {
            let mut trace = search.context.trace(&world);
            let valid = trace.step(&turn).valid;
            (valid & trace.sent_by(&actor) & trace.last().wait.le(wait), trace)
        };
        let (valid, usual) = call(Turn::of(entry).laid_out());
        let [gain, outflow] = [usual.gain(&actor), usual.last().outflow(start.system, &actor)];
        let (meant, let_out) = (
            most(session, valid & seen.is_copied(&usual), gain)?,
            most(session, valid & seen.is_copied(&usual), outflow)?,
        );
        // What he could take with no authorisation at all is another property's concern.
        let anyway = most(session, valid & !seen.is_used(&usual), gain).unwrap_or(i128::MIN / 2);
        let traces: Vec<_> = lengths.into_iter().map(|lengths| call(Turn { lengths, ..Turn::of(entry) })).collect();
        traces.iter().find_map(|(valid, trace)| {
            let pays_somebody =
                seen.edge.after.plan.steps.last()?.outputs.len() > 1 || seen.edge.after.coins.is_empty();
            let is_his = trace
                .gain(&actor)
                .gt(meant.max(anyway) + i128::from(2 * KAS).min(world.funds() / 100) + meant.abs() / 100)
                & (pays_somebody && let_out - meant > i128::from(FEE)).into();
            let is_more = trace.last().outflow(trace.system, &actor).gt(2 * let_out.max(0) + i128::from(FEE))
                & (!seen.messages.is_empty() && let_out > i128::from(FEE)).into();
            let is_fixed = is_amount_signed(search, seen, &world);
            let goal = *valid & seen.is_used(trace) & (is_his | is_more & is_fixed.into());
            show(search, seen, trace, session, goal, "reread", PENDING)
        })
    })
}

/// Whether what is signed settles the numbers that the caller passes, as it does for an order and not for a report.
fn is_amount_signed(search: &Search<'_>, seen: &Seen<'_>, world: &World) -> bool {
    search.context.search(world, |mut trace, session| {
        let (valid, actor, entry) =
            (trace.step(&Turn::of(seen.edge.entry)).valid, seen.actor(search, world), seen.edge.entry);
        let slots = &trace.system.program(entry.program).entries[entry.entry].arguments;
        let input = trace.last().main();
        let differs = input.invocations().flat_map(|(_, call)| {
            let amounts = slots.iter().zip(&call.arguments).zip(seen.arguments).filter(|((slot, _), _)| {
                slot.is_int() && slot.meaning == fathomline_contract::Meaning::Amount && slot.mirrors.is_none()
            });
            amounts
                .map(|((_, own), seen)| own.number().is_not(fathomline_contract::decode_number(&seen.bytes)))
                .collect::<Vec<_>>()
        });
        let reports = slots.iter().any(|slot| slot.is_int())
            && slots.iter().all(|slot| slot.meaning != fathomline_contract::Meaning::Amount);
        !reports
            && session
                .check(valid & trace.sent_by(&actor) & seen.is_used(&trace) & any(differs.collect::<Vec<_>>()))
                .is_unsat()
    })
}

/// After the honest call, the same authorisation pays again.
fn replay(search: &mut Search<'_>, seen: &Seen<'_>) -> Option<()> {
    let world = seen.knowing_messages(&seen.edge.after);
    let is_order = !seen.messages.is_empty() && is_amount_signed(search, seen, &seen.knowing_messages(seen.before));
    let pays = search.meters.get(seen.edge.entry).is_some_and(|meter| meter.outflow > i128::from(FEE));
    (pays && world.has(seen.edge.entry.program)).then_some(())?;
    (0..2).find_map(|lead| {
        search.context.search(&world, |mut trace, session| {
            let actor = seen.actor(search, &world);
            session.assert(trace.steps(lead, &Turn::default()) & trace.step(&Turn::of(seen.edge.entry)).valid);
            session.assert(
                trace.sent_by(&actor) & seen.is_used(&trace) & trace.last().outflow(trace.system, &actor).gt(FEE),
            );
            // Where a plain copy is refused, the contract means to stop replays, so any that passes is a fault.
            let is_guarded = seen.messages.is_empty()
                && search.is_stranger(&seen.key)
                && lead == 0
                && session.check(seen.is_copied(&trace)).is_unsat();
            let goal = Term::from(is_order || is_guarded)
                & (trace.is_still(0)
                    | !Term::from(trace.system.program(seen.edge.entry.program).reads_time(seen.edge.entry.entry)));
            show(
                search,
                seen,
                &trace,
                session,
                goal,
                "use again",
                "An honest call has used it already, and the script accepts it a second time.",
            )
        })
    })
}

/// The same message pays out of a second instance between the same parties.
fn replay_elsewhere(search: &mut Search<'_>, seen: &Seen<'_>) -> Option<()> {
    let (system, before) = (search.context.system, seen.knowing_messages(seen.before));
    let pays = search.meters.get(seen.edge.entry).is_some_and(|meter| meter.outflow > i128::from(FEE));
    // A parameter in the message, other than a party's key, may be what tells deployments apart.
    let parameters =
        system.members.iter().flat_map(|member| member.parameters.iter().map(move |parameter| (member, parameter)));
    let mut tags = parameters.filter(|(member, parameter)| {
        parameter.slot.element != fathomline_contract::Element::Key
            && !member.contract.signs_with(&parameter.slot.name)
            && parameter.value.iter().filter(|byte| **byte != 0).count() > 0
    });
    let is_tagged = tags.any(|(_, tag)| {
        before.openings[seen.before.openings.len()..]
            .iter()
            .any(|opening| opening.pieces[0].windows(tag.value.len()).any(|part| part == tag.value))
    });
    (pays && !seen.messages.is_empty() && !is_tagged && is_amount_signed(search, seen, &before)).then_some(())?;
    let both = seen.edge.after.with_twin(system, 0, "twin")?;
    let twin = seen.knowing_messages(&World { coins: both.coins[seen.edge.after.coins.len()..].to_vec(), ..both });
    twin.has(seen.edge.entry.program).then_some(())?;
    search.context.search(&twin, |mut trace, session| {
        let (valid, actor) = (trace.step(&Turn::of(seen.edge.entry)).valid, seen.actor(search, &twin));
        let goal = valid
            & trace.sent_by(&actor)
            & seen.is_used(&trace)
            & trace.last().outflow(system, &actor).gt(FEE)
            & trace.last().continues();
        show(search, seen, &trace, session, goal, "carry to another instance", UNNAMED_INSTANCE)
    })
}

/// A message that was signed for a call which pays nothing is taken by another entrypoint as an order to pay its amount.
fn repurpose(search: &mut Search<'_>, seen: &Seen<'_>, world: &World) -> Option<()> {
    let (system, world) = (search.context.system, seen.knowing_messages(world));
    let pays = |entry: EntryId| search.meters.get(entry).is_some_and(|meter| meter.outflow > i128::from(FEE));
    let others: Vec<EntryId> = system
        .entries()
        .into_iter()
        .filter(|other| pays(*other) && system.program(other.program).checks_messages(other.entry))
        .collect();
    (!seen.messages.is_empty() && !pays(seen.edge.entry) && !others.is_empty() && world.funds() > 0).then_some(())?;
    let numbers = seen.arguments.iter().filter(|argument| argument.bytes.len() <= 8);
    let amounts: Vec<i64> = numbers
        .map(|argument| fathomline_contract::decode_number(&argument.bytes))
        .filter(|amount| *amount > FEE)
        // A message that books a debt to its holder may as well pay it.
        .filter(|amount| {
            !seen.edge.after.parties(system).iter().any(|key| is_credited(search, seen, key, (*amount).into()))
        })
        .collect();
    search.context.search(&world, |mut trace, session| {
        let (valid, actor) =
            (trace.step(&Turn { only: Some(others), ..Turn::default().laid_out() }).valid, seen.actor(search, &world));
        let outflow = trace.last().outflow(system, &actor);
        let goal = valid
            & trace.sent_by(&actor)
            & seen.is_used(&trace)
            & any(amounts.iter().map(|amount| outflow.is(*amount)))
            & trace.is_still(0);
        show(
            search,
            seen,
            &trace,
            session,
            goal,
            "use for a payment",
            "The message does not say what it is for, so another entrypoint takes it as an order to pay.",
        )
    })
}

/// Whether the honest call lets a party take about this much more than he could, without its message.
fn is_credited(search: &Search<'_>, seen: &Seen<'_>, key: &Value, amount: i128) -> bool {
    let mut after = seen.edge.after.clone();
    after.plan.derived.retain(|derived| {
        seen.messages
            .iter()
            .all(|message| !matches!(&derived.from, Recipe::Signature { digest, .. } if *digest == message.1))
    });
    let [before, after] =
        [seen.before, &after].map(|world| search.exit_values(world, std::slice::from_ref(key), None, 2)[0]);
    after - before >= amount / 2
}

/// A message whose plain copy is refused pays once more after an honest call has opened the way again.
fn replay_later(search: &mut Search<'_>, seen: &Seen<'_>) -> Option<()> {
    let (context, entry) = (search.context, seen.edge.entry);
    (!seen.messages.is_empty()
        && seen.edge.after.has(entry.program)
        && seen.edge.after.funds() < seen.before.funds() - i128::from(KAS))
    .then_some(())?;
    let pays = |search: &mut Search<'_>, world: &World, shows: bool| {
        let world = seen.knowing_messages(world);
        context.search(&world, |mut trace, session| {
            let (valid, actor) = (trace.step(&Turn::of(entry).laid_out()).valid, seen.actor(search, &world));
            let goal = valid
                & trace.sent_by(&actor)
                & seen.is_used(&trace)
                & trace.costs_no_tokens(&actor)
                & trace.last().outflow(context.system, &actor).gt(FEE);
            let how = "An honest call has used it already, and after another honest call the script accepts it again.";
            if shows {
                show(search, seen, &trace, session, goal, "use again", how)
            } else {
                (!session.check(goal).is_unsat()).then_some(())
            }
        })
    };
    pays(search, &seen.edge.after, false).is_none().then_some(())?;
    let mut others = context
        .system
        .entries_of(entry.program)
        .filter(|other| !context.system.program(other.program).checks_messages(other.entry));
    others.find_map(|other| pays(search, &honest_call(context, &seen.edge.after, other)?, true))
}

/// A leaf settles one number of a payment, and another that is no amount scales it as its caller pleases.
fn rescale(search: &mut Search<'_>, seen: &Seen<'_>) -> Option<()> {
    let (world, entry) = (seen.before, seen.edge.entry);
    let paid = world.funds() - seen.edge.after.funds();
    (seen.messages.is_empty() && paid > i128::from(FEE) && seen.edge.after.has(entry.program)).then_some(())?;
    search.context.search(world, |mut trace, session| {
        let (valid, actor) = (trace.step(&Turn::of(entry).laid_out()).valid, seen.actor(search, world));
        session.assert(
            valid
                & trace.sent_by(&actor)
                & trace.last().wait.le(seen.edge.after.daa - world.daa)
                & trace.last().continues(),
        );
        let (slots, input) = (&trace.system.program(entry.program).entries[entry.entry].arguments, trace.last().main());
        let is_same = |at: usize| {
            any(input
                .invocations()
                .map(|(taken, call)| taken & is_seen(&slots[at], &call.arguments[at], &seen.arguments[at])))
        };
        let is_factor =
            |at: &usize| slots[*at].is_int() && slots[*at].meaning == Meaning::Plain && slots[*at].mirrors.is_none();
        let is_fixed = |at: &usize| {
            slots[*at].element.width() == 32 && slots[*at].mirrors.is_none()
                || slots[*at].meaning == Meaning::Amount && slots[*at].mirrors.is_none()
        };
        session.assert(all((0..slots.len()).filter(is_fixed).map(is_same)));
        let numbers: Vec<usize> = (0..slots.len()).filter(|at| slots[*at].is_int()).collect();
        numbers.iter().any(|at| session.check(!is_same(*at)).is_unsat()).then_some(())?;
        let outflow = trace.last().outflow(trace.system, &actor);
        let is_large = |at: &usize| {
            any(input.invocations().map(|(taken, call)| taken & call.arguments[*at].number().abs().gt(MOST_TIERS)))
        };
        let is_alone = |at: usize| {
            !is_same(at) & all(numbers.iter().copied().filter(|other| *other != at).filter(is_factor).map(is_same))
        };
        let tiers = numbers.iter().copied().filter(|at| is_factor(at) && session.check(is_large(at)).is_unsat());
        let scales: Vec<Term> = tiers.map(is_alone).collect();
        let least = -most(session, any(scales.iter().copied()) & outflow.gt(FEE), -outflow)?;
        let goal = outflow.ge(2 * least.min(paid)) & (any(scales) | seen.is_copied(&trace));
        let how =
            "The leaf leaves out an argument on which the payment depends, so its caller picks the one that pays most.";
        show(search, seen, &trace, session, goal, "reread", how)
    })
}
