//! Keeps a graph in line with what the log prints of its nodes.

use rustc_hash::{FxHashMap, FxHashSet};

use super::entries::Index;
use super::graph::Graph;
use crate::graph::line::{DumpLine, Name, Operand};
use crate::graph::parse::leaf_key;
use crate::graph::{Node, NodeId, Value};

const UNKNOWN: &str = "unknown";
const MAX_UNKNOWN_RESULTS: usize = 16;

pub struct Mirror<'a> {
    pub graph: Graph,
    pub index: Index<'a>,
    /// The position in the log. What stands here or later is still to come.
    pub at: usize,
    /// The largest number printed so far. LLVM numbers nodes in the order in which it makes them.
    pub newest: u32,
    /// The nodes that came in the current step, oldest first.
    pub made: Vec<NodeId>,
    ids: FxHashMap<Name, NodeId>,
    names: FxHashMap<NodeId, Name>,
    /// Above all of the log's numbers.
    next_free: u32,
    /// Nodes that have yet to get their operands.
    unlinked: Vec<(NodeId, &'a DumpLine)>,
}

impl<'a> Mirror<'a> {
    pub fn new(index: Index<'a>) -> Mirror<'a> {
        Mirror {
            graph: Graph::default(),
            next_free: index.largest_number().map_or(0, |number| number + 1),
            index,
            at: 0,
            newest: 0,
            made: Vec::new(),
            ids: FxHashMap::default(),
            names: FxHashMap::default(),
            unlinked: Vec::new(),
        }
    }

    pub fn id(&self, name: Name) -> Option<NodeId> {
        self.ids.get(&name).copied().filter(|&id| self.graph.get(id).is_some())
    }

    pub fn is_proven_alive(&self, id: NodeId) -> bool {
        self.names.get(&id).is_some_and(|&name| self.index.proves_alive(name, self.at))
    }

    /// How the log prints the node next. An address may be another node's by then.
    pub fn next_line(&self, id: NodeId) -> Option<&'a DumpLine> {
        self.index.next_line(self.names.get(&id).copied().filter(|name| name.number().is_some())?, self.at)
    }

    /// Makes the node what the line says, and brings in the operands that are missing.
    pub fn observe(&mut self, line: &'a DumpLine) -> NodeId {
        self.notice_reuse(line);
        self.morph(line)
    }

    /// The same for a node that may have become another kind of node.
    pub fn morph(&mut self, line: &'a DumpLine) -> NodeId {
        let id = self.id(line.name).unwrap_or_else(|| self.admit(line.name, line.node.clone()));
        self.unlinked.push((id, line));
        while let Some((id, line)) = self.unlinked.pop() {
            let old = self.graph.get(id).cloned();
            let operand = |(slot, operand): (usize, &Operand)| match operand {
                Operand::Reference(name, result) => self.value(*name, *result),
                Operand::Leaf(leaf) => self.leaf(leaf, old.as_ref().and_then(|old| old.operands.get(slot))).into(),
            };
            let operands = line.operands.iter().enumerate().map(operand).collect();
            self.graph.set(Node { id, operands, ..line.node.clone() });
        }
        id
    }

    /// Observes lines that were printed at one moment, in any order.
    pub fn observe_all(&mut self, lines: &[&'a DumpLine]) -> Vec<NodeId> {
        lines.iter().for_each(|line| self.notice_reuse(line));
        lines.iter().map(|&line| self.morph(line)).collect()
    }

    /// Removes all but these nodes and what they use.
    pub fn keep_only(&mut self, mut pending: Vec<NodeId>) {
        let mut kept = FxHashSet::default();
        while let Some(id) = pending.pop() {
            if let Some(node) = self.graph.get(id).filter(|_| kept.insert(id)) {
                pending.extend(node.operands.iter().map(|operand| operand.node));
            }
        }
        self.graph.ids().into_iter().filter(|id| !kept.contains(id)).for_each(|id| self.graph.remove(id));
    }

    /// LLVM gives a dead node's address to the next new one.
    fn notice_reuse(&mut self, line: &DumpLine) {
        let is_another = |old: &Node| match line.operands.is_empty() {
            true => leaf_key(old) != leaf_key(&line.node),
            false => old.opcode != line.node.opcode || old.types != line.node.types,
        };
        let old = self.id(line.name).and_then(|id| self.graph.get(id));
        if line.name.number().is_none() && old.is_some_and(|old| is_another(old)) {
            self.ids.remove(&line.name);
        }
    }

    fn value(&mut self, name: Name, result: u16) -> Value {
        let node = match (self.id(name), self.index.next_line(name, self.at)) {
            (Some(id), _) => id,
            (None, Some(line)) => {
                let id = self.admit(name, Node { detail: "?".into(), ..line.node.clone() });
                self.unlinked.push((id, line));
                id
            }
            (None, None) => {
                let detail = format!("<{name}>").into();
                self.admit(name, Node { opcode: UNKNOWN.into(), detail, ..Node::default() })
            }
        };
        let results = MAX_UNKNOWN_RESULTS.min(usize::from(result) + 1);
        if let Some(old) = self.graph.get(node).filter(|it| it.opcode == UNKNOWN && it.value_types().len() < results) {
            self.graph.set(Node { types: vec!["?"; results].join(",").into(), ..Node::clone(old) });
        }
        Value { node, result }
    }

    /// A leaf is printed inside its users without its number. `current` is what the user had in that place.
    fn leaf(&mut self, leaf: &Node, current: Option<&Value>) -> NodeId {
        let current = current.and_then(|value| self.graph.get(value.node));
        if let Some(same) = current.filter(|it| it.operands.is_empty() && leaf_key(it) == leaf_key(leaf)) {
            return same.id;
        }
        // There is one such leaf at a time, so one that has been made already and is printed later is this one.
        let later = self.index.next_leaf(leaf, self.at);
        let id = match later.filter(|line| line.name.number().is_some_and(|number| number <= self.newest)) {
            Some(line) => Some(self.id(line.name).unwrap_or_else(|| self.admit(line.name, line.node.clone()))),
            None => self.graph.twin(leaf),
        };
        id.unwrap_or_else(|| {
            let id = self.fresh_id();
            self.graph.set(Node { id, ..leaf.clone() });
            id
        })
    }

    fn admit(&mut self, name: Name, node: Node) -> NodeId {
        let own = name.number().map(NodeId).filter(|id| !self.names.contains_key(id));
        let id = own.unwrap_or_else(|| self.fresh_id());
        self.ids.insert(name, id);
        self.names.insert(id, name);
        self.graph.set(Node { id, ..node });
        self.made.push(id);
        id
    }

    fn fresh_id(&mut self) -> NodeId {
        self.next_free += 1;
        NodeId(self.next_free - 1)
    }
}
