//! The template engine. Every value is escaped for the language of the template that prints it.

use std::fmt::Write;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, Value};
use serde::Serialize;

use super::{GENERATOR, words};

macro_rules! templates {
    ($($name:literal),* $(,)?) => { [$(($name, include_str!(concat!("../../templates/", $name)))),*] };
}

const TEMPLATES: &[(&str, &str)] = &templates![
    "report.html",
    "report.md",
    "report.xml",
    "page/style.css",
    "page/parts.html",
    "page/opening.html",
    "page/findings.html",
    "page/campaign.html",
    "page/grades.html",
    "page/covenant.html",
    "page/self-check.html",
    "page/meaning.html",
    "page/cases.html",
];

pub fn render(name: &str, context: &impl Serialize) -> String {
    let escape = if name.ends_with(".md") { markdown } else { markup };
    let mut engine = Environment::new();
    let syntax = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).keep_trailing_newline(true).build();
    engine.set_syntax(syntax.expect("the delimiters are the usual ones"));
    // Any kind but `None` marks what a macro returns as already escaped.
    engine.set_auto_escape_callback(|_| AutoEscape::Html);
    engine.set_formatter(move |out, _, value| {
        let text = if value.is_none() { String::new() } else { value.to_string() };
        Ok(out.write_str(&if value.is_safe() { text } else { escape(&words::inert(&text)) })?)
    });
    engine
        .set_loader(|wanted| Ok(TEMPLATES.iter().find(|(name, _)| *name == wanted).map(|(_, text)| text.to_string())));
    engine.add_global("generator", GENERATOR);
    engine.add_filter("grouped", |number: Value| words::grouped(number));
    engine.add_filter("counted", |count: Value, noun: &str| words::counted(count, noun));
    engine.add_filter("duration", words::duration);
    engine.add_filter("anchor", |id: &str| hex::encode(id));
    engine
        .add_filter("is_hex", |word: &str| word.len() >= 16 && word.chars().all(|c| c == '…' || c.is_ascii_hexdigit()));
    engine.add_filter("code_block", |line: &str| Value::from_safe_string(format!("    {}", words::inert(line))));
    let rendered = engine.get_template(name).and_then(|template| template.render(Value::from(Serde(context))));
    rendered.unwrap_or_else(|error| panic!("the built-in template {name} is faulty: {error:#}"))
}

/// For HTML and XML. The engine's own escaping also spells out each slash, which makes paths unsearchable.
fn markup(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// For CommonMark with GitHub's tables, mathematics and bare links.
fn markdown(text: &str) -> String {
    let text = text.trim();
    let list_marker = text.find(|c: char| !c.is_ascii_digit());
    let mut escaped = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        let special = match c {
            '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '&' | '|' | '~' | '#' | '$' | '@' => true,
            '-' | '+' | '=' => at == 0,
            '.' if before.ends_with("www") => true,
            '.' | ')' => Some(at) == list_marker && !after.starts_with(|c: char| c != ' '),
            ':' => after.starts_with("//"),
            _ => false,
        };
        write!(escaped, "{}{c}", if special { "\\" } else { "" }).expect("a string takes any text");
    }
    escaped
}
