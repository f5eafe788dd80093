//! One step by itself: the nodes that it changes, with as much around them as stays readable.

use std::collections::{BTreeSet, VecDeque};

use super::Subgraph;
use crate::analysis::outcome::Outcome;
use crate::graph::{Dag, EdgeKind, Node, NodeId, Value};
use crate::layout::Point;
use crate::trace::{StepId, StepKind, Trace};

/// Neighbours are left out of a picture that would be larger. This is readable in a window of 1280 by 800.
pub const MAX_SIZE: Point = Point::new(860.0, 780.0);
/// Of a step that changes more nodes, only the first are shown.
const MAX_CHANGES: usize = 24;
const MAX_OPERANDS: usize = 8;
const MAX_USERS: usize = 5;
/// With these, a step that changes few nodes gets the operands of its operands too.
const MIN_NODES: usize = 8;
const INITIAL_NODES: usize = 14;

/// The nodes to give a box, in several choices with the largest first.
pub(super) fn choices(trace: &Trace, step: StepId, subgraph: &Subgraph<'_>, chains: bool) -> Vec<BTreeSet<NodeId>> {
    let is_initial = trace.step(step).kind == StepKind::Build;
    let mut own = if is_initial { BTreeSet::new() } else { own_nodes(trace, step, subgraph) };
    if own.is_empty() {
        let last = || trace.step(step).effects().added.last().map(|node| node.id);
        own.extend(subgraph.after.dag.root.map(|root| root.node).or_else(last));
    }
    let walk = |distance, most| with_operands(subgraph, &own, chains, distance, most);
    if is_initial {
        return [INITIAL_NODES, MIN_NODES, 4].map(|most| walk(usize::MAX, most)).into();
    }
    let uses_own = |node: &&Node| !own.contains(&node.id) && node.operands.iter().any(|it| own.contains(&it.node));
    let users: Vec<NodeId> =
        subgraph.after.dag.nodes().map(|node| &**node).filter(uses_own).take(MAX_USERS).map(|it| it.id).collect();
    let near = walk(1, own.len() + MAX_OPERANDS);
    let with_users =
        |nodes: &BTreeSet<NodeId>, most| nodes.iter().chain(users.iter().take(most)).copied().collect::<BTreeSet<_>>();
    let widest = with_users(&(&walk(2, MIN_NODES) | &near), MAX_USERS);
    let mut all = vec![widest, with_users(&near, MAX_USERS), with_users(&near, 1), near, walk(1, own.len() + 2), own];
    all.dedup();
    all
}

/// What the headline names, and what the step changes.
fn own_nodes(trace: &Trace, step: StepId, subgraph: &Subgraph<'_>) -> BTreeSet<NodeId> {
    let (record, effects) = (trace.step(step), trace.step(step).effects());
    let (leaves, boxed): (Vec<NodeId>, Vec<NodeId>) = effects
        .touched()
        .partition(|&id| subgraph.graphs().filter_map(|dag| dag.get(id)).all(|it| it.operands.is_empty()));
    let parts = record.legalization().into_iter().flat_map(|it| &it.parts).flat_map(|parts| &parts.values);
    let replacements = effects.replaced.iter().take(MAX_CHANGES).map(|pair| &pair.1);
    let named = record.node.into_iter().chain(Outcome::of(trace, step).map(|it| it.node()));
    let mut own: BTreeSet<NodeId> = named.chain(parts.chain(replacements).map(|value| value.node)).collect();
    // A leaf is drawn inside a user that is shown, and otherwise gets a box.
    own.extend(boxed.into_iter().chain(leaves).take(MAX_CHANGES));
    own.retain(|&id| subgraph.graphs().any(|dag| dag.contains(id)));
    own
}

/// Adds the operands up to `distance` edges away, the nearest first, until there are `most` nodes.
fn with_operands(
    subgraph: &Subgraph<'_>,
    own: &BTreeSet<NodeId>,
    chains: bool,
    distance: usize,
    most: usize,
) -> BTreeSet<NodeId> {
    let (mut found, mut queue) = (own.clone(), VecDeque::from_iter(own.iter().map(|&id| (id, 0))));
    let is_drawn = |dag: &Dag, value: &Value| {
        dag.get(value.node)
            .is_some_and(|it| !it.operands.is_empty() && (chains || it.edge_kind(value.result) != EdgeKind::Chain))
    };
    while let Some((id, depth)) = queue.pop_front().filter(|&(_, depth)| depth < distance) {
        for (dag, node) in subgraph.graphs().filter_map(|dag| Some((dag, dag.get(id)?))) {
            for operand in node.operands.iter().filter(|value| is_drawn(dag, value)) {
                if found.len() < most && found.insert(operand.node) {
                    queue.push_back((operand.node, depth + 1));
                }
            }
        }
    }
    found
}
