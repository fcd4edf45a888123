//! Runs a saved finding again.

use std::time::Duration;

use fathomline_cases::{Case, Target};
use fathomline_evidence::{Finding, Replayed};
use fathomline_probe::{Answers, Field, KernelSpec, Limits};

use crate::demonstration::{Demonstration, Variant};
use crate::error::Error;
use crate::execution::Side;
use crate::finding::{answers, verdict};
use crate::kernels::Kernels;
use crate::rank::compare_ends;
use crate::symptom::Divergence;

/// A kernel that is named takes the place of the one that the finding was made with. The finding reproduces while any
/// of its cases does.
pub fn replay(finding: &Finding, subject: Option<&str>, reference: Option<&str>) -> Result<Replayed, Error> {
    let saved = Demonstration::of(finding).map_err(Error::Replay)?;
    let subject = kernel(Side::Subject, subject, &saved.subject)?;
    let reference = kernel(Side::Reference, reference, &saved.reference)?;
    let limits = Limits { time: Duration::from_secs_f64(saved.seconds), memory: saved.memory, ..Limits::default() };
    let mut kernels = Kernels::start(&subject, &reference, &limits)?;

    let mut results = Vec::new();
    for variant in saved.all_variants() {
        results.extend(run(&mut kernels, &variant)?);
        if results.last().is_some_and(|result| result.reproduces) {
            break;
        }
    }
    if let Some(chain) = saved.chain.as_ref().filter(|_| kernels.both_take(Target::Chain)) {
        let ends = compare_ends(&kernels.verify(&Case::Chain(chain.clone()))?, chain);
        results.extend(ends.map(|details| match details.is_empty() {
            true => {
                Replayed { reproduces: false, details: vec![format!("{subject} and {reference} end at the same tip")] }
            }
            false => Replayed { reproduces: true, details },
        }));
    }
    let reproduces = results.iter().any(|result| result.reproduces);
    let telling = results.into_iter().filter(|result| result.reproduces == reproduces);
    let mut details: Vec<String> = telling.flat_map(|result| result.details).collect();
    details.dedup();
    if details.is_empty() {
        return Err(Error::Replay(format!(
            "{subject} and {reference} do not both answer this case, so nothing is shown"
        )));
    }
    Ok(Replayed { reproduces, details })
}

/// `None` unless both kernels answer.
fn run(kernels: &mut Kernels, Variant { symptom, case, .. }: &Variant) -> Result<Option<Replayed>, Error> {
    let (execution, field) = (kernels.verify(case)?, symptom.field());
    // A difference that has only changed its shape is not mended. One in an unrelated field is another matter.
    let still_stands = |divergence: &Divergence| match (divergence.symptom.field(), field) {
        (Some(now), Some(then)) => now == then || now.explains(then),
        (Some(now), None) => now <= Field::Accepted,
        (None, _) => true,
    };
    if let Some(divergence) = execution.divergences().into_iter().find(still_stands) {
        return Ok(Some(Replayed { reproduces: true, details: answers(kernels, &execution, &divergence) }));
    }

    let last = if let Case::Chain(chain) = case { chain.steps.len().saturating_sub(1) } else { 0 };
    let answered = |(ours, theirs): &(&Answers, &Answers)| {
        let has_verdicts = symptom.is_verdict() && ours.accepted().and(theirs.accepted()).is_some();
        let has_field = field.is_none_or(|field| ours.get(field).is_some() == theirs.get(field).is_some());
        execution.comparison.compared != 0 && (has_verdicts || has_field)
    };
    let both = execution.answers(Side::Subject, last).zip(execution.answers(Side::Reference, last));
    Ok(both.filter(answered).map(|(_, theirs)| {
        let [subject, reference] = Side::BOTH.map(|side| kernels.worker(side).spec());
        let mut details = vec![format!("{subject} and {reference} agree: {}", verdict(theirs.accepted()))];
        let others = execution.comparison.differences.iter();
        details.extend(others.map(|other| format!("they still differ on {}", other.field.says())));
        Replayed { reproduces: false, details }
    }))
}

fn kernel(side: Side, named: Option<&str>, saved: &str) -> Result<KernelSpec, Error> {
    let spec: KernelSpec = named.unwrap_or(saved).parse().map_err(Error::Replay)?;
    if named.is_none() && !spec.is_built_in() {
        return Err(Error::Replay(format!("its {side} was {saved}, which runs only if you name it with --{side}")));
    }
    Ok(spec)
}
