//! The kinds of step, and the phases that hold them.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StepKind {
    /// The initial graph.
    Build,
    /// A pop that reached `DAGCombiner::combine`.
    Combine,
    /// The removal of a node without users, and of the operands that only it used.
    Dead,
    /// A pop that the last combine phase legalized again.
    Relegalize,
    /// A whole legalization phase, or as an inner step its work on one node.
    Legalize,
    Preprocess,
    Select,
    /// A selection that Hexagon's HVX selector asked for from inside another.
    HvxSelect,
    /// The same, by any other target.
    NestedSelect,
    /// More work of an outer selection, before or after its nested ones.
    SelectRest,
    Postprocess,
    /// A rewrite by IndVarSimplify, or a pop of its worklist.
    Indvars,
    /// The work of the passes that put loops into the form that IndVarSimplify needs.
    LoopSimplify,
    Lcssa,
    /// Changes that were noticed late, so that the step that made them is unknown.
    Unattributed,
}

/// The stages of `SelectionDAGISel::CodeGenAndEmitDAG` in order, and then those of a pass over IR.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    Build,
    #[serde(rename = "combine-1")]
    Combine1,
    LegalizeTypes,
    CombineTypes,
    LegalizeVectors,
    #[serde(rename = "legalize-types-2")]
    LegalizeTypes2,
    CombineVectors,
    Legalize,
    #[serde(rename = "combine-2")]
    Combine2,
    Preprocess,
    Select,
    Postprocess,
    Input,
    /// What happens before the first loop.
    Prepare,
    /// One for each loop.
    Loop,
    /// In a part of a debug log that does not show it.
    Unknown,
}

impl StepKind {
    /// Whether the step takes its node off the combiner's worklist.
    pub fn is_pop(self) -> bool {
        matches!(self, StepKind::Combine | StepKind::Relegalize)
    }

    /// Whether the step is a call of the target's `Select`.
    pub fn is_selection(self) -> bool {
        matches!(self, StepKind::Select | StepKind::HvxSelect | StepKind::NestedSelect)
    }

    /// As traces and JSON output spell it.
    pub fn name(self) -> &'static str {
        match self {
            StepKind::Build => "build",
            StepKind::Combine => "combine",
            StepKind::Dead => "dead",
            StepKind::Relegalize => "relegalize",
            StepKind::Legalize => "legalize",
            StepKind::Preprocess => "preprocess",
            StepKind::Select => "select",
            StepKind::HvxSelect => "hvx-select",
            StepKind::NestedSelect => "nested-select",
            StepKind::SelectRest => "select-rest",
            StepKind::Postprocess => "postprocess",
            StepKind::Indvars => "indvars",
            StepKind::LoopSimplify => "loop-simplify",
            StepKind::Lcssa => "lcssa",
            StepKind::Unattributed => "unattributed",
        }
    }
}

impl Phase {
    pub fn is_combine(self) -> bool {
        matches!(self, Phase::Combine1 | Phase::CombineTypes | Phase::CombineVectors | Phase::Combine2)
    }

    /// As traces and JSON output spell it.
    pub fn name(self) -> &'static str {
        self.names().0
    }

    /// As people read it.
    pub fn title(self) -> &'static str {
        self.names().1
    }

    fn names(self) -> (&'static str, &'static str) {
        match self {
            Phase::Build => ("build", "initial DAG"),
            Phase::Combine1 => ("combine-1", "combine 1"),
            Phase::LegalizeTypes => ("legalize-types", "legalize types"),
            Phase::CombineTypes => ("combine-types", "combine after types"),
            Phase::LegalizeVectors => ("legalize-vectors", "legalize vectors"),
            Phase::LegalizeTypes2 => ("legalize-types-2", "legalize types 2"),
            Phase::CombineVectors => ("combine-vectors", "combine after vectors"),
            Phase::Legalize => ("legalize", "legalize"),
            Phase::Combine2 => ("combine-2", "combine 2"),
            Phase::Preprocess => ("preprocess", "target preprocessing"),
            Phase::Select => ("select", "select"),
            Phase::Postprocess => ("postprocess", "target postprocessing"),
            Phase::Input => ("input", "initial IR"),
            Phase::Prepare => ("prepare", "before the loops"),
            Phase::Loop => ("loop", "loop"),
            Phase::Unknown => ("unknown", "unknown phase"),
        }
    }
}
