//! A scene's nodes and edges as egui_graphs displays them.

use std::borrow::Cow;
use std::sync::Arc;

use eframe::egui::emath::TSTransform;
use eframe::egui::{self, Pos2, Rect, Vec2};
use egui_graphs::{DisplayEdge, DisplayNode, DrawContext, EdgeProps, Graph, NodeProps};
use petgraph::Directed;
use petgraph::stable_graph::DefaultIx;
use rustc_hash::FxHashMap;

use super::extents::Extents;
use super::paint::{self, Brush};
use super::transition::Transition;
use crate::graph::NodeId;
use crate::layout::Point;
use crate::view::{OVERHANG, Palette, Scene, SceneEdge, SceneNode, Shape, Stroke};
use crate::{layout, view};

pub type FigureGraph = Graph<NodeFigure, EdgeFigure, Directed, DefaultIx, NodeFigure, EdgeFigure>;
type GraphNode = egui_graphs::Node<NodeFigure, EdgeFigure, Directed, DefaultIx, NodeFigure>;

/// Beyond this many on screen, edges are drawn as one mesh.
const MAX_EDGE_FIGURES: usize = 600;

/// What one frame draws.
pub struct Picture {
    pub scene: Arc<Scene>,
    pub palette: &'static Palette,
    pub selected: Option<NodeId>,
    pub extents: Arc<Extents>,
    pub transition: Option<Transition>,
}

/// What egui_graphs is handed, and what is left to [`super::batch`].
pub struct Figures {
    pub graph: FigureGraph,
    pub has_all_nodes: bool,
    pub has_all_edges: bool,
}

/// An index into the scene's nodes. egui_graphs clones it several times a frame.
#[derive(Clone)]
pub struct NodeFigure(Arc<Picture>, usize);

#[derive(Clone)]
pub struct EdgeFigure(Arc<Picture>, usize);

impl Picture {
    /// The nodes and edges that touch `seen`, and the far ends of those edges. Where there are too many, only those that are
    /// selected, popped or under the pointer.
    pub fn figures_in(self: &Arc<Self>, seen: Rect, zoom: f32, pointer: Option<Pos2>) -> Figures {
        let (nodes, edges) = (&self.scene.nodes, &self.scene.edges);
        let (mut graph, mut added) = (FigureGraph::new(), FxHashMap::default());
        let mut add = |graph: &mut FigureGraph, index: usize| {
            let centre = self.extents.nodes[index].center();
            *added.entry(index).or_insert_with(|| graph.add_node_with_location(NodeFigure(self.clone(), index), centre))
        };
        let has_all_nodes = !paint::is_coarse(zoom);
        let shown: Vec<usize> = match has_all_nodes {
            true => self.extents.nodes_in(seen).collect(),
            false => {
                let pointed_at = pointer.into_iter().flat_map(|at| self.extents.nodes_in(Rect::from_pos(at)));
                self.prominent_nodes().chain(pointed_at).collect()
            }
        };
        for index in shown {
            add(&mut graph, index);
        }

        let reach = seen.expand(OVERHANG);
        let crosses = |&index: &usize| edges[index].route.windows(2).any(|ends| reach.intersects(paint::span(ends)));
        let near = || self.extents.edges_near(seen);
        let mut shown: Vec<usize> = near().filter(crosses).take(MAX_EDGE_FIGURES + 1).collect();
        let has_all_edges = shown.len() <= MAX_EDGE_FIGURES;
        if !has_all_edges {
            let selected = near().filter(|&index| self.is_selected(&edges[index]));
            shown = selected.take(MAX_EDGE_FIGURES).collect();
        }
        let find = |id| nodes.binary_search_by_key(&id, |node| node.id).ok();
        for index in shown {
            let Some(user) = find(edges[index].user) else { continue };
            let [from, to] = [find(edges[index].from.node).unwrap_or(user), user].map(|end| add(&mut graph, end));
            graph.add_edge_custom(from, to, EdgeFigure(self.clone(), index), |_| {});
        }
        Figures { graph, has_all_nodes, has_all_edges }
    }

    /// The popped node and the selected one.
    pub fn prominent_nodes(&self) -> impl Iterator<Item = usize> {
        let nodes = &self.scene.nodes;
        let popped = self.extents.marked.iter().copied().find(|&index| nodes[index].marks.popped);
        let selected = self.selected.and_then(|id| nodes.binary_search_by_key(&id, |node| node.id).ok());
        popped.into_iter().chain(selected.filter(|_| selected != popped))
    }

    /// The nodes of the scene before that are fading out.
    pub fn departing(&self, brush: Brush<'_>) -> Vec<egui::Shape> {
        let Some(transition) = self.transition.as_ref().filter(|_| !brush.is_coarse()) else { return Vec::new() };
        let brush = brush.moved(transition.shift).faded(transition.remaining);
        let gone = |node: &&SceneNode| brush.reaches(node.rect) && self.scene.node(node.id).is_none();
        transition.from.nodes.iter().filter(gone).flat_map(|node| brush.convert(node.shapes(self.palette))).collect()
    }

    fn is_selected(&self, edge: &SceneEdge) -> bool {
        self.selected.is_some_and(|id| id == edge.user || id == edge.from.node)
    }

    fn halo(&self) -> view::Colour {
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
        let brush = picture.transition.as_ref().map_or(*brush, |transition| {
            let lag = transition.lag(&picture.scene, node.id);
            lag.map_or(brush.faded(1.0 - transition.remaining), |lag| brush.moved(lag))
        });
        let mut shapes = if brush.is_coarse() { node.outline(picture.palette) } else { node.shapes(picture.palette) };
        let halo = |rect: layout::Rect, width: f32| {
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
        let (mut brush, mut edge) = (*brush, Cow::Borrowed(edge));
        if let Some(transition) = &picture.transition {
            let lags = [edge.from.node, edge.user].map(|end| transition.lag(&picture.scene, end));
            match lags {
                _ if lags == [Some(Vec2::ZERO); 2] => {}
                [_, Some(end)] if edge.cut => brush = brush.moved(end),
                [Some(start), Some(end)] => stretch(&mut edge.to_mut().route, start, end),
                _ => brush = brush.faded(1.0 - transition.remaining),
            }
        }
        let mut shapes = edge.shapes(picture.palette);
        if picture.is_selected(&edge) {
            shapes.insert(0, Shape::Line { points: edge.route.clone(), stroke: Stroke::solid(5.0, picture.halo()) });
        }
        brush.convert(shapes)
    }
}

/// Moves a route's ends by these offsets, and the points between them by a blend.
fn stretch(route: &mut [Point], start: Vec2, end: Vec2) {
    let segments = route.len().saturating_sub(1).max(1) as f32;
    for (index, point) in route.iter_mut().enumerate() {
        let offset = egui::lerp(start..=end, index as f32 / segments);
        *point = point.moved(Point::new(offset.x, offset.y));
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
