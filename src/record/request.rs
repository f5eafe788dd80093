//! What to record, and where the events go.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::{Language, RunLineChoice};
use crate::trace::{Event, Input, Pass, Trace, WhatIf};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Request {
    pub input: InputSource,
    pub engine: EngineChoice,
    pub pass: Pass,
    pub llc: Option<PathBuf>,
    /// Record only this function, mangled or not.
    pub function: Option<String>,
    pub llc_flags: Vec<String>,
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

/// `None` stands for the default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Budgets {
    pub steps_per_block: Option<usize>,
    pub timeout: Option<Duration>,
    pub memory_megabytes: Option<u64>,
}

/// Receives a source's events. An error stops the source.
pub trait Sink {
    fn event(&mut self, event: Event) -> anyhow::Result<()>;

    /// Says what a source that has no steps to show yet is busy with.
    fn status(&mut self, _message: &str) {}

    /// The source has nothing more for the moment: a time to pass on what is buffered.
    fn idle(&mut self) -> anyhow::Result<()> {
        Ok(())
    }
}

impl Sink for Trace {
    fn event(&mut self, event: Event) -> anyhow::Result<()> {
        Ok(self.push(event)?)
    }
}

/// Asks a running source to stop. It ends its trace as cancelled.
#[derive(Clone, Debug, Default)]
pub struct Cancel(pub Arc<AtomicBool>);

impl Cancel {
    pub fn request(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn is_requested(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}
