//! What GitHub's code scanning asks of a log.

use fathomline_evidence::form::Form;
use fathomline_evidence::*;
use serde_json::{Value, json};

use crate::forms::parsed;
use crate::samples;

fn run(report: Report) -> Value {
    parsed(Form::Sarif, report)["runs"][0].take()
}

/// A report with a finding on each line of the text.
fn on_every_line(file: &str, text: &str) -> Report {
    let finding = |(text, line): (&str, _)| Finding {
        place: Some(Place { file: file.into(), line, text: text.into() }),
        ..samples::finding("a hole")
    };
    Report {
        subject: Subject { sources: vec![Source { file: file.into(), text: text.into() }], ..Subject::default() },
        findings: text.lines().zip(1..).map(finding).collect(),
        ..Report::default()
    }
}

fn line_hashes(text: &str) -> Vec<Value> {
    let results = run(on_every_line("a.sil", text))["results"].take();
    results.as_array().unwrap().iter().map(|it| it["partialFingerprints"]["primaryLocationLineHash"].clone()).collect()
}

#[test]
fn a_finding_covers_its_line() {
    let results = &run(on_every_line("./my dir/é.sil", "one\n  two 𝄞 \n"))["results"];
    let region = json!({ "startLine": 2, "startColumn": 3, "endLine": 2, "endColumn": 9 });
    let location = json!({ "artifactLocation": { "uri": "my%20dir/%C3%A9.sil" }, "region": region });
    assert_eq!(results[1]["locations"][0]["physicalLocation"], location);
}

#[test]
fn a_line_has_the_hash_that_githubs_upload_action_gives_it() {
    assert_eq!(
        line_hashes(" a\nb\n  \t\tc\n d"),
        ["271789c17abda88f:1", "54703d4cd895b18:1", "180aee12dab6264:1", "a23a3dc5e078b07b:1"]
    );
}

#[test]
fn a_lines_hash_survives_lines_above_it_and_tells_equal_lines_apart() {
    let body = "require(amount > 0);\n".repeat(20);
    let (hashes, moved) = (line_hashes(&body), line_hashes(&format!("// New.\r\n{}", body.replace('\n', " \r\n"))));
    assert_eq!(hashes, moved[1..]);
    assert_eq!(hashes[1], hashes[0].as_str().unwrap().replace(":1", ":2"));
}

#[test]
fn an_accepted_finding_opens_no_alert() {
    let accepted = Finding { accepted: Some("it is meant".into()), ..samples::finding("a hole") };
    let run = run(Report { findings: vec![accepted], ..Report::default() });
    assert_eq!(run["results"], json!([]));
    assert!(run["invocations"][0]["toolExecutionNotifications"][0].to_string().contains("it is meant"));
}

#[test]
fn an_incomplete_system_is_one_alert_on_its_first_file_and_fails_no_upload() {
    let mut report = Report { incomplete: vec!["one".into(), "two".into()], ..on_every_line("app/a.sil", "") };
    report.subject.name = "app".into();
    let run = run(report);
    assert_eq!(run["invocations"][0]["executionSuccessful"], true);
    let [alert] = &run["results"].as_array().unwrap()[..] else { panic!("{run}") };
    assert_eq!((&alert["ruleId"], &alert["level"]), (&json!("incomplete"), &json!("warning")));
    assert_eq!(alert["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "app/a.sil");
}

#[test]
fn a_rule_has_the_severity_of_its_worst_finding() {
    let score = |severities: &[&str]| {
        let finding = |it: &&str| Finding { severity: Some(it.to_string()), ..samples::finding("a hole") };
        let run = run(Report { findings: severities.iter().map(finding).collect(), ..Report::default() });
        run["tool"]["driver"]["rules"][0]["properties"]["security-severity"].as_str().unwrap().parse::<f64>().unwrap()
    };
    assert!(score(&["medium", "critical"]) > 9.0 && score(&["split"]) > 9.0);
    assert!((7.0..9.0).contains(&score(&["high"])));
    assert!((4.0..7.0).contains(&score(&["medium"])) && (4.0..7.0).contains(&score(&["historic", "interface"])));
    assert!((0.1..4.0).contains(&score(&["interface"])));
}

#[test]
fn no_required_property_is_missing_or_empty() {
    let filled =
        |value: &Value, pointer| value.pointer(pointer).and_then(Value::as_str).is_some_and(|it| !it.is_empty());
    for instrument in [Instrument::Audit, Instrument::Fuzz, Instrument::Rules] {
        let mut report = Report { instrument, ..samples::report("text") };
        report.notes[0].place = None;
        let run = run(report);
        let (rules, results) = (run["tool"]["driver"]["rules"].as_array().unwrap(), run["results"].as_array().unwrap());
        assert_eq!((rules.len(), results.len()), (6, 7));
        for rule in rules {
            let required = ["/id", "/shortDescription/text", "/fullDescription/text", "/help/text"];
            assert!(required.iter().all(|pointer| filled(rule, pointer)), "{rule}");
        }
        for result in results {
            let file = "/locations/0/physicalLocation/artifactLocation/uri";
            let required = ["/message/text", "/partialFingerprints/primaryLocationLineHash", file];
            assert!(required.iter().all(|pointer| filled(result, pointer)), "{result}");
            assert_eq!(rules[result["ruleIndex"].as_u64().unwrap() as usize]["id"], result["ruleId"]);
        }
    }
}
