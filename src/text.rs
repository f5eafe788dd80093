//! Makes any text fit for display: escaped, shortened or wrapped.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::bytes::Regex;
use smol_str::SmolStr;

/// The text on one line, with `\n`-style escapes for the characters that XML forbids or a terminal obeys.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe = |character: char| character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}');
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let mut safe = String::new();
    for character in text.chars() {
        if is_unsafe(character) { safe.extend(character.escape_default()) } else { safe.push(character) }
    }
    safe.into()
}

/// Without a terminal's escapes for colours.
pub fn without_colours(text: &[u8]) -> Cow<'_, [u8]> {
    static ESCAPE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u)\x1b(?:\[[0-9;]*[mK]|\(B)").expect("it is valid"));
    if text.contains(&0x1b) { ESCAPE.replace_all(text, &b""[..]) } else { text.into() }
}

/// Printable, and at most `limit` characters long.
pub fn shortened(text: &str, limit: usize) -> SmolStr {
    if text.len() <= limit && text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return text.into();
    }
    let text = printable(text);
    match text.chars().nth(limit) {
        Some(_) => text.chars().take(limit - 1).chain(['…']).collect(),
        None => text.into(),
    }
}

/// Breaks a line after spaces or commas into rows of `columns` characters. Rows after the first are indented.
pub fn wrap(line: &str, columns: usize) -> Vec<String> {
    const INDENT: &str = "    ";
    let columns = columns.max(4 * INDENT.len());
    let (mut rows, mut rest, mut indent) = (Vec::new(), line, "");
    while let Some((limit, _)) = rest.char_indices().nth(columns - indent.len()) {
        let end = rest[..limit].rfind([' ', ',']).filter(|&at| at > limit / 3).map_or(limit, |at| at + 1);
        rows.push(format!("{indent}{}", rest[..end].trim_end()));
        (rest, indent) = (rest[end..].trim_start(), INDENT);
    }
    rows.push(format!("{indent}{rest}"));
    rows
}

#[cfg(test)]
mod tests {
    #[test]
    fn wrapping_keeps_every_character_and_the_width() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..500 {
            let line: String =
                (0..random.usize(..200)).filter_map(|_| random.choice(['a', 'é', '<', ',', ' '])).collect();
            let columns = random.usize(16..60);
            let rows = super::wrap(&line, columns);
            assert!(rows.iter().all(|row| row.chars().count() <= columns), "{rows:?}");
            assert_eq!(rows.concat().replace(' ', ""), line.replace(' ', ""));
        }
    }
}
