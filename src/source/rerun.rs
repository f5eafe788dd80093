//! Recording again the input that a trace holds.

use anyhow::{Result, ensure};

use super::{InputSource, Request};
use crate::trace::Header;

/// A trace may be a stranger's, and llc's flags can load code and write files. These only choose what code to make.
const OPTIONS: [&str; 11] = [
    "O",
    "code-model",
    "float-abi",
    "fp-contract",
    "frame-pointer",
    "march",
    "mattr",
    "mcpu",
    "mtriple",
    "relocation-model",
    "target-abi",
];
/// The same, for flags that need no value.
const SWITCHES: [&str; 8] = ["O0", "O1", "O2", "O3", "data-sections", "fast-isel", "function-sections", "global-isel"];

impl Request {
    /// Takes the input, the function and the harmless flags from a trace. Returns a remark if flags were left out.
    pub fn take_input_from(&mut self, header: &Header) -> Result<Option<String>> {
        let input = &header.input;
        ensure!(!input.text.is_empty(), "This trace does not hold its input, so it cannot be recorded again.");
        self.input = InputSource::Text { name: input.name.clone(), text: input.text.clone() };
        self.function = self.function.take().or(header.function.clone());
        // These are the user's own.
        if self.llc_flags == header.flags {
            return Ok(None);
        }
        let (harmless, others) = sort_flags(&header.flags);
        self.llc_flags.splice(..0, harmless);
        Ok((!others.is_empty()).then(|| format!("These flags of the trace were not passed on: {}", others.join(" "))))
    }
}

fn sort_flags(flags: &[String]) -> (Vec<String>, Vec<&str>) {
    let (mut harmless, mut others, mut flags) = (Vec::new(), Vec::new(), flags.iter());
    while let Some(flag) = flags.next() {
        let bare = flag.strip_prefix("--").or(flag.strip_prefix('-')).unwrap_or_default();
        let name = bare.split_once('=').map_or(bare, |(name, _)| name);
        if OPTIONS.contains(&bare) {
            // Joined, since llc would read a separate `@value` as a file of flags.
            harmless.extend(flags.next().map(|value| format!("{flag}={value}")));
        } else if OPTIONS.contains(&name) || SWITCHES.contains(&name) {
            harmless.push(flag.clone());
        } else {
            others.push(flag.as_str());
        }
    }
    (harmless, others)
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_target_and_code_generation_flags_are_repeated() {
        let flags = "--mtriple=arm -load=x.so -mcpu @file -O1 @more -load -fast-isel=0 mattr=x -mattrs=y";
        let flags: Vec<String> = flags.split(' ').map(String::from).collect();
        let (harmless, others) = super::sort_flags(&flags);
        assert_eq!(harmless, ["--mtriple=arm", "-mcpu=@file", "-O1", "-fast-isel=0"]);
        assert_eq!(others, ["-load=x.so", "@more", "-load", "mattr=x", "-mattrs=y"]);
    }
}
