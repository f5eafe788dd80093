//! One block's graph, kept in line with what the log prints of its nodes.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::entries::LineIndex;
use crate::graph::line::{DumpLine, Name, Operand};
use crate::graph::parse::leaf_key;
use crate::graph::{Node, NodeId, Value};
use crate::record::tracked_graph::TrackedGraph;
use crate::trace::{Effects, Replacement};

const UNKNOWN: &str = "unknown";
const MAX_UNKNOWN_RESULTS: usize = 16;

#[derive(Default)]
pub struct LogGraph<'a> {
    pub nodes: TrackedGraph,
    /// Nodes that may have lost their last user.
    pub released: Vec<NodeId>,
    pub index: LineIndex<'a>,
    /// The position in the log. What stands here or later is still to come.
    pub at: usize,
    /// The largest number printed so far. LLVM numbers nodes in the order in which it makes them.
    max_number: u32,
    /// The nodes that came in the current step, oldest first.
    pub made: Vec<NodeId>,
    ids: FxHashMap<Name, NodeId>,
    names: FxHashMap<NodeId, Name>,
    /// Above all of the log's numbers.
    next_free: u32,
    /// Nodes that have yet to get their operands.
    unlinked: Vec<(NodeId, &'a DumpLine)>,
}

/// The log names the node, and never prints it.
pub fn is_unknown(node: &Node) -> bool {
    node.opcode == UNKNOWN
}

impl<'a> LogGraph<'a> {
    pub fn new(index: LineIndex<'a>) -> LogGraph<'a> {
        LogGraph { next_free: index.largest_number().map_or(0, |number| number + 1), index, ..LogGraph::default() }
    }

    pub fn id(&self, name: Name) -> Option<NodeId> {
        self.ids.get(&name).copied().filter(|&id| self.nodes.contains(id))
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
        let id = self.id(line.name).unwrap_or_else(|| self.add_named(line.name, line.node.clone()));
        self.unlinked.push((id, line));
        while let Some((id, line)) = self.unlinked.pop() {
            let old = self.nodes.get(id).cloned();
            let operand = |(slot, operand): (usize, &Operand)| match operand {
                Operand::Reference(name, result) => self.value(*name, *result),
                Operand::Leaf(leaf) => self.leaf(leaf, old.as_ref().and_then(|old| old.operands.get(slot))).into(),
            };
            let operands = line.operands.iter().enumerate().map(operand).collect();
            self.set(Node { id, operands, ..line.node.clone() });
        }
        id
    }

    /// Observes lines that were printed at one moment, in any order.
    pub fn observe_all(&mut self, lines: &[&'a DumpLine]) -> Vec<NodeId> {
        self.note_numbers(lines.iter().copied());
        lines.iter().for_each(|line| self.notice_reuse(line));
        lines.iter().map(|&line| self.morph(line)).collect()
    }

    pub fn note_numbers(&mut self, lines: impl IntoIterator<Item = &'a DumpLine>) {
        let names = lines.into_iter().flat_map(|line| line.references().chain([line.name]));
        self.max_number = names.filter_map(Name::number).fold(self.max_number, u32::max);
    }

    /// Removes all but these nodes and what they use.
    pub fn keep_only(&mut self, mut pending: Vec<NodeId>) {
        let mut kept = FxHashSet::default();
        while let Some(id) = pending.pop() {
            if let Some(node) = self.nodes.get(id).filter(|_| kept.insert(id)) {
                pending.extend(node.operands.iter().map(|operand| operand.node));
            }
        }
        self.nodes.ids().into_iter().filter(|id| !kept.contains(id)).for_each(|id| self.remove(id));
    }

    /// Adds or overwrites a node. Of equal nodes, the one that was set last is found.
    pub fn set(&mut self, node: Node) {
        let id = node.id;
        if self.nodes.get(id).is_none_or(|old| **old != node) {
            self.remove(id);
            self.nodes.insert(node);
            self.nodes.add_to_cse_map(id);
        }
    }

    pub fn remove(&mut self, id: NodeId) {
        let operands = self.nodes.get(id).into_iter().flat_map(|node| &node.operands).map(|operand| operand.node);
        let mut seen = FxHashSet::default();
        self.released.extend(operands.filter(|&operand| seen.insert(operand)));
        self.nodes.remove(id);
    }

    /// Each user once, by rising number, since a log does not show the order of use lists.
    pub fn users(&self, id: NodeId) -> BTreeSet<NodeId> {
        self.nodes.users(id).collect()
    }

    /// Ends the current step. A value that it replaced twice is shown with its last replacement.
    pub fn take_effects(&mut self) -> Effects {
        let mut last = BTreeMap::new();
        for Replacement(old, new) in self.nodes.replaced.drain(..).rev() {
            last.insert(old, last.get(&new).copied().unwrap_or(new));
        }
        self.nodes.replaced.extend(last.into_iter().map(|(old, new)| Replacement(old, new)));
        self.released.clear();
        self.nodes.take_effects()
    }

    /// LLVM gives a dead node's address to the next new one.
    fn notice_reuse(&mut self, line: &DumpLine) {
        let is_another = |old: &Node| match line.operands.is_empty() {
            true => leaf_key(old) != leaf_key(&line.node),
            false => old.opcode != line.node.opcode || old.types != line.node.types,
        };
        let old = self.id(line.name).and_then(|id| self.nodes.get(id));
        if line.name.number().is_none() && old.is_some_and(|old| is_another(old)) {
            self.ids.remove(&line.name);
        }
    }

    fn value(&mut self, name: Name, result: u16) -> Value {
        let node = match (self.id(name), self.index.next_line(name, self.at)) {
            (Some(id), _) => id,
            (None, Some(line)) => {
                let id = self.add_named(name, Node { detail: "?".into(), ..line.node.clone() });
                self.unlinked.push((id, line));
                id
            }
            (None, None) => {
                let detail = format!("<{name}>").into();
                self.add_named(name, Node { opcode: UNKNOWN.into(), detail, ..Node::default() })
            }
        };
        let results = MAX_UNKNOWN_RESULTS.min(usize::from(result) + 1);
        if let Some(old) = self.nodes.get(node).filter(|it| it.opcode == UNKNOWN && it.value_types().len() < results) {
            self.set(Node { types: vec!["?"; results].join(",").into(), ..Node::clone(old) });
        }
        Value { node, result }
    }

    /// A leaf is printed inside its users without its number. `current` is what the user had in that place.
    fn leaf(&mut self, leaf: &Node, current: Option<&Value>) -> NodeId {
        let current = current.and_then(|value| self.nodes.get(value.node));
        if let Some(same) = current.filter(|it| it.operands.is_empty() && leaf_key(it) == leaf_key(leaf)) {
            return same.id;
        }
        // There is one such leaf at a time, so one that has been made already and is printed later is this one.
        let later = self.index.next_leaf(leaf, self.at);
        let id = match later.filter(|line| line.name.number().is_some_and(|number| number <= self.max_number)) {
            Some(line) => Some(self.id(line.name).unwrap_or_else(|| self.add_named(line.name, line.node.clone()))),
            None => self.nodes.find_equal(leaf),
        };
        id.unwrap_or_else(|| {
            let id = self.fresh_id();
            self.set(Node { id, ..leaf.clone() });
            id
        })
    }

    fn add_named(&mut self, name: Name, node: Node) -> NodeId {
        let own = name.number().map(NodeId).filter(|id| !self.names.contains_key(id));
        let id = own.unwrap_or_else(|| self.fresh_id());
        self.ids.insert(name, id);
        self.names.insert(id, name);
        self.set(Node { id, ..node });
        self.made.push(id);
        id
    }

    fn fresh_id(&mut self) -> NodeId {
        self.next_free += 1;
        NodeId(self.next_free - 1)
    }
}
