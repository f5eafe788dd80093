//! Real LLVM: the user's llc as a child process, watched by the probe. `docs/probe.md` explains how.

mod attribution;
pub mod cache;
mod change_tracker;
mod channel;
pub(super) mod indvars;
mod inner_steps;
mod instructions;
pub mod known_function;
mod legalize_action;
pub mod llc;
pub(super) mod logged;
mod missing_feature;
pub mod probe_cache;
pub mod questions;
mod recorder;
mod step_builder;
mod step_timings;
mod supervise;
mod symbols;
mod verify;
pub mod what_if;
mod wire;

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Result, ensure};

use super::input::{Module, flags};
use super::toolchain::Toolchain;
use super::watchdog::Watchdog;
use super::{Context, RecordError, Request, function_name};
use crate::os::memory_file;
use crate::trace::{EndReason, Engine, EngineKind, Trace};
use attribution::RuleFinder;
use llc::Llc;
use probe_cache::ISEL_PROBE;
use questions::Conversation;
use recorder::Recorder;
use supervise::Supervisor;
use symbols::Symbols;
use wire::Symbol;

const KNOWN_FUNCTION_TIMEOUT: Duration = Duration::from_secs(20);

pub fn record(toolchain: &Toolchain, module: &Module, context: &mut Context) -> Result<(), RecordError> {
    let request = context.request;
    llc::check_flags(&request.llc_flags)?;
    what_if::check(request)?;
    let probe = probe_cache::compiled(ISEL_PROBE, toolchain, context)?;
    let remark = (!toolchain.llc.is_tested_release()).then(|| try_known_function(toolchain, &probe, context));
    record_with(toolchain, &probe, module, remark.transpose()?, context)
}

/// For an LLVM that the probe was never tested with. Returns a remark for the trace.
fn try_known_function(toolchain: &Toolchain, probe: &Path, context: &mut Context) -> Result<String, RecordError> {
    let targets = context.request.llc_flags.iter().filter(|flag| flag.contains('=') && flags::name(flag) == "mtriple");
    let (request, mut trace) =
        (known_function::request(&toolchain.llc.path, targets.cloned().collect()), Trace::default());
    let module = known_function::module()?;
    let mut own = Context { request: &request, cancel: context.cancel, sink: &mut trace };
    let recorded = record_with(toolchain, probe, &module, None, &mut own);
    let untested = format!("The probe is not tested with LLVM {}", toolchain.llc.version);
    let error = match recorded.map_err(RecordError::into_error).and_then(|()| known_function::check(&trace)) {
        Ok(_) => return Ok(format!("{untested}, but it recorded a known function correctly.")),
        Err(error) => error,
    };
    // A backend that is being written may not get through the function, and that is no fault of the probe.
    let mut plain = Command::new(&toolchain.llc.path);
    let input = module.file()?;
    plain.args(&request.llc_flags).arg(&input.path).args(["-o", "-"]).stdin(Stdio::null());
    match Watchdog::with_timeout(context, Some(KNOWN_FUNCTION_TIMEOUT)).run(&mut plain, &[&memory_file()?], 1 << 20)? {
        Ok(status) if status.success() => {
            Err(RecordError::IncompatibleProbe(format!("the probe fails on a known function: {error:#}")))
        }
        _ => Ok(format!("{untested}, which cannot compile the known function. Use --verify to check the recording.")),
    }
}

fn record_with(
    toolchain: &Toolchain,
    probe: &Path,
    module: &Module,
    remark: Option<String>,
    context: &mut Context,
) -> Result<(), RecordError> {
    let request = context.request;
    let mut supervisor =
        Supervisor::start(Llc::spawn("llc", llc::probed(toolchain, probe, request), module)?, context)?;
    require_definition(&supervisor.functions, request.function.as_deref())?;
    let symbols = supervisor.resume(context)?;
    let limits = remark.into_iter().chain(symbols.advice.clone()).collect();
    context.sink.event(context.header(engine(toolchain, &symbols), module.for_trace(), limits))?;

    let mut recorder = Recorder::new(RuleFinder::new(symbols), context);
    let mut end = supervisor.follow(&mut recorder)?;
    end.times = recorder.timings.times.take().map(Box::new);
    if end.reason != EndReason::Finished {
        end.stack = supervisor.last_stack(&end, recorder.rule_finder.symbols())?;
        end = recorder.break_off(end)?;
    } else if recorder.steps == 0 {
        return Err(NoDag(why_no_dag(request, supervisor.uses_global_isel, recorder.function.is_some())).into());
    }
    (end.actions, end.includes_files) = (std::mem::take(&mut recorder.actions), recorder.includes_files);
    if end.reason == EndReason::Finished {
        end.instructions = std::mem::take(&mut recorder.linker).link(&supervisor.llc.assembly()?);
    }
    let (address, failed_intrinsic) = (recorder.address, recorder.failed_intrinsic(&end));
    if let Some(failure) = &mut end.selection_failure {
        context.sink.status("Asking LLVM about its patterns.");
        let conversation = Conversation::start(toolchain, probe, module, address, request, context.cancel);
        if let Err(error) = conversation.and_then(|mut it| questions::selection::explain_failure(&mut it, failure)) {
            context.sink.status(&format!("The patterns are unknown: {error:#}"));
        }
    }
    let has_remedy = end.selection_failure.iter().flat_map(|it| &it.questions).any(|it| !it.true_with.is_empty());
    if let Some((intrinsic, features)) = failed_intrinsic.filter(|_| !has_remedy) {
        context.sink.status(&format!("Trying which feature {intrinsic} needs."));
        end.missing_feature = missing_feature::find(&intrinsic, features, toolchain, module, context)?.map(Box::new);
    }
    Ok(supervisor.finish(end, context.sink)?)
}

fn engine(toolchain: &Toolchain, symbols: &Symbols) -> Engine {
    let (build, assertions) = (Some(symbols.build_id()), toolchain.llc.has_assertions);
    Engine { build, assertions, ..Engine::new(EngineKind::Llvm, &toolchain.llc.version) }
}

fn require_definition(functions: &[Symbol], wanted: Option<&str>) -> Result<()> {
    let is_defined = |function: &Symbol| function.is_defined;
    let Some(wanted) = wanted else {
        ensure!(functions.iter().any(is_defined), "the module defines no function, so there is no DAG to record");
        return Ok(());
    };
    let mut named = functions.iter().filter(|function| function_name::matches(wanted, &function.name)).peekable();
    ensure!(
        named.peek().is_none() || named.any(is_defined),
        "`{wanted}` is only a declaration in this module, so it never becomes a DAG"
    );
    Ok(())
}

fn broken_assumption(assumption: &str) -> String {
    format!("the probe stopped, because this LLVM breaks one of its assumptions: {assumption}")
}

/// llc compiled the module, and no function went through SelectionDAG.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NoDag(String);

fn why_no_dag(request: &Request, uses_global_isel: bool, reached_selector: bool) -> String {
    let subject =
        request.function.as_ref().map_or("No function became".into(), |name| format!("`{name}` never became"));
    let (cause, flags) = if uses_global_isel {
        ("llc selected instructions with GlobalISel", "-global-isel=0 -fast-isel=0")
    } else if reached_selector {
        ("FastISel selected every instruction, as it does at -O0 and for optnone", "-fast-isel=0")
    } else {
        return format!("{subject} a DAG: llc's pipeline did not run the SelectionDAG selector on it");
    };
    format!("{subject} a DAG: {cause}. To use SelectionDAG, {}", request.advice_to_add(flags))
}
