//! An llc that the probe cannot load into, but that has assertions: it runs with its debug log on.

use std::io::Read;
use std::process::{ChildStderr, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, bail};

use super::llc;
use super::supervise::end_of;
use crate::record::Context;
use crate::record::child::{GuardedChild, temporary_folder};
use crate::record::input::Module;
use crate::record::log::{self, Reader};
use crate::record::toolchain::{DEBUG_FLAG, FoundLlc};
use crate::record::watchdog::{Activity, Overrun, Watchdog};
use crate::trace::{End, EndReason, Engine, EngineKind, Event};

const POLL: Duration = Duration::from_millis(20);
const KEPT_MESSAGE_BYTES: usize = 4096;

/// `problem` is why the probe is not used.
pub fn record(found: &FoundLlc, problem: &str, module: &Module, context: &mut Context) -> Result<()> {
    let request = context.request;
    llc::check_flags(&request.llc_flags)?;
    let remark = format!("The steps come from the debug log of this llc, which has assertions, because {problem}.");
    context.sink.status(&remark);
    let limits = std::iter::once(remark).chain(log::LIMITS.map(String::from)).collect();
    let header = context.header(Engine::new(EngineKind::Log, &found.version), module.for_trace(), limits);

    // A file of its own, since a wrapper script may print too.
    let (input, folder) = (module.file()?, temporary_folder()?);
    let assembly = folder.path().join("out.s");
    let mut command = Command::new(&found.path);
    command.args(&request.llc_flags).arg(DEBUG_FLAG).arg(&input.path).arg("-o").arg(&assembly);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
    let (child, watchdog) = (GuardedChild::spawn(&mut command)?, Watchdog::new(context));

    let (mut reader, mut stderr_tail) = (Reader::new(header, context), Vec::new());
    let mut stop = follow(child, watchdog, &mut reader, &mut stderr_tail)?;
    let stderr_tail = input.hide_folder(String::from_utf8_lossy(&stderr_tail).trim_end().into());
    match stop.reason {
        EndReason::Crash if reader.is_empty() => bail!("llc refused the input:\n{stderr_tail}"),
        EndReason::Finished if reader.is_empty() => bail!(
            "No function became a DAG in llc's log. If FastISel or GlobalISel selected them, {}",
            request.advice_to_add("-global-isel=0 -fast-isel=0")
        ),
        EndReason::Crash => stop.output = stderr_tail,
        _ => {}
    }
    let mut end = reader.finish(Some(stop))?;
    end.includes_files = [".incbin", ".include"]
        .iter()
        .any(|directive| module.text().is_ok_and(|text| text.to_ascii_lowercase().contains(directive)));
    if end.reason == EndReason::Finished {
        context.sink.event(Event::Assembly(
            end.decode_assembly(&input.without_folder(&std::fs::read(assembly).context("llc wrote no assembly")?)),
        ))?;
    }
    context.sink.event(Event::End(Box::new(End { output: input.hide_folder(end.output), ..end })))
}

/// Feeds the reader until llc ends or a budget runs out.
fn follow(
    mut child: GuardedChild,
    mut watchdog: Watchdog,
    reader: &mut Reader,
    stderr_tail: &mut Vec<u8>,
) -> Result<End> {
    let pieces = pieces_of(child.process.stderr.take().context("llc has no standard error")?);
    let (mut progress, mut last_idle) = (0, Instant::now());
    loop {
        match pieces.recv_timeout(POLL) {
            Ok(piece) => {
                reader.feed(&piece)?;
                stderr_tail.extend_from_slice(&piece);
                stderr_tail.drain(..stderr_tail.len().saturating_sub(KEPT_MESSAGE_BYTES));
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => match child.process.try_wait()? {
                Some(status) => return Ok(end_of("llc", status)),
                None => std::thread::sleep(POLL),
            },
        }
        if reader.is_over() {
            // The reader's own reason takes the place of this one.
            return Ok(Overrun::Cancelled.end("llc"));
        }
        if last_idle.elapsed() >= POLL {
            reader.idle()?;
            last_idle = Instant::now();
        }
        if std::mem::replace(&mut progress, reader.progress) != reader.progress || !reader.is_in_block() {
            watchdog.note_progress();
        }
        watchdog.is_starting = reader.is_empty();
        if let Some(end) = watchdog.check_llvm("llc", Activity::Step, || child.megabytes()) {
            return Ok(end);
        }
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
