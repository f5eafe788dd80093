//! What the end of a recording knows beyond its steps: why no instruction matched, and where the time went.

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::{Candidate, Legality, StepId};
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
    /// The patterns that came nearest.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub candidates: Vec<Candidate>,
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

/// A subtarget feature with which llc was run again after a failure at an intrinsic.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MissingFeature {
    pub intrinsic: SmolStr,
    /// `+avx`.
    pub feature: String,
    /// Whether llc then compiled the module. If not, it failed in another way.
    pub compiles: bool,
}

/// Call stacks that were taken of an llc that made no progress.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Samples {
    pub taken: usize,
    /// The commonest of the functions that were in some and not in all, each with its count.
    pub functions: Vec<(SmolStr, usize)>,
}

/// LLVM's own processor time, in nanoseconds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Times {
    /// By step. A step that LLVM did not finish is past the end.
    pub steps: Vec<u64>,
    /// For each block, its first step and the time that no one step can be charged with.
    pub between: Vec<(StepId, u64)>,
    /// For each step that has inner steps, their times. The step's own time includes them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inner: Vec<(StepId, Vec<u64>)>,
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
    pub fn of(&self, step: StepId) -> Option<u64> {
        let Some(inner) = step.inner() else { return self.steps.get(step.number()).copied() };
        let at = self.inner.binary_search_by_key(&step.outer(), |(outer, _)| *outer).ok()?;
        self.inner[at].1.get(inner - 1).copied()
    }

    /// The times of these steps alone, which are whole blocks and in order.
    pub fn of_steps(&self, kept: &[StepId]) -> Times {
        let renumbered = |step: &StepId| kept.binary_search(step).ok().map(StepId::new);
        Times {
            steps: kept.iter().map_while(|&step| self.of(step)).collect(),
            between: self.between.iter().filter_map(|(step, time)| Some((renumbered(step)?, *time))).collect(),
            inner: self.inner.iter().filter_map(|(step, times)| Some((renumbered(step)?, times.clone()))).collect(),
        }
    }
}
