//! Bisection in the background.

use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use anyhow::Result;

use super::job::{Job, Message};
use super::{BisectAction, Dialog, Motion, Session};
use crate::analysis::bisection::Bisection;
use crate::report;
use crate::tools::bisect::{TEST_SECONDS, Test, bisect};
use crate::tools::rerun::repeats;

#[derive(Default)]
pub(super) struct BisectState {
    /// The test that was typed last. It never comes from a file.
    command: String,
    running: Option<Running>,
    /// The latest report or error, and the serial of the document that it is about.
    outcome: Option<(u64, Result<String, String>)>,
}

struct Running {
    job: Job,
    found: Receiver<Bisection>,
    status: String,
}

impl Session {
    pub(super) fn apply_bisect_action(&mut self, action: BisectAction) -> Result<()> {
        match action {
            BisectAction::Ask => {
                self.request_for_real_llvm("Bisection")?;
                self.view_state.dialog = Some(Dialog::Bisect(self.bisecting.command.clone()));
            }
            BisectAction::Start(command) => self.start_bisection(command)?,
            BisectAction::Cancel => self.cancel_bisection(),
            BisectAction::CopyReport => {
                if let Some(Ok(report)) = self.bisection() {
                    self.copy(report.clone(), "Copied the report".to_owned());
                }
            }
        }
        Ok(())
    }

    fn start_bisection(&mut self, command: String) -> Result<()> {
        let request = self.request_for_real_llvm("Bisection")?;
        let test = Test::Command(command.clone(), Duration::from_secs(TEST_SECONDS));
        let (sender, found) = channel();
        let job = Job::spawn(self.waker.clone(), move |cancel, sink| {
            // Sending fails only when nobody wants the result any more.
            let _ = sender.send(bisect(&request, &test, cancel, &mut |status| sink.status(status))?);
            Ok(())
        });
        let running = Running { job, found, status: "recording".to_owned() };
        self.bisecting = BisectState { command, running: Some(running), outcome: None };
        self.view_state.dialog = None;
        Ok(())
    }

    pub(super) fn poll_bisection(&mut self) {
        while let Some(running) = &mut self.bisecting.running
            && let Some(message) = running.job.next_message()
        {
            match message {
                Message::Status(status) => running.status = status,
                Message::Events(_) | Message::Indexed(_) => {}
                Message::Done(outcome) => {
                    let found = outcome.and_then(|()| Ok(running.found.try_recv()?));
                    self.bisecting.running = None;
                    self.show_bisection(found);
                }
            }
        }
    }

    fn show_bisection(&mut self, found: Result<Bisection>) {
        let open_dialog = self.view_state.dialog.take();
        let report = found.and_then(|found| {
            let mut report = report::bisect::text(&found)?;
            match found.steps().first() {
                Some(&step) if self.document().is_some_and(|open| repeats(open.trace(), &found.trace, step)) => {
                    self.apply_motion(Motion::ToStep(step))?;
                }
                Some(_) => report.push_str("The trace on screen is of another run, so its step numbers differ.\n"),
                None => {}
            }
            Ok(report)
        });
        // An edit may have had the input recorded again meanwhile, and the work must not be lost for that.
        let serial = self.document().map_or(0, |open| open.serial);
        self.bisecting.outcome = Some((serial, report.map_err(|error| format!("{error:#}"))));
        self.notice = Some("The bisection has ended; Ctrl+B shows its report".to_owned());
        self.view_state.dialog = open_dialog.or(Some(Dialog::Bisect(self.bisecting.command.clone())));
    }

    pub(super) fn cancel_bisection(&mut self) {
        if self.bisecting.running.take().is_some() {
            self.notice = Some("Cancelled the bisection".to_owned());
        }
    }

    pub fn bisection_progress(&self) -> Option<String> {
        self.bisecting.running.as_ref().map(|running| format!("Bisecting: {}", running.status))
    }

    /// The report on the open trace, or why there is none.
    pub fn bisection(&self) -> Option<&Result<String, String>> {
        let (serial, outcome) = self.bisecting.outcome.as_ref()?;
        (*serial == self.document()?.serial).then_some(outcome)
    }
}
