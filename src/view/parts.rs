//! The links from a value to the parts that stand for it, which no edge of the graph shows.

use super::scene::PartLink;
use super::{Scene, Subgraph, TextRole, View};
use crate::graph::Value;
use crate::layout::{Point, Rect};
use crate::trace::Trace;

const CURVE_POINTS: usize = 24;
/// How far a link dips below the boxes that it joins, and so where its label is.
const DIP: f32 = 26.0;
/// The parts of a node with many operands would hide the picture.
const MAX_OPERANDS: usize = 4;

pub struct Link {
    pub whole: Value,
    pub part: Value,
    /// `lo of t5`, `for t5`.
    pub label: String,
    /// The step made it. The others are those of its node's operands, which it works from.
    pub is_new: bool,
}

pub fn links(trace: &Trace, view: &View, subgraph: &Subgraph<'_>) -> Vec<Link> {
    let (step, mut links) = (trace.step(view.step), Vec::<Link>::new());
    let Some((legalization, node)) = step.legalization().zip(trace.subject(view.step)) else { return links };
    let own = legalization.parts.iter().filter(|parts| step.effects().replaced.iter().all(|pair| pair.0 != parts.of));
    let of_operands = node.operands.iter().filter_map(|operand| subgraph.after.parts.get(operand)).take(MAX_OPERANDS);
    for (parts, is_new) in own.map(|parts| (parts, true)).chain(of_operands.map(|parts| (parts, false))) {
        for (half, part) in parts.named() {
            let label = half.map_or_else(|| format!("for {}", parts.of), |half| format!("{half} of {}", parts.of));
            match links.iter_mut().find(|link| (link.whole, link.part) == (parts.of, part)) {
                Some(same) if same.label != label => same.label = format!("lo and hi of {}", parts.of),
                Some(_) => {}
                None => links.push(Link { whole: parts.of, part, label, is_new }),
            }
        }
    }
    links
}

/// Each ends under the part's box.
pub(super) fn add(scene: &mut Scene, links: Vec<Link>) {
    for Link { whole, part, label, is_new } in links {
        let Some((from, to)) = scene.rect_of(whole.node).zip(scene.rect_of(part.node)) else { continue };
        // Off the middle, where the edges leave.
        let foot = |rect: Rect, other: Rect| {
            let side = if other.centre().x < rect.centre().x { -0.3 } else { 0.3 };
            Point::new(rect.centre().x + side * rect.width(), rect.max.y)
        };
        let (mut start, end, mut depth) = (foot(from, to), foot(to, from), DIP);
        if end.y + DIP < from.min.y {
            (start.y, depth) = (from.min.y, 0.0);
        }
        let point = |index: usize| {
            let t = index as f32 / CURVE_POINTS as f32;
            let eased = t * t * (3.0 - 2.0 * t);
            let dip = 4.0 * depth * t * (1.0 - t);
            Point::new(start.x + (end.x - start.x) * eased, start.y + (end.y - start.y) * eased + dip)
        };
        let width = TextRole::Detail.width_of(&label) + 6.0;
        let mut tag = Rect::new(end.x - width / 2.0, end.y + 9.0, width, 12.0);
        while scene.parts.iter().any(|other| other.tag.intersects(tag)) {
            tag = tag.moved(Point::new(0.0, 13.0));
        }
        let route: Vec<Point> = (0..=CURVE_POINTS).map(point).collect();
        let corners = [scene.bounds.min, scene.bounds.max, tag.min, tag.max];
        scene.bounds = Rect::around(corners.into_iter().chain(route.iter().copied())).unwrap_or_default();
        scene.parts.push(PartLink { route, tag, label, is_new });
    }
    scene.stage =
        Rect::around([scene.stage.min, scene.stage.max, scene.bounds.min, scene.bounds.max]).unwrap_or_default();
}
