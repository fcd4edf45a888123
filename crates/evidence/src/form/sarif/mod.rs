//! SARIF 2.1.0, as GitHub's code scanning reads it: one run that holds the alerts of all reports.

mod alert;
mod location;
mod rule;

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value, json};

use self::alert::Alert;
use self::location::Files;
use super::words::inert;
use super::{GENERATOR, pretty_json};
use crate::{Power, Report, StatusTally};

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

/// A struct, so that the generator's name keeps its place at the head of the file.
#[derive(Serialize)]
struct Log {
    #[serde(rename = "$schema")]
    schema: &'static str,
    version: &'static str,
    properties: Value,
    runs: [Value; 1],
}

pub fn render(reports: &[Report]) -> String {
    let files = Files::new(reports);
    let alerts: Vec<Alert> = reports.iter().flat_map(alert::all).collect();
    let mut by_rule: IndexMap<&str, Vec<&Alert>> = IndexMap::new();
    for alert in &alerts {
        by_rule.entry(alert.rule).or_default().push(alert);
    }
    let result = |alert: &Alert| {
        let own = alert.fingerprint();
        let line_hash = files.line_hash(&alert.place).unwrap_or_else(|| format!("{}:1", &own[..16]));
        json!({
            "ruleId": alert.rule,
            "ruleIndex": by_rule.get_index_of(alert.rule),
            "level": alert.level(),
            "message": message(&alert.sentences),
            "locations": [files.location(&alert.place)],
            "partialFingerprints": { "primaryLocationLineHash": line_hash, "fathomline/v1": own },
        })
    };
    let rules: Vec<Value> = by_rule.values().map(|alerts| rule::describe(alerts, reports)).collect();
    let run = json!({
        "tool": { "driver": { "name": "Fathomline", "semanticVersion": env!("CARGO_PKG_VERSION"), "rules": rules } },
        "invocations": [invocation(reports)],
        "results": alerts.iter().map(result).collect::<Vec<_>>(),
        "properties": { "subjects": reports.iter().map(subject).collect::<Vec<_>>() },
    });
    pretty_json(&Log { schema: SCHEMA, version: "2.1.0", properties: json!({ "generator": GENERATOR }), runs: [run] })
}

fn invocation(reports: &[Report]) -> Value {
    let notification = |level, report: &Report, text: &str| json!({ "level": level, "message": message([format!("{}: {text}", report.subject.name)]) });
    let mut notifications = vec![];
    for report in reports {
        // Code scanning ignores suppressions, so an accepted finding would open as an alert if it were a result.
        for finding in &report.findings {
            if let Some(reason) = &finding.accepted {
                let text = format!("{}: {} (accepted: {reason})", finding.kind, finding.title);
                notifications.push(notification("note", report, &text));
            }
        }
        notifications.extend(report.undone().iter().map(|reason| notification("warning", report, reason)));
    }
    json!({
        "commandLine": reports.first().map_or("", |report| &report.command),
        // False would fail the upload of every contract. Work left undone is an alert on its own contract.
        "executionSuccessful": true,
        "toolExecutionNotifications": notifications,
    })
}

/// The evidence that is no alert.
fn subject(report: &Report) -> Value {
    let power =
        |it: &Power| json!({ "party": it.party, "entrypoint": it.entrypoint, "says": it.says, "status": it.status });
    json!({
        "name": report.subject.name,
        "outcome": report.outcome(),
        "verdict": report.verdict,
        "statuses": report.statuses().collect::<StatusTally>(),
        "powers": report.powers.iter().map(power).collect::<Vec<_>>(),
        "assumptions": report.assumptions,
        "invariants": report.invariants,
        "system": report.system,
    })
}

/// In a SARIF message, braces make placeholders and `[text](target)` makes a link.
fn message<S: AsRef<str>>(sentences: impl IntoIterator<Item = S>) -> Value {
    let lines: Vec<String> = sentences.into_iter().map(|sentence| inert(sentence.as_ref())).collect();
    json!({ "text": lines.join("\n").replace('{', "{{").replace('}', "}}").replace("](", "] (") })
}
