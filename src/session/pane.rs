//! The wide pane under the graph, and copying the graph's text.

use super::{Action, Direction, Session, ViewAction};
use crate::dag::{NodeId, syntax};
use crate::export::describe::printable;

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
    /// Selects the node on a neighbouring line of the text.
    SelectLine(Direction),
    CopyLine,
    /// The graph after the step, without marks.
    CopyGraph,
}

impl Session {
    pub(super) fn apply_pane_action(&mut self, action: PaneAction) {
        match action {
            PaneAction::Toggle(pane) => self.viewing.pane = (self.viewing.pane != Some(pane)).then_some(pane),
            PaneAction::SelectLine(direction) => {
                if let Some(node) = self.neighbouring_line(direction) {
                    self.apply_view_action(ViewAction::Reveal(node));
                }
            }
            PaneAction::CopyLine => match self.inspected_line() {
                Some((node, line)) => self.copy(line, format!("Copied the line of {node}")),
                None => self.notice = Some("Select a node to copy its line".to_owned()),
            },
            PaneAction::CopyGraph => {
                let Some(position) = self.document().and_then(|document| document.position()) else { return };
                let dag = &position.after.dag;
                let lines = syntax::listed_nodes(dag).into_iter().map(|node| syntax::line(dag, node));
                let text = lines.map(|line| format!("{}\n", printable(&line))).collect();
                self.copy(text, format!("Copied the graph after step {}", position.step));
            }
        }
    }

    /// Only the window can reach the clipboard.
    pub fn take_copied_text(&mut self) -> Option<String> {
        self.viewing.copied_text.take()
    }

    fn copy(&mut self, text: String, notice: String) {
        (self.viewing.copied_text, self.notice) = (Some(text), Some(notice));
    }

    fn inspected_line(&self) -> Option<(NodeId, String)> {
        let (id, position) = (self.document()?.inspected()?, self.document()?.position()?);
        let dag = if position.after.dag.contains(id) { &position.after.dag } else { &position.before.dag };
        Some((id, printable(&syntax::line(dag, dag.get(id)?)).into_owned()))
    }

    /// From a node without a line, the first or the last.
    fn neighbouring_line(&self, direction: Direction) -> Option<NodeId> {
        let document = self.document()?;
        let mut nodes = syntax::listed_nodes(&document.position()?.after.dag);
        if direction == Direction::Back {
            nodes.reverse();
        }
        let current = nodes.iter().position(|node| Some(node.id) == document.inspected());
        nodes.get(current.map_or(0, |index| index + 1)).map(|node| node.id)
    }
}

impl From<PaneAction> for Action {
    fn from(action: PaneAction) -> Action {
        ViewAction::Pane(action).into()
    }
}
