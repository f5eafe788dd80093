//! Reads the probe's records until llc ends, and ends llc when a budget runs out.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::process::ExitStatus;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use smol_str::SmolStr;

use super::broken_assumption;
use super::channel::LastStack;
use super::llc::Llc;
use super::recorder::Recorder;
use super::symbols::{LoadedObject, Symbols};
use super::wire::{self, Record, Symbol};
use crate::os;
use crate::record::watchdog::{Activity, Watchdog};
use crate::record::{Context, RecordError, Sink, cannot_select, function_name};
use crate::trace::{End, EndReason, Event, Frame, Samples};

/// After this long without a change to the graph, LLVM counts as stalled.
const QUIET: Duration = Duration::from_secs(1);

const POLL: Duration = Duration::from_millis(1);
/// Reading right behind the probe slows it down, and so does waking often. The channel holds much more than this.
const BATCH_INTERVAL: Duration = Duration::from_millis(4);
/// How long llc may take to report where it is when it is told to stop.
const TERMINATE_TIMEOUT: Duration = Duration::from_secs(1);
const SAMPLING_TIMEOUT: Duration = Duration::from_millis(500);
const MAX_SAMPLES: usize = 100;
const SAMPLED_FUNCTIONS: usize = 8;

pub struct Supervisor<'a> {
    pub llc: Llc,
    /// The module's functions, and whether GlobalISel will select them.
    pub functions: Vec<Symbol>,
    pub uses_global_isel: bool,
    objects: Vec<LoadedObject>,
    watchdog: Watchdog<'a>,
}

impl<'a> Supervisor<'a> {
    /// Waits until llc has accepted its input.
    pub fn start(mut llc: Llc, context: &Context<'a>) -> Result<Self, RecordError> {
        let (mut watchdog, mut objects, mut is_loaded) = (Watchdog::new(context), Vec::new(), false);
        let error = loop {
            let exit = llc.child.process.try_wait()?;
            while llc.channel.receive() {}
            match llc.next_record(wire::decode)? {
                Some(Record::Module { functions, uses_global_isel }) => {
                    return Ok(Supervisor { llc, functions, uses_global_isel, objects, watchdog });
                }
                Some(Record::Loaded { process }) => {
                    is_loaded = true;
                    llc.child.set_worker(process);
                }
                Some(Record::Objects(loaded)) => objects = loaded,
                Some(Record::Failure(what)) => return Err(RecordError::IncompatibleProbe(broken_assumption(&what))),
                // llc ends before it has a module, and its own message says why.
                Some(Record::RunningPass(_)) => {}
                Some(_) => break anyhow!("the probe reported on a function before the module"),
                None => match (exit, watchdog.check_llvm(llc.name, Activity::Other, || llc.megabytes())) {
                    (Some(status), _) => return Err(why_no_records(llc.name, status, is_loaded, &llc.messages()?)),
                    (None, Some(end)) => break anyhow!("{}, before {} had read its input", end.message, llc.name),
                    (None, None) => sleep(POLL),
                },
            }
        };
        Err(error.into())
    }

    /// Tells the probe which functions to record, and reads LLVM's symbols while llc starts on them.
    pub fn resume(&mut self, context: &mut Context) -> Result<Symbols> {
        let wanted = context.request.function.as_deref();
        let is_chosen = |function: &Symbol| {
            wanted.is_none_or(|wanted| function.is_defined && function_name::matches(wanted, &function.name))
        };
        if let Some(wanted) = wanted.filter(|_| !self.functions.iter().any(is_chosen)) {
            let defined = self.functions.iter().filter(|function| function.is_defined);
            return Err(function_name::unknown(wanted, &Vec::from_iter(defined.map(|it| it.name.clone()))));
        }
        self.llc.choose_functions(self.functions.iter().map(is_chosen))?;
        let before = Instant::now();
        let symbols = Symbols::new(std::mem::take(&mut self.objects), context.sink);
        self.watchdog.discount(before.elapsed());
        symbols.advice.iter().for_each(|advice| context.sink.status(advice));
        Ok(symbols)
    }

    /// Sends llc's output if it finished, and the end.
    pub fn finish(self, mut end: End, sink: &mut dyn Sink) -> Result<()> {
        if end.reason == EndReason::Finished {
            sink.event(Event::Assembly(end.decode_assembly(&self.llc.hide_folder(&self.llc.assembly()?))))?;
        }
        sink.event(Event::End(Box::new(End { output: self.llc.messages()?, ..end })))
    }

    /// Where llc was when it died or hung. Empty for an end that was decided on its steps, since llc runs ahead.
    pub fn last_stack(&mut self, end: &End, symbols: &mut Symbols) -> Result<Vec<Frame>> {
        let is_failure = matches!(end.reason, EndReason::Hang | EndReason::Crash | EndReason::CannotSelect);
        if !(is_failure || end.reason == EndReason::Limit && end.step.is_none()) {
            return Ok(Vec::new());
        }
        self.llc.child.terminate();
        let deadline = Instant::now() + TERMINATE_TIMEOUT;
        loop {
            let is_over = self.llc.child.process.try_wait()?.is_some() || Instant::now() > deadline;
            match self.llc.channel.last_stack() {
                Some(LastStack { innermost, omitted, outermost }) => {
                    let mut frames = symbols.last_frames(&innermost, end.reason == EndReason::Crash);
                    frames.last_mut().into_iter().for_each(|last| last.omitted = (omitted > 0).then_some(omitted));
                    frames.extend(symbols.last_frames(&outermost, end.reason == EndReason::Crash));
                    return Ok(frames);
                }
                None if is_over => return Ok(Vec::new()),
                None => sleep(POLL),
            }
        }
    }

    pub fn follow(&mut self, recorder: &mut Recorder) -> Result<End, RecordError> {
        let mut last_report = (recorder.graph_reports, Instant::now());
        let mut passes = None;
        loop {
            // Asked first, so that all that a dead llc wrote is there to be read below.
            let exit = self.llc.child.process.try_wait()?;
            let busy = self.llc.channel.receive();
            let before = (recorder.progress, recorder.activity(), recorder.function.clone());
            if let Some(end) = self.pass_on(recorder)? {
                return Ok(end);
            }
            let passes_before = std::mem::replace(&mut passes, self.llc.channel.passes());
            if before != (recorder.progress, recorder.activity(), recorder.function.clone()) || passes != passes_before
            {
                self.watchdog.note_progress();
            }
            if last_report.0 != recorder.graph_reports {
                last_report = (recorder.graph_reports, Instant::now());
            }
            if let (Some(status), false) = (exit, busy) {
                return Ok(self.end_of(status)?);
            }
            self.watchdog.is_starting = recorder.steps == 0;
            let activity = match (recorder.activity(), passes) {
                (Activity::Other, Some((_, instructions))) => Activity::Pass { instructions },
                (activity, _) => activity,
            };
            if let Some(end) = self.overrun(activity) {
                recorder.is_quiet = last_report.1.elapsed() > QUIET;
                let is_stalled = end.reason == EndReason::Hang && recorder.is_quiet;
                let samples = is_stalled.then(|| self.sample(recorder.rule_finder.symbols())).flatten();
                return Ok(self.stop(recorder)?.unwrap_or(End { samples, ..end }));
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
        self.watchdog.is_starting &= activity != Activity::Step;
        // The time since the last call was the reader's.
        self.watchdog.note_progress();
        loop {
            if let Some(end) = self.overrun(activity) {
                return Ok(ControlFlow::Break(end));
            }
            if let Some(record) = self.llc.next_record(decode)? {
                return Ok(ControlFlow::Continue(record));
            }
            let exit = self.llc.child.process.try_wait()?;
            match (self.llc.channel.receive(), exit) {
                (true, _) => {}
                (false, Some(status)) => return self.end_of(status).map(ControlFlow::Break),
                (false, None) => {
                    sink.idle()?;
                    sleep(POLL);
                }
            }
        }
    }

    fn pass_on(&mut self, recorder: &mut Recorder) -> Result<Option<End>, RecordError> {
        while let Some(record) = self.llc.next_record(wire::decode)? {
            if let Some(end) = recorder.handle(record)? {
                return Ok(Some(end));
            }
        }
        Ok(None)
    }

    /// One stack of a loop shows any one of the functions that it calls, so this takes many.
    fn sample(&mut self, symbols: &mut Symbols) -> Option<Box<Samples>> {
        let (mut counts, mut taken) = (BTreeMap::<SmolStr, usize>::new(), 0);
        let deadline = Instant::now() + SAMPLING_TIMEOUT;
        self.llc.child.interrupt();
        while taken < MAX_SAMPLES && Instant::now() < deadline {
            sleep(POLL);
            let Some(stack) = self.llc.channel.last_stack() else { continue };
            let functions = symbols.frames(&stack.innermost).into_iter().filter_map(|frame| frame.function);
            functions.collect::<BTreeSet<_>>().into_iter().for_each(|name| *counts.entry(name).or_default() += 1);
            taken += 1;
            self.llc.channel.clear_last_stack();
            self.llc.child.interrupt();
        }
        let mut functions: Vec<_> = counts.into_iter().filter(|&(_, count)| count < taken).collect();
        functions.sort_by_key(|&(_, count)| Reverse(count));
        functions.truncate(SAMPLED_FUNCTIONS);
        (!functions.is_empty()).then(|| Box::new(Samples { taken, functions }))
    }

    /// Stops llc and takes what it had reported until then.
    fn stop(&mut self, recorder: &mut Recorder) -> Result<Option<End>, RecordError> {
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
        self.watchdog.check_llvm(self.llc.name, activity, || self.llc.megabytes())
    }

    fn end_of(&self, status: ExitStatus) -> Result<End> {
        let is_unselected = !status.success() && self.llc.messages()?.contains("LLVM ERROR: Cannot select");
        Ok(if is_unselected { cannot_select() } else { end_of(self.llc.name, status) })
    }
}

/// How a recording ends when the program `name` does.
pub fn end_of(name: &str, status: ExitStatus) -> End {
    let message = match os::fatal_signal(status) {
        _ if status.success() => return End::new(EndReason::Finished, ""),
        Some(signal) => format!("died of {signal}"),
        None => format!("failed with exit status {}", status.code().unwrap_or(1)),
    };
    End::new(EndReason::Crash, format!("{name} {message}"))
}

/// Why llc ended before the probe reported on the module.
fn why_no_records(name: &str, status: ExitStatus, is_loaded: bool, messages: &str) -> RecordError {
    let ending = end_of(name, status).message;
    if !is_loaded {
        // llc goes on without a plugin that it cannot load.
        let cause = messages.split_once("-load request ignored").map_or(messages, |(cause, _)| cause).trim_end();
        RecordError::IncompatibleProbe(format!(
            "{name} cannot load the probe. It must be built from the headers that its llvm-config names, with \
             LLVM_ENABLE_PLUGINS=ON, and a wrapper script must pass on its arguments, environment and open files:\n{}",
            if cause.is_empty() { &ending } else { cause }
        ))
    } else if status.success() {
        anyhow!("{name} ran, but no function reached the probe\n{messages}").into()
    } else if os::fatal_signal(status).is_some() {
        anyhow!("{ending} before its first pass. If it does not without dagscope, the probe is at fault:\n{messages}")
            .into()
    } else {
        anyhow!("{name} refused the input:\n{messages}").into()
    }
}
