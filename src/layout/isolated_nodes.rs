//! Items with no links, such as dead constants. They fill the room right of the narrowest layers, once all else
//! is placed, so they neither stretch a layer nor push anything aside.

use super::grid::Grid;

const GAP: f32 = 12.0;
const CLEARANCE: f32 = 30.0;
/// Only this many of the lowest layers are used, which keeps the items together, near the root.
const SHELVES: usize = 16;

pub fn stack(grid: &mut Grid) {
    let mut loose = std::mem::take(&mut grid.loose);
    // What leaves last goes in first, so that room comes free at the outer end.
    loose.sort_by_key(|&vertex| (grid.vertices[vertex].live.first, usize::MAX - grid.vertices[vertex].live.last));
    let wanted = loose.len().isqrt().min(SHELVES);
    grid.rows.resize(grid.rows.len().max(wanted), Vec::new());
    let first_layer = grid.rows.len().saturating_sub(SHELVES);
    let right_end = |row: &Vec<usize>| {
        row.iter().map(|&vertex| grid.vertices[vertex].x + grid.vertices[vertex].width / 2.0).reduce(f32::max)
    };
    let ends: Vec<Option<f32>> = grid.rows[first_layer..].iter().map(right_end).collect();
    let leftmost = ends.iter().flatten().copied().reduce(f32::min).unwrap_or(0.0);
    // For each layer, where the room begins, and until which step.
    let shelf = |end: &Option<f32>| vec![(end.unwrap_or(leftmost) + CLEARANCE, usize::MAX)];
    let mut shelves: Vec<Vec<(f32, usize)>> = ends.iter().map(shelf).collect();
    for index in loose {
        let vertex = &mut grid.vertices[index];
        for shelf in &mut shelves {
            while shelf.pop_if(|taken| taken.1 < vertex.live.first).is_some() {}
        }
        let rooms = shelves.iter().map(|shelf| shelf[shelf.len() - 1].0).enumerate().rev();
        let Some((shelf, left)) = rooms.min_by(|one, other| one.1.total_cmp(&other.1)) else { return };
        (vertex.layer, vertex.x) = (first_layer + shelf, left + vertex.width / 2.0);
        shelves[shelf].push((left + vertex.width + GAP, vertex.live.last));
        grid.rows[vertex.layer].push(index);
    }
}
