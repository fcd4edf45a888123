//! Numbers, units and users' text, spelt the same way in every form.

use std::fmt::Display;

use crate::Boundary;

/// Text that cannot drive a terminal, start a line of its own or reorder its neighbours.
pub fn inert(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\n' | '\t' | '\u{2028}' | '\u{2029}' => shown.push(' '),
            '\r' => {}
            _ if is_active(c) => shown.extend(c.escape_unicode()),
            _ => shown.push(c),
        }
    }
    shown
}

/// A control character, a mark of writing direction, or one that XML forbids.
pub(super) fn is_active(c: char) -> bool {
    let directs = matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    c.is_control() || directs || matches!(c, '\u{fffe}' | '\u{ffff}')
}

/// A command line that a shell splits back into these words.
pub fn shell_command<S: AsRef<str>>(words: impl IntoIterator<Item = S>) -> String {
    let quoter = shlex::Quoter::new().allow_nul(true);
    let words: Vec<S> = words.into_iter().collect();
    quoter.join(words.iter().map(AsRef::as_ref)).expect("only a NUL is refused")
}

/// An integer with its thousands set apart.
pub fn grouped(number: impl Display) -> String {
    let digits = number.to_string();
    let mut grouped = String::new();
    for (index, c) in digits.char_indices() {
        if (digits.len() - index).is_multiple_of(3) && grouped.ends_with(|last: char| last.is_ascii_digit()) {
            grouped.push(',');
        }
        grouped.push(c);
    }
    grouped
}

/// Such as `1 check` or `1,200 checks`.
pub fn counted(count: impl Display, noun: &str) -> String {
    let count = grouped(count);
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

/// Such as `0.41 s` or `1,800 s`.
pub fn duration(seconds: f64) -> String {
    match seconds {
        ..0.1 => format!("{seconds:.3} s"),
        ..10.0 => format!("{seconds:.2} s"),
        _ => format!("{} s", grouped(seconds.round() as u64)),
    }
}

/// Such as `200,000,000 sompi`.
pub fn measure(value: i64, unit: &str) -> String {
    format!("{} {unit}", grouped(value)).trim_end().to_owned()
}

/// Such as `amount: 100 accepted, 101 refused (sompi)`.
pub fn boundary(boundary: &Boundary) -> String {
    let Boundary { accepted, refused, quantity, unit } = boundary;
    let pair = format!("{} accepted, {} refused", measure(*accepted, unit), grouped(refused));
    if quantity.is_empty() { pair } else { format!("{quantity}: {pair}") }
}

/// An amount in whole coins, exactly, if its unit is a coin's smallest part.
pub fn in_coins(value: i64, unit: &str) -> Option<String> {
    const PARTS: u64 = 100_000_000;
    let coin = match unit {
        "sompi" => "KAS",
        "sat" | "sats" | "satoshi" | "satoshis" => "BTC",
        _ => return None,
    };
    let sign = if value < 0 { "-" } else { "" };
    let fraction = format!(".{:08}", value.unsigned_abs() % PARTS);
    Some(format!("{sign}{}{} {coin}", grouped(value.unsigned_abs() / PARTS), fraction.trim_end_matches(['0', '.'])))
}
