//! IndVarSimplify in real LLVM: the user's opt, watched by a pass plugin. `docs/probe.md` explains how.

mod function_text;
mod naming;
mod recorder;
mod wire;

use std::ffi::OsString;
use std::ops::ControlFlow;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use super::llc::Llc;
use super::probe_cache::{self, Sources};
use super::recorder::Activity;
use super::supervise::Supervisor;
use super::toolchain::{Toolchain, beside};
use super::wire::Symbol;
use crate::record::indvars::IrStepWriter;
use crate::record::input::Module;
use crate::record::{Cancel, Request, Sink, function_name};
use crate::trace::{End, EndReason, Engine, EngineKind, Event, Function, GraphKind, Header, StepId, demangled};
use function_text::FunctionText;
use naming::Namer;
use recorder::Recorder;
use wire::Record;

const SOURCES: Sources = &[
    ("indvars.cpp", include_str!("probe/indvars.cpp")),
    ("evolutions.h", include_str!("probe/evolutions.h")),
    ("function_text.h", include_str!("probe/function_text.h")),
    ("channel.h", include_str!("../probe/channel.h")),
    ("stack.h", include_str!("../probe/stack.h")),
];

const LIMIT: &str = "LLVM announces only replacements and deletions. What else IndVarSimplify changes is found by \
    comparison, and shown in unattributed steps.";

pub(in crate::record) fn record(
    toolchain: &Toolchain,
    module: &Module,
    request: &Request,
    cancel: &Cancel,
    sink: &mut dyn Sink,
) -> Result<()> {
    check_options(request)?;
    let opt = beside(&toolchain.llc, "opt").with_context(|| {
        format!("there is no opt beside {}; in a build tree, build the target `opt`", toolchain.llc.display())
    })?;
    let mut load = OsString::from("--load-pass-plugin=");
    load.push(probe_cache::compiled(SOURCES, toolchain, cancel, sink)?);
    let mut command = Command::new(opt);
    command.arg(load).args(&request.llc_flags).args(["-passes=indvars", "-S"]);
    let mut supervisor = Supervisor::new(Llc::spawn("opt", command, module)?, request.budgets, cancel);

    let (functions, _) = supervisor.wait_for_module()?;
    let symbols = supervisor.read_symbols(sink);
    symbols.advice.iter().for_each(|advice| sink.status(advice));
    supervisor.llc.choose_functions(&choose(&functions, request.function.as_deref())?)?;
    // It waits for the first function with a loop, since without one there is no trace.
    let mut header = Some(Event::Header(Box::new(Header {
        engine: Engine { kind: EngineKind::Llvm, version: toolchain.version.clone() },
        graph: GraphKind::Ir,
        pass: crate::trace::Pass::Indvars,
        input: module.for_trace(),
        flags: request.llc_flags.clone(),
        function: request.function.clone(),
        limits: std::iter::once(LIMIT.into()).chain(symbols.advice.clone()).collect(),
        ..Header::default()
    })));

    let mut run = Run { supervisor, namer: Namer::new(symbols), request, steps: 0, optnone: Vec::new() };
    let mut end = run.follow(&mut header, sink)?;
    if end.reason != EndReason::Finished {
        end.stack = run.namer.last_frames(&run.supervisor.last_stack(&end)?, end.reason == EndReason::Crash);
        header.map_or(Ok(()), |header| sink.event(header))?;
    } else if header.is_some() {
        bail!("{}", why_no_loop(request, &run.optnone));
    } else {
        sink.event(Event::Assembly(run.supervisor.llc.assembly()?))?;
    }
    sink.event(Event::End(End { output: run.supervisor.llc.messages()?, ..end }))
}

struct Run<'a> {
    supervisor: Supervisor<'a>,
    namer: Namer,
    request: &'a Request,
    steps: usize,
    /// The functions with loops that opt leaves alone.
    optnone: Vec<String>,
}

impl Run<'_> {
    fn follow(&mut self, header: &mut Option<Event>, sink: &mut dyn Sink) -> Result<End> {
        let (mut text, mut place) = (FunctionText::default(), "outside the recorded functions".to_owned());
        loop {
            match self.supervisor.wait_for_record(wire::decode, Activity::UnrecordedFunction, sink)? {
                ControlFlow::Break(end) if end.reason == EndReason::Finished => return Ok(end),
                ControlFlow::Break(end) => return Ok(End { message: format!("{}, {place}.", end.message), ..end }),
                ControlFlow::Continue(Record::Failure(assumption)) => return Err(broken(&assumption)),
                ControlFlow::Continue(Record::SkippedFunction(name)) => {
                    place = format!("in or after `{}`, which was not being recorded", demangled(&name));
                }
                ControlFlow::Continue(Record::FunctionText(update)) => text.update(update),
                ControlFlow::Continue(Record::Function { function, is_optnone: true }) => {
                    self.optnone.push(function.display_name());
                    text = FunctionText::default();
                }
                ControlFlow::Continue(Record::Function { function, .. }) => {
                    place = format!("after `{}`", function.display_name());
                    header.take().map_or(Ok(()), |header| sink.event(header))?;
                    if let Some(end) = self.follow_function(*function, std::mem::take(&mut text), sink)? {
                        return Ok(end);
                    }
                }
                ControlFlow::Continue(_) => bail!("the probe reported on a function that it had not begun"),
            }
        }
    }

    /// Returns an end if opt does not get through the function.
    fn follow_function(&mut self, function: Function, text: FunctionText, sink: &mut dyn Sink) -> Result<Option<End>> {
        let (name, snapshot) = (function.display_name(), text.snapshot(&[]));
        let writer = IrStepWriter::begin(sink, Function { ir: text.print(), ..function }, &snapshot)?;
        let budget = self.request.budgets.steps_per_block.unwrap_or(20_000 + 200 * snapshot.lines.len());
        let mut recorder = Recorder::new(writer, text, &mut self.namer);
        let end = loop {
            match self.supervisor.wait_for_record(wire::decode, Activity::Step, recorder.writer.sink())? {
                ControlFlow::Break(end) => break Some(end),
                ControlFlow::Continue(Record::Failure(assumption)) => return Err(broken(&assumption)),
                ControlFlow::Continue(Record::FunctionEnd) => break None,
                ControlFlow::Continue(record) => recorder.handle(record)?,
            }
            if recorder.writer.steps() > budget {
                let message = format!("One function used up its budget of {budget} steps (--max-steps)");
                let step = Some(self.steps + recorder.writer.steps() - 1);
                break Some(End { step: step.map(StepId), ..End::new(EndReason::Limit, message) });
            }
        };
        self.steps += recorder.writer.steps();
        Ok(end.map(|end| End { message: format!("{}, in `{name}`.", end.message), ..end }))
    }
}

fn broken(assumption: &str) -> anyhow::Error {
    anyhow::anyhow!("the probe stopped, because this LLVM breaks one of its assumptions: {assumption}")
}

fn check_options(request: &Request) -> Result<()> {
    ensure!(!request.verify, "--verify checks the replay of a DAG; it does not apply to --pass indvars");
    for flag in &request.llc_flags {
        match flag.strip_prefix('-').and_then(|name| name.trim_start_matches('-').split('=').next()) {
            Some("o" | "disable-output") => bail!("{flag} cannot be used here, since a trace holds the resulting IR"),
            Some("p" | "passes") => bail!("{flag} cannot be used here; run other passes first, and give their output"),
            _ => {}
        }
    }
    Ok(())
}

/// Whether to record each function.
fn choose(functions: &[Symbol], wanted: Option<&str>) -> Result<Vec<bool>> {
    let Some(wanted) = wanted else { return Ok(vec![true; functions.len()]) };
    let is_chosen = |function: &Symbol| function.is_defined && function_name::matches(wanted, &function.name);
    if !functions.iter().any(is_chosen) {
        let defined = functions.iter().filter(|function| function.is_defined);
        return Err(function_name::unknown(wanted, &defined.map(|function| function.name.clone()).collect::<Vec<_>>()));
    }
    Ok(functions.iter().map(is_chosen).collect())
}

fn why_no_loop(request: &Request, optnone: &[String]) -> String {
    match (optnone.first(), &request.function) {
        (Some(name), _) => format!(
            "`{name}` has loops, but it is optnone, so IndVarSimplify leaves it alone. \
             clang omits optnone with -O1 -Xclang -disable-llvm-passes; then run opt -passes=mem2reg,loop-rotate"
        ),
        (None, Some(name)) => format!("`{name}` has no loop, so IndVarSimplify has nothing to do"),
        (None, None) => "no function of the module has a loop, so IndVarSimplify has nothing to do".into(),
    }
}
