//! A graph that a recorder edits. It knows each node's users, finds equal nodes, and turns its changes into effects.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::graph::{Node, NodeId, Type, Value};
use crate::trace::{Effects, Replacement};

/// An operand need not exist: it may be added after its user, or removed before it.
#[derive(Default)]
pub struct TrackedGraph {
    pub root: Option<Value>,
    /// The replacements since effects were last taken.
    pub replaced: Vec<Replacement>,
    /// Each node, with its use of each operand.
    nodes: FxHashMap<NodeId, (Arc<Node>, SmallVec<[UseId; 4]>)>,
    use_lists: FxHashMap<NodeId, BTreeMap<UseId, NodeId>>,
    last_use: UseId,
    /// By the hash of [`cse_key`]. A collision only hides a node from [`Self::find_equal`].
    cse_map: FxHashMap<u64, NodeId>,
    /// Each node that was touched since effects were last taken, as it was then.
    originals: BTreeMap<NodeId, Option<Arc<Node>>>,
    original_root: Option<Value>,
}

/// Uses are numbered as they are made, so a use list keeps their order and still drops one without a search.
type UseId = u64;

impl TrackedGraph {
    pub fn get(&self, id: NodeId) -> Option<&Arc<Node>> {
        self.nodes.get(&id).map(|(node, _)| node)
    }

    /// Panics unless the node exists.
    pub fn node(&self, id: NodeId) -> &Arc<Node> {
        &self.nodes[&id].0
    }

    pub fn contains(&self, id: NodeId) -> bool {
        self.nodes.contains_key(&id)
    }

    /// Every node, by rising number.
    pub fn ids(&self) -> Vec<NodeId> {
        let mut ids: Vec<NodeId> = self.nodes.keys().copied().collect();
        ids.sort_unstable();
        ids
    }

    /// Once for each use, the newest first, as LLVM walks them.
    pub fn users(&self, id: NodeId) -> impl ExactSizeIterator<Item = NodeId> + '_ {
        self.use_lists.get(&id).map(BTreeMap::values).unwrap_or_default().rev().copied()
    }

    /// The root counts as used.
    pub fn is_used(&self, id: NodeId) -> bool {
        self.users(id).len() > 0 || self.root.is_some_and(|root| root.node == id)
    }

    /// Whether it was added since effects were last taken.
    pub fn is_new(&self, id: NodeId) -> bool {
        matches!(self.originals.get(&id), Some(None))
    }

    /// All for which [`Self::is_new`] holds, by rising number.
    pub fn new_ids(&self) -> Vec<NodeId> {
        self.originals.iter().filter(|(_, original)| original.is_none()).map(|(&id, _)| id).collect()
    }

    /// The node in the CSE map that computes the same.
    pub fn find_equal(&self, node: &Node) -> Option<NodeId> {
        self.cse_map.get(&cse_hash(node)).copied().filter(|&id| cse_key(self.node(id)) == cse_key(node))
    }

    /// The node takes the place of any equal one, and stays there until it is overwritten or removed.
    pub fn add_to_cse_map(&mut self, id: NodeId) {
        self.cse_map.insert(cse_hash(self.node(id)), id);
    }

    /// Adds or overwrites a node. An operand that stays the same keeps its place in its use list.
    pub fn insert(&mut self, node: Node) {
        let (id, old) = (node.id, self.take(node.id));
        let mut old_uses = old.iter().flat_map(|(old, uses)| old.operands.iter().zip(uses));
        let mut uses = SmallVec::new();
        for operand in &node.operands {
            match old_uses.next() {
                Some((same, &kept)) if same == operand => uses.push(kept),
                dropped => {
                    self.remove_uses(dropped);
                    self.last_use += 1;
                    self.use_lists.entry(operand.node).or_default().insert(self.last_use, id);
                    uses.push(self.last_use);
                }
            }
        }
        self.remove_uses(old_uses);
        self.nodes.insert(id, (Arc::new(node), uses));
    }

    /// Its users must go too, or get a node of that number back.
    pub fn remove(&mut self, id: NodeId) {
        if let Some((node, uses)) = self.take(id) {
            self.remove_uses(node.operands.iter().zip(&uses));
        }
        if self.users(id).len() == 0 {
            self.use_lists.remove(&id);
        }
    }

    /// All that has changed since the last call.
    pub fn take_effects(&mut self) -> Effects {
        let root = self.root.filter(|_| self.root != self.original_root);
        self.original_root = self.root;
        let mut effects = Effects { root, replaced: std::mem::take(&mut self.replaced), ..Effects::default() };
        effects
            .replaced
            .retain(|Replacement(old, new)| old != new && !self.is_new(old.node) && self.contains(new.node));
        for (id, original) in std::mem::take(&mut self.originals) {
            match (original, self.get(id)) {
                (None, Some(node)) => effects.added.push(node.clone()),
                (Some(original), Some(node)) if original != *node => effects.updated.push(node.clone()),
                (Some(_), None) => effects.removed.push(id),
                _ => {}
            }
        }
        effects
    }

    /// Every change starts here. The node leaves the graph and the CSE map, but not yet its operands' use lists.
    fn take(&mut self, id: NodeId) -> Option<(Arc<Node>, SmallVec<[UseId; 4]>)> {
        let taken = self.nodes.remove(&id);
        let node = taken.as_ref().map(|(node, _)| node);
        self.originals.entry(id).or_insert_with(|| node.cloned());
        if let Some(hash) = node.map(|node| cse_hash(node)).filter(|hash| self.cse_map.get(hash) == Some(&id)) {
            self.cse_map.remove(&hash);
        }
        taken
    }

    fn remove_uses<'a>(&mut self, uses: impl IntoIterator<Item = (&'a Value, &'a UseId)>) {
        for (operand, use_id) in uses {
            self.use_lists.entry(operand.node).or_default().remove(use_id);
        }
    }
}

/// All that makes two nodes compute the same.
pub fn cse_key(node: &Node) -> impl Hash + Eq {
    (&node.opcode, &node.types, &node.detail, &node.operands)
}

fn cse_hash(node: &Node) -> u64 {
    FxBuildHasher.hash_one(cse_key(node))
}

/// Glue ties a node to one user, so LLVM never merges such a node with an equal one.
pub fn produces_glue(node: &Node) -> bool {
    node.value_types().last() == Some(Type::GLUE)
}
