//! The merged graph that one picture shows: the nodes after a change, and what they were before it.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Subgraph, View};
use crate::graph::{Change, Dag, Diff, EdgeKind, Node, NodeId, Value};

/// For each node that differs, its earlier version; `None` if it had none.
pub type OldVersions = FxHashMap<NodeId, Option<Arc<Node>>>;

pub struct MergedGraph<'a> {
    pub after: &'a Dag,
    pub earlier: OldVersions,
    pub inline_leaves: bool,
    pub chains: bool,
}

/// An operand that a node has, or has just lost.
#[derive(Clone, Copy)]
pub struct Operand {
    pub index: usize,
    pub value: Value,
    pub change: Option<Change>,
    /// It comes along a back edge.
    pub is_back: bool,
}

impl<'a> MergedGraph<'a> {
    pub fn of(subgraph: &'a Subgraph, view: &View) -> MergedGraph<'a> {
        let after = &subgraph.after.dag;
        let earlier = subgraph.before.as_ref().map_or_else(OldVersions::default, |before| {
            Diff::between(before, after).iter().map(|(id, _)| (id, before.get(id).cloned())).collect()
        });
        MergedGraph { after, earlier, inline_leaves: view.inline_leaves, chains: view.chains }
    }

    pub fn draws_edge(&self, operand: Operand) -> bool {
        self.chains || self.edge_kind(operand) != EdgeKind::Chain
    }

    /// The node's latest version.
    pub fn node(&self, id: NodeId) -> Option<&Arc<Node>> {
        self.after.get(id).or_else(|| self.earlier_version(id))
    }

    fn earlier_version(&self, id: NodeId) -> Option<&Arc<Node>> {
        self.earlier.get(&id)?.as_ref()
    }

    pub fn change(&self, id: NodeId) -> Option<Change> {
        self.earlier.get(&id).map(|earlier| match earlier {
            None => Change::Added,
            Some(_) if self.after.contains(id) => Change::Changed,
            Some(_) => Change::Removed,
        })
    }

    /// Every node, by rising number.
    pub fn nodes(&self) -> Vec<&Arc<Node>> {
        let removed = self.earlier.values().flatten().filter(|node| !self.after.contains(node.id));
        let mut nodes: Vec<_> = self.after.nodes().chain(removed).collect();
        nodes.sort_by_key(|node| node.id);
        nodes
    }

    /// The nodes in view that have a box of their own, by rising number.
    pub fn boxed_nodes(&self, subgraph: &Subgraph) -> Vec<&Arc<Node>> {
        let mut nodes = self.nodes();
        nodes.retain(|node| subgraph.shows(node.id));
        let used: FxHashSet<NodeId> =
            nodes.iter().flat_map(|node| self.operands(node)).map(|operand| operand.value.node).collect();
        nodes.retain(|node| !(used.contains(&node.id) && self.is_inline(node)));
        nodes
    }

    /// Whether the node's users show it inside themselves.
    pub fn is_inline(&self, node: &Node) -> bool {
        self.inline_leaves
            && node.operands.is_empty()
            && self.earlier_version(node.id).is_none_or(|earlier| earlier.operands.is_empty())
    }

    /// The operands in order, each lost one before the one that has its number now.
    pub fn operands(&self, node: &Node) -> Vec<Operand> {
        let change = self.change(node.id);
        let is_back = |node: &Node, index| node.ssa.as_ref().is_some_and(|ssa| ssa.back.contains(&index));
        let listed = |(index, &value): (usize, &Value)| Operand { index, value, change, is_back: is_back(node, index) };
        let mut operands: Vec<Operand> = node.operands.iter().enumerate().map(listed).collect();
        if let (Some(Change::Changed), Some(earlier)) = (change, self.earlier_version(node.id)) {
            // Selection shifts operands, so they are matched by value and not by number.
            let [old, new] = [&**earlier, node].map(|node| node.operands.iter().collect::<FxHashSet<_>>());
            for operand in &mut operands {
                operand.change = (!old.contains(&operand.value)).then_some(Change::Added);
            }
            let lost = earlier.operands.iter().enumerate().filter(|(_, value)| !new.contains(value));
            operands.extend(lost.map(|(index, &value)| Operand {
                index,
                value,
                change: Some(Change::Removed),
                is_back: is_back(earlier, index),
            }));
            operands.sort_by_key(|operand| (operand.index, operand.change != Some(Change::Removed)));
        }
        operands
    }

    pub fn edge_kind(&self, operand: Operand) -> EdgeKind {
        if operand.is_back {
            return EdgeKind::Back;
        }
        let Value { node, result } = operand.value;
        let earlier = self.earlier_version(node).filter(|_| operand.change == Some(Change::Removed));
        earlier.or_else(|| self.node(node)).map_or(EdgeKind::Value, |node| node.edge_kind(result))
    }
}
