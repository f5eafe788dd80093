//! An llc that the probe cannot load into, but that has assertions: it runs with its debug log on.

use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::process::{ChildStderr, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use super::llc;
use super::supervise::{MEMORY_MEGABYTES, ONE_STEP, STARTING_MEGABYTES, WHOLE_RUN};
use super::toolchain::FoundLlc;
use crate::record::child::{GuardedChild, memory_file, written_text};
use crate::record::input::Module;
use crate::record::log::{self, Reader};
use crate::record::{Budgets, Cancel, Request, Sink};
use crate::trace::{End, EndReason, Event};

pub const DEBUG_FLAG: &str = "-debug-only=dagcombine,isel,selectiondag,legalizedag";

const POLL: Duration = Duration::from_millis(20);
const KEPT_MESSAGE_BYTES: usize = 4096;

/// `problem` is why the probe is not used.
pub fn record(
    found: &FoundLlc,
    problem: &str,
    module: &Module,
    request: &Request,
    cancel: &Cancel,
    sink: &mut dyn Sink,
) -> Result<()> {
    llc::check_flags(&request.llc_flags)?;
    let remark = format!("The steps come from the debug log of this llc, which has assertions, because {problem}.");
    sink.status(&remark);
    let mut header = log::header(found.version.clone(), module.for_trace(), request);
    header.limits.insert(0, remark);

    let (input, copy) = llc::input_path(module).context("cannot write a temporary copy of the input")?;
    let without_copy = |text: &str| match &copy {
        Some(folder) => text.replace(&format!("{}/", folder.path().display()), ""),
        None => text.to_owned(),
    };
    let assembly = memory_file()?;
    let mut command = Command::new(&found.llc);
    command.args(&request.llc_flags).arg(DEBUG_FLAG).arg(input).args(["-o", "-"]);
    command.stdin(Stdio::null()).stdout(assembly.try_clone()?).stderr(Stdio::piped());
    let mut child = GuardedChild::spawn(&mut command).with_context(|| format!("cannot run {}", found.llc.display()))?;

    let mut reader = Reader::new(header, request, sink);
    let mut stderr_tail = Vec::new();
    let mut stop = follow(&mut child, &mut reader, &mut stderr_tail, request.budgets, cancel)?;
    drop(child);
    let stderr_tail = without_copy(String::from_utf8_lossy(&stderr_tail).trim_end());
    match stop.reason {
        EndReason::Crash if reader.is_empty() => bail!("llc refused the input:\n{stderr_tail}"),
        EndReason::Finished if reader.is_empty() => bail!(
            "No function became a DAG in llc's log. If FastISel or GlobalISel selected them, {}",
            request.advice_to_add("-global-isel=0 -fast-isel=0")
        ),
        EndReason::Crash => stop.output = stderr_tail,
        _ => {}
    }
    let end = reader.finish(Some(stop))?;
    if end.reason == EndReason::Finished {
        sink.event(Event::Assembly(without_copy(&written_text(&assembly, u64::MAX)?)))?;
    }
    sink.event(Event::End(End { output: without_copy(&end.output), ..end }))
}

/// Feeds the reader until llc ends or a budget runs out.
fn follow(
    child: &mut GuardedChild,
    reader: &mut Reader,
    stderr_tail: &mut Vec<u8>,
    budgets: Budgets,
    cancel: &Cancel,
) -> Result<End> {
    let pieces = pieces_of(child.process.stderr.take().context("llc has no standard error")?);
    let started = Instant::now();
    let (mut progress, mut last_progress, mut last_look) = (0, started, started);
    loop {
        match pieces.recv_timeout(POLL) {
            Ok(piece) => {
                reader.feed(&piece)?;
                stderr_tail.extend_from_slice(&piece);
                stderr_tail.drain(..stderr_tail.len().saturating_sub(KEPT_MESSAGE_BYTES));
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => match child.process.try_wait()? {
                Some(status) => return Ok(verdict(status)),
                None => std::thread::sleep(POLL),
            },
        }
        if reader.is_over() || cancel.is_requested() {
            return Ok(End::new(EndReason::Cancelled, "The recording was cancelled"));
        }
        if last_look.elapsed() < POLL {
            continue;
        }
        reader.idle()?;
        last_look = Instant::now();
        if std::mem::replace(&mut progress, reader.progress) != reader.progress || !reader.is_in_block() {
            last_progress = last_look;
        }
        let whole = budgets.timeout.unwrap_or(WHOLE_RUN);
        let memory = budgets.memory_megabytes.unwrap_or(MEMORY_MEGABYTES);
        let memory = if reader.is_empty() { memory.max(STARTING_MEGABYTES) } else { memory };
        let (reason, message) = if started.elapsed() > whole {
            (EndReason::Hang, format!("LLVM had not finished after {} s (--timeout)", whole.as_secs_f64()))
        } else if budgets.timeout.is_none() && last_progress.elapsed() > ONE_STEP {
            (EndReason::Hang, format!("LLVM finished no step in {} s (--timeout gives it longer)", ONE_STEP.as_secs()))
        } else if child.memory().unwrap_or(0) > memory {
            (EndReason::Limit, format!("llc used more than {memory} MB of memory (--max-memory)"))
        } else {
            continue;
        };
        return Ok(End::new(reason, message));
    }
}

/// The channel is short, so llc waits for the reader. The thread ends when llc does.
fn pieces_of(mut pipe: ChildStderr) -> Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::sync_channel(4);
    std::thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(count @ 1..) = pipe.read(&mut buffer)
            && sender.send(buffer[..count].to_vec()).is_ok()
        {}
    });
    receiver
}

fn verdict(status: ExitStatus) -> End {
    match (status.code(), status.signal().and_then(signal_hook::low_level::signal_name)) {
        (Some(0), _) => End::new(EndReason::Finished, ""),
        (_, Some(signal)) => End::new(EndReason::Crash, format!("llc died of {signal}")),
        (code, None) => End::new(EndReason::Crash, format!("llc failed with exit status {}", code.unwrap_or(1))),
    }
}
