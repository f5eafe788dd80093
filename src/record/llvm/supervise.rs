//! Reads the probe's records until llc ends, and ends llc when a budget runs out.

use std::ops::ControlFlow;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};

use super::llc::Llc;
use super::recorder::{Activity, NO_INSTRUCTION, Recorder};
use super::symbols::{LoadedObject, Symbols};
use super::toolchain::IncompatibleProbe;
use super::wire::{self, Record, Symbol};
use crate::record::{Budgets, Cancel, Sink};
use crate::trace::{End, EndReason};

/// The defaults. `--timeout` replaces all three times.
pub const WHOLE_RUN: Duration = Duration::from_secs(600);
pub const ONE_STEP: Duration = Duration::from_secs(15);
const ONE_UNRECORDED_FUNCTION: Duration = Duration::from_secs(120);
pub const MEMORY_MEGABYTES: u64 = 4096;
/// Allowed until the first step, so that the outcome of a small budget does not hang on how fast llc starts.
pub const STARTING_MEGABYTES: u64 = 256;

/// A graph that has not changed for this long has stood still.
const QUIET: Duration = Duration::from_secs(1);

const POLL: Duration = Duration::from_millis(1);
/// Reading right behind the probe slows it down, and so does waking often. The channel holds much more than this.
const BATCH_INTERVAL: Duration = Duration::from_millis(4);
const MEMORY_POLL: Duration = Duration::from_millis(50);
/// How long llc may take to report where it is when it is told to stop.
const TERMINATE_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Supervisor<'a> {
    pub llc: Llc,
    objects: Vec<LoadedObject>,
    budgets: Budgets,
    cancel: &'a Cancel,
    started: Instant,
    last_progress: Instant,
    last_memory_check: Instant,
    is_starting: bool,
}

impl<'a> Supervisor<'a> {
    pub fn new(llc: Llc, budgets: Budgets, cancel: &'a Cancel) -> Self {
        let now = Instant::now();
        Supervisor {
            llc,
            objects: Vec::new(),
            budgets,
            cancel,
            started: now,
            last_progress: now,
            last_memory_check: now,
            is_starting: false,
        }
    }

    /// The module's functions, and whether GlobalISel will select them. llc has accepted the input by then.
    pub fn wait_for_module(&mut self) -> Result<(Vec<Symbol>, bool)> {
        self.is_starting = true;
        loop {
            let exit = self.llc.child.process.try_wait()?;
            while self.llc.channel.receive() {}
            match self.next_record()? {
                Some(Record::Module { functions, uses_global_isel }) => return Ok((functions, uses_global_isel)),
                Some(Record::Objects(objects)) => {
                    self.objects = objects;
                    continue;
                }
                Some(Record::Failure(assumption)) => bail!("this LLVM breaks an assumption of the probe: {assumption}"),
                Some(_) => bail!("the probe reported on a function before the module"),
                None => {}
            }
            match (exit, self.overrun(Activity::Other)) {
                (Some(status), _) => return Err(why_no_records(self.llc.name, status, &self.llc.messages()?)),
                (None, Some(end)) => bail!("{}, before {} had read its input", end.message, self.llc.name),
                (None, None) => sleep(POLL),
            }
        }
    }

    /// llc may run on meanwhile, until the channel is full. The time that it takes is not LLVM's.
    pub fn read_symbols(&mut self, sink: &mut dyn Sink) -> Symbols {
        let before = Instant::now();
        let symbols = Symbols::new(std::mem::take(&mut self.objects), sink);
        self.started += before.elapsed();
        self.last_progress = Instant::now();
        symbols
    }

    /// Where llc was when it died or hung. Empty for an end that was decided on its steps, since llc runs ahead.
    pub fn last_stack(&mut self, end: &End) -> Result<Vec<u64>> {
        let is_failure = matches!(end.reason, EndReason::Hang | EndReason::Crash | EndReason::CannotSelect);
        if !(is_failure || end.reason == EndReason::Limit && end.step.is_none()) {
            return Ok(Vec::new());
        }
        self.llc.child.terminate();
        let deadline = Instant::now() + TERMINATE_TIMEOUT;
        loop {
            let is_over = self.llc.child.process.try_wait()?.is_some() || Instant::now() > deadline;
            match self.llc.channel.last_stack() {
                stack if is_over || !stack.is_empty() => return Ok(stack),
                _ => sleep(POLL),
            }
        }
    }

    pub fn follow(&mut self, recorder: &mut Recorder) -> Result<End> {
        let mut last_report = (recorder.graph_reports, Instant::now());
        loop {
            // Asked first, so that all that a dead llc wrote is there to be read below.
            let exit = self.llc.child.process.try_wait()?;
            let busy = self.llc.channel.receive();
            let before = (recorder.steps, recorder.activity(), recorder.function.clone());
            if let Some(end) = self.pass_on(recorder)? {
                return Ok(end);
            }
            if before != (recorder.steps, recorder.activity(), recorder.function.clone()) {
                self.last_progress = Instant::now();
            }
            if last_report.0 != recorder.graph_reports {
                last_report = (recorder.graph_reports, Instant::now());
            }
            if let (Some(status), false) = (exit, busy) {
                return self.verdict(status);
            }
            self.is_starting = recorder.steps == 0;
            if let Some(end) = self.overrun(recorder.activity()) {
                recorder.is_quiet = last_report.1.elapsed() > QUIET;
                return Ok(self.stop(recorder)?.unwrap_or(end));
            }
            if exit.is_none() && !self.llc.channel.has_backlog() {
                recorder.sink.idle()?;
                sleep(BATCH_INTERVAL);
            }
        }
    }

    /// The next record or else the end, for a reader that asks for one at a time. Each record counts as progress.
    pub fn wait_for_record<R>(
        &mut self,
        decode: fn(&[u8]) -> Option<R>,
        activity: Activity,
        sink: &mut dyn Sink,
    ) -> Result<ControlFlow<End, R>> {
        self.is_starting &= activity != Activity::Step;
        // The time since the last call was the reader's.
        self.last_progress = Instant::now();
        loop {
            if let Some(end) = self.overrun(activity) {
                return Ok(ControlFlow::Break(end));
            }
            if let Some(bytes) = self.llc.channel.next_record() {
                return decode(bytes).map(ControlFlow::Continue).context("the probe sent a malformed record");
            }
            let exit = self.llc.child.process.try_wait()?;
            match (self.llc.channel.receive(), exit) {
                (true, _) => {}
                (false, Some(status)) => return self.verdict(status).map(ControlFlow::Break),
                (false, None) => {
                    sink.idle()?;
                    sleep(POLL);
                }
            }
        }
    }

    fn pass_on(&mut self, recorder: &mut Recorder) -> Result<Option<End>> {
        while let Some(record) = self.next_record()? {
            if let Some(end) = recorder.handle(record)? {
                return Ok(Some(end));
            }
        }
        Ok(None)
    }

    fn next_record(&mut self) -> Result<Option<Record>> {
        let bytes = self.llc.channel.next_record();
        bytes.map(|bytes| wire::decode(bytes).context("the probe sent a malformed record")).transpose()
    }

    /// Stops llc and takes what it had reported until then.
    fn stop(&mut self, recorder: &mut Recorder) -> Result<Option<End>> {
        self.llc.child.terminate();
        let deadline = Instant::now() + TERMINATE_TIMEOUT;
        loop {
            let is_over = self.llc.child.process.try_wait()?.is_some() || Instant::now() > deadline;
            if is_over {
                let _ = self.llc.child.process.kill();
            }
            let busy = self.llc.channel.receive();
            match self.pass_on(recorder)? {
                None if busy => {}
                None if !is_over => sleep(POLL),
                end => return Ok(end),
            }
        }
    }

    fn overrun(&mut self, activity: Activity) -> Option<End> {
        if self.cancel.is_requested() {
            return Some(End::new(EndReason::Cancelled, "The recording was cancelled"));
        }
        let whole = self.budgets.timeout.unwrap_or(WHOLE_RUN);
        if self.started.elapsed() > whole {
            let message = format!("LLVM had not finished after {} s (--timeout)", whole.as_secs_f64());
            return Some(End::new(EndReason::Hang, message));
        }
        let patience = match activity {
            _ if self.budgets.timeout.is_some() => whole,
            Activity::Step => ONE_STEP,
            Activity::UnrecordedFunction => ONE_UNRECORDED_FUNCTION,
            Activity::Other => whole,
        };
        if self.last_progress.elapsed() > patience {
            let message = format!("LLVM finished no step in {} s (--timeout gives it longer)", patience.as_secs());
            return Some(End::new(EndReason::Hang, message));
        }
        if self.last_memory_check.elapsed() < MEMORY_POLL {
            return None;
        }
        self.last_memory_check = Instant::now();
        let allowed = self.budgets.memory_megabytes.unwrap_or(MEMORY_MEGABYTES);
        let allowed = if self.is_starting { allowed.max(STARTING_MEGABYTES) } else { allowed };
        (self.llc.memory() > allowed).then(|| {
            End::new(
                EndReason::Limit,
                format!("{} used more than {allowed} MB of memory (--max-memory)", self.llc.name),
            )
        })
    }

    fn verdict(&self, status: ExitStatus) -> Result<End> {
        Ok(if status.success() {
            End::new(EndReason::Finished, "")
        } else if self.llc.messages()?.contains("LLVM ERROR: Cannot select") {
            End::new(EndReason::CannotSelect, NO_INSTRUCTION)
        } else if let Some(signal) = status.signal() {
            let name = signal_hook::low_level::signal_name(signal).map_or(format!("signal {signal}"), str::to_owned);
            End::new(EndReason::Crash, format!("{} died of {name}", self.llc.name))
        } else {
            End::new(
                EndReason::Crash,
                format!("{} failed with exit status {}", self.llc.name, status.code().unwrap_or(1)),
            )
        })
    }
}

/// Why llc ended before the probe reported anything.
fn why_no_records(name: &str, status: ExitStatus, messages: &str) -> anyhow::Error {
    // llc goes on without a plugin that it cannot load, and then nothing intercepts the counter's lines.
    if let Some((cause, _)) = messages.split_once("-load request ignored") {
        IncompatibleProbe(format!(
            "llc cannot load the probe. It must be built from the headers that its llvm-config names, \
             with LLVM_ENABLE_PLUGINS=ON:\n{}",
            cause.trim_end()
        ))
        .into()
    } else if status.success() {
        anyhow!("{name} ran, but its pass manager never called the probe\n{messages}")
    } else {
        anyhow!("{name} refused the input:\n{messages}")
    }
}
