//! The wide pane under the graph, for what has long lines.

use eframe::egui::{Align, Button, Layout, Panel, Ui};

use super::code::CodePanel;
use super::dag_text::DagTextPanel;
use super::diagnosis::DiagnosisPanel;
use super::lanes::LanesPanel;
use super::profile::ProfilePanel;
use super::values::ValuesPanel;
use super::why_not::WhyNotPanel;
use crate::gui::graph::Highlight;
use crate::gui::step_context::StepContext;
use crate::gui::widgets::OnClick;
use crate::gui::{commands, style};
use crate::session::{Action, Pane, PaneAction, ValueAction};
use crate::trace::Pass;

const TABS: [(Pane, &str); 8] = [
    (Pane::Text, "Text"),
    (Pane::Lanes, "Lanes"),
    (Pane::Values, "Values"),
    (Pane::Ir, "IR"),
    (Pane::Assembly, "Assembly"),
    (Pane::Diagnosis, "Diagnosis"),
    (Pane::Profile, "Profile"),
    (Pane::WhyNot, "Why not"),
];
const MIN_HEIGHT: f32 = 70.0;

#[derive(Default)]
pub struct PanePanel {
    text: DagTextPanel,
    lanes: LanesPanel,
    values: ValuesPanel,
    code: CodePanel,
    diagnosis: DiagnosisPanel,
    profile: ProfilePanel,
    why_not: WhyNotPanel,
}

impl PanePanel {
    pub fn show(&mut self, ui: &mut Ui, cx: StepContext<'_>, actions: &mut Vec<Action>) -> Highlight {
        let mut highlight = Highlight::default();
        let (open, room) = (cx.session.view_state().pane, ui.available_height());
        self.lanes.follow(cx);
        // Two panels, so that the open one keeps its height while it is closed.
        let panel = match open {
            Some(_) => Panel::bottom("open pane")
                .default_size(room * 0.4)
                .size_range(MIN_HEIGHT..=(room * 0.8).max(MIN_HEIGHT))
                .resizable(true),
            None => Panel::bottom("closed pane").resizable(false),
        };
        panel.frame(style::section_frame(ui)).show(ui, |ui| {
            ui.horizontal(|ui| self.show_bar(ui, open, cx, actions));
            let Some(open) = open else { return };
            ui.take_available_space();
            match open {
                Pane::Text => self.text.show(ui, cx, actions),
                Pane::Lanes => self.lanes.show(ui, actions),
                Pane::Values => self.values.show(ui, cx, actions),
                Pane::Ir => self.code.show_ir(ui, cx),
                Pane::Assembly => self.code.show_assembly(ui, cx),
                Pane::Diagnosis => self.diagnosis.show(ui, cx, actions),
                Pane::Profile => self.profile.show(ui, cx, actions),
                Pane::WhyNot => highlight = self.why_not.show(ui, cx, actions),
            }
        });
        highlight
    }

    fn show_bar(&self, ui: &mut Ui, open: Option<Pane>, cx: StepContext<'_>, actions: &mut Vec<Action>) {
        let is_indvars = cx.trace.pass() == Pass::Indvars;
        for (pane, title) in TABS {
            let title = match pane {
                Pane::Lanes | Pane::Values | Pane::WhyNot if cx.trace.is_ir() => continue,
                Pane::Ir if is_indvars => "Input",
                Pane::Assembly if is_indvars => "Result",
                _ => title,
            };
            let action = Action::from(PaneAction::Toggle(pane));
            ui.selectable_label(open == Some(pane), title)
                .on_hover_text(commands::keys_for(&action))
                .on_click(actions, action);
        }
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            let mut button = |title: &str, action: Action| {
                ui.add(Button::new(title).shortcut_text(commands::keys_for(&action)).truncate())
                    .on_click(actions, action);
            };
            if open == Some(Pane::Text) {
                button("Copy all", PaneAction::CopyGraph.into());
                button("Copy line", PaneAction::CopyLine.into());
            }
            if open == Some(Pane::Diagnosis) {
                button("Copy diagnosis", PaneAction::CopyDiagnosis.into());
            }
            if open == Some(Pane::Profile) {
                button("Copy profile", PaneAction::CopyProfile.into());
            }
            if cx.document.typed_count() > 0 {
                button("Clear inputs", ValueAction::Clear.into());
            }
            if open == Some(Pane::Values) {
                button("Random inputs", ValueAction::Random.into());
            }
            if let Some(button_title) = self.lanes.button_title().filter(|_| open != Some(Pane::Lanes)) {
                button(&button_title, PaneAction::Toggle(Pane::Lanes).into());
            }
        });
    }
}
