//! What can be worked out from a trace, whichever engine made it.

pub mod assembly;
pub mod bisection;
pub mod compare;
pub mod fold_path;
pub mod history;
pub mod hvx;
pub mod lanes;
pub mod links;
pub mod malformed;
pub mod outcome;
pub mod patterns;
pub mod profile;
pub mod repetition;
pub mod run;
pub mod run_values;
pub mod search;
pub mod selected_shuffle;
pub mod semantics;
pub mod source_functions;
pub mod step_values;
pub mod suspects;
pub mod why_not;
