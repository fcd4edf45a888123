//! Runs a saved finding again.

use std::time::Duration;

use fathomline_cases::Case;
use fathomline_evidence::{Finding, Replayed};
use fathomline_probe::{Answers, Field, KernelSpec, Limits};

use crate::cause::{Sighting, Symptom};
use crate::error::Error;
use crate::finding::{Demonstration, answers, verdict};
use crate::kernels::{Kernels, Side};

/// A kernel that is named takes the place of the one that the finding was made with.
pub fn replay(finding: &Finding, subject: Option<&str>, reference: Option<&str>) -> Result<Replayed, Error> {
    let saved = Demonstration::of(finding).map_err(Error::Replay)?;
    let subject = kernel(Side::Subject, subject, &saved.subject)?;
    let reference = kernel(Side::Reference, reference, &saved.reference)?;
    let time = Duration::from_secs_f64(saved.seconds);
    let mut kernels =
        Kernels::start(&subject, &reference, &Limits { time, memory: saved.memory, ..Limits::default() })?;
    let execution = kernels.verify(&saved.case)?;

    let field = if let Symptom::Difference { field, .. } = saved.cause.symptom { Some(field) } else { None };
    // A difference that has only changed its shape is not mended. One in an unrelated field is another matter.
    let still_stands = |sighting: &&Sighting| match (&sighting.cause.symptom, field) {
        (Symptom::Difference { field: now, .. }, Some(then)) => *now == then || now.explains(then),
        (Symptom::Difference { field: now, .. }, None) => *now <= Field::Accepted,
        _ => true,
    };
    let sightings = execution.sightings(&saved.case);
    if let Some(sighting) = sightings.iter().find(still_stands) {
        return Ok(Replayed { reproduces: true, details: answers(&kernels, &execution, sighting) });
    }

    let steps = if let Case::Chain(chain) = &saved.case { chain.steps.len() } else { 1 };
    let last_step = |side| execution.outcome(side).as_ref().ok()?.steps.get(steps.checked_sub(1)?);
    let both = last_step(Side::Subject).zip(last_step(Side::Reference));
    let answered = |(ours, theirs): &(&Answers, &Answers)| {
        execution.comparison.compared != 0
            && field.is_none_or(|field| ours.get(field).is_some() == theirs.get(field).is_some())
    };
    let Some((_, theirs)) = both.filter(answered) else {
        return Err(Error::Replay(format!(
            "{subject} and {reference} do not both answer this case, so nothing is shown"
        )));
    };
    let mut details = vec![format!("{subject} and {reference} agree: {}", verdict(theirs.accepted()))];
    details.extend(
        execution.comparison.differences.iter().map(|other| format!("they still differ on {}", other.field.says())),
    );
    Ok(Replayed { reproduces: false, details })
}

fn kernel(side: Side, named: Option<&str>, saved: &str) -> Result<KernelSpec, Error> {
    let spec: KernelSpec = named.unwrap_or(saved).parse().map_err(Error::Replay)?;
    if named.is_none() && !spec.is_built_in() {
        return Err(Error::Replay(format!("its {side} was {saved}, which runs only if you name it with --{side}")));
    }
    Ok(spec)
}
