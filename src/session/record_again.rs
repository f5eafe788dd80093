//! Recording the open input again: with other settings, with times, or with a what-if such as a skipped combine.

use anyhow::{Context, Result, ensure};

use super::loading::{Destination, LoadPurpose};
use super::{Document, RecordForm, Session};
use crate::record::{EngineChoice, InputSource, Request};
use crate::trace::{Pass, Step, WhatIf};

impl Session {
    pub(super) fn record_form(&self) -> Result<RecordForm> {
        let header = self.document().filter(|_| self.failed_request().is_none()).and_then(|open| open.trace().header());
        RecordForm::new(&self.request_to_repeat()?, header)
    }

    /// The pass for the next file that is opened.
    pub fn default_pass(&self) -> Pass {
        self.defaults.pass
    }

    pub(super) fn switch_pass(&mut self) -> Result<()> {
        let mut form = self.record_form()?;
        form.pass = if form.pass == Pass::Isel { Pass::Indvars } else { Pass::Isel };
        self.load(form.applied_to(self.request_to_repeat()?)?, Destination::OpeningStep);
        Ok(())
    }

    /// The recording that just failed, or else the one on screen.
    pub(super) fn request_to_repeat(&self) -> Result<Request> {
        self.failed_request().map_or_else(|| self.request_on_screen(), |request| Ok(request.clone()))
    }

    pub(super) fn request_on_screen(&self) -> Result<Request> {
        let document = self.require_document()?;
        let mut request = document.request.clone();
        if !request.input.can_be_recorded_again() {
            let header = document.trace().header().context("The trace has no header.")?;
            let input = &header.input;
            header.require_input()?;
            request.input = InputSource::Stored(Box::new(input.clone()));
            (request.pass, request.what_if) = (header.pass, header.what_if.clone());
            if document.is_builtin() {
                request.engine = EngineChoice::Builtin;
            }
        }
        Ok(request)
    }

    /// For a saved trace, with those of its flags that are harmless, and a remark on the others.
    pub(super) fn request_with_stored_flags(&self) -> Result<(Request, Option<String>)> {
        let mut request = self.request_on_screen()?;
        let stored =
            self.document().filter(|open| open.request.input != request.input).and_then(|open| open.trace().header());
        let remark = stored.map(|header| request.take_input_from(header)).transpose()?.flatten();
        Ok((request, remark))
    }

    /// The recording that the problem on screen is about, if other settings could help it.
    pub fn failed_request(&self) -> Option<&Request> {
        self.problem()?.request.as_ref()
    }

    pub(super) fn measure_time(&mut self) {
        let Some(document) = self.document().filter(|document| document.can_be_timed()) else { return };
        let destination = document.position().map_or(Destination::OpeningStep, |at| Destination::Step(at.step));
        self.load(Request { times: true, ..document.request.clone() }, destination);
    }

    /// How the trace on screen differs from what its engine would do.
    pub fn what_if(&self) -> Option<&WhatIf> {
        Some(&self.document()?.trace().header()?.what_if)
    }

    pub(super) fn toggle_skip(&mut self) -> Result<()> {
        self.document().map_or(Ok(()), |document| document.require_repeatable("Skipping a combine"))?;
        let (what_if, step) = self.what_if().zip(self.current_step()).context("Open an input first.")?;
        let counter = step.counter.context("Only a combine, which has a counter, can be skipped.")?;
        self.record_what_if(what_if.toggling_skip(counter))
    }

    pub fn current_step(&self) -> Option<&Step> {
        let document = self.document()?;
        Some(document.trace().step(document.step()?))
    }

    /// The engine stays the same, so that like is compared with like, unless only the built-in one can do it.
    pub(super) fn record_what_if(&mut self, what_if: WhatIf) -> Result<()> {
        ensure!(!self.is_loading(), "Let the recording finish first, or cancel it.");
        self.document().map_or(Ok(()), |document| document.require_repeatable("A what-if"))?;
        let (request, remark) = self.request_with_stored_flags()?;
        let (mut request, document) = (Request { what_if, ..request }, self.document());
        if document.is_some_and(Document::is_builtin) || !request.what_if.without.is_empty() {
            request.engine = EngineChoice::Builtin;
        }
        let place = document.and_then(|open| open.place());
        let near =
            place.map(|place| Destination::NearPhase { function: place.block.function, phase: place.phase.phase });
        self.load_as(LoadPurpose::WhatIf, request, near.unwrap_or(Destination::OpeningStep));
        self.notice = remark;
        Ok(())
    }
}
