//! The form for recording an input again, with another function, target or flags.

use anyhow::{Context, Result};

use crate::record::{EngineChoice, InputSource, Request, RunLine, RunLineChoice};
use crate::trace::{Header, Pass, WhatIf};

const TRIPLE_FLAG: &str = "-mtriple=";

/// Suggestions only: any triple can be typed.
pub const TARGETS: &[&str] = &[
    "aarch64-unknown-linux-gnu",
    "amdgcn-amd-amdhsa",
    "armv7-unknown-linux-gnueabihf",
    "hexagon",
    "i686-unknown-linux-gnu",
    "powerpc64le-unknown-linux-gnu",
    "riscv32-unknown-elf",
    "riscv64-unknown-linux-gnu",
    "s390x-unknown-linux-gnu",
    "thumbv6m-none-eabi",
    "thumbv7m-none-eabi",
    "wasm32",
    "x86_64-unknown-linux-gnu",
];

/// An empty field leaves the choice to the input.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RecordForm {
    pub input_name: String,
    pub engine: EngineChoice,
    pub pass: Pass,
    /// The engine and the pass that `what_if` was made for. Counters and hooks differ between them.
    first_engine: EngineChoice,
    first_pass: Pass,
    pub what_if: WhatIf,
    pub function: String,
    pub target: String,
    pub flags: String,
    pub run_lines: Vec<RunLine>,
    pub run_line: RunLineChoice,
    /// `None` where no front end runs.
    pub frontend_flags: Option<String>,
    /// The flags in the trace's header. A trace may be someone else's, and llc's flags can load code,
    /// so these are shown and never passed on.
    pub stored_flags: String,
}

impl RecordForm {
    /// `header` is that of the trace on screen, if `request` made it.
    pub(super) fn new(request: &Request, header: Option<&Header>) -> Result<RecordForm> {
        let (triples, flags): (Vec<&str>, Vec<&str>) =
            request.llc_flags.iter().map(String::as_str).partition(|flag| flag.starts_with(TRIPLE_FLAG));
        let run_lines = request.run_lines();
        // The form shows the choice as made, so that typing a flag does not undo it.
        let run_line = match (request.run_line, run_lines.first()) {
            (RunLineChoice::Auto | RunLineChoice::First, Some(first))
                if request.pass == Pass::Isel
                    && (request.llc_flags.is_empty() || request.run_line == RunLineChoice::First) =>
            {
                RunLineChoice::Number(first.number)
            }
            (RunLineChoice::Auto | RunLineChoice::First, Some(_)) => RunLineChoice::None,
            (RunLineChoice::Number(_), None) => RunLineChoice::Auto,
            (choice, _) => choice,
        };
        let chosen = run_lines.iter().filter(|line| run_line == RunLineChoice::Number(line.number));
        let given: Vec<&String> = chosen.flat_map(|line| &line.flags).chain(&request.llc_flags).collect();
        let stored =
            header.map(|header| &header.flags).filter(|stored| stored.iter().any(|flag| !given.contains(&flag)));
        let frontend_flags = join(request.frontend_flags.iter().map(String::as_str))?;
        let engine = if request.what_if.without.is_empty() { request.engine } else { EngineChoice::Builtin };
        Ok(RecordForm {
            input_name: input_name(&request.input),
            engine,
            first_engine: engine,
            pass: request.pass,
            first_pass: request.pass,
            what_if: request.what_if.clone(),
            function: request.function.clone().or_else(|| header?.function.clone()).unwrap_or_default(),
            target: triples.last().map_or("", |flag| &flag[TRIPLE_FLAG.len()..]).to_owned(),
            flags: join(flags)?,
            run_lines,
            run_line,
            frontend_flags: request.needs_frontend().then_some(frontend_flags),
            stored_flags: join(stored.into_iter().flatten().map(String::as_str))?,
        })
    }

    pub fn llc_flags(&self) -> Result<Vec<String>> {
        let flags = shlex::split(&self.flags).context("The flags have an unclosed quote.")?;
        Ok(filled(&self.target).map(|target| format!("{TRIPLE_FLAG}{target}")).into_iter().chain(flags).collect())
    }

    pub fn frontend_flags(&self) -> Result<Vec<String>> {
        let flags = self.frontend_flags.as_deref().unwrap_or_default();
        shlex::split(flags).context("The front-end flags have an unclosed quote.")
    }

    pub fn keeps_what_if(&self) -> bool {
        self.pass == self.first_pass
            && (self.engine == EngineChoice::Builtin) == (self.first_engine == EngineChoice::Builtin)
    }

    pub(super) fn applied_to(&self, request: Request) -> Result<Request> {
        let what_if = if self.keeps_what_if() { self.what_if.clone() } else { WhatIf::default() };
        let function = filled(&self.function).map(str::to_owned);
        Ok(Request {
            engine: self.engine,
            pass: self.pass,
            what_if,
            function,
            llc_flags: self.llc_flags()?,
            run_line: self.run_line,
            frontend_flags: self.frontend_flags()?,
            ..request
        })
    }
}

pub(super) fn input_name(input: &InputSource) -> String {
    match input {
        InputSource::StandardInput => "standard input".to_owned(),
        InputSource::File(path) => path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned(),
        InputSource::Text { name, .. } => name.clone(),
        InputSource::Stored(input) => input.name.clone(),
    }
}

fn filled(field: &str) -> Option<&str> {
    Some(field.trim()).filter(|text| !text.is_empty())
}

/// shlex would quote every flag that has an `=`, which nobody writes.
fn join<'a>(flags: impl IntoIterator<Item = &'a str>) -> Result<String> {
    let quote = |flag: &'a str| match shlex::split(flag) {
        Some(words) if words == [flag] => Ok(flag.into()),
        _ => shlex::try_quote(flag),
    };
    Ok(flags.into_iter().map(quote).collect::<Result<Vec<_>, _>>()?.join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_survive_the_text_field() {
        let flags = ["-mattr=+a,-b", "two words", "it's", "", "#x", "a\\b"];
        let form = RecordForm { target: " wasm32 ".into(), flags: join(flags).unwrap(), ..Default::default() };
        assert!(form.flags.starts_with("-mattr=+a,-b "));
        assert_eq!(form.llc_flags().unwrap()[0], "-mtriple=wasm32");
        assert_eq!(form.llc_flags().unwrap()[1..], flags);
    }
}
