//! Coordinates. Every vertex is drawn towards its neighbours, and kept clear of those that it shares a moment with.

use std::collections::BTreeMap;

use super::grid::{Grid, Side};

const BOX_GAP: f32 = 22.0;
const LANE_TO_BOX_GAP: f32 = 14.0;
const LANE_GAP: f32 = 8.0;
const LAYER_GAP: f32 = 26.0;
/// Edges that run far sideways get this much more height for each unit of width, up to a limit.
const SLOPE: f32 = 0.08;
const MAX_LAYER_GAP: f32 = 110.0;
const LAYER_SWEEPS: usize = 6;
const RELAXATIONS: usize = 24;
const SETTLINGS: usize = 6;

pub fn assign_x(grid: &mut Grid) {
    let clearances: Vec<Vec<Clearance>> = grid.rows.iter().map(|row| clearances(grid, row)).collect();
    let mut x = vec![0.0; grid.vertices.len()];
    let mut scratch = x.clone();
    for (row, clearances) in grid.rows.iter().zip(&clearances) {
        separate(&mut x, &mut scratch, row, clearances);
    }
    // Sweeps carry a position through the whole depth at once, which relaxation would take very long to do.
    for side in [Side::Above, Side::Below].into_iter().cycle().take(LAYER_SWEEPS) {
        for layer in grid.sweep(side) {
            for &vertex in &grid.rows[layer] {
                let wishes = |side| grid.neighbours(vertex, side).map(|(end, own, _)| x[end.vertex] + end.offset - own);
                x[vertex] = mean(wishes(side)).or_else(|| mean(wishes(Side::Below))).unwrap_or(x[vertex]);
            }
            separate(&mut x, &mut scratch, &grid.rows[layer], &clearances[layer]);
        }
    }

    let columns = Columns::new(grid, clearances.concat());
    let column_x = columns.solve(&x);
    for (vertex, &column) in grid.vertices.iter_mut().zip(&columns.of) {
        vertex.x = column_x[column];
    }
}

/// The top and bottom of each layer.
pub fn bands(grid: &Grid) -> Vec<(f32, f32)> {
    let mut next_top = 0.0;
    let band = |row: &Vec<usize>| {
        let height = row.iter().map(|&vertex| grid.vertices[vertex].height).fold(0.0, f32::max);
        let run = |&vertex: &usize| {
            let ends = grid.neighbours(vertex, Side::Below);
            ends.map(move |(end, own, _)| grid.vertices[end.vertex].x + end.offset - grid.vertices[vertex].x - own)
        };
        let widest = row.iter().flat_map(run).map(f32::abs).fold(0.0, f32::max);
        let top = next_top;
        next_top += height + (LAYER_GAP + widest * SLOPE).min(MAX_LAYER_GAP).round();
        (top, top + height)
    };
    grid.rows.iter().map(band).collect()
}

/// `right` must be at least `distance` to the right of `left`.
#[derive(Clone, Copy)]
struct Clearance {
    left: usize,
    right: usize,
    distance: f32,
}

/// One for each pair that are next to each other at some moment, ordered by the right one.
fn clearances(grid: &Grid, row: &[usize]) -> Vec<Clearance> {
    // From each key's step until the next key's, the rightmost vertex so far.
    let mut rightmost: BTreeMap<usize, Option<usize>> = BTreeMap::from([(0, None)]);
    let mut found = Vec::new();
    for &right in row {
        let vertex = grid.vertices[right];
        let (first, end) = (vertex.life.first, vertex.life.last + 1);
        let at = |step| rightmost.range(..=step).next_back().and_then(|(_, vertex)| *vertex);
        let (at_first, at_end) = (at(first), at(end));
        let covered = rightmost.extract_if(first + 1..end, |_, _| true).filter_map(|(_, vertex)| vertex);
        for left in covered.chain(at_first) {
            let other = grid.vertices[left];
            let gap = match (other.is_lane(), vertex.is_lane()) {
                (true, true) => LANE_GAP,
                (false, false) => BOX_GAP,
                _ => LANE_TO_BOX_GAP,
            };
            found.push(Clearance { left, right, distance: (other.width + vertex.width) / 2.0 + gap });
        }
        rightmost.extend([(first, Some(right)), (end, at_end)]);
    }
    found
}

/// Meets the clearances, which must be in left-to-right order. Pushing everything right meets them, and so does
/// pushing everything left; so does the mean of the two, which favours no side.
fn separate(x: &mut [f32], pushed_left: &mut [f32], members: &[usize], clearances: &[Clearance]) {
    members.iter().for_each(|&member| pushed_left[member] = x[member]);
    for &Clearance { left, right, distance } in clearances {
        x[right] = x[right].max(x[left] + distance);
    }
    for &Clearance { left, right, distance } in clearances.iter().rev() {
        pushed_left[left] = pushed_left[left].min(pushed_left[right] - distance);
    }
    members.iter().for_each(|&member| x[member] = (x[member] + pushed_left[member]) / 2.0);
}

fn mean(values: impl Iterator<Item = f32>) -> Option<f32> {
    let (count, sum) = values.fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum + value));
    (count > 0.0).then(|| sum / count)
}

/// Boxes, and runs of lanes that move as one so that long edges are straight.
struct Columns {
    /// Each vertex's column. Columns are numbered from the top.
    of: Vec<usize>,
    /// For each column, the columns that it has a segment to, and the distance at which that is vertical.
    pulls: Vec<Vec<(usize, f32)>>,
    /// In left-to-right order.
    clearances: Vec<Clearance>,
}

impl Columns {
    fn new(grid: &Grid, mut clearances: Vec<Clearance>) -> Columns {
        let (mut of, mut rank, mut count) = (vec![0; grid.vertices.len()], vec![0; grid.vertices.len()], 0);
        for row in &grid.rows {
            // Two columns that crossed would each have to be left of the other.
            let mut first_free_rank = 0;
            for (index, &vertex) in row.iter().enumerate() {
                rank[vertex] = index;
                let mut above = grid.neighbours(vertex, Side::Above).map(|(end, ..)| end.vertex);
                let continues = |&upper: &usize| grid.vertices[upper].is_lane() && rank[upper] >= first_free_rank;
                match grid.vertices[vertex].is_lane().then(|| above.find(continues)).flatten() {
                    Some(upper) => (of[vertex], first_free_rank) = (of[upper], rank[upper] + 1),
                    None => (of[vertex], count) = (count, count + 1),
                }
            }
        }
        let mut pulls = vec![Vec::new(); count];
        for segment in &grid.segments {
            let (upper, lower) = (of[segment.upper.vertex], of[segment.lower.vertex]);
            if upper != lower {
                pulls[upper].push((lower, segment.lower.offset - segment.upper.offset));
                pulls[lower].push((upper, segment.upper.offset - segment.lower.offset));
            }
        }
        for clearance in &mut clearances {
            (clearance.left, clearance.right) = (of[clearance.left], of[clearance.right]);
        }
        Columns { of, pulls, clearances: left_to_right(count, &clearances) }
    }

    fn solve(&self, vertex_x: &[f32]) -> Vec<f32> {
        let count = self.pulls.len();
        let (mut x, mut sizes) = (vec![0.0; count], vec![0.0; count]);
        for (&column, &start) in self.of.iter().zip(vertex_x) {
            sizes[column] += 1.0;
            x[column] += (start - x[column]) / sizes[column];
        }
        let (all, mut scratch): (Vec<usize>, _) = ((0..count).collect(), x.clone());
        let in_turn = |pass: usize| (0..count).map(move |index| if pass % 2 == 1 { index } else { count - 1 - index });
        for pass in 0..RELAXATIONS {
            separate(&mut x, &mut scratch, &all, &self.clearances);
            for column in in_turn(pass) {
                let wishes = self.pulls[column].iter().map(|&(other, distance)| x[other] + distance);
                x[column] = (x[column] + mean(wishes).unwrap_or(0.0)) / 2.0;
            }
        }
        separate(&mut x, &mut scratch, &all, &self.clearances);

        // The median makes one edge exactly vertical where the mean leaves all of them slightly bent.
        let (mut lefts, mut rights) = (vec![Vec::new(); count], vec![Vec::new(); count]);
        for &Clearance { left, right, distance } in &self.clearances {
            lefts[right].push((left, distance));
            rights[left].push((right, distance));
        }
        let mut wishes = Vec::new();
        for column in (0..SETTLINGS).flat_map(in_turn) {
            wishes.clear();
            wishes.extend(self.pulls[column].iter().map(|&(other, distance)| x[other] + distance));
            wishes.sort_by(f32::total_cmp);
            let wish = match wishes.len() {
                0 => x[column],
                2 if x[column] - wishes[0] < wishes[1] - x[column] => wishes[0],
                2 => wishes[1],
                len => x[column].clamp(wishes[(len - 1) / 2], wishes[len / 2]),
            };
            let wish = lefts[column].iter().fold(wish, |wish, &(left, distance)| wish.max(x[left] + distance));
            x[column] = rights[column].iter().fold(wish, |wish, &(right, distance)| wish.min(x[right] - distance));
        }
        x
    }
}

/// The clearances in an order that has all those into a column before any out of it.
fn left_to_right(count: usize, clearances: &[Clearance]) -> Vec<Clearance> {
    let (mut outgoing, mut waiting) = (vec![Vec::new(); count], vec![0usize; count]);
    for &clearance in clearances {
        outgoing[clearance.left].push(clearance);
        waiting[clearance.right] += 1;
    }
    let mut ready: Vec<usize> = (0..count).filter(|&column| waiting[column] == 0).collect();
    let mut ordered = Vec::with_capacity(clearances.len());
    while let Some(column) = ready.pop() {
        for &clearance in &outgoing[column] {
            ordered.push(clearance);
            waiting[clearance.right] -= 1;
            if waiting[clearance.right] == 0 {
                ready.push(clearance.right);
            }
        }
    }
    ordered
}
