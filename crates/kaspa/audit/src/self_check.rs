//! Drops checks to show that the audit notices: each one alone, and all of an entrypoint's together.

use fathomline_evidence::Mutant;
use fathomline_ledger::{Lock, Plan};

use crate::context::{Bench, Context};
use crate::explore::Exploration;
use crate::grade::{Graded, check_id};
use crate::proof::Invariants;
use crate::property::{Meters, QUICK, Search};
use crate::system::EntryId;
use crate::trace::{Layouts, World};

/// Whether the case that `checks` refuse gets through once they are dropped.
fn passes_without(context: &Context<'_>, program: usize, checks: &[usize], plan: &Plan) -> bool {
    let ((mutant, swaps), mut plan) = (context.system.without(program, checks), plan.clone());
    swaps.iter().for_each(|(old, new)| plan.replace(old, new));
    mutant
        .chain
        .settle(&mut plan)
        .and_then(|()| mutant.chain.judge_last(&plan))
        .is_some_and(|ruling| ruling.script.is_none())
}

/// The kinds of finding that the properties give when an entrypoint has lost all its checks.
fn kinds_without(context: &Context<'_>, entry: EntryId, checks: &[usize]) -> Vec<String> {
    let (system, swaps) = context.system.without(entry.program, checks);
    let start = context.explored.edges.iter().find(|edge| edge.entry == entry).map_or(0, |edge| edge.from);
    let mut world: World = context.explored.worlds[start].clone();
    swaps.iter().for_each(|(old, new)| world.plan.replace(old, new));
    let Some(mut coins) = system.chain.settle(&mut world.plan).and_then(|()| system.chain.unspent(&world.plan)) else {
        return Vec::new();
    };
    coins.retain(|coin| {
        matches!(coin.lock, Lock::Program { .. }) && world.coins.iter().any(|old| old.origin == coin.origin)
    });
    let explored = Exploration { worlds: vec![World { coins, ..world }], ..Exploration::default() };
    let bench = Bench { system: &system, assumptions: &[], layouts: Layouts::NONE, ..context.bench };
    let context = Context { bench, explored: &explored, invariants: &Invariants::default(), entries: &[entry] };
    let meters = Meters::default();
    let mut search = Search::new(&context, &meters);
    for property in QUICK {
        if search.found.attacks.is_empty() {
            property(&mut search);
        }
    }
    search.found.attacks.iter().map(|attack| attack.kind.name().to_owned()).collect()
}

/// `needed` lists a check, by program and index, once for each claim whose proof fails without it.
pub fn plant(context: &Context<'_>, graded: &Graded, needed: &[(usize, usize)]) -> Vec<Mutant> {
    let (system, program) = (context.system, graded.entry.program);
    let alone = graded.checks.iter().map(|(check, report, refusal)| {
        let passes = refusal.as_ref().map(|(plan, checks)| passes_without(context, program, checks, plan));
        let claims = needed.iter().filter(|need| **need == (program, *check)).count();
        let proofs = (claims > 0).then(|| {
            format!("without it, the proof of {} fails", fathomline_evidence::form::words::counted(claims, "claim"))
        });
        Mutant {
            check: check_id(system, program, *check),
            change: if report.masked_by.is_empty() {
                "dropped".into()
            } else {
                "dropped with those that mask it".into()
            },
            caught: passes == Some(true) || claims > 0,
            isolated_case_accepted: passes,
            remark: proofs.or(report.redundant.then(|| "it is proved redundant".into())),
            ..Mutant::default()
        }
    });
    let checks: Vec<usize> = graded.checks.iter().map(|check| check.0).collect();
    let together = (!checks.is_empty()).then(|| {
        let oracles = kinds_without(context, graded.entry, &checks);
        Mutant {
            check: system.label(graded.entry),
            change: "every check dropped".into(),
            caught: !oracles.is_empty(),
            oracles,
            ..Mutant::default()
        }
    });
    alone.chain(together).collect()
}
