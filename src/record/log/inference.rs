//! What LLVM does without printing it: rewiring users, merging nodes that become equal, and deleting.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::entries::Form;
use super::mirror::Mirror;
use crate::graph::line::{DumpLine, Operand};
use crate::graph::{Node, NodeClass, NodeId, Value};
use crate::trace::Replacement;

/// So that the cost of a replacement does not grow with the step that it is in.
const RECENT_NODES: usize = 64;
/// Results past these are left to the next dump.
const MAX_RESULTS: usize = 64;

impl<'a> Mirror<'a> {
    /// The log names nodes and not results, so results are paired by their types.
    pub fn replace(&mut self, old: NodeId, new: NodeId, form: Form) {
        let (Some(old), Some(new)) = (self.graph.get(old).cloned(), self.graph.get(new).cloned()) else { return };
        if old.id == new.id {
            return;
        }
        let mut pairs = pair_results(&old, &new);
        if let [Replacement(from, to)] = &mut pairs[..] {
            // Of several results that would do, a fold mostly returns the one that the old node used.
            let fits = |it: &&Value| it.node == new.id && new.type_name(it.result) == old.type_name(from.result);
            *to = old.operands.iter().find(fits).copied().unwrap_or(*to);
        }
        match form {
            Form::Node | Form::Legalized => {}
            Form::Values if self.graph.is_new(new.id) => {}
            Form::Values | Form::Value => pairs.truncate(1),
            Form::Chain => pairs.retain(|pair| Some(pair.0) == chain(&old)),
        }
        let unpaired = chain(&old).filter(|&chain| form != Form::Value && pairs.iter().all(|pair| pair.0 != chain));
        if let Some(chain) = unpaired {
            // The access has moved to a new node, or else it is gone.
            let incoming = old.operands.first().copied().filter(|&value| self.is_chain(value));
            pairs.extend(self.newest_chain(old.id).or(incoming).map(|heir| Replacement(chain, heir)));
        }
        self.rewire(pairs);
    }

    /// Selection keeps a node, and may move its chain and its glue to other results.
    pub fn morph_selected(&mut self, subject: NodeId, line: &'a DumpLine) {
        let Some(old) = self.graph.get(subject).cloned() else { return };
        let id = if self.id(line.name) == Some(subject) { self.morph(line) } else { self.observe(line) };
        self.made.push(id);
        if id != subject {
            return self.replace(subject, id, Form::Node);
        }
        let Some(new) = self.graph.get(id).cloned() else { return };
        let mut moves = pair_results(&old, &new);
        moves.retain(|pair| pair.0 != pair.1 && matches!(old.type_name(pair.0.result), Some("ch" | "glue")));
        self.move_uses(id, &moves);
    }

    /// A target's own `Select` prints little or nothing, so its outcome is read from later lines.
    pub fn conclude_selection(&mut self, subject: NodeId) {
        let Some(old) = self.graph.get(subject).cloned().filter(|old| old.class != NodeClass::Machine) else { return };
        if self.is_proven_alive(subject) {
            let morphed = self.next_line(subject).filter(|line| line.node.opcode != old.opcode);
            if let Some(line) = morphed.filter(|line| self.has_operands_of(line)) {
                self.morph_selected(subject, line);
            }
        } else if let Some(heir) = self.heir_in_users(&old).or_else(|| self.newest_instruction(&old)) {
            self.replace(subject, heir, Form::Node);
        }
    }

    /// The combiner silently replaces each result of a `merge_values` by an operand, and Hexagon its marker.
    pub fn dissolve(&mut self, id: NodeId) {
        let is_wrapper = |node: &&Arc<Node>| matches!(&*node.opcode, "merge_values" | "HexagonISD::ISEL");
        if let Some(node) = self.graph.get(id).filter(is_wrapper).filter(|_| !self.is_proven_alive(id)) {
            let pair = |(result, &operand): (u16, &Value)| Replacement(Value { node: id, result }, operand);
            let pairs = (0..=u16::MAX).zip(&node.operands).map(pair).collect();
            self.rewire(pairs);
        }
    }

    /// Removes what has no users left, but for `spared`.
    pub fn collect(&mut self, spared: &[NodeId]) {
        while let Some(id) = self.graph.released.pop() {
            if self.graph.get(id).is_none() || spared.contains(&id) || self.is_proven_alive(id) {
                continue;
            }
            if !self.graph.is_used(id) {
                self.graph.remove(id);
            } else if let Some(pair) = self.folded_access(id) {
                self.rewire(vec![pair]);
            }
        }
    }

    /// A load whose value went into a new node leaves its chain to that node too.
    fn folded_access(&self, id: NodeId) -> Option<Replacement> {
        let node = self.graph.get(id).filter(|node| node.opcode == "load" && !self.graph.is_new(id))?;
        let (old, new) = (chain(node)?, self.newest_chain(id)?);
        let uses_value = |user: &Arc<Node>| user.operands.iter().any(|value| value.node == id && *value != old);
        let is_orphan = self.graph.users(id).next().is_some()
            && self.graph.users(id).all(|user| user.id != new.node && !uses_value(user));
        let is_heir = self.graph.is_new(new.node) || self.graph.get(new.node)?.opcode != "load";
        (is_orphan && is_heir).then_some(Replacement(old, new))
    }

    /// Gives the users of one node's results other values. A user that then equals another node gives way to it.
    fn rewire(&mut self, pairs: Vec<Replacement>) {
        let (mut pending, mut merged) = (vec![pairs], FxHashSet::default());
        while let Some(pairs) = pending.pop() {
            let Some(old) = pairs.first().map(|pair| pair.0.node) else { continue };
            for (user, twin) in self.move_uses(old, &pairs) {
                let versions = self.graph.get(user).zip(self.graph.get(twin));
                if let Some((user, twin)) = versions.filter(|_| !self.is_proven_alive(user) && merged.insert(user)) {
                    pending.push(pair_results(user, twin));
                }
            }
            self.graph.released.push(old);
            self.graph.replaced.extend(pairs);
        }
    }

    /// Returns each user that has become the twin of another node, with that node.
    fn move_uses(&mut self, old: NodeId, pairs: &[Replacement]) -> Vec<(NodeId, NodeId)> {
        let moved = |value: Value| pairs.iter().find(|pair| pair.0 == value).map_or(value, |pair| pair.1);
        self.graph.root = self.graph.root.map(moved);
        // A node that wraps the one it replaces keeps it.
        let is_heir = |user: NodeId| pairs.iter().any(|pair| pair.1.node == user && user != old);
        let users: Vec<Arc<Node>> = self.graph.users(old).filter(|user| !is_heir(user.id)).cloned().collect();
        let mut twins = Vec::new();
        for user in users {
            let node = Node { operands: user.operands.iter().copied().map(moved).collect(), ..Node::clone(&user) };
            if node.operands != user.operands {
                let twin = self.graph.twin(&node).filter(|&twin| twin != user.id && !node.types.ends_with("glue"));
                twins.extend(twin.map(|twin| (user.id, twin)));
                self.graph.set(node);
            }
        }
        twins
    }

    fn is_chain(&self, value: Value) -> bool {
        self.graph.get(value.node).is_some_and(|node| node.type_name(value.result) == Some("ch"))
    }

    fn recent(&self) -> impl Iterator<Item = &Arc<Node>> {
        self.made.iter().rev().take(RECENT_NODES).filter_map(|&id| self.graph.get(id))
    }

    fn newest_chain(&self, but: NodeId) -> Option<Value> {
        self.recent().filter(|node| node.id != but && !node.operands.is_empty()).find_map(|node| chain(node))
    }

    fn newest_instruction(&self, old: &Node) -> Option<NodeId> {
        let fits = |node: &&Arc<Node>| node.class == NodeClass::Machine && node.type_name(0) == old.type_name(0);
        self.recent().find(fits).map(|node| node.id)
    }

    /// What a user has in the node's place when it is next printed, if that exists by now or can.
    fn heir_in_users(&mut self, old: &Node) -> Option<NodeId> {
        let user = self.graph.users(old.id).next()?;
        let slot = user.operands.iter().position(|&value| value == Value::from(old.id))?;
        let line = self.next_line(user.id).filter(|line| line.node.opcode == user.opcode)?;
        let Operand::Reference(name, _) = *line.operands.get(slot)? else { return None };
        self.id(name).or_else(|| {
            let heir = self.index.next_line(name, self.at).filter(|heir| self.has_operands_of(heir))?;
            Some(self.observe(heir))
        })
    }

    fn has_operands_of(&self, line: &DumpLine) -> bool {
        line.references().all(|name| self.id(name).is_some())
    }
}

pub fn chain(node: &Node) -> Option<Value> {
    let result = node.type_names().take(MAX_RESULTS).position(|name| name == "ch")?;
    Some(Value { node: node.id, result: result.try_into().ok()? })
}

/// Each result of `old` with the first of `new` that has its type and is still free.
fn pair_results(old: &Node, new: &Node) -> Vec<Replacement> {
    let mut free: Vec<(u16, &str)> = (0..).zip(new.type_names().take(MAX_RESULTS)).collect();
    let pair = |(result, name): (u16, &str)| {
        let same = free.iter().position(|&(_, other)| other == name);
        // Selection may give a value any type of its size.
        let first = || free.iter().position(|&(_, other)| result == 0 && ![name, other].contains(&"ch"));
        let (heir, _) = free.remove(same.or_else(first)?);
        Some(Replacement(Value { node: old.id, result }, Value { node: new.id, result: heir }))
    };
    (0..).zip(old.type_names().take(MAX_RESULTS)).filter_map(pair).collect()
}
