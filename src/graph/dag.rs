//! The nodes of one block at one moment.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use petgraph::Direction;
use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;

use super::{Node, NodeId, Type, Value};

/// A graph of nodes. LLVM makes short-lived cycles on purpose, so nothing here assumes there are none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Dag {
    nodes: BTreeMap<NodeId, Arc<Node>>,
    pub root: Option<Value>,
}

impl Dag {
    pub fn get(&self, id: NodeId) -> Option<&Arc<Node>> {
        self.nodes.get(&id)
    }

    pub fn type_of(&self, value: Value) -> Option<Type> {
        self.get(value.node)?.value_type(value.result)
    }

    pub fn contains(&self, id: NodeId) -> bool {
        self.nodes.contains_key(&id)
    }

    /// The nodes, by rising number.
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = &Arc<Node>> {
        self.nodes.values()
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    pub fn is_ir(&self) -> bool {
        self.nodes().next().is_some_and(|node| node.ssa.is_some())
    }

    /// Adds or overwrites a node, and returns the one overwritten.
    pub fn insert(&mut self, node: Arc<Node>) -> Option<Arc<Node>> {
        self.nodes.insert(node.id, node)
    }

    pub fn remove(&mut self, id: NodeId) -> Option<Arc<Node>> {
        self.nodes.remove(&id)
    }

    /// An edge from each user to each of its operands. Repeated operands make one edge.
    pub fn uses(&self) -> DiGraphMap<NodeId, ()> {
        let mut graph = DiGraphMap::with_capacity(self.len(), 2 * self.len());
        for node in self.nodes() {
            graph.add_node(node.id);
        }
        for node in self.nodes() {
            for operand in node.operands.iter().filter(|operand| self.contains(operand.node)) {
                graph.add_edge(node.id, operand.node, ());
            }
        }
        graph
    }

    /// Every node, after its operands where no cycle forbids it, and otherwise by number.
    pub fn operands_first(&self) -> Vec<&Arc<Node>> {
        let mut order = Vec::with_capacity(self.len());
        let mut seen = BTreeSet::new();
        let mut path = Vec::new();
        for start in self.nodes() {
            if seen.insert(start.id) {
                path.push((start, start.operands.iter()));
            }
            while let Some((node, operands)) = path.last_mut() {
                match operands.find_map(|operand| self.get(operand.node).filter(|next| seen.insert(next.id))) {
                    Some(next) => path.push((next, next.operands.iter())),
                    None => {
                        order.push(*node);
                        path.pop();
                    }
                }
            }
        }
        order
    }

    /// The nodes that lie on a cycle that should not be there. In IR, cycles are what loops are made of.
    pub fn nodes_on_cycles(&self) -> BTreeSet<NodeId> {
        if self.is_ir() {
            return BTreeSet::new();
        }
        let uses = self.uses();
        kosaraju_scc(&uses)
            .into_iter()
            .filter(|group| group.len() > 1 || uses.contains_edge(group[0], group[0]))
            .flatten()
            .collect()
    }

    /// The nodes within `distance` edges of `centre`, in either direction.
    ///
    /// Leaves and the entry token are shared by unrelated nodes, so no path leads through them.
    pub fn neighbourhood(&self, centre: NodeId, distance: usize) -> BTreeSet<NodeId> {
        let uses = self.uses();
        let mut found: BTreeSet<NodeId> = self.get(centre).map(|node| node.id).into_iter().collect();
        let mut frontier: Vec<NodeId> = found.iter().copied().collect();
        for _ in 0..distance.min(self.len()) {
            frontier = frontier
                .into_iter()
                .flat_map(|id| [Direction::Outgoing, Direction::Incoming].map(|way| uses.neighbors_directed(id, way)))
                .flatten()
                .filter(|&id| found.insert(id) && !self.nodes[&id].operands.is_empty())
                .collect();
        }
        found
    }
}

impl FromIterator<Arc<Node>> for Dag {
    fn from_iter<I: IntoIterator<Item = Arc<Node>>>(nodes: I) -> Self {
        Dag { nodes: nodes.into_iter().map(|node| (node.id, node)).collect(), root: None }
    }
}
