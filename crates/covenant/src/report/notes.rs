//! What is worth knowing and is no finding.

use std::collections::BTreeMap;

use fathomline_evidence::Note;
use fathomline_evidence::form::words::grouped;
use kaspa_txscript::opcodes::codes::{OpCheckLockTimeVerify, OpCheckSequenceVerify, OpTxLockTime};

use super::list;
use crate::chain::role_name;
use crate::context::Context;
use crate::contract::Check;
use crate::describe::{holder, kas};
use crate::examine::Examination;
use crate::oracle::Remark;

/// `None` for an entry or a line leaves the note without a place.
fn note(context: &Context<'_>, kind: &str, title: String, line: Option<usize>) -> Note {
    Note { kind: kind.to_owned(), title, place: line.map(|line| context.contract.text.place(line)) }
}

pub fn notes(context: &Context<'_>, examination: &Examination) -> Vec<Note> {
    let program = context.program();
    let at = |kind, entry: usize, title| note(context, kind, title, Some(program.entries[entry].line));
    let mut notes = remarks(context, examination);
    for attack in examination.haul.attacks.iter().filter(|attack| !attack.reachable) {
        notes.push(at(
            "unreached-state",
            attack.entries[0],
            format!("from a state that was not shown reachable, {}", attack.title),
        ));
    }
    notes.extend(examination.claims.iter().filter_map(|claim| claim.note.clone()));
    for &entry in &examination.worlds.dead_ends {
        notes.push(at(
            "no-exit",
            entry,
            format!("`{}` can leave an instance for which no further call was found", program.entries[entry].name),
        ));
    }
    for (name, line) in context.contract.unread_parameters() {
        notes.push(note(context, "unread-parameter", format!("nothing reads the parameter `{name}`"), Some(line)));
    }
    for line in context.contract.dead_requires(program) {
        notes.push(note(context, "dead-require", "no entrypoint runs this `require`".to_owned(), Some(line)));
    }
    notes.extend(time_bounds(context));
    let enforcing: Vec<&String> = examination.claims.iter().flat_map(|claim| &claim.report.enforced_by).collect();
    let unclaimed: Vec<&str> =
        program.checks.iter().filter(|check| !enforcing.contains(&&check.id)).map(|check| &check.id[..]).collect();
    if !examination.claims.is_empty() && !unclaimed.is_empty() {
        notes.push(note(context, "unclaimed-checks", format!("no claim covers {}", unclaimed.join(", ")), None));
    }
    notes
}

fn remarks(context: &Context<'_>, examination: &Examination) -> Vec<Note> {
    let (program, deployment) = (context.program(), &context.deployment);
    let name = |entry: usize| &program.entries[entry].name;
    // One note for each kind and entrypoint. The contract's own keys sort before those that calls bring in.
    let mut titles: BTreeMap<(usize, &str), (_, String)> = BTreeMap::new();
    for remark in &examination.haul.remarks {
        let brought = |role: &str| role_name(role) != role;
        let (entry, kind, rank, title) = match remark {
            Remark::Allowance { entry, role, most: most @ 1.., continues } => {
                let who = role.as_ref().map_or("anyone".to_owned(), |role| holder(deployment, role));
                let repeated = match (continues, role) {
                    (true, Some(_)) => format!(
                        "; {} calls would lose the whole balance of {}, if nothing else stops them",
                        grouped(i128::from(deployment.balance) / most),
                        kas(deployment.balance)
                    ),
                    _ => String::new(),
                };
                (
                    *entry,
                    "fee-allowance",
                    (role.is_none(), !role.as_deref().is_some_and(brought), *most),
                    format!("{who} can keep or burn up to {} in each call of `{}`{repeated}", kas(*most), name(*entry)),
                )
            }
            Remark::Unrestricted { entry, role } => (
                *entry,
                "unrestricted-outputs",
                (false, !brought(role), 0),
                format!("`{}` lets {} send the funds anywhere", name(*entry), holder(deployment, role)),
            ),
            Remark::ValueUnguarded { entry, role } => (
                *entry,
                "unguarded-value",
                (false, !brought(role), 0),
                format!(
                    "`{}` guards the state and not the amount: {} can take the coin's KAS",
                    name(*entry),
                    holder(deployment, role)
                ),
            ),
            Remark::SlowExit { entry, last, role } => (
                *entry,
                "staged-exit",
                (false, !brought(role), 0),
                format!(
                    "{} can take the funds by calling `{}` and later `{}`",
                    holder(deployment, role),
                    name(*entry),
                    name(*last)
                ),
            ),
            Remark::ChildCounter { entry, field } => (
                *entry,
                "child-counter",
                (false, false, 0),
                format!(
                    "each instance that `{}` makes has its own `{}`, so that limit binds one instance and not all together",
                    name(*entry),
                    program.fields[*field].name
                ),
            ),
            Remark::ElapsedPeriods { entry } => (
                *entry,
                "elapsed-periods",
                (false, false, 0),
                format!(
                    "the limit on `{}` starts afresh as time passes; a script cannot tell how late a period is claimed",
                    name(*entry)
                ),
            ),
            Remark::Allowance { .. } | Remark::Open { .. } | Remark::Cut { .. } => continue,
        };
        let is_blamed = examination.haul.attacks.iter().any(|attack| attack.entries[0] == entry);
        if !is_blamed && titles.get(&(entry, kind)).is_none_or(|(best, _)| rank > *best) {
            titles.insert((entry, kind), (rank, title));
        }
    }
    titles
        .into_iter()
        .map(|((entry, kind), (_, title))| note(context, kind, title, Some(program.entries[entry].line)))
        .collect()
}

/// Each time that bounds one entrypoint, with the entrypoints that it does not.
fn time_bounds(context: &Context<'_>) -> Vec<Note> {
    let program = context.program();
    let is_timed = |entry: usize| program.uses(entry, &[OpCheckLockTimeVerify, OpCheckSequenceVerify, OpTxLockTime]);
    let each = context.contract.times().into_iter().filter_map(|time| {
        let bounds = |check: &&Check| check.text.contains(['<', '>']) && check.names(time);
        let first = program.checks.iter().filter(bounds).find(|check| is_timed(check.entry))?;
        let (reading, ignoring): (Vec<usize>, Vec<usize>) = (0..program.entries.len())
            .partition(|&entry| program.checks.iter().filter(bounds).any(|check| check.entry == entry));
        let [reading, ignoring] = [reading, ignoring]
            .map(|entries| list(entries.iter().map(|&entry| format!("`{}`", program.entries[entry].name))));
        (!ignoring.is_empty()).then(|| {
            note(
                context,
                "ignored-time-bound",
                format!("`{time}` bounds {reading}, but not {ignoring}"),
                Some(first.line),
            )
        })
    });
    each.collect()
}
