//! `why-not` in the background, for the step that was stepped into.

use std::sync::mpsc::{Receiver, channel};

use anyhow::{Context as _, Result, ensure};

use super::job::{Job, Message};
use super::{Pane, Session};
use crate::record::Context;
use crate::report::why_not::{self, Line};
use crate::tools::rerun::repeats;
use crate::tools::why_not::{Query, ask};
use crate::trace::{StepId, Trace};

/// The short answer, and the whole one.
type Texts = [Vec<Line>; 2];

#[derive(Default)]
pub(super) struct WhyNotState {
    /// The document's serial and the step.
    asked: Option<(u64, StepId)>,
    running: Option<(Job, Receiver<(Trace, Texts)>)>,
    lines: Texts,
    pub shows_all: bool,
}

impl Session {
    /// Opens the tab, and asks LLVM about the current step. `want` is an instruction or a fold.
    pub(super) fn ask_why_not(&mut self, want: Option<String>) -> Result<()> {
        let (request, document) = (self.request_for_real_llvm("Asking LLVM")?, self.require_document()?);
        let step = document.step().context("The trace has no steps.")?;
        let query = Query {
            step: Some(step),
            want,
            nodes: document
                .selected()
                .filter(|&it| document.position().is_some_and(|at| at.before.dag.contains(it)))
                .into_iter()
                .collect(),
            ..Query::default()
        };
        let (asked, (sender, answer)) = (Some((document.serial, step)), channel());
        let job = Job::spawn(self.waker.clone(), move |cancel, sink| {
            let (trace, answer) = ask(&query, &mut Context { request: &request, cancel, sink })?;
            let lines = [false, true].map(|is_whole| why_not::lines(&trace, &answer, is_whole));
            // Sending fails only when nobody wants the result any more.
            _ = sender.send((trace, lines));
            Ok(())
        });
        self.why_not = WhyNotState { asked, running: Some((job, answer)), ..WhyNotState::default() };
        self.view_state.pane = Some(Pane::WhyNot);
        Ok(())
    }

    pub(super) fn poll_why_not(&mut self) {
        while let Some((job, answer)) = &self.why_not.running
            && let Some(message) = job.next_message()
        {
            if let Message::Done(outcome) = message {
                let answer = outcome.and_then(|()| Ok(answer.try_recv()?));
                self.why_not.running = None;
                if let Err(error) = answer.and_then(|(trace, lines)| self.accept_why_not(&trace, lines)) {
                    self.why_not.asked = None;
                    self.fail(&error);
                }
            }
        }
    }

    fn accept_why_not(&mut self, trace: &Trace, lines: Texts) -> Result<()> {
        let Some((open, (_, step))) = self.document().zip(self.why_not.asked) else { return Ok(()) };
        ensure!(repeats(open.trace(), trace, step), "This machine's LLVM does not repeat the trace up to step {step}.");
        self.why_not.lines = lines;
        Ok(())
    }

    pub fn is_asking_why_not(&self) -> bool {
        self.why_not.running.is_some()
    }

    /// The step of the open trace that was asked about, the answer, and whether it is the whole one.
    pub fn why_not(&self) -> Option<(StepId, &[Line], bool)> {
        let WhyNotState { asked, lines, shows_all, .. } = &self.why_not;
        let (_, step) = asked.filter(|(serial, _)| self.document().is_some_and(|it| it.serial == *serial))?;
        Some((step, &lines[usize::from(*shows_all)], *shows_all))
    }
}
