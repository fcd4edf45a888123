//! Turns a sighting into a finding: saved at once, then shrunk, verified and saved again.

use std::time::{Duration, Instant};

use fathomline_cases::Case;
use fathomline_evidence::Finding;

use crate::campaign::Shared;
use crate::cause::{Cause, Sighting, Symptom};
use crate::error::Error;
use crate::finding::finding;
use crate::generators::Generators;
use crate::kernels::{Execution, Kernels, Side};
use crate::queue::{Origin, Source};
use crate::shrink::Shrinker;

/// How long a finding is still made smaller once the run is out of time.
const SHRINKING_GRACE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Triage {
    /// What may still be spent on a symptom that has a finding already. Fuzzing earns it.
    allowance: i64,
}

impl Triage {
    pub fn earn(&mut self, cost: u64) {
        self.allowance += cost as i64 / 4;
    }

    /// A difference is only ever left alone if the run fails anyway, with the same symptom.
    pub fn wants(&self, shared: &Shared, cause: &Cause) -> bool {
        let mut buckets = shared.buckets();
        if buckets.covers(cause) {
            return false;
        }
        let wanted = buckets.reported(cause) == 0 || (self.allowance > 0 && buckets.has_room_for(cause));
        drop(buckets);
        shared.tally().unexamined += u64::from(!wanted);
        wanted
    }

    /// Says whether it made a new finding. A chain `case` starts from genesis.
    pub fn investigate(
        &mut self,
        shared: &Shared,
        (kernels, generators): (&mut Kernels, &mut Generators),
        case: Case,
        source: &Source,
        (execution, first): (&Execution, Sighting),
    ) -> Result<bool, Error> {
        let unshrunk = first.cause.clone();
        let describe = |kernels: &Kernels, case: &Case, execution: &Execution, sighting: &Sighting| {
            let mut finding = finding(kernels, &shared.limits, case, execution, sighting);
            if let Origin::Regression(name) = &source.origin {
                finding.details.push(format!("found by the regression case \"{name}\""));
            }
            finding
        };
        let is_first = !shared.buckets().has_symptom(&unshrunk);
        let may_be_the_disk = Side::BOTH.into_iter().any(|side| execution.reports_errors(side));
        let must_repeat = may_be_the_disk || unshrunk.symptom.must_repeat();
        let provisional = is_first && !must_repeat;
        if provisional {
            shared.record(unshrunk.clone(), describe(kernels, &case, execution, &first));
        }
        let hanging = if let Symptom::Hang { side, .. } = unshrunk.symptom { Some(side) } else { None };
        hanging.into_iter().for_each(|side| kernels.lose_patience(side));

        let is_settled = |cause: &Cause| shared.buckets().settles(cause, &unshrunk);
        // A case with a known symptom is never cut short, or it could pass for a new finding.
        let fails_anyway = is_first || shared.buckets().reported(&unshrunk) > 0;
        let started = Instant::now();
        let is_late = || fails_anyway && shared.run.out_of_time() && started.elapsed() > SHRINKING_GRACE;
        let is_enough = |cause: &Cause| is_settled(cause) || is_late();
        let mut shrinker = Shrinker {
            kernels,
            generators,
            is_enough: &is_enough,
            case: case.clone(),
            sighting: first.clone(),
            spent: 0,
        };
        if shared.options.shrink {
            shrinker.shrink(source.recipe.clone())?;
        }
        let Shrinker { case: smallest, sighting, spent, .. } = shrinker;
        self.allowance -= if is_first { 0 } else { spent as i64 };

        let mut made: Option<(Cause, Finding)> = None;
        if !is_settled(&sighting.cause) {
            for case in [&smallest, &case] {
                let execution = kernels.verify(case)?;
                made = execution
                    .shows(case, &unshrunk)
                    .map(|again| (again.cause.clone(), describe(kernels, case, &execution, &again)));
                if made.is_some() {
                    break;
                }
            }
            if made.is_none() && must_repeat {
                hanging.into_iter().filter(|_| is_first).for_each(|side| kernels.regain_patience(side));
                let title = describe(kernels, &case, execution, &first).title;
                shared.note("unrepeated", format!("this did not happen again, and is not counted: {title}"));
                if may_be_the_disk {
                    shared.tally().incomplete.insert("a kernel failed on its chain once, as on a full disk".into());
                }
                return Ok(false);
            }
            made = made.or_else(|| {
                let mut finding = describe(kernels, &case, execution, &first);
                finding.details.push("it did not happen again when the case ran alone, so it may not replay".into());
                Some((unshrunk.clone(), finding))
            });
        }

        let cause = made.as_ref().map_or(sighting.cause, |(cause, _)| cause.clone());
        let made = made.filter(|(cause, _)| !is_settled(cause));
        let is_new = made.is_some();
        if let Some((cause, finding)) = made {
            shared.record(cause, finding);
            shared.found();
        }
        let mut buckets = shared.buckets();
        if provisional && (is_new || buckets.settles(&cause, &unshrunk)) {
            buckets.withdraw(&unshrunk, is_new.then_some(&cause));
        }
        buckets.covers(&cause);
        buckets.explain(unshrunk);
        Ok(is_new)
    }
}
