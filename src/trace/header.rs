//! What was recorded, by which engine, and what that engine could see.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Pass, WhatIf};
use crate::graph::SourcePlace;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    pub engine: Engine,
    #[serde(default)]
    pub graph: GraphKind,
    #[serde(skip)]
    pub pass: Pass,
    #[serde(skip)]
    pub capabilities: Capabilities,
    pub input: Input,
    /// The code generation flags, as given to llc.
    #[serde(default)]
    pub flags: Vec<String>,
    /// The `--function` that the recording was limited to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
    /// What this source cannot see or do, a sentence each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub limits: Vec<String>,
    #[serde(default, skip_serializing_if = "WhatIf::is_empty")]
    pub what_if: WhatIf,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Engine {
    pub kind: EngineKind,
    /// LLVM's version, or dagscope's for the built-in engine. A log may not tell it.
    pub version: String,
    /// Tells two builds of one version apart. It holds no path, since traces get attached to public bug reports.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub build: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub assertions: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum EngineKind {
    #[default]
    Llvm,
    Builtin,
    /// Rebuilt from what an LLVM with assertions prints.
    Log,
}

/// What the source of a trace could see. Readers ask this, and never which source it was.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Capabilities {
    /// Each change was seen as it happened. Otherwise the steps are inferred, and some may be missing.
    pub observed_steps: bool,
    pub worklist: bool,
    /// Each block's first graph is the one that was built. Otherwise that holds only in the build phase.
    pub initial_graphs: bool,
    /// Leaves give blocks, IR values and metadata by name, and not by an address that differs in every run.
    pub stable_names: bool,
    /// The run can be repeated with a hook overridden or a combine skipped.
    pub what_if: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum GraphKind {
    #[default]
    Dag,
    /// A block of the trace is a whole function, and its nodes have [`crate::graph::ssa::Ssa`].
    Ir,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Input {
    /// The file's name, without its folder, since traces get attached to public bug reports.
    pub name: String,
    /// IR or a DAG. For source code and bitcode, the IR that was made of it.
    pub text: String,
    /// The file that a front end compiled. Empty if its lines are not those that debug locations count.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// What became of the input on its way to the engine, such as which RUN line gave the flags.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

impl Input {
    /// The number and the text of the innermost line of `source` that a debug location names.
    pub fn source_line(&self, location: &str) -> Option<(usize, &str)> {
        let source = self.source.as_ref()?;
        self.lines_in(location).find_map(|number| Some((number, source.lines().nth(number.checked_sub(1)?)?.trim())))
    }

    /// The lines of this file, from 1, that a debug location names: the innermost, then those that it was inlined at.
    pub fn lines_in<'a>(&'a self, location: &'a str) -> impl Iterator<Item = usize> + 'a {
        SourcePlace::all_in(location).filter(|place| place.file == self.name && place.line > 0).map(|place| place.line)
    }
}

impl Capabilities {
    pub fn all(seen: bool) -> Capabilities {
        Capabilities { observed_steps: seen, worklist: seen, initial_graphs: seen, stable_names: seen, what_if: seen }
    }
}

impl Default for Capabilities {
    fn default() -> Capabilities {
        Capabilities::all(true)
    }
}

impl Header {
    /// Fails unless the input can be recorded again from this header.
    pub fn require_input(&self) -> anyhow::Result<()> {
        match self.engine.kind {
            _ if !self.input.text.is_empty() => Ok(()),
            EngineKind::Log => anyhow::bail!("This trace was rebuilt from a debug log, and recording again needs IR."),
            _ => anyhow::bail!("This trace does not hold its input, so it cannot be recorded again."),
        }
    }

    /// `LLVM 22.1.8`, or `built-in engine 0.1.0 (without commute-hook)`.
    pub fn engine_name(&self) -> String {
        match self.what_if.differences().join(", ") {
            differences if differences.is_empty() => self.engine.to_string(),
            differences => format!("{} ({differences})", self.engine),
        }
    }
}

impl Engine {
    pub fn new(kind: EngineKind, version: &str) -> Engine {
        Engine { kind, version: version.into(), ..Engine::default() }
    }

    /// `build 3fa2c1d9, with assertions`.
    pub fn build_name(&self) -> Option<String> {
        Some(format!("build {}{}", self.build.as_ref()?, if self.assertions { ", with assertions" } else { "" }))
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            EngineKind::Llvm => write!(out, "LLVM {}", self.version),
            EngineKind::Builtin => write!(out, "built-in engine {}", self.version),
            EngineKind::Log if self.version.is_empty() => out.write_str("debug log"),
            EngineKind::Log => write!(out, "debug log of LLVM {}", self.version),
        }
    }
}
