//! Graph in, positions and routes out.

mod geometry;

pub use geometry::{Point, Rect};
