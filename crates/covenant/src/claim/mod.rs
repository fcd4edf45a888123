//! Holds the author's claims against the engine.

mod authority;
mod permission;
mod probe;
mod reach;
mod requirement;

use std::collections::BTreeSet;

use fathomline_evidence::{self as evidence, Note};
use rayon::prelude::*;

pub use authority::{Measure, grown};
use probe::{Path, Probe};

use crate::baseline::Baseline;
use crate::config::Config;
use crate::context::Context;
use crate::contract::Formula;
use crate::deployment::Deployment;
use crate::error::Result;
use crate::grade::Graded;
use crate::oracle::Attack;
use crate::setup::{Setup, stand_ins_are_asked_for};
use crate::solve::Flow;
use crate::walk::{Aim, How, Start, Target, Walk};
use crate::world::World;

const STEPS: u32 = 30_000;
const STEPS_EACH: u32 = 4_000;
const MOST_PATHS: usize = 400;
const REFUSED_PATHS: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Must,
    Allows,
}

/// A claim, compiled for the deployment in which its entrypoint has its baseline.
pub struct Claim {
    says: String,
    entry: usize,
    expression: Option<(Form, String, Formula)>,
}

/// What the engine made of one claim.
#[derive(Default)]
pub struct Tested {
    pub report: evidence::Claim,
    pub attack: Option<Attack>,
    pub note: Option<Note>,
}

/// The calls of one entrypoint that all its claims are held against.
struct Calls<'a> {
    context: &'a Context<'a>,
    worlds: &'a [World],
    entry: usize,
    /// Paths on which the scripts pass, those from genesis first.
    accepted: Vec<Path<'a>>,
    /// Paths on which one check fails, with any that mask it; at the end, those on which a built-in check does.
    refused: Vec<(Option<usize>, Path<'a>)>,
    /// Every accepted path was followed.
    thorough: bool,
}

/// `deployment_of` gives each entrypoint's.
pub fn compile<'d>(
    context: &Context<'_>,
    config: &Config,
    deployment_of: impl Fn(usize) -> &'d Deployment + Sync,
) -> Result<Vec<Claim>> {
    let each = config.file.claims.par_iter().map(|claim| {
        let entry = config.entry(context.program(), &claim.entrypoint)?;
        let (deployment, written) = (
            deployment_of(entry),
            claim
                .must
                .iter()
                .map(|text| (Form::Must, text))
                .chain(claim.allows.iter().map(|text| (Form::Allows, text)))
                .next(),
        );
        let expression = written.map(|(form, text)| {
            let formula = context.contract.formula(
                Some(claim.entrypoint.get_ref()),
                text.get_ref(),
                &deployment.slots,
                &deployment.values,
            );
            formula
                .map(|formula| (form, text.get_ref().trim().to_owned(), formula))
                .map_err(|mistake| config.error_in(text, mistake))
        });
        Ok(Claim { says: claim.says.get_ref().clone(), entry, expression: expression.transpose()? })
    });
    each.collect::<Vec<_>>().into_iter().collect()
}

fn paths<'a>(
    context: &Context<'_>,
    walk: &Walk<'a>,
    setups: &[Setup],
    most: usize,
    steps: u32,
) -> (Vec<Path<'a>>, bool) {
    let (effort, mut paths) = (context.effort(steps), Vec::new());
    for setup in setups {
        let room = (paths.len() + most.div_ceil(4).max(REFUSED_PATHS)).min(most);
        effort.share(STEPS_EACH, |effort| {
            let flow = walk.clone().spend(&setup.members(), setup.focus, effort, &mut |walk| {
                paths.extend(
                    (walk.aim.is_some() || stand_ins_are_asked_for(&walk)).then(|| Path { setup: setup.clone(), walk }),
                );
                if paths.len() < room { Flow::Continue(()) } else { Flow::Break(()) }
            });
            flow.break_value().inspect(|()| effort.give_up());
        });
        if paths.len() >= most {
            break;
        }
    }
    (paths, effort.thorough())
}

impl<'a> Calls<'a> {
    fn of(context: &'a Context<'a>, worlds: &'a [World], call: &'a crate::baseline::Case, graded: &[Graded]) -> Self {
        let (deployment, entry) = (&*call.deployment, call.setup.entry);
        let (accepted, thorough) =
            paths(context, &Walk::honest(deployment), &call.setup.variations(deployment), MOST_PATHS, STEPS);
        let broken = |aim: Aim, setup: &Setup, most| {
            let setups = [setup.clone(), Setup { start: Start::Any, ..setup.clone() }];
            let walk = Walk::honest(deployment).aimed(aim);
            setups
                .iter()
                .flat_map(|setup| paths(context, &walk, std::slice::from_ref(setup), most, STEPS_EACH).0)
                .collect::<Vec<_>>()
        };
        let mut refused = Vec::new();
        for check in context.program().checks_of(entry) {
            let Some(refusal) = &graded[check].refusal else { continue };
            let aim = Aim::at(Target::Check(check), How::Break).like(&refusal.aim);
            refused.extend(broken(aim, &refusal.case.setup, REFUSED_PATHS).into_iter().map(|path| (Some(check), path)));
        }
        refused.extend(
            broken(Aim::default().tolerate(2, 1), &call.setup, MOST_PATHS).into_iter().map(|path| (None, path)),
        );
        Self { context, worlds, entry, accepted, refused, thorough }
    }
}

/// Tests every claim. Also gives the entrypoints on which the search for a violation was cut short.
pub fn test(
    context: &Context<'_>,
    claims: &[Claim],
    baselines: &[Baseline],
    graded: &[Graded],
    worlds: &[World],
) -> (Vec<Tested>, BTreeSet<usize>) {
    let entries: BTreeSet<usize> = claims.iter().map(|claim| claim.entry).collect();
    let by_entry = entries.into_par_iter().map(|entry| {
        let call = baselines[entry].call.as_ref();
        let calls = call.map(|call| (call, Calls::of(context, worlds, call, graded)));
        let own = claims.iter().enumerate().filter(|(_, claim)| claim.entry == entry).map(|(index, claim)| {
            let report = evidence::Claim {
                says: claim.says.clone(),
                entrypoint: context.program().entries[entry].name.clone(),
                expression: claim
                    .expression
                    .as_ref()
                    .map(|(form, text, _)| format!("{}: {text}", if *form == Form::Must { "must" } else { "allows" })),
                ..evidence::Claim::default()
            };
            let mut tested = Tested { report, ..Tested::default() };
            match (&claim.expression, &calls) {
                (None, _) => tested.report.remark = Some("it is in words only".to_owned()),
                (_, None) => tested.report.remark = Some("its entrypoint has no baseline".to_owned()),
                (Some((Form::Must, _, formula)), Some((call, calls))) => {
                    requirement::test(&Probe { calls, call, formula }, &mut tested)
                }
                (Some((Form::Allows, _, formula)), Some((call, calls))) => {
                    permission::test(&Probe { calls, call, formula }, &mut tested)
                }
            }
            (index, tested)
        });
        (own.collect::<Vec<_>>(), calls.is_some_and(|(_, calls)| !calls.thorough).then_some(entry))
    });
    let (tested, cut): (Vec<_>, Vec<_>) = by_entry.unzip();
    let mut tested: Vec<(usize, Tested)> = tested.into_iter().flatten().collect();
    tested.sort_by_key(|(index, _)| *index);
    (tested.into_iter().map(|(_, tested)| tested).collect(), cut.into_iter().flatten().collect())
}
