//! Finding nodes in a graph, and the steps that do something to them.

mod query;
mod scan;

pub use query::{Query, SYNTAX, Touch};
pub use scan::{Hit, Scan};
