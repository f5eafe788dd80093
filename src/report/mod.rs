//! The facts of `analysis` in words and as JSON, the same for the command line and the window.

pub mod bisect;
mod candidate;
pub mod compare;
pub mod counterexample;
pub mod describe;
pub mod diagnosis;
pub mod dump;
pub mod findings;
mod history;
pub mod hvx;
pub mod indvars;
pub mod lanes;
pub mod legalization;
pub mod malformed;
pub mod module;
pub mod profile;
pub mod run;
pub mod stack;
pub mod subtarget;
pub mod suspects;
mod unchecked;
pub mod values;
pub mod verdict;
pub mod why;
pub mod why_instruction;
pub mod why_not;
