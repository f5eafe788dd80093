//! An open trace, the position in it, and what is worked out for it. It knows nothing of the session.

mod background_check;
mod background_proof;
mod function_names;
mod history;
mod inputs;
mod links;
mod scope;
mod verdicts;

use std::path::Path;
use std::sync::Arc;

use super::{Direction, Granularity};
use crate::analysis::compare::{Comparison, Divergence};
use crate::analysis::links::Place;
use crate::graph::{Dag, Node, NodeId};
use crate::record::{InputSource, Request};
use crate::trace::{EndReason, EngineKind, Event, ReplayError, State, StepId, StepRange, StepScope, Trace};
use crate::view::Replayed;
use function_names::FunctionNames;
use history::HistoryCache;
use inputs::UserInputs;
use links::LinksCache;
use scope::GraphScope;
use verdicts::Verdicts;

pub use scope::DiffRange;

/// How many steps back a new checkpoint is put.
const CHECKPOINT_DISTANCE: usize = 256;
/// Of a trace that is read from its file, beside those of the current function.
const MAX_STORED_STEPS: usize = 100_000;

#[derive(Default)]
pub struct Document {
    /// Differs between any two documents, so that a view can tell that what it remembers is stale.
    pub serial: u64,
    pub request: Request,
    /// Shared with the checker once it has ended.
    trace: Arc<Trace>,
    has_reported_damage: bool,
    function_names: FunctionNames,
    /// `None` only while the trace has no steps.
    position: Option<Position>,
    /// A step a little before the position and the state before it, so that stepping back replays little.
    checkpoint: Option<(StepId, State)>,
    pub(super) selected: Option<NodeId>,
    pub(super) picked: Option<Place>,
    links: LinksCache,
    pub(super) scope: GraphScope,
    history: HistoryCache,
    pub(super) verdicts: Verdicts,
    inputs: UserInputs,
    pub(super) baseline: Option<Box<Baseline>>,
}

pub struct Position {
    pub step: StepId,
    pub before: State,
    pub after: State,
}

/// The run that a document is compared with.
pub struct Baseline {
    pub document: Document,
    pub comparison: Comparison,
    /// An index into the divergences: the one visited last.
    pub chosen: usize,
    pub is_shown: bool,
}

impl Document {
    pub(super) fn new(serial: u64, request: Request) -> Document {
        Document { serial, request, ..Document::default() }
    }

    pub(super) fn push(&mut self, event: Event) -> Result<(), ReplayError> {
        match &event {
            Event::Header(header) => self.function_names = FunctionNames::of(header),
            Event::Function(function) => self.function_names.add(function),
            _ => {}
        }
        Arc::get_mut(&mut self.trace).ok_or(ReplayError::OutOfOrder("the recording has ended"))?.push(event)?;

        if self.position.is_none() && !self.trace.is_empty() {
            self.go_to(StepId::FIRST);
        }
        Ok(())
    }

    pub(super) fn set_indexed(&mut self, trace: Trace) {
        self.function_names = trace.header().map(FunctionNames::of).unwrap_or_default();
        trace.functions().iter().for_each(|span| self.function_names.add(&span.function));
        self.trace = Arc::new(trace);
        if !self.trace.is_empty() {
            self.go_to(self.opening_step());
        }
    }

    pub(super) fn follow_stored_steps(&mut self) -> anyhow::Result<()> {
        let Some(here) = self.place().filter(|_| self.trace.is_indexed()).map(|place| place.function.steps.len())
        else {
            return Ok(());
        };
        if self.trace.steps_in_memory() > here + MAX_STORED_STEPS {
            self.trace = Arc::new(self.trace.unloaded().into_owned());
        }
        let intact = if self.has_reported_damage { Ok(()) } else { self.trace.require_intact() };
        self.has_reported_damage |= intact.is_err();
        intact
    }

    pub(super) fn go_to(&mut self, step: StepId) {
        let block = self.trace.place(step).block.steps;
        // A line of IR is one of its function.
        if !self.step().is_some_and(|old| self.trace.place(step).function.steps.contains(old)) {
            self.picked = None;
        }
        if self.near().is_some_and(|near| near.is_step_alone) {
            self.scope.near.revealed = None;
        }
        let old = self.position.take().filter(|old| block.contains(old.step));
        if old.is_none() {
            // Node numbers start again in every block.
            self.selected = None;
            self.scope.leave_block();
        }
        // A short way forwards costs less than a copy of the graph.
        self.position = Some(match old {
            Some(Position { step: from, mut before, mut after })
                if from.is_level_with(step) && (from..=from + after.dag.len()).contains(&step) =>
            {
                for index in from.until(step).iter() {
                    self.trace.advance(&mut before, index);
                    self.trace.advance(&mut after, index + 1);
                }
                Position { step, before, after }
            }
            Some(old) if old.step == step + 1 => {
                Position { step, before: self.replay_from_checkpoint(step), after: old.before }
            }
            _ => {
                let before = self.trace.state_before(step);
                let mut after = before.clone();
                self.trace.advance(&mut after, step);
                Position { step, before, after }
            }
        });
    }

    fn replay_from_checkpoint(&mut self, step: StepId) -> State {
        let earliest = step - CHECKPOINT_DISTANCE.min(step - self.trace.siblings(step).start);
        self.checkpoint.take_if(|(at, _)| !at.is_level_with(step) || !(earliest..=step).contains(at));
        let (at, state) = self.checkpoint.get_or_insert_with(|| (earliest, self.trace.state_before(earliest)));
        let mut state = state.clone();
        at.until(step).iter().for_each(|index| self.trace.advance(&mut state, index));
        state
    }

    pub fn trace(&self) -> &Trace {
        &self.trace
    }

    /// For another thread. The trace takes no more events while that holds it.
    pub(super) fn shared_trace(&self) -> Arc<Trace> {
        self.trace.clone()
    }

    pub fn verdicts(&self) -> &Verdicts {
        &self.verdicts
    }

    pub fn position(&self) -> Option<&Position> {
        self.position.as_ref()
    }

    pub fn step(&self) -> Option<StepId> {
        self.position().map(|position| position.step)
    }

    pub fn place(&self) -> Option<StepScope<'_>> {
        self.position().map(|position| self.trace.place(position.step))
    }

    pub fn selected(&self) -> Option<NodeId> {
        self.selected
    }

    /// The node that the detail panels describe: the selected one, or else the step's own.
    pub fn inspected(&self) -> Option<NodeId> {
        self.selected.or(self.trace.step(self.step()?).node)
    }

    /// What people call a node of the current block.
    pub fn name_of(&self, id: NodeId) -> String {
        self.position().map_or_else(|| id.to_string(), |position| self.trace.name(position.step, id.into()))
    }

    /// Where a move leads from the position. Going back, a phase or block is first rewound to its start.
    pub fn neighbour(&self, granularity: Granularity, direction: Direction) -> Option<StepId> {
        let (trace, here) = (self.trace(), self.step()?);
        if here.inner().is_some()
            && matches!(granularity, Granularity::Step | Granularity::Change | Granularity::Rewrite)
        {
            let (inner, outer) = (trace.siblings(here), here.outer());
            let (next, outside) = if direction == Direction::Back { (here - 1, outer) } else { (here + 1, outer + 1) };
            return [next, outside]
                .into_iter()
                .find(|&step| inner.contains(step) || step == outside && trace.has(step));
        }
        let here = here.outer();
        let span_of = |step: StepId| -> StepRange {
            match granularity {
                Granularity::Phase => trace.place(step).phase.steps,
                Granularity::Block => trace.place(step).block.steps,
                _ => step.through(step),
            }
        };
        let changes = |&step: &StepId| trace.step(step).changed();
        let is_rewrite = |&step: &StepId| trace.step(step).is_rewrite();
        let target = match (granularity, direction) {
            (Granularity::Change, Direction::Back) => StepId::FIRST.until(here).iter().rfind(changes)?,
            (Granularity::Change, Direction::Forward) => (here + 1).until(trace.steps().end).iter().find(changes)?,
            (Granularity::Rewrite, Direction::Back) => StepId::FIRST.until(here).iter().rfind(is_rewrite)?,
            (Granularity::Rewrite, Direction::Forward) => {
                (here + 1).until(trace.steps().end).iter().find(is_rewrite)?
            }
            (Granularity::Trace, Direction::Back) => StepId::FIRST,
            (Granularity::Trace, Direction::Forward) => trace.last_step()?,
            (_, Direction::Back) => span_of(here.previous()).start,
            (_, Direction::Forward) => span_of(here).end,
        };
        (target != here && trace.steps().contains(target)).then_some(target)
    }

    pub fn function_names(&self) -> &[String] {
        &self.function_names.names
    }

    /// Whether the function is the input file's, and not a header's or a library's.
    pub fn is_own(&self, function: usize) -> bool {
        self.function_names.are_own[function]
    }

    /// The failure if there is one, and otherwise the start of the file's first own function.
    pub fn opening_step(&self) -> StepId {
        let own = self
            .trace
            .functions()
            .iter()
            .enumerate()
            .find(|(index, span)| self.is_own(*index) && !span.steps.is_empty());
        self.trace.failure_step().or(own.map(|(_, span)| span.steps.start)).unwrap_or_default()
    }

    pub fn engine(&self) -> Option<EngineKind> {
        self.trace.header().map(|header| header.engine.kind)
    }

    pub fn is_builtin(&self) -> bool {
        self.engine() == Some(EngineKind::Builtin)
    }

    /// Fails unless the run can be repeated under the probe. `what` is the feature that needs it.
    pub(super) fn require_repeatable(&self, what: &str) -> anyhow::Result<()> {
        let is_repeatable = self.trace.capabilities().what_if;
        anyhow::ensure!(is_repeatable, "{what} needs IR and the probe, and these steps come from a debug log.");
        Ok(())
    }

    /// A saved trace cannot, since its flags are never run.
    pub fn can_be_timed(&self) -> bool {
        !self.is_builtin() && self.trace().capabilities().what_if && self.request.input.can_be_recorded_again()
    }

    /// Why each function that the engine left alone was refused.
    pub fn refusals(&self) -> impl Iterator<Item = &str> {
        self.trace.functions().iter().filter_map(|span| span.function.refusal.as_deref())
    }

    pub fn input_name(&self) -> &str {
        self.trace.header().map_or("", |header| &header.input.name)
    }

    /// The step at which a recording that ended badly shows its failure.
    pub fn failure_step(&self) -> Option<StepId> {
        self.trace.end().filter(|end| end.reason != EndReason::Finished).and(self.trace.failure_step())
    }
}

impl Position {
    pub fn replayed(&self) -> Replayed<'_> {
        Replayed { step: self.step, before: &self.before, after: &self.after }
    }

    /// The graph after the step, or before it if the step removed the node.
    pub fn dag_with(&self, id: NodeId) -> &Dag {
        if self.after.dag.contains(id) { &self.after.dag } else { &self.before.dag }
    }

    /// The node as it is after the step, or as it was if the step removed it.
    pub fn node(&self, id: NodeId) -> Option<&Arc<Node>> {
        self.dag_with(id).get(id)
    }
}

impl Baseline {
    /// The chosen divergence, while both runs stand at it.
    pub fn divergence_at(&self, other: &Document) -> Option<&Divergence> {
        let steps = [self.document.step()?, other.step()?];
        self.comparison.divergences.get(self.chosen).filter(|divergence| divergence.steps == steps)
    }
}

pub(super) fn file_of(request: &Request) -> Option<&Path> {
    if let InputSource::File(path) = &request.input { Some(path) } else { None }
}
