//! Ends a recording that would not end: by proving a combine loop, or else by the step budget.
//!
//! Node numbers keep growing in a loop, so it is known by structure. The combiner's next move depends on the graph,
//! the worklist and the combined marks. Once those have come back twice, long but finite work is ruled out.

use std::hash::{DefaultHasher, Hash, Hasher};

use rustc_hash::FxHashMap;

use super::Budgets;
use crate::trace::{End, EndReason, Event, ReplayError, State, Step, StepId, Worklist};

/// A phase is first checked after this many changes, and again whenever they have doubled.
const FIRST_CHECK: usize = 16;
/// Each step pays for hashing this many nodes, which keeps the search linear in the steps.
const HASHED_NODES_PER_STEP: usize = 2;

#[derive(Default)]
pub struct LoopDetector {
    budgets: Budgets,
    state: State,
    steps: usize,
    block_start: usize,
    largest_graph: usize,
    search: CycleSearch,
    proven: Option<End>,
}

/// Brent's cycle search, over the steps of one phase.
#[derive(Default)]
struct CycleSearch {
    changes: usize,
    credit: usize,
    checkpoint: Option<Checkpoint>,
    has_returned: bool,
}

struct Checkpoint {
    /// The number of steps until then.
    steps: usize,
    changes: usize,
    /// Cheap to compare, unlike the fingerprint.
    sizes: [usize; 4],
    fingerprint: u64,
}

impl LoopDetector {
    pub fn new(budgets: Budgets) -> LoopDetector {
        LoopDetector { budgets, ..LoopDetector::default() }
    }

    pub fn steps(&self) -> usize {
        self.steps
    }

    /// Returns the end that must take this event's place, if there is one.
    pub fn admit(&mut self, event: &Event) -> Result<Option<End>, ReplayError> {
        match event {
            Event::Block(_) => (self.state, self.block_start, self.largest_graph) = (State::default(), self.steps, 0),
            Event::Phase(_) => {
                (self.state.worklist, self.search) = (Worklist::default(), CycleSearch::default());
                self.largest_graph = self.largest_graph.max(self.state.dag.len());
            }
            Event::Step(step) if !step.effects().unfinished => {
                if let Some(end) = self.proven.take().or_else(|| self.overrun()) {
                    return Ok(Some(end));
                }
                self.state.apply(step)?;
                self.steps += 1;
                self.search.credit += HASHED_NODES_PER_STEP;
                if step.kind.is_pop() && (step.changed() || !step.effects().isel().pushed.is_empty()) {
                    self.look_for_loop(step);
                }
            }
            _ => {}
        }
        Ok(None)
    }

    fn overrun(&self) -> Option<End> {
        let overrun = self.budgets.check_steps(self.steps - self.block_start, self.largest_graph)?;
        Some(End { step: self.steps.checked_sub(1).map(StepId::new), ..overrun.end("One block") })
    }

    fn look_for_loop(&mut self, step: &Step) {
        let LoopDetector { search, state, steps, .. } = self;
        search.changes += 1;
        if search.changes < FIRST_CHECK || (search.credit < state.dag.len() && !search.has_returned) {
            return;
        }
        let effects = step.effects();
        let sizes = [state.dag.len(), state.worklist.iter().len(), effects.added.len(), effects.isel().pushed.len()];
        let is_due = search.checkpoint.as_ref().is_none_or(|checkpoint| search.changes >= 2 * checkpoint.changes);
        if !is_due && search.checkpoint.as_ref().is_some_and(|checkpoint| checkpoint.sizes != sizes) {
            return;
        }
        search.credit = search.credit.saturating_sub(state.dag.len());
        let here = Checkpoint { steps: *steps, changes: search.changes, sizes, fingerprint: fingerprint(state) };
        match search.checkpoint.as_ref().filter(|checkpoint| checkpoint.fingerprint == here.fingerprint) {
            // No check has been skipped since the first return, so this is the shortest iteration.
            Some(checkpoint) if search.has_returned => {
                let iteration = StepId::new(checkpoint.steps).until(StepId::new(*steps));
                let message = format!("The combiner is back where it was {} steps before", iteration.len());
                self.proven = Some(End {
                    step: Some(iteration.start),
                    iteration: Some(iteration),
                    ..End::new(EndReason::Loop, message)
                });
            }
            Some(_) => (search.checkpoint, search.has_returned) = (Some(here), true),
            None if is_due => (search.checkpoint, search.has_returned) = (Some(here), false),
            None => {}
        }
    }
}

/// The same for two states that differ only in their nodes' numbers.
fn fingerprint(state: &State) -> u64 {
    let (mut hashes, mut graph) = (FxHashMap::default(), 0u64);
    for node in state.dag.operands_first() {
        let mut hasher = DefaultHasher::new();
        (&node.opcode, &node.types, &node.flags, &node.detail, state.worklist.is_combined(node.id)).hash(&mut hasher);
        node.operands.iter().for_each(|operand| (hashes.get(&operand.node), operand.result).hash(&mut hasher));
        hashes.insert(node.id, hasher.finish());
        graph = graph.wrapping_add(hasher.finish());
    }
    let mut hasher = DefaultHasher::new();
    graph.hash(&mut hasher);
    state.worklist.iter().for_each(|id| hashes.get(&id).hash(&mut hasher));
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::graph::{Node, NodeId};
    use crate::trace::{Effects, StepKind};

    /// A combine and a re-legalization replace one node by turns, 2,000 times. `detail` is that of the Nth.
    fn end_of_replacements(detail: impl Fn(u32) -> u32) -> Option<End> {
        let mut loop_detector = LoopDetector::default();
        (0..2000u32).find_map(|number| {
            let (kind, opcode) = [(StepKind::Combine, "rotl"), (StepKind::Relegalize, "or")][number as usize % 2];
            let (id, old) = (NodeId(number), number.checked_sub(1).map(NodeId));
            let node = Node { id, opcode: opcode.into(), detail: detail(number).to_string().into(), ..Node::default() };
            let (added, removed) = (vec![Arc::new(node)], old.into_iter().collect());
            let mut effects = Effects { added, removed, ..Effects::default() };
            effects.isel_mut().pushed = vec![id];
            loop_detector.admit(&Event::Step(Step::new(kind, old, None, effects))).unwrap()
        })
    }

    #[test]
    fn undoing_the_legalizer_is_a_loop_and_a_countdown_is_none() {
        assert_eq!(end_of_replacements(|_| 0).and_then(|end| end.iteration).map(|iteration| iteration.len()), Some(2));
        assert_eq!(
            end_of_replacements(|number| number % 6).and_then(|end| end.iteration).map(|iteration| iteration.len()),
            Some(6)
        );
        assert_eq!(end_of_replacements(|number| 2000 - number), None);
    }
}
