//! The `RUN:` lines of an LLVM test. They are only read: no command in them is run.

use std::fmt;
use std::sync::LazyLock;

use anyhow::{Result, bail};
use regex::Regex;

use super::{flags, lit};
use crate::record::child::shell_line;
use crate::record::{Request, RunLineChoice};
use crate::text::shortened;
use crate::trace::Pass;

/// All of llc's flags that mean the same to opt.
const TARGET_FLAGS: [&str; 4] = ["mtriple", "march", "mcpu", "mattr"];
const DEFAULT_TARGET: &str = "so llc compiles for its default target, which is usually this machine";
/// Words for the start and the end of a branch of lit's `%if`.
const BRANCH: [&str; 2] = ["%branch", "%end"];

/// What a RUN line gives llc.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RunLine {
    pub number: usize,
    pub flags: Vec<String>,
    dropped: Vec<String>,
    /// The programs whose output llc would read in place of the file.
    earlier: Vec<String>,
    must_fail: bool,
}

/// The lines that run llc. Flags that are not `is_trusted` must be on the list of harmless ones.
pub fn llc_lines(module: &[u8], is_trusted: bool) -> Vec<RunLine> {
    (1..)
        .zip(lit::commands(module))
        .filter_map(|(number, script)| RunLine::parse(number, &script, is_trusted))
        .collect()
}

/// For a file whose RUN lines give no flags: why, unless it is plain that none is meant for llc.
fn why_no_line(module: &[u8]) -> Option<String> {
    let scripts = lit::commands(module);
    let is_obscure = |script: &String| {
        let words = words(script);
        let mut programs =
            words.split(|word| is_separator(word)).filter_map(|command| command.iter().find(|word| !is_prefix(word)));
        words.iter().any(|word| word.split(|it: char| !it.is_alphanumeric()).any(|part| part == "llc"))
            || programs.any(|it| it.starts_with(['%', '$', '`']))
    };
    let outcome = if has_triple(module) { "so llc gets no flags" } else { DEFAULT_TARGET };
    match (1..).zip(&scripts).find(|(_, script)| is_obscure(script)) {
        Some((number, script)) => Some(format!(
            "RUN line {number} is not understood, {outcome}: {}. Give the flags after `--`.",
            shortened(script, 200)
        )),
        None => (!scripts.is_empty() && !has_triple(module)).then(|| format!("No RUN line runs llc, {outcome}.")),
    }
}

fn has_triple(module: &[u8]) -> bool {
    module.split(|&byte| byte == b'\n').any(|line| line.trim_ascii_start().starts_with(b"target triple"))
}

/// Puts the chosen line's flags before the request's own. Returns what the user should know of that.
pub fn apply(module: &[u8], name: &str, request: &mut Request) -> Result<Option<String>> {
    let (is_isel, own) = (request.pass == Pass::Isel, &request.llc_flags);
    let lines =
        if request.run_line == RunLineChoice::None { Vec::new() } else { llc_lines(module, request.trusts_flags) };
    let chosen = match request.run_line {
        RunLineChoice::Number(number) => match lines.iter().find(|line| line.number == number) {
            None if lines.is_empty() => bail!("--run-line {number}: {name} has no RUN line that runs llc"),
            None => {
                let list: String = lines.iter().map(|line| format!("\n  {}: {line}", line.number)).collect();
                bail!("{name} has no RUN line {number} that runs llc. These do:{list}")
            }
            found => found,
        },
        _ if !is_isel => None,
        RunLineChoice::Auto if !own.is_empty() => {
            let passed_over = lines.first().filter(|line| names_target(&line.flags) && !names_target(own));
            return Ok(passed_over.map(|RunLine { number, .. }| {
                format!("Your llc flags replace the RUN line's, its target too. --run-line {number} uses both.")
            }));
        }
        _ => lines.first(),
    };
    let is_wanted = is_isel && request.run_line != RunLineChoice::None && !names_target(own);
    let Some(mut line) = chosen.cloned() else { return Ok(is_wanted.then(|| why_no_line(module)).flatten()) };
    if !is_isel {
        line.dropped.extend(line.flags.extract_if(.., |flag| !TARGET_FLAGS.contains(&flags::name(flag))));
    }
    line.flags.retain(|flag| !own.iter().any(|later| flags::overrides(later, flag)));
    request.run_line = RunLineChoice::Number(line.number);
    request.llc_flags.splice(..0, line.flags.iter().cloned());
    request.flags_from_file = line.flags.len();
    let others = if lines.len() > 1 { format!(", one of {} for --run-line", lines.len()) } else { String::new() };
    let is_plain = line.flags.is_empty() && line.dropped.is_empty() && line.earlier.is_empty() && others.is_empty();
    let may_name_target = |flag: &String| flag.starts_with(['%', '$']) || names_target(std::slice::from_ref(flag));
    let has_lost_target =
        line.dropped.iter().any(may_name_target) && !names_target(&request.llc_flags) && !has_triple(module);
    let outcome =
        if has_lost_target { format!("; its target is not understood, {DEFAULT_TARGET}") } else { String::new() };
    let would_help = !request.trusts_flags
        && is_isel
        && line.dropped.iter().any(|flag| flag.starts_with('-') && !flag.contains('%') && !takes_output_away(flag));
    let advice = if would_help { ". --trust-flags takes them all" } else { "" };
    Ok((!is_plain).then(|| format!("RUN line {}{others}: {line}{outcome}{advice}", line.number)))
}

fn names_target(flags: &[String]) -> bool {
    flags.iter().any(|flag| matches!(flags::name(flag), "mtriple" | "march"))
}

impl RunLine {
    /// Of the script's first llc command.
    fn parse(number: usize, script: &str, is_trusted: bool) -> Option<RunLine> {
        let (words, mut earlier) = (words(script), Vec::new());
        for command in words.split_inclusive(|word| is_separator(word)) {
            let Some(start) = command.iter().position(|word| !is_prefix(word)) else { continue };
            let program = command[start].trim_start_matches('(').rsplit('/').next().unwrap_or_default();
            let version = program.strip_prefix("llc-").filter(|rest| rest.parse::<u32>().is_ok());
            if matches!(program, "llc" | "%llc_dwarf") || version.is_some() {
                let (flags, dropped) = sift(&command[start + 1..], is_trusted);
                let must_fail = command[..start].iter().any(|word| word == "not");
                return Some(RunLine { number, flags, dropped, earlier, must_fail });
            }
            // These two hand on the module as it is.
            earlier.extend((!matches!(program, "llvm-as" | "cat")).then(|| program.to_owned()));
        }
        None
    }
}

/// Words and operators as a shell splits them, still in their quotes.
fn words(script: &str) -> Vec<String> {
    static CONDITION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"%if\s[^%]*%\{|%else\s*%\{").expect("it is valid"));
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"\d*>&\d|&>|\d*>>?|<|\|\||&&|[|;&]|(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s|&;<>'"\\])+"#)
            .expect("it is valid")
    });
    let script = CONDITION.replace_all(script, format!(" {} ", BRANCH[0])).replace("%}", &format!(" {} ", BRANCH[1]));
    WORD.find_iter(&script).map(|word| word.as_str().to_owned()).collect()
}

fn takes_output_away(flag: &str) -> bool {
    flags::name(flag) == "filetype" || flags::name(flag) == "o"
}

fn is_separator(word: &str) -> bool {
    matches!(word, "|" | "||" | "&&" | ";" | "&")
}

/// What may stand before a command's program.
fn is_prefix(word: &str) -> bool {
    matches!(word, "not" | "--crash" | "env" | "(")
        || word.contains('=')
        || BRANCH.contains(&word)
        || is_separator(word)
}

/// llc's arguments as those to pass on and those to report as left out. The usual input and output are neither.
fn sift(arguments: &[String], is_trusted: bool) -> (Vec<String>, Vec<String>) {
    let unquoted = |word: &str| shlex::split(word).map_or_else(|| word.to_owned(), |parts| parts.concat());
    let (mut candidates, mut dropped, mut depth) = (Vec::new(), Vec::new(), 0_usize);
    let mut words = arguments.iter().map(String::as_str).filter(|word| !is_separator(word));
    while let Some(word) = words.next() {
        match word {
            _ if word == BRANCH[0] => depth += 1,
            _ if word == BRANCH[1] && depth == 0 => break,
            _ if word == BRANCH[1] => depth -= 1,
            "%s" | "\"%s\"" | "-" | "-o=-" | "-o-" | "-filetype=asm" => {}
            "<" | "-o" => {
                let file = words.next().map(unquoted).filter(|file| !matches!(file.as_str(), "%s" | "-"));
                dropped.extend(file.into_iter().flat_map(|file| [word.to_owned(), file]));
            }
            _ if word.ends_with('>') => _ = words.next(),
            _ if word.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with(">&") => {}
            // Only lit knows whether the condition holds.
            _ if depth > 0 => dropped.push(unquoted(word)),
            _ => candidates.push(unquoted(word)),
        }
    }
    let (mut kept, refused) = if is_trusted {
        candidates.into_iter().partition(|flag| !takes_output_away(flag))
    } else {
        flags::harmless(&candidates)
    };
    dropped.extend(refused);
    dropped.extend(kept.extract_if(.., |flag| flag.contains(['%', '$', '`', '\0'])));
    (kept, dropped)
}

impl fmt::Display for RunLine {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&if self.flags.is_empty() { "no flags".to_owned() } else { shell_line(&self.flags) })?;
        if !self.dropped.is_empty() {
            write!(out, "; left out: {}", self.dropped.join(" "))?;
        }
        if !self.earlier.is_empty() {
            write!(out, "; {} before llc is not run, so llc reads the file as it is", self.earlier.join(" and "))?;
        }
        out.write_str(if self.must_fail { "; the test expects llc to fail" } else { "" })
    }
}
