//! Everything that makes events: real LLVM under the probe, and saved traces.

mod child;
mod function_name;
mod input;
pub mod llvm;
mod request;
mod saved;

use anyhow::{Context, Result};

pub use request::{Budgets, Cancel, EngineChoice, InputSource, Request, Sink};

use input::Opened;

/// Sends the input's events to `sink`, and returns after the last, which is always an end.
///
/// LLVM's failures are ends, not errors. An error is bad input or a missing engine.
pub fn run(request: &Request, cancel: &Cancel, sink: &mut dyn Sink) -> Result<()> {
    match input::open(&request.input)? {
        Opened::Trace(text) => {
            anyhow::ensure!(
                request.llc_flags.is_empty() && !request.verify,
                "{} is a trace, which is recorded already; llc flags and --verify need IR",
                request.input
            );
            saved::replay(text, request.function.as_deref(), cancel, sink)
                .with_context(|| format!("cannot open {}", request.input))
        }
        Opened::Module(module) => llvm::record(&module, request, cancel, sink),
    }
}
