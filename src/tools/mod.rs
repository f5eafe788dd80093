//! Commands that run LLVM again to get an answer.

pub mod bisect;
pub mod debugger;
mod rerun;
pub mod solver;
