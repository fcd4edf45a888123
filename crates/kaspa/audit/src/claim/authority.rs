//! A measure of what a role can still do, which no call may raise.

use fathomline_contract::Result;
use fathomline_evidence::Status;
use fathomline_semantics::Bytes;
use fathomline_smt::{Session, Term, all, any};

use super::condition::successors;
use super::{Condition, Verdict, assumed};
use crate::config::{Authority, Config};
use crate::context::Context;
use crate::finding::{Attack, Kind};
use crate::proof::OpenCall;
use crate::system::{EntryId, System};
use crate::trace::{Trace, Turn};

const NAME: &str = "measuredAuthority";

pub struct Measure {
    pub says: String,
    pub text: String,
    role: String,
    is_sum: bool,
    in_sompi: bool,
    /// That `NAME` is at most the measure.
    condition: Condition,
}

/// A state's measure, with the condition under which the state is there.
type Measured = (Term, Term);

impl Measure {
    pub fn compile(system: &System<'_>, config: &Config, stated: &Authority) -> Result<Self> {
        let expression = stated.sum.as_ref().or(stated.max.as_ref()).unwrap_or(&stated.role);
        let (text, role, is_sum) = (expression.get_ref().clone(), stated.role.get_ref().clone(), stated.sum.is_some());
        let lead = format!("{NAME} <= int(");
        let condition = Condition::compile(system, 0, None, &format!("{lead}{text})"), &[NAME.to_owned()]);
        let condition =
            condition.map_err(|(at, cause)| config.error_in(expression, (at.saturating_sub(lead.len()), cause)))?;
        let in_sompi = is_sum && system.members[0].contract.unit_of(&[text.clone(), String::new()]) == "sompi";
        let says = format!(
            "The {} of `{text}`, which measures the authority of the {role}, never grows",
            if is_sum { "sum" } else { "greatest value" }
        );
        Ok(Self { says, text, role, is_sum, in_sompi, condition })
    }

    fn of(&self, state: &[Bytes], value: Term) -> Term {
        let run = self.condition.on_state(state, value, &[0.into()]);
        run.comparisons.last().map_or(0.into(), |comparison| comparison.sides[1])
    }

    fn grows(&self, before: &[Measured], after: &[Measured], paid: Term) -> Term {
        let sum =
            |states: &[Measured]| states.iter().map(|(there, measure)| there.choose(measure.max(0), 0)).sum::<Term>();
        let exceeds = |&(there, measure): &Measured| {
            there & all(before.iter().map(|(there, old)| there.implies(measure.gt(*old))))
        };
        let paid = (any(after.iter().map(|state| state.0)) & self.in_sompi.into()).choose(paid, 0);
        if self.is_sum { (sum(after) + paid).gt(sum(before)) } else { any(after.iter().map(exceeds)) }
    }

    fn grows_in(&self, trace: &Trace<'_>) -> Term {
        let made = trace.last();
        let (inputs, outputs) = (made.tx.inputs(), made.tx.outputs());
        let spent =
            inputs.iter().zip(&made.own).filter(|(input, _)| input.call.as_ref().is_some_and(|call| call.program == 0));
        let before: Vec<Measured> =
            spent.map(|(input, own)| (input.used & !*own, self.of(input.state(), input.coin.value))).collect();
        let kept = outputs.iter().zip(&made.kept);
        let after: Vec<Measured> = kept
            .clone()
            .map(|(output, kept)| (*kept & output.lock.is_instance_of(0), self.of(output.lock.state(0), output.value)))
            .collect();
        let paid: Term =
            kept.map(|(output, kept)| (!*kept & made.pins(output, |_| true)).choose(output.value, 0)).sum();
        let nobody = crate::trace::Actor::stranger(trace.system, trace.world);
        self.grows(&before, &after, paid.min(made.outflow(trace.system, &nobody).max(0)))
    }

    /// Whether one script alone keeps it, or else allows no transaction that the search does not cover.
    fn is_general(&self, context: &Context<'_>, entry: EntryId) -> bool {
        let (system, frame) = (context.system, &context.system.frame);
        system.scope(&[], || {
            let call = OpenCall::new(&system.general_scripts(), entry);
            let (tx, coin) = (&call.tx, &call.input.coin);
            let next = successors(tx, &call.input, call.run(), 0);
            let after: Vec<Measured> =
                next.iter().map(|next| (next.exists, self.of(&next.state, next.value))).collect();
            let payments = call
                .run()
                .pins
                .iter()
                .filter(|pin| !pin.may_be_instance)
                .map(|pin| pin.holds.choose(tx.of_output(pin.output, |output| output.value), 0));
            let alone = self.grows(&[(Term::TRUE, self.of(call.input.state(), coin.value))], &after, payments.sum());
            let is_covered = tx.input_count.le(frame.spends[0])
                & tx.output_count.le(frame.outputs)
                & system.ranged.is_empty().into();
            let mut session = Session::new(context.solver);
            session.assert(
                assumed(context.assumptions, &call) & context.invariants.hold_in(system, &call) & call.accepted(),
            );
            session.check(!is_covered).is_unsat() || !frame.ids_matter && session.check(alone).is_unsat()
        })
    }

    pub fn decide(&self, context: &Context<'_>) -> Verdict {
        let system = context.system;
        let mut verdict = Verdict::of(Status::Proved, None);
        for entry in system.entries_of(0) {
            let turn = Turn::of(entry);
            let is_kept = context.search_invariant(|mut trace, session| {
                let valid = trace.step(&turn).valid;
                session.check(valid & self.grows_in(&trace)).is_unsat()
            });
            let own = match is_kept {
                true if self.is_general(context, entry) => continue,
                true => Verdict::of(Status::Bounded, Some(crate::report::step_bounds(system))),
                false => match context
                    .reach(&Turn::of(entry), &|trace| self.grows_in(trace), &|_, _, _| Some(Vec::new()))
                {
                    Ok((witness, _)) => {
                        let title =
                            format!("`{}` leaves the {} able to do more than before", system.label(entry), self.role);
                        let details = vec![format!(
                            "The last transaction raises `{}` over all live instances, counting what it pays out.",
                            self.text
                        )];
                        Verdict::violated(Attack::new(Kind::AuthorityGrowth, entry, title, details, witness))
                    }
                    Err(why) => Verdict::undecided(why.unwrap_or(super::invariant::NOT_INDUCTIVE.into())),
                },
            };
            // A transaction that calls two entrypoints is one finding.
            let is_new = |attack: &Attack| {
                verdict
                    .attacks
                    .iter()
                    .all(|known| known.witness.world.calls().last().is_none_or(|calls| !calls.contains(&attack.entry)))
            };
            let new: Vec<Attack> = own.attacks.into_iter().filter(is_new).collect();
            verdict.attacks.extend(new);
            if own.report.status > verdict.report.status {
                verdict.report = own.report;
            }
        }
        verdict
    }
}
