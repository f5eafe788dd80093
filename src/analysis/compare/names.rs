//! Names for nodes that do not depend on their numbers: a hash of a node's text and of its operands' names.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, LazyLock};

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::graph::{Dag, Node, NodeId, Opcode, Value};
use crate::trace::Trace;

/// A node keeps its name when it is rewired, so a step costs only as much as it changes.
pub struct Names {
    known: FxHashMap<NodeId, u64>,
    pub referents: Referents,
}

/// Whether it counts which block, IR value or metadata a leaf refers to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Referents {
    Compared,
    /// A debug log gives their addresses, which differ in every run.
    Ignored,
}

impl Referents {
    pub fn between(traces: [&Trace; 2]) -> Referents {
        if traces.iter().any(|trace| !trace.capabilities().stable_names) {
            Referents::Ignored
        } else {
            Referents::Compared
        }
    }
}

impl Names {
    pub fn of_graph(dag: &Dag, referents: Referents) -> Names {
        let mut names = Names { known: FxHashMap::default(), referents };
        names.add(&dag.nodes().cloned().collect::<Vec<_>>());
        names
    }

    pub fn add(&mut self, nodes: &[Arc<Node>]) {
        let mut uses = DiGraph::<(), ()>::with_capacity(nodes.len(), 2 * nodes.len());
        let places: FxHashMap<NodeId, NodeIndex> = nodes.iter().map(|node| (node.id, uses.add_node(()))).collect();
        for node in nodes {
            for &operand in node.operands.iter().filter_map(|operand| places.get(&operand.node)) {
                uses.add_edge(places[&node.id], operand, ());
            }
        }
        // Operands come first. A cycle has no first node, so its nodes are named all at once, by the whole cycle too.
        for group in kosaraju_scc(&uses) {
            let members = || group.iter().map(|place| &nodes[place.index()]);
            if let [single] = group[..] {
                self.known.insert(nodes[single.index()].id, self.as_it_is(&nodes[single.index()]));
                continue;
            }
            for _ in 0..2 {
                let named: Vec<(NodeId, u64)> = members().map(|node| (node.id, self.as_it_is(node))).collect();
                let whole = sum(named.iter().map(|(_, name)| *name));
                self.known.extend(named.into_iter().map(|(id, name)| (id, hash((name, whole)))));
            }
        }
    }

    pub fn of(&self, id: NodeId) -> Option<u64> {
        self.known.get(&id).copied()
    }

    pub fn of_value(&self, value: Value) -> u64 {
        hash((self.of(value.node), value.result))
    }

    /// The name that the node would get now.
    pub fn as_it_is(&self, node: &Node) -> u64 {
        node.operands.iter().fold(self.label(node), |name, it| hash((name, self.of(it.node), it.result)))
    }

    /// A node's own text, without the names of IR values and blocks, the numbers of metadata, and addresses.
    pub fn label(&self, node: &Node) -> u64 {
        static INCIDENTAL: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"%ir\.("[^"]*"|[-\w.$]+)|![0-9]+|<0x[0-9a-f]+>|^<([^ ]+ )?%bb"#).expect("it is valid")
        });
        let has_referent = matches!(node.op(), Opcode::BasicBlock | Opcode::SrcValue | Opcode::MdNode);
        // The entry token has a second result only in newer LLVMs.
        if has_referent && self.referents == Referents::Ignored || node.op() == Opcode::EntryToken {
            return hash(&node.opcode);
        }
        let may_have_some = node.detail.contains('(') || node.op() == Opcode::BasicBlock;
        let detail = if may_have_some { INCIDENTAL.replace_all(&node.detail, "") } else { node.detail.as_str().into() };
        hash((&node.opcode, &node.types, &node.flags, detail, node.divergent))
    }
}

/// The nodes of each graph that the other lacks, although it has their operands. A leaf counts as part of its user.
pub fn lowest_differences(graphs: [&Dag; 2], referents: Referents) -> [Vec<NodeId>; 2] {
    let names = graphs.map(|dag| Names::of_graph(dag, referents));
    [0, 1].map(|side| {
        let others: FxHashSet<u64> = names[1 - side].known.values().copied().collect();
        let is_own = |node: &Node| !node.is_leaf() && names[side].of(node.id).is_some_and(|it| !others.contains(&it));
        let uses_own =
            |node: &Node| node.operands.iter().filter_map(|it| graphs[side].get(it.node)).any(|it| is_own(it));
        graphs[side].nodes().filter(|node| is_own(node) && !uses_own(node)).map(|node| node.id).collect()
    })
}

pub fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// The same in any order.
pub fn sum(hashes: impl Iterator<Item = u64>) -> u64 {
    hashes.fold(0, u64::wrapping_add)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_ignore_numbers_and_see_any_edit_even_in_cycles() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..200 {
            let size = random.usize(1..12);
            // Each node uses the next, so the first reaches all.
            let mut shape: Vec<(&str, [usize; 2])> = (0..size)
                .map(|at| (["add", "or"][random.usize(..2)], [(at + 1).min(size - 1), random.usize(..size)]))
                .collect();
            let mut name_of_first = |shape: &[(&str, [usize; 2])]| {
                let mut ids: Vec<NodeId> = (0..size as u32).map(NodeId).collect();
                random.shuffle(&mut ids);
                let nodes = shape.iter().zip(&ids).map(|(&(opcode, operands), &id)| {
                    let operands = operands.iter().map(|&at| Value::from(ids[at])).collect();
                    Arc::new(Node { id, opcode: opcode.into(), operands, ..Node::default() })
                });
                Names::of_graph(&nodes.collect(), Referents::Compared).of(ids[0])
            };
            let name = name_of_first(&shape);
            assert_eq!(name, name_of_first(&shape));
            shape[size - 1].0 = "xor";
            assert_ne!(name, name_of_first(&shape));
        }
    }
}
