//! Where each node of a block came from, what happened to it, and what became of it.
//!
//! A trace records replacements, parts and changes in place. Every other link between two nodes is inferred, and says so.

mod lineage;
mod origin;
mod queued;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::graph::{Dag, Node, NodeId, syntax};
use crate::trace::{Parts, Replacement, StepId, StepKind, StepRange, Trace};
pub use lineage::{Entry, Lineage, Link};
pub use origin::Origin;
pub use queued::{Push, PushReason};

/// The lifetimes of all nodes of one block. Building it is linear in what the block's steps hold.
#[derive(Clone)]
pub struct History {
    block: usize,
    /// The steps read so far.
    pub steps: StepRange,
    pub lifetimes: FxHashMap<NodeId, Lifetime>,
    /// The node of the latest outer selection, which its later parts may no longer name.
    selecting: Option<NodeId>,
}

#[derive(Clone)]
pub struct Lifetime {
    pub made: StepId,
    pub origin: Origin,
    pub removed: Option<StepId>,
    /// By step.
    pub events: Vec<(StepId, Event)>,
    /// The node after each step that made or changed it.
    versions: Vec<(StepId, Arc<Node>)>,
    pushes: Vec<Push>,
    /// What took over its first result.
    pub replacement: Option<NodeId>,
    /// What a legalizer has made to stand for its first result.
    pub parts: Option<Parts>,
    /// Where that is unknown: the newest node that legalization seems to have made of it.
    pub part: Option<NodeId>,
    /// Its last user.
    pub last_user: Option<NodeId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    Made,
    /// It was the step's node, and stayed as it was.
    Visited,
    Changed,
    /// It was given the users of another node.
    TookOver(Replacement),
    Replaced(Replacement),
    /// A legalizer gave it parts, and has not replaced it by them.
    Legalized,
    /// Left out when the same step replaced the node's first result.
    Removed,
}

impl History {
    pub fn of_block(trace: &Trace, block: usize) -> History {
        let start = trace.blocks()[block].steps.start;
        let mut history =
            History { block, steps: start.until(start), lifetimes: FxHashMap::default(), selecting: None };
        history.catch_up(trace);
        history
    }

    pub fn block(&self) -> usize {
        self.block
    }

    /// Whether the block has grown since it was read.
    pub fn is_behind(&self, trace: &Trace) -> bool {
        self.steps != trace.blocks()[self.block].steps
    }

    pub fn catch_up(&mut self, trace: &Trace) {
        let end = trace.blocks()[self.block].steps.end;
        trace.innermost(self.steps.end.until(end)).for_each(|step| self.read(trace, step));
        self.steps.end = end;
    }

    pub fn lifetime(&self, id: NodeId) -> Option<&Lifetime> {
        self.lifetimes.get(&id)
    }

    /// The node as it was after `step`, or at the nearer end of its life.
    pub fn node(&self, id: NodeId, step: StepId) -> Option<&Arc<Node>> {
        let versions = &self.lifetime(id)?.versions;
        Some(&versions[versions.partition_point(|(at, _)| *at <= step).saturating_sub(1)].1)
    }

    /// The same, in LLVM's dump syntax.
    pub fn line(&self, id: NodeId, step: StepId) -> String {
        let Some(node) = self.node(id, step) else { return id.to_string() };
        let operands: Dag = node.operands.iter().filter_map(|value| self.node(value.node, step).cloned()).collect();
        syntax::line(&operands, node)
    }

    fn read(&mut self, trace: &Trace, step: StepId) {
        let (record, effects) = (trace.step(step), trace.step(step).effects());
        if record.kind == StepKind::Select {
            self.selecting = record.node;
        }
        let origins = origin::of_added(self, trace, step);
        for node in &effects.added {
            let origin = origins.get(&node.id).copied().unwrap_or(Origin::Unknown);
            self.lifetimes.insert(node.id, Lifetime::new(step, origin, node.clone()));
            match origin {
                Origin::SameInstruction(whole) => self.edit(whole, |lifetime| lifetime.part = Some(node.id)),
                Origin::During(whole) if step.inner().is_some() => self.edit(whole, |it| it.part = Some(node.id)),
                _ => {}
            }
        }
        for node in &effects.updated {
            self.release_operands(node.id, step);
            self.edit(node.id, |lifetime| {
                lifetime.versions.push((step, node.clone()));
                lifetime.events.push((step, Event::Changed));
            });
        }
        for &pair in &effects.replaced {
            self.replace(pair, step);
        }
        let parts = record.legalization().into_iter().flat_map(|it| &it.parts).filter(|parts| parts.of.result == 0);
        for parts in parts.filter(|parts| effects.replaced.iter().all(|pair| pair.0 != parts.of)) {
            self.edit(parts.of.node, |lifetime| {
                lifetime.parts = Some(parts.clone());
                lifetime.events.push((step, Event::Legalized));
            });
        }
        for &id in &effects.removed {
            self.release_operands(id, step);
            self.edit(id, |lifetime| {
                lifetime.removed = Some(step);
                let mut now = lifetime.events.iter().rev().take_while(|(at, _)| *at == step);
                if !now.any(|(_, event)| matches!(event, Event::Replaced(pair) if pair.0.result == 0)) {
                    lifetime.events.push((step, Event::Removed));
                }
            });
        }
        if let Some(id) = record.node {
            self.edit(id, |lifetime| {
                if lifetime.events.last().is_some_and(|(at, _)| *at < step) {
                    lifetime.events.push((step, Event::Visited));
                }
            });
        }
        for (id, push) in queued::pushes(self, record, step) {
            self.edit(id, |lifetime| lifetime.pushes.push(push));
        }
    }

    fn replace(&mut self, pair: Replacement, step: StepId) {
        let Replacement(old, new) = pair;
        // Replay does not check replacements, so a file may name any node in one.
        if old.node == new.node || self.lifetime(old.node).is_none() || self.lifetime(new.node).is_none() {
            return;
        }
        self.edit(old.node, |lifetime| {
            lifetime.events.push((step, Event::Replaced(pair)));
            if old.result == 0 {
                lifetime.replacement = Some(new.node);
            }
        });
        self.edit(new.node, |lifetime| {
            if lifetime.made != step || lifetime.origin != Origin::Replaced(old.node) {
                lifetime.events.push((step, Event::TookOver(pair)));
            }
        });
    }

    fn release_operands(&mut self, user: NodeId, step: StepId) {
        let Some(node) = self.node(user, step).cloned() else { return };
        for operand in &node.operands {
            self.edit(operand.node, |lifetime| lifetime.last_user = Some(user));
        }
    }

    fn edit(&mut self, id: NodeId, change: impl FnOnce(&mut Lifetime)) {
        if let Some(lifetime) = self.lifetimes.get_mut(&id) {
            change(lifetime);
        }
    }

    pub fn latest(&self, id: NodeId) -> Option<&Arc<Node>> {
        self.node(id, StepId::MAX)
    }
}

impl Lifetime {
    fn new(made: StepId, origin: Origin, node: Arc<Node>) -> Lifetime {
        Lifetime {
            made,
            origin,
            removed: None,
            events: vec![(made, Event::Made)],
            versions: vec![(made, node)],
            pushes: Vec::new(),
            replacement: None,
            parts: None,
            part: None,
            last_user: None,
        }
    }

    /// The latest push onto the worklist, up to and including `step`.
    pub fn push_before(&self, step: StepId) -> Option<Push> {
        self.pushes[..self.pushes.partition_point(|push| push.step <= step)].last().copied()
    }

    /// The node that continues a removed one, and whether that is inferred.
    pub fn successor(&self) -> Option<(NodeId, bool)> {
        let first_part = self.parts.as_ref().and_then(|parts| Some(parts.values.first()?.node));
        self.removed.map(drop).or(first_part.map(drop))?;
        self.replacement.or(first_part).map(|id| (id, false)).or(self.part.or(self.last_user).map(|id| (id, true)))
    }
}
