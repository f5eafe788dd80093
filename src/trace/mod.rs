//! A recording: its events, their file format, and replay to any step.
//!
//! A reader of a trace asks for its [`Capabilities`], and never which source made it.

mod effects;
mod event;
mod failure;
pub mod file;
mod header;
mod indvars;
mod pass;
mod stack;
mod state;
mod step;
mod step_id;
mod store;
mod stored_effects;
mod what_if;

pub use effects::{Effects, HookQuery, IselEffects, PassEffects, Replacement, UseList};
pub use event::{Block, BooleanContents, End, EndReason, Event, Function, demangled};
pub use failure::{Legality, MatcherQuery, MatcherQueryKind, NodeCount, SelectionFailure, Times, UnfinishedWork};
pub use header::{Capabilities, Engine, EngineKind, GraphKind, Header, Input};
pub use indvars::{Evolutions, IndvarsEffects, IndvarsState, Loop, Moment};
pub use pass::Pass;
pub use stack::{Creator, Frame, StackId};
pub use state::{ReplayError, State, Worklist};
pub use step::{Phase, Step, StepKind};
pub use step_id::{StepId, StepRange};
pub use store::{BlockSpan, FunctionSpan, PhaseSpan, StepScope, Trace};
pub use what_if::{Commit, WhatIf};
