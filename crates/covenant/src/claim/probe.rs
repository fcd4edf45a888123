//! Steers a claim's expression on a path, and evaluates it on the real engine.

use std::cell::Cell;

use fathomline_evidence::{self as evidence, Boundary};

use super::{Calls, STEPS_EACH, Tested};
use crate::baseline::Case;
use crate::chain::{self, Built, Plan, Ruling, Trace, judge_strictly};
use crate::contract::{Formula, Operand, Value};
use crate::describe;
use crate::grade::{differing_argument, quantity};
use crate::oracle::{Attack, Kind};
use crate::setup::{Proposal, Setup, propose};
use crate::solve::{Condition, Flow, Solved};
use crate::walk::{How, Side, Start, Walk};

/// A walk whose scripts have run, and which is not yet closed.
#[derive(Clone)]
pub struct Path<'a> {
    pub setup: Setup,
    pub walk: Walk<'a>,
}

/// Constrains a walk by the expression's truth, and gives the comparison that it steered.
type Steering<'s, 'a> = dyn Fn(&mut Walk<'a>, &Condition) -> Solved<Option<(usize, Side)>> + 's;

pub struct Probe<'p, 'a> {
    pub calls: &'p Calls<'a>,
    pub call: &'a Case,
    pub formula: &'a Formula,
}

/// An executed call, with what the expression made of it.
pub struct Witness {
    pub case: Case,
    pub ruling: Ruling,
    pub trace: Trace,
    /// The comparison that was steered, and the side of it that moved.
    pub steered: Option<(usize, Side)>,
}

/// What the scripts must say of a witness.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Mined,
    Passed,
    Refused,
}

/// The values of the formula's parameters for the last call of `plan`. `None` if it names a state that is not there.
fn operands(
    formula: &Formula,
    plan: &Plan,
    built: &Built,
    focus: usize,
    slots: &[crate::contract::Slot],
) -> Option<Vec<Value>> {
    let step = plan.last();
    let successors: Vec<&[Value]> = step.outputs.iter().filter_map(|output| output.lock.state()).collect();
    let mut values = Vec::new();
    for (_, operand) in &formula.operands {
        match operand {
            Operand::Argument(name) => values.extend(
                slots
                    .iter()
                    .zip(&built.arguments[focus])
                    .filter(|(slot, _)| slot.root() == name)
                    .map(|(_, value)| value.clone()),
            ),
            Operand::Before => values.extend_from_slice(plan.state(step.inputs[focus].origin)?),
            Operand::After => values.extend_from_slice(successors.first()?),
            Operand::Successors => {
                let fields = 0..formula.program.fields.len();
                values.extend(fields.map(|field| successors.iter().flat_map(|state| state[field].clone()).collect()));
            }
            Operand::Sibling => {
                let mut others = step.inputs.iter().enumerate().filter(|(other, _)| *other != focus);
                values.extend_from_slice(others.find_map(|(_, input)| plan.state(input.origin))?);
            }
        }
    }
    Some(values)
}

impl<'a> Probe<'_, 'a> {
    fn execute(&self, case: Case, steered: Option<(usize, Side)>) -> Option<Witness> {
        let (plan, focus) = (&case.plan, case.setup.focus);
        let mut rulings = judge_strictly(&case.deployment, plan)?;
        let ruling = rulings.pop().filter(|_| rulings.len() + 1 == plan.steps.len())?;
        let (state, slots) = (
            plan.state(plan.last().inputs[focus].origin)?,
            &case.deployment.subject().entries[self.calls.entry].arguments,
        );
        let trace = match operands(self.formula, plan, &ruling.built, focus, slots) {
            Some(operands) => chain::evaluate(&ruling.built, focus, &self.formula.program, state, &operands),
            None => Trace::aborted_at(0),
        };
        Some(Witness { case, ruling, trace, steered })
    }

    /// A call on `path` that does to the expression what `how` says, and that the engine judges as wanted.
    pub fn witness(&self, path: &Path<'a>, how: How, wanted: Verdict) -> Option<Witness> {
        self.witness_with(path, wanted, matches!(how, How::Hold | How::Tight { .. }), &|walk, truth| {
            walk.steer(truth, how)
        })
    }

    pub fn witness_with(
        &self,
        path: &Path<'a>,
        wanted: Verdict,
        holds: bool,
        steer: &Steering<'_, 'a>,
    ) -> Option<Witness> {
        let (effort, steered, mut refuted) = (self.calls.context.effort(STEPS_EACH / 4), Cell::new(None), 0);
        let found = path.walk.clone().evaluate(self.formula, !holds, &effort, &mut |walk, truth| {
            walk.each(&effort, &|walk| steer(walk, &truth).map(|edge| steered.set(edge)), &mut |walk| {
                let (edge, setup) = (steered.get(), Setup { focus: walk.frame().focus, ..path.setup.clone() });
                let proposal = propose(walk, &effort, |realised| {
                    let witness = self.execute(Case::new(&self.call.deployment, &setup, realised), edge)?;
                    let judged = match wanted {
                        Verdict::Mined => witness.ruling.accepted(),
                        verdict => witness.ruling.script.is_none() == (verdict == Verdict::Passed),
                    };
                    (judged && witness.trace.clean() == holds).then_some(witness)
                });
                refuted += usize::from(matches!(proposal, Proposal::Refuted));
                match proposal {
                    Proposal::Taken(witness) => Flow::Break(Some(witness)),
                    _ if refuted > 2 => Flow::Break(None),
                    _ => Flow::Continue(()),
                }
            })
        });
        found.break_value().flatten()
    }

    pub fn accepted(&self, how: How, wanted: Verdict) -> Option<Witness> {
        self.calls.accepted.iter().find_map(|path| self.witness(path, how, wanted))
    }

    pub fn refused(&self, how: How) -> Option<Witness> {
        self.calls.refused.iter().find_map(|(_, path)| self.witness(path, how, Verdict::Refused))
    }

    /// The same comparison held by `spare`, against the bound that `other` has.
    pub fn against(other: &Witness, op: usize, moved: Side, spare: i64) -> Option<How> {
        Some(How::Tight { op, fixed: Some((moved.opposite(), moved.opposite().of(other.trace.operands(op)?))), spare })
    }

    /// The boundary between two witnesses, if they are one unit apart at the comparison `op`.
    pub fn boundary(&self, accepted: &Witness, refused: &Witness, op: usize, side: Side) -> Option<Boundary> {
        let (quantity, unit) = quantity(self.calls.context, &self.formula.program, 0, op, side);
        let boundary = Boundary {
            accepted: side.of(accepted.trace.operands(op)?),
            refused: side.of(refused.trace.operands(op)?),
            quantity,
            unit,
        };
        Some(boundary)
            .filter(|found| found.accepted.abs_diff(found.refused) == 1)
            .or_else(|| differing_argument(&accepted.case, &refused.case))
    }

    pub fn case(&self, witness: &Witness) -> evidence::Case {
        let refused_by = witness.ruling.script.as_ref().and_then(|_| witness.ruling.refusal(&witness.case.deployment));
        evidence::Case {
            changed: describe::change(self.call, &witness.case),
            accepted: refused_by.is_none(),
            refused_by,
        }
    }

    /// The two sides of the comparison at `op`, as the source has them and as the engine saw them.
    pub fn sides(&self, witness: &Witness, op: usize) -> Option<String> {
        let (_, texts) = self.formula.program.checks[0].sides.iter().find(|sides| sides.0 == op)?;
        let sides = texts
            .iter()
            .zip(witness.trace.operands(op)?)
            .filter(|(text, value)| text.replace('_', "") != value.to_string());
        sides
            .map(|(text, value)| format!("`{text}` is {}", evidence::form::words::grouped(value)))
            .reduce(|left, right| format!("{left} and {right}"))
    }

    /// Makes `witness` the finding of a claim.
    pub fn convict(&self, tested: &mut Tested, kind: Kind, witness: Witness, what: &str) {
        let (program, entry) = (self.call.deployment.subject(), self.calls.entry);
        let case = self.case(&witness);
        let blamed = program.checks.iter().find(|check| Some(&check.id) == case.refused_by.as_ref());
        let compared =
            witness.steered.map(|(op, _)| op).or(self.formula.program.checks[0].sides.last().map(|sides| sides.0));
        let values =
            compared.and_then(|op| self.sides(&witness, op)).map(|sides| format!(": {sides}")).unwrap_or_default();
        let refuser = case.refused_by.as_ref().map(|check| format!(" by {check}")).unwrap_or_default();
        let details = vec![
            format!("`{}` {what}{refuser}{values}", program.entries[entry].name),
            tested.report.expression.clone().unwrap_or_default(),
        ];
        let title = match kind {
            Kind::ViolatedClaim => format!("the claim \"{}\" does not hold", tested.report.says),
            _ => format!("the contract is stricter than the claim \"{}\"", tested.report.says),
        };
        tested.report.violated = true;
        tested.report.grade = tested.report.grade.min(evidence::Grade::Flip);
        tested.report.cases.push(case);
        let Case { deployment, plan, .. } = witness.case;
        let line = blamed.map_or(program.entries[entry].line, |check| check.line);
        tested.attack = Some(Attack {
            kind,
            entries: vec![entry],
            line,
            title,
            details,
            deployment,
            honest: plan.steps.len() - 1,
            plan,
            reachable: true,
            by_newcomer: false,
        });
    }
}

impl Witness {
    pub fn is_from_genesis(&self) -> bool {
        self.case.setup.start <= Start::Funded
    }
}
