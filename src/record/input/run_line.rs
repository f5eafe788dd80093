//! The `RUN:` lines of an LLVM test. They are only read: no command in them is run.

use std::fmt;
use std::sync::LazyLock;

use anyhow::{Result, bail};
use regex::Regex;

use super::flags;
use crate::record::child::shell_line;
use crate::record::{Request, RunLineChoice};
use crate::trace::Pass;

/// All of llc's flags that mean the same to opt.
const TARGET_FLAGS: [&str; 4] = ["mtriple", "march", "mcpu", "mattr"];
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

/// The lines that run llc.
pub fn llc_lines(module: &[u8]) -> Vec<RunLine> {
    static RUN: LazyLock<regex::bytes::Regex> =
        LazyLock::new(|| regex::bytes::Regex::new(r"(?m-u)^[ \t]*;+[ \t]*RUN:(.*)").expect("it is valid"));
    let (mut scripts, mut is_continued) = (Vec::<String>::new(), false);
    for found in RUN.captures_iter(module) {
        let text = String::from_utf8_lossy(&found[1]);
        let (text, goes_on) = text.trim_end().strip_suffix('\\').map_or((text.trim_end(), false), |text| (text, true));
        match scripts.last_mut().filter(|_| is_continued) {
            Some(script) => *script += &format!(" {text}"),
            None => scripts.push(text.to_owned()),
        }
        is_continued = goes_on;
    }
    (1..).zip(&scripts).filter_map(|(number, script)| RunLine::parse(number, script)).collect()
}

/// Puts the chosen line's flags before the request's own. Returns what the user should know of that.
pub fn apply(module: &[u8], name: &str, request: &mut Request) -> Result<Option<String>> {
    let (is_isel, own) = (request.pass == Pass::Isel, &request.llc_flags);
    let lines = if request.run_line == RunLineChoice::None { Vec::new() } else { llc_lines(module) };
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
    let Some(mut line) = chosen.cloned() else { return Ok(None) };
    if !is_isel {
        line.dropped.extend(line.flags.extract_if(.., |flag| !TARGET_FLAGS.contains(&flags::name(flag))));
    }
    line.flags.retain(|flag| !own.iter().any(|later| flags::overrides(later, flag)));
    request.run_line = RunLineChoice::Number(line.number);
    request.llc_flags.splice(..0, line.flags.iter().cloned());
    let others = if lines.len() > 1 { format!(", one of {} for --run-line", lines.len()) } else { String::new() };
    let is_plain = line.flags.is_empty() && line.dropped.is_empty() && line.earlier.is_empty() && others.is_empty();
    Ok((!is_plain).then(|| format!("RUN line {}{others}: {line}", line.number)))
}

fn names_target(flags: &[String]) -> bool {
    flags.iter().any(|flag| matches!(flags::name(flag), "mtriple" | "march"))
}

impl RunLine {
    /// Of the script's first llc command.
    fn parse(number: usize, script: &str) -> Option<RunLine> {
        let (words, mut earlier) = (words(script), Vec::new());
        for command in words.split_inclusive(|word| is_separator(word)) {
            let Some(start) = command.iter().position(|word| !is_prefix(word)) else { continue };
            let program = command[start].trim_start_matches('(').rsplit('/').next().unwrap_or_default();
            let version = program.strip_prefix("llc-").filter(|rest| rest.parse::<u32>().is_ok());
            if matches!(program, "llc" | "%llc_dwarf") || version.is_some() {
                let (flags, dropped) = sift(&command[start + 1..]);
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
fn sift(arguments: &[String]) -> (Vec<String>, Vec<String>) {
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
    let (mut kept, refused) = flags::harmless(&candidates);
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
