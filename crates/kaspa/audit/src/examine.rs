//! Every question about one system under one set of parameters. Claims and attacks come first, since they matter most.

use fathomline_contract::Result;
use fathomline_evidence::{Finding, Mutant, Note, Run};
use fathomline_smt::Solver;

use crate::claim::{self, Verdict};
use crate::config::Config;
use crate::context::{Bench, Context};
use crate::explore::Exploration;
use crate::finding::{Attack, Kind};
use crate::grade::{self, Graded};
use crate::powers::{self, Row};
use crate::proof::Invariants;
use crate::property::{Findings, Meters, PROPERTIES, Search};
use crate::system::{Basis, EntryId, System, template_part};
use crate::trace::{Layouts, Witness};
use crate::{describe, report, self_check, workers};

/// How much of an audit is done.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    Whole,
    /// For a shape: shorter searches, no self-check and no table of powers.
    Shape,
    /// For another value of a flag or of a range: only what can give a finding.
    Variant,
    /// For `init`: only the invariants and the powers.
    Summary,
}

pub struct Task<'a> {
    pub config: &'a Config,
    pub solver: &'a Solver,
    pub run: &'a Run,
    /// The entrypoints that the user asks about. With none, all.
    pub entries: &'a [String],
    pub depth: Depth,
    /// Under which parameters, if not the usual ones.
    pub setting: Option<String>,
    /// The findings so far, which need not be shown again.
    pub known: &'a [(Attack, Finding)],
}

#[derive(Default)]
pub struct Examination {
    pub entries: Vec<EntryId>,
    pub found: Vec<(Attack, Finding)>,
    pub searched: Findings,
    pub claims: Vec<Verdict>,
    pub graded: Vec<Graded>,
    pub mutants: Vec<Mutant>,
    pub powers: Vec<Row>,
    /// Each with its program, as a sentence and perhaps as an expression.
    pub invariants: Vec<(usize, String, Option<String>)>,
    pub assumptions: Vec<String>,
    pub notes: Vec<Note>,
    pub unreached: Vec<EntryId>,
    pub worlds: usize,
    /// The fields that some honest call changes, each by its program and name.
    pub changing: Vec<(usize, String)>,
}

fn chosen_entries(system: &System<'_>, names: &[String]) -> Result<Vec<EntryId>> {
    let named = names
        .iter()
        .map(|name| system.find_entry(name).map_err(|cause| fathomline_contract::Error(format!("--entry: {cause}"))));
    let named = named.collect::<Result<Vec<_>>>()?;
    Ok(system
        .entries()
        .into_iter()
        .filter(|entry| entry.program < system.audited() && (named.is_empty() || named.contains(entry)))
        .collect())
}

impl Examination {
    pub fn of(system: &System<'_>, task: &Task<'_>) -> Result<Self> {
        let Task { config, solver, run, depth, .. } = *task;
        let (assumptions, mut claims) = (claim::assumptions(system, config)?, claim::claims(system, config)?);
        config.file.accepted.iter().try_for_each(|accepted| system.entry(config, &accepted.entrypoint).map(drop))?;
        let mut examination = Self { entries: chosen_entries(system, task.entries)?, ..Self::default() };
        claims.retain(|claim| {
            claim.entry().is_none_or(|entry| task.entries.is_empty() || examination.entries.contains(&entry))
                && (depth == Depth::Whole || !claim.is_history())
        });
        examination.assumptions = assumptions.iter().map(|assumption| assumption.says.clone()).collect();

        let bench = Bench { system, solver, run, assumptions: &assumptions, layouts: Layouts::NONE };
        bench.progress("playing honest histories");
        let explored = Exploration::of(&bench);
        let bench = explored.bench(&bench);
        bench.progress("inferring invariants");
        let invariants = Invariants::infer(
            &bench,
            &explored,
            &claims.iter().flat_map(|claim| claim.guesses(system)).collect::<Vec<_>>(),
        );
        let entries = examination.entries.clone();
        let context = Context { bench, explored: &explored, invariants: &invariants, entries: &entries };
        let (dead, unreached): (Vec<_>, _) =
            entries.iter().filter(|entry| !explored.reaches(**entry)).partition(|entry| context.rules_out(**entry));
        (examination.worlds, examination.unreached) = (explored.worlds.len(), unreached);
        examination.changing = explored.changing_fields(system);
        bench.progress("measuring limits");
        let meters = Meters::of(&context);

        if depth != Depth::Summary {
            examination.claims = workers::each(run.jobs, &claims, |claim| {
                bench.progress("deciding claims");
                claim.decide(&context, depth == Depth::Whole)
            });
            examination.attack(&context, &meters, task);
            let attacks: Vec<Attack> = examination.claims.iter().flat_map(|verdict| verdict.attacks.clone()).collect();
            attacks.into_iter().for_each(|attack| examination.publish(system, task, attack));
        }
        if matches!(depth, Depth::Whole | Depth::Summary) && !run.out_of_time() {
            bench.progress("tabling powers");
            let locked =
                system.entries().iter().all(|entry| examination.searched.proved.contains(&(Kind::Theft, *entry)));
            examination.powers = powers::table(&context, &meters, &examination.searched.questions, locked);
            let kinds: Vec<Kind> = examination.found.iter().map(|(attack, _)| attack.kind).collect();
            powers::correct(&mut examination.powers, &kinds);
            let essential = invariants.essential(&bench).into_iter();
            examination.invariants = essential
                .filter_map(|(program, fact)| {
                    Some((*program, fact.sentence(system, *program)?, fact.expression(system)))
                })
                .collect();
        }
        if matches!(depth, Depth::Whole | Depth::Shape) && !run.out_of_time() {
            examination.graded = workers::each(run.jobs, &entries, |entry| {
                bench.progress("grading checks");
                grade::grade(&context, *entry)
            });
        }
        if depth == Depth::Whole {
            let needed: Vec<(usize, usize)> =
                examination.claims.iter().flat_map(|verdict| verdict.needs.clone()).collect();
            let planted = workers::each(run.jobs, &examination.graded, |graded| {
                bench.progress("planting faults");
                if run.out_of_time() { Vec::new() } else { self_check::plant(&context, graded, &needed) }
            });
            (examination.mutants, examination.notes) = (planted.concat(), report::notes(&context, &dead));
        }
        Ok(examination)
    }

    fn attack(&mut self, context: &Context<'_>, meters: &Meters, task: &Task<'_>) {
        let system = context.system;
        let searched = workers::each(context.run.jobs, &PROPERTIES, |property| {
            context.progress("attacking");
            let search = Search::new(context, meters);
            let mut search = if task.depth == Depth::Shape { search.briefly() } else { search };
            if !context.run.out_of_time() {
                property(&mut search);
            }
            search.found
        });
        for found in searched {
            self.searched.attacks.extend(found.attacks);
            self.searched.doubts.extend(found.doubts);
            self.searched.questions.extend(found.questions);
            self.searched.notes.extend(found.notes);
            self.searched.proved.extend(found.proved);
            self.searched.narrowed.extend(found.narrowed);
        }
        let mut attacks = [self.searched.attacks.clone(), wrong_pins(context).into_iter().collect()].concat();
        attacks.sort_by_key(|attack| {
            (attack.witness.world.plan.steps.len() - attack.witness.from > 1, attack.kind, attack.entry)
        });
        for attack in attacks {
            // An attack that goes through an entrypoint which is already blamed has the same cause, unless that is accepted.
            let calls = attack.witness.world.calls()[attack.witness.from..].concat();
            let shares_cause =
                |(known, finding): &(Attack, Finding)| finding.accepted.is_none() && calls.contains(&known.entry);
            if !self.found.iter().any(shares_cause) {
                self.publish(system, task, attack);
            }
        }
    }

    fn publish(&mut self, system: &System<'_>, task: &Task<'_>, attack: Attack) {
        let is_same = |(known, _): &(Attack, Finding)| {
            (known.kind, known.entry) == (attack.kind, attack.entry)
                && (known.claim == attack.claim || known.kind == Kind::AuthorityGrowth)
        };
        if !task.known.iter().chain(&self.found).any(is_same) {
            let finding = attack.finding(system, task.config, task.setting.as_deref());
            (task.run.found)(&finding);
            self.found.push((attack, finding));
        }
    }
}

/// A call that works with the template that the code gives, and is refused with the one that the configuration pins.
fn wrong_pins(context: &Context<'_>) -> Option<Attack> {
    let (system, mut mended, mut pins) = (context.system, context.system.clone(), Vec::new());
    for parameter in mended.members.iter_mut().flat_map(|member| &mut member.parameters) {
        if let Basis::Pinned(part, of) = parameter.basis {
            pins.push((parameter.slot.name.clone(), parameter.value.clone(), part, of));
            parameter.basis = Basis::Derived(part, of);
        }
    }
    (!pins.is_empty()).then(|| mended.rebuild().ok())??;
    let explored =
        Exploration::of(&Bench { system: &mended, assumptions: &[], layouts: Layouts::NONE, ..context.bench });
    let blocked: Vec<EntryId> = context
        .entries
        .iter()
        .copied()
        .filter(|entry| explored.reaches(*entry) && !context.explored.reaches(*entry))
        .collect();
    let mut world = explored.edges.iter().find(|edge| Some(&edge.entry) == blocked.first())?.after.clone();
    for (_, pin, part, of) in pins.iter().filter(|pin| pin.1.len() >= 32) {
        let right = template_part(mended.program(*of), *part);
        // Its recipe would turn the pinned value back into the right one.
        world.plan.derived.retain(|derived| derived.bytes != right);
        world.plan.replace(&right, pin);
    }
    system.chain.settle(&mut world.plan)?;
    let rulings = system.chain.judge(&world.plan, 0)?;
    let refusal = rulings.last()?.refusal(&system.chain)?;
    world.plan.steps.truncate(rulings.len());
    let (names, labels) = (
        pins.iter().map(|pin| format!("`{}`", pin.0)),
        blocked.iter().map(|entry| format!("`{}`", system.label(*entry))),
    );
    let title = format!(
        "the value given for {} is not what the code gives, and blocks {}",
        describe::list(names),
        describe::list(labels)
    );
    let details =
        vec![format!("The last transaction is refused by {refusal}, and is accepted with the derived value.")];
    Some(Attack::new(Kind::PinnedValue, blocked[0], title, details, Witness { from: rulings.len() - 1, world }))
}
