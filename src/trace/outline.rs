//! All of a trace but its steps: its header, where each function, block and phase lies, and its end.

use std::ops::Range;

use smol_str::SmolStr;

use super::{Block, End, Event, Evolutions, Frame, Function, Header, Phase, ReplayError, StepId, StepRange};

/// The block of every so many steps is stored, so that finding any step's takes no search.
const STEPS_PER_ENTRY: usize = 32;

/// Every block and phase that is listed has a step.
#[derive(Clone, Debug, Default)]
pub struct Outline {
    pub header: Option<Header>,
    pub functions: Vec<FunctionSpan>,
    pub blocks: Vec<BlockSpan>,
    pub phases: Vec<PhaseSpan>,
    pub steps: StepRange,
    pub stacks: Vec<Vec<Frame>>,
    pub assembly: Option<String>,
    pub end: Option<End>,
    blocks_by_step: Vec<usize>,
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
    pub evolutions: Vec<Evolutions>,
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

/// What a step is the first of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Opens {
    Nothing,
    Phase,
    Block,
}

impl Outline {
    /// Takes any event but a step, of which it takes the place alone.
    pub fn push(&mut self, event: Event) -> Result<(), ReplayError> {
        self.check_order(matches!(event, Event::Header(_)))?;
        match event {
            Event::Header(header) => self.header = Some(*header),
            Event::Function(function) => {
                let (blocks, steps) = (empty_at(self.blocks.len()), self.steps.end.until(self.steps.end));
                self.functions.push(FunctionSpan { function: *function, blocks, steps });
                (self.next_block, self.next_phase) = (None, None);
            }
            Event::Block(block) => (self.next_block, self.next_phase) = (Some(block), None),
            Event::Phase(phase) => self.next_phase = Some(phase),
            Event::Step(_) => self.next_step().map(|_| self.add_step(None))?,
            Event::Stack(frames) => self.stacks.push(frames),
            Event::Evolutions(evolutions) => {
                let block =
                    self.blocks.last_mut().ok_or(ReplayError::OutOfOrder("evolutions need a step before them"))?;
                block.evolutions.push(evolutions);
            }
            Event::Assembly(text) => self.assembly = Some(text),
            Event::End(end) => self.end = Some(*end),
        }
        Ok(())
    }

    fn check_order(&self, is_header: bool) -> Result<(), ReplayError> {
        match self.end {
            Some(_) => Err(ReplayError::OutOfOrder("it comes after the end of the recording")),
            None if self.header.is_some() == is_header => {
                Err(ReplayError::OutOfOrder("a trace has one header, at its start"))
            }
            None => Ok(()),
        }
    }

    /// Fails unless a step may come now.
    pub fn next_step(&self) -> Result<Opens, ReplayError> {
        self.check_order(false)?;
        match (self.functions.last(), &self.next_block, self.next_phase) {
            (Some(_), Some(_), Some(_)) => Ok(Opens::Block),
            (Some(span), None, phase) if !span.blocks.is_empty() => {
                Ok(if phase.is_some() { Opens::Phase } else { Opens::Nothing })
            }
            _ => Err(ReplayError::OutOfOrder("a step needs a function, a block and a phase before it")),
        }
    }

    /// After [`Self::next_step`]. `title` is for a phase that the step opens, in place of its usual one.
    pub fn add_step(&mut self, title: Option<SmolStr>) {
        let (index, function) = (self.steps.end, self.functions.len() - 1);
        if let Some(block) = self.next_block.take() {
            let (phases, steps) = (empty_at(self.phases.len()), index.until(index));
            self.blocks.push(BlockSpan { block, function, phases, steps, evolutions: Vec::new() });
        }
        let block = self.blocks.len() - 1;
        if let Some(phase) = self.next_phase.take() {
            let title = title.unwrap_or(SmolStr::new_static(phase.title()));
            self.phases.push(PhaseSpan { phase, block, steps: index.until(index), title });
        }
        self.blocks_by_step.extend(index.number().is_multiple_of(STEPS_PER_ENTRY).then_some(block));
        let (phase, end) = (self.phases.len() - 1, index + 1);
        (self.steps.end, self.phases[phase].steps.end) = (end, end);
        (self.blocks[block].steps.end, self.blocks[block].phases.end) = (end, phase + 1);
        (self.functions[function].steps.end, self.functions[function].blocks.end) = (end, block + 1);
    }

    pub fn block_of(&self, step: StepId) -> usize {
        let mut block = self.blocks_by_step[step.number() / STEPS_PER_ENTRY];
        while self.blocks[block].steps.end.number() <= step.number() {
            block += 1;
        }
        block
    }

    pub fn place(&self, step: StepId) -> StepScope<'_> {
        let block = &self.blocks[self.block_of(step)];
        let phases = &self.phases[block.phases.clone()];
        let phase = &phases[phases.partition_point(|span| span.steps.end <= step.outer())];
        StepScope { function: &self.functions[block.function], block, phase }
    }
}

fn empty_at(index: usize) -> Range<usize> {
    index..index
}
