//! What in a report deserves an alert, and on which line.

use sha2::{Digest, Sha256};

use crate::form::Form;
use crate::form::severity::Severity;
use crate::{Check, Finding, Grade, Instrument, Place, Report};

/// One result, before it is spelt as SARIF.
pub struct Alert<'a> {
    pub rule: &'a str,
    pub cause: Cause<'a>,
    pub sentences: Vec<String>,
    pub place: Place,
    group: &'a str,
}

#[derive(Clone, Copy)]
pub enum Cause<'a> {
    Finding(&'a Finding),
    Incomplete,
    Question,
    Note,
    Uncovered,
    Redundant,
}

pub fn all(report: &Report) -> Vec<Alert<'_>> {
    let alert = |rule, cause, group, sentences, place: Option<Place>| Alert {
        rule,
        cause,
        group,
        sentences,
        place: place.unwrap_or_else(|| whole_subject(report)),
    };
    let mut alerts = vec![];
    for finding in report.findings.iter().filter(|finding| finding.accepted.is_none()) {
        let replay = report.replay_command(finding).map(|command| format!("Replay: {command}"));
        let sentences = [&finding.title].into_iter().chain(&finding.details).cloned();
        let sentences = sentences.chain(Severity::sentence(finding)).chain(replay).collect();
        let is_saved_case = report.instrument != Instrument::Audit && !finding.replay.is_empty();
        let place = finding.place.clone().or(is_saved_case.then(|| in_folder(report, &finding.replay)));
        alerts.push(alert(&finding.kind, Cause::Finding(finding), &finding.group, sentences, place));
    }
    let undone = report.undone();
    if !undone.is_empty() {
        let sentences = [format!("{} is incomplete.", report.heading())].into_iter().chain(undone).collect();
        alerts.push(alert("incomplete", Cause::Incomplete, "", sentences, None));
    }
    for power in &report.powers {
        if let Some(question) = &power.question {
            let group = power.entrypoint.as_deref().unwrap_or_default();
            let place = report.checks.iter().find(|check| check.group == group).and_then(|it| place_of(report, it));
            let sentences =
                vec![question.clone(), format!("{}: {} ({})", power.party, power.says, power.status.name())];
            alerts.push(alert("question", Cause::Question, group, sentences, place));
        }
    }
    for note in &report.notes {
        alerts.push(alert(&note.kind, Cause::Note, "", vec![note.title.clone()], note.place.clone()));
    }
    for check in &report.checks {
        let Check { id, says, .. } = check;
        let (cause, sentence) = match check.grade {
            _ if check.redundant => (Cause::Redundant, format!("It is proved that {id} never refuses a call alone")),
            Grade::Uncovered => (Cause::Uncovered, format!("No executed case shows that {id} refuses anything")),
            _ => continue,
        };
        let sentences = [format!("{sentence}: {says}")].into_iter().chain(check.remark.clone()).collect();
        alerts.push(alert(check.label(), cause, &check.group, sentences, place_of(report, check)));
    }
    alerts
}

fn place_of(report: &Report, check: &Check) -> Option<Place> {
    Some(Place { file: report.file_of(check).into(), line: check.line?, text: check.says.clone() })
}

/// Code scanning needs a file for every result.
fn whole_subject(report: &Report) -> Place {
    match report.instrument {
        Instrument::Audit => Place { file: report.first_file().into(), line: 1, text: String::new() },
        Instrument::Fuzz | Instrument::Rules => in_folder(report, Form::Json.file_name()),
    }
}

fn in_folder(report: &Report, file: &str) -> Place {
    Place { file: report.folder.join(file).display().to_string(), line: 1, text: String::new() }
}

impl Alert<'_> {
    pub fn level(&self) -> &'static str {
        match self.cause {
            Cause::Finding(_) => "error",
            Cause::Incomplete => "warning",
            Cause::Question | Cause::Note | Cause::Uncovered | Cause::Redundant => "note",
        }
    }

    /// Holds no line number, so that an alert stays the same alert when the lines above it change.
    pub fn fingerprint(&self) -> String {
        let what = if self.place.text.is_empty() { &self.sentences[0] } else { self.place.text.trim() };
        hex::encode(&Sha256::digest([self.rule, self.group, what].join("\0"))[..16])
    }
}
