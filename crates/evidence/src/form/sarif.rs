//! SARIF 2.1.0, for code scanning: one run that holds the findings, notes and uncovered checks of all reports.

use std::path::Path;

use indexmap::IndexSet;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::words::inert;
use super::{GENERATOR, pretty_json};
use crate::{Grade, Instrument, Place, Report};

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const ESCAPED_IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// A struct, so that the generator's name keeps its place at the head of the file.
#[derive(Serialize)]
struct Log {
    #[serde(rename = "$schema")]
    schema: &'static str,
    version: &'static str,
    properties: Value,
    runs: [Value; 1],
}

/// One result, before it is spelt as SARIF.
struct Alert<'a> {
    rule: &'a str,
    level: &'static str,
    group: &'a str,
    sentences: Vec<String>,
    place: Option<Place>,
    accepted: Option<&'a str>,
}

pub fn render(reports: &[Report]) -> String {
    let mut rules = IndexSet::new();
    let results: Vec<Value> = reports.iter().flat_map(alerts).map(|alert| alert.result(&mut rules)).collect();
    let describe = |kind: &&str| {
        let oracle = reports.iter().flat_map(|report| &report.oracles).find(|oracle| oracle.kind == *kind);
        let full = oracle.map_or(*kind, |oracle| &oracle.looks_for);
        json!({ "id": kind, "shortDescription": message([kind]), "fullDescription": message([full]) })
    };
    let rules: Vec<Value> = rules.iter().map(describe).collect();
    let run = json!({
        "tool": { "driver": { "name": "Fathomline", "semanticVersion": env!("CARGO_PKG_VERSION"), "rules": rules } },
        "invocations": [invocation(reports)],
        "results": results,
    });
    pretty_json(&Log { schema: SCHEMA, version: "2.1.0", properties: json!({ "generator": GENERATOR }), runs: [run] })
}

fn invocation(reports: &[Report]) -> Value {
    let mut undone = vec![];
    for report in reports {
        let notification =
            |reason| json!({ "level": "error", "message": message([format!("{}: {reason}", report.subject.name)]) });
        undone.extend(report.incomplete.iter().map(notification));
    }
    json!({
        "commandLine": reports.first().map_or("", |report| &report.command),
        "executionSuccessful": undone.is_empty(),
        "toolExecutionNotifications": undone,
    })
}

fn alerts(report: &Report) -> Vec<Alert<'_>> {
    // Code scanning drops a result that has no file, so one about a whole contract points at its first line.
    let in_contract = |line: Option<usize>, text: &str| {
        let place = Place { file: report.subject.name.clone(), line: line.unwrap_or(1), text: text.into() };
        (report.instrument == Instrument::Audit).then_some(place)
    };
    let note = |rule, group, sentences, place| Alert { rule, level: "note", group, sentences, place, accepted: None };
    let mut alerts = vec![];
    for finding in &report.findings {
        let replay = format!("Replay: {}", report.replay_command(finding));
        let saved = Place { file: report.folder.join(&finding.replay).display().to_string(), ..Place::default() };
        alerts.push(Alert {
            rule: &finding.kind,
            level: "error",
            group: &finding.group,
            sentences: [&finding.title].into_iter().chain(&finding.details).chain([&replay]).cloned().collect(),
            place: finding.place.clone().or(in_contract(None, "")).or(Some(saved)),
            accepted: finding.accepted.as_deref(),
        });
    }
    for it in &report.notes {
        alerts.push(note(&it.kind, "", vec![it.title.clone()], it.place.clone().or(in_contract(None, ""))));
    }
    for check in report.checks.iter().filter(|check| check.grade == Grade::Uncovered) {
        let sentence = format!("No executed case shows that {} refuses anything: {}", check.id, check.says);
        let sentences = [sentence].into_iter().chain(check.remark.clone()).collect();
        alerts.push(note("uncovered", &check.group, sentences, in_contract(check.line, &check.says)));
    }
    alerts
}

impl<'a> Alert<'a> {
    fn result(self, rules: &mut IndexSet<&'a str>) -> Value {
        let mut result = json!({
            "ruleId": self.rule,
            "ruleIndex": rules.insert_full(self.rule).0,
            "level": self.level,
            "message": message(&self.sentences),
            "locations": self.place.iter().map(location).collect::<Vec<_>>(),
            "partialFingerprints": { "fathomline/v1": self.fingerprint() },
        });
        if let Some(reason) = self.accepted {
            result["suppressions"] = json!([{ "kind": "external", "status": "accepted", "justification": reason }]);
        }
        result
    }

    /// Holds no line number, so that an alert stays the same alert when the lines above it change.
    fn fingerprint(&self) -> String {
        let place = self.place.as_ref().filter(|place| !place.text.is_empty());
        let what = place.map_or(self.sentences[0].as_str(), |place| place.text.trim());
        hex::encode(&Sha256::digest([self.rule, self.group, what].join("\0"))[..16])
    }
}

fn location(place: &Place) -> Value {
    let scheme = if Path::new(&place.file).is_absolute() { "file://" } else { "" };
    let uri = format!("{scheme}{}", utf8_percent_encode(place.file.trim_start_matches("./"), ESCAPED_IN_A_PATH));
    json!({ "physicalLocation": { "artifactLocation": { "uri": uri }, "region": { "startLine": place.line.max(1) } } })
}

/// In a SARIF message, braces make placeholders and `[text](target)` makes a link.
fn message<S: AsRef<str>>(sentences: impl IntoIterator<Item = S>) -> Value {
    let lines: Vec<String> = sentences.into_iter().map(|sentence| inert(sentence.as_ref())).collect();
    json!({ "text": lines.join("\n").replace('{', "{{").replace('}', "}}").replace("](", "] (") })
}
