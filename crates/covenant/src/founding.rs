//! Chooses the parameters. Numbers start from sensible hints; keys, hashes and roots are whatever lets every
//! entrypoint be called, found by calling them one after another with the parameters left unknown.

use std::collections::HashSet;
use std::time::Instant;

use crate::contract::{Contract, Hole, Site};
use crate::deployment::Deployment;
use crate::error::Result;
use crate::setup::{Proposal, Setup, propose, search, stand_ins_are_asked_for};
use crate::solve::{Effort, Flow};
use crate::walk::{Aim, How, Start, Target, Walk};

pub const STARTS: [Start; 4] = [Start::Genesis, Start::Funded, Start::Advanced, Start::Any];
const STEPS: u32 = 20_000;

fn holes(contract: &Contract<'_>, deployment: &Deployment, numbers: bool) -> Vec<Hole> {
    let mut holes = contract.holes(deployment.subject(), &deployment.slots, &deployment.values, numbers);
    let is_derived = |parameter| deployment.derived(parameter, deployment.subject()).is_some();
    holes.retain(|hole| !deployment.pinned[hole.parameter] && !is_derived(hole.parameter));
    holes
}

/// `walk` with one more call, from the first of `setups` that allows it.
fn extend<'a>(walk: &Walk<'a>, setups: &[Setup], effort: &Effort) -> Option<(Walk<'a>, Setup)> {
    search(walk, setups, effort, STEPS / 8, &mut |setup, walk, effort| {
        let concludes =
            |walk: &Walk<'_>| stand_ins_are_asked_for(walk) && walk.clone().first(effort, &Walk::conclude).is_some();
        let closed = walk.each(effort, &Walk::close, &mut |walk| {
            if concludes(&walk) { Flow::Break(walk) } else { Flow::Continue(()) }
        });
        closed.break_value().map_or(Proposal::Passed, |walk| Proposal::Taken((walk, setup.clone())))
    })
}

/// The deployment that results, with how many entrypoints could be called and how many of those from genesis.
fn attempt(
    contract: &Contract<'_>,
    draft: &Deployment,
    numbers: bool,
    deadline: Option<Instant>,
) -> Option<(Deployment, [usize; 2])> {
    let program = draft.subject();
    let mut walk = Walk::honest(draft);
    walk.salt = "founding";
    walk.loosen(holes(contract, draft, numbers));
    walk.store.taboo = vec![draft.covenant_id.clone(), draft.no_id.clone(), program.code.clone()];
    let mut setups: Vec<Option<Setup>> = vec![None; program.entries.len()];
    // Calls from genesis go first, so that they have the first say in what its hashes commit to.
    for start in STARTS {
        for (entry, found) in setups.iter_mut().enumerate().filter(|(_, found)| found.is_none()) {
            if let Some((extended, setup)) =
                extend(&walk, &Setup::honest(draft, entry, start), &Effort::new(STEPS, deadline))
            {
                (walk, *found) = (extended, Some(setup));
            }
        }
    }
    // A branch that no call has taken may test a parameter against a hash of its own.
    for (index, check) in program.checks.iter().enumerate() {
        let met: HashSet<_> =
            walk.frames.iter().flat_map(|frame| &frame.seen).map(|seen| program.ops[seen.op].site).collect();
        let names_hash = ["sha256", "blake", "checkSig", "checkMsgSig", "ScriptPubKey", "scriptPubKey"]
            .iter()
            .any(|word| check.text.contains(word));
        let Some(setup) = setups[check.entry].as_ref().filter(|_| !met.contains(&Some(Site::Require(index)))) else {
            continue;
        };
        let effort = Effort::new(if names_hash { STEPS / 8 } else { STEPS / 200 }, deadline);
        let aimed = walk.clone().aimed(Aim::at(Target::Check(index), How::Hold));
        let tries = [setup.clone(), Setup { start: setup.start.max(Start::Advanced), ..setup.clone() }];
        if let Some((extended, _)) = extend(&aimed, &tries, &effort) {
            walk = extended.aimed(None);
        }
    }
    let realised = walk.finish(&Effort::new(STEPS, None))?;
    let called = setups.iter().flatten();
    let score = [called.clone().count(), called.filter(|setup| setup.start <= Start::Funded).count().min(1)];
    Some((draft.with_values(contract, realised.parameters, &realised.learnt).ok()?, score))
}

pub fn found(contract: &Contract<'_>, draft: Deployment, deadline: Option<Instant>) -> Result<Deployment> {
    let complete = [draft.subject().entries.len(), 1];
    let hinted = attempt(contract, &draft, false, deadline);
    let best = match hinted {
        Some((_, score)) if score == complete => hinted,
        _ => attempt(contract, &draft, true, deadline).into_iter().chain(hinted).max_by_key(|attempt| attempt.1),
    };
    Ok(best.map_or(draft, |best| best.0))
}

/// Other parameters, under which a call from one of `setups` can do what `aim` asks.
pub fn refound(
    contract: &Contract<'_>,
    draft: &Deployment,
    holes: &[Hole],
    setups: &[Setup],
    aim: Option<Aim>,
    effort: &Effort,
) -> Option<Deployment> {
    let mut walk = Walk::honest(draft);
    (walk.salt, walk.aim) = ("refounding", aim);
    walk.loosen(holes.to_vec());
    search(&walk, setups, effort, STEPS / 8, &mut |_, walk, effort| {
        propose(walk, effort, |realised| draft.with_values(contract, realised.parameters, &realised.learnt).ok())
    })
}

/// Every place where the solver could choose a parameter.
pub fn all_holes(contract: &Contract<'_>, draft: &Deployment) -> Vec<Hole> {
    holes(contract, draft, true)
}
