//! Why an LLVM cannot be recorded, and what the user can do about it.

use std::path::PathBuf;

use super::llc::{DEFAULT_MAJOR, FoundLlc, TESTED_MAJORS};

/// Turns on the debug log that dagscope can read.
pub const DEBUG_FLAG: &str = "-debug-only=dagcombine,isel,selectiondag,legalize-types,legalizevectorops,legalizedag";

#[derive(Debug, thiserror::Error)]
pub enum UnusableLlvm {
    #[error("no llc was found")]
    NotFound,
    #[error("cannot run {}: {cause}", llc.display())]
    CannotRun { llc: PathBuf, cause: String },
    #[error("{0}, and {1}")]
    Lacks(Box<FoundLlc>, Lack),
}

/// What an llc that runs lacks for the probe.
#[derive(Debug, thiserror::Error)]
pub enum Lack {
    #[error("an LLVM older than {} is tried only if --llc names it", TESTED_MAJORS.start())]
    RecentVersion,
    #[error("the probe runs only on Linux")]
    Linux,
    #[error("there is no llvm-config beside it; in a build tree, build the target `llvm-config`")]
    Config,
    #[error("its headers are missing")]
    Headers,
    #[error(
        "its headers are those of LLVM {version}, according to {}; in a build tree, build the targets `llc` and \
         `llvm-config` again",
        header.display()
    )]
    MatchingHeaders { header: PathBuf, version: String },
    #[error("no C++ compiler was found to build the probe with (CXX names one)")]
    Compiler,
    #[error("it is built with libc++, and no clang++ was found to build the probe with (CXX names one)")]
    Clang,
    #[error("{0}")]
    WorkingProbe(String),
}

impl UnusableLlvm {
    pub fn found(&self) -> Option<&FoundLlc> {
        match self {
            UnusableLlvm::Lacks(found, _) => Some(found),
            _ => None,
        }
    }

    /// Orders llcs by how much can be done with them.
    pub(super) fn usefulness(&self) -> Option<bool> {
        self.found().map(|found| found.has_assertions)
    }

    pub fn advice(&self) -> String {
        let install = self.remedy().map(|command| format!("To install what is missing: {command}"));
        self.alternative().into_iter().chain(install).collect::<Vec<_>>().join(" ")
    }

    /// What can be done without the probe.
    pub fn alternative(&self) -> Option<String> {
        if matches!(self, UnusableLlvm::CannotRun { .. }) {
            return Some("Check the path, which --llc or DAGSCOPE_LLC gives.".to_owned());
        }
        Some(match self.found()?.has_assertions {
            true => {
                "It has assertions, so its debug log can be stepped; what-if, --verify, --pass indvars, bisect and \
                 debug need the probe."
                    .to_owned()
            }
            false => format!(
                "It has no assertions, and so no debug log. With a build that has them, give --llc, or open what \
                 `llc {DEBUG_FLAG}` prints."
            ),
        })
    }

    /// The command that installs what is missing, on Debian and Ubuntu, if a package can help.
    pub fn remedy(&self) -> Option<String> {
        let packages = match self {
            _ if !cfg!(target_os = "linux") => return None,
            UnusableLlvm::Lacks(_, Lack::Compiler) => "g++".into(),
            UnusableLlvm::Lacks(_, Lack::Clang) => "clang libc++-dev libc++abi-dev".into(),
            UnusableLlvm::Lacks(llc, lack) if llc.major() >= *TESTED_MAJORS.start() => match lack {
                Lack::Config | Lack::Headers => format!("llvm-{}-dev", llc.major()),
                _ => return None,
            },
            _ => format!("llvm-{DEFAULT_MAJOR} llvm-{DEFAULT_MAJOR}-dev g++"),
        };
        Some(format!("sudo apt-get install {packages}"))
    }
}
