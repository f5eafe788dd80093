//! Recording again the input that a trace holds.

use anyhow::{Result, ensure};

use super::child::shell_line;
use super::input::flags::harmless;
use super::input::{self, Opened, run_line};
use super::{InputSource, Language, Request, RunLine, RunLineChoice};
use crate::trace::Header;
use crate::trace::file::looks_like_trace;

impl InputSource {
    /// A file of IR is read afresh, so that edits show. A trace, a pipe or a file that has gone cannot be.
    pub fn can_be_recorded_again(&self) -> bool {
        match self {
            InputSource::StandardInput => false,
            InputSource::Text { text, .. } => !looks_like_trace(text.as_bytes()),
            InputSource::Stored(_) => true,
            InputSource::File(path) => path.is_file() && input::is_trace(path).is_ok_and(|is_trace| !is_trace),
        }
    }
}

impl Request {
    /// The RUN lines to choose from.
    pub fn run_lines(&self) -> Vec<RunLine> {
        match (self.input.can_be_recorded_again() && !self.needs_frontend()).then(|| input::open(&self.input)) {
            Some(Ok(Opened::Module(module))) if !module.is_bitcode() => {
                run_line::llc_lines(&module.bytes, self.trusts_flags)
            }
            _ => Vec::new(),
        }
    }

    /// Whether recording it again runs clang or rustc.
    pub fn needs_frontend(&self) -> bool {
        matches!(&self.input, InputSource::File(path) if self.language.or(Language::of_file(path)).is_some())
    }

    /// Adds to the flags that llc would get, be they the user's or a RUN line's.
    pub fn add_llc_flags(&mut self, more: Vec<String>) {
        if self.llc_flags.is_empty() && self.run_line == RunLineChoice::Auto {
            self.run_line = RunLineChoice::First;
        }
        self.llc_flags.extend(more);
    }

    /// Refuses the options that a trace, which is recorded already, cannot follow.
    pub(super) fn check_for_replay(&self) -> Result<()> {
        ensure!(
            self.llc_flags.is_empty() && !self.verify && self.what_if.is_empty(),
            "{} is a trace, which is recorded already; llc flags, --verify and what-if options need IR",
            self.input
        );
        self.check_for_trace()
    }

    /// Refuses the options that shape an input before it is recorded.
    pub fn check_for_trace(&self) -> Result<()> {
        ensure!(
            self.frontend_flags.is_empty() && !matches!(self.run_line, RunLineChoice::Number(_)),
            "{} is a trace, which holds its IR and flags already; --run-line and --frontend-flags need the input itself",
            self.input
        );
        Ok(())
    }

    /// Takes the input, the function and the harmless flags from a trace. Returns a remark if flags were left out.
    pub fn take_input_from(&mut self, header: &Header) -> Result<Option<String>> {
        let input = &header.input;
        header.require_input()?;
        self.input = InputSource::Stored(Box::new(input.clone()));
        // The stored flags include the RUN line's, if one was used.
        self.run_line = RunLineChoice::None;
        self.pass = header.pass;
        self.function = self.function.take().or(header.function.clone());
        let (mut flags, mut dropped) =
            if self.trusts_flags { (header.flags.clone(), Vec::new()) } else { harmless(&header.flags) };
        flags.retain(|flag| !self.llc_flags.contains(flag));
        dropped.retain(|flag| !self.llc_flags.contains(flag));
        self.flags_from_file = flags.len();
        self.llc_flags.splice(..0, flags);
        let remark = format!(
            "These flags of the trace reach llc only if you give them again, or --trust-flags: {}",
            shell_line(&dropped)
        );
        Ok((!dropped.is_empty()).then_some(remark))
    }
}
