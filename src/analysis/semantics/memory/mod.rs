//! Loads and stores along their chains.
//!
//! A `window` holds the accesses that a step changes and those around them, with their order on both sides. Those that
//! may touch the same bytes, by their `place`s, are evaluated together on one `model` of memory.

mod model;
mod order;
mod place;
mod window;

pub use model::{Effect, Memory, Side};
pub use order::is_understood;
pub use window::{Member, Window};
