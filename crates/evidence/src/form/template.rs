//! The template engine. Every value is escaped for the language of the template that prints it.

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, Value};
use serde::Serialize;

use super::escape::Language;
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
    "page/powers.html",
    "page/findings.html",
    "page/transactions.html",
    "page/system.html",
    "page/proofs.html",
    "page/examples.html",
    "page/campaign.html",
    "page/grades.html",
    "page/covenant.html",
    "page/self-check.html",
    "page/meaning.html",
    "page/cases.html",
];

pub fn render(name: &str, context: &impl Serialize) -> String {
    let language = if name.ends_with(".md") { Language::Markdown } else { Language::Markup };
    let mut engine = Environment::new();
    let syntax = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).keep_trailing_newline(true).build();
    engine.set_syntax(syntax.expect("the delimiters are the usual ones"));
    // Any kind but `None` marks what a macro returns as already escaped.
    engine.set_auto_escape_callback(|_| AutoEscape::Html);
    engine.set_formatter(move |out, _, value| {
        let text = if value.is_none() { String::new() } else { value.to_string() };
        Ok(out.write_str(&if value.is_safe() { text } else { language.escape(&text) })?)
    });
    engine
        .set_loader(|wanted| Ok(TEMPLATES.iter().find(|(name, _)| *name == wanted).map(|(_, text)| text.to_string())));
    engine.add_global("generator", GENERATOR);
    engine.add_filter("grouped", |number: Value| words::grouped(number));
    engine.add_filter("counted", |count: Value, noun: &str| words::counted(count, noun));
    engine.add_filter("duration", words::duration);
    engine.add_filter("anchor", |id: &str| hex::encode(id));
    engine.add_filter("prose", move |text: Option<&str>| Value::from_safe_string(language.prose(text.unwrap_or(""))));
    engine.add_filter("code_block", |line: &str| Value::from_safe_string(format!("    {}", words::inert(line))));
    let rendered = engine.get_template(name).and_then(|template| template.render(Value::from(Serde(context))));
    rendered.unwrap_or_else(|error| panic!("the built-in template {name} is faulty: {error:#}"))
}
