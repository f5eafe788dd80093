//! One pass over steps. It can stop anywhere and go on later, when the trace may have grown.

use std::sync::Arc;
use std::time::Instant;

use super::{Query, Touch};
use crate::graph::{Dag, Node};
use crate::trace::{StepId, StepKind, Trace};

/// Most steps cost less than reading the clock.
const STEPS_BETWEEN_CLOCK_READINGS: usize = 64;

pub struct Scan {
    query: Query,
    start: StepId,
    next: StepId,
    /// The graph before `next`.
    dag: Dag,
    steps: Vec<StepId>,
    /// One for each of `steps`.
    hits: Vec<Hit>,
    saw_a_rule: bool,
}

/// The most telling thing that a step does to a match.
pub struct Hit {
    pub touch: Touch,
    pub node: Arc<Node>,
    /// How many other matches the step touches.
    pub others: usize,
}

impl Scan {
    /// `start` is the first step of a block.
    pub fn new(query: Query, start: StepId) -> Scan {
        Scan { query, start, next: start, dag: Dag::default(), steps: Vec::new(), hits: Vec::new(), saw_a_rule: false }
    }

    /// Reads on to the step before `end`, or until the deadline. It always gets somewhere.
    pub fn advance(&mut self, trace: &Trace, end: StepId, deadline: Option<Instant>) {
        while self.next < end {
            self.read_step(trace);
            self.next = self.next + 1;
            if self.next.number().is_multiple_of(STEPS_BETWEEN_CLOCK_READINGS)
                && deadline.is_some_and(|at| Instant::now() > at)
            {
                break;
            }
        }
    }

    /// A step that has inner steps is a hit only if none of those is.
    fn read_step(&mut self, trace: &Trace) {
        let (whole, inner) = (self.next, trace.inner_steps(self.next));
        // A block starts with no nodes, so its first step has none of its own.
        if trace.step(whole).node.is_none() && trace.place(whole).block.steps.start == whole {
            self.dag = Dag::default();
        }
        let touched = trace.step(whole).effects().touched().filter(|_| !inner.is_empty());
        let earlier: Vec<_> = touched.map(|id| (id, self.dag.get(id).cloned())).collect();
        let (own, count) = (self.apply(trace, whole), self.steps.len());
        for (id, node) in earlier {
            self.dag.remove(id);
            node.into_iter().for_each(|node| _ = self.dag.insert(node));
        }
        for step in inner.iter() {
            let hit = self.apply(trace, step);
            self.add(step, hit);
        }
        self.add(whole, own.filter(|_| self.steps.len() == count));
    }

    fn add(&mut self, step: StepId, hit: Option<Hit>) {
        self.steps.extend(hit.is_some().then_some(step));
        self.hits.extend(hit);
    }

    fn apply(&mut self, trace: &Trace, index: StepId) -> Option<Hit> {
        let Scan { query, dag, .. } = self;
        let (step, mut found) = (trace.step(index), Vec::new());
        let (effects, wanted) = (step.effects(), query.matches_step(step));
        let mut test = |dag: &Dag, touch, node: Option<&Arc<Node>>| {
            let node = node.filter(|node| wanted && query.allows(touch) && query.matches_node(dag, node));
            found.extend(node.map(|node| (touch, node.clone())));
        };
        test(dag, Touch::Pop, trace.subject(index).filter(|_| step.kind != StepKind::Dead));
        effects.removed.iter().for_each(|&id| test(dag, Touch::Remove, dag.get(id)));
        // A changed node counts as it was and as it becomes, since selection changes opcodes in place.
        effects.updated.iter().for_each(|node| test(dag, Touch::Change, dag.get(node.id)));
        effects.written().for_each(|node| _ = dag.insert(node.clone()));
        effects.added.iter().for_each(|node| test(dag, Touch::Make, Some(node)));
        effects.updated.iter().for_each(|node| test(dag, Touch::Change, Some(node)));
        effects.removed.iter().for_each(|&id| _ = dag.remove(id));

        self.saw_a_rule |= effects.rules().next().is_some();
        found.sort_by_key(|(touch, node)| (node.id, *touch));
        found.dedup_by_key(|(_, node)| node.id);
        let others = found.len().saturating_sub(1);
        let rank = |(touch, node): &(Touch, Arc<Node>)| (Some(node.id) != step.node, node.is_leaf(), *touch);
        found.into_iter().min_by_key(rank).map(|(touch, node)| Hit { touch, node, others })
    }

    pub fn start(&self) -> StepId {
        self.start
    }

    /// The first step not yet read.
    pub fn reached(&self) -> StepId {
        self.next
    }

    /// The matching steps so far, in order, inner ones too.
    pub fn steps(&self) -> &[StepId] {
        &self.steps
    }

    pub fn hit_at(&self, step: StepId) -> Option<&Hit> {
        self.steps.binary_search(&step).ok().map(|index| &self.hits[index])
    }

    pub fn first_after(&self, step: StepId) -> Option<StepId> {
        self.steps.get(self.steps.partition_point(|&at| at <= step)).copied()
    }

    pub fn last_before(&self, step: StepId) -> Option<StepId> {
        self.steps[..self.steps.partition_point(|&at| at < step)].last().copied()
    }

    /// Whether the query asks for a rule where none is known, so that no hit does not mean that the rule never ran.
    pub fn lacks_rules(&self) -> bool {
        self.query.names_a_rule() && !self.saw_a_rule
    }
}
