//! What a trace of IndVarSimplify holds beyond its graphs.

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::graph::NodeId;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct IndvarsEffects {
    /// On the first step of a loop's phase.
    pub enters: Option<Box<Loop>>,
    pub state: Option<Box<IndvarsState>>,
}

/// The loop that a phase works on, by the names of its blocks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Loop {
    pub header: SmolStr,
    pub blocks: Vec<SmolStr>,
}

/// The pass's own state after a step. `V` names a value.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct IndvarsState<V = NodeId> {
    /// The header phis whose users are yet to be simplified, the next first.
    pub pending: Vec<V>,
    /// The user worklist, the next first.
    pub users: Vec<V>,
    /// Each narrow value with what it is to become, or has become: `sext to i64`.
    pub widening: Vec<(V, String)>,
    /// Only those that became known or changed in this step.
    pub evolutions: Vec<(V, String)>,
}

/// The scalar evolution of a function's values, as an analysis apart from the pass's own sees it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Evolutions {
    pub moment: Moment,
    pub values: Vec<(NodeId, String)>,
}

/// Before or after the whole pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Moment {
    Before,
    After,
}
