//! An input made ready for more runs of real LLVM: IR as it is, or the IR that a trace holds.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, bail, ensure};

use crate::limits::MODULE_BYTES;
use crate::os::memory_file;
use crate::record::child::{temporary_folder, written_text};
use crate::record::input::prepare::prepare;
use crate::record::input::{self, Module, Opened};
use crate::record::llvm::probe_cache;
use crate::record::toolchain::Toolchain;
use crate::record::watchdog::Watchdog;
use crate::record::{Context, EngineChoice, RecordError, Request, Sink, llvm, saved};
use crate::trace::{End, EndReason, EngineKind, Event, Pass, StepId, StepRange, Trace};

/// For one run of llc or of the linker, unless `--timeout` is given.
const BUILD_TIMEOUT: Duration = Duration::from_secs(120);

pub struct Rerun {
    pub toolchain: Toolchain,
    pub module: Module,
    pub request: Request,
    /// The trace that the module came out of.
    pub saved: Option<Trace>,
}

impl Rerun {
    pub fn open(context: &mut Context) -> Result<Rerun> {
        let mut request = context.request.clone();
        let source = request.input.clone();
        let (mut module, saved) = match input::open(&source)? {
            Opened::Module(module) => (module, None),
            Opened::Log(..) => bail!("{source} is a debug log; this needs IR, so that LLVM can run again"),
            Opened::Trace(text) => {
                request.check_for_trace()?;
                let mut trace = Trace::default();
                saved::replay(text, &mut Context { request: &request, cancel: context.cancel, sink: &mut trace })
                    .with_context(|| format!("cannot open {source}"))?;
                (unpack(&trace, &mut request, context.sink)?, Some(trace))
            }
        };
        ensure!(request.pass == Pass::Isel, "this works on instruction selection, and not on --pass indvars");
        ensure!(
            request.engine != EngineChoice::Builtin && request.what_if.without.is_empty() && !module.is_dag(),
            "this needs LLVM IR and real LLVM, not the built-in engine"
        );
        let toolchain =
            Toolchain::find(request.llc.as_deref()).map_err(|problem| anyhow!("{problem}. {}", problem.advice()))?;
        let request = prepare(&mut module, &mut context.with_request(&request))?;
        Ok(Rerun { toolchain, module, request, saved })
    }

    /// The module as llc reads it: upgraded, with a data layout, and with the attributes that its flags imply. llc
    /// stops before its first pass and prints it. The inner error is what llc said.
    pub fn normalized(&self, context: &Context) -> Result<Result<String, String>> {
        let (folder, input) = (temporary_folder()?, self.module.file()?);
        let (mut llc, printed) = (Command::new(&self.toolchain.llc.path), folder.path().join("module.mir"));
        llc.args(&self.request.llc_flags)
            .arg("-stop-before=pre-isel-intrinsic-lowering")
            .arg(&input.path)
            .arg("-o")
            .arg(&printed);
        if let Err(messages) = run_to_end(&mut llc, context) {
            return Ok(Err(messages));
        }
        let printed = String::from_utf8_lossy(&std::fs::read(printed)?).into_owned();
        let lines = printed.lines().skip(1).take_while(|line| *line != "...");
        Ok(Ok(lines.flat_map(|line| [line.get(2..).unwrap_or_default(), "\n"]).collect()))
    }

    /// Records until LLVM ends, or until `is_enough` holds after a step.
    pub fn record(&self, is_enough: &dyn Fn(&Trace) -> bool, context: &mut Context) -> Result<Trace> {
        let (trace, outcome) = self.collect(is_enough, context);
        outcome.map(|()| trace)
    }

    /// Records at least through a step at which LLVM can be stopped. With no `step`, that is the last.
    pub fn record_until_stop(&self, step: Option<StepId>, context: &mut Context) -> Result<(Trace, StepId)> {
        let step = self.saved.as_ref().map(|saved| stoppable_step(saved, step)).transpose()?.or(step);
        let is_enough = |trace: &Trace| {
            step.is_some_and(|step| trace.steps().contains(step) && trace.can_stop_at(trace.steps().last()))
        };
        let trace = self.record(&is_enough, context)?;
        self.check_against_saved(&trace, step)?;
        let step = stoppable_step(&trace, step)?;
        let is_skipped = trace.step(step).counter.is_some_and(|counter| self.request.what_if.skips.contains(&counter));
        ensure!(!is_skipped, "step {step} is skipped, so LLVM never enters DAGCombiner::combine there");
        Ok((trace, step))
    }

    /// If the input was a trace, that this run repeats it up to `step`, or else to its end.
    pub fn check_against_saved(&self, trace: &Trace, step: Option<StepId>) -> Result<()> {
        let Some((saved, step)) = self.saved.as_ref().and_then(|saved| Some((saved, step.or(saved.last_step())?)))
        else {
            return Ok(());
        };
        ensure!(
            repeats(saved, trace, step),
            "{} does not repeat the trace of {} up to step {step}. Give the same llc with --llc, and the trace's other \
             flags after `--`",
            self.toolchain.llc.path.display(),
            saved.engine()
        );
        Ok(())
    }

    pub fn probe(&self, context: &mut Context) -> Result<PathBuf> {
        probe_cache::compiled(probe_cache::ISEL_PROBE, &self.toolchain, context).map_err(RecordError::into_error)
    }

    /// Records to the end. The trace has no steps if another selector took every function.
    pub fn record_any_selector(&self, context: &mut Context) -> Result<Trace> {
        match self.collect(&|_| false, context) {
            (mut trace, Err(error)) if error.is::<llvm::NoDag>() => {
                trace.push(Event::End(Box::new(End::new(EndReason::Finished, ""))))?;
                Ok(trace)
            }
            (trace, outcome) => outcome.map(|()| trace),
        }
    }

    fn collect(&self, is_enough: &dyn Fn(&Trace) -> bool, context: &mut Context) -> (Trace, Result<()>) {
        let mut sink = Collector { trace: Trace::default(), is_enough, has_enough: false, progress: context.sink };
        let mut context = Context { request: &self.request, cancel: context.cancel, sink: &mut sink };
        let outcome = llvm::record(&self.toolchain, &self.module, &mut context).map_err(|error| match error {
            RecordError::IncompatibleProbe(cause) => self.toolchain.incompatible(cause).into(),
            error => error.into_error(),
        });
        (sink.trace, outcome)
    }
}

/// `step`, or the last, if LLVM can be stopped there. The error names the nearest steps where it can.
pub fn stoppable_step(trace: &Trace, step: Option<StepId>) -> Result<StepId> {
    let last = trace.last_step().context("the trace has no steps")?;
    let step = trace.require(step.or(trace.failure_step().filter(|it| it.outer() == last)).unwrap_or(last))?;
    if trace.can_stop_at(step) {
        return Ok(step);
    }
    let stops = |steps: StepRange| steps.iter().filter(|&other| trace.can_stop_at(other));
    let before = stops(StepId::FIRST.until(step.outer())).next_back().map(|other| format!("step {other} before it"));
    let inside = stops(trace.inner_steps(step.outer())).next().map(|other| format!("its inner step {other}"));
    let after = stops(step.outer().through(last)).next().map(|other| format!("step {other} after it"));
    let nearest = before.into_iter().chain(inside).chain(after).collect::<Vec<_>>().join(" and ");
    bail!(
        "step {step} is a `{}` step, and LLVM can be stopped only at a `combine` pop, a legalizer's work on a node, or a selection. Nearest: {}",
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

/// What the command printed, whether it succeeds or not.
pub fn run_to_end(command: &mut Command, context: &Context) -> Result<String, String> {
    let mut watchdog = Watchdog::new(context);
    watchdog.timeout = context.request.budgets.timeout.unwrap_or(BUILD_TIMEOUT);
    let name = Path::new(command.get_program()).file_name().unwrap_or_default().display().to_string();
    command.stdin(Stdio::null()).env("LLVM_DISABLE_SYMBOLIZATION", "1");
    let output = memory_file().map_err(|error| error.to_string())?;
    let ending = watchdog.run(command, &[&output], MODULE_BYTES).map_err(|error| format!("{error:#}"))?;
    let text = written_text(&output, MODULE_BYTES).unwrap_or_default();
    match ending {
        Ok(status) if status.success() => Ok(text),
        Ok(status) => Err(format!("{text}\n{name}: error: {status}")),
        Err(overrun) => Err(format!("{name} {overrun}")),
    }
}

/// The trace's module. Its settings go into `request`, under those that the user gave.
fn unpack(trace: &Trace, request: &mut Request, progress: &mut dyn Sink) -> Result<Module> {
    let header = trace.header().context("the trace has no header")?;
    ensure!(trace.capabilities().what_if, "the trace was rebuilt from a debug log; this needs IR, and the probe");
    ensure!(header.engine.kind == EngineKind::Llvm, "this needs real LLVM, and the trace is the built-in engine's");
    ensure!(!header.input.text.is_empty(), "the trace does not hold its input; give the bitcode itself");
    request.take_input_from(header)?.inspect(|remark| progress.status(remark));
    if request.what_if.is_empty() {
        request.what_if = header.what_if.clone();
    }
    match input::open(&request.input)? {
        Opened::Module(module) => Ok(module),
        _ => Err(anyhow!("the trace's input is no IR")),
    }
}

struct Collector<'a> {
    trace: Trace,
    is_enough: &'a dyn Fn(&Trace) -> bool,
    has_enough: bool,
    progress: &'a mut dyn Sink,
}

impl Sink for Collector<'_> {
    fn event(&mut self, event: Event) -> Result<()> {
        if !self.has_enough {
            let is_step = matches!(event, Event::Step(_));
            self.trace.push(event)?;
            self.has_enough = is_step && (self.is_enough)(&self.trace);
        }
        Ok(())
    }

    fn status(&mut self, message: &str) {
        self.progress.status(message);
    }

    fn has_enough(&self) -> bool {
        self.has_enough
    }
}

/// A tool returns an answer and no events, so its own sink takes only progress.
pub struct ProgressOnly<'a>(pub &'a mut dyn FnMut(&str));

impl Sink for ProgressOnly<'_> {
    fn event(&mut self, _: Event) -> Result<()> {
        Ok(())
    }

    fn status(&mut self, message: &str) {
        (self.0)(message);
    }
}
