//! The order within each layer: barycentre sweeps and swaps of neighbours, in a fixed number of passes.

use super::grid::{End, Grid, Side};

const SWEEPS: usize = 12;
/// Graphs with more segments than this get a third of the sweeps.
const LARGE: usize = 20_000;
const SWAP_PASSES: usize = 4;
/// Two vertices with more pairs of segments than this are not compared.
const SWAP_PAIRS: usize = 256;

pub fn untangle(grid: &mut Grid) {
    let mut ranks = Ranks(vec![0.0; grid.vertices.len()]);
    grid.rows.iter().for_each(|row| ranks.number(row));
    let mut best = (crossings(grid, &ranks), grid.rows.clone());
    let sweeps = if grid.segments.len() > LARGE { SWEEPS / 3 } else { SWEEPS };
    for side in [Side::Below, Side::Above].into_iter().cycle().take(sweeps) {
        if best.0 == 0 {
            break;
        }
        for layer in grid.sweep(side) {
            sort_by_barycentre(grid, &mut ranks, layer, side);
        }
        for pass in 0..SWAP_PASSES {
            // Swaps that gain nothing let a vertex travel to where one does.
            let take_ties = side == Side::Above && pass % 2 == 0;
            let swaps: usize = (0..grid.rows.len()).map(|layer| swap(grid, &mut ranks, layer, take_ties)).sum();
            if swaps == 0 {
                break;
            }
        }
        let count = crossings(grid, &ranks);
        if count < best.0 {
            best = (count, grid.rows.clone());
        }
    }
    grid.rows = best.1;
}

/// Each vertex's index in its row.
struct Ranks(Vec<f32>);

impl Ranks {
    fn number(&mut self, row: &[usize]) {
        for (rank, &vertex) in row.iter().enumerate() {
            self.0[vertex] = rank as f32;
        }
    }

    /// Ports lie in order, within half a rank of their vertex.
    fn of(&self, grid: &Grid, end: End) -> f32 {
        self.0[end.vertex] + end.offset / (grid.vertices[end.vertex].width + 1.0)
    }
}

/// A vertex with no neighbour on that side keeps its index.
fn sort_by_barycentre(grid: &mut Grid, ranks: &mut Ranks, layer: usize, side: Side) {
    let (mut indices, mut movers) = (Vec::new(), Vec::new());
    for (index, &vertex) in grid.rows[layer].iter().enumerate() {
        let places = grid.neighbours(vertex, side).map(|(end, ..)| ranks.of(grid, end));
        let (count, sum) = places.fold((0.0, 0.0), |(count, sum), place| (count + 1.0, sum + place));
        if count > 0.0 {
            indices.push(index);
            movers.push((sum / count, vertex));
        }
    }
    movers.sort_by(|left: &(f32, usize), right| left.0.total_cmp(&right.0));
    for (index, (_, vertex)) in indices.into_iter().zip(movers) {
        grid.rows[layer][index] = vertex;
    }
    ranks.number(&grid.rows[layer]);
}

/// Swaps each pair of neighbours that crosses less the other way round, and counts the swaps.
fn swap(grid: &mut Grid, ranks: &mut Ranks, layer: usize, take_ties: bool) -> usize {
    let mut swaps = 0;
    for index in 1..grid.rows[layer].len() {
        let (left, right) = (grid.rows[layer][index - 1], grid.rows[layer][index]);
        let degree = |vertex: usize| grid.above[vertex].len() + grid.below[vertex].len();
        if degree(left) * degree(right) > SWAP_PAIRS {
            continue;
        }
        let (mut now, mut swapped) = (0, 0);
        for side in [Side::Above, Side::Below] {
            for (left_end, ..) in grid.neighbours(left, side) {
                let left_place = ranks.of(grid, left_end);
                for (right_end, ..) in grid.neighbours(right, side) {
                    let right_place = ranks.of(grid, right_end);
                    now += usize::from(left_place > right_place);
                    swapped += usize::from(left_place < right_place);
                }
            }
        }
        if swapped < now || (take_ties && now > 0 && swapped == now) {
            grid.rows[layer].swap(index - 1, index);
            ranks.0.swap(left, right);
            swaps += 1;
        }
    }
    swaps
}

/// Counts as if all segments were alive at once.
fn crossings(grid: &Grid, ranks: &Ranks) -> usize {
    let mut total = 0;
    for row in &grid.rows {
        let segments = row.iter().flat_map(|&vertex| &grid.below[vertex]).map(|&index| grid.segments[index]);
        let mut pairs: Vec<(f32, f32)> =
            segments.map(|segment| (ranks.of(grid, segment.upper), ranks.of(grid, segment.lower))).collect();
        pairs.sort_by(|left, right| left.0.total_cmp(&right.0).then(left.1.total_cmp(&right.1)));
        let mut by_lower: Vec<usize> = (0..pairs.len()).collect();
        by_lower.sort_by(|&left, &right| pairs[left].1.total_cmp(&pairs[right].1));
        total += inversions(&by_lower);
    }
    total
}

/// The pairs that are out of order in a permutation, counted with a Fenwick tree.
fn inversions(permutation: &[usize]) -> usize {
    let (mut tree, mut total) = (vec![0; permutation.len() + 1], 0);
    for &value in permutation.iter().rev() {
        let mut index = value;
        while index > 0 {
            total += tree[index];
            index &= index - 1;
        }
        index = value + 1;
        while index < tree.len() {
            tree[index] += 1;
            index += index & index.wrapping_neg();
        }
    }
    total
}
