//! A trace in memory. It only grows, so it can be read while it is still being recorded.
//!
//! The steps of a large saved trace stay in its file until their block is asked for. Code that goes through all of a
//! trace takes it in [`Trace::pieces`], so that they do not pile up.

use std::borrow::Cow;
use std::fs::File;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;
use smol_str::format_smolstr;

use super::block_steps::BlockSteps;
use super::file::ReadError;
use super::index::Index;
use super::outline::{BlockSpan, FunctionSpan, Opens, Outline, PhaseSpan, StepScope};
use super::{
    ActionTable, Capabilities, End, EndReason, Event, Frame, GraphKind, Header, Instructions, Loop, Pass, Phase,
    ReplayError, StackId, State, Step, StepId, StepRange, Worklist,
};
use crate::graph::{Node, NodeId, NodeName, Value};

/// A piece ends with the block that brings it to so many steps.
const PIECE_STEPS: usize = 20_000;

#[derive(Clone, Debug, Default)]
pub struct Trace {
    outline: Arc<Outline>,
    /// By block.
    contents: Vec<OnceLock<Box<BlockSteps>>>,
    index: Option<Arc<Index>>,
    /// After the last step that was pushed.
    latest: State,
}

impl Trace {
    /// A trace of DAGs whose steps are read from `file` when they are needed.
    pub fn indexed(file: File, is_cancelled: &dyn Fn() -> bool) -> Result<Trace, ReadError> {
        let (index, outline, end) = Index::of(file, is_cancelled)?;
        let contents = vec![OnceLock::new(); outline.blocks.len()];
        let mut trace =
            Trace { outline: Arc::new(outline), contents, index: Some(Arc::new(index)), latest: State::default() };
        if let Some((line, end)) = end {
            trace
                .push(Event::End(Box::new(end)))
                .map_err(|cause| ReadError::Damaged { line, cause: cause.to_string() })?;
        }
        Ok(trace)
    }

    /// Appends an event. After an error the trace keeps what it had, and must get no more steps.
    pub fn push(&mut self, event: Event) -> Result<(), ReplayError> {
        match event {
            Event::Step(step) => self.push_step(step),
            Event::End(end) if !self.can_end_with(&end) => {
                Err(ReplayError::OutOfOrder("it points at a step that does not exist"))
            }
            other => Arc::make_mut(&mut self.outline).push(other),
        }
    }

    fn can_end_with(&self, end: &End) -> bool {
        let inner_fits = |(first, last)| {
            first <= last && end.step.is_some_and(|it| [first, last].iter().all(|&k| self.has(it.with_inner(k))))
        };
        end.iteration.is_none_or(|iteration| !iteration.is_empty() && iteration.end <= self.steps().end)
            && end.step.is_none_or(|step| self.has(step))
            && end.inner_iteration.is_none_or(inner_fits)
    }

    fn push_step(&mut self, step: Step) -> Result<(), ReplayError> {
        let opens = self.outline.next_step()?;
        let title =
            step.effects().indvars().and_then(|it| it.enters.as_ref()).map(|it| format_smolstr!("loop {}", it.header));
        match self.contents.last_mut().and_then(OnceLock::get_mut).filter(|_| opens != Opens::Block) {
            Some(block) => block.push(step, opens, &mut self.latest, &self.outline)?,
            None => {
                let mut block = BlockSteps::starting_at(self.outline.steps.end);
                block.push(step, opens, &mut self.latest, &self.outline)?;
                self.contents.push(Box::new(block).into());
            }
        }
        Arc::make_mut(&mut self.outline).add_step(title);
        Ok(())
    }

    fn contents(&self, block: usize) -> &BlockSteps {
        self.contents[block].get_or_init(|| {
            Box::new(self.index.as_ref().expect("other traces hold all steps").read(&self.outline, block))
        })
    }

    fn contents_at(&self, step: StepId) -> &BlockSteps {
        self.contents(self.outline.block_of(step))
    }

    pub fn is_indexed(&self) -> bool {
        self.index.is_some()
    }

    /// The same trace, which keeps none of the steps that it reads from a file once it is dropped.
    pub fn unloaded(&self) -> Cow<'_, Trace> {
        let Some(index) = self.index.clone() else { return Cow::Borrowed(self) };
        let contents = vec![OnceLock::new(); self.contents.len()];
        Cow::Owned(Trace { outline: self.outline.clone(), contents, index: Some(index), latest: State::default() })
    }

    pub fn steps_in_memory(&self) -> usize {
        self.contents.iter().filter_map(OnceLock::get).map(|block| block.len()).sum()
    }

    /// The blocks, in runs that each take little memory.
    pub fn pieces(&self) -> Vec<Range<usize>> {
        let (blocks, mut pieces, mut start) = (self.blocks(), Vec::new(), 0);
        for end in 1..=blocks.len() {
            if end == blocks.len() || blocks[end].steps.start - blocks[start].steps.start >= PIECE_STEPS {
                pieces.push(std::mem::replace(&mut start, end)..end);
            }
        }
        pieces
    }

    /// Works on each piece, on all cores. `work` reads the steps through the trace that it is given.
    pub fn map_pieces<T: Send>(&self, work: impl Fn(&Trace, Range<usize>) -> T + Sync) -> Vec<T> {
        self.pieces().into_par_iter().map(|blocks| work(&self.unloaded(), blocks)).collect()
    }

    /// The first block for which `work` has an answer.
    pub fn find_in_blocks<T: Send>(&self, work: impl Fn(&Trace, usize) -> Option<T> + Sync) -> Option<T> {
        self.pieces().into_par_iter().find_map_first(|mut blocks| {
            let trace = self.unloaded();
            blocks.find_map(|block| work(&trace, block))
        })
    }

    /// Of blocks that are not none.
    pub fn steps_of(&self, blocks: &Range<usize>) -> StepRange {
        self.blocks()[blocks.start].steps.start.until(self.blocks()[blocks.end - 1].steps.end)
    }

    /// Fails if a block that has been read from the file was damaged.
    pub fn require_intact(&self) -> anyhow::Result<()> {
        self.index
            .as_ref()
            .and_then(|index| index.damage.get())
            .map_or(Ok(()), |damage| Err(anyhow::anyhow!("{damage}")))
    }

    /// Fails if any block is damaged.
    pub fn read_all(&self) -> anyhow::Result<()> {
        if let Some(index) = &self.index {
            (0..self.contents.len())
                .into_par_iter()
                .filter(|&block| !index.has_read(block))
                .for_each(|block| _ = index.read(&self.outline, block));
        }
        self.require_intact()
    }

    /// The size of a block's largest graph.
    pub fn max_nodes(&self, block: usize) -> usize {
        self.contents(block).max_nodes
    }

    /// Those of some steps of one block that change the graph. Whole steps only.
    pub fn changes_in(&self, steps: StepRange) -> &[StepId] {
        if steps.is_empty() { &[] } else { steps.select(&self.contents_at(steps.start).changes) }
    }

    pub fn header(&self) -> Option<&Header> {
        self.outline.header.as_ref()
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
        match self.contents_at(step).names.get(&value.node) {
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
        let named = self
            .contents_at(step)
            .names
            .iter()
            .flat_map(|(&id, names)| names.iter().map(move |(at, name)| (*at, name, id)));
        let named = named.filter(|(_, name, _)| *name == wanted);
        let found =
            named.min_by_key(|&(at, _, id)| (at > step, at.number().abs_diff(step.number()), id)).map(|(_, _, id)| id);
        found.ok_or_else(|| anyhow::anyhow!("there is no {wanted} in {}", place.function.function.display_name()))
    }

    pub fn functions(&self) -> &[FunctionSpan] {
        &self.outline.functions
    }

    pub fn blocks(&self) -> &[BlockSpan] {
        &self.outline.blocks
    }

    pub fn phases(&self) -> &[PhaseSpan] {
        &self.outline.phases
    }

    /// The frames of a step's stack, innermost first.
    pub fn stack(&self, id: StackId) -> &[Frame] {
        &self.outline.stacks[id.0 as usize]
    }

    pub fn assembly(&self) -> Option<&str> {
        self.outline.assembly.as_deref()
    }

    pub fn instructions(&self) -> Option<&Instructions> {
        self.end()?.instructions.as_deref()
    }

    /// How the recording ended; `None` while it runs.
    pub fn end(&self) -> Option<&End> {
        self.outline.end.as_ref()
    }

    /// The whole steps.
    pub fn steps(&self) -> StepRange {
        self.outline.steps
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
        self.require_intact()?;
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
        self.outline.steps.end.number()
    }

    pub fn is_empty(&self) -> bool {
        self.outline.steps.is_empty()
    }

    pub fn step(&self, step: StepId) -> &Step {
        self.contents_at(step).step(step)
    }

    /// Whether the probe can stop LLVM just before the step.
    pub fn can_stop_at(&self, step: StepId) -> bool {
        let Step { kind, node, .. } = self.step(step);
        *kind == super::StepKind::Combine || kind.is_selection() || step.inner().is_some() && node.is_some()
    }

    /// The step's node as it was before the step.
    pub fn subject(&self, step: StepId) -> Option<&Arc<Node>> {
        self.contents_at(step).subject(step)
    }

    pub fn place(&self, step: StepId) -> StepScope<'_> {
        self.outline.place(step)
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
            .filter(|&id| self.state_after(self.steps().last()).dag.contains(id))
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
        let (next, mut state) = self.contents_at(step).checkpoint(step);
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
        let mut events = Vec::from_iter(self.outline.header.clone().map(|header| Event::Header(Box::new(header))));
        events.extend(self.outline.stacks.iter().cloned().map(Event::Stack));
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
        let block_events = move |block: usize| {
            let (span, unread) =
                (&self.blocks()[block], self.index.as_ref().filter(|_| self.contents[block].get().is_none()));
            let contents = unread.map_or_else(
                || Cow::Borrowed(self.contents(block)),
                |index| Cow::Owned(index.read(&self.outline, block)),
            );
            let mut events = vec![Event::Block(span.block.clone())];
            for phase in &self.phases()[span.phases.clone()] {
                events.push(Event::Phase(phase.phase));
                events.extend(phase.steps.iter().map(|step| Event::Step(contents.step(step).clone())));
            }
            events.into_iter().chain(span.evolutions.clone().into_iter().map(Event::Evolutions))
        };
        let functions = self.outline.functions.iter().flat_map(move |span| {
            let blocks = span.blocks.clone().flat_map(block_events);
            std::iter::once(Event::Function(Box::new(span.function.clone()))).chain(blocks)
        });
        let header = self.outline.header.clone().map(|header| Event::Header(Box::new(header)));
        let ending = self
            .outline
            .assembly
            .clone()
            .map(Event::Assembly)
            .into_iter()
            .chain(self.outline.end.clone().map(|end| Event::End(Box::new(end))));
        header.into_iter().chain(self.outline.stacks.iter().cloned().map(Event::Stack)).chain(functions).chain(ending)
    }
}
