//! A saved trace as a source.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use anyhow::{Context as _, Result};

use super::input::{self, Opened};
use super::{Cancel, Context, InputSource, Request, function_name};
use crate::trace::file::{Line, Reader};
use crate::trace::{End, EndReason, Event, StepId, Trace};

/// Enough to give several threads a piece each.
const BUFFER_BYTES: usize = 1 << 20;
/// The steps of a larger file are read only when they are needed. `DAGSCOPE_INDEX_BYTES` overrides it.
const INDEX_BYTES: u64 = 16 << 20;
const COMPRESSION_RATIO: u64 = 16;

/// A large saved trace of DAGs, with its steps left in the file. `None` for any other input.
pub fn open_indexed(request: &Request, cancel: &Cancel) -> Result<Option<Trace>> {
    let InputSource::File(path) = &request.input else { return Ok(None) };
    let Some((mut file, is_plain)) = large_file(request).filter(|_| request.function.is_none()) else {
        return Ok(None);
    };
    if !input::is_trace(path).unwrap_or(false) {
        return Ok(None);
    }
    let Opened::Trace(mut text) = input::open(&request.input)? else { return Ok(None) };
    request.check_for_replay()?;
    let mut index = || -> Result<Option<Trace>> {
        if !is_plain {
            // Compressed or recoded text has no places to seek to.
            file = tempfile::tempfile().context("cannot make a temporary file")?;
            io::copy(&mut text, &mut file).context("cannot unpack it into a temporary file")?;
        }
        let trace = Trace::indexed(file.try_clone()?, &|| cancel.is_requested())?;
        Ok(Some(trace).filter(|trace| !trace.is_ir()))
    };
    index().with_context(|| format!("cannot open {}", request.input))
}

/// With whether its bytes are its text.
fn large_file(request: &Request) -> Option<(File, bool)> {
    let InputSource::File(path) = &request.input else { return None };
    let size = path.metadata().ok().filter(|file| file.is_file())?.len();
    let (mut file, mut first) = (File::open(path).ok()?, [0; 2]);
    file.read_exact(&mut first).ok()?;
    let is_plain = first == *b"{\"";
    let least = std::env::var("DAGSCOPE_INDEX_BYTES").ok().and_then(|it| it.parse().ok()).unwrap_or(INDEX_BYTES);
    (size * if is_plain { 1 } else { COMPRESSION_RATIO } >= least).then_some((file, is_plain))
}

/// Passes on the events of a trace, or only those of one function.
pub fn replay(text: impl BufRead, context: &mut Context) -> Result<()> {
    let mut reader = Reader::new(BufReader::with_capacity(BUFFER_BYTES, text));
    let mut filter = context.request.function.clone().map(|wanted| Filter { wanted, ..Filter::default() });
    let skims = large_file(context.request).is_some();
    loop {
        let line = match &filter {
            Some(filter) if skims && filter.has_header => reader.next_line(!filter.in_wanted)?,
            _ => reader.next_event()?.map(Line::Other),
        };
        let event = match (line, &mut filter) {
            (None, _) => return Ok(()),
            (Some(Line::Other(Event::Step(_))), _) if context.cancel.is_requested() => {
                return context
                    .sink
                    .event(Event::End(Box::new(End::new(EndReason::Cancelled, "Reading the trace was cancelled."))));
            }
            (Some(Line::Step), filter) => {
                filter.iter_mut().for_each(|filter| filter.steps += 1);
                None
            }
            (Some(Line::Other(event)), Some(filter)) => filter.pass(event)?,
            (Some(Line::Other(event)), None) => Some(event),
        };
        event.map_or(Ok(()), |event| context.sink.event(event)).map_err(|error| reader.damaged(error))?;
    }
}

#[derive(Default)]
struct Filter {
    wanted: String,
    symbols: Vec<String>,
    /// The old numbers of the steps that passed.
    passed: Vec<StepId>,
    steps: usize,
    has_header: bool,
    in_wanted: bool,
    found: bool,
}

impl Filter {
    fn pass(&mut self, mut event: Event) -> Result<Option<Event>> {
        match &mut event {
            Event::Header(header) => {
                self.wanted = function_name::resolve(&self.wanted, &header.input)?;
                (header.function, self.has_header) = (Some(self.wanted.clone()), true);
            }
            Event::Function(function) => {
                self.in_wanted = function_name::matches(&self.wanted, &function.name);
                self.found |= self.in_wanted;
                self.symbols.push(function.name.clone());
            }
            Event::Step(_) => {
                self.passed.extend(self.in_wanted.then_some(StepId::new(self.steps)));
                self.steps += 1;
            }
            Event::End(_) if !self.found => return Err(function_name::unknown(&self.wanted, &self.symbols)),
            Event::End(end) => {
                let renumbered = |step| self.passed.binary_search(&step).ok().map(StepId::new);
                end.step = end.step.and_then(renumbered);
                end.instructions.iter_mut().for_each(|it| it.keep_steps(&self.passed));
                end.times = end.times.take().map(|times| Box::new(times.of_steps(&self.passed)));
                end.iteration = end
                    .iteration
                    .take()
                    .and_then(|iteration| renumbered(iteration.start).map(|at| at.until(at + iteration.len())));
            }
            Event::Block(_) | Event::Phase(_) | Event::Stack(_) | Event::Evolutions(_) | Event::Assembly(_) => {}
        }
        let of_the_module = matches!(event, Event::Header(_) | Event::Stack(_) | Event::Assembly(_) | Event::End(_));
        Ok((self.in_wanted || of_the_module).then_some(event))
    }
}
