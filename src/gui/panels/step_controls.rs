//! The bottom line: stepping buttons, the position, and the progress of a recording.

use eframe::egui::{Align, Button, Label, Layout, RichText, Ui, WidgetInfo, WidgetType};

use crate::gui::commands;
use crate::gui::style::Colours;
use crate::gui::widgets::OnClick;
use crate::session::Direction::{Back, Forward};
use crate::session::{Action, BisectAction, Document, FileAction, Granularity, Motion, RunAction, Session};

const MAIN: Motion = Motion::By(Granularity::Rewrite, Forward);

pub fn show(ui: &mut Ui, session: &Session, actions: &mut Vec<Action>) {
    ui.horizontal(|ui| {
        if let Some(document) = session.document() {
            show_buttons(ui, session, document, actions);
        }
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            if let Some(progress) = session.progress() {
                ui.button("Cancel")
                    .on_hover_text("Stop, and keep the steps so far")
                    .on_click(actions, FileAction::CancelRecording);
                ui.add(Label::new(RichText::new(progress).color(Colours::of(ui).accent)).truncate());
            } else if let Some(progress) = session.bisection_progress() {
                ui.button("Cancel")
                    .on_hover_text("Stop the bisection and its test")
                    .on_click(actions, BisectAction::Cancel);
                ui.add(Label::new(RichText::new(progress).color(Colours::of(ui).accent)).truncate());
            } else if let Some(progress) = session.run_progress() {
                ui.button("Cancel").on_hover_text("Stop running the functions").on_click(actions, RunAction::Dismiss);
                ui.add(Label::new(RichText::new(progress).color(Colours::of(ui).accent)).truncate());
            } else {
                ui.add(Label::new(session.notice().unwrap_or("F1 lists the keys and marks")).truncate());
            }
        });
    });
}

fn show_buttons(ui: &mut Ui, session: &Session, document: &Document, actions: &mut Vec<Action>) {
    let Some(position) = document.position() else { return };
    let buttons = [
        ("◂ Phase", Motion::By(Granularity::Phase, Back)),
        ("◂ Rewrite", Motion::By(Granularity::Rewrite, Back)),
        ("◂ Change", Motion::By(Granularity::Change, Back)),
        ("◂ Step", Motion::By(Granularity::Step, Back)),
        (if session.is_playing() { "Pause" } else { "Play" }, Motion::TogglePlay),
        ("Step ▸", Motion::By(Granularity::Step, Forward)),
        ("Change ▸", Motion::By(Granularity::Change, Forward)),
        ("Next rewrite ▸", MAIN),
        ("Phase ▸", Motion::By(Granularity::Phase, Forward)),
    ];
    for (text, motion) in buttons {
        let Some(command) = commands::for_action(&motion.into()) else { continue };
        let enabled = match motion {
            Motion::By(granularity, direction) => document.neighbour(granularity, direction).is_some(),
            _ => true,
        };
        let button = ui.add_enabled(enabled, Button::new(text).selected(motion == MAIN).min_size([56.0, 0.0].into()));
        button.widget_info(|| WidgetInfo::labeled(WidgetType::Button, enabled, command.title));
        button.on_hover_text(command.tooltip()).on_click(actions, motion);
    }
    ui.add_space(8.0);
    ui.label(format!("step {} of {}", position.step, document.trace().len() - 1));
    ui.add_space(8.0);
    super::verdicts::show_tally(ui, document);
}
