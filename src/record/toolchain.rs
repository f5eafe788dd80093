//! Finds an LLVM that the probe can load into, or says what is missing.

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};

use super::child::output_of;

pub const SUPPORTED_MAJOR: &str = "22";
/// Turns on the debug log that dagscope can read.
pub const DEBUG_FLAG: &str = "-debug-only=dagcombine,isel,selectiondag,legalizedag";

#[derive(Clone, Debug)]
pub struct Toolchain {
    pub llc: PathBuf,
    pub version: String,
    pub has_assertions: bool,
    pub cxx_flags: Vec<String>,
    pub compiler: PathBuf,
}

#[derive(Debug, thiserror::Error)]
pub enum UnusableLlvm {
    #[error("no llc of LLVM {SUPPORTED_MAJOR} was found")]
    NotFound,
    #[error("cannot run {}: {cause}", llc.display())]
    CannotRun { llc: PathBuf, cause: String },
    #[error("{0}, and the probe needs LLVM {SUPPORTED_MAJOR}")]
    OtherVersion(FoundLlc),
    #[error("{0}, and there is no llvm-config beside it; in a build tree, build the target `llvm-config`")]
    NoConfig(FoundLlc),
    #[error("{0}, and its headers are missing")]
    NoHeaders(FoundLlc),
    #[error("{0}, and no C++ compiler was found to build the probe with (CXX names one)")]
    NoCompiler(FoundLlc),
    #[error("{0}, and {1}")]
    IncompatibleProbe(FoundLlc, String),
}

/// An llc that runs.
#[derive(Debug)]
pub struct FoundLlc {
    pub llc: PathBuf,
    pub version: String,
}

impl Toolchain {
    /// The LLVM of `llc`, or else the first usable one on this machine.
    pub fn find(llc: Option<&Path>) -> Result<Toolchain, UnusableLlvm> {
        if let Some(llc) = llc {
            return Toolchain::inspect(llc);
        }
        let mut nearest = UnusableLlvm::NotFound;
        for llc in installed() {
            match Toolchain::inspect(&llc) {
                Ok(toolchain) => return Ok(toolchain),
                Err(problem) if problem.usefulness() > nearest.usefulness() => nearest = problem,
                Err(_) => {}
            }
        }
        Err(nearest)
    }

    pub fn inspect(given: &Path) -> Result<Toolchain, UnusableLlvm> {
        let cannot_run = |cause: String| UnusableLlvm::CannotRun { llc: given.into(), cause };
        let llc = which::which(given).map_err(|_| cannot_run("there is no such program".into()))?;
        let config = beside(&llc, "llvm-config")
            .and_then(|config| output_of(&config, &["--version", "--assertion-mode", "--cxxflags"]).ok());
        let lines: Vec<&str> = config.iter().flat_map(|text| text.lines()).collect();
        let version = match lines.first() {
            Some(version) => (*version).to_owned(),
            None => own_version(&llc).map_err(cannot_run)?,
        };
        if version.split('.').next() != Some(SUPPORTED_MAJOR) {
            return Err(UnusableLlvm::OtherVersion(FoundLlc { llc, version }));
        }
        let [_, assertions, flags] = lines[..] else { return Err(UnusableLlvm::NoConfig(FoundLlc { llc, version })) };
        let cxx_flags = shlex::split(flags).unwrap_or_default();
        let mut include_folders = cxx_flags.iter().filter_map(|flag| flag.strip_prefix("-I"));
        if !include_folders.any(|folder| Path::new(folder).join("llvm/CodeGen/SelectionDAG.h").exists()) {
            return Err(UnusableLlvm::NoHeaders(FoundLlc { llc, version }));
        }
        let Some(compiler) = compiler() else { return Err(UnusableLlvm::NoCompiler(FoundLlc { llc, version })) };
        Ok(Toolchain { llc, version, has_assertions: assertions == "ON", cxx_flags, compiler })
    }

    /// For when the probe turns out not to compile against this LLVM, or not to load into it.
    pub fn incompatible(&self, cause: String) -> UnusableLlvm {
        UnusableLlvm::IncompatibleProbe(FoundLlc { llc: self.llc.clone(), version: self.version.clone() }, cause)
    }
}

impl FoundLlc {
    /// Only such an llc has a debug log.
    pub fn has_assertions(&self) -> bool {
        output_of(&self.llc, &["--version"]).is_ok_and(|text| text.contains("with assertions"))
    }
}

impl fmt::Display for FoundLlc {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} is LLVM {}", self.llc.display(), self.version)
    }
}

impl UnusableLlvm {
    pub fn found(&self) -> Option<&FoundLlc> {
        match self {
            UnusableLlvm::NotFound | UnusableLlvm::CannotRun { .. } => None,
            UnusableLlvm::OtherVersion(found)
            | UnusableLlvm::NoConfig(found)
            | UnusableLlvm::NoHeaders(found)
            | UnusableLlvm::NoCompiler(found)
            | UnusableLlvm::IncompatibleProbe(found, _) => Some(found),
        }
    }

    /// Orders llcs by how much can be done with them.
    fn usefulness(&self) -> Option<(bool, bool)> {
        self.found().map(|found| (found.has_assertions(), !matches!(self, UnusableLlvm::OtherVersion(_))))
    }

    pub fn advice(&self) -> String {
        let install = format!("To install what is missing: {}", self.remedy());
        self.alternative().map_or(install.clone(), |other| format!("{other} {install}"))
    }

    /// What can be done without the probe.
    pub fn alternative(&self) -> Option<String> {
        if matches!(self, UnusableLlvm::CannotRun { .. }) {
            return Some("Check the path, which --llc or DAGSCOPE_LLC gives.".to_owned());
        }
        Some(match self.found()?.has_assertions() {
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

    /// The command that installs what is missing, on Debian and Ubuntu.
    pub fn remedy(&self) -> String {
        let mut packages = match self {
            UnusableLlvm::NoCompiler(_) => vec![],
            UnusableLlvm::NoHeaders(_) => vec![format!("llvm-{SUPPORTED_MAJOR}-dev")],
            _ => vec![format!("llvm-{SUPPORTED_MAJOR}"), format!("llvm-{SUPPORTED_MAJOR}-dev")],
        };
        if compiler().is_none() {
            packages.push("g++".into());
        }
        format!("sudo apt-get install {}", packages.join(" "))
    }
}

/// Every llc on `PATH` and in Debian's folders, once each, the likeliest first.
pub fn installed() -> Vec<PathBuf> {
    let names = ["llc".to_owned(), format!("llc-{SUPPORTED_MAJOR}")];
    let on_path = names.iter().filter_map(|name| which::which_all(name).ok()).flatten();
    let packaged: BTreeSet<PathBuf> = std::fs::read_dir("/usr/lib")
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"llvm-"))
        .map(|entry| entry.path().join("bin/llc"))
        .collect();
    let mut seen = BTreeSet::new();
    on_path.chain(packaged).filter(|llc| llc.canonicalize().is_ok_and(|real| seen.insert(real))).collect()
}

fn compiler() -> Option<PathBuf> {
    match std::env::var_os("CXX").filter(|name| !name.is_empty()) {
        Some(name) => which::which(name).ok(),
        None => ["g++", "clang++", "c++"].into_iter().find_map(|name| which::which(name).ok()),
    }
}

/// Another tool of the same LLVM: beside the real file, or beside the link, with the same suffix as llc.
pub(super) fn beside(llc: &Path, tool: &str) -> Option<PathBuf> {
    [llc.canonicalize().ok()?, llc.into()].into_iter().find_map(|llc| {
        let suffix = llc.file_name()?.to_str()?.strip_prefix("llc").unwrap_or("");
        Some(llc.with_file_name(format!("{tool}{suffix}"))).filter(|path| path.exists())
    })
}

fn own_version(llc: &Path) -> Result<String, String> {
    let text = output_of(llc, &["--version"]).map_err(|error| error.to_string())?;
    let version = text.split_once("LLVM version ").and_then(|(_, rest)| rest.split_whitespace().next());
    version.map(str::to_owned).ok_or_else(|| "its --version names no LLVM version".into())
}
