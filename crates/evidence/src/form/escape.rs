//! Keeps text as text in each language that a report is written in.

use std::fmt::Write;

use super::words;

#[derive(Clone, Copy)]
pub enum Language {
    /// HTML or XML.
    Markup,
    Markdown,
}

impl Language {
    pub fn escape(self, text: &str) -> String {
        match self {
            Language::Markup => markup(&words::inert(text)),
            Language::Markdown => markdown(words::inert(text).trim()),
        }
    }

    /// Escapes one of Fathomline's own sentences, and sets as code its long hex and the names that it has in backticks.
    pub fn prose(self, text: &str) -> String {
        let text = words::inert(text);
        let words: Vec<String> = text.split_whitespace().map(|word| self.word(word)).collect();
        words.join(" ")
    }

    fn word(self, word: &str) -> String {
        let is_name =
            |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_.[]()".contains(c));
        let is_hex = word.len() >= 16 && word.chars().all(|c| c == '…' || c.is_ascii_hexdigit());
        match (self, &word.split('`').collect::<Vec<_>>()[..]) {
            (Language::Markup, [before, name, after]) if is_name(name) => {
                format!("{}<code>{name}</code>{}", markup(before), markup(after))
            }
            (Language::Markdown, [before, name, after]) if is_name(name) => {
                format!("{}`{name}`{}", markdown(before), markdown(after))
            }
            (Language::Markup, _) if is_hex => format!("<code class=\"hex\">{word}</code>"),
            _ => self.escape(word),
        }
    }
}

/// For HTML and XML. The engine's own escaping also spells out each slash, which makes paths unsearchable.
fn markup(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// For CommonMark with GitHub's tables, mathematics and bare links.
fn markdown(text: &str) -> String {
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
