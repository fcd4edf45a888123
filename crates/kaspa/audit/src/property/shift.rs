//! No silent shift: a call does not lower what another party can take, where another call of the same entrypoint
//! leaves him whole. And shares do not outgrow the funds.

use fathomline_contract::{KAS, Value};
use fathomline_ledger::Lock;
use fathomline_semantics::Bytes;
use fathomline_smt::{Model, Session, Term, all, any};

use super::exit::{PATIENCE, Unit};
use super::{FEE, Search, entry_of, freeze, keeps_it, large, last_pin};
use crate::describe::{self, kas};
use crate::explore::Edge;
use crate::finding::{Attack, Kind};
use crate::trace::{Actor, Number, Token, Trace, Turn, Witness, World, instance, is_among, word};

/// From how many states each entrypoint's extreme calls are tried, besides those in which another party has a share.
const USUAL_STARTS: usize = 3;

/// One call that was built, and who could have sent it.
pub(super) struct Trial {
    pub witness: Witness,
    /// It stores a number near the end of the range.
    pub is_at_limit: bool,
    signers: Vec<Value>,
    /// What it pays to each party of the state before it, and what its sender takes.
    payments: Vec<i128>,
    pub gain: i128,
    pub op: Option<usize>,
}

/// What one party can take from a state.
struct Stake {
    party: usize,
    token: Option<Token>,
    value: i128,
}

pub fn search(search: &mut Search<'_>) {
    let explored = search.context.explored;
    let richness = |edge: &&Edge| (explored.worlds[edge.from].richness(search.system()), std::cmp::Reverse(edge.from));
    let mut chosen: Vec<(usize, &Edge)> = Vec::new();
    for &entry in search.context.entries {
        let mut edges: Vec<&Edge> = explored.edges.iter().filter(|edge| edge.entry == entry).collect();
        edges.sort_by_key(|edge| std::cmp::Reverse(richness(edge)));
        edges.dedup_by_key(|edge| edge.from);
        let plainest = edges.pop();
        edges.splice(1.min(edges.len())..1.min(edges.len()), plainest);
        chosen.extend(edges.into_iter().enumerate());
    }
    chosen.sort_by_key(|pair| pair.0);
    let stakes: Vec<_> = explored.worlds.iter().map(|_| std::cell::OnceCell::new()).collect();
    for world in explored.worlds.iter().take(6) {
        overdraw(search, world);
    }
    for (rank, edge) in chosen {
        let (world, known) = (&explored.worlds[edge.from], &stakes[edge.from]);
        let is_at_stake = |search: &Search<'_>| {
            let parties = world.parties(search.system());
            let is_share =
                |stake: &Stake| !edge.signers.contains(&parties[stake.party]) && stake.value < world.funds() / 10 * 8;
            known.get_or_init(|| self::stakes(search, world)).iter().any(is_share)
        };
        if search.affords(Kind::Shift, rank + 1) && (rank < USUAL_STARTS || is_at_stake(search)) {
            examine(search, world, edge, known);
        }
    }
}

fn stakes(search: &Search<'_>, world: &World) -> Vec<Stake> {
    let parties = world.parties(search.system());
    let each = [None].into_iter().chain(world.tokens(search.system()).into_iter().map(Some)).flat_map(|token| {
        let depth = if token.is_none() && search.has_allowance() && search.apart_from.is_none() { 2 } else { 1 };
        let values = search.exit_values(world, &parties, token.as_ref(), depth).into_iter().enumerate();
        values.map(move |(party, value)| Stake { party, token: token.clone(), value })
    });
    each.filter(|stake| stake.value >= if stake.token.is_some() { 1 } else { KAS.into() }).collect()
}

/// The calls of an entrypoint that go furthest in each direction: for each number that it changes, for the funds that
/// it lets out, for each party that it can write out of the state, and for each token that it can spend.
fn extremes(search: &Search<'_>, world: &World, edge: &Edge) -> Vec<Trial> {
    let (system, parties) = (search.system(), world.parties(search.system()));
    let numbers = search.meters.get(edge.entry).map(|meter| meter.changes.clone()).unwrap_or_default();
    search.context.search(world, |mut trace, session| {
        session.assert(trace.step(&Turn::of(edge.entry).laid_out()).valid);
        let (made, mut trials) = (trace.last(), Vec::<Trial>::new());
        let actor =
            Actor::new(system, world, edge.signers.first().map_or(word(&system.stranger_keys()[0]), |key| word(key)));
        let may_sign = |key| actor.holds(key) | is_among(key, &edge.signers);
        let demanded = all(made
            .tx
            .outputs()
            .iter()
            .zip(&made.kept)
            .map(|(output, kept)| kept.implies(made.pins(output, |_| true) | output.continues())));
        session.assert(
            made.signed_by(&may_sign, &world.messages(system))
                & made.wait.le(edge.after.daa - world.daa)
                & demanded
                & !trace.uses_stand_in(),
        );
        let gain = made.gain(system, &actor);
        let words =
            made.calls(|_, _, call| all(call.arguments.iter().flat_map(Bytes::words).map(|own| actor.holds(own))));
        let names_himself = all(words.into_iter().map(|(taken, are_his)| taken.implies(are_his)));
        let wishes = [gain.ge(0), keeps_it(&trace, &actor), names_himself];
        let mut attempt = |session: &mut Session<'_>, goal: Term| {
            let Some((witness, model)) = trace.solve(session, goal, &wishes).found() else { return };
            let is_new = |other: &World| {
                other.coins.iter().map(|coin| (&coin.lock, coin.value)).ne(witness
                    .world
                    .coins
                    .iter()
                    .map(|coin| (&coin.lock, coin.value)))
            };
            if trials.iter().all(|trial| is_new(&trial.witness.world)) {
                trials.push(trial(&trace, &model, witness, &parties, (gain, edge)));
            }
        };
        let change = |number: &Number| made.change(number.program, |state, _| number.term(state));
        let usual = |number: &Number| [&edge.after, world].map(|world| world.sum(*number));
        let costs_little = gain.ge(-world.funds());
        for (objective, usual) in numbers
            .iter()
            .filter(|_| !edge.after.coins.is_empty())
            .flat_map(|number| {
                [1, -1].map(|sign| (change(number) * sign, (usual(number)[0] - usual(number)[1]) * sign))
            })
            .chain([(gain, FEE.into())])
        {
            let goal = objective.ge(usual) & costs_little & (made.continues() | edge.after.coins.is_empty().into());
            if let Some(model) = session.check(goal).model() {
                let best = session.assuming(goal, |session| session.maximise(model, objective, 8).0.int(objective));
                attempt(session, goal & objective.ge(best));
            }
        }
        for (number, end) in numbers
            .iter()
            .filter(|number| number.width == 8)
            .flat_map(|number| [(number, i64::MAX), (number, -i64::MAX)])
        {
            attempt(session, made.continues() & costs_little & change(number).is(i128::from(end) - usual(number)[1]));
        }
        for number in numbers.iter().filter(|number| usual(number).iter().all(|value| *value != 0)) {
            attempt(session, made.continues() & change(number).is(-usual(number)[1]));
            attempt(
                session,
                made.continues() & change(number).is(0) & any(numbers.iter().map(|other| change(other).is_not(0))),
            );
        }
        for key in parties.iter().filter(|key| !edge.signers.contains(key)) {
            attempt(session, made.mentions(system, word(key)).lt(0) & made.paid_to(word(key)).le(super::DUST));
        }
        for coin in world
            .coins
            .iter()
            .filter(|coin| system.asset(instance(coin).0).is_some() && system.asset(edge.entry.program).is_none())
        {
            let is_spent = any(made.tx.inputs().iter().map(|input| {
                input.used & input.coin.transaction.is(word(&coin.outpoint.0)) & input.coin.index.is(coin.outpoint.1)
            }));
            attempt(session, is_spent & any(trace.token_gains(&actor).into_iter().map(|gain| gain.1.gt(0))));
        }
        trials
    })
}

fn trial(trace: &Trace<'_>, model: &Model, witness: Witness, parties: &[Value], (gain, edge): (Term, &Edge)) -> Trial {
    let made = trace.last();
    let is_vast = |(program, state): (usize, &[Value])| {
        Number::all(trace.system, program).iter().any(|number| number.of(state).abs() > i64::MAX / 2)
    };
    Trial {
        is_at_limit: witness.world.coins.iter().map(instance).any(is_vast),
        witness,
        signers: parties.iter().filter(|key| model.holds(made.is_signed_by(word(key)))).cloned().collect(),
        payments: parties.iter().map(|key| model.int(made.paid_to(word(key)))).collect(),
        gain: model.int(gain),
        op: last_pin(made, edge.entry, model),
    }
}

fn examine(search: &mut Search<'_>, world: &World, edge: &Edge, known: &std::cell::OnceCell<Vec<Stake>>) {
    let (system, parties) = (search.context.system, world.parties(search.system()));
    if edge.signers.iter().any(|key| system.trusted.contains(key))
        || parties.iter().all(|key| edge.signers.contains(key))
        || edge.after.coins.is_empty()
        || system.assets.is_empty() && !system.program(edge.entry.program).pins_outputs(edge.entry.entry)
    {
        return;
    }
    let trials = extremes(search, world, edge);
    if trials.is_empty() {
        return;
    }
    // To throw away one's own token is no fault of the contracts that would have paid for it.
    let moves_own_token = system.asset(edge.entry.program).is_some() && system.members.len() > system.assets.len();
    let frozen = |search: &mut Search<'_>| {
        freeze::by_extreme(search, world, edge, &trials).or_else(|| freeze::by_abort(search, world, edge, &trials))
    };
    if !moves_own_token && frozen(search).is_some()
        || blame(search, world, edge, &trials, known.get_or_init(|| stakes(search, world)))
    {
        return;
    }
    // A fault that only moves the books is part of the sender's own stake, and may let its victim move them back.
    let moves_books = |meter: &super::Meter| meter.outflow <= i128::from(FEE) && meter.changes.len() > 1;
    if search.meters.get(edge.entry).is_some_and(moves_books) && !edge.signers.is_empty() && search.has_allowance() {
        search.apart_from = Some(edge.entry);
        blame(search, world, edge, &trials, &stakes(search, world));
        search.apart_from = None;
    }
}

/// Reports a trial that lowers a stake, and says whether there is one.
fn blame(search: &mut Search<'_>, world: &World, edge: &Edge, trials: &[Trial], stakes: &[Stake]) -> bool {
    let (system, parties) = (search.context.system, world.parties(search.system()));
    let sender = edge.signers.first().cloned().unwrap_or(system.stranger_keys()[0].clone());
    let own = |key: &Value, unit: Unit| {
        stakes
            .iter()
            .find(|stake| parties[stake.party] == *key && stake.token.as_ref() == unit)
            .map_or(0, |stake| stake.value)
    };
    let is_master = edge.signers.iter().any(|key| own(key, None) >= world.funds() / 10 * 8);
    // A stake that a signer could take anyway, with all the rest, is not lowered by anything else that he does.
    let is_at_mercy = |stake: &Stake| {
        let is_taken = |key: &Value| own(key, None) + stake.value / 2 > world.funds();
        is_master && (stake.token.is_some() || edge.signers.iter().any(is_taken))
    };
    let honest_payments = |party: &Value| {
        let outputs = edge.after.plan.steps.last().map_or(&[][..], |step| &step.outputs);
        let is_his = |lock: &Lock| matches!(lock, Lock::Script(script) if script.get(3..35) == Some(party));
        outputs.iter().filter(|output| is_his(&output.lock)).map(|output| i128::from(output.value)).sum::<i128>()
    };
    for Stake { party, token, value } in
        stakes.iter().filter(|stake| !edge.signers.contains(&parties[stake.party]) && !is_at_mercy(stake))
    {
        let unit = &token.as_ref();
        let (victim, is_residual) = (&parties[*party], unit.is_none() && *value >= world.funds() / 10 * 8);
        let left = |paid: i128| {
            if unit.is_some() && paid > i128::from(super::DUST) {
                0
            } else if unit.is_some() {
                *value
            } else {
                value - paid
            }
        };
        let slack = if unit.is_some() { 0 } else { value / 10_000 + i128::from(FEE) };
        // Whoever gets what is left loses by every withdrawal, so only a stranger's call counts against him.
        let harms = |trial: &&Trial| {
            let is_fair = !is_residual || search.is_stranger(&sender) && trial.gain < large(world);
            is_fair
                && !trial.signers.contains(victim)
                && search.cannot_get(
                    &trial.witness.world,
                    victim,
                    *unit,
                    left(trial.payments[*party]) - (value / 50).min(50 * i128::from(KAS)) - slack,
                    3,
                )
        };
        let Some(harmful) = trials.iter().find(harms) else { continue };
        let is_neutral = |after: &World, paid: i128| {
            let differs = after.coins.iter().map(|coin| &coin.lock).ne(world.coins.iter().map(|coin| &coin.lock));
            differs && !search.cannot_get(after, victim, *unit, left(paid) - slack, 2)
        };
        let is_no_gift = |trial: &&Trial| unit.is_some() || trial.gain > -value / 2;
        let mut others = [(&edge.after, honest_payments(victim))]
            .into_iter()
            .chain(trials.iter().filter(is_no_gift).map(|trial| (&trial.witness.world, trial.payments[*party])));
        let after = search.exit_values(&harmful.witness.world, std::slice::from_ref(victim), *unit, 2)[0];
        let loss = left(harmful.payments[*party]) - after;
        let gains = || {
            let senders = if edge.signers.is_empty() { std::slice::from_ref(&sender) } else { &edge.signers };
            let later: i128 = search.exit_values(&harmful.witness.world, senders, *unit, 2).into_iter().sum();
            unit.is_some()
                || harmful.gain + later - edge.signers.iter().map(|key| own(key, *unit)).sum::<i128>() >= loss / 2
        };
        let is_mischief = search.is_stranger(&sender) && harmful.gain >= -2 * i128::from(KAS);
        let amount = |amount: i128| if unit.is_some() { format!("{amount} of his tokens") } else { kas(amount) };
        if !others.any(|(after, paid)| is_neutral(after, paid)) || !is_mischief && !gains() {
            search.wonder(
                edge.entry,
                &sender,
                format!(
                    "This call lowers what {} can take, by up to {}. Is that meant?",
                    search.name(victim),
                    amount(loss)
                ),
            );
            continue;
        }
        let who =
            if edge.signers.len() > 1 { describe::coalition(system, &edge.signers) } else { search.name(&sender) };
        let title =
            format!("{who} can cost {} {} through `{}`", search.name(victim), amount(loss), system.label(edge.entry));
        let details = vec![format!(
            "Before the call, {} can take {} alone, and after it {}. He does not sign it, and other calls of the same entrypoint leave him whole.",
            search.name(victim),
            amount(*value),
            amount(after)
        )];
        let attack = Attack::new(Kind::Shift, edge.entry, title, details, harmful.witness.clone());
        search.report(attack, &sender, harmful.op);
        return true;
    }
    false
}

/// At one moment, two parties are each entitled to so much that the funds cannot pay both.
fn overdraw(search: &mut Search<'_>, world: &World) {
    let is_share = |(entry, meter): &(crate::system::EntryId, &super::Meter)| {
        meter.outflow > i128::from(FEE)
            && meter.limits.iter().any(|limit| !limit.0.is_flag() && meter.changes.contains(&limit.0))
            && search.system().asset(entry.program).is_none()
    };
    let shares: Vec<_> = search.meters.all().filter(is_share).map(|share| share.0).collect();
    let (system, suspects) = (search.context.system, search.suspects(world));
    if shares.is_empty() || suspects.len() < 2 {
        return;
    }
    search.context.search(world, |_, session| {
        let [(a, first), (b, second)] = [(); 2].map(|()| {
            let ((actor, is_party), mut trace) = (search.one_of(world, &suspects), search.context.trace(world));
            session.assert(
                trace.step(&Turn { only: Some(shares.clone()), ..Turn::default().laid_out() }).valid
                    & is_party
                    & trace.sent_by(&actor)
                    & trace.last().continues(),
            );
            session.assert(
                trace.last().is_signed_by(actor.key)
                    & trace.last().wait.le(PATIENCE * 2)
                    & trace.costs_no_tokens(&actor),
            );
            (actor, trace)
        });
        let (mine, his) = (first.gain(&a), second.gain(&b));
        let is_own_book =
            any(shares.iter().filter_map(|entry| search.meters.get(*entry)).flat_map(|meter| &meter.changes).map(
                |number| {
                    let [mine, his] = [&first, &second]
                        .map(|trace| trace.last().change(number.program, |state, _| number.term(state)));
                    mine.is_not(0) & his.is(0)
                },
            ));
        // A share is a part of the funds at every size, where an allowance merely happens to exceed them.
        let is_part =
            mine.spans(large(world), world.funds() / 20 * 19) & his.spans(large(world), world.funds() / 20 * 19);
        let goal = a.key.is_not(b.key)
            & first.last().wait.is(second.last().wait)
            & is_part
            & is_own_book
            & (mine + his).gt(world.funds() / 50 * 51);
        let Some((model, goal)) =
            search.ask(Kind::Shift, &first, session, goal & search.is_news(&first, &[Kind::Shift]))
        else {
            return;
        };
        let (key, victim, entry) = (
            search.key_of(world, &a, &model),
            search.key_of(world, &b, &model),
            entry_of(&first, first.last(), &model),
        );
        let goal = goal & a.key.is(word(&key)) & b.key.is(word(&victim)) & first.last().takes(entry);
        let soonest =
            session.assuming(goal, |session| session.maximise(model, -first.last().wait, 16).0.int(first.last().wait));
        let is_all = first.last().wait.le(soonest) & mine.gt(world.funds() / 20 * 19);
        let could_take_all = session.check(a.key.is(word(&key)) & is_all).is_sat();
        let Some((witness, model)) = (!could_take_all)
            .then(|| {
                search.show(
                    Kind::Shift,
                    &first,
                    session,
                    goal & first.last().wait.le(soonest),
                    &[keeps_it(&first, &a)],
                    1,
                )
            })
            .flatten()
        else {
            return;
        };
        let short = model.int(mine + his) - world.funds();
        let title = format!(
            "{} and {} are entitled to more than there is, and whoever calls `{}` first wins",
            search.name(&key),
            search.name(&victim),
            system.label(entry)
        );
        let details = vec![format!(
            "At the same moment one can take {} and the other {}, out of {}. The later of them loses {}.",
            kas(model.int(mine)),
            kas(model.int(his)),
            kas(world.funds()),
            kas(short)
        )];
        search.report(
            Attack::new(Kind::Shift, entry, title, details, witness),
            &key,
            last_pin(first.last(), entry, &model),
        );
    });
}
