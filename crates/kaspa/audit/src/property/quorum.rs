//! Signature checks that different keys can meet are not met by one.

use fathomline_semantics::SignatureCheck;
use fathomline_smt::{Term, all};

use super::Search;
use crate::finding::{Attack, Kind};
use crate::system::EntryId;
use crate::trace::{Turn, World, is_among, word};

/// From how many states each entrypoint is tried.
const MOST_STARTS: usize = 3;

pub fn search(search: &mut Search<'_>) {
    let context = search.context;
    for &entry in context.entries {
        let checks = context.search_anywhere(|mut trace, _| trace.step(&Turn::of(entry)).main_run().signatures.len());
        if checks < 2 {
            search.found.proved.push((Kind::Quorum, entry));
            continue;
        }
        let mut starts: Vec<usize> =
            context.explored.edges.iter().filter(|edge| edge.entry == entry).map(|edge| edge.from).collect();
        starts.dedup();
        starts.iter().take(MOST_STARTS).for_each(|at| attack(search, &context.explored.worlds[*at], entry));
    }
}

fn attack(search: &mut Search<'_>, world: &World, entry: EntryId) {
    let parties = world.parties(search.system());
    search.context.search(world, |mut trace, session| {
        session.assert(trace.step(&Turn::of(entry)).valid);
        let checks: Vec<SignatureCheck> = trace.last().main_run().signatures.clone();
        let passed: Term = checks.iter().map(|check| check.passed.count()).sum();
        let is_first = |at: usize| {
            checks[at].passed
                & all(checks[..at].iter().map(|earlier| !earlier.passed | earlier.key.is_not(checks[at].key)))
        };
        let signers: Term = (0..checks.len()).map(|at| is_first(at).count()).sum();
        let is_members = all(checks.iter().map(|check| check.passed.implies(is_among(check.key, &parties))));
        let Some((model, _)) = search.ask(Kind::Quorum, &trace, session, is_members & signers.lt(passed)) else {
            return;
        };
        let fewest = session
            .assuming(is_members & signers.lt(passed), |session| session.maximise(model, -signers, 0).0.int(signers));
        // It is a quorum only if the call needs that many signatures, and from parties, and different ones can give them.
        let needs_more = session.check(passed.le(fewest)).is_unsat()
            && session
                .check(
                    !is_members
                        & checks
                            .iter()
                            .map(|check| (check.passed & is_among(check.key, &parties)).count())
                            .sum::<Term>()
                            .le(fewest),
                )
                .is_unsat();
        if !needs_more || !session.check(is_members & signers.is(passed)).is_sat() {
            return;
        }
        let Some((witness, model)) =
            search.show(Kind::Quorum, &trace, session, is_members & signers.le(fewest), &[], 1)
        else {
            return;
        };
        let twice = |key: &&Vec<u8>| {
            checks.iter().filter(|check| model.holds(check.passed & check.key.is(word(key)))).count() > 1
        };
        let Some(key) = parties.iter().find(twice) else { return };
        let (label, needed) = (search.system().label(entry), model.int(passed));
        let title = format!(
            "`{label}` asks for {needed} signatures, and takes them from {}",
            fathomline_evidence::form::words::counted(fewest, "key")
        );
        let details = vec![format!(
            "The key of {} is counted more than once, so he can do without the others \
             whatever `{label}` lets a quorum do with {}.",
            search.name(key),
            crate::describe::kas(world.funds())
        )];
        let op = checks.iter().filter(|check| model.holds(check.passed)).map(|check| check.op).next_back();
        search.report(Attack::new(Kind::Quorum, entry, title, details, witness), key, op);
    });
}
