//! A history that the author writes: calls with the arguments that he cares about. The solver fills in the rest.

use fathomline_contract::{Result, Value, decode_number, suggestion};
use fathomline_evidence::{Case, Grade, Status};
use fathomline_semantics::Bytes;
use fathomline_smt::{Term, all};

use super::must::of_last;
use super::{Condition, Verdict};
use crate::config::{self, Config, Expectation, settings};
use crate::context::Context;
use crate::finding::{Attack, Kind};
use crate::grade::Waivers;
use crate::system::{EntryId, System};
use crate::trace::{Outcome, Trace, Turn, Witness, World, is_among};

/// How many accepted calls are solved together, so that an earlier one is filled in to suit a later.
const LOOKAHEAD: usize = 6;

pub struct Call {
    pub entry: EntryId,
    signers: Option<Vec<Value>>,
    arguments: Vec<(usize, Value)>,
    wait: Option<u32>,
    condition: Option<Condition>,
    expect: Expectation,
}

impl Call {
    pub fn compile(system: &System<'_>, config: &Config, stated: &config::Call) -> Result<Self> {
        let entry = system.entry(config, &stated.call)?;
        let slots = &system.program(entry.program).entries[entry.entry].arguments;
        let arguments = settings(&[&stated.with]).into_iter().map(|(name, setting)| {
            let advice = suggestion(&name, slots.iter().map(|slot| &slot.name[..]));
            let at = slots.iter().position(|slot| slot.name == name);
            let at = at.ok_or_else(|| {
                config.error(&setting.key, format!("`{}` has no argument `{name}`{advice}", system.label(entry)))
            })?;
            Ok((
                at,
                system
                    .value_of(config.stated(&slots[at], &setting, false)?)
                    .map_err(|cause| config.error(&setting.place, cause))?,
            ))
        });
        let signers = stated.by.as_ref().map(|names| {
            names.iter().map(|name| system.key_named(name.get_ref())).chain(system.stranger_keys()).collect()
        });
        let condition =
            stated.condition.as_ref().map(|text| super::compile(system, config, entry, text)).transpose()?;
        Ok(Self {
            entry,
            signers,
            arguments: arguments.collect::<Result<_>>()?,
            wait: stated.wait,
            condition,
            expect: stated.expect,
        })
    }

    /// Adds it to the trace, and gives what the author has said of it.
    fn make(&self, trace: &mut Trace<'_>) -> Term {
        trace.step(&Turn::of(self.entry).forging());
        let (made, input) = (trace.last(), trace.last().main());
        let slots = &trace.system.program(self.entry.program).entries[self.entry.entry].arguments;
        let given = input.invocations().flat_map(|(_, call)| {
            self.arguments.iter().map(|(at, value)| {
                match slots[*at].element.is_number() && slots[*at].count == fathomline_contract::Count::One {
                    true => call.arguments[*at].number().is(decode_number(value)),
                    false => call.arguments[*at].equals(&Bytes::constant(value)),
                }
            })
        });
        // Whoever sends it may hold a message that somebody else has signed.
        let checks = made.signatures().into_iter().filter(|check| check.message.is_none());
        let signed =
            self.signers.as_ref().map(|keys| all(checks.map(|check| check.passed.implies(is_among(check.key, keys)))));
        let others = [
            signed,
            self.wait.map(|wait| made.wait.spans(wait, wait.saturating_add(1))),
            self.condition.as_ref().map(|condition| of_last(trace, condition).holds),
        ];
        all(given.chain(others.into_iter().flatten()).collect::<Vec<_>>())
    }
}

/// The state after the first of `calls`, filled in so that the others can follow.
fn accept(context: &Context<'_>, world: &World, calls: &[Call]) -> Outcome {
    context.search(world, |mut trace, session| {
        for call in calls {
            let stated = call.make(&mut trace);
            session.assert(stated & trace.last().valid);
        }
        if let Some(model) = session.check(Term::TRUE).model() {
            let person = format!("person {}", world.plan.steps.len() + 1);
            let model = session.assuming(Term::TRUE, |session| trace.make_typical(session, model, 0, &person));
            if let Ok(witness) = trace.witness(&model, 1) {
                return Outcome::Found(Box::new(witness), model);
            }
        }
        trace.solve_first(session, Term::TRUE, &[], 1)
    })
}

/// The call as nearly acceptable as it can be, and what refuses it on the engine.
fn refuse(context: &Context<'_>, world: &World, call: &Call) -> Option<(Witness, String)> {
    context.search(world, |mut trace, session| {
        let (stated, waivers) = (call.make(&mut trace), Waivers::new(context.system, call.entry));
        let tolerated = session
            .prefer(stated & waivers.tolerate(trace.last()), &[trace.last().niceties(), waivers.each_kept()].concat());
        let model = tolerated
            .model()
            .or_else(|| session.prefer(stated & trace.last().well_formed, &trace.last().niceties()).model())?;
        let (after, rulings) = trace.build(&model, 1)?;
        Some((Witness { world: after, from: 0 }, rulings.last()?.refusal(&context.system.chain)?))
    })
}

pub fn decide(context: &Context<'_>, calls: &[Call], says: &str) -> Verdict {
    let (mut world, mut cases) = (context.explored.worlds[0].clone(), Vec::new());
    for (at, call) in calls.iter().enumerate() {
        let name = format!("call {} of \"{says}\", `{}`,", at + 1, context.system.label(call.entry));
        let ahead =
            calls[at..].iter().take(LOOKAHEAD).take_while(|later| later.expect == Expectation::Accepted).count().max(1);
        let mut outcomes = (1..=ahead).rev().map(|count| accept(context, &world, &calls[at..at + count]));
        let outcome = outcomes
            .by_ref()
            .take(ahead - 1)
            .find(|outcome| matches!(outcome, Outcome::Found(..)))
            .or_else(|| outcomes.next());
        let refused_by = match (outcome.unwrap_or(Outcome::Impossible), call.expect) {
            (Outcome::Unknown(why), _) => return Verdict::undecided(format!("{name} was not decided: {why}")),
            (Outcome::Found(witness, _), Expectation::Accepted) => {
                world = witness.world;
                None
            }
            (Outcome::Found(witness, _), Expectation::Refused) => {
                let title = format!("{name} is accepted, and should be refused");
                return Verdict::violated(Attack::new(
                    Kind::ViolatedClaim,
                    call.entry,
                    title,
                    Vec::new(),
                    Witness { from: 0, ..*witness },
                ));
            }
            (Outcome::Impossible, expect) => match (refuse(context, &world, call), expect) {
                (Some((_, check)), Expectation::Refused) => Some(check),
                (Some((witness, check)), Expectation::Accepted) => {
                    let title = format!("{name} is refused by {check}, and should be accepted");
                    return Verdict::violated(Attack::new(Kind::OverRefusal, call.entry, title, Vec::new(), witness));
                }
                (None, _) => {
                    return Verdict::undecided(format!(
                        "{name} cannot be made: no coin of its contract is live, or no transaction meets `where`"
                    ));
                }
            },
        };
        cases.push(Case {
            changed: format!("call {}: {}", at + 1, context.system.label(call.entry)),
            accepted: refused_by.is_none(),
            refused_by,
        });
    }
    let refuses = calls.iter().any(|call| call.expect == Expectation::Refused);
    let mut verdict = if refuses {
        Verdict::of(Status::Bounded, Some(crate::report::step_bounds(context.system)))
    } else {
        Verdict::of(Status::Proved, None)
    };
    (verdict.report.cases, verdict.report.grade) = (cases, Grade::Flip);
    verdict
}
