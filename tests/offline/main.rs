//! Tests that need no LLVM, no GPU and no display.

#[path = "../common/mod.rs"]
mod common;

mod architecture;
mod canvas;
mod compare;
mod diagnosis;
mod engine;
mod faults;
mod fuzz;
mod history;
mod hvx;
mod hvx_lanes;
mod hvx_order;
mod indvars_engine;
mod ir_views;
mod lanes;
mod large_traces;
mod logs;
mod lowering;
mod malformed;
mod manners;
mod memory_semantics;
mod no_llvm;
mod one_step;
mod pictures;
mod released;
mod scope;
mod search;
mod semantics;
mod terminal;
mod traces;
mod values;
mod what_if;
mod window;
