//! Moves the selection along the edges that are drawn: up to operands, down to users, and across to siblings.

use rustc_hash::FxHashSet;

use crate::graph::NodeId;
use crate::layout::Rect;
use crate::session::ScreenDirection;
use crate::view::Scene;

/// Remembers the last edge that it followed, which says whose siblings are meant and where the way back leads.
#[derive(Default)]
pub struct Walker {
    last: Option<Move>,
}

#[derive(Clone, Copy)]
struct Move {
    from: NodeId,
    /// Up or down.
    direction: ScreenDirection,
    to: NodeId,
}

impl Walker {
    /// The next node, and where it is drawn.
    pub fn walk(&mut self, scene: &Scene, at: NodeId, direction: ScreenDirection) -> Option<(NodeId, Rect)> {
        let last = self.last.filter(|last| last.to == at && neighbours(scene, last.from, last.direction).contains(&at));
        let next = match direction {
            ScreenDirection::Up | ScreenDirection::Down => {
                let choices = neighbours(scene, at, direction);
                let back = last.map(|last| last.from).filter(|from| choices.contains(from));
                Move { from: at, direction, to: back.or(choices.first().copied())? }
            }
            ScreenDirection::Left | ScreenDirection::Right => {
                let first_user =
                    || Some(Move { from: *users(scene, at).first()?, direction: ScreenDirection::Up, to: at });
                let last = last.or_else(first_user)?;
                let siblings = neighbours(scene, last.from, last.direction);
                let place = siblings.iter().position(|&id| id == at)?;
                let offset = if direction == ScreenDirection::Right { 1 } else { siblings.len() - 1 };
                Move { to: siblings[(place + offset) % siblings.len()], ..last }
            }
        };
        self.last = Some(next);
        // A leaf is drawn in each of its users, and the one that was left is the nearest.
        let inside = scene.node(next.from).and_then(|user| user.leaves.iter().find(|leaf| leaf.id == next.to));
        Some((next.to, inside.map(|leaf| leaf.rect).or_else(|| scene.rect_of(next.to))?))
    }
}

fn neighbours(scene: &Scene, id: NodeId, direction: ScreenDirection) -> Vec<NodeId> {
    if direction == ScreenDirection::Up { operands(scene, id) } else { users(scene, id) }
}

/// In order, each once.
fn operands(scene: &Scene, id: NodeId) -> Vec<NodeId> {
    let Some(user) = scene.node(id) else { return Vec::new() };
    let is_drawn = |id: NodeId| scene.node(id).is_some() || user.leaves.iter().any(|leaf| leaf.id == id);
    let mut seen = FxHashSet::default();
    user.node.operands.iter().map(|value| value.node).filter(|&id| seen.insert(id) && is_drawn(id)).collect()
}

/// From left to right.
fn users(scene: &Scene, id: NodeId) -> Vec<NodeId> {
    let mut users: Vec<_> =
        scene.nodes.iter().filter(|user| user.node.operands.iter().any(|value| value.node == id)).collect();
    users.sort_by(|left, right| left.rect.centre().x.total_cmp(&right.rect.centre().x));
    users.iter().map(|user| user.id).collect()
}
