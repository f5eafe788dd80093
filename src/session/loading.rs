//! Opening and recording. The trace that was open comes back if the new one fails.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};

use super::document::file_of;
use super::job::{Job, Message};
use super::record_form::input_name;
use super::stepping::no_such_step;
use super::{Dialog, Document, FileAction, Pane, PathPurpose, Problem, Session, same_place};
use crate::examples::{EXAMPLES, Example};
use crate::record::{EngineChoice, InputSource, Request};
use crate::report::subtarget::overridden_flags;
use crate::trace::{End, EndReason, Event, Phase, StepId, Trace, WhatIf};

/// How long one poll may spend on new events, so that keys work during a fast recording.
const POLL_BUDGET: Duration = Duration::from_millis(25);

pub(super) struct Loading {
    job: Job,
    pub(super) request: Request,
    name: String,
    status: Option<String>,
    stage: LoadStage,
    purpose: LoadPurpose,
    /// Where to go once the step exists. The user's first move clears it.
    destination: Option<Destination>,
    /// A trace to open if the recording cannot be made.
    fallback_trace: Option<&'static str>,
}

enum LoadStage {
    /// The new document has nothing to show yet, so the old one is still on screen.
    Waiting(Document),
    Showing {
        previous: Option<Document>,
    },
}

/// What a new recording is to the one on screen.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LoadPurpose {
    Replacement,
    WhatIf,
    Other,
}

#[derive(Clone, Copy)]
pub(super) enum Destination {
    OpeningStep,
    Step(StepId),
    /// The step most like the one on screen. The old trace stays until that step is known.
    SamePlace,
    /// The failure if there is any, and otherwise as near to this place as the trace comes.
    NearPhase {
        function: usize,
        phase: Phase,
    },
}

impl Session {
    pub(super) fn apply_file_action(&mut self, action: FileAction) -> Result<()> {
        match action {
            FileAction::OpenExample(index) => self.open_example(&EXAMPLES[index]),
            FileAction::AskForPath(purpose) => {
                self.view_state.dialog = Some(Dialog::Path(purpose, self.suggested_path(purpose)));
            }
            FileAction::UsePath(purpose, path) => {
                self.view_state.dialog = None;
                match purpose {
                    PathPurpose::Open => self.open(InputSource::File(path)),
                    PathPurpose::Compare => self.compare_with(path)?,
                    PathPurpose::SaveTrace => self.save_trace(&path)?,
                    PathPurpose::Export(format, view) => self.export(&path, format, view)?,
                    PathPurpose::ExportByExtension => {
                        self.apply_file_action(FileAction::UsePath(self.purpose_by_extension(&path)?, path))?;
                    }
                }
            }
            FileAction::Paste(text) => self.open(InputSource::Text { name: "pasted".into(), text }),
            FileAction::AskForSettings => self.view_state.dialog = Some(Dialog::Record(self.record_form()?.into())),
            FileAction::ChoosePass(pass) => self.defaults.pass = pass,
            FileAction::SwitchPass => self.switch_pass()?,
            FileAction::Record(form) => {
                let request = form.applied_to(self.request_to_repeat()?)?;
                self.view_state.dialog = None;
                self.load(request, Destination::OpeningStep);
            }
            FileAction::CompareWith(other) => self.compare_with_run(&other)?,
            FileAction::WhatIf(what_if) => self.record_what_if(what_if)?,
            // The palette lists the step's hook queries under this word.
            FileAction::ChooseHookQuery => {
                self.view_state.dialog = Some(Dialog::Palette { query: "Flip: ".into(), chosen: 0 })
            }
            FileAction::ToggleSkip => self.toggle_skip()?,
            FileAction::CopyDebugCommand => self.copy_debug_command()?,
            FileAction::CancelRecording => {
                self.loading.iter().for_each(|loading| loading.job.cancel());
                self.comparing = None;
            }
            FileAction::ForgetRecent => self.update_settings(|settings| settings.recent.clear()),
            FileAction::Close => {
                self.cancel_bisection();
                self.run = Default::default();
                self.watchers.clear();
                (self.loading, self.comparing, self.document, self.problem) = (None, None, None, None);
                self.playback.stop();
            }
        }
        Ok(())
    }

    /// What the background job is doing, while there is one.
    pub fn progress(&self) -> Option<String> {
        let Some(Loading { job, name, status, stage, .. }) = &self.loading else {
            return self.comparing.as_ref().map(|_| "comparing the runs".to_owned());
        };
        Some(match (stage, &self.document, status) {
            _ if job.is_cancelled() => format!("{name}: cancelling"),
            (LoadStage::Showing { .. }, Some(document), _) => {
                format!("{name}: {} steps so far", document.trace().len())
            }
            (_, _, Some(status)) => format!("{name}: {status}"),
            _ => format!("{name}: opening"),
        })
    }

    pub fn is_loading(&self) -> bool {
        self.loading.is_some() || self.comparing.is_some()
    }

    fn open(&mut self, input: InputSource) {
        self.load(Request { input, ..self.defaults.clone() }, Destination::OpeningStep);
    }

    fn open_example(&mut self, example: &Example) {
        let input = InputSource::Text { name: example.name.to_owned(), text: example.text.to_owned() };
        let request = Request { input, pass: example.pass, ..self.defaults.clone() };
        let Some(failure) = &example.failure else { return self.load(request, Destination::OpeningStep) };
        let request = Request { engine: EngineChoice::Llvm, what_if: WhatIf::default(), ..request };
        self.load(request, Destination::OpeningStep);
        self.loading.iter_mut().for_each(|loading| loading.fallback_trace = Some(failure.recording));
    }

    pub(super) fn load_as(&mut self, purpose: LoadPurpose, request: Request, destination: Destination) {
        self.load(request, destination);
        self.loading.iter_mut().for_each(|loading| loading.purpose = purpose);
    }

    pub(super) fn load(&mut self, request: Request, destination: Destination) {
        if self.loading.take().is_some()
            && let Some(document) = &mut self.document
        {
            // This fails, and rightly does nothing, when the document on screen has ended already.
            let _ = document.push(Event::End(Box::new(End::new(EndReason::Cancelled, "Another input was opened."))));
        }
        (self.problem, self.comparing) = (None, None);
        self.documents_opened += 1;
        self.watch_input(&request);
        self.loading = Some(Loading {
            job: Job::start(request.clone(), self.waker.clone()),
            request: request.clone(),
            name: input_name(&request.input),
            status: None,
            purpose: LoadPurpose::Replacement,
            stage: LoadStage::Waiting(Document::new(self.documents_opened, request)),
            destination: Some(destination),
            fallback_trace: None,
        });
    }

    pub(super) fn receive_events(&mut self) {
        let started = Instant::now();
        while let Some(loading) = &mut self.loading
            && let Some(message) = loading.job.next_message()
        {
            match message {
                Message::Status(status) => loading.status = Some(status),
                Message::Events(events) => self.append_events(events).unwrap_or_else(|error| self.abandon(error)),
                Message::Indexed(trace) => {
                    if let LoadStage::Waiting(document) = &mut loading.stage {
                        document.set_indexed(*trace);
                    }
                    self.append_events(Vec::new()).unwrap_or_else(|error| self.abandon(error));
                }
                Message::Done(Ok(())) => self.finish(),
                Message::Done(Err(error)) => self.abandon(error),
            }
            if started.elapsed() > POLL_BUDGET {
                return (self.waker)();
            }
        }
    }

    /// Reports damage in the steps that have been read from a file, once, and lets go of them when they are many.
    pub(super) fn follow_stored_steps(&mut self) {
        if let Some(Err(error)) = self.document.as_mut().map(Document::follow_stored_steps) {
            self.fail(&error);
        }
    }

    fn append_events(&mut self, events: Vec<Event>) -> Result<()> {
        let Some(loading) = &mut self.loading else { return Ok(()) };
        let document = match &mut loading.stage {
            LoadStage::Waiting(document) => document,
            LoadStage::Showing { .. } => self.document.as_mut().context("the trace was closed")?,
        };
        for event in events {
            let step = document.trace().len();
            document.push(event).map_err(|cause| anyhow!("the trace is damaged at step {step}: {cause}"))?;
        }
        if let Some(Destination::Step(step)) = loading.destination
            && document.trace().has(step)
        {
            document.go_to(step);
            loading.destination = None;
        }
        // A crash before the first step is worth showing; a recording cancelled that early is not.
        let has_ended = document.trace().end().is_some_and(|end| end.reason != EndReason::Cancelled);
        let has_steps = !document.trace().is_empty();
        let is_ready = match loading.destination {
            Some(Destination::SamePlace) => self.go_to_same_place(has_ended),
            _ => has_ended || has_steps,
        };
        if is_ready {
            self.show_new_document();
        }
        Ok(())
    }

    /// Moves the waiting document to the place on screen. Returns false while more of it is needed for that.
    fn go_to_same_place(&mut self, has_ended: bool) -> bool {
        let Some(Loading { stage: LoadStage::Waiting(new), destination, name, job, .. }) = &mut self.loading else {
            return true;
        };
        let old = self.document.as_ref().and_then(|old| Some((old.trace(), old.step()?)));
        let found = old.and_then(|(old, step)| same_place::find(old, step, new.trace()));
        if job.is_cancelled() || (found.is_none() && !has_ended) {
            return false;
        }
        *destination = found.is_none().then_some(Destination::OpeningStep);
        found.into_iter().for_each(|step| new.go_to(step));
        let loss =
            if old.is_some() && found.is_none() { ", and the function you were in has no steps now" } else { "" };
        self.notice = Some(format!("{name} changed on disk{loss}"));
        true
    }

    fn show_new_document(&mut self) {
        let Some(Loading { stage: stage @ LoadStage::Waiting(_), request, .. }) = &mut self.loading else { return };
        let file = file_of(request).map(ToOwned::to_owned);
        let showing = LoadStage::Showing { previous: self.document.take() };
        if let LoadStage::Waiting(document) = std::mem::replace(stage, showing) {
            self.document = Some(document);
        }
        self.playback.stop();
        self.view_state.function_filter.clear();
        file.into_iter().for_each(|path| self.add_recent_file(&path));
    }

    fn finish(&mut self) {
        let Some(Loading { stage, destination, name, purpose, .. }) = self.loading.take() else { return };
        let (LoadStage::Showing { previous }, Some(document)) = (stage, &mut self.document) else {
            self.notice = Some(format!("Cancelled {name}"));
            return;
        };
        let overrides = overridden_flags(document.trace()).into_iter().map(|warning| format!("Note that {warning}."));
        let notes = document
            .trace()
            .header()
            .map(|header| header.input.notes.iter().cloned().chain(overrides).collect::<Vec<_>>().join(" "));
        self.notice = self.notice.take().or(notes.filter(|notes| !notes.is_empty()));
        match destination {
            Some(Destination::Step(step)) => {
                let message = no_such_step(document.trace(), step);
                self.problem = Some(Problem { message, request: None });
            }
            Some(Destination::OpeningStep) if !document.trace().is_empty() => {
                document.go_to(document.opening_step());
                if self.select_unselectable_node() {
                    self.view_state.pane.get_or_insert(Pane::Diagnosis);
                }
            }
            Some(Destination::NearPhase { function, phase }) if !document.trace().is_empty() => {
                let step = document.failure_step().or_else(|| start_near(document.trace(), function, phase));
                document.go_to(step.unwrap_or(StepId::FIRST));
            }
            _ => {}
        }
        previous.into_iter().for_each(|previous| self.keep_as_baseline(purpose, previous));
    }

    fn abandon(&mut self, error: anyhow::Error) {
        let Some(Loading { stage, job, name, fallback_trace, .. }) = self.loading.take() else { return };
        let failed = match stage {
            LoadStage::Waiting(document) => Some(document),
            LoadStage::Showing { previous } => std::mem::replace(&mut self.document, previous),
        };
        if job.is_cancelled() {
            self.notice = Some(format!("Cancelled {name}"));
        } else if let Some(trace) = fallback_trace {
            let input = InputSource::Text { name, text: trace.to_owned() };
            self.load(
                Request { input, llc: self.defaults.llc.clone(), ..Request::default() },
                Destination::OpeningStep,
            );
            self.notice = Some(format!("This is a saved recording, because {error:#}"));
        } else {
            let request = failed.map(|failed| failed.request).filter(|request| request.input.can_be_recorded_again());
            self.problem = Some(Problem { message: format!("{error:#}"), request });
        }
    }
}

impl Loading {
    /// The user has moved in the new trace, so it must not jump from under them.
    pub(super) fn cancel_jump(&mut self) {
        if matches!(self.stage, LoadStage::Showing { .. }) {
            self.destination = None;
        }
    }
}

/// The first step of the function's latest phase that does not come after `phase`.
fn start_near(trace: &Trace, function: usize, phase: Phase) -> Option<StepId> {
    let spans = trace.phases().iter().filter(|span| trace.blocks()[span.block].function == function);
    spans.filter(|span| span.phase <= phase).rev().max_by_key(|span| span.phase).map(|span| span.steps.start)
}
