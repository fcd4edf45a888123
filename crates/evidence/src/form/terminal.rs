//! The form for a terminal, which reads like a compiler's messages. It holds colour codes; strip them for a pipe.

use std::fmt::Display;

use anstyle::{AnsiColor, Style};

use super::Form;
use super::words::{counted, duration, grouped, inert};
use crate::{Campaign, Check, Finding, Grade, Instrument, Outcome, Place, Replayed, Report, Tally};

const BOLD: Style = Style::new().bold();
const FAINT: Style = Style::new().dimmed();
const GUTTER: Style = AnsiColor::Blue.on_default().bold();
const GOOD: Style = AnsiColor::Green.on_default().bold();
const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();
const BAD: Style = AnsiColor::Red.on_default().bold();
const ASIDE: Style = AnsiColor::Cyan.on_default().bold();

/// How much of each list is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Length {
    Short,
    Full,
}

pub fn report(report: &Report, length: Length) -> String {
    let mut screen = Screen { text: String::new(), longest_list: if length == Length::Full { usize::MAX } else { 12 } };
    screen.report(report);
    screen.text
}

/// A line for each of several reports.
pub fn overview(reports: &[Report]) -> String {
    let line = |report: &Report| {
        let outcome = report.outcome();
        format!(
            "{}  {}\n",
            paint(outcome_style(outcome), &format!("{:>10}", outcome.name())),
            inert(&report.subject.name)
        )
    };
    reports.iter().map(line).collect()
}

pub fn replayed(file: &str, finding: &Finding, replayed: &Replayed) -> String {
    let mut screen = Screen { text: String::new(), longest_list: usize::MAX };
    let (style, label) = if replayed.reproduces { (BAD, "reproduces") } else { (GOOD, "no longer reproduces") };
    screen.headline(style, label, &format!("{}: {}", finding.kind, finding.title));
    screen.gutter("  -->", file);
    replayed.details.iter().for_each(|detail| screen.gutter("   =", detail));
    screen.text
}

/// A message about a run that could not start or finish. It may span lines.
pub fn error(message: &str) -> String {
    let lines: Vec<String> = message.trim_end().lines().map(inert).collect();
    format!("{}: {}\n", paint(BAD, "error"), lines.join("\n"))
}

fn paint(style: Style, text: &str) -> String {
    format!("{style}{}{style:#}", inert(text))
}

fn outcome_style(outcome: Outcome) -> Style {
    match outcome {
        Outcome::Clean => GOOD,
        Outcome::Findings => BAD,
        Outcome::Incomplete => DOUBTFUL,
    }
}

fn grade_style(grade: Grade) -> Style {
    match grade {
        Grade::Boundary => AnsiColor::Green.on_default(),
        Grade::Flip => AnsiColor::Cyan.on_default(),
        Grade::Masked => AnsiColor::Magenta.on_default(),
        Grade::Uncovered => DOUBTFUL,
    }
}

struct Screen {
    text: String,
    longest_list: usize,
}

impl Screen {
    fn report(&mut self, report: &Report) {
        let engine = format!("on {}", report.subject.engine);
        self.line(format!("{} {}", paint(BOLD, &report.heading()), paint(FAINT, &engine)));
        self.gap();
        if let Some(campaign) = &report.campaign {
            self.campaign(campaign);
        }
        self.grades(report);
        self.checks(report);
        self.node(report);
        self.list(&report.notes, "note", |screen, note| {
            screen.headline(ASIDE, &format!("note[{}]", note.kind), &note.title);
            if let Some(place) = &note.place {
                screen.gutter("  -->", &format!("{}:{}", place.file, place.line));
            }
        });
        if !report.untested.is_empty() {
            self.line(paint(BOLD, "not tested:"));
            self.list(&report.untested, "line", |screen, limit| screen.gutter("  -", limit));
        }
        for finding in &report.findings {
            self.finding(report, finding);
        }
        self.list(&report.incomplete, "reason", |screen, reason| screen.headline(DOUBTFUL, "undone", reason));
        self.summary(report);
    }

    fn campaign(&mut self, campaign: &Campaign) {
        let rows = campaign.targets.iter().map(|tally| {
            let counts = [tally.executions, tally.parsed, tally.valid, tally.regression_cases, tally.corpus];
            (tally.target.as_str(), counts.map(grouped), String::new())
        });
        self.table("target", ["executions", "parsed", "valid", "regression", "corpus"], rows.collect());
    }

    fn grades(&mut self, report: &Report) {
        let counts = |tally: Tally| tally.by_grade().map(|(_, count)| grouped(count));
        let mut rows = vec![];
        for group in report.groups() {
            let blocked = report.entrypoints.iter().any(|entry| entry.name == group.name && !entry.baseline);
            rows.push((group.name, counts(group.tally), if blocked { "no baseline".into() } else { String::new() }));
        }
        if !report.claims.is_empty() {
            let violated = report.claims.iter().filter(|claim| claim.violated).count();
            let remark = if violated > 0 { format!("{violated} violated") } else { String::new() };
            rows.push(("(claims)", counts(report.claim_tally()), remark));
        }
        self.table(report.instrument.group_noun(), Grade::ALL.map(Grade::name), rows);
    }

    /// Every check if they are few, and otherwise those that lack evidence.
    fn checks(&mut self, report: &Report) {
        let all = report.checks.len() <= self.longest_list;
        let shown: Vec<&Check> = report.checks.iter().filter(|check| all || check.grade == Grade::Uncovered).collect();
        let width = shown.iter().take(self.longest_list).map(|check| check.id.chars().count()).max().unwrap_or(0);
        self.list(&shown, "uncovered check", |screen, check| {
            let grade = paint(grade_style(check.grade), &format!("{:9}", check.grade.name()));
            screen.line(format!("  {grade} {:width$}  {}", inert(&check.id), inert(&check.says)));
            if let Some(evidence) = check.evidence() {
                screen.line(format!("  {:9} {:width$}  {}", "", "", paint(FAINT, &evidence)));
            }
        });
    }

    fn node(&mut self, report: &Report) {
        for entry in &report.entrypoints {
            if let Some(node) = entry.node.as_ref().filter(|node| !node.relayed || !node.mined) {
                let fate = if node.mined { "mined but not relayed" } else { "neither mined nor relayed" };
                self.headline(ASIDE, "node", &format!("{} would be {fate}: {}", entry.name, node.obstacles.join("; ")));
            }
        }
        for shape in &report.shapes {
            self.headline(ASIDE, &format!("shape[{}]", shape.name), &shape.summary());
        }
        self.gap();
    }

    fn finding(&mut self, report: &Report, finding: &Finding) {
        match finding.accepted {
            Some(_) => self.headline(DOUBTFUL, &format!("{} (accepted)", finding.kind), &finding.title),
            None => self.line(format!("{}: {}", paint(BAD, &finding.kind), paint(BOLD, &finding.title))),
        }
        let group = match report.instrument {
            _ if finding.group.is_empty() => String::new(),
            Instrument::Audit => format!("entry {}", finding.group),
            instrument => format!("{} {}", instrument.group_noun(), finding.group),
        };
        match &finding.place {
            Some(Place { file, line, text }) => {
                self.gutter("  -->", format!("{file}:{line}  {group}").trim_end());
                text.lines().for_each(|line| self.gutter("   |", line.trim()));
            }
            None if !group.is_empty() => self.gutter("  -->", &group),
            None => {}
        }
        finding.details.iter().for_each(|detail| self.gutter("   =", detail));
        if let Some(reason) = &finding.accepted {
            self.gutter("   =", &format!("accepted: {reason}"));
        }
        self.gutter("   =", &format!("replay: {}", report.replay_command(finding)));
        self.gap();
    }

    fn summary(&mut self, report: &Report) {
        let outcome = report.outcome();
        self.headline(outcome_style(outcome), outcome.name(), &report.verdict);
        if let Some(self_check) = &report.self_check {
            let planted = counted(self_check.planted, "planted fault");
            self.gutter("   =", &format!("self-check: caught {} of {planted}", grouped(self_check.caught)));
        }
        let cases = counted(report.cases, "case");
        self.gutter("   =", &format!("{cases} in {}, seed {}", duration(report.seconds), report.seed));
        self.gutter("   =", &format!("report: {}", report.folder.join(Form::Html.file_name()).display()));
    }

    /// A name, right-aligned counts and a warning on each row.
    fn table<const N: usize>(&mut self, noun: &str, titles: [&str; N], rows: Vec<(&str, [String; N], String)>) {
        if rows.is_empty() {
            return;
        }
        let first = rows.iter().map(|(name, ..)| name.chars().count()).fold(noun.len(), usize::max);
        let widths: [usize; N] = std::array::from_fn(|at| {
            rows.iter().map(|(_, cells, _)| cells[at].len()).fold(titles[at].len(), usize::max)
        });
        let aligned = |name: &str, cells: [&str; N]| {
            let cells = cells.iter().zip(widths).map(|(cell, width)| format!("  {cell:>width$}"));
            format!("  {:first$}{}", inert(name), cells.collect::<String>())
        };
        self.line(paint(FAINT, &aligned(noun, titles)));
        for (name, cells, warning) in &rows {
            let warning = if warning.is_empty() { String::new() } else { format!("  {}", paint(DOUBTFUL, warning)) };
            self.line(aligned(name, cells.each_ref().map(String::as_str)) + &warning);
        }
        self.gap();
    }

    fn list<T>(&mut self, items: &[T], noun: &str, mut show: impl FnMut(&mut Self, &T)) {
        items.iter().take(self.longest_list).for_each(|item| show(self, item));
        if items.len() > self.longest_list {
            let rest = counted(items.len() - self.longest_list, &format!("more {noun}"));
            self.line(paint(FAINT, &format!("  and {rest}; see the report, or pass --verbose")));
        }
        self.gap();
    }

    fn headline(&mut self, style: Style, label: &str, text: &str) {
        self.line(format!("{}: {}", paint(style, label), inert(text)));
    }

    fn gutter(&mut self, mark: &str, text: &str) {
        self.line(format!("{} {}", paint(GUTTER, mark), inert(text)));
    }

    fn line(&mut self, line: impl Display) {
        self.text += &format!("{line}\n");
    }

    fn gap(&mut self) {
        if !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }
}
