//! The rule audit: for each rule of the model, an accepted and a refused case, both executed on the subject.

mod evidence;
mod record;
mod search;

use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;

use fathomline_cases::{Case, Target};
use fathomline_consensus::{Flags, Rule};
use fathomline_evidence::form::words::counted;
use fathomline_evidence::{self as report, Boundary, Check, Grade, Instrument, Report, Run};
use fathomline_probe::{Answers, Error as ProbeError, Field, KernelSpec, Limits};

use self::evidence::{Shown, value_and_limit};
use self::record::Record;
use self::search::Search;
use crate::buckets::Buckets;
use crate::cause::Cause;
use crate::error::Error;
use crate::example::Example;
use crate::execution::{Execution, Side};
use crate::finding::Entry;
use crate::generators::{Generators, Recipe};
use crate::kernels::Kernels;
use crate::model;
use crate::options::Options;
use crate::rank::{Ranking, rank};
use crate::reach::{best_grade, home};
use crate::saved_findings::SavedFindings;
use crate::shrink::Shrinker;

struct Audit<'a> {
    kernels: Kernels,
    generators: Generators,
    limits: &'a Limits,
    buckets: Buckets,
    cases: u64,
}

/// What the subject made of a case.
enum Answer {
    Accepted,
    /// With its reason, where the interface gives one.
    Refused(Option<&'static str>),
    Abstained,
    /// It crashed, hung, or left the model's chain before the last step.
    Failed,
}

impl From<&Answers> for Answer {
    fn from(answers: &Answers) -> Self {
        let word = |field: Field| field.word(answers.get(field)?.code()?);
        match answers.accepted() {
            Some(true) => Self::Accepted,
            Some(false) => Self::Refused(
                [Field::BlockResult, Field::TxResult, Field::Valid, Field::Parsed].into_iter().find_map(word),
            ),
            None => Self::Abstained,
        }
    }
}

impl Answer {
    fn as_case(&self, changed: String) -> Option<report::Case> {
        match self {
            Self::Accepted => Some(report::Case { changed, accepted: true, refused_by: None }),
            Self::Refused(reason) => {
                Some(report::Case { changed, accepted: false, refused_by: reason.map(String::from) })
            }
            Self::Abstained | Self::Failed => None,
        }
    }
}

#[expect(clippy::large_enum_variant, reason = "there is one for each rule, and nearly all are graded")]
enum Outcome {
    Graded(Check),
    Untested(String),
}

/// Grades every rule on `options.subject`. Where it answers otherwise than the model, that is a finding.
pub fn audit_rules(options: &Options, run: &Run) -> Result<Report, Error> {
    let (subject, deadline) = (&options.subject, run.time.map(|time| run.started + time));
    let limits = &Limits { deadline, ..options.limits.clone() };
    let mut generators = Generators::open(options.chain_data.as_deref())?;
    let mut kernels = Kernels::start(subject, &KernelSpec::Model, limits)?;
    generators.fit_to(&mut kernels, options.lacks)?;
    let targets: Vec<Target> = Target::ALL.into_iter().filter(|target| kernels.both_take(*target)).collect();
    let stopped = || run.out_of_time() || limits.interrupted.load(Relaxed);
    let search = Search::run(&mut generators, &targets, run.seed, |settled| {
        (run.progress)(&format!("finding cases: {settled}/{} rules", Rule::ALL.len()));
        !stopped()
    });

    let mut audit = Audit { kernels, generators, limits, buckets: Buckets::default(), cases: 0 };
    let (mut checks, mut untested, mut incomplete) = (Vec::new(), Vec::new(), Vec::new());
    for (number, &rule) in Rule::ALL.iter().enumerate() {
        (run.progress)(&format!("grading {number}/{}", Rule::ALL.len()));
        let outcome = if stopped() || !incomplete.is_empty() {
            Err(ProbeError::Interrupted)
        } else {
            audit.grade(rule, &search, &targets)
        };
        match outcome {
            Ok(Outcome::Graded(check)) => checks.push(check),
            Ok(Outcome::Untested(why)) => untested.push(format!("{}: {why}", rule.id())),
            Err(
                error @ (ProbeError::Interrupted
                | ProbeError::Scratch { .. }
                | ProbeError::Overdue { .. }
                | ProbeError::PlainBlockRefused { .. }),
            ) => {
                let cause = if run.out_of_time() { "the time ran out".to_owned() } else { error.to_string() };
                incomplete.extend(incomplete.is_empty().then(|| format!("not every rule was tried: {cause}")));
                checks.push(uncovered(rule, "the run ended before it was tried"));
            }
            Err(error) => return Err(error.into()),
        }
    }
    if incomplete.is_empty() && checks.iter().all(|check| check.grade == Grade::Uncovered) {
        incomplete.push(format!("no rule could be measured on {subject}"));
    }
    untested.extend(audit.generators.untested());
    let mut findings = SavedFindings::new(None);
    findings.update(&audit.buckets).expect("nothing is written without a folder");
    let findings = findings.into_findings(options.fail_on);
    Ok(Report {
        instrument: Instrument::Rules,
        subject: crate::report::subject(subject, subject),
        verdict: verdict(subject, &checks, findings.len()),
        seed: run.seed,
        cases: audit.cases,
        seconds: run.started.elapsed().as_secs_f64(),
        findings,
        checks,
        incomplete,
        untested,
        ..Report::default()
    })
}

fn verdict(subject: &KernelSpec, checks: &[Check], findings: usize) -> String {
    let graded = |grade| checks.iter().filter(|check| check.grade == grade).count();
    let [boundary, flip, masked, uncovered] =
        [Grade::Boundary, Grade::Flip, Grade::Masked, Grade::Uncovered].map(graded);
    let differences = if findings > 0 {
        format!(" It departs from the model in {}.", counted(findings, "way"))
    } else {
        String::new()
    };
    format!(
        "Of {} on {subject}, {boundary} are measured at their boundary, {flip} flip, {masked} are masked and {uncovered} \
         are uncovered.{differences}",
        counted(checks.len(), "rule")
    )
}

fn uncovered(rule: Rule, remark: &str) -> Check {
    Check {
        id: rule.id().into(),
        group: rule.family().title().into(),
        says: rule.sentence().into(),
        remark: Some(remark.into()),
        ..Check::default()
    }
}

/// The value that the rule's check found. The clock's rule counts from now.
fn measured(shown: &Shown) -> Option<i64> {
    let origin = if shown.check.rule == Rule::HeaderNotInFuture { model::NOW.0 } else { 0 };
    value_and_limit(&shown.check).map(|(value, _)| value - origin)
}

fn describe(case: &Case, shown: Option<&Shown>) -> String {
    let what = match case {
        Case::Tx(_) => format!("a transaction of {}", counted(case.size(), "byte")),
        Case::Script(_) => format!("a spend of {}", counted(case.size(), "byte")),
        Case::Block(_) => format!("a block of {}", counted(case.size(), "byte")),
        Case::Chain(chain) => format!("step {} of a chain", chain.steps.len()),
    };
    let Some(shown) = shown else { return format!("{what} that keeps every rule") };
    match (measured(shown), shown.check.rule.unit(), shown.check.passes()) {
        (Some(value), Some(unit), _) => format!("{what} ({unit}: {value})"),
        (.., true) => format!("{what} that keeps this rule"),
        (.., false) => format!("{what} that breaks this rule"),
    }
}

impl Audit<'_> {
    /// Shrinks and ranks a case on which the subject differs, as a campaign does.
    fn add_finding(&mut self, example: Example, execution: &Execution) -> Result<(), ProbeError> {
        let Self { kernels, generators, limits, buckets, .. } = self;
        let setting = generators.setting(kernels);
        let cause = Cause::of(&example.case, execution, &example.divergence, setting);
        if buckets.clearly_explained(&cause).is_some() {
            return Ok(());
        }
        let unshrunk = Entry::new(kernels, limits, &example, execution, cause.clone());
        let is_late = &|| limits.is_past_deadline() || example.divergence.symptom.must_repeat();
        let (is_on_record, example) = (&|_: &Cause| false, example.clone());
        let mut shrinker = Shrinker { kernels, generators, setting, is_on_record, is_late, example, cause, spent: 0 };
        shrinker.shrink()?;
        let Shrinker { example, cause, .. } = shrinker;
        let execution = kernels.verify(&example.case)?;
        buckets.add(match execution.shows(&example.divergence.symptom) {
            Some(_) => Entry::new(kernels, limits, &example, &execution, cause)
                .ranked(rank(kernels, generators, &example, &execution)?),
            None => unshrunk.ranked(Ranking::unrepeatable()),
        });
        Ok(())
    }

    fn execute(&mut self, case: &Case, recipe: Option<&Recipe>) -> Result<Answer, ProbeError> {
        let mut execution = self.kernels.verify(case)?;
        if execution.divergences().iter().any(|divergence| divergence.symptom.must_repeat()) {
            execution = self.kernels.verify(case)?;
        }
        self.cases += 1;
        for divergence in execution.divergences() {
            self.add_finding(Example { case: case.clone(), recipe: recipe.cloned(), divergence }, &execution)?;
        }
        let last = if let Case::Chain(chain) = case { chain.steps.len() - 1 } else { 0 };
        let strayed = execution
            .comparison
            .differences
            .iter()
            .any(|difference| difference.step < last && difference.field.forks_chain());
        Ok(match execution.outcome(Side::Subject).as_ref().ok().filter(|_| !strayed) {
            None => Answer::Failed,
            Some(seen) => seen.steps.get(last).map_or(Answer::Abstained, Answer::from),
        })
    }

    fn grade(&mut self, rule: Rule, search: &Search, targets: &[Target]) -> Result<Outcome, ProbeError> {
        let best = search.evidence[rule as usize].best();
        let baseline = best.and_then(|(_, accepted, refused)| {
            let sample = accepted.map(|shown| &shown.sample).or(search.baselines.get(&refused.sample.target()))?;
            let has_check = |record: &Record| accepted.is_none_or(|shown| record.passed.contains(&shown.check));
            Some((sample.standalone(|record| record.broken.is_empty() && has_check(record)), sample.recipe()))
        });
        let (Some((grade, accepted, refused)), Some((baseline, recipe))) = (best, baseline) else {
            return Ok(match best_grade(rule) {
                Some((Grade::Uncovered, why)) => Outcome::Untested(why.into()),
                _ if !targets.contains(&home(rule)) => {
                    Outcome::Untested(format!("the subject does not offer the {} target", home(rule)))
                }
                _ if self.kernels.has_node() || self.generators.flag_sets.fullest() != Flags::ALL => {
                    Outcome::Untested("no case that the subject can be given breaks it".into())
                }
                _ => Outcome::Graded(uncovered(rule, "the search found no case that breaks it")),
            });
        };
        let breach: Rc<Case> = refused.sample.standalone(|_| true);
        let answers = (self.execute(&baseline, recipe)?, self.execute(&breach, refused.sample.recipe())?);
        let cases =
            [answers.0.as_case(describe(&baseline, accepted)), answers.1.as_case(describe(&breach, Some(refused)))];
        let cases = cases.into_iter().flatten().collect();
        let failed = |remark| uncovered(rule, remark);
        let check = match answers {
            (Answer::Accepted, Answer::Refused(_)) => graded(rule, grade, accepted, refused),
            (_, Answer::Accepted) => failed("the subject accepts a case that breaks it"),
            (Answer::Refused(_), _) => failed("the subject refuses the baseline, which breaks no rule"),
            (Answer::Failed, _) | (_, Answer::Failed) => failed("the subject failed before it gave a verdict"),
            _ => return Ok(Outcome::Untested("the subject gives no verdict on its cases".into())),
        };
        Ok(Outcome::Graded(Check { cases, ..check }))
    }
}

fn graded(rule: Rule, grade: Grade, accepted: Option<&Shown>, refused: &Shown) -> Check {
    let values = accepted.and_then(measured).zip(measured(refused)).filter(|_| grade == Grade::Boundary);
    let quantity = rule.unit().unwrap_or_default();
    let unit = if ["bytes", "satoshis", "seconds", "blocks"].contains(&quantity) { quantity } else { "" };
    let remark = match grade {
        Grade::Masked => best_grade(rule).map(|(_, why)| why),
        Grade::Flip if rule.is_numeric() => Some("the search found no two cases one unit apart"),
        _ => None,
    };
    Check {
        grade,
        boundary: values.map(|(accepted, refused)| Boundary {
            accepted,
            refused,
            quantity: quantity.into(),
            unit: unit.into(),
        }),
        masked_by: refused.also_broken.iter().map(|other| other.id().into()).collect(),
        remark: remark.map(String::from),
        ..uncovered(rule, "")
    }
}
