//! Recording again the input that a trace holds.

use std::fs::File;
use std::io::Read;

use anyhow::{Result, ensure};

use super::llvm::shell_line;
use super::{InputSource, Request};
use crate::trace::Header;
use crate::trace::file::looks_like_trace;

/// The stored flags that are repeated. A trace may be a stranger's, and other flags load code and write files.
const OPTIONS: &str = "mtriple march mcpu mattr mtune target-abi float-abi meabi relocation-model code-model \
    frame-pointer thread-model exception-model fp-contract denormal-fp-math denormal-fp-math-f32 O";
const SWITCHES: &str = "O0 O1 O2 O3 fast-isel global-isel global-isel-abort function-sections data-sections \
    emulated-tls tailcallopt verify-machineinstrs asm-verbose enable-unsafe-fp-math enable-no-infs-fp-math \
    enable-no-nans-fp-math enable-no-signed-zeros-fp-math enable-no-trapping-fp-math";

impl InputSource {
    /// A file of IR is read afresh, so that edits show. A trace, a pipe or a file that has gone cannot be.
    pub fn can_be_recorded_again(&self) -> bool {
        match self {
            InputSource::StandardInput => false,
            InputSource::Text { text, .. } => !looks_like_trace(text.as_bytes()),
            InputSource::File(path) => {
                let mut start = Vec::new();
                path.is_file()
                    && File::open(path).and_then(|file| file.take(64).read_to_end(&mut start)).is_ok()
                    && !looks_like_trace(&start)
            }
        }
    }
}

impl Request {
    /// Takes the input, the function and the harmless flags from a trace. Returns a remark if flags were left out.
    pub fn take_input_from(&mut self, header: &Header) -> Result<Option<String>> {
        let input = &header.input;
        ensure!(!input.text.is_empty(), "This trace does not hold its input, so it cannot be recorded again.");
        self.input = InputSource::Text { name: input.name.clone(), text: input.text.clone() };
        self.pass = header.pass();
        self.function = self.function.take().or(header.function.clone());
        let (mut flags, mut dropped) = harmless(&header.flags);
        flags.retain(|flag| !self.llc_flags.contains(flag));
        dropped.retain(|flag| !self.llc_flags.contains(flag));
        self.llc_flags.splice(..0, flags);
        let remark =
            format!("These flags of the trace reach llc only if you give them again: {}", shell_line(&dropped));
        Ok((!dropped.is_empty()).then_some(remark))
    }
}

/// Splits flags into those that only choose a target or a kind of code, and the rest.
fn harmless(flags: &[String]) -> (Vec<String>, Vec<String>) {
    let is_in = |list: &str, name: &str| list.split_whitespace().any(|known| known == name);
    let (mut kept, mut dropped) = (Vec::new(), Vec::new());
    let mut flags = flags.iter();
    while let Some(flag) = flags.next() {
        let option = flag.strip_prefix("--").or(flag.strip_prefix('-')).unwrap_or("");
        let name = option.split_once('=').map_or(option, |(name, _)| name);
        if is_in(OPTIONS, option) {
            // Joined, or llc would read a value that starts with `@` as a file of options.
            kept.extend(flags.next().map(|value| format!("{flag}={value}")));
        } else if is_in(OPTIONS, name) || is_in(SWITCHES, name) {
            kept.push(flag.clone());
        } else {
            dropped.push(flag.clone());
        }
    }
    (kept, dropped)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_target_and_code_generation_flags_are_repeated() {
        let flags = "-mtriple armv7 --mcpu=a -O1 -load=x.so -load y.so @more -mattr @f -fast-isel=0 mcpu=b -mcpux=c";
        let (kept, dropped) = harmless(&flags.split(' ').map(String::from).collect::<Vec<_>>());
        assert_eq!(kept.join(" "), "-mtriple=armv7 --mcpu=a -O1 -mattr=@f -fast-isel=0");
        assert_eq!(dropped.join(" "), "-load=x.so -load y.so @more mcpu=b -mcpux=c");
    }
}
