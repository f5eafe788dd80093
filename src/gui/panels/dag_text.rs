//! The whole graph in LLVM's syntax. A step costs one ordering of the nodes, and a frame only the lines on screen.

use std::borrow::Cow;

use eframe::egui::Ui;
use rustc_hash::FxHashMap;

use crate::graph::{Change, Dag, Diff, NodeId, listing, syntax};
use crate::gui::rows::{MAX_ROW_LENGTH, Row, Rows};
use crate::gui::step_context::{StepContext, StepKey};
use crate::gui::style::Colours;
use crate::session::{Action, ViewAction};
use crate::text::printable;
use crate::trace::StepId;
use crate::view::View;

#[derive(Default)]
pub struct DagTextPanel {
    key: Option<ListingKey>,
    /// The graphs before and after, when they are not the current step's.
    compared: Option<[Dag; 2]>,
    lines: Vec<ListingLine>,
    /// The inspected node, and the line to scroll to for it.
    followed: Option<(Option<NodeId>, Option<usize>)>,
    /// The longest line that has been on screen, since measuring all would mean writing all.
    columns: usize,
}

/// The step, the first and last step shown, and whether their changes are marked.
type ListingKey = (StepKey, StepId, StepId, bool);

/// A changed node has two lines: its old form as removed, and then its new one.
#[derive(Clone, Copy)]
struct ListingLine {
    node: NodeId,
    change: Option<Change>,
}

impl DagTextPanel {
    pub fn show(&mut self, ui: &mut Ui, cx: StepContext<'_>, actions: &mut Vec<Action>) {
        let View { from, step, diff, .. } = cx.view();
        let key = (cx.step_key(), from, step, diff);
        if self.key.replace(key) != Some(key) {
            self.compared = match cx.session.shown_graphs() {
                Some([Cow::Owned(before), Cow::Owned(after)]) => Some([before, after]),
                _ => None,
            };
            let [before, after] = self.graphs(cx);
            (self.lines, self.followed) =
                (lines(if diff && !cx.view().is_initial(cx.trace) { before } else { after }, after), None);
        }
        let inspected = cx.document.inspected();
        if self.followed.is_none_or(|(node, _)| node != inspected) {
            self.followed = Some((inspected, self.line_to_follow(cx)));
        }
        let (colours, mut columns) = (Colours::of(ui), self.columns);
        let rows = Rows::new("text rows", self.lines.len()).scroll_sideways(columns);
        rows.follow(self.followed.and_then(|(_, line)| line), (key, inspected)).show(ui, actions, |index| {
            let row = self.lines[index].row(cx, self.graphs(cx), &colours);
            columns = columns.max(row.columns());
            row
        });
        if std::mem::replace(&mut self.columns, columns) != columns {
            ui.ctx().request_repaint();
        }
    }

    fn graphs<'a>(&'a self, cx: StepContext<'a>) -> [&'a Dag; 2] {
        self.compared.as_ref().map_or([&cx.position.before.dag, &cx.position.after.dag], <[Dag; 2]>::each_ref)
    }

    /// A leaf has no line, so it is found in its first user's.
    fn line_to_follow(&self, cx: StepContext<'_>) -> Option<usize> {
        let of_node = |id| {
            let uses = |line: &ListingLine| {
                line.dag(self.graphs(cx))
                    .get(line.node)
                    .is_some_and(|node| node.operands.iter().any(|value| value.node == id))
            };
            self.lines.iter().rposition(|line| line.node == id).or_else(|| self.lines.iter().position(uses))
        };
        cx.document.inspected().and_then(of_node).or_else(|| self.lines.iter().position(|line| line.change.is_some()))
    }
}

/// The lines of `after` in their order, with each line that went before the next that stayed.
fn lines(before: &Dag, after: &Dag) -> Vec<ListingLine> {
    let diff = Diff::between(before, after);
    let removed = |node| ListingLine { node, change: Some(Change::Removed) };
    let (mut gone, mut gone_before) = (Vec::new(), FxHashMap::default());
    if diff.iter().any(|(_, change)| change == Change::Removed) {
        for node in syntax::listed_nodes(before) {
            if !after.contains(node.id) {
                gone.push(removed(node.id));
            } else if !gone.is_empty() && !after.get(node.id).is_some_and(|node| node.is_leaf() && node.ssa.is_none()) {
                gone_before.insert(node.id, std::mem::take(&mut gone));
            }
        }
    }
    let (mut lines, mut added) = (Vec::with_capacity(after.len()), Vec::new());
    for node in syntax::listed_nodes(after) {
        let line = ListingLine { node: node.id, change: diff.of(node.id) };
        lines.extend(gone_before.remove(&node.id).into_iter().flatten());
        if line.change == Some(Change::Added) {
            added.push(line);
            continue;
        }
        lines.append(&mut added);
        lines.extend(line.change.map(|_| removed(node.id)));
        lines.push(line);
    }
    lines.extend(gone.into_iter().chain(added));
    lines
}

impl ListingLine {
    fn dag<'a>(&self, [before, after]: [&'a Dag; 2]) -> &'a Dag {
        if self.change == Some(Change::Removed) { before } else { after }
    }

    fn row(&self, cx: StepContext<'_>, graphs: [&Dag; 2], colours: &Colours) -> Row {
        let (dag, selected) = (self.dag(graphs), cx.document.selected());
        let Some(node) = dag.get(self.node) else { return Row::default() };
        let colour = match self.change {
            Some(Change::Added) => colours.added,
            Some(Change::Removed) => colours.removed,
            Some(Change::Changed) => colours.changed,
            None => colours.text,
        };
        let is_the_steps = cx.trace.step(cx.step).node == Some(node.id);
        let marks = format!("{}{} ", if is_the_steps { '▶' } else { ' ' }, self.change.map_or(' ', Change::sign));
        let pieces = syntax::pieces(node);
        let mut row = Row::default().text(marks + listing::indent(node), colour).text(printable(&pieces[0]), colour);
        for (&value, piece) in node.operands.iter().zip(&pieces[1..]) {
            if row.columns() > MAX_ROW_LENGTH {
                break;
            }
            let (text, name) = (syntax::operand(dag, value), cx.trace.name(cx.step, value));
            let label = format!("{name} in the line of {}", node.name());
            row = row.link(
                &printable(&text),
                colour,
                label,
                selected == Some(value.node),
                ViewAction::Reveal(value.node),
            );
            row = row.text(printable(piece), colour);
        }
        if !node.location.is_empty() {
            row = row.text(format!(", {}", printable(&node.location)), colours.weak);
        }
        let label = format!("line {}", row.words());
        if let Some(remark) = syntax::remark(node, |id| dag.get(id).map(|it| &**it)) {
            row = row.text(format!(" ; {}", printable(&remark)), colours.weak);
        }
        row.label(label).current(selected == Some(node.id)).on_click(ViewAction::Reveal(node.id))
    }
}
