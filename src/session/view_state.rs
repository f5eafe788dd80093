//! How the trace is shown: tabs, dialogs, the selection and the camera.

use super::{
    CameraMove, DetailTab, Dialog, DiffRange, Document, Pane, ScopeAction, Session, Theme, ValueAction, ViewAction,
};
use crate::analysis::profile::Grouping;
use crate::graph::NodeId;
use crate::view::{Neighborhood, View};

#[derive(Default)]
pub struct ViewState {
    pub tab: DetailTab,
    /// The open tab of the pane under the graph.
    pub pane: Option<Pane>,
    pub profile_by: Grouping,
    pub dialog: Option<Dialog>,
    pub theme: Theme,
    system_is_dark: bool,
    /// Whether the trace stays as it is when its input changes on disk.
    pub ignore_edits: bool,
    pub function_filter: String,
    /// Whether the step list and playing leave out steps that change nothing.
    pub changes_only: bool,
    /// Whether the graph shows only what is left after the step, without its marks and removed nodes.
    pub hide_diff: bool,
    pub hide_end_output: bool,
    /// Whether leaves have boxes of their own.
    pub box_leaves: bool,
    pub hide_chains: bool,
    /// Whether the source, the IR and the assembly each have a panel.
    pub show_code: bool,
    pub show_directives: bool,
    pub show_long_lines: bool,
    pub(super) camera_moves: Vec<CameraMove>,
    pub(super) copied_text: Option<String>,
}

impl Session {
    pub(super) fn apply_view_action(&mut self, action: ViewAction) {
        let view_state = &mut self.view_state;
        match action {
            ViewAction::Select(node) => self.select(node),
            ViewAction::Reveal(node) | ViewAction::ZoomTo(node) => {
                let zooms = matches!(action, ViewAction::ZoomTo(_));
                view_state.camera_moves.push(if zooms { CameraMove::ZoomTo(node) } else { CameraMove::Reveal(node) });
                self.select(Some(node));
                self.document.iter_mut().for_each(|document| document.scope.near.revealed = Some(node));
            }
            ViewAction::Pick(place) => self.notice = self.document.as_mut().and_then(|document| document.pick(place)),
            ViewAction::ToggleLongLines => view_state.show_long_lines ^= true,
            ViewAction::ToggleDirectives => view_state.show_directives ^= true,
            ViewAction::ResetPanels => {
                self.update_settings(|settings| (settings.arrangement, settings.panels) = Default::default())
            }
            ViewAction::ShowTab(tab) => view_state.tab = tab,
            ViewAction::SetDialog(dialog) => view_state.dialog = dialog,
            ViewAction::SetTheme(theme) => view_state.theme = theme,
            ViewAction::SwitchTheme => {
                let is_dark =
                    view_state.theme == Theme::Dark || (view_state.theme == Theme::System && view_state.system_is_dark);
                view_state.theme = if is_dark { Theme::Light } else { Theme::Dark };
            }
            ViewAction::ToggleIgnoreEdits => {
                view_state.ignore_edits ^= true;
                let effect = if view_state.ignore_edits { "ignored" } else { "recorded" };
                self.notice = Some(format!("Edits to the input are now {effect}"));
            }
            ViewAction::FilterFunctions(filter) => view_state.function_filter = filter,
            ViewAction::ToggleChangesOnly => view_state.changes_only ^= true,
            ViewAction::ToggleDiff => view_state.hide_diff ^= true,
            ViewAction::ToggleEndOutput => view_state.hide_end_output ^= true,
            ViewAction::Escape if self.problem.is_none() => self.select(None),
            ViewAction::Escape | ViewAction::DismissProblem => self.problem = None,
        }
    }

    pub(super) fn apply_scope_action(&mut self, action: ScopeAction) {
        let Some(document) = &mut self.document else { return };
        let Some(step) = document.step() else { return };
        match action {
            ScopeAction::Expand(side) => match document.expand(side) {
                Ok(node) => self.view_state.camera_moves.push(CameraMove::Reveal(node)),
                Err(reason) => self.notice = Some(reason.to_owned()),
            },
            ScopeAction::Collapse => document.scope.near = Neighborhood::default(),
            ScopeAction::ToggleWhole => document.toggle_whole(),
            ScopeAction::ToggleStepAlone => document.toggle_step_alone(),
            ScopeAction::ToggleChains => self.view_state.hide_chains ^= true,
            ScopeAction::ToggleLeaves => self.view_state.box_leaves ^= true,
            ScopeAction::ToggleAnchor | ScopeAction::TogglePhase => {
                document.scope.diff_range = match (action, document.scope.diff_range) {
                    (ScopeAction::ToggleAnchor, DiffRange::Anchor(_))
                    | (ScopeAction::TogglePhase, DiffRange::Phase) => DiffRange::Step,
                    (ScopeAction::ToggleAnchor, _) => DiffRange::Anchor(step),
                    _ => DiffRange::Phase,
                };
                self.view_state.hide_diff &= document.scope.diff_range == DiffRange::Step;
            }
        }
    }

    pub(super) fn apply_value_action(&mut self, action: ValueAction) {
        let Some(document) = self.document.as_mut().filter(|document| !document.trace().is_ir()) else { return };
        let opens_pane = matches!(action, ValueAction::TakeCounterexample | ValueAction::Random);
        self.notice = document.edit_inputs(action).err();
        if opens_pane && self.notice.is_none() {
            self.view_state.pane = Some(Pane::Values);
        }
    }

    /// What the graph shows.
    pub fn view(&self) -> Option<View> {
        self.view_with(!self.view_state.hide_diff)
    }

    /// What the graph would show with the diff on or off.
    pub fn view_with(&self, diff: bool) -> Option<View> {
        self.view_of(self.document()?, diff)
    }

    pub fn view_of(&self, document: &Document, diff: bool) -> Option<View> {
        let step = document.step()?;
        let (from, step) = document.compared_steps().filter(|_| diff).unwrap_or((step, step));
        let inline_leaves = !self.view_state.box_leaves;
        Some(View {
            from,
            diff,
            near: document.near(),
            inline_leaves,
            chains: !self.view_state.hide_chains,
            ..View::of_step(step)
        })
    }

    pub(super) fn move_camera(&mut self, movement: CameraMove) {
        if movement == CameraMove::Fit {
            self.document.iter_mut().for_each(Document::show_whole_unless_chosen);
        }
        self.view_state.camera_moves.push(movement);
    }

    /// Only the window knows how much room there is. `fits` says whether a view's whole graph can be read in it.
    pub fn note_readability(&mut self, mut fits: impl FnMut(&Document, &View) -> bool) {
        let (inline_leaves, chains) = (!self.view_state.box_leaves, !self.view_state.hide_chains);
        let mut next = self.document.as_mut();
        while let Some(document) = next {
            let view = document.step().map(|step| View { inline_leaves, chains, ..View::of_step(step) });
            document.scope.is_unreadable = document.is_in_huge_block()
                || view.is_some_and(|view| !document.trace().is_ir() && !fits(document, &view));
            next = document.baseline.as_mut().filter(|it| it.is_shown).map(|it| &mut it.document);
        }
    }

    pub fn note_system_theme(&mut self, is_dark: bool) {
        self.view_state.system_is_dark = is_dark;
    }

    /// Only the graph view knows its own size, so it carries these out.
    pub fn take_camera_moves(&mut self) -> Vec<CameraMove> {
        std::mem::take(&mut self.view_state.camera_moves)
    }

    fn select(&mut self, node: Option<NodeId>) {
        if let Some(document) = &mut self.document {
            (document.selected, document.picked) = (node, None);
            if node.is_none() {
                document.scope.near.revealed = None;
            }
        }
    }
}
