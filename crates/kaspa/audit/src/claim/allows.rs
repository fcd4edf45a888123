//! A claim that some calls are accepted: one at all, one at each bound, and every value in between.

use fathomline_evidence::form::words::grouped;
use fathomline_evidence::{Boundary, Case, Grade, Status};
use fathomline_smt::{Model, Session, Term};

use super::must::of_last;
use super::{Condition, Verdict, assumed};
use crate::context::Context;
use crate::finding::{Attack, Kind};
use crate::grade::{Waivers, quantity};
use crate::proof::OpenCall;
use crate::system::EntryId;
use crate::trace::{Trace, Turn, Witness, World};

/// How many refused values between two accepted ones are looked into.
const MOST_GAPS: usize = 6;

/// What is wanted of a call, given the two sides of each comparison in the claim.
type Wanted<'a> = dyn Fn(&[[Term; 2]]) -> Term + 'a;

struct Permission<'a> {
    context: &'a Context<'a>,
    entry: EntryId,
    condition: &'a Condition,
    says: &'a str,
}

fn sides(condition: &Condition, run: &fathomline_semantics::Run) -> Vec<[Term; 2]> {
    let written = &condition.formula().checks[0].sides;
    let at = |op: usize| {
        run.comparisons
            .iter()
            .find(|comparison| comparison.op == op)
            .map_or([0.into(); 2], |comparison| comparison.sides)
    };
    written.iter().map(|side| at(side.0)).collect()
}

impl Permission<'_> {
    fn goal(&self, trace: &Trace<'_>, wanted: &Wanted<'_>) -> (Term, Vec<[Term; 2]>) {
        let evaluation = of_last(trace, self.condition);
        let sides = sides(self.condition, &evaluation.run);
        (evaluation.holds & wanted(&sides), sides)
    }

    /// No reachable state accepts such a call.
    fn is_refused(&self, wanted: &Wanted<'_>) -> bool {
        let system = self.context.system;
        system.scope(&[], || {
            let call = OpenCall::new(&system.scripts(), self.entry);
            let evaluation = self.condition.of_call(&call.tx, &call.input, call.invocation());
            let goal = evaluation.holds
                & wanted(&sides(self.condition, &evaluation.run))
                & assumed(self.context.assumptions, &call);
            Session::new(self.context.solver)
                .check(goal & self.context.invariants.hold_in(system, &call) & call.accepted())
                .is_unsat()
        })
    }

    /// The values of the comparisons' sides in an accepted call.
    fn accepted(&self, wanted: &Wanted<'_>) -> Result<Vec<[i128; 2]>, Option<String>> {
        let values = std::cell::RefCell::new(Vec::new());
        let note = |trace: &Trace<'_>, _: &Witness, model: &Model| {
            values.replace(self.goal(trace, wanted).1.iter().map(|sides| sides.map(|side| model.int(side))).collect());
            Some(Vec::new())
        };
        self.context.reach(&Turn::of(self.entry), &|trace| self.goal(trace, wanted).0, &note).map(|_| values.take())
    }

    /// Such a call, which as few checks as possible refuse.
    fn refusal(&self, wanted: &Wanted<'_>, what: &str) -> Option<Verdict> {
        let system = self.context.system;
        let refused = |world: &World| {
            self.context.search(world, |mut trace, session| {
                let waivers = Waivers::new(system, self.entry);
                trace.step(&Turn::of(self.entry));
                session.assert(waivers.tolerate(trace.last()) & self.goal(&trace, wanted).0);
                let model =
                    session.prefer(Term::TRUE, &[trace.last().niceties(), waivers.each_kept()].concat()).model()?;
                let (after, rulings) = trace.build(&model, 1)?;
                Some((Witness { world: after, from: world.plan.steps.len() }, rulings.last()?.refusal(&system.chain)?))
            })
        };
        let mut worlds =
            self.context.explored.edges.iter().filter(|edge| edge.entry == self.entry).map(|edge| edge.from).chain([0]);
        let (witness, check) = worlds.find_map(|at| refused(&self.context.explored.worlds[at]))?;
        let title = format!("`{}` refuses a call that the claim \"{}\" permits", system.label(self.entry), self.says);
        let details = vec![
            format!("No reachable state accepts {what}."),
            format!("The last transaction is such a call, and is refused by {check}."),
        ];
        Some(Verdict::violated(Attack::new(Kind::OverRefusal, self.entry, title, details, witness)))
    }

    fn require(&self, wanted: &Wanted<'_>, what: &str) -> Result<Vec<[i128; 2]>, Box<Verdict>> {
        let fail = |why: Option<String>| {
            Verdict::undecided(why.unwrap_or_else(|| format!("no history was found that accepts {what}")))
        };
        match self.is_refused(wanted) {
            true => {
                Err(Box::new(self.refusal(wanted, what).unwrap_or_else(|| {
                    fail(Some(format!("no state accepts {what}, and no such call could be built")))
                })))
            }
            false => self.accepted(wanted).map_err(|why| Box::new(fail(why))),
        }
    }

    /// Values of a comparison's moving side that a check refuses, although greater and smaller ones are accepted.
    fn gaps(&self, at: usize, side: usize) -> Vec<i128> {
        let Some(edge) = self.context.explored.edges.iter().find(|edge| edge.entry == self.entry) else {
            return Vec::new();
        };
        let world = &self.context.explored.worlds[edge.from];
        self.context.search(world, |trace, session| {
            let mut traces = [(); 3].map(|()| trace.supposing(trace.holdings.clone()));
            let valid = traces.each_mut().map(|trace| trace.step(&Turn::of(self.entry)).valid);
            let [low, odd, high] = traces.each_ref().map(|trace| self.goal(trace, &|_| Term::TRUE));
            let value = odd.1[at][side];
            let waivers = Waivers::new(self.context.system, self.entry);
            // Only a check on that value can single it out, whatever else the caller does.
            let on_value = waivers.fails_on(traces[1].last(), &value.support());
            session.assert(
                valid[0] & valid[2] & low.0 & odd.0 & high.0 & low.1[at][side].lt(value) & value.lt(high.1[at][side]),
            );
            session.assert(waivers.tolerate(traces[1].last()) & on_value);
            let mut values = Vec::new();
            while let Some(model) = session.check(Term::TRUE).model().filter(|_| values.len() < MOST_GAPS) {
                values.push(model.int(value));
                session.assert(value.is_not(model.int(value)));
            }
            values
        })
    }

    fn decide(&self) -> Result<Verdict, Box<Verdict>> {
        let usual = self.require(&|_| Term::TRUE, "such a call")?;
        let mut verdict = Verdict::of(Status::Proved, None);
        verdict.report.grade = Grade::Flip;
        verdict.report.cases.push(Case {
            changed: "a call that the claim permits".into(),
            accepted: true,
            refused_by: None,
        });
        let (formula, contract) = (self.condition.formula(), self.context.system.members[self.entry.program].contract);
        for (at, (op, texts)) in formula.checks[0].sides.iter().enumerate() {
            let Some(edge) = formula.edge(*op) else { continue };
            let side = quantity(texts, contract);
            let what = format!("a call with `{}` at its bound", texts[side]);
            let bound = self.require(&|sides| (sides[at][0] - sides[at][1]).is(edge), &what)?[at][side];
            for value in self.gaps(at, side).into_iter().filter(|value| *value != usual[at][side]) {
                let wanted = |sides: &[[Term; 2]]| sides[at][side].is(value);
                if self.is_refused(&wanted) {
                    self.require(&wanted, &format!("a call in which `{}` is {}", texts[side], grouped(value)))?;
                }
            }
            let beyond = i128::from(formula.outward(*op)) * if side == 0 { 1 } else { -1 };
            if verdict.report.boundary.is_none()
                && let Some(case) =
                    crate::grade::refused_beyond(self.context, self.entry, self.condition, (*op, side), bound + beyond)
            {
                let (quantity, unit) = (texts[side].clone(), contract.unit_of(texts).to_owned());
                verdict.report.boundary =
                    Some(Boundary { accepted: bound as i64, refused: (bound + beyond) as i64, quantity, unit });
                (verdict.report.grade, _) = (Grade::Boundary, verdict.report.cases.push(case));
            }
        }
        Ok(verdict)
    }
}

pub fn decide(context: &Context<'_>, entry: EntryId, condition: &Condition, says: &str) -> Verdict {
    Permission { context, entry, condition, says }.decide().unwrap_or_else(|failed| *failed)
}
