//! Shows that a campaign can fail: plants one fault at a time in the model, and fuzzes until it is noticed.

mod faults;

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::{panic, thread};

use fathomline_cases::Target;
use fathomline_evidence::form::words::{counted, grouped};
use fathomline_evidence::{Instrument, Mutant, Report, Run, SelfCheck};
use fathomline_probe::{Fault, KernelSpec};

use crate::campaign::fuzz;
use crate::error::Error;
use crate::generators::Generators;
use crate::options::Options;
use crate::replay::replay;
use crate::report;

/// How many cases a target adds to the campaign for one fault. A time would make the result depend on the machine.
fn patience(target: Target) -> u64 {
    match target {
        Target::Tx | Target::Script => 150_000,
        Target::Block => 50_000,
        Target::Chain => 10_000,
    }
}

/// Each fault gets a campaign of its own on one core, with an empty corpus and no regression case. `options.runs`
/// limits each campaign, and `run.time` all of them together.
pub fn self_check(options: &Options, run: &Run) -> Result<Report, Error> {
    let generators = Generators::open(options.chain_data.as_deref())?;
    let (mut planned, mut untested) = (Vec::new(), Vec::new());
    for fault in faults::all().into_iter().filter(|fault| options.wants(faults::target(*fault))) {
        match faults::out_of_reach(fault, |network| generators.real_headers(&network)) {
            Some(why) => untested.push(format!("the fault {fault}{}: {why}", as_divergence(fault))),
            None => planned.push(fault),
        }
    }
    let skipped = Target::ALL.into_iter().filter(|target| !options.wants(*target));
    untested.extend(skipped.map(|target| format!("the faults of the {target} target: it was not selected")));

    let check: SelfCheck = fuzz_each(&planned, options, run)?.into_iter().collect();
    let mut incomplete = Vec::new();
    if check.planted < planned.len() {
        incomplete
            .push(format!("the run ended with {} still to plant", counted(planned.len() - check.planted, "fault")));
    }
    let missed = check.mutants.iter().filter(|mutant| !mutant.caught);
    incomplete.extend(missed.map(|mutant| format!("not noticed: {} {}", mutant.check, mutant.change)));
    Ok(Report {
        instrument: Instrument::Fuzz,
        subject: report::subject(&KernelSpec::Model, &options.reference),
        verdict: verdict(&check),
        seed: run.seed,
        cases: check.mutants.iter().filter_map(|mutant| mutant.cases).sum(),
        seconds: run.started.elapsed().as_secs_f64(),
        self_check: Some(check),
        incomplete,
        untested,
        ..Report::default()
    })
}

fn as_divergence(fault: Fault) -> String {
    faults::divergence(fault).map(|kind| format!(" (a real divergence: {kind})")).unwrap_or_default()
}

fn verdict(check: &SelfCheck) -> String {
    let caught = || check.mutants.iter().filter(|mutant| mutant.caught);
    let mut cases: Vec<u64> = caught().filter_map(|mutant| mutant.cases).collect();
    let mut seconds: Vec<f64> = caught().filter_map(|mutant| mutant.seconds).collect();
    cases.sort_unstable();
    seconds.sort_by(f64::total_cmp);
    let (middle, planted) = (cases.len() / 2, counted(check.planted, "planted fault"));
    let speed = seconds.last().map(|slowest| {
        format!(
            ", in a median of {} and {:.2} s, and the slowest in {slowest:.2} s",
            counted(cases[middle], "case"),
            seconds[middle]
        )
    });
    format!("The fuzzer noticed {} of {planted}{}.", grouped(check.caught), speed.unwrap_or_default())
}

/// The results of the campaigns that were not cut short, in the order of `planned`.
fn fuzz_each(planned: &[Fault], options: &Options, run: &Run) -> Result<Vec<Mutant>, Error> {
    let next = AtomicUsize::new(0);
    let job = || {
        let mut results = Vec::new();
        while let number = next.fetch_add(1, Relaxed)
            && let Some(&fault) = planned.get(number)
            && !is_cut_short(options, run)
        {
            (run.progress)(&format!("planting {number}/{}: {fault}", planned.len()));
            let result = fuzz_one(fault, options, run, run.seed.wrapping_add(number as u64));
            results.push((number, result.inspect_err(|_| next.store(planned.len(), Relaxed))?));
        }
        Ok(results)
    };
    let results: Result<Vec<_>, Error> = thread::scope(|scope| {
        let jobs: Vec<_> = (0..run.jobs.max(1)).map(|_| scope.spawn(job)).collect();
        jobs.into_iter().map(|job| job.join().unwrap_or_else(|cause| panic::resume_unwind(cause))).collect()
    });
    let mut results = results?.concat();
    results.sort_by_key(|(number, _)| *number);
    Ok(results.into_iter().filter_map(|(_, mutant)| mutant).collect())
}

fn is_cut_short(options: &Options, run: &Run) -> bool {
    run.out_of_time() || options.limits.interrupted.load(Relaxed)
}

fn fuzz_one(fault: Fault, options: &Options, run: &Run, seed: u64) -> Result<Option<Mutant>, Error> {
    let usual_runs = Target::ALL.into_iter().filter(|target| options.wants(*target)).map(patience).sum();
    let campaign = Options {
        subject: KernelSpec::Faulty(fault),
        reference: options.reference.clone(),
        targets: options.targets.clone(),
        runs: options.runs.or(Some(usual_runs)),
        chain_data: options.chain_data.clone(),
        limits: options.limits.clone(),
        fail_fast: true,
        regressions: false,
        shrink: false,
        ..Options::default()
    };
    let time = run.time.map(|time| time.saturating_sub(run.started.elapsed()));
    let report = fuzz(&campaign, &Run { time, ..Run::new(seed, 1) })?;
    let Some(finding) = report.findings.first() else {
        return Ok(
            (!is_cut_short(options, run)).then(|| mutant(fault, &report, false, report.incomplete.first().cloned()))
        );
    };
    // No fault makes the model slow, and a reference that was slow twice may be in time when it is asked again.
    if finding.kind == "hang" {
        return Ok(Some(mutant(fault, &report, false, Some(finding.title.clone()))));
    }
    // A difference that the sound model shows too says nothing about the fault.
    let innocent = replay(finding, Some("model"), Some(&options.reference.to_string()))?.reproduces;
    let remark =
        if innocent { format!("the sound model differs too: {}", finding.title) } else { finding.title.clone() };
    Ok(Some(mutant(fault, &report, !innocent, Some(remark))))
}

fn mutant(fault: Fault, report: &Report, caught: bool, remark: Option<String>) -> Mutant {
    let (check, change) = match fault {
        Fault::Drop(rule) => (rule.id(), "dropped".into()),
        Fault::Loosen(rule) => (rule.id(), "loosened by one".into()),
        Fault::Tighten(rule) => (rule.id(), "tightened by one".into()),
        Fault::Ignore(quirk) => (quirk.id(), "ignored".into()),
        Fault::Cap(field, most) => (Fault::field_id(field), format!("capped at {most}")),
    };
    Mutant {
        check: check.into(),
        change,
        caught,
        cases: Some(report.cases),
        seconds: Some(report.seconds),
        remark: Some(remark.unwrap_or_default() + &as_divergence(fault)).filter(|remark| !remark.is_empty()),
        ..Mutant::default()
    }
}
