//! Recording the same input again with a hook overridden, a combine skipped or a change to LLVM undone.

use anyhow::{Context, Result, ensure};

use super::baseline::Role;
use super::opening::Destination;
use super::{Dialog, Document, Session};
use crate::record::{EngineChoice, Request};
use crate::trace::{Step, WhatIf};

impl Document {
    pub(super) fn refuse_log(&self, what: &str) -> Result<()> {
        ensure!(
            self.trace().capabilities().what_if,
            "{what} needs IR and the probe, and these steps come from a debug log."
        );
        Ok(())
    }
}

impl Session {
    /// How the trace on screen differs from what its engine would do.
    pub fn what_if(&self) -> Option<&WhatIf> {
        Some(&self.document()?.trace().header()?.what_if)
    }

    /// The palette lists the step's questions under these words.
    pub(super) fn choose_question(&mut self) {
        self.viewing.dialog = Some(Dialog::Palette { query: "Flip: ".to_owned(), chosen: 0 });
    }

    pub(super) fn toggle_skip(&mut self) -> Result<()> {
        self.document().map_or(Ok(()), |document| document.refuse_log("Skipping a combine"))?;
        let (what_if, step) = self.what_if().zip(self.current_step()).context("Open an input first.")?;
        let counter = step.counter.context("Only a combine, which has a counter, can be skipped.")?;
        self.record_what_if(what_if.toggling_skip(counter))
    }

    pub fn current_step(&self) -> Option<&Step> {
        let document = self.document()?;
        Some(document.trace().step(document.position()?.step))
    }

    /// The engine stays the same, so that like is compared with like, unless only the built-in one can do it.
    pub(super) fn record_what_if(&mut self, what_if: WhatIf) -> Result<()> {
        ensure!(!self.is_loading(), "Let the recording finish first, or cancel it.");
        self.document().map_or(Ok(()), |document| document.refuse_log("A what-if"))?;
        let mut request = Request { what_if, ..self.request_on_screen()? };
        let document = self.document();
        if document.is_some_and(Document::is_builtin) || !request.what_if.without.is_empty() {
            request.engine = EngineChoice::Builtin;
        }
        let stored = document.filter(|open| open.request.input != request.input).and_then(|open| open.trace().header());
        let remark = stored.map(|header| request.take_input_from(header)).transpose()?.flatten();
        let place = document.and_then(|open| open.place());
        let near =
            place.map(|place| Destination::Neighborhood { function: place.block.function, phase: place.phase.phase });
        self.load_as(Role::WhatIf, request, near.unwrap_or(Destination::OpeningStep));
        self.notice = remark;
        Ok(())
    }
}
