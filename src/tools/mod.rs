//! Commands that run other programs to get an answer.

pub mod bisect;
mod counter;
pub mod debugger;
pub mod reduce;
pub mod rerun;
pub mod run;
pub mod solver;
pub mod why_not;
