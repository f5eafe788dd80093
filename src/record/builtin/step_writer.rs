//! Where the engine's steps go, and what stops it.

use std::time::Instant;

use crate::graph::NodeId;
use crate::record::loop_detector::LoopDetector;
use crate::record::{Budgets, Cancel, Sink};
use crate::trace::{Effects, End, EndReason, Event, Phase, Step, StepKind};

const STEPS_BETWEEN_FLUSHES: usize = 4096;

pub struct StepWriter<'a> {
    sink: &'a mut dyn Sink,
    cancel: &'a Cancel,
    loop_detector: LoopDetector,
    budgets: Budgets,
    started: Instant,
}

/// Not a failure: the recording is over, and this is its end.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.message)]
pub struct Stop(pub End);

impl<'a> StepWriter<'a> {
    pub fn new(sink: &'a mut dyn Sink, cancel: &'a Cancel, budgets: Budgets) -> Self {
        StepWriter { sink, cancel, loop_detector: LoopDetector::new(budgets), budgets, started: Instant::now() }
    }

    pub fn phase(&mut self, phase: Phase) -> anyhow::Result<()> {
        self.event(Event::Phase(phase))
    }

    /// Fails with a [`Stop`] when the recording must end.
    pub fn step(
        &mut self,
        kind: StepKind,
        node: Option<NodeId>,
        counter: Option<u64>,
        effects: Effects,
    ) -> anyhow::Result<()> {
        if self.cancel.is_requested() {
            return Err(Stop(End::new(EndReason::Cancelled, "The recording was cancelled")).into());
        }
        if let Some(timeout) = self.budgets.timeout.filter(|&timeout| self.started.elapsed() > timeout) {
            let message = format!("The engine had not finished after {} s (--timeout)", timeout.as_secs_f64());
            return Err(Stop(End::new(EndReason::Hang, message)).into());
        }
        self.event(Event::Step(Step::new(kind, node, counter, effects)))?;
        if self.loop_detector.steps().is_multiple_of(STEPS_BETWEEN_FLUSHES) { self.sink.idle() } else { Ok(()) }
    }

    pub fn event(&mut self, event: Event) -> anyhow::Result<()> {
        match self.loop_detector.admit(&event)? {
            Some(end) => Err(Stop(end).into()),
            None => self.sink.event(event),
        }
    }
}
