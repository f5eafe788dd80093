//! The wide pane under the graph, and copying the graph's text.

use std::borrow::Cow;

use super::{Direction, Pane, PaneAction, Session, ViewAction};
use crate::analysis::profile::Profile;
use crate::graph::{Dag, NodeId, listing, syntax};
use crate::report::diagnosis::Diagnosis;
use crate::report::profile;
use crate::text::printable;
use crate::view::View;

impl Session {
    pub(super) fn apply_pane_action(&mut self, action: PaneAction) {
        match action {
            PaneAction::Toggle(pane) => {
                self.view_state.pane = (self.view_state.pane != Some(pane)).then_some(pane);
                self.view_state.show_code &= !is_code(pane);
            }
            PaneAction::ToggleCode => {
                self.view_state.show_code ^= true;
                self.view_state.pane.take_if(|pane| is_code(*pane));
            }
            PaneAction::SelectLine(direction) => {
                if let Some(node) = self.neighbouring_line(direction) {
                    self.apply_view_action(ViewAction::Reveal(node));
                }
            }
            PaneAction::CopyLine => match self.inspected_line() {
                Some((name, line)) => self.copy(line, format!("Copied the line of {name}")),
                None => self.notice = Some("Select a node to copy its line".to_owned()),
            },
            PaneAction::CopyDiagnosis => {
                let trace = self.document().map(|document| document.trace());
                match trace.and_then(|trace| Some(Diagnosis::of(trace, trace.end()?))) {
                    Some(diagnosis) => self.copy(diagnosis.text(), "Copied the diagnosis".to_owned()),
                    None => self.notice = Some("There is a diagnosis once a recording has ended".to_owned()),
                }
            }
            PaneAction::CopyProfile => {
                let Some(document) = self.document() else { return };
                let table = profile::text(&Profile::of(document.trace(), self.view_state.profile_by), usize::MAX);
                self.copy(table, "Copied the profile".to_owned());
            }
            PaneAction::ProfileBy(grouping) => self.view_state.profile_by = grouping,
            PaneAction::AskWhyNot(_) => {}
            PaneAction::ToggleWholeAnswer => self.why_not.shows_all ^= true,
            PaneAction::MeasureTime => self.measure_time(),
            PaneAction::CopyGraph => {
                let Some((view, [_, dag])) = self.view().zip(self.shown_graphs()) else { return };
                let lines = syntax::listed_nodes(&dag).into_iter().map(|node| syntax::line(&dag, node));
                let lines = if dag.is_ir() { listing::function(&dag) } else { lines.collect() };
                let text = lines.into_iter().map(|line| format!("{}\n", printable(&line))).collect();
                self.copy(text, format!("Copied the graph after step {}", view.step));
            }
        }
    }

    /// The graphs before and after the steps that are shown. Borrowed, unless several steps are compared.
    pub fn shown_graphs(&self) -> Option<[Cow<'_, Dag>; 2]> {
        let (View { from, step, .. }, document) = (self.view()?, self.document()?);
        let (position, trace) = (document.position()?, document.trace());
        Some(match (from, step) == (position.step, position.step) {
            true => [&position.before.dag, &position.after.dag].map(Cow::Borrowed),
            false => [trace.state_before(from).dag, trace.state_after(step).dag].map(Cow::Owned),
        })
    }

    /// Only the window can reach the clipboard.
    pub fn take_copied_text(&mut self) -> Option<String> {
        self.view_state.copied_text.take()
    }

    pub(super) fn copy(&mut self, text: String, notice: String) {
        (self.view_state.copied_text, self.notice) = (Some(text), Some(notice));
    }

    fn inspected_line(&self) -> Option<(String, String)> {
        let (id, [before, after]) = (self.document()?.inspected()?, self.shown_graphs()?);
        let dag = if after.contains(id) { &after } else { &before };
        Some((self.document()?.name_of(id), printable(&syntax::line(dag, dag.get(id)?)).into_owned()))
    }

    /// From a node without a line, the first or the last.
    fn neighbouring_line(&self, direction: Direction) -> Option<NodeId> {
        let (document, [_, after]) = (self.document()?, self.shown_graphs()?);
        let mut nodes = syntax::listed_nodes(&after);
        if direction == Direction::Back {
            nodes.reverse();
        }
        let current = nodes.iter().position(|node| Some(node.id) == document.inspected());
        nodes.get(current.map_or(0, |index| index + 1)).map(|node| node.id)
    }
}

fn is_code(pane: Pane) -> bool {
    matches!(pane, Pane::Source | Pane::Ir | Pane::Assembly)
}
