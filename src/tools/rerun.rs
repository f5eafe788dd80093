//! An input made ready for more runs of real LLVM: IR as it is, or the IR that a trace holds.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, bail, ensure};

use crate::limits::MODULE_BYTES;
use crate::os::memory_file;
use crate::record::child::{temporary_folder, written_text};
use crate::record::input::prepare::prepare;
use crate::record::input::{self, Module, Opened};
use crate::record::toolchain::Toolchain;
use crate::record::watchdog::Watchdog;
use crate::record::{Context, EngineChoice, RecordError, Request, Sink, llvm, saved};
use crate::trace::{End, EndReason, EngineKind, Event, Pass, Trace};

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
