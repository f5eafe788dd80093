//! Everything that makes events: real LLVM under the probe, its debug log, the built-in engine, and saved traces.

mod builtin;
pub mod child;
mod function_name;
mod indvars;
pub mod input;
pub mod llvm;
mod log;
mod loop_detector;
mod request;
mod rerun;
pub mod saved;

use anyhow::{Context, Result, bail, ensure};

pub use input::frontend::Language;
pub use input::run_line::{RunLine, RunLineChoice};
pub use request::{Budgets, Cancel, EngineChoice, InputSource, Request, Sink};

use crate::trace::Pass;
use input::{Module, Opened};
use llvm::{Toolchain, UnusableLlvm};

/// Sends the input's events to `sink`, and returns after the last, which is always an end.
///
/// LLVM's failures are ends, not errors. An error is bad input or a missing engine.
pub fn run(request: &Request, cancel: &Cancel, sink: &mut dyn Sink) -> Result<()> {
    match input::open(&request.input)? {
        Opened::Trace(text) => {
            ensure!(
                request.llc_flags.is_empty() && !request.verify && request.what_if.is_empty(),
                "{} is a trace, which is recorded already; llc flags, --verify and what-if options need IR",
                request.input
            );
            request.check_for_trace()?;
            saved::replay(text, request.function.as_deref(), cancel, sink)
                .with_context(|| format!("cannot open {}", request.input))
        }
        Opened::Log(name, text) => {
            log::replay(name, text, request, cancel, sink).with_context(|| format!("cannot open {}", request.input))
        }
        Opened::Module(mut module) => {
            let request = input::prepare::prepare(&mut module, request, cancel, &mut |status| sink.status(status))?;
            record(&module, &request, cancel, sink)
        }
    }
}

fn record(module: &Module, request: &Request, cancel: &Cancel, sink: &mut dyn Sink) -> Result<()> {
    indvars::check_options(module, request)?;
    let needs_builtin = [(module.is_dag(), "a DAG as input"), (!request.what_if.without.is_empty(), "--without")]
        .into_iter()
        .find_map(|(holds, what)| holds.then_some(what));
    match (request.engine, needs_builtin) {
        (EngineChoice::Llvm, Some(what)) => bail!("{what} needs the built-in engine, and not --engine llvm"),
        (EngineChoice::Builtin, _) | (_, Some(_)) => record_builtin(module, request, None, cancel, sink),
        (choice, None) => match Toolchain::find(request.llc.as_deref()) {
            Ok(toolchain) if request.pass == Pass::Indvars => {
                llvm::indvars::record(&toolchain, module, request, cancel, sink)
            }
            Ok(toolchain) => match llvm::record(&toolchain, module, request, cancel, sink) {
                Err(error) => fall_back(error.downcast()?, true, module, request, cancel, sink),
                done => done,
            },
            Err(problem) => fall_back(problem, choice == EngineChoice::Llvm, module, request, cancel, sink),
        },
    }
}

/// With no probe, the next best thing is llc's own log, and then the built-in engine.
fn fall_back(
    problem: UnusableLlvm,
    needs_llvm: bool,
    module: &Module,
    request: &Request,
    cancel: &Cancel,
    sink: &mut dyn Sink,
) -> Result<()> {
    let a_log_will_do = request.pass == Pass::Isel && !request.verify && request.what_if.is_empty();
    if let Some(found) = problem.found().filter(|found| a_log_will_do && found.has_assertions()) {
        return llvm::logged::record(found, &problem.to_string(), module, request, cancel, sink);
    }
    ensure!(!needs_llvm && !request.verify, "{problem}. {}", problem.advice());
    let reason = format!("The built-in engine runs, because {problem}. {}", problem.advice());
    // Before the engine starts, since it also explains a refusal of the input.
    sink.status(&reason);
    record_builtin(module, request, Some(reason), cancel, sink)
}

fn record_builtin(
    module: &Module,
    request: &Request,
    reason: Option<String>,
    cancel: &Cancel,
    sink: &mut dyn Sink,
) -> Result<()> {
    match request.pass {
        Pass::Isel => builtin::record(module, request, reason, cancel, sink),
        Pass::Indvars => builtin::indvars::record(module, request, reason, cancel, sink),
    }
}
