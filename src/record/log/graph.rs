//! A graph that knows each node's users, and what has changed since it was last asked.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::graph::{Node, NodeId, Value};
use crate::trace::{Effects, Replacement};

#[derive(Default)]
pub struct Graph {
    pub root: Option<Value>,
    /// Nodes that may have lost their last user.
    pub released: Vec<NodeId>,
    pub replaced: Vec<Replacement>,
    nodes: BTreeMap<NodeId, Arc<Node>>,
    users: FxHashMap<NodeId, BTreeSet<NodeId>>,
    by_shape: FxHashMap<u64, NodeId>,
    /// The nodes that were touched, as they were.
    before: BTreeMap<NodeId, Option<Arc<Node>>>,
    root_before: Option<Value>,
}

impl Graph {
    pub fn get(&self, id: NodeId) -> Option<&Arc<Node>> {
        self.nodes.get(&id)
    }

    pub fn ids(&self) -> Vec<NodeId> {
        self.nodes.keys().copied().collect()
    }

    pub fn users(&self, id: NodeId) -> impl Iterator<Item = &Arc<Node>> {
        self.users.get(&id).into_iter().flatten().filter_map(|&user| self.get(user))
    }

    pub fn is_used(&self, id: NodeId) -> bool {
        self.users(id).next().is_some() || self.root.is_some_and(|root| root.node == id)
    }

    /// Whether it has come since the last effects were taken.
    pub fn is_new(&self, id: NodeId) -> bool {
        matches!(self.before.get(&id), Some(None))
    }

    /// The node that LLVM would take for the same one.
    pub fn twin(&self, node: &Node) -> Option<NodeId> {
        let twin = self.get(*self.by_shape.get(&FxBuildHasher.hash_one(shape(node)))?)?;
        (shape(twin) == shape(node)).then_some(twin.id)
    }

    pub fn set(&mut self, node: Node) {
        if self.get(node.id).is_some_and(|old| **old == node) {
            return;
        }
        self.remove(node.id);
        for operand in &node.operands {
            self.users.entry(operand.node).or_default().insert(node.id);
        }
        self.by_shape.insert(FxBuildHasher.hash_one(shape(&node)), node.id);
        self.nodes.insert(node.id, Arc::new(node));
    }

    /// Its users must go too, or get a node of that number back.
    pub fn remove(&mut self, id: NodeId) {
        let old = self.nodes.remove(&id);
        if let Some(old) = &old {
            for operand in &old.operands {
                if self.users.get_mut(&operand.node).is_some_and(|users| users.remove(&id)) {
                    self.released.push(operand.node);
                }
            }
            let hash = FxBuildHasher.hash_one(shape(old));
            if self.by_shape.get(&hash) == Some(&id) {
                self.by_shape.remove(&hash);
            }
        }
        self.before.entry(id).or_insert(old);
    }

    pub fn take_effects(&mut self) -> Effects {
        let mut effects = Effects::default();
        // A value that is replaced twice in one step is shown with its last heir.
        let mut heirs = BTreeMap::new();
        for Replacement(old, new) in std::mem::take(&mut self.replaced).into_iter().rev() {
            let heir = heirs.get(&new).copied().unwrap_or(new);
            heirs.insert(old, heir);
        }
        let spans_the_step =
            |(old, new): &(Value, Value)| old != new && !self.is_new(old.node) && self.nodes.contains_key(&new.node);
        effects.replaced = heirs.into_iter().filter(spans_the_step).map(|(old, new)| Replacement(old, new)).collect();
        for (id, old) in std::mem::take(&mut self.before) {
            match (old, self.get(id)) {
                (None, Some(new)) => effects.added.push(new.clone()),
                (Some(old), Some(new)) if old != *new => effects.updated.push(new.clone()),
                (Some(_), None) => effects.removed.push(id),
                _ => {}
            }
        }
        effects.root = self.root.filter(|_| self.root != self.root_before);
        self.root_before = self.root;
        self.released.clear();
        effects
    }
}

fn shape(node: &Node) -> (&str, &str, &str, &[Value]) {
    (&node.opcode, &node.types, &node.detail, &node.operands)
}
