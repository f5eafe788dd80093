//! A recording: its events, their file format, and replay to any step.
//!
//! Nothing that reads a trace knows which source made it.

pub mod bisection;
mod event;
pub mod file;
mod indvars;
mod stack;
mod state;
mod step;
mod store;
mod trouble;
mod what_if;

pub use event::{
    Block, BooleanContents, End, EndReason, Engine, EngineKind, Event, Function, GraphKind, Header, Input, demangled,
};
pub use indvars::{Evolutions, Loop, Moment, Panel, Pass};
pub use stack::{Frame, Maker, StackId};
pub use state::{ReplayError, State, Worklist};
pub use step::{Effects, HookQuery, Phase, Replacement, Step, StepKind, UseList};
pub use store::{BlockSpan, FunctionSpan, PhaseSpan, Place, Trace};
pub use trouble::{Churn, Legality, NodeKind, Question, QuestionKind, Stuck, Times};
pub use what_if::{Commit, WhatIf};
