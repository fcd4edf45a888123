//! Grades each `require` by the cases that the engine executes around it.

use std::collections::BTreeSet;
use std::sync::Arc;

use fathomline_evidence::form::words::grouped;
use fathomline_evidence::{self as evidence, Boundary, Grade};

use crate::baseline::{Baseline, Case};
use crate::chain::{self, Ruling, Trace, judge_last};
use crate::context::Context;
use crate::contract::{Program, Site, decode_number};
use crate::deployment::Deployment;
use crate::describe;
use crate::setup::{Setup, propose, search};
use crate::solve::Effort;
use crate::walk::{Aim, How, Side, Target, Walk};

const STEPS: u32 = 20_000;
const STEPS_EACH: u32 = 4_000;
/// The most other checks that may mask one.
const MOST_MASKS: usize = 4;

/// A transaction that the target refuses.
#[derive(Clone)]
pub struct Refusal {
    pub case: Case,
    /// The other operations that refuse it.
    pub masks: Vec<usize>,
    /// The comparison that failed by one, the side of it that moved, and both its operands.
    pub edge: Option<(usize, Side, [i64; 2])>,
    /// What the search that found it asked for.
    pub aim: Aim,
    numeric: bool,
}

pub struct Graded {
    pub check: evidence::Check,
    pub refusal: Option<Refusal>,
}

/// Every operation that fails or aborts in any input of the audited contract, and the trace of the one in focus.
pub fn failures(deployment: &Deployment, ruling: &Ruling, focus: usize) -> Option<(Vec<usize>, Trace)> {
    let mut failed = Vec::new();
    let mut focused = None;
    for (input, script) in ruling.built.scripts.iter().enumerate() {
        let trace = chain::trace(deployment, &ruling.built, input);
        match script {
            Some((0, _)) => failed.extend(trace.failed.iter().chain(&trace.aborted)),
            _ if !trace.clean() => return None,
            _ => {}
        }
        focused = if input == focus { Some(trace) } else { focused };
    }
    Some((failed, focused?))
}

/// A case, from one of `setups`, in which the engine bears out `aim`.
pub fn refuse(deployment: &Arc<Deployment>, setups: &[Setup], aim: &Aim, effort: &Effort) -> Option<Refusal> {
    let (program, target) = (deployment.subject(), aim.target?.0);
    let walk = Walk::honest(deployment).aimed(aim.clone());
    search(&walk, setups, effort, STEPS_EACH, &mut |setup, walk, effort| {
        let steered = walk.aim.as_ref().and_then(|aim| aim.steered);
        let mut met = walk.frame().seen.iter().filter(|seen| Target::of(program, seen.op) == target);
        let numeric = met.any(|seen| !seen.condition.comparisons().is_empty());
        propose(walk, effort, |realised| {
            let ruling = judge_last(deployment, &realised.plan).filter(|ruling| ruling.script.is_some())?;
            let (mut masks, trace) = failures(deployment, &ruling, setup.focus)?;
            if aim.stop_at_target {
                // Nothing was solved past the target, so only what came before it and the abort say anything.
                let before = trace.failed.iter().take_while(|&&op| Target::of(program, op) != target);
                masks = before.chain(&trace.aborted).copied().collect();
            }
            masks.retain(|&op| Target::of(program, op) != target);
            let distinct: BTreeSet<String> = masks.iter().map(|&op| program.blame(op)).collect();
            let aborts = masks.iter().any(|&op| program.ops[op].site.is_none());
            let as_aimed = if aim.stop_at_target { aborts } else { !aborts && distinct.len() <= aim.tolerance };
            let edge = steered.and_then(|(op, side)| Some((op, side, trace.operands(op)?)));
            let case = Case::new(deployment, setup, realised);
            (as_aimed && trace.failed.iter().any(|&op| Target::of(program, op) == target)).then_some(Refusal {
                case,
                masks,
                edge,
                aim: aim.clone(),
                numeric,
            })
        })
    })
}

/// A refusal by `target` alone, or failing that by as few others as can be.
pub fn isolate(context: &Context<'_>, setups: &[Setup], target: Target) -> Option<Refusal> {
    let (deployment, aim) = (&context.deployment, Aim::at(target, How::Break));
    let effort = context.effort(STEPS);
    let usual: Vec<Setup> = setups.iter().take_while(|setup| setup.partner == setups[0].partner).cloned().collect();
    refuse(deployment, setups, &aim, &effort)
        .or_else(|| {
            let other =
                context.refound(&setups[..3.min(setups.len())], Some(aim.clone()), &context.effort(STEPS / 8))?;
            refuse(&other, setups, &aim, &context.effort(STEPS / 4))
        })
        .or_else(|| {
            let mut tolerances = [(1, 0), (1, 1), (2, 1), (MOST_MASKS, 0), (MOST_MASKS, 2)].into_iter();
            tolerances.find_map(|(all, early)| {
                refuse(deployment, &usual, &aim.clone().tolerate(all, early), &context.effort(STEPS / 8))
            })
        })
        .or_else(|| {
            // Only a search that ran to its end shows that an abort is what stands behind the check.
            let aim = effort.thorough().then(|| aim.tolerate(1, 1).stopping())?;
            refuse(deployment, &usual, &aim, &context.effort(STEPS / 4))
        })
}

struct Pair {
    refusal: Refusal,
    accepted: Case,
    boundary: Boundary,
    remark: Option<String>,
}

/// A case that the scripts accept, with the comparison at `op` steered as `how` says.
fn pass(
    deployment: &Arc<Deployment>,
    setups: &[Setup],
    aim: Aim,
    op: usize,
    effort: &Effort,
) -> Option<(Case, Ruling, [i64; 2])> {
    let walk = Walk::honest(deployment).aimed(aim);
    search(&walk, setups, effort, STEPS_EACH, &mut |setup, walk, effort| {
        propose(walk, effort, |realised| {
            let ruling = judge_last(deployment, &realised.plan).filter(|ruling| ruling.script.is_none())?;
            let operands = chain::trace(deployment, &ruling.built, setup.focus).operands(op)?;
            Some((Case::new(deployment, setup, realised), ruling, operands))
        })
    })
}

/// The one argument in which two calls differ by exactly one, for a comparison whose operands move in larger steps.
pub fn differing_argument(accepted: &Case, refused: &Case) -> Option<Boundary> {
    let slots = &accepted.deployment.subject().entries[accepted.setup.entry].arguments;
    let [a, b] = [accepted, refused].map(|case| &case.plan.last().inputs[case.setup.focus].arguments);
    let numbers = slots.iter().zip(a.iter().zip(b)).filter(|(slot, _)| slot.is_int() && slot.mirrors.is_none());
    let numbers = numbers.map(|(slot, (a, b))| (slot, decode_number(&a.bytes), decode_number(&b.bytes)));
    match numbers.filter(|(_, a, b)| a != b).collect::<Vec<_>>()[..] {
        [(slot, accepted, refused)] if accepted.abs_diff(refused) == 1 => {
            Some(Boundary { accepted, refused, quantity: slot.name.clone(), unit: String::new() })
        }
        _ => None,
    }
}

/// The source text of one side of the comparison at `op`, and its unit.
pub fn quantity(context: &Context<'_>, program: &Program, check: usize, op: usize, side: Side) -> (String, String) {
    match program.checks[check].sides.iter().find(|sides| sides.0 == op) {
        Some((_, sides)) => {
            (sides[usize::from(side == Side::Right)].clone(), context.contract.unit_of(sides).to_owned())
        }
        None => (format!("the {} side", if side == Side::Left { "left" } else { "right" }), String::new()),
    }
}

fn measure(context: &Context<'_>, setups: &[Setup], check: usize, first: &Refusal) -> Option<Pair> {
    let (target, effort) = (Target::Check(check), context.effort(STEPS));
    let mut setups = setups.to_vec();
    setups
        .sort_by_key(|setup| setup.companions != first.case.setup.companions || setup.focus != first.case.setup.focus);
    let by_one = Aim::at(target, How::BreakByOne);
    let elsewhere =
        |aim: &Aim| context.refound(&setups[..3.min(setups.len())], Some(aim.clone()), &context.effort(STEPS / 8));
    let refusal = refuse(&context.deployment, &setups, &by_one, &context.effort(STEPS))
        .or_else(|| refuse(&elsewhere(&by_one)?, &setups, &by_one, &context.effort(STEPS / 4)))?;
    let (op, moved, refused) = refusal.edge?;
    let deployment = &refusal.case.deployment;
    let tight = |side: Side, spare| {
        Aim::at(target, How::Tight { op, fixed: Some((side.opposite(), side.opposite().of(refused))), spare })
    };
    let here = [moved, moved.opposite()]
        .into_iter()
        .find_map(|side| Some((side, pass(deployment, &setups, tight(side, 0), op, &effort)?)));
    let (side, (accepted, ruling, operands)) = here.or_else(|| {
        let mut sides = [moved, moved.opposite()].into_iter();
        sides.find_map(|side| {
            Some((side, pass(&elsewhere(&tight(side, 0))?, &setups, tight(side, 0), op, &context.effort(STEPS / 4))?))
        })
    })?;
    let (quantity, unit) = quantity(context, context.program(), check, op, side);
    let boundary = Boundary { accepted: side.of(operands), refused: side.of(refused), quantity, unit };
    let boundary = Some(boundary)
        .filter(|found| found.accepted.abs_diff(found.refused) == 1)
        .or_else(|| differing_argument(&accepted, &refusal.case))?;
    let remark = ruling.node.map(|rule| {
        let mined = |spare| {
            let (_, ruling, operands) = pass(deployment, std::slice::from_ref(&accepted.setup), tight(side, spare), op, &context.effort(STEPS_EACH))?;
            ruling.accepted().then(|| side.of(operands))
        };
        match nearest(mined) {
            Some(value) => format!("the node is tighter than the script: {rule} refuses {}, and the nearest value found that it accepts is {}", grouped(boundary.accepted), grouped(value)),
            None => format!("the script accepts {}, but {rule} does not", grouped(boundary.accepted)),
        }
    });
    Some(Pair { refusal, accepted, boundary, remark })
}

/// What `accepted` gives for the least positive margin, by doubling and then halving.
fn nearest(accepted: impl Fn(i64) -> Option<i64>) -> Option<i64> {
    let (mut high, mut best) = (0..32).map(|power| 1 << power).find_map(|spare| Some((spare, accepted(spare)?)))?;
    let mut low = high / 2;
    while high - low > 1 {
        let middle = low.midpoint(high);
        match accepted(middle) {
            Some(value) => (high, best) = (middle, value),
            None => low = middle,
        }
    }
    Some(best)
}

/// `like` is the check's refusal under other parameters. A check that was masked there is tried as masked first.
pub fn grade(context: &Context<'_>, baseline: &Baseline, index: usize, like: Option<&Refusal>) -> Graded {
    let (program, check) = (context.program(), &context.program().checks[index]);
    let mut report = evidence::Check {
        id: check.id.clone(),
        group: program.entries[check.entry].name.clone(),
        says: check.text.clone(),
        line: Some(check.line),
        ..evidence::Check::default()
    };
    let uncovered =
        |report, why: &str| Graded { check: evidence::Check { remark: Some(why.to_owned()), ..report }, refusal: None };
    let Some(call) = &baseline.call else { return uncovered(report, "its entrypoint has no baseline") };
    let setups = call.setup.variations(&context.deployment);
    let masked = like.filter(|like| !like.masks.is_empty());
    let again = masked.and_then(|like| {
        refuse(&context.deployment, std::slice::from_ref(&like.case.setup), &like.aim, &context.effort(STEPS_EACH))
    });
    let Some(mut refusal) = again.or_else(|| isolate(context, &setups, Target::Check(index))) else {
        let why = if context.run.out_of_time() { "time ran out" } else { "the search found no case that it refuses" };
        return uncovered(report, why);
    };
    report.grade = if refusal.masks.is_empty() { Grade::Flip } else { Grade::Masked };
    report.masked_by = refusal.masks.iter().map(|&op| program.blame(op)).collect::<BTreeSet<_>>().into_iter().collect();
    if let Some(pair) =
        (refusal.numeric && refusal.masks.is_empty()).then(|| measure(context, &setups, index, &refusal)).flatten()
    {
        report.cases.push(evidence::Case {
            changed: describe::change(call, &pair.accepted),
            accepted: true,
            refused_by: None,
        });
        (report.grade, report.boundary, report.remark, refusal) =
            (Grade::Boundary, Some(pair.boundary), pair.remark, pair.refusal);
    }
    let refusers = [std::slice::from_ref(&check.id), &report.masked_by[..]].concat().join(", ");
    report.cases.push(evidence::Case {
        changed: describe::change(call, &refusal.case),
        accepted: false,
        refused_by: Some(refusers),
    });
    Graded { check: report, refusal: Some(refusal) }
}

impl Refusal {
    /// The source's other checks that refuse it, and whether those are all that do.
    pub fn masking_checks(&self) -> (Vec<usize>, bool) {
        let sites = self.masks.iter().map(|&op| self.case.deployment.subject().ops[op].site.and_then(Site::check));
        (
            sites.clone().flatten().collect::<BTreeSet<_>>().into_iter().collect(),
            sites.into_iter().all(|check| check.is_some()),
        )
    }
}
