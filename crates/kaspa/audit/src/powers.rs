//! Who can take what: for each party and entrypoint, how much, how often, from when and to where.

use std::collections::BTreeSet;

use fathomline_contract::{DAY, KAS, Value};
use fathomline_evidence::{Power, Status};
use fathomline_smt::{Model, Session, Term, any};

use crate::claim::{Condition, assumed};
use crate::context::Context;
use crate::describe::{self, kas, list};
use crate::explore::Edge;
use crate::finding::Kind;
use crate::proof::OpenCall;
use crate::property::{Meters, Question};
use crate::system::EntryId;
use crate::trace::{Actor, Number, Trace, Turn, World, instance, is_among, word};
use crate::workers;

/// From how many states the most is sought, and how long a party is taken to wait.
const MOST_STARTS: usize = 3;
const PATIENCE: i64 = 30 * 365 * DAY;

pub struct Row {
    pub power: Power,
    pub entry: Option<EntryId>,
    /// It is proved that no call lets more out.
    pub cap: Option<i128>,
}

struct Asker<'a> {
    context: &'a Context<'a>,
    meters: &'a Meters,
    entry: EntryId,
    /// With none, a stranger.
    signers: &'a [Value],
}

/// `amount` as a part of a coin that holds `funds`, in a system that holds `whole`.
fn share(amount: i128, funds: i128, whole: i128) -> String {
    match amount {
        ..=0 => "nothing".into(),
        _ if amount < whole / 1_000 => kas(amount),
        _ if amount >= funds - i128::from(KAS) * 2 && amount > funds / 2 => "everything".into(),
        _ => format!("{} of {} ({:.1}%)", kas(amount), kas(funds), amount as f64 * 100.0 / funds as f64)
            .replace(".0%", "%"),
    }
}

fn best(session: &mut Session<'_>, objective: Term, precision: i128) -> Option<Model> {
    session.check(Term::TRUE).model().map(|model| session.maximise(model, objective, precision).0)
}

impl Asker<'_> {
    fn in_world<T>(&self, world: &World, job: impl FnOnce(&Trace<'_>, &mut Session<'_>, &Actor) -> T) -> T {
        self.context.search(world, |mut trace, session| {
            let nobody = Actor::stranger(trace.system, world);
            session.assert(trace.step(&Turn::of(self.entry).laid_out()).valid & trace.last().wait.le(PATIENCE));
            // A message that somebody signs for the call is his consent, so he counts among those who make it.
            session.assert(trace.last().signed_by(&|key| nobody.holds(key) | is_among(key, self.signers), &[]));
            job(&trace, session, &nobody)
        })
    }

    /// No accepted call lets more than this out of its coin, in any reachable state.
    fn is_cap(&self, amount: i128) -> bool {
        let system = self.context.system;
        let Ok(condition) =
            Condition::compile(system, self.entry.program, Some(self.entry), &format!("taken <= {amount}"), &[])
        else {
            return false;
        };
        system.scope(&[], || {
            let call = OpenCall::new(&system.general_scripts(), self.entry);
            let holds = condition.of_call(&call.tx, &call.input, call.invocation()).holds;
            let mut session = Session::new(self.context.solver);
            session.budget /= 8;
            session
                .check(
                    !holds
                        & assumed(self.context.assumptions, &call)
                        & self.context.invariants.hold_in(system, &call)
                        & call.accepted(),
                )
                .is_unsat()
        })
    }

    /// What a counter lets out in all, given that a call which lets out `amount` moves it by `step`, and whether some
    /// call starts it afresh.
    fn counted(&self, number: Number, (amount, step): (i128, i128), loose: i128) -> Option<(i128, bool)> {
        let (system, sign) = (self.context.system, step.signum());
        let first = self.context.explored.worlds[0]
            .coins
            .iter()
            .map(instance)
            .find(|coin| coin.0 == number.program)
            .map(|coin| number.of(coin.1))?;
        // What a call may lose besides is not counted, if the rest is.
        let (fee, amount) = if amount - loose == step.abs()
            || (amount - step.abs()).abs() <= i128::from(KAS) && step.abs() > i128::from(KAS)
        {
            (amount - step.abs(), step.abs())
        } else {
            (0, amount)
        };
        self.context.search_invariant(|mut trace, session| {
            session.budget /= 8;
            session.assert(trace.step(&Turn::of(self.entry).laid_out()).valid & trace.last().continues());
            let (made, nobody) = (trace.last(), Actor::stranger(system, trace.world));
            let (before, change) =
                (number.term(made.main().state()), made.change(number.program, |state, _| number.term(state)));
            let keeps_pace =
                |counted: Term| ((made.outflow(system, &nobody) - fee) * step.abs()).le(counted * sign * amount);
            let is_lasting = session.check(!keeps_pace(change)).is_unsat();
            (is_lasting || session.check(!keeps_pace(change) & !keeps_pace(before + change)).is_unsat())
                .then_some(())?;
            let world = &self.context.explored.worlds[0];
            let starts = Number::all(system, number.program)
                .into_iter()
                .filter(|other| self.meters.get(self.entry).is_none_or(|meter| !meter.changes.contains(other)));
            let own = world.coins.iter().map(instance).find(|coin| coin.0 == number.program)?.1;
            starts.for_each(|other| session.assert(other.term(made.main().state()).is(other.of(own))));
            session.assert(made.outflow(system, &nobody).gt(fee));
            let model = session.check(Term::TRUE).model()?;
            let (model, certain) = session.maximise(model, (before + change) * sign, 0);
            let room = model.int((before + change) * sign) - if is_lasting { i128::from(first) * sign } else { 0 };
            Some((room.checked_mul(amount)? / step.abs(), !is_lasting))
                .filter(|(total, _)| certain && (amount..world.funds()).contains(total))
        })
    }

    fn kas_row(&self, world: &World) -> Option<Row> {
        let system = self.context.system;
        let funds = world
            .coins
            .iter()
            .filter(|coin| instance(coin).0 == self.entry.program)
            .map(|coin| i128::from(coin.value))
            .max()?;
        let (mut power, amount, loose, steps, wait) = self.in_world(world, |trace, session, nobody| {
            let (made, parties) = (trace.last(), world.parties(system));
            let (outflow, gain) = (made.outflow(system, nobody), made.gain(system, nobody));
            let amount = best(session, outflow, 0)?.int(outflow);
            let loose = if amount > 0 { best(session, gain, 0)?.int(gain).max(0) } else { 0 };
            let wait = session
                .assuming(outflow.gt(0) | (amount <= 0).into(), |session| best(session, -made.wait, 0))?
                .int(made.wait);
            let is_paid = |key: &&Value| {
                loose < amount
                    && session
                        .check(any(made.tx.outputs().iter().map(|output| {
                            made.pins(output, |_| true) & output.lock.is_key() & output.lock.word.is(word(key))
                        })))
                        .is_sat()
            };
            let payees: Vec<String> = parties.iter().filter(is_paid).map(|key| describe::role(system, key)).collect();
            let wishes = [gain.ge(loose), made.wait.le(wait), made.tx.fee().le(KAS / 10)];
            // The very most can leave outputs that are too small to mine.
            let mut nearly =
                [amount, amount - i128::from(KAS)].into_iter().filter(|least| *least == amount || *least > 0);
            let (witness, model) = nearly.find_map(|least| trace.solve(session, outflow.ge(least), &wishes).found())?;
            let payees =
                if payees.is_empty() { "the address that the contract names".to_owned() } else { payees.join(" or ") };
            let to = match loose {
                _ if amount <= 0 => None,
                _ if loose >= amount - amount / 100 => Some("anywhere".to_owned()),
                0 => Some(format!("only to {payees}")),
                _ => Some(format!("only to {payees}, but for {} that can go anywhere", kas(loose))),
            };
            let limits = self.meters.get(self.entry).into_iter().flat_map(|meter| {
                meter.limits.iter().filter(|limit| meter.changes.contains(&limit.0) && !limit.0.is_flag())
            });
            let mut steps: Vec<(Number, i128)> = limits
                .map(|limit| (limit.0, model.int(made.change(limit.0.program, |state, _| limit.0.term(state)))))
                .collect();
            steps.dedup();
            let example = describe::drawings(system, &witness.world.plan, witness.from);
            Some((
                Power { to, example, status: Status::Bounded, asset: "KAS".into(), ..Power::default() },
                amount,
                loose,
                steps,
                wait,
            ))
        })?;
        let cap = (amount < funds / 2 && self.is_cap(amount.max(0))).then_some(amount.max(0));
        power.at_once = cap.filter(|cap| *cap > 0).map_or_else(|| share(amount, funds, world.funds()), kas);
        power.status = if cap.is_some() || power.at_once == "everything" && power.to.as_deref() == Some("anywhere") {
            Status::Proved
        } else {
            Status::Bounded
        };
        power.from = (amount > 0).then(|| {
            let since = wait + i128::from(world.daa) - i128::from(fathomline_contract::PRESENT_DAA);
            let earlier: BTreeSet<EntryId> = world.calls().concat().into_iter().collect();
            let earlier: Vec<String> = earlier.into_iter().map(|entry| format!("`{}`", system.label(entry))).collect();
            let after = [(since > 600).then(|| describe::wait(since)), (!earlier.is_empty()).then(|| list(earlier))];
            Some(list(after.into_iter().flatten()))
                .filter(|after| !after.is_empty())
                .map_or("now".into(), |after| format!("after {after}"))
        });
        let totals: Vec<(i128, bool)> = steps
            .into_iter()
            .filter(|step| step.1 != 0 && cap.is_some())
            .filter_map(|(number, step)| self.counted(number, (amount, step), loose))
            .collect();
        let least = |renews: bool| totals.iter().filter(|total| total.1 == renews).map(|total| total.0).min().map(kas);
        let by_age =
            (amount > 0 && cap.is_some() && wait > 1 && system.program(self.entry.program).reads_age(self.entry.entry))
                .then(|| format!("{} in {}", kas(amount), describe::wait(wait)));
        (power.per_period, power.in_all) = (least(true).or(by_age), least(false));
        if !totals.is_empty() {
            // A total rests on a search of the known layouts, and on no proof.
            power.status = Status::Bounded;
        }
        Some(Row { power, entry: Some(self.entry), cap })
    }

    fn token_rows(&self, world: &World) -> Vec<Row> {
        self.in_world(world, |trace, session, nobody| {
            let rows = trace.token_gains(nobody).into_iter().filter_map(|(token, gain)| {
                let (asset, supply) = (&token.asset, world.supply(&token));
                let most = session.assuming(gain.gt(0), |session| best(session, gain, 0))?.int(gain);
                let price = session
                    .assuming(gain.ge(most), |session| best(session, trace.gain(nobody), 64))?
                    .int(trace.gain(nobody));
                let witness = trace.solve(session, gain.ge(most), &[trace.gain(nobody).ge(price)]).found()?.0;
                let price = if price < 0 { format!(", for {}", kas(-price)) } else { String::new() };
                let at_once =
                    format!("{} of the {supply} that exist{price}", fathomline_evidence::form::words::grouped(most));
                let (asset, example) = (
                    trace.system.asset_name(asset),
                    describe::drawings(trace.system, &witness.world.plan, witness.from),
                );
                Some(Row {
                    power: Power {
                        asset,
                        at_once,
                        example,
                        to: Some("anywhere".into()),
                        status: Status::Bounded,
                        ..Power::default()
                    },
                    entry: Some(self.entry),
                    cap: None,
                })
            });
            rows.collect()
        })
    }

    /// The number of binary digits in the most that the call lets out.
    fn reach(&self, world: &World) -> u32 {
        self.in_world(world, |trace, session, nobody| {
            let outflow = trace.last().outflow(trace.system, nobody);
            best(session, outflow, 4).map_or(0, |model| model.int(outflow).max(1).ilog2())
        })
    }
}

/// The rows of one party and entrypoint, from the state in which he can take the most.
fn rows(context: &Context<'_>, meters: &Meters, edges: &[&Edge]) -> Vec<Row> {
    let world = |edge: &Edge| &context.explored.worlds[edge.from];
    let reach = |edge: &&&Edge| {
        let asker = Asker { context, meters, entry: edge.entry, signers: &edge.signers };
        (if edges.len() > 1 { asker.reach(world(edge)) } else { 0 }, std::cmp::Reverse(edge.from))
    };
    let best = edges.iter().take(MOST_STARTS).max_by_key(reach);
    let Some(edge) = best.filter(|edge| context.system.asset(edge.entry.program).is_none()) else { return Vec::new() };
    let asker = Asker { context, meters, entry: edge.entry, signers: &edge.signers };
    asker.kas_row(world(edge)).into_iter().chain(asker.token_rows(world(edge))).collect()
}

/// Who signs a call. Somebody who has come since genesis goes by the place in the state that holds his key.
fn party(context: &Context<'_>, edge: &Edge) -> String {
    let (system, worlds) = (context.system, &context.explored.worlds);
    let place = |key: &Value| {
        let coins = worlds[edge.from].coins.iter().map(instance);
        let mut fields = coins.flat_map(|(program, state)| state.iter().enumerate().map(move |own| (program, own)));
        let (program, (field, _)) = fields.find(|(_, (_, value))| system.keys_in(value).contains(key))?;
        Some(match &system.keys_in(&system.program(program).genesis()[field])[..] {
            [first] => describe::role(system, first),
            _ => system.qualified(program, &system.program(program).fields[field].name),
        })
    };
    let founders = worlds[0].parties(system);
    let names = edge.signers.iter().map(|key| match founders.contains(key) {
        true => describe::role(system, key),
        false => place(key).unwrap_or_else(|| "a newcomer".into()),
    });
    if edge.signers.is_empty() { "a stranger".into() } else { list(names) }
}

fn sentence(power: &Power) -> String {
    let amount = match (&power.at_once[..], &power.asset[..]) {
        ("nothing" | "everything", _) => power.at_once.clone(),
        (most, "KAS") => format!("at most {most} a call"),
        (most, asset) => format!("`{asset}`: {most}"),
    };
    let period = power
        .per_period
        .as_ref()
        .map(|most| if most.contains(" in ") { most.clone() } else { format!("{most} a period") });
    let limits =
        list([Some(amount), period, power.in_all.as_ref().map(|most| format!("{most} in all"))].into_iter().flatten());
    [Some(limits), power.to.clone(), power.from.clone().filter(|from| from != "now")]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(", ")
}

/// `locked` says that a stranger is proved unable to call any entrypoint.
pub fn table(context: &Context<'_>, meters: &Meters, questions: &[Question], locked: bool) -> Vec<Row> {
    const MOST_SIGNER_SETS: usize = 3;
    let system = context.system;
    let mut groups: Vec<(EntryId, String, Vec<&Edge>)> = Vec::new();
    for edge in context.explored.edges.iter().filter(|edge| context.entries.contains(&edge.entry)) {
        let (known, party) = (groups.iter().filter(|group| group.0 == edge.entry).count(), party(context, edge));
        match groups.iter_mut().find(|group| (group.0, &group.1) == (edge.entry, &party)) {
            Some(group) => group.2.extend((group.2.iter().all(|other| other.from != edge.from)).then_some(edge)),
            None if known < MOST_SIGNER_SETS => groups.push((edge.entry, party, vec![edge])),
            None => {}
        }
    }
    groups.sort_by_key(|group| group.2[0].signers.len());
    let rows = workers::each(context.run.jobs, &groups, |(entry, party, edges)| {
        let mut rows = rows(context, meters, edges);
        let pays = |edge: &&Edge| edge.after.funds() < context.explored.worlds[edge.from].funds();
        if rows.is_empty() && edges.iter().any(pays) {
            let at_once = "an amount that could not be measured".into();
            let power = Power { status: Status::Bounded, asset: "KAS".into(), at_once, ..Power::default() };
            rows.push(Row { power, entry: Some(*entry), cap: None });
        }
        let is_his = |question: &&Question| {
            question.entry == *entry
                && edges.iter().any(|edge| edge.signers.contains(&question.party) || edge.signers.is_empty())
        };
        let mut question = questions.iter().find(is_his).map(|question| question.asks.clone());
        for Row { power, .. } in &mut rows {
            (power.party, power.entrypoint) = (party.clone(), Some(system.label(*entry)));
            power.question = question.take();
        }
        rows
    });
    let mut rows: Vec<Row> = rows.into_iter().flatten().collect();
    let telling = |row: &Row| row.power.at_once != "nothing" || row.power.question.is_some();
    let parties = context.explored.worlds[0].parties(system).into_iter().map(|key| describe::role(system, &key));
    for party in ["a stranger".to_owned()].into_iter().chain(parties).collect::<Vec<_>>() {
        let own = || rows.iter().filter(|row| row.power.party == party);
        if !own().any(telling) && (party == "a stranger" || own().next().is_some()) {
            let status = if party == "a stranger" && locked { Status::Proved } else { Status::Bounded };
            rows.push(Row {
                power: Power { party, status, asset: "KAS".into(), at_once: "nothing".into(), ..Power::default() },
                entry: None,
                cap: None,
            });
        }
    }
    rows.iter_mut().for_each(|row| row.power.says = sentence(&row.power));
    let order: Vec<String> =
        ["a stranger".to_owned()].into_iter().chain(rows.iter().map(|row| row.power.party.clone())).collect();
    rows.sort_by_key(|row| order.iter().position(|party| *party == row.power.party));
    rows
}

/// Takes out of the table what a finding has shown to be false.
pub fn correct(rows: &mut Vec<Row>, found: &[Kind]) {
    if found.iter().any(|kind| matches!(kind, Kind::Theft | Kind::Drain | Kind::DoubleSatisfaction)) {
        rows.retain(|row| row.entry.is_some() || row.power.status == Status::Proved);
    }
    if found.contains(&Kind::LimitReset) {
        for Row { power, .. } in rows {
            (power.per_period, power.in_all) = (None, None);
            power.says = sentence(power);
        }
    }
}

impl Row {
    /// Whether it belongs in the report: a call that lets nothing out is only worth a row for its question.
    pub fn is_telling(&self) -> bool {
        self.power.at_once != "nothing" || self.power.question.is_some() || self.entry.is_none()
    }
}
