//! Why a node is on the worklist. A trace records which step pushed it; the reason is read from what that step did.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::History;
use crate::graph::{Node, NodeId};
use crate::trace::{Step, StepId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Push {
    pub step: StepId,
    pub reason: PushReason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PushReason {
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
        self.reason == PushReason::Initial
    }

    pub fn is_inferred(self) -> bool {
        !matches!(self.reason, PushReason::Initial | PushReason::Made | PushReason::Unknown)
    }
}

/// The step's pushes, in order. `history` includes the step's changes.
pub(super) fn pushes(history: &History, record: &Step, step: StepId) -> Vec<(NodeId, Push)> {
    let effects = record.effects();
    let initial = effects.isel().worklist.iter().flatten().map(|&id| (id, Push { step, reason: PushReason::Initial }));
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
        reasons.extend(operands(user).map(|value| (value.node, PushReason::OperandOf(user))));
    }
    if let Some(popped) = record.node.filter(|id| record.kind.is_pop() && !effects.removed.contains(id)) {
        reasons.extend(operands(popped).map(|value| (value.node, PushReason::UncombinedOperandOf(popped))));
    }
    reasons.extend(updated.iter().map(|&id| (id, PushReason::Changed)));
    for user in effects.isel().pushed.iter().filter_map(|&id| history.latest(id)) {
        let operand = user.operands.iter().find(|value| fresh.contains(&value.node));
        reasons.extend(operand.map(|value| (user.id, PushReason::UserOf(value.node))));
    }
    reasons.extend(effects.replaced.iter().map(|pair| (pair.1.node, PushReason::Replaced(pair.0.node))));
    reasons.extend(added.iter().map(|&id| (id, PushReason::Made)));
    let push = |&id| (id, Push { step, reason: reasons.get(&id).copied().unwrap_or(PushReason::Unknown) });
    initial.chain(effects.isel().pushed.iter().map(push)).collect()
}
