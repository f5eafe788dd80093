//! IndVarSimplify in real LLVM: the user's opt, watched by a pass plugin. `docs/probe.md` explains how.

mod attribution;
mod function_text;
mod recorder;
mod wire;

use std::ffi::OsString;
use std::ops::ControlFlow;
use std::process::Command;

use anyhow::{Context as _, Result, bail, ensure};

use super::llc::Llc;
use super::probe_cache::{self, Sources};
use super::supervise::Supervisor;
use super::{broken_assumption, engine};
use crate::record::indvars::IrStepWriter;
use crate::record::input::{Module, flags};
use crate::record::toolchain::Toolchain;
use crate::record::watchdog::Activity;
use crate::record::{Context, RecordError, Request, Sink};
use crate::trace::{End, EndReason, Event, Function, StepId, demangled};
use attribution::RuleFinder;
use function_text::FunctionText;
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

pub(in crate::record) fn record(toolchain: &Toolchain, module: &Module, context: &mut Context) -> Result<()> {
    let request = context.request;
    check_options(request)?;
    let opt = toolchain.llc.tool("opt").with_context(|| {
        format!(
            "there is no opt beside {}; in a build tree, build the target `opt`",
            toolchain.llc.executable.display()
        )
    })?;
    let mut load = OsString::from("--load-pass-plugin=");
    load.push(probe_cache::compiled(SOURCES, toolchain, context).map_err(RecordError::into_error)?);
    let mut command = Command::new(opt);
    command.arg(load).args(&request.llc_flags).args(["-passes=indvars", "-S"]);
    let mut supervisor =
        Supervisor::start(Llc::spawn("opt", command, module)?, context).map_err(RecordError::into_error)?;
    let symbols = supervisor.resume(context)?;
    let limits = std::iter::once(LIMIT.into()).chain(symbols.advice.clone()).collect();
    // It waits for the first function with a loop, since without one there is no trace.
    let mut header = Some(context.header(engine(toolchain, &symbols), module.for_trace(), limits));

    let mut run = Run { supervisor, rule_finder: RuleFinder::new(symbols), request, steps: 0, optnone: Vec::new() };
    let mut end = run.follow(&mut header, context.sink)?;
    if let Some(header) = header {
        ensure!(end.reason != EndReason::Finished, "{}", why_no_loop(request, &run.optnone));
        context.sink.event(header)?;
    }
    end.stack = run.supervisor.last_stack(&end, &mut run.rule_finder.symbols)?;
    run.supervisor.finish(end, context.sink)
}

struct Run<'a> {
    supervisor: Supervisor<'a>,
    rule_finder: RuleFinder,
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
                ControlFlow::Continue(Record::Failure(assumption)) => bail!(broken_assumption(&assumption)),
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
        let mut recorder = Recorder::new(writer, text, &mut self.rule_finder);
        let end = loop {
            match self.supervisor.wait_for_record(wire::decode, Activity::Step, recorder.writer.sink())? {
                ControlFlow::Break(end) => break Some(end),
                ControlFlow::Continue(Record::Failure(assumption)) => bail!(broken_assumption(&assumption)),
                ControlFlow::Continue(Record::FunctionEnd) => break None,
                ControlFlow::Continue(record) => recorder.handle(record)?,
            }
            let last = recorder.writer.steps() - 1;
            if let Some(overrun) = self.request.budgets.check_steps(last, snapshot.lines.len()) {
                break Some(End { step: Some(StepId::new(self.steps + last)), ..overrun.end("One function") });
            }
        };
        self.steps += recorder.writer.steps();
        Ok(end.map(|end| End { message: format!("{}, in `{name}`.", end.message), ..end }))
    }
}

fn check_options(request: &Request) -> Result<()> {
    ensure!(!request.verify, "--verify checks the replay of a DAG; it does not apply to --pass indvars");
    for flag in &request.llc_flags {
        match flags::name(flag) {
            "o" | "disable-output" => bail!("{flag} cannot be used here, since a trace holds the resulting IR"),
            "p" | "passes" => bail!("{flag} cannot be used here; run other passes first, and give their output"),
            _ => {}
        }
    }
    Ok(())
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
