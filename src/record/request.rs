//! What to record.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use crate::trace::{Input, Pass, WhatIf};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Request {
    pub input: InputSource,
    pub engine: EngineChoice,
    pub pass: Pass,
    pub llc: Option<PathBuf>,
    /// Record only this function, mangled or not.
    pub function: Option<String>,
    pub llc_flags: Vec<String>,
    /// So many of the first flags are from a RUN line or a trace.
    pub flags_from_file: usize,
    /// Whether such flags reach llc although they could load code or write files.
    pub trusts_flags: bool,
    pub run_line: RunLineChoice,
    /// For source code whose name does not tell.
    pub language: Option<Language>,
    /// For clang or rustc. No trace stores them.
    pub frontend_flags: Vec<String>,
    pub budgets: Budgets,
    pub what_if: WhatIf,
    /// Compare the replayed graph with a full scan of LLVM's after every step.
    pub verify: bool,
    /// Measure LLVM's time for each step, which makes every recording differ.
    pub times: bool,
}

impl Request {
    /// Whether the user's own flags drive the `dagcombine` debug counter.
    pub fn sets_combine_counter(&self) -> bool {
        self.llc_flags.iter().any(|flag| flag.contains("dagcombine="))
    }

    /// How to run it again with more flags. Alone, they would replace those of its RUN line.
    pub fn advice_to_add(&self, flags: &str) -> String {
        match self.run_line {
            RunLineChoice::Number(line) => format!("add the llc flags `{flags}`, after `--run-line {line} --`"),
            _ => format!("add the llc flags `{flags}`, after `--`"),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum InputSource {
    #[default]
    StandardInput,
    File(PathBuf),
    /// A built-in example, or other text with no file.
    Text {
        name: String,
        text: String,
    },
    /// The input that a trace holds. No front end ever runs on it.
    Stored(Box<Input>),
}

impl fmt::Display for InputSource {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            InputSource::StandardInput => out.write_str("standard input"),
            InputSource::File(path) => path.display().fmt(out),
            InputSource::Text { name, .. } => out.write_str(name),
            InputSource::Stored(input) => out.write_str(&input.name),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum EngineChoice {
    /// Real LLVM when it is usable, and otherwise the built-in engine.
    #[default]
    Auto,
    /// The llc on this machine, with dagscope's probe loaded.
    Llvm,
    /// dagscope's own combiner and HVX selector, for a subset of IR.
    Builtin,
}

/// `None` stands for the default, which the watchdog knows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Budgets {
    pub steps_per_block: Option<usize>,
    pub timeout: Option<Duration>,
    pub memory_megabytes: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Language {
    C,
    #[value(name = "c++")]
    Cpp,
    Rust,
}

impl Language {
    pub const EXTENSIONS: [(&str, Language); 9] = [
        ("c", Language::C),
        ("i", Language::C),
        ("cpp", Language::Cpp),
        ("cc", Language::Cpp),
        ("cxx", Language::Cpp),
        ("c++", Language::Cpp),
        ("C", Language::Cpp),
        ("ii", Language::Cpp),
        ("rs", Language::Rust),
    ];

    pub fn of_file(path: &Path) -> Option<Language> {
        let find = |extension: &str| Language::EXTENSIONS.into_iter().find(|(known, _)| *known == extension);
        // Case matters only for `.C`, which compilers take for C++.
        let extension = path.extension()?.to_str()?;
        Some(find(extension).or_else(|| find(&extension.to_ascii_lowercase()))?.1)
    }

    pub fn name(self) -> &'static str {
        match self {
            Language::C => "c",
            Language::Cpp => "c++",
            Language::Rust => "rust",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RunLineChoice {
    /// `First`, unless the request has llc flags of its own.
    #[default]
    Auto,
    /// The first that runs llc, if any does.
    First,
    /// From 1, among all RUN lines.
    Number(usize),
    None,
}

impl RunLineChoice {
    /// The value of `--run-line` that chooses the same.
    pub fn argument(self) -> Option<String> {
        match self {
            RunLineChoice::Auto => None,
            RunLineChoice::First => Some("first".into()),
            RunLineChoice::Number(number) => Some(number.to_string()),
            RunLineChoice::None => Some("none".into()),
        }
    }
}

impl FromStr for RunLineChoice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "first" => Ok(RunLineChoice::First),
            "none" => Ok(RunLineChoice::None),
            _ => text.parse().map(RunLineChoice::Number).map_err(|_| "expected a number, `first` or `none`"),
        }
    }
}
