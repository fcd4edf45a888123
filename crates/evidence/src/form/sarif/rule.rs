//! The description, help and severity that code scanning shows beside each kind of alert.

use serde_json::{Value, json};

use super::alert::{Alert, Cause};
use super::message;
use crate::form::severity::Severity;
use crate::{Instrument, Report};

/// The rule of these alerts, which all have the same one.
pub fn describe(alerts: &[&Alert], reports: &[Report]) -> Value {
    let alert = alerts[0];
    let is_audit = reports.iter().any(|report| report.instrument == Instrument::Audit);
    let (meaning, advice) = explain(alert.cause, is_audit);
    let oracle = reports.iter().flat_map(|report| &report.oracles).find(|oracle| oracle.kind == alert.rule);
    let looks_for = oracle.map(|oracle| oracle.looks_for.as_str()).filter(|text| !text.is_empty());
    let description: Vec<&str> = looks_for.into_iter().chain([meaning]).collect();

    // Code scanning takes a severity from the rule alone, so a rule has that of its worst finding.
    let scores = alerts.iter().filter_map(|alert| match alert.cause {
        Cause::Finding(finding) => Some(Severity::of(finding).score),
        _ => None,
    });
    let properties = match (scores.reduce(f64::max), alert.cause) {
        (Some(score), _) => {
            json!({ "tags": ["security"], "precision": "very-high", "security-severity": format!("{score:.1}") })
        }
        (None, Cause::Incomplete) => json!({ "precision": "very-high", "problem.severity": "warning" }),
        (None, _) => json!({ "precision": "high", "problem.severity": "recommendation" }),
    };
    json!({
        "id": alert.rule,
        "name": alert.rule,
        "shortDescription": message([alert.rule]),
        "fullDescription": message(&description),
        "help": message(description.iter().chain([&advice])),
        "defaultConfiguration": { "level": alert.level() },
        "properties": properties,
    })
}

/// What an alert means, and what to do about it.
fn explain(cause: Cause, is_audit: bool) -> (&'static str, &'static str) {
    match cause {
        Cause::Finding(_) if is_audit => (
            "Signed transactions show this fault on Kaspa's own script engine.",
            "Run the replay command in the message to see them. After mending the contract, add --contract FILE to \
             learn which require now stops them. If the behaviour is meant, accept the finding in the configuration.",
        ),
        Cause::Finding(_) => (
            "An executed case shows that the implementation departs from its reference.",
            "Run the replay command in the message to see both answers. It exits 0 once the implementation is mended.",
        ),
        Cause::Incomplete => (
            "The run left work undone, so the lack of other alerts here does not show that there is no fault.",
            "The message gives each reason. Remove the obstacle, or allow more time with --time, and run again.",
        ),
        Cause::Question => (
            "The contract gives a party a power that only its author can judge.",
            "If the power is meant, dismiss this alert. If not, add the check that limits it, and a claim that says so.",
        ),
        Cause::Note => (
            "Something worth knowing, which is no fault and does not fail the run.",
            "Read the message, and dismiss the alert if this is what you meant.",
        ),
        Cause::Uncovered => (
            "No executed case shows that this check refuses anything.",
            "See whether the check can be reached and can fail. The message says what stood in the way, where known.",
        ),
        Cause::Redundant => (
            "It is proved that other checks refuse every call that this one refuses.",
            "See whether it was meant to say more. Two checks can make each other redundant, so remove one at a time.",
        ),
    }
}
