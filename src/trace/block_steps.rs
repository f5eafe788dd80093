//! The steps of one block, each of which has been replayed once.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::outline::{Opens, Outline};
use super::{Effects, GraphKind, ReplayError, State, Step, StepId, StepKind, StepRange, Worklist};
use crate::graph::{Node, NodeId};

/// Checkpoints are at least this many steps apart, and as many as the graph has nodes,
/// so that their memory is linear in the trace and a jump costs about one copy of the graph.
const CHECKPOINT_SPACING: usize = 512;

#[derive(Clone, Debug, Default)]
pub struct BlockSteps {
    first: StepId,
    /// Each with its node as that was before it.
    steps: Vec<(Step, Option<Arc<Node>>)>,
    inner_subjects: FxHashMap<usize, Vec<Option<Arc<Node>>>>,
    /// The state after the step of that number.
    checkpoints: Vec<(StepId, State)>,
    /// The whole steps that change the graph.
    pub changes: Vec<StepId>,
    /// The size of its largest graph.
    pub max_nodes: usize,
    /// What each value of IR is called, from which step on.
    pub names: FxHashMap<NodeId, Vec<(StepId, SmolStr)>>,
}

impl BlockSteps {
    pub fn starting_at(first: StepId) -> BlockSteps {
        BlockSteps { first, ..BlockSteps::default() }
    }

    /// Stands in for steps that cannot be read.
    pub fn unreadable(steps: StepRange) -> BlockSteps {
        let effects = Effects { note: Some("The trace is damaged here.".to_owned()), ..Effects::default() };
        let blank = (Step::new(StepKind::Unattributed, None, None, effects), None);
        BlockSteps { steps: vec![blank; steps.len()], ..BlockSteps::starting_at(steps.start) }
    }

    /// Applies the next step to `state`, which is that after the last one.
    pub fn push(&mut self, step: Step, opens: Opens, state: &mut State, outline: &Outline) -> Result<(), ReplayError> {
        let effects = step.inner().iter().chain([&step]).map(Step::effects);
        let stacks = effects.flat_map(|it| it.isel().creators.iter().map(|creator| creator.stack).chain(it.stack));
        if stacks.map(|id| id.0 as usize).max() >= Some(outline.stacks.len()) {
            return Err(ReplayError::OutOfOrder("a step needs its call stack before it"));
        }
        match opens {
            Opens::Block => *state = State::default(),
            Opens::Phase => state.worklist = Worklist::default(),
            Opens::Nothing => {}
        }
        let (index, subject) = (self.first + self.steps.len(), step.node.and_then(|id| state.dag.get(id)).cloned());
        if step.inner().is_empty() {
            state.apply(&step)?;
        } else if opens == Opens::Block || outline.header.as_ref().is_some_and(|it| it.graph == GraphKind::Ir) {
            return Err(ReplayError::OutOfOrder("a step with inner steps needs a DAG before it"));
        } else {
            self.inner_subjects.insert(index.number(), state.apply_with_inner(&step)?);
        }
        for node in step.effects().written().filter(|node| node.ssa.is_some()) {
            let names = self.names.entry(node.id).or_default();
            if names.last().is_none_or(|(_, name)| *name != node.name()) {
                names.push((index, node.name()));
            }
        }
        self.changes.extend(step.changed().then_some(index));
        self.steps.push((step, subject));
        self.max_nodes = self.max_nodes.max(state.dag.len());
        if index - self.checkpoints.last().map_or(self.first, |(step, _)| *step)
            >= CHECKPOINT_SPACING.max(state.dag.len())
        {
            self.checkpoints.push((index, state.clone()));
        }
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.steps.len()
    }

    pub fn step(&self, step: StepId) -> &Step {
        let whole = &self.steps[step.number() - self.first.number()].0;
        step.inner().map_or(whole, |inner| &whole.inner()[inner - 1])
    }

    pub fn subject(&self, step: StepId) -> Option<&Arc<Node>> {
        match step.inner() {
            Some(inner) => self.inner_subjects[&step.number()][inner - 1].as_ref(),
            None => self.steps[step - self.first].1.as_ref(),
        }
    }

    /// The nearest known state up to a whole step, and the first step that it lacks.
    pub fn checkpoint(&self, step: StepId) -> (StepId, State) {
        let earlier = &self.checkpoints[..self.checkpoints.partition_point(|(at, _)| *at <= step)];
        earlier.last().map_or_else(|| (self.first, State::default()), |(at, state)| (*at + 1, state.clone()))
    }
}
