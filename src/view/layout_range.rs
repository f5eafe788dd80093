//! Which steps share a layout.
//!
//! A layout keeps room for everything that its steps show, so laying out more steps together moves fewer nodes,
//! but leaves more empty space. A run of steps ends where the graph has changed too much. That depends on earlier steps
//! alone, so a growing trace moves no boundary.

use crate::trace::{StepId, StepRange, Trace};

/// A run may add as many nodes as it began with, and this many more.
const SPARE_ADDITIONS: usize = 96;
/// A run's largest graph may be twice its smallest, and this many nodes more.
const SPARE_GROWTH: usize = 24;
/// A step that adds more nodes than this, and more than a quarter of the graph, is a run by itself. So is one that
/// doubles the graph, or a small graph would be drawn around the room for a larger one.
const LARGE_STEP_ADDITIONS: usize = 16;

/// The run of steps that `step` belongs to.
pub fn around(trace: &Trace, step: StepId) -> StepRange {
    let block = trace.siblings(step);
    let earlier = trace.place(step).block.steps.start.until(step.outer()).iter().filter(|_| step.inner().is_some());
    let effects = earlier.map(|step| trace.step(step).effects());
    let mut size = effects.fold(0, |size, effects| size + effects.added.len() - effects.removed.len());
    let mut run = Run::starting(block.start, size);
    for index in block.iter() {
        let effects = trace.step(index).effects();
        let added = effects.added.len();
        let is_large = index > block.start && (added > LARGE_STEP_ADDITIONS.max(size / 4) || added >= size.max(1));
        size = size + added - effects.removed.len();
        if index == block.start || is_large || !run.admit(added, size) {
            if index > step {
                return run.start.until(index);
            }
            run = Run { is_closed: is_large, ..Run::starting(index, size) };
        }
    }
    run.start.until(block.end)
}

struct Run {
    start: StepId,
    additions_left: usize,
    smallest: usize,
    largest: usize,
    is_closed: bool,
}

impl Run {
    fn starting(start: StepId, size: usize) -> Run {
        Run { start, additions_left: size + SPARE_ADDITIONS, smallest: size, largest: size, is_closed: false }
    }

    fn admit(&mut self, added: usize, size: usize) -> bool {
        let fits = !self.is_closed && added <= self.additions_left;
        self.additions_left = self.additions_left.saturating_sub(added);
        (self.smallest, self.largest) = (self.smallest.min(size), self.largest.max(size));
        fits && self.largest <= 2 * self.smallest + SPARE_GROWTH
    }
}
