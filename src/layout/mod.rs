//! Graph in, positions and routes out. `docs/window.md` explains the method.
//!
//! The graph has a time axis: each item and link lives for a span of steps. Everything gets one place for its whole
//! live range, and only things that are alive together are kept apart.

mod geometry;
mod grid;
mod isolated_nodes;
mod layers;
mod order;
mod place;
mod route;

use std::collections::BTreeSet;

pub use geometry::{Point, Rect};
use grid::Grid;

pub struct Layout {
    grid: Grid,
    /// The top and bottom of each layer.
    bands: Vec<(f32, f32)>,
    has_cycles: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Graph {
    pub items: Vec<Item>,
    pub links: Vec<Link>,
    /// The indices of the links that are meant to close cycles, and so have no say in the layers.
    pub back_links: BTreeSet<usize>,
    /// Pairs of an item and one that should take its place after it. The first pair that can be met wins.
    pub successions: Vec<(usize, usize)>,
}

/// A box.
#[derive(Clone, Copy, Debug)]
pub struct Item {
    pub width: f32,
    pub height: f32,
    pub live: LiveRange,
}

/// An edge from a result at the bottom of one item to an operand at the top of another.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub ends: Ends,
    /// How far right of its item's centre each port is.
    pub source_offset: f32,
    pub user_offset: f32,
    pub live: LiveRange,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ends {
    pub source: usize,
    pub result: u16,
    pub user: usize,
}

/// A span of steps, with both ends in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LiveRange {
    pub first: usize,
    pub last: usize,
}

impl Layout {
    pub fn of(graph: &Graph) -> Layout {
        let layers = layers::assign(graph);
        let mut grid = Grid::new(graph, &layers);
        order::untangle(&mut grid);
        place::assign_x(&mut grid);
        isolated_nodes::stack(&mut grid);
        let has_cycles = graph.links.iter().any(|link| layers.of[link.ends.source] >= layers.of[link.ends.user]);
        Layout { bands: place::bands(&grid), grid, has_cycles }
    }

    pub fn centre(&self, item: usize) -> Point {
        let vertex = self.grid.vertex_of(item);
        let (top, bottom) = self.bands[vertex.layer];
        Point::new(vertex.x, (top + bottom) / 2.0)
    }

    /// Around every item and lane, whenever it lives.
    pub fn bounds(&self) -> Rect {
        let corners = self.grid.vertices.iter().flat_map(|vertex| {
            let (top, bottom) = self.bands[vertex.layer];
            [Point::new(vertex.x - vertex.width / 2.0, top), Point::new(vertex.x + vertex.width / 2.0, bottom)]
        });
        Rect::around(corners).unwrap_or_default()
    }

    /// Whether the links of all times together make a cycle.
    pub fn has_cycles(&self) -> bool {
        self.has_cycles
    }
}

impl LiveRange {
    fn at(step: usize) -> LiveRange {
        LiveRange { first: step, last: step }
    }

    fn meets(self, other: LiveRange) -> bool {
        (self.first <= other.last) & (other.first <= self.last)
    }

    /// The shortest span that holds both.
    pub fn joined(self, other: LiveRange) -> LiveRange {
        LiveRange { first: self.first.min(other.first), last: self.last.max(other.last) }
    }
}
