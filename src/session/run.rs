//! `--run` in the background, and the walk through its suspects.

use std::sync::mpsc::{Receiver, channel};

use anyhow::{Context as _, Result, ensure};

use super::job::{Job, Message};
use super::{Motion, RunAction, Session};
use crate::analysis::run::Path;
use crate::analysis::run_values::inputs_at;
use crate::analysis::semantics::{Prover, RefinementChecker};
use crate::analysis::suspects::Suspect;
use crate::record::{Cancel, Context, Request, Sink};
use crate::tools::rerun::Rerun;
use crate::tools::rerun::repeats;
use crate::tools::run::{self, Options, Run};
use crate::tools::solver::ChildSolver;
use crate::trace::{EndReason, Trace};

#[derive(Default)]
pub(super) struct RunState {
    /// The command line asked for a run, which waits for the recording.
    pub is_wanted: bool,
    running: Option<Running>,
    /// With the serial of the document that it is about.
    report: Option<(u64, RunReport)>,
}

struct Running {
    job: Job,
    found: Receiver<(RunReport, Trace)>,
    status: String,
}

pub struct RunReport {
    pub is_miscompile: bool,
    pub headline: String,
    /// What goes under the headline, and the whole text of `check --run`.
    pub details: String,
    text: String,
    pub suspects: Vec<Suspect>,
    paths: Vec<Path>,
}

impl Session {
    pub(super) fn apply_run_action(&mut self, action: RunAction) -> Result<()> {
        match action {
            RunAction::Start => {
                let (request, (sender, found)) = (self.request_for_real_llvm("Running")?, channel());
                // Sending fails only when nobody wants the result any more.
                let job = Job::spawn(self.waker.clone(), move |cancel, sink| {
                    compare(&request, cancel, sink).map(|it| _ = sender.send(it))
                });
                self.run = RunState {
                    running: Some(Running { job, found, status: "recording".into() }),
                    ..RunState::default()
                };
            }
            RunAction::Dismiss => self.run = RunState::default(),
            RunAction::NextSuspect => {
                let suspects = self
                    .run_report()
                    .map(|it| &it.suspects)
                    .filter(|it| !it.is_empty())
                    .context("There are no suspects. Ctrl+Enter runs the functions.")?;
                let here = suspects.iter().position(|it| Some(it.step) == self.document().and_then(|open| open.step()));
                self.go_to_suspect(here.map_or(0, |at| (at + 1) % suspects.len()))?;
            }
            RunAction::CopyReport => {
                let text = self.run_report().context("Nothing has been run.")?.text.clone();
                self.copy(text, "Copied the report".to_owned());
            }
        }
        Ok(())
    }

    fn go_to_suspect(&mut self, index: usize) -> Result<()> {
        let Some(suspect) = self.run_report().and_then(|it| it.suspects.get(index)).copied() else { return Ok(()) };
        self.apply_motion(Motion::ToStep(suspect.step))?;
        let (Some(document), Some((_, report))) = (&mut self.document, &self.run.report) else { return Ok(()) };
        let function = &document.trace().place(suspect.step).function.function.name;
        let inputs = report
            .paths
            .iter()
            .find(|path| path.function == *function)
            .map(|path| inputs_at(document.trace(), suspect.step, path));
        document.set_inputs(inputs.unwrap_or_default());
        let (count, evidence) = (report.suspects.len(), suspect.evidence.text());
        self.notice =
            Some(format!("Suspect {} of {count}: {evidence}. The values are inferred from the IR's", index + 1));
        Ok(())
    }

    pub(super) fn poll_run(&mut self) {
        if self.run.is_wanted && !self.is_loading() {
            self.run.is_wanted = false;
            if self.document.is_some() {
                self.apply(RunAction::Start.into());
            }
        }
        while let Some(Running { job, found, status }) = &mut self.run.running
            && let Some(message) = job.next_message()
        {
            match message {
                Message::Status(text) => *status = text,
                Message::Events(_) | Message::Indexed(_) => {}
                Message::Done(outcome) => {
                    let found = outcome.and_then(|()| Ok(found.try_recv()?));
                    self.run.running = None;
                    found
                        .and_then(|(report, trace)| self.show_run(report, &trace))
                        .unwrap_or_else(|error| self.fail(&error));
                }
            }
        }
    }

    fn show_run(&mut self, mut report: RunReport, trace: &Trace) -> Result<()> {
        let open = self.require_document()?;
        if report.suspects.iter().map(|it| it.step).max().is_some_and(|last| !repeats(open.trace(), trace, last)) {
            report.suspects.clear();
            report.details += "\nThe trace on screen is of another run, so its step numbers differ.";
        }
        self.run.report = Some((open.serial, report));
        self.go_to_suspect(0)
    }

    pub fn run_progress(&self) -> Option<String> {
        let waiting = self.run.is_wanted.then_some("waiting for the recording");
        self.run.running.as_ref().map(|running| &*running.status).or(waiting).map(|status| format!("Running: {status}"))
    }

    /// The report on the open trace.
    pub fn run_report(&self) -> Option<&RunReport> {
        let (serial, report) = self.run.report.as_ref()?;
        (*serial == self.document()?.serial).then_some(report)
    }
}

/// Steps are proved too if there is a solver, since that leaves fewer suspects.
fn compare(request: &Request, cancel: &Cancel, sink: &mut dyn Sink) -> Result<(RunReport, Trace)> {
    let context = &mut Context { request, cancel, sink };
    let rerun = Rerun::open(context)?;
    let trace = rerun.record(&|_| false, context)?;
    ensure!(trace.end().is_some_and(|end| end.reason == EndReason::Finished), "llc makes no code to run.");
    context.sink.status("judging the steps");
    let solver = ChildSolver::start(None).ok();
    let checked =
        RefinementChecker::new(&trace, solver.as_ref().map(|solver| Prover::new(solver)).as_ref()).all(|_| {});
    context.sink.status("comparing the functions with their IR");
    let options = Options { locates: true, ..Options::default() };
    let Run { outcome, suspects, .. } = run::run(&rerun, &trace, Some(&checked), &options, &|_, _, _| {}, context)?;
    let text = [outcome.difference_paragraphs(&trace, &suspects), vec![outcome.tally()]].concat().join("\n\n");
    let (headline, tally) = (outcome.headline(), outcome.tally());
    let report = match outcome.differences.into_iter().next() {
        None => RunReport {
            is_miscompile: false,
            text: format!("{headline}\n\n{text}"),
            headline,
            details: tally,
            suspects,
            paths: Vec::new(),
        },
        Some(first) => {
            let lines: Vec<String> = first.lines().iter().map(|line| line.trim().to_owned()).collect();
            let origin = first.origin_text(suspects.first().is_some_and(|it| it.evidence.is_finding()));
            let details = [lines.join("  ")].into_iter().chain(origin).collect::<Vec<_>>().join("\n");
            RunReport {
                is_miscompile: true,
                headline: format!("≠ {}", first.headline()),
                details,
                text,
                suspects,
                paths: first.paths,
            }
        }
    };
    Ok((report, trace))
}
