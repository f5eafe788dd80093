//! gdb or lldb, stopped inside LLVM at one step. `probe/stop.h` is the other half.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use anyhow::{Context as _, Result, anyhow, ensure};

use super::rerun::{ProgressOnly, Rerun};
use crate::os::{self, memory_file};
use crate::record::child::path_argument;
use crate::record::llvm::llc;
use crate::record::llvm::questions::StepAddress;
use crate::record::toolchain::{FoundLlc, newest_on_path};
use crate::record::{Cancel, Context, Request};
use crate::trace::{StepId, Trace};

const GDB_COMMANDS: [&str; 9] = [
    "set breakpoint pending on",
    "break dagscopeStops",
    "run",
    "set $node = *(void **)&dagscopeNode",
    "set *(int *)&dagscopeIsHeld = 1",
    "delete $bpnum",
    "tbreak *(*(void **)&dagscopeResume)",
    "continue",
    "set breakpoint pending auto",
];

const LLDB_COMMANDS: [&str; 6] = [
    "breakpoint set --one-shot true --name dagscopeStops",
    "process launch --disable-aslr false",
    "expression void *$node = *(void **)&dagscopeNode",
    "memory write --size 4 `&dagscopeIsHeld` 1",
    "breakpoint set --one-shot true --address `*(void **)&dagscopeResume`",
    "continue",
];

pub struct Debugger {
    program: PathBuf,
    /// To run once it has stopped at the step.
    pub commands: Vec<String>,
    /// Whether to quit after them.
    pub is_batch: bool,
}

/// A run of llc that is known to come to the step.
pub struct StopPoint {
    /// Holds at least the steps up to this one.
    pub trace: Trace,
    pub step: StepId,
    rerun: Rerun,
    probe: PathBuf,
}

impl StopPoint {
    /// With no `step`, the last.
    pub fn find(
        request: &Request,
        step: Option<StepId>,
        cancel: &Cancel,
        progress: &mut dyn FnMut(&str),
    ) -> Result<StopPoint> {
        let context = &mut Context { request, cancel, sink: &mut ProgressOnly(progress) };
        let rerun = Rerun::open(context)?;
        let FoundLlc { path, executable, .. } = &rerun.toolchain.llc;
        ensure!(
            path.canonicalize()? == *executable,
            "{} is a script, which a debugger cannot load. Give --llc {}, and the script's flags after `--`",
            path.display(),
            executable.display()
        );
        let (trace, step) = rerun.record_until_stop(step, context)?;
        let probe = rerun.probe(context)?;
        Ok(StopPoint { trace, step, rerun, probe })
    }
}

impl Debugger {
    pub fn find(name: &Path) -> Result<Debugger> {
        // Debian calls it lldb-22.
        let program = which::which(name).ok().or_else(|| newest_on_path(name.to_str()?));
        let program = program.ok_or_else(|| {
            anyhow!("there is no debugger `{}`; install gdb, or name another with --debugger", name.display())
        })?;
        Ok(Debugger { program, commands: Vec::new(), is_batch: false })
    }

    /// Becomes the debugger, which thereby has the terminal and its signals to itself. A batch is waited for instead,
    /// since a debugger's status does not say whether it stopped.
    pub fn run(&self, stop: &StopPoint) -> Result<ExitStatus> {
        let Rerun { toolchain, module, request, .. } = &stop.rerun;
        let is_lldb = self.program.file_name().and_then(OsStr::to_str).is_some_and(|name| name.contains("lldb"));
        let (own, each, rest): (&[&str], _, _) =
            if is_lldb { (&LLDB_COMMANDS, "-o", "--") } else { (&GDB_COMMANDS, "-ex", "--args") };
        let mut command = Command::new(&self.program);
        command.args((!is_lldb).then_some("-q")).args(self.is_batch.then_some("--batch"));
        for line in own.iter().copied().chain(self.commands.iter().map(String::as_str)) {
            command.args([each, line]);
        }

        let (mut copy, receipt) = (memory_file()?, memory_file()?);
        let input = match &module.path {
            Some(path) => path_argument(path),
            None => copy.write_all(&module.bytes).and_then(|()| lasting_path(&mut command, &copy))?,
        };
        let mut llc = llc::probed(toolchain, &stop.probe, request);
        llc.arg(input)
            .args(["-o", "/dev/null"])
            .env("DAGSCOPE_PROBE_STOP", StepAddress::of(&stop.trace, stop.step)?.to_string());
        llc.env("DAGSCOPE_PROBE_RECEIPT", lasting_path(&mut command, &receipt)?);
        command.arg(rest).arg(llc.get_program()).args(llc.get_args());
        command.envs(llc.get_envs().filter_map(|(name, value)| Some((name, value?))));

        let status = if self.is_batch { command.status() } else { Err(os::exec(&mut command)) };
        let status = status.with_context(|| format!("cannot run {}", self.program.display()))?;
        ensure!(receipt.metadata()?.len() > 0, "{} never stopped at step {}", self.program.display(), stop.step);
        Ok(status)
    }
}

/// A path to a file that lives as long as this process, whatever program it becomes, so nobody has to remove it.
fn lasting_path(command: &mut Command, file: &File) -> io::Result<PathBuf> {
    Ok(format!("/proc/{}/fd/{}", std::process::id(), os::inherit(command, file)?).into())
}
