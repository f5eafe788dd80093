//! dagscope: a time-travel debugger for LLVM's SelectionDAG. `docs/architecture.md` is the map.
//!
//! This library is not a public interface, and any release may change it. Programs use the command line and traces.

#![cfg_attr(not(feature = "gui"), allow(dead_code, unused_imports, reason = "only the window uses some items"))]

mod analysis;
mod cli;
mod eval;
mod examples;
mod export;
mod files;
mod graph;
#[cfg(feature = "gui")]
mod gui;
mod interpreter;
mod ir;
mod layout;
mod limits;
mod os;
mod record;
mod report;
#[cfg(feature = "gui")]
mod session;
mod text;
mod tools;
mod trace;
mod view;

/// What the binary, the tests and the benchmarks use. The modules stay private, so that dead code is still reported.
#[doc(hidden)]
pub mod internal {
    pub use crate::cli::main;
    #[cfg(target_os = "linux")]
    pub use crate::cli::{Allocator, reserve_sparingly};
    pub use crate::eval::{Datum, FastMath, FloatFormat, Lane, Program, Shape, TargetInfo, Undef};
    pub use crate::eval::{byte_sources, random_bits, sample, sample_float, signed, symbolic};
    pub use crate::export::{Format, render};
    pub use crate::graph::parse::graph as parse_graph;
    pub use crate::graph::{Change, Dag, Node, NodeId, Type, Value};
    pub use crate::interpreter::{Code, Execution, Generator, Interpreter, Machine, NoOracle, Symbols};
    pub use crate::ir::parse as parse_ir;
    pub use crate::layout::{Ends, Graph, Item, Layout, Link, LiveRange, Point, Rect};
    pub use crate::record::{InputSource, Request};
    pub use crate::report::values::ValueSource;
    pub use crate::tools::why_not::{MatcherRun, matcher_runs};
    pub use crate::trace::file::Reader;
    pub use crate::trace::{BooleanContents, Effects, Function, StepId, Trace};
    pub use crate::view::{Scene, SceneCache, SceneEdge, SceneNode, TextRun, View};
}
