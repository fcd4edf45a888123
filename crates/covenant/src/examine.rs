//! Everything that is run on one set of parameters: baselines, grades, attacks, claims and authority.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use crate::baseline::{self, Baseline};
use crate::claim::{self, Measure, Tested};
use crate::config::Config;
use crate::context::Context;
use crate::describe;
use crate::error::Result;
use crate::grade::{self, Graded};
use crate::oracle::{self, Attack, Haul, Kind, Scope};
use crate::walk::Start;
use crate::world::Worlds;

pub struct Examination {
    pub baselines: Vec<Baseline>,
    pub graded: Vec<Graded>,
    pub worlds: Worlds,
    /// What the oracles that need no configuration found.
    pub haul: Haul,
    /// What the declared authority and the pinned values led to.
    pub declared: Vec<Attack>,
    pub claims: Vec<Tested>,
    /// The entrypoints with more paths than the search for a violated claim follows.
    pub claims_cut: BTreeSet<usize>,
}

impl Examination {
    /// `usual` is the examination of the default parameters, if these are a shape's. `doubtful` are pinned derived parameters.
    pub fn of(context: &Context<'_>, config: &Config, doubtful: &[usize], usual: Option<&Self>) -> Result<Self> {
        let (program, progress) = (context.program(), &context.run.progress);
        let measures = Measure::compile(context, config)?;
        let mut claims = claim::compile(context, config, |_| &context.deployment)?;
        progress("finding baselines");
        // A made-up state must not pass for a way in where the usual parameters need none.
        let latest = |entry: usize| {
            usual
                .and_then(|usual| usual.baselines[entry].call.as_ref())
                .map_or(Start::Any, |call| call.setup.start.max(Start::Funded))
        };
        let like = |check: usize| {
            usual?.graded.get(check).filter(|graded| graded.check.id == program.checks[check].id)?.refusal.as_ref()
        };
        let mut baselines: Vec<Baseline> = (0..program.entries.len())
            .into_par_iter()
            .with_max_len(1)
            .map(|entry| baseline::find(context, entry, latest(entry)))
            .collect();
        baseline::borrow(&mut baselines);
        let deployment_of =
            |entry: usize| baselines[entry].call.as_ref().map_or(&context.deployment, |call| &call.deployment);
        if (0..baselines.len()).any(|entry| !Arc::ptr_eq(deployment_of(entry), &context.deployment)) {
            claims = claim::compile(context, config, |entry| deployment_of(entry))?;
        }
        let done = AtomicUsize::new(0);
        let grade = |check: usize| {
            progress(&format!("grading {}/{}", done.fetch_add(1, Ordering::Relaxed) + 1, program.checks.len()));
            grade::grade(context, &baselines[program.checks[check].entry], check, like(check))
        };
        let (worlds, graded) = rayon::join(
            || Worlds::explore(context, &baselines),
            || (0..program.checks.len()).into_par_iter().with_max_len(1).map(grade).collect::<Vec<_>>(),
        );

        progress("searching for attacks");
        let haul = oracle::search(context, &worlds.all, &worlds.roles, Scope::Whole);
        progress("testing claims");
        let (claims, claims_cut) = claim::test(context, &claims, &baselines, &graded, &worlds.all);
        let mut declared = claim::grown(context, &measures, &worlds.all);
        declared.extend(blocked_by_pins(context, &baselines, doubtful));
        Ok(Self { baselines, graded, worlds, haul, declared, claims, claims_cut })
    }
}

/// An entrypoint that works once the pinned values are derived instead, with that very call refused under the pins.
fn blocked_by_pins(context: &Context<'_>, baselines: &[Baseline], doubtful: &[usize]) -> Option<Attack> {
    let blocked: Vec<usize> =
        (0..baselines.len()).filter(|&entry| baselines[entry].call.is_none() && !doubtful.is_empty()).collect();
    let (pinned, mut free) = (&context.deployment, crate::deployment::Deployment::clone(&context.deployment));
    blocked.first()?;
    doubtful.iter().for_each(|&parameter| free.pinned[parameter] = false);
    let free = context.with_deployment(free.with_values(context.contract, free.values.clone(), &free.knowledge).ok()?);
    let works: Vec<_> = blocked.into_iter().filter_map(|entry| baseline::find(&free, entry, Start::Any).call).collect();
    let call = works.first()?;
    let plan = call.plan.transplant(&call.deployment, pinned).ok()?;
    let refusal = crate::chain::judge_last(pinned, &plan)?.refusal(pinned)?;
    let names: Vec<String> =
        works.iter().map(|call| format!("`{}`", pinned.subject().entries[call.setup.entry].name)).collect();
    let wrong = doubtful.iter().map(|&at| {
        let [given, derived] = [pinned, &free.deployment]
            .map(|deployment| describe::value(deployment, &pinned.slots[at], &deployment.values[at]));
        format!("`{}` is pinned to {given}, and the contract's own code gives {derived}", pinned.slots[at].name)
    });
    Some(Attack {
        kind: Kind::PinnedValue,
        entries: vec![call.setup.entry],
        line: pinned.subject().entries[call.setup.entry].line,
        title: format!("a pinned value blocks {}", names.join(" and ")),
        details: wrong
            .chain([format!("an honest call that works with the derived value is refused by {refusal}")])
            .collect(),
        deployment: pinned.clone(),
        honest: plan.steps.len(),
        plan,
        reachable: true,
        by_newcomer: false,
    })
}
