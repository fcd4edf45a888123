//! What a role can still do, by a measure that the configuration declares. No call may raise it.

use std::rc::Rc;
use std::sync::Arc;

use fathomline_evidence::form::words::grouped;
use rayon::prelude::*;

use super::STEPS;
use crate::chain::{self, Origin, Plan, judge_strictly};
use crate::config::Config;
use crate::context::Context;
use crate::contract::{Formula, Meaning};
use crate::describe::kas;
use crate::error::Result;
use crate::oracle::{Attack, Kind, has_free_rider};
use crate::setup::stand_ins_are_asked_for;
use crate::solve::{Effort, Flow, Lin};
use crate::walk::{Coin, Frame, Position, Walk};
use crate::world::World;

pub struct Measure {
    role: String,
    text: String,
    /// A sum counts the positive parts of all live instances; otherwise the greatest one counts.
    is_sum: bool,
    /// It is in sompi, so a payment must lower it.
    is_money: bool,
    /// The expression compared with zero, so that the comparison's left side is its value.
    formula: Formula,
}

impl Measure {
    pub fn compile(context: &Context<'_>, config: &Config) -> Result<Vec<Self>> {
        let deployment = &context.deployment;
        let each = config
            .file
            .authority
            .iter()
            .filter_map(|measure| Some((measure, measure.sum.as_ref().or(measure.max.as_ref())?)))
            .map(|(measure, written)| {
                let text = written.get_ref().trim().to_owned();
                let compile =
                    |text: String| context.contract.formula(None, &text, &deployment.slots, &deployment.values);
                let formula = compile(format!("({text}) >= 0"))
                    .or_else(|mistake| compile(format!("int({text}) >= 0")).map_err(|_| mistake));
                let formula =
                    formula.map_err(|(offset, cause)| config.error_in(written, (offset.saturating_sub(1), cause)))?;
                let is_money = measure.sum.is_some()
                    && formula
                        .program
                        .fields
                        .iter()
                        .any(|field| field.meaning == Meaning::Amount && text.contains(&field.name));
                Ok(Self {
                    role: measure.role.get_ref().clone(),
                    text,
                    is_sum: measure.sum.is_some(),
                    is_money,
                    formula,
                })
            });
        each.collect()
    }

    /// The measure of these instances, as the real engine evaluates it.
    fn of(&self, plan: &Plan, built: &chain::Built, live: &[Origin]) -> Option<i128> {
        let (program, site) = (&self.formula.program, *self.formula.program.checks[0].sites.last()?);
        let each = live.iter().map(|&origin| {
            Some(i128::from(chain::evaluate(built, 0, program, plan.state(origin)?, &[]).operands(site - 1)?[0]))
        });
        let each: Vec<i128> = each.collect::<Option<_>>()?;
        if self.is_sum { Some(each.iter().map(|part| part.max(&0)).sum()) } else { each.into_iter().max() }
    }

    /// Every path through the expression on each of `coins`, with its values.
    fn on<'a, T>(
        &'a self,
        walk: Walk<'a>,
        coins: &[Rc<Coin>],
        values: Vec<Lin>,
        effort: &Effort,
        found: &mut dyn FnMut(Walk<'a>, Vec<Lin>) -> Flow<T>,
    ) -> Flow<T> {
        let Some((state, rest)) = coins.split_first().and_then(|(coin, rest)| Some((coin.state()?, rest))) else {
            return found(walk, values);
        };
        walk.evaluate_on(&self.formula, state, false, effort, &mut |walk, truth| match truth.comparisons().pop() {
            Some(comparison) => self.on(walk, rest, [&values[..], &[comparison.left]].concat(), effort, found),
            None => Flow::Continue(()),
        })
    }

    /// An executed call, from `from` to `at`, after which the role can do more.
    fn raise<'a>(&'a self, world: &World, from: &Position<'a>, at: &Position<'a>, effort: &Effort) -> Option<Attack> {
        let (frame, flows, allowance) = (at.walk.frame(), at.flows(), world.deployment.fee_allowance);
        let is_counted =
            |coin: &Coin| coin.own || coin.state().is_none() || from.live.iter().any(|live| live.origin == coin.origin);
        if !frame.inputs.iter().all(|input| is_counted(&input.coin))
            || has_free_rider(world.deployment.subject(), frame)
        {
            return None;
        }
        let made: Vec<Rc<Coin>> = frame.successors().cloned().collect();
        let payments = match self.is_money {
            true => vec![&flows.released - &flows.leaked, &flows.released - allowance],
            false => vec![0.into()],
        };
        let coins = [&from.live[..], &made].concat();
        let found = self.on(at.walk.clone(), &coins, Vec::new(), effort, &mut |walk, values| {
            let (old, new) = values.split_at(from.live.len());
            let old = from
                .live
                .iter()
                .zip(old)
                .filter(|(coin, _)| !self.is_sum || frame.spends(coin))
                .map(|(_, value)| walk.store.ints.value(value));
            let before = if self.is_sum { old.map(|part| part.max(0)).sum() } else { old.max().unwrap_or_default() };
            let subsets = (1..1u32 << new.len().min(5)).filter(|subset| self.is_sum || subset.is_power_of_two());
            let afters = subsets.map(|subset| {
                new.iter().enumerate().filter(|(part, _)| subset >> part & 1 == 1).map(|(_, part)| part).sum::<Lin>()
            });
            let mut goals = afters.flat_map(|after| payments.iter().map(move |paid| (&after + paid, paid)));
            let attack = goals.find_map(|(goal, paid)| {
                let mut walk = walk.clone();
                walk.store
                    .ints
                    .at_least(&flows.released, 0)
                    .and_then(|()| walk.store.ints.at_least(&goal, before + 1))
                    .ok()?;
                let walk = walk.first(effort, &Walk::conclude)?;
                self.confirm(world, walk.realise()?.plan, walk.store.ints.value(paid).max(0), walk.frame())
            });
            attack.map_or(Flow::Continue(()), Flow::Break)
        });
        found.break_value()
    }

    fn confirm(&self, world: &World, plan: Plan, paid: i128, frame: &Frame) -> Option<Attack> {
        let ruling = judge_strictly(&world.deployment, &plan)?.pop().filter(|ruling| ruling.accepted())?;
        let (before, after) =
            (self.of(&plan, &ruling.built, &world.plan.live())?, self.of(&plan, &ruling.built, &plan.live())?);
        let called = &world.deployment.subject().entries[frame.entry()];

        let payment = if paid > 0 { format!(", though the call paid out {}", kas(paid)) } else { String::new() };
        let measure = format!(
            "the {} of `{}` over all live instances",
            if self.is_sum { "sum" } else { "greatest value" },
            self.text
        );
        (after > before - paid).then(|| Attack {
            kind: Kind::AuthorityGrowth,
            entries: [frame.entry()].into_iter().chain(frame.entries()).collect(),
            line: called.line,
            title: format!("`{}` leaves the {} able to do more than before", called.name, self.role),
            details: vec![format!("{measure} goes from {} to {}{payment}", grouped(before), grouped(after))],
            deployment: world.deployment.clone(),
            honest: world.plan.steps.len(),
            plan,
            reachable: true,
            by_newcomer: false,
        })
    }
}

/// For each entrypoint, the first call found that raises a measure.
pub fn grown(context: &Context<'_>, measures: &[Measure], worlds: &[World]) -> Vec<Attack> {
    let usable = |world: &&World| {
        !measures.is_empty()
            && world.reachable
            && !world.is_pending()
            && Arc::ptr_eq(&world.deployment, &context.deployment)
    };
    let each = (0..context.program().entries.len()).into_par_iter().filter_map(|entry| {
        worlds.iter().filter(usable).find_map(|world| {
            let (from, effort) = (world.position(), context.effort(STEPS));
            let found = from.tries(entry).try_for_each(|(coin, company)| {
                from.call(coin, entry, &company, &effort, &mut |at| {
                    let mut measures = measures
                        .iter()
                        .filter(|_| at.walk.frame().successors().next().is_some() && stand_ins_are_asked_for(&at.walk));
                    measures
                        .find_map(|measure| measure.raise(world, &from, &at, &effort))
                        .map_or(Flow::Continue(()), Flow::Break)
                })
            });
            found.break_value()
        })
    });
    let mut attacks: Vec<Attack> = Vec::new();
    for attack in each.collect::<Vec<_>>() {
        // Two entrypoints that work together are one cause.
        attacks.extend(attacks.iter().all(|old| !attack.entries.contains(&old.entries[0])).then_some(attack));
    }
    attacks
}
