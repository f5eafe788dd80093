//! Turns the probe's reports on one block into steps.
//!
//! The probe says where each span of work begins. What a span did is known only when the next one begins.

use std::sync::Arc;

use anyhow::Result;
use rustc_hash::FxHashSet;

use super::change_tracker::{ChangeTracker, Removal};
use super::wire::{CombineCall, GraphUpdate, WorkSpan};
use crate::graph::{Node, NodeId};
use crate::trace::{Effects, Event, HookQuery, Phase, Step, StepKind, UseList};

const LATE_NOTE: &str =
    "LLVM made these changes without notifying a listener, in one of the steps shortly before this one.";

pub struct StepBuilder {
    /// Finished events, for the caller to take.
    pub events: Vec<Event>,
    tracker: ChangeTracker,
    is_hexagon: bool,
    current: OpenSpan,
    /// The steps of the current span, once a sweep has closed it early.
    closed: Option<Vec<PendingStep>>,
    /// The worklist's new entries, reported just before a pop.
    new_entries: Vec<NodeId>,
    phase: Phase,
    announced_phase: Option<Phase>,
    /// How many of the unattributed steps in `events` were not noticed at the first chance.
    late_steps: usize,
}

#[derive(Default)]
struct OpenSpan {
    span: WorkSpan,
    node: Option<NodeId>,
    counter: Option<u64>,
    /// What is known beside the changes to the graph.
    effects: Effects,
    asked: FxHashSet<HookQuery>,
}

struct PendingStep {
    kind: StepKind,
    node: Option<NodeId>,
    counter: Option<u64>,
    effects: Effects,
    /// For a removal: the nodes that lose a user by it.
    released: Vec<NodeId>,
}

impl StepBuilder {
    pub fn new(is_hexagon: bool) -> StepBuilder {
        StepBuilder {
            events: Vec::new(),
            tracker: ChangeTracker::default(),
            is_hexagon,
            current: OpenSpan::default(),
            closed: None,
            new_entries: Vec::new(),
            phase: Phase::Build,
            announced_phase: None,
            late_steps: 0,
        }
    }

    pub fn graph_changes(&mut self, update: GraphUpdate) -> Result<()> {
        self.tracker.apply(update)
    }

    pub fn sweep(&mut self) -> Result<()> {
        self.closed = Some(self.close()?);
        Ok(())
    }

    /// The current span is a legalization phase, and these are its steps.
    pub fn set_inner_steps(&mut self, steps: Vec<Step>) {
        self.current.effects.isel_mut().inner = steps;
    }

    pub fn worklist_grows(&mut self, entries: Vec<NodeId>) {
        self.new_entries = entries;
    }

    pub fn nested_combine_call(&mut self, counter: u64) {
        self.current.effects.isel_mut().nested_counters.push(counter);
    }

    /// A step lists each hook query once.
    pub fn hook_query(&mut self, query: HookQuery) {
        if self.current.asked.insert(query.clone()) {
            self.current.effects.isel_mut().hooks.push(query);
        }
    }

    pub fn use_lists(&mut self, lists: Vec<UseList>) {
        self.current.effects.isel_mut().use_lists = Some(lists);
    }

    pub fn begin(&mut self, span: WorkSpan, node: Option<NodeId>) -> Result<()> {
        if let (WorkSpan::Relegalize, Some(node)) = (span, node) {
            return self.pop(OpenSpan::new(span, Some(node)), node, Phase::Combine2, true);
        }
        let steps = self.close()?;
        self.emit(steps);
        self.phase = match span {
            WorkSpan::Legalize(phase) => phase,
            WorkSpan::Preprocess => Phase::Preprocess,
            WorkSpan::BetweenSelections => Phase::Select,
            WorkSpan::Postprocess => Phase::Postprocess,
            _ => self.phase,
        };
        // The outer node of a selection is often gone by the time its nested ones are done.
        self.current = OpenSpan::new(span, node.filter(|&id| self.tracker.get(id).is_some()));
        Ok(())
    }

    pub fn combine_call(&mut self, call: CombineCall) -> Result<()> {
        let mut next = OpenSpan { counter: Some(call.counter), ..OpenSpan::new(WorkSpan::Combine, Some(call.node)) };
        if !call.executes {
            next.effects.note = Some("This combine was skipped, as --skip or -debug-counter asked.".into());
        }
        self.pop(next, call.node, call.phase, call.nothing_pushed_since_pop)
    }

    /// Shares the worklist's new entries between the steps that are ending and the pop that begins.
    fn pop(&mut self, mut next: OpenSpan, node: NodeId, phase: Phase, pushed_nothing: bool) -> Result<()> {
        let mut earlier = std::mem::take(&mut self.new_entries);
        let was_queued = self.tracker.is_queued(node);
        let continues_pop = self.current.span == WorkSpan::Relegalize && self.current.node == Some(node);
        let starts_phase = self.current.span == WorkSpan::CombineStart;
        self.tracker.set_queued(node, false)?;
        for &entry in &earlier {
            self.tracker.set_queued(entry, true)?;
        }
        let own = match earlier.iter().position(|&entry| entry == node) {
            Some(requeued) => earlier.len() - requeued,
            None if was_queued => earlier.len(),
            None if starts_phase || pushed_nothing => 0,
            None => self.operands_on_top(node, &earlier)?,
        };
        next.effects.isel_mut().pushed = earlier.split_off(earlier.len() - own);
        if !was_queued && !continues_pop {
            earlier.push(node);
        }

        let mut steps = self.close()?;
        if starts_phase {
            self.phase = phase;
            steps.first_mut().map_or(&mut next.effects, |first| &mut first.effects).isel_mut().worklist = Some(earlier);
        } else {
            for step in steps.iter_mut().rev() {
                let own = match step.kind {
                    StepKind::Combine | StepKind::Relegalize => earlier.len(),
                    _ => earlier.iter().rev().take_while(|entry| step.released.contains(entry)).count(),
                };
                step.effects.isel_mut().pushed.extend(earlier.drain(earlier.len() - own..));
            }
        }
        self.emit(steps);
        self.current = next;
        Ok(())
    }

    /// A pop queues its operands in order. Which of the top entries those are cannot be seen, only inferred.
    fn operands_on_top(&self, node: NodeId, entries: &[NodeId]) -> Result<usize> {
        let mut operands = self.tracker.require(node)?.operands.iter().rev();
        Ok(entries.iter().rev().take_while(|&&entry| operands.any(|operand| operand.node == entry)).count())
    }

    /// The steps of the current span, then whatever a sweep found after them.
    fn close(&mut self) -> Result<Vec<PendingStep>> {
        if let Some(mut steps) = self.closed.take() {
            let mut late = self.tracker.close()?;
            if late.change_the_graph() {
                self.late_steps += 1;
                late.note = Some(LATE_NOTE.into());
                steps.push(PendingStep::new(StepKind::Unattributed, None, late));
            }
            return Ok(steps);
        }
        let has_worked = self.tracker.nodes_made() > 0 || !self.current.effects.isel().inner.is_empty();
        let (changes, removals) = match self.current.span {
            WorkSpan::Combine | WorkSpan::Relegalize | WorkSpan::CombineStart | WorkSpan::CombineEnd => {
                self.tracker.close_pop(self.current.node)?
            }
            _ => (self.tracker.close()?, Vec::new()),
        };
        let always_a_step = match self.current.span {
            WorkSpan::Legalize(phase) => phase == Phase::Legalize || has_worked,
            WorkSpan::Build | WorkSpan::Combine | WorkSpan::Relegalize | WorkSpan::Select | WorkSpan::NestedSelect => {
                true
            }
            _ => false,
        };
        // A pending step is large, and a chain of iterators would copy it at each link.
        let mut steps = Vec::new();
        if always_a_step || changes.change_the_graph() {
            steps.reserve_exact(1 + removals.len());
            self.late_steps += usize::from(self.kind() == StepKind::Unattributed);
            steps.push(self.current_step(changes));
        }
        steps.extend(removals.iter().map(PendingStep::removal));
        Ok(steps)
    }

    fn current_step(&mut self, changes: Effects) -> PendingStep {
        let Effects { added, updated, removed, root, replaced, .. } = changes;
        if !self.current.effects.isel().pushed.is_empty() && !removed.is_empty() {
            let removed: FxHashSet<&NodeId> = removed.iter().collect();
            self.current.effects.isel_mut().pushed.retain(|operand| !removed.contains(operand));
        }
        let effects = Effects { added, updated, removed, root, replaced, ..std::mem::take(&mut self.current.effects) };
        PendingStep { counter: self.current.counter, ..PendingStep::new(self.kind(), self.current.node, effects) }
    }

    fn kind(&self) -> StepKind {
        match self.current.span {
            WorkSpan::Build => StepKind::Build,
            WorkSpan::Combine => StepKind::Combine,
            WorkSpan::Relegalize => StepKind::Relegalize,
            WorkSpan::Outside | WorkSpan::CombineStart | WorkSpan::CombineEnd | WorkSpan::BetweenPhases => {
                StepKind::Unattributed
            }
            WorkSpan::Legalize(_) => StepKind::Legalize,
            WorkSpan::Preprocess | WorkSpan::BetweenSelections => StepKind::Preprocess,
            WorkSpan::Select => StepKind::Select,
            WorkSpan::NestedSelect if self.is_hexagon => StepKind::HvxSelect,
            WorkSpan::NestedSelect => StepKind::NestedSelect,
            WorkSpan::SelectRest => StepKind::SelectRest,
            WorkSpan::Postprocess => StepKind::Postprocess,
        }
    }

    fn emit(&mut self, steps: Vec<PendingStep>) {
        for step in steps {
            if self.announced_phase.replace(self.phase) != Some(self.phase) {
                self.events.push(Event::Phase(self.phase));
            }
            self.events.push(Event::Step(Step::new(step.kind, step.node, step.counter, step.effects)));
        }
    }

    /// LLVM stopped within the current span, which becomes an unfinished step.
    pub fn abandon(&mut self, note: Option<String>) {
        if let Some(steps) = self.closed.take() {
            return self.emit(steps);
        }
        // Half a rewrite is no graph, but half of a new graph is, and so is a phase's finished inner steps.
        let is_graph = matches!(self.current.span, WorkSpan::Build | WorkSpan::Legalize(_));
        let changes = if is_graph { self.tracker.close().ok() } else { None };
        let mut step = self.current_step(changes.unwrap_or_default());
        step.effects.unfinished = true;
        step.effects.note = note.filter(|_| step.kind != StepKind::Build);
        self.emit(vec![step]);
    }

    pub fn unfinished_note(&self) -> Option<String> {
        let made = self.tracker.nodes_not_shown();
        (made > 0).then(|| format!("Nodes made before LLVM stopped: {made}. The graph is shown without them."))
    }

    /// To be asked once of each step, in order.
    pub fn was_noticed_late(&mut self, step: &Step) -> bool {
        let is_late = step.kind == StepKind::Unattributed && self.late_steps > 0;
        self.late_steps -= usize::from(is_late);
        is_late
    }

    pub fn is_open(&self) -> bool {
        self.current.span != WorkSpan::Outside
    }

    pub fn phase(&self) -> Phase {
        self.phase
    }

    pub fn tracker(&self) -> &ChangeTracker {
        &self.tracker
    }

    pub fn tracker_mut(&mut self) -> &mut ChangeTracker {
        &mut self.tracker
    }

    /// The node that is popped or selected.
    pub fn subject(&self) -> Option<&Arc<Node>> {
        self.tracker.get(self.current.node?)
    }

    /// The pop that has just begun, with its worklist and pushes but nothing else yet.
    pub fn current_pop(&self) -> Option<Step> {
        let OpenSpan { span, node, counter, effects, .. } = &self.current;
        (*span == WorkSpan::Combine).then(|| Step::new(StepKind::Combine, *node, *counter, effects.clone()))
    }
}

impl OpenSpan {
    fn new(span: WorkSpan, node: Option<NodeId>) -> OpenSpan {
        OpenSpan { span, node, ..OpenSpan::default() }
    }
}

impl PendingStep {
    fn new(kind: StepKind, node: Option<NodeId>, effects: Effects) -> PendingStep {
        PendingStep { kind, node, counter: None, effects, released: Vec::new() }
    }

    fn removal(removal: &Removal) -> PendingStep {
        let removed: Vec<NodeId> = removal.iter().map(|node| node.id).collect();
        let released = removal.iter().flat_map(|node| &node.operands).map(|operand| operand.node).collect();
        PendingStep {
            released,
            ..PendingStep::new(StepKind::Dead, removed.first().copied(), Effects { removed, ..Effects::default() })
        }
    }
}
