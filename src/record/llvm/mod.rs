//! Real LLVM: the user's llc as a child process, watched by the probe. `docs/probe.md` explains how.

mod attribution;
mod change_tracker;
mod channel;
pub(super) mod indvars;
pub mod llc;
pub(super) mod logged;
pub mod probe_cache;
mod recorder;
mod selection_failure;
mod step_builder;
mod step_timings;
mod supervise;
mod symbols;
mod verify;
mod what_if;
mod wire;

use anyhow::{Result, anyhow, ensure};

use super::input::Module;
use super::toolchain::Toolchain;
use super::{Context, RecordError, Request, function_name};
use crate::trace::{EndReason, EngineKind};
use attribution::RuleFinder;
use llc::Llc;
use probe_cache::ISEL_PROBE;
use recorder::Recorder;
use supervise::Supervisor;
use wire::Symbol;

pub fn record(toolchain: &Toolchain, module: &Module, context: &mut Context) -> Result<(), RecordError> {
    let request = context.request;
    llc::check_flags(&request.llc_flags)?;
    what_if::check(request)?;
    let probe = probe_cache::compiled(ISEL_PROBE, toolchain, context)?;
    let mut supervisor =
        Supervisor::start(Llc::spawn("llc", llc::probed(toolchain, &probe, request), module)?, context)?;
    require_definition(&supervisor.functions, request.function.as_deref())?;
    let symbols = supervisor.resume(context)?;
    let limits = symbols.advice.iter().cloned().collect();
    context.sink.event(context.header(EngineKind::Llvm, &toolchain.version, module.for_trace(), limits))?;

    let mut recorder = Recorder::new(RuleFinder::new(symbols), context);
    let mut end = supervisor.follow(&mut recorder)?;
    end.times = recorder.timings.times.take().map(Box::new);
    if end.reason != EndReason::Finished {
        end.stack = supervisor.last_stack(&end, recorder.rule_finder.symbols())?;
        end = recorder.break_off(end)?;
    } else if recorder.steps == 0 {
        return Err(anyhow!(why_no_dag(request, supervisor.uses_global_isel, recorder.function.is_some())).into());
    }
    if let Some(failure) = &mut end.selection_failure {
        selection_failure::name_predicates(failure, &toolchain.llc);
    }
    Ok(supervisor.finish(end, context.sink)?)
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
