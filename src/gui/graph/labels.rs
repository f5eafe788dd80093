//! Nodes in words: for screen readers and scripts, and on hover.

use eframe::egui::accesskit;
use eframe::egui::{Id, Label, Rect, Response, RichText, Sense, Ui, WidgetInfo, WidgetType};

use super::camera::Camera;
use super::figures::Picture;
use super::{canvas, paint};
use crate::graph::{Change, Node, NodeId, syntax};
use crate::session::Position;
use crate::view::{Marks, Scene};

pub const MARK_NAMES: [&str; 10] =
    ["added", "removed", "changed", "popped", "queued", "combined", "root", "cycle", "dominated", "early"];
const MARKS_SEPARATOR: &str = "; ";

/// Labels each node on screen: `node t8 or; removed popped`. Of nodes too small to read, only the popped and the
/// selected one. Returns the node that a screen reader clicks.
pub fn announce(ui: &Ui, owner: Id, area: Rect, picture: &Picture, camera: &Camera) -> Option<NodeId> {
    let (to_screen, mut clicked) = (canvas::to_screen(area, camera), None);
    let mut announce = |id: Id, rect: Rect, node: &Node, marks: Marks| {
        if !area.intersects(to_screen * rect) {
            return;
        }
        let response = ui.interact((to_screen * rect).intersect(area), id, Sense::hover());
        response.widget_info(|| WidgetInfo::labeled(WidgetType::Other, true, label(node, marks)));
        ui.ctx().accesskit_node_builder(id, |builder| {
            builder.add_action(accesskit::Action::Click);
            builder.set_selected(picture.selected == Some(node.id));
        });
        if ui.input(|input| input.has_accesskit_action_request(id, accesskit::Action::Click)) {
            clicked = Some(node.id);
        }
    };
    let shown: Vec<usize> = match paint::is_coarse(to_screen.scaling) {
        true => picture.prominent_nodes().collect(),
        false => picture.extents.nodes_in(camera.seen()).collect(),
    };
    for node in shown.into_iter().map(|index| &picture.scene.nodes[index]) {
        let (id, mut rect) = (owner.with(("node", node.id)), paint::rect(node.rect));
        // A click in the middle of a label's area must reach the node, and not one of its leaves.
        rect.min.y = node.leaves.iter().map(|leaf| leaf.rect.max.y).fold(rect.min.y, f32::max);
        announce(id, rect, &node.node, node.marks);
        for (index, leaf) in node.leaves.iter().enumerate() {
            announce(id.with(index), paint::rect(leaf.rect), &leaf.node, leaf.marks);
        }
        for tag in node.tags.iter().filter(|tag| area.intersects(to_screen * paint::rect(tag.rect))) {
            let rect = (to_screen * paint::rect(tag.rect)).intersect(area);
            let response = ui.interact(rect, id.with(("value", tag.value)), Sense::hover());
            response.widget_info(|| WidgetInfo::labeled(WidgetType::Other, true, format!("value {}", tag.whole)));
            response.on_hover_text(RichText::new(&tag.whole).monospace());
        }
    }
    clicked
}

/// Shows in full what the node's box shortens.
pub fn explain(canvas: Response, position: &Position, scene: &Scene, id: NodeId) {
    let Some(node) = position.node(id) else { return };
    let dag = position.dag_with(id);
    canvas.on_hover_ui_at_pointer(|ui| {
        ui.set_max_width(ui.spacing().tooltip_width);
        ui.add(Label::new(RichText::new(syntax::line(dag, node)).monospace()).wrap());
        for tag in scene.node(id).into_iter().flat_map(|node| &node.tags) {
            ui.add(Label::new(RichText::new(&tag.whole).monospace().strong()).wrap());
        }
    });
}

fn label(node: &Node, marks: Marks) -> String {
    let [added, removed, changed] =
        [Change::Added, Change::Removed, Change::Changed].map(|it| marks.change == Some(it));
    let held = [
        added,
        removed,
        changed,
        marks.popped,
        marks.queued,
        marks.combined,
        marks.root,
        marks.on_cycle,
        marks.dominated,
        marks.early,
    ];
    let names: Vec<&str> = MARK_NAMES.into_iter().zip(held).filter_map(|(name, holds)| holds.then_some(name)).collect();
    let title = if node.ssa.is_some() { node.title() } else { node.opcode.to_string() };
    format!("{}{title}{MARKS_SEPARATOR}{}", label_prefix(node.id), names.join(" "))
}

pub fn label_prefix(id: NodeId) -> String {
    format!("node {id} ")
}

pub fn marks_in_label(label: &str) -> impl Iterator<Item = &str> {
    label.rsplit_once(MARKS_SEPARATOR).map_or("", |(_, marks)| marks).split_whitespace()
}
