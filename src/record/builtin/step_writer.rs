//! Where the engine's steps go, and what stops it.

use crate::graph::NodeId;
use crate::record::loop_detector::LoopDetector;
use crate::record::watchdog::{Overrun, Watchdog};
use crate::record::{Context, Sink};
use crate::trace::{Effects, End, Event, Phase, Step, StepKind};

const STEPS_BETWEEN_FLUSHES: usize = 4096;

pub struct StepWriter<'a> {
    sink: &'a mut dyn Sink,
    watchdog: Watchdog<'a>,
    loop_detector: LoopDetector,
}

/// Why the engine leaves a function unfinished.
#[derive(Debug)]
pub enum Stop {
    /// Not a failure: the recording is over, and this is its end.
    End(Box<End>),
    Error(anyhow::Error),
}

impl<'a> StepWriter<'a> {
    pub fn new(context: &'a mut Context) -> Self {
        let budgets = context.request.budgets;
        let watchdog = Watchdog::with_timeout(context, budgets.timeout);
        StepWriter { sink: context.sink, watchdog, loop_detector: LoopDetector::new(budgets) }
    }

    pub fn phase(&mut self, phase: Phase) -> Result<(), Stop> {
        self.event(Event::Phase(phase))
    }

    pub fn step(
        &mut self,
        kind: StepKind,
        node: Option<NodeId>,
        counter: Option<u64>,
        effects: Effects,
    ) -> Result<(), Stop> {
        self.watchdog.check().map_or(Ok(()), Err)?;
        self.event(Event::Step(Step::new(kind, node, counter, effects)))?;
        if self.loop_detector.steps().is_multiple_of(STEPS_BETWEEN_FLUSHES) { Ok(self.sink.idle()?) } else { Ok(()) }
    }

    pub fn event(&mut self, event: Event) -> Result<(), Stop> {
        match self.loop_detector.admit(&event).map_err(anyhow::Error::from)? {
            Some(end) => Err(Stop::End(Box::new(end))),
            None => Ok(self.sink.event(event)?),
        }
    }
}

impl Stop {
    /// The last event of a recording that stopped in `function`.
    pub fn into_event(self, function: &str) -> anyhow::Result<Event> {
        match self {
            Stop::End(end) => {
                Ok(Event::End(Box::new(End { message: format!("{}, in `{function}`.", end.message), ..*end })))
            }
            Stop::Error(error) => Err(error),
        }
    }
}

impl From<anyhow::Error> for Stop {
    fn from(error: anyhow::Error) -> Stop {
        Stop::Error(error)
    }
}

impl From<Overrun> for Stop {
    fn from(overrun: Overrun) -> Stop {
        Stop::End(Box::new(overrun.end("The engine")))
    }
}
