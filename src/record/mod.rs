//! Everything that makes events: real LLVM under the probe, its debug log, the built-in engine, and saved traces.

mod builtin;
pub mod child;
mod context;
mod function_name;
mod indvars;
pub mod input;
mod legalizer_loop;
pub mod llvm;
mod llvm_tools;
mod log;
mod loop_detector;
mod request;
mod rerun;
pub mod saved;
pub mod toolchain;
mod tracked_graph;
pub mod watchdog;

use anyhow::{Context as _, Result, anyhow, ensure};

pub use context::{Cancel, Context, Sink};
pub use input::run_line::RunLine;
pub use request::{Budgets, EngineChoice, InputSource, Language, Request, RunLineChoice};

use crate::trace::{End, EndReason, Pass};
use input::{Module, Opened};
use toolchain::{Toolchain, UnusableLlvm};

/// Why a recording has no end.
#[derive(Debug)]
pub enum RecordError {
    /// The probe does not compile against this LLVM, or does not load into it.
    IncompatibleProbe(String),
    /// `--verify` found that the trace is not what LLVM did.
    Mismatch(String),
    Other(anyhow::Error),
}

impl<E: Into<anyhow::Error>> From<E> for RecordError {
    fn from(error: E) -> RecordError {
        RecordError::Other(error.into())
    }
}

impl RecordError {
    /// For a caller that treats all kinds alike.
    pub fn into_error(self) -> anyhow::Error {
        match self {
            RecordError::IncompatibleProbe(message) | RecordError::Mismatch(message) => anyhow!(message),
            RecordError::Other(error) => error,
        }
    }
}

/// Sends the input's events to `sink`, and returns after the last, which is always an end.
///
/// LLVM's failures are ends, not errors. An error is bad input or a missing engine.
pub fn run(request: &Request, cancel: &Cancel, sink: &mut dyn Sink) -> Result<()> {
    run_in(&mut Context { request, cancel, sink }).map_err(RecordError::into_error)
}

/// As [`run`], for a caller that tells errors apart.
pub fn run_in(context: &mut Context) -> Result<(), RecordError> {
    let request = context.request;
    let replayed = match input::open(&request.input)? {
        Opened::Trace(text) => {
            request.check_for_replay()?;
            saved::replay(text, context)
        }
        Opened::Log(name, text) => log::replay(name, text, context),
        Opened::Module(mut module) => {
            let request = input::prepare::prepare(&mut module, context)?;
            return record(&module, &mut context.with_request(&request));
        }
    };
    Ok(replayed.with_context(|| format!("cannot open {}", request.input))?)
}

fn record(module: &Module, context: &mut Context) -> Result<(), RecordError> {
    let request = context.request;
    indvars::check_options(module, request)?;
    let needs_builtin = [(module.is_dag(), "a DAG as input"), (!request.what_if.without.is_empty(), "--without")]
        .into_iter()
        .find_map(|(holds, what)| holds.then_some(what));
    let recorded = match (request.engine, needs_builtin) {
        (EngineChoice::Llvm, Some(what)) => Err(anyhow!("{what} needs the built-in engine, and not --engine llvm")),
        (EngineChoice::Builtin, _) | (_, Some(_)) => builtin::record(module, None, context),
        (choice, None) => match Toolchain::find(request.llc.as_deref()) {
            Ok(toolchain) if request.pass == Pass::Indvars => llvm::indvars::record(&toolchain, module, context),
            Ok(toolchain) => match llvm::record(&toolchain, module, context) {
                Err(RecordError::IncompatibleProbe(cause)) => {
                    fall_back(toolchain.incompatible(cause), true, module, context)
                }
                result => return result,
            },
            Err(problem) => {
                // Another engine must never answer for an llc that the user named.
                fall_back(problem, choice == EngineChoice::Llvm || request.llc.is_some(), module, context)
            }
        },
    };
    Ok(recorded?)
}

/// With no probe, the next best thing is llc's own log, and then the built-in engine.
fn fall_back(problem: UnusableLlvm, needs_llvm: bool, module: &Module, context: &mut Context) -> Result<()> {
    let request = context.request;
    let a_log_will_do = request.pass == Pass::Isel && !request.verify && request.what_if.is_empty();
    if let Some(found) = problem.found().filter(|found| a_log_will_do && found.has_assertions) {
        return llvm::logged::record(found, &problem.to_string(), module, context);
    }
    ensure!(!needs_llvm && !request.verify, "{problem}. {}", problem.advice());
    let reason = format!("The built-in engine runs, because {problem}. {}", problem.advice());
    // Before the engine starts, since it also explains a refusal of the input.
    context.sink.status(&reason);
    builtin::record(module, Some(reason), context)
}

fn cannot_select() -> End {
    End::new(EndReason::CannotSelect, "LLVM found no instruction for a node")
}
