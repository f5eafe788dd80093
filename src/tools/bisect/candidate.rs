//! The command that compiles a candidate: llc with only the first so many combines.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::record::child::shell_line;
use crate::record::llvm::what_if::COMBINES_VARIABLE;

pub struct CandidateCommand {
    pub llc: PathBuf,
    pub flags: Vec<String>,
    /// For an llc whose `dagcombine` counter does not work. The probe then counts and skips, and records nothing.
    pub probe: Option<PathBuf>,
}

impl CandidateCommand {
    pub fn command(&self, allowed: u64, input: &Path, output: &Path) -> Command {
        let ranges = match allowed {
            // LLVM has no empty list, so this names a counter that is never reached. It also refuses `0-0`.
            0 => (i64::MAX - 1).to_string(),
            1 => "0".to_owned(),
            _ => format!("0-{}", allowed - 1),
        };
        let mut command = Command::new(&self.llc);
        command.args(&self.flags);
        match &self.probe {
            Some(probe) => command.env(COMBINES_VARIABLE, ranges).arg("--load").arg(probe),
            None => command.arg(format!("-debug-counter=dagcombine={ranges}")),
        };
        command.arg(input).arg("-o").arg(output);
        command
    }

    /// The same, for a shell.
    pub fn text(&self, allowed: u64, input: &Path, output: &str) -> String {
        let command = self.command(allowed, input, Path::new(output));
        let settings = command.get_envs().map(|(name, value)| [name, value.unwrap_or_default()].join("=".as_ref()));
        let words = settings.chain([command.get_program()].into_iter().chain(command.get_args()).map(Into::into));
        shell_line(&words.map(|word| word.to_string_lossy().into_owned()).collect::<Vec<_>>())
    }
}
