//! What every source works with: the request, where its events and progress go, and how it is stopped.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;

use super::Request;
use crate::trace::{Capabilities, Engine, EngineKind, Event, GraphKind, Header, Input, Pass, Trace};

pub struct Context<'a> {
    pub request: &'a Request,
    pub cancel: &'a Cancel,
    pub sink: &'a mut dyn Sink,
}

impl Context<'_> {
    pub fn with_request<'a>(&'a mut self, request: &'a Request) -> Context<'a> {
        Context { request, cancel: self.cancel, sink: self.sink }
    }

    /// The first event of a recording. `limits` says what the source cannot see or do.
    pub fn header(&self, engine: Engine, input: Input, limits: Vec<String>) -> Event {
        let Request { pass, llc_flags, function, what_if, .. } = self.request;
        Event::Header(Box::new(Header {
            graph: if *pass == Pass::Indvars { GraphKind::Ir } else { GraphKind::Dag },
            pass: *pass,
            capabilities: Capabilities::all(engine.kind != EngineKind::Log),
            engine,
            input,
            flags: llc_flags.clone(),
            function: function.clone(),
            limits,
            what_if: what_if.clone(),
        }))
    }
}

/// Receives a source's events and progress. An error stops the source, which reports it as a fault of its input.
pub trait Sink {
    fn event(&mut self, event: Event) -> Result<()>;

    /// Says what a source that has no steps to show yet is busy with.
    fn status(&mut self, _message: &str) {}

    /// The source has nothing more for the moment: a time to pass on what is buffered.
    fn idle(&mut self) -> Result<()> {
        Ok(())
    }

    /// Whether no more steps are wanted. A recording of llc then ends as if cancelled.
    fn has_enough(&self) -> bool {
        false
    }
}

impl Sink for Trace {
    fn event(&mut self, event: Event) -> Result<()> {
        Ok(self.push(event)?)
    }
}

/// Asks a running source to stop. It ends its trace as cancelled.
#[derive(Clone, Debug, Default)]
pub struct Cancel(pub Arc<AtomicBool>);

impl Cancel {
    pub fn request(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn is_requested(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}
