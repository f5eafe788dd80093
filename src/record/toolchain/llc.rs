//! What an llc says about itself.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::record::child::output_of;

/// The releases that the probe is tested with. Any other is tried too, after a check on a known function.
pub const TESTED_MAJORS: RangeInclusive<u32> = 18..=23;
/// Used where several are installed and none is named, so that a script's step numbers keep their meaning.
pub const DEFAULT_MAJOR: u32 = 22;

/// An llc that runs.
#[derive(Clone, Debug)]
pub struct FoundLlc {
    /// What is run. It may be a link or a wrapper script.
    pub path: PathBuf,
    /// What `path` runs in the end.
    pub executable: PathBuf,
    pub version: String,
    /// Only such an llc has a debug log.
    pub has_assertions: bool,
}

impl FoundLlc {
    pub fn at(given: &Path) -> Result<FoundLlc, String> {
        let path = which::which(given).map_err(|_| "there is no such program")?;
        let text = output_of(&path, &["--version"]).map_err(|error| error.to_string())?;
        let version = text.split_once("LLVM version ").and_then(|(_, rest)| rest.split_whitespace().next());
        let version = version.ok_or("its --version names no LLVM version")?.to_owned();
        let executable = wrapped_by(&path).unwrap_or_else(|| path.clone());
        let executable = executable.canonicalize().unwrap_or(executable);
        Ok(FoundLlc { path, executable, version, has_assertions: text.contains("with assertions") })
    }

    pub fn major(&self) -> u32 {
        self.version.split('.').next().and_then(|major| major.parse().ok()).unwrap_or(0)
    }

    /// A version such as `23.0.0git` lies between two releases.
    pub fn is_tested_release(&self) -> bool {
        TESTED_MAJORS.contains(&self.major()) && self.version.chars().all(|c| c.is_ascii_digit() || c == '.')
    }

    /// The build tree or the installation.
    pub fn prefix(&self) -> &Path {
        self.executable.ancestors().nth(2).unwrap_or(&self.executable)
    }

    /// Another tool of the same LLVM: beside the executable, or beside the link to it, with the same suffix as llc.
    pub fn tool(&self, name: &str) -> Option<PathBuf> {
        [&self.executable, &self.path].into_iter().find_map(|llc| {
            let suffix = llc.file_name()?.to_str()?.strip_prefix("llc").unwrap_or("");
            Some(llc.with_file_name(format!("{name}{suffix}"))).filter(|path| path.exists())
        })
    }
}

impl fmt::Display for FoundLlc {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} is LLVM {}", self.path.display(), self.version)
    }
}

/// The llc that a script runs. LLVM names its own program when it is given an option that it does not know.
fn wrapped_by(script: &Path) -> Option<PathBuf> {
    let mut start = [0; 2];
    File::open(script).ok()?.read_exact(&mut start).ok().filter(|()| start == *b"#!")?;
    let output = Command::new(script).arg("-dagscope-no-such-option").stdin(Stdio::null()).output().ok()?;
    which::which(String::from_utf8_lossy(&output.stderr).split_once("Try: '")?.1.split_once(" --help'")?.0).ok()
}
