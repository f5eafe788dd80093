//! The order within each layer: barycentre sweeps and swaps of neighbours, in a bounded number of passes.

use std::mem::take;

use super::LiveRange;
use super::grid::{End, Grid, Side};

const SWEEPS: usize = 12;
/// Graphs with more segments than this get a third of the sweeps.
const LARGE: usize = 20_000;
/// Sweeping ends after this many sweeps in a row that find no better order.
const MAX_FRUITLESS_SWEEPS: usize = 4;
const SWAP_PASSES: usize = 4;
/// Two vertices with more pairs of segments than this are not compared.
const SWAP_PAIRS: usize = 256;
/// A spot is a vertex's index in its row times this, plus how far along the vertex a port is.
const SPOTS_PER_VERTEX: u32 = 1024;
/// Orders are compared by their crossings at this many steps.
const SAMPLED_STEPS: usize = 3;

pub fn untangle(grid: &mut Grid) {
    let mut order = Order::new(grid);
    let mut best = (order.crossings(), order.rows.clone());
    let sweeps = if grid.segments.len() > LARGE { SWEEPS / 3 } else { SWEEPS };
    let mut last_gain = 0;
    for (sweep, side) in [Side::Below, Side::Above].into_iter().cycle().take(sweeps).enumerate() {
        if best.0 == 0 || sweep >= last_gain + MAX_FRUITLESS_SWEEPS {
            break;
        }
        grid.sweep(side).for_each(|layer| order.sort_by_barycentre(layer, side));
        // Swaps that gain nothing let a vertex travel to where one does.
        order.swap_neighbours(SWAP_PASSES, sweep % 4 >= 2);
        let count = order.crossings();
        if count < best.0 {
            (best, last_gain) = ((count, order.rows.clone()), sweep + 1);
        }
    }
    grid.rows = best.1;
}

struct Order {
    rows: Vec<Vec<usize>>,
    /// Each vertex's first spot.
    spots: Vec<u32>,
    above: Arms,
    below: Arms,
    moments: Vec<usize>,
}

/// The segments on one side of every vertex, in one array for speed.
struct Arms {
    starts: Vec<usize>,
    all: Vec<Arm>,
}

#[derive(Clone, Copy)]
struct Arm {
    far_vertex: usize,
    far_port: u32,
    own_port: u32,
    live: LiveRange,
}

impl Arms {
    fn new(grid: &Grid, side: Side) -> Arms {
        let port = |End { vertex, offset }| {
            let along = (offset / (grid.vertices[vertex].width + 1.0) + 0.5) * SPOTS_PER_VERTEX as f32;
            (along as u32).min(SPOTS_PER_VERTEX - 1)
        };
        let mut arms = Arms { starts: vec![0], all: Vec::with_capacity(grid.segments.len()) };
        for vertex in 0..grid.vertices.len() {
            for (far, offset, live) in grid.neighbours(vertex, side) {
                let own_port = port(End { vertex, offset });
                arms.all.push(Arm { far_vertex: far.vertex, far_port: port(far), own_port, live });
            }
            arms.starts.push(arms.all.len());
        }
        arms
    }

    fn of(&self, vertex: usize) -> &[Arm] {
        &self.all[self.starts[vertex]..self.starts[vertex + 1]]
    }
}

impl Order {
    fn new(grid: &Grid) -> Order {
        let whole = grid.segments.iter().map(|segment| segment.live).reduce(LiveRange::joined);
        let spread = |live: LiveRange| {
            (0..SAMPLED_STEPS).map(move |it| live.first + (live.last - live.first) * it / (SAMPLED_STEPS - 1))
        };
        let mut moments: Vec<usize> = whole.into_iter().flat_map(spread).collect();
        moments.dedup();
        let [above, below] = [Side::Above, Side::Below].map(|side| Arms::new(grid, side));
        let mut order = Order { rows: grid.rows.clone(), spots: vec![0; grid.vertices.len()], above, below, moments };
        (0..order.rows.len()).for_each(|layer| order.number(layer));
        order
    }

    fn number(&mut self, layer: usize) {
        for (rank, &vertex) in (0..).zip(&self.rows[layer]) {
            self.spots[vertex] = SPOTS_PER_VERTEX.saturating_mul(rank);
        }
    }

    fn far_spot(&self, arm: &Arm) -> u32 {
        self.spots[arm.far_vertex] | arm.far_port
    }

    /// A vertex with no neighbour on that side keeps its index.
    fn sort_by_barycentre(&mut self, layer: usize, side: Side) {
        let arms = if side == Side::Above { &self.above } else { &self.below };
        let mut row = take(&mut self.rows[layer]);
        let mut movers = Vec::with_capacity(row.len());
        for &vertex in &row {
            let sum: u64 = arms.of(vertex).iter().map(|arm| u64::from(self.far_spot(arm))).sum();
            movers.extend(sum.checked_div(arms.of(vertex).len() as u64).map(|mean| (mean, vertex)));
        }
        movers.sort_by_key(|mover| mover.0);
        for (place, (_, vertex)) in row.iter_mut().filter(|vertex| !arms.of(**vertex).is_empty()).zip(movers) {
            *place = vertex;
        }
        self.rows[layer] = row;
        self.number(layer);
    }

    /// Goes over the layers until they are at rest, skipping those near which nothing changed.
    fn swap_neighbours(&mut self, passes: usize, take_ties: bool) {
        let count = self.rows.len();
        let mut restless = vec![true; count];
        for pass in 0..passes {
            for layer in (0..count).map(|index| if pass % 2 == 0 { index } else { count - 1 - index }) {
                if take(&mut restless[layer]) && self.swap_in(layer, take_ties && pass < 2, pass % 2 == 1) {
                    restless[layer.saturating_sub(1)..count.min(layer + 2)].fill(true);
                }
            }
        }
    }

    /// Swaps each pair of neighbours that crosses less the other way round, and says whether there was one.
    fn swap_in(&mut self, layer: usize, take_ties: bool, leftwards: bool) -> bool {
        let (length, mut has_swapped) = (self.rows[layer].len(), false);
        for index in (1..length).map(|index| if leftwards { length - index } else { index }) {
            let (left, right) = (self.rows[layer][index - 1], self.rows[layer][index]);
            let (mut now, mut swapped) = (0, 0);
            for arms in [&self.above, &self.below] {
                let (left_arms, right_arms) = (arms.of(left), arms.of(right));
                if left_arms.len() * right_arms.len() > SWAP_PAIRS {
                    continue;
                }
                for left_arm in left_arms {
                    let left_spot = self.far_spot(left_arm);
                    for right_arm in right_arms {
                        let (right_spot, together) = (self.far_spot(right_arm), left_arm.live.meets(right_arm.live));
                        now += u32::from(together & (left_spot > right_spot));
                        swapped += u32::from(together & (left_spot < right_spot));
                    }
                }
            }
            if swapped < now || (take_ties && now > 0 && swapped == now) {
                self.rows[layer].swap(index - 1, index);
                self.spots.swap(left, right);
                has_swapped = true;
            }
        }
        has_swapped
    }

    fn crossings(&self) -> usize {
        let (mut total, mut pairs, mut tree) = (0, Vec::new(), Vec::new());
        for (row, &moment) in self.rows.iter().flat_map(|row| self.moments.iter().map(move |moment| (row, moment))) {
            pairs.clear();
            for &vertex in row {
                let start = pairs.len();
                let alive = self.below.of(vertex).iter().filter(|arm| arm.live.meets(LiveRange::at(moment)));
                pairs.extend(alive.map(|arm| (arm.own_port, self.far_spot(arm))));
                pairs[start..].sort_unstable();
            }
            // Ports become places in the row: what is left is to count the pairs that are out of order.
            for (place, pair) in (0..).zip(&mut pairs) {
                *pair = (pair.1, place);
            }
            if !pairs.is_sorted() {
                pairs.sort();
                total += inversions(pairs.iter().map(|pair| pair.1 as usize), &mut tree);
            }
        }
        total
    }
}

/// The pairs that are out of order in a permutation, counted with a Fenwick tree.
fn inversions(permutation: impl DoubleEndedIterator<Item = usize> + ExactSizeIterator, tree: &mut Vec<usize>) -> usize {
    tree.clear();
    tree.resize(permutation.len() + 1, 0);
    let mut total = 0;
    for value in permutation.rev() {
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
