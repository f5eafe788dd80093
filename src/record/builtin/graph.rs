//! The engine's SelectionDAG. Equal nodes are merged as they arise, as by LLVM's CSE.

use std::ops::Deref;

use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::typing::checked_opcode;
use crate::graph::{Node, NodeId, Opcode, Type, Value};
use crate::record::tracked_graph::{TrackedGraph, produces_glue};
use crate::trace::{Effects, Replacement};

/// It is read as a [`TrackedGraph`], and changed only through its own methods. These panic unless a node exists.
pub struct Graph {
    nodes: TrackedGraph,
    /// What [`checked_opcode`] gave for each node.
    opcodes: FxHashMap<NodeId, Opcode>,
    next_id: u32,
    /// The IR line and the debug location that new nodes get.
    origin: (Option<u32>, SmolStr),
}

impl Deref for Graph {
    type Target = TrackedGraph;

    fn deref(&self) -> &TrackedGraph {
        &self.nodes
    }
}

impl Default for Graph {
    /// A graph of the entry token alone.
    fn default() -> Graph {
        let entry = Node { opcode: Opcode::EntryToken.name().into(), types: "ch,glue".into(), ..Node::default() };
        Graph::from_dag(vec![entry], NodeId(0).into())
    }
}

impl Graph {
    /// Keeps the nodes' numbers. Every operand must be among them; uses are ordered as the nodes are.
    pub fn from_dag(nodes: Vec<Node>, root: Value) -> Graph {
        let next_id = nodes.iter().map(|node| node.id.0 + 1).max().unwrap_or(0);
        let mut graph =
            Graph { nodes: Default::default(), opcodes: Default::default(), next_id, origin: Default::default() };
        graph.set_root(root);
        nodes.into_iter().for_each(|node| _ = graph.insert(node));
        graph.ids().into_iter().for_each(|id| graph.check_types(id));
        graph
    }

    pub fn root(&self) -> Value {
        self.nodes.root.expect("it is set from the start")
    }

    pub fn set_root(&mut self, root: Value) {
        self.nodes.root = Some(root);
    }

    pub fn set_origin(&mut self, ir_line: Option<u32>, location: SmolStr) {
        self.origin = (ir_line, location);
    }

    pub fn take_effects(&mut self) -> Effects {
        self.nodes.take_effects()
    }

    /// `Other` for any node that no fold may look into.
    pub fn op(&self, value: Value) -> Opcode {
        self.opcodes[&value.node]
    }

    /// A type that the engine does not know reads as a chain.
    pub fn type_of(&self, value: Value) -> Type {
        self.node(value.node).value_type(value.result).filter(Type::is_fixed).unwrap_or(Type::CHAIN)
    }

    pub fn is_dead(&self, id: NodeId) -> bool {
        !self.is_used(id) && self.node(id).op() != Opcode::EntryToken
    }

    /// Operands before users, in the order that `SelectionDAG::AssignTopologicalOrder` gives.
    pub fn topological_order(&self) -> Vec<NodeId> {
        let mut order = self.ids();
        order.retain(|&id| self.node(id).operands.is_empty());
        let (mut placed_operands, mut next) = (FxHashMap::<NodeId, usize>::default(), 0);
        while let Some(&id) = order.get(next) {
            for user in self.users(id) {
                let placed = placed_operands.entry(user).or_default();
                *placed += 1;
                order.extend((*placed == self.node(user).operands.len()).then_some(user));
            }
            next += 1;
        }
        order
    }

    /// Gives the node a number and adds it, unless there is an equal one. It simplifies nothing.
    pub fn intern(&mut self, mut node: Node) -> Value {
        if let Some(existing) = self.find_equal(&node) {
            self.intersect_flags(existing, &node.flags);
            return existing.into();
        }
        let id = NodeId(self.next_id);
        self.next_id += 1;
        if !node.operands.is_empty() {
            (node.ir_line, node.location) = self.origin.clone();
        }
        self.nodes.insert(Node { id, ..node });
        self.add_to_cse_map(id);
        self.check_types(id);
        id.into()
    }

    /// Makes every user of `old` use `new`. A user that thereby equals another node is merged into that node.
    pub fn replace_value(&mut self, old: Value, new: Value) {
        let (mut pending, mut merged_into) = (vec![(old, new)], FxHashMap::<NodeId, NodeId>::default());
        while let Some((old, mut new)) = pending.pop() {
            while let Some(&existing) = merged_into.get(&new.node) {
                new.node = existing;
            }
            if old == new {
                continue;
            }
            self.nodes.replaced.push(Replacement(old, new));
            self.set_root(if self.root() == old { new } else { self.root() });
            for user in self.users(old.node).collect::<Vec<_>>() {
                if !merged_into.contains_key(&user)
                    && let Some(node) = self.replace_operand(user, old, new)
                {
                    merged_into.insert(user, node);
                    let results = 0..self.node(user).value_types().len() as u16;
                    pending.extend(results.map(|result| (Value { node: user, result }, Value { node, result })));
                }
            }
        }
        merged_into.keys().for_each(|&merged| self.remove(merged));
    }

    /// Returns the node that the user now equals, if there is one.
    fn replace_operand(&mut self, user: NodeId, old: Value, new: Value) -> Option<NodeId> {
        let mut node = Node::clone(Some(self.node(user)).filter(|node| node.operands.contains(&old))?);
        node.operands.iter_mut().filter(|operand| **operand == old).for_each(|operand| *operand = new);
        let existing = self.insert(node)?;
        self.intersect_flags(existing, &self.node(user).flags.clone());
        Some(existing)
    }

    /// Turns a node into another in place, as selection does. Its old operands stay, even if they are now dead.
    pub fn morph(&mut self, id: NodeId, into: Node) {
        let old = self.node(id).clone();
        // As in LLVM, all of its uses are new, even of an operand that it had before.
        self.remove(id);
        self.insert(Node { id, ir_line: old.ir_line, location: old.location.clone(), ..into });
        self.check_types(id);
    }

    /// Removes a dead node, and the operands that die with it. Returns the operands that live on.
    pub fn remove_if_dead(&mut self, id: NodeId) -> Vec<NodeId> {
        let (mut pending, mut survivors) = (vec![id], Vec::new());
        while let Some(next) = pending.pop() {
            if self.contains(next) && self.is_dead(next) {
                pending.extend(self.node(next).operands.iter().map(|operand| operand.node));
                self.remove(next);
            } else if next != id {
                survivors.push(next);
            }
        }
        survivors.retain(|&survivor| self.contains(survivor));
        survivors
    }

    pub fn remove_dead_nodes(&mut self) {
        for id in self.ids() {
            self.remove_if_dead(id);
        }
    }

    /// Removes what the current step has made and not used.
    pub fn remove_dead_new_nodes(&mut self) {
        for id in self.new_ids().into_iter().rev() {
            if self.contains(id) && self.is_dead(id) {
                self.remove(id);
            }
        }
    }

    /// Adds or overwrites a node. It enters the CSE map unless an equal node is there, which is then returned.
    fn insert(&mut self, node: Node) -> Option<NodeId> {
        let id = node.id;
        self.nodes.insert(node);
        let existing = self.find_equal(self.node(id));
        if existing.is_none() {
            self.add_to_cse_map(id);
        }
        existing
    }

    fn add_to_cse_map(&mut self, id: NodeId) {
        if !produces_glue(self.node(id)) {
            self.nodes.add_to_cse_map(id);
        }
    }

    fn check_types(&mut self, id: NodeId) {
        let opcode = checked_opcode(self.node(id), |value| self.node(value.node).value_type(value.result));
        self.opcodes.insert(id, opcode);
    }

    fn remove(&mut self, id: NodeId) {
        self.nodes.remove(id);
        self.opcodes.remove(&id);
    }

    /// A node that stands for two may promise only what both did. It goes by the text, so as to keep unknown flags.
    fn intersect_flags(&mut self, id: NodeId, other: &str) {
        let node = self.node(id);
        let common: Vec<&str> = node.flags.split(' ').filter(|flag| other.split(' ').any(|it| it == *flag)).collect();
        let flags = common.join(" ").into();
        if node.flags != flags {
            self.insert(Node { flags, ..Node::clone(node) });
        }
    }
}
