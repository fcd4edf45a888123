//! Looks for a history from genesis that ends in a call which breaks a claim.

use std::sync::Arc;

use super::probe::{Path, Probe, Verdict, Witness};
use super::{STEPS, STEPS_EACH};
use crate::setup::{Setup, stand_ins_are_asked_for};
use crate::solve::{Effort, Flow};
use crate::walk::{How, Position, Start};
use crate::world::{MOST_REPEATS, World};

/// How many calls with open values may come before the one that breaks the claim.
const LONGEST_LEAD: usize = 3;

pub fn violation(probe: &Probe<'_, '_>) -> Option<Witness> {
    let usable = |world: &&World| {
        world.reachable && !world.is_pending() && Arc::ptr_eq(&world.deployment, &probe.call.deployment)
    };
    let worlds = || probe.calls.worlds.iter().filter(usable);
    let (effort, genesis) = (|| probe.calls.context.effort(STEPS), worlds().next()?);
    let entries = 0..genesis.deployment.subject().entries.len();
    worlds()
        .find_map(|world| lead(probe, &world.position(), 0, &effort()))
        .or_else(|| (1..=LONGEST_LEAD).find_map(|calls| lead(probe, &genesis.position(), calls, &effort())))
        .or_else(|| { entries }.find_map(|entry| wear_down(probe, genesis, entry)))
}

/// A violation after exactly `calls` more calls of any kind.
fn lead<'a>(probe: &Probe<'_, 'a>, from: &Position<'a>, calls: usize, effort: &Effort) -> Option<Witness> {
    if calls == 0 {
        let setup = Setup { start: Start::Genesis, ..probe.call.setup.clone() };
        return from.tries(probe.calls.entry).find_map(|(coin, company)| {
            let found = effort.share(STEPS_EACH, |effort| {
                from.spend(coin, probe.calls.entry, &company, effort, &mut |walk| {
                    let path = stand_ins_are_asked_for(&walk).then(|| Path { setup: setup.clone(), walk });
                    path.and_then(|path| probe.witness(&path, How::Break, Verdict::Mined))
                        .map_or(Flow::Continue(()), Flow::Break)
                })
            });
            found.break_value()
        });
    }
    let entries = 0..from.walk.deployment.subject().entries.len();
    let nexts: Vec<Position<'a>> =
        entries.flat_map(|entry| from.distinct_calls(entry, effort)).filter(|next| !next.live.is_empty()).collect();
    nexts
        .iter()
        .find_map(|next| effort.share(STEPS / nexts.len() as u32 * 2, |effort| lead(probe, next, calls - 1, effort)))
}

/// A violation after one call, paying out all that it can, has been made over and over.
fn wear_down(probe: &Probe<'_, '_>, genesis: &World, entry: usize) -> Option<Witness> {
    let mut world = genesis.clone();
    for _ in 0..MOST_REPEATS {
        let effort = probe.calls.context.effort(STEPS);
        let mut calls: Vec<_> = world
            .position()
            .distinct_calls(entry, &effort)
            .into_iter()
            .filter(|at| at.walk.frame().successors().next().is_some())
            .map(|mut at| {
                let (released, clock) = (at.flows().released, at.walk.hurry());
                (std::cmp::Reverse(at.walk.store.ints.maximise(&released)), clock, at.walk)
            })
            .collect();
        calls.sort_by_key(|call| (call.0, call.1));
        let realised = calls.into_iter().find_map(|(.., walk)| walk.finish(&effort))?;
        Arc::make_mut(&mut world.secrets).absorb(&realised.learnt);
        world.plan = realised.plan;
        if let Some(witness) = lead(probe, &world.position(), 0, &effort) {
            return Some(witness);
        }
    }
    None
}
