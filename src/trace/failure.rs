//! What the end of a recording knows beyond its steps: why no instruction matched, and where the time went.

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::StepId;
use crate::graph::NodeId;

/// A selection that ended in "Cannot select".
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SelectionFailure {
    /// The node that the matcher gave up on. It is in no step if the failing selection made it.
    pub node: NodeId,
    pub opcode: SmolStr,
    /// What the names of the target's generated files start with: `X86`.
    pub backend: String,
    pub actions: Vec<Legality>,
    /// Each once, in the order in which they were first asked.
    pub questions: Vec<MatcherQuery>,
}

/// What the target's tables say of the node's opcode with one of its types.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Legality {
    /// `result 0`, `operand 1`, `extending load`.
    pub role: String,
    #[serde(rename = "type")]
    pub value_type: String,
    /// A `LegalizeAction`. The tables hold none for a target's own opcodes.
    pub action: Option<SmolStr>,
    /// A `LegalizeTypeAction`, for the type of a value.
    pub type_action: Option<SmolStr>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MatcherQuery {
    pub kind: MatcherQueryKind,
    /// The case in the function that TableGen generates.
    pub index: u32,
    pub name: Option<String>,
    pub node: Option<NodeId>,
    pub answer: bool,
    /// Changes of the subtarget's features, such as `+aes`, each of which was seen to make the predicate true.
    #[serde(default)]
    pub true_with: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MatcherQueryKind {
    PatternPredicate,
    NodePredicate,
    NodePredicateWithOperands,
    ComplexPattern,
}

/// The nodes of a step that never ended, which its graph does not show.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnfinishedWork {
    pub made: usize,
    /// The commonest kinds among them, commonest first.
    pub kinds: Vec<NodeCount>,
    /// The newest that still exist, oldest first, in LLVM's dump syntax.
    pub latest: Vec<String>,
    /// Whether the graph had not changed for a second when LLVM was stopped.
    pub quiet: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NodeCount {
    pub opcode: SmolStr,
    pub types: SmolStr,
    pub count: usize,
}

/// LLVM's own processor time, in nanoseconds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Times {
    /// By step. A step that LLVM did not finish is past the end.
    pub steps: Vec<u64>,
    /// For each block, its first step and the time that no one step can be charged with.
    pub between: Vec<(StepId, u64)>,
}

impl MatcherQueryKind {
    pub const ALL: [MatcherQueryKind; 4] =
        [Self::PatternPredicate, Self::NodePredicate, Self::NodePredicateWithOperands, Self::ComplexPattern];

    /// The function of `SelectionDAGISel` that answers it.
    pub fn function(self) -> &'static str {
        match self {
            Self::PatternPredicate => "CheckPatternPredicate",
            Self::NodePredicate => "CheckNodePredicate",
            Self::NodePredicateWithOperands => "CheckNodePredicateWithOperands",
            Self::ComplexPattern => "CheckComplexPattern",
        }
    }
}

impl Times {
    /// The times of these steps alone, which are whole blocks and in order.
    pub fn of_steps(&self, kept: &[StepId]) -> Times {
        let renumbered = |&(step, time): &(StepId, u64)| Some((StepId(kept.binary_search(&step).ok()?), time));
        Times {
            steps: kept.iter().map_while(|&step| self.steps.get(step.0).copied()).collect(),
            between: self.between.iter().filter_map(renumbered).collect(),
        }
    }
}
