//! A trace in memory. It only grows, so it can be read while it is still being recorded.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smol_str::{SmolStr, format_smolstr};

use super::{
    ActionTable, Block, Capabilities, End, EndReason, Event, Evolutions, Frame, Function, GraphKind, Header,
    Instructions, Loop, Pass, Phase, ReplayError, StackId, State, Step, StepId, StepRange, Worklist,
};
use crate::graph::{Node, NodeId, NodeName, Value};

/// Checkpoints are at least this many steps apart, and as many as the graph has nodes,
/// so that their memory is linear in the trace and a jump costs about one copy of the graph.
const CHECKPOINT_SPACING: usize = 512;

/// Every block and phase that is listed has a step.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    header: Option<Header>,
    functions: Vec<FunctionSpan>,
    blocks: Vec<BlockSpan>,
    phases: Vec<PhaseSpan>,
    steps: Vec<(Step, Option<Arc<Node>>)>,
    inner_subjects: FxHashMap<usize, Vec<Option<Arc<Node>>>>,
    stacks: Vec<Vec<Frame>>,
    assembly: Option<String>,
    end: Option<End>,
    /// The state after the step of that number.
    checkpoints: Vec<(StepId, State)>,
    latest: State,
    next_block: Option<Block>,
    next_phase: Option<Phase>,
}

#[derive(Clone, Debug)]
pub struct FunctionSpan {
    pub function: Function,
    /// Indices into [`Trace::blocks`]. Empty for a function that never became a DAG.
    pub blocks: Range<usize>,
    pub steps: StepRange,
}

#[derive(Clone, Debug)]
pub struct BlockSpan {
    pub block: Block,
    pub function: usize,
    /// Indices into [`Trace::phases`].
    pub phases: Range<usize>,
    pub steps: StepRange,
    /// The size of its largest graph.
    pub max_nodes: usize,
    pub evolutions: Vec<Evolutions>,
    /// What each value of IR is called, from which step on.
    names: FxHashMap<NodeId, Vec<(StepId, SmolStr)>>,
}

#[derive(Clone, Debug)]
pub struct PhaseSpan {
    pub phase: Phase,
    pub block: usize,
    pub steps: StepRange,
    title: SmolStr,
}

impl PhaseSpan {
    /// `combine 2`, `loop %inner`.
    pub fn title(&self) -> &str {
        &self.title
    }
}

/// Where a step lies.
#[derive(Clone, Copy, Debug)]
pub struct StepScope<'a> {
    pub function: &'a FunctionSpan,
    pub block: &'a BlockSpan,
    pub phase: &'a PhaseSpan,
}

impl Trace {
    /// Appends an event. After an error the trace keeps what it had, and must get no more steps.
    pub fn push(&mut self, event: Event) -> Result<(), ReplayError> {
        if self.end.is_some() {
            return Err(ReplayError::OutOfOrder("it comes after the end of the recording"));
        }
        if self.header.is_some() == matches!(event, Event::Header(_)) {
            return Err(ReplayError::OutOfOrder("a trace has one header, at its start"));
        }
        match event {
            Event::Header(header) => self.header = Some(*header),
            Event::Function(function) => {
                let (blocks, steps) = (empty_at(self.blocks.len()), self.steps().end.until(self.steps().end));
                self.functions.push(FunctionSpan { function: *function, blocks, steps });
                (self.next_block, self.next_phase) = (None, None);
            }
            Event::Block(block) => (self.next_block, self.next_phase) = (Some(block), None),
            Event::Phase(phase) => self.next_phase = Some(phase),
            Event::Step(step) => self.push_step(step)?,
            Event::Stack(frames) => self.stacks.push(frames),
            Event::Evolutions(evolutions) => {
                let block =
                    self.blocks.last_mut().ok_or(ReplayError::OutOfOrder("evolutions need a step before them"))?;
                block.evolutions.push(evolutions);
            }
            Event::Assembly(text) => self.assembly = Some(text),
            Event::End(end) => {
                let iteration_fits = end
                    .iteration
                    .as_ref()
                    .is_none_or(|iteration| !iteration.is_empty() && iteration.end <= self.steps().end);
                let inner_fits = |(first, last)| {
                    first <= last
                        && end.step.is_some_and(|it| [first, last].iter().all(|&k| self.has(it.with_inner(k))))
                };
                if !iteration_fits
                    || !end.step.is_none_or(|step| self.has(step))
                    || !end.inner_iteration.is_none_or(inner_fits)
                {
                    return Err(ReplayError::OutOfOrder("it points at a step that does not exist"));
                }
                self.end = Some(*end);
            }
        }
        Ok(())
    }

    fn push_step(&mut self, step: Step) -> Result<(), ReplayError> {
        let index = self.steps().end;
        let in_block = self.functions.last().is_some_and(|span| !span.blocks.is_empty() || self.next_block.is_some());
        if !in_block || (self.next_block.is_some() && self.next_phase.is_none()) {
            return Err(ReplayError::OutOfOrder("a step needs a function, a block and a phase before it"));
        }
        let effects = step.inner().iter().chain([&step]).map(Step::effects);
        let stacks = effects.flat_map(|it| it.isel().creators.iter().map(|creator| creator.stack).chain(it.stack));
        if stacks.map(|id| id.0 as usize).max() >= Some(self.stacks.len()) {
            return Err(ReplayError::OutOfOrder("a step needs its call stack before it"));
        }
        if self.next_block.is_some() {
            self.latest = State::default();
        } else if self.next_phase.is_some() {
            self.latest.worklist = Worklist::default();
        }
        let subject = step.node.and_then(|id| self.latest.dag.get(id)).cloned();
        if step.inner().is_empty() {
            self.latest.apply(&step)?;
        } else if self.next_block.is_some() || self.is_ir() {
            return Err(ReplayError::OutOfOrder("a step with inner steps needs a DAG before it"));
        } else {
            self.inner_subjects.insert(index.number(), self.latest.apply_with_inner(&step)?);
        }
        self.steps.push((step, subject));
        self.extend_spans(index);

        let block_start = self.blocks[self.blocks.len() - 1].steps.start;
        let replayed_from = self.checkpoints.last().map_or(StepId::FIRST, |(step, _)| *step).max(block_start);
        if index - replayed_from >= CHECKPOINT_SPACING.max(self.latest.dag.len()) {
            self.checkpoints.push((index, self.latest.clone()));
        }
        Ok(())
    }

    fn extend_spans(&mut self, index: StepId) {
        let function = self.functions.len() - 1;
        if let Some(block) = self.next_block.take() {
            let phases = empty_at(self.phases.len());
            let (steps, evolutions, names) = (index.until(index), Vec::new(), FxHashMap::default());
            self.blocks.push(BlockSpan { block, function, phases, steps, max_nodes: 0, evolutions, names });
        }
        let block = self.blocks.len() - 1;
        let effects = self.steps[index.number()].0.effects();
        if let Some(phase) = self.next_phase.take() {
            let title = effects
                .indvars()
                .and_then(|it| it.enters.as_ref())
                .map_or(phase.title().into(), |it| format_smolstr!("loop {}", it.header));
            self.phases.push(PhaseSpan { phase, block, steps: index.until(index), title });
        }
        for node in effects.written().filter(|node| node.ssa.is_some()) {
            let names = self.blocks[block].names.entry(node.id).or_default();
            if names.last().is_none_or(|(_, name)| *name != node.name()) {
                names.push((index, node.name()));
            }
        }
        let phase = self.phases.len() - 1;
        self.phases[phase].steps.end = index + 1;
        self.blocks[block].steps.end = index + 1;
        self.blocks[block].max_nodes = self.blocks[block].max_nodes.max(self.latest.dag.len());
        self.blocks[block].phases.end = phase + 1;
        self.functions[function].steps.end = index + 1;
        self.functions[function].blocks.end = block + 1;
    }

    pub fn header(&self) -> Option<&Header> {
        self.header.as_ref()
    }

    /// The line of source code at a debug location, with its number, if the trace holds it.
    pub fn source_line(&self, location: &str) -> Option<(usize, &str)> {
        self.header()?.input.source_line(location)
    }

    /// The name of the engine that made the trace, and how it was made to differ.
    pub fn engine(&self) -> String {
        self.header().map_or_else(|| "unknown engine".to_owned(), Header::engine_name)
    }

    pub fn capabilities(&self) -> Capabilities {
        self.header().map(|header| header.capabilities).unwrap_or_default()
    }

    /// Whether a `build` step shows the graph as it was built.
    pub fn is_initial_graph(&self, step: StepId) -> bool {
        self.capabilities().initial_graphs || self.place(step).phase.phase == Phase::Build
    }

    pub fn pass(&self) -> Pass {
        self.header().map(|header| header.pass).unwrap_or_default()
    }

    /// Whether its graphs are functions of IR, and not DAGs.
    pub fn is_ir(&self) -> bool {
        self.header().is_some_and(|header| header.graph == GraphKind::Ir)
    }

    /// The loop that a step works on.
    pub fn loop_at(&self, step: StepId) -> Option<&Loop> {
        self.step(self.place(step).phase.steps.start).effects().indvars()?.enters.as_deref()
    }

    /// What people call a value of the step's block, after the step or at the nearer end of its life.
    pub fn name(&self, step: StepId, value: Value) -> String {
        match self.place(step).block.names.get(&value.node) {
            Some(names) => names[names.partition_point(|(at, _)| *at <= step).saturating_sub(1)].1.to_string(),
            None => value.to_string(),
        }
    }

    /// A name of IR can pass from one value to another. This is the latest value to have it by `step`, or else the next.
    pub fn find_node(&self, step: StepId, name: &NodeName) -> anyhow::Result<NodeId> {
        let wanted = match name {
            NodeName::Number(id) => return Ok(*id),
            NodeName::Value(wanted) => wanted,
        };
        anyhow::ensure!(self.is_ir(), "a DAG's nodes have numbers such as t8, and no names such as {wanted}");
        let place = self.place(step);
        let named =
            place.block.names.iter().flat_map(|(&id, names)| names.iter().map(move |(at, name)| (*at, name, id)));
        let named = named.filter(|(_, name, _)| *name == wanted);
        let found =
            named.min_by_key(|&(at, _, id)| (at > step, at.number().abs_diff(step.number()), id)).map(|(_, _, id)| id);
        found.ok_or_else(|| anyhow::anyhow!("there is no {wanted} in {}", place.function.function.display_name()))
    }

    pub fn functions(&self) -> &[FunctionSpan] {
        &self.functions
    }

    pub fn blocks(&self) -> &[BlockSpan] {
        &self.blocks
    }

    pub fn phases(&self) -> &[PhaseSpan] {
        &self.phases
    }

    /// The frames of a step's stack, innermost first.
    pub fn stack(&self, id: StackId) -> &[Frame] {
        &self.stacks[id.0 as usize]
    }

    pub fn assembly(&self) -> Option<&str> {
        self.assembly.as_deref()
    }

    pub fn instructions(&self) -> Option<&Instructions> {
        self.end()?.instructions.as_deref()
    }

    /// How the recording ended; `None` while it runs.
    pub fn end(&self) -> Option<&End> {
        self.end.as_ref()
    }

    /// The whole steps.
    pub fn steps(&self) -> StepRange {
        StepId::FIRST.until(StepId::new(self.len()))
    }

    /// Methods that take a step panic unless the trace has it.
    pub fn has(&self, step: StepId) -> bool {
        self.steps().contains(step) && (step.inner().is_none() || self.inner_steps(step.outer()).contains(step))
    }

    /// Fails, and says which steps there are, unless the trace has this one.
    pub fn require(&self, step: StepId) -> anyhow::Result<StepId> {
        let last = self.last_step().ok_or_else(|| anyhow::anyhow!("the trace has no steps"))?;
        anyhow::ensure!(self.steps().contains(step), "there is no step {step}; the steps are 0 to {last}");
        let (outer, inner) = (step.outer(), self.inner_steps(step.outer()));
        match self.has(step) {
            true => Ok(step),
            false if inner.is_empty() => anyhow::bail!("there is no step {step}: step {outer} has no inner steps"),
            false => anyhow::bail!("there is no step {step}; the inner steps are {} to {}", inner.start, inner.last()),
        }
    }

    /// Empty for most steps, and for an inner step.
    pub fn inner_steps(&self, step: StepId) -> StepRange {
        step.with_inner(1).until(step.with_inner(self.step(step).inner().len() + 1))
    }

    /// These steps, with inner steps in place of a step that has them.
    pub fn innermost(&self, steps: StepRange) -> impl Iterator<Item = StepId> + '_ {
        steps.iter().flat_map(|step| {
            Some(self.inner_steps(step)).filter(|it| !it.is_empty()).unwrap_or(step.through(step)).iter()
        })
    }

    /// The steps on the level of this one that work on the same graph.
    pub fn siblings(&self, step: StepId) -> StepRange {
        if step.inner().is_some() { self.inner_steps(step.outer()) } else { self.place(step).block.steps }
    }

    /// The legalization actions for the step's function. They are known once the recording has ended.
    pub fn actions(&self, step: StepId) -> Option<&ActionTable> {
        self.end()?.actions.get(self.place(step).function.function.subtarget?)
    }

    pub fn last_step(&self) -> Option<StepId> {
        self.steps().iter().next_back()
    }

    pub fn len(&self) -> usize {
        self.steps.len()
    }

    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    pub fn step(&self, step: StepId) -> &Step {
        let whole = &self.steps[step.number()].0;
        step.inner().map_or(whole, |inner| &whole.inner()[inner - 1])
    }

    /// Whether the probe can stop LLVM just before the step.
    pub fn can_stop_at(&self, step: StepId) -> bool {
        let Step { kind, node, .. } = self.step(step);
        *kind == super::StepKind::Combine || kind.is_selection() || step.inner().is_some() && node.is_some()
    }

    /// The step's node as it was before the step.
    pub fn subject(&self, step: StepId) -> Option<&Arc<Node>> {
        match step.inner() {
            Some(inner) => self.inner_subjects[&step.number()][inner - 1].as_ref(),
            None => self.steps[step.number()].1.as_ref(),
        }
    }

    pub fn place(&self, step: StepId) -> StepScope<'_> {
        let phase = &self.phases[self.phases.partition_point(|span| span.steps.end <= step.outer())];
        let block = &self.blocks[phase.block];
        StepScope { function: &self.functions[block.function], block, phase }
    }

    /// The step to show first: the failure, if there was one.
    pub fn opening_step(&self) -> StepId {
        self.failure_step().unwrap_or_default()
    }

    /// The step at which a failure shows, as exactly as it is known.
    pub fn failure_step(&self) -> Option<StepId> {
        let end = self.end()?;
        let step = end.step?;
        let unfinished = self.inner_steps(step).iter().next_back().filter(|&it| self.step(it).effects().unfinished);
        Some(end.inner_iteration.map(|(first, _)| step.with_inner(first)).or(unfinished).unwrap_or(step))
    }

    /// The node that could not be selected, or the selection's own if that made it.
    pub fn unselectable_node(&self) -> Option<NodeId> {
        let end = self.end().filter(|end| end.reason == EndReason::CannotSelect)?;
        let step = self.step(end.step?);
        end.selection_failure
            .as_ref()
            .map(|failure| failure.node)
            .filter(|&id| self.latest.dag.contains(id))
            .or(step.node)
    }

    /// Empty for the first step of a block.
    pub fn state_before(&self, step: StepId) -> State {
        if step == self.place(step).block.steps.start { State::default() } else { self.state_after(step.previous()) }
    }

    pub fn state_after(&self, step: StepId) -> State {
        if step.inner().is_some() {
            let mut state = self.state_before(step.outer());
            step.with_inner(1).through(step).iter().for_each(|inner| self.advance(&mut state, inner));
            return state;
        }
        let block_start = self.place(step).block.steps.start;
        let earlier = &self.checkpoints[..self.checkpoints.partition_point(|(at, _)| *at <= step)];
        let (next, mut state) = match earlier.last() {
            Some((at, state)) if *at >= block_start => (*at + 1, state.clone()),
            _ => (block_start, State::default()),
        };
        for index in next.through(step).iter() {
            self.advance(&mut state, index);
        }
        state
    }

    /// Turns the state before `step` into the state after `step`.
    pub fn advance(&self, state: &mut State, step: StepId) {
        let place = self.place(step);
        if step == place.block.steps.start {
            *state = State::default();
        } else if step.outer() == place.phase.steps.start {
            state.worklist = Worklist::default();
        }
        state.apply(self.step(step)).expect("every step was replayed once when it was added");
    }

    /// The events of a trace that holds only these steps, the first of which starts a block. It has no end.
    pub fn excerpt(&self, steps: StepRange) -> Vec<Event> {
        let mut events = Vec::from_iter(self.header.clone().map(|header| Event::Header(Box::new(header))));
        events.extend(self.stacks.iter().cloned().map(Event::Stack));
        for step in steps.iter() {
            let StepScope { function, block, phase } = self.place(step);
            if step == steps.start || step == function.steps.start {
                events.push(Event::Function(Box::new(function.function.clone())));
            }
            if step == block.steps.start {
                events.push(Event::Block(block.block.clone()));
            }
            if step == phase.steps.start {
                events.push(Event::Phase(phase.phase));
            }
            events.push(Event::Step(self.step(step).clone()));
        }
        events
    }

    /// The events that rebuild this trace.
    pub fn events(&self) -> impl Iterator<Item = Event> + '_ {
        let phase_events = |span: &PhaseSpan| {
            let steps = span.steps.iter().map(|step| Event::Step(self.step(step).clone()));
            std::iter::once(Event::Phase(span.phase)).chain(steps)
        };
        let block_events = move |span: &BlockSpan| {
            let phases = self.phases[span.phases.clone()].iter().flat_map(phase_events);
            let evolutions = span.evolutions.clone().into_iter().map(Event::Evolutions);
            std::iter::once(Event::Block(span.block.clone())).chain(phases).chain(evolutions)
        };
        let functions = self.functions.iter().flat_map(move |span| {
            let blocks = self.blocks[span.blocks.clone()].iter().flat_map(block_events);
            std::iter::once(Event::Function(Box::new(span.function.clone()))).chain(blocks)
        });
        let header = self.header.clone().map(|header| Event::Header(Box::new(header)));
        let ending = self
            .assembly
            .clone()
            .map(Event::Assembly)
            .into_iter()
            .chain(self.end.clone().map(|end| Event::End(Box::new(end))));
        header.into_iter().chain(self.stacks.iter().cloned().map(Event::Stack)).chain(functions).chain(ending)
    }
}

fn empty_at(index: usize) -> Range<usize> {
    index..index
}
