//! What a neighbourhood leaves out, counted so that nobody takes it for the whole graph.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Scene, Subgraph, View};
use crate::graph::NodeId;
use crate::graph::ssa::Role;
use crate::trace::Trace;

/// Sets the scene's counts, and those of its boxes.
pub(super) fn count(scene: &mut Scene, trace: &Trace, view: &View, subgraph: &Subgraph<'_>) {
    let Some(kept) = subgraph.kept() else { return };
    let (kept, after): (FxHashSet<NodeId>, _) = (kept.iter().copied().collect(), &subgraph.after.dag);
    let mut removed = Vec::new();
    if let Some(before) = subgraph.before.as_ref().filter(|_| !view.is_initial(trace)) {
        let effects = view.from.through(view.step).iter().map(|step| trace.step(step).effects());
        let touched =
            effects.flat_map(|effects| effects.written().map(|node| node.id).chain(effects.removed.iter().copied()));
        let mut changed: FxHashSet<NodeId> = touched.filter(|id| !kept.contains(id)).collect();
        changed.retain(|&id| before.get(id) != after.get(id));
        removed.extend(changed.iter().filter(|&&id| !after.contains(id)).filter_map(|&id| before.get(id)));
        scene.hidden.changes = changed.len();
    }
    // For each node in view: how many hidden users it has, and the latest, so that none counts twice.
    let mut users: FxHashMap<NodeId, (u32, Option<NodeId>)> = kept.iter().map(|&id| (id, (0, None))).collect();
    for node in after.nodes().filter(|node| !kept.contains(&node.id)).chain(removed) {
        scene.hidden.nodes += 1;
        for operand in node.operands.iter().filter(|_| node.role() != Some(Role::Header)) {
            if let Some(entry) = users.get_mut(&operand.node).filter(|entry| entry.1 != Some(node.id)) {
                *entry = (entry.0 + 1, Some(node.id));
            }
        }
    }
    for node in &mut scene.nodes {
        let operands: FxHashSet<NodeId> = node.operands.iter().map(|port| port.value.node).collect();
        node.marks.hidden_operands = operands.difference(&kept).count() as u32;
        node.marks.hidden_users = users.get(&node.id).map_or(0, |entry| entry.0);
    }
}
