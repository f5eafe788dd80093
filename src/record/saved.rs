//! A saved trace as a source.

use std::io::{BufRead, BufReader};

use anyhow::Result;

use super::{Context, function_name};
use crate::trace::file::Reader;
use crate::trace::{End, EndReason, Event, StepId};

/// Enough to give several threads a piece each.
const BUFFER_BYTES: usize = 1 << 20;

/// Passes on the events of a trace, or only those of one function.
pub fn replay(text: impl BufRead, context: &mut Context) -> Result<()> {
    let mut reader = Reader::new(BufReader::with_capacity(BUFFER_BYTES, text));
    let mut filter = context.request.function.clone().map(|wanted| Filter { wanted, ..Filter::default() });
    while let Some(event) = reader.next_event()? {
        if context.cancel.is_requested() && matches!(event, Event::Step(_)) {
            return context
                .sink
                .event(Event::End(Box::new(End::new(EndReason::Cancelled, "Reading the trace was cancelled."))));
        }
        let event = match &mut filter {
            Some(filter) => filter.pass(event)?,
            None => Some(event),
        };
        event.map_or(Ok(()), |event| context.sink.event(event)).map_err(|error| reader.damaged(error))?;
    }
    Ok(())
}

#[derive(Default)]
struct Filter {
    wanted: String,
    symbols: Vec<String>,
    /// The old numbers of the steps that passed.
    passed: Vec<StepId>,
    steps: usize,
    in_wanted: bool,
    found: bool,
}

impl Filter {
    fn pass(&mut self, mut event: Event) -> Result<Option<Event>> {
        match &mut event {
            Event::Header(header) => {
                self.wanted = function_name::resolve(&self.wanted, &header.input)?;
                header.function = Some(self.wanted.clone());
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
