//! The wide pane under the graph, and copying the graph's text.

use super::{Action, Session, ViewAction};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pane {
    Text,
    Lanes,
    Ir,
    Assembly,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PaneAction {
    /// Opens this tab, or closes the pane if it is open already.
    Toggle(Pane),
}

impl Session {
    pub(super) fn apply_pane_action(&mut self, action: PaneAction) {
        match action {
            PaneAction::Toggle(pane) => self.viewing.pane = (self.viewing.pane != Some(pane)).then_some(pane),
        }
    }
}

impl From<PaneAction> for Action {
    fn from(action: PaneAction) -> Action {
        ViewAction::Pane(action).into()
    }
}
