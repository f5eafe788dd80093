//! The run that the trace on screen is compared with. It is run A, and the trace on screen is run B.

use std::path::PathBuf;
use std::sync::mpsc::{Receiver, TryRecvError, channel};

use anyhow::{Context, Result, ensure};

use super::loading::{Destination, LoadPurpose};
use super::{Baseline, CompareAction, Direction, Document, Granularity, OtherRun, Session};
use crate::analysis::compare::{Comparison, Divergence, compare};
use crate::record::{EngineChoice, InputSource, Request};
use crate::trace::Trace;

/// Run A, while another thread compares it with the trace on screen.
pub(super) struct Comparing {
    first: Box<Document>,
    result: Receiver<Comparison>,
}

impl Session {
    pub fn baseline(&self) -> Option<&Baseline> {
        self.document()?.baseline.as_deref()
    }

    /// IR is recorded as the open input was, so that only the input differs.
    pub(super) fn compare_with(&mut self, path: PathBuf) -> Result<()> {
        ensure!(!self.is_loading(), "Let the recording finish first, or cancel it.");
        let (input, open) = (InputSource::File(path), self.require_document()?);
        let mut request = Request { function: open.request.function.clone(), ..self.defaults.clone() };
        if input.can_be_recorded_again() {
            request.pass = open.trace().pass();
            request.llc_flags = open.request.llc_flags.clone();
            request.frontend_flags = open.request.frontend_flags.clone();
            request.run_line = open.request.run_line;
            request.engine = if open.is_builtin() { EngineChoice::Builtin } else { open.request.engine };
        }
        self.load_as(LoadPurpose::Other, Request { input, ..request }, Destination::OpeningStep);
        Ok(())
    }

    pub(super) fn compare_with_run(&mut self, other: &OtherRun) -> Result<()> {
        ensure!(!self.is_loading(), "Let the recording finish first, or cancel it.");
        let (mut request, remark) = self.request_with_stored_flags()?;
        request.add_llc_flags(shlex::split(&other.flags).context("The flags have an unclosed quote.")?);
        match other.llc.trim() {
            "" if self.document().is_some_and(Document::is_builtin) => request.engine = EngineChoice::Builtin,
            "" => {}
            llc => (request.llc, request.engine) = (Some(llc.into()), EngineChoice::Llvm),
        }
        self.view_state.dialog = None;
        self.load_as(LoadPurpose::Other, request, Destination::OpeningStep);
        self.notice = remark;
        Ok(())
    }

    /// What-ifs add up, and are all compared with the first run.
    pub(super) fn keep_as_baseline(&mut self, purpose: LoadPurpose, mut previous: Document) {
        let Some(document) = self.document.as_mut().filter(|_| purpose != LoadPurpose::Replacement) else { return };
        let earlier = previous.baseline.take().map(|baseline| baseline.document);
        let first = earlier
            .filter(|earlier| purpose == LoadPurpose::WhatIf && is_same_setup(earlier.trace(), previous.trace()));
        let first = first.unwrap_or(previous);
        if purpose == LoadPurpose::WhatIf {
            let [old, new] = [&first, &*document].map(|run| run.trace().header().map(|header| &header.what_if));
            if first.is_builtin() != document.is_builtin() {
                return;
            }
            if old == new {
                // All was taken back, so this is the first run again.
                let step = first.step().filter(|&step| document.trace().has(step));
                return step.into_iter().for_each(|step| document.go_to(step));
            }
        }
        let (traces, (sender, result), waker) =
            ([first.shared_trace(), document.shared_trace()], channel(), self.waker.clone());
        std::thread::spawn(move || {
            // Sending fails only when nobody wants the result any more.
            _ = sender.send(compare(traces.each_ref().map(|trace| &**trace)));
            waker();
        });
        self.comparing = Some(Comparing { first: Box::new(first), result });
    }

    pub(super) fn poll_comparison(&mut self) {
        let Some(result) = self.comparing.as_ref().map(|it| it.result.try_recv()) else { return };
        let ended = self.comparing.take_if(|_| !matches!(result, Err(TryRecvError::Empty)));
        if let (Some(Comparing { first, .. }), Ok(comparison), Some(document)) = (ended, result, &mut self.document) {
            document.baseline = Some(Box::new(Baseline { document: *first, comparison, chosen: 0, is_shown: true }));
            self.go_to_divergence(0);
        }
    }

    pub(super) fn apply_compare_action(&mut self, action: CompareAction) {
        let Some((document, baseline)) = self.document().zip(self.baseline()) else { return };
        match action {
            CompareAction::ToggleSideBySide => {
                self.document.iter_mut().flat_map(|open| &mut open.baseline).for_each(|it| it.is_shown ^= true);
            }
            CompareAction::Divergence(direction) => {
                let count = baseline.comparison.divergences.len().max(1);
                // From anywhere else, the way leads back to the chosen one first.
                let by = match direction {
                    _ if baseline.divergence_at(document).is_none() => 0,
                    Direction::Forward => 1,
                    Direction::Back => count - 1,
                };
                self.go_to_divergence((baseline.chosen + by) % count);
            }
            CompareAction::CopyReport => {
                let traces = [baseline.document.trace(), document.trace()];
                self.copy(
                    crate::report::compare::report(traces, &baseline.comparison, self.view_state.show_directives),
                    "Copied the comparison".to_owned(),
                );
            }
        }
    }

    /// Side by side, the runs take each move together.
    pub(super) fn move_baseline(&mut self, granularity: Granularity, direction: Direction) {
        let baseline = self.document.as_mut().and_then(|open| open.baseline.as_mut()).filter(|it| it.is_shown);
        if let Some(baseline) = baseline
            && let Some(step) = baseline.document.neighbour(granularity, direction)
        {
            baseline.document.go_to(step);
        }
    }

    fn go_to_divergence(&mut self, index: usize) {
        let Some(document) = &mut self.document else { return };
        let Some(baseline) = &mut document.baseline else { return };
        let Some(&Divergence { steps: [left, right], .. }) = baseline.comparison.divergences.get(index) else { return };
        baseline.chosen = index;
        baseline.document.go_to(left);
        document.go_to(right);
    }
}

fn is_same_setup(left: &Trace, right: &Trace) -> bool {
    let [left, right] =
        [left, right].map(|trace| trace.header().map(|it| (&it.engine, &it.input.name, &it.input.text, &it.flags)));
    left == right
}
