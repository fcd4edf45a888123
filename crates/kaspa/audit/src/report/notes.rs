//! Facts about the code that need no attack, and that its author would want to know.

use fathomline_evidence::Note;
use fathomline_smt::Session;

use crate::context::Context;
use crate::proof::OpenCall;
use crate::system::EntryId;

/// An upper bound on the bare lock time, which a lock time of 0 meets for ever.
fn void_deadlines(context: &Context<'_>, entry: EntryId) -> Vec<Note> {
    let (system, program) = (context.system, context.system.program(entry.program));
    system.scope(&[], || {
        let (call, mut session) = (OpenCall::new(&system.scripts(), entry), Session::new(context.solver));
        let bounds = call
            .run()
            .comparisons
            .iter()
            .filter(|comparison| program.is_written(comparison.op) && program.edge(comparison.op).is_some());
        let void = bounds.filter(|comparison| {
            let smaller = comparison.sides[usize::from(program.outward(comparison.op) < 0)];
            let (lock, accepted) = (call.tx.lock_time, comparison.reached & call.accepted());
            smaller.alternatives().contains(&lock) && session.check(accepted & lock.is(0)).is_sat()
        });
        let note = |op: usize| {
            let title = format!(
                "the check on `OpTxLockTime()` in `{}` binds nothing: \
                 a lock time of 0 passes it however late the call is made",
                system.label(entry)
            );
            Note { kind: "void-deadline".into(), title, place: Some(system.place(entry, Some(op))) }
        };
        void.map(|comparison| note(comparison.op)).take(1).collect()
    })
}

/// `dead` are the entrypoints that are proved to accept no call in any reachable state.
pub fn notes(context: &Context<'_>, dead: &[EntryId]) -> Vec<Note> {
    let system = context.system;
    let never_works = |entry: &EntryId| Note {
        kind: "dead-entrypoint".into(),
        title: format!("under these parameters, no history lets anyone call `{}`", system.label(*entry)),
        place: Some(system.place(*entry, None)),
    };
    let mut notes: Vec<Note> = dead.iter().map(never_works).collect();
    for (at, member) in system.members[..system.audited()].iter().enumerate() {
        let contract = member.contract;
        let mut note = |kind: &str, line: usize, title: String| {
            notes.push(Note { kind: kind.into(), title, place: Some(contract.text.place(line)) })
        };
        for (name, line) in contract.unread_parameters() {
            note("unread-parameter", line, format!("nothing reads the parameter `{name}`"));
        }
        for (name, line, seed) in
            contract.unread_fields().into_iter().filter(|_| !system.is_linked(at, crate::system::READS))
        {
            let stale =
                seed.map(|seed| format!(", while the code still reads `{seed}`, its first value")).unwrap_or_default();
            note("unread-field", line, format!("the field `{name}` is written and never read{stale}"));
        }
        for line in contract.dead_requires(system.program(at)) {
            note("dead-require", line, "no entrypoint reaches this `require`".into());
        }
    }
    let timed = context.entries.iter().filter(|entry| system.program(entry.program).reads_bare_lock_time(entry.entry));
    notes.into_iter().chain(timed.flat_map(|entry| void_deadlines(context, *entry))).collect()
}
