//! Mends IR that has been through a bug report, a terminal or Compiler Explorer. IR that llc takes is left alone.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::LazyLock;

use anyhow::{Result, bail};
use regex::bytes::{Captures, Regex};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Module;
use crate::text::without_colours;

/// Nothing inside these is ever changed.
const STRING_OR_COMMENT: &str = r#""[^"]*"|;[^\n]*"#;

/// Gives the mended text and notes what it did, or nothing where there is nothing to mend.
type Mend = fn(&[u8], &mut Vec<String>) -> Option<Vec<u8>>;

/// Lines keep their numbers, so that llc's errors point at the user's text.
pub fn mend(module: &mut Module) -> Result<()> {
    let mut text = Cow::from(&module.bytes);
    let mends: [Mend; 4] = [plain_characters, unquoted, unfenced, without_missing_metadata];
    for mend in mends {
        text = mend(&text, &mut module.notes).map_or(text, Cow::from);
    }
    refuse_demangled_names(&text)?;
    if let Cow::Owned(mended) = text {
        (module.bytes, module.path) = (mended, None);
    }
    Ok(())
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is a constant")
}

fn plain_characters(text: &[u8], _: &mut Vec<String>) -> Option<Vec<u8>> {
    static ODD: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&format!(
            r"(?-u:{STRING_OR_COMMENT})|(\x1b\[[0-9;]*[mK]|[\u{{200b}}-\u{{200d}}\u{{2060}}\u{{feff}}])|([\p{{Zs}}&&[^ ]])|([“”])"
        ))
    });
    if text.is_ascii() && !text.contains(&0x1b)
        || !ODD.captures_iter(text).any(|found| found.iter().flatten().count() > 1)
    {
        return None;
    }
    let plain = |found: &Captures<'_>| {
        [&b""[..], b" ", b"\""]
            .into_iter()
            .zip(1..)
            .find(|&(_, group)| found.get(group).is_some())
            .map_or(&found[0], |it| it.0)
            .to_vec()
    };
    Some(ODD.replace_all(&without_colours(text), plain).into_owned())
}

/// A mail or an issue quotes each line with `>`.
fn unquoted(text: &[u8], _: &mut Vec<String>) -> Option<Vec<u8>> {
    static QUOTED: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m-u)^(?:> ?)+"));
    let mut lines = text.split(|&byte| byte == b'\n');
    lines
        .all(|line| line.starts_with(b">") || line.trim_ascii().is_empty())
        .then(|| QUOTED.replace_all(text, &b""[..]).into_owned())
}

/// Keeps the first block of Markdown that defines a function.
fn unfenced(text: &[u8], notes: &mut Vec<String>) -> Option<Vec<u8>> {
    static FENCE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m-u)^[ \t]*(?:```|~~~).*$"));
    static DEFINITION: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m-u)^[ \t]*define "));
    let fences: Vec<_> = FENCE.find_iter(text).collect();
    let starts = [0].into_iter().chain(fences.iter().map(|fence| fence.end()));
    let parts = starts.zip(fences.iter().map(|fence| fence.start()).chain([text.len()]));
    let mut with_code = parts.filter(|&(start, end)| !fences.is_empty() && DEFINITION.is_match(&text[start..end]));
    let (start, end) = with_code.next()?;
    notes.extend(with_code.next().map(|_| "The text has several blocks of IR, and the first is taken.".to_owned()));
    Some(text[..start].iter().filter(|&&byte| byte == b'\n').chain(&text[start..end]).copied().collect())
}

/// Compiler Explorer hides the definitions of metadata, and people leave them out.
fn without_missing_metadata(text: &[u8], notes: &mut Vec<String>) -> Option<Vec<u8>> {
    static ATTACHMENT: LazyLock<Regex> =
        LazyLock::new(|| pattern(&format!(r"(?-u){STRING_OR_COMMENT}|,?[ \t]*(![A-Za-z_][\w.]*)[ \t]+!(\d+)")));
    static WHOLE_LINE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?-u)^\s*(?:!|#dbg_|(?:tail )?call void @llvm\.(?:dbg\.|experimental\.noalias))"));
    let lines = || text.split_inclusive(|&byte| byte == b'\n');
    let (mut defined, mut users) = (FxHashSet::default(), FxHashMap::<u32, Vec<u32>>::default());
    for line in lines().filter(|line| line.contains(&b'!')) {
        let mut used = numbers(line);
        let own = matches!(line.trim_ascii_start(), [b'!', b'0'..=b'9', ..]).then(|| used.next()).flatten();
        defined.extend(own);
        used.for_each(|number| users.entry(number).or_default().extend(own));
    }
    let mut pending: Vec<u32> = users.keys().copied().filter(|number| !defined.contains(number)).collect();
    let mut missing = FxHashSet::default();
    pending.first()?;
    while let Some(number) = pending.pop() {
        pending.extend(missing.insert(number).then(|| users.get(&number)).flatten().into_iter().flatten());
    }
    let (mut mended, mut kinds) = (Vec::new(), BTreeSet::new());
    for line in lines() {
        if WHOLE_LINE.is_match(line) && numbers(line).any(|number| missing.contains(&number)) {
            mended.push(b'\n');
            continue;
        }
        mended.extend_from_slice(&ATTACHMENT.replace_all(line, |found: &Captures<'_>| {
            let is_missing =
                found.get(2).and_then(|digits| number(digits.as_bytes())).is_some_and(|it| missing.contains(&it));
            kinds.extend(is_missing.then(|| String::from_utf8_lossy(&found[1]).into_owned()));
            if is_missing { Vec::new() } else { found[0].to_vec() }
        }));
    }
    let kinds = if kinds.is_empty() { String::new() } else { format!(" ({})", Vec::from_iter(kinds).join(", ")) };
    notes.push(format!(
        "Metadata that the text uses and does not define is left out{kinds}, which can change the code."
    ));
    Some(mended)
}

/// Of the metadata that a line names.
fn numbers(line: &[u8]) -> impl Iterator<Item = u32> {
    let code = line.split(|&byte| byte == b'"').step_by(2).scan(false, |has_comment, part| {
        let code = part.split(|&byte| byte == b';').next().filter(|_| !*has_comment)?;
        *has_comment = code.len() < part.len();
        Some(code)
    });
    code.flat_map(|part| part.split(|&byte| byte == b'!').skip(1)).filter_map(number)
}

fn number(text: &[u8]) -> Option<u32> {
    str::from_utf8(&text[..text.iter().take_while(|byte| byte.is_ascii_digit()).count()]).ok()?.parse().ok()
}

fn refuse_demangled_names(text: &[u8]) -> Result<()> {
    static DEMANGLED: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?m-u)^(?:define|declare) [^@\n]*@([\w.$-]+(?:(?:::|<| [A-Za-z_])[^(\n]*|\([^()\n]*\)(?: const)?))\(")
    });
    let Some(name) = DEMANGLED.captures(text).and_then(|found| found.get(1)) else { return Ok(()) };
    bail!(
        "line {} has the demangled name `{}`, which LLVM cannot read. In Compiler Explorer, turn off \"Demangle \
         identifiers\" under Output; or put each such name in quotes, as in @\"f(int)\"",
        1 + text[..name.start()].iter().filter(|&&byte| byte == b'\n').count(),
        String::from_utf8_lossy(name.as_bytes())
    )
}
