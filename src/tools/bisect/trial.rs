//! Compiles one candidate and runs the user's test on it.

use std::collections::HashMap;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use regex::Regex;
use sha2::{Digest, Sha256};

use super::Test;
use super::candidate::CandidateCommand;
use crate::analysis::bisection::{Trial, Verdict};
use crate::os::{self, memory_file};
use crate::record::child::{shell_line, temporary_folder, written_text};
use crate::record::input::ModuleFile;
use crate::record::llvm::probe_cache::{self, ISEL_PROBE};
use crate::record::watchdog::{Overrun, Watchdog};
use crate::record::{Context, RecordError};
use crate::tools::rerun::Rerun;

/// As in `git bisect run`.
const SKIP_STATUS: i32 = 125;
const MAX_OUTPUT_BYTES: u64 = 256 << 20;
const KEPT_OUTPUT_BYTES: u64 = 2000;

pub struct TrialRunner<'a> {
    pub trials: Vec<Trial>,
    pub candidate: CandidateCommand,
    test: &'a Test,
    llc_time: Duration,
    input: ModuleFile,
    /// By the assembly's digest. Many candidates are the same, and the test may be slow.
    tested: HashMap<Vec<u8>, Trial>,
}

/// How a process ended, or which budget it overran.
type Ending = Result<ExitStatus, String>;

impl<'a> TrialRunner<'a> {
    pub(super) fn new(rerun: &Rerun, test: &'a Test, llc_time: Duration, context: &mut Context) -> Result<Self> {
        let (llc, flags) = (rerun.toolchain.llc.path.clone(), rerun.request.llc_flags.clone());
        let (candidate, input) = (CandidateCommand { llc, flags, probe: None }, rerun.module.file()?);
        let mut runner = TrialRunner { trials: Vec::new(), candidate, test, llc_time, input, tested: HashMap::new() };
        if !runner.has_combine_counter(context)? {
            let probe = probe_cache::compiled(ISEL_PROBE, &rerun.toolchain, context);
            runner.candidate.probe = Some(probe.map_err(RecordError::into_error)?);
        }
        Ok(runner)
    }

    /// Builds without assertions have it from LLVM 22 on, and others from 19. A version's number does not tell for a
    /// fork or a checkout of main, so llc is asked how far its counter gets.
    fn has_combine_counter(&self, context: &Context) -> Result<bool> {
        static COUNTED: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"dagcombine *: \{[1-9]").expect("it is valid"));
        let mut llc = self.candidate.command(i64::MAX as u64, &self.input.path, Path::new("/dev/null"));
        Ok(COUNTED.is_match(&self.run_llc(llc.arg("-print-debug-counter"), context)?.1))
    }

    fn run_llc(&self, llc: &mut Command, context: &Context) -> Result<(Ending, String)> {
        // An abort is common here, and naming its stack would take longer than the compilation.
        llc.env("LLVM_DISABLE_SYMBOLIZATION", "1");
        let mut watchdog = Watchdog::new(context);
        watchdog.timeout = self.llc_time;
        run(llc, &watchdog, "--timeout", 1 << 18)
    }

    pub fn try_candidate(&mut self, allowed: u64, context: &mut Context) -> Result<Trial> {
        // A folder each, so that the test never finds what it made of an earlier candidate.
        let folder = temporary_folder().context("cannot make a temporary folder")?;
        let assembly = std::path::absolute(folder.path().join("candidate.s"))?;
        let trial = match self.compile(allowed, &assembly, context)? {
            Some(reason) => Trial { allowed, verdict: Verdict::Skipped, reason, output: String::new() },
            None => self.run_test(allowed, &assembly, context)?,
        };
        if trial.verdict == Verdict::Skipped {
            context.sink.status(&format!("skipped: {}", trial.reason));
        }
        self.trials.push(trial.clone());
        Ok(trial)
    }

    /// Why there is no assembly, if there is none.
    fn compile(&self, allowed: u64, assembly: &Path, context: &Context) -> Result<Option<String>> {
        let (ending, output) =
            self.run_llc(&mut self.candidate.command(allowed, &self.input.path, assembly), context)?;
        let error = output.lines().find(|line| line.contains("LLVM ERROR: ") || line.contains("error: "));
        Ok(match (ending, error) {
            (Ok(status), _) if status.success() => None,
            (Ok(_), Some(error)) => Some(format!("llc failed: {error}")),
            (ending, _) => Some(format!("llc {}", describe(&ending))),
        })
    }

    fn run_test(&mut self, allowed: u64, assembly: &Path, context: &Context) -> Result<Trial> {
        let digest = Sha256::digest(std::fs::read(assembly).context("llc wrote no assembly")?).to_vec();
        if let Some(earlier) = self.tested.get(&digest) {
            return Ok(Trial { allowed, ..earlier.clone() });
        }
        let path = assembly.to_str().context("the temporary folder's name is not UTF-8")?;
        let mut shell = Command::new("/bin/sh");
        shell.arg("-c").arg(self.test.command.replace("{}", &shell_line(&[path])));
        let watchdog = Watchdog::with_timeout(context, Some(self.test.timeout));
        let (ending, output) = run(&mut shell, &watchdog, "--test-timeout", KEPT_OUTPUT_BYTES)?;
        let verdict = match ending.as_ref().map(ExitStatus::code) {
            Ok(Some(0)) => Verdict::Good,
            Ok(Some(SKIP_STATUS)) | Err(_) => Verdict::Skipped,
            Ok(_) => Verdict::Bad,
        };
        let trial = Trial { allowed, verdict, reason: format!("the test {}", describe(&ending)), output };
        self.tested.insert(digest, trial.clone());
        Ok(trial)
    }
}

/// Also returns the last `kept` bytes of the output. `option` is the one that sets the timeout.
fn run(command: &mut Command, watchdog: &Watchdog, option: &str, kept: u64) -> Result<(Ending, String)> {
    let output = memory_file()?;
    let ending = match watchdog.run(command.stdin(Stdio::null()), &[&output], MAX_OUTPUT_BYTES)? {
        Err(Overrun::Cancelled) => bail!("the bisection was cancelled"),
        Err(Overrun::Timeout(limit)) => Err(format!("had not finished after {:.1} s ({option})", limit.as_secs_f64())),
        ending => ending.map_err(|overrun| overrun.to_string()),
    };
    Ok((ending, written_text(&output, kept)?))
}

fn describe(ending: &Ending) -> String {
    match ending.as_ref().map(|&status| (status.code(), os::fatal_signal(status))) {
        Ok((Some(code), _)) => format!("exited with {code}"),
        Ok((None, signal)) => format!("died of {}", signal.as_deref().unwrap_or("a signal")),
        Err(overrun) => overrun.clone(),
    }
}
