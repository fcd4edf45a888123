//! The same contract under other names, with its functions in another order and a constant that nothing uses.

use std::collections::BTreeMap;

const DECLARES: &str =
    "contract struct entry function constant int bool pubkey sig datasig byte temporal string State ]";
const RESERVED: &str = "constant State value length state";

fn is_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// Words, quoted texts and single other letters.
fn tokens(mut text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        let len = match first {
            '"' => text[1..].find('"').map_or(text.len(), |end| end + 2),
            _ if is_word(first) => text.find(|letter| !is_word(letter)).unwrap_or(text.len()),
            _ => first.len_utf8(),
        };
        let (token, rest) = text.split_at(len);
        (text, _) = (rest, tokens.push(token));
    }
    tokens
}

/// What stands in the contract's body, one declaration or function at a time.
fn members(body: &str) -> Vec<String> {
    let (mut members, mut depth) = (vec![String::new()], 0);
    for token in tokens(body) {
        depth += i32::from(token == "{") - i32::from(token == "}");
        let last = members.last_mut().unwrap();
        *last += token;
        let has_body = || tokens(last).iter().any(|token| ["entry", "function", "struct"].contains(token));
        if depth == 0 && (token == ";" || token == "}" && has_body()) {
            members.push(String::new());
        }
    }
    members
}

pub fn rewritten(source: &str) -> String {
    let lines = source.lines().map(|line| line.split("//").next().unwrap());
    let source = lines.collect::<Vec<_>>().join("\n");
    let (start, end) = (source.find('{').unwrap() + 1, source.rfind('}').unwrap());
    let is_called = |member: &String| tokens(member).contains(&"entry") || member.contains("#[");
    let (entries, others): (Vec<String>, Vec<String>) = members(&source[start..end]).into_iter().partition(is_called);
    let entries: String = entries.into_iter().rev().collect();
    let source =
        format!("{} int constant UNUSED = 1_000_000_000_000_000; {}{entries}\n}}", &source[..start], others.concat());
    let all = tokens(&source);
    let words: Vec<&str> = all.iter().copied().filter(|token| !token.trim().is_empty()).collect();
    let is_name = |word: &str| {
        word.starts_with(char::is_alphabetic)
            && !DECLARES.split(' ').chain(RESERVED.split(' ')).any(|known| known == word)
    };
    let declared =
        words.windows(2).filter(|pair| DECLARES.split(' ').any(|known| known == pair[0]) && is_name(pair[1]));
    // A name is the same in both twins, so that a finding of one replays on the other.
    let scrambled = |name: &str| name.bytes().fold(0u32, |sum, byte| sum.wrapping_mul(131).wrapping_add(byte.into()));
    let names: BTreeMap<&str, String> =
        declared.map(|pair| (pair[1], format!("reward{}", scrambled(pair[1])))).collect();
    let mut is_attribute = false;
    let renamed = all.iter().enumerate().map(|(at, token)| {
        is_attribute = *token == "#" || is_attribute && *token != "]";
        let is_key = is_attribute
            && (all[at + 1..].iter().find(|next| !next.trim().is_empty()) == Some(&"=") || all[at - 1] == ".");
        let is_builtin = at > 1 && all[at - 1] == "." && ["tx", "this"].contains(&all[at - 2]);
        names.get(token).filter(|_| !is_key && !is_builtin).map_or(*token, |name| name)
    });
    renamed.collect()
}
