//! The graph and the worklist between two steps.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Parts, Step, StepKind};
use crate::graph::{Dag, Node, NodeId, Value};
use crate::limits::NODES;

#[derive(Clone, Debug, Default)]
pub struct State {
    pub dag: Dag,
    pub worklist: Worklist,
    /// Within a legalization phase: what stands for each value that has been legalized.
    pub parts: FxHashMap<Value, Parts>,
}

/// The combiner's stack of nodes to visit, and its marks on those it has visited.
#[derive(Clone, Debug, Default)]
pub struct Worklist {
    stack: BTreeMap<u64, NodeId>,
    marks: FxHashMap<NodeId, Mark>,
    pushes: u64,
    /// A source that cannot see the pushes gives no worklist, and then no mark can be known either.
    is_known: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Mark {
    Queued(u64),
    Combined,
}

/// A step that does not fit the graph before it.
#[derive(Debug, thiserror::Error, PartialEq, Eq)]
pub enum ReplayError {
    #[error("it refers to {0}, which does not exist at that point")]
    NoSuchNode(NodeId),
    #[error("it adds {0}, which exists already")]
    DuplicateNode(NodeId),
    #[error("its graph has over {NODES} nodes, the limit for one graph")]
    TooManyNodes,
    #[error("{0}")]
    OutOfOrder(&'static str),
}

impl State {
    pub fn apply(&mut self, step: &Step) -> Result<(), ReplayError> {
        let effects = step.effects();
        if let Some(worklist) = &effects.isel().worklist {
            self.worklist = Worklist { is_known: true, ..Worklist::default() };
            self.push_all(worklist)?;
        }
        if let Some(id) = step.node {
            self.require(id)?;
            if step.kind.is_pop() && self.worklist.is_known {
                self.worklist.set(id, Some(Mark::Combined));
            }
        }
        if self.dag.len() + effects.added.len() > NODES + effects.removed.len() {
            return Err(ReplayError::TooManyNodes);
        }
        for node in &effects.added {
            if self.dag.insert(node.clone()).is_some() {
                return Err(ReplayError::DuplicateNode(node.id));
            }
        }
        for node in &effects.updated {
            self.dag.insert(node.clone()).ok_or(ReplayError::NoSuchNode(node.id))?;
        }
        for &id in &effects.removed {
            self.dag.remove(id).ok_or(ReplayError::NoSuchNode(id))?;
            self.worklist.set(id, None);
        }
        for operand in effects.written().flat_map(|node| &node.operands) {
            self.require(operand.node)?;
        }
        if let Some(root) = effects.root {
            self.require(root.node)?;
            self.dag.root = Some(root);
        }
        for parts in step.legalization().iter().flat_map(|it| &it.parts) {
            parts.values.iter().try_for_each(|part| self.require(part.node))?;
            self.parts.insert(parts.of, parts.clone());
        }
        self.push_all(&effects.isel().pushed)
    }

    /// As [`Self::apply`], and checks that the inner steps replay and come to the same graph. Returns their nodes.
    pub fn apply_with_inner(&mut self, step: &Step) -> Result<Vec<Option<Arc<Node>>>, ReplayError> {
        if step.inner().is_empty() {
            return self.apply(step).map(|()| Vec::new());
        }
        let touched = step.inner().iter().chain([step]).flat_map(|step| step.effects().touched());
        let before: FxHashMap<NodeId, _> = touched.map(|id| (id, self.dag.get(id).cloned())).collect();
        let (root, worklist, mut subjects) = (self.dag.root, std::mem::take(&mut self.worklist), Vec::new());
        for inner in step.inner() {
            if !inner.inner().is_empty() || inner.kind.is_pop() || inner.kind == StepKind::Build {
                return Err(ReplayError::OutOfOrder("an inner step is a legalizer's, and has no inner steps"));
            }
            subjects.push(inner.node.and_then(|id| self.dag.get(id)).cloned());
            self.apply(inner)?;
        }
        let restore = |(id, node)| match node {
            Some(node) => (id, self.dag.insert(node)),
            None => (id, self.dag.remove(id)),
        };
        let after: Vec<(NodeId, Option<Arc<Node>>)> = before.into_iter().map(restore).collect();
        let last_root = std::mem::replace(&mut self.dag.root, root);
        (self.worklist, self.parts) = (worklist, FxHashMap::default());
        self.apply(step)?;
        match self.dag.root == last_root && after.iter().all(|(id, node)| self.dag.get(*id) == node.as_ref()) {
            true => Ok(subjects),
            false => Err(ReplayError::OutOfOrder("its inner steps do not add up to it")),
        }
    }

    fn push_all(&mut self, nodes: &[NodeId]) -> Result<(), ReplayError> {
        for &id in nodes {
            self.require(id)?;
            self.worklist.pushes += 1;
            self.worklist.set(id, Some(Mark::Queued(self.worklist.pushes)));
        }
        Ok(())
    }

    fn require(&self, id: NodeId) -> Result<(), ReplayError> {
        if self.dag.contains(id) { Ok(()) } else { Err(ReplayError::NoSuchNode(id)) }
    }
}

impl Worklist {
    /// The queued nodes, the next to be popped first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = NodeId> + ExactSizeIterator + '_ {
        self.stack.values().rev().copied()
    }

    pub fn is_queued(&self, id: NodeId) -> bool {
        matches!(self.marks.get(&id), Some(Mark::Queued(_)))
    }

    /// Whether the node has been popped in this phase and not queued since.
    pub fn is_combined(&self, id: NodeId) -> bool {
        self.marks.get(&id) == Some(&Mark::Combined)
    }

    fn set(&mut self, id: NodeId, mark: Option<Mark>) {
        let old = match mark {
            Some(mark) => self.marks.insert(id, mark),
            None => self.marks.remove(&id),
        };
        if let Some(Mark::Queued(position)) = old {
            self.stack.remove(&position);
        }
        if let Some(Mark::Queued(position)) = mark {
            self.stack.insert(position, id);
        }
    }
}
