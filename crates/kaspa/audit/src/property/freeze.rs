//! No freeze: no call leaves funds that nobody can move, or makes the call abort that others need to get at them.

use fathomline_contract::{Element, KAS, Slot, Value};
use fathomline_smt::{Session, Term};

use super::shift::Trial;
use super::{Search, large};
use crate::describe::{self, kas};
use crate::explore::Edge;
use crate::finding::{Attack, Kind};
use crate::system::EntryId;
use crate::trace::{Actor, Trace, Turn, Witness, World, instance, is_among};

/// How many calls it may take to move funds. A vote takes several.
const LONGEST_WAY: usize = 7;
const USUAL_WAY: usize = 3;
const TRIFLE: i128 = KAS as i128 / 2;

/// Whether everybody but `absent`, however long they wait, can move this much. `None` if the solver cannot tell.
fn can_move(search: &Search<'_>, world: &World, absent: &[Value], amount: i128, depth: usize) -> Option<bool> {
    let moves = |trace: &Trace<'_>, session: &mut Session<'_>| {
        let nobody = Actor::stranger(trace.system, world);
        session.assert(trace.last().signed_by(&|key| !is_among(key, absent), &[]));
        let answer = session.check(trace.total(|made| made.outflow(trace.system, &nobody)).ge(amount));
        (!answer.is_unsat()).then(|| answer.is_sat().then_some(true))
    };
    search.deepen(world, depth, moves).unwrap_or(Some(false))
}

/// A made-up commitment or key in the state would stop honest parties too.
fn is_stuck(search: &Search<'_>, before: &World, after: &World) -> bool {
    let system = search.system();
    let is_old = |word: &Value| before.coins.iter().any(|coin| instance(coin).1.contains(word));
    let is_made_up = |(slot, word): (&Slot, &Value)| match slot.element {
        _ if word.len() != 32 || is_old(word) => false,
        Element::Key => system.keys_in(word).is_empty(),
        _ => !system.frame.openers.is_empty() && *word != [0; 32],
    };
    let mut coins = after.coins.iter().map(instance);
    // Where no script looks at what an output holds, whoever makes a call could as well take the KAS.
    coins.clone().any(|(program, _)| system.program(program).reads_output_values())
        && !coins.any(|(program, state)| system.program(program).fields.iter().zip(state).any(is_made_up))
        && after.funds() > before.funds() / 2
        && can_move(search, after, &[], TRIFLE, LONGEST_WAY) == Some(false)
}

fn sender(search: &Search<'_>, edge: &Edge) -> Value {
    if edge.signers.is_empty() { search.system().stranger_keys()[0].clone() } else { edge.signers.concat() }
}

fn report(search: &mut Search<'_>, world: &World, edge: &Edge, witness: Witness, op: Option<usize>) {
    let (system, sender) = (search.context.system, sender(search, edge));
    let (who, funds) = (search.name(&sender), kas(witness.world.funds()));
    let title = format!("{who} can leave {funds} where nobody can move it, through `{}`", system.label(edge.entry));
    let details = vec![
        format!(
            "After this call, no {LONGEST_WAY} calls by all parties together let anything out, however long they wait."
        ),
        describe::losers(system, world, None),
    ];
    search.report(Attack::new(Kind::Freeze, edge.entry, title, details, witness), &sender, op);
}

/// An honest call leads to a dead end, in a contract that elsewhere lets most of its funds out.
pub fn search(search: &mut Search<'_>) {
    let (context, system) = (search.context, search.context.system);
    let mut tried: Vec<&World> = Vec::new();
    for edge in context.explored.edges.iter().filter(|edge| context.entries.contains(&edge.entry)) {
        let (before, after) = (&context.explored.worlds[edge.from], &edge.after);
        let is_new = !after.has_states_of(before) && tried.iter().all(|other| !other.has_states_of(after));
        let is_open = search.found.attacks.is_empty() && system.asset(edge.entry.program).is_none();
        if !is_new || !is_open || before.parties(system).len() <= edge.signers.len() || !search.affords(Kind::Freeze, 2)
        {
            continue;
        }
        tried.push(after);
        let lets_out = |world: &World| can_move(search, world, &[], world.funds() / 10 * 8, USUAL_WAY) == Some(true);
        if can_move(search, before, &[], TRIFLE, USUAL_WAY) == Some(true)
            && is_stuck(search, before, after)
            && (lets_out(before) || lets_out(&context.explored.worlds[0]))
        {
            report(search, before, edge, Witness { world: after.clone(), from: before.plan.steps.len() }, None);
        }
    }
}

/// Reports one of an entrypoint's extreme calls, if it freezes what another of its calls does not.
pub(super) fn by_extreme(search: &mut Search<'_>, world: &World, edge: &Edge, trials: &[Trial]) -> Option<()> {
    let keeps_funds =
        |after: &World| after.funds() >= world.funds() - i128::from(KAS) && after.funds() > world.funds() / 2;
    let mut others = [&edge.after].into_iter().chain(trials.iter().map(|trial| &trial.witness.world));
    let free =
        others.find(|after| keeps_funds(after) && can_move(search, after, &[], TRIFLE, USUAL_WAY) == Some(true))?;
    let frozen = trials
        .iter()
        .find(|trial| keeps_funds(&trial.witness.world) && is_stuck(search, &edge.after, &trial.witness.world))?;
    // Who could take the funds anyway harms only himself.
    edge.signers.iter().all(|key| search.cannot_get(free, key, None, free.funds() / 10 * 8, 2)).then_some(())?;
    report(search, world, edge, frozen.witness.clone(), frozen.op);
    Some(())
}

/// Whether some call of `entry` is accepted, and whether one would be but for a number that leaves its range.
fn outcomes(search: &Search<'_>, world: &World, entry: EntryId, absent: &[Value]) -> (bool, bool) {
    search.context.search(world, |mut trace, session| {
        let (made, program) = (trace.step(&Turn::of(entry).laid_out()), search.system().program(entry.program));
        session.assert(made.signed_by(&|key| !is_among(key, absent), &[]));
        let main = made.main().position;
        let excused =
            made.tx.scripts_accept_without(&|input, op| Term::from(input.position == main && program.calculates(op)));
        (!session.check(made.valid).is_unsat(), session.check(made.well_formed & excused).is_sat())
    })
}

/// Reports an extreme call after which the others' next call aborts, and only its sender can get at the funds.
pub(super) fn by_abort(search: &mut Search<'_>, world: &World, edge: &Edge, trials: &[Trial]) -> Option<()> {
    let (system, sender) = (search.context.system, sender(search, edge));
    let (trial, blocked) = trials.iter().filter(|trial| trial.is_at_limit).find_map(|trial| {
        let after = &trial.witness.world;
        let aborts = |entry: &EntryId| {
            outcomes(search, after, *entry, &edge.signers) == (false, true)
                && outcomes(search, &edge.after, *entry, &edge.signers).0
        };
        (can_move(search, after, &edge.signers, TRIFLE, USUAL_WAY) == Some(false)).then_some(())?;
        Some((trial, system.entries_of(edge.entry.program).find(aborts)?))
    })?;
    let prize = search.exit_values(&trial.witness.world, std::slice::from_ref(&sender), None, 2)[0] + trial.gain;
    (prize >= large(world) && search.cannot_get(world, &sender, None, prize / 2, 1)).then_some(())?;
    let (who, label) = (search.name(&sender), system.label(blocked));
    let title = format!(
        "through `{}`, {who} can make every call of `{label}` abort, and then gain {}",
        system.label(edge.entry),
        kas(prize)
    );
    let details = vec![
        "He stores a number on which its arithmetic fails, and nobody else can move the funds any more.".to_owned(),
        describe::losers(system, world, Some(&sender)),
    ];
    search.report(Attack::new(Kind::Freeze, edge.entry, title, details, trial.witness.clone()), &sender, trial.op);
    Some(())
}
