//! The other tools of the LLVM whose llc will read their output.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex::Regex;

use super::child::output_of;
use super::toolchain::{DEFAULT_MAJOR, FoundLlc, Toolchain, installed};

pub struct LlvmTools {
    /// There may be none, since the built-in engine needs none.
    llc: Option<FoundLlc>,
    pub major: u32,
}

impl LlvmTools {
    pub fn of(llc: Option<&Path>) -> LlvmTools {
        let llc = match llc {
            Some(llc) => FoundLlc::at(llc).ok(),
            None => (Toolchain::find(None).map(|toolchain| toolchain.llc).ok())
                .or_else(|| installed().iter().find_map(|llc| FoundLlc::at(llc).ok())),
        };
        LlvmTools { major: llc.as_ref().map_or(DEFAULT_MAJOR, FoundLlc::major), llc }
    }

    /// Beside llc, or else on `PATH`. An older one will do, since llc reads older IR.
    pub fn find(&self, tool: &str) -> Result<PathBuf> {
        let major = self.major;
        let is_old_enough = |path: &PathBuf| llvm_major(path, "--version").is_some_and(|its| its <= major);
        let found = (self.llc.as_ref().and_then(|llc| llc.tool(tool)))
            .or_else(|| which::which(format!("{tool}-{major}")).ok())
            .or_else(|| which::which(tool).ok().filter(is_old_enough));
        let package = if tool == "clang" { "clang" } else { "llvm" };
        found.with_context(|| {
            format!(
                "there is no {tool} of LLVM {major} beside llc or on PATH. \
                 To install it: sudo apt-get install {package}-{major}"
            )
        })
    }
}

/// Of the LLVM in a program that names it when given `flag`.
pub fn llvm_major(program: &Path, flag: &str) -> Option<u32> {
    static VERSION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?:LLVM|clang) version:? (\d+)").expect("it is valid"));
    VERSION.captures(&output_of(program, &[flag]).ok()?)?[1].parse().ok()
}
