//! Everything that makes events: real LLVM under the probe, and saved traces.

mod request;

use std::io::{BufReader, Read};

use anyhow::{Context, Result};

pub use request::{Budgets, Cancel, EngineChoice, InputSource, Request, Sink};

use crate::trace::file::Reader;

/// Sends the input's events to `sink`, and returns after the last, which is always an end.
///
/// LLVM's failures are ends, not errors. An error is bad input or a missing engine.
pub fn run(request: &Request, _cancel: &Cancel, sink: &mut dyn Sink) -> Result<()> {
    let input: Box<dyn Read> = match &request.input {
        InputSource::StandardInput => Box::new(std::io::stdin()),
        InputSource::File(path) => {
            Box::new(std::fs::File::open(path).with_context(|| format!("cannot open {}", path.display()))?)
        }
        InputSource::Text { text, .. } => Box::new(text.as_bytes()),
    };
    let mut reader = Reader::new(BufReader::new(input));
    while let Some(event) = reader.next_event()? {
        sink.event(event).map_err(|error| reader.damaged(error))?;
    }
    Ok(())
}
