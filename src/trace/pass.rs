//! The passes that can be stepped.

use serde::{Deserialize, Serialize};

/// The part of LLVM that is stepped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Pass {
    /// Instruction selection: the DAG combiner, the legalizers and the selector
    #[default]
    Isel,
    /// IndVarSimplify, on the IR's loops
    Indvars,
}
