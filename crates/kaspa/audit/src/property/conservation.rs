//! A quantity that is split, merged or traded does not grow by itself.

use fathomline_contract::Value;
use fathomline_evidence::form::words::grouped;
use fathomline_semantics::Output;
use fathomline_smt::{Term, all, any};

use super::{Search, entry_of, last_pin};
use crate::finding::{Attack, Kind};
use crate::system::{EntryId, System};
use crate::trace::{Actor, Move, Number, Trace, Turn, World, instance, is_among};

const DILUTES: &str = "Other calls keep the sum of its positive values over all coins. This one raises it \
    with nothing paid in, so every other holder is diluted.";

/// How many calls are tried, and from how many states.
const DEPTHS: [(usize, usize); 3] = [(1, usize::MAX), (2, 8), (3, 2)];

/// Numbers whose positive values, summed over all coins, the contracts mean to keep.
type Quantity = Vec<Number>;

fn change(made: &Move, quantity: &[Number]) -> Term {
    let outputs = made.tx.outputs();
    // Even where no script would believe it, a coin under the id passes for genuine.
    let strays = |number: &Number| {
        let each = outputs.iter().zip(made.strays()).zip(&made.kept);
        each.map(|((output, stray), kept)| {
            (stray & !*kept & output.lock.is_instance_of(number.program))
                .choose(number.term(output.lock.state(number.program)).max(0), 0)
        })
        .sum::<Term>()
    };
    quantity
        .iter()
        .map(|number| made.change(number.program, |state, _| number.term(state).max(0)) + strays(number))
        .sum()
}

/// The entrypoints that share a number out among coins, or gather it, and hold each part to the others.
fn sharers(search: &Search<'_>, number: Number) -> Vec<EntryId> {
    let (system, program) = (search.system(), number.program);
    let splits = |entry: &EntryId| {
        search.context.search_anywhere(|start, session| {
            let [a, b] = [(); 2].map(|()| {
                let mut trace = start.supposing(start.holdings.clone());
                session.assert(trace.step(&Turn::of(*entry).laid_out()).valid);
                trace
            });
            let parts = |trace: &Trace<'_>| {
                let made = trace.last();
                let outputs = made.tx.outputs().into_iter().zip(&made.kept);
                outputs
                    .map(|(output, kept)| {
                        (
                            *kept & output.lock.is_instance_of(program) & made.pins(&output, |_| true),
                            number.term(output.lock.state(program)),
                        )
                    })
                    .collect::<Vec<_>>()
            };
            let (made, own, other) = (a.last(), parts(&a), parts(&b));
            let inputs = made.tx.inputs();
            let spent = inputs
                .iter()
                .filter(|input| input.call.as_ref().is_some_and(|call| call.program == program))
                .map(|input| (input.used, number.term(input.state())));
            let (spent, count) = (spent.collect::<Vec<_>>(), |parts: &[(Term, Term)]| {
                parts.iter().map(|part| part.0.count()).sum::<Term>()
            });
            let is_real = all(own
                .iter()
                .chain(&spent)
                .map(|(there, value)| there.implies(value.ge(1_000) | value.spans(2, 999))));
            let no_strays = all(made
                .tx
                .outputs()
                .iter()
                .zip(&made.kept)
                .map(|(output, kept)| kept.implies(made.pins(output, |_| true))));
            session.assert(
                is_real
                    & no_strays
                    & count(&own).ge(1)
                    & (count(&own) + count(&spent)).is(3)
                    & change(made, &[number]).is(0),
            );
            // A flag may lift the rule for one special coin, as for a minter's.
            let is_usual = start.fields_are_first(|_, _, first| first.width() == Some(1));
            let Some(model) = session.prefer(Term::TRUE, &[is_usual]).model() else { return false };
            // The same coins and the same outputs, but for one part that is far larger.
            let same_coins = all(start
                .holdings
                .iter()
                .flat_map(|holding| {
                    Number::all(system, holding.program).into_iter().map(|own| own.term(holding.state()))
                })
                .map(|value| value.is(model.value(value))));
            let same_spent = all(inputs
                .iter()
                .zip(b.last().tx.inputs())
                .map(|(own, theirs)| theirs.used.iff(model.holds(own.used).into())));
            let last = own.iter().rposition(|part| model.holds(part.0)).unwrap_or(0);
            let bumped = own.iter().zip(&other).enumerate().map(|(at, (own, other))| {
                other.0.iff(model.holds(own.0).into())
                    & other.0.implies(other.1.is(model.int(own.1) + if at == last { 1_000_003 } else { 0 }))
            });
            session.check(same_coins & same_spent & all(bumped)).is_unsat()
        })
    };
    system.entries_of(program).filter(|_| system.frame.successors[program] > 1).filter(splits).collect()
}

/// The numbers into which some entrypoint moves this one, unit for unit, in every call.
fn partners(search: &Search<'_>, number: Number, others: &[Number]) -> Vec<Quantity> {
    let of = |entry: EntryId| {
        search.context.search_invariant(|mut trace, session| {
            session.is_thorough = false;
            session.assert(
                trace.step(&Turn::of(entry).laid_out()).valid & trace.last().continues() & !any(trace.last().strays()),
            );
            let moved = |number: Number| trace.last().change(number.program, |state, _| number.term(state));
            let moves = session.check_roughly(moved(number).is_not(0)).is_sat();
            let is_partner =
                |other: &&Number| moves && session.check_roughly((moved(number) + moved(**other)).is_not(0)).is_unsat();
            others
                .iter()
                .filter(|other| **other != number)
                .filter(is_partner)
                .map(|other| vec![number, *other])
                .collect::<Vec<_>>()
        })
    };
    search.system().entries_of(number.program).flat_map(of).collect()
}

/// The numbers that an honest call changes by amounts that cancel, as when one is paid into another.
fn trades(search: &Search<'_>) -> Vec<Quantity> {
    let (system, explored) = (search.system(), search.context.explored);
    let numbers: Vec<Number> = (0..system.members.len())
        .flat_map(|program| Number::all(system, program))
        .filter(|number| !number.is_flag() && number.is_declared(system))
        .collect();
    let mut trades = Vec::new();
    for edge in explored.edges.iter().filter(|edge| !edge.after.coins.is_empty()) {
        let changes =
            numbers.iter().map(|number| (*number, edge.after.sum(*number) - explored.worlds[edge.from].sum(*number)));
        let changes: Vec<(Number, i128)> = changes.filter(|change| change.1.abs() > 1).collect();
        let is_replaced =
            |number: Number| edge.after.has(number.program) != explored.worlds[edge.from].has(number.program);
        for (at, a) in changes.iter().enumerate() {
            trades.extend(
                changes[..at]
                    .iter()
                    .filter(|b| a.1 + b.1 == 0 && !(is_replaced(a.0) && is_replaced(b.0)))
                    .map(|b| vec![b.0, a.0]),
            );
        }
    }
    trades
}

/// Each with the entrypoints that share it out.
fn quantities(search: &Search<'_>) -> (Vec<Quantity>, Vec<EntryId>) {
    let system = search.system();
    let numbers = (0..system.members.len()).flat_map(|program| Number::all(system, program));
    let is_open =
        |number: &Number| !number.is_flag() && number.is_declared(system) && !search.context.invariants.fixes(*number);
    let numbers: Vec<Number> = numbers.filter(is_open).collect();
    let (mut found, mut sharing, mut trades) = (Vec::<Quantity>::new(), Vec::new(), trades(search));
    for &number in &numbers {
        let own = sharers(search, number);
        if !own.is_empty() || system.asset(number.program).is_some_and(|asset| asset.amount == Some(number.field)) {
            found.push(vec![number]);
            trades.extend(partners(search, number, &numbers));
        }
        sharing.extend(own);
    }
    // Only what can pass from coin to coin is like money. The books of one coin are checked by what they pay out.
    for _ in 0..trades.len().min(4) {
        for (quantity, trade) in (0..found.len()).flat_map(|at| trades.iter().map(move |trade| (at, trade))) {
            if trade.iter().any(|number| found[quantity].contains(number)) {
                found[quantity].extend(trade);
                found[quantity].sort_unstable();
                found[quantity].dedup();
            }
        }
    }
    let pays = search.meters.all().any(|(_, meter)| {
        meter.limits.iter().any(|limit| trades.iter().any(|trade| trade.contains(&limit.0)))
            && meter.outflow > i128::from(super::FEE)
    });
    if found.is_empty() && !pays && !trades.is_empty() && system.members.len() == 1 {
        let mut whole: Quantity = trades.concat();
        whole.sort_unstable();
        whole.dedup();
        found.push(whole);
    }
    found.sort();
    found.dedup();
    (found, sharing)
}

pub fn search(search: &mut Search<'_>) {
    let (quantities, sharing) = quantities(search);
    for quantity in &quantities {
        let mut minting: Vec<EntryId> = Vec::new();
        for (depth, most) in DEPTHS {
            for world in search.starts(most) {
                if search.affords(Kind::Inflation, depth) {
                    attack(search, world, (quantity, &sharing), depth, &mut minting);
                }
            }
        }
    }
}

/// For a contract that has lost its checks, where nothing shows any more which numbers it meant to keep.
pub fn search_one_call(search: &mut Search<'_>) {
    let (system, world) = (search.context.system, &search.context.explored.worlds[0]);
    let programs = (0..system.members.len()).filter(|program| system.frame.successors[*program] > 1);
    for number in programs
        .flat_map(|program| Number::all(system, program))
        .filter(|number| !number.is_flag() && number.is_declared(system))
        .take(2)
    {
        attack(search, world, (&[number], &[]), 1, &mut Vec::new());
    }
}

fn holders(system: &System<'_>, world: &World) -> Vec<Value> {
    let owner = |(program, state): (usize, &[Value])| Some(state[system.owner_field(program)?].clone());
    world.coins.iter().map(instance).filter_map(owner).filter(|key| !system.trusted.contains(key)).collect()
}

/// Whether an entrypoint that makes the quantity grow is there to: it can do nothing else with it, and needs an authority.
fn is_mint(search: &Search<'_>, world: &World, quantity: &[Number], entry: EntryId) -> bool {
    let system = search.system();
    let holders = holders(system, world);
    search.context.search(world, |start, session| {
        let mut trace = start.supposing(start.holdings.clone());
        let (valid, made) = (trace.step(&Turn::of(entry).forging()).valid, trace.last());
        let grows = change(made, quantity).gt(0);
        let moves = quantity.len() > 1
            && session
                .check(
                    valid
                        & change(made, quantity).is(0)
                        & any(quantity.iter().map(|number| change(made, &[*number]).is_not(0))),
                )
                .is_sat();
        let checks = made.signatures();
        let by_holders = all(checks.iter().map(|check| {
            check.passed.implies(
                Term::from(check.message.is_none())
                    & (is_among(check.key, &holders) | is_among(check.key, &system.stranger_keys())),
            )
        }));
        let needs_authority = session.check(valid & grows & by_holders).is_unsat();
        let lowered = start.holdings.iter().map(|holding| {
            Number::all(system, holding.program)
                .into_iter()
                .filter(|number| {
                    system.program(number.program).fields[number.field].element == fathomline_contract::Element::Bool
                })
                .fold(holding.clone(), |holding, flag| holding.with(flag, 0.into()))
        });
        let mut plain = start.supposing(lowered.collect());
        let needs_flag = session
            .check(plain.step(&Turn::of(entry).forging()).valid & change(plain.last(), quantity).gt(0))
            .is_unsat();
        !moves && (needs_authority || needs_flag)
    })
}

/// Whether the call keeps the quantity times some other number of each coin, as when notes are changed for smaller ones.
fn is_weighted(system: &System<'_>, worlds: [&World; 2], quantity: &[Number]) -> bool {
    let [number] = quantity else { return false };
    let total = |world: &World, weight: Option<Number>| {
        let states = world.coins.iter().map(instance).filter(|coin| coin.0 == number.program);
        let worth = |state: &[Value]| i128::from(number.of(state)) * weight.map_or(1, |weight| weight.of(state).into());
        states.map(|coin| worth(coin.1)).fold(0, i128::saturating_add)
    };
    let is_kept =
        |weight: Option<Number>| total(worlds[0], weight) > 0 && total(worlds[0], weight) == total(worlds[1], weight);
    let is_weight = |weight: &Number| {
        weight != number
            && worlds[1].coins.iter().map(instance).all(|coin| coin.0 != number.program || weight.of(coin.1) > 0)
    };
    !is_kept(None) && Number::all(system, number.program).into_iter().filter(is_weight).map(Some).any(is_kept)
}

fn attack(
    search: &mut Search<'_>,
    world: &World,
    (quantity, sharing): (&[Number], &[EntryId]),
    depth: usize,
    minting: &mut Vec<EntryId>,
) {
    let system = search.context.system;
    search.context.search(world, |mut trace, session| {
        let (actor, _) = search.one_of(world, &search.suspects(world));
        search.play(Kind::Inflation, &mut trace, session, depth);
        let (growth, nobody) = (change(trace.last(), quantity), Actor::stranger(system, world));
        let sets_up = any(trace.moves.iter().flat_map(|made| {
            made.tx.outputs().into_iter().zip(&made.kept).map(|(output, kept)| *kept & output.starts)
        }));
        let last = trace.last();
        let (outflow, outputs) = (last.outflow(system, &nobody), last.tx.outputs());
        // What goes into a coin whose value no script reads is postage, and buys nothing.
        let is_counted = |output: &Output| !Move::is_postage(system, &nobody, &output.lock);
        let postage = outputs
            .iter()
            .zip(&last.kept)
            .map(|(output, kept)| (*kept & is_counted(output) & !last.weighs(output)).choose(output.value, 0));
        let is_free = (outflow + postage.sum::<Term>()).ge(0) & last.paid(&actor).le(outflow.max(0));
        // A number that rises by just what the call must pay out is a tally of payments, and nobody's holding.
        let pays_as_much = outputs
            .iter()
            .zip(&last.kept)
            .map(|(output, kept)| !*kept & last.pins(output, |_| true) & output.value.is(growth));
        let is_unpaid = is_free & !any(pays_as_much)
            | last.calls_any(|entry| sharing.contains(&entry)) & (growth + outflow).is_not(0) & last.paid(&actor).is(0);
        let (holders, alone) = (holders(system, world), trace.sent_by(&actor));
        let by_holders = all(trace
            .moves
            .iter()
            .map(|made| made.signed_by(&|key| actor.holds(key) | is_among(key, &holders), &actor.messages)));
        session.assert(
            by_holders
                & growth.gt(0)
                & trace.total(|made| change(made, quantity)).gt(0)
                & is_unpaid
                & !sets_up
                & !trace.uses_stand_in()
                & trace.is_still(0),
        );
        loop {
            let is_minting = any(trace.moves.iter().map(|made| made.calls_any(|entry| minting.contains(&entry))));
            let Some((model, goal)) =
                search.ask(Kind::Inflation, &trace, session, search.is_news(&trace, &[Kind::Inflation]) & !is_minting)
            else {
                return;
            };
            let model = session.prefer(goal, &[alone, actor.is_stranger()]).model().unwrap_or(model);
            let (entry, key) = (entry_of(&trace, trace.last(), &model), search.key_of(world, &actor, &model));
            let same = goal & trace.last().takes(entry) & actor.key.is(crate::trace::word(&key));
            let Some((witness, model)) = search.show(
                Kind::Inflation,
                &trace,
                session,
                same,
                &[alone, growth.ge(1_000_000), growth.ge(100)],
                depth,
            ) else {
                return;
            };
            let before = if depth == 1 {
                Some(world.clone())
            } else {
                trace.witness(&model, depth - 1).ok().map(|witness| witness.world)
            };
            if before.as_ref().is_some_and(|before| is_weighted(system, [before, &witness.world], quantity)) {
                search.wonder(
                    entry,
                    &key,
                    "He can raise the number of units by lowering what each is worth. Is that meant?".into(),
                );
                minting.push(entry);
                continue;
            }
            if before.is_some_and(|before| is_mint(search, &before, quantity, entry)) {
                search.wonder(entry, &key, "He can create units without limit. Is he meant to mint?".into());
                minting.push(entry);
                continue;
            }
            let names: Vec<String> = quantity
                .iter()
                .map(|number| format!("`{}`", system.qualified(number.program, &number.name(system))))
                .collect();
            let title = format!(
                "{} can make {} units of {} out of nothing through `{}`",
                if model.holds(alone) { search.name(&key) } else { "holders together".to_owned() },
                grouped(model.int(growth)),
                names.join(" + "),
                system.label(entry)
            );
            let details = vec![DILUTES.to_owned()];
            search.report(
                Attack::new(Kind::Inflation, entry, title, details, witness),
                &key,
                last_pin(trace.last(), entry, &model),
            );
        }
    });
}
