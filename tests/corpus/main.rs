//! Tests on LLVM's own regression tests, which are read from $DAGSCOPE_CORPUS or ../shared/corpus.

#[path = "../llvm/assertions_log.rs"]
mod assertions_log;
mod clearness;
#[path = "../common/mod.rs"]
pub mod common;
#[path = "../llvm/computation.rs"]
mod computation;
mod engine;
mod history;
mod hvx;
mod indvars_engine;
mod indvars_probe;
mod instructions;
mod lowering;
mod manifest;
mod matcher_runs;
mod mutants;
mod names;
mod patterns;
mod pictures;
#[path = "../llvm/python.rs"]
mod python;
mod recording;
mod rules;
mod run;
mod run_lines;
mod semantics;
mod stillness;
