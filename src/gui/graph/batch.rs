//! Thousands of nodes or edges as one mesh, for when a shape for each would take too long.

use eframe::egui::emath::{RectTransform, TSTransform};
use eframe::egui::{Color32, Mesh, Pos2, Rect, Vec2};

use super::figures::Picture;
use super::paint;
use crate::gui::style::colour;
use crate::view::SceneEdge;

/// More edges or segments than these would hide the nodes.
const MAX_EDGES: usize = 5_000;
const MAX_SEGMENTS: usize = 24_000;
/// In pixels.
const MAX_SHORTCUT: f32 = 10.0;
const MIN_NODE_SIZE: f32 = 1.0;
const MIN_MARKED_NODE_SIZE: f32 = 4.0;

/// Plain boxes, with those of the step on top and large enough to find.
pub fn nodes(picture: &Picture, to_screen: RectTransform) -> Mesh {
    let (mut mesh, palette, extents) = (Mesh::default(), picture.palette, &picture.extents);
    let (scale, origin) = (to_screen.scale(), to_screen * Pos2::ZERO);
    let mut add = |index: usize, min_size: f32, fill| {
        let rect = extents.nodes[index];
        let size = (rect.size() * scale).max(Vec2::splat(min_size));
        mesh.add_colored_rect(Rect::from_center_size(origin + rect.center().to_vec2() * scale, size), colour(fill));
    };
    extents.nodes_in(*to_screen.from()).for_each(|index| add(index, MIN_NODE_SIZE, palette.border));
    for &index in &extents.marked {
        let change = picture.scene.nodes[index].marks.change;
        add(index, MIN_MARKED_NODE_SIZE, change.map_or(palette.popped, |change| palette.change(change)));
    }
    mesh
}

/// Solid lines with no arrowheads. Returns also whether they are all there, and not just the marked ones.
pub fn edges(picture: &Picture, to_screen: TSTransform, area: Rect) -> (Mesh, bool) {
    let near = picture.extents.edges_near(to_screen.inverse() * area).map(|index| &picture.scene.edges[index]);
    let mut near: Vec<&SceneEdge> = near.collect();
    let draw = |edges: &[&SceneEdge]| {
        let mut lines = Vec::new();
        for edge in edges {
            let stroke = edge.stroke(picture.palette);
            let ink = colour(stroke.colour).gamma_multiply((stroke.width * to_screen.scaling).clamp(0.35, 1.0));
            add_segments(edge, to_screen, |ends| {
                if area.intersects(Rect::from_two_pos(ends[0], ends[1])) {
                    lines.push((ends, ink));
                }
            });
            if lines.len() > MAX_SEGMENTS {
                return None;
            }
        }
        Some(mesh_of(&lines))
    };
    let is_too_dense = near.len() > MAX_EDGES && paint::is_coarse(to_screen.scaling);
    if !is_too_dense && let Some(mesh) = draw(&near) {
        return (mesh, true);
    }
    near.retain(|edge| edge.change.is_some() || edge.on_cycle || edge.violated);
    (draw(&near).unwrap_or_default(), false)
}

/// Leaves out the points of a curve that are too close to tell apart.
fn add_segments(edge: &SceneEdge, to_screen: TSTransform, mut add: impl FnMut([Pos2; 2])) {
    let mut points = edge.route.iter().map(|&at| to_screen * paint::point(at)).peekable();
    let Some(mut from) = points.next() else { return };
    while let Some(to) = points.next() {
        if points.peek().is_none_or(|&next| from.distance_sq(next) > MAX_SHORTCUT * MAX_SHORTCUT) {
            add([from, to]);
            from = to;
        }
    }
}

/// Each line fades out over a pixel to either side, which smooths it.
fn mesh_of(lines: &[([Pos2; 2], Color32)]) -> Mesh {
    let mut mesh = Mesh::default();
    mesh.reserve_vertices(6 * lines.len());
    mesh.reserve_triangles(4 * lines.len());
    for &([from, to], ink) in lines {
        let (side, first) = ((to - from).normalized().rot90(), mesh.vertices.len() as u32);
        for end in [from, to] {
            mesh.colored_vertex(end - side, Color32::TRANSPARENT);
            mesh.colored_vertex(end, ink);
            mesh.colored_vertex(end + side, Color32::TRANSPARENT);
        }
        mesh.indices.extend([0, 1, 3, 1, 3, 4, 1, 2, 4, 2, 4, 5].map(|corner| first + corner));
    }
    mesh
}
