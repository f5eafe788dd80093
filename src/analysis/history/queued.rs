//! Why a node is on the worklist. A trace records which step pushed it; the reason is read from what that step did.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::History;
use crate::graph::{Node, NodeId};
use crate::trace::{Step, StepId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Push {
    pub step: StepId,
    reason: Reason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Reason {
    Initial,
    Made,
    Replaced(NodeId),
    UserOf(NodeId),
    Changed,
    UncombinedOperandOf(NodeId),
    OperandOf(NodeId),
    Unknown,
}

impl Push {
    pub fn is_initial(self) -> bool {
        self.reason == Reason::Initial
    }

    pub fn is_inferred(self) -> bool {
        !matches!(self.reason, Reason::Initial | Reason::Made | Reason::Unknown)
    }

    /// A word or two, for a narrow column.
    pub fn brief(self) -> String {
        match self.reason {
            Reason::Initial => "initial".to_owned(),
            Reason::Made => "new".to_owned(),
            Reason::Replaced(id) => format!("replaced {id}"),
            Reason::UserOf(id) => format!("uses {id}"),
            Reason::Changed => "changed".to_owned(),
            Reason::UncombinedOperandOf(id) | Reason::OperandOf(id) => format!("feeds {id}"),
            Reason::Unknown => "unknown".to_owned(),
        }
    }

    pub fn sentence(self) -> String {
        let step = self.step;
        let text = match self.reason {
            Reason::Initial => format!("in the phase's initial order, since step {step}"),
            Reason::Made => format!("made by step {step}"),
            Reason::Replaced(id) => format!("replaced {id} in step {step}"),
            Reason::UserOf(id) => format!("user of {id}, which step {step} made, changed or put in another's place"),
            Reason::Changed => format!("changed by step {step}"),
            Reason::UncombinedOperandOf(id) => format!("uncombined operand of {id}, which step {step} popped"),
            Reason::OperandOf(id) => format!("operand of {id}, which step {step} made, changed or removed"),
            Reason::Unknown => format!("pushed by step {step}, for an unknown reason"),
        };
        if self.is_inferred() { text + " (inferred)" } else { text }
    }
}

/// The step's pushes, in order. `history` includes the step's changes.
pub(super) fn pushes(history: &History, record: &Step, step: StepId) -> Vec<(NodeId, Push)> {
    let effects = record.effects();
    let initial = effects.isel().worklist.iter().flatten().map(|&id| (id, Push { step, reason: Reason::Initial }));
    if effects.isel().pushed.is_empty() {
        return initial.collect();
    }
    let ids = |nodes: &[Arc<Node>]| nodes.iter().map(|node| node.id).collect::<Vec<_>>();
    let (added, updated) = (ids(&effects.added), ids(&effects.updated));
    let replacements = effects.replaced.iter().map(|pair| pair.1.node);
    let fresh: FxHashSet<NodeId> = added.iter().chain(&updated).copied().chain(replacements).collect();

    // Weaker reasons first, so that stronger ones overwrite them.
    let mut reasons = FxHashMap::default();
    let operands = |id| history.node(id, step.previous()).into_iter().flat_map(|node| &node.operands);
    for &user in added.iter().chain(&updated).chain(&effects.removed) {
        reasons.extend(operands(user).map(|value| (value.node, Reason::OperandOf(user))));
    }
    if let Some(popped) = record.node.filter(|id| record.kind.is_pop() && !effects.removed.contains(id)) {
        reasons.extend(operands(popped).map(|value| (value.node, Reason::UncombinedOperandOf(popped))));
    }
    reasons.extend(updated.iter().map(|&id| (id, Reason::Changed)));
    for user in effects.isel().pushed.iter().filter_map(|&id| history.latest(id)) {
        let operand = user.operands.iter().find(|value| fresh.contains(&value.node));
        reasons.extend(operand.map(|value| (user.id, Reason::UserOf(value.node))));
    }
    reasons.extend(effects.replaced.iter().map(|pair| (pair.1.node, Reason::Replaced(pair.0.node))));
    reasons.extend(added.iter().map(|&id| (id, Reason::Made)));
    let push = |&id| (id, Push { step, reason: reasons.get(&id).copied().unwrap_or(Reason::Unknown) });
    initial.chain(effects.isel().pushed.iter().map(push)).collect()
}
