//! Statuses, powers and systems in every form.

use fathomline_evidence::form::Form;
use fathomline_evidence::form::terminal::{self, Length};
use fathomline_evidence::*;

use crate::forms::parsed;
use crate::samples;

fn page(report: Report) -> String {
    Form::Html.render(&[report])
}

/// The forms that people read from top to bottom.
fn for_people(report: Report) -> [String; 3] {
    [terminal::report(&report, Length::Short), Form::Markdown.render(std::slice::from_ref(&report)), page(report)]
}

fn every_form(report: Report) -> Vec<String> {
    let text = terminal::report(&report, Length::Short);
    Form::ALL.iter().map(|form| form.render(std::slice::from_ref(&report))).chain([text]).collect()
}

fn property(entrypoint: &str, status: Status, remark: Option<&str>) -> Property {
    let says = format!("sentence of {entrypoint}");
    Property { kind: "theft".into(), entrypoint: entrypoint.into(), says, status, remark: remark.map(String::from) }
}

#[test]
fn every_form_has_the_powers_assumptions_invariants_and_links() {
    let power = Power { says: "two coins a call".into(), question: Some("is it meant".into()), ..Power::default() };
    let link = Link { from: "Minter".into(), to: "Token".into(), says: "begets".into(), inferred: true };
    let report = Report {
        powers: vec![power],
        assumptions: vec!["hashes never collide".into()],
        invariants: vec!["spent is small".into()],
        system: Some(System { links: vec![link], ..System::default() }),
        ..Report::default()
    };
    for drawn in every_form(report) {
        for text in ["two coins a call", "is it meant", "hashes never collide", "spent is small", "begets"] {
            assert!(drawn.contains(text), "no {text} in {drawn}");
        }
    }
}

#[test]
fn powers_come_first_and_each_partys_stand_together() {
    let power = |(party, says): (&str, &str)| Power { party: party.into(), says: says.into(), ..Power::default() };
    let powers = [("agent", "row one"), ("owner", "row three"), ("agent", "row two")].map(power).into();
    let findings = vec![Finding { details: vec!["a detail".into()], ..Finding::default() }];
    for drawn in for_people(Report { powers, findings, ..Report::default() }) {
        assert!(["row one", "row two", "row three", "a detail"].map(|text| drawn.find(text).unwrap()).is_sorted());
    }
}

#[test]
fn a_power_links_to_its_example_if_it_has_one() {
    let shown = Power { example: samples::finding("the example").transactions, ..Power::default() };
    let page = page(Report { powers: vec![Power::default(), shown], ..Report::default() });
    assert_eq!(page.matches("href=\"#power-").count(), 1);
    assert!(page.contains("href=\"#power-1-2\""));
    assert!(page.find("id=\"power-1-2\"").unwrap() < page.find("the example").unwrap());
}

#[test]
fn only_open_properties_are_listed_and_bounds_are_stated() {
    let properties = vec![
        property("safe", Status::Proved, None),
        property("limited", Status::Bounded, Some("up to three inputs")),
        property("unknown", Status::Undecided, None),
        property("broken", Status::Violated, None),
    ];
    for drawn in for_people(Report { properties, ..Report::default() }) {
        let listed =
            ["safe", "limited", "unknown", "broken"].map(|name| drawn.contains(&format!("sentence of {name}")));
        assert_eq!(listed, [false, false, true, true]);
        assert!(drawn.contains("up to three inputs") && drawn.contains("theft in limited"));
    }
}

#[test]
fn an_undecided_question_makes_the_run_incomplete_and_every_form_says_why() {
    let why = Some("the solver gave up");
    let claim = Claim { status: Some(Status::Undecided), remark: why.map(String::from), ..Claim::default() };
    let with_claim = Report { claims: vec![claim], ..Report::default() };
    let with_property = Report { properties: vec![property("spend", Status::Undecided, why)], ..Report::default() };
    for report in [with_claim, with_property] {
        let json = parsed(Form::Json, report.clone());
        assert_eq!(json["outcome"], "incomplete");
        assert!(json["incomplete"][0].as_str().unwrap().ends_with("is undecided: the solver gave up"));
        assert!(every_form(report).iter().all(|drawn| drawn.contains("is undecided: the solver gave up")));
    }
}

#[test]
fn questions_that_are_undecided_for_one_reason_share_a_sentence() {
    let properties = ["a", "b", "c"].map(|name| property(name, Status::Undecided, Some("time ran out"))).into();
    let undone = Report { properties, ..Report::default() }.undone();
    assert_eq!(undone, ["The property theft in a and 2 more are undecided: time ran out"]);
}

#[test]
fn a_violation_is_clean_only_if_its_finding_is_accepted() {
    let mut report = Report { properties: vec![property("spend", Status::Violated, None)], ..Report::default() };
    assert_eq!(report.outcome(), Outcome::Incomplete);
    report.findings.push(Finding { kind: "theft".into(), accepted: Some("meant".into()), ..Finding::default() });
    assert_eq!(report.outcome(), Outcome::Clean);
    let junit = Form::Junit.render(&[report]);
    assert!(!junit.contains("<failure") && !junit.contains("<error"));
}

#[test]
fn a_redundant_check_is_not_called_uncovered() {
    let report = Report { checks: vec![Check { redundant: true, ..Check::default() }], ..Report::default() };
    for drawn in every_form(report) {
        assert!(drawn.contains("redundant") && !drawn.contains("No executed case") && !drawn.contains("<skipped"));
    }
}

#[test]
fn a_grade_stands_in_the_margin_of_its_own_file() {
    let sources = ["a.sil", "b.sil"].map(|file| Source { file: file.into(), text: "one\ntwo".into() }).into();
    let check = Check { file: Some("b.sil".into()), line: Some(2), grade: Grade::Flip, ..Check::default() };
    let subject = Subject { sources, ..Subject::default() };
    let page = page(Report { subject, checks: vec![check], ..Report::default() });
    let graded: Vec<&str> = page.lines().filter(|line| line.contains("id=\"line-") && line.contains("flip")).collect();
    assert!(matches!(graded[..], [only] if only.contains("id=\"line-2-2\"")), "{graded:?}");
    assert!(page.contains("href=\"#line-2-2\""));
}

#[test]
fn a_long_history_shows_its_ends_and_folds_every_other_transaction() {
    for (count, drawn) in [(6, 6), (24, 24), (700, 4)] {
        let step = |number| Drawing { caption: format!("step-{number}."), ..Drawing::default() };
        let finding = Finding { transactions: (1..=count).map(step).collect(), ..Finding::default() };
        let page = page(Report { findings: vec![finding], ..Report::default() });
        assert_eq!(page.matches("<figure class=\"transaction\">").count(), drawn);
        let fold = page.split_once("<details class=\"middle\">").unwrap().1.split_once("</details>").unwrap().0;
        for number in 1..=count {
            let caption = format!("step-{number}.");
            assert_eq!((page.contains(&caption), fold.contains(&caption)), (true, (3..count - 1).contains(&number)));
        }
    }
}
