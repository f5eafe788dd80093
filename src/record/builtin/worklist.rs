//! The combiner's stack. A node is on it at most once, and keeps its place when it is pushed again.

use rustc_hash::FxHashSet;

use super::graph::Graph;
use crate::graph::NodeId;

#[derive(Default)]
pub struct Worklist {
    /// A deleted node leaves a gap, so that nothing else moves. Numbers are never reused, so it can stay listed.
    stack: Vec<NodeId>,
    members: FxHashSet<NodeId>,
    pushes: Vec<NodeId>,
}

impl Worklist {
    pub fn extend(&mut self, nodes: impl IntoIterator<Item = NodeId>) {
        for id in nodes.into_iter().filter(|&id| self.members.insert(id)) {
            self.stack.push(id);
            self.pushes.push(id);
        }
    }

    pub fn pop(&mut self, graph: &Graph) -> Option<NodeId> {
        let popped = std::iter::from_fn(|| self.stack.pop()).find(|&id| graph.contains(id))?;
        self.members.remove(&popped);
        Some(popped)
    }

    /// The nodes that were pushed since the last call, and still exist.
    pub fn take_pushes(&mut self, graph: &Graph) -> Vec<NodeId> {
        self.pushes.drain(..).filter(|&id| graph.contains(id)).collect()
    }
}
