//! LLVM's call stacks, with their names resolved, so that they read the same on any machine.

use std::fmt;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::graph::NodeId;

/// Stacks count from 0 in the order of the trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StackId(pub u32);

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Frame {
    /// Without `llvm::`, parameters and template arguments.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub function: Option<SmolStr>,
    /// Where a function has no name: `libLLVM.so.22.1+0x5a3c1f0`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<SmolStr>,
    /// Without its folder, since traces get attached to public bug reports.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<SmolStr>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// The compiler put this function's code into the next frame's.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub inlined: bool,
    /// How many frames are left out after this one, in a stack that is too deep to keep.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub omitted: Option<u64>,
}

/// The new nodes of a legalization phase that were made under one stack.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Creator {
    pub rule: SmolStr,
    pub stack: StackId,
    /// In ascending order.
    pub nodes: Vec<NodeId>,
}

impl Frame {
    /// `ARMISelLowering.cpp:14102`.
    pub fn location(&self) -> Option<String> {
        let file = self.file.as_ref()?;
        Some(self.line.map_or(file.to_string(), |line| format!("{file}:{line}")))
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.function, &self.address) {
            (Some(function), _) => out.write_str(function)?,
            (None, Some(address)) => write!(out, "unknown ({address})")?,
            (None, None) => out.write_str("unknown")?,
        }
        if let Some(location) = self.location() {
            write!(out, " at {location}")?;
        }
        out.write_str(if self.inlined { " (inlined)" } else { "" })
    }
}
