//! The wide pane under the graph, for what has long lines.

use eframe::egui::{Panel, Ui};

use super::code::CodePanel;
use crate::gui::app::Shown;
use crate::gui::style;
use crate::session::{Action, Pane, PaneAction};

const TABS: [(Pane, &str); 4] =
    [(Pane::Text, "Text"), (Pane::Lanes, "Lanes"), (Pane::Ir, "IR"), (Pane::Assembly, "Assembly")];
const LEAST_HEIGHT: f32 = 70.0;

#[derive(Default)]
pub struct PanePanel {
    code: CodePanel,
}

impl PanePanel {
    pub fn show(&mut self, ui: &mut Ui, shown: Shown<'_>, actions: &mut Vec<Action>) {
        let (open, room) = (shown.session.viewing().pane, ui.available_height());
        // Two panels, so that the open one keeps its height while it is closed.
        let panel = match open {
            Some(_) => Panel::bottom("open pane")
                .default_size(room * 0.4)
                .size_range(LEAST_HEIGHT..=(room * 0.8).max(LEAST_HEIGHT))
                .resizable(true),
            None => Panel::bottom("closed pane").resizable(false),
        };
        panel.frame(style::section_frame(ui)).show(ui, |ui| {
            ui.horizontal(|ui| {
                for (pane, title) in TABS {
                    if ui.selectable_label(open == Some(pane), title).clicked() {
                        actions.push(PaneAction::Toggle(pane).into());
                    }
                }
            });
            let Some(open) = open else { return };
            ui.take_available_space();
            match open {
                Pane::Text | Pane::Lanes => {}
                Pane::Ir => self.code.show_ir(ui, shown),
                Pane::Assembly => self.code.show_assembly(ui, shown),
            }
        });
    }
}
