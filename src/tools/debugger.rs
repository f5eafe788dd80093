//! gdb or lldb, stopped inside LLVM at one step. `probe/stop.h` is the other half.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use anyhow::{Context as _, Result, anyhow, bail, ensure};

use super::rerun::{ProgressOnly, Rerun};
use crate::os::{self, memory_file};
use crate::record::child::path_argument;
use crate::record::llvm::{self, llc, probe_cache};
use crate::record::toolchain::{FoundLlc, newest_on_path};
use crate::record::{Cancel, Context, RecordError, Request};
use crate::trace::{StepId, StepKind, StepRange, Trace};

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
        let mut rerun = Rerun::open(context)?;
        let FoundLlc { path, executable, .. } = &rerun.toolchain.llc;
        ensure!(
            path.canonicalize()? == *executable,
            "{} is a script, which a debugger cannot load. Give --llc {}, and the script's flags after `--`",
            path.display(),
            executable.display()
        );
        let saved = rerun.saved.take();
        let step = saved.as_ref().map(|saved| stoppable_step(saved, step)).transpose()?.or(step);
        let is_enough = |trace: &Trace| {
            step.is_some_and(|step| trace.steps().contains(step) && can_stop(trace, trace.steps().last()))
        };
        let trace = rerun.record(&is_enough, context)?;
        if let (Some(saved), Some(step)) = (&saved, step) {
            ensure!(
                repeats(saved, &trace, step),
                "{} does not repeat the trace of {} up to step {step}. Give the same llc with --llc, and the trace's \
                 other flags after `--`",
                rerun.toolchain.llc.path.display(),
                saved.engine()
            );
        }
        let step = stoppable_step(&trace, step)?;
        let is_skipped = trace.step(step).counter.is_some_and(|counter| rerun.request.what_if.skips.contains(&counter));
        ensure!(!is_skipped, "step {step} is skipped, so LLVM never enters DAGCombiner::combine there");
        let probe = probe_cache::compiled(probe_cache::ISEL_PROBE, &rerun.toolchain, context)
            .map_err(RecordError::into_error)?;
        Ok(StopPoint { trace, step, rerun, probe })
    }

    /// The last pop's counter, and how many selections have begun since. Step numbers exist only in dagscope.
    fn for_probe(&self) -> Result<String> {
        let (mut selections, trace, target) = (0, &self.trace, self.step);
        for step in StepId::FIRST.through(target.outer()).iter().rev() {
            match trace.step(step).counter {
                Some(counter) if let Some(node) = trace.step(target).node.filter(|_| target.inner().is_some()) => {
                    let visits =
                        target.with_inner(1).through(target).iter().filter(|&it| trace.step(it).node == Some(node));
                    let span = llvm::span_number(trace.place(target).phase.phase);
                    return Ok(format!("{counter} {} {span} {}", visits.count(), node.0));
                }
                Some(counter) => return Ok(format!("{counter} {selections}")),
                None => selections += usize::from(can_stop(&self.trace, step)),
            }
        }
        bail!("no pop comes before step {}", self.step)
    }
}

fn can_stop(trace: &Trace, step: StepId) -> bool {
    use StepKind::{Combine, HvxSelect, NestedSelect, Select};
    let record = trace.step(step);
    matches!(record.kind, Combine | Select | HvxSelect | NestedSelect)
        || step.inner().is_some() && record.node.is_some()
}

/// `step`, or the last, if a debugger can stop there. The error names the nearest steps where it can.
pub fn stoppable_step(trace: &Trace, step: Option<StepId>) -> Result<StepId> {
    let last = trace.last_step().context("the trace has no steps")?;
    let step = trace.require(step.or(trace.failure_step().filter(|it| it.outer() == last)).unwrap_or(last))?;
    if can_stop(trace, step) {
        return Ok(step);
    }
    let stops = |steps: StepRange| steps.iter().filter(|&other| can_stop(trace, other));
    let before = stops(StepId::FIRST.until(step.outer())).next_back().map(|other| format!("step {other} before it"));
    let inside = stops(trace.inner_steps(step.outer())).next().map(|other| format!("its inner step {other}"));
    let after = stops(step.outer().through(last)).next().map(|other| format!("step {other} after it"));
    let nearest = before.into_iter().chain(inside).chain(after).collect::<Vec<_>>().join(" and ");
    bail!(
        "step {step} is a `{}` step, and a debugger can stop only at a `combine` pop, a legalizer's work on a node, or a selection. Nearest: {}",
        trace.step(step).kind.name(),
        if nearest.is_empty() { "none" } else { &nearest }
    )
}

/// Whether both traces work on the same nodes in the same order, up to and including `step`.
pub fn repeats(one: &Trace, other: &Trace, step: StepId) -> bool {
    let outline = |trace: &Trace, step| {
        let record = trace.step(step);
        (record.kind, record.counter, record.node, trace.subject(step).map(|node| node.opcode.text()))
    };
    one.has(step)
        && other.has(step)
        && StepId::FIRST
            .through(step.outer())
            .iter()
            .chain([step])
            .all(|step| outline(one, step) == outline(other, step))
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
        llc.arg(input).args(["-o", "/dev/null"]).env("DAGSCOPE_PROBE_STOP", stop.for_probe()?);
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
