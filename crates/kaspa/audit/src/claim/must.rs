//! A claim about every accepted call of an entrypoint.

use std::sync::Arc;

use fathomline_evidence::{Grade, Note, Status};
use fathomline_smt::{Answer, Session};

use super::condition::Evaluation;
use super::{Condition, Verdict, assumed};
use crate::context::Context;
use crate::finding::{Attack, Kind};
use crate::grade::{self, Waivers};
use crate::proof::OpenCall;
use crate::system::{EntryId, System};
use crate::trace::{Trace, Turn};

const UNREACHED: &str = "it fails in a state that was neither reached nor shown unreachable; an invariant or \
    an assumption may settle it";

/// The parts of a claim that speak only of a state and its coin's value, as facts about every state.
pub fn guesses(system: &System<'_>, program: usize, text: &str) -> Vec<(usize, Arc<Condition>)> {
    const VALUES: [&str; 3] = ["tx.outputs[0].value", "tx.inputs[0].value", "tx.inputs[this.activeInputIndex].value"];
    let parts = text.split("&&").chain(text.contains("&&").then_some(text));
    let of_one_state = parts.filter(|part| !(part.contains("after.") && part.contains("before."))).map(|part| {
        let part = VALUES.iter().fold(part.trim().to_owned(), |part, value| part.replace(value, "balance"));
        part.replace("after.", "").replace("before.", "")
    });
    let compiled = of_one_state.filter_map(|part| Condition::compile(system, program, None, &part, &[]).ok());
    compiled.map(|condition| (program, Arc::new(condition))).collect()
}

pub(super) fn of_last(trace: &Trace<'_>, condition: &Condition) -> Evaluation {
    let (made, input) = (trace.last(), trace.last().main());
    condition.of_call(&made.tx, &input, input.invocations().next().expect("the main input is a call").1)
}

/// The checks that the proof needs, or why there is none.
fn prove(
    context: &Context<'_>,
    entry: EntryId,
    condition: &Condition,
    with_leaders: bool,
    graded: bool,
) -> Result<Vec<usize>, Option<String>> {
    let system = context.system;
    system.scope(&[], || {
        let scripts = system.general_scripts();
        let call = OpenCall::new(&scripts, entry);
        let call = if with_leaders { call.with_leaders(system, &scripts, context.invariants) } else { call };
        let (holds, waivers) =
            (condition.of_call(&call.tx, &call.input, call.invocation()).holds, Waivers::new(system, entry));
        let mut session = Session::new(context.solver);
        session.assert(assumed(context.assumptions, &call));
        session.assert(call.accepted_without(&|op| waivers.at(op)));
        let breach = waivers.only(&[]) & !holds;
        // Most claims need no invariant, and the solver is quicker without them.
        if !session.check_roughly(breach).is_unsat() {
            session.assert(context.invariants.hold_in(system, &call));
            session.is_patient = true;
            let answer = session.check(breach);
            session.is_patient = false;
            match answer {
                Answer::Unsat => {}
                Answer::Sat(_) => return Err(None),
                Answer::Unknown(why) => return Err(Some(why)),
            }
        }
        if session.check(waivers.only(&[])).is_unsat() {
            return Err(Some("it holds only because the entrypoint accepts no call in any reachable state".into()));
        }
        Ok(if graded { waivers.needed(&mut session, !holds) } else { Vec::new() })
    })
}

pub fn decide(context: &Context<'_>, entry: EntryId, condition: &Condition, says: &str, graded: bool) -> Verdict {
    let system = context.system;
    let proof = prove(context, entry, condition, false, graded).or_else(|why| match why {
        None if context.invariants.lineages().next().is_some() => prove(context, entry, condition, true, graded),
        why => Err(why),
    });
    let needs = match proof {
        Ok(needs) => needs,
        Err(why) => return refute(context, entry, condition, says, why),
    };
    let mut verdict = Verdict::of(Status::Proved, None);
    verdict.report.enforced_by = needs.iter().map(|check| grade::check_id(system, entry.program, *check)).collect();
    if graded {
        let measured = grade::measure_claim(context, entry, condition, &needs);
        (verdict.report.grade, verdict.report.boundary, verdict.report.cases) =
            (measured.grade, measured.boundary, measured.cases);
        if let (Grade::Flip, Some(bound)) = (measured.grade, measured.short_of) {
            let title = format!(
                "`{}` stops one unit short of {bound}, which the claim \"{says}\" would permit; if that must be accepted, say so with `allows`",
                system.label(entry)
            );
            verdict.notes.push(Note {
                kind: "tighter-than-claimed".into(),
                title,
                place: Some(system.place(entry, None)),
            });
        }
    }
    verdict.needs = needs.into_iter().map(|check| (entry.program, check)).collect();
    verdict
}

fn refute(context: &Context<'_>, entry: EntryId, condition: &Condition, says: &str, why: Option<String>) -> Verdict {
    let search = context.reach(
        &Turn::of(entry).forging(),
        &|trace| !of_last(trace, condition).holds,
        &|trace, witness, model| {
            let (plan, evaluation) = (&witness.world.plan, of_last(trace, condition));
            let ruling = context.system.chain.judge_last(plan)?;
            (condition.on_engine(plan, &ruling.built, &evaluation, model) == Some(false)).then_some(Vec::new())
        },
    );
    match search {
        Ok((witness, details)) => {
            let title = format!("`{}` accepts a call that breaks the claim \"{says}\"", context.system.label(entry));
            let text = condition.text.split_whitespace().collect::<Vec<_>>().join(" ");
            let details =
                [vec![format!("The last transaction is accepted, and `{text}` is false of it.")], details].concat();
            Verdict::violated(Attack::new(Kind::ViolatedClaim, entry, title, details, witness))
        }
        Err(failure) => Verdict::undecided(why.or(failure).unwrap_or_else(|| UNREACHED.into())),
    }
}
