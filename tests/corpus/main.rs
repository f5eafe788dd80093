//! Tests on LLVM's own regression tests, which are read from ../shared/corpus.

#[path = "../llvm/assertions_log.rs"]
mod assertions_log;
#[path = "../common/mod.rs"]
pub mod common;
#[path = "../llvm/computation.rs"]
mod computation;
mod engine;
mod history;
mod hvx;
mod lowering;
mod manifest;
mod recording;
