//! A scene's nodes and edges as egui_graphs displays them.

use std::sync::Arc;

use eframe::egui::emath::TSTransform;
use eframe::egui::{self, Pos2, Rect, Vec2};
use egui_graphs::{DisplayEdge, DisplayNode, DrawContext, EdgeProps, Graph, NodeProps};
use petgraph::Directed;
use petgraph::stable_graph::DefaultIx;
use rustc_hash::FxHashMap;

use super::paint::{self, Brush};
use crate::dag::NodeId;
use crate::export::{self, OVERHANG, Palette, Scene, SceneNode, Shape, Stroke};

pub type FigureGraph = Graph<NodeFigure, EdgeFigure, Directed, DefaultIx, NodeFigure, EdgeFigure>;
type GraphNode = egui_graphs::Node<NodeFigure, EdgeFigure, Directed, DefaultIx, NodeFigure>;

/// What one frame draws.
pub struct Picture {
    pub scene: Arc<Scene>,
    pub palette: &'static Palette,
    pub selected: Option<NodeId>,
}

/// An index into the scene's nodes. egui_graphs clones it several times a frame.
#[derive(Clone)]
pub struct NodeFigure(Arc<Picture>, usize);

#[derive(Clone)]
pub struct EdgeFigure(Arc<Picture>, usize);

impl Picture {
    /// The nodes and edges that touch `seen`, and the far ends of those edges.
    pub fn figures_in(self: &Arc<Self>, seen: Rect) -> FigureGraph {
        let (nodes, seen) = (&self.scene.nodes, seen.expand(OVERHANG));
        let (mut graph, mut added) = (FigureGraph::new(), FxHashMap::default());
        let mut add = |graph: &mut FigureGraph, index: usize| {
            let centre = paint::rect(nodes[index].rect).center();
            *added.entry(index).or_insert_with(|| graph.add_node_with_location(NodeFigure(self.clone(), index), centre))
        };
        for index in (0..nodes.len()).filter(|&index| seen.intersects(paint::rect(nodes[index].rect))) {
            add(&mut graph, index);
        }
        let find = |id| nodes.binary_search_by_key(&id, |node| node.id).ok();
        for (index, edge) in self.scene.edges.iter().enumerate() {
            if edge.route.windows(2).any(|ends| seen.intersects(paint::span(ends)))
                && let Some(user) = find(edge.user)
            {
                let [from, to] = [find(edge.from.node).unwrap_or(user), user].map(|end| add(&mut graph, end));
                graph.add_edge_custom(from, to, EdgeFigure(self.clone(), index), |_| {});
            }
        }
        graph
    }

    fn halo(&self) -> export::Colour {
        self.palette.background.mixed(self.palette.edge, 0.4)
    }
}

impl NodeFigure {
    pub fn node(&self) -> &SceneNode {
        &self.0.scene.nodes[self.1]
    }

    pub fn paint(&self, brush: &Brush<'_>) -> Vec<egui::Shape> {
        let (picture, node) = (&self.0, self.node());
        if !brush.reaches(node.rect.expanded(OVERHANG)) {
            return Vec::new();
        }
        let mut shapes = if brush.is_coarse() { node.outline(picture.palette) } else { node.shapes(picture.palette) };
        let halo = |rect: export::Rect, width: f32| {
            let stroke = Some(Stroke::solid(width, picture.halo()));
            Shape::Rect { rect: rect.expanded(width / 2.0), radius: width + 2.0, fill: None, stroke }
        };
        if picture.selected == Some(node.id) {
            shapes.insert(0, halo(node.rect, OVERHANG));
        }
        let uses = node.leaves.iter().filter(|leaf| picture.selected == Some(leaf.id));
        shapes.extend(uses.map(|leaf| halo(leaf.rect, 3.0)));
        brush.convert(shapes)
    }
}

impl EdgeFigure {
    pub fn paint(&self, brush: &Brush<'_>) -> Vec<egui::Shape> {
        let (picture, edge) = (&self.0, &self.0.scene.edges[self.1]);
        let mut shapes = edge.shapes(picture.palette);
        if picture.selected.is_some_and(|id| id == edge.user || id == edge.from.node) {
            shapes.insert(0, Shape::Line { points: edge.route.clone(), stroke: Stroke::solid(5.0, picture.halo()) });
        }
        brush.convert(shapes)
    }
}

fn brush<'a>(context: &DrawContext<'a>) -> Brush<'a> {
    Brush::new(context.painter, TSTransform::new(context.meta.pan, context.meta.zoom))
}

impl DisplayNode<NodeFigure, EdgeFigure, Directed, DefaultIx> for NodeFigure {
    fn closest_boundary_point(&self, direction: Vec2) -> Pos2 {
        let rect = paint::rect(self.node().rect);
        rect.clamp(rect.center() + direction * rect.size().length())
    }

    fn shapes(&mut self, context: &DrawContext<'_>) -> Vec<egui::Shape> {
        self.paint(&brush(context))
    }

    /// A figure lasts one frame.
    fn update(&mut self, _state: &NodeProps<NodeFigure>) {}

    fn is_inside(&self, point: Pos2) -> bool {
        paint::rect(self.node().rect).contains(point)
    }
}

impl DisplayEdge<NodeFigure, EdgeFigure, Directed, DefaultIx, NodeFigure> for EdgeFigure {
    fn shapes(&mut self, _start: &GraphNode, _end: &GraphNode, context: &DrawContext<'_>) -> Vec<egui::Shape> {
        self.paint(&brush(context))
    }

    fn update(&mut self, _state: &EdgeProps<EdgeFigure>) {}

    /// Only nodes can be picked.
    fn is_inside(&self, _start: &GraphNode, _end: &GraphNode, _point: Pos2) -> bool {
        false
    }
}

impl From<NodeProps<NodeFigure>> for NodeFigure {
    fn from(properties: NodeProps<NodeFigure>) -> NodeFigure {
        properties.payload
    }
}

impl From<EdgeProps<EdgeFigure>> for EdgeFigure {
    fn from(properties: EdgeProps<EdgeFigure>) -> EdgeFigure {
        properties.payload
    }
}
