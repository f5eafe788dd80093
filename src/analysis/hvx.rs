//! The HVX selector's runs: worked out from the recorded graph, and compared with the order the engine took.

use rustc_hash::FxHashMap;

use crate::graph::hvx_select_order::{Algorithm, Run};
use crate::graph::{Dag, NodeId, Opcode};
use crate::trace::{Commit, EndReason, Phase, State, StepId, StepKind, Trace, UseList};

const MARKER: &str = "HexagonISD::ISEL";

/// The selection of the nodes under one `ISEL` marker.
pub struct HvxRun {
    pub algorithm: Algorithm,
    /// Unknown if the trace does not show its removal.
    pub marker: Option<NodeId>,
    /// The step that removes the marker, or else the first selection.
    pub first_step: StepId,
    /// The graph that was sorted.
    pub graph: Dag,
    pub predicted: Run,
    /// The engine's own selections, each with its step.
    pub taken: Vec<(StepId, NodeId)>,
    /// The predicted order, with what became of each node.
    pub order: Vec<Predicted>,
    pub disagreement: Option<Disagreement>,
}

#[derive(Clone, Copy)]
pub struct Predicted {
    pub node: NodeId,
    pub state: SelectionState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SelectionState {
    Selected(StepId),
    /// Deleted at this step, before it could be selected.
    Dropped(StepId),
    Waiting,
}

/// The first place where the engine left the predicted order.
#[derive(Clone, Copy)]
pub struct Disagreement {
    pub predicted: Option<NodeId>,
    pub taken: Option<NodeId>,
}

/// The run that `step` belongs to; the inner one, where a run starts inside another.
pub fn run_at(trace: &Trace, step: StepId) -> Option<HvxRun> {
    let is_nested = |&step: &StepId| matches!(trace.step(step).kind, StepKind::HvxSelect | StepKind::SelectRest);
    let phase = trace.place(step).phase;
    if phase.phase != Phase::Select || !is_nested(&step) {
        return None;
    }
    let start = phase.steps.start.until(step).iter().rev().take_while(is_nested).last().unwrap_or(step);
    let end = step.until(phase.steps.end).iter().take_while(is_nested).last().unwrap_or(step) + 1;

    let (mut runs, mut removed_at, mut marker) = (Vec::<HvxRun>::new(), FxHashMap::default(), None);
    let mut state = trace.state_before(start);
    for index in start.until(end).iter() {
        let (record, effects) = (trace.step(index), trace.step(index).effects());
        if record.kind == StepKind::SelectRest || marker.is_none() {
            marker = removed_marker(trace, &state, index);
        }
        if let (StepKind::HvxSelect, Some(node)) = (record.kind, record.node) {
            let marker = marker.take();
            if let Some(lists) = &effects.isel().use_lists {
                let (first_step, root) = marker.map_or((index, node), |marker| (marker.step, marker.root));
                let (algorithm, marker) = (algorithm(trace), marker.map(|marker| marker.node));
                let predicted = predict(&state.dag, lists, root, algorithm);
                let (graph, taken, order, disagreement) = (state.dag.clone(), Vec::new(), Vec::new(), None);
                runs.push(HvxRun { algorithm, marker, first_step, graph, predicted, taken, order, disagreement });
            }
            // A node that no run expects counts against the latest.
            let expecting = runs.iter().rposition(|run| run.predicted.contains(node));
            let owner = expecting.filter(|_| effects.isel().use_lists.is_none()).or(runs.len().checked_sub(1));
            owner.into_iter().for_each(|owner| runs[owner].taken.push((index, node)));
        }
        removed_at.extend(effects.removed.iter().map(|&node| (node, index)));
        trace.advance(&mut state, index);
    }
    let mut run = runs.into_iter().rfind(|run| (run.first_step..=run.last_step()).contains(&step))?;
    // Only a shuffle's selection goes on over later steps, and may delete nodes there.
    let goes_on = trace.subject(run.last_step()).is_some_and(|node| node.op() == Opcode::VectorShuffle);
    removed_at.retain(|_, step| goes_on || *step <= run.last_step());
    let has_finished = trace.end().is_some_and(|end| end.reason == EndReason::Finished);
    run.compare(&removed_at, has_finished || trace.steps().contains(end));
    Some(run)
}

/// The first selection of each run in the block of `step`.
pub fn first_selections(trace: &Trace, step: StepId) -> Vec<StepId> {
    let starts_run = |&step: &StepId| {
        trace.step(step).kind == StepKind::HvxSelect && trace.step(step).effects().isel().use_lists.is_some()
    };
    trace.place(step).block.steps.iter().filter(starts_run).collect()
}

#[derive(Clone, Copy)]
struct Marker {
    step: StepId,
    node: NodeId,
    root: NodeId,
}

fn removed_marker(trace: &Trace, before: &State, step: StepId) -> Option<Marker> {
    let mut removed = trace.step(step).effects().removed.iter().filter_map(|&id| before.dag.get(id));
    let marker = removed.find(|node| node.opcode == MARKER)?;
    Some(Marker { step, node: marker.id, root: marker.operands.first()?.node })
}

fn algorithm(trace: &Trace) -> Algorithm {
    let is_off = trace.header().is_some_and(|header| !header.what_if.has(Commit::HvxDominance));
    if is_off { Algorithm::Old } else { Algorithm::Dominance }
}

/// The graph says who uses whom. The recorded lists, which leave out nodes of one use, only put the users in order.
fn predict(graph: &Dag, lists: &[UseList], root: NodeId, algorithm: Algorithm) -> Run {
    let mut users: FxHashMap<NodeId, Vec<NodeId>> = FxHashMap::default();
    for node in graph.nodes() {
        node.operands.iter().for_each(|operand| users.entry(operand.node).or_default().push(node.id));
    }
    for UseList(node, order) in lists {
        let mut places: FxHashMap<NodeId, Vec<usize>> = FxHashMap::default();
        order.iter().enumerate().rev().for_each(|(place, &user)| places.entry(user).or_default().push(place));
        let place = |user: &NodeId| places.get_mut(user).and_then(Vec::pop).unwrap_or(usize::MAX);
        users.entry(*node).or_default().sort_by_cached_key(place);
    }
    let operands = |id| graph.get(id).iter().flat_map(|node| &node.operands).map(|value| value.node).collect();
    Run::new(root, algorithm, operands, |id| users.get(&id).cloned().unwrap_or_default())
}

impl HvxRun {
    pub fn last_step(&self) -> StepId {
        self.taken.last().map_or(self.first_step, |&(step, _)| step)
    }

    /// The node to be selected after `step`, as far as is known at that step.
    pub fn next_after(&self, step: StepId) -> Option<NodeId> {
        self.order.iter().find(|entry| entry.state.as_of(step) == SelectionState::Waiting).map(|entry| entry.node)
    }

    /// Unless the run is over, a selection that has not come is no disagreement.
    fn compare(&mut self, removed_at: &FxHashMap<NodeId, StepId>, is_over: bool) {
        let selected_at: FxHashMap<NodeId, StepId> = self.taken.iter().map(|&(step, node)| (node, step)).collect();
        let mut taken = self.taken.iter().copied().peekable();
        for node in self.predicted.order() {
            let (removal, entry) = (removed_at.get(&node).copied(), taken.peek().map_or(StepId::MAX, |next| next.0));
            let state = selected_at
                .get(&node)
                .map(|&step| SelectionState::Selected(step))
                .or(removal.map(SelectionState::Dropped));
            self.order.push(Predicted { node, state: state.unwrap_or(SelectionState::Waiting) });
            if removal.is_some_and(|removal| removal < entry) {
                continue;
            }
            let taken = taken.next().map(|(_, node)| node);
            if taken != Some(node) && (taken.is_some() || is_over) {
                self.disagreement.get_or_insert(Disagreement { predicted: Some(node), taken });
            }
        }
        if let Some((_, node)) = taken.next() {
            self.disagreement.get_or_insert(Disagreement { predicted: None, taken: Some(node) });
        }
    }
}

impl SelectionState {
    /// What had happened by the end of `step`.
    pub fn as_of(self, step: StepId) -> SelectionState {
        match self {
            SelectionState::Selected(at) | SelectionState::Dropped(at) if at > step => SelectionState::Waiting,
            state => state,
        }
    }
}
