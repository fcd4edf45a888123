//! Each check refused alone on the real engine and measured to one unit, or else proved redundant.

use std::collections::HashSet;

use fathomline_contract::{Contract, Program, Site};
use fathomline_evidence::{self as evidence, Boundary, Case, Entrypoint, Grade};
use fathomline_ledger::{Plan, Ruling, view};
use fathomline_semantics::{Comparison, Lock, Run};
use fathomline_smt::{Answer, Model, Session, Term, all, any};

use crate::claim::Condition;
use crate::context::Context;
use crate::describe;
use crate::proof::OpenCall;
use crate::system::{EntryId, System};
use crate::trace::{Move, Trace, Turn};

pub fn check_id(system: &System<'_>, program: usize, check: usize) -> String {
    system.qualified(program, &system.program(program).checks[check].id)
}

/// A switch for each check of an entrypoint, which lets a call pass that the check refuses.
pub struct Waivers<'a> {
    program: &'a Program,
    switches: Vec<(usize, Term)>,
}

impl<'a> Waivers<'a> {
    pub fn new(system: &'a System<'_>, entry: EntryId) -> Self {
        let program = system.program(entry.program);
        Self { program, switches: program.checks_of(entry.entry).map(|check| (check, Term::flag())).collect() }
    }

    fn check_at(&self, op: usize) -> Option<usize> {
        self.program.ops[op].site.and_then(Site::check)
    }

    pub fn at(&self, op: usize) -> Term {
        any(self.switches.iter().filter(|switch| Some(switch.0) == self.check_at(op)).map(|switch| switch.1))
    }

    /// These checks are waived, and no others.
    pub fn only(&self, checks: &[usize]) -> Term {
        all(self.switches.iter().map(|(check, switch)| switch.iff(checks.contains(check).into())))
    }

    pub fn each_kept(&self) -> Vec<Term> {
        self.switches.iter().map(|switch| !switch.1).collect()
    }

    /// The transaction is accepted but for the waived checks of its main input.
    pub fn tolerate(&self, made: &Move) -> Term {
        self.tolerate_with(made, Term::FALSE)
    }

    /// The same, and with `others` whatever the scripts of the other inputs say.
    fn tolerate_with(&self, made: &Move, others: Term) -> Term {
        let main = made.main().position;
        made.well_formed
            & made.tx.scripts_accept_without(&|input, op| if input.position == main { self.at(op) } else { others })
    }

    fn fails(&self, run: &Run, check: usize) -> Term {
        any(run
            .conditions
            .iter()
            .filter(|condition| self.check_at(condition.op) == Some(check))
            .map(|condition| condition.reached & !condition.holds))
    }

    /// A check fails that looks at nothing but these unknowns.
    pub fn fails_on<S: std::hash::BuildHasher>(&self, made: &Move, unknowns: &HashSet<Term, S>) -> Term {
        let run = made.main_run();
        let own = run.conditions.iter().filter(|condition| {
            self.check_at(condition.op).is_some() && condition.holds.support().iter().all(|one| unknowns.contains(one))
        });
        any(own.map(|condition| condition.reached & !condition.holds))
    }

    /// The checks that must be waived for `goal` to be met: each one that suffices, or else a few that do together.
    pub fn needed(&self, session: &mut Session<'_>, goal: Term) -> Vec<usize> {
        let waived = |model: &Model| {
            self.switches.iter().filter(|switch| model.holds(switch.1)).map(|switch| switch.0).collect::<Vec<_>>()
        };
        session.assuming(goal, |session| {
            let (mut needed, count) = (Vec::new(), self.switches.iter().map(|switch| switch.1.count()).sum::<Term>());
            let is_new = |needed: &[usize]| {
                all(self.switches.iter().filter(|switch| needed.contains(&switch.0)).map(|switch| !switch.1))
            };
            while let Some(model) = session.check(count.is(1) & is_new(&needed)).model() {
                needed.extend(waived(&model));
            }
            if needed.is_empty() {
                needed = session
                    .prefer(Term::TRUE, &self.each_kept())
                    .model()
                    .map(|model| waived(&model))
                    .unwrap_or_default();
            }
            needed.sort_unstable();
            needed
        })
    }
}

/// Which side of a comparison is the thing measured, and not its limit.
pub fn quantity(texts: &[String; 2], contract: &Contract<'_>) -> usize {
    let is_limit = |text: &String| contract.declares(text) || text.starts_with(|letter: char| letter.is_ascii_digit());
    usize::from(
        is_limit(&texts[0]) && !contract.declares(&texts[1]) && !is_limit(&texts[1]) || texts[0].parse::<i64>().is_ok(),
    )
}

/// What executed cases show about a check or a claim.
#[derive(Default)]
pub struct Measured {
    pub grade: Grade,
    pub boundary: Option<Boundary>,
    pub cases: Vec<Case>,
    /// The refused case, and the checks that refuse it.
    pub refusal: Option<(Plan, Vec<usize>)>,
    /// A bound that is refused, although the value one unit inside it is accepted.
    pub short_of: Option<String>,
    remark: Option<String>,
}

/// One call of an entrypoint in any state, whose checks can be waived.
struct Lab<'a, 's> {
    trace: Trace<'a>,
    session: &'a mut Session<'s>,
    waivers: Waivers<'a>,
    entry: EntryId,
    /// A call that is accepted, to tell the others by.
    usual: Option<Plan>,
    /// What keeps a case easy to mine and near to that call.
    wishes: Vec<Term>,
    /// The scripts of the other inputs may refuse a case too.
    is_lenient: bool,
}

fn in_lab<T>(context: &Context<'_>, entry: EntryId, job: impl FnOnce(&mut Lab<'_, '_>) -> T) -> T {
    in_lab_with(context, entry, false, job)
}

fn in_lab_with<T>(
    context: &Context<'_>,
    entry: EntryId,
    is_lenient: bool,
    job: impl FnOnce(&mut Lab<'_, '_>) -> T,
) -> T {
    let world = crate::trace::World::empty(context.system);
    context.system.scope(&world.openings, || {
        let (mut trace, mut session) =
            (Trace::from_any_state(context.system, &world, context.system.scripts()), Session::new(context.solver));
        trace.step(&Turn::of(entry));
        let waivers = Waivers::new(context.system, entry);
        session.assert(waivers.tolerate_with(trace.last(), is_lenient.into()));
        let wishes =
            [vec![all(trace.last().niceties())], vec![trace.last().niceties()[1], trace.last().tx.is_light()]].concat();
        job(&mut Lab { trace, session: &mut session, waivers, entry, usual: None, wishes, is_lenient })
    })
}

impl Lab<'_, '_> {
    /// The coin that is called has the state of genesis.
    fn is_at_genesis(&self) -> Term {
        let (input, program) = (self.trace.last().main(), self.trace.system.program(self.entry.program));
        let first = Lock::known_instance(self.entry.program, &program.genesis());
        all(input.state().iter().zip(first.state(self.entry.program)).map(|(own, first)| own.equals(first)))
    }

    /// A case is the more telling, the nearer its state is to one that is known to be reached.
    fn prefer_reachable(&mut self, context: &Context<'_>) {
        let is_possible = context.invariants.hold_of(self.entry.program, &self.trace.last().main().coin);
        // Where the node's rules keep every history from the entrypoint, its boundaries are still the script's.
        let is_easy = self.wishes[0] | (!context.explored.reaches(self.entry)).into();
        let wishes = [self.is_at_genesis() & is_easy, is_possible & self.trace.fixed_fields_stay() & self.wishes[0]];
        self.wishes.splice(..0, wishes);
    }

    /// A case that meets `goal`, and on which the engine fails just the checks that the solver waived.
    fn case(&mut self, goal: Term) -> Option<(Model, Plan, Ruling, Vec<usize>)> {
        let chain = &self.trace.system.chain;
        for wish in self.wishes.clone().into_iter().chain([Term::TRUE, self.trace.last().has_keyless_inputs()]) {
            let model = match self.session.check(goal & wish) {
                Answer::Sat(model) => model,
                _ if wish == self.wishes[0] && !self.session.check(goal).is_sat() => return None,
                _ => continue,
            };
            let Some((world, ruling)) =
                self.trace.build(&model, 1).and_then(|(world, mut rulings)| Some((world, rulings.pop()?)))
            else {
                continue;
            };
            let (at, run) = (model.index(self.trace.last().main().position), self.trace.last().main_run());
            let traces: Vec<_> =
                (0..ruling.built.scripts.len()).map(|input| chain.trace(&ruling.built, input)).collect();
            let mut failed: Vec<Option<usize>> =
                traces[at].failed.iter().map(|op| self.waivers.check_at(*op)).collect();
            failed.sort_unstable();
            failed.dedup();
            let expected = self
                .waivers
                .switches
                .iter()
                .filter(|switch| model.holds(self.waivers.fails(&run, switch.0)))
                .map(|switch| Some(switch.0));
            let others_pass = traces.iter().enumerate().all(|(input, trace)| input == at || trace.clean());
            if failed.iter().copied().eq(expected)
                && traces[at].aborted.is_none()
                && (others_pass || self.is_lenient)
                && ruling.script.is_some() != failed.is_empty()
            {
                return Some((model, world.plan, ruling, failed.into_iter().flatten().collect()));
            }
        }
        None
    }

    fn shown(&self, plan: &Plan, ruling: &Ruling) -> Case {
        let system = self.trace.system;
        let refused_by = ruling.script.as_ref().and_then(|_| ruling.refusal(&system.chain));
        Case {
            changed: describe::change(system, self.usual.as_ref().unwrap_or(plan), plan),
            accepted: refused_by.is_none(),
            refused_by,
        }
    }

    /// A refused case that meets `broken` under `waived`, and if possible an accepted one a unit away on a comparison.
    fn measure(&mut self, broken: Term, waived: Term, comparisons: &[(Comparison, [String; 2])]) -> Measured {
        let (system, kept) = (self.trace.system, self.waivers.only(&[]));
        let contract = system.members[self.entry.program].contract;
        for (Comparison { reached, sides, op }, texts) in
            comparisons.iter().filter(|pair| (pair.0.sides[0] - pair.0.sides[1]).constant().is_none()).take(4)
        {
            let (gap, side) = (
                sides[0] - sides[1],
                if sides[0].constant().is_some() {
                    1
                } else if sides[1].constant().is_some() {
                    0
                } else {
                    quantity(texts, contract)
                },
            );
            let Some((model, plan, ruling, failed)) = self.case(waived & broken & *reached & gap.spans(-1, 1)) else {
                continue;
            };
            let others = comparisons
                .iter()
                .filter(|other| other.0.op != *op && other.0.sides[side] != sides[side])
                .map(|(other, _)| other.sides[0] - other.sides[1]);
            let alike = all(others.map(|gap| {
                gap.lt(0).iff(model.holds(gap.lt(0)).into()) & gap.gt(0).iff(model.holds(gap.gt(0)).into())
            }));
            let [refused, limit] = [side, 1 - side].map(|side| model.int(sides[side]));
            let near = sides[1 - side].is(limit) & (sides[side].is(refused - 1) | sides[side].is(refused + 1));
            let Some((inside, accepted, verdict, _)) = self.case(kept & !broken & *reached & near & alike) else {
                continue;
            };
            let (quantity, unit) = (texts[side].clone(), contract.unit_of(texts).to_owned());
            let boundary =
                Boundary { accepted: inside.int(sides[side]) as i64, refused: refused as i64, quantity, unit };
            let remark = verdict
                .node
                .as_ref()
                .map(|rule| format!("the node is tighter than the script: the accepted case breaks {rule}"));
            self.usual.get_or_insert_with(|| accepted.clone());
            let cases = vec![self.shown(&accepted, &verdict), self.shown(&plan, &ruling)];
            return Measured {
                grade: Grade::Boundary,
                boundary: Some(boundary),
                cases,
                refusal: Some((plan, failed)),
                remark,
                short_of: None,
            };
        }
        self.case(waived & broken).map_or_else(Measured::default, |(_, plan, ruling, failed)| Measured {
            grade: Grade::Flip,
            cases: vec![self.shown(&plan, &ruling)],
            refusal: Some((plan, failed)),
            ..Measured::default()
        })
    }
}

fn written(program: &Program, run: &Run, check: usize) -> Vec<(Comparison, [String; 2])> {
    let texts = |comparison: &Comparison| {
        program.checks[check]
            .sides
            .iter()
            .find(|side| side.0 == comparison.op)
            .map(|side| (*comparison, side.1.clone()))
    };
    run.comparisons.iter().filter_map(texts).collect()
}

/// The cases that show a proved claim to bind: one that breaks it once `needs` are waived, and one just inside.
pub fn measure_claim(context: &Context<'_>, entry: EntryId, condition: &Condition, needs: &[usize]) -> Measured {
    in_lab(context, entry, |lab| {
        let (made, input) = (lab.trace.last(), lab.trace.last().main());
        let evaluation =
            condition.of_call(&made.tx, &input, input.invocations().next().expect("the main input is a call").1);
        let (comparisons, kept) = (written(condition.formula(), &evaluation.run, 0), lab.waivers.only(&[]));
        let is_refused = any(needs.iter().map(|check| lab.waivers.fails(&made.main_run(), *check)));
        lab.prefer_reachable(context);
        let mut measured = lab.measure(!evaluation.holds, lab.waivers.only(needs) & is_refused, &comparisons);
        if measured.grade == Grade::Uncovered {
            measured = lab.measure(!evaluation.holds, !kept, &[]);
        }
        for (Comparison { sides, op, .. }, texts) in comparisons.iter().filter(|_| measured.grade == Grade::Flip) {
            let (formula, gap) = (condition.formula(), sides[0] - sides[1]);
            let is_zero = sides.iter().any(|side| side.known() == Some(0));
            let is_short = |edge: &i64| {
                lab.session.check(kept & gap.is(*edge)).is_unsat()
                    && lab.session.check(kept & gap.is(edge - formula.outward(*op))).is_sat()
            };
            measured.short_of = measured.short_of.or(formula
                .edge(*op)
                .filter(|_| !is_zero)
                .filter(is_short)
                .map(|_| format!("`{}`", texts[1])));
        }
        measured
    })
}

/// A refused call in which a side of one of a condition's comparisons has this value.
pub fn refused_beyond(
    context: &Context<'_>,
    entry: EntryId,
    condition: &Condition,
    (op, side): (usize, usize),
    value: i128,
) -> Option<Case> {
    in_lab(context, entry, |lab| {
        let (made, input) = (lab.trace.last(), lab.trace.last().main());
        let run = condition.of_call(&made.tx, &input, input.invocations().next()?.1).run;
        let Comparison { sides, .. } = run.comparisons.iter().find(|comparison| comparison.op == op)?;
        let is_beyond = sides[side].is(value)
            & (sides[0] - sides[1]).is(condition.formula().edge(op)? + condition.formula().outward(op));
        lab.session.check(lab.waivers.only(&[]) & is_beyond).is_unsat().then_some(())?;
        let model = lab.session.prefer(is_beyond, &lab.waivers.each_kept()).model()?;
        let waived: Vec<usize> =
            lab.waivers.switches.iter().filter(|switch| model.holds(switch.1)).map(|switch| switch.0).collect();
        lab.case(is_beyond & lab.waivers.only(&waived)).map(|(_, plan, ruling, _)| lab.shown(&plan, &ruling))
    })
}

/// A refused plan, with the checks that fail in it.
type Refusal = (Plan, Vec<usize>);

pub struct Graded {
    pub entry: EntryId,
    pub entrypoint: Entrypoint,
    /// Each check by its index, with the case that refuses it.
    pub checks: Vec<(usize, evidence::Check, Option<Refusal>)>,
}

/// Which checks can refuse no call that all the others accept, in any transaction and any state.
fn redundant(context: &Context<'_>, entry: EntryId, checks: &[usize]) -> Vec<usize> {
    let system = context.system;
    system.scope(&[], || {
        let (call, waivers, mut session) = (
            OpenCall::new(&system.general_scripts(), entry),
            Waivers::new(system, entry),
            Session::new(context.solver),
        );
        session.assert(call.accepted_without(&|op| waivers.at(op)));
        checks
            .iter()
            .copied()
            .filter(|check| session.check(waivers.only(&[*check]) & waivers.fails(call.run(), *check)).is_unsat())
            .collect()
    })
}

fn baseline(context: &Context<'_>, lab: &mut Lab<'_, '_>) -> Entrypoint {
    let (system, entry) = (context.system, lab.entry);
    let reached = context
        .explored
        .edges
        .iter()
        .find(|edge| edge.after.calls().last().is_some_and(|calls| calls.contains(&entry)));
    let reached = reached.and_then(|edge| Some((edge.after.plan.clone(), system.chain.judge_last(&edge.after.plan)?)));
    let made_up = || {
        // A call that genesis allows and no node would mine tells more than one from a state that nothing leads to.
        let (kept, first) = (lab.waivers.only(&[]), lab.waivers.only(&[]) & lab.is_at_genesis());
        let is_heavy = lab.session.check(first & lab.trace.last().tx.is_light()).is_unsat();
        is_heavy.then(|| lab.case(first)).flatten().or_else(|| lab.case(kept)).map(|case| (case.1, case.2))
    };
    let case = reached.or_else(made_up);
    let takes_fee = lab
        .session
        .check(lab.waivers.only(&[]) & lab.trace.last().tx.fee().ge(fathomline_contract::KAS / 100))
        .is_sat();
    let blocked_by = match &case {
        Some((_, ruling)) => ruling.refusal(&system.chain),
        None if system.program(entry.program).verifies_proof(entry.entry) => {
            Some("a zero-knowledge proof, which the audit cannot make".into())
        }
        None => {
            let model = lab.session.prefer(Term::TRUE, &lab.waivers.each_kept()).model();
            let waived = model.and_then(|model| lab.waivers.switches.iter().find(|switch| model.holds(switch.1)));
            Some(waived.map_or("the compiler's own checks, or a hash or a key that nobody can find".into(), |switch| {
                check_id(system, entry.program, switch.0)
            }))
        }
    };
    let node = case.as_ref().map(|(_, ruling)| view(ruling, takes_fee));
    lab.usual = case.map(|case| case.0);
    Entrypoint { name: system.label(entry), baseline: blocked_by.is_none(), blocked_by, node }
}

pub fn grade(context: &Context<'_>, entry: EntryId) -> Graded {
    let mut graded = grade_alone(context, entry);
    let is_shared = graded.entrypoint.baseline && !context.system.frame.alone.contains(&entry);
    let open = graded.checks.iter_mut().filter(|check| is_shared && check.1.grade == Grade::Uncovered);
    let open: Vec<_> = open.collect();
    if !open.is_empty() {
        in_lab_with(context, entry, true, |lab| {
            for (check, report, _) in open {
                let fails = lab.waivers.fails(&lab.trace.last().main_run(), *check);
                let Some((_, plan, ruling, _)) = lab.case(fails & lab.waivers.only(&[*check])) else { continue };
                (report.grade, report.cases) = (Grade::Masked, vec![lab.shown(&plan, &ruling)]);
                report.remark = Some("the script of another input refuses the same cases".into());
            }
        });
    }
    graded
}

/// With every other input's script satisfied.
fn grade_alone(context: &Context<'_>, entry: EntryId) -> Graded {
    let (system, program) = (context.system, context.system.program(entry.program));
    in_lab(context, entry, |lab| {
        let (entrypoint, run) = (baseline(context, lab), lab.trace.last().main_run());
        lab.prefer_reachable(context);
        let measure = |check: usize| {
            let (fails, comparisons) = (lab.waivers.fails(&run, check), written(program, &run, check));
            (
                check,
                if lab.usual.is_some() {
                    lab.measure(fails, lab.waivers.only(&[check]), &comparisons)
                } else {
                    Measured::default()
                },
            )
        };
        let mut measured: Vec<(usize, Measured)> = program.checks_of(entry.entry).map(measure).collect();
        let open: Vec<usize> = measured
            .iter()
            .filter(|pair| pair.1.grade == Grade::Uncovered && lab.usual.is_some())
            .map(|pair| pair.0)
            .collect();
        let redundant = if open.is_empty() { open.clone() } else { redundant(context, entry, &open) };
        for (check, measured) in measured.iter_mut().filter(|pair| open.contains(&pair.0)) {
            let fails = lab.waivers.fails(&run, *check);
            let others =
                if lab.session.check(fails).is_sat() { lab.waivers.needed(lab.session, fails) } else { Vec::new() };
            if let Some((_, plan, ruling, failed)) = lab.case(fails & lab.waivers.only(&others)) {
                (measured.grade, measured.cases) = (Grade::Masked, vec![lab.shown(&plan, &ruling)]);
                measured.refusal = Some((plan, failed));
            }
        }
        let checks = measured.into_iter().map(|(check, measured)| {
            let (source, is_redundant) = (&program.checks[check], redundant.contains(&check));
            let others = measured.refusal.iter().flat_map(|refusal| &refusal.1).filter(|other| **other != check);
            let remark = match (is_redundant, measured.grade) {
                (true, Grade::Uncovered) => Some("no call that gets this far can fail it".to_owned()),
                (false, Grade::Uncovered) if lab.usual.is_none() => Some("its entrypoint accepts no call".to_owned()),
                (false, Grade::Uncovered) => Some("no case that it refuses could be built".to_owned()),
                _ => measured.remark,
            };
            let report = evidence::Check {
                id: check_id(system, entry.program, check),
                group: system.label(entry),
                says: source.text.clone(),
                line: Some(source.line),
                file: (system.audited() > 1).then(|| system.members[entry.program].contract.text.name.clone()),
                grade: if is_redundant { Grade::Masked } else { measured.grade },
                redundant: is_redundant,
                boundary: measured.boundary,
                masked_by: others.map(|other| check_id(system, entry.program, *other)).collect(),
                remark,
                cases: measured.cases,
            };
            (check, report, measured.refusal)
        });
        Graded { entry, entrypoint, checks: checks.collect() }
    })
}
