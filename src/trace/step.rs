//! One step, and what it did.

use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::{Creator, IndvarsEffects, Legalization, StackId, StepKind};
use crate::graph::{Dag, Node, NodeId, Value};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    pub kind: StepKind,
    /// The node popped, selected or removed. It exists before the step.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node: Option<NodeId>,
    /// The index that `llc -debug-counter=dagcombine=` knows this pop by.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub counter: Option<u64>,
    /// Boxed and optional because most steps have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    effects: Option<Box<Effects>>,
}

static NO_EFFECTS: LazyLock<Effects> = LazyLock::new(Effects::default);

impl Step {
    pub fn new(kind: StepKind, node: Option<NodeId>, counter: Option<u64>, effects: Effects) -> Step {
        let effects = (effects != *NO_EFFECTS).then(|| Box::new(effects));
        Step { kind, node, counter, effects }
    }

    pub fn effects(&self) -> &Effects {
        self.effects.as_deref().unwrap_or(&NO_EFFECTS)
    }

    pub fn effects_mut(&mut self) -> Option<&mut Effects> {
        self.effects.as_deref_mut()
    }

    pub fn has_effects(&self) -> bool {
        self.effects.is_some()
    }

    pub fn inner(&self) -> &[Step] {
        &self.effects().isel().inner
    }

    pub fn legalization(&self) -> Option<&Legalization> {
        self.effects().isel().legalization.as_deref()
    }

    /// A fold built nodes and returned none, so they are left without users.
    pub fn gave_up(&self) -> bool {
        let Effects { added, updated, removed, root, replaced, unfinished, .. } = self.effects();
        let only_adds = updated.is_empty() && removed.is_empty() && root.is_none() && replaced.is_empty();
        self.kind == StepKind::Combine && !added.is_empty() && only_adds && !unfinished
    }

    /// It changes what the graph computes with, or how: more than building the graph, or making or removing dead nodes.
    pub fn is_rewrite(&self) -> bool {
        let has_parts = self.legalization().is_some_and(|it| !it.parts.is_empty());
        let Effects { updated, root, replaced, .. } = self.effects();
        let rewires = !updated.is_empty() || root.is_some() || !replaced.is_empty();
        !matches!(self.kind, StepKind::Build | StepKind::Dead) && (rewires || has_parts)
    }

    /// Whether the graph differs afterwards.
    pub fn changed(&self) -> bool {
        self.effects.as_deref().is_some_and(Effects::change_the_graph)
    }
}

/// Replay applies the changes to the graph in the order of the fields.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Effects {
    pub added: Vec<Arc<Node>>,
    /// Nodes that were rewired, morphed or given other flags, as they are afterwards.
    pub updated: Vec<Arc<Node>>,
    pub removed: Vec<NodeId>,
    pub root: Option<Value>,
    pub replaced: Vec<Replacement>,
    /// The function that made the change, where it is known.
    pub rule: Option<SmolStr>,
    /// The rule was on no stack. It follows from the node's opcode, and from who was asked.
    pub rule_inferred: bool,
    /// LLVM's call stack at the change.
    pub stack: Option<StackId>,
    /// LLVM never completed the step, so what it changed is not all known.
    pub unfinished: bool,
    /// Anything else that a reader of this step should know, as a sentence.
    pub note: Option<String>,
    pub pass: PassEffects,
}

/// What only one pass has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PassEffects {
    Isel(IselEffects),
    Indvars(IndvarsEffects),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct IselEffects {
    /// The combiner's worklist as a phase starts, bottom first. On the phase's first step only.
    pub worklist: Option<Vec<NodeId>>,
    /// Pushes onto the worklist, in order. A node that is on it already moves to the top.
    pub pushed: Vec<NodeId>,
    /// In place of a rule, for a step that is a whole phase.
    pub creators: Vec<Creator>,
    pub hooks: Vec<HookQuery>,
    /// Counter indices of `combine` calls that a fold made itself. They are no pops.
    pub nested_counters: Vec<u64>,
    /// On the first selection of an HVX run: the use-list order that breaks its ties.
    pub use_lists: Option<Vec<UseList>>,
    /// A fold matched and was not applied. The step's note says why.
    pub fold_refused: bool,
    /// Of a legalization phase: its work node by node. Together they make the phase's changes.
    pub inner: Vec<Step>,
    /// Of an inner step.
    pub legalization: Option<Box<Legalization>>,
}

/// Users of the first value now use the second.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Replacement(pub Value, pub Value);

/// A yes-or-no question that the step put to the target.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct HookQuery {
    pub hook: SmolStr,
    #[serde(default, skip_serializing_if = "SmolStr::is_empty")]
    pub arguments: SmolStr,
    /// The target's own answer.
    pub answer: bool,
    /// The answer that `--override` gave in its place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub forced: Option<bool>,
}

/// A node and its users, once for each use, in the order LLVM walks them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UseList(pub NodeId, pub Vec<NodeId>);

impl Default for PassEffects {
    fn default() -> PassEffects {
        PassEffects::Isel(IselEffects::default())
    }
}

impl Effects {
    /// Empty in another pass.
    pub fn isel(&self) -> &IselEffects {
        static NONE: LazyLock<IselEffects> = LazyLock::new(IselEffects::default);
        if let PassEffects::Isel(isel) = &self.pass { isel } else { &NONE }
    }

    /// For the recorders of instruction selection.
    pub fn isel_mut(&mut self) -> &mut IselEffects {
        let PassEffects::Isel(isel) = &mut self.pass else { panic!("the step is of another pass") };
        isel
    }

    pub fn indvars(&self) -> Option<&IndvarsEffects> {
        if let PassEffects::Indvars(indvars) = &self.pass { Some(indvars) } else { None }
    }

    /// The added and the updated nodes.
    pub fn written(&self) -> impl DoubleEndedIterator<Item = &Arc<Node>> + Clone {
        self.added.iter().chain(&self.updated)
    }

    /// With none of replay's checks, for a step that is in a trace already.
    pub fn apply_to(&self, dag: &mut Dag) {
        self.written().for_each(|node| _ = dag.insert(node.clone()));
        self.removed.iter().for_each(|&id| _ = dag.remove(id));
        dag.root = self.root.or(dag.root);
    }

    /// The rule as people are shown it.
    pub fn marked_rule(&self) -> Option<String> {
        self.rule.as_ref().map(|rule| if self.rule_inferred { format!("{rule} (inferred)") } else { rule.to_string() })
    }

    /// The rule, or the creators of a whole phase.
    pub fn rules(&self) -> impl Iterator<Item = &SmolStr> {
        self.rule.iter().chain(self.isel().creators.iter().map(|creator| &creator.rule))
    }

    /// The function that made a node of this step, where the step is a whole phase.
    pub fn creator_of(&self, node: NodeId) -> Option<&SmolStr> {
        self.isel()
            .creators
            .iter()
            .find(|creator| creator.nodes.binary_search(&node).is_ok())
            .map(|creator| &creator.rule)
    }

    /// The nodes that are written or removed.
    pub fn touched(&self) -> impl Iterator<Item = NodeId> + '_ {
        self.written().map(|node| node.id).chain(self.removed.iter().copied())
    }

    pub fn change_the_graph(&self) -> bool {
        !(self.added.is_empty() && self.updated.is_empty() && self.removed.is_empty() && self.root.is_none())
    }
}

impl HookQuery {
    /// The answer that LLVM went on with.
    pub fn effective_answer(&self) -> bool {
        self.forced.unwrap_or(self.answer)
    }
}
