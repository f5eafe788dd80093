//! From a view to its scene.

use std::sync::Arc;

use anyhow::Result;

use super::face::Face;
use super::frame::Frame;
use super::{Point, Rect, Scene, SceneEdge, View};
use crate::trace::Trace;

/// Makes scenes, and keeps their layouts. A scene depends on the trace and the view alone, never on what was asked
/// before, and the trace may grow between calls.
#[derive(Default)]
pub struct Scenes {}

impl Scenes {
    pub fn scene(&mut self, trace: &Trace, view: &View) -> Result<Arc<Scene>> {
        let subject = view.subject(trace)?;
        let frame = Frame::of(&subject, view);
        let (mut scene, mut wires) = (Scene::default(), Vec::new());
        for (index, node) in frame.boxed_nodes(&subject).into_iter().enumerate() {
            let mut face = Face::of(&frame, node);
            face.move_by(Point::new((index % 3) as f32 * 200.0, index as f32 * 70.0));
            face.node.marks.change = frame.change(node.id);
            face.node.marks.popped = trace.step(view.step).node == Some(node.id);
            wires
                .extend(face.wires.iter().map(|&(operand, x)| (node.id, operand, Point::new(x, face.node.rect.min.y))));
            scene.nodes.push(face.node);
        }
        for (user, operand, end) in wires {
            let Some(start) = scene.node(operand.value.node).map(|node| node.rect.centre()) else { continue };
            let (from, kind, change, route) =
                (operand.value, frame.edge_kind(operand), operand.change, vec![start, end]);
            scene.edges.push(SceneEdge {
                from,
                user,
                operand: operand.index,
                kind,
                change,
                on_cycle: false,
                cut: false,
                route,
            });
        }
        scene.bounds =
            Rect::around(scene.nodes.iter().flat_map(|node| [node.rect.min, node.rect.max])).unwrap_or_default();
        scene.stage = scene.bounds;
        Ok(Arc::new(scene))
    }
}
