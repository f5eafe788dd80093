//! How the trace is shown: tabs, dialogs, the selection and the camera.

use super::{PathPurpose, RecordForm, Session, ViewAction};
use crate::analysis::profile::Grouping;
use crate::graph::NodeId;

#[derive(Default)]
pub struct Viewing {
    pub tab: Tab,
    /// The open tab of the pane under the graph.
    pub pane: Option<super::Pane>,
    pub profile_by: Grouping,
    pub dialog: Option<Dialog>,
    pub theme: Theme,
    system_is_dark: bool,
    /// Whether the trace stays as it is when its input changes on disk.
    pub ignore_edits: bool,
    pub function_filter: String,
    /// Whether the step list and playing leave out steps that change nothing.
    pub changes_only: bool,
    /// Whether the graph shows only what is left after the step, without its marks and ghosts.
    pub hide_diff: bool,
    pub hide_end_output: bool,
    /// Whether leaves have boxes of their own.
    pub box_leaves: bool,
    pub(super) camera_moves: Vec<CameraMove>,
    pub(super) copied_text: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tab {
    #[default]
    Node,
    History,
}

/// A dialog, with what has been typed into it.
#[derive(Clone, Debug, PartialEq)]
pub enum Dialog {
    Path(PathPurpose, String),
    Record(Box<RecordForm>),
    GoTo(String),
    Bisect(String),
    Help,
    Palette { query: String, chosen: usize },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Theme {
    #[default]
    System,
    Light,
    Dark,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CameraMove {
    Fit,
    /// To the step's node, at full size.
    Centre,
    ZoomIn,
    ZoomOut,
    Reveal(NodeId),
    Pan(Way),
    /// Selects an operand, a user or a sibling of the selected node.
    Walk(Way),
    /// Selects the step's node.
    SelectOwn,
    ToggleMinimap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    Up,
    Down,
    Left,
    Right,
}

impl Session {
    pub(super) fn apply_view_action(&mut self, action: ViewAction) {
        let viewing = &mut self.viewing;
        match action {
            ViewAction::Select(node) => self.select(node),
            ViewAction::Reveal(node) => {
                viewing.camera_moves.push(CameraMove::Reveal(node));
                self.select(Some(node));
                self.document.iter_mut().for_each(|document| document.scope.reveal(Some(node)));
            }
            ViewAction::Camera(movement) => viewing.camera_moves.push(movement),
            ViewAction::ShowTab(tab) => viewing.tab = tab,
            ViewAction::Pane(action) => self.apply_pane_action(action),
            ViewAction::SetDialog(dialog) => viewing.dialog = dialog,
            ViewAction::SetTheme(theme) => viewing.theme = theme,
            ViewAction::SwitchTheme => {
                let is_dark =
                    viewing.theme == Theme::Dark || (viewing.theme == Theme::System && viewing.system_is_dark);
                viewing.theme = if is_dark { Theme::Light } else { Theme::Dark };
            }
            ViewAction::ToggleIgnoreEdits => {
                viewing.ignore_edits ^= true;
                let effect = if viewing.ignore_edits { "ignored" } else { "recorded" };
                self.notice = Some(format!("Edits to the input are now {effect}"));
            }
            ViewAction::FilterFunctions(filter) => viewing.function_filter = filter,
            ViewAction::ToggleChangesOnly => viewing.changes_only ^= true,
            ViewAction::Scope(action) => self.apply_scope_action(action),
            ViewAction::Compare(action) => self.apply_compare_action(action),
            ViewAction::Values(action) => self.apply_value_action(action),
            ViewAction::ToggleDiff => viewing.hide_diff ^= true,
            ViewAction::ToggleEndOutput => viewing.hide_end_output ^= true,
            ViewAction::Escape if self.problem.is_none() => self.select(None),
            ViewAction::Escape | ViewAction::DismissProblem => self.problem = None,
        }
    }

    pub fn note_system_theme(&mut self, is_dark: bool) {
        self.viewing.system_is_dark = is_dark;
    }

    /// Only the graph view knows its own size, so it carries these out.
    pub fn take_camera_moves(&mut self) -> Vec<CameraMove> {
        std::mem::take(&mut self.viewing.camera_moves)
    }

    fn select(&mut self, node: Option<NodeId>) {
        if let Some(document) = &mut self.document {
            document.selected = node;
            if node.is_none() {
                document.scope.reveal(None);
            }
        }
    }
}
