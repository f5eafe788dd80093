//! Real LLVM: the user's llc as a child process, watched by the probe. `docs/probe.md` explains how.

mod assemble;
mod change_tracker;
mod channel;
pub(super) mod indvars;
pub mod llc;
mod llvm_tools;
pub(super) mod logged;
mod naming;
pub mod probe_cache;
mod recorder;
mod selection_failure;
mod step_timings;
pub mod supervise;
mod symbols;
pub mod toolchain;
mod verify;
mod what_if;
mod wire;

use anyhow::{Result, bail};

pub(super) use llc::path_argument;
pub(super) use llvm_tools::{LlvmTools, llvm_major};
pub use probe_cache::cache_folder;
pub use recorder::Mismatch;
pub use toolchain::{Toolchain, UnusableLlvm, installed};

use super::input::Module;
use super::{Cancel, Request, Sink, function_name};
use crate::trace::{End, EndReason, Engine, EngineKind, Event, Header};
use llc::Llc;
use naming::Namer;
use recorder::Recorder;
use supervise::Supervisor;
use wire::Symbol;

pub fn record(
    toolchain: &Toolchain,
    module: &Module,
    request: &Request,
    cancel: &Cancel,
    sink: &mut dyn Sink,
) -> Result<()> {
    llc::check_flags(&request.llc_flags)?;
    what_if::check(request)?;
    let probe = probe_cache::probe_for(toolchain, cancel, sink).map_err(|error| toolchain.blame(error))?;
    let mut supervisor = Supervisor::new(Llc::start(toolchain, &probe, module, request)?, request.budgets, cancel);

    let (functions, uses_global_isel) = supervisor.wait_for_module().map_err(|error| toolchain.blame(error))?;
    supervisor.llc.choose_functions(&choose(&functions, request.function.as_deref())?)?;
    let symbols = supervisor.read_symbols(sink);
    symbols.advice.iter().for_each(|advice| sink.status(advice));
    sink.event(Event::Header(Box::new(Header {
        engine: Engine { kind: EngineKind::Llvm, version: toolchain.version.clone() },
        input: module.for_trace(),
        flags: request.llc_flags.clone(),
        function: request.function.clone(),
        limits: symbols.advice.iter().cloned().collect(),
        what_if: request.what_if.clone(),
        ..Header::default()
    })))?;

    let mut recorder = Recorder::new(sink, Namer::new(symbols), request.budgets, request.verify);
    let mut end = supervisor.follow(&mut recorder)?;
    end.times = recorder.timings.times.take().map(Box::new);
    if end.reason != EndReason::Finished {
        end.stack = recorder.namer.last_frames(&supervisor.last_stack(&end)?, end.reason == EndReason::Crash);
        end = recorder.break_off(end)?;
    } else if recorder.steps == 0 {
        bail!("{}", why_no_dag(request, uses_global_isel, recorder.function.is_some()));
    } else {
        sink.event(Event::Assembly(supervisor.llc.assembly()?))?;
    }
    if let Some(failure) = &mut end.selection_failure {
        selection_failure::name_predicates(failure, &toolchain.llc);
    }
    sink.event(Event::End(End { output: supervisor.llc.messages()?, ..end }))
}

/// Whether to record each function.
fn choose(functions: &[Symbol], wanted: Option<&str>) -> Result<Vec<bool>> {
    let defined = || functions.iter().filter(|function| function.is_defined);
    let Some(wanted) = wanted else {
        anyhow::ensure!(defined().next().is_some(), "the module defines no function, so there is no DAG to record");
        return Ok(vec![true; functions.len()]);
    };
    let chosen: Vec<bool> = functions.iter().map(|function| function_name::matches(wanted, &function.name)).collect();
    if !chosen.contains(&true) {
        return Err(function_name::unknown(
            wanted,
            &defined().map(|function| function.name.clone()).collect::<Vec<_>>(),
        ));
    }
    if !functions.iter().zip(&chosen).any(|(function, &chosen)| chosen && function.is_defined) {
        bail!("`{wanted}` is only a declaration in this module, so it never becomes a DAG");
    }
    Ok(chosen)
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
