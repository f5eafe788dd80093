//! Compiles one candidate and runs the user's test on it.

use std::collections::HashMap;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use super::{Test, counter_flag};
use crate::analysis::bisection::{Trial, Verdict};
use crate::record::Cancel;
use crate::record::child::{GuardedChild, memory_file, shell_line, written_text};
use crate::record::llvm::llc::input_path;
use crate::record::llvm::supervise::MEMORY_MEGABYTES;
use crate::tools::rerun::{Progress, Rerun};

/// As in `git bisect run`.
const SKIP_STATUS: i32 = 125;
const MAX_OUTPUT_MEGABYTES: u64 = 256;
const KEPT_OUTPUT_BYTES: u64 = 2000;
const POLL: Duration = Duration::from_millis(5);

pub struct TrialRunner<'a> {
    pub trials: Vec<Trial>,
    rerun: &'a Rerun,
    test: &'a Test,
    llc_time: Duration,
    cancel: &'a Cancel,
    input: (PathBuf, Option<TempDir>),
    /// By the assembly's digest. Many candidates are the same, and the test may be slow.
    tested: HashMap<Vec<u8>, Trial>,
}

/// How a process ended, or which budget it overran.
type Ending = Result<ExitStatus, String>;

impl<'a> TrialRunner<'a> {
    pub(super) fn new(rerun: &'a Rerun, test: &'a Test, llc_time: Duration, cancel: &'a Cancel) -> Result<Self> {
        let input = input_path(&rerun.module).context("cannot write a temporary copy of the input")?;
        Ok(TrialRunner { trials: Vec::new(), rerun, test, llc_time, cancel, input, tested: HashMap::new() })
    }

    pub fn try_candidate(&mut self, allowed: u64, progress: Progress) -> Result<Trial> {
        // A folder each, so that the test never finds what it made of an earlier candidate.
        let folder =
            tempfile::Builder::new().prefix("dagscope-").tempdir().context("cannot make a temporary folder")?;
        let assembly = std::path::absolute(folder.path().join("candidate.s"))?;
        let trial = match self.compile(allowed, &assembly)? {
            Some(reason) => Trial { allowed, verdict: Verdict::Skipped, reason, output: String::new() },
            None => self.run_test(allowed, &assembly)?,
        };
        if trial.verdict == Verdict::Skipped {
            progress(&format!("skipped: {}", trial.reason));
        }
        self.trials.push(trial.clone());
        Ok(trial)
    }

    /// Why there is no assembly, if there is none.
    fn compile(&self, allowed: u64, assembly: &Path) -> Result<Option<String>> {
        let mut llc = Command::new(&self.rerun.toolchain.llc);
        llc.args(&self.rerun.request.llc_flags).arg(counter_flag(allowed)).arg(&self.input.0).arg("-o").arg(assembly);
        // An abort is common here, and naming its stack would take longer than the compilation.
        llc.env("LLVM_DISABLE_SYMBOLIZATION", "1");
        let memory = self.rerun.request.budgets.memory_megabytes.unwrap_or(MEMORY_MEGABYTES);
        let (ending, output) = self.run(&mut llc, (self.llc_time, "--timeout"), memory, 1 << 18)?;
        let error = output.lines().find(|line| line.contains("LLVM ERROR: ") || line.contains("error: "));
        Ok(match (ending, error) {
            (Ok(status), _) if status.success() => None,
            (Ok(_), Some(error)) => Some(format!("llc failed: {error}")),
            (ending, _) => Some(format!("llc {}", describe(&ending))),
        })
    }

    fn run_test(&mut self, allowed: u64, assembly: &Path) -> Result<Trial> {
        let digest = Sha256::digest(std::fs::read(assembly).context("llc wrote no assembly")?).to_vec();
        if let Some(earlier) = self.tested.get(&digest) {
            return Ok(Trial { allowed, ..earlier.clone() });
        }
        let path = assembly.to_str().context("the temporary folder's name is not UTF-8")?;
        let mut shell = Command::new("/bin/sh");
        shell.arg("-c").arg(self.test.command.replace("{}", &shell_line(&[path])));
        let (ending, output) =
            self.run(&mut shell, (self.test.timeout, "--test-timeout"), u64::MAX, KEPT_OUTPUT_BYTES)?;
        let verdict = match ending.as_ref().map(ExitStatus::code) {
            Ok(Some(0)) => Verdict::Good,
            Ok(Some(SKIP_STATUS)) | Err(_) => Verdict::Skipped,
            Ok(_) => Verdict::Bad,
        };
        let trial = Trial { allowed, verdict, reason: format!("the test {}", describe(&ending)), output };
        self.tested.insert(digest, trial.clone());
        Ok(trial)
    }

    /// Also returns the last `kept` bytes of the output.
    fn run(
        &self,
        command: &mut Command,
        time: (Duration, &str),
        megabytes: u64,
        kept: u64,
    ) -> Result<(Ending, String)> {
        let (output, (limit, option)) = (memory_file()?, time);
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?);
        let mut child =
            GuardedChild::spawn(command).with_context(|| format!("cannot run {}", command.get_program().display()))?;
        let started = Instant::now();
        let ending = loop {
            ensure!(!self.cancel.is_requested(), "the bisection was cancelled");
            if let Some(status) = child.process.try_wait()? {
                break Ok(status);
            } else if started.elapsed() > limit {
                break Err(format!("had not finished after {:.1} s ({option})", limit.as_secs_f64()));
            } else if child.memory().is_some_and(|held| held > megabytes) {
                break Err(format!("used more than {megabytes} MB (--max-memory)"));
            } else if output.metadata()?.len() >> 20 > MAX_OUTPUT_MEGABYTES {
                break Err(format!("printed more than {MAX_OUTPUT_MEGABYTES} MB"));
            }
            sleep(POLL);
        };
        drop(child);
        Ok((ending, written_text(&output, kept)?))
    }
}

fn describe(ending: &Ending) -> String {
    match ending.as_ref().map(|status| (status.code(), status.signal())) {
        Ok((Some(code), _)) => format!("exited with {code}"),
        Ok((None, signal)) => {
            format!("died of {}", signal.and_then(signal_hook::low_level::signal_name).unwrap_or("a signal"))
        }
        Err(overrun) => overrun.clone(),
    }
}
