//! The wide pane under the graph, for what has long lines.

use eframe::egui::{Align, Button, Layout, Ui};

use super::code::CodePanel;
use super::dag_text::DagTextPanel;
use super::diagnosis::DiagnosisPanel;
use super::lanes::LanesPanel;
use super::profile::ProfilePanel;
use super::values::ValuesPanel;
use super::why_not::WhyNotPanel;
use crate::gui::commands;
use crate::gui::graph::Highlight;
use crate::gui::step_context::StepContext;
use crate::gui::widgets::OnClick;
use crate::session::{Action, Pane, PaneAction, ValueAction, ViewAction};
use crate::trace::Pass;

/// In the order of their keys.
const TABS: [(Pane, &str); 9] = [
    (Pane::Source, "Source"),
    (Pane::Ir, "IR"),
    (Pane::Assembly, "Assembly"),
    (Pane::Text, "Text"),
    (Pane::Lanes, "Lanes"),
    (Pane::Diagnosis, "Diagnosis"),
    (Pane::Profile, "Profile"),
    (Pane::Values, "Values"),
    (Pane::WhyNot, "Why not"),
];

#[derive(Default)]
pub struct PanePanel {
    text: DagTextPanel,
    lanes: LanesPanel,
    values: ValuesPanel,
    pub code: CodePanel,
    diagnosis: DiagnosisPanel,
    profile: ProfilePanel,
    why_not: WhyNotPanel,
}

impl PanePanel {
    pub fn follow(&mut self, ui: &Ui, cx: StepContext<'_>) {
        self.lanes.follow(cx);
        self.code.follow(ui, cx);
    }

    /// The bar of tabs, and the open one under it.
    pub fn show(&mut self, ui: &mut Ui, cx: StepContext<'_>, actions: &mut Vec<Action>) -> Highlight {
        let open = cx.session.view_state().pane;
        ui.horizontal(|ui| self.show_bar(ui, open, cx, actions));
        match open {
            None => {}
            Some(Pane::Text) => self.text.show(ui, cx, actions),
            Some(Pane::Lanes) => self.lanes.show(ui, actions),
            Some(Pane::Values) => self.values.show(ui, cx, actions),
            Some(pane @ (Pane::Source | Pane::Ir | Pane::Assembly)) => self.code.show(ui, pane, cx, actions),
            Some(Pane::Diagnosis) => self.diagnosis.show(ui, cx, actions),
            Some(Pane::Profile) => self.profile.show(ui, cx, actions),
            Some(Pane::WhyNot) => return self.why_not.show(ui, cx, actions),
        }
        Highlight::default()
    }

    fn show_bar(&self, ui: &mut Ui, open: Option<Pane>, cx: StepContext<'_>, actions: &mut Vec<Action>) {
        let is_indvars = cx.trace.pass() == Pass::Indvars;
        for (pane, title) in TABS {
            let title = match pane {
                Pane::Lanes | Pane::Values | Pane::WhyNot if cx.trace.is_ir() => continue,
                Pane::Source if cx.source().is_none() && open != Some(pane) => continue,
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
            if open == Some(Pane::Assembly) && !is_indvars {
                button(
                    if cx.session.view_state().show_directives { "Hide directives" } else { "Directives" },
                    ViewAction::ToggleDirectives.into(),
                );
            }
            if open.is_none_or(|pane| matches!(pane, Pane::Source | Pane::Ir)) && !is_indvars {
                button(
                    if cx.session.view_state().show_code { "Hide the code" } else { "All code" },
                    PaneAction::ToggleCode.into(),
                );
            }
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
