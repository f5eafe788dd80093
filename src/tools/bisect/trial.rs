//! Compiles one candidate and tests it.

use std::collections::HashMap;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use sha2::{Digest, Sha256};

use crate::analysis::bisection::{Trial, Verdict};
use crate::os::{self, memory_file};
use crate::record::Context;
use crate::record::child::{shell_line, temporary_folder, written_text};
use crate::record::input::ModuleFile;
use crate::record::watchdog::{Overrun, Watchdog};
use crate::tools::counter::CombineCounter;
use crate::tools::rerun::Rerun;
use crate::tools::run::Reproducer;

/// As in `git bisect run`.
const SKIP_STATUS: i32 = 125;
const MAX_OUTPUT_BYTES: u64 = 256 << 20;
const KEPT_OUTPUT_BYTES: u64 = 2000;

pub enum Test<'a> {
    /// For `sh -c`, with `{}` for the assembly file.
    Command(&'a str, Duration),
    /// An input on which the whole compilation is wrong.
    Run(&'a Reproducer),
}

pub struct TrialRunner<'a> {
    pub trials: Vec<Trial>,
    rerun: &'a Rerun,
    counter: CombineCounter,
    test: Test<'a>,
    llc_time: Duration,
    input: ModuleFile,
    /// By the assembly's digest. Many candidates are the same, and the test may be slow.
    tested: HashMap<Vec<u8>, Trial>,
}

/// How a process ended, or which budget it overran.
type Ending = Result<ExitStatus, String>;

impl<'a> TrialRunner<'a> {
    pub(super) fn new(rerun: &'a Rerun, test: Test<'a>, llc_time: Duration, context: &mut Context) -> Result<Self> {
        let (counter, input) = (CombineCounter::new(rerun, context)?, rerun.module.file()?);
        Ok(TrialRunner { trials: Vec::new(), rerun, counter, test, llc_time, input, tested: HashMap::new() })
    }

    /// llc with only the first so many combines.
    fn command(&self, allowed: u64, input: &Path, output: &Path) -> Command {
        let mut llc = Command::new(&self.rerun.toolchain.llc.path);
        self.counter.allow_first(llc.args(&self.rerun.request.llc_flags), allowed);
        llc.arg(input).arg("-o").arg(output);
        llc
    }

    /// The same, for a shell.
    pub fn command_line(&self, allowed: u64, input: &Path, output: &str) -> String {
        let command = self.command(allowed, input, Path::new(output));
        let settings = command
            .get_envs()
            .map(|(name, value)| format!("{}={} ", name.display(), shell_line(&[value.unwrap_or_default()])));
        settings.collect::<String>()
            + &shell_line(&[command.get_program()].into_iter().chain(command.get_args()).collect::<Vec<_>>())
    }

    fn run_llc(&self, llc: &mut Command, context: &Context) -> Result<(Ending, String)> {
        // An abort is common here, and naming its stack would take longer than the compilation.
        llc.env("LLVM_DISABLE_SYMBOLIZATION", "1");
        let mut watchdog = Watchdog::new(context);
        watchdog.timeout = self.llc_time;
        run(llc, &watchdog, "--timeout", 1 << 18)
    }

    pub fn try_candidate(&mut self, allowed: u64, context: &mut Context) -> Result<Trial> {
        let judged = |verdict, reason| Trial { allowed, verdict, reason, output: String::new() };
        let trial = match self.test {
            Test::Command(command, timeout) => {
                // A folder each, so that the test never finds what it made of an earlier candidate.
                let folder = temporary_folder().context("cannot make a temporary folder")?;
                let assembly = std::path::absolute(folder.path().join("candidate.s"))?;
                match self.compile(allowed, &assembly, context)? {
                    Some(reason) => judged(Verdict::Skipped, reason),
                    None => self.run_test(allowed, &assembly, command, timeout, context)?,
                }
            }
            Test::Run(reproducer) => match reproducer.symptom(|llc| self.counter.allow_first(llc, allowed), context) {
                _ if context.cancel.is_requested() => bail!("the bisection was cancelled"),
                Ok(None) => judged(Verdict::Good, "the function is right on the input".into()),
                Ok(Some(_)) => judged(Verdict::Bad, "the function is wrong on the input".into()),
                Err(obstacle) => judged(Verdict::Skipped, obstacle.to_string()),
            },
        };
        if trial.verdict == Verdict::Skipped {
            context.sink.status(&format!("skipped: {}", trial.reason));
        }
        self.trials.push(trial.clone());
        Ok(trial)
    }

    /// Why there is no assembly, if there is none.
    fn compile(&self, allowed: u64, assembly: &Path, context: &Context) -> Result<Option<String>> {
        let (ending, output) = self.run_llc(&mut self.command(allowed, &self.input.path, assembly), context)?;
        let error = output.lines().find(|line| line.contains("LLVM ERROR: ") || line.contains("error: "));
        Ok(match (ending, error) {
            (Ok(status), _) if status.success() => None,
            (Ok(_), Some(error)) => Some(format!("llc failed: {error}")),
            (ending, _) => Some(format!("llc {}", describe(&ending))),
        })
    }

    fn run_test(
        &mut self,
        allowed: u64,
        assembly: &Path,
        command: &str,
        timeout: Duration,
        context: &Context,
    ) -> Result<Trial> {
        let digest = Sha256::digest(std::fs::read(assembly).context("llc wrote no assembly")?).to_vec();
        if let Some(earlier) = self.tested.get(&digest) {
            return Ok(Trial { allowed, ..earlier.clone() });
        }

        let mut shell = Command::new("/bin/sh");
        shell.arg("-c").arg(command.replace("{}", &shell_line(&[assembly])));
        let watchdog = Watchdog::with_timeout(context, Some(timeout));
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
