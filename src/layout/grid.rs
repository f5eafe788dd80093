//! The graph in layers, with a lane vertex wherever a link passes through a layer.
//!
//! All links from one result share their lanes, so a hub costs one line instead of one for each user.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::layers::Layers;
use super::{Graph, Link, LiveRange};

/// Lanes are limited to this many, and [`LANES_PER_ITEM`] for each item, by cutting the longest links.
const FREE_LANES: usize = 20_000;
const LANES_PER_ITEM: usize = 4;

pub struct Grid {
    pub vertices: Vec<Vertex>,
    pub segments: Vec<Segment>,
    /// Each layer's vertices, from left to right.
    pub rows: Vec<Vec<usize>>,
    /// The vertices that no link ends at, which are in no row yet.
    pub loose: Vec<usize>,
    /// For each vertex, the segments that end there from above, and those that go on below.
    pub above: Vec<SmallVec<[usize; 2]>>,
    pub below: Vec<SmallVec<[usize; 2]>>,
    /// The lane vertices of each result, starting with the one nearest to it.
    pub trunks: FxHashMap<Trunk, Vec<usize>>,
    /// A link between layers further apart than this is cut.
    pub longest_span: usize,
    item_vertices: Vec<usize>,
}

/// A lane, or the place of items that follow one another.
#[derive(Clone, Copy)]
pub struct Vertex {
    pub layer: usize,
    pub x: f32,
    /// Zero for a lane.
    pub width: f32,
    pub height: f32,
    pub live: LiveRange,
    rank: usize,
}

/// A piece of a link between two neighbouring layers.
#[derive(Clone, Copy)]
pub struct Segment {
    pub upper: End,
    pub lower: End,
    pub live: LiveRange,
}

#[derive(Clone, Copy)]
pub struct End {
    pub vertex: usize,
    pub offset: f32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Trunk {
    pub item: usize,
    pub result: u16,
    /// For the links that close a cycle.
    pub upwards: bool,
}

impl Grid {
    pub fn new(graph: &Graph, layers: &Layers) -> Grid {
        let (vertices, item_vertices) = places(graph, layers);
        let mut grid = Grid {
            vertices,
            segments: Vec::new(),
            rows: vec![Vec::new(); layers.of.iter().max().map_or(0, |last| last + 1)],
            loose: Vec::new(),
            above: Vec::new(),
            below: Vec::new(),
            trunks: FxHashMap::default(),
            longest_span: longest_span(graph, layers),
            item_vertices,
        };
        for link in &graph.links {
            grid.add_link(link);
        }
        grid.above = vec![SmallVec::new(); grid.vertices.len()];
        grid.below = grid.above.clone();
        for (index, segment) in grid.segments.iter_mut().enumerate() {
            let (upper, lower) = (grid.vertices[segment.upper.vertex], grid.vertices[segment.lower.vertex]);
            if lower.is_lane() && upper.layer < lower.layer {
                segment.live = lower.live;
            }
            grid.below[segment.upper.vertex].push(index);
            grid.above[segment.lower.vertex].push(index);
        }
        let mut is_linked: Vec<bool> = grid.vertices.iter().map(Vertex::is_lane).collect();
        for item in graph.links.iter().flat_map(|link| [link.ends.source, link.ends.user]) {
            is_linked[grid.item_vertices[item]] = true;
        }
        for (index, vertex) in grid.vertices.iter().enumerate() {
            if is_linked[index] { &mut grid.rows[vertex.layer] } else { &mut grid.loose }.push(index);
        }
        for row in &mut grid.rows {
            row.sort_by_key(|&vertex| grid.vertices[vertex].rank);
        }
        grid
    }

    pub fn vertex_of(&self, item: usize) -> &Vertex {
        &self.vertices[self.item_vertices[item]]
    }

    fn add_link(&mut self, link: &Link) {
        let source = End { vertex: self.item_vertices[link.ends.source], offset: link.source_offset };
        let user = End { vertex: self.item_vertices[link.ends.user], offset: link.user_offset };
        let Vertex { layer: from, rank, .. } = self.vertices[source.vertex];
        let to = self.vertices[user.vertex].layer;
        if from == to || from.abs_diff(to) > self.longest_span {
            return;
        }
        let upwards = to < from;
        let trunk = Trunk { item: link.ends.source, result: link.ends.result, upwards };
        let mut lanes = self.trunks.remove(&trunk).unwrap_or_default();
        // A link that runs upwards passes beside its own ends too.
        let count = if upwards { from - to + 1 } else { to - from - 1 };
        let lane_end = |vertex| End { vertex, offset: 0.0 };
        let live = link.live;
        while lanes.len() < count {
            let layer = if upwards { from - lanes.len() } else { from + 1 + lanes.len() };
            let (new, previous) = (lane_end(self.vertices.len()), lanes.last().copied().map(lane_end));
            self.vertices.push(Vertex { layer, x: 0.0, width: 0.0, height: 0.0, live, rank });
            match (upwards, previous) {
                (false, _) => self.segments.push(Segment { upper: previous.unwrap_or(source), lower: new, live }),
                (true, Some(lower)) => self.segments.push(Segment { upper: new, lower, live }),
                (true, None) => {}
            }
            lanes.push(new.vertex);
        }
        for &lane in &lanes[..count] {
            self.vertices[lane].live = self.vertices[lane].live.joined(live);
        }
        if upwards {
            // These are not drawn. They hold the lane near its ends.
            self.segments.push(Segment { upper: lane_end(lanes[1]), lower: source, live });
            self.segments.push(Segment { upper: user, lower: lane_end(lanes[count - 2]), live });
        } else {
            let upper = lanes[..count].last().copied().map_or(source, lane_end);
            self.segments.push(Segment { upper, lower: user, live });
        }
        if !lanes.is_empty() {
            self.trunks.insert(trunk, lanes);
        }
    }

    /// The far ends of a vertex's segments on one side, each with its own end's offset and the segment's live range.
    pub fn neighbours(&self, vertex: usize, side: Side) -> impl Iterator<Item = (End, f32, LiveRange)> + Clone {
        let segments = if side == Side::Above { &self.above[vertex] } else { &self.below[vertex] };
        segments.iter().map(move |&index| {
            let Segment { upper, lower, live } = self.segments[index];
            if side == Side::Above { (upper, lower.offset, live) } else { (lower, upper.offset, live) }
        })
    }

    /// The layers in an order that comes to each after its neighbour on `side`.
    pub fn sweep(&self, side: Side) -> impl Iterator<Item = usize> + use<> {
        let count = self.rows.len();
        (1..count).map(move |index| if side == Side::Above { index } else { count - 1 - index })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Above,
    Below,
}

impl Vertex {
    pub fn is_lane(&self) -> bool {
        self.width == 0.0
    }
}

/// A vertex for each run of items that succeed one another in one layer, and each item's vertex.
fn places(graph: &Graph, layers: &Layers) -> (Vec<Vertex>, Vec<usize>) {
    let count = graph.items.len();
    let (mut replacement_of, mut is_replacement) = (vec![None; count], vec![false; count]);
    for &(item, replacement) in &graph.successions {
        let follows = graph.items[item].live.last < graph.items[replacement].live.first;
        if follows
            && layers.of[item] == layers.of[replacement]
            && replacement_of[item].is_none()
            && !is_replacement[replacement]
        {
            (replacement_of[item], is_replacement[replacement]) = (Some(replacement), true);
        }
    }
    let (mut vertices, mut item_vertices) = (Vec::new(), vec![0; count]);
    for first in (0..count).filter(|&item| !is_replacement[item]) {
        let (layer, rank, live) = (layers.of[first], layers.rank[first], graph.items[first].live);
        let mut vertex = Vertex { layer, x: 0.0, width: 1.0, height: 0.0, live, rank };
        for index in std::iter::successors(Some(first), |&item| replacement_of[item]) {
            let item = graph.items[index];
            (vertex.width, vertex.height) = (vertex.width.max(item.width), vertex.height.max(item.height));
            vertex.live = vertex.live.joined(item.live);
            item_vertices[index] = vertices.len();
        }
        vertices.push(vertex);
    }
    (vertices, item_vertices)
}

/// The longest span that keeps the lanes within their budget.
fn longest_span(graph: &Graph, layers: &Layers) -> usize {
    let lanes_needed = |limit: usize| {
        let mut longest = FxHashMap::default();
        for ends in graph.links.iter().map(|link| link.ends) {
            let span = layers.of[ends.source].abs_diff(layers.of[ends.user]);
            if (2..=limit).contains(&span) {
                let lanes: &mut usize = longest.entry((ends.source, ends.result)).or_default();
                *lanes = (*lanes).max(span - 1);
            }
        }
        longest.values().sum::<usize>()
    };
    let mut limit = layers.of.iter().copied().max().unwrap_or(0);
    let budget = FREE_LANES + LANES_PER_ITEM * graph.items.len();
    while limit * graph.links.len() > budget && lanes_needed(limit) > budget {
        limit /= 2;
    }
    limit
}
