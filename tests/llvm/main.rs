//! Tests that run a real LLVM 22.

#[path = "../common/mod.rs"]
mod common;

mod recording;
mod trouble;
mod window;
