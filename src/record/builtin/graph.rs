//! A SelectionDAG that can be rewritten: no two nodes are alike, and each knows its users.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use smol_str::SmolStr;

use super::facts::Facts;
use crate::graph::{Node, NodeId, Type, Value};
use crate::trace::{Effects, Replacement};

/// Methods that take a node panic unless it exists.
pub struct Graph {
    slots: FxHashMap<NodeId, Slot>,
    by_shape: FxHashMap<Shape, NodeId>,
    root: Value,
    next_id: u32,
    next_use: u64,
    /// The IR line and the debug location that new nodes get.
    origin: (Option<u32>, SmolStr),
    /// For each node that the current step has touched, what it was before.
    originals: BTreeMap<NodeId, Option<Arc<Node>>>,
    replaced: Vec<Replacement>,
    reported_root: Option<Value>,
}

struct Slot {
    node: Arc<Node>,
    facts: Facts,
    /// By the number of each use.
    users: BTreeMap<u64, NodeId>,
    /// The numbers of this node's uses of its operands.
    uses: SmallVec<[u64; 4]>,
}

/// All that makes two nodes compute the same.
struct Shape(Arc<Node>);

impl Default for Graph {
    /// A graph of the entry token alone.
    fn default() -> Graph {
        let mut graph = Graph::empty();
        graph.intern(Node { opcode: "EntryToken".into(), types: "ch,glue".into(), ..Node::default() });
        graph
    }
}

impl Graph {
    fn empty() -> Graph {
        let (slots, by_shape, origin, originals, replaced) = Default::default();
        let root = NodeId(0).into();
        Graph { slots, by_shape, root, next_id: 0, next_use: 0, origin, originals, replaced, reported_root: None }
    }

    /// Keeps the nodes' numbers. Every operand must be among them; uses are ordered as the nodes are.
    pub fn from_dag(nodes: Vec<Node>, root: Value) -> Graph {
        let mut graph = Graph { root, ..Graph::empty() };
        let ids: Vec<NodeId> = nodes.iter().map(|node| node.id).collect();
        nodes.into_iter().for_each(|node| graph.add_slot(node));
        for &id in &ids {
            graph.add_uses(id);
            graph.enter(id);
        }
        graph
    }

    pub fn root(&self) -> Value {
        self.root
    }

    pub fn set_root(&mut self, root: Value) {
        self.root = root;
    }

    pub fn set_origin(&mut self, ir_line: Option<u32>, location: SmolStr) {
        self.origin = (ir_line, location);
    }

    pub fn contains(&self, id: NodeId) -> bool {
        self.slots.contains_key(&id)
    }

    pub fn node(&self, id: NodeId) -> &Arc<Node> {
        &self.slots[&id].node
    }

    pub(super) fn facts(&self, id: NodeId) -> &Facts {
        &self.slots[&id].facts
    }

    /// Every node, the oldest first.
    pub fn ids(&self) -> Vec<NodeId> {
        let mut ids: Vec<NodeId> = self.slots.keys().copied().collect();
        ids.sort_unstable();
        ids
    }

    /// Once for each use, the newest first, as LLVM walks them.
    pub fn users(&self, id: NodeId) -> impl ExactSizeIterator<Item = NodeId> + '_ {
        self.slots[&id].users.values().rev().copied()
    }

    pub fn is_dead(&self, id: NodeId) -> bool {
        self.users(id).len() == 0 && self.root.node != id && self.node(id).opcode != "EntryToken"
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

    /// Gives the node a number and adds it, unless there is one like it. It simplifies nothing.
    pub fn intern(&mut self, mut node: Node) -> NodeId {
        node.id = NodeId(self.next_id);
        if !node.operands.is_empty() {
            (node.ir_line, node.location) = self.origin.clone();
        }
        let shape = Shape(Arc::new(node));
        if let Some(&twin) = self.by_shape.get(&shape) {
            self.keep_common_flags(twin, &shape.0.flags);
            return twin;
        }
        let id = shape.0.id;
        self.add_slot(Arc::unwrap_or_clone(shape.0));
        self.add_uses(id);
        self.enter(id);
        id
    }

    /// Makes every user of `old` use `new`. A user that thereby becomes like another node gives way to that node.
    pub fn replace_value(&mut self, old: Value, new: Value) {
        let (mut pending, mut heirs) = (vec![(old, new)], FxHashMap::<NodeId, NodeId>::default());
        while let Some((old, mut new)) = pending.pop() {
            while let Some(&heir) = heirs.get(&new.node) {
                new.node = heir;
            }
            if old == new {
                continue;
            }
            self.replaced.push(Replacement(old, new));
            self.root = if self.root == old { new } else { self.root };
            for user in self.users(old.node).collect::<Vec<_>>() {
                if !heirs.contains_key(&user)
                    && let Some(twin) = self.rewire(user, old, new)
                {
                    heirs.insert(user, twin);
                    let results = 0..self.node(user).value_types().len() as u16;
                    pending.extend(results.map(|result| (Value { node: user, result }, Value { node: twin, result })));
                }
            }
        }
        heirs.keys().for_each(|&merged| self.release_operands(merged));
        heirs.keys().for_each(|&merged| self.remove(merged));
    }

    /// Returns the node that the user has become like, if there is one.
    fn rewire(&mut self, user: NodeId, old: Value, new: Value) -> Option<NodeId> {
        let mut node = Node::clone(self.node(user));
        if !node.operands.contains(&old) {
            return None;
        }
        for (index, operand) in node.operands.iter_mut().enumerate().filter(|(_, operand)| **operand == old) {
            *operand = new;
            let number = self.add_use(new.node, user);
            let earlier = std::mem::replace(&mut self.slot(user).uses[index], number);
            self.slot(old.node).users.remove(&earlier);
        }
        self.overwrite(node);
        let twin = self.enter(user)?;
        self.keep_common_flags(twin, &self.node(user).flags.clone());
        Some(twin)
    }

    /// Turns a node into another in place, as selection does. Its old operands stay, even if they are now dead.
    pub fn morph(&mut self, id: NodeId, into: Node) {
        self.release_operands(id);
        let old = self.node(id);
        self.overwrite(Node { id, ir_line: old.ir_line, location: old.location.clone(), ..into });
        self.add_uses(id);
        self.enter(id);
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
        let new: Vec<NodeId> = self.originals.iter().filter(|(_, old)| old.is_none()).map(|(&id, _)| id).collect();
        for id in new.into_iter().rev() {
            if self.contains(id) && self.is_dead(id) {
                self.remove(id);
            }
        }
    }

    /// All that has changed since the last call.
    pub fn take_effects(&mut self) -> Effects {
        let root = Some(self.root).filter(|&root| self.reported_root.replace(root) != Some(root));
        let mut effects = Effects { root, replaced: std::mem::take(&mut self.replaced), ..Effects::default() };
        let is_new = |id| self.originals.get(&id).is_some_and(Option::is_none);
        effects.replaced.retain(|pair| !is_new(pair.0.node) && self.contains(pair.1.node));
        for (id, before) in std::mem::take(&mut self.originals) {
            match (before, self.slots.get(&id).map(|slot| slot.node.clone())) {
                (None, Some(node)) => effects.added.push(node),
                (Some(_), None) => effects.removed.push(id),
                (Some(before), Some(node)) if before != node => effects.updated.push(node),
                _ => {}
            }
        }
        effects
    }

    fn slot(&mut self, id: NodeId) -> &mut Slot {
        self.slots.get_mut(&id).expect("operands and users exist")
    }

    fn add_slot(&mut self, node: Node) {
        self.next_id = self.next_id.max(node.id.0 + 1);
        self.originals.insert(node.id, None);
        let (users, uses) = Default::default();
        self.slots.insert(node.id, Slot { node: Arc::new(node), facts: Facts::OPAQUE, users, uses });
    }

    fn add_uses(&mut self, id: NodeId) {
        let node = self.node(id).clone();
        self.slot(id).uses = node.operands.iter().map(|operand| self.add_use(operand.node, id)).collect();
        self.slot(id).facts =
            Facts::of(&node, |value| self.node(value.node).value_type(value.result).filter(Type::is_fixed));
    }

    fn add_use(&mut self, operand: NodeId, user: NodeId) -> u64 {
        self.next_use += 1;
        let number = self.next_use;
        self.slot(operand).users.insert(number, user);
        number
    }

    fn release_operands(&mut self, id: NodeId) {
        let node = self.node(id).clone();
        for (operand, number) in node.operands.iter().zip(std::mem::take(&mut self.slot(id).uses)) {
            self.slot(operand.node).users.remove(&number);
        }
    }

    /// Makes the node findable by its shape, or returns the one that has that shape. Glue is never shared.
    fn enter(&mut self, id: NodeId) -> Option<NodeId> {
        let node = self.node(id).clone();
        let is_shared = !node.types.ends_with("glue");
        is_shared.then(|| *self.by_shape.entry(Shape(node)).or_insert(id)).filter(|&holder| holder != id)
    }

    /// Called before a node changes or goes.
    fn withdraw(&mut self, id: NodeId) {
        let shape = Shape(self.node(id).clone());
        if self.by_shape.get(&shape) == Some(&id) {
            self.by_shape.remove(&shape);
        }
        self.originals.entry(id).or_insert(Some(shape.0));
    }

    fn overwrite(&mut self, node: Node) {
        let id = node.id;
        self.withdraw(id);
        self.slot(id).node = Arc::new(node);
    }

    fn remove(&mut self, id: NodeId) {
        self.withdraw(id);
        self.release_operands(id);
        self.slots.remove(&id);
    }

    /// A node that stands for two may promise only what both did.
    fn keep_common_flags(&mut self, id: NodeId, other: &str) {
        let node = self.node(id);
        let common: Vec<&str> = node.flags.split(' ').filter(|flag| other.split(' ').any(|it| it == *flag)).collect();
        let flags = common.join(" ").into();
        if node.flags != flags {
            self.overwrite(Node { flags, ..Node::clone(node) });
            self.enter(id);
        }
    }
}

impl Shape {
    fn parts(&self) -> impl Hash + Eq {
        (&self.0.opcode, &self.0.types, &self.0.operands, &self.0.detail)
    }
}

impl Hash for Shape {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.parts().hash(hasher);
    }
}

impl PartialEq for Shape {
    fn eq(&self, other: &Shape) -> bool {
        self.parts() == other.parts()
    }
}

impl Eq for Shape {}
