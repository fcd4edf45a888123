//! The faults that a run has seen, sorted by cause. All jobs share it.

use std::collections::HashMap;

use fathomline_consensus::Rule;

use crate::cause::Cause;
use crate::features::Tier;
use crate::finding::Entry;
use crate::known::Known;
use crate::reasons::{self, Reasons};
use crate::severity::Severity;

/// So many further cases of a fault are tried for a higher severity, and then one in so many.
const FIRST_RETRIES: usize = 12;
/// So many different cases with the same top features show what else their fault does not need.
const CASES_TO_GENERALIZE: usize = 3;

pub struct Bucket {
    pub entry: Entry,
    /// It changes whenever the entry does.
    pub revision: usize,
    /// An unshrunk case, which stands until its shrunk form is there.
    is_provisional: bool,
}

#[derive(Default)]
pub struct Buckets {
    buckets: Vec<Bucket>,
    pub known: Vec<Known>,
    revisions: usize,
    /// By class and top features.
    retries: HashMap<String, usize>,
    reasons: Reasons,
}

impl Buckets {
    /// Each cause on record, with its severity.
    fn causes(&self) -> impl Iterator<Item = (&Cause, Option<Severity>)> {
        let known =
            self.known.iter().flat_map(|known| known.causes.iter().map(|cause| (cause, Some(known.severity()))));
        known.chain(self.settled().map(|entry| (&entry.cause, entry.severity)))
    }

    fn settled(&self) -> impl Iterator<Item = &Entry> {
        self.buckets.iter().filter(|bucket| !bucket.is_provisional).map(|bucket| &bucket.entry)
    }

    /// The highest severity among the causes on record that stand in this relation to `cause`.
    fn severity_by(&self, cause: &Cause, relation: fn(&Cause, &Cause) -> bool) -> Option<Severity> {
        let cause = self.sharpened(cause.clone());
        let related = self.causes().filter(|(recorded, _)| relation(recorded, &cause));
        related.map(|(_, severity)| severity.unwrap_or(Severity::Interface)).max()
    }

    /// For a case that was not shrunk.
    pub fn clearly_explained(&self, cause: &Cause) -> Option<Severity> {
        self.severity_by(cause, Cause::clearly_explains)
    }

    pub fn is_presumably_explained(&self, cause: &Cause) -> bool {
        self.severity_by(cause, |recorded, cause| recorded.is_narrow() && recorded.may_explain(cause)).is_some()
    }

    /// For a shrunk case.
    pub fn explained(&self, cause: &Cause) -> Option<Severity> {
        self.severity_by(cause, Cause::explains)
    }

    pub fn has_class(&self, cause: &Cause) -> bool {
        self.causes()
            .map(|(cause, _)| cause)
            .chain(self.buckets.iter().map(|it| &it.entry.cause))
            .any(|it| it.class == cause.class)
    }

    /// Says whether one more case of this cause may be tried for a split.
    pub fn retry(&mut self, cause: &Cause) -> bool {
        let tries = self.retries.entry(format!("{} {:?}", cause.class, cause.needs.at_least(Tier::Quirk))).or_default();
        *tries += 1;
        *tries <= FIRST_RETRIES || tries.is_multiple_of(FIRST_RETRIES)
    }

    /// Whether a finding of at least this severity, or one that may turn out so, is on record.
    pub fn has_finding(&self, least: Severity) -> bool {
        self.settled().any(|entry| entry.severity.is_none_or(|severity| severity >= least))
    }

    /// Learns from a refusal. `rule` is the model's, if it refuses too. Says whether a finding has changed.
    pub fn note_reason(&mut self, reason: &str, rule: Option<Rule>) -> bool {
        let reason = reasons::feature(reason);
        if !self.reasons.note(&reason, rule) {
            return false;
        }
        let known = self.known.iter_mut().flat_map(|known| &mut known.causes);
        known.for_each(|cause| cause.needs.retain(|name, _| name != reason));
        let before = self.revisions;
        for bucket in self.buckets.iter_mut().filter(|bucket| bucket.entry.cause.needs.has(&reason)) {
            bucket.entry.cause.needs.retain(|name, _| name != reason);
            self.revisions += 1;
            bucket.revision = self.revisions;
        }
        self.revisions > before
    }

    /// Without a reason that tells nothing.
    fn sharpened(&self, mut cause: Cause) -> Cause {
        cause.needs.retain(|name, tier| tier < Tier::Location || !self.reasons.is_vague(name));
        cause
    }

    fn push(&mut self, entry: Entry, is_provisional: bool) -> usize {
        self.revisions += 1;
        self.buckets.push(Bucket { entry, revision: self.revisions, is_provisional });
        self.revisions
    }

    /// Gives a ticket with which to withdraw it.
    pub fn add_provisional(&mut self, mut entry: Entry) -> usize {
        entry.cause.needs.retain(|_, tier| tier < Tier::Location);
        self.push(entry, true)
    }

    pub fn withdraw(&mut self, ticket: usize) {
        self.buckets.retain(|bucket| bucket.revision != ticket);
    }

    /// Says whether the entry told anything new.
    pub fn add(&mut self, mut entry: Entry) -> bool {
        if self.explained(&entry.cause).is_some_and(|severity| entry.severity.is_none_or(|own| own <= severity)) {
            return false;
        }
        entry.cause = self.sharpened(entry.cause);
        if entry.cause.reason().is_none() {
            entry.cause = entry.cause.essential();
        }
        let cause = entry.cause.clone();
        let is_alike = |bucket: &Bucket, tier| {
            let other = &bucket.entry.cause;
            let is_comparable =
                !bucket.is_provisional && other.class == cause.class && bucket.entry.severity == entry.severity;
            is_comparable && cause.is_specific() && other.needs.at_least(tier) == cause.needs.at_least(tier)
        };
        let with_same_top = self.buckets.iter().filter(|bucket| is_alike(bucket, cause.needs.highest())).count();
        let tier = if with_same_top + 1 >= CASES_TO_GENERALIZE { cause.needs.highest() } else { Tier::Operation };
        let is_superseded = |bucket: &mut Bucket| {
            let is_special_case = cause.explains(&bucket.entry.cause) && bucket.entry.severity <= entry.severity;
            !bucket.is_provisional && (is_special_case || is_alike(bucket, tier))
        };
        let superseded: Vec<Bucket> = self.buckets.extract_if(.., is_superseded).collect();
        for Bucket { entry: other, .. } in superseded {
            let mut cause = entry.cause.clone();
            cause.needs.retain(|name, _| other.cause.needs.has(name));
            if other.preference() <= entry.preference() {
                entry = other;
            }
            entry.cause = cause;
        }
        self.push(entry, false);
        true
    }

    /// The buckets of each finding, with the best example first. The most severe findings come first.
    pub fn groups(&self) -> Vec<Vec<&Bucket>> {
        let mut groups: Vec<Vec<&Bucket>> = Vec::new();
        for bucket in &self.buckets {
            let is_related = |other: &&Bucket| {
                !bucket.is_provisional && !other.is_provisional && other.entry.is_related_to(&bucket.entry)
            };
            let joined = groups.extract_if(.., |group| group.iter().any(is_related)).flatten();
            let mut group: Vec<&Bucket> = joined.chain([bucket]).collect();
            group.sort_by_key(|bucket| bucket.entry.preference());
            groups.push(group);
        }
        groups.sort_by_key(|group| group[0].entry.preference());
        groups
    }
}
