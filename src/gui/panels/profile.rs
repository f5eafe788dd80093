//! Pops, changes and time by rule, opcode, phase or function. A row leads to its slowest step.

use eframe::egui::{Label, RichText, Ui};

use crate::analysis::profile::{Grouping, Profile};
use crate::gui::cached::Cached;
use crate::gui::rows::{Row, Rows};
use crate::gui::step_context::StepContext;
use crate::gui::style::Colours;
use crate::gui::widgets::OnClick;
use crate::report::profile as table;
use crate::session::{Action, Motion, PaneAction};

#[derive(Default)]
pub struct ProfilePanel {
    /// By the document's serial. With it, whether the input can be recorded again with times.
    profile: Cached<(u64, Grouping), (Profile, bool)>,
}

impl ProfilePanel {
    pub fn show(&mut self, ui: &mut Ui, cx: StepContext<'_>, actions: &mut Vec<Action>) {
        let (serial, trace, colours) = (cx.document.serial, cx.trace, Colours::of(ui));
        if trace.end().is_none() {
            ui.weak("The profile comes when the recording ends.");
            return;
        }
        let by = cx.session.view_state().profile_by;
        let (profile, can_be_timed) =
            self.profile.get((serial, by), || (Profile::of(trace, by), cx.document.can_be_timed()));
        ui.horizontal(|ui| {
            for grouping in Grouping::ALL {
                ui.selectable_label(grouping == by, format!("By {}", grouping.name()))
                    .on_click(actions, PaneAction::ProfileBy(grouping));
            }
            if profile.total.nanoseconds.is_none() && *can_be_timed {
                let button = ui.button("Measure time").on_hover_text("Runs LLVM again, with --times");
                button.on_click(actions, PaneAction::MeasureTime);
            }
            ui.add(Label::new(RichText::new(table::caption(profile)).weak()).truncate());
        });
        Rows::new("profile rows", 2 + profile.rows.len()).show(ui, actions, |index| {
            let (name, cost) = match index {
                0 => return Row::default().text(table::heading(profile), colours.weak),
                1 => ("total", &profile.total),
                _ => (&*profile.rows[index - 2].name, &profile.rows[index - 2].cost),
            };
            let row = Row::default().text(table::row(profile, name, cost), colours.text);
            match cost.step {
                Some(step) => row.current(index > 1 && step == cx.step).on_click(Motion::ToStep(step)),
                None => row,
            }
        });
    }
}
