//! The dialog that takes a bisection's test, and shows its report.

use eframe::egui::{Label, RichText, ScrollArea, Ui};

use crate::gui::style::Colours;
use crate::gui::widgets::{dialog_buttons, dialog_field, focus_first};
use crate::session::{Action, BisectAction, Session};

const WIDTH: f32 = 720.0;

pub fn show(ui: &mut Ui, session: &Session, command: &mut String) -> Option<Action> {
    let room = ui.ctx().content_rect().size();
    ui.set_max_width(WIDTH.min(room.x - 60.0));
    ui.heading("Find the first bad combine");
    ui.label("A shell command tests each candidate, with {} for its assembly file. Exit status 0 is good; 125 skips.");
    focus_first(dialog_field(ui, "Test", command, "cc -no-pie {} -o {}.out && {}.out"), command);
    let mut action = None;
    if let Some(outcome) = session.bisection() {
        let text = match outcome {
            Ok(report) => RichText::new(report.trim_end()).monospace(),
            Err(error) => RichText::new(error).color(Colours::of(ui).error),
        };
        ui.separator();
        ScrollArea::vertical().max_height(room.y * 0.5).show(ui, |ui| ui.add(Label::new(text).wrap().selectable(true)));
        if outcome.is_ok() && ui.button("Copy the report").clicked() {
            action = Some(BisectAction::CopyReport.into());
        }
        ui.separator();
    }
    let start = command.contains("{}").then(|| BisectAction::Start(command.clone()).into());
    let confirmed = dialog_buttons(ui, "Bisect", start);
    action.or(confirmed)
}
