//! Judges a picture by its geometry alone. The layout benchmark shares this.

use std::collections::HashMap;

use dagscope::internal::{Point, Rect, Scene, SceneNode, TextRun};

/// Touching is not overlapping.
const TOLERANCE: f32 = 0.5;
const CELL: f32 = 128.0;

/// The first box on a box, edge through a box, or text that leaves its box or runs into other text.
pub fn fault(scene: &Scene) -> Option<String> {
    let mut boxes = HashMap::<(i32, i32), Vec<&SceneNode>>::new();
    for node in &scene.nodes {
        for cell in cells(node.rect) {
            let neighbours = boxes.entry(cell).or_default();
            if let Some(other) = neighbours.iter().find(|other| overlap(other.rect, node.rect)) {
                return Some(format!("{} and {} overlap", node.id, other.id));
            }
            neighbours.push(node);
        }
        let runs: Vec<&TextRun> = node.texts.iter().chain(node.leaves.iter().map(|leaf| &leaf.text)).collect();
        let inks: Vec<Rect> = runs.iter().map(|run| ink(run)).collect();
        for (index, &rect) in inks.iter().enumerate() {
            let is_inside = [rect.min, rect.max].iter().all(|&corner| holds(node.rect, corner));
            if !is_inside || inks[..index].iter().any(|&other| overlap(other, rect)) {
                return Some(format!("{:?} in {} is clipped or covered", runs[index].text, node.id));
            }
        }
    }
    for edge in &scene.edges {
        for piece in edge.route.windows(2) {
            let around = Rect::around(piece.iter().copied())?;
            let mut near = cells(around).filter_map(|cell| boxes.get(&cell)).flatten();
            if let Some(node) = near.find(|node| overlap(around, node.rect) && splits(piece[0], piece[1], node.rect)) {
                return Some(format!("the edge from {} to {} passes through {}", edge.from, edge.user, node.id));
            }
        }
    }
    None
}

/// Hack is 0.602 of its size wide.
fn ink(run: &TextRun) -> Rect {
    let size = run.role.font_size();
    Rect::new(run.at.x, run.at.y - size / 2.0, run.text.chars().count() as f32 * size * 0.602, size)
}

fn cells(rect: Rect) -> impl Iterator<Item = (i32, i32)> {
    let span = |from: f32, to: f32| (from / CELL).floor() as i32..=(to / CELL).floor() as i32;
    span(rect.min.x, rect.max.x).flat_map(move |x| span(rect.min.y, rect.max.y).map(move |y| (x, y)))
}

fn holds(rect: Rect, point: Point) -> bool {
    (rect.min.x..=rect.max.x).contains(&point.x) && (rect.min.y..=rect.max.y).contains(&point.y)
}

fn overlap(one: Rect, other: Rect) -> bool {
    let other = other.expanded(-TOLERANCE);
    one.min.x < other.max.x && other.min.x < one.max.x && one.min.y < other.max.y && other.min.y < one.max.y
}

/// Whether the rectangle has corners on both sides of the line through two points.
fn splits(from: Point, to: Point, rect: Rect) -> bool {
    let Rect { min, max } = rect.expanded(-TOLERANCE);
    let corners = [(min.x, min.y), (min.x, max.y), (max.x, min.y), (max.x, max.y)];
    let sides = corners.map(|(x, y)| (to.x - from.x) * (y - from.y) > (to.y - from.y) * (x - from.x));
    sides.contains(&true) && sides.contains(&false)
}
