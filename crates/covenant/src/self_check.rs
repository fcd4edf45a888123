//! Plants a fault at each check, to show that the audit could have failed.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use fathomline_evidence::{Grade, Mutant};
use rayon::prelude::*;

use crate::baseline::Case;
use crate::chain::judge_last;
use crate::context::Context;
use crate::contract::Program;
use crate::deployment::Deployment;
use crate::examine::Examination;
use crate::oracle::{self, Scope};
use crate::world::World;

/// Whether the scripts of `mutant` accept what `case` does under the contract as written.
fn passes(case: &Case, mutant: &Deployment) -> bool {
    let plan = case.plan.transplant(&case.deployment, mutant).ok();
    plan.and_then(|plan| judge_last(mutant, &plan)).is_some_and(|ruling| ruling.script.is_none())
}

struct Planter<'p> {
    context: &'p Context<'p>,
    examination: &'p Examination,
}

impl Planter<'_> {
    /// The oracles that find something new in `mutant`, which is the baseline's deployment with a fault in `entry`.
    fn oracles(&self, entry: usize, of: &Arc<Deployment>, mutant: Deployment) -> Vec<String> {
        let (mutant, worlds) = (Arc::new(mutant), &self.examination.worlds);
        let own = worlds.all.iter().filter(|world| Arc::ptr_eq(&world.deployment, of));
        let moved: Vec<World> = own.filter_map(|world| world.transplant(&mutant)).collect();
        let scope = Scope::Mutant { entry, known: &self.examination.haul };
        let kinds: BTreeSet<_> = oracle::search(self.context, &moved, &worlds.roles, scope)
            .attacks
            .iter()
            .map(|attack| attack.kind)
            .collect();
        kinds.into_iter().map(|kind| kind.name().to_owned()).collect()
    }

    fn drop_and_move(&self, index: usize) -> Vec<Mutant> {
        let (program, graded) = (self.context.program(), &self.examination.graded[index]);
        let check = &program.checks[index];
        let mut dropped = Mutant { check: check.id.clone(), change: "dropped".to_owned(), ..Mutant::default() };
        let Some(call) = &self.examination.baselines[check.entry].call else {
            return vec![Mutant { remark: Some("its entrypoint has no baseline".to_owned()), ..dropped }];
        };
        let (masks, droppable) = graded.refusal.as_ref().map_or((Vec::new(), true), |refusal| refusal.masking_checks());
        let together = [&[index], &masks[..]].concat();
        if !masks.is_empty() {
            dropped.change = format!(
                "dropped with {}",
                masks.iter().map(|&mask| &program.checks[mask].id[..]).collect::<Vec<_>>().join(", ")
            );
        }
        let mutant = call.deployment.without(&together);
        if !passes(call, &mutant) {
            return vec![Mutant { remark: Some("the mutant has no baseline".to_owned()), ..dropped }];
        }
        dropped.isolated_case_accepted =
            graded.refusal.as_ref().map(|refusal| passes(&refusal.case, &refusal.case.deployment.without(&together)));
        dropped.oracles = self.oracles(check.entry, &call.deployment, mutant);
        dropped.caught = dropped.isolated_case_accepted == Some(true) || !dropped.oracles.is_empty();
        dropped.remark =
            (!droppable).then(|| "the compiler's or the engine's own check still refuses the case".to_owned());
        let moved = (graded.check.grade == Grade::Boundary)
            .then(|| self.shift(index, call, !dropped.oracles.is_empty()))
            .flatten();
        [dropped].into_iter().chain(moved).collect()
    }

    /// A moved check lets through only what the dropped one does, so the oracles run only if that one made them fire.
    fn shift(&self, index: usize, call: &Case, may_fire: bool) -> Option<Mutant> {
        let (check, refusal) =
            (&self.context.program().checks[index], self.examination.graded[index].refusal.as_ref()?);
        let (.., [left, right]) = refusal.edge?;
        let edits = self.context.contract.moved(check.require, left.saturating_sub(right).signum());
        let (edit, mutant) =
            edits.iter().find_map(|edit| Some((edit, refusal.case.deployment.with_contract(edit, false).ok()?)))?;
        // Equalities that are joined by `||` have no one number to move.
        if mutant.subject().code == refusal.case.deployment.subject().code {
            return None;
        }
        let through = passes(&refusal.case, &mutant);
        let usual = || call.deployment.with_contract(edit, true).ok();
        let oracles = may_fire
            .then(usual)
            .flatten()
            .map(|mutant| self.oracles(check.entry, &call.deployment, mutant))
            .unwrap_or_default();
        let (check, change) = (check.id.clone(), "moved by one".to_owned());
        Some(Mutant {
            check,
            change,
            caught: through || !oracles.is_empty(),
            isolated_case_accepted: Some(through),
            oracles,
            ..Mutant::default()
        })
    }

    /// For a contract in which no single check is all that stands before the funds.
    fn drop_all(&self, entry: usize) -> Option<Mutant> {
        let (program, call) = (self.context.program(), self.examination.baselines[entry].call.as_ref()?);
        let checks: Vec<usize> = program.checks_of(entry).collect();
        let oracles = self.oracles(entry, &call.deployment, call.deployment.without(&checks));
        let (check, change) = (
            program.checks[*checks.first()?].id.clone(),
            format!("dropped with every other check of {}", program.entries[entry].name),
        );
        Some(Mutant { check, change, caught: !oracles.is_empty(), oracles, ..Mutant::default() })
    }
}

pub fn fired(mutants: &[Mutant]) -> bool {
    mutants.iter().any(|mutant| !mutant.oracles.is_empty())
}

pub fn plant(context: &Context<'_>, examination: &Examination) -> Vec<Mutant> {
    let (planter, program, done): (_, &Program, _) =
        (Planter { context, examination }, context.program(), AtomicUsize::new(0));
    let each =
        (0..program.checks.len()).into_par_iter().with_max_len(1).filter(|_| !context.run.out_of_time()).flat_map_iter(
            |check| {
                (context.run.progress)(&format!(
                    "self-check {}/{}",
                    done.fetch_add(1, Ordering::Relaxed) + 1,
                    program.checks.len()
                ));
                planter.drop_and_move(check)
            },
        );
    let mut mutants: Vec<Mutant> = each.collect();
    if !fired(&mutants) && !context.run.out_of_time() {
        mutants.par_extend((0..program.entries.len()).into_par_iter().filter_map(|entry| planter.drop_all(entry)));
    }
    mutants
}
