//! The graph as the probe has reported it, and the net effect of each span of reports.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rustc_hash::{FxHashMap, FxHashSet};

use super::wire::GraphUpdate;
use crate::graph::{Dag, Node, NodeId, Value, syntax};
use crate::trace::{Effects, NodeCount, Replacement, UnfinishedWork};

/// How many kinds of node, and how many nodes, describe a span that never ends.
const LISTED_KINDS: usize = 8;
const LISTED_NODES: usize = 4;

#[derive(Default)]
pub struct ChangeTracker {
    /// By node number, which the probe counts up from 0.
    entries: Vec<Entry>,
    root: Option<Value>,
    /// Counts the spans. The fields below are about the current one.
    span: u64,
    first_new: usize,
    old_root: Option<Value>,
    originals: Vec<Arc<Node>>,
    deleted: Vec<Deleted>,
    rewirings: Vec<(Replacement, bool)>,
    /// While the spans are the inner steps of a phase.
    phase: Option<PhaseChanges>,
}

/// What the closed spans of a phase have done in all.
#[derive(Default)]
struct PhaseChanges {
    first_new: usize,
    old_root: Option<Value>,
    originals: FxHashMap<NodeId, Arc<Node>>,
    deleted: Vec<Deleted>,
    rewirings: Vec<(Replacement, bool)>,
}

#[derive(Default)]
struct Entry {
    node: Option<Arc<Node>>,
    /// The last span in which the node gained or lost a user.
    used_in: Option<u64>,
    changed_in: Option<u64>,
    is_queued: bool,
}

struct Deleted {
    node: Arc<Node>,
    /// It was popped with no users, or it had none throughout the span.
    had_no_users: bool,
}

/// A node that was removed for having no users, and what was removed with it.
pub type Removal = Vec<Arc<Node>>;

impl ChangeTracker {
    pub fn apply(&mut self, update: GraphUpdate) -> Result<()> {
        match update {
            GraphUpdate::Node { node, .. } if node.id.0 as usize == self.entries.len() => {
                self.mark_used(&node);
                self.entries.push(Entry { node: Some(Arc::new(node)), ..Entry::default() });
            }
            GraphUpdate::Node { node, replaced } => self.update(node, replaced)?,
            GraphUpdate::Operands { id, operands, replaced } => {
                self.update(Node { operands, ..Node::clone(self.require(id)?) }, replaced)?;
            }
            GraphUpdate::Deleted { id, was_popped } => {
                let node = self.require(id)?.clone();
                self.mark_used(&node);
                let entry = &mut self.entries[id.0 as usize];
                let was_unused = entry.used_in != Some(self.span) && self.old_root.is_none_or(|root| root.node != id);
                self.deleted.push(Deleted { node, had_no_users: was_unused || (was_popped && entry.is_queued) });
                (entry.node, entry.is_queued) = (None, false);
            }
            GraphUpdate::Merged(old, new) => {
                let results = self.require(old)?.value_types().len() as u16;
                for result in 0..results {
                    self.rewirings.push((Replacement(Value { node: old, result }, Value { node: new, result }), true));
                }
                // The type legalizer holds the root in a handle, whose changes no listener hears of.
                if let Some(root) = self.root.as_mut().filter(|root| root.node == old && self.phase.is_some()) {
                    root.node = new;
                }
            }
            GraphUpdate::Root(root) if self.root == Some(root) => {}
            GraphUpdate::Root(root) => {
                self.rewirings.extend(self.root.replace(root).map(|old| (Replacement(old, root), false)));
            }
        }
        Ok(())
    }

    fn update(&mut self, node: Node, replaced: bool) -> Result<()> {
        let old = self.require(node.id)?.clone();
        self.mark_used(&old);
        self.mark_used(&node);
        if old.class == node.class && old.opcode == node.opcode && old.operands.len() == node.operands.len() {
            let pairs = old.operands.iter().zip(&node.operands).filter(|(old, new)| old != new);
            self.rewirings.extend(pairs.map(|(&old, &new)| (Replacement(old, new), replaced)));
        }
        let entry = &mut self.entries[node.id.0 as usize];
        if (node.id.0 as usize) < self.first_new && entry.changed_in.replace(self.span) != Some(self.span) {
            self.originals.push(old);
        }
        entry.node = Some(Arc::new(node));
        Ok(())
    }

    fn mark_used(&mut self, user: &Node) {
        for operand in &user.operands {
            if let Some(entry) = self.entries.get_mut(operand.node.0 as usize) {
                entry.used_in = Some(self.span);
            }
        }
    }

    pub fn get(&self, id: NodeId) -> Option<&Arc<Node>> {
        self.entries.get(id.0 as usize)?.node.as_ref()
    }

    pub fn node(&self, id: NodeId) -> Option<&Node> {
        self.get(id).map(|node| &**node)
    }

    pub fn require(&self, id: NodeId) -> Result<&Arc<Node>> {
        self.get(id).with_context(|| format!("the probe reported on {id}, which does not exist"))
    }

    pub fn is_queued(&self, id: NodeId) -> bool {
        self.entries.get(id.0 as usize).is_some_and(|entry| entry.is_queued)
    }

    pub fn set_queued(&mut self, id: NodeId, is_queued: bool) -> Result<()> {
        self.require(id)?;
        self.entries[id.0 as usize].is_queued = is_queued;
        Ok(())
    }

    /// How many nodes the current span or its phase has made, whether or not they still exist.
    pub fn nodes_made(&self) -> usize {
        self.entries.len() - self.phase.as_ref().map_or(self.first_new, |phase| phase.first_new)
    }

    /// The same, of the open span alone.
    pub fn nodes_not_shown(&self) -> usize {
        self.entries.len() - self.first_new
    }

    /// What kinds of node those are, and the newest of them.
    pub fn unfinished_work(&self, quiet: bool) -> UnfinishedWork {
        let living = || self.entries[self.first_new..].iter().filter_map(|entry| entry.node.as_ref());
        let mut counts = BTreeMap::new();
        for node in
            living().chain(self.deleted.iter().map(|deleted| &deleted.node).filter(|node| !self.is_old(node.id)))
        {
            *counts.entry((node.opcode.text(), node.types.text())).or_default() += 1;
        }
        let kinds = counts.into_iter().map(|((opcode, types), count)| NodeCount { opcode, types, count });
        let mut kinds: Vec<NodeCount> = kinds.collect();
        kinds.sort_by_key(|kind| Reverse(kind.count));
        kinds.truncate(LISTED_KINDS);
        let line = |node: &Arc<Node>| {
            syntax::line(&node.operands.iter().filter_map(|value| self.get(value.node).cloned()).collect::<Dag>(), node)
        };
        let mut latest: Vec<String> =
            living().rev().filter(|node| !node.is_leaf()).take(LISTED_NODES).map(line).collect();
        latest.reverse();
        UnfinishedWork { made: self.nodes_not_shown(), kinds, latest, quiet }
    }

    /// The first nodes that lie on a cycle now, if the open span has changed one of them.
    pub fn new_cycle(&self) -> Vec<String> {
        let dag: Dag = self.entries.iter().filter_map(|entry| entry.node.clone()).collect();
        let mut nodes = dag.nodes_on_cycles();
        if !self.originals.iter().any(|old| nodes.contains(&old.id)) {
            nodes.clear();
        }
        nodes.iter().take(LISTED_KINDS).filter_map(|&id| Some(syntax::line(&dag, dag.get(id)?))).collect()
    }

    /// Ends the span, and returns what it did in all.
    pub fn close(&mut self) -> Result<Effects> {
        self.close_keeping(&[])
    }

    /// The spans from here on are inner steps. None is open.
    pub fn enter_phase(&mut self) {
        self.phase = Some(PhaseChanges { first_new: self.first_new, old_root: self.root, ..PhaseChanges::default() });
    }

    /// Makes the closed spans of the phase one open span again. What an open one has done is taken back.
    pub fn leave_phase(&mut self) {
        let Some(phase) = self.phase.take() else { return };
        let earlier = self.deleted.drain(..).map(|deleted| deleted.node).chain(self.originals.drain(..));
        earlier.for_each(|node| self.entries[node.id.0 as usize].node = Some(node.clone()));
        self.entries[self.first_new..].iter_mut().for_each(|entry| entry.node = None);
        (self.root, self.first_new, self.old_root) = (self.old_root, phase.first_new, phase.old_root);
        self.originals = phase.originals.into_values().collect();
        (self.deleted, self.rewirings) = (phase.deleted, phase.rewirings);
    }

    pub fn root(&self) -> Option<Value> {
        self.root
    }

    /// Ends a span of the combiner. It removes unused nodes between pops, which the probe cannot see
    /// begin; those removals are returned apart. They start at the first unused node to go after the popped node.
    pub fn close_pop(&mut self, popped: Option<NodeId>) -> Result<(Effects, Vec<Removal>)> {
        let own = self.deleted.iter().position(|deleted| Some(deleted.node.id) == popped).map_or(0, |at| at + 1);
        let first = match popped {
            Some(_) => own + self.deleted[own..].iter().take_while(|deleted| !deleted.had_no_users).count(),
            None => 0,
        };
        let later: FxHashSet<NodeId> = self.deleted[first..].iter().map(|deleted| deleted.node.id).collect();
        let mut operands = self.deleted[first..].iter().flat_map(|deleted| &deleted.node.operands);
        // A node that was rewired without notice just before it died cannot be shown as it then was.
        if !operands.all(|operand| later.contains(&operand.node) || self.get(operand.node).is_some()) {
            return Ok((self.close()?, Vec::new()));
        }
        let mut removals: Vec<Removal> = Vec::new();
        for deleted in self.deleted.split_off(first) {
            match removals.last_mut() {
                Some(removal) if !deleted.had_no_users => removal.push(deleted.node),
                _ => removals.push(vec![deleted.node]),
            }
        }
        Ok((self.close_keeping(&removals)?, removals))
    }

    fn close_keeping(&mut self, kept: &[Removal]) -> Result<Effects> {
        let kept = || kept.iter().flatten();
        for node in kept() {
            self.entries[node.id.0 as usize].node = Some(node.clone());
        }
        let effects = self.net_effects();
        for node in kept() {
            self.entries[node.id.0 as usize].node = None;
        }
        self.span += 1;
        self.first_new = self.entries.len();
        self.old_root = self.root;
        if let Some(phase) = &mut self.phase {
            for old in self.originals.drain(..).filter(|old| (old.id.0 as usize) < phase.first_new) {
                phase.originals.entry(old.id).or_insert(old);
            }
            phase.deleted.append(&mut self.deleted);
            phase.rewirings.append(&mut self.rewirings);
        }
        self.originals.clear();
        self.deleted.clear();
        self.rewirings.clear();
        effects
    }

    fn net_effects(&self) -> Result<Effects> {
        let mut effects = Effects {
            added: self.entries[self.first_new..].iter().filter_map(|entry| entry.node.clone()).collect(),
            updated: self
                .originals
                .iter()
                .filter_map(|old| self.get(old.id).filter(|&new| new != old).cloned())
                .collect(),
            removed: self.deleted.iter().map(|deleted| deleted.node.id).filter(|&id| self.is_old(id)).collect(),
            root: self.root.filter(|_| self.root != self.old_root),
            replaced: self.replacements(),
            ..Effects::default()
        };
        effects.updated.sort_by_key(|node| node.id);
        for user in effects.written() {
            for operand in &user.operands {
                ensure!(self.get(operand.node).is_some(), "{} uses {}, which LLVM has deleted", user.id, operand.node);
            }
        }
        Ok(effects)
    }

    /// Each old value with the surviving value that its users ended up with.
    fn replacements(&self) -> Vec<Replacement> {
        // An unannounced rewiring may be a mere swap of operands, so it counts only when the old node is gone.
        let real = || self.rewirings.iter().filter(|(pair, announced)| *announced || self.get(pair.0.node).is_none());
        let mut successors: FxHashMap<Value, Value> = real().map(|(Replacement(old, new), _)| (*old, *new)).collect();
        let mut found = Vec::new();
        for (Replacement(old, new), _) in real().filter(|(pair, _)| self.is_old(pair.0.node)) {
            let (mut last, mut path) = (*new, Vec::new());
            while let Some(next) = self.get(last.node).is_none().then(|| successors.remove(&last)).flatten() {
                path.push(std::mem::replace(&mut last, next));
            }
            successors.extend(path.into_iter().map(|passed| (passed, last)));
            if last != *old && self.get(last.node).is_some() {
                found.push(Replacement(*old, last));
            }
        }
        found.sort_unstable();
        found.dedup();
        found
    }

    fn is_old(&self, id: NodeId) -> bool {
        (id.0 as usize) < self.first_new
    }
}
