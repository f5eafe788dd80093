//! Bit-vector terms, as SMT-LIB has them. Each node's meaning is written in these, and so is there once for both uses:
//! a [`Model`] computes terms, and [`smt`] prints them for a solver.

mod arena;
mod handle;
mod model;
mod op;
pub mod smt;

pub use arena::{Role, Terms, Variable};
pub use handle::Term;
pub use model::{Model, Slot};
pub use op::{FloatOp, Rounding, low_ones};
