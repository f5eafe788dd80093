//! Tests that run a real LLVM 22.

#[path = "../common/mod.rs"]
mod common;

mod assertions_log;
mod bisect;
mod builds;
mod computation;
mod debugger;
mod diagnosis;
mod engine;
mod failures;
mod faults;
mod hvx;
mod indvars_engine;
mod indvars_probe;
mod inputs;
mod interpreter;
mod legalizers;
mod links;
mod logs;
mod lowering;
mod manual;
mod names;
mod oracle;
mod page;
mod pasted;
mod prove;
mod python;
mod random_loops;
mod recording;
mod reduce;
mod run;
mod run_lines;
mod semantics;
mod what_if;
mod why_not;
mod window;
