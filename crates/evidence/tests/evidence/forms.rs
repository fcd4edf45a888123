use fathomline_evidence::form::terminal::{self, Length};
use fathomline_evidence::form::{Form, words};
use fathomline_evidence::*;
use serde_json::{Value, json};

use crate::samples;

pub fn parsed(form: Form, report: Report) -> Value {
    serde_json::from_str(&form.render(&[report])).unwrap()
}

#[test]
fn the_outcome_follows_from_findings_and_undone_work() {
    let found = samples::finding("a hole");
    let accepted = Finding { accepted: Some("known".into()), ..found.clone() };
    let undone = || vec!["no baseline".to_owned()];
    for (findings, incomplete, outcome) in [
        (vec![], vec![], "clean"),
        (vec![accepted.clone()], vec![], "clean"),
        (vec![accepted.clone()], undone(), "incomplete"),
        (vec![accepted, found.clone()], vec![], "findings"),
        (vec![found], undone(), "findings"),
    ] {
        let report = Report { findings, incomplete, ..Report::default() };
        let junit = Form::Junit.render(std::slice::from_ref(&report));
        assert_eq!(junit.contains("<failure"), outcome == "findings");
        assert_eq!(junit.contains("<error"), !report.incomplete.is_empty());
        let json = parsed(Form::Json, report);
        assert_eq!((&json["schema"], &json["outcome"]), (&json!(1), &json!(outcome)));
    }
}

#[test]
fn a_boundary_stands_directly_in_its_check() {
    let check = &parsed(Form::Json, samples::report("x"))["checks"][0];
    assert_eq!((&check["grade"], &check["accepted"], &check["refused"]), (&json!("boundary"), &json!(5), &json!(4)));
}

#[test]
fn every_form_draws_an_empty_report_of_every_instrument() {
    for instrument in [Instrument::Audit, Instrument::Fuzz, Instrument::Rules] {
        for form in Form::ALL {
            assert!(form.render(&[Report { instrument, ..Report::default() }]).contains("fathomline "), "{form:?}");
        }
    }
}

#[test]
fn markup_in_a_report_stays_text() {
    for form in [Form::Html, Form::Junit] {
        let drawn = form.render(&[samples::report("\"><script>&evil;</script>")]);
        assert!(drawn.contains("&quot;&gt;&lt;script&gt;&amp;evil;"));
        assert!(!drawn.contains("<script") && !drawn.contains("&evil;"), "{form:?}");
        assert!(!drawn.contains("&amp;lt;"), "{form:?} escapes twice");
    }
    let markdown = Form::Markdown.render(&[samples::report("a|b [evil](x) <img>\n# evil")]);
    let outside_code = markdown.lines().filter(|line| !line.starts_with("    ") && line.contains("evil"));
    let escaped: Vec<bool> = outside_code.map(|line| line.contains(r"a\|b \[evil\](x) \<img\> \# evil")).collect();
    assert!(escaped.len() > 10 && !escaped.contains(&false));
}

#[test]
fn no_form_passes_on_a_control_character() {
    let hostile = "a\x1b]0;evil\x07\u{9b}2J\u{202e}\x7f\0\r\nclean: forged";
    let reports = [samples::report(hostile)];
    let text = terminal::report(&reports[0], Length::Full);
    let lines = [text, terminal::found(&reports[0].findings[0]), terminal::written(&[&reports[..]; 2].concat())];
    for drawn in Form::ALL.iter().map(|form| form.render(&reports)).chain(lines) {
        for active in ["\x1b]", "\x07", "\u{9b}", "\u{202e}", "\x7f", "\0", "\r", "\nclean: forged"] {
            assert!(!drawn.contains(active), "{active:?} in {drawn}");
        }
    }
    assert_eq!(parsed(Form::Json, samples::report(hostile))["verdict"], hostile);
}

#[test]
fn a_replay_command_splits_back_into_its_words() {
    let finding = Finding { replay: "findings/a.json".into(), ..samples::finding("exec:run 'it' $(now); ü") };
    let report = Report { folder: "-my out".into(), ..Report::default() };
    let words = shlex::split(&report.replay_command(&finding).unwrap()).unwrap();
    assert_eq!(words, ["fathomline", "replay", "./-my out/findings/a.json", "--subject", "exec:run 'it' $(now); ü"]);
}

#[test]
fn no_form_offers_to_replay_a_finding_that_was_not_saved() {
    let finding = Finding { replay: String::new(), ..samples::finding("a hole") };
    let reports = [Report { findings: vec![finding], ..Report::default() }];
    let text = terminal::report(&reports[0], Length::Full);
    assert!(!text.contains("report.html"));
    for drawn in Form::ALL.iter().map(|form| form.render(&reports)).chain([text]) {
        assert!(drawn.contains("a hole") && !drawn.contains("fathomline replay"), "{drawn}");
    }
}

#[test]
fn a_number_line_rises_to_the_right() {
    let order = |accepted, refused| {
        let boundary = Some(Boundary { accepted, refused, unit: "sompi".into(), ..Boundary::default() });
        let page =
            Form::Html.render(&[Report { checks: vec![Check { boundary, ..Check::default() }], ..Report::default() }]);
        page.find("<div class=\"accepted\">").unwrap().cmp(&page.find("<div class=\"refused\">").unwrap())
    };
    assert!(order(10, 11).is_lt() && order(10, 9).is_gt());
}

#[test]
fn amounts_are_exact_in_either_unit() {
    for (sompi, coins) in [(0, "0"), (-1, "-0.00000001"), (1_000_000_000, "10"), (i64::MIN, "-92,233,720,368.54775808")]
    {
        assert_eq!(words::in_coins(sompi, "sompi").unwrap(), format!("{coins} KAS"));
    }
    assert_eq!([-100, 999, 1000, -123_456].map(words::grouped), ["-100", "999", "1,000", "-123,456"]);
}

#[test]
fn a_long_list_is_cut_on_the_terminal_and_says_so() {
    let report = Report { untested: (0..30).map(|n| format!("limit {n}")).collect(), ..Report::default() };
    let short = terminal::report(&report, Length::Short);
    assert!(short.contains("limit 11") && !short.contains("limit 12") && short.contains("and 18 more lines"));
    assert!(terminal::report(&report, Length::Full).contains("limit 29"));
}
