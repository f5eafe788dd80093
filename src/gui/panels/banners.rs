//! Above the graph: an action that failed, a recording that ended badly, a run, and steps that change the meaning.

use eframe::egui::{Align, Color32, Frame, Label, Layout, Margin, RichText, ScrollArea, Stroke, Ui};

use crate::gui::style::Colours;
use crate::gui::widgets::{OnClick, command_button};
use crate::session::{
    Action, Direction, Document, FileAction, Motion, Pane, PaneAction, RunAction, Session, ValueAction, ViewAction,
};
use crate::trace::{End, EndReason, StepId};

/// A longer message scrolls, so that the graph keeps its room.
const MAX_MESSAGE_HEIGHT: f32 = 120.0;

pub fn show(ui: &mut Ui, session: &Session, actions: &mut Vec<Action>) {
    show_failed_action(ui, session, actions);
    let Some(document) = session.document() else { return };
    if let Some(end) = document.trace().end()
        && (end.reason != EndReason::Finished
            || !end.output.is_empty()
            || !end.message.is_empty()
            || !document.trace().capabilities().observed_steps)
    {
        show_end(ui, session, document, end, actions);
    }
    show_run(ui, session, actions);
    show_wrong_steps(ui, document, actions);
}

fn show_run(ui: &mut Ui, session: &Session, actions: &mut Vec<Action>) {
    let Some(report) = session.run_report() else { return };
    let colour = if report.is_miscompile { Colours::of(ui).violated } else { Colours::of(ui).changed };
    banner(ui, colour, |ui| {
        title(ui, &report.headline, colour, |ui| {
            ui.button("Close").on_click(actions, RunAction::Dismiss);
            ui.button("Copy the report").on_click(actions, RunAction::CopyReport);
            if !report.suspects.is_empty() {
                command_button(ui, "Next suspect", RunAction::NextSuspect, actions);
            }
        });
        verbatim(ui, "run", &report.details);
    });
}

fn show_wrong_steps(ui: &mut Ui, document: &Document, actions: &mut Vec<Action>) {
    let (wrong, colour) = (document.verdicts().wrong(), Colours::of(ui).violated);
    let Some(here) = document.step().filter(|_| !wrong.is_empty()) else { return };
    let is_here = wrong.binary_search(&here).is_ok();
    let warning = |step: &StepId| document.verdicts().counterexample(*step).filter(|it| it.is_warning);
    let text = match wrong {
        _ if let Some(it) = warning(&here) => format!("≠ A warning: this step {}", it.kind.names().1),
        _ if is_here => "≠ This step changes the meaning".to_owned(),
        _ if wrong.iter().all(|step| warning(step).is_some()) => return,
        [step] => format!("≠ Step {step} changes the meaning"),
        _ => format!("≠ {} steps change the meaning", wrong.len()),
    };
    banner(ui, colour, |ui| {
        title(ui, &text, colour, |ui| {
            if wrong.len() > usize::from(is_here) {
                let title = if wrong.len() == 1 { "Go there" } else { "Go to the next" };
                command_button(ui, title, Motion::ToWrongStep(Direction::Forward), actions);
            }
            if is_here {
                command_button(ui, "Use its inputs", ValueAction::TakeCounterexample, actions);
            }
        });
    });
}

pub fn show_failed_action(ui: &mut Ui, session: &Session, actions: &mut Vec<Action>) {
    let Some(problem) = session.problem() else { return };
    let colour = Colours::of(ui).error;
    banner(ui, colour, |ui| {
        title(ui, "Error", colour, |ui| {
            ui.button("Dismiss").on_click(actions, ViewAction::DismissProblem);
            if problem.request.is_some() {
                ui.button("Change settings…").on_click(actions, FileAction::AskForSettings);
            }
        });
        verbatim(ui, "problem", &problem.message);
    });
}

fn show_end(ui: &mut Ui, session: &Session, document: &Document, end: &End, actions: &mut Vec<Action>) {
    let colours = Colours::of(ui);
    let engine = if document.is_builtin() { "The built-in engine" } else { "LLVM" };
    let is_inferred = !document.trace().capabilities().observed_steps;
    let (subject, predicate, colour) = match end.reason {
        EndReason::Finished if is_inferred => ("Steps", "are inferred from a debug log", colours.changed),
        EndReason::CutOff if is_inferred => ("Steps", "are inferred from a part of a debug log", colours.changed),
        EndReason::Finished => (engine, "finished, with remarks", colours.changed),
        EndReason::Loop => (engine, "loops", colours.error),
        EndReason::CannotSelect => (engine, "cannot select a node", colours.error),
        EndReason::Crash => (engine, "crashed", colours.error),
        EndReason::Hang => (engine, "hangs", colours.error),
        EndReason::Limit => ("The recording", "reached a limit", colours.error),
        EndReason::Cancelled => ("The recording", "was cancelled", colours.changed),
        EndReason::CutOff => ("The trace", "is cut off", colours.changed),
    };
    // The diagnosis holds the details too.
    let is_explained = session.view_state().pane == Some(Pane::Diagnosis) && document.position().is_some();
    let is_hidden = session.view_state().hide_end_output || is_explained;
    banner(ui, colour, |ui| {
        title(ui, &format!("{subject} {predicate}"), colour, |ui| {
            if !is_explained && ui.button(if is_hidden { "Show details" } else { "Hide details" }).clicked() {
                actions.push(ViewAction::ToggleEndOutput.into());
            }
            if !is_explained && document.failure_step().is_some() && ui.button("Explain").clicked() {
                actions.push(PaneAction::Toggle(Pane::Diagnosis).into());
            }
            if let Some(step) = document.failure_step() {
                ui.button(format!("Go to step {step}")).on_click(actions, Motion::ToFailure);
            }
        });
        if !is_hidden && !end.message.is_empty() {
            ui.add(Label::new(&end.message).wrap());
        }
        if !is_hidden && !end.output.is_empty() {
            verbatim(ui, "output", &end.output);
        }
    });
}

fn banner(ui: &mut Ui, colour: Color32, contents: impl FnOnce(&mut Ui)) {
    let frame = Frame::new().fill(ui.visuals().panel_fill.lerp_to_gamma(colour, 0.1)).stroke(Stroke::new(1.0, colour));
    frame.corner_radius(4).inner_margin(8).outer_margin(Margin { bottom: 0, ..Margin::same(6) }).show(ui, contents);
}

fn title(ui: &mut Ui, text: &str, colour: Color32, buttons: impl FnOnce(&mut Ui)) {
    ui.horizontal(|ui| {
        ui.label(RichText::new(text).size(15.0).color(colour));
        ui.with_layout(Layout::right_to_left(Align::Center), buttons);
    });
}

/// In a fixed-width font, since diagnostics point at columns.
fn verbatim(ui: &mut Ui, name: &str, text: &str) {
    let area = ScrollArea::vertical().id_salt(name).max_height(MAX_MESSAGE_HEIGHT).auto_shrink([false, true]);
    area.show(ui, |ui| ui.add(Label::new(RichText::new(text.trim_end()).monospace()).wrap().selectable(true)));
}
