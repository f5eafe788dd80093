//! The boxes around a scene's parts, packed so that finding those on screen costs a frame next to nothing.

use eframe::egui::Rect;

use super::paint;
use crate::layout;
use crate::view::{OVERHANG, Scene};

/// In the order of the scene's nodes and edges.
#[derive(Default)]
pub struct Extents {
    pub nodes: Vec<Rect>,
    edges: Vec<Rect>,
    /// The nodes that the step popped or changed.
    pub marked: Vec<usize>,
}

impl Extents {
    pub fn of(scene: &Scene) -> Extents {
        let around = |route: &[layout::Point]| layout::Rect::around(route.iter().copied()).unwrap_or_default();
        let is_marked = |&index: &usize| scene.nodes[index].marks.popped || scene.nodes[index].marks.change.is_some();
        Extents {
            nodes: scene.nodes.iter().map(|node| paint::rect(node.rect)).collect(),
            edges: scene.edges.iter().map(|edge| paint::rect(around(&edge.route))).collect(),
            marked: (0..scene.nodes.len()).filter(is_marked).collect(),
        }
    }

    pub fn nodes_in(&self, seen: Rect) -> impl Iterator<Item = usize> {
        touching(&self.nodes, seen)
    }

    /// An edge's box may touch `seen` although its route does not.
    pub fn edges_near(&self, seen: Rect) -> impl Iterator<Item = usize> {
        touching(&self.edges, seen)
    }
}

fn touching(boxes: &[Rect], seen: Rect) -> impl Iterator<Item = usize> {
    let seen = seen.expand(OVERHANG);
    boxes.iter().enumerate().filter(move |(_, rect)| seen.intersects(**rect)).map(|(index, _)| index)
}
