//! What every panel of an open trace draws from.

use crate::session::{Document, Position, Session};
use crate::trace::{StepId, StepScope, Trace};
use crate::view::View;

/// A document that has steps, and the step that it is at.
#[derive(Clone, Copy)]
pub struct StepContext<'a> {
    pub session: &'a Session,
    pub document: &'a Document,
    pub trace: &'a Trace,
    pub position: &'a Position,
    pub step: StepId,
}

/// A document's serial and a step: it differs whenever another step, or another trace, is shown.
pub type StepKey = (u64, StepId);

impl<'a> StepContext<'a> {
    pub fn new(session: &'a Session, document: &'a Document) -> Option<StepContext<'a>> {
        let position = document.position()?;
        Some(StepContext { session, document, trace: document.trace(), position, step: position.step })
    }

    /// What the graph shows.
    pub fn view(&self) -> View {
        self.session.view_of(self.document, !self.session.view_state().hide_diff).unwrap_or(View::of_step(self.step))
    }

    pub fn place(&self) -> StepScope<'a> {
        self.trace.place(self.step)
    }

    pub fn source(&self) -> Option<&'a str> {
        self.trace.header()?.input.source.as_deref().filter(|text| !text.is_empty())
    }

    pub fn step_key(&self) -> StepKey {
        (self.document.serial, self.step)
    }
}
