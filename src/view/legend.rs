//! The legend: each mark's name, with a sample of it.

use super::shapes::{box_shapes, edge_stroke, part_stroke, shade, violated};
use super::{Marks, Palette, Scene, Shape};
use crate::graph::{Change, EdgeKind, NodeClass};
use crate::layout::{Point, Rect};

pub const LEGEND_FONT_SIZE: f32 = 10.0;
pub const SAMPLE_WIDTH: f32 = 24.0;

pub enum Sample {
    Node(NodeClass, Marks),
    Edge(EdgeKind),
    ViolatedEdge,
    PartLink,
    Block,
    Text(&'static str),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LegendFor {
    Everything,
    /// Only the marks that a graph of IR can have.
    Ir,
    /// Leaves out the HVX selector's marks.
    Combiner,
    /// The marks of parts, in place of the worklist's.
    Legalizer,
    /// Leaves out the worklist's mark.
    HvxSelector {
        violations: bool,
    },
}

/// The marks' names, each with a sample that runs right from the origin.
pub fn legend(palette: &Palette, purpose: LegendFor) -> Vec<(&'static str, Vec<Shape>)> {
    let entries = legend_entries(&Scene::default()).into_iter().filter(|(_, sample, _)| match sample {
        Sample::Edge(EdgeKind::Back) | Sample::Block => purpose == LegendFor::Ir,
        Sample::Node(_, marks) if purpose == LegendFor::Ir => marks.change.is_some() || marks.popped,
        _ if purpose == LegendFor::Ir => matches!(sample, Sample::Edge(EdgeKind::Value)),
        Sample::Node(_, Marks { legalized: true, .. }) | Sample::PartLink => {
            matches!(purpose, LegendFor::Everything | LegendFor::Legalizer)
        }
        Sample::Node(_, Marks { queued: true, .. }) => matches!(purpose, LegendFor::Everything | LegendFor::Combiner),
        Sample::Node(_, Marks { dominated: true, .. }) => {
            !matches!(purpose, LegendFor::Combiner | LegendFor::Legalizer)
        }
        Sample::Node(_, Marks { early: true, .. }) | Sample::ViolatedEdge => {
            matches!(purpose, LegendFor::Everything | LegendFor::HvxSelector { violations: true })
        }
        _ => true,
    });
    entries.map(|(_, sample, name)| (name, sample.shapes(Point::default(), palette))).collect()
}

/// The marks, the commonest first, each with whether the scene has it.
pub fn legend_entries(scene: &Scene) -> Vec<(bool, Sample, &'static str)> {
    let leaves = || scene.nodes.iter().flat_map(|node| &node.leaves);
    let boxes = || scene.nodes.iter().map(|node| node.marks);
    let all = || boxes().chain(leaves().map(|leaf| leaf.marks));
    let node = |marks| Sample::Node(NodeClass::Generic, marks);
    let plain = Marks::default();
    let change = |change, name| {
        (all().any(|marks| marks.change == Some(change)), node(Marks { change: Some(change), ..plain }), name)
    };
    let edge = |kind, name| (scene.edges.iter().any(|edge| edge.kind == kind), Sample::Edge(kind), name);
    let has_instructions = scene.nodes.iter().any(|node| node.node.class == NodeClass::Machine);
    vec![
        change(Change::Added, "added"),
        change(Change::Removed, "removed"),
        change(Change::Changed, "changed"),
        (all().any(|marks| marks.popped), node(Marks { popped: true, ..plain }), "this step's node"),
        (boxes().any(|marks| marks.queued), node(Marks { queued: true, ..plain }), "on the worklist"),
        (all().any(|marks| marks.dominated), node(Marks { dominated: true, ..plain }), "dominated"),
        (scene.edges.iter().any(|edge| edge.violated), Sample::ViolatedEdge, "violated edge"),
        (all().any(|marks| marks.early), node(Marks { early: true, ..plain }), "before its user"),
        (boxes().any(|marks| marks.legalized), node(Marks { legalized: true, ..plain }), "legalized"),
        (!scene.parts.is_empty(), Sample::PartLink, "to a part"),
        edge(EdgeKind::Value, "value"),
        edge(EdgeKind::Back, "back edge"),
        (!scene.groups.is_empty(), Sample::Block, "one block"),
        edge(EdgeKind::Chain, "chain"),
        edge(EdgeKind::Glue, "glue"),
        (boxes().any(|marks| marks.on_cycle), node(Marks { on_cycle: true, ..plain }), "on a cycle"),
        (boxes().any(|marks| marks.root), node(Marks { root: true, ..plain }), "root"),
        (has_instructions, Sample::Node(NodeClass::Machine, plain), "instruction"),
        (leaves().any(|leaf| leaf.text.text.starts_with('#')), Sample::Text("#1"), "TargetConstant etc."),
    ]
}

impl Sample {
    pub fn shapes(&self, at: Point, palette: &Palette) -> Vec<Shape> {
        let line = |stroke| vec![Shape::Line { points: vec![at, at.moved(Point::new(SAMPLE_WIDTH, 0.0))], stroke }];
        match *self {
            Sample::Node(class, marks) => {
                let rect = Rect::new(at.x, at.y - 6.0, SAMPLE_WIDTH, 12.0);
                let backdrop = marks.dominated.then(|| shade(rect, 5.0, 4.0, palette));
                backdrop.into_iter().chain(box_shapes(rect, class, marks, palette)).collect()
            }
            Sample::Block => {
                let rect = Rect::new(at.x, at.y - 8.0, SAMPLE_WIDTH, 16.0);
                vec![Shape::Rect { rect, radius: 5.0, fill: Some(palette.block(1)), stroke: None }]
            }
            Sample::Edge(kind) => line(edge_stroke(kind, None, false, palette)),
            Sample::ViolatedEdge => line(violated(edge_stroke(EdgeKind::Value, None, false, palette), palette)),
            Sample::PartLink => line(part_stroke(true, palette)),
            Sample::Text(text) => {
                let at = at.moved(Point::new(SAMPLE_WIDTH / 2.0, 0.0));
                vec![Shape::Text { at, text: text.into(), size: LEGEND_FONT_SIZE, colour: palette.text }]
            }
        }
    }
}
