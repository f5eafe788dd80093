//! Coordinates. Every vertex is drawn towards its neighbours, and kept clear of those that it shares a moment with.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::grid::{Grid, Side};

const BOX_GAP: f32 = 22.0;
const LANE_TO_BOX_GAP: f32 = 14.0;
const LANE_GAP: f32 = 8.0;
const LAYER_GAP: f32 = 26.0;
/// Edges that run far sideways get this much more height for each unit of width, up to a limit.
const SLOPE: f32 = 0.08;
const MAX_LAYER_GAP: f32 = 110.0;
const LAYER_SWEEPS: usize = 6;
const RELAXATION_PASSES: usize = 24;
const SETTLING_PASSES: usize = 6;
/// Straight edges may make the picture this many times as wide as its widest layer, and [`SPARE_WIDTH`] more.
const MAX_WIDENING: f32 = 1.25;
const SPARE_WIDTH: f32 = 500.0;
/// Where they would make it wider, they may bend after this many layers.
const STRAIGHT_RUNS: [usize; 3] = [usize::MAX, 4, 1];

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

    let clearances = clearances.concat();
    let room = width_of(&packed_left(x.len(), &clearances)) * MAX_WIDENING + SPARE_WIDTH;
    let [longest, shorter @ ..] = STRAIGHT_RUNS;
    let mut columns = Columns::new(grid, &clearances, longest);
    for run in shorter {
        if width_of(&columns.lowest) > room {
            columns = Columns::new(grid, &clearances, run);
        }
    }
    let column_x = columns.solve(grid.rows.iter().flatten().map(|&vertex| (vertex, x[vertex])), room);
    for &vertex in grid.rows.iter().flatten() {
        grid.vertices[vertex].x = column_x[columns.of[vertex]];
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
    let between = |left: usize, right: usize| {
        let (other, vertex) = (&grid.vertices[left], &grid.vertices[right]);
        let gap = match (other.is_lane(), vertex.is_lane()) {
            (true, true) => LANE_GAP,
            (false, false) => BOX_GAP,
            _ => LANE_TO_BOX_GAP,
        };
        Clearance { left, right, distance: (other.width + vertex.width) / 2.0 + gap }
    };
    if row.windows(2).all(|pair| grid.vertices[pair[0]].live == grid.vertices[pair[1]].live) {
        return row.windows(2).map(|pair| between(pair[0], pair[1])).collect();
    }
    // From each key's step until the next key's, the rightmost vertex so far.
    let mut rightmost: BTreeMap<usize, Option<usize>> = BTreeMap::from([(0, None)]);
    let mut found = Vec::new();
    for &right in row {
        let vertex = grid.vertices[right];
        let (first, end) = (vertex.live.first, vertex.live.last + 1);
        let at = |step| rightmost.range(..=step).next_back().and_then(|(_, vertex)| *vertex);
        let (at_first, at_end) = (at(first), at(end));
        let covered = rightmost.extract_if(first + 1..end, |_, _| true).filter_map(|(_, vertex)| vertex);
        found.extend(covered.chain(at_first).map(|left| between(left, right)));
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

/// Each member as far left as it can be, from 0. The clearances must be in left-to-right order.
fn packed_left(count: usize, clearances: &[Clearance]) -> Vec<f32> {
    let mut x = vec![0.0_f32; count];
    clearances.iter().for_each(|it| x[it.right] = x[it.right].max(x[it.left] + it.distance));
    x
}

fn width_of(x: &[f32]) -> f32 {
    x.iter().copied().fold(0.0, f32::max)
}

fn mean(values: impl Iterator<Item = f32>) -> Option<f32> {
    let (count, sum) = values.fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum + value));
    (count > 0.0).then(|| sum / count)
}

/// Other columns, each with a distance.
type Ties = SmallVec<[(usize, f32); 3]>;

/// Boxes, and runs of lanes that move as one so that long edges are straight.
struct Columns {
    /// Each vertex's column. Columns are numbered from the top.
    of: Vec<usize>,
    /// For each column, the columns that it has a segment to, and the distance at which that is vertical.
    pulls: Vec<Ties>,
    /// In left-to-right order.
    clearances: Vec<Clearance>,
    /// How far left each column can be, from 0.
    lowest: Vec<f32>,
}

impl Columns {
    fn new(grid: &Grid, clearances: &[Clearance], longest_run: usize) -> Columns {
        let (mut of, mut rank, mut count) = (vec![0; grid.vertices.len()], vec![0; grid.vertices.len()], 0);
        for (layer, row) in grid.rows.iter().enumerate() {
            let may_continue = (layer + 1) % longest_run != 0;
            // Two columns that crossed would each have to be left of the other.
            let mut first_free_rank = 0;
            for (index, &vertex) in row.iter().enumerate() {
                rank[vertex] = index;
                let mut above = grid.neighbours(vertex, Side::Above).map(|(end, ..)| end.vertex);
                let continues = |&upper: &usize| grid.vertices[upper].is_lane() && rank[upper] >= first_free_rank;
                match (may_continue && grid.vertices[vertex].is_lane()).then(|| above.find(continues)).flatten() {
                    Some(upper) => (of[vertex], first_free_rank) = (of[upper], rank[upper] + 1),
                    None => (of[vertex], count) = (count, count + 1),
                }
            }
        }
        let mut pulls = vec![Ties::new(); count];
        for segment in &grid.segments {
            let (upper, lower) = (of[segment.upper.vertex], of[segment.lower.vertex]);
            if upper != lower {
                pulls[upper].push((lower, segment.lower.offset - segment.upper.offset));
                pulls[lower].push((upper, segment.upper.offset - segment.lower.offset));
            }
        }
        let between_columns = clearances.iter().map(|it| Clearance { left: of[it.left], right: of[it.right], ..*it });
        let clearances = left_to_right(count, between_columns);
        Columns { of, pulls, lowest: packed_left(count, &clearances), clearances }
    }

    fn solve(&self, starts: impl Iterator<Item = (usize, f32)>, room: f32) -> Vec<f32> {
        let count = self.pulls.len();
        let (mut x, mut sizes) = (vec![0.0; count], vec![0.0; count]);
        for (vertex, start) in starts {
            let column = self.of[vertex];
            sizes[column] += 1.0;
            x[column] += (start - x[column]) / sizes[column];
        }
        let mut highest = vec![room; count];
        for &Clearance { left, right, distance } in self.clearances.iter().rev() {
            highest[left] = highest[left].min(highest[right] - distance);
        }
        // Both limits meet the clearances, so what met them still does between the limits.
        let confine = |x: &mut [f32]| {
            x.iter_mut().zip(self.lowest.iter().zip(&highest)).for_each(|(x, (&low, &high))| *x = x.min(high).max(low));
        };
        let left = x.iter().copied().fold(f32::INFINITY, f32::min);
        let width = x.iter().map(|x| x - left).fold(1.0, f32::max);
        let scale = (room / width).min(1.0);
        x.iter_mut().for_each(|x| *x = (*x - left - width / 2.0) * scale + room / 2.0);

        let (all, mut scratch): (Vec<usize>, _) = ((0..count).collect(), x.clone());
        let in_turn = |pass: usize| (0..count).map(move |index| if pass % 2 == 1 { index } else { count - 1 - index });
        for pass in 0..RELAXATION_PASSES {
            separate(&mut x, &mut scratch, &all, &self.clearances);
            confine(&mut x);
            for column in in_turn(pass) {
                let wishes = self.pulls[column].iter().map(|&(other, distance)| x[other] + distance);
                x[column] = (x[column] + mean(wishes).unwrap_or(x[column])) / 2.0;
            }
        }
        separate(&mut x, &mut scratch, &all, &self.clearances);
        confine(&mut x);

        // The median makes one edge exactly vertical where the mean leaves all of them slightly bent.
        let (mut lefts, mut rights) = (vec![Ties::new(); count], vec![Ties::new(); count]);
        for &Clearance { left, right, distance } in &self.clearances {
            lefts[right].push((left, distance));
            rights[left].push((right, distance));
        }
        let mut wishes = Vec::new();
        for column in (0..SETTLING_PASSES).flat_map(in_turn) {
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
fn left_to_right(count: usize, clearances: impl Iterator<Item = Clearance>) -> Vec<Clearance> {
    let (mut outgoing, mut waiting) = (vec![Ties::new(); count], vec![0usize; count]);
    for Clearance { left, right, distance } in clearances {
        // Two columns that run side by side meet in layer after layer.
        if outgoing[left].last() != Some(&(right, distance)) {
            outgoing[left].push((right, distance));
            waiting[right] += 1;
        }
    }
    let mut ready: Vec<usize> = (0..count).filter(|&column| waiting[column] == 0).collect();
    let mut ordered = Vec::with_capacity(waiting.iter().sum());
    while let Some(column) = ready.pop() {
        for &(right, distance) in &outgoing[column] {
            ordered.push(Clearance { left: column, right, distance });
            waiting[right] -= 1;
            if waiting[right] == 0 {
                ready.push(right);
            }
        }
    }
    ordered
}
