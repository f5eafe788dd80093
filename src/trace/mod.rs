//! A recording: its events, their file format, and replay to any step.
//!
//! A reader of a trace asks for its [`Capabilities`], and never which source made it.

mod block_steps;
mod candidate;
mod event;
mod failure;
pub mod file;
mod header;
mod index;
mod indvars;
mod instructions;
mod legalization;
mod outline;
mod pass;
mod stack;
mod state;
mod step;
mod step_id;
mod step_kind;
mod store;
mod stored_effects;
mod what_if;

pub use candidate::{Candidate, CheckKind, FailedCheck, KnownBits, MatchOutcome, Variation};
pub use event::{Block, BooleanContents, End, EndReason, Event, Function, demangled};
pub use failure::{
    MatcherQuery, MatcherQueryKind, MissingFeature, NodeCount, Samples, SelectionFailure, Times, UnfinishedWork,
};
pub use header::{Capabilities, Engine, EngineKind, GraphKind, Header, Input};
pub use indvars::{Evolutions, IndvarsEffects, IndvarsState, Loop, Moment};
pub use instructions::{Instruction, Instructions};
pub use legalization::{ActionTable, Legality, Legalization, LegalizeAction, Lookup, Parts};
pub use outline::{BlockSpan, FunctionSpan, StepScope};
pub use pass::Pass;
pub use stack::{Creator, Frame, StackId};
pub use state::{ReplayError, State, Worklist};
pub use step::{Effects, HookQuery, IselEffects, PassEffects, Replacement, Step, UseList};
pub use step_id::{StepId, StepRange};
pub use step_kind::{Phase, StepKind};
pub use store::Trace;
pub use what_if::{Commit, WhatIf};
