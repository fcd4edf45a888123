//! The form for a terminal, which reads like a compiler's messages. It holds colour codes; strip them for a pipe.

use std::cmp::Reverse;
use std::fmt::Display;

use anstyle::{AnsiColor, Style};

use super::Form;
use super::severity::Severity;
use super::words::{counted, duration, grouped, inert};
use crate::{
    Campaign, Check, Finding, Grade, Instrument, Outcome, Place, Replayed, Report, Status, StatusTally, System, Tally,
};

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

/// It names no file that was not written: [`written`] adds the line for the page.
pub fn report(report: &Report, length: Length) -> String {
    let mut screen = Screen { text: String::new(), longest_list: if length == Length::Full { usize::MAX } else { 12 } };
    screen.report(report);
    screen.text
}

/// Where the pages of these reports are. Several get a line each, with their outcomes.
pub fn written(reports: &[Report]) -> String {
    let page = |report: &Report| report.folder.join(Form::Html.file_name()).display().to_string();
    if let [only] = reports {
        return format!("{} report: {}\n", paint(GUTTER, "   ="), inert(&page(only)));
    }
    let width = widest(reports.iter().map(|report| &report.subject.name));
    let line = |report: &Report| {
        let outcome = report.outcome();
        let outcome = paint(outcome_style(outcome), &format!("{:>10}", outcome.name()));
        format!("{outcome}  {:width$}  {}\n", inert(&report.subject.name), paint(FAINT, &page(report)))
    };
    reports.iter().map(line).collect()
}

/// One line for a finding that has just been made.
pub fn found(finding: &Finding) -> String {
    let (style, label) = if finding.accepted.is_some() { (DOUBTFUL, "found (accepted)") } else { (BAD, "found") };
    let place = finding.place.as_ref().map(|place| format!(" ({}:{})", place.file, place.line)).unwrap_or_default();
    format!("{} {}\n", paint(style, label), inert(&format!("{}: {}{place}", finding.kind, finding.title)))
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

fn status_style(status: Status) -> Style {
    match status {
        Status::Proved => AnsiColor::Green.on_default(),
        Status::Bounded => AnsiColor::Cyan.on_default(),
        Status::Undecided => DOUBTFUL,
        Status::Violated => BAD,
    }
}

fn status_cell(status: Status) -> String {
    paint(status_style(status), &format!("{:9}", status.name()))
}

fn widest<S: AsRef<str>>(texts: impl IntoIterator<Item = S>) -> usize {
    texts.into_iter().map(|text| inert(text.as_ref()).chars().count()).max().unwrap_or(0)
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
        self.powers(report);
        if let Some(system) = &report.system {
            self.system(system);
        }
        if let Some(campaign) = &report.campaign {
            self.campaign(campaign);
        }
        self.statuses(report);
        self.bullets("proved of every state:", &report.invariants);
        self.bullets("the proofs assume:", &report.assumptions);
        self.grades(report);
        self.checks(report);
        self.node(report);
        self.list(&report.notes, "note", |screen, note| {
            screen.headline(ASIDE, &format!("note[{}]", note.kind), &note.title);
            if let Some(place) = &note.place {
                screen.gutter("  -->", &format!("{}:{}", place.file, place.line));
            }
        });
        self.bullets("not tested:", &report.untested);
        for finding in &report.findings {
            self.finding(report, finding);
        }
        self.list(&report.undone(), "reason", |screen, reason| screen.headline(DOUBTFUL, "undone", reason));
        self.summary(report);
    }

    /// Never cut, since the row left out could be the one that the author did not mean.
    fn powers(&mut self, report: &Report) {
        if report.powers.is_empty() {
            return;
        }
        self.line(paint(BOLD, "who can take what:"));
        let width = widest(report.powers.iter().flat_map(|power| &power.entrypoint));
        let assets = report.has_several_assets().then(|| widest(report.powers.iter().map(|power| &power.asset)));
        for party in report.parties() {
            self.line(format!("  {}", paint(BOLD, party.name)));
            for power in party.powers {
                let through = inert(power.entrypoint.as_deref().unwrap_or_default());
                let asset = assets.map(|width| format!("{:width$}  ", inert(&power.asset))).unwrap_or_default();
                self.line(format!("    {} {through:width$}  {asset}{}", status_cell(power.status), inert(&power.says)));
                if let Some(question) = &power.question {
                    self.line(format!("    {} {}", paint(DOUBTFUL, "question:"), inert(question)));
                }
            }
        }
        self.gap();
    }

    fn system(&mut self, system: &System) {
        let links = system.links.iter().map(|link| {
            format!("{} {} {}{}", link.from, link.says, link.to, if link.inferred { " (inferred)" } else { "" })
        });
        self.headline(BOLD, "system", &system.contracts.join(", "));
        self.list(&links.collect::<Vec<_>>(), "link", |screen, link| screen.gutter("  -", link));
        self.bullets("at genesis:", &system.genesis);
    }

    /// Counts by kind, and then each question that does not hold. A short list of claims is shown whole.
    fn statuses(&mut self, report: &Report) {
        let row = |name, tally: StatusTally| (name, tally.counts().map(grouped), String::new());
        let claims: Vec<_> = report.claims.iter().filter_map(|claim| Some((claim.standing()?, claim))).collect();
        let mut rows: Vec<_> = report.property_kinds().into_iter().map(|kind| row(kind.name, kind.tally)).collect();
        if !claims.is_empty() {
            rows.push(row("(claims)", claims.iter().map(|(status, _)| *status).collect()));
        }
        self.table("property", Status::ALL.map(Status::name), rows);

        let all = claims.len() <= self.longest_list;
        let claims = claims.into_iter().filter(|(status, _)| all || *status != Status::Proved);
        let claims = claims.map(|(status, it)| (status, format!("claim on {}", it.entrypoint), &it.says, &it.remark));
        let properties = report.open_properties().into_iter().map(|it| (it.status, it.name(), &it.says, &it.remark));
        let mut questions: Vec<_> = claims.chain(properties).collect();
        questions.sort_by_key(|(status, ..)| Reverse(*status));
        self.list(&questions, "line", |screen, (status, name, says, remark)| {
            screen.line(format!("  {} {}: {}", status_cell(*status), inert(name), inert(says)));
            if let Some(remark) = remark {
                screen.line(format!("  {:9} {}", "", paint(FAINT, remark)));
            }
        });
        let bounds = report.bounds().into_iter().map(|bounds| format!("{} ({})", bounds.says, bounds.applies_to));
        self.bullets("bounds:", &bounds.collect::<Vec<_>>());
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
            rows.push(("(claims)", counts(report.claim_tally()), String::new()));
        }
        self.table(report.instrument.group_noun(), Grade::ALL.map(Grade::name), rows);
    }

    /// Every check if they are few, and otherwise those that lack evidence or are redundant.
    fn checks(&mut self, report: &Report) {
        let all = report.checks.len() <= self.longest_list;
        let mut shown: Vec<&Check> =
            report.checks.iter().filter(|it| all || it.lacks_evidence() || it.redundant).collect();
        shown.sort_by_key(|check| !all && check.redundant);
        let width = shown.iter().take(self.longest_list).map(|check| check.id.chars().count()).max().unwrap_or(0);
        self.list(&shown, "check", |screen, check| {
            let style = grade_style(if check.redundant { Grade::Masked } else { check.grade });
            let grade = paint(style, &format!("{:9}", check.label()));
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
        finding.details.iter().chain(&Severity::sentence(finding)).for_each(|detail| self.gutter("   =", detail));
        if let Some(reason) = &finding.accepted {
            self.gutter("   =", &format!("accepted: {reason}"));
        }
        if let Some(command) = report.replay_command(finding) {
            self.gutter("   =", &format!("replay: {command}"));
        }
        self.gap();
    }

    fn summary(&mut self, report: &Report) {
        let outcome = report.outcome();
        self.headline(outcome_style(outcome), outcome.name(), &report.verdict);
        let questions = report.powers.iter().filter(|power| power.question.is_some()).count();
        if questions > 0 {
            self.gutter(
                "   =",
                &format!("{} for the author, under \"who can take what\"", counted(questions, "question")),
            );
        }
        if let Some(self_check) = &report.self_check {
            let planted = counted(self_check.planted, "planted fault");
            self.gutter("   =", &format!("self-check: caught {} of {planted}", grouped(self_check.caught)));
        }
        let cases = counted(report.cases, "case");
        self.gutter("   =", &format!("{cases} in {}, seed {}", duration(report.seconds), report.seed));
        if !report.other_findings.is_empty() {
            let others = counted(report.other_findings.len(), "saved finding");
            self.gutter("   =", &format!("the output folder also holds {others} that this run did not make"));
        }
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

    fn bullets(&mut self, title: &str, lines: &[String]) {
        if !lines.is_empty() {
            self.line(paint(BOLD, title));
            self.list(lines, "line", |screen, line| screen.gutter("  -", line));
        }
    }

    fn list<T>(&mut self, items: &[T], noun: &str, mut show: impl FnMut(&mut Self, &T)) {
        items.iter().take(self.longest_list).for_each(|item| show(self, item));
        if items.len() > self.longest_list {
            let rest = counted(items.len() - self.longest_list, &format!("more {noun}"));
            self.line(paint(FAINT, &format!("  and {rest}; pass --verbose to see all")));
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
