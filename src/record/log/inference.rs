//! What LLVM does without printing it: rewiring users, merging nodes that become equal, and deleting.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::entries::Replaced;
use super::graph::LogGraph;
use crate::graph::line::{DumpLine, Operand};
use crate::graph::{EdgeKind, Node, NodeClass, NodeId, Opcode, Type, Value};
use crate::record::tracked_graph::produces_glue;
use crate::trace::Replacement;

/// So that the cost of a replacement does not grow with the step that it is in.
const RECENT_NODES: usize = 64;
/// Results past these are left to the next dump.
const MAX_RESULTS: usize = 64;

impl<'a> LogGraph<'a> {
    /// The log names nodes and not results, so results are paired by their types.
    pub fn replace(&mut self, old: NodeId, new: NodeId, results: Replaced) {
        let (Some(old), Some(new)) = (self.nodes.get(old).cloned(), self.nodes.get(new).cloned()) else { return };
        if old.id == new.id {
            return;
        }
        let mut pairs = pair_results(&old, &new);
        if let [Replacement(from, to)] = &mut pairs[..] {
            // Of several results that would do, a fold mostly returns the one that the old node used.
            let fits = |it: &&Value| it.node == new.id && new.type_name(it.result) == old.type_name(from.result);
            *to = old.operands.iter().find(fits).copied().unwrap_or(*to);
        }
        match results {
            Replaced::Node | Replaced::Legalized => {}
            Replaced::Values if self.nodes.is_new(new.id) => {}
            Replaced::Values | Replaced::Value => pairs.truncate(1),
            Replaced::Chain => pairs.retain(|pair| Some(pair.0) == chain(&old)),
        }
        let unpaired =
            chain(&old).filter(|&chain| results != Replaced::Value && pairs.iter().all(|pair| pair.0 != chain));
        if let Some(chain) = unpaired {
            // The access has moved to a new node, or else it is gone.
            let is_chain = |value: &Value| self.nodes.get(value.node).is_some_and(|node| is_chain(node, value.result));
            let incoming = old.operands.first().copied().filter(is_chain);
            pairs.extend(self.newest_chain(old.id).or(incoming).map(|new| Replacement(chain, new)));
        }
        self.rewire(pairs);
    }

    /// Selection keeps a node, and may move its chain and its glue to other results.
    pub fn morph_selected(&mut self, subject: NodeId, line: &'a DumpLine) {
        let Some(old) = self.nodes.get(subject).cloned() else { return };
        let id = if self.id(line.name) == Some(subject) { self.morph(line) } else { self.observe(line) };
        self.made.push(id);
        if id != subject {
            return self.replace(subject, id, Replaced::Node);
        }
        let Some(new) = self.nodes.get(id).cloned() else { return };
        let mut moves = pair_results(&old, &new);
        moves.retain(|pair| pair.0 != pair.1 && old.edge_kind(pair.0.result) != EdgeKind::Value);
        self.move_uses(id, &moves);
    }

    /// A target's own `Select` prints little or nothing, so its outcome is read from later lines.
    pub fn conclude_selection(&mut self, subject: NodeId) {
        let Some(old) = self.nodes.get(subject).cloned().filter(|old| old.class != NodeClass::Machine) else { return };
        if self.is_proven_alive(subject) {
            let morphed = self.next_line(subject).filter(|line| line.node.opcode != old.opcode);
            if let Some(line) = morphed.filter(|line| self.has_operands_of(line)) {
                self.morph_selected(subject, line);
            }
        } else if let Some(replacement) = self.replacement_in_users(&old).or_else(|| self.newest_instruction(&old)) {
            self.replace(subject, replacement, Replaced::Node);
        }
    }

    /// The combiner silently replaces each result of a `merge_values` by an operand, and Hexagon its marker.
    pub fn forward_operands(&mut self, id: NodeId) {
        let is_wrapper = |node: &&Arc<Node>| node.op() == Opcode::MergeValues || node.opcode == "HexagonISD::ISEL";
        if let Some(node) = self.nodes.get(id).filter(is_wrapper).filter(|_| !self.is_proven_alive(id)) {
            let pair = |(result, &operand): (u16, &Value)| Replacement(Value { node: id, result }, operand);
            let pairs = (0..=u16::MAX).zip(&node.operands).map(pair).collect();
            self.rewire(pairs);
        }
    }

    /// Removes what has no users left, except for `kept`.
    pub fn remove_unused(&mut self, kept: &[NodeId]) {
        while let Some(id) = self.released.pop() {
            if !self.nodes.contains(id) || kept.contains(&id) || self.is_proven_alive(id) {
                continue;
            }
            if !self.nodes.is_used(id) {
                self.remove(id);
            } else if let Some(pair) = self.folded_access(id) {
                self.rewire(vec![pair]);
            }
        }
    }

    /// A load whose value went into a new node leaves its chain to that node too.
    fn folded_access(&self, id: NodeId) -> Option<Replacement> {
        let node = self.nodes.get(id).filter(|node| node.op() == Opcode::Load && !self.nodes.is_new(id))?;
        let (old, new) = (chain(node)?, self.newest_chain(id)?);
        let uses_value = |user: &Arc<Node>| user.operands.iter().any(|value| value.node == id && *value != old);
        let mut users = self.nodes.users(id);
        let is_only_chained =
            users.len() > 0 && users.all(|user| user != new.node && !uses_value(self.nodes.node(user)));
        let takes_over = self.nodes.is_new(new.node) || self.nodes.get(new.node)?.op() != Opcode::Load;
        (is_only_chained && takes_over).then_some(Replacement(old, new))
    }

    /// Gives the users of one node's results other values. A user that then equals another node is merged into it.
    fn rewire(&mut self, pairs: Vec<Replacement>) {
        let (mut pending, mut merged) = (vec![pairs], FxHashSet::default());
        while let Some(pairs) = pending.pop() {
            let Some(old) = pairs.first().map(|pair| pair.0.node) else { continue };
            for (user, equal) in self.move_uses(old, &pairs) {
                let versions = self.nodes.get(user).zip(self.nodes.get(equal));
                if let Some((user, equal)) = versions.filter(|_| !self.is_proven_alive(user) && merged.insert(user)) {
                    pending.push(pair_results(user, equal));
                }
            }
            self.released.push(old);
            self.nodes.replaced.extend(pairs);
        }
    }

    /// Returns each user that now equals another node, with that node.
    fn move_uses(&mut self, old: NodeId, pairs: &[Replacement]) -> Vec<(NodeId, NodeId)> {
        let moved = |value: Value| pairs.iter().find(|pair| pair.0 == value).map_or(value, |pair| pair.1);
        self.nodes.root = self.nodes.root.map(moved);
        // A node that wraps the one it replaces keeps it.
        let is_replacement = |user: NodeId| pairs.iter().any(|pair| pair.1.node == user && user != old);
        let mut equal_pairs = Vec::new();
        for id in self.users(old).into_iter().filter(|&user| !is_replacement(user)) {
            let user = self.nodes.node(id);
            let node = Node { operands: user.operands.iter().copied().map(moved).collect(), ..Node::clone(user) };
            if node.operands != user.operands {
                let equal = self.nodes.find_equal(&node).filter(|&equal| equal != id && !produces_glue(&node));
                equal_pairs.extend(equal.map(|equal| (id, equal)));
                self.set(node);
            }
        }
        equal_pairs
    }

    fn recent(&self) -> impl Iterator<Item = &Arc<Node>> {
        self.made.iter().rev().take(RECENT_NODES).filter_map(|&id| self.nodes.get(id))
    }

    fn newest_chain(&self, but: NodeId) -> Option<Value> {
        self.recent().filter(|node| node.id != but && !node.operands.is_empty()).find_map(|node| chain(node))
    }

    fn newest_instruction(&self, old: &Node) -> Option<NodeId> {
        let fits = |node: &&Arc<Node>| node.class == NodeClass::Machine && node.type_name(0) == old.type_name(0);
        self.recent().find(fits).map(|node| node.id)
    }

    /// What a user has in the node's place when it is next printed, if that exists by now or can.
    fn replacement_in_users(&mut self, old: &Node) -> Option<NodeId> {
        let user = self.nodes.node(self.nodes.users(old.id).min()?);
        let slot = user.operands.iter().position(|&value| value == Value::from(old.id))?;
        let line = self.next_line(user.id).filter(|line| line.node.opcode == user.opcode)?;
        let Operand::Reference(name, _) = *line.operands.get(slot)? else { return None };
        self.id(name).or_else(|| {
            let line = self.index.next_line(name, self.at).filter(|line| self.has_operands_of(line))?;
            Some(self.observe(line))
        })
    }

    fn has_operands_of(&self, line: &DumpLine) -> bool {
        line.references().all(|name| self.id(name).is_some())
    }
}

pub fn chain(node: &Node) -> Option<Value> {
    let result = node.value_types().take(MAX_RESULTS).position(|ty| ty == Type::CHAIN)?;
    Some(Value { node: node.id, result: result.try_into().ok()? })
}

fn is_chain(node: &Node, result: u16) -> bool {
    node.value_type(result) == Some(Type::CHAIN)
}

/// Each result of `old` with the first of `new` that has its type and is still free.
fn pair_results(old: &Node, new: &Node) -> Vec<Replacement> {
    let mut free: Vec<(u16, &str)> = (0..).zip(new.type_names().take(MAX_RESULTS)).collect();
    let pair = |(result, name): (u16, &str)| {
        let same = free.iter().position(|&(_, other)| other == name);
        // Selection may give a value any type of its size.
        let first = || free.iter().position(|&(other, _)| result == 0 && !is_chain(old, 0) && !is_chain(new, other));
        let (paired, _) = free.remove(same.or_else(first)?);
        Some(Replacement(Value { node: old.id, result }, Value { node: new.id, result: paired }))
    };
    (0..).zip(old.type_names().take(MAX_RESULTS)).filter_map(pair).collect()
}
