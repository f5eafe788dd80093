//! Tests that run a real LLVM 22.

#[path = "../common/mod.rs"]
mod common;

mod assertions_log;
mod builds;
mod computation;
mod engine;
mod lowering;
mod oracle;
mod page;
mod recording;
mod trouble;
mod window;
