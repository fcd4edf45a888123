//! Turns a divergence into a finding: saved at once, then shrunk, verified, ranked and saved again.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use crate::cause::{Cause, Setting};
use crate::error::Error;
use crate::example::Example;
use crate::execution::{Execution, Side};
use crate::features::Tier;
use crate::finding::Entry;
use crate::generators::Generators;
use crate::kernels::Kernels;
use crate::rank::{Ranking, rank};
use crate::severity::Severity;
use crate::shared::Shared;
use crate::shrink::Shrinker;
use crate::symptom::Symptom;

/// How long a finding is still made smaller once the run is out of time.
const SHRINKING_GRACE: Duration = Duration::from_secs(2);

pub struct Triage<'a> {
    shared: &'a Shared<'a>,
    setting: Setting,
    /// What may still be spent on cases that a finding presumably explains. Fuzzing earns it.
    allowance: i64,
    /// The classes and rules of the cases that were examined.
    examined: HashSet<String>,
}

/// What a job lends to an investigation.
pub struct Tools<'a> {
    pub kernels: &'a mut Kernels,
    pub generators: &'a mut Generators,
    /// On a slow kernel, shrinking one case to the end would take the whole run.
    pub is_slow: bool,
}

/// A cause that is to be investigated.
struct Question {
    cause: Cause,
    /// The severity that it has on record, and that this case may raise.
    to_beat: Option<Severity>,
}

impl<'a> Triage<'a> {
    pub fn new(shared: &'a Shared<'a>, setting: Setting) -> Self {
        Self { shared, setting, allowance: 200_000, examined: HashSet::new() }
    }

    pub fn earn(&mut self, cost: u64) {
        self.allowance += cost as i64 / 2;
    }

    /// Says whether the example added to the findings. `regression` names the fixed case that it is.
    pub fn examine(
        &mut self,
        tools: Tools,
        example: Example,
        execution: &Execution,
        regression: Option<&str>,
    ) -> Result<bool, Error> {
        let Some(question) =
            self.question(Cause::of(&example.case, execution, &example.divergence, self.setting), &example)
        else {
            return Ok(false);
        };
        self.investigate(tools, example, execution, question, regression)
    }

    /// A case that no cause on record can explain is left alone only if the run fails anyway, with a like finding.
    fn question(&mut self, cause: Cause, example: &Example) -> Option<Question> {
        let mut buckets = self.shared.buckets();
        let is_novel = self.examined.insert(format!("{} {:?}", cause.class, cause.needs.at_least(Tier::Rule)));
        let (to_beat, has_time) = (buckets.clearly_explained(&cause), self.allowance > 0);
        let is_wanted = match to_beat {
            Some(Severity::Split) => false,
            Some(_) => has_time && example.divergence.symptom.concerns_validation() && buckets.retry(&cause),
            None if has_time || is_novel => true,
            None => !buckets.is_presumably_explained(&cause) && !buckets.has_finding(self.shared.options.fail_on),
        };
        let is_unexamined = !is_wanted && to_beat.is_none();
        drop(buckets);
        self.shared.tally().unexamined += u64::from(is_unexamined);
        is_wanted.then_some(Question { cause, to_beat })
    }

    fn investigate(
        &mut self,
        Tools { kernels, generators, is_slow }: Tools,
        first: Example,
        execution: &Execution,
        Question { cause, to_beat }: Question,
        regression: Option<&str>,
    ) -> Result<bool, Error> {
        let (shared, setting, symptom) = (self.shared, self.setting, first.divergence.symptom.clone());
        let entry = |kernels: &Kernels, example: &Example, execution: &Execution, cause| {
            let mut entry = Entry::new(kernels, &shared.limits, example, execution, cause);
            entry.details.extend(regression.map(|name| format!("found by the regression case \"{name}\"")));
            entry
        };
        let is_first = !shared.buckets().has_class(&cause);
        let may_be_the_disk = Side::BOTH.into_iter().any(|side| execution.reports_errors(side));
        let must_repeat = may_be_the_disk || symptom.must_repeat();
        let mut unshrunk = entry(kernels, &first, execution, cause.clone());
        let mut ticket =
            (is_first && !must_repeat).then(|| shared.change(|buckets| buckets.add_provisional(unshrunk.clone())));
        let hanging = if let Symptom::Hang { side, .. } = symptom { Some(side) } else { None };
        hanging.into_iter().for_each(|side| kernels.lose_patience(side));

        // A case that may be a known one is never cut short, or it could pass for a new finding.
        let fails_anyway = is_first || shared.buckets().has_finding(shared.options.fail_on);
        let started = Instant::now();
        let is_over =
            |time| shared.run.started.elapsed() > time + SHRINKING_GRACE || (is_slow && started.elapsed() > time / 15);
        let is_late = &|| fails_anyway && shared.run.time.is_some_and(is_over);
        let is_on_record = &|cause: &Cause| shared.buckets().clearly_explained(cause) > to_beat;
        let (example, spent) = (first.clone(), 0);
        let mut shrinker = Shrinker { kernels, generators, setting, is_on_record, is_late, example, cause, spent };
        if shared.options.shrink {
            shrinker.shrink()?;
        }
        let Shrinker { example: smallest, cause, spent, .. } = shrinker;
        self.allowance -= if is_first { 0 } else { spent as i64 };

        let on_record = shared.buckets().explained(&cause);
        let mut made = None;
        if on_record.is_none_or(|severity| severity < Severity::Split && shared.buckets().retry(&cause)) {
            for (mut example, is_shrunk) in [(smallest, shared.options.shrink), (first, false)] {
                let execution = kernels.verify(&example.case)?;
                let Some(divergence) = execution.shows(&example.divergence.symptom) else { continue };
                let cause = Cause::of(&example.case, &execution, &divergence, setting);
                example.divergence = divergence;
                let mut verified = entry(kernels, &example, &execution, cause);
                verified.is_shrunk = is_shrunk;
                if is_first && must_repeat {
                    ticket = Some(shared.change(|buckets| buckets.add_provisional(verified.clone())));
                }
                made = Some(if shared.options.shrink {
                    verified.ranked(rank(kernels, generators, &example, &execution)?)
                } else {
                    verified
                });
                break;
            }
            if made.is_none() && must_repeat {
                hanging.into_iter().filter(|_| is_first).for_each(|side| kernels.regain_patience(side));
                shared
                    .note("unrepeated", format!("this did not happen again, and is not counted: {}", unshrunk.title()));
                if may_be_the_disk {
                    shared.tally().incomplete.insert("a kernel failed on its chain once, as on a full disk".into());
                }
                return Ok(false);
            }
            made = made.or_else(|| {
                unshrunk.details.push("it did not happen again when the case ran alone, so it may not replay".into());
                Some(unshrunk.ranked(Ranking::unrepeatable()))
            });
        }
        let is_new = shared.change(|buckets| {
            ticket.into_iter().for_each(|ticket| buckets.withdraw(ticket));
            made.is_some_and(|entry| buckets.add(entry))
        });
        shared.stop_if_failed();
        Ok(is_new)
    }
}
