//! An open trace, and the position in it.

use std::sync::Arc;

use super::history::HistoryCache;
use super::scope::Scope;
use super::values::Experiment;
use super::verdicts::Verdicts;
use crate::graph::{Node, NodeId};
use crate::record::Request;
use crate::trace::{EndReason, EngineKind, Event, ReplayError, State, StepId, StepRange, StepScope, Trace};
use crate::view::Replayed;

/// How many steps back a new landmark is put.
const LANDMARK_LEAD: usize = 256;

pub struct Document {
    /// Differs between any two documents, so that a view can tell that what it remembers is stale.
    pub serial: u64,
    pub request: Request,
    /// Shared with the judge once it has ended.
    trace: Arc<Trace>,
    /// The steps that change the graph, in order.
    changes: Vec<StepId>,
    /// Demangled once, since the outline filters by them.
    function_names: Vec<String>,
    /// `None` only while the trace has no steps.
    position: Option<Position>,
    /// A step a little before the position and the state before it, so that stepping back replays little.
    landmark: Option<(StepId, State)>,
    pub(super) selected: Option<NodeId>,
    pub(super) scope: Scope,
    pub(super) history: HistoryCache,
    pub(super) verdicts: Verdicts,
    pub(super) experiment: Experiment,
    pub(super) baseline: Option<Box<super::Baseline>>,
}

pub struct Position {
    pub step: StepId,
    pub before: State,
    pub after: State,
}

impl Document {
    pub(super) fn new(serial: u64, request: Request) -> Document {
        let (trace, changes, function_names) = Default::default();
        Document {
            serial,
            request,
            trace,
            changes,
            function_names,
            position: None,
            landmark: None,
            selected: None,
            scope: Scope::default(),
            history: HistoryCache::default(),
            verdicts: Verdicts::default(),
            experiment: Experiment::default(),
            baseline: None,
        }
    }

    pub(super) fn push(&mut self, event: Event) -> Result<(), ReplayError> {
        let changed = matches!(&event, Event::Step(step) if step.changed());
        let name = if let Event::Function(function) = &event { Some(function.display_name()) } else { None };
        Arc::get_mut(&mut self.trace).ok_or(ReplayError::OutOfOrder("the recording has ended"))?.push(event)?;
        self.function_names.extend(name);
        if changed {
            self.changes.extend(self.trace.last_step());
        }
        if self.position.is_none() && !self.trace.is_empty() {
            self.go_to(StepId::FIRST);
        }
        Ok(())
    }

    pub(super) fn go_to(&mut self, step: StepId) {
        let block = self.trace.place(step).block.steps;
        let old = self.position.take().filter(|old| block.contains(old.step));
        if old.is_none() {
            // Node numbers start again in every block.
            self.selected = None;
            self.scope.leave_block();
        }
        // A short way forwards costs less than a copy of the graph.
        self.position = Some(match old {
            Some(Position { step: from, mut before, mut after }) if (from..=from + after.dag.len()).contains(&step) => {
                for index in from.until(step).iter() {
                    self.trace.advance(&mut before, index);
                    self.trace.advance(&mut after, index + 1);
                }
                Position { step, before, after }
            }
            Some(old) if old.step == step + 1 => {
                Position { step, before: self.replay_from_landmark(step), after: old.before }
            }
            _ => {
                let before = self.trace.state_before(step);
                let mut after = before.clone();
                self.trace.advance(&mut after, step);
                Position { step, before, after }
            }
        });
    }

    fn replay_from_landmark(&mut self, step: StepId) -> State {
        let earliest = step - LANDMARK_LEAD.min(step - self.trace.place(step).block.steps.start);
        self.landmark.take_if(|(at, _)| !(earliest..=step).contains(at));
        let (at, state) = self.landmark.get_or_insert_with(|| (earliest, self.trace.state_before(earliest)));
        let mut state = state.clone();
        at.until(step).iter().for_each(|index| self.trace.advance(&mut state, index));
        state
    }

    pub fn trace(&self) -> &Trace {
        &self.trace
    }

    pub(super) fn shared_trace(&self) -> Arc<Trace> {
        self.trace.clone()
    }

    pub fn verdicts(&self) -> &Verdicts {
        &self.verdicts
    }

    pub fn position(&self) -> Option<&Position> {
        self.position.as_ref()
    }

    pub fn place(&self) -> Option<StepScope<'_>> {
        self.position().map(|position| self.trace.place(position.step))
    }

    pub fn selected(&self) -> Option<NodeId> {
        self.selected
    }

    /// The node that the detail panels describe: the selected one, or else the step's own.
    pub fn inspected(&self) -> Option<NodeId> {
        self.selected.or(self.trace.step(self.position()?.step).node)
    }

    /// What people call a node of the current block.
    pub fn name_of(&self, id: NodeId) -> String {
        self.position().map_or_else(|| id.to_string(), |position| self.trace.name(position.step, id.into()))
    }

    pub fn changes_in(&self, steps: StepRange) -> &[StepId] {
        let from = self.changes.partition_point(|&step| step < steps.start);
        let rest = &self.changes[from..];
        &rest[..rest.partition_point(|&step| step < steps.end)]
    }

    pub fn function_names(&self) -> &[String] {
        &self.function_names
    }

    pub fn is_builtin(&self) -> bool {
        self.trace.header().is_some_and(|header| header.engine.kind == EngineKind::Builtin)
    }

    /// Why each function that the engine left alone was refused.
    pub fn refusals(&self) -> impl Iterator<Item = &str> {
        self.trace.functions().iter().filter_map(|span| span.function.refusal.as_deref())
    }

    pub fn input_name(&self) -> &str {
        self.trace.header().map_or("", |header| &header.input.name)
    }

    /// The step at which a recording that ended badly shows its trouble.
    pub fn trouble(&self) -> Option<StepId> {
        self.trace.end().filter(|end| end.reason != EndReason::Finished)?.step
    }
}

impl Position {
    pub fn replayed(&self) -> Replayed<'_> {
        Replayed { step: self.step, before: &self.before, after: &self.after }
    }

    /// The node as it is after the step, or as it was if the step removed it.
    pub fn node(&self, id: NodeId) -> Option<&Arc<Node>> {
        self.after.dag.get(id).or_else(|| self.before.dag.get(id))
    }
}
