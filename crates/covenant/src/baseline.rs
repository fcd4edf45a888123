//! Finds, for each entrypoint, an honest call that the engine and the node accept.

use std::sync::Arc;

use fathomline_evidence::Entrypoint;
use kaspa_txscript::opcodes::codes::{OpChainblockSeqCommit, OpZkPrecompile};

use crate::chain::{self, Plan, Ruling, judge_strictly};
use crate::context::Context;
use crate::deployment::Deployment;
use crate::founding::STARTS;
use crate::setup::{Proposal, Setup, propose, search, stand_ins_are_asked_for};
use crate::solve::Knowledge;
use crate::walk::{Aim, Realised, Start, Walk};

const STEPS: u32 = 30_000;

/// One executed transaction, and where it came from.
#[derive(Clone)]
pub struct Case {
    pub deployment: Arc<Deployment>,
    pub setup: Setup,
    pub plan: Plan,
    /// The preimages of the hashes in it.
    pub learnt: Knowledge,
}

impl Case {
    pub fn new(deployment: &Arc<Deployment>, setup: &Setup, realised: Realised) -> Self {
        let others = realised.plan.last().inputs.iter().enumerate().filter(|(at, _)| *at != setup.focus);
        let partner = others
            .map(|(_, input)| input)
            .find(|input| realised.plan.state(input.origin).is_some())
            .map(|input| input.entry);
        Self {
            deployment: deployment.clone(),
            setup: Setup { partner, ..setup.clone() },
            plan: realised.plan,
            learnt: realised.learnt,
        }
    }
}

pub struct Baseline {
    /// A call that the script engine accepts, even if the node would not.
    pub call: Option<Case>,

    pub report: Entrypoint,
}

fn rule(deployment: &Deployment, plan: &Plan) -> Option<Ruling> {
    judge_strictly(deployment, plan)?.pop()
}

/// The first call that the node accepts, or else the first that its scripts do.
fn seek(
    context: &Context<'_>,
    deployment: &Arc<Deployment>,
    setups: &[Setup],
    walk: &Walk<'_>,
) -> Option<(Case, Ruling)> {
    let mut unmined = None;
    let mined = search(walk, setups, &context.effort(STEPS), STEPS / 6, &mut |setup, walk, effort| {
        if !stand_ins_are_asked_for(&walk) {
            return Proposal::Passed;
        }
        propose(walk, effort, |realised| {
            let ruling = rule(deployment, &realised.plan).filter(|ruling| ruling.script.is_none())?;
            let found = (Case::new(deployment, setup, realised), ruling);
            if found.1.accepted() {
                return Some(found);
            }
            unmined.get_or_insert(found);
            None
        })
    });
    mined.or(unmined)
}

/// `latest` bounds how far from genesis the state may be.
pub fn find(context: &Context<'_>, entry: usize, latest: Start) -> Baseline {
    let deployment = &context.deployment;
    let starts = STARTS.into_iter().filter(|&start| start <= latest);
    let levels: Vec<Vec<Setup>> = starts.map(|start| Setup::honest(deployment, entry, start)).collect();
    let (walk, setups) = (Walk::honest(deployment), levels.concat());
    let mut found: Option<(Case, Ruling)> = None;
    for level in &levels {
        // Where the user's own numbers give a call that no block takes, a made-up state must not hide that.
        let settled = |(_, ruling): &(Case, Ruling)| {
            ruling.accepted() || level[0].start > Start::Funded && deployment.pinned.contains(&true)
        };
        if !found.as_ref().is_some_and(settled) {
            found = found
                .into_iter()
                .chain(seek(context, deployment, level, &walk))
                .rev()
                .max_by_key(|found| found.1.accepted());
        }
    }
    if found.as_ref().is_none_or(|found| !found.1.accepted())
        && let Some(other) = levels.iter().find_map(|level| context.refound(level, None, &context.effort(STEPS / 3)))
    {
        let retried = seek(context, &other, &setups, &Walk::honest(&other));
        found = found.into_iter().chain(retried).rev().max_by_key(|found| found.1.accepted());
    }
    let mut report = Entrypoint { name: context.program().entries[entry].name.clone(), ..Entrypoint::default() };
    let Some((case, ruling)) = found else {
        let blocked_by = obstacle(context, entry, latest, walk.furthest.get());
        return Baseline { call: None, report: Entrypoint { blocked_by: Some(blocked_by), ..report } };
    };
    (report.baseline, report.node, report.blocked_by) = (ruling.accepted(), Some(chain::view(&ruling)), ruling.node);
    Baseline { call: Some(case), report }
}

/// Gives an entrypoint with no baseline the call of another in which it takes part.
pub fn borrow(baselines: &mut [Baseline]) {
    for entry in 0..baselines.len() {
        let mut lenders = baselines.iter().filter(|other| other.report.baseline && baselines[entry].call.is_none());
        let borrowed = lenders.find_map(|other| {
            let call = other
                .call
                .as_ref()
                .filter(|call| call.setup.companions.len() == 1 && call.setup.partner == Some(entry))?;
            let setup =
                Setup { entry, focus: 1 - call.setup.focus, partner: Some(call.setup.entry), ..call.setup.clone() };
            let report = Entrypoint { name: baselines[entry].report.name.clone(), ..other.report.clone() };
            Some(Baseline { call: Some(Case { setup, ..call.clone() }), report })
        });
        borrowed.into_iter().for_each(|borrowed| baselines[entry] = borrowed);
    }
}

/// What stands in the way: the check that refuses the nearest miss, or else where the furthest path ended.
fn obstacle(context: &Context<'_>, entry: usize, latest: Start, furthest: usize) -> String {
    let (deployment, program) = (&context.deployment, context.program());
    if program.uses(entry, &[OpZkPrecompile, OpChainblockSeqCommit]) {
        return "a zero-knowledge proof or a block's commitment, which the audit cannot make".to_owned();
    }
    let setups = [Start::Genesis, latest].map(|start| Setup::honest(deployment, entry, start)).concat();
    let nearest = [1, 2, 4].into_iter().find_map(|tolerance| {
        let walk = Walk::honest(deployment).aimed(Aim::default().tolerate(tolerance, 0));
        let mut misses = Vec::new();
        search(&walk, &setups, &context.effort(STEPS / 4), STEPS / 40, &mut |setup, walk, effort| {
            propose(walk, effort, |realised| {
                let ruling = rule(deployment, &realised.plan)?;
                let op = chain::trace(deployment, &ruling.built, ruling.script.as_ref()?.0).failed.first().copied();
                let is_own = ruling.script.as_ref()?.0 == setup.focus;
                misses.push(((is_own, op), ruling.refusal(deployment)?));
                None::<()>
            })
        });
        // The miss that gets furthest is nearest to what the author meant.
        misses.into_iter().rev().max_by_key(|miss| miss.0)
    });
    match nearest {
        Some((_, name)) => name,
        None if context.run.out_of_time() => "the time limit".to_owned(),
        None => program.blame(furthest.max(program.entries[entry].ops.start)),
    }
}
